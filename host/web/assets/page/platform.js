/** @import { Platform } from "../renderer/platform.js" */
import { showMessage } from "../renderer/dialogs.js";
import { html } from "../renderer/dom.js";
import { showToast } from "../renderer/toasts.js";
import { panelPath } from "./list-page.js";

/** Long enough for the browser to have begun saving. */
const BLOB_LIFE_MS = 60000;

/** @param {string} base @param {string} panel @returns {Platform} */
export function pagePlatform(base, panel) {
  const path = panelPath(base, panel);
  const fileUrl = (/** @type {string} */ id) => `${path}/files/${id}`;
  // With `frame-src 'self'` alone, a widget could take its frame to any route of this server. Both policies hold.
  const framePolicy = html("meta", {
    "http-equiv": "Content-Security-Policy",
    content: `frame-src ${location.protocol}//*:*${path.replace(/[;,]/g, encodeURIComponent)}/widget`,
  });
  document.head.append(framePolicy);

  return {
    linkToPanel: (other) => panelPath(base, other),
    imageUrl: async (id) => fileUrl(id),
    loadWidgetFrame: (frame) => (frame.src = `${path}/widget`),
    async save(file) {
      const content = "id" in file ? await fetchFile(fileUrl(file.id)) : file.text;
      // A blob has this origin, so it must not have a type that could run.
      const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
      html("a", { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), BLOB_LIFE_MS);
    },
    async sendPrompts(prompts) {
      const text = prompts.join("\n\n");
      try {
        await navigator.clipboard.writeText(text);
        showToast("Prompt copied. Paste it into a chat with your assistant.", "success");
      } catch {
        showMessage("Copy this into a chat with your assistant", text);
      }
    },
  };
}

/** A link to it would fail without a word, and could not give it another name. @param {string} url */
async function fetchFile(url) {
  const response = await fetch(url).catch(() => null);
  if (response?.ok) return response.blob();
  throw new Error(response?.status === 404 ? "This file is no longer there." : "The file could not be fetched. Try again.");
}
