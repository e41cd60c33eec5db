// Signing in, and which view the address stands for.
import { get, isKnown } from "./api.js";
import { begin } from "./batch.js";
import { comparison } from "./comparison.js";
import { dataset } from "./dataset.js";
import { acting, fill, h, problemLine, retry, withRetrying } from "./dom.js";
import { dropped } from "./files.js";
import { home } from "./home.js";
import { job } from "./job.js";
import { uploading } from "./upload.js";
import { arrive, end, ended, signIn, token, wasRefused } from "./visit.js";

const VIEWS = { compare: comparison, datasets: dataset, jobs: job, upload: uploading };
// The browser keeps titles after a sign-out, so they hold no name of the user's.
const TITLES = { __proto__: null, compare: "Fits side by side", datasets: "A dataset", jobs: "A fit", upload: "Files to read", "sign-in": "Sign in" };
const REFUSED = "That token is not known, or has been revoked.";
const TOKEN_CHECK_SECONDS = 3;
const signOut = document.querySelector("#sign-out");
let leaving = new AbortController();

function signInForm(main) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*" });
  const line = fill(problemLine(), wasRefused && REFUSED);
  // The token is tried first, so that a slip does not end a visit and lose the address of a link.
  const onsubmit = acting(line, async () => {
    const given = input.value.trim();
    if (!(await isKnown(given))) throw new Error(REFUSED);
    if (token) return; // a link has signed someone in meanwhile
    signIn(given);
    show();
  });
  fill(
    main,
    h(
      "form.card.narrow",
      { onsubmit },
      h("h1", {}, "Sign in"),
      h("div.row", {}, h("label", {}, "Token ", input), h("button.main", {}, "Sign in")),
      line,
      h("small", {}, "Ask whoever runs this service for one. If that is you, it is in the file named token in the data folder."),
    ),
  );
}

// Each view gets an element of its own, so that a slow one cannot draw over the next.
async function show(event) {
  if (!ended.aborted) arrive();
  if (ended.aborted) return;
  // A view may see to a move within itself.
  const [from, to] = [event?.oldURL, event?.newURL].map((address) => address?.split("?")[0]);
  if (from && from === to && !dispatchEvent(new Event("moving", { cancelable: true }))) return;
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const main = h("div", {}, h("p.faint", {}, "Loading…"));
  fill(document.querySelector("main"), main);
  signOut.hidden = !token;
  const [path, ...keys] = location.hash.split("?");
  const [, kind, id] = path.split("/");
  try {
    const view = !token ? signInForm : Object.hasOwn(VIEWS, kind ?? "") ? VIEWS[kind] : home;
    await view(main, signal, encodeURIComponent(id), new URLSearchParams(keys.join("?")));
  } catch (error) {
    fill(main, h("h1", {}, "This cannot be shown"), h("p.problem", { role: "alert" }, withRetrying(error)), h("a", { href: "#/" }, "Back to your files and fits"));
    retry(error, signal, show);
  }
  const heading = main.querySelector("h1");
  if (!heading || !main.isConnected) return;
  document.title = `${TITLES[token ? kind : "sign-in"] ?? "Files and fits"} · gclab`;
  (main.querySelector("[type=password], aside.edge:not([hidden])") ?? Object.assign(heading, { tabIndex: -1 })).focus();
}

// A view that is finished asks for nothing more, and would go on showing after a revocation.
const checkToken = () => token && !document.hidden && get("me").catch(() => {});
setInterval(checkToken, 1000 * TOKEN_CHECK_SECONDS);
addEventListener("visibilitychange", checkToken);

signOut.onclick = () => end();
addEventListener("hashchange", show);
addEventListener("popstate", () => ended.aborted || arrive()); // two entries can have one address
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", async (event) => {
  event.preventDefault();
  if (token) begin(await dropped(event.dataTransfer)); // or the file would go to whoever signs in next
});
show();
