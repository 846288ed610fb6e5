// What a call needs from the person: the arguments that its control does not give, and answers to its questions.

/** @import { Done, Question, QuestionAnswer } from "../protocol.js" */
/** @import { OperationRequest, Operations, Turn } from "./operations.js" */
import { openDialog } from "./dialogs.js";
import { actionButton, html, setText } from "./dom.js";
import { failedDone, wasCutOff } from "./operations.js";
import { formDrafts, schemaForm } from "./schema-form.js";
import { reportFailure } from "./view.js";

/**
 * Sends an operation, and sends it again with the person's answers for as long as its handler has questions for them.
 * @param {Operations} operations @param {OperationRequest} request @param {Turn} [turn]
 * @param {string} [asker] Names the control, so that a half-written answer comes back only there.
 * @returns {Promise<Done | null>}
 */
export async function requestAndAnswer(operations, request, turn, asker = JSON.stringify(request)) {
  /** @type {Record<string, QuestionAnswer>} */
  const answers = Object.create(null);
  /** @type {Record<string, string>} */
  const asked = Object.create(null);
  const draftKey = (/** @type {string} */ key) => `question ${asker} ${key}`;
  let done = await operations.request(request, turn);
  let questions = done?.result.questions;
  while (done && questions?.every(({ method }) => method === "elicitation/create")) {
    let hasCancelled = false;
    for (const { key, params, fingerprint } of questions) {
      const notice = wasCutOff(done) ? done.result.error : noticeFor(asked[key], fingerprint);
      answers[key] = hasCancelled ? { action: "cancel" } : await askQuestion(params, draftKey(key), notice);
      asked[key] = fingerprint;
      hasCancelled = answers[key].action === "cancel";
    }
    done = await operations.request({ ...request, answers, asked });
    // The handler hears of a cancel, but cannot keep the person in dialogs by asking on.
    if (hasCancelled) return done?.result.questions ? failedDone(done.id, "Cancelled, so nothing was done.") : done;
    if (!wasCutOff(done)) questions = done?.result.questions;
  }
  if (done?.result.success) for (const key in answers) formDrafts.delete(draftKey(key));
  return done;
}

/** @param {string | undefined} answered The fingerprint that the question had before. @param {string} fingerprint */
function noticeFor(answered, fingerprint) {
  if (answered === undefined) return undefined;
  return answered === fingerprint ? "That answer does not fit." : "The question has changed. Check your answer.";
}

/**
 * Escape is the answer `cancel` too, but it is easily pressed by mistake, so it keeps what was written.
 * @param {Question["params"]} question @param {string} draftKey @param {string} [notice] Why it is asked again.
 * @returns {Promise<QuestionAnswer>}
 */
function askQuestion({ message, requestedSchema }, draftKey, notice) {
  return new Promise((resolve) => {
    /** @param {QuestionAnswer} answer */
    const closeWith = (answer) => {
      if (answer.action !== "accept") formDrafts.delete(draftKey);
      close();
      resolve(answer);
    };
    const accept = async (/** @type {object} */ content) => closeWith({ action: "accept", content });
    const form = schemaForm("Answer", requestedSchema, "Submit", accept, { draftKey });
    if (notice) form.actions.before(html("p", { class: "failure", role: "alert" }, notice));
    form.actions.prepend(
      actionButton("Cancel", "secondary", () => closeWith({ action: "cancel" })),
      actionButton("Decline", "secondary", () => closeWith({ action: "decline" })),
    );
    const close = openDialog("Question", message, form.element, () => resolve({ action: "cancel" }));
  });
}

/**
 * Stays open, with what was typed, until the call succeeds or the person gives up. Only Cancel discards that.
 * @param {NonNullable<Done["form"]>} form @param {string} asker @param {(answers: object) => Promise<Done | null>} call
 * @returns {Promise<void>}
 */
export function askForArguments({ tool, description = "", schema }, asker, call, notice = "") {
  const draftKey = `arguments ${asker}`;
  const failure = html("p", { class: "failure", role: "alert" }, notice);
  return new Promise((resolve) => {
    const finish = () => {
      formDrafts.delete(draftKey);
      close();
      resolve();
    };
    /** @param {object} answers */
    const submit = async (answers) => {
      setText(failure, "");
      const done = await call(answers);
      if (done?.form) {
        close();
        resolve(askForArguments(done.form, asker, call, "The panel has changed, and now asks for more."));
      } else if (done?.result.success) {
        finish();
      } else if (!failure.isConnected) {
        reportFailure(done);
      } else if (!form.mark(done?.invalid)) {
        setText(failure, done?.result.error ?? "That did not work.");
      }
    };
    const form = schemaForm(tool, schema, "Submit", submit, { draftKey });
    form.actions.before(failure);
    form.actions.prepend(actionButton("Cancel", "secondary", finish));
    const close = openDialog(wordsOf(tool), description, form.element, resolve);
  });
}

/**
 * `add_task` and `addTask` both give "Add task".
 * @param {string} name
 */
export function wordsOf(name) {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .trim()
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}
