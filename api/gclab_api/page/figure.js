// A figure that the service draws, so that what is seen is what is downloaded.
import { download, file } from "./api.js";
import { acting, h, problemLine } from "./dom.js";

export function figure(job, name, caption) {
  const [image, line, status] = [h("img", { alt: caption, hidden: true }), problemLine(), h("p.faint", {}, "Drawing…")];
  let [wanted, drawn, busy] = [null, null, false];
  const save = (form) =>
    h("button.quiet", { ariaLabel: `Download ${name}.${form}`, onclick: acting(line, () => download(job, `${name}.${form}`, JSON.parse(wanted))) }, form.toUpperCase());
  const again = h("button", { hidden: true, onclick: () => ((drawn = null), show(JSON.parse(wanted))) }, "Try again");
  const element = h("figure.card", {}, status, image, line, again, h("figcaption", {}, caption, save("png"), save("svg")));

  // One request at a time: the places that a slider has passed meanwhile are skipped.
  async function show(selection) {
    element.hidden = !selection; // that graph was not fitted, as the notes say
    if (!selection) return;
    wanted = JSON.stringify(selection);
    if (busy) return;
    element.ariaBusy = busy = true;
    while (drawn !== wanted) {
      drawn = wanted;
      try {
        const blob = await file(job, `${name}.svg`, JSON.parse(drawn));
        URL.revokeObjectURL(image.src);
        [image.src, image.hidden, line.textContent] = [URL.createObjectURL(blob), false, ""];
      } catch (error) {
        [image.hidden, line.textContent] = [true, error.message];
      }
    }
    element.ariaBusy = busy = false;
    [status.hidden, again.hidden] = [true, !image.hidden];
  }
  return { element, show };
}
