// The frame's sandbox and policy stop requests, but browsers apply neither to WebRTC.

/**
 * Runs an expression as the last inline script that this document will allow, and gives its value.
 * @param {string} expression @returns {Promise<any>}
 */
export function runConfined(expression) {
  for (const name of Object.getOwnPropertyNames(window)) {
    if (/^(webkit|moz)?RTC/.test(name)) Reflect.deleteProperty(window, name);
  }
  return new Promise((resolve, reject) => {
    const fail = (/** @type {ErrorEvent} */ event) => reject(event.error ?? new Error(event.message));
    const script = Object.assign(document.createElement("script"), {
      // The call comes before its argument is evaluated, and so before any code of the author's.
      textContent: `document.currentScript.begin()(\n${expression}\n)`,
      begin: () => (forbidScripts(), resolve),
    });
    addEventListener("error", fail);
    document.head.append(script);
    removeEventListener("error", fail);
    script.remove();
    reject(new Error("scripts are not allowed here."));
  });
}

/** A nested `srcdoc` frame would have WebRTC again. It inherits this, which cannot be taken back, and so runs nothing. */
function forbidScripts() {
  const policy = { httpEquiv: "Content-Security-Policy", content: "script-src 'unsafe-eval'" };
  document.head.append(Object.assign(document.createElement("meta"), policy));
}
