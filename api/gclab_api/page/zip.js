// A recording of several files is uploaded as one zip. Nothing is compressed, and nothing copied.

export const MOST_ZIP_BYTES = 2 ** 32 - 2 ** 20;
const REMAINDERS = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

async function crc32(file) {
  let sum = ~0;
  for (let reader = file.stream().getReader(), piece; (piece = (await reader.read()).value); ) {
    for (let at = 0; at < piece.length; at++) sum = REMAINDERS[(sum ^ piece[at]) & 255] ^ (sum >>> 8);
  }
  return ~sum;
}

const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];

// The records are those of PKWARE's APPNOTE, sections 4.3.7, 4.3.12 and 4.3.16.
// Each of `files` is [path, file], and they have at most MOST_ZIP_BYTES together.
export async function zip(files) {
  const [members, directory] = [[], []];
  let offset = 0;
  for (const [name, file] of files) {
    const path = new TextEncoder().encode(name);
    const [version, utf8, stored, midnight, in1980] = [20, 0x800, 0, 0, 0x21].map(short);
    const about = [version, utf8, stored, midnight, in1980, [await crc32(file), file.size, file.size].flatMap(long), short(path.length), short(0)].flat();
    const header = Uint8Array.from([...long(0x04034b50), ...about, ...path]);
    directory.push(...long(0x02014b50), ...version, ...about, ...Array(10).fill(0), ...long(offset), ...path);
    members.push(header, file);
    offset += header.length + file.size;
  }
  const end = [long(0x06054b50), long(0), short(files.length), short(files.length), long(directory.length), long(offset), short(0)].flat();
  return new Blob([...members, Uint8Array.from([...directory, ...end])]);
}
