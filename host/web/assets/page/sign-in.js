import { actionButton, html, newElementId, setText } from "../renderer/dom.js";
import { showToast } from "../renderer/toasts.js";

/** A server that has said nothing for this long is taken for lost. It is more than two heartbeats. */
export const SERVER_PATIENCE_MS = 8000;

/** All tabs of a browser share one sign-in, so each tells the others when it changes it. */
const signInChannel = new BroadcastChannel("nexus-sign-in");

/**
 * Calls `check` whenever the sign-in may have changed. The server's own form tells nobody, hence the visibility.
 * @param {() => void} check
 */
export function watchSignIn(check) {
  signInChannel.addEventListener("message", check);
  document.addEventListener("visibilitychange", () => document.hidden || check());
}

/**
 * Signs in, or out if there is no token. Gives the reason if that fails.
 * @param {string} base @param {{ token?: string }} fields
 */
async function postSignIn(base, fields) {
  const response = await fetch(`${base}/sign-in`, {
    method: "POST",
    body: new URLSearchParams(fields),
    redirect: "manual",
    signal: AbortSignal.timeout(SERVER_PATIENCE_MS),
  }).catch(() => null);
  if (response?.type !== "opaqueredirect") return signInFailure(response);
  signInChannel.postMessage(null);
  // A channel does not hear itself.
  signInChannel.dispatchEvent(new Event("message"));
  return "";
}

/** @param {Response | null} response */
function signInFailure(response) {
  if (!response) return "The server does not answer. Try again in a moment.";
  if (response.status === 401) return "That token is unknown, expired or revoked.";
  if (response.status === 429) return `Too many wrong tokens. Try again in ${response.headers.get("retry-after")} s.`;
  return `The server answered with the status ${response.status}. Try reloading the page.`;
}

/** @param {string} base */
export function signOutButton(base) {
  return actionButton("Sign out", "ghost", async () => {
    const failure = await postSignIn(base, {});
    if (failure) showToast(`You may still be signed in. ${failure}`, "error");
  });
}

/** @typedef {{ label: string, lead: string, hint: (string | Node)[], misfit: string }} TokenWording */

/** Asks for a token without leaving the page, which would lose what was typed on it. */
export class SignInForm {
  #heading = html("h2", { id: newElementId(), tabindex: -1 }, "Sign in");
  #token = html("input", { id: newElementId(), class: "input", type: "password", name: "token", required: true });
  #failure = html("p", { class: "failure", role: "alert" });
  #submit = html("button", { class: "button" }, "Sign in");
  #signOut;
  #misfit;
  /** Whether the server has taken a token since the page was last refused. */
  #wasAccepted = false;

  /** @param {string} base @param {TokenWording} wording */
  constructor(base, { label, lead, hint, misfit }) {
    const help = html("p", { id: newElementId(), class: "hint" }, ...hint);
    this.#misfit = misfit;
    this.#signOut = signOutButton(base);
    this.#signOut.hidden = true;
    this.#token.autocomplete = "current-password";
    this.#token.setAttribute("aria-describedby", help.id);
    const form = html(
      "form",
      { class: "box form", "aria-labelledby": this.#heading.id },
      this.#heading,
      html("p", {}, lead),
      html("div", { class: "field" }, html("label", { for: this.#token.id }, label), this.#token, help, this.#failure),
      html("div", { class: "actions" }, this.#signOut, this.#submit),
    );
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#submit.ariaBusy) this.#signIn(base);
    });
    this.element = html("main", { class: "sign-in" }, form);
  }

  /** @param {boolean} isInterruption Keys that were meant for the page must not end up in the token. */
  focus(isInterruption) {
    (isInterruption ? this.#heading : this.#token).focus();
  }

  /** @param {boolean} hasToken Whether the refusal is known to be of a good token, which is for other pages. */
  showRefusal(hasToken) {
    if (hasToken === this.#signOut.hidden || this.#wasAccepted) {
      setText(this.#failure, hasToken || this.#wasAccepted ? this.#misfit : "");
    }
    this.#signOut.hidden = !hasToken;
    this.#wasAccepted = false;
  }

  reset() {
    this.#wasAccepted = false;
    this.#signOut.hidden = true;
    this.#token.value = "";
    setText(this.#failure, "");
  }

  /** @param {string} base */
  async #signIn(base) {
    this.#submit.ariaBusy = "true";
    setText(this.#failure, "");
    const failure = await postSignIn(base, { token: this.#token.value.trim() });
    this.#submit.ariaBusy = null;
    this.#wasAccepted = !failure;
    setText(this.#failure, failure);
    if (failure) this.#token.select();
    else this.#token.value = "";
  }
}
