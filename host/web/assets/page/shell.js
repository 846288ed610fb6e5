/** @import { Viewer } from "../protocol.js" */
/** @import { TokenWording } from "./sign-in.js" */
import { html } from "../renderer/dom.js";
import { guardPresses } from "../renderer/press-guard.js";
import { toastArea } from "../renderer/toasts.js";
import { pageHeader } from "./header.js";
import { SignInForm } from "./sign-in.js";

/** @type {TokenWording} */
const ANY_TOKEN = {
  label: "Token",
  lead: "You have been signed out, or your token has expired or been revoked.",
  hint: ["Whoever runs this server makes one with ", html("code", {}, "nexus token create"), "."],
  misfit: "The token that is signed in is not for this page. Sign in with another.",
};

/** What all pages share: the header, and below it either the page's content or, in its place, the sign-in form. */
export class PageShell {
  #content;
  #signIn;
  #forget;
  /** Whose the content is, also while it is out of the page. @type {string | undefined} */
  #owner;

  /**
   * @param {string} base
   * @param {object} page
   * @param {HTMLElement[]} page.content
   * @param {() => void} page.forget Drops all that the last viewer saw or typed.
   * @param {HTMLElement[]} [page.buttons] For the header.
   * @param {TokenWording} [page.wording]
   */
  constructor(base, { content, forget, buttons = [], wording = ANY_TOKEN }) {
    this.header = pageHeader(base, buttons);
    this.#content = html("div", {}, ...content);
    this.#signIn = new SignInForm(base, wording);
    this.#forget = forget;
    document.body.append(this.header.element, this.#content, toastArea);
    guardPresses();
  }

  /** @param {Viewer} viewer */
  admit(viewer) {
    if (this.#owner !== undefined && this.#owner !== viewer.name) this.#forget();
    this.#owner = viewer.name;
    this.header.setViewer(viewer);
    if (this.#content.isConnected) return;
    this.header.setConnection("Connecting…");
    this.#signIn.element.replaceWith(this.#content);
    this.#signIn.reset();
  }

  /** @param {boolean} hasToken Whether a good token is signed in, but one for other pages. */
  refuse(hasToken) {
    this.header.setViewer(null);
    this.header.setConnection(hasToken ? "No access" : "Signed out");
    this.#signIn.showRefusal(hasToken);
    if (!this.#content.isConnected) return;
    this.#content.replaceWith(this.#signIn.element);
    this.#signIn.focus(this.#owner !== undefined);
  }
}
