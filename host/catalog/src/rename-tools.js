// Added by Nexus, which lists some of this App's tools under other names.
(function (/** @type {[string, string][]} */ pairs) {
  const [names, host] = [new Map(pairs), window.parent];
  /** @param {any} message */
  const renamed = (message) =>
    message?.method === "tools/call" && names.has(message.params?.name)
      ? { ...message, params: { ...message.params, name: names.get(message.params.name) } }
      : message;
  /** @type {(message: unknown, ...rest: any[]) => void} */
  const postMessage = (message, ...rest) => host.postMessage(renamed(message), ...rest);
  const standIn = { postMessage };
  Object.defineProperty(window, "parent", { value: standIn });
  // An App hears only its parent.
  const sourceOf = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "source")?.get;
  Object.defineProperty(MessageEvent.prototype, "source", {
    get() {
      const source = sourceOf?.call(this);
      return source === host ? standIn : source;
    },
  });
});
