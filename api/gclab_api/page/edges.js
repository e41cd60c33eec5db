// Calling edges at a rate, and the table of them.
import { get } from "./api.js";
import { fill, h } from "./dom.js";

const PAGE = 25;
export const small = (value) => (value === 0 ? "0" : value < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(2))));
export const arrow = (edge) => `${edge.source} → ${edge.target}`;

// The measures that each edge has. The service lists them, so a new one needs no change here.
let measures;
export async function learnMeasures() {
  measures ??= (await get("measures")).items.filter((measure) => measure.edge_key);
}

// The pairs of different channels that pass a test of (target, source), strongest first.
export function pairs(channels, graph, passes) {
  const found = [];
  graph.scores?.forEach((row, target) =>
    row.forEach((_, source) => {
      if (source === target || !passes(target, source)) return;
      const edge = { source: channels[source], target: channels[target] };
      for (const { name, kind, edge_key: key } of measures) {
        const value = graph[name]?.[target][source] ?? null;
        edge[key] = kind === "bool" && value !== null ? value === 1 : value;
      }
      found.push(edge);
    }),
  );
  return found.sort((a, b) => b.score - a.score);
}

// With no rate, they are the edges that the fit itself called.
export function called(channels, graph, rate) {
  if (rate == null) return graph.edges;
  return pairs(channels, graph, (target, source) => (graph.q_values?.[target][source] ?? 1) <= rate);
}

const BY_KIND = { float: (value) => String(Number(value.toPrecision(3))), int: String, bool: (value) => (value ? "yes" : "no") };
const BY_KEY = {
  score: (value) => value.toFixed(3),
  sign: (value) => (value > 0 ? "+" : "−"),
  q_value: small,
  share: (value) => `${Math.round(100 * value)}%`,
  probability: (value) => value.toFixed(3),
  passes_time_reversal: (value) => (value ? "passes" : "fails"),
};

// Each is [heading, key, spelling]. Edges are called by q, so p is left to the downloads.
const allColumns = () => [
  ["State", "state", String],
  ["From", "source", String],
  ["To", "target", String],
  ...measures.filter(({ edge_key: key }) => key !== "p_value").map(({ heading, edge_key: key, kind }) => [heading, key, BY_KEY[key] ?? BY_KIND[kind]]),
];

// `follow`, if given, is told of an edge that the user picks.
export function edgeTable(withState, withSubjects, follow) {
  const columns = allColumns().filter(([, key]) => (key !== "state" || withState) && (key !== "share" || withSubjects));
  let [edges, key, sign, shown] = [[], "score", -1, PAGE];
  const heads = columns.map(([title, column]) => {
    const sort = () => {
      [key, sign] = [column, column === key ? -sign : column === "score" ? -1 : 1];
      draw();
    };
    return h("th", { scope: "col" }, h("button.quiet", { onclick: sort }, title));
  });
  const body = h("tbody");
  const more = h("button", { onclick: () => ((shown *= 4), draw()) });

  function order(a, b) {
    const [first, second] = [a[key] ?? null, b[key] ?? null];
    if (first === null || second === null) return (first === null) - (second === null);
    return sign * (typeof first === "string" ? first.localeCompare(second, "en", { numeric: true }) : first - second);
  }

  function draw() {
    heads.forEach((head, at) => (head.ariaSort = columns[at][1] === key ? (sign > 0 ? "ascending" : "descending") : null));
    const row = (edge) =>
      h("tr", {}, columns.map(([, column, spell]) => h(typeof edge[column] === "string" ? "td.name" : "td", {}, edge[column] == null ? "" : spell(edge[column]))),
        follow && h("td", {}, h("button.quiet", { onclick: () => follow(edge), ariaLabel: `Show ${arrow(edge)} in the figures` }, "Show")));
    fill(body, edges.toSorted(order).slice(0, shown).map(row));
    more.hidden = edges.length <= shown;
    more.textContent = `Show more of the ${edges.length.toLocaleString("en")}`;
  }

  const table = h("table.edges", {}, h("thead", {}, h("tr", {}, heads, follow && h("td"))), body);
  return {
    element: h("div", {}, h("div.scroll", {}, table), h("p", {}, more)),
    show(found) {
      edges = found;
      draw();
    },
  };
}
