// How a file was read, the options that correct that, and the button that fits it.
import { get, post, request, schema } from "./api.js";
import { acting, bullets, count, fill, h, problemLine } from "./dom.js";
import { fields, filledIn } from "./fields.js";
import { fresh } from "./upload.js";

const USUAL = ["model", "max_lag", "fdr", "channels", "window", "step", "by_label", "compare", "n_states"];

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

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

async function fitForm(dataset) {
  const [settings, { items: models }, line] = [await schema("Settings"), await get("models"), problemLine()];
  const { model } = settings;
  const about = h("small");
  const last = JSON.parse(sessionStorage.getItem(dataset.id) ?? "{}"); // the settings of its last fit
  const usual = Object.fromEntries(USUAL.map((name) => [name, settings[name]]));
  const others = Object.fromEntries(Object.entries(settings).filter(([name]) => !USUAL.includes(name)));
  const folded = h("div", {}, fields(usual, last), h("h3", {}, "Preparation, training and prior knowledge"), fields(others, last));
  const form = h("form.card", {}, h("div.row", {}, h("button.main", {}, "Fit"), about), line, h("details", { open: Object.keys(last).length > 0 }, h("summary", {}, "Other settings"), folded));
  const choose = () => {
    const chosen = models.find((each) => each.name === (form.elements.model.value || model.default));
    about.textContent = `Model ${chosen.name}. ${chosen.description}.`;
    for (const input of folded.querySelectorAll("[name]")) {
      input.parentElement.hidden = input.disabled = !chosen.settings.includes(input.name);
    }
  };
  form.elements.model.onchange = choose;
  choose();
  form.onsubmit = acting(line, async () => {
    const chosen = filledIn(form);
    const job = await post("jobs", { dataset_id: dataset.id, settings: chosen });
    sessionStorage.setItem(dataset.id, JSON.stringify(chosen));
    fresh.delete(dataset.id);
    location.hash = `#/jobs/${job.id}`;
  });
  return form;
}

async function rereadForm(dataset) {
  const line = problemLine();
  const form = h("form", {}, fields(await schema("ReadOptions"), dataset.options), h("button", {}, "Read again"), line);
  form.onsubmit = acting(line, async () => {
    const again = await post(`datasets/${dataset.id}/reread`, { options: filledIn(form) });
    if (fresh.delete(dataset.id)) await request("DELETE", `datasets/${dataset.id}`);
    fresh.add(again.id);
    location.replace(`#/datasets/${again.id}`);
  });
  return h("details", {}, h("summary", {}, "Not right? Change the read options"), form);
}

function ownersControls(dataset) {
  const [path, line] = [`datasets/${dataset.id}`, problemLine()];
  const shared = h("input", { type: "checkbox", checked: dataset.shared });
  shared.onchange = acting(line, () => request("PATCH", path, { shared: shared.checked }));
  const remove = acting(line, async () => {
    if (!confirm(`Delete ${dataset.name}? The results of its fits are kept.`)) return;
    await request("DELETE", path);
    location.replace("#/");
  });
  return [h("div.row", {}, h("label", {}, shared, " Share with the lab"), h("button.quiet", { onclick: remove }, "Delete this dataset")), line];
}

export async function dataset(main, signal, id) {
  const [found, me] = await Promise.all([get(`datasets/${id}`), get("me")]);
  const preview = await get(`datasets/${id}/preview`);
  const own = found.owner === me.name;
  const facts = [count(found.channels.length, "channel"), count(found.n_samples, "sample"), count(found.n_trials, "trial")];
  if (found.sampling_rate >= 0.1) facts.push(`${found.sampling_rate} Hz`);
  const events = Object.entries(found.events).map(([name, times]) => `${name} (${times})`);
  const listed = (what, names) => (names.length ? [`${what}: ${names.slice(0, 30).join(", ")}.`] : []);
  const unseen = found.channels.slice(preview.channels.length);
  const reading = h(
    "section.card",
    {},
    h("h2", {}, "How it was read"),
    bullets([...(found.design ? [found.design] : []), ...found.notes, ...listed("Labels", found.labels), ...listed("Events", events)]),
    own && !found.joined && (await rereadForm(found)),
    traces(preview, preview.n_samples ?? found.n_samples),
    unseen.length > 0 && h("details", {}, h("summary", {}, `And ${count(unseen.length, "more channel")}`), unseen.join(", ")),
  );
  fill(main, h("h1", {}, found.name), h("p.faint", {}, facts.join(", ")), await fitForm(found), reading, own && ownersControls(found));
}
