// The first view: a place to drop files, then the user's fits and datasets.
import { get, post, query, request } from "./api.js";
import { choosers } from "./batch.js";
import { acting, count, fill, h, help, oneAtATime, poll, problemLine, when } from "./dom.js";
import { asText } from "./fields.js";

const FORMATS = "Text, Excel, Parquet, Stata, R, NumPy, MATLAB, HDF5, NetCDF, EDF, BDF, EEGLAB, BrainVision, FIF, XDF, NWB, or a zip. Several files become one dataset.";
const LONGEST_SETTING = 60;
const MOST_COMPARED = 8;

function dropZone() {
  const zone = h("section.card.drop", {}, h("h2", {}, "Drop a recording or a folder here"), h("div.row", {}, choosers("Choose")), h("small", {}, FORMATS, " ", help("quick-start.md", "New here?")));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  return zone;
}

export function settingsOf({ settings: { model, ...others } }) {
  const cut = (text) => (text.length > LONGEST_SETTING ? `${text.slice(0, LONGEST_SETTING)}…` : text);
  return [model, ...Object.entries(others).map(([name, value]) => cut(`${name}=${asText(value)}`))].join(", ");
}

function outcome(job) {
  if (job.state === "succeeded") {
    const { n_differences, n_edges, n_predictors, n_leaders } = job.summary;
    const counts = Object.entries({ difference: n_differences, edge: n_edges, predictor: n_predictors, leader: n_leaders });
    const found = counts.filter(([, number]) => number).map(([noun, number]) => count(number, noun));
    if (!found.length) return "Done"; // only its answer can say what was not found
    return found.join(", ") + (job.settings.window ? " in its windows" : "");
  }
  if (job.state === "failed") return h("span.problem", {}, job.error);
  if (job.state === "cancelled") return "Cancelled";
  if (job.waiting_for) return `Waiting. ${job.waiting_for}`;
  return job.state === "queued" ? "Queued" : h("progress", { value: job.progress, ariaLabel: "Progress" });
}

function rename(path, item, name) {
  const inputs = [name, asText(item.tags)].map((value) => h("input", { type: "text", value }));
  const line = problemLine();
  const onsubmit = acting(line, async () => {
    await request("PATCH", path, { name: inputs[0].value, tags: inputs[1].value });
    dialog.close();
  });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit }, h("label.field", {}, "Name", inputs[0]), h("label.field", {}, "Tags, with commas between", inputs[1]), line, h("div.row", {}, h("button.main", {}, "Save"), cancel));
  const dialog = h("dialog.card", { ariaLabel: `Rename ${name}`, onclose: () => dialog.remove() }, form);
  document.querySelector("main > div").append(dialog);
  dialog.showModal();
}

const quiet = (words, name, onclick) => h("button.quiet", { ariaLabel: `${words} ${name}`, onclick }, words);
const deleting = (path, line, question, then = () => {}) => acting(line, () => confirm(question) && request("DELETE", path).then(then));
const tagsOf = (item, search) => item.tags.map((tag) => h("button.tag", { ariaLabel: `Show only the tag ${tag}`, onclick: () => search(tag) }, tag));

// The cells of a row are kept while they look the same, so the name and tags are looked up afresh.
const renaming = (path) => async () => {
  const item = await get(path);
  rename(path, item, item.name ?? item.dataset_name);
};

function jobCells(job, line, search, picked) {
  const [path, name] = [`jobs/${job.id}`, job.name ?? job.dataset_name];
  const active = job.state === "queued" || job.state === "running";
  const box = h("input", { type: "checkbox", checked: picked.has(job.id), disabled: job.state !== "succeeded", ariaLabel: `Compare ${name}`, onchange: () => (box.checked = picked.toggle(job.id)) });
  const whole = job.name ? `the fit “${job.name}” of ${job.dataset_name}` : `the fit of ${job.dataset_name} (${settingsOf(job)})`;
  return [
    [box, " ", h("a", { href: `#/${path}` }, name), tagsOf(job, search), job.name && h("small.below", {}, `of ${job.dataset_name}`)],
    settingsOf(job),
    outcome(job),
    when(job.created_at),
    [quiet("Rename", name, acting(line, renaming(path))), active ? quiet("Cancel", name, acting(line, () => post(`${path}/cancel`))) : quiet("Delete", name, deleting(path, line, `Delete ${whole}, with its result?`, () => picked.drop(job.id)))],
  ];
}

function datasetCells(dataset, line, search, me) {
  const [path, { name }] = [`datasets/${dataset.id}`, dataset];
  const own = [quiet("Rename", name, acting(line, renaming(path))), quiet("Delete", name, deleting(path, line, `Delete ${name}? The results of its fits are kept.`))];
  return [
    [h("a", { href: `#/${path}` }, name), tagsOf(dataset, search)],
    `${count(dataset.channels.length, "channel")}, ${count(dataset.n_samples, "sample")}`,
    [dataset.subjects.length > 0 && count(dataset.subjects.length, dataset.unit), ...Object.entries(dataset.options).map(([key, value]) => `${key}=${asText(value)}`), dataset.shared && `Shared by ${dataset.owner}`].filter(Boolean).join(". "),
    when(dataset.created_at),
    dataset.owner === me.name && own,
  ];
}

// A list that changes only the cells that have changed, so that the keyboard keeps its place.
function listing(title, path, header, cellsOf, empty, action) {
  const line = problemLine();
  const cell = (tag, content, at) => h(at === 3 ? `${tag}.optional` : tag, {}, content);
  const body = h("tbody");
  const table = h("table.listing", { hidden: true }, h("thead", {}, h("tr", {}, header.map((name, at) => cell(name ? "th" : "td", name, at)))), body);
  const nothing = h("p.faint", { hidden: true });
  const words = h("input", { type: "search", placeholder: "Search names and tags", ariaLabel: `Search ${title.toLowerCase()}`, maxLength: 255 });
  // Both are kept in the history, so that Back finds the list as it was left.
  let tag;
  ({ words: words.value = "", tag = null } = history.state?.[path] ?? {});
  const chip = h("button.tag", { onclick: () => (search(null), words.focus()) });
  const search = (newTag = tag) => refresh((tag = newTag)).catch((error) => (line.textContent = error.message));
  words.oninput = () => search();
  const more = h("button", { hidden: true, onclick: () => (limit = Math.min(4 * limit, 1000)) }, "Show more");
  let limit = 15;
  let rows = new Map();

  const refresh = oneAtATime(async () => {
    const filters = { words: words.value, tag };
    if (element.isConnected && JSON.stringify(filters) !== JSON.stringify(history.state?.[path])) history.replaceState({ ...history.state, [path]: filters }, "");
    Object.assign(chip, { hidden: !tag, textContent: `Tag: ${tag} ✕`, ariaLabel: `Show all, and not only the tag ${tag}` });
    const { items, next } = await get(`${path}?${query({ limit, tag, search: words.value.trim() })}`);
    const before = rows;
    rows = new Map(items.map((item) => [item.id, before.get(item.id) ?? h("tr")]));
    for (const [id, row] of before) if (!rows.has(id)) row.remove();
    items.forEach((item, place) => {
      const row = rows.get(item.id);
      cellsOf(item, line, search).map((content, at) => cell("td", content, at)).forEach((fresh, at) => {
        if (!row.cells[at]) row.append(fresh);
        else if (!row.cells[at].isEqualNode(fresh)) row.cells[at].replaceWith(fresh);
      });
      if (body.rows[place] !== row) body.insertBefore(row, body.rows[place] ?? null);
    });
    [table.hidden, nothing.hidden, more.hidden] = [!items.length, items.length > 0, !next || limit === 1000];
    nothing.textContent = words.value.trim() ? "Nothing has those words in its name or tags." : tag ? "Nothing has that tag." : empty;
  });
  const element = h("section.card", {}, h("div.row.heading", {}, h("h2", {}, title), action, chip, words), line, nothing, h("div.scroll", {}, table), more);
  return { line, refresh, element };
}

// The fits that are ticked, and the button that compares them.
function ticks() {
  const ids = new Set(history.state?.ticked);
  const button = h("button", { onclick: () => (location.hash = `#/compare?${new URLSearchParams([...ids].map((id) => ["job", id]))}`) }, "Compare");
  const [said, clear] = [h("small", { role: "status" }), h("button.quiet", { onclick: untickAll }, "Untick")];
  function changed() {
    history.replaceState({ ...history.state, ticked: [...ids] }, "");
    [button.disabled, clear.hidden, said.textContent] = [ids.size < 2, !ids.size, ids.size ? `${ids.size} ticked` : "Tick two fits or more"];
  }
  function untickAll() {
    for (const box of document.querySelectorAll(".listing :checked")) box.checked = false;
    changed(ids.clear());
  }
  changed();
  return {
    controls: [said, clear, button],
    has: (id) => ids.has(id),
    drop: (id) => changed(ids.delete(id)),
    // Gives whether it is ticked now.
    toggle(id) {
      const isRefused = !ids.has(id) && ids.size === MOST_COMPARED;
      if (!ids.delete(id) && !isRefused) ids.add(id);
      changed();
      if (isRefused) said.textContent = `${MOST_COMPARED} ticked, which is the most that can be compared`;
      return ids.has(id);
    },
  };
}

export async function home(main, signal) {
  const me = await get("me");
  if (signal.aborted) return;
  const picked = ticks();
  const lists = [
    listing("Fits", "jobs", ["Name", "Settings", "Result", "Submitted", ""], (...given) => jobCells(...given, picked), "No fits yet. Drop a file above, then press Fit.", picked.controls),
    listing("Datasets", "datasets", ["Name", "Size", "", "Added", ""], (...given) => datasetCells(...given, me), "Files that you drop are kept here, to fit again."),
  ];
  fill(main, h("h1", {}, "Which signals drive which?"), dropZone(), lists.map((list) => list.element));
  for (const list of lists) poll(signal, list.line, list.refresh);
}
