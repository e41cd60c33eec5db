// Calling edges at a rate, and the table of them.
import { fill, h } from "./dom.js";

const PAGE = 25;
export const small = (value) => (value === 0 ? "0" : value < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(2))));
export const arrow = (edge) => `${edge.source} → ${edge.target}`;

// The pairs of different channels that pass a test of (target, source), strongest first.
export function pairs(channels, graph, passes) {
  const found = [];
  graph.scores?.forEach((row, target) =>
    row.forEach((score, source) => {
      if (source === target || !passes(target, source)) return;
      const at = (key) => graph[key]?.[target][source] ?? null;
      const reversal = at("time_reversal");
      found.push({
        source: channels[source], target: channels[target], score, lag: at("lags"), sign: at("signs"),
        q_value: at("q_values"), passes_time_reversal: reversal === null ? null : reversal === 1,
      });
    }),
  );
  return found.sort((a, b) => b.score - a.score);
}

// With no rate, they are the edges that the fit itself called.
export function called(channels, graph, rate) {
  if (rate == null) return graph.edges;
  return pairs(channels, graph, (target, source) => (graph.q_values?.[target][source] ?? 1) <= rate);
}

const COLUMNS = [
  ["State", "state", String],
  ["From", "source", String],
  ["To", "target", String],
  ["Score", "score", (value) => value.toFixed(3)],
  ["Lag", "lag", String],
  ["Sign", "sign", (value) => (value > 0 ? "+" : "−")],
  ["q", "q_value", small],
  ["Time reversal", "passes_time_reversal", (value) => (value ? "passes" : "fails")],
];

// `follow`, if given, is told of an edge that the user picks.
export function edgeTable(withState, follow) {
  const columns = COLUMNS.slice(withState ? 0 : 1);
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
    const [first, second] = [a[key], b[key]];
    if (first === null || second === null) return (first === null) - (second === null);
    return sign * (typeof first === "string" ? first.localeCompare(second, "en", { numeric: true }) : first - second);
  }

  function draw() {
    heads.forEach((head, at) => (head.ariaSort = columns[at][1] === key ? (sign > 0 ? "ascending" : "descending") : null));
    const row = (edge) =>
      h("tr", {}, columns.map(([, column, spell]) => h(typeof edge[column] === "string" ? "td.name" : "td", {}, edge[column] === null ? "" : spell(edge[column]))),
        follow && h("td", {}, h("button.quiet", { onclick: () => follow(edge), ariaLabel: `Follow ${arrow(edge)} over time` }, "Over time")));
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
