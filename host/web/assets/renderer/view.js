/** @import { Address, ControlEvent, Done, ToPage, ToServer } from "../protocol.js" */
import { runCommand } from "./commands.js";
import { askForArguments } from "./dialogs.js";
import { html, setText } from "./dom.js";
import { showEmitted } from "./emitted.js";
import { Gestures } from "./gestures.js";
import { Operations } from "./operations.js";
import { Part } from "./part.js";
import { requestAndAnswer } from "./questions.js";
import { onBreakpoint } from "./tailwind.js";
import { showToast } from "./toasts.js";

/** A live panel: it draws what the server sends, and sends what the person does. It knows no transport. */
export class View {
  source = "";
  /**
   * The page's local state, kept only to hand back after a reconnection.
   * @type {object | undefined}
   */
  locals;
  /**
   * Boxes whose children have changed.
   * @type {Set<Part>}
   */
  untidy = new Set();
  /**
   * Sends what is being typed now, without waiting for the pause.
   * @type {(() => void) | null}
   */
  sendDraft = null;

  #root;
  #busy = html("div", { class: "busy", role: "status" });
  /**
   * A control that had the focus when its row was redrawn.
   * @type {{ part: Part, address: Address } | null}
   */
  #displaced = null;

  /**
   * @param {(message: ToServer) => void} send
   * @param {(panel: string) => string | null} linkToPanel
   */
  constructor(send, linkToPanel) {
    this.send = send;
    this.linkToPanel = linkToPanel;
    this.operations = new Operations(send);
    this.element = html("div", { class: "view" }, this.#busy);
    this.gestures = new Gestures(this);
    this.#root = new Part({ type: "Column", props: { gap: "md" } }, null, this);
    this.element.append(/** @type {HTMLElement} */ (this.#root.widget.element));
    onBreakpoint(() => {
      for (const part of this.#root.walk()) if (part.props.className) part.setProps(part.props);
    });
  }

  /** @param {ToPage} message */
  receive(message) {
    switch (message.type) {
      case "view":
        this.source = message.source;
        this.#change(() => this.#root.become({ type: "Column", props: this.#root.props, children: [message.root] }));
        this.operations.resume();
        break;
      case "patch":
        this.#change(() => this.#root.children[0].patch(message.patch));
        break;
      case "done":
        this.operations.settle(message);
        if (message.renamed) this.#restoreFocus();
        break;
      case "status":
        setText(this.#busy, message.busy.length ? `Waiting for ${[...new Set(message.busy)].join(", ")}…` : "");
        break;
      case "locals":
        this.locals = message.locals;
        break;
      case "event":
        showEmitted(message.name, message.payload, this.linkToPanel);
        break;
      case "command": {
        const part = this.#find((part) => part.props.id === message.id);
        if (part) runCommand(part, message.command, message.arguments);
        break;
      }
      case "gone":
        this.suspend();
        break;
    }
  }

  /** For when the server cannot be reached. The next `view` message ends it. */
  suspend() {
    this.operations.suspend();
    setText(this.#busy, "");
  }

  /** @param {Address} at @param {unknown} value */
  async input(at, value) {
    this.sendDraft?.();
    return reportFailure(await this.operations.request({ type: "input", at, value }));
  }

  /**
   * Tells the server of an event, and asks the person for any arguments that its tool lacks, and its questions.
   * @param {Address} address @param {ControlEvent} event @param {() => boolean} [isWanted]
   */
  async fire(address, event, isWanted) {
    const at = { ...address };
    this.sendDraft?.();
    this.operations.held.add(at);
    const done = await requestAndAnswer(this.operations, { type: "event", at, event }, isWanted);
    if (done?.form) {
      await askForArguments(done.form, (answers) =>
        requestAndAnswer(this.operations, { type: "event", at, event, arguments: answers }),
      );
    } else {
      reportFailure(done);
    }
    this.operations.held.delete(at);
    return done;
  }

  /** @param {(part: Part) => boolean} test */
  #find(test) {
    for (const part of this.#root.walk()) if (test(part)) return part;
    return null;
  }

  /** @param {() => void} change */
  #change(change) {
    const part = Part.around(document.activeElement);
    const focused = part?.widget.control && { part, address: part.address() };
    change();
    for (const box of this.untidy) box.place();
    this.untidy.clear();
    if (focused && !focused.part.widget.element?.isConnected) {
      this.#forgetDisplaced();
      this.#displaced = focused;
      this.operations.held.add(focused.address);
      this.#restoreFocus();
    }
  }

  /** Puts the old control in the place of its successor, so that its text and cursor come along. */
  #restoreFocus() {
    if (!this.#displaced || document.activeElement !== document.body) return this.#forgetDisplaced();
    const { part, address } = this.#displaced;
    const successor = this.#find((other) => other.type === part.type && other.isAt(address));
    if (!successor?.parent) return;
    this.#forgetDisplaced();
    const { parent } = successor;
    this.#change(() => {
      parent.children[parent.children.indexOf(successor)] = part;
      part.parent = parent;
      part.become(successor);
      parent.invalidate();
    });
    part.widget.control?.focus({ preventScroll: true });
  }

  #forgetDisplaced() {
    if (this.#displaced) this.operations.held.delete(this.#displaced.address);
    this.#displaced = null;
  }
}

/** @param {Done | null} done */
export function reportFailure(done) {
  if (done && !done.result.success) showToast(done.result.error ?? "That did not work.", "error");
  return done;
}
