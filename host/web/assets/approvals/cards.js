/** @import { Approval } from "./api.js" */
import { html } from "../renderer/dom.js";
import { askApprovals, errorText } from "./api.js";
import { REQUEST_LEVELS, folded, requestFacts, requestTitle, riskBadge } from "./facts.js";
import { sayVisibly, visible } from "./visible.js";

/** A request that waits for a verdict. */
export class PendingCard {
  /** Why the last verdict failed. */
  failure = html("p", { class: "notice", "data-level": "error", role: "alert" });

  #request;
  #decided;
  #title;
  #description = html("div");
  #reject = html("button", { class: "button", "data-variant": "secondary" }, "Reject");
  #approve = html("button", { class: "button", type: "button" }, "Approve");

  /**
   * @param {Approval} request
   * @param {(outcome: string) => void} decided Called after each verdict, with no text if it failed.
   */
  constructor(request, decided) {
    this.#request = request;
    this.#decided = decided;
    this.#title = html("h3", { id: `title-${request.id}` });
    const reason = html("input", { id: `reason-${request.id}`, class: "input", maxlength: 1000, autocomplete: "off" });
    const label = html("label", { for: reason.id, "data-optional": true }, "Reason for rejecting");
    const field = html("div", { class: "field" }, label, reason);
    const form = html("form", { class: "verdict" }, field, this.#reject, this.#approve);
    this.#approve.addEventListener("click", () => this.#decide(this.#approve, "approve", {}));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#decide(this.#reject, "reject", { reason: reason.value.trim() });
    });
    const attributes = { class: "card", "aria-labelledby": this.#title.id };
    this.element = html("article", attributes, this.#description, this.failure, form);
    this.#describe();
  }

  /**
   * A request stays the same, but what it would replace may not. Gives whether the card has changed.
   * @param {Approval} request
   */
  update(request) {
    if (request === this.#request || JSON.stringify(request) === JSON.stringify(this.#request)) return false;
    this.#request = request;
    this.#describe();
    return true;
  }

  /** @param {boolean} isDisabled */
  setDisabled(isDisabled) {
    this.#approve.ariaDisabled = this.#reject.ariaDisabled = isDisabled ? "true" : null;
  }

  #describe() {
    this.#title.replaceChildren(visible(requestTitle(this.#request)));
    const heading = html("div", { class: "request-title" }, this.#title, riskBadge(this.#request));
    this.#description.replaceChildren(heading, requestFacts(this.#request));
  }

  /** @param {HTMLElement} button @param {"approve" | "reject"} verdict @param {object} body */
  async #decide(button, verdict, body) {
    if (button.ariaDisabled || this.#approve.ariaBusy || this.#reject.ariaBusy) return;
    const [path, title] = [`/${encodeURIComponent(this.#request.id)}/${verdict}`, requestTitle(this.#request)];
    button.ariaBusy = "true";
    sayVisibly(this.failure, "");
    try {
      const { status, staged } = /** @type {Approval} */ (await askApprovals(path, body));
      const next = staged ? ["What it found is a new request.", ...(staged.warnings ?? [])] : [];
      this.#decided([`${title}: ${status}.`, ...next].join("\n"));
    } catch (error) {
      sayVisibly(this.failure, errorText(error));
      button.ariaBusy = null;
      this.#decided("");
    }
  }
}

/** @param {Approval} request */
export function closedCard(request) {
  const level = REQUEST_LEVELS[request.status] ?? "debug";
  const status = html("span", { class: "badge", "data-level": level }, request.status);
  const summary = html("summary", {}, visible(requestTitle(request)), " ", status);
  return folded({ class: "card" }, summary, () => requestFacts(request));
}
