/** @import { Drawing, Part } from "../../renderer/part.js" */
import { arrange, html, setAttributes, setText } from "../../renderer/dom.js";
import { fileId } from "../../renderer/files.js";
import { icon } from "../../renderer/icons.js";
import { cssLength } from "../../renderer/styles.js";

/** @param {Part} part @returns {Drawing} */
export function Image(part) {
  const image = html("img", { referrerpolicy: "no-referrer", decoding: "async", loading: "lazy" });
  const caption = html("span");
  const fallback = html("div", { class: "image-fallback", role: "img" }, icon("image"), caption);
  const element = html("div", { class: "image weight-6" });
  /** The id or the address that is shown, or on its way. @type {string | undefined} */
  let shown;
  image.addEventListener("error", () => arrange(element, [fallback]));

  /** @param {string} source @param {Promise<string> | string} url */
  async function load(source, url) {
    try {
      const src = await url;
      if (shown !== source) return;
      image.src = src;
      arrange(element, [image]);
    } catch (error) {
      if (shown !== source) return;
      // The connection may be back by the next update.
      shown = undefined;
      fallback.title = /** @type {Error} */ (error).message;
      arrange(element, [fallback]);
    }
  }

  return {
    element,
    update({ file, src = "", alt = "", width, height, fit }) {
      image.alt = alt;
      setText(caption, alt);
      fallback.ariaLabel = alt ? `${alt} (not available)` : "Image not available";
      const id = fileId(file);
      const source = id ?? (/^(data:image\/|https?:\/\/)/i.test(src) ? src : "");
      if (source !== shown) {
        shown = source;
        fallback.title = "";
        arrange(element, source ? [] : [fallback]);
        if (source) load(source, id ? part.view.platform.imageUrl(id) : source);
      }
      const size = { width: cssLength(width), height: cssLength(height) };
      setAttributes(element, { "data-fit": fit, "data-width": Boolean(size.width), "data-height": Boolean(size.height) });
      return size;
    },
  };
}
