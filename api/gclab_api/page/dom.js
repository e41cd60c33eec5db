// Users' text goes in only as text nodes and properties, never as markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const problemLine = () => h("p.problem", { role: "alert" });
export const bullets = (lines) => h("ul", {}, lines.map((line) => h("li", {}, line)));
// A link into the manual. It opens beside the page, so that nothing that was typed is lost.
export const help = (page, words) => h("a.help", { href: `manual/docs/${page}`, target: "_blank" }, words);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// At the field that it is about, if the form has that, and otherwise in `line`. Either way, in view.
function complain(error, line, form) {
  const input = [...(form?.elements ?? [])].find((each) => each.name === error.field && !each.disabled);
  const place = input ? h("p.problem.at-field", { role: "alert" }) : line;
  place.textContent = error.message;
  if (input) {
    input.after(place);
    input.ariaInvalid = true;
    for (let fold = input.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    input.focus({ preventScroll: true });
  }
  place.scrollIntoView({ block: input ? "center" : "nearest" });
}

// A handler that holds its button while it works, and shows why it failed.
export function acting(line, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.target.closest("button");
    const form = event.type === "submit" ? event.target : null;
    line.textContent = "";
    for (const old of form?.querySelectorAll(".at-field") ?? []) old.remove();
    for (const input of form?.elements ?? []) input.ariaInvalid = null;
    // A button that is disabled would drop the keyboard's focus.
    if (button?.ariaDisabled) return;
    if (button) button.ariaDisabled = true;
    try {
      await work(event);
    } catch (error) {
      complain(error, line, form);
    } finally {
      if (button) button.ariaDisabled = null;
    }
  };
}

// Runs `work` one call at a time. Of the calls that come meanwhile, as from a slider, one is kept.
export function oneAtATime(work) {
  let [running, wanted] = [null, false];
  const loop = async () => {
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => ((wanted = true), (running ??= loop()));
}

const RETRY_SECONDS = 2;
// Calls `again` a little later, if the error may pass and the view is still there.
export const retry = (error, signal, again) => error.passing && setTimeout(() => signal.aborted || again(), 1000 * RETRY_SECONDS);
export const withRetrying = (error) => error.message + (error.passing ? " Trying again…" : "");

// Calls `step` each second until it returns true, or its view has been left.
export async function poll(signal, line, step) {
  let failing = false;
  while (!signal.aborted) {
    try {
      if (await step()) return;
      if (failing) line.textContent = "";
      failing = false;
    } catch (error) {
      line.textContent = error.message;
      failing = true;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export function duration(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return count(Math.max(Math.round(seconds / size), 1), unit);
}
