/** @import { Drawing, Part } from "../../renderer/part.js" */
import { html, setAttributes, setText, textOf } from "../../renderer/dom.js";
import { fileId } from "../../renderer/files.js";
import { icon } from "../../renderer/icons.js";
import { showToast } from "../../renderer/toasts.js";

/** @param {Part} part @returns {Drawing} */
export function Download(part) {
  const label = new Text();
  const element = html("button", { type: "button", class: "button weight-3" }, icon("download"), label);

  /** @param {any} file A reference, or a text with a name. */
  async function save(file) {
    const [id, name] = [fileId(file), part.props.filename || textOf(file.name) || "download"];
    element.ariaBusy = "true";
    try {
      if (!id && typeof file.text !== "string") throw new Error("There is no file to download.");
      await part.view.platform.save(id ? { name, id } : { name, type: file.type, text: file.text });
    } catch (error) {
      showToast(/** @type {Error} */ (error).message, "error");
    }
    element.ariaBusy = null;
  }
  element.addEventListener("click", ({ detail }) => {
    if (!part.wants("click") && !element.ariaDisabled && !element.ariaBusy && detail < 2) save(part.props.file);
  });

  return {
    element,
    control: element,
    answered: ({ download }) => download && save(download),
    update({ label: text, file, filename, variant = "secondary", disabled }) {
      setText(label, text || `Download ${filename || textOf(file?.name)}`.trim());
      const hasNothing = !part.wants("click") && !fileId(file);
      setAttributes(element, { "data-variant": variant, "aria-disabled": (disabled || hasNothing) && "true" });
    },
  };
}
