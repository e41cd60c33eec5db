// Files as they are dropped or chosen, each as [path, file]. A folder's name leads its files' paths.

export const chosen = (input) => [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);

async function within(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const [reader, found] = [entry.createReader(), []];
  // A reader gives only some entries at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const each of some) found.push(...(await within(each)));
  }
  return found;
}

export async function dropped({ items }) {
  // The items are gone once this has waited for anything.
  const given = [...items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  return (await Promise.all(given.map(([entry, file]) => (entry?.isDirectory ? within(entry) : [[file.name, file]])))).flat();
}

const PIECE_BYTES = 2 ** 22;

// A browser will not read a file that has been changed or moved since it was dropped.
export const isOutdated = (file) => file.slice(0, 1).arrayBuffer().then(() => false, () => true);

// Sizes and dates do not tell: a recorder writes files of one size, and an archive dates them alike.
export async function areAlike(first, second) {
  if (first.size !== second.size) return false;
  for (let at = 0; at < first.size; at += PIECE_BYTES) {
    const pieces = await Promise.all([first, second].map((file) => file.slice(at, at + PIECE_BYTES).arrayBuffer()));
    const [ours, theirs] = pieces.map((piece) => new Uint8Array(piece));
    if (!ours.every((byte, place) => byte === theirs[place])) return false;
  }
  return true;
}

export const asBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? ""), onerror: reject });
    reader.readAsDataURL(file);
  });
