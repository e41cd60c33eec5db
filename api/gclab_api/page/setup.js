// The form that starts a fit: the question first, then its settings, then all the others.
import { get, post, schema } from "./api.js";
import { acting, fill, h, help, problemLine } from "./dom.js";
import { asList, asText, field, filledIn } from "./fields.js";
import { CUTTING, questionsFor, traitsOf, windows } from "./questions.js";
import { settle } from "./batch.js";

const USUAL = ["model", "max_lag", "fdr", "call_by"];
const DESIGN = ["by_label", "compare", "adjust_for"]; // what the user chose of these goes with them to the next question
const TITLES = { channels: "Channels", window: "Window", step: "Step", events: "Events", tmin: "From", tmax: "To", bands: "Bands", components: "Sources", reference: "Reference", by_label: "Compare the conditions", compare: "Compare by", adjust_for: "Allow for" };

// `given` are the settings to start from, if they are not to follow from the data.
export async function setup(dataset, given) {
  const [schemas, { items: models }] = await Promise.all([schema("Settings"), get("models")]);
  const lists = { channels: dataset.channels, events: Object.keys(dataset.events), compare: traitsOf(dataset), adjust_for: traitsOf(dataset), categories: dataset.text_columns, assume: schemas.assume.items.enum };
  const made = new Map(Object.entries(schemas).map(([name, each]) => [name, field(name, each, given?.[name], TITLES[name], lists[name])]));
  const inputOf = (name) => made.get(name).querySelector("[name]");
  const questions = questionsFor(dataset);
  let asked = questions.findLast((each) => !each.lacks && (given ? each.asks(given) : each.leads)) ?? questions[0];

  const [line, about, more, explained, own, others] = [problemLine(), h("small"), h("span"), h("p"), h("div.fields"), h("div.fields")];
  const radio = (question) =>
    h("label", { title: question.lacks || "" }, h("input", { type: "radio", name: "question", checked: question === asked, disabled: Boolean(question.lacks), onchange: () => ask(question, true) }), " ", question.title);
  const name = h("input", { type: "text", maxLength: 255, placeholder: "Name (optional)", ariaLabel: "Name of the fit" });
  const lacking = questions.filter((each) => each.lacks).map((each) => h("small", {}, `${each.title}: ${each.lacks} `));
  const form = h(
    "form.card",
    {},
    h("fieldset.questions", {}, h("legend", {}, "What do you want to know?"), questions.map(radio)),
    explained,
    own,
    h("div.row", {}, h("button.main", {}, "Fit"), name, about, more),
    line,
    h("details", { open: Boolean(given?.channels) }, h("summary", {}, "Choose channels"), h("div.fields", {}, made.get("channels"))),
    h("details", {}, h("summary", {}, "Other settings"), others, help("reference.md#settings", "All the settings")),
    h("div.lacking", {}, lacking),
  );

  const set = (key, value) => Object.assign(inputOf(key), { value: asText(value) }).oninput?.();
  // The chosen trials are the data, so every question shows them and keeps them.
  const cutting = Object.keys(dataset.events).length ? CUTTING : [];

  function ask(question, afresh) {
    const mayChange = (key) => afresh && !(cutting.includes(key) && inputOf(key).value) && !(DESIGN.includes(key) && [asked, question].every((each) => each.shows.includes(key)) && asked !== question);
    for (const key of [...asked.shows, ...Object.keys(asked.starts)].filter(mayChange)) set(key, "");
    for (const key of Object.keys(question.starts).filter(mayChange)) set(key, question.starts[key]);
    asked = question;
    const shown = [...question.shows, ...cutting];
    const rest = [...new Set([...USUAL, ...made.keys()])].filter((key) => key !== "channels" && !shown.includes(key));
    const seconds = question.shows.includes("window") && dataset.sampling_rate >= 1 ? ` A second is ${dataset.sampling_rate} samples.` : "";
    explained.textContent = question.about + seconds;
    fill(more, help(question.page, "About this question"));
    fill(own, shown.map((key) => made.get(key)));
    fill(others, rest.map((key) => made.get(key)));
    // A setting that is in force is never out of sight.
    others.parentElement.open ||= rest.some((key) => inputOf(key).value && !(key in question.starts));
    proposed = afresh && question.shows.includes("window") ? question.starts : null;
    fitWindows();
  }

  // The windows follow the trials, until the user has typed their own.
  let proposed = null;
  function fitWindows() {
    if (!proposed || ["window", "step"].some((key) => inputOf(key).value !== String(proposed[key]))) return;
    const [tmin, tmax] = ["tmin", "tmax"].map((key) => Number(inputOf(key).value) || 0);
    proposed = windows(dataset, { events: asList(inputOf("events").value), tmin, tmax });
    for (const key of ["window", "step"]) set(key, proposed[key]);
  }
  own.oninput = own.onchange = ({ target }) => ["window", "step"].includes(target.name) || fitWindows();

  function chooseModel() {
    const model = models.find((each) => each.name === (inputOf("model").value || schemas.model.default));
    about.textContent = `Model ${model.name}. ${model.description}.`;
    for (const [key, element] of made) element.hidden = inputOf(key).disabled = !model.settings.includes(key);
  }

  inputOf("model").onchange = chooseModel;
  ask(asked, !given);
  chooseModel();
  form.onsubmit = acting(line, async () => {
    if (asked.shows.includes("window") && !inputOf("window").value) throw Object.assign(new Error("Give a window, or the trials' end as tmax so that one can be proposed."), { field: "window" });
    const job = await post("jobs", { dataset_id: dataset.id, settings: filledIn(form), name: name.value.trim() || null });
    settle(dataset.id);
    location.hash = `#/jobs/${job.id}`;
  });
  return form;
}
