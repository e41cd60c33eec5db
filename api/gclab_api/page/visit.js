// A visit is one user's use of this tab, from sign-in until sign-out, a refusal or another token.
//
// Nothing of a visit may reach the next. So that no module has to remember to forget, the end of a
// visit empties the tab's storage and loads the page afresh, which drops every file and variable.

const ending = new AbortController();
export const ended = ending.signal;

// Read once, so that nothing that this page started can be sent with a later user's token.
export let token = sessionStorage.token;
export const wasRefused = "refused" in sessionStorage;
sessionStorage.removeItem("refused");

const newVisit = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
const visit = (sessionStorage.visit ??= newVisit());
const clearAddress = (state) => history.replaceState(state, "", location.pathname);

function stop() {
  ending.abort();
  document.body.replaceChildren();
}

// `next` is what the storage holds afterwards.
export function end(next = {}) {
  if (ended.aborted) return;
  stop();
  sessionStorage.clear();
  Object.assign(sessionStorage, next);
  clearAddress(null);
  location.reload();
}

// For a page on which nobody is signed in, and which therefore holds nothing to forget.
export function signIn(given) {
  token = sessionStorage.token = given;
}

// A page cannot delete the tab's history. So each entry is marked with its visit, and another
// visit's entry loses its address and its state as soon as Back or Forward leads to it.
export function arrive() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked && token && linked !== token) return end({ token: linked });
  if (linked) signIn(linked);
  // A browser never sends the fragment. Keep a token out of the history too.
  if (linked || (history.state && history.state.visit !== visit)) clearAddress({ visit });
  else if (!ended.aborted) history.replaceState({ ...history.state, visit }, "");
}

// A browser may keep a page that was left, and show it again after its user has signed out.
addEventListener("pagehide", stop);
addEventListener("pageshow", (event) => event.persisted && location.reload());
