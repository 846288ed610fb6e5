// Modal dialogs, one in sight at a time. One that another has covered comes back, as it was, when that closes.

import { actionButton, html, newElementId } from "./dom.js";

/** @typedef {{ element: HTMLDialogElement, focused: Element | null }} OpenDialog */

/**
 * The last is the one in sight.
 * @type {OpenDialog[]}
 */
let openDialogs = [];
let areDialogsConcealed = false;
/**
 * What gets the focus when the last of them has closed.
 * @type {HTMLElement | null}
 */
let dialogOpener = null;
let closeMessage = () => {};

/**
 * Takes the place of the last message, so that a loop cannot bury the page.
 * @param {string} title @param {string} message
 */
export function showMessage(title, message) {
  closeMessage();
  const button = actionButton("Close", "primary", () => closeMessage());
  closeMessage = openDialog(title, message, html("div", { class: "actions" }, button));
}

/**
 * Gives the function that closes it.
 * @param {string} title @param {string} text @param {HTMLElement} content
 * @param {() => void} [dismissed] Runs if the browser closes it, as for Escape.
 */
export function openDialog(title, text, content, dismissed) {
  const heading = html("h2", { id: newElementId() }, title);
  const lead = text && html("p", { class: "dialog-text" }, text);
  const element = html("dialog", { class: "dialog", "aria-labelledby": heading.id }, heading, lead, content);
  const close = () => changeDialogs(() => (openDialogs = openDialogs.filter((own) => own.element !== element)));
  element.addEventListener("close", () => {
    // The event comes late, and also for one that was only covered.
    if (element.open || !element.isConnected) return;
    close();
    dismissed?.();
  });
  if (!openDialogs.length) dialogOpener = focusOutsideDialogs();
  changeDialogs(() => (openDialogs = [...openDialogs, { element, focused: null }]));
  return close;
}

export function concealDialogs() {
  changeDialogs(() => (areDialogsConcealed = true));
}

export function revealDialogs() {
  changeDialogs(() => (areDialogsConcealed = false));
}

/** Tells nobody, so whatever was waiting for an answer goes no further. */
export function discardDialogs() {
  changeDialogs(() => (openDialogs = []));
  dialogOpener = null;
}

/** What has the focus, or will have it once the dialogs have closed. */
export function focusOutsideDialogs() {
  if (openDialogs.length) return dialogOpener;
  const focused = document.activeElement;
  return focused instanceof HTMLElement && focused !== document.body ? focused : null;
}

/** @param {HTMLElement} element */
export function setFocusOutsideDialogs(element) {
  if (openDialogs.length) dialogOpener = element;
  else element.focus({ preventScroll: true });
}

/** @param {() => void} change */
function changeDialogs(change) {
  const inSight = () => (areDialogsConcealed ? undefined : openDialogs.at(-1));
  const before = inSight();
  change();
  const after = inSight();
  if (before === after) return;
  if (before) {
    before.focused = document.activeElement;
    before.element.close();
    before.element.remove();
  }
  if (after) {
    document.body.append(after.element);
    after.element.showModal();
    if (after.focused instanceof HTMLElement) after.focused.focus();
  } else if (!openDialogs.length) {
    dialogOpener?.focus({ preventScroll: true });
  }
}
