// A job while it waits, runs or has failed. A finished one is result.js's.
import { get, post } from "./api.js";
import { acting, duration, fill, h, poll, problemLine } from "./dom.js";
import { result } from "./result.js";

function standing(job) {
  if (job.waiting_for) return `${job.waiting_for} The fit starts when one is. If none comes, ask whoever runs this service to start one.`;
  const time = job.seconds_left === null ? null : duration(job.seconds_left);
  if (job.state === "queued") return `Waiting for a free worker.${time ? ` The fit should then take about ${time}.` : ""}`;
  return `Fitting: ${Math.round(100 * job.progress)}%${time ? `, with about ${time} left` : ""}`;
}

export async function job(main, signal, id, keys) {
  const first = await get(`jobs/${id}`);
  if (first.state === "succeeded") return result(main, signal, first, keys);
  const [line, bar, status] = [problemLine(), h("progress", { ariaLabel: "Progress" }), h("p", { role: "status" })];
  const cancel = h("button", { onclick: acting(line, () => post(`jobs/${id}/cancel`)) }, "Cancel");
  const card = h("section.card", {}, status, h("div.row", {}, bar, cancel), line, h("small", {}, "You can leave this page. The fit goes on, and is listed under Files and fits."));
  fill(main, h("h1", {}, first.name ?? first.dataset_name), card);
  poll(signal, line, async () => {
    const now = await get(`jobs/${id}`);
    if (now.state === "queued" || now.state === "running") {
      [status.textContent, bar.value] = [standing(now), now.progress];
      return false;
    }
    if (now.state === "succeeded") {
      await result(main, signal, now, keys);
      main.querySelector("h1").focus();
      return true;
    }
    const next = now.dataset_id ? h("a", { href: `#/datasets/${now.dataset_id}?job=${id}` }, "Go to the dataset, to fit it again") : h("a", { href: "#/" }, "Drop the file again, to fit it anew");
    fill(card, h("h2", {}, now.state === "failed" ? "The fit failed" : "The fit was cancelled"), h("p.problem", { role: "alert" }, now.error), h("p", {}, next));
    return true;
  });
}
