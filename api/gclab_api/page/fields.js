// Inputs for the settings and the read options, made from their schemas.
import { h } from "./dom.js";

// The service reads a list as a,b,c, or as JSON where that would be ambiguous.
export function asText(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  return value.some((each) => typeof each === "object" || /,|^[[\s]|\s$/.test(each)) ? JSON.stringify(value) : value.join(",");
}

export function asList(text) {
  try {
    if (text.startsWith("[")) return JSON.parse(text).map(String);
  } catch {}
  return text.split(",").map((each) => each.trim());
}

function input(name, field, value) {
  const kinds = (field.anyOf ?? [field]).filter((kind) => kind.type !== "null");
  const [kind] = kinds;
  const fallback = asText(field.default);
  const choices = kinds.length === 1 && (field.enum ?? kind.enum ?? (kind.const && [kind.const]) ?? (kind.type === "boolean" && ["true", "false"]));
  if (!choices) return h("input", { name, type: "text", value: asText(value), placeholder: fallback, autocomplete: "off" });
  const others = choices.filter((choice) => choice !== fallback);
  const select = h("select", { name }, h("option", { value: "" }, fallback), others.map((choice) => h("option", {}, choice)));
  select.value = others.includes(asText(value)) ? asText(value) : "";
  return select;
}

// Boxes that write their names into a text input, and follow what is typed there.
function picker(text, names) {
  const boxes = names.map((name) => h("input", { type: "checkbox", value: name }));
  const write = () => (text.value = asText(boxes.filter((box) => box.checked).map((box) => box.value)));
  function all(checked) {
    for (const box of boxes) box.checked = checked;
    boxes[0].dispatchEvent(new Event("change", { bubbles: true }));
  }
  text.oninput = () => {
    const typed = new Set(asList(text.value));
    for (const box of boxes) box.checked = typed.has(box.value);
  };
  text.oninput();
  const button = (words, checked) => h("button.quiet", { type: "button", onclick: () => all(checked) }, words);
  return h("div.picker", { onchange: write }, boxes.map((box) => h("label", {}, box, " ", box.value)), names.length > 6 && h("div.row", {}, button("Tick all", true), button("Clear", false)));
}

// `names`, if there are any, are offered to pick from.
export function field(name, schema, value, title, names = []) {
  const control = Object.assign(input(name, schema, value), { id: `field-${crypto.getRandomValues(new Uint32Array(1))}` });
  const about = h("small", { id: `${control.id}-about` }, schema.description);
  control.setAttribute("aria-describedby", about.id);
  const label = h("label", { htmlFor: control.id }, title && `${title} `, h(title ? "code.faint" : "code", {}, name));
  return h(names.length > 6 ? "div.field.wide" : "div.field", {}, label, control, names.length > 0 && Object.assign(picker(control, names), { role: "group", ariaLabel: `Choices for ${name}` }), about);
}

export const fields = (properties, values = {}) => h("div.fields", {}, Object.entries(properties).map(([name, schema]) => field(name, schema, values[name])));

// What was filled in, as text: the service reads it as it reads a command line.
export function filledIn(form) {
  const entries = [...new FormData(form)].filter(([name]) => name !== "question").map(([name, value]) => [name, value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}
