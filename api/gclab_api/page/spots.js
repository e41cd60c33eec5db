// A clear layer over a figure, with a shape wherever the service says that a channel or an edge lies.
import { fill, svg } from "./dom.js";
import { touches } from "./pointing.js";

const named = (thing) => thing.channel ?? `${thing.source} → ${thing.target}`;

function edge({ source, target, points }, pointer) {
  const shape = svg("polyline", { points: points.join(" "), class: "edge" }, svg("title", {}, named({ source, target })));
  return [pointer.watch(shape, () => ({ source, target })), (thing) => shape.classList.toggle("lit", touches(thing, { source, target }))];
}

function channel({ channel, size, points: [[cx, cy]] }, pointer) {
  const shape = svg("circle", { cx, cy, r: size / 2 + 2, class: "channel" }, svg("title", {}, channel));
  const lightUp = (thing) => shape.classList.toggle("lit", Object.values(thing ?? {}).includes(channel));
  return [pointer.watch(shape, () => ({ channel })), lightUp];
}

// One shape stands for every cell. A cell of the diagonal stands for its channel.
function matrix({ channels, points: [[x, y], [right, bottom]] }, pointer) {
  const [width, height, count] = [right - x, bottom - y, channels.length];
  const [title, marks] = [svg("title", {}), svg("g", {})];
  const area = svg("rect", { x, y, width, height, class: "cells" }, title);
  pointer.watch(area, (event) => {
    const box = area.getBoundingClientRect();
    const nameAt = (share) => channels[Math.min(Math.max(Math.floor(share * count), 0), count - 1)];
    const [source, target] = [nameAt((event.clientX - box.left) / box.width), nameAt((event.clientY - box.top) / box.height)];
    const thing = source === target ? { channel: source } : { source, target };
    title.textContent = named(thing);
    return thing;
  });
  const cells = (column, row, across, down, kind) =>
    svg("rect", { x: x + (column * width) / count, y: y + (row * height) / count, width: (across * width) / count, height: (down * height) / count, class: kind });

  function lightUp(thing) {
    const [column, row] = ["source", "target"].map((end) => channels.indexOf(thing?.channel ?? thing?.[end]));
    if (column < 0 || row < 0) return fill(marks);
    fill(marks, cells(column, 0, 1, count, "guide"), cells(0, row, count, 1, "guide"), cells(column, row, 1, 1, "cell lit"));
  }
  return [svg("g", {}, marks, area), lightUp];
}

const SHAPES = { matrix, edge, channel }; // a later kind lies over an earlier

export function spots(map, pointer) {
  const made = Object.entries(SHAPES).flatMap(([kind, make]) => map.spots.filter((spot) => spot.kind === kind).map((spot) => make(spot, pointer)));
  const layer = svg("svg", { viewBox: `0 0 ${map.width} ${map.height}`, class: "spots", "aria-hidden": true }, made.map(([shape]) => shape));
  return { layer, lightUp: (thing) => made.forEach(([, each]) => each(thing)) };
}
