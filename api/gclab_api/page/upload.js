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

async function send(files, options, progress) {
  const pieces = [];
  try {
    for (const file of files) {
      pieces.push(await upload(file, options, (done) => progress((pieces.length + done) / files.length)));
    }
    return files.length > 1 ? await post("datasets/join", { ids: pieces.map((piece) => piece.id) }) : pieces[0];
  } finally {
    if (files.length > 1) for (const piece of pieces) await request("DELETE", `datasets/${piece.id}`);
  }
}

export async function uploading(main, signal) {
  if (!waiting.length) return location.replace("#/");
  const files = waiting.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const [line, bar, status] = [problemLine(), h("progress", { ariaLabel: "Progress" }), h("span", { role: "status" })];
  const options = h("div", { hidden: true }, h("p", {}, "Fill in what the message asks for, or drop another file on this page."), fields(await schema("ReadOptions")), h("button.main", {}, "Try again"));
  const working = h("p.row", {}, bar, status);
  const form = h("form.card", {}, working, line, options);
  form.onsubmit = acting(line, async () => {
    working.hidden = false;
    try {
      const dataset = await send(files, filledIn(form), (done) => {
        status.textContent = done < 1 ? "Uploading…" : "Reading…";
        if (done < 1) bar.value = done;
        else bar.removeAttribute("value");
      });
      fresh.add(dataset.id);
      if (!signal.aborted) location.replace(`#/datasets/${dataset.id}`);
    } catch (error) {
      options.hidden = false;
      throw error;
    } finally {
      working.hidden = true;
    }
  });
  fill(main, h("h1", {}, files.length > 1 ? `${files[0].name} and ${files.length - 1} more` : files[0].name), form);
  form.requestSubmit();
}
