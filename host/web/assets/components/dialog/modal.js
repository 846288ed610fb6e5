// A `Dialog` stays where it is in the view, so that the view's listeners hear of what happens inside it.

import { toastArea } from "../../renderer/toasts.js";

const FIELDS = `
  :is(input, select, textarea):not(:disabled, [readonly], [type=radio]:not(:checked), .is-inline > *),
  .drop-zone > button:not([aria-disabled])`;

/**
 * The last is on top.
 * @type {HTMLDialogElement[]}
 */
let modals = [];

/** @param {HTMLDialogElement} dialog */
export function showModal(dialog) {
  if (dialog.matches(":modal")) return;
  // One that was moved in the document is still open, but no longer modal.
  dialog.close();
  dialog.showModal();
  // The browser would choose the first button, which may well be Delete.
  const fields = /** @type {HTMLElement[]} */ ([...dialog.querySelectorAll(FIELDS)]);
  (fields.find((field) => field.checkVisibility()) ?? dialog).focus();
  setModals([...modals.filter((other) => other !== dialog), dialog]);
}

/** @param {HTMLDialogElement} dialog */
export function closeModal(dialog) {
  dialog.close();
  if (modals.includes(dialog)) setModals(modals.filter((other) => other !== dialog));
}

/**
 * All that is outside the top one is dimmed and inert, so the toasts go inside it.
 * @param {HTMLDialogElement[]} dialogs
 */
function setModals(dialogs) {
  modals = dialogs;
  (modals.at(-1) ?? document.body).append(toastArea);
}

/**
 * A click beside the dialog dismisses it, unless that could lose something entered.
 * @param {HTMLDialogElement} dialog @param {() => void} dismiss
 */
export function dismissOnBackdrop(dialog, dismiss) {
  let [isEdited, beganOutside] = [false, false];
  /** @param {MouseEvent} event */
  const isOutside = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    return target === dialog && (x < left || x > right || y < top || y > bottom);
  };
  dialog.addEventListener("input", () => (isEdited = true));
  dialog.addEventListener("close", () => (isEdited = false));
  dialog.addEventListener("pointerdown", (event) => (beganOutside = isOutside(event)));
  dialog.addEventListener("click", (event) => beganOutside && isOutside(event) && !isEdited && dismiss());
}
