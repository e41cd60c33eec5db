// The /v1 routes. A refusal is thrown as an Error with the service's own words.

const UNREACHABLE = "The service does not answer. Check that it is running; your fits are kept.";
const authorization = () => `Bearer ${sessionStorage.token}`;

function refusal(status, text) {
  if (status === 401 && sessionStorage.token) dispatchEvent(new Event("refused"));
  try {
    return new Error(JSON.parse(text).detail);
  } catch {
    return new Error(`The service answered ${status}. Try again in a moment.`);
  }
}

export async function request(method, path, body) {
  const headers = { Authorization: authorization(), "Content-Type": "application/json" };
  const reply = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

// By XMLHttpRequest, since fetch tells nothing of an upload's progress.
export function upload(file, options, progress) {
  return new Promise((resolve, reject) => {
    const sender = new XMLHttpRequest();
    sender.open("POST", `v1/datasets?${query({ ...options, filename: file.name })}`);
    sender.setRequestHeader("Authorization", authorization());
    sender.upload.onprogress = (event) => progress(event.loaded / event.total);
    sender.onerror = () => reject(new Error(`${UNREACHABLE} If it is, the file may be too large.`));
    sender.onload = () =>
      sender.status === 201 ? resolve(JSON.parse(sender.response)) : reject(refusal(sender.status, sender.response));
    sender.send(file);
  });
}

export const file = async (job, name, focus) => (await request("GET", `jobs/${job}/files/${name}?${query(focus)}`)).blob();

export async function download(job, name, focus) {
  const href = URL.createObjectURL(await file(job, name, focus));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let schemas;
export async function schema(name) {
  schemas ??= (await (await fetch("openapi.json")).json()).components.schemas;
  return schemas[name].properties;
}
