// From the files at hand to a dataset: the table of their design, and their read options.
import { schema } from "./api.js";
import { addressOf, batch, choosers, recall, redraw, remember, replaceFresh } from "./batch.js";
import { cellTable } from "./cells.js";
import { acting, count, fill, h, help, oneAtATime, problemLine } from "./dom.js";
import { fields, filledIn } from "./fields.js";
import { send, sorted } from "./sending.js";

const COLUMNS = { subject: "Subject", label: "Condition", group: "Group" };

// `show` takes newer rows. It leaves alone the cells that the user has typed in.
function designTable(ours, rows, changed) {
  const keys = Object.keys(COLUMNS);
  const typedIn = (row, key) => ours.typed.get(row.path)?.[key];
  const write = (row, key) => (text) => {
    ours.typed.set(row.path, { ...ours.typed.get(row.path), [key]: text });
    remember();
  };
  const refusals = rows.map(problemLine);
  const line = (row, at) => ({
    name: row.shown,
    beside: [row.companions.length > 0 && h("small", {}, ` and ${count(row.companions.length, "file")} of it`), refusals[at]],
    cells: keys.map((key) => ({ value: typedIn(row, key) ?? row[key], write: write(row, key) })),
    last: h("button.quiet", { type: "button", ariaLabel: `Remove ${row.shown}`, onclick: () => redraw(ours.removed.add(row.path)) }, "Remove"),
  });
  const { element, inputs } = cellTable("Recording", Object.values(COLUMNS), rows.map(line));
  const places = new Map(rows.map((row, at) => [row.path, at]));
  element.onchange = changed;
  return {
    element,
    say: (row, words) => fill(refusals[places.get(row.path)], words),
    show(newer) {
      for (const row of newer.filter((each) => places.has(each.path))) {
        for (const [at, key] of keys.entries()) {
          const cell = inputs[places.get(row.path)][at];
          if (typedIn(row, key) === undefined && cell.value !== row[key]) cell.value = row[key];
        }
      }
    },
  };
}

export async function uploading(main, signal) {
  recall();
  if (!batch.files.size) return location.replace("#/");
  remember({ files: true });
  const ours = batch;
  const first = await sorted(ours, {}); // without the read options, so that a slip in them can be mended here
  const several = first.rows.length > 1;
  const [line, bar, status] = [problemLine(), h("progress", { ariaLabel: "Progress" }), h("span", { role: "status" })];
  // A group follows its subject, and some read options name the subjects. A fault shows on reading.
  const follow = oneAtATime(() => sorted(ours, filledIn(form)).then(({ rows }) => design.show(rows), () => {}));
  const design = designTable(ours, first.rows, follow);
  const table = several && [
    h("p", {}, "These become one dataset. Correct who each recording is of, and in which condition. If you name no subjects, each recording counts as one subject. ", help("studies.md", "How studies are read")),
    first.participants && h("p.faint", {}, `What is known of the subjects comes from ${first.participants}.`),
    first.notes.map((note) => h("p.faint", {}, note)),
    design.element,
  ];
  const hasOptions = Object.keys(ours.options).length > 0;
  const folded = h("details", { open: hasOptions, onchange: several ? follow : null }, h("summary", {}, "Read options"), fields(await schema("ReadOptions"), ours.options));
  const actions = h("div.row", {}, h("button.main", {}, several ? "Read them" : "Try again"), choosers("Add"), h("a", { href: "#/" }, "Start again"));
  const [options, working] = [h("div", { hidden: !several }, table, folded, actions), h("p.row", { hidden: true }, bar, status)];
  const form = h("form.card", {}, line, options, working);

  function progress(done) {
    status.textContent = done < 1 ? "Uploading…" : "Reading…";
    if (done < 1) bar.value = done;
    else bar.removeAttribute("value");
  }

  function refused(row, why) {
    design.say(row, why);
    for (const path of row.paths) ours.replaceable.add(path); // the user may mend it, and drop it again
  }

  form.onsubmit = acting(line, async () => {
    [working.hidden, ours.options] = [false, filledIn(form)];
    for (const row of first.rows) design.say(row, "");
    ours.replaceable.clear();
    try {
      const found = await sorted(ours, ours.options);
      design.show(found.rows);
      const dataset = await send(found, progress, refused);
      const before = await replaceFresh(dataset, ours.options, ours);
      if (!signal.aborted) location.replace(addressOf(dataset, before));
    } catch (error) {
      [options.hidden, folded.open] = [false, true];
      throw error;
    } finally {
      working.hidden = true;
    }
  });
  fill(main, h("h1", {}, first.folder ?? first.rows[0].shown + (several ? ` and ${first.rows.length - 1} more` : "")), form);
  if (!several) form.requestSubmit();
  else if (hasOptions) follow();
}
