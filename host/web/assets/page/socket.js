/** @import { ToPage, ToServer } from "../protocol.js" */

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3000;

/**
 * Keeps a WebSocket open for as long as the page is. Gives the function that sends; it drops what cannot go now.
 * @param {string} path
 * @param {{ opened(): void, received(message: ToPage): void, closed(): void }} listener
 * @returns {(message: ToServer) => void}
 */
export function keepConnected(path, listener) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  let delay = FIRST_RETRY_MS;
  let socket = connect();

  function connect() {
    const fresh = new WebSocket(url);
    fresh.addEventListener("open", () => listener.opened());
    fresh.addEventListener("message", ({ data }) => {
      try {
        listener.received(JSON.parse(data));
        delay = FIRST_RETRY_MS;
      } catch (error) {
        // Later patches would build on one that was half applied. A new connection starts from the whole view.
        fresh.close();
        throw error;
      }
    });
    fresh.addEventListener("close", () => {
      listener.closed();
      setTimeout(() => (socket = connect()), delay);
      delay = Math.min(delay * 2, LONGEST_RETRY_MS);
    });
    return fresh;
  }

  return (message) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
}
