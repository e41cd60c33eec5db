// Tables whose words the service has chosen. A row that is of an edge can be pointed at and picked.
import { h } from "./dom.js";
import { touches } from "./pointing.js";

const ENDS = [["From", "source"], ["To", "target"]];
const LONG = 30; // letters, past which a cell may take several lines

// `heads` stand in for the header's words, as buttons that sort do.
export function table({ header, rows }, pointer, heads = header.map((name) => h("th", { scope: "col" }, name))) {
  const [from, to] = ENDS.map((names) => header.findIndex((name) => names.includes(name)));
  const edges = pointer && from >= 0 && to >= 0 ? rows.map((row) => ({ source: row[from], target: row[to] })) : [];
  const pick = (text, { source, target }) => h("button.quiet", { ariaLabel: `Show ${source} → ${target}` }, text);
  const lines = rows.map((row, at) => h("tr", {}, row.map((text, column) => h(text.length > LONG ? "td.long" : [from, to].includes(column) ? "td.name" : "td", {}, edges[at] && column === from ? pick(text, edges[at]) : text))));
  const element = h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines)));
  edges.forEach((edge, at) => pointer.watch(lines[at], () => edge).classList.add("of-edge"));
  // It is in the page by the time that this runs.
  if (edges.length) queueMicrotask(() => pointer.follow(element, (thing) => edges.forEach((edge, at) => lines[at].classList.toggle("lit", touches(thing, edge)))));
  return element;
}

export const titled = (tables, pointer) => tables.map((each) => [h("h3", {}, each.title), each.rows.length > 0 && table(each, pointer)]);

// The edges of a graph. `change` is given a new `sort` or `limit`.
export function edgeTable(graph, pointer, change) {
  const heads = graph.columns.map(([key, name]) => {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[graph.sort] ?? null;
    const button = h("button.quiet", { onclick: () => change({ sort: order === "ascending" ? `-${key}` : key }) }, name);
    button.dataset.keep = key;
    return h("th", { scope: "col", ariaSort: order }, button);
  });
  const more = h("button", { onclick: () => change({ limit: Math.min(4 * graph.rows.length, 10_000) }) }, `Show more of the ${graph.count.toLocaleString("en")}`);
  return [table({ header: graph.columns.map(([, name]) => name), rows: graph.rows }, pointer, heads), graph.count > graph.rows.length && h("p", {}, more)];
}
