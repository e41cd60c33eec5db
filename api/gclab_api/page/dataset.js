// How a file was read, the options that correct that, and the form that fits it.
import { get, request } from "./api.js";
import { addressOf, choosers, isFresh, replaceFresh, takesMore } from "./batch.js";
import { corrections } from "./correcting.js";
import { acting, bullets, capital, count, fill, h, problemLine, svg } from "./dom.js";
import { filledIn } from "./fields.js";
import { traitsOf } from "./questions.js";
import { setup } from "./setup.js";
import { table } from "./tables.js";

const typed = new Map(); // by dataset: the settings that were in the form when it was read again

function traces(preview, samples) {
  const breaks = [...preview.trial_starts.slice(1), ...preview.gaps];
  const marks = breaks.length > 100 ? "" : breaks.map((sample) => `M${sample - 0.5} 0V1`).join("");
  const rows = preview.channels.map((name, channel) => {
    const [lows, highs] = [preview.low[channel], preview.high[channel]];
    const least = Math.min(...lows.filter((value) => value !== null));
    const range = Math.max(...highs.filter((value) => value !== null)) - least || 1;
    const y = (value) => (0.95 - (0.9 * (value - least)) / range).toFixed(3);
    const d = preview.samples.map((x, at) => (lows[at] === null ? "" : `${lows[at - 1] == null ? "M" : "L"}${x} ${y(lows[at])}V${y(highs[at])}`));
    const view = { viewBox: `0 0 ${samples} 1`, preserveAspectRatio: "none", "aria-hidden": true };
    return [h("span", { title: name }, name), svg("svg", view, svg("path", { d: marks, class: "breaks" }), svg("path", { d: d.join("") }))];
  });
  return [h("div.traces", { role: "group", ariaLabel: "Traces" }, rows), marks && h("small", {}, "An orange line is a new trial, or a gap in time.")];
}

// A new reading keeps the settings in the form. It is never shared at once: another sheet or
// column can hold what its owner would not show the lab, under the very same channel names.
function mover(dataset, fitting) {
  const untouched = JSON.stringify(filledIn(fitting));
  return async (again) => {
    const settings = filledIn(fitting);
    if (isFresh(dataset.id)) await replaceFresh(again, again.options);
    if (typed.has(dataset.id) || JSON.stringify(settings) !== untouched) typed.set(again.id, settings);
    location.replace(addressOf(again, dataset));
  };
}

function subjects({ subjects: rows, unit }) {
  const traits = traitsOf({ subjects: rows });
  const cells = (row) => [row.name, row.n_samples.toLocaleString("en"), row.labels.join(", "), ...traits.map((name) => row.traits[name] ?? "")];
  return h("details", {}, h("summary", {}, count(rows.length, unit)), table({ header: [capital(unit), "Samples", "Conditions", ...traits], rows: rows.map(cells) }));
}

function ownersControls(dataset) {
  const [path, line] = [`datasets/${dataset.id}`, problemLine()];
  const shared = h("input", { type: "checkbox", checked: dataset.shared });
  shared.onchange = acting(line, async () => {
    try {
      await request("PATCH", path, { shared: shared.checked });
      dataset.shared = shared.checked;
    } finally {
      shared.checked = dataset.shared; // the box shows what the service holds
    }
  });
  const remove = acting(line, async () => {
    if (!confirm(`Delete ${dataset.name}? The results of its fits are kept.`)) return;
    await request("DELETE", path);
    location.replace("#/");
  });
  return [h("div.row", {}, h("label", {}, shared, " Share with the lab"), h("button.quiet", { onclick: remove }, "Delete this dataset")), line];
}

export async function dataset(main, signal, id, keys) {
  const [found, me] = await Promise.all([get(`datasets/${id}`), get("me")]);
  const preview = await get(`datasets/${id}/preview`);
  signal.addEventListener("abort", () => typed.delete(id));
  if (keys.has("job")) typed.set(id, (await get(`jobs/${encodeURIComponent(keys.get("job"))}`)).settings);
  const fitting = await setup(found, typed.get(id));
  const own = found.owner === me.name;
  const facts = [count(found.channels.length, "channel"), count(found.n_samples, "sample"), count(found.n_trials, "trial")];
  if (found.sampling_rate >= 0.1) facts.push(`${found.sampling_rate} Hz`);
  if (found.dates) facts.push(found.dates.join(" to "));
  const events = Object.entries(found.events).map(([name, times]) => `${name} (${times})`);
  const listed = (what, names) => (names.length ? [`${what}: ${names.slice(0, 30).join(", ")}.`] : []);
  const warning = keys.has("unshared") && !found.shared && h("p.problem", {}, "This is a new reading, so it is not shared until you share it, below. The lab still sees the earlier one.");
  const unseen = found.channels.slice(preview.channels.length);
  const reading = h(
    "section.card",
    {},
    h("h2", {}, "How it was read"),
    bullets([...(found.design ? [found.design] : []), ...found.notes, ...listed("Labels", found.labels), ...listed("Events", events)]),
    own && (await corrections(found, mover(found, fitting))),
    found.subjects.length > 0 && subjects(found),
    takesMore(id) && h("div.row", {}, choosers("Add"), h("small", {}, "Or drop more recordings here.")),
    traces(preview, preview.n_samples ?? found.n_samples),
    unseen.length > 0 && h("details", {}, h("summary", {}, `And ${count(unseen.length, "more channel")}`), unseen.join(", ")),
  );
  fill(main, h("h1", {}, found.name), h("p.faint", {}, facts.join(", ")), warning, fitting, reading, own && ownersControls(found));
}
