/** @import { Address } from "../protocol.js" */
/** @import { View } from "./view.js" */
import { focusOutsideDialogs, setFocusOutsideDialogs } from "./dialogs.js";
import { Part } from "./part.js";
import { TextInput } from "./text-input.js";

/** Keeps the focus on its control through changes of the view, or else close to where that was. */
export class FocusKeeper {
  #view;
  /**
   * A control that had the focus when it went, and what was given it. It may yet turn out that its row was only renamed.
   * @type {{ part: Part, address: Address, heir: HTMLElement } | null}
   */
  #displaced = null;
  /** @type {HTMLElement | null} */
  #remembered = null;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /** @param {() => void} change */
  keepThrough(change) {
    const focused = focusOutsideDialogs();
    const part = Part.around(focused);
    if (!focused || !part) return change();
    const { held } = this.#view.operations;
    const [address, lineage] = [part.address(), part.lineage()];
    const positions = lineage.map((own) => own.parent?.children.indexOf(own) ?? 0);
    held.add(address);
    change();
    if (focused.isConnected) {
      held.delete(address);
      if (focusOutsideDialogs() !== focused) setFocusOutsideDialogs(focused);
      return;
    }
    this.#release();
    const heir = heirOf(lineage, positions);
    this.#displaced = { part, address, heir };
    setFocusOutsideDialogs(heir);
    this.reclaim();
  }

  /** Gives the focus back to the control that lost it, if that is in the view again and the person has not moved on. */
  reclaim() {
    if (!this.#displaced) return;
    const { part, address, heir } = this.#displaced;
    const { control } = part.drawing;
    if (!control || focusOutsideDialogs() !== heir) return this.#release();
    const successor = this.#view.find((other) => other.type === part.type && other.isAt(address));
    if (!successor) return;
    this.#release();
    this.#view.change(() => part.replace(successor));
    this.#release();
    setFocusOutsideDialogs(control);
  }

  /** For before the whole view is hidden. */
  remember() {
    const focused = focusOutsideDialogs();
    if (this.#view.element.contains(focused)) this.#remembered = focused;
  }

  recall() {
    if (this.#remembered && !focusOutsideDialogs()) setFocusOutsideDialogs(this.#remembered);
    this.#remembered = null;
  }

  #release() {
    if (this.#displaced) this.#view.operations.held.delete(this.#displaced.address);
    this.#displaced = null;
  }
}

/**
 * The same control in the row that has taken the place of its own, or else the box that was around it. It is never
 * another row's text field, since the rest of a word would go there.
 * @param {Part[]} lineage Of a part that has gone. @param {number[]} positions Where each of those stood.
 */
function heirOf(lineage, positions) {
  const [gone] = lineage;
  const depth = Math.max(
    lineage.findIndex((part) => part.isAttached),
    1,
  );
  const survivor = lineage[depth];
  const neighbour = survivor.children[positions[depth - 1]] ?? survivor.children.at(-1);
  const isTwin = (/** @type {Part} */ part) => part.type === gone.type && part.props.component === gone.props.component;
  const twin = neighbour?.type === "row" && !(gone.drawing instanceof TextInput) && [...neighbour.walk()].find(isTwin);
  const candidates = [...(twin ? [twin] : []), ...survivor.lineage()];
  const elements = candidates.flatMap(({ drawing }) => drawing.control ?? drawing.element ?? []);
  // A disabled control cannot take the focus, and nor can a box that is hidden for being empty.
  const heir = elements.find((own) => !own.matches(":disabled") && own.checkVisibility()) ?? elements[0];
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  return heir;
}
