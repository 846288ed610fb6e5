/** @import { Done, Question, QuestionAnswer } from "../protocol.js" */
import { actionButton, html, newElementId, setText } from "./dom.js";
import { schemaForm } from "./schema-form.js";

/** @type {HTMLDialogElement | undefined} */
let messageDialog;

/**
 * Takes the place of the last message, so that a loop cannot bury the page.
 * @param {string} title @param {string} message
 */
export function showMessage(title, message) {
  messageDialog?.close();
  const close = actionButton("Close", "primary", () => messageDialog?.close());
  messageDialog = openDialog(title, message, html("div", { class: "actions" }, close));
}

/**
 * Stays open, with what was typed, until the call succeeds or the person gives up.
 * @param {NonNullable<Done["form"]>} form @param {(answers: object) => Promise<Done | null>} call
 */
export function askForArguments({ tool, description = "", schema }, call) {
  const failure = html("p", { class: "failure", role: "alert" });
  const form = schemaForm(tool, schema, "Submit", async (answers) => {
    setText(failure, "");
    const done = await call(answers);
    if (done?.result.success) dialog.close();
    else setText(failure, done?.result.error ?? "That did not work.");
  });
  form.actions.before(failure);
  form.actions.prepend(actionButton("Cancel", "secondary", () => dialog.close()));
  const dialog = openDialog(wordsOf(tool), description, form.element);
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

/**
 * Closing the dialog in any way but by Submit or Decline is the answer `cancel`.
 * @param {Question["params"]} question
 * @param {object} [refused] What the person gave before, if the server did not take it.
 * @returns {Promise<QuestionAnswer>}
 */
export function askQuestion({ message, requestedSchema }, refused) {
  /** @type {QuestionAnswer} */
  let answer = { action: "cancel" };
  /** @param {QuestionAnswer} given */
  const closeWith = (given) => {
    answer = given;
    dialog.close();
  };
  /** @type {[string, unknown][]} */
  const defaults = Object.entries(requestedSchema.properties).map(([key, property]) => [key, property.default]);
  const initial = new Map([...defaults, ...Object.entries(refused ?? {}).filter(([, value]) => value !== undefined)]);
  const accept = async (/** @type {object} */ content) => closeWith({ action: "accept", content });
  const form = schemaForm("Answer", requestedSchema, "Submit", accept, initial);
  if (refused) form.actions.before(html("p", { class: "failure", role: "alert" }, "That answer does not fit."));
  form.actions.prepend(
    actionButton("Cancel", "secondary", () => dialog.close()),
    actionButton("Decline", "secondary", () => closeWith({ action: "decline" })),
  );
  const dialog = openDialog("Question", message, form.element);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(answer)));
}

/** @param {string} title @param {string} text @param {HTMLElement} content */
function openDialog(title, text, content) {
  const heading = html("h2", { id: newElementId() }, title);
  const lead = text && html("p", { class: "dialog-text" }, text);
  const dialog = html("dialog", { class: "dialog", "aria-labelledby": heading.id }, heading, lead, content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * `add_task` and `addTask` both give "Add task".
 * @param {string} name
 */
function wordsOf(name) {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .trim()
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}
