// Asking the service what the files at hand are, and sending them.
import { deleteInBackground, post, upload } from "./api.js";
import { shownName } from "./batch.js";
import { asText } from "./fields.js";
import { asBase64 } from "./files.js";
import { ended } from "./visit.js";
import { MOST_ZIP_BYTES, zip } from "./zip.js";

const MOST_TABLE_BYTES = 2 ** 23;
const UNPROCESSABLE = 422;

// The service says which files are recordings, and whose, as it does for the command. It also
// applies the corrections, so that the page holds no rule of a study's design.
export async function sorted(batch, options) {
  const paths = [...batch.files.keys()];
  const top = paths[0].split("/")[0];
  const folder = paths.every((path) => path.startsWith(`${top}/`)) ? top : null;
  const whole = (name) => (folder ? `${folder}/${name}` : name);
  const within = (path) => path.slice(whole("").length);
  const typed = Object.fromEntries([...batch.typed].map(([path, cells]) => [within(path), cells]));
  const asked = { files: paths.map(within), in_folder: batch.inFolder, folder, options, typed, removed: [...batch.removed].map(within) };
  let found = await post("datasets/sort", asked);
  if (found.participants) {
    const table = batch.files.get(whole(found.participants));
    batch.replaceable.add(whole(found.participants));
    if (table.size > MOST_TABLE_BYTES) throw new Error(`${found.participants} is over the limit of ${MOST_TABLE_BYTES.toLocaleString("en")} bytes. Keep only the rows and the columns that you need.`);
    found = await post("datasets/sort", { ...asked, table: await asBase64(table) });
  }
  const rows = found.recordings.map((each) => {
    const files = [each.name, ...each.companions].map((name) => [name, batch.files.get(whole(name))]);
    return { ...each, path: whole(each.name), paths: files.map(([name]) => whole(name)), shown: shownName(each.name), files, size: files.reduce((sum, [, file]) => sum + file.size, 0) };
  });
  return { ...found, rows, folder };
}

// A recording's own refusal names it. `refused` is told of that too.
async function sendOne(row, keys, progress, refused) {
  try {
    return await upload(row.files.length > 1 ? await zip(row.files) : row.files[0][1], { ...keys, filename: row.upload_as }, progress);
  } catch (error) {
    refused(row, error.message);
    throw Object.assign(error, { refused: error.message, message: `${row.shown}: ${error.message}` });
  }
}

// `found` is what `sorted` gave. Returns the dataset.
export async function send(found, progress, refused) {
  const { rows, roster } = found;
  if (found.problem) throw new Error(found.problem);
  const huge = rows.find((row) => row.files.length > 1 && row.size > MOST_ZIP_BYTES);
  if (huge) throw new Error(`${huge.shown}: Its files are over 4 GB together, which is too large for the page.`);
  const keys = Object.fromEntries(Object.entries(found.options).map(([name, value]) => [name, asText(value)]));
  if (!roster) return sendOne(rows[0], keys, progress, refused);

  const { id } = await post("datasets/uploads", { roster, sizes: rows.map((row) => row.size) });
  const ids = [];
  const discard = () => deleteInBackground(`datasets?upload=${id}`);
  const leaving = () => ids.length && discard();
  ended.addEventListener("abort", leaving);
  try {
    let failures = 0;
    for (const [at, row] of rows.entries()) {
      try {
        ids.push((await sendOne(row, { ...keys, upload: id }, (done) => progress((at + done) / rows.length), refused)).id);
      } catch (error) {
        if (error.status !== UNPROCESSABLE || ++failures > found.most_unreadable) throw error;
        ids.push({ refused: error.refused });
      }
    }
    return await post("datasets/join", { ids, roster, name: found.folder });
  } finally {
    ended.removeEventListener("abort", leaving);
    await discard();
  }
}
