/** @import { Done } from "../protocol.js" */

/**
 * Where a view runs: on a page of Nexus's, or in an MCP App.
 * @typedef {object} Platform
 * @property {(panel: string) => string | null} linkToPanel
 * @property {(id: string) => Promise<string>} imageUrl Of a stored file.
 * @property {(file: Saved) => Promise<void>} save
 * @property {(prompts: string[]) => Promise<void>} sendPrompts As one message.
 * @property {(frame: HTMLIFrameElement, widget: NonNullable<Done["widget"]>) => void} loadWidgetFrame
 */

/** @typedef {{ name: string } & ({ id: string } | { type: string, text: string })} Saved */

export {};
