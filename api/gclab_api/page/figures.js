// Figures that the service draws, so that what is seen is what is downloaded.
import { download, get, query } from "./api.js";
import { acting, fill, h, oneAtATime, problemLine, retry, withRetrying } from "./dom.js";
import { spots } from "./spots.js";

const PIXELS = 4 / 3; // in a point

function figure(job, name, pointer, signal, redraw) {
  const [image, line, words, sheet] = [h("img"), problemLine(), h("span"), h("div.sheet", {}, h("p.faint", {}, "Drawing…"))];
  const frame = h("div.scroll", {}, sheet);
  // It is a stop for the keyboard only while there is something to scroll to.
  const watcher = new ResizeObserver(() => (frame.tabIndex = frame.scrollWidth > frame.clientWidth + 1 || frame.scrollHeight > frame.clientHeight + 1 ? 0 : -1));
  for (const each of [frame, sheet]) watcher.observe(each);
  let [wanted, drawn] = [{}, null];
  const save = (form) => h("button.quiet", { ariaLabel: `Download ${name}.${form}`, onclick: acting(line, () => download(job, `${name}.${form}`, wanted)) }, form.toUpperCase());
  const again = h("button", { hidden: true, onclick: () => redraw((drawn = null)) }, "Try again");
  const enlarge = h("button.quiet", { onclick: () => resize(!element.classList.contains("large")) }, "Enlarge");
  const element = h("figure.card", {}, frame, line, again, h("figcaption", {}, words, enlarge, save("png"), save("svg")));
  element.dataset.name = name;
  element.onkeydown = (event) => {
    if (event.key === "Escape" && element.classList.contains("large")) resize(false, event.stopPropagation());
  };

  function resize(large) {
    element.classList.toggle("large", large);
    enlarge.textContent = large ? "Close" : "Enlarge";
    enlarge.focus();
  }

  // It is never shrunk until its letters are too small. On a narrow screen it scrolls instead.
  function place(map) {
    const { layer, lightUp } = spots(map, pointer);
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([map.svg], { type: "image/svg+xml" }));
    element.style.setProperty("--least", `${PIXELS * map.least_width}px`);
    element.style.setProperty("--usual", `${PIXELS * map.width}px`);
    element.style.setProperty("--shape", map.width / map.height);
    fill(sheet, image, layer);
    pointer.follow(layer, lightUp);
  }

  const isStale = () => drawn !== String(query(wanted));
  return {
    element,
    isStale,
    want({ selection, caption }) {
      [wanted, words.textContent, image.alt] = [selection, caption, caption];
      element.ariaBusy = isStale();
    },
    async draw() {
      drawn = String(query(wanted));
      try {
        place(await get(`jobs/${job}/figures/${name}?${drawn}`));
        line.textContent = "";
      } catch (error) {
        [line.textContent] = [withRetrying(error), fill(sheet)];
        retry(error, signal, () => redraw((drawn = null)));
      }
      [element.ariaBusy, again.hidden] = [isStale(), !line.textContent];
    },
  };
}

// Makes galleries whose figures are drawn one at a time, so that a table waits behind one at most.
// Those of a gallery that was made earlier go first.
export function galleries(signal, pointer) {
  const all = [];
  const next = () => all.flatMap((each) => [...each.values()]).find((each) => each.element.isConnected && each.isStale());
  const draw = oneAtATime(async () => {
    while (next() && !signal.aborted) await next().draw();
  });

  return (job) => {
    const [element, held] = [h("div.gallery"), new Map()];
    all.push(held);
    function show(wanted) {
      const before = new Map(held);
      held.clear();
      for (const each of wanted) {
        const key = JSON.stringify([each.name, each.selection.state, "window" in each.selection]);
        held.set(key, before.get(key) ?? figure(job, each.name, pointer, signal, draw)).get(key).want(each);
      }
      const elements = [...held.values()].map((each) => each.element);
      const shown = element.querySelectorAll("figure");
      // The conditions' figures of one kind have a row to themselves, so that each stays in its column.
      const sets = Map.groupBy(elements, (each, at) => (wanted[at].selection.state ? each.dataset.name : at));
      if (elements.length !== shown.length || elements.some((each, at) => each !== shown[at])) fill(element, [...sets.values()].map((set) => (set.length > 1 ? h("div.set", {}, set) : set)));
      draw();
    }
    return { element, show };
  };
}
