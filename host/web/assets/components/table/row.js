/** @import { ColumnStyle } from "./columns.js" */
/** @import { Part } from "../../renderer/part.js" */
import { isNumericCell } from "./columns.js";
import { arrange, html, setAttributes, setText } from "../../renderer/dom.js";
import { reportFailure } from "../../renderer/view.js";

const CELL_CONTROLS = "a, button, input, select, textarea, label, summary, dialog, .clickable";
/** Longer texts wrap, but not into a column of single words. */
const LONGEST_UNWRAPPED = 24;

/**
 * The drawing of a row. How a number is written depends on the rest of its column, so its table fills it.
 *
 * A row that can be clicked stays a row to screen readers. The text of its first cell is a button that stands for it.
 */
export class TableRow {
  element = html("tr");
  sendsClicks = false;
  /** @type {HTMLButtonElement | undefined} */
  control;
  #part;
  /** @type {HTMLElement[]} */
  #plainCells = [];
  #edition = "";

  /** @param {Part} part */
  constructor(part) {
    this.#part = part;
  }

  update() {
    const { bind, value, disabled } = this.#part.props;
    this.sendsClicks = Boolean(bind) || this.#part.wants("click");
    if (this.sendsClicks && !this.control) this.control = this.#drawButton();
    setAttributes(this.element, { "data-pressable": this.sendsClicks && !disabled, "data-chosen": value === true });
    if (this.control) {
      setAttributes(this.control, { "aria-current": value === true && "true", "aria-disabled": disabled && "true" });
    }
    this.#edition = "";
    this.#part.parent?.invalidate();
  }

  /** @param {ColumnStyle[]} styles @param {string} edition Changes when the styles do. */
  fill(styles, edition) {
    if (edition === this.#edition) return;
    this.#edition = edition;
    const { props, children } = this.#part;
    const texts = styles.map(({ write }, index) => write(props.cells?.[index] ?? ""));
    const made = new Map(children.map((child) => [child.props.column, child.drawing.element]));
    const button = this.sendsClicks ? this.control : undefined;
    const named = button ? texts.findIndex((text, index) => text && !made.has(index)) : -1;
    const cells = styles.map(({ kind, align }, index) => {
      const cell = made.get(index) ?? (this.#plainCells[index] ??= html("td"));
      setAttributes(cell, { "data-align": align });
      if (made.has(index)) return cell;
      const isFigure = kind === "time" || (kind !== "text" && isNumericCell(props.cells?.[index]));
      setAttributes(cell, { class: isFigure ? "figure" : texts[index].length > LONGEST_UNWRAPPED && "prose" });
      arrange(cell, [button && index === named ? button : new Text(texts[index])]);
      return cell;
    });
    if (button) {
      setText(button, texts[named]);
      button.ariaLabel = named < 0 ? `Choose ${texts.find(Boolean) ?? "this row"}` : null;
      if (named < 0 && button.parentNode !== cells[0]) cells[0]?.prepend(button);
    } else {
      this.control?.remove();
    }
    arrange(this.element, cells);
  }

  #drawButton() {
    const { element } = this;
    const button = html("button", { type: "button", class: "table-row-button" });
    element.addEventListener("click", (event) => {
      const control = /** @type {Element} */ (event.target).closest(CELL_CONTROLS);
      const isOnOtherControl = control !== button && element.contains(control);
      const selection = getSelection();
      const isSelecting = event.detail === 1 && selection?.type === "Range" && element.contains(selection.anchorNode);
      if (!this.sendsClicks || isOnOtherControl || isSelecting) return;
      button.focus({ preventScroll: true });
      this.#press(event);
    });
    button.addEventListener("focus", () => {
      const others = element.parentElement?.querySelectorAll(":scope > tr > td > .table-row-button[tabindex='0']");
      for (const other of others ?? []) other.setAttribute("tabindex", "-1");
      button.tabIndex = 0;
    });
    button.addEventListener("keydown", (event) => {
      const next = {
        ArrowUp: element.previousElementSibling,
        ArrowDown: element.nextElementSibling,
        Home: element.parentElement?.firstElementChild,
        End: element.parentElement?.lastElementChild,
      }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      /** @type {HTMLElement | null | undefined} */ (next?.querySelector(".table-row-button"))?.focus();
    });
    return button;
  }

  /** @param {MouseEvent} event */
  #press({ shiftKey, ctrlKey, altKey, metaKey }) {
    const part = this.#part;
    const { view, props } = part;
    if (props.disabled) return;
    if (props.bind) {
      view.sendDraft();
      view.operations
        .request({ type: "input", at: view.gestures.addressOf(part), value: props.choice })
        .then(reportFailure);
    }
    if (part.wants("click")) view.gestures.operate(part, { type: "click", shiftKey, ctrlKey, altKey, metaKey });
  }
}

/**
 * Tab stops at one row, and the arrow keys lead to the others.
 * @param {TableRow[]} rows
 */
export function keepOneTabStop(rows) {
  const buttons = rows.flatMap((row) => row.control ?? []);
  const stop = buttons.find((own) => own === document.activeElement) ?? buttons.find((own) => own.ariaCurrent);
  for (const button of buttons) button.tabIndex = button === (stop ?? buttons[0]) ? 0 : -1;
}
