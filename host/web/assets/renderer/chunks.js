// The code of most components is loaded only by views that have them. Each folder of `components/` is bundled into a
// chunk: a script that calls `nexusChunk`, and exports a drawing under the name of each type of node that it draws.

import { DRAWINGS } from "./drawings.js";
import * as containers from "./containers.js";
import * as controls from "./controls.js";
import * as dialogs from "./dialogs.js";
import * as displays from "./displays.js";
import * as dom from "./dom.js";
import * as formats from "./formats.js";
import * as filePicker from "./file-picker.js";
import * as files from "./files.js";
import * as icons from "./icons.js";
import * as lists from "./lists.js";
import * as numberEntry from "./number-entry.js";
import * as numbers from "./numbers.js";
import * as operations from "./operations.js";
import * as part from "./part.js";
import * as pressGuard from "./press-guard.js";
import * as questions from "./questions.js";
import * as refusal from "./refusal.js";
import * as region from "./region.js";
import * as schemaForm from "./schema-form.js";
import * as schemaRules from "./schema-rules.js";
import * as styles from "./styles.js";
import * as toasts from "./toasts.js";
import * as tooltip from "./tooltip.js";
import * as view from "./view.js";

/** The renderer's files that a chunk may import. It shares them, since some have state. */
const sharedFiles = () => ({
  "containers.js": containers,
  "controls.js": controls,
  "dialogs.js": dialogs,
  "displays.js": displays,
  "dom.js": dom,
  "formats.js": formats,
  "file-picker.js": filePicker,
  "files.js": files,
  "icons.js": icons,
  "lists.js": lists,
  "number-entry.js": numberEntry,
  "numbers.js": numbers,
  "operations.js": operations,
  "part.js": part,
  "press-guard.js": pressGuard,
  "questions.js": questions,
  "refusal.js": refusal,
  "region.js": region,
  "schema-form.js": schemaForm,
  "schema-rules.js": schemaRules,
  "styles.js": styles,
  "toasts.js": toasts,
  "tooltip.js": tooltip,
  "view.js": view,
});

/** @type {Set<string>} */
export const loadedChunks = new Set();

/** @param {string} name @param {string} css @param {(require: (path: string) => unknown, module: { exports: object }) => void} define */
function nexusChunk(name, css, define) {
  const [module, sheet, shared] = [{ exports: {} }, new CSSStyleSheet(), new Map(Object.entries(sharedFiles()))];
  define((path) => shared.get(path.slice(path.lastIndexOf("/") + 1)), module);
  for (const [type, drawing] of Object.entries(module.exports)) DRAWINGS.set(type, drawing);
  sheet.replaceSync(css);
  document.adoptedStyleSheets.push(sheet);
  loadedChunks.add(name);
}

Object.assign(globalThis, { nexusChunk });
