// From dropped files to a dataset. They stay at hand until it is fitted, so that more can be added,
// and so that one that is refused can be tried with read options.
import { get, post, request, schema, upload } from "./api.js";
import { acting, count, fill, h, problemLine } from "./dom.js";
import { fields, filledIn } from "./fields.js";
import { asBase64, chosen } from "./files.js";
import { zip } from "./zip.js";

const MOST_TABLE_BYTES = 500_000;
const NOTHING = () => ({ files: new Map(), typed: new Map(), options: {}, dataset: null });
let batch = NOTHING(); // `typed` has the user's corrections by path, and `dataset` what the files became

export const isFresh = (id) => batch.dataset === id; // made from the files at hand, and not yet fitted
export const replaceFresh = (id, options) => Object.assign(batch, { dataset: id, options });
export const settle = (id) => isFresh(id) && (batch = NOTHING());

const redraw = () => (location.hash === "#/upload" ? dispatchEvent(new Event("hashchange")) : (location.hash = "#/upload"));

export function begin(files) {
  if (!files.length) return;
  if (!["#/upload", `#/datasets/${batch.dataset}`].includes(location.hash)) batch = NOTHING();
  for (const [path, file] of files) batch.files.set(path, file);
  redraw();
}

export function choosers(words) {
  const chooser = (text, more) => h("label.button", {}, text, h("input", { type: "file", multiple: true, ...more, onchange: (event) => begin(chosen(event.target)) }));
  return [chooser(`${words} files`), chooser(`${words} a folder`, { webkitdirectory: true })];
}

// The service says which files are recordings, and whose, as it does for the command.
async function sorted() {
  const paths = [...batch.files.keys()];
  const top = paths[0].split("/")[0];
  const folder = paths.every((path) => path.startsWith(`${top}/`)) ? top : null;
  const whole = (name) => (folder ? `${folder}/${name}` : name);
  const asked = { files: paths.map((path) => path.slice(whole("").length)), in_folder: paths.some((path) => path.includes("/")) };
  let found = await post("datasets/sort", asked);
  if (found.participants) {
    const table = batch.files.get(whole(found.participants));
    if (table.size > MOST_TABLE_BYTES) throw new Error(`${found.participants} is too large for the page. Keep only the columns that you need.`);
    found = await post("datasets/sort", { ...asked, table: await asBase64(table) });
  }
  const rows = found.recordings.map((each) => {
    const guess = { subject: each.subject, label: each.label, group: found.traits[each.subject]?.group ?? "" };
    return { name: each.name, paths: [each.name, ...each.companions].map(whole), guess, line: problemLine() };
  });
  return { ...found, rows, folder };
}

const valueOf = (row, key) => (batch.typed.get(row.paths[0])?.[key] ?? row.guess[key]).trim();

function designTable(rows) {
  const columns = { subject: "Subject", label: "Condition", group: "Group" };
  const cell = (row, key) => {
    const oninput = (event) => batch.typed.set(row.paths[0], { ...batch.typed.get(row.paths[0]), [key]: event.target.value });
    return h("td", {}, h("input", { type: "text", value: valueOf(row, key), placeholder: columns[key].toLowerCase(), ariaLabel: `${columns[key]} of ${row.name}`, oninput }));
  };
  const remove = (row) => h("button.quiet", { type: "button", ariaLabel: `Remove ${row.name}`, onclick: () => redraw(row.paths.forEach((path) => batch.files.delete(path))) }, "Remove");
  const line = (row) => h("tr", {}, h("td", {}, row.name, row.paths.length > 1 && h("small", {}, ` and ${count(row.paths.length - 1, "file")} of it`), row.line), Object.keys(columns).map((key) => cell(row, key)), h("td", {}, remove(row)));
  return h("table.design", {}, h("thead", {}, h("tr", {}, ["Recording", ...Object.values(columns), ""].map((name) => h("th", {}, name)))), h("tbody", {}, rows.map(line)));
}

// What the names only suggest gives way to what the files say themselves.
function design(found, pieces) {
  const { rows } = found;
  const column = (key, isGuess, own) => {
    const values = rows.map((row) => valueOf(row, key));
    const yields = isGuess && rows.every((row, at) => values[at] === row.guess[key]) && pieces.some((piece) => piece[own].length);
    return values.some(Boolean) && !yields ? values : null;
  };
  const [subjects, labels] = [column("subject", found.subjects_are_guessed, "subjects"), column("label", found.labels_are_guessed, "labels")];
  const traits = new Map(Object.entries(found.traits));
  for (const row of rows.filter((each) => valueOf(each, "group") !== each.guess.group)) {
    const subject = valueOf(row, "subject");
    if (!subject) throw new Error(`${row.name} has a group, so it needs a subject too.`);
    traits.set(subject, { ...traits.get(subject), group: valueOf(row, "group") });
  }
  const source = { files: found.folder ? [found.folder] : rows.map((row) => row.name), labels, subjects, participants: found.folder ? null : found.participants, read: batch.options };
  return { labels, subjects, participants: traits.size ? Object.fromEntries(traits) : null, notes: found.notes, source, name: found.folder };
}

async function send(found, progress) {
  const { rows } = found;
  const [pieces, joins] = [[], rows.length > 1 || Boolean(found.participants)];
  let failure = null;
  try {
    for (const [at, row] of rows.entries()) {
      const files = row.paths.map((path) => batch.files.get(path));
      row.line.textContent = "";
      try {
        const file = files.length > 1 ? await zip(files, files[0].name.replace(/\.\w+$/, ".zip")) : files[0];
        pieces.push(await upload(file, batch.options, (done) => progress((at + done) / rows.length)));
      } catch (error) {
        row.line.textContent = error.message;
        failure ??= Object.assign(error, { message: `${row.name}: ${error.message}` });
      }
    }
    if (failure) throw failure;
    return joins ? await post("datasets/join", { ids: pieces.map((piece) => piece.id), ...design(found, pieces) }) : pieces[0];
  } finally {
    if (joins) for (const piece of pieces) await request("DELETE", `datasets/${piece.id}`);
  }
}

export async function uploading(main, signal) {
  if (!batch.files.size) return location.replace("#/");
  const [ours, found] = [batch, await sorted()];
  const several = found.rows.length > 1;
  const [line, bar, status] = [problemLine(), h("progress", { ariaLabel: "Progress" }), h("span", { role: "status" })];
  const table = several && [
    h("p", {}, "These become one dataset. Correct who each recording is of, and in which condition. With no subjects, each counts as one."),
    found.participants && h("p.faint", {}, `What is known of the subjects comes from ${found.participants}.`),
    found.notes.slice(1).map((note) => h("p.faint", {}, note)),
    designTable(found.rows),
  ];
  const folded = h("details", { open: Object.keys(ours.options).length > 0 }, h("summary", {}, "Read options"), fields(await schema("ReadOptions"), ours.options));
  const actions = h("div.row", {}, h("button.main", {}, several ? "Read them" : "Try again"), choosers("Add"), h("a", { href: "#/" }, "Start again"));
  const [options, working] = [h("div", { hidden: !several }, table, folded, actions), h("p.row", { hidden: true }, bar, status)];
  const form = h("form.card", {}, line, options, working);
  form.onsubmit = acting(line, async () => {
    [working.hidden, ours.options] = [false, filledIn(form)];
    try {
      const dataset = await send(found, (done) => {
        status.textContent = done < 1 ? "Uploading…" : "Reading…";
        if (done < 1) bar.value = done;
        else bar.removeAttribute("value");
      });
      // What fewer of these files became is not needed now, unless the lab has been given it.
      const before = ours.dataset && (await get(`datasets/${ours.dataset}`).catch(() => null));
      ours.dataset = dataset.id;
      if (before && !before.shared) await request("DELETE", `datasets/${before.id}`);
      if (!signal.aborted) location.replace(`#/datasets/${dataset.id}`);
    } catch (error) {
      [options.hidden, folded.open] = [false, true];
      throw error;
    } finally {
      working.hidden = true;
    }
  });
  fill(main, h("h1", {}, found.folder ?? found.rows[0].name + (several ? ` and ${found.rows.length - 1} more` : "")), form);
  if (!several) form.requestSubmit();
}
