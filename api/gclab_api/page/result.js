// A result: its answer first, then its notes, the controls, the figures, the findings and the files.
// The service calls the edges and chooses every word, so this only places them.
import { download, get, post, query } from "./api.js";
import { asking } from "./asking.js";
import { controls } from "./controls.js";
import { acting, bullets, capital, count, fill, h, help, oneAtATime, problemLine, retry, withRetrying } from "./dom.js";
import { galleries } from "./figures.js";
import { edgePanel } from "./panel.js";
import { pointing } from "./pointing.js";
import { findings, table, titled } from "./tables.js";

const OF_A_GRAPH = ["fdr", "window", "state", "subject", "band"];
const OF_ITS_EDGES = [...OF_A_GRAPH, "channel", "least_strength", "sort", "limit"];
const OF_ONE_EDGE = [...OF_A_GRAPH, "source", "target"];
const FILES = { "report.html": "Report", "result.json": "JSON", "result.mat": "MATLAB", "result.npz": "NumPy", "graph.graphml": "GraphML", "pairs.csv": "All pairs (CSV)", "leader_contrasts.csv": "Contrasts of leaders (CSV)" };
const titleOf = (name) => FILES[name] ?? capital(name).replace(".csv", " (CSV)");

// A card that is hidden while it is empty.
function card(title, kind) {
  const body = h("div");
  const element = h(`section.card.${kind}`, { hidden: true }, h("h2", {}, title), body);
  return { element, show: (...content) => (element.hidden = !fill(body, content).hasChildNodes()) };
}

async function fitAgain(job, changes) {
  const settings = { ...job.settings, ...changes };
  const { settings: taken } = (await get("models")).items.find((model) => model.name === settings.model);
  const kept = Object.entries(settings).filter(([name, value]) => value !== null && taken.includes(name));
  location.hash = `#/jobs/${(await post("jobs", { dataset_id: job.dataset_id, settings: Object.fromEntries(kept), tags: job.tags })).id}`;
}

export async function result(main, signal, job, keys) {
  const view = Object.fromEntries([...keys].filter(([key]) => [...OF_ITS_EDGES, ...OF_ONE_EDGE].includes(key)));
  const only = (names) => Object.fromEntries(names.map((name) => [name, view[name]]));
  const known = {};
  // The reply of a route, if that has changed since it was last asked for.
  async function anew(route, names) {
    const path = `jobs/${job.id}/${route}?${query(only(names))}`;
    if (known[route]?.path === path) return null;
    known[route] = { reply: await get(path), path };
    return known[route].reply;
  }

  const opening = await anew("overview", ["fdr"]);
  view.window ??= opening.leading_window;
  const questions = asking(job, signal, opening.questions, () => Object.fromEntries(query(only(["subject", "state", "window"]))));
  const pointer = pointing((thing) => {
    if (thing.channel === undefined) {
      drawer.opening();
      return change(thing);
    }
    if (view.channel !== thing.channel) questions.push(thing.channel);
    change({ channel: view.channel === thing.channel ? "" : thing.channel });
  });
  const gallery = galleries(signal, pointer);
  const [ofEdge, leading, further] = [gallery(job.id), gallery(job.id), gallery(job.id)];
  const [answer, why, tally, line, facts] = [h("p.answer"), h("div"), h("p", { role: "status" }), problemLine(), h("div")];
  const [differences, found, notes] = [card("Differences", "differences"), h("div.findings", { tabIndex: -1 }), h("div.notes")];
  const [tables, own] = [card("More tables", "tables"), h("div.faint")];
  const knobs = h("div", {}, controls(opening, view, change));
  const panel = h("section.card.controls", { ariaLabel: "What to show" }, tally, knobs, line, own);
  const folded = h("details", { ontoggle: () => further.show(folded.open ? known.graph.reply.further_figures : []) }, h("summary", {}, "More figures"), further.element);
  const edgeLine = problemLine();
  const drawer = edgePanel(signal, () => change({ source: "", target: "" }), edgeLine, facts, ofEdge.element);

  function showOverview(overview) {
    const failure = problemLine();
    const next = (fit) => h("button", { onclick: acting(failure, () => fitAgain(job, fit.settings)) }, fit.label);
    answer.textContent = overview.answer;
    fill(why, overview.why_no_edge && h("p", {}, overview.why_no_edge), job.dataset_id && overview.next_fits.length > 0 && h("div.row", {}, overview.next_fits.map(next)), failure);
    differences.show(overview.comparison && h("p", {}, overview.comparison), titled(overview.differences, pointer));
    tables.show(titled(overview.tables, pointer));
    const [key, others, open] = [overview.key_notes, overview.other_notes, notes.querySelector("details")?.open ?? false];
    fill(notes, key.length > 0 && bullets(key), others.length > 0 && h("details", { open }, h("summary", {}, overview.folded), bullets(others)));
  }

  function showGraph(graph) {
    // The tables are drawn anew, so the keyboard's place in them is found again by its name.
    const nameOf = (button) => button.dataset.keep ?? button.ariaLabel;
    const focused = found.contains(document.activeElement) && nameOf(document.activeElement);
    tally.textContent = graph.tally;
    fill(own, opening.windows.length + opening.subjects.length > 0 && graph.notes.length > 0 && h("details", {}, h("summary", {}, `${count(graph.notes.length, "note")} on this graph`), bullets(graph.notes)));
    fill(found, graph.tables.length > 0 && h("p.faint", {}, "Choose a pair for all that is known of it, or a channel to keep only its findings. ", help("reading.md", "What the columns mean")), graph.tables.map((each) => findings(each, pointer, change)));
    if (focused) ([...found.querySelectorAll("button")].find((each) => nameOf(each) === focused) ?? found).focus();
    leading.show(graph.figures);
    if (folded.open) further.show(graph.further_figures);
  }

  function showEdge(edge) {
    const isAnother = drawer.element.hidden || facts.querySelector("h2")?.textContent !== edge.title;
    fill(facts, h("h2", {}, edge.title), h("p.faint", {}, edge.where), edge.differences.length > 0 && bullets(edge.differences), h(edge.header.at(-1) ? "div" : "div.explained", {}, table(edge)), edge.remarks.map((remark) => h("p.faint", {}, remark)));
    ofEdge.show(edge.figures);
    drawer.show(isAnother);
  }

  let lastShown = null; // the view, when all of it was last there
  const update = oneAtATime(async () => {
    // Browsers allow only so many changes of the address a second, so this waits its turn too.
    if (!signal.aborted) history.replaceState(history.state, "", `#/jobs/${job.id}?${query(view)}`.replace(/\?$/, ""));
    const [hasEdge, wanted] = [Boolean(view.source && view.target), { ...view }];
    pointer.keep(hasEdge ? only(["source", "target"]) : null);
    if (!hasEdge) [known.edge] = [null, ofEdge.show([]), drawer.hide()];
    const steps = [["overview", ["fdr"], showOverview], ["graph", OF_ITS_EDGES, showGraph], ...(hasEdge ? [["edge", OF_ONE_EDGE, showEdge]] : [])];
    main.ariaBusy = true;
    try {
      for (const [route, names, show] of steps) {
        const reply = await anew(route, names);
        if (reply) show(reply);
      }
      lastShown = wanted;
      line.textContent = edgeLine.textContent = "";
      main.classList.remove("behind");
    } catch (error) {
      failed(error, hasEdge);
    }
    main.ariaBusy = false;
  });

  // Until the service answers, what is on view is marked as behind the controls. A refusal undoes the change.
  function failed(error, hasEdge) {
    line.textContent = edgeLine.textContent = withRetrying(error);
    main.classList.toggle("behind", Boolean(error.passing));
    if (retry(error, signal, update)) {
      if (hasEdge) [known.edge] = [null, fill(facts), ofEdge.show([]), drawer.show(drawer.element.hidden)];
    } else if (lastShown && String(query(lastShown)) !== String(query(view))) {
      for (const key of Object.keys(view)) view[key] = lastShown[key];
      fill(knobs, controls(opening, view, change));
      queueMicrotask(() => update().then(() => (line.textContent = error.message)));
    }
  }

  function change(changes) {
    Object.assign(view, changes);
    panel.querySelector("[name=channel]").value = view.channel ?? "";
    update();
    questions.again();
  }

  const failure = problemLine();
  const save = (name) => h(name === "report.html" ? "button.main" : "button", { onclick: acting(failure, () => download(job.id, name, only(["fdr"]))) }, titleOf(name));
  const { model } = opening.settings;
  const again = job.dataset_id && h("a", { href: `#/datasets/${job.dataset_id}?job=${job.id}` }, "Change the settings");
  fill(
    main,
    h("h1.of-result", { tabIndex: -1 }, job.name ?? job.dataset_name),
    answer,
    h("button.skip", { onclick: () => (main.querySelector(":is(.differences, .findings) tbody button") ?? found).focus() }, "Skip to the findings"),
    why,
    notes,
    h("p.faint", {}, `${count(opening.channels.length, job.settings.blocks ? "block" : "channel")}, model ${model}. `, again, " ", help("reading.md", "How to read this")),
    panel,
    differences.element,
    leading.element,
    questions.element,
    found,
    tables.element,
    h(
      "section.card",
      {},
      h("h2", {}, "Download"),
      h("div.row", {}, ["report.html", ...opening.files.filter((name) => name !== "report.html")].map(save)),
      failure,
      h("small", {}, "The report has the figures, the findings, a methods paragraph and the command that repeats the fit. These files follow the rate, and no filter."),
    ),
    folded,
    drawer.element,
  );
  showOverview(opening);
  await update();
}
