// Several fits side by side: the edges that they share, and those that they do not.
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { galleries } from "./figures.js";
import { settingsOf } from "./home.js";
import { pointing } from "./pointing.js";
import { titled } from "./tables.js";

export async function comparison(main, signal, _, keys) {
  const jobs = await Promise.all(keys.getAll("job").map((id) => get(`jobs/${encodeURIComponent(id)}`)));
  if (!jobs.length) return location.replace("#/");
  const others = new URLSearchParams(jobs.slice(1).map((job) => ["other", job.id]));
  const { tables } = await get(`jobs/${jobs[0].id}/comparison?${others}`);
  const pointer = pointing((thing) => pointer.keep(thing));
  const gallery = galleries(signal, pointer);
  const networks = jobs.map((job) => gallery(job.id));
  const column = (job, at) => h("div", {}, h("h2", {}, h("a", { href: `#/jobs/${job.id}` }, `${at + 1}. ${job.name ?? job.dataset_name}`)), h("small", {}, settingsOf(job)), networks[at].element);
  fill(main, h("h1", {}, `${jobs.length} fits side by side`), h("div.columns", {}, jobs.map(column)), h("section.card", {}, titled(tables, pointer)));
  for (const each of networks) each.show([{ name: "network", selection: {}, caption: "What is called." }]);
}
