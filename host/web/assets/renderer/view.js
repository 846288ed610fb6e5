/** @import { Address, ControlEvent, Done, ToPage, ToServer, ViewNode } from "../protocol.js" */
/** @import { OperationRequest, Turn } from "./operations.js" */
/** @import { Platform } from "./platform.js" */
import { runCommand } from "./commands.js";
import { concealDialogs, discardDialogs, revealDialogs } from "./dialogs.js";
import { html, setText } from "./dom.js";
import { showEmitted } from "./emitted.js";
import { uploadThrough } from "./files.js";
import { FocusKeeper } from "./focus.js";
import { Gestures } from "./gestures.js";
import { Operations } from "./operations.js";
import { Part } from "./part.js";
import { Prompts } from "./prompts.js";
import { askForArguments, requestAndAnswer } from "./questions.js";
import { setRegion } from "./region.js";
import { formDrafts } from "./schema-form.js";
import { onBreakpoint } from "./tailwind.js";
import { showToast, toastArea } from "./toasts.js";
import { Typing } from "./typing.js";

/** A live panel: it draws what the server sends, and sends what the person does. It knows no transport. */
export class View {
  source = "";
  /** The id of the panel. */
  panel = "";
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
  typing = new Typing();

  #root;
  #busy = html("div", { class: "busy", role: "status" });
  #focus = new FocusKeeper(this);

  /**
   * @param {(message: ToServer) => void} send
   * @param {Platform} platform
   */
  constructor(send, platform) {
    this.send = send;
    this.platform = platform;
    this.prompts = new Prompts(platform);
    this.operations = new Operations(send, this.prompts);
    uploadThrough(this.operations);
    this.element = html("div", { class: "view" });
    this.gestures = new Gestures(this);
    this.#root = new Part({ type: "Column", props: { gap: "md" } }, null, this);
    onBreakpoint(() => {
      for (const part of this.#root.walk()) if (part.props.className) part.setProps(part.props);
    });
  }

  /** @param {ToPage} message */
  receive(message) {
    switch (message.type) {
      case "view":
        this.panel = message.panel.id;
        setRegion(message.region);
        this.#show(message.source, message.root);
        break;
      case "patch":
        this.change(() => this.#root.children[0].patch(message.patch));
        break;
      case "done":
        this.operations.settle(message);
        if (message.renamed) this.#focus.reclaim();
        break;
      case "status":
        setText(this.#busy, message.busy.length ? `Waiting for ${[...new Set(message.busy)].join(", ")}…` : "");
        break;
      case "locals":
        this.locals = message.locals;
        this.typing.clearings++;
        break;
      case "event":
        showEmitted(message.name, message.payload, this.platform.linkToPanel);
        break;
      case "command": {
        const part = this.find((part) => part.props.id === message.id);
        if (part) runCommand(part, message.command, message.arguments);
        break;
      }
      case "gone":
        this.#focus.remember();
        this.suspend();
        break;
    }
  }

  /** For when the server cannot be reached. The next `view` message ends it. */
  suspend() {
    this.operations.suspend();
    setText(this.#busy, "");
  }

  /** Takes everything out of the document, and keeps it for the next `view` message. */
  conceal() {
    this.sendDraft();
    this.suspend();
    concealDialogs();
    this.#focus.remember();
    this.element.replaceChildren();
    toastArea.replaceChildren();
  }

  /** Drops all that was shown to one person or typed by them, so that none of it reaches the next. */
  forget() {
    this.conceal();
    this.operations.clear();
    discardDialogs();
    formDrafts.clear();
    this.locals = undefined;
    this.typing = new Typing();
    this.#focus = new FocusKeeper(this);
    this.#root = new Part({ type: "Column", props: this.#root.props }, null, this);
  }

  /** Sends what is being typed now, without waiting for the pause. */
  sendDraft() {
    this.typing.sendDraft();
  }

  /**
   * Tells the server of an event, and asks the person for any arguments that its tool lacks, and its questions.
   * @param {Part} part @param {Address} address @param {ControlEvent} event @param {Turn} [turn]
   */
  async fire(part, address, event, turn = {}) {
    const at = { ...address };
    // Outer rows are left out, so that a half-written form follows a row that has moved to another list.
    const name = [part.props.identity, ...address.rows.slice(-1)].join("/");
    this.sendDraft();
    this.operations.held.add(at);
    const request = /** @type {const} */ ({ type: "event", at, event });
    /** @param {OperationRequest} sent @param {Turn} [own] */
    const call = async (sent, own) => {
      const answer = await requestAndAnswer(this.operations, sent, own, name);
      if (answer) part.drawing.answered?.(answer);
      return answer;
    };
    const done = await call(request, this.typing.turnFor(part, event, turn));
    if (done?.form) {
      await askForArguments(done.form, name, (answers) => call({ ...request, arguments: answers }));
    } else {
      reportFailure(done);
    }
    this.operations.held.delete(at);
    return done;
  }

  /** @param {(part: Part) => boolean} test */
  find(test) {
    for (const part of this.#root.walk()) if (test(part)) return part;
    return null;
  }

  /**
   * Changes the parts, and then brings the document and the focus into line.
   * @param {() => void} change
   */
  change(change) {
    this.#focus.keepThrough(() => {
      change();
      for (const box of this.untidy) box.place();
      this.untidy.clear();
    });
  }

  /** @param {string} source @param {ViewNode} root */
  #show(source, root) {
    const controls = new Map(this.#controls().map((part) => [part.name, part]));
    if (!this.element.firstChild)
      this.element.append(this.#busy, /** @type {HTMLElement} */ (this.#root.drawing.element));
    this.change(() => {
      if (source !== this.source) this.operations.follow(this.source, source, renumbering(this.#root, root));
      this.source = source;
      this.#root.become({ type: "Column", props: this.#root.props, children: [root] });
      // An edit may have moved a control into another box.
      for (const part of this.#controls()) {
        const earlier = controls.get(part.name);
        if (earlier && earlier !== part && part.props.identity) earlier.replace(part);
      }
    });
    this.#focus.recall();
    revealDialogs();
    this.operations.resume();
  }

  #controls() {
    return [...this.#root.walk()].filter((part) => part.drawing.control);
  }
}

/**
 * For each component of one view, the number that it has in the next.
 * @param {ViewNode} before @param {ViewNode} after
 */
function renumbering(before, after) {
  const [old, fresh] = [componentNumbers(before), componentNumbers(after)];
  return new Map([...old].map(([identity, number]) => [number, fresh.get(identity)]));
}

/** @param {ViewNode} node @param {Map<string, number>} numbers By identity. */
function componentNumbers({ props, children = [] }, numbers = new Map()) {
  if (props?.identity && props.component !== undefined) numbers.set(props.identity, props.component);
  for (const child of children) componentNumbers(child, numbers);
  return numbers;
}

/** @param {Done | null} done */
export function reportFailure(done) {
  if (done && !done.result.success) showToast(done.result.error ?? "That did not work.", "error");
  return done;
}
