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

export const asBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? ""), onerror: reject });
    reader.readAsDataURL(file);
  });
