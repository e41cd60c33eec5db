// The questions to a result: a forecast, a what-if, the paths of an effect, and a file to explain.
import { deleteInBackground, post, request, saveAs, upload } from "./api.js";
import { acting, bullets, fill, h, help, oneAtATime, problemLine, retry, withRetrying } from "./dom.js";
import { asText } from "./fields.js";
import { table } from "./tables.js";
import { ended } from "./visit.js";

const USUAL_STEPS = 12;
const ending = (name) => name.split(".").pop().toLowerCase();

// `offer` is the overview's `questions`. `which` gives the subject, state and window that are selected.
export function asking(job, signal, offer, which) {
  if (offer.refusal) return { element: h("section.card.asking", {}, h("h2", {}, "Ask"), h("p.faint", {}, offer.refusal)), push() {}, again() {} };
  const [line, shown] = [problemLine(), h("div.reply", { ariaLive: "polite" })];
  let [wanted, answered, explained, explainedName] = [null, null, null, null];
  const choice = (name, ariaLabel, options) => h("select", { name, ariaLabel }, options.map((value) => h("option", { value }, value)));
  const channels = Object.keys(offer.usual);
  const steps = h("input", { type: "number", name: "steps", min: 1, max: 1000, value: USUAL_STEPS });
  const [how, changed] = [choice("how", "Push or hold", ["push", "hold"]), choice("changed", "The channel to change", channels)];
  const [amount, preposition] = [h("input", { type: "number", step: "any", required: true, ariaLabel: "The amount" }), h("span")];
  const [source, target] = [choice("source", "From", channels), choice("target", "To", channels)];
  target.selectedIndex = 1;
  // A question is of one graph. These follow the choice above, where that is of one.
  const graphs = Object.entries(offer.choices).map(([key, names]) => [key, choice(`asked_${key}`, `The ${key === "state" ? "condition" : key} to ask of`, names)]);
  let followed = {};
  function chosen() {
    const above = which();
    for (const [key, select] of graphs) if (above[key] && above[key] !== followed[key]) select.value = above[key];
    followed = above;
    return { ...above, ...Object.fromEntries(graphs.map(([key, select]) => [key, select.value])) };
  }
  chosen();
  for (const [, select] of graphs) select.onchange = () => wanted && answer();

  function suggest() {
    [amount.value, preposition.textContent] = [offer.usual[changed.value]?.[how.value], how.value === "push" ? "by" : "at"];
  }
  suggest((how.onchange = changed.onchange = suggest));

  async function show({ route, body }) {
    const path = `jobs/${job.id}/${route}`;
    const reply = await post(path, body);
    const save = (form) => h("button.quiet", { onclick: acting(line, () => saveAs("POST", `${path}?format=${form}`, body)) }, form.toUpperCase());
    const [image, { summary }] = [h("img", { alt: reply.answer }), reply];
    URL.revokeObjectURL(shown.querySelector("img")?.src);
    fill(shown, body.data && h("p.faint", {}, `In ${explainedName}:`), h("p.said", {}, reply.answer), reply.notes.length > 0 && bullets(reply.notes), summary.rows.length > 0 && [h("h3", {}, summary.title), summary.about && h("p.faint", {}, summary.about), table(summary)], summary.rest && h("p.faint", {}, summary.rest), h("div.row", {}, "Download", ["csv", "png", "svg"].map(save)));
    image.src = URL.createObjectURL(await request("POST", `${path}?format=svg`, body, (drawn) => drawn.blob()));
    shown.lastChild.before(h("div.scroll", { tabIndex: 0 }, image));
  }

  const answer = oneAtATime(async () => {
    const asked = { route: wanted.route, body: { ...wanted.body, ...chosen() } };
    if (signal.aborted || JSON.stringify(asked) === answered) return;
    [answered, shown.ariaBusy, line.textContent] = [JSON.stringify(asked), true, ""];
    await show(asked).catch((error) => ([answered, line.textContent] = [null, withRetrying(error), fill(shown), retry(error, signal, answer)]));
    shown.ariaBusy = false;
  });
  const ask = (route, body) => answer((wanted = { route, body }));
  const ahead = (route, body = {}) => ask(route, { ...body, steps: steps.value });
  const whatIf = () => ahead("what-if", { [how.value]: { [changed.value]: amount.value } });

  // A file that is explained is a dataset only while its reply is on view.
  const discard = () => explained && deleteInBackground(`datasets/${explained}`);
  signal.addEventListener("abort", discard);
  ended.addEventListener("abort", discard, { signal });
  async function explain(files) {
    element.scrollIntoView({ block: "start" });
    try {
      if (files.length !== 1) throw new Error("Give one file to explain. To fit new files, drop them on the first page.");
      const options = offer.endings.includes(ending(files[0].name)) ? Object.entries(offer.read).map(([name, value]) => [name, asText(value)]) : [];
      fill(shown, h("p.faint", {}, `Reading ${files[0].name}…`));
      const { id } = await upload(files[0], { ...Object.fromEntries(options), filename: files[0].name }, () => {});
      discard();
      [explained, explainedName] = [id, files[0].name];
      if (signal.aborted) return discard();
      await ask("root-causes", { data: id });
    } catch (error) {
      line.textContent = error.message;
      fill(shown);
    }
  }
  const dropping = (event) => [event.preventDefault(), event.stopImmediatePropagation(), explain([...event.dataTransfer.files])];
  addEventListener("drop", dropping, { capture: true, signal });
  const file = h("input", { type: "file", onchange: () => explain([...file.files]).then(() => (file.value = "")) });

  const form = (work, ...parts) => h("form.row", { onsubmit: acting(line, work) }, parts);
  const element = h(
    "section.card.asking",
    {},
    h("div.row.heading", {}, h("h2", {}, "Ask"), help("questions.md", "What these answers mean")),
    graphs.length > 0 && h("div.row", {}, "Of", graphs.map(([, select]) => select)),
    form(() => ahead("forecast"), h("label", {}, "Steps ahead ", steps), h("button", {}, "Forecast")),
    channels.length > 0 && form(whatIf, "What if I", how, changed, preposition, amount, h("button", {}, "Show the effects")),
    channels.length > 1 && form(() => ahead("paths", { source: source.value, target: target.value }), "From", source, "to", target, h("button", {}, "Show the paths")),
    h("label.row", {}, "What went wrong in new data? Drop a file on this page, or choose it.", file),
    line,
    shown,
  );

  function push(channel) {
    if (!channels.includes(channel)) return;
    [how.value, changed.value] = ["push", channel];
    suggest();
    whatIf();
  }
  return { element, push, again: () => chosen() && wanted && answer() };
}
