/** @import { Address, ControlEvent } from "../protocol.js" */
/** @import { Turn } from "./operations.js" */
/** @import { Part, Drawing } from "./part.js" */
import { arrange, html, newElementId, setAttributes, setText, textOf } from "./dom.js";
import { reportFailure } from "./view.js";

/** @param {Part} part @returns {Drawing} */
export function buttonDrawing(part) {
  const element = html("button", { type: "button", class: "button weight-3" });
  const label = new Text();
  element.addEventListener("click", ({ shiftKey, ctrlKey, altKey, metaKey }) => {
    if (part.props.bind) pressBound(part, { type: "click", shiftKey, ctrlKey, altKey, metaKey });
    if (part.props.prompt && !part.props.disabled) part.view.prompts.senderFor({ type: "click" })([part.props.prompt]);
  });
  return {
    element,
    slot: element,
    control: element,
    get sendsClicks() {
      return Boolean(part.props.bind);
    },
    head: () => (part.props.label || !part.children.length ? [label] : []),
    update({ label: text, variant = "primary", disabled }) {
      setText(label, text || "Button");
      // With `disabled` it would drop the focus, and miss a click that the text just typed is about to allow.
      setAttributes(element, { "data-variant": variant, "aria-disabled": disabled && "true" });
    },
  };
}

/**
 * Sets a button's key, then tells its handler. The server knows the value to store.
 * @param {Part} part @param {ControlEvent} click
 */
function pressBound(part, click) {
  const { view } = part;
  // What was just typed may be about to enable it.
  if (part.props.disabled && !view.typing.hasDraft && !view.operations.hasInput) return;
  view.sendDraft();
  const request = { type: /** @type {const} */ ("input"), at: view.gestures.addressOf(part), value: true };
  view.operations.request(request, { prepare: () => !part.props.disabled }).then(reportFailure);
  if (part.wants("click")) view.gestures.operate(part, click);
}

/**
 * A `Switch` or a `Checkbox`.
 * @param {Part} part @returns {Drawing}
 */
export function switchDrawing(part) {
  const control = html("input", { type: "checkbox", role: part.type === "Switch" && "switch" });
  const label = html("span");
  const read = () => control.checked;
  const setValue = (/** @type {unknown} */ value) => (control.checked = Boolean(value));
  const { show, send } = followChoice(part, read, setValue);
  control.addEventListener("change", send);
  return {
    element: html("label", { class: "switch weight-3" }, control, label),
    control,
    read,
    setValue,
    update(props) {
      setText(label, props.label);
      setAttributes(control, { disabled: props.disabled, "aria-label": !props.label && (props.name || part.type) });
      show();
    },
  };
}

/** @param {Part} part @returns {Drawing} */
export function selectDrawing(part) {
  const control = html("select", { class: "input", id: newElementId() });
  const label = html("label", { for: control.id });
  const element = html("div", { class: "field weight-6" });
  const options = () => part.props.options ?? [];
  // The first entry is the placeholder.
  const read = () => options()[control.selectedIndex - 1]?.value ?? null;
  const setValue = (/** @type {unknown} */ value) =>
    (control.selectedIndex = 1 + options().findIndex((option) => textOf(option.value) === textOf(value)));
  const { show, send } = followChoice(part, read, setValue);
  control.addEventListener("change", send);
  let drawn = "";
  return {
    element,
    control,
    read,
    setValue,
    update(props) {
      setText(label, props.label);
      setAttributes(control, {
        disabled: props.disabled,
        "aria-label": !props.label && (props.placeholder || "Choice"),
      });
      arrange(element, props.label ? [label, control] : [control]);
      // Redrawing the options would close an open menu.
      const wanted = JSON.stringify([props.placeholder, props.options]);
      if (wanted !== drawn) {
        drawn = wanted;
        const chosen = control.selectedIndex > 0 ? control.value : null;
        // Only in a form can a choice be taken back.
        const hidden = !part.isHeldByForm;
        control.replaceChildren(
          html("option", { value: "", disabled: hidden, hidden, selected: true }, props.placeholder ?? "Choose…"),
          ...options().map((option) => html("option", { value: textOf(option.value) }, option.label)),
        );
        if (chosen !== null) setValue(chosen);
      }
      show();
    },
  };
}

/**
 * `send` tells the server of the person's choice. `show` shows the server's value, unless a choice is still on its way.
 * @param {Part} part @param {() => unknown} read @param {(value: unknown) => void} write
 */
export function followChoice(part, read, write) {
  let unanswered = 0;
  const show = () => {
    if (!unanswered && !part.isHeldByForm && (part.props.bind || "value" in part.props)) write(part.props.value);
  };
  const send = async () => {
    unanswered++;
    await sendChoice(part, part.view.gestures.addressOf(part), read());
    unanswered--;
    show();
  };
  return { show, send };
}

/**
 * Writes a choice to its `bind`, then tells its handlers.
 * @param {Part} part @param {Address} at @param {unknown} value
 */
async function sendChoice(part, at, value) {
  const { view } = part;
  view.typing.edits++;
  view.sendDraft();
  const stored = part.props.bind && view.operations.request({ type: "input", at, value }).then(reportFailure);
  await Promise.all([stored, announceChange(part, at, value)]);
}

/** @param {Part} part @param {Address} at @param {unknown} value @param {Turn} [turn] */
export function announceChange(part, at, value, turn) {
  const types = ["input", "change"].filter((type) => part.wants(type));
  return Promise.all(types.map((type) => part.view.fire(part, at, { type, value }, turn)));
}
