// The first view: a place to drop files, then the user's fits and datasets.
import { get, post, request } from "./api.js";
import { acting, count, fill, h, poll, problemLine, when } from "./dom.js";
import { begin } from "./upload.js";

const FORMATS = "Text, Excel, Parquet, Stata, R, NumPy, MATLAB, HDF5, NetCDF, EDF, BDF, EEGLAB, FIF, XDF, NWB, or a zip. Several files become one dataset.";

function dropZone() {
  const picker = h("input", { type: "file", multiple: true, ariaLabel: "Choose files", onchange: () => begin([...picker.files]) });
  const zone = h("section.card.drop", {}, h("h2", {}, "Drop a recording here"), h("p", {}, picker), h("small", {}, FORMATS));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  return zone;
}

function outcome(job) {
  if (job.state === "succeeded") return count(job.summary.n_edges, "edge") + (job.settings.window ? " over all windows" : "");
  if (job.state === "failed") return h("span.problem", {}, job.error);
  if (job.state === "cancelled") return "Cancelled";
  if (job.waiting_for) return `Waiting. ${job.waiting_for}`;
  return job.state === "queued" ? "Queued" : h("progress", { value: job.progress, ariaLabel: "Progress" });
}

function jobCells(job, line) {
  const active = job.state === "queued" || job.state === "running";
  const { model, ...others } = job.settings;
  const act = async () => {
    if (active) await post(`jobs/${job.id}/cancel`);
    else if (confirm(`Delete this fit of ${job.dataset_name}, with its result?`)) await request("DELETE", `jobs/${job.id}`);
  };
  return [
    h("a", { href: `#/jobs/${job.id}` }, job.name ?? job.dataset_name),
    [model, ...Object.entries(others).map(([name, value]) => `${name}=${value}`)].join(", "),
    outcome(job),
    when(job.created_at),
    h("button.quiet", { onclick: acting(line, act) }, active ? "Cancel" : "Delete"),
  ];
}

const datasetCells = (dataset) => [
  h("a", { href: `#/datasets/${dataset.id}` }, dataset.name),
  count(dataset.channels.length, "channel"),
  count(dataset.n_samples, "sample"),
  when(dataset.created_at),
  dataset.shared ? `Shared by ${dataset.owner}` : "",
];

// A list that changes only the cells that have changed, so that the keyboard keeps its place.
function listing(title, path, header, cellsOf, empty) {
  const line = problemLine();
  const cell = (tag, content, at) => h(at === 3 ? `${tag}.optional` : tag, {}, content);
  const body = h("tbody");
  const table = h("table.listing", { hidden: true }, h("thead", {}, h("tr", {}, header.map((name, at) => cell("th", name, at)))), body);
  const nothing = h("p.faint", { hidden: true }, empty);
  const more = h("button", { hidden: true, onclick: () => (limit = Math.min(4 * limit, 1000)) }, "Show more");
  let limit = 15;
  let rows = new Map();

  async function refresh() {
    const { items, next } = await get(`${path}?limit=${limit}`);
    const before = rows;
    rows = new Map(items.map((item) => [item.id, before.get(item.id) ?? h("tr")]));
    for (const [id, row] of before) if (!rows.has(id)) row.remove();
    items.forEach((item, place) => {
      const row = rows.get(item.id);
      cellsOf(item, line).map((content, at) => cell("td", content, at)).forEach((fresh, at) => {
        if (!row.cells[at]) row.append(fresh);
        else if (!row.cells[at].isEqualNode(fresh)) row.cells[at].replaceWith(fresh);
      });
      if (body.rows[place] !== row) body.insertBefore(row, body.rows[place] ?? null);
    });
    [table.hidden, nothing.hidden, more.hidden] = [!items.length, items.length > 0, !next || limit === 1000];
  }
  return { line, refresh, element: h("section.card", {}, h("h2", {}, title), line, nothing, h("div.scroll", {}, table), more) };
}

export function home(main, signal) {
  const lists = [
    listing("Fits", "jobs", ["Dataset", "Settings", "Result", "Submitted", ""], jobCells, "No fits yet. Drop a file above, then press Fit."),
    listing("Datasets", "datasets", ["Name", "Size", "", "Added", ""], datasetCells, "Files that you drop are kept here, to fit again."),
  ];
  fill(main, h("h1", {}, "Which signals drive which?"), dropZone(), lists.map((list) => list.element));
  for (const list of lists) poll(signal, list.line, list.refresh);
}
