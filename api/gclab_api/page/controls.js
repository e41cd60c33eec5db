// The sliders and filters of a result. Each is given its value, and tells `change` of a new one.
import { capital, h } from "./dom.js";

const RATES = [1e-6, 1e-5, 1e-4, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3];

function slider(name, texts, start, moved) {
  const output = h("strong", {}, texts[start]);
  const input = h("input", { type: "range", min: 0, max: texts.length - 1, value: start, ariaLabel: name, ariaValueText: texts[start] });
  input.oninput = () => {
    output.textContent = input.ariaValueText = texts[input.value];
    moved(Number(input.value));
  };
  return h("label.slider", {}, h("span", {}, `${name}: `, output), input);
}

export function controls(overview, view, change) {
  const rate = Number(view.fdr ?? overview.own_rate);
  const rates = [...new Set([...RATES, overview.own_rate, rate])].sort((a, b) => a - b);
  const choice = (title, name, all, names) => {
    const options = [h("option", { value: "" }, all), names.map((each) => h("option", { value: each }, each))];
    const select = h("select", { name, ariaLabel: title, onchange: () => change({ [name]: select.value }) }, options);
    select.value = view[name] ?? "";
    return names.length > 0 && h("label", {}, `${title} `, select);
  };
  const least = h("input", { type: "number", min: 0, step: "any", placeholder: "0", value: view.least_strength ?? "" });
  least.oninput = () => least.checkValidity() && change({ least_strength: least.value });
  return [
    overview.settings.threshold === null && slider("False discovery rate", rates.map(String), rates.indexOf(rate), (at) => change({ fdr: rates[at] })),
    overview.windows.length > 0 && slider("Window", overview.windows, view.window, (at) => change({ window: at })),
    h(
      "div.row",
      {},
      choice("Channel", "channel", "all", overview.channels),
      choice(capital(overview.state_noun), "state", "each", overview.states),
      choice("Band", "band", "all frequencies", overview.bands),
      choice(capital(overview.unit), "subject", "all together", overview.subjects),
      h("label", {}, "Least strength ", least),
    ),
  ];
}
