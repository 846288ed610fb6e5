// Runs the app's functions for the handlers that call them.

import { AsyncLocalStorage } from "node:async_hooks";

/** @import { ExtensionContext, HostOptions } from "./types.js" */
/** @typedef {{ extension: string, method: string, arguments: never[], context: Omit<ExtensionContext, "signal"> }} ExtensionCall */

/** @type {AsyncLocalStorage<ExtensionContext>} */
const contexts = new AsyncLocalStorage();

/** Says which panel and which caller the running extension function serves. Elsewhere it throws. */
export function extensionContext() {
  const context = contexts.getStore();
  if (!context) throw new Error("extensionContext() works only inside a function of an extension");
  return context;
}

/**
 * @param {NonNullable<HostOptions["extensions"]>} extensions
 * @param {ExtensionCall} call
 * @param {AbortSignal} signal
 */
export async function runExtension(extensions, call, signal) {
  return contexts.run({ ...call.context, signal }, () => extensions[call.extension][call.method](...call.arguments));
}
