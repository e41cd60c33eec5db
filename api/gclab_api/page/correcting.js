// The two forms that read a dataset again: with other read options, and with another design.
import { get, post, schema } from "./api.js";
import { letGoOfFiles } from "./batch.js";
import { cellTable } from "./cells.js";
import { acting, count, fill, h, help, problemLine } from "./dom.js";
import { fields, filledIn } from "./fields.js";

const PRIVATE = "This makes a new dataset, which is private until you share it.";

// `moved` is told of the new dataset.
async function optionsForm(dataset, moved) {
  const line = problemLine();
  const form = h("form", {}, fields(await schema("ReadOptions"), dataset.options), h("div.row", {}, h("button", {}, "Read again"), h("small", {}, PRIVATE), help("data.md", "How files are read")), line);
  form.onsubmit = acting(line, async () => moved(await post(`datasets/${dataset.id}/reread`, { options: filledIn(form) })));
  return h("details", {}, h("summary", {}, "Not right? Change the read options"), form);
}

// What has been typed outlasts a reload, in the storage of this tab and visit.
function draftOf(dataset) {
  const key = `design ${dataset.id}`;
  const draft = JSON.parse(sessionStorage[key] ?? "null") ?? { recordings: {}, traits: [], added: [] };
  return { draft, isBegun: key in sessionStorage, save: () => (sessionStorage[key] = JSON.stringify(draft)), drop: () => sessionStorage.removeItem(key) };
}

function designForm(dataset, { recordings }, moved) {
  const { draft, isBegun, save, drop } = draftOf(dataset);
  const rows = () => recordings.map((row, at) => ({ subject: row.subject, label: row.label, removed: false, ...draft.recordings[at] }));
  const stored = new Map(dataset.subjects.map((each) => [each.name, new Map(Object.entries(each.traits))]));
  const typed = new Map(draft.traits.map(([subject, cells]) => [subject, new Map(cells)]));
  const [line, ofSubjects] = [problemLine(), h("div")];

  // Files that name their own subjects have no row for each, so those are listed as they were read.
  function subjectsNow() {
    const before = new Set(recordings.map((row) => row.subject));
    const named = rows().filter((row) => !row.removed).map((row) => row.subject.trim()).filter(Boolean);
    return [...new Set([...named, ...(dataset.unit === "subject" ? [...stored.keys()].filter((name) => !before.has(name)) : [])])];
  }

  // A subject who is renamed keeps the traits of the earlier name.
  function traitsOf(subject) {
    const earlier = stored.has(subject) ? subject : recordings[rows().findIndex((row) => row.subject.trim() === subject)]?.subject;
    return new Map([stored.get(earlier), typed.get(earlier), typed.get(subject)].flatMap((cells) => [...(cells ?? [])]));
  }

  function showTraits() {
    const [subjects, traits] = [subjectsNow(), [...new Set([...[...stored.values()].flatMap((each) => [...each.keys()]), ...draft.added])]];
    const cell = (subject, trait) => ({
      value: traitsOf(subject).get(trait) ?? "",
      write(text) {
        typed.set(subject, (typed.get(subject) ?? new Map()).set(trait, text.trim()));
        save((draft.traits = [...typed].map(([name, cells]) => [name, [...cells]])));
      },
    });
    const name = h("input", { type: "text", maxLength: 255, ariaLabel: "A new trait", placeholder: "Such as group or age" });
    function add(event) {
      event.preventDefault();
      if (!name.value.trim()) return name.focus();
      save(draft.added.push(name.value.trim()));
      showTraits();
      ofSubjects.querySelector("tbody tr td:last-child input").focus();
    }
    name.onkeydown = (event) => event.key === "Enter" && add(event);
    fill(ofSubjects, subjects.length > 0 && [
      h("h3", {}, "What is known of each subject"),
      traits.length > 0 && cellTable("Subject", traits, subjects.map((subject) => ({ name: subject, cells: traits.map((trait) => cell(subject, trait)) }))).element,
      h("div.row", {}, name, h("button", { type: "button", onclick: add }, "Add a trait")),
    ]);
  }

  function recording(row, at) {
    const write = (key) => (value) => save((draft.recordings[at] = { ...draft.recordings[at], [key]: value }));
    const name = recordings[at].name || `Recording ${at + 1}`;
    const box = h("input", { type: "checkbox", checked: row.removed, ariaLabel: `Leave out ${name}`, oninput: () => write("removed")(box.checked) });
    return { name, cells: ["subject", "label"].map((key) => ({ value: row[key], write: write(key) })), last: h("label", {}, box, " Leave out") };
  }

  // The traits follow each key. To redraw them on leaving a cell would swallow a click among them.
  const ofRecordings = recordings.length > 0 && h("div", { oninput: showTraits }, cellTable("Recording", ["Subject", "Condition"], rows().map(recording)).element);
  const form = h("form", {}, ofRecordings, ofSubjects, h("div.row", {}, h("button", {}, "Save the design"), h("small", {}, PRIVATE), help("studies.md", "How studies are read")), line);
  form.onsubmit = acting(line, async () => {
    const known = subjectsNow().map((subject) => [subject, traitsOf(subject)]).filter(([, cells]) => cells.size);
    const participants = Object.fromEntries(known.map(([subject, cells]) => [subject, Object.fromEntries(cells)]));
    const trimmed = rows().map((row) => ({ ...row, subject: row.subject.trim(), label: row.label.trim() }));
    const again = await post(`datasets/${dataset.id}/correct`, { participants, recordings: recordings.length ? trimmed : null });
    drop();
    letGoOfFiles(dataset.id);
    await moved(again);
  });
  showTraits();
  const what = recordings.length ? `the subjects, conditions and groups of the ${count(recordings.length, "recording")}` : "what is known of the subjects";
  return h("details", { open: isBegun }, h("summary", {}, `Correct the design: ${what}`), form);
}

export async function corrections(dataset, moved) {
  const design = await get(`datasets/${dataset.id}/design`);
  const hasDesign = design.recordings.length > 0 || (dataset.subjects.length > 0 && dataset.unit === "subject");
  return [hasDesign && designForm(dataset, design, moved), design.takes_options && (await optionsForm(dataset, moved))];
}
