/** @import { Done, QuestionAnswer } from "../protocol.js" */
/** @import { OperationRequest, Operations } from "./operations.js" */
import { askQuestion } from "./dialogs.js";
import { failedDone } from "./operations.js";

/**
 * Sends an operation, and sends it again with the person's answers for as long as its handler has questions for them.
 * @param {Operations} operations @param {OperationRequest} request @param {() => boolean} [isWanted]
 * @returns {Promise<Done | null>}
 */
export async function requestAndAnswer(operations, request, isWanted) {
  /** @type {Record<string, QuestionAnswer>} */
  const answers = Object.create(null);
  /** @type {Record<string, string>} */
  const asked = Object.create(null);
  let hasCancelled = false;
  let done = await operations.request(request, isWanted);
  while (done?.result.questions?.every(({ method }) => method === "elicitation/create")) {
    // The handler hears of a cancel, but cannot keep the person in dialogs by asking on.
    if (hasCancelled) return failedDone(done.id, "Cancelled, so nothing was done.");
    for (const { key, params, fingerprint } of done.result.questions) {
      const refused = asked[key] === fingerprint ? answers[key].content : undefined;
      answers[key] = hasCancelled ? { action: "cancel" } : await askQuestion(params, refused);
      asked[key] = fingerprint;
      hasCancelled = answers[key].action === "cancel";
    }
    done = await operations.request({ ...request, answers, asked });
  }
  return done;
}
