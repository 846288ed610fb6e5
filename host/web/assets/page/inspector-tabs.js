/** @import { HistoryEntry, Inspection, Job } from "../protocol.js" */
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

/** @param {Partial<Inspection["state"][number] & Inspection["computed"][number]>} key */
function valueEntry({ name, type, description, private: isPrivate, value, error, isCut, bytes }) {
  const hasFailed = error !== undefined;
  return html(
    "div",
    { class: "entry" },
    html(
      "div",
      { class: "row" },
      html("code", { class: "entry-name" }, name),
      type && quietBadge(type),
      isPrivate && quietBadge("private"),
      hasFailed && html("span", { class: "badge", "data-level": "error" }, "failed"),
    ),
    html("p", { class: "hint" }, description),
    hasFailed ? html("p", { class: "failure" }, error) : !isPrivate && jsonBlock(value),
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
function callForm({ name, schema, canCall }, operations) {
  const outcome = html("div", { class: "column", role: "status" });
  /** @param {object} answers */
  async function call(answers) {
    const done = await requestAndAnswer(operations, { type: "call", tool: name, arguments: answers });
    if (!done) return null;
    const { success, code = "Failed" } = done.result;
    const verdict = html(
      "span",
      { class: "badge", "data-level": success ? "success" : "error" },
      success ? "Succeeded" : code,
    );
    outcome.replaceChildren(verdict, jsonBlock(done.result));
    return done;
  }
  const form = schemaForm(name, schema, "Call", call, { isDisabled: !canCall });
  return [form.element, canCall ? outcome : html("p", { class: "hint" }, "A read-only token cannot call this tool.")];
}

/** @param {Inspection["tools"][number]} tool @param {Operations} operations */
function toolEntry(tool, operations) {
  const { name, description, capabilities, declared, canCall } = tool;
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
    !canCall && quietBadge("not allowed"),
    html("span", { class: "hint" }, description),
  );
  const body = html("div", { class: "form" }, tokens, ...callForm(tool, operations));
  return html("details", { class: "entry" }, summary, body);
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

/** @param {Operations} operations @returns {InspectorTab} */
export function jobsTab(operations) {
  const jobs = entryList("entries", "No job is waiting, running or failed.", (/** @type {[Job, boolean]} */ [job, canManage]) =>
    jobEntry(job, canManage && !job.cron ? jobButtons(job, operations) : []),
  );
  return { element: jobs.element, show: (inspection) => jobs.show(inspection.jobs.map((job) => [job, inspection.canManageJobs])) };
}

/** @param {Job} job @param {HTMLElement[]} buttons */
function jobEntry({ id, tool, status, due, attempt, error, cron }, buttons) {
  const level = { waiting: "debug", running: "info", failed: "error" }[status];
  const time = new Date(due).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  const when = cron ? "Next" : status === "waiting" ? "Due" : "Was due";
  return html(
    "div",
    { class: "entry job" },
    html(
      "div",
      { class: "row" },
      html("code", { class: "entry-name" }, tool),
      html("span", { class: "badge", "data-level": level }, cron ? "schedule" : status),
      cron && html("code", { class: "job-cron" }, cron),
    ),
    html("p", { class: "hint" }, `${when} ${time}`, attempt > 0 && ` · attempt ${attempt}`),
    error !== null && html("p", { class: "failure" }, error),
    !cron && html("code", { class: "job-id" }, id),
    buttons.length > 0 && html("div", { class: "row job-actions" }, ...buttons),
  );
}

/** @param {Job} job @param {Operations} operations */
function jobButtons({ id, status }, operations) {
  /** @param {string} label @param {"retryJob" | "cancelJob"} type */
  const button = (label, type) => actionButton(label, "secondary", async () => reportFailure(await operations.request({ type, job: id })));
  const cancel = button("Cancel", "cancelJob");
  return status === "running" ? [cancel] : [button(status === "failed" ? "Retry" : "Run now", "retryJob"), cancel];
}

/** @param {Operations} operations @returns {InspectorTab} */
export function historyTab(operations) {
  const commits = entryList("entries", "Nothing has changed yet.", (/** @type {HistoryEntry} */ commit) =>
    commitEntry(commit, operations),
  );
  return { element: commits.element, show: (inspection) => commits.show(inspection.history) };
}

/** @param {HistoryEntry} commit @param {Operations} operations */
function commitEntry(commit, operations) {
  const { version, time, tool, caller, patch, undoes } = commit;
  const summary = html(
    "summary",
    {},
    html("code", { class: "entry-name" }, undoes === undefined ? tool : `undo of ${undoes}`),
    html("span", { class: "hint" }, [version, caller, clockTime(time)].filter(Boolean).join(" · ")),
  );
  const details = html(
    "details",
    {},
    summary,
    commit.isCut && html("p", { class: "hint" }, cutPatchNote(commit)),
    jsonBlock({ arguments: commit.arguments, patch }),
  );
  return html(
    "div",
    { class: "entry commit" },
    details,
    commit.isUndone && quietBadge("Undone"),
    commit.action && undoButton(commit, operations),
  );
}

/** @param {HistoryEntry} commit */
function cutPatchNote({ patch, operations }) {
  if (patch.length === operations) return "The patch is cut: long values are shown only in part.";
  return `The patch is cut: ${patch.length} of its ${operations.toLocaleString()} operations are shown.`;
}

/** @param {HistoryEntry} commit @param {Operations} operations */
function undoButton({ version, action }, operations) {
  const button = actionButton(action === "redo" ? "Redo" : "Undo", "secondary", async () =>
    reportFailure(await operations.request({ type: "undo", version })),
  );
  button.title = action === "redo" ? "Bring back what was undone" : `Take back version ${version}`;
  return button;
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
