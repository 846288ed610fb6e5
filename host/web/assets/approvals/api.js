import { SERVER_PATIENCE_MS } from "../page/sign-in.js";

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
 * @property {string[]} [grants] Only if the command is confined.
 * @property {string[]} tools
 * @property {string[]} secrets
 * @property {string} requested_by
 * @property {boolean} is_requester_proven
 * @property {string} requested_at
 * @property {string} expires_at
 * @property {string} [decided_by]
 * @property {string} [decided_at]
 * @property {string} [reason]
 * @property {Definition[]} [definitions] Only in a pending request that was asked for by its id.
 * @property {string} [source] Likewise.
 * @property {string} [diff] Likewise, against the source of the panel, or the target of the server, that it replaces.
 * @property {string[]} [gains] Likewise, the grants that it has and what it would replace has not.
 * @property {string[]} [loses]
 * @property {string[]} [changed_tools] Likewise.
 * @property {string} [instructions] Likewise, what a server tells agents.
 * @property {{ warnings?: string[] }} [staged] Only in the answer to a verdict.
 */

export class NotAdmin extends Error {}

/** @param {string} path @param {object} [body] @returns {Promise<unknown>} */
export async function askApprovals(path, body) {
  // No other site can send this header, so with it the server takes the cookie for proof.
  const headers = { "x-nexus-page": "1", "content-type": "application/json" };
  // A verdict may take minutes, if a package has to be downloaded.
  const how = body
    ? { method: "POST", body: JSON.stringify(body) }
    : { signal: AbortSignal.timeout(SERVER_PATIENCE_MS) };
  const response = await fetch(`/v0.1/approvals${path}`, { headers, cache: "no-store", ...how }).catch(() => {
    throw new Error("The server does not answer. Is `nexus serve --http` still running?");
  });
  if ([401, 403].includes(response.status)) throw new NotAdmin("You were signed out, so nothing was done.");
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type")?.includes("json");
  const reason = isJson ? (await response.json()).error : await response.text();
  throw new Error(reason || `The server answered with the status ${response.status}.`);
}

/** @param {Approval} request */
export function isUndecided(request) {
  return request.status === "pending";
}

/** @param {unknown} error */
export function errorText(error) {
  return error instanceof Error ? error.message : String(error);
}
