// Signing in, and which view the address stands for.
import { dataset } from "./dataset.js";
import { fill, h } from "./dom.js";
import { home } from "./home.js";
import { job } from "./job.js";
import { begin, uploading } from "./upload.js";

const VIEWS = { datasets: dataset, jobs: job, upload: uploading };
const signOut = document.querySelector("#sign-out");
let leaving = new AbortController();
let refused = false;

function signIn(main) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = token.value.trim();
    refused = false;
    show();
  };
  fill(
    main,
    h(
      "form.card.narrow",
      { onsubmit },
      h("h1", {}, "Sign in"),
      h("div.row", {}, h("label", {}, "Token ", token), h("button.main", {}, "Sign in")),
      refused && h("p.problem", { role: "alert" }, "That token is not known, or has been revoked."),
      h("small", {}, "Ask whoever runs this service for one. If that is you, it is in the file named token in the data folder."),
    ),
  );
}

// Each view gets an element of its own, so that a slow one cannot draw over the next.
async function show() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    // A browser never sends the fragment. Keep the token out of the history too.
    sessionStorage.token = linked;
    history.replaceState(null, "", location.pathname);
  }
  leaving.abort();
  leaving = new AbortController();
  const main = h("div", {}, h("p.faint", {}, "Loading…"));
  fill(document.querySelector("main"), main);
  signOut.hidden = !sessionStorage.token;
  const [, kind, id] = location.hash.split("/");
  try {
    const view = !sessionStorage.token ? signIn : Object.hasOwn(VIEWS, kind ?? "") ? VIEWS[kind] : home;
    await view(main, leaving.signal, encodeURIComponent(id));
  } catch (error) {
    fill(main, h("h1", {}, "This cannot be shown"), h("p.problem", { role: "alert" }, error.message), h("a", { href: "#/" }, "Back to your files and fits"));
  }
  const heading = main.querySelector("h1");
  if (heading && main.isConnected) (main.querySelector("[type=password]") ?? Object.assign(heading, { tabIndex: -1 })).focus();
}

function forget(wasRefused) {
  sessionStorage.removeItem("token");
  refused = wasRefused;
  show();
}

signOut.onclick = () => forget(false);
addEventListener("refused", () => forget(true));
addEventListener("hashchange", show);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  begin([...event.dataTransfer.files]);
});
show();
