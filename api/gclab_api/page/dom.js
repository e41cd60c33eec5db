// Users' text goes in only as text nodes and properties, never as markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const problemLine = () => h("p.problem", { role: "alert" });
export const bullets = (lines) => h("ul", {}, lines.map((line) => h("li", {}, line)));
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// A handler that holds its button while it works, and shows in `line` why it failed.
export function acting(line, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.target.closest("button");
    line.textContent = "";
    if (button) button.disabled = true;
    try {
      await work(event);
    } catch (error) {
      line.textContent = error.message;
    } finally {
      if (button) button.disabled = false;
    }
  };
}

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
