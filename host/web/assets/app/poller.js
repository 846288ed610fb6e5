/** @import { AppReply, AppRequest, ToPage, ToServer } from "../protocol.js" */
/** @import { AppHost } from "./host.js" */
import { NOT_ANSWERED, failedDone } from "../renderer/operations.js";

const POLL_MS = { awaiting: 200, watched: 1000, failing: 3000, hidden: 10000 };

/**
 * @typedef {object} PollListener
 * @property {(message: ToPage) => void} received
 * @property {(reason: string) => void} failed
 * @property {() => void} cameIntoSight
 * @property {() => object | undefined} locals
 */

/** Stands in for the page's WebSocket. Hosts push nothing to an App, so it asks, one request at a time. */
export class Poller {
  /** @type {ToServer[]} */
  #outbox = [];
  /**
   * The operations that the session has yet to answer.
   * @type {Set<number>}
   */
  #awaited = new Set();
  /** @type {string | undefined} */
  #session;
  /** @type {Promise<void> | undefined} */
  #loop;
  #wake = () => {};
  #isStopping = false;
  #isIntersecting = true;
  #isServed = false;
  /**
   * It goes with each request until a served panel has had it. From then on it is among the locals.
   * @type {ToServer | undefined}
   */
  #show;
  #host;
  #listener;

  /** @param {AppHost} host @param {PollListener} listener */
  constructor(host, listener) {
    this.#host = host;
    this.#listener = listener;
    // A long conversation can hold many Apps, nearly all of them scrolled away.
    new IntersectionObserver((entries) => {
      this.#isIntersecting = entries[entries.length - 1].isIntersecting;
      this.#noticeSight();
    }).observe(document.documentElement);
    document.addEventListener("visibilitychange", () => this.#noticeSight());
  }

  get isInSight() {
    return this.#isIntersecting && !document.hidden;
  }

  #noticeSight() {
    if (!this.isInSight) return;
    this.#wake();
    this.#listener.cameIntoSight();
  }

  /** @param {string} tool @param {unknown} value */
  show(tool, value) {
    this.#show = { type: "show", tool, value };
    this.#wake();
  }

  /** @param {string} panel */
  start(panel) {
    this.#loop ??= this.#run(panel);
  }

  /** Ends once all that is waiting has been sent. */
  async stop() {
    this.#isStopping = true;
    this.#wake();
    await this.#loop;
  }

  /** @param {ToServer} message */
  send(message) {
    this.#outbox.push(message);
    this.#wake();
  }

  /** @param {string} panel */
  async #run(panel) {
    while (!this.#isStopping || this.#outbox.length) {
      const pause = await this.#exchange(panel);
      if (this.#outbox.length || this.#isStopping) continue;
      await new Promise((resolve) => {
        this.#wake = () => resolve(undefined);
        setTimeout(resolve, pause);
      });
    }
  }

  /**
   * Gives how long to wait before the next.
   * @param {string} panel
   */
  async #exchange(panel) {
    const show = this.#show;
    const messages = [...(show ? [show] : []), ...this.#outbox.splice(0)];
    try {
      const reply = await this.#ask({ panel, session: this.#session, locals: this.#listener.locals(), messages });
      const lost = reply.session === this.#session ? [] : [...this.#awaited];
      this.#session = reply.session;
      for (const message of messages) if ("id" in message) this.#awaited.add(message.id);
      for (const message of [...reply.messages, ...lost.map((id) => failedDone(id, NOT_ANSWERED))]) {
        if (message.type === "done") this.#awaited.delete(message.id);
        if (message.type === "view" || message.type === "gone") this.#isServed = message.type === "view";
        this.#listener.received(message);
      }
      if (this.#show !== show) return 0;
      if (this.#isServed) this.#show = undefined;
    } catch (error) {
      // The lost reply may have held a patch, so only a new session can be trusted.
      this.#session = undefined;
      this.#outbox = [];
      this.#awaited.clear();
      this.#listener.failed(/** @type {Error} */ (error).message);
      return POLL_MS.failing;
    }
    if (this.#awaited.size) return POLL_MS.awaiting;
    return this.isInSight ? POLL_MS.watched : POLL_MS.hidden;
  }

  /** @param {AppRequest} request @returns {Promise<AppReply>} */
  async #ask(request) {
    const result = await this.#host.request("tools/call", { name: "nexus_view", arguments: request });
    const outcome = resultObject(result);
    if (!outcome.value) throw new Error(outcome.error);
    return outcome.value;
  }
}

/**
 * Some hosts pass on only the text, which holds the same JSON.
 * @param {any} result Of a tool.
 */
export function resultObject({ structuredContent, content }) {
  const text = content?.[0]?.text;
  try {
    return structuredContent ?? JSON.parse(text) ?? {};
  } catch {
    return { error: text };
  }
}
