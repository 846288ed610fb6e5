/** @import { Inspection } from "../protocol.js" */
/** @import { Operations } from "../renderer/operations.js" */
import { actionButton, html } from "../renderer/dom.js";
import { clockTime, logLineContent } from "../renderer/lists.js";
import { requestAndAnswer } from "../renderer/questions.js";
import { schemaForm } from "../renderer/schema-form.js";
import { reportFailure } from "../renderer/view.js";
import { entryList } from "./entries.js";

/** @typedef {{ element: HTMLElement, show: (inspection: Inspection) => void }} InspectorTab */

/** @returns {InspectorTab} */
export function stateTab() {
  const state = entryList("entries", "This panel keeps no state.", valueEntry);
  const computed = entryList("entries", "", valueEntry);
  const heading = html("h2", { hidden: true }, "Computed");
  return {
    element: html("div", {}, state.element, heading, computed.element),
    show(inspection) {
      state.show(inspection.state);
      computed.show(inspection.computed);
      heading.hidden = !inspection.computed.length;
    },
  };
}

/** @param {Partial<Inspection["state"][number]>} key */
function valueEntry({ name, type, description, private: isPrivate, value, isCut, bytes }) {
  return html(
    "div",
    { class: "entry" },
    html(
      "div",
      { class: "row" },
      html("code", { class: "entry-name" }, name),
      type && quietBadge(type),
      isPrivate && quietBadge("private"),
    ),
    html("p", { class: "hint" }, description),
    !isPrivate && jsonBlock(value),
    isCut && html("p", { class: "hint" }, `Only the start of ${bytes?.toLocaleString()} bytes is shown.`),
  );
}

/** @param {Operations} operations @returns {InspectorTab} */
export function toolsTab(operations) {
  const tools = entryList("entries", "This panel has no tools.", (/** @type {Inspection["tools"][number]} */ tool) =>
    toolEntry(tool, operations),
  );
  return { element: tools.element, show: (inspection) => tools.show(inspection.tools) };
}

/** @param {Inspection["tools"][number]} tool @param {Operations} operations */
function toolEntry({ name, description, capabilities, declared, schema }, operations) {
  const outcome = html("div", { class: "column", role: "status" });
  const form = schemaForm(name, schema, "Call", async (answers) => {
    const done = await requestAndAnswer(operations, { type: "call", tool: name, arguments: answers });
    if (!done) return;
    const { success, code = "Failed" } = done.result;
    const verdict = html(
      "span",
      { class: "badge", "data-level": success ? "success" : "error" },
      success ? "Succeeded" : code,
    );
    outcome.replaceChildren(verdict, jsonBlock(done.result));
  });
  const tokens = html(
    "div",
    { class: "row tokens" },
    ...capabilities.map((token) => html("code", {}, token)),
    html("span", { class: "hint" }, !capabilities.length ? "Holds no tokens" : !declared && "inferred"),
  );
  const summary = html(
    "summary",
    {},
    html("code", { class: "entry-name" }, name),
    html("span", { class: "hint" }, description),
  );
  return html("details", { class: "entry" }, summary, html("div", { class: "form" }, tokens, form.element, outcome));
}

/** @returns {InspectorTab} */
export function logsTab() {
  const logs = entryList(
    "entry",
    "Nothing has been logged. Handlers write here with $log.",
    (/** @type {Inspection["logs"][number]} */ line) =>
      html("div", { class: "log-line" }, ...logLineContent(line.time, line.level, `${line.tool}: ${line.message}`)),
  );
  // The newest comes first, as in the history, so it is in sight without scrolling.
  return { element: logs.element, show: (inspection) => logs.show(inspection.logs.toReversed()) };
}

/** @typedef {Inspection["history"][number] & { isUndone: boolean, canUndo: boolean }} Commit */

/** @param {Operations} operations @returns {InspectorTab} */
export function historyTab(operations) {
  const commits = entryList("entries", "Nothing has changed yet.", (/** @type {Commit} */ commit) =>
    commitEntry(commit, operations),
  );
  return {
    element: commits.element,
    show({ history, canUndo }) {
      // Newest first, so an undo is known to stand before it counts.
      const undone = new Set();
      for (const { version, undoes } of history) if (!undone.has(version)) undone.add(undoes);
      commits.show(history.map((commit) => ({ ...commit, isUndone: undone.has(commit.version), canUndo })));
    },
  };
}

/** @param {Commit} commit @param {Operations} operations */
function commitEntry({ version, time, tool, caller, arguments: given, patch, undoes, isUndone, canUndo }, operations) {
  const undo = actionButton("Undo", "secondary", async () =>
    reportFailure(await operations.request({ type: "undo", version })),
  );
  undo.title = `Take back version ${version}`;
  const summary = html(
    "summary",
    {},
    html("code", { class: "entry-name" }, undoes === undefined ? tool : `undo of ${undoes}`),
    html("span", { class: "hint" }, `${version} · ${caller} · ${clockTime(time)}`),
  );
  const details = html("details", {}, summary, jsonBlock({ arguments: given, patch }));
  return html(
    "div",
    { class: "entry commit" },
    details,
    isUndone ? quietBadge("Undone") : canUndo && undoes === undefined && undo,
  );
}

/** @param {string} text */
function quietBadge(text) {
  return html("span", { class: "badge", "data-level": "debug" }, text);
}

/** @param {unknown} value */
function jsonBlock(value) {
  const line = JSON.stringify(value ?? null);
  const text = line.length > 48 ? JSON.stringify(value, null, 2) : line;
  return html("pre", { class: "json", tabindex: line.length > 48 && 0 }, text);
}
