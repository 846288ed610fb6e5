// The first half of a double click can put something else under the pointer: the next row, a question, another commit's
// Undo. Nobody can have meant to press that, so the second half is dropped. The same goes for taps and for keys.

/** What most systems allow a double click. */
const DOUBLE_PRESS_MS = 500;
const MOUSE_DRIFT_PX = 8;
const FINGER_DRIFT_PX = 32;
const PRESSABLE = "button, a, summary, label, input:is([type=checkbox], [type=radio]), .clickable";

/**
 * @typedef {object} Press
 * @property {number} time
 * @property {Element} control
 * @property {() => boolean} isUnchanged Whether the control still stands for what it did.
 * @property {{ x: number, y: number }} [point] A key has none.
 */

/** @type {Press | null} */
let lastPress = null;
/** The press that the one under way repeats. @type {Press | null} */
let repeatedPress = null;
let isGuarding = false;

/** @param {Element} control @returns {() => boolean} */
let watchMeaning = watchWording;

/**
 * Guards every control in the document.
 * @param {typeof watchMeaning} [watch] For those who know more of a control's meaning than its words say.
 */
export function guardPresses(watch) {
  if (watch) watchMeaning = watch;
  if (isGuarding) return;
  isGuarding = true;
  addEventListener("pointermove", shieldNewcomer, true);
  addEventListener("mousedown", guardMouseDown, true);
  addEventListener("click", guardClick, true);
  addEventListener("dblclick", dropIfStray, true);
  addEventListener("keydown", guardKey, true);
  addEventListener("input", ({ target }) => takesText(target) && (lastPress = repeatedPress = null), true);
}

/** Whether the click or the key that is being handled is the second half of a double press. */
export function isDoublePress() {
  return repeatedPress !== null;
}

/**
 * Gives a function that says whether the element is still there, with the same words. Counting does not change them:
 * "1 vote" and "2 votes" are the same.
 * @param {Node} element
 */
export function watchWording(element) {
  const wording = () => element.textContent?.replace(/\P{L}|s\b/gu, "");
  const before = wording();
  return () => element.isConnected && wording() === before;
}

/** @param {MouseEvent} event */
function guardMouseDown(event) {
  repeatedPress = pressRepeatedBy(event);
  dropIfStray(event);
}

/** @param {MouseEvent} event */
function guardClick(event) {
  // The clicks that keys and scripts make have no count.
  if (!event.detail || dropIfStray(event)) return;
  const control = pressableAround(event.target);
  lastPress = control && { ...pressOf(event, control), point: { x: event.clientX, y: event.clientY } };
}

/** @param {MouseEvent} event */
function dropIfStray(event) {
  const isStray = repeatedPress !== null && hasSlid(repeatedPress);
  if (isStray) dropEvent(event);
  return isStray;
}

/**
 * What would be dropped does not light up under the pointer, and programs that drive a browser know to wait for it.
 * @param {PointerEvent} event
 */
function shieldNewcomer(event) {
  const press = pressRepeatedBy(event);
  if (!press || !hasSlid(press) || !(event.target instanceof Element)) return;
  const control = pressableAround(event.target) ?? event.target.closest("input, select, textarea");
  if (!control) return;
  control.toggleAttribute("data-shielded", true);
  setTimeout(() => control.removeAttribute("data-shielded"), press.time + DOUBLE_PRESS_MS - event.timeStamp);
}

/** @param {KeyboardEvent} event */
function guardKey(event) {
  const { key, target, repeat, ctrlKey, metaKey, shiftKey } = event;
  const isLineBreak = shiftKey || (target instanceof HTMLTextAreaElement && !target.enterKeyHint);
  const isPress = key === "Enter" ? !isLineBreak || ctrlKey || metaKey : key === " " && pressableAround(target);
  if (!isPress || event.isComposing || !(target instanceof Element)) return void (lastPress = repeatedPress = null);
  if (repeat) return dropEvent(event);

  const control = pressableAround(target) ?? target;
  const isSoon = lastPress && !lastPress.point && event.timeStamp - lastPress.time < DOUBLE_PRESS_MS;
  repeatedPress = isSoon ? lastPress : null;
  if (!repeatedPress || (repeatedPress.control === control && repeatedPress.isUnchanged())) {
    lastPress = pressOf(event, control);
  } else {
    dropEvent(event);
    // Firefox clicks as the space bar comes up, whatever became of its going down.
    if (key === " ") addEventListener("keyup", dropEvent, { capture: true, once: true });
  }
}

/** @param {MouseEvent} event */
function pressRepeatedBy({ timeStamp, detail, clientX, clientY }) {
  if (!lastPress?.point) return null;
  const drift = matchMedia("(any-pointer: coarse)").matches ? FINGER_DRIFT_PX : MOUSE_DRIFT_PX;
  const isNear = Math.hypot(clientX - lastPress.point.x, clientY - lastPress.point.y) <= drift;
  // Someone may have told their system to allow longer.
  return isNear && (timeStamp - lastPress.time < DOUBLE_PRESS_MS || detail === 2) ? lastPress : null;
}

/** @param {Press} press */
function hasSlid({ control, point, isUnchanged }) {
  if (!point) return false;
  return pressableAround(document.elementFromPoint(point.x, point.y)) !== control || !isUnchanged();
}

/** @param {Event} event @param {Element} control @returns {Press} */
function pressOf(event, control) {
  return { time: event.timeStamp, control, isUnchanged: watchMeaning(control) };
}

/** @param {EventTarget | null} target */
function pressableAround(target) {
  if (!(target instanceof Element) || takesText(target) || target.matches("select")) return null;
  const control = target.closest(PRESSABLE);
  return control?.closest("label") ?? control;
}

/** @param {EventTarget | null} target */
function takesText(target) {
  return target instanceof Element && target.matches("textarea, input:not([type=checkbox], [type=radio])");
}

/** @param {Event} event */
function dropEvent(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
