/** @import { StoredFile } from "../protocol.js" */
import { actionButton, arrange, html, setAttributes, setText, textOf } from "./dom.js";
import { fileId, sizeText, upload } from "./files.js";
import { icon } from "./icons.js";

/** @typedef {{ row: HTMLElement, stopper: AbortController, file?: StoredFile }} Entry It has a `file` once uploaded. */

/** A button, a drop zone and the list of chosen files. Its element gets an `input` event when its value has changed. */
export class FilePicker {
  button = actionButton(null, "secondary", () => this.#input.click());
  #input = html("input", { type: "file", hidden: true });
  #hint = html("span", { class: "hint" });
  #zone = html("div", { class: "drop-zone" }, icon("upload"), this.button, this.#hint, this.#input);
  #list = html("ul", { class: "file-list", "aria-live": "polite" });
  #failure = html("p", { class: "failure", role: "alert" });
  element = html("div", { class: "file-picker", role: "group", tabindex: -1 }, this.#zone, this.#list, this.#failure);
  /** @type {Entry[]} */
  #entries = [];
  #hasChanged = false;

  constructor() {
    this.#input.addEventListener("input", (event) => event.stopPropagation());
    this.#input.addEventListener("change", (event) => {
      event.stopPropagation();
      this.#take([...(this.#input.files ?? [])]);
      // Or the same file could not be chosen again.
      this.#input.value = "";
    });
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      this.#zone.addEventListener(type, (event) => this.#drag(event));
    }
  }

  /** @param {{ accept?: string, multiple?: boolean, disabled?: boolean }} options */
  configure({ accept, multiple, disabled }) {
    setAttributes(this.#input, { accept, multiple, disabled });
    setText(this.button, multiple ? "Choose files" : "Choose a file");
    setText(this.#hint, multiple ? "or drop them here" : "or drop it here");
    this.#draw();
  }

  get isUploading() {
    return this.#entries.some(({ file }) => !file);
  }

  /** @returns {StoredFile | StoredFile[] | null} */
  get value() {
    const files = this.#entries.flatMap(({ file }) => file ?? []);
    return this.#input.multiple ? files : (files.at(-1) ?? null);
  }

  /** Uploads that are under way go on. @param {unknown} value */
  show(value) {
    const files = /** @type {StoredFile[]} */ ([value].flat().filter(fileId));
    const spare = this.#entries.filter(({ file }) => file);
    const entries = files.map((file) => {
      const index = spare.findIndex((entry) => entry.file?.uri === file.uri);
      return index < 0 ? Object.assign(this.#entry(file), { file }) : spare.splice(index, 1)[0];
    });
    this.#entries = [...entries, ...this.#entries.filter(({ file }) => !file)];
    this.#draw();
  }

  /** @param {string} [problem] */
  say(problem) {
    setText(this.#failure, problem);
  }

  /** @param {DragEvent} event */
  #drag(event) {
    const { type, dataTransfer } = event;
    if (!dataTransfer?.types.includes("Files")) return;
    // Also when it is disabled, or the browser would leave the page for the file.
    event.preventDefault();
    this.#zone.toggleAttribute("data-over", type === "dragover" && !this.#isDisabled);
    if (type === "drop") this.#take([...dataTransfer.files]);
  }

  get #isDisabled() {
    return this.#input.matches(":disabled");
  }

  /** @param {File[]} sources */
  async #take(sources) {
    if (this.#isDisabled || !sources.length) return;
    const { accept, multiple } = this.#input;
    if (!multiple && sources.length > 1) return this.say("Choose only one file.");
    const unfit = sources.filter((source) => !isAccepted(source, accept));
    const problems = unfit.map(({ name }) => `${name}: choose a file of the type ${accept}.`);
    this.say(problems.join("\n"));
    const added = sources.filter((one) => !unfit.includes(one)).map((source) => ({ source, entry: this.#entry(source) }));
    if (!multiple && added.length) for (const entry of this.#entries) if (!entry.file) this.#drop(entry);
    for (const { entry } of added) this.#entries.push(entry);
    this.#draw();

    for (const { source, entry } of added) {
      const bar = /** @type {HTMLProgressElement} */ (entry.row.querySelector("progress"));
      try {
        const file = await upload(source, (fraction) => (bar.value = fraction), entry.stopper.signal);
        entry.stopper.signal.throwIfAborted();
        entry.file = file;
        // Only now, so that a refused file does not cost the one that was there.
        if (!multiple) this.#entries = [entry];
        this.#hasChanged = true;
      } catch (error) {
        if (entry.stopper.signal.aborted) continue;
        problems.push(`${source.name}: ${/** @type {Error} */ (error).message}`);
        this.say(problems.join("\n"));
        this.#drop(entry);
      }
      this.#settle();
    }
  }

  /** @param {{ name: unknown, size: unknown }} file @returns {Entry} */
  #entry({ name, size }) {
    const title = textOf(name) || "File";
    const remove = actionButton(icon("close"), "ghost", () => {
      this.#hasChanged ||= Boolean(entry.file);
      this.#drop(entry);
      this.say("");
      this.#settle();
    });
    remove.ariaLabel = `Remove ${title}`;
    const row = html(
      "li",
      {},
      icon("file"),
      html("span", { class: "file-name", title }, title),
      html("progress", { value: 0, "aria-label": `Uploading ${title}` }),
      typeof size === "number" && html("span", { class: "hint" }, sizeText(size)),
      remove,
    );
    /** @type {Entry} */
    const entry = { row, stopper: new AbortController() };
    return entry;
  }

  /** @param {Entry} entry */
  #drop(entry) {
    entry.stopper.abort();
    this.#entries = this.#entries.filter((other) => other !== entry);
  }

  /** Files that were chosen together are one change. */
  #settle() {
    this.#draw();
    if (this.isUploading || !this.#hasChanged) return;
    this.#hasChanged = false;
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #draw() {
    const hadFocus = this.#list.contains(document.activeElement);
    const rows = this.#entries.map(({ row }) => row);
    arrange(this.#list, rows);
    if (hadFocus && !this.#list.contains(document.activeElement)) this.button.focus();
    for (const { row, file } of this.#entries) if (file) row.querySelector("progress")?.remove();
    for (const button of this.element.querySelectorAll("button")) button.ariaDisabled = this.#input.disabled ? "true" : null;
    this.element.ariaBusy = this.isUploading ? "true" : null;
  }
}

/**
 * The browser applies `accept` neither to a drop nor to "All files".
 * @param {File} file @param {string} accept
 */
function isAccepted({ name, type }, accept) {
  const patterns = accept.toLowerCase().match(/[^\s,]+/g);
  const fits = (/** @type {string} */ pattern) =>
    pattern.startsWith(".")
      ? name.toLowerCase().endsWith(pattern)
      : [type, `${type.split("/")[0]}/*`, "*/*"].includes(pattern);
  return patterns?.some(fits) ?? true;
}
