// Signing in to servers, with a real authorisation server that rotates refresh tokens and ends a session at any reuse.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { statSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";

import Provider from "oidc-provider";

import { eventually } from "../harness/eventually.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { panel } from "./support.js";
import { AwkwardSite } from "./upstreams/awkward.js";

const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
const [ISSUER_KEY, ROBOT_KEY] = [newKey(), newKey()];
const MACHINE = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };

/** An issuer at which a person agrees to everything, and an MCP server and an API that take its tokens. */
async function startWorld(t) {
  const scratch = new Scratch(t);
  const world = { scratch, site: new AwkwardSite(), needed: "read", refused: new Set(), grants: [], isIssuerDown: false };
  const issuer = await scratch.mockServer(async (request, response) => {
    if (world.isIssuerDown) return response.writeHead(503).end();
    if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "ida", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource ?? origin, params.scope);
    return provider.interactionFinished(request, response, { login: { accountId: "ida" }, consent: { grantId: await grant.save() } });
  });
  const origin = await scratch.mockServer(async (request, response) => {
    if (request.url.startsWith("/.well-known/")) return response.end(JSON.stringify({ resource: `${origin}/mcp`, authorization_servers: [issuer] }));
    const sent = request.headers.authorization?.slice("Bearer ".length) ?? "";
    const token = !world.refused.has(sent) && ((await provider.AccessToken.find(sent)) ?? (await provider.ClientCredentials.find(sent)));
    const refuse = (status, error) => response.writeHead(status, { "www-authenticate": `Bearer error="${error}", scope="${world.needed}"` }).end();
    if (!token) return refuse(401, "invalid_token");
    if (!token.scopes.has(world.needed)) return refuse(403, "insufficient_scope");
    world.token = sent;
    return request.url === "/me" ? response.end(`${token.accountId ?? token.clientId} has ${sent}`) : world.site.handle(request, response);
  });
  const provider = new Provider(issuer, {
    jwks: { keys: [ISSUER_KEY.privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["the-key-of-tests"] },
    scopes: ["openid", "offline_access", "read", "write"],
    ttl: Object.fromEntries(["AccessToken", "ClientCredentials", "Grant", "Interaction", "RefreshToken", "Session"].map((kind) => [kind, 600])),
    findAccount: (_, accountId) => ({ accountId }),
    rotateRefreshToken: true,
    clients: [
      { client_id: "robot", client_secret: "s3cret +%", ...MACHINE },
      { client_id: "signer", token_endpoint_auth_method: "private_key_jwt", jwks: { keys: [ROBOT_KEY.publicKey.export({ format: "jwk" })] }, ...MACHINE },
      { client_id: "app", token_endpoint_auth_method: "none", redirect_uris: ["https://app.example/done"], grant_types: ["authorization_code", "refresh_token"] },
    ],
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { defaultResource: () => origin, getResourceServerInfo: () => ({ scope: "read write" }) },
    },
  });
  provider.on("grant.success", ({ oidc }) => world.grants.push(oidc.params.grant_type));
  return Object.assign(world, { issuer, origin, provider, url: `${origin}/mcp` });
}

/** Follows redirects with cookies, as a browser does, and gives the first address that is not the issuer's. */
async function browse(address) {
  const [{ origin }, cookies] = [new URL(address), new Map()];
  while (address.startsWith(origin)) {
    const response = await fetch(address, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const [pair] of response.headers.getSetCookie().map((cookie) => cookie.split(";"))) cookies.set(pair.split("=")[0], pair);
    address = new URL(response.headers.get("location") ?? assert.fail(await response.text()), origin).href;
  }
  return address;
}

/** `deliver` brings the last address to the command. Gives the page that was visited. */
async function login(scratch, args, deliver = (address) => fetch(address)) {
  const child = scratch.start({ command: NEXUS, args: ["server", "login", ...args], stdin: "pipe" });
  const { value: page } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  await deliver(await browse(page ?? assert.fail(child.log)), child);
  assert.equal((await child.closed)[0], 0, child.log);
  return new URL(page);
}

const paste = (address, child) => child.stdin.write(`not an address\n "${address}"\r\n`);

test("a running server says how to sign in, and follows the login, more scopes and the logout", async (t) => {
  const world = await startWorld(t);
  const { scratch, url } = world;
  scratch.configure({ far: { url } });
  const session = await scratch.serve(["--memory"]);
  assert.match(await session.failure("far__act"), /needs a sign-in; run `nexus server login far`/);
  const page = await login(scratch, ["far"], async (address) => (await fetch(new URL("?code=forged&state=x", address)), fetch(address)));
  assert.deepEqual([page.searchParams.get("resource"), page.searchParams.get("scope")], [url, "offline_access read"]);
  await session.lists(["far__act"]);
  await session.structured("far__act");
  assert.equal(statSync(scratch.path("nexus/state.db")).mode & 0o077, 0);

  world.needed = "write";
  assert.match(await session.failure("far__act"), /allows more \(write\); run `nexus server login far`.*did not run/);
  assert.equal((await login(scratch, ["far"], paste)).searchParams.get("scope"), "offline_access read write");
  await session.structured("far__act");

  await scratch.succeeds("server", "logout", "far");
  assert.match(await session.failure("far__act"), /needs a sign-in/);
  assert.equal(await world.provider.AccessToken.find(world.token), undefined, "it is revoked");
});

test("processes that all find their token refused refresh it once, and an outage ends no session", async (t) => {
  const world = await startWorld(t);
  world.scratch.configure({ far: { url: world.url } });
  await login(world.scratch, ["far"]);
  const sessions = await Promise.all([1, 2, 3].map(() => world.scratch.serve()));
  const callAll = () => Promise.all([...sessions, ...sessions].map((session) => session.structured("far__act")));
  for (let round = 0; round < 4; round++) {
    await callAll();
    assert.deepEqual(world.grants, ["authorization_code", ...Array(round).fill("refresh_token")]);
    world.refused.add(world.token);
  }
  assert.equal(world.site.calls.length, 4 * 6);
  world.isIssuerDown = true;
  assert.match(await sessions[0].failure("far__act"), /authorisation server answered with .*503/);
  world.isIssuerDown = false;
  await callAll();
});

test("other scopes in the config need another sign-in, which asks for no more", async (t) => {
  const { scratch, url } = await startWorld(t);
  scratch.configure({ far: { url } }, '[servers.far.oauth]\nscopes = ["read", "write"]\n');
  await login(scratch, ["far"]);
  scratch.edit("nexus/config.toml", ', "write"', "");
  await scratch.fails(["server", "check"], /needs a sign-in/);
  assert.equal((await login(scratch, ["far"])).searchParams.get("scope"), "offline_access read");
});

test("a token goes only to its own server, and never to a panel", async (t) => {
  const world = await startWorld(t);
  const { scratch, url } = world;
  const heard = [];
  const elsewhere = await scratch.mockServer((request, response) => (heard.push(request.headers.authorization), response.writeHead(401).end()));
  scratch.configure({ far: { url } });
  await login(scratch, ["far"]);
  scratch.write("nexus/panels/p.nxml", panel("p", { ask: "return (await $ext.mcp.call('far', 'act', $args)).structuredContent.arguments" }, '<Extension name="nexus.mcp"/>'));
  const session = await scratch.serve(["--allow-mcp", "far"]);
  await session.structured("far__act");
  assert.deepEqual(await session.value("p__ask", { echo: world.token }), { echo: "[secret]" });

  scratch.configure({ far: { url: elsewhere }, twin: { url } });
  const checked = await scratch.run("server", "check");
  assert.match(checked.stdout, /login far[^]*login twin/);
  assert.deepEqual([...new Set(heard)], [undefined]);
  assert.ok(!(checked.output + (await scratch.run("config", "show")).output).includes(world.token));
});

test("a given client id is kept, with a redirect that only a person can bring back", async (t) => {
  const { scratch, url } = await startWorld(t);
  scratch.configure({ far: { url } });
  await login(scratch, ["far", "--client-id", "app", "--redirect-uri", "https://app.example/done"], paste);
  assert.equal((await scratch.json("server", "info", "far")).oauth.client_id, "app");
  await scratch.succeeds("server", "check");
});

test("a machine signs in by itself, with a secret or a key, and asks for what it lacks", async (t) => {
  const world = await startWorld(t);
  const { scratch, url } = world;
  Object.assign(scratch.env, { SECRET: "s3cret +%", KEY: ROBOT_KEY.privateKey.export({ format: "pem", type: "pkcs8" }) });
  scratch.configure({ keyed: { url, oauth: { grant: "client_credentials", client_id: "signer", private_key: "${KEY}" } } });
  await scratch.succeeds("server", "add", "far", "--url", url, "--client-credentials", "--client-id", "robot", "--client-secret", "${SECRET}");
  const session = await scratch.serve();
  for (world.needed of ["read", "write"]) for (const name of ["far", "keyed"]) await session.structured(`${name}__act`);
  assert.equal(world.grants.length, 4);

  scratch.configure({ far: { url, oauth: { grant: "client_credentials", client_id: "robot", client_secret: "wrong-secret", issuer: "https://other.example" } } });
  await scratch.fails(["server", "login", "far"], /check the `issuer`/);
  assert.doesNotMatch((await scratch.succeeds("server", "info", "far")).stdout, /wrong-secret/);
});

test("a server that is not set up yet can be signed in to, introspected and approved", async (t) => {
  const { scratch, url } = await startWorld(t);
  await scratch.fails(["introspect", url, "--name", "far"], new RegExp(`nexus server login far --url '${url}'`));
  await login(scratch, ["far", "--url", url]);
  await scratch.succeeds("approvals", "approve", (await scratch.json("introspect", url, "--name", "far")).approval_id);
  await (await scratch.serve()).structured("far__act");
});

test("an approved API signs in as its spec says", async (t) => {
  const world = await startWorld(t);
  const { scratch, origin, issuer } = world;
  const spec = scratch.write("project/api.json", {
    openapi: "3.0.3",
    info: { title: "People", version: "1" },
    servers: [{ url: origin }],
    paths: { "/me": { get: { operationId: "me", security: [{ people: ["read"] }], responses: {} } } },
    components: { securitySchemes: { people: { type: "openIdConnect", openIdConnectUrl: `${issuer}/.well-known/openid-configuration` } } },
  });
  await scratch.succeeds("approvals", "approve", (await scratch.json("introspect", spec)).approval_id);
  const session = await scratch.serve();
  assert.match(await session.failure("people__me", {}, "PERMISSION_DENIED"), /nexus server login people/);
  await login(scratch, ["people"]);
  const me = async () => assert.equal((await session.call("people__me")).content[0].text, "ida has [secret]");
  await me();
  world.refused.add(world.token);
  await eventually(me);
  assert.deepEqual(world.grants, ["authorization_code", "refresh_token"]);
});
