// A result: its answer first, then the controls, figures, edges, notes and files.
import { download, get } from "./api.js";
import { acting, bullets, count, fill, h, problemLine } from "./dom.js";
import { arrow, called, edgeTable, learnMeasures, pairs, small } from "./edges.js";
import { figure } from "./figure.js";

const RATES = [1e-6, 1e-5, 1e-4, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3];
const ROOMY = 40; // channels, past which a figure takes the whole width
const FILES = { "edges.csv": "Edges (CSV)", "scores.csv": "Scores (CSV)", "pairs.csv": "All pairs (CSV)", "graph.graphml": "GraphML", "result.mat": "MATLAB", "result.npz": "NumPy", "result.json": "JSON" };
// The files that only some results have, each with the key that a graph then holds.
const SOME_FILES = { "spectrum.csv": ["Spectra (CSV)", "spectrum"], "bands.csv": ["Bands (CSV)", "bands"], "coefficients.csv": ["Coefficients (CSV)", "coefficients"], "impulses.csv": ["Impulse responses (CSV)", "impulse_responses"] };
const leaves = (found) => (found.windows ?? [found]).flatMap((graph) => graph.states ?? [graph]);

function slider(name, texts, start, moved) {
  const output = h("strong", {}, texts[start]);
  const input = h("input", { type: "range", min: 0, max: texts.length - 1, value: start, ariaLabel: name, ariaValueText: texts[start] });
  input.oninput = () => {
    output.textContent = input.ariaValueText = texts[input.value];
    moved(Number(input.value));
  };
  return h("label.slider", {}, h("span", {}, `${name}: `, output), input);
}

function span(window) {
  const samples = `samples ${window.start} to ${window.stop}`;
  return window.start_time === null ? samples : `${window.start_time} to ${window.stop_time} (${samples})`;
}

function answer(found, rate) {
  if (found.contrasts) {
    const [first] = found.differences;
    return first ? `${arrow(first)}${first.band ? ` in ${first.band}` : ""}: ${first.direction}` : "No edge differs";
  }
  const graphs = leaves(found).filter((graph) => graph.scores);
  const edges = graphs.flatMap((graph) => called(found.channels, graph, rate));
  if (!edges.length) return graphs.some((graph) => graph.q_values) ? "No edge is called" : "No edge could be tested";
  if (graphs[0] === found) {
    const [{ lag, q_value: q }] = edges;
    return [arrow(edges[0]), lag && `lag ${lag}`, q !== null && `q = ${small(q)}`].filter(Boolean).join(", ");
  }
  const calls = new Map();
  for (const edge of edges) calls.set(arrow(edge), (calls.get(arrow(edge)) ?? 0) + 1);
  const [name, times] = [...calls].reduce((best, each) => (each[1] > best[1] ? each : best));
  return `${name}, in ${times} of ${graphs.length} ${found.states ? "states" : found.windows[0].states ? "graphs" : "windows"}`;
}

function figuresOf(job, found, follow) {
  const names = (found.windows?.[0] ?? found).states?.map((state) => state.name);
  const grid = (kind, ...made) => h(`div.grid.${found.channels.length > ROOMY ? "roomy" : kind}`, {}, made.flat().map((each) => each.element));
  const make = (name, caption, selectionOf) => ({ ...figure(job.id, name, caption), selectionOf });
  const ofState = (state, key = "scores") => ({ fdr, window }) => {
    const whole = found.windows?.[window] ?? found;
    const held = (whole.states?.find((each) => each.name === state) ?? whole)[key];
    return held && held.length !== 0 && { fdr, window, state };
  };
  // One for each state, shown where the graph has that key.
  const perState = (name, caption, key, ofEdge) =>
    (leaves(found).some((graph) => graph[key]) ? (names ?? [null]) : []).map((state) =>
      make(name, state === null ? caption : `State ${state}. ${caption}`, (view) => {
        const selection = ofState(state, key)(view);
        return selection && (ofEdge ? { ...view, state } : selection);
      }),
    );
  const bands = perState("bands", "Each band's edges. Width shows the strength.", "bands");
  const spectra = perState("spectrum", "One pair's strength by frequency. Press Show beside an edge to choose it.", "spectrum", true);
  const impulses = perState("impulses", "How each channel responds to a shock to each.", "impulse_responses");
  const networks = (names ?? [null]).map((state) => make("network", "Width shows the score, and colour the sign.", ofState(state)));
  const matrices = (names ?? [null]).map((state) => make("matrix", "From a column to a row. A dot marks a called edge.", ofState(state)));
  const courses = [
    ...(found.windows ? (names ?? [null]).map((state) => make("windows", `${state === null ? "" : `State ${state}. `}Press Show beside an edge to follow it.`, (view) => ({ ...view, state }))) : []),
    ...(found.windows ? perState("time_frequency", "One pair's strength by time and frequency.", "spectrum", true) : []),
    ...(found.states?.[0].weights ? [make("weights", "How much of each forecast comes from each state.", () => ({}))] : []),
  ];
  const others = [
    ...perState("spectra", "Every pair's strength by frequency, from a column to a row.", "spectrum"),
    ...perState("responses", "How the strongest edges act.", "responses"),
    found.lag_scores && make("lags", "How much each lag matters.", () => ({})),
    found.path && make("path", "Scores and held-out error along the penalties.", (view) => ({ fdr: view.fdr })),
    found.kernel && make("kernel", "The curve through which every source acts.", () => ({})),
    found.curves && make("roc", "The scores against the truth.", () => ({})),
  ].filter(Boolean);
  const folded = h("details", { ontoggle: follow }, h("summary", {}, "More figures"), grid("pair", others));
  const study = [
    found.contrasts && make("differences", "The edges that differ over the subjects.", ({ fdr, window }) => ({ fdr, window })),
    found.subjects && make("subjects", "One edge, with a dot for each subject. Press Show beside an edge to choose it.", (view) => view),
  ].filter(Boolean);
  const times = [...study.slice(-1), ...courses, ...spectra].map((each) => each.element);
  const wide = [...study.slice(0, -1), ...bands, ...impulses].map((each) => each.element);
  return {
    main: names ? [grid("states", networks), wide, times, grid("states", matrices)] : [grid("pair", networks, matrices), wide, times],
    folded,
    times,
    show(view) {
      for (const each of [...networks, ...study, ...bands, ...impulses, ...courses, ...spectra, ...matrices, ...(folded.open ? others : [])]) each.show(each.selectionOf(view));
    },
  };
}

// "None" is said only of states that were compared.
function differences(found) {
  if (!found.differences) return h("p", {}, "The states were not compared. The notes say why.");
  if (found.contrasts) {
    const said = (edge) => `${arrow(edge)}${edge.band ? ` in ${edge.band}` : ""}${edge.start === undefined ? "" : `, from sample ${edge.start}`}: ${edge.direction}. ${edge.contrast}, ${edge.measure} ${edge.effect.toPrecision(2)} (${edge.effect_low.toPrecision(2)} to ${edge.effect_high.toPrecision(2)}), q = ${small(edge.q_value)}`;
    return found.differences.length ? bullets(found.differences.slice(0, 200).map(said)) : h("p.faint", {}, `None over the ${count(found.subjects.length, found.study.unit)}, at ${found.settings.fdr}.`);
  }
  const lines = found.differences.slice(0, 200).map((edge) => {
    const scores = Object.entries(edge.band ? edge.strengths : edge.scores).map(([state, score]) => `${score.toFixed(edge.band ? 3 : 2)} in state ${state}`);
    return `${arrow(edge)}${edge.band ? ` in ${edge.band}` : ""}, q = ${small(edge.q_value)}: ${scores.join(", ")}`;
  });
  // A stored result of format 1 has this in its notes alone.
  if (!found.not_compared) return [bullets(lines), h("p.faint", {}, `${count(lines.length, "edge")} listed. The notes say if states were not compared.`)];
  const compared = found.states.map((state) => state.name).filter((name) => !found.not_compared.includes(name));
  return [
    found.not_compared.length > 0 && h("p", {}, `Not compared: ${found.not_compared.join(", ")}. The notes say why.`),
    lines.length ? bullets(lines) : h("p.faint", {}, `None between ${compared.join(", ")}, at ${found.settings.fdr}.`),
  ];
}

export async function result(main, job) {
  const [found] = await Promise.all([get(`jobs/${job.id}/result`), learnMeasures()]);
  const { channels, settings } = found;
  const rates = [...new Set([...RATES, settings.fdr])].sort((a, b) => a - b);
  const kept = history.state ?? {}; // so that a reload keeps the sliders where they were
  const view = { fdr: kept.fdr ?? null, window: found.windows ? (kept.window ?? 0) : null, source: null, target: null };
  const [title, tally, caveat, notes, line] = [h("h1", { tabIndex: -1 }), h("p", { role: "status" }), h("p.faint"), h("div"), problemLine()];
  const figures = figuresOf(job, found, update);
  const follow = ({ source, target }) => {
    update(Object.assign(view, { source, target }));
    figures.times[0].scrollIntoView({ block: "center" });
  };
  const table = edgeTable(Boolean((found.windows?.[0] ?? found).states), Boolean(found.subjects), (found.windows || found.spectrum || found.subjects) && follow);

  function update() {
    const whole = found.windows?.[view.window] ?? found;
    const graphs = whole.states ?? [whole];
    const listed = (choose) => graphs.flatMap((graph) => choose(graph).map((edge) => ({ ...edge, state: graph.name })));
    const edges = listed((graph) => called(channels, graph, view.fdr));
    const rule = settings.threshold != null ? `a threshold of ${settings.threshold}, which has no error rate` : `a false discovery rate of ${view.fdr ?? settings.fdr}`;
    title.textContent = answer(found, view.fdr);
    tally.textContent = `${count(edges.length, "edge")}${found.windows ? " in this window" : ""} at ${rule}.`;
    caveat.textContent = edges.length ? "" : "No edge is called. These are the highest scores, which may be chance. The notes say what the data could have shown.";
    table.show(edges.length ? edges : listed((graph) => pairs(channels, graph, () => true).slice(0, 10)));
    const own = graphs.flatMap((graph) => graph.notes.filter((note) => !found.notes.includes(note)).map((note) => `${graph.name === undefined ? "This window" : `State ${graph.name}`}: ${note}`));
    const all = [...found.notes, ...own];
    fill(notes, all.length ? bullets(all) : h("p.faint", {}, "Nothing in the data or the fit calls for a note."), view.fdr !== null && view.fdr !== settings.fdr && h("small", {}, `These are from the fit, at ${settings.fdr}.`));
    figures.show(view);
  }

  const save = (name, text, kind = "button") => h(kind, { onclick: acting(line, () => download(job.id, name, { fdr: view.fdr })) }, text);
  fill(
    main,
    title,
    h("p.faint", {}, job.dataset_name, `, ${count(channels.length, settings.blocks ? "block" : "channel")}, model ${settings.model}, lags up to ${settings.max_lag}. An edge says that one channel ${settings.call_by === "probability" ? "probably acts directly on" : "helps to forecast"} another. `, job.dataset_id && h("a", { href: `#/datasets/${job.dataset_id}` }, "Change the settings")),
    h(
      "section.card",
      { onchange: () => history.replaceState({ ...history.state, fdr: view.fdr, window: view.window }, "") },
      tally,
      settings.threshold == null && slider("False discovery rate", rates.map(String), rates.indexOf(view.fdr ?? settings.fdr), (at) => update((view.fdr = rates[at]))),
      found.windows && slider("Window", found.windows.map(span), view.window, (at) => update((view.window = at))),
    ),
    figures.main,
    h("section.card", {}, h("h2", {}, "Edges"), caveat, table.element),
    (found.contrasts || (found.windows?.[0] ?? found).states) && h("section.card", {}, h("h2", {}, found.contrasts ? "Edges that differ" : "Edges that differ between the states"), differences(found)),
    found.links?.length > 0 && h("section.card", {}, h("h2", {}, "Linked, in a direction that is open"), bullets(found.links.slice(0, 200).map((link) => `${link.channels.join(" and ")}, with a probability of ${link.probability.toFixed(3)}`))),
    h("section.card", {}, h("h2", {}, "Notes"), notes),
    h("section.card", {}, h("h2", {}, "Download"), h("div.row", {}, save("report.html", "Report", "button.main"), Object.entries(FILES).map(([name, text]) => save(name, text)), Object.entries(SOME_FILES).map(([name, [text, key]]) => leaves(found).some((graph) => graph[key]) && save(name, text)), found.subjects && save("subjects.csv", "Subjects (CSV)"), found.contrasts && save("contrasts.csv", "Contrasts (CSV)")), line, h("small", {}, "The report has the figures, the edges, a methods paragraph and the command that repeats the fit.", (found.windows || found.states) && " These files cover every window or state; Scores holds their mean.")),
    figures.folded,
  );
  update();
}
