/** @import { Drawing, Part } from "../../renderer/part.js" */
import { followChoice } from "../../renderer/controls.js";
import { html, newElementId, setAttributes, setText } from "../../renderer/dom.js";
import { areIdentifiers, formatIdentifier, formatNumber } from "../../renderer/numbers.js";

/** @param {Part} part @returns {Drawing} */
export function Slider(part) {
  const control = html("input", { type: "range", id: newElementId() });
  const label = html("label", { for: control.id });
  const readout = html("span", { class: "slider-value", "aria-hidden": "true" });
  const element = html("div", { class: "field slider weight-6" }, label, readout, control);
  let [isDragged, isSending, isNew] = [false, false, true];
  const read = () => control.valueAsNumber;
  const { show, send } = followChoice(part, read, (value) => isDragged || setValue(value));

  /** @param {unknown} value */
  function setValue(value) {
    control.value = String(numberOr(value, Number(control.min)));
    describe();
  }

  function describe() {
    const [min, max, { unit = "" }] = [Number(control.min), Number(control.max), part.props];
    const number = (areIdentifiers([], [min, max]) ? formatIdentifier : formatNumber)(read());
    const text = /^[%°]?$/.test(unit) ? number + unit : `${number} ${unit}`;
    setText(readout, text);
    control.ariaValueText = text;
    control.style.setProperty("--share", String(max > min ? (read() - min) / (max - min) : 0));
  }

  control.addEventListener("input", async () => {
    describe();
    // What stays in this page can follow the thumb. Others, and tools, get only where it is let go.
    if (!isDragged || isSending || part.props.bind !== "local" || part.props.events) return;
    isSending = true;
    await send();
    isSending = false;
  });
  control.addEventListener("change", send);
  control.addEventListener("pointerdown", () => {
    isDragged = true;
    const ended = new AbortController();
    const letGo = () => {
      ended.abort();
      isDragged = false;
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, letGo, { signal: ended.signal });
  });
  // Unlike `disabled`, this keeps the focus through a spell of being busy.
  control.addEventListener("keydown", (event) => {
    if (part.props.disabled && /^(Arrow|Page|Home|End)/.test(event.key)) event.preventDefault();
  });

  return {
    element,
    control,
    read,
    setValue,
    update(props) {
      const step = numberOr(props.step, 1);
      setText(label, props.label);
      setAttributes(control, {
        min: numberOr(props.min, 0),
        max: numberOr(props.max, 100),
        step: step > 0 ? step : "any",
        "aria-label": !props.label && (props.name || "Slider"),
        "aria-disabled": props.disabled && "true",
      });
      setValue(isNew ? props.value : read());
      isNew = false;
      show();
    },
  };
}

/** @param {unknown} value @param {number} otherwise */
function numberOr(value, otherwise) {
  const number = parseFloat(String(value));
  return Number.isFinite(number) ? number : otherwise;
}
