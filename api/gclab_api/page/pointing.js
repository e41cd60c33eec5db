// What is pointed at, shared by the figures and the tables of one view. It asks the service nothing.
// A thing is { source, target } for an edge, or { channel }.

export const touches = (thing, { source, target }) =>
  thing !== null && (thing.channel === undefined ? thing.source === source && thing.target === target : [source, target].includes(thing.channel));

// `choose` is told of a thing that is clicked. While nothing is pointed at, the `kept` one is lit.
export function pointing(choose) {
  const lights = new Map();
  let [pointed, kept] = [null, null];

  function light() {
    for (const [element, lightUp] of lights) {
      if (element.isConnected) lightUp(pointed ?? kept);
      else lights.delete(element);
    }
  }
  const at = (thing) => light((pointed = thing));

  return {
    keep: (thing) => light((kept = thing)),
    // Until that element leaves the page.
    follow(element, lightUp) {
      lights.set(element, lightUp);
      lightUp(pointed ?? kept);
    },
    // `thingAt` is given the event, since one element may stand for many things.
    watch(element, thingAt) {
      // A shape that listened for the focus would take it. The tables serve the keyboard.
      const byKeys = element instanceof HTMLElement;
      for (const kind of ["pointermove", byKeys && "focusin"].filter(Boolean)) element.addEventListener(kind, (event) => at(thingAt(event)));
      for (const kind of ["pointerleave", byKeys && "focusout"].filter(Boolean)) element.addEventListener(kind, () => at(null));
      element.addEventListener("click", (event) => thingAt(event) && choose(thingAt(event)));
      return element;
    },
  };
}
