/** @import { Drawing, Part } from "../../renderer/part.js" */
import { announceChange } from "../../renderer/controls.js";
import { html, newElementId, setAttributes, setText } from "../../renderer/dom.js";
import { FilePicker } from "../../renderer/file-picker.js";

/** @param {Part} part @returns {Drawing} */
export function FileInput(part) {
  const picker = new FilePicker();
  const label = html("label", { id: newElementId() });
  const element = html("div", { class: "field file-input weight-6" }, label, picker.element);
  const followsServer = () => Boolean(part.props.bind) || ("value" in part.props && !part.form);
  let unanswered = 0;

  // A Form looks for it on the part's own element.
  const copyBusy = () => (element.ariaBusy = picker.element.ariaBusy);
  new MutationObserver(copyBusy).observe(picker.element, { attributeFilter: ["aria-busy"] });

  picker.element.addEventListener("input", async () => {
    copyBusy();
    const [{ view }, { value }] = [part, picker];
    if (!part.isAttached) return;
    view.typing.edits++;
    view.sendDraft();
    unanswered++;
    const at = part.address();
    const stored = part.props.bind && view.operations.request({ type: "input", at, value });
    const [done, heard] = await Promise.all([stored, announceChange(part, at, value)]);
    if (done && !done.result.success) picker.say(done.invalid?.[""] ?? done.result.error);
    if (--unanswered) return;
    if (followsServer()) picker.show(part.props.value);
    // The tool has had them, so removing one here would undo nothing, and the next choice must not send them again.
    else if (heard.length && !part.form) picker.show(null);
  });

  return {
    element,
    control: picker.button,
    read: () => picker.value,
    setValue(value) {
      picker.say("");
      picker.show(value);
    },
    update(props) {
      setText(label, props.label);
      label.hidden = !props.label;
      setAttributes(picker.element, { "aria-labelledby": props.label && label.id });
      picker.configure({ accept: props.accept, multiple: props.multiple, disabled: props.disabled });
      if (followsServer() && !unanswered && !picker.isUploading) picker.show(props.value);
    },
  };
}
