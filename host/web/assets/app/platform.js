/** @import { StoredFile } from "../protocol.js" */
/** @import { Platform } from "../renderer/platform.js" */
/** @import { View } from "../renderer/view.js" */
/** @import { AppHost } from "./host.js" */
import { sizeText } from "../renderer/files.js";

/** A file passes through the host in base64, and is held whole. */
const MOST_BYTES = { image: 8 * 1024 ** 2, download: 64 * 1024 ** 2 };
const MOST_KEPT_IMAGE_CHARACTERS = 32 * 1024 ** 2;

/** @param {AppHost} host @param {() => View} view @returns {Platform} */
export function appPlatform(host, view) {
  /**
   * By id, as `data:` URLs.
   * @type {Map<string, string>}
   */
  const images = new Map();
  /** One at a time, so that a gallery leaves the session room for clicks. */
  let lastImage = Promise.resolve("");

  /** @param {string} id */
  async function readImage(id) {
    const { type, blob } = await readFile(view(), id, MOST_BYTES.image);
    const url = `data:${/^image\/[\w.+-]+/.exec(type)?.[0] ?? "application/octet-stream"};base64,${blob}`;
    if ([...images.values()].reduce((sum, { length }) => sum + length, 0) > MOST_KEPT_IMAGE_CHARACTERS) images.clear();
    images.set(id, url);
    return url;
  }

  return {
    linkToPanel: () => null,
    async imageUrl(id) {
      const read = () => images.get(id) ?? readImage(id);
      return images.get(id) ?? (lastImage = lastImage.then(read, read));
    },
    loadWidgetFrame: (frame, widget) => (frame.srcdoc = widget.frame),
    async save(file) {
      if (!host.capabilities.downloadFile) {
        throw new Error("This chat cannot save files. Open the panel in a browser to download it.");
      }
      const { type, ...content } =
        "id" in file ? await readFile(view(), file.id, MOST_BYTES.download) : { type: file.type, text: file.text };
      const resource = { uri: `file:///${encodeURIComponent(file.name)}`, mimeType: type, ...content };
      const { isError } = await host.request("ui/download-file", { contents: [{ type: "resource", resource }] });
      if (isError) throw new Error("The file was not saved.");
    },
    async sendPrompts(prompts) {
      if (!host.capabilities.message) throw new Error("This chat takes no messages from a panel.");
      const content = prompts.map((text) => ({ type: "text", text }));
      const { isError } = await host.request("ui/message", { role: "user", content });
      if (isError) throw new Error("The chat did not take the message.");
    },
  };
}

/** @param {View} view @param {string} id @param {number} mostBytes */
async function readFile(view, id, mostBytes) {
  const uri = `nexus://${view.panel}/files/${id}`;
  let bytes = "";
  for (;;) {
    const done = await view.operations.transfer({ type: "readFile", uri, offset: bytes.length });
    const { size, type } = /** @type {StoredFile} */ (done.file);
    if (size > mostBytes) throw new Error(`This file is over ${sizeText(mostBytes)}. Open the panel in a browser for it.`);
    bytes += atob(done.data ?? "");
    if (bytes.length >= size || !done.data) return { type, blob: btoa(bytes) };
  }
}
