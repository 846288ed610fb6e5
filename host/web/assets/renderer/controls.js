/** @import { Address } from "../protocol.js" */
/** @import { Turn } from "./operations.js" */
/** @import { Part, Widget } from "./part.js" */
import { arrange, html, newElementId, setAttributes, setText, textOf } from "./dom.js";
import { reportFailure } from "./view.js";

/** @param {Part} part @returns {Widget} */
export function buttonWidget(part) {
  const element = html("button", { type: "button", class: "button weight-3" });
  const label = new Text();
  return {
    element,
    slot: element,
    control: element,
    head: () => (part.props.label || !part.children.length ? [label] : []),
    update({ label: text, variant = "primary", disabled }) {
      setText(label, text || "Button");
      // With `disabled` it would drop the focus, and miss a click that the text just typed is about to allow.
      setAttributes(element, { "data-variant": variant, "aria-disabled": disabled && "true" });
    },
  };
}

/** @param {Part} part @returns {Widget} */
export function switchWidget(part) {
  const control = html("input", { type: "checkbox", role: "switch" });
  const label = html("span");
  const show = followChoice(
    part,
    control,
    () => control.checked,
    (value) => (control.checked = Boolean(value)),
  );
  return {
    element: html("label", { class: "switch weight-3" }, control, label),
    control,
    read: () => control.checked,
    update(props) {
      setText(label, props.label);
      setAttributes(control, { disabled: props.disabled, "aria-label": !props.label && "Switch" });
      show();
    },
  };
}

/** @param {Part} part @returns {Widget} */
export function selectWidget(part) {
  const control = html("select", { class: "input", id: newElementId() });
  const label = html("label", { for: control.id });
  const element = html("div", { class: "field weight-6" });
  const options = () => part.props.options ?? [];
  // The first entry is the placeholder.
  const show = followChoice(
    part,
    control,
    () => options()[control.selectedIndex - 1]?.value ?? null,
    (value) => (control.selectedIndex = 1 + options().findIndex((option) => textOf(option.value) === textOf(value))),
  );
  let drawn = "";
  return {
    element,
    control,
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
        control.replaceChildren(
          html("option", { value: "", disabled: true, hidden: true, selected: true }, props.placeholder ?? "Choose…"),
          ...options().map((option) => html("option", { value: textOf(option.value) }, option.label)),
        );
      }
      show();
    },
  };
}

/**
 * Sends each choice at once. Gives a function that shows the server's value, unless a choice is still on its way.
 * @param {Part} part @param {HTMLElement} control @param {() => unknown} read @param {(value: unknown) => void} write
 */
function followChoice(part, control, read, write) {
  let unanswered = 0;
  const show = () => {
    if (!unanswered && (part.props.bind || "value" in part.props)) write(part.props.value);
  };
  control.addEventListener("change", async () => {
    unanswered++;
    await sendChoice(part, part.view.gestures.addressOf(part), read());
    unanswered--;
    show();
  });
  return show;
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
