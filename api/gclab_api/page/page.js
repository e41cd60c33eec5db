// Lists the user's jobs and shows a result's edges. Users' text goes in only as text nodes.
const SHOWN = 30;
const $ = (selector) => document.querySelector(selector);
let listed = "";

async function get(path) {
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const reply = await fetch(`v1/${path}`, { headers });
  $("#sign-in").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error("Sign in with the token in the service's data folder.");
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply.json();
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const row = (cells) => element("tr", ...cells.map((cell) => element("td", cell ?? "")));
const report = (error) => ($("#message").textContent = error.message);

function ranked({ channels, scores, lags }) {
  const pairs = scores.flatMap((scoresOfTarget, target) =>
    scoresOfTarget.map((score, source) => ({
      source: channels[source], target: channels[target], score, lag: lags?.[target][source],
    })),
  );
  return pairs.filter((pair) => pair.source !== pair.target).sort((a, b) => b.score - a.score);
}

async function showResult(job) {
  const result = await get(`jobs/${job.id}/result`);
  const several = result.windows ? "windows" : result.states && "states";
  const uncalled = several ? `Top mean scores over the ${several}` : "No edges; top scores";
  const heading = result.edges.length ? `${result.edges.length} edges` : uncalled;
  $("#result h2").textContent = `${heading} in ${job.dataset_name}`;
  const rows = (result.edges.length ? result.edges : ranked(result)).slice(0, SHOWN).map((edge) =>
    row([edge.source, edge.target, edge.score.toFixed(3), edge.lag, edge.q_value?.toPrecision(2)]),
  );
  $("#result tbody").replaceChildren(...rows);
  $("#result ul").replaceChildren(...result.notes.map((note) => element("li", note)));
  $("#result").hidden = false;
}

function jobRow(job) {
  let last = job.error;
  if (job.state === "succeeded") {
    last = element("button", "Show");
    last.onclick = () => showResult(job).catch(report);
  } else if (job.state === "running") {
    last = Object.assign(element("progress"), { value: job.progress });
  }
  return row([job.dataset_name, job.settings.model, job.state, last]);
}

async function refresh() {
  const { items } = await get("jobs?limit=20");
  $("#message").textContent = items.length ? "" : "No jobs yet.";
  if (JSON.stringify(items) === listed) return;
  listed = JSON.stringify(items);
  $("#jobs").hidden = !items.length;
  $("#jobs tbody").replaceChildren(...items.map(jobRow));
  const newest = items.find((job) => job.state === "succeeded");
  if (newest && $("#result").hidden) await showResult(newest);
}

// The link's token is in the fragment, which a browser never sends; keep it out of the history too.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) {
  sessionStorage.token = linked;
  history.replaceState(null, "", location.pathname);
}
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = event.target.token.value.trim();
};
(async function poll() {
  await refresh().catch(report);
  setTimeout(poll, 1000);
})();
