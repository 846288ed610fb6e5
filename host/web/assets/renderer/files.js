/** @import { StoredFile } from "../protocol.js" */
/** @import { Operations } from "./operations.js" */

/** @type {import("../protocol.js").PieceBytes} */
const PIECE_BYTES = 524288;

/** @type {Operations} */
let uploads;

/** A generated form knows no view, and a document has only one. @param {Operations} operations */
export function uploadThrough(operations) {
  uploads = operations;
}

/**
 * @param {File} source @param {(fraction: number) => void} progress @param {AbortSignal} signal
 * @returns {Promise<StoredFile>}
 */
export async function upload(source, progress, signal) {
  let file = { name: source.name, type: source.type, size: source.size };
  let offset = 0;
  do {
    const data = await base64Of(source.slice(offset, offset + PIECE_BYTES));
    signal.throwIfAborted();
    file = /** @type {StoredFile} */ ((await uploads.transfer({ type: "upload", file, offset, data })).file);
    offset += PIECE_BYTES;
    progress(Math.min(offset / source.size, 1));
  } while (offset < source.size);
  return /** @type {StoredFile} */ (file);
}

/** @param {Blob} piece @returns {Promise<string>} */
function base64Of(piece) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("It cannot be read. It may be a folder, or have changed."));
    reader.readAsDataURL(piece);
  });
}

/**
 * A reference is stored data and may hold anything, so nothing else of it may go into an address.
 * @param {any} file @returns {string | undefined}
 */
export function fileId(file) {
  return typeof file?.uri === "string" ? /^nexus:\/\/[^/]+\/files\/([\da-f]{32})$/.exec(file.uri)?.[1] : undefined;
}

/** @param {number} bytes */
export function sizeText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return `${(bytes / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${["B", "KB", "MB", "GB"][power]}`;
}
