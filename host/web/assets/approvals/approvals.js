/** @import { TokenWording } from "../page/sign-in.js" */
/** @import { Approval } from "./api.js" */
import { entryList } from "../page/entries.js";
import { PageShell } from "../page/shell.js";
import { watchSignIn } from "../page/sign-in.js";
import { arrange, html, setText } from "../renderer/dom.js";
import { NotAdmin, askApprovals, errorText, isUndecided } from "./api.js";
import { PendingCard, closedCard } from "./cards.js";
import { sayVisibly } from "./visible.js";

const APPROVALS_REFRESH_MS = 2000;
/** After requests have moved, a click that was meant for one must not approve another. */
const CARDS_SETTLE_MS = 700;
const MOST_CLOSED_CARDS = 100;

/** @type {TokenWording} */
const ADMIN_TOKEN = {
  label: "Admin token",
  lead: "This page needs the admin token.",
  hint: [
    "It is ",
    html("code", {}, "$NEXUS_ADMIN_TOKEN"),
    ", or the file ",
    html("code", {}, "admin-token"),
    " in the home.",
  ],
  misfit: "That is not this server's admin token.",
};

/** The requests that wait for a person, and those that did. */
export class ApprovalsPage {
  #shell;
  #problem = html("p", { id: "problem", class: "notice", "data-level": "error", role: "alert" });
  #outcome = html("p", { id: "outcome", class: "notice", "data-level": "success", role: "status" });
  #pendingTitle = html("h2", { id: "pending-title", tabindex: -1 }, "Pending");
  #pending = html("div", { id: "pending", class: "requests" });
  #none = html(
    "p",
    { class: "empty" },
    "No request is pending. ",
    html("code", {}, "nexus introspect"),
    " makes one, and so can an agent.",
  );
  #closedTitle = html("h2", { id: "closed-title" });
  #closed = entryList("requests", "", closedCard);
  #earlier = html("section", { id: "earlier", "aria-labelledby": "closed-title" }, this.#closedTitle);
  #queue = html("div", { hidden: true });

  /** By id. @type {Map<string, PendingCard>} */
  #cards = new Map();
  /**
   * The pending requests in full, and the ids of those that had been approved when they were read.
   * @type {{ approved: string, requests: Approval[] }}
   */
  #known = { approved: "", requests: [] };
  /** Only the latest refresh may change the page. */
  #latestRefresh = 0;
  #refreshTimer = 0;
  #settleTimer = 0;

  constructor() {
    const pending = [this.#pendingTitle, this.#outcome, this.#pending, this.#none];
    this.#closed.element.id = "closed";
    this.#earlier.append(this.#closed.element);
    this.#queue.append(html("section", { "aria-labelledby": "pending-title" }, ...pending), this.#earlier);
    this.#shell = new PageShell("", {
      content: [html("main", { class: "approvals" }, this.#problem, this.#queue)],
      forget: () => this.#cards.clear(),
      wording: ADMIN_TOKEN,
    });
    watchSignIn(() => this.#refresh());
    this.#refresh();
  }

  async #refresh() {
    clearTimeout(this.#refreshTimer);
    const own = ++this.#latestRefresh;
    const isLatest = () => own === this.#latestRefresh;
    try {
      const { approvals, viewer } = /** @type {{ approvals: Approval[], viewer: { name: string } }} */ (
        await askApprovals("")
      );
      const pending = await this.#readPending(approvals, isLatest);
      if (!isLatest()) return;
      const isBack = !this.#queue.isConnected;
      this.#shell.admit({ name: viewer.name, isSignedIn: true, isReadOnly: false });
      this.#shell.header.setConnection("Live");
      sayVisibly(this.#problem, "");
      this.#showPending(pending, isBack);
      this.#showClosed(approvals.filter((request) => !isUndecided(request)));
    } catch (error) {
      if (!isLatest()) return;
      if (error instanceof NotAdmin) {
        this.#shell.refuse(false);
        sayVisibly(this.#outcome, "");
        document.title = "Approvals";
      } else if (this.#queue.isConnected) {
        this.#shell.header.setConnection("Reconnecting…");
        sayVisibly(this.#problem, errorText(error));
      }
    }
    this.#refreshTimer = setTimeout(() => this.#refresh(), APPROVALS_REFRESH_MS);
  }

  /**
   * No request can be approved before all of it is on the page. They are read one at a time, as there may be hundreds.
   * What a request would replace changes with an approval, and a panel also with its file.
   * @param {Approval[]} all @param {() => boolean} isWanted
   */
  async #readPending(all, isWanted) {
    const approved = all.flatMap(({ id, status }) => (status === "approved" ? id : [])).join();
    const known = new Map(approved === this.#known.approved ? this.#known.requests.map((each) => [each.id, each]) : []);
    const requests = [];
    for (const { id, kind } of all.filter(isUndecided)) {
      if (!isWanted()) return [];
      const request = (kind !== "panel" && known.get(id)) || (await askApprovals(`/${encodeURIComponent(id)}`));
      requests.push(/** @type {Approval} */ (request));
    }
    this.#known = { approved, requests };
    return requests.filter(isUndecided);
  }

  /**
   * @param {Approval[]} requests Oldest first, so a new request comes below those that are being read.
   * @param {boolean} isBack Whether they take the place of the sign-in form.
   */
  #showPending(requests, isBack) {
    const [focused, before, earlier] = [document.activeElement, [...this.#pending.children], this.#cards];
    this.#cards = new Map(requests.map((request) => [request.id, earlier.get(request.id) ?? this.#newCard(request)]));
    const changed = requests.filter((request) => this.#cards.get(request.id)?.update(request));
    const elements = Array.from(this.#cards.values(), (card) => card.element);
    arrange(this.#pending, elements);
    if (isBack || changed.length || before.some((element, at) => element !== elements[at])) this.#settle();

    this.#queue.hidden = false;
    this.#none.hidden = requests.length > 0;
    document.title = requests.length ? `(${requests.length}) Approvals` : "Approvals";
    if (isBack || !focused?.isConnected) this.#pendingTitle.focus();
  }

  /** @param {Approval[]} requests */
  #showClosed(requests) {
    const timeOf = (/** @type {Approval} */ request) => Date.parse(request.decided_at ?? request.requested_at);
    this.#closed.show(requests.toSorted((ours, theirs) => timeOf(theirs) - timeOf(ours)).slice(0, MOST_CLOSED_CARDS));
    this.#earlier.hidden = !requests.length;
    const isCut = requests.length > MOST_CLOSED_CARDS;
    setText(this.#closedTitle, isCut ? `Earlier: the latest ${MOST_CLOSED_CARDS}` : "Earlier");
  }

  /** @param {Approval} request */
  #newCard(request) {
    const card = new PendingCard(request, async (outcome) => {
      if (outcome) {
        // The text pushes the cards down.
        this.#settle();
        sayVisibly(this.#outcome, outcome, "success");
      }
      await this.#refresh();
      // It expired, or someone else was first.
      if (!outcome && !this.#cards.has(request.id)) sayVisibly(this.#outcome, card.failure.textContent, "error");
    });
    return card;
  }

  #settle() {
    const cards = [...this.#cards.values()];
    for (const card of cards) card.setDisabled(true);
    clearTimeout(this.#settleTimer);
    this.#settleTimer = setTimeout(() => cards.forEach((card) => card.setDisabled(false)), CARDS_SETTLE_MS);
  }
}
