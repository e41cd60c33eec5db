// The files at hand. They stay until their dataset is fitted, so that more can be added, and so
// that one that is refused can be tried with read options.
import { get, request } from "./api.js";
import { h } from "./dom.js";
import { areAlike, chosen, isOutdated } from "./files.js";

const NOTHING = () => ({
  files: new Map(), // by path
  inFolder: false,
  typed: new Map(), // the user's corrections, by the path of a recording
  removed: new Set(), // the paths of recordings that the user has taken out
  replaceable: new Set(), // those of the table of participants, and of files that were refused
  options: {},
  dataset: null, // the id of what the files became
  name: null, // and the name that the service gave it
});
export let batch = NOTHING();

// So that a reload loses nothing. Only an entry of the history can hold files for one tab alone,
// but it may not be written often, so what is typed goes into the tab's storage.
export function remember({ files = false } = {}) {
  const { typed, removed, replaceable, options, inFolder, dataset, name } = batch;
  sessionStorage.batch = JSON.stringify({ typed: [...typed], removed: [...removed], replaceable: [...replaceable], options, inFolder, dataset, name });
  if (files) history.replaceState({ ...history.state, files: batch.files }, "");
}

export function recall() {
  if (batch.files.size || !history.state?.files || !sessionStorage.batch) return;
  const { typed, removed, replaceable, ...rest } = JSON.parse(sessionStorage.batch);
  batch = { ...rest, files: history.state.files, typed: new Map(typed), removed: new Set(removed), replaceable: new Set(replaceable) };
}

export const isFresh = (id) => batch.dataset === id; // made from the files at hand, and not yet fitted
export const takesMore = (id) => isFresh(id) && batch.files.size > 0;
// To read the files again would undo a design that was corrected since, so a later drop starts anew.
export function letGoOfFiles(id) {
  if (isFresh(id)) batch.files.clear();
}
export function settle(id) {
  if (!isFresh(id)) return;
  batch = NOTHING();
  sessionStorage.removeItem("batch");
}
export const redraw = () => (location.hash === "#/upload" ? dispatchEvent(new Event("hashchange")) : (location.hash = "#/upload"));

// A new dataset is private. Its page says so if the one before it was shared.
export const addressOf = (dataset, before) => `#/datasets/${dataset.id}${before?.shared ? "?unshared" : ""}`;

// What the files became before is deleted, unless the user has named, tagged, shared or fitted it,
// here or elsewhere. Returns that earlier dataset, if it was still there.
export async function replaceFresh(dataset, options, ours = batch) {
  const before = ours.dataset && (await get(`datasets/${ours.dataset}`).catch(() => null));
  const isNamed = before && before.name !== ours.name;
  Object.assign(ours, { dataset: dataset.id, options }, !(isNamed && dataset.name === before.name) && { name: dataset.name });
  if (!before || isNamed || before.tags.length || before.shared) return before;
  const { items: fits } = await get(`jobs?dataset_id=${before.id}&limit=1`);
  if (!fits.length) await request("DELETE", `datasets/${before.id}`);
  return before;
}

// A browser does not tell where a file lies, so two that differ can come with one path. The later
// drop is then kept whole in a folder of its own, such as (2)/, since its files may name each other.
async function freeFolder(files) {
  const fits = async (path, file) => {
    const earlier = batch.files.get(path);
    return !earlier || batch.replaceable.has(path) || batch.removed.has(path) || (await isOutdated(earlier)) || areAlike(earlier, file);
  };
  search: for (let number = 1; ; number++) {
    const folder = number === 1 ? "" : `(${number})/`;
    for (const [path, file] of files) if (!(await fits(folder + path, file))) continue search;
    return folder;
  }
}

export const shownName = (path) => path.replace(/^(\(\d+\))\/(.*)/, "$2 $1");

// One drop can hold two files of one name too, as from a search. Each turn has no path twice.
function inTurns(files) {
  const [turns, seen] = [[], new Map()];
  for (const [path, file] of files) {
    const turn = seen.get(path) ?? 0;
    seen.set(path, turn + 1);
    (turns[turn] ??= []).push([path, file]);
  }
  return turns;
}

export async function begin(files) {
  if (!files.length) return;
  const isAtThem = ["#/upload", `#/datasets/${batch.dataset}`].includes(location.hash.split("?")[0]);
  if (!isAtThem || !batch.files.size) batch = NOTHING();
  batch.inFolder ||= files.some(([path]) => path.includes("/"));
  for (const turn of inTurns(files)) {
    const folder = await freeFolder(turn);
    for (const [path, file] of turn) {
      if (batch.removed.delete(folder + path)) batch.typed.delete(folder + path);
      batch.replaceable.delete(folder + path);
      batch.files.set(folder + path, file);
    }
  }
  redraw();
}

export function choosers(words) {
  const onchange = ({ target }) => {
    begin(chosen(target));
    target.value = ""; // or a second file of the same name might not count as a change
  };
  const chooser = (text, more) => h("label.button", {}, text, h("input", { type: "file", multiple: true, ...more, onchange }));
  return [chooser(`${words} files`), chooser(`${words} a folder`, { webkitdirectory: true })];
}
