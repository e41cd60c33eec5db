// The panel of one edge. It has an entry of its own in the history, so that Back closes it, and it
// gives the keyboard back to whatever opened it.
import { h } from "./dom.js";

// `closed` is told when the user closes it.
export function edgePanel(signal, closed, ...content) {
  let opener = null;
  const close = () => (history.state?.panel === "open" ? history.back() : closed());
  const element = h("aside.edge", { hidden: true, tabIndex: -1, ariaLabel: "The edge" }, h("button.close", { onclick: close }, "Close"), content);
  addEventListener("keydown", (event) => event.key === "Escape" && !element.hidden && close(), { signal });
  // The view stays as it is, with its place and its figures.
  addEventListener("moving", (event) => history.state?.panel === "beneath" && !element.hidden && (event.preventDefault(), closed()), { signal });

  // The row may have been drawn anew meanwhile.
  function giveBack() {
    const twin = opener?.ariaLabel && [...document.querySelectorAll("main button")].find((each) => each.ariaLabel === opener.ariaLabel);
    (opener?.isConnected ? opener : twin || document.querySelector(".findings"))?.focus({ preventScroll: !opener });
  }

  return {
    element,
    // Before the address names the edge.
    opening() {
      if (!element.contains(document.activeElement)) opener = document.activeElement === document.body ? null : document.activeElement;
      if (history.state?.panel === "open") return;
      history.replaceState({ ...history.state, panel: "beneath" }, "");
      history.pushState({ ...history.state, panel: "open" }, "");
    },
    show(takesFocus) {
      element.hidden = false;
      if (takesFocus) element.focus();
    },
    hide() {
      const hadFocus = element.contains(document.activeElement);
      element.hidden = true;
      if (hadFocus) giveBack();
    },
  };
}
