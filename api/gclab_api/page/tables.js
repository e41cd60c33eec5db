// Tables whose words the service has chosen. A row that is of an edge or a channel can be pointed at and picked.
import { h } from "./dom.js";
import { touches } from "./pointing.js";

const ENDS = [["From", "source"], ["To", "target"]];
const LONG = 30; // letters, past which a cell may take several lines

// `heads` stand in for the header's words, as buttons that sort do.
export function table({ header, rows }, pointer, heads = header.map((name) => (name ? h("th", { scope: "col" }, name) : h("td")))) {
  const [from, to] = ENDS.map((names) => header.findIndex((name) => names.includes(name)));
  const edges = pointer && from >= 0 && to >= 0 ? rows.map((row) => ({ source: row[from], target: row[to] })) : [];
  const at = pointer ? header.indexOf("Channel") : -1;
  const channels = at < 0 ? [] : rows.map((row) => row[at]);
  function content(text, row, column) {
    if (edges[row] && column === from) return h("button.quiet", { ariaLabel: `Show ${edges[row].source} → ${edges[row].target}` }, text);
    if (column === at) return h("button.quiet", { ariaLabel: `Keep only the findings of ${text}` }, text);
    return text;
  }
  const kindOf = (text, column) => (text.length > LONG ? "td.long" : [from, to].includes(column) ? "td.name" : "td");
  const lines = rows.map((cells, row) => h("tr", {}, cells.map((text, column) => h(kindOf(text, column), {}, content(text, row, column)))));
  // With no button in it, the keyboard could not scroll it.
  const element = h("div.scroll", edges.length || channels.length ? {} : { tabIndex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines)));
  edges.forEach((edge, at) => pointer.watch(lines[at], () => edge).classList.add("of-edge"));
  channels.forEach((channel, row) => pointer.watch(lines[row], () => ({ channel })).classList.add("of-edge"));
  // It is in the page by the time that these run.
  if (channels.length) queueMicrotask(() => pointer.follow(element, (thing) => channels.forEach((channel, row) => lines[row].classList.toggle("lit", thing?.channel === channel))));
  if (edges.length) queueMicrotask(() => pointer.follow(element, (thing) => edges.forEach((edge, at) => lines[at].classList.toggle("lit", touches(thing, edge)))));
  return element;
}

// The headings of a table that can be sorted. `change` is given a new `sort`.
function sorters({ kind, keys, header, sort }, change) {
  return keys.map((key, at) => {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort] ?? null;
    const button = h("button.quiet", { onclick: () => change({ sort: order === "ascending" ? `-${key}` : key }) }, header[at]);
    button.dataset.keep = `${kind}-${key}`;
    return h("th", { scope: "col", ariaSort: order }, button);
  });
}

export const titled = (tables, pointer) => tables.map((each) => [h("h3", {}, each.title), each.about && h("p.faint", {}, each.about), each.rows.length > 0 && table(each, pointer), each.rest && h("p.faint", {}, each.rest)]);

// A card for one kind of finding. `change` is given a new `sort` or `limit`.
export function findings(found, pointer, change) {
  const heads = found.keys.includes("source") ? sorters(found, change) : undefined;
  const more = h("button", { onclick: () => change({ limit: Math.min(4 * found.rows.length, 10_000) }) }, `Show more of the ${found.count.toLocaleString("en")}`);
  more.dataset.keep = `more-${found.kind}`;
  return h(`section.card.${found.kind}`, {}, h("h2", {}, found.title), found.about && h("p.faint", {}, found.about), table(found, pointer, heads), found.rest && h("p", {}, more));
}
