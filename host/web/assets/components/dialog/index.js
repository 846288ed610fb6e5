/** @import { Drawing, Part } from "../../renderer/part.js" */
import { closeModal, dismissOnBackdrop, showModal } from "./modal.js";
import { actionButton, arrange, html, setAttributes, setText } from "../../renderer/dom.js";
import { icon } from "../../renderer/icons.js";
import { wasCutOff } from "../../renderer/operations.js";
import { reportFailure } from "../../renderer/view.js";

/** @param {Part} part @returns {Drawing} */
export function Dialog(part) {
  const opener = actionButton("", "primary", open);
  const closer = actionButton(icon("close"), "ghost", dismiss);
  const heading = html("h2");
  const body = html("div", { class: "dialog-body column" });
  const dialog = html("dialog", { class: "dialog view-dialog", tabindex: -1 }, heading, closer, body);
  const element = html("div", { class: "dialog-place weight-3" });
  /** Whether it is to be open. This runs ahead of the server, so that closing never waits. */
  let isWanted = false;
  let isShown = false;
  /** @type {unknown} */
  let followed;
  const isControlled = () => Boolean(part.props.bind) || "value" in part.props;
  const moves = new MutationObserver(draw);

  function draw() {
    // In a hidden tab it would block the page without being seen.
    isShown = isWanted && element.checkVisibility();
    if (isShown) {
      showModal(dialog);
      moves.observe(part.view.element, { childList: true, subtree: true });
    } else {
      closeModal(dialog);
      moves.disconnect();
    }
  }

  /** @param {boolean} wanted */
  function want(wanted) {
    isWanted = wanted;
    draw();
  }

  /** @param {boolean} value */
  function store(value) {
    return part.view.operations.request({ type: "input", at: part.address(), value }).then(reportFailure);
  }

  function open() {
    if (!isControlled() || part.props.value === true) want(true);
    else if (part.props.bind) return store(true);
  }

  async function dismiss() {
    if (!isWanted) return;
    const { view, props } = part;
    view.sendDraft();
    want(false);
    if (props.disabled) return;
    const answers = await Promise.all([
      props.bind ? store(false) : null,
      part.wants("close") ? view.fire(part, part.address(), { type: "close" }) : null,
    ]);
    // The panel may refuse to close it.
    if (part.props.value === true && answers.some((done) => done && !wasCutOff(done))) want(true);
  }

  setAttributes(opener, { "aria-haspopup": "dialog" });
  setAttributes(closer, { "aria-label": "Close" });
  dismissOnBackdrop(dialog, dismiss);
  dialog.addEventListener("cancel", (event) => {
    // A file picker's `cancel` bubbles.
    if (event.target !== dialog) return;
    event.preventDefault();
    dismiss();
  });
  // It has a size just while it is in the document and not hidden.
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);

  return {
    element,
    slot: body,
    get control() {
      return isShown ? dialog : part.props.label ? opener : element;
    },
    setValue: (value) => (value ? open() : dismiss()),
    update({ title, label, variant = "primary", value, bind, disabled }) {
      setText(opener, label);
      setText(heading, title || label);
      setAttributes(opener, { "data-variant": variant, "aria-disabled": bind && disabled && !value && "true" });
      setAttributes(dialog, { "aria-label": title || label || "Dialog" });
      heading.hidden = !heading.textContent;
      arrange(element, label ? [opener, dialog] : [dialog]);
      if (value === followed) return;
      followed = value;
      isWanted = value === true;
      // By then its children are in place.
      queueMicrotask(draw);
    },
  };
}
