// Tokens in the shapes that hosted issuers document, signed by the stand-in.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ERAS, Issuer, PANELS, counter, newNode } from "./support.js";

const CLIENT = "6e74172b-be56-4843-9ff4-e66a39bb12e3";

/** Gives a function from claims to the panels that they open, or to the status of their refusal. */
async function start(t, settings, scopes) {
  const node = newNode(t);
  const issuer = await Issuer.start(node);
  const table = Object.entries(scopes).map(([scope, id]) => `"${scope}" = { allow = ["${id}__*"] }\n`);
  node.configure({}, `[oauth]\nissuer = "${issuer.url}"\n${settings}\n[oauth.scopes]\n${table.join("")}`);
  await node.up();
  return async (claims) => {
    const token = await issuer.sign({ aud: CLIENT, scope: undefined, ...claims });
    const status = await node.status("/metrics", token);
    if (status !== 200) return status;
    const names = await (await node.as(token, ERAS.modern)).names();
    return Object.keys(PANELS).map((file) => file.replace(".nxml", "")).filter((id) => names.includes(`${id}__add`));
  };
}

const ENTRA = { "api://nexus/Count.Write": "open", "https://tools.test/mcp/Mine.Write": "mine", "Vault.All": "vault" };

test("Entra names a user's scopes without their prefix, and gives an app roles", async (t) => {
  const opens = await start(t, `audience = "${CLIENT}"`, ENTRA);
  const access = { ver: "2.0", azp: "a-client" };
  assert.deepEqual(await opens({ ...access, scp: "Count.Write Mine.Write" }), ["open", "mine"]);
  assert.deepEqual(await opens({ ...access, roles: ["Vault.All"] }), ["vault"]);
  assert.deepEqual(await opens({ ver: "1.0", appid: "a-client", roles: ["Vault.All"] }), ["vault"]);
  assert.deepEqual(await opens({ ...access, scp: "Count.Write", roles: ["Vault.All"] }), ["open"]);
  assert.equal(await opens({ ...access, scp: "Write" }), 403);
});

for (const [name, settings] of [["by default", ""], ["when users' roles count", 'scope_claims = ["roles"]']]) {
  test(`Entra's ID token opens nothing ${name}`, async (t) => {
    const opens = await start(t, `audience = "${CLIENT}"\n${settings}`, ENTRA);
    for (const nonce of ["a-nonce", undefined]) {
      const outcome = await opens({ ver: "2.0", tid: "a-tenant", roles: ["Vault.All"], nonce });
      assert.ok([401, 403].includes(outcome), `it opened ${outcome}`);
    }
  });
}

test("Cognito's access token names its client in place of an audience", async (t) => {
  const opens = await start(t, `audience = "${CLIENT}"\nscope_claims = ["cognito:groups"]`, { "nexus/count": "open", keepers: "vault" });
  const access = { aud: undefined, token_use: "access", client_id: CLIENT, scope: "nexus/count" };
  assert.deepEqual(await opens({ ...access, "cognito:groups": ["keepers"] }), ["open", "vault"]);
  assert.equal(await opens({ ...access, scope: "count" }), 403);
  assert.equal(await opens({ ...access, client_id: "another" }), 401);
  assert.equal(await opens({ ...access, aud: "https://other.test" }), 401);
  assert.equal(await opens({ token_use: "id", "cognito:groups": ["keepers"] }), 401);
});

test("Keycloak's roles count where scope_claims names them", async (t) => {
  const opens = await start(t, `audience = "${CLIENT}"\nscope_claims = ["realm_access.roles"]`, { counter: "open", keeper: "vault" });
  const roles = { realm_access: { roles: ["offline_access", "counter"] }, resource_access: { account: { roles: ["keeper"] } } };
  assert.deepEqual(await opens({ typ: "Bearer", aud: [CLIENT, "account"], scope: "openid profile", ...roles }), ["open"]);
  for (const typ of ["ID", "Refresh"]) assert.equal(await opens({ typ, ...roles }), 401, typ);
});

test("a claim's name may have dots, and its values may be an object's keys", async (t) => {
  const names = ["https://tools.test/groups", "urn:zitadel:iam:org:project:roles"];
  const opens = await start(t, `audience = "${CLIENT}"\nscope_claims = ${JSON.stringify(names)}`, { counter: "open", keeper: "vault" });
  assert.deepEqual(await opens({ [names[0]]: ["counter"], [names[1]]: { keeper: { 1: "tools.test" } } }), ["open", "vault"]);
});

test("a token's roles open the tools that ask for them", async (t) => {
  const logic = '<Tool name="close" roles="staff" description="Closes."><Handler>return $caller.roles;</Handler></Tool>';
  const node = newNode(t, { files: { "open.nxml": counter("open", { logic }) } });
  const issuer = await Issuer.start(node);
  const settings = `audience = "${CLIENT}"\nrole_claims = ["groups"]\n[oauth.scopes]\nall = { allow = ["*"] }`;
  node.configure({}, `[oauth]\nissuer = "${issuer.url}"\n${settings}\n`);
  await node.up();
  for (const [groups, isStaff] of [[["staff"], true], [{ staff: {} }, true], [{ staff: false }, false], ["former staff", false]]) {
    const client = await node.as(await issuer.sign({ aud: CLIENT, scope: "all", groups }), ERAS.modern);
    assert.equal((await client.names()).some((name) => name.endsWith("close")), isStaff, JSON.stringify(groups));
  }
});

test("a group's name is not split into scopes at its spaces", async (t) => {
  const opens = await start(t, `audience = "${CLIENT}"\nscope_claims = ["groups"]`, { admins: "vault" });
  assert.deepEqual(await opens({ groups: ["admins"] }), ["vault"]);
  assert.equal(await opens({ groups: ["former admins"] }), 403);
});
