// Tokens, and all the ways in that a limited one must find closed.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { finished } from "node:stream/promises";
import { after, test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { ADMIN } from "../harness/server.js";
import { ERAS, UPGRADE, counter, legacySession, modern, newNode, openPage, rpc } from "./support.js";

const relayed = newNode();
const node = newNode();
after(() => Promise.all([node.remove(), relayed.remove()]));
await relayed.up([], "ws/open.nxml");
node.configure({ far: { url: `${relayed.origin}/mcp` } });
await node.succeeds("server", "check");
const whole = await node.token("ann", "open__*");
const part = await node.token("bo", "open__add");
const reader = await node.token("cy", "open__*", "far__*", "--read-only");
await node.up(["--auth", "--author"]);
const admin = await node.as(ADMIN);
await admin.value("vault__add");

/** Why a call was refused, by a result's code or by JSON-RPC's. */
const refusal = (session, name, args) =>
  session.call(name, args).then(({ structuredContent }) => structuredContent.code ?? "it was allowed", ({ code }) => code);

test("create prints only the secret, which is stored nowhere", async (t) => {
  const own = newNode(t);
  assert.deepEqual(await own.json("token", "list"), []);
  const { stdout } = await own.succeeds("token", "create", "ann", "--allow", "a__*", "b__c", "--read-only", "--expires", "30d");
  assert.match(stdout, /^nxs_\S{32,}\n$/);
  const [{ created, expires, ...rest }] = await own.json("token", "list");
  assert.deepEqual(rest, { name: "ann", allow: ["a__*", "b__c"], read_only: true, roles: [] });
  assert.equal(Math.round((Date.parse(expires) - Date.parse(created)) / 86_400_000), 30);
  for (const name of readdirSync(own.path("nexus")).filter((name) => name.startsWith("state.db"))) {
    assert.ok(!readFileSync(own.path(`nexus/${name}`)).includes(stdout.trim().slice(4)), name);
  }
  await own.fails(["token", "create", "ann", "--allow", "*"], /already/);
  await own.fails(["token", "create", "bo"], /--allow/);
  await own.fails(["token", "create", "bo", "--allow", "tasks"], /tasks__\*/);
  await own.fails(["token", "create", "bo", "--allow", "*", "--expires", "2001-01-01"], /past/);
  for (const name of ["admin", "timer", "oauth:ida", ""]) await own.fails(["token", "create", name, "--allow", "*"], /name/);
  await own.fails(["token", "revoke", "bo"], /no token named `bo`/);
  await own.succeeds("token", "revoke", "ann");
  assert.deepEqual(await own.json("token", "list"), []);
});

test("every route but /healthz needs one", async () => {
  assert.equal(await node.status("/healthz"), 200);
  const pages = ["/", "/p/open", "/p/open/socket", "/socket", "/approvals", "/assets/approvals.js"];
  for (const path of [...pages, "/mcp", "/mcp/open", "/metrics", "/v0.1/servers", "/v0.1/events", "/v0.1/approvals", "/nothing"]) {
    for (const token of [undefined, "nxs_wrong", `${whole}x`]) {
      const { status, headers } = await node.ask(path, { token });
      assert.deepEqual([status, headers["www-authenticate"]?.split(" ")[0]], [401, "Bearer"], path);
    }
  }
});

for (const [era, sdk] of Object.entries(ERAS)) {
  test(`${era}: what it may not use is not listed`, async () => {
    const ann = await node.as(whole, sdk);
    assert.equal(await ann.value("open__who"), "ann");
    const { client } = ann;
    const lists = [client.listTools(), client.listResources(), client.listResourceTemplates(), client.listPrompts()];
    const all = JSON.stringify([await Promise.all(lists), client.getInstructions(), await ann.value("nexus_find", {})]);
    assert.match(all, /open__add/);
    assert.doesNotMatch(all, /vault|far__|"nexus_(put|source|discover|request)"/);
  });

  test(`${era}: nor can it be reached, or guessed at`, async () => {
    const ann = await node.as(whole, sdk);
    for (const name of ["vault__add", "far__add", "nexus_put", "nexus_source", "nexus_request"]) {
      assert.equal(await refusal(ann, name), -32602, name);
    }
    for (const [name, args] of [
      ["nexus_call", { tool: "vault__add" }],
      ["nexus_call", { tool: "vault__get", dryRun: true }],
      ["nexus_call", { tool: "far__add" }],
      ["nexus_read", { uri: "nexus://vault/state" }],
      ["nexus_read", { uri: "count://vault" }],
      ["nexus_undo", { panel: "vault" }],
      ["nexus_input", { panel: "vault", pointer: "/note", value: "x" }],
      ["nexus_show", { panel: "vault" }],
      ["nexus_view", { panel: "vault" }],
    ]) {
      assert.equal(await refusal(ann, name, args), "NOT_FOUND", JSON.stringify([name, args]));
    }
    assert.doesNotMatch(await ann.failure("nexus_call", { tool: "vaul__add" }, "NOT_FOUND"), /vault/);
    assert.doesNotMatch(await ann.failure("nexus_read", { uri: "nexus://vaul/state" }, "NOT_FOUND"), /vault/);
    const resources = ["state", "computed", "meta", "history", "view", "count://vault"].map((name) => `nexus://vault/${name}`);
    const far = (await admin.resources()).map(({ uri }) => uri).filter((uri) => uri.includes("far"));
    for (const uri of [...resources, "ui://vault/view", "count://vault", far[0]]) {
      await assert.rejects(ann.client.readResource({ uri }), uri);
    }
    await assert.rejects(ann.client.getPrompt({ name: "vault__ask" }));
    await assert.rejects(node.as(whole, sdk, "/mcp/vault"));
    await assert.rejects(node.as(whole, sdk, "/mcp/far"));
  });

  test(`${era}: nor subscribed to`, async () => {
    const ann = await node.as(whole, sdk);
    await ann.subscribe("nexus://vault/state").catch(() => {});
    await ann.subscribe("nexus://open/state");
    await admin.value("vault__add");
    await eventually(async () => (await admin.value("open__add"), assert.ok(ann.updates().length > 1)));
    assert.deepEqual(new Set(ann.updates()), new Set(["nexus://open/state"]));
  });

  test(`${era}: a pattern for one tool opens no resource or control`, async () => {
    const bo = await node.as(part, sdk);
    assert.deepEqual([await bo.names(), await bo.resources()], [["open__add"], []]);
    await bo.value("nexus_call", { tool: "open__add" });
    assert.deepEqual(await (await node.as(part, sdk, "/mcp/open")).names(), ["add"]);
    for (const [name, args] of [
      ["nexus_call", { tool: "open__get" }],
      ["nexus_read", { uri: "nexus://open/state" }],
      ["nexus_input", { panel: "open", pointer: "/note", value: "x" }],
      ["nexus_show", { panel: "open" }],
      ["nexus_view", { panel: "open" }],
    ]) {
      assert.match(await refusal(bo, name, args), /NOT_FOUND|PERMISSION_DENIED/, name);
    }
  });

  test(`${era}: a read-only token changes nothing`, async () => {
    const cy = await node.as(reader, sdk);
    // The last two are the names by which that server's App calls its tools.
    assert.deepEqual((await cy.names()).filter((name) => !name.includes("nexus_")), ["open__get", "open__who", "far__get", "far__who", "get", "who"]);
    const before = await cy.read("nexus://open/state");
    for (const name of ["open__add", "far__add"]) assert.equal(await refusal(cy, name), -32602);
    assert.equal(await refusal(cy, "nexus_call", { tool: "open__add" }), "NOT_FOUND");
    assert.equal(await refusal(cy, "nexus_undo", { panel: "open" }), "PERMISSION_DENIED");
    assert.equal(await refusal(cy, "nexus_input", { panel: "open", pointer: "/note", value: "x" }), "PERMISSION_DENIED");
    assert.deepEqual(await cy.read("nexus://open/state"), before);
  });
}

test("the registry and the metrics show only what it may use", async () => {
  for (const path of ["/v0.1/servers", "/v0.1/servers?for_orchestrator=true", "/v0.1/events", "/metrics"]) {
    await eventually(async () => assert.match((await node.ask(path, { token: ADMIN })).text, /vault[^]*far|far[^]*vault/));
    const { text } = await node.ask(path, { token: whole });
    assert.match(text, /open/);
    assert.doesNotMatch(text, /vault|\bfar\b/, path);
    assert.doesNotMatch((await node.ask(path, { token: part })).text, /"(open__)?(get|who|slow)"/, path);
  }
  assert.equal(await node.status("/v0.1/servers/local.nexus%2Fvault/versions/latest", whole), 404);
  const invoke = (token, serverId, tool) => node.ask("/v0.1/invoke", { token, body: { serverId, tool } });
  assert.equal(JSON.parse((await invoke(whole, "open", "who")).text).result.structuredContent.value, "ann");
  for (const [token, id, tool] of [[whole, "vault", "add"], [whole, "far", "add"], [part, "open", "get"], [reader, "open", "add"]]) {
    assert.equal((await invoke(token, id, tool)).status, 404, `${id} ${tool}`);
  }
  const all = await node.token("all", "*");
  for (const path of ["/v0.1/approvals", "/v0.1/webhooks/orchestrators", "/approvals"]) {
    assert.deepEqual([await node.status(path, all), await node.status(path, ADMIN)], [401, 200], path);
  }
});

test("so do the pages, and a read-only one only shows", async () => {
  const list = await openPage(node, "/socket", whole);
  assert.deepEqual((await list.gets(({ panels }) => panels)).panels.map(({ id }) => id), ["open"]);
  assert.equal(await node.status("/p/open/socket", whole, UPGRADE), 101);
  for (const [id, token] of [["vault", whole], ["open", part]]) {
    assert.equal(await node.status(`/p/${id}`, token), await node.status("/p/nothing", token));
    assert.ok((await node.status(`/p/${id}/socket`, token, UPGRADE)) >= 400);
  }
  const { version } = await admin.structured("open__add");
  const page = await openPage(node, "/p/open/socket", reader);
  page.send({ type: "call", id: 1, tool: "add", arguments: {} });
  page.send({ type: "undo", id: 2, version });
  for (const id of [1, 2]) assert.match(JSON.stringify(await page.gets((own) => own.type === "done" && own.id === id)), /PERMISSION_DENIED/);
  assert.equal((await admin.structured("open__get")).version, version);
});

test("the findings about a broken file reach no page of a token that lacks it", async () => {
  const page = await openPage(node, "/p/open/socket", whole);
  node.write("project/ws/vault.nxml", counter("vault", { logic: "<Tool" }));
  await eventually(async () => assert.notDeepEqual((await admin.read("nexus://vault/meta")).problems, []));
  node.write("project/ws/vault.nxml", counter("vault"));
  assert.doesNotMatch(JSON.stringify(page.messages), /vault/);
});

test("an author writes and reads only the panels that it covers", async () => {
  const di = await node.as(await node.token("di", "nexus_put", "nexus_source", "di-*"));
  assert.equal((await di.value("nexus_put", { source: counter("di-one") })).status, "live");
  for (const [name, args] of [
    ["nexus_put", { source: counter("other") }],
    ["nexus_put", { source: counter("vault"), dryRun: true }],
    ["nexus_put", { panel: "vault", edits: [{ old: "+= 1;</Handler></Tool>", new: "+= 2;</Handler></Tool>" }] }],
    ["nexus_source", { panel: "vault" }],
  ]) {
    assert.match(await refusal(di, name, args), /NOT_FOUND|PERMISSION_DENIED/, JSON.stringify(args).slice(0, 60));
  }
  const looker = await node.as(await node.token("looker", "*", "--read-only"));
  assert.equal(await refusal(looker, "nexus_put", { source: counter("other") }), -32602);
});

for (const [how, flags, end] of [
  ["revoked", [], () => node.succeeds("token", "revoke", "revoked")],
  ["expired", ["--expires", "4s"], () => {}],
]) {
  test(`once it is ${how}, its streams and sockets end`, { timeout: 30_000 }, async () => {
    const token = await node.token(how, "open__*", ...flags);
    const listen = modern("subscriptions/listen", { notifications: { resourceSubscriptions: ["nexus://open/state"] } });
    const streams = [await node.open("/mcp", { token, headers: await legacySession(node, token) }), await node.open("/mcp", { token, ...listen })];
    const pages = [await openPage(node, "/p/open/socket", token), await openPage(node, "/socket", token)];
    assert.deepEqual(streams.map(({ statusCode }) => statusCode), [200, 200]);
    await end();
    if (how === "revoked") assert.equal(await node.status("/metrics", token), 401);
    await Promise.all([...streams.map((stream) => finished(stream.resume())), ...pages.map(({ closed }) => closed)]);
    assert.match((await node.ask("/metrics", { token })).text, new RegExp(how));
  });
}

test("a legacy session is of no use to another caller", async () => {
  const headers = await legacySession(node, whole);
  for (const request of [{ body: rpc("ping") }, { method: "GET" }, { method: "DELETE" }]) {
    assert.equal((await node.open("/mcp", { token: part, headers, ...request })).statusCode, 404);
  }
  assert.equal((await node.ask("/mcp", { token: whole, headers, body: rpc("ping") })).status, 200);
});

test("nor to a narrower token of the same name", async () => {
  const headers = await legacySession(node, await node.token("ed", "*"));
  await node.succeeds("token", "revoke", "ed");
  assert.equal((await node.open("/mcp", { token: await node.token("ed", "open__*"), headers })).statusCode, 404);
});
