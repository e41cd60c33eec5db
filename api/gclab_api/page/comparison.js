// Several fits side by side: the edges that they share, and those that they do not.
import { get } from "./api.js";
import { count, fill, h } from "./dom.js";
import { galleries } from "./figures.js";
import { settingsOf } from "./home.js";
import { pointing } from "./pointing.js";
import { titled } from "./tables.js";

function unlessGone(error) {
  if (error.status !== 404) throw error;
}

export async function comparison(main, signal, _, keys) {
  const asked = await Promise.all(keys.getAll("job").map((id) => get(`jobs/${encodeURIComponent(id)}`).catch(unlessGone)));
  if (!asked.length) return location.replace("#/");
  const jobs = asked.filter(Boolean);
  const gone = asked.length - jobs.length;
  const lost = gone > 0 && `${count(gone, "fit")} of these ${gone === 1 ? "has" : "have"} been deleted.`;
  if (jobs.length < 2) throw new Error(`${lost || ""} A comparison takes two fits or more.`.trim());
  const others = new URLSearchParams(jobs.slice(1).map((job) => ["other", job.id]));
  const { tables } = await get(`jobs/${jobs[0].id}/comparison?${others}`);
  const pointer = pointing((thing) => pointer.keep(thing));
  const gallery = galleries(signal, pointer);
  const networks = jobs.map((job) => gallery(job.id));
  const column = (job, at) => h("div", {}, h("h2", {}, h("a", { href: `#/jobs/${job.id}` }, `${at + 1}. ${job.name ?? job.dataset_name}`)), h("small", {}, job.name && `Of ${job.dataset_name}: `, settingsOf(job)), networks[at].element);
  fill(main, h("h1", {}, `${jobs.length} fits side by side`), lost && h("p", {}, lost), h("div.columns", {}, jobs.map(column)), h("section.card.compared", {}, h("h2", {}, "Their edges"), titled(tables, pointer)));
  for (const each of networks) each.show([{ name: "network", selection: {}, caption: "The findings." }]);
}
