// Inputs for the settings and the read options, made from their schemas.
import { h } from "./dom.js";

const asText = (value) => (Array.isArray(value) ? (value.some((each) => /,/.test(each)) ? JSON.stringify(value) : value.join(",")) : String(value ?? ""));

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

export function fields(properties, values = {}) {
  const labels = Object.entries(properties).map(([name, field]) =>
    h("label", {}, h("code", {}, name), input(name, field, values[name]), h("small", {}, field.description)),
  );
  return h("div.fields", {}, labels);
}

// What was filled in, as text: the service reads it as it reads a command line.
export function filledIn(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}
