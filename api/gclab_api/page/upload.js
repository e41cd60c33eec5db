// From dropped files to a dataset. Files that are refused stay at hand, to try with read options.
import { post, request, schema, upload } from "./api.js";
import { acting, fill, h, problemLine } from "./dom.js";
import { fields, filledIn } from "./fields.js";

let waiting = [];
export const fresh = new Set(); // datasets of this visit that have not been fitted

export function begin(files) {
  if (!files.length) return;
  waiting = files;
  if (location.hash === "#/upload") dispatchEvent(new Event("hashchange"));
  else location.hash = "#/upload";
}

async function send(files, options, design, progress) {
  const pieces = [];
  try {
    for (const file of files) {
      pieces.push(await upload(file, options, (done) => progress((pieces.length + done) / files.length)));
    }
    return files.length > 1 ? await post("datasets/join", { ids: pieces.map((piece) => piece.id), ...design }) : pieces[0];
  } finally {
    if (files.length > 1) for (const piece of pieces) await request("DELETE", `datasets/${piece.id}`);
  }
}

export async function uploading(main, signal) {
  if (!waiting.length) return location.replace("#/");
  const files = waiting.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const [line, bar, status] = [problemLine(), h("progress", { ariaLabel: "Progress" }), h("span", { role: "status" })];
  const several = files.length > 1;
  const labels = files.map(() => h("input", { type: "text" }));
  const subjects = files.map((file) => h("input", { type: "text", ariaLabel: `Subject of file ${files.indexOf(file) + 1}` }));
  const labelling = several && [
    h("p", {}, "These become one dataset. To compare conditions, give each file its label."),
    h("div.fields", {}, files.map((file, at) => h("label", {}, file.name, labels[at]))),
    h("details", {}, h("summary", {}, "Subjects"), h("p", {}, "Names such as sub-01_task-rest are understood. Otherwise each file counts as one subject, unless you say whose it is."), h("div.fields", {}, files.map((file, at) => h("div", {}, h("small", {}, file.name), subjects[at])))),
  ];
  const folded = h("details", {}, h("summary", {}, "Read options"), fields(await schema("ReadOptions")));
  const go = h("button.main", {}, several ? "Read them" : "Try again");
  const options = h("div", { hidden: !several }, labelling, folded, h("div.row", {}, go, h("small", {}, "Or drop another file on this page.")));
  const working = h("p.row", { hidden: true }, bar, status);
  const form = h("form.card", {}, working, line, options);
  form.onsubmit = acting(line, async () => {
    const typed = (inputs) => (inputs.some((input) => input.value.trim()) ? inputs.map((input) => input.value.trim()) : null);
    working.hidden = false;
    try {
      const dataset = await send(files, filledIn(form), { labels: typed(labels), subjects: typed(subjects) }, (done) => {
        status.textContent = done < 1 ? "Uploading…" : "Reading…";
        if (done < 1) bar.value = done;
        else bar.removeAttribute("value");
      });
      fresh.add(dataset.id);
      if (!signal.aborted) location.replace(`#/datasets/${dataset.id}`);
    } catch (error) {
      options.hidden = false;
      folded.open ||= error.message.includes("option");
      throw error;
    } finally {
      working.hidden = true;
    }
  });
  fill(main, h("h1", {}, files.length > 1 ? `${files[0].name} and ${files.length - 1} more` : files[0].name), form);
  if (!several) form.requestSubmit();
}
