// `$files`. The host's side is `src/run/files.rs`.

"use strict";

(function (/** @type {{ask: (verb: string, ...details: any[]) => any, unwrap: (reply: any) => any}} */ { ask, unwrap }) {
  const use = (/** @type {unknown[]} */ ...details) => unwrap(ask("files", ...details));

  return Object.freeze({
    /** @param {unknown} content @param {{name?: unknown, type?: unknown}} [options] */
    put(content, options) {
      const details = { name: options?.name, type: options?.type };
      if (typeof content === "string") return use("put-text", { ...details, name: details.name ?? "file.txt" }, content);
      if (content instanceof ArrayBuffer) return use("put", details, content);
      if (!ArrayBuffer.isView(content)) {
        throw new TypeError("$files.put takes a text or bytes; for a Blob, give it `await blob.bytes()`");
      }
      const { buffer, byteOffset, byteLength } = content;
      return use("put", details, byteLength === buffer.byteLength ? buffer : buffer.slice(byteOffset, byteOffset + byteLength));
    },
    bytes: (/** @type {unknown} */ file) => new Uint8Array(use("bytes", file)),
    text: (/** @type {unknown} */ file, /** @type {unknown} */ encoding) => use("text", file, encoding ? String(encoding) : undefined),
  });
});
