/** @import { Content } from "../renderer/dom.js" */
/** @import { Approval, Definition } from "./api.js" */
import { html } from "../renderer/dom.js";
import { isUndecided } from "./api.js";
import { UNSEEN, UNSEEN_IN_LINES, diffBlock, exactBlock, exactCode, visible } from "./visible.js";

/** @type {Record<string, string>} */
const REQUEST_TITLES = {
  introspection: "Look at",
  server: "Add the server",
  tools: "Accept changed tools of",
  secret: "Give a secret to",
  panel: "Add the panel",
};
/** @type {Record<string, string>} */
export const REQUEST_LEVELS = {
  low: "success",
  medium: "warn",
  high: "error",
  critical: "error",
  approved: "success",
  rejected: "error",
};

/** @param {Approval} request */
function isReplacement(request) {
  return request.diff !== undefined;
}

/** @param {Approval} request */
export function requestTitle(request) {
  const verb = isReplacement(request) ? `Replace the ${request.kind}` : (REQUEST_TITLES[request.kind] ?? request.kind);
  return `${verb} ${request.server_id}`;
}

/** @param {Approval} request */
export function riskBadge({ risk }) {
  const level = REQUEST_LEVELS[risk] ?? "error";
  return html("span", { class: "badge", "data-level": level, "data-risk": risk }, `${risk} risk`);
}

/** @param {Approval} request */
export function requestFacts(request) {
  const { command, target, definitions, source, diff, gains = [], loses = [] } = request;
  const { reason, decided_by: decider, decided_at: decidedAt } = request;
  const when = (/** @type {string} */ time) => new Date(time).toLocaleString();
  const doubt =
    !request.is_requester_proven &&
    html("p", { class: "unproven" }, "Not verified: this is only the name that the client gave itself.");
  /** @type {[string, Content][]} */
  const rows = [
    ["Risk", !isUndecided(request) && riskBadge(request)],
    ["Asked by", html("span", {}, visible(request.requested_by), `, ${when(request.requested_at)}`, doubt)],
    ["Reasons", bulletList(request.reasons, visible)],
    ["Gains", bulletList(gains, (grant) => html("ins", {}, exactCode(grant)))],
    ["Loses", bulletList(loses, (grant) => html("del", {}, exactCode(grant)))],
    ["Grants", isReplacement(request) && !gains.length && !loses.length && "The same as now."],
    ["Command", command && exactBlock(command)],
    ["Target", target && exactBlock(target)],
    ["Sandbox", request.grants && (bulletList(request.grants, exactCode) || "It is granted nothing.")],
    ["Hosts", bulletList(request.hosts, exactCode)],
    ["Secrets", bulletList(request.secrets, exactCode)],
    ["Tools", definitions?.length ? toolDefinitions(definitions) : bulletList(request.tools, exactCode)],
    ["Changed tools", bulletList(request.changed_tools ?? [], exactCode)],
    ["Instructions", request.instructions && exactBlock(request.instructions, UNSEEN_IN_LINES)],
    ["Changes", diff ? diffBlock(diff) : diff === "" && `The ${source ? "source" : "target"} is the same as now.`],
    ["Source", source && (isReplacement(request) ? foldedSource(source) : exactBlock(source, UNSEEN_IN_LINES))],
    ["Expires", (isUndecided(request) || request.status === "expired") && when(request.expires_at)],
    ["Decided by", decider && decidedAt && html("span", {}, visible(decider), `, ${when(decidedAt)}`)],
    ["Because", reason && visible(reason)],
    ["Request", exactCode(request.id)],
  ];
  const cells = rows.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : []));
  return html("dl", { class: "facts" }, ...cells);
}

/** @param {string} source */
function foldedSource(source) {
  const details = folded({}, html("summary", {}, "The whole new source"), () => exactBlock(source, UNSEEN_IN_LINES));
  details.open = UNSEEN_IN_LINES.test(source);
  return details;
}

/** Whole definitions, since a tool can address a model anywhere in its schema. @param {Definition[]} definitions */
function toolDefinitions(definitions) {
  const all = html("div");
  for (const definition of definitions) {
    const { name, description } = definition;
    const whole = () => exactBlock(JSON.stringify(definition, null, 2), UNSEEN_IN_LINES);
    const text = typeof description === "string" && html("p", {}, visible(description, UNSEEN_IN_LINES));
    const hint = html("span", { class: "hint" }, " definition");
    const details = folded({}, html("summary", {}, exactCode(String(name)), hint), whole);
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
export function folded(attributes, summary, content) {
  const details = html("details", attributes, summary);
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

/** @param {string[]} texts @param {(text: string) => Node} shown */
function bulletList(texts, shown) {
  return texts.length > 0 && html("ul", {}, ...texts.map((text) => html("li", {}, shown(text))));
}
