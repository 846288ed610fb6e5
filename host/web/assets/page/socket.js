/** @import { ToPage, ToServer } from "../protocol.js" */
import { SERVER_PATIENCE_MS, watchSignIn } from "./sign-in.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3000;
const LAST_CHANCE_MS = 500;
const SIGN_IN_ENDED = 4401;

/**
 * @typedef {object} ConnectionListener
 * @property {(message: ToPage) => void} received The first of each socket is `viewer`.
 * @property {() => void} lost The socket has ended, for whatever reason.
 * @property {(hasToken: boolean) => void} refused The page needs a sign-in, or another. Repeated while that lasts.
 */

/** Keeps a WebSocket open for as long as the page is, and the server lets it. */
export class PageConnection {
  #url;
  #listener;
  /** @type {WebSocket | null} */
  #socket = null;
  #retryMs = FIRST_RETRY_MS;
  #patienceMs = SERVER_PATIENCE_MS;
  #retryTimer = 0;
  #silenceTimer = 0;
  /** Only the answer to the latest check counts, as the sign-in may have changed since the others. */
  #latestCheck = 0;

  /** @param {string} path @param {ConnectionListener} listener */
  constructor(path, listener) {
    this.#url = new URL(path, location.href);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    this.#listener = listener;
    this.#connect();
    watchSignIn(() => this.#check());
  }

  /** Drops what cannot go now. @param {ToServer} message */
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = ({ code }) => {
      this.#restart();
      if (code === SIGN_IN_ENDED) this.#listener.refused(false);
    };
    this.#awaitMessage();
  }

  /** @param {string} data */
  #receive(data) {
    try {
      /** @type {ToPage} */
      const message = JSON.parse(data);
      this.#listener.received(message);
      if (["view", "gone", "panels"].includes(message.type)) {
        this.#retryMs = FIRST_RETRY_MS;
        this.#patienceMs = SERVER_PATIENCE_MS;
      }
      this.#awaitMessage();
    } catch (error) {
      // Later patches would build on one that was half applied. A new connection starts from the whole view.
      this.#restart();
      throw error;
    }
  }

  /**
   * Hidden tabs get their timers late but their messages on time, so nothing here needs a timer to be punctual. A tab
   * that was frozen gets both at once, in any order, hence the last chance.
   */
  #awaitMessage() {
    const giveUp = () => {
      // A long view on a slow line looks like silence, and has to get through in the end.
      this.#patienceMs *= 2;
      this.#restart();
    };
    clearTimeout(this.#silenceTimer);
    this.#silenceTimer = setTimeout(() => (this.#silenceTimer = setTimeout(giveUp, LAST_CHANCE_MS)), this.#patienceMs);
  }

  /** Does not wait for the socket to close, which takes long if the server is silent. */
  #restart() {
    clearTimeout(this.#silenceTimer);
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.#check(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
    this.#listener.lost();
  }

  /** A browser does not tell why a socket was refused, so the page's own URL is asked first. */
  async #check() {
    clearTimeout(this.#retryTimer);
    const own = ++this.#latestCheck;
    const signal = AbortSignal.timeout(SERVER_PATIENCE_MS);
    const asked = fetch(location.href, { method: "HEAD", cache: "no-store", redirect: "manual", signal });
    const response = await asked.catch(() => null);
    if (own !== this.#latestCheck) return;
    if (response?.status === 401 || response?.status === 403) {
      this.#restart();
      this.#listener.refused(response.status === 403);
    } else if (!this.#socket) {
      if (response) this.#connect();
      else this.#restart();
    }
  }
}
