// A table to type in. As in a spreadsheet, Enter and the up and down arrows go to another row, so
// that a table that is half filled is never sent.
import { h } from "./dom.js";

const MOVES = { Enter: 1, ArrowDown: 1, ArrowUp: -1 };

// A row is { name, cells, beside, last }, and a cell { value, write }. Gives the inputs by row too.
export function cellTable(heading, columns, rows) {
  const inputs = rows.map((row, at) =>
    row.cells.map(({ value, write }, column) => {
      const input = h("input", { type: "text", value, maxLength: 255, placeholder: columns[column].toLowerCase(), ariaLabel: `${columns[column]} of ${row.name}`, oninput: () => write(input.value) });
      input.onkeydown = (event) => {
        if (!Object.hasOwn(MOVES, event.key) || event.isComposing) return;
        event.preventDefault();
        const next = inputs[at + MOVES[event.key] * (event.shiftKey ? -1 : 1)]?.[column];
        next?.focus();
        next?.select();
      };
      return input;
    }),
  );
  const line = (row, at) => h("tr", {}, h("th", { scope: "row" }, row.name, row.beside), inputs[at].map((input) => h("td", {}, input)), row.last && h("td.last", {}, row.last));
  const header = h("tr", {}, [heading, ...columns].map((name) => h("th", { scope: "col" }, name)), rows[0]?.last && h("td"));
  return { inputs, element: h("div.scroll", {}, h("table.design", {}, h("thead", {}, header), h("tbody", {}, rows.map(line)))) };
}
