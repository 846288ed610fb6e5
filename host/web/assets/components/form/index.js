/** @import { Address } from "../../protocol.js" */
/** @import { Field } from "./fields.js" */
/** @import { Drawing } from "../../renderer/part.js" */
import { Fields, isBusy } from "./fields.js";
import { actionButton, html, setAttributes, setText } from "../../renderer/dom.js";
import { Part } from "../../renderer/part.js";
import { isDoublePress } from "../../renderer/press-guard.js";
import { requestAndAnswer, wordsOf } from "../../renderer/questions.js";
import { reportFailure } from "../../renderer/view.js";

/**
 * It is no `form` element, because those are never submitted in an App's sandbox.
 * @param {Part} part @returns {Drawing}
 */
export function Form(part) {
  const fields = new Fields(part);
  const heading = html("div", { class: "box-title", role: "heading", "aria-level": 2 });
  const failure = html("p", { class: "notice form-failure", role: "alert", "data-level": "error" });
  const button = actionButton("", "primary", submit);
  const actions = html("div", { class: "actions" }, button);
  const element = html("div", { class: "tool-form weight-12", role: "form" });
  let isSent = false;

  async function submit() {
    if ((isSent && isDoublePress()) || !part.wants("submit")) return;
    const { operations, gestures } = part.view;
    const at = gestures.addressOf(part);
    setText(failure, "");
    operations.held.add(at);
    if (await uploadsArrive()) await send(at);
    operations.held.delete(at);
  }

  /** Gives whether each file that was on its way has arrived. */
  async function uploadsArrive() {
    const uploading = new Map(fields.all.filter(isBusy).map((field) => [field, JSON.stringify(field.save())]));
    for (const [field, before] of uploading) {
      await untilIdle(field);
      if (JSON.stringify(field.save()) !== before) continue;
      setText(failure, "A file was not uploaded, so nothing was sent.");
      return false;
    }
    return true;
  }

  /** @param {Address} at */
  async function send(at) {
    const { view } = part;
    const answers = fields.all.map((field) => field.answer());
    if (!answers.every((answer) => answer !== null)) return showProblems([]);
    isSent = true;
    view.sendDraft();
    const [event, restart] = [{ type: "submit" }, fields.watch()];
    const given = Object.fromEntries([...fields.emptied, ...answers.flat()]);
    const request = /** @type {const} */ ({ type: "event", at, event, arguments: given });
    const done = await requestAndAnswer(view.operations, request, view.typing.turnFor(part, event, {}), part.name);
    if (!done) return;
    if (done.result.success) {
      restart();
      const dialog = part.lineage().find(({ type }) => type === "Dialog");
      if (part.isAttached) dialog?.drawing.setValue?.(false);
    } else if (element.checkVisibility()) {
      const invalid = Object.entries(done.invalid ?? {});
      const marked = fields.all.flatMap((field) => field.mark(done.invalid ?? {}));
      const others = invalid.flatMap(([name, rule]) => (marked.includes(name) ? [] : `${wordsOf(name)}: ${rule}`));
      showProblems(invalid.length ? others : [done.result.error ?? "That did not work."]);
    } else {
      reportFailure(done);
    }
  }

  /** @param {string[]} problems Those that belong to no field. */
  function showProblems(problems) {
    const marked = /** @type {HTMLElement[]} */ ([...element.querySelectorAll("[aria-invalid]")]);
    const inSight = marked.find((control) => control.checkVisibility());
    const elsewhere = marked.length && !inSight ? ["A field that is out of sight needs correcting."] : [];
    setText(failure, [...problems, ...elsewhere].join("\n"));
    if (inSight) inSight.focus();
    else failure.scrollIntoView({ block: "nearest" });
  }

  element.addEventListener("input", () => (isSent = false));
  element.addEventListener("keydown", (event) => {
    if (!asksToSubmit(event, part)) return;
    event.preventDefault();
    button.click();
  });

  return {
    element,
    slot: element,
    control: element,
    head() {
      fields.update();
      return part.props.title ? [heading] : [];
    },
    tail() {
      const last = part.props.direction === "row" ? [actions, failure] : [failure, actions];
      return [...fields.generatedElements, ...last];
    },
    update({ title, label = "Submit", direction = "column", disabled }) {
      setText(heading, title);
      setText(button, label);
      setAttributes(element, { "aria-label": title || label, "data-direction": direction });
      button.ariaDisabled = disabled ? "true" : null;
    },
    settle: () => element.classList.toggle("form", fields.generatedElements.length > 0),
  };
}

/**
 * Enter in a one-line field, or Ctrl+Enter in any, unless that field has its own use for it.
 * @param {KeyboardEvent} event @param {Part} form
 */
function asksToSubmit({ key, target, shiftKey, ctrlKey, metaKey, isComposing, defaultPrevented }, form) {
  const owner = Part.around(target);
  if (key !== "Enter" || isComposing || defaultPrevented || !owner) return false;
  if (owner !== form && owner.props.events?.some((type) => /^(submit|key)/.test(type))) return false;
  if (ctrlKey || metaKey) return true;
  if (owner !== form && owner.type !== "Input" && !owner.form) return false;
  if (target instanceof HTMLTextAreaElement) return Boolean(target.enterKeyHint) && !shiftKey;
  return target instanceof HTMLInputElement && target.type !== "file";
}

/** @param {Field} field @returns {Promise<void>} */
function untilIdle(field) {
  return new Promise((resolve) => {
    const check = () => {
      if (isBusy(field)) return;
      observer.disconnect();
      resolve();
    };
    const observer = new MutationObserver(check);
    observer.observe(field.element, { attributeFilter: ["aria-busy"], subtree: true });
    check();
  });
}
