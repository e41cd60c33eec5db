// The /v1 routes. A refusal is thrown as an Error with the service's own words.
import { end, ended, token } from "./visit.js";

const UNREACHABLE = "The service does not answer. Check that it is running; your fits are kept.";
const bearer = (secret) => ({ Authorization: `Bearer ${secret}` });

// Once the visit has ended, a request never settles, so whatever was to follow it never runs.
const duringVisit = (promise) => promise.finally(() => ended.aborted && new Promise(() => {}));

function refusal(status, text) {
  if (status === 401) end({ refused: true });
  try {
    const { detail, field } = JSON.parse(text);
    return Object.assign(new Error(detail), { field, status, passing: status === 503 });
  } catch {
    return Object.assign(new Error(`The service answered ${status}. Try again in a moment.`), { passing: true });
  }
}

// An error that is `passing` is no refusal, so the same request may work a moment later.
function unreachable() {
  throw Object.assign(new Error(UNREACHABLE), { passing: true });
}
const reach = (address, how) => fetch(address, { ...how, signal: ended }).catch(unreachable);

async function exchange(method, path, body, read) {
  const headers = { ...bearer(token), "Content-Type": "application/json" };
  const reply = await reach(`v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!reply.ok) throw refusal(reply.status, await reply.text().catch(unreachable));
  return read(reply).catch(unreachable);
}

// `read` takes the reply, and gives what is wanted of it.
export const request = (method, path, body, read = (reply) => reply.text()) => duringVisit(exchange(method, path, body, read));
export const get = (path) => request("GET", path, undefined, (reply) => reply.json());
export const post = (path, body) => request("POST", path, body, (reply) => reply.json());
// For what must be undone as a visit ends. The browser sends it even if the page is gone by then.
export const deleteInBackground = (path) => fetch(`v1/${path}`, { method: "DELETE", headers: bearer(token), keepalive: true }).catch(() => {});
export const isKnown = async (secret) => (await duringVisit(reach("v1/me", { headers: bearer(secret) }))).status !== 401;

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));

// By XMLHttpRequest, since fetch tells nothing of an upload's progress.
export function upload(file, keys, progress) {
  const sending = new Promise((resolve, reject) => {
    if (ended.aborted) return;
    const sender = new XMLHttpRequest();
    const abort = () => sender.abort();
    ended.addEventListener("abort", abort);
    sender.onloadend = () => ended.removeEventListener("abort", abort);
    sender.open("POST", `v1/datasets?${query(keys)}`);
    sender.setRequestHeader("Authorization", bearer(token).Authorization);
    sender.upload.onprogress = (event) => progress(event.loaded / event.total);
    sender.onerror = () => reject(new Error(`${UNREACHABLE} If it is, the file may be too large.`));
    sender.onload = () =>
      sender.status === 201 ? resolve(JSON.parse(sender.response)) : reject(refusal(sender.status, sender.response));
    sender.send(file);
  });
  return duringVisit(sending);
}

// Under the name that the service gives it, which says what was selected.
export const download = (job, name, selection) => saveAs("GET", `jobs/${job}/files/${name}?${query(selection)}`);

export async function saveAs(method, path, body) {
  const read = async (reply) => [await reply.blob(), reply.headers.get("Content-Disposition")];
  const [blob, disposition] = await request(method, path, body, read);
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: decodeURIComponent(disposition.match(/([^"']+)"?$/)[1]) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let schemas;
export async function schema(name) {
  schemas ??= (await duringVisit(reach("openapi.json").then((reply) => reply.json()))).components.schemas;
  return schemas[name].properties;
}
