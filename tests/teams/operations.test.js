// Starting, proxies, limits, logs, metrics and stopping.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { eventually } from "../harness/eventually.js";
import { ADMIN } from "../harness/server.js";
import { ERAS, UPGRADE, newNode, openPage } from "./support.js";

test("what other machines could reach does not start without --auth", async (t) => {
  const node = newNode(t);
  // The path is missing, so nothing would be bound even if the address were let through.
  for (const address of ["0.0.0.0:0", "[::]:0"]) await node.fails(["serve", "missing", "--http", address], /--auth/);
  const serve = ["serve", "ws", "--http", "127.0.0.1:0"];
  await node.fails([...serve, "--public-url", "https://tools.test"], /--auth/);
  await node.fails([...serve, "--auth", "--public-url", "https://tools.test/path"], /no path/);
  await node.fails(["serve", "ws", "--auth"], /--http/);
  await newNode(t, { config: "[http]\nconnection = 1\n" }).fails(serve, /connection/);
});

test("without --auth a proxy is refused, and a token still names and limits its caller", async (t) => {
  const node = await newNode(t).up([]);
  for (const name of ["forwarded", "x-forwarded-for"]) assert.equal(await node.status("/", ADMIN, { [name]: "x" }), 403);
  const ann = await node.as(await node.token("ann", "open__who"));
  assert.deepEqual([await ann.names(), await ann.value("open__who")], [["open__who"], "ann"]);
});

test("behind a proxy, only the public URL is added to the hosts and origins", async (t) => {
  const node = await newNode(t).up(["--auth", "--public-url", "https://tools.test"]);
  const proxied = { host: "tools.test", origin: "https://tools.test", "x-forwarded-for": "127.0.0.1" };
  for (const path of ["/", "/healthz", "/metrics", "/v0.1/servers"]) {
    assert.equal(await node.status(path, ADMIN, proxied), 200, path);
    const origins = ["https://other.test", "http://tools.test", "https://tools.test:8443", "null"].map((origin) => ({ origin }));
    for (const wrong of [{ host: "other.test" }, { host: "tools.test.other.test" }, ...origins]) {
      assert.equal(await node.status(path, ADMIN, { ...proxied, ...wrong }), 403, JSON.stringify(wrong));
    }
  }
  assert.equal(await node.status("/p/open/socket", ADMIN, { ...proxied, ...UPGRADE }), 101);
  await eventually(async () => assert.match((await node.ask("/v0.1/servers", { token: ADMIN })).text, /"https:\/\/tools.test\/mcp\/open"/));

  const { headers } = await node.ask("/p/open", { headers: proxied, body: `token=${ADMIN}` });
  assert.match(headers["set-cookie"][0], /HttpOnly; SameSite=Lax; Secure$/);
  const cookie = headers["set-cookie"][0].split(";")[0];
  assert.equal(await node.status("/p/open", undefined, { cookie }), 200);
  for (const path of ["/mcp", "/metrics", "/v0.1/approvals"]) assert.equal(await node.status(path, undefined, { cookie }), 401, path);
});

test("a caller over its rate is told how long to wait, and delays no other", async (t) => {
  const node = await newNode(t, { config: "[http]\nrequests_per_minute = 30\nburst = 3\n" }).up();
  const [ann, bo] = [await node.token("ann", "*"), await node.token("bo", "*")];
  const answers = await Promise.all(Array.from({ length: 5 }, () => node.ask("/metrics", { token: ann })));
  assert.deepEqual(answers.map(({ status }) => status).sort(), [200, 200, 200, 429, 429]);
  for (const token of [bo, ...Array(5).fill(ADMIN)]) assert.equal(await node.status("/metrics", token), 200);
  await sleep(1000 * answers.find(({ status }) => status === 429).headers["retry-after"]);
  assert.equal(await node.status("/metrics", ann), 200);
});

test("a page's messages count towards its caller's rate", async (t) => {
  const node = await newNode(t, { config: "[http]\nrequests_per_minute = 1\nburst = 4\n" }).up();
  const ann = await node.token("ann", "*");
  // The request for the socket and its first message leave two.
  const page = await openPage(node, "/p/open/socket", ann);
  const add = (id) => page.send({ type: "call", id, tool: "add", arguments: {} });
  for (const id of [1, 2]) {
    add(id);
    await page.gets((message) => message.type === "done" && message.id === id);
  }
  assert.equal(await node.status("/metrics", ann), 429);
  add(3);
  await sleep(200);
  assert.equal(await (await node.as(ADMIN)).value("open__get"), 2);
});

test("a connection too many gets a 503", async (t) => {
  const node = await newNode(t, { config: "[http]\nconnections = 2\n" }).up();
  const idle = [0, 1].map(() => connect(new URL(node.origin).port, "127.0.0.1").on("error", () => {}));
  await Promise.all(idle.map((socket) => once(socket, "connect")));
  const { status, headers } = await node.ask("/healthz");
  assert.deepEqual([status, headers["retry-after"]], [503, "1"]);
  idle.forEach((socket) => socket.destroy());
  await eventually(async () => assert.equal(await node.status("/healthz"), 200));
});

test("with --log-json each line is an object, and none has a token", async (t) => {
  const node = newNode(t);
  node.env.NEXUS_LOG = "debug";
  node.write("project/ws/broken.nxml", "<NexusPanel><Data><State /></Data></NexusPanel>");
  const token = await node.token("ann", "*");
  await node.up(["--auth", "--log-json"]);
  await (await node.as(token, ERAS.legacy)).value("open__who");
  assert.equal(await node.down("SIGTERM"), 0);
  const lines = node.process.log.trim().split("\n").map((line) => JSON.parse(line));
  assert.ok(lines.every(({ timestamp, level }) => timestamp && level));
  assert.ok(lines.some(({ caller, path, status }) => caller === "ann" && path === "/mcp" && status === 200));
  assert.match(node.process.log, /broken\.nxml/);
  assert.ok(!node.process.log.includes(token));
});

const waiting = (session) =>
  eventually(async () => assert.match(await session.value("nexus_show", { panel: "open" }), /Waiting/));

test("the metrics count calls by outcome, and those under way", async (t) => {
  const node = await newNode(t).up();
  const admin = await node.as(ADMIN);
  for (const tool of ["open__add", "open__add", "mine__add"]) await admin.value(tool);
  await admin.failure("open__slow", { ms: "soon" }, "INVALID_ARGUMENT");
  admin.call("open__slow", { ms: 20_000 }).catch(() => {});
  await waiting(admin);
  const lines = (await node.ask("/metrics", { token: ADMIN })).text.trim().split("\n");
  for (const line of lines) assert.match(line, /^# (HELP|TYPE) \w+ .+$|^\w+(\{(\w+="[^"]*",?)+\})? [\d.e-]+$/);
  for (const line of [
    'nexus_calls_total{panel="open",tool="add",outcome="success"} 2',
    'nexus_calls_total{panel="mine",tool="add",outcome="success"} 1',
    'nexus_calls_total{panel="open",tool="slow",outcome="INVALID_ARGUMENT"} 1',
    'nexus_call_duration_seconds_bucket{panel="open",tool="add",le="+Inf"} 2',
    'nexus_queue_depth{panel="open"} 1',
  ]) {
    assert.ok(lines.includes(line), `${line} is not in\n${lines.join("\n")}`);
  }
});

for (const [era, sdk] of Object.entries(ERAS)) {
  test(`${era}: at SIGTERM a call under way is answered, and streams and pages do not hold the exit up`, { timeout: 30_000 }, async (t) => {
    const node = await newNode(t).up();
    const admin = await node.as(ADMIN, sdk);
    await admin.subscribe("nexus://open/state");
    const page = await openPage(node, "/p/open/socket", ADMIN);
    const slow = admin.value("open__slow", { ms: 1500 });
    await waiting(admin);
    assert.deepEqual(await Promise.all([node.down("SIGTERM"), slow]), [0, 1]);
    await page.closed;
  });
}

test("shutdown_ms bounds the wait", { timeout: 15_000 }, async (t) => {
  const node = await newNode(t, { config: "[http]\nshutdown_ms = 300\n" }).up();
  const admin = await node.as(ADMIN);
  admin.call("open__slow", { ms: 25_000 }).catch(() => {});
  await waiting(admin);
  await node.down("SIGTERM");
  assert.match(node.process.log, /shutdown_ms/);
  assert.equal(JSON.parse((await node.succeeds("read", "ws/open.nxml", "state")).stdout).note, "");
});
