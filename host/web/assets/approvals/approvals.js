// The approvals page. It is served as it is, without the renderer, so it imports nothing.
// Nearly all that a request says comes from strangers, and reaches the page only through `visible`.

/** @typedef {Node | string | false | undefined} Content */
/** @typedef {{ name?: unknown, description?: unknown }} Definition */
/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} status
 * @property {string} kind
 * @property {string} server_id
 * @property {string} risk
 * @property {string[]} reasons
 * @property {string} [command]
 * @property {string} [target]
 * @property {string[]} hosts
 * @property {string[]} tools
 * @property {string[]} secrets
 * @property {string} requested_by
 * @property {string} requested_at
 * @property {string} expires_at
 * @property {string} [decided_by]
 * @property {string} [decided_at]
 * @property {string} [reason]
 * @property {Definition[]} [definitions] Only in a pending request that was asked for by its id.
 * @property {string} [source] Likewise.
 * @property {{ warnings?: string[] }} [staged] Only in the answer to a verdict.
 */

const TOKEN_KEY = "nexus-admin-token";
const THEME_KEY = "nexus-theme";
const REFRESH_MS = 2000;
const READ_TIMEOUT_MS = 15_000;
/** After requests have moved, a click that was meant for one must not approve another. */
const SETTLE_MS = 700;
const MAX_CLOSED = 100;

/** @type {Record<string, string>} */
const TITLES = {
  introspection: "Look at",
  server: "Add the server",
  tools: "Accept changed tools of",
  secret: "Give a secret to",
  panel: "Add the panel",
};
/** @type {Record<string, string>} */
const LEVELS = {
  low: "success",
  medium: "warn",
  high: "error",
  critical: "error",
  approved: "success",
  rejected: "error",
};

/** Controls, bidi marks, odd spaces, and whatever else draws nothing. */
const UNSEEN = /((?:(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
const UNSEEN_IN_LINES = /((?:(?![ \t\n]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));

/** What is on the page, by id and status. A request changes in no other way. @type {Map<string, HTMLElement>} */
let cards = new Map();
let token = recall("sessionStorage", TOKEN_KEY);
/** Only the latest refresh may change the page. */
let latestRefresh = 0;
let refreshTimer = 0;
let settleTimer = 0;

class Unauthorized extends Error {}

/** @param {string} path @param {object} [body] @returns {Promise<unknown>} */
async function ask(path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  // A verdict may take minutes, if a package has to be downloaded.
  const how = body ? { method: "POST", body: JSON.stringify(body) } : { signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
  const response = await fetch(`/v0.1/approvals${path}`, { headers, cache: "no-store", ...how }).catch(() => {
    throw new Error("The server does not answer. Is `nexus serve --http` still running?");
  });
  if (response.status === 401) throw new Unauthorized("That is not this server's admin token.");
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type")?.includes("json");
  const reason = isJson ? (await response.json()).error : await response.text();
  throw new Error(reason || `The server answered with the status ${response.status}.`);
}

async function refresh() {
  clearTimeout(refreshTimer);
  const own = ++latestRefresh;
  try {
    const { approvals } = /** @type {{ approvals: Approval[] }} */ (await ask(""));
    // One at a time, as there may be hundreds. No request can be approved before all of it is on the page.
    for (const request of approvals) {
      if (own !== latestRefresh) return;
      if (!isPending(request) || cards.has(keyOf(request))) continue;
      Object.assign(request, await ask(`/${encodeURIComponent(request.id)}`));
    }
    if (own !== latestRefresh) return;
    remember("sessionStorage", TOKEN_KEY, token);
    show(approvals);
    say(byId("connection"), "Live", "success");
    say(byId("problem"), "");
  } catch (error) {
    if (own !== latestRefresh) return;
    if (error instanceof Unauthorized) return lock(error.message);
    say(byId("connection"), "Reconnecting…", "warn");
    say(byId("problem"), messageOf(error));
  }
  refreshTimer = setTimeout(refresh, REFRESH_MS);
}

/** Forgets the token, and all that it showed. @param {string} problem */
function lock(problem) {
  clearTimeout(refreshTimer);
  latestRefresh++;
  token = null;
  remember("sessionStorage", TOKEN_KEY, null);
  show([]);
  setLocked(true);
  say(byId("outcome"), "");
  say(byId("problem"), problem);
  tokenInput.focus();
}

/** @param {boolean} isLocked */
function setLocked(isLocked) {
  byId("unlock").hidden = !isLocked;
  for (const id of ["queue", "lock", "connection"]) byId(id).hidden = isLocked;
}

/** @param {Approval} request */
const isPending = (request) => request.status === "pending";
/** @param {Approval} request */
const keyOf = (request) => `${request.id} ${request.status}`;
/** @param {Approval} request */
const titleOf = (request) => `${TITLES[request.kind] ?? request.kind} ${request.server_id}`;
/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Approval[]} all Oldest first, so a new request comes below those that are being read. */
function show(all) {
  const timeOf = (/** @type {Approval} */ request) => Date.parse(request.decided_at ?? request.requested_at);
  const pending = all.filter(isPending);
  const closed = all.filter((request) => !isPending(request)).sort((ours, theirs) => timeOf(theirs) - timeOf(ours));
  const earlier = cards;
  cards = new Map();
  const cardOf = (/** @type {Approval} */ request) => {
    const card = earlier.get(keyOf(request)) ?? (isPending(request) ? pendingCard(request) : closedCard(request));
    cards.set(keyOf(request), card);
    return card;
  };

  const [focused, before] = [document.activeElement, [...byId("pending").children]];
  arrange(byId("pending"), pending.map(cardOf));
  arrange(byId("closed"), closed.slice(0, MAX_CLOSED).map(cardOf));
  if (before.some((card, at) => card !== byId("pending").children[at])) settle();

  byId("none").hidden = pending.length > 0;
  byId("earlier").hidden = closed.length === 0;
  say(byId("closed-title"), closed.length > MAX_CLOSED ? `Earlier: the latest ${MAX_CLOSED}` : "Earlier");
  document.title = pending.length ? `(${pending.length}) Approvals` : "Approvals";
  setLocked(false);
  if (focused && (!focused.isConnected || byId("unlock").contains(focused))) byId("pending-title").focus();
}

/** Cards that stay are not moved, so they keep the focus. @param {Element} parent @param {Element[]} wanted */
function arrange(parent, wanted) {
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((card, at) => card === parent.children[at] || parent.insertBefore(card, parent.children[at] ?? null));
}

function settle() {
  const buttons = byId("pending").querySelectorAll(".verdict > .button");
  for (const button of buttons) button.ariaDisabled = "true";
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => buttons.forEach((button) => (button.ariaDisabled = null)), SETTLE_MS);
}

/** @param {Approval} request */
function pendingCard(request) {
  const title = html("h3", { id: `title-${request.id}` }, visible(titleOf(request)));
  const failure = html("p", { class: "notice", "data-level": "error", role: "alert" });
  const reason = html("input", { id: `reason-${request.id}`, class: "input", maxlength: "1000", autocomplete: "off" });
  const label = html("label", { for: reason.id, "data-optional": "" }, "Reason for rejecting");
  const reject = html("button", { class: "button", "data-variant": "secondary" }, "Reject");
  const approve = html("button", { class: "button", type: "button" }, "Approve");
  const form = html("form", { class: "verdict" }, html("div", { class: "field" }, label, reason), reject, approve);

  /** @param {HTMLElement} button @param {"approve" | "reject"} verdict @param {object} body */
  async function decide(button, verdict, body) {
    if (button.ariaDisabled || approve.ariaBusy || reject.ariaBusy) return;
    button.ariaBusy = "true";
    say(failure, "");
    try {
      const decided = /** @type {Approval} */ (await ask(`/${encodeURIComponent(request.id)}/${verdict}`, body));
      const next = decided.staged ? ["What it found is a new request.", ...(decided.staged.warnings ?? [])] : [];
      if (token) say(byId("outcome"), [`${titleOf(request)}: ${decided.status}.`, ...next].join("\n"), "success");
    } catch (error) {
      say(failure, messageOf(error));
      button.ariaBusy = null;
    }
    if (!token) return;
    await refresh();
    // It expired, or someone else was first.
    if (token && failure.textContent && !failure.isConnected) say(byId("outcome"), failure.textContent, "error");
  }
  approve.addEventListener("click", () => decide(approve, "approve", {}));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    decide(reject, "reject", { reason: reason.value.trim() });
  });

  const heading = html("div", { class: "request-title" }, title, riskBadge(request));
  return html("article", { class: "card", "aria-labelledby": title.id }, heading, facts(request), failure, form);
}

/** @param {Approval} request */
function closedCard(request) {
  const status = html("span", { class: "badge", "data-level": LEVELS[request.status] ?? "debug" }, request.status);
  const summary = html("summary", {}, visible(titleOf(request)), " ", status);
  return folded({ class: "card" }, summary, () => facts(request));
}

/** @param {Approval} request */
function riskBadge({ risk }) {
  return html("span", { class: "badge", "data-level": LEVELS[risk] ?? "error", "data-risk": risk }, `${risk} risk`);
}

/** @param {Approval} request */
function facts(request) {
  const { command, target, source, reason, decided_by: decider, decided_at: decidedAt } = request;
  const when = (/** @type {string} */ time) => new Date(time).toLocaleString();
  /** @type {[string, Content][]} */
  const rows = [
    ["Risk", !isPending(request) && riskBadge(request)],
    ["Reasons", list(request.reasons, visible)],
    ["Command", command && exact(command)],
    ["Target", target && exact(target)],
    ["Hosts", list(request.hosts, code)],
    ["Secrets", list(request.secrets, code)],
    ["Tools", request.definitions?.length ? tools(request.definitions) : list(request.tools, code)],
    ["Source", source && exact(source, UNSEEN_IN_LINES)],
    ["Asked by", html("span", {}, visible(request.requested_by), `, ${when(request.requested_at)}`)],
    ["Expires", (isPending(request) || request.status === "expired") && when(request.expires_at)],
    ["Decided by", decider && decidedAt && html("span", {}, visible(decider), `, ${when(decidedAt)}`)],
    ["Because", reason && visible(reason)],
    ["Request", code(request.id)],
  ];
  const cells = rows.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : []));
  return html("dl", { class: "facts" }, ...cells);
}

/** Whole definitions, since a tool can address a model anywhere in its schema. @param {Definition[]} definitions */
function tools(definitions) {
  const all = html("div");
  for (const definition of definitions) {
    const { name, description } = definition;
    const whole = () => exact(JSON.stringify(definition, null, 2), UNSEEN_IN_LINES);
    const text = typeof description === "string" && html("p", {}, visible(description, UNSEEN_IN_LINES));
    const hint = html("span", { class: "hint" }, " definition");
    const details = folded({}, html("summary", {}, code(String(name)), hint), whole);
    // What is hidden in a schema must not be hidden twice.
    details.open = UNSEEN.test(JSON.stringify(definition));
    all.append(html("div", { class: "tool" }, details, text));
  }
  return all;
}

/**
 * Its content is made when it is first opened: an API may have thousands of tools.
 * @param {Record<string, string>} attributes @param {HTMLElement} summary @param {() => Node} content
 */
function folded(attributes, summary, content) {
  const details = html("details", attributes, summary);
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

/** @param {string[]} texts @param {(text: string) => Node} shown */
function list(texts, shown) {
  return texts.length > 0 && html("ul", {}, ...texts.map((text) => html("li", {}, shown(text))));
}

/** @param {string} text */
function code(text) {
  return html("code", {}, visible(text));
}

/** @param {string} text */
function exact(text, unseen = UNSEEN) {
  return html("pre", { class: "exact" }, visible(text, unseen));
}

/** Text, with the code point in place of each character that cannot be seen. @param {string} text */
function visible(text, unseen = UNSEEN) {
  /** @param {string} letter */
  const named = (letter) => `U+${letter.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const nodes = new DocumentFragment();
  for (const [at, piece] of text.split(unseen).entries()) {
    nodes.append(at % 2 ? html("mark", { class: "unseen" }, Array.from(piece, named).join(" ")) : piece);
  }
  return nodes;
}

/**
 * Leaves equal text alone, since writing it would make a live region speak again.
 * @param {HTMLElement} element @param {string} text @param {string} [level]
 */
function say(element, text, level) {
  const nodes = visible(text, UNSEEN_IN_LINES);
  if (level) element.dataset.level = level;
  if (element.textContent !== nodes.textContent) element.replaceChildren(...(text ? [nodes] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Content[]} content
 */
function html(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const piece of content) if (piece) element.append(piece);
  return element;
}

/**
 * Browsers that block cookies throw at the mere mention of storage.
 * @param {"localStorage" | "sessionStorage"} storage @param {string} key
 */
function recall(storage, key) {
  try {
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

/** @param {"localStorage" | "sessionStorage"} storage @param {string} key @param {string | null} value */
function remember(storage, key, value) {
  try {
    if (value === null) window[storage].removeItem(key);
    else window[storage].setItem(key, value);
  } catch {
    // Then it lasts as long as the page.
  }
}

/** The choice is shared with the other pages. Switching back to the system's theme forgets it. */
function followTheme() {
  const [button, systemIsDark] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
  let chosen = recall("localStorage", THEME_KEY);
  const other = () => ((chosen ?? systemTheme()) === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.dataset.theme = chosen ?? systemTheme();
    button.title = button.ariaLabel = `Switch to the ${other()} theme`;
  }
  button.addEventListener("click", () => {
    chosen = other() === systemTheme() ? null : other();
    remember("localStorage", THEME_KEY, chosen);
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}

followTheme();
byId("lock").addEventListener("click", () => lock(""));
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token = tokenInput.value.trim();
  tokenInput.value = "";
  // No header can carry other characters.
  if (/^[ -~]+$/.test(token)) refresh();
  else lock("That is not an admin token, which has only ASCII characters.");
});
if (token) refresh();
else lock("");
