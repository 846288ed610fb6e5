// Signing in, and guessing tokens.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { ADMIN } from "../harness/server.js";
import { Issuer, newNode, openPage, signIn } from "./support.js";

const FROM_PAGE = { "x-nexus-page": "1" };

test("the cookie is a session, which signing out or in again ends, with its sockets", async (t) => {
  const node = await newNode(t).up();
  const token = await node.token("ann", "*");
  const [first, elsewhere] = [await signIn(node, token), await signIn(node, token)];
  assert.match(first.cookie, new RegExp(`^nexus_session_${new URL(node.origin).port}=`));
  assert.ok(!first.cookie.includes(token));
  assert.equal(await node.status("/metrics", first.cookie.split("=")[1]), 401);

  const page = await openPage(node, "/p/open/socket", undefined, first);
  assert.deepEqual(page.messages[0], { type: "viewer", name: "ann", isSignedIn: true, isReadOnly: false });
  const second = await signIn(node, token, first);
  assert.equal((await page.closed)[0].code, 4401);
  await signIn(node, undefined, second);
  const statuses = () => Promise.all([first, second, elsewhere].map((headers) => node.status("/p/open", undefined, headers)));
  assert.deepEqual(await statuses(), [401, 401, 200]);
  await node.succeeds("token", "revoke", "ann");
  await node.token("ann", "*");
  assert.deepEqual(await statuses(), [401, 401, 401]);
});

test("a session outlasts a restart, but not the admin token or the [oauth] that it began under", async (t) => {
  const node = newNode(t);
  const issuer = await Issuer.start(node);
  const config = issuer.config('audience = "tools"');
  node.configure({}, config);
  const restart = async () => (await node.down(), node.up(["--auth", "--public-url", "https://tools.test"]));
  await node.up(["--auth", "--public-url", "https://tools.test"]);
  const sessions = [await signIn(node, ADMIN), await signIn(node, await issuer.sign({ aud: "tools" }))];
  const statuses = () => Promise.all(sessions.map((headers) => node.status("/p/open", undefined, headers)));
  await restart();
  assert.deepEqual(await statuses(), [200, 200]);
  node.env.NEXUS_ADMIN_TOKEN = `another-${ADMIN}`;
  node.configure({}, config.replace('"open__*", ', ""));
  await restart();
  assert.deepEqual(await statuses(), [401, 401]);
});

for (const flags of [["--auth"], []]) {
  test(`with ${flags[0] ?? "no --auth"}, the admin's session opens the approvals to their page alone`, async (t) => {
    const node = await newNode(t).up(flags);
    const admin = await signIn(node, ADMIN);
    assert.equal(await node.status("/v0.1/approvals", undefined, { ...admin, ...FROM_PAGE }), 200);
    assert.equal(await node.status("/v0.1/approvals", undefined, admin), 401);
    assert.equal(await node.status("/v0.1/webhooks/orchestrators", undefined, { ...admin, ...FROM_PAGE }), 401);
    assert.equal(await node.status("/v0.1/approvals", undefined, { ...admin, ...FROM_PAGE, origin: "http://localhost:1" }), 403);
  });
}

test("a token without pages is told why", async (t) => {
  const node = await newNode(t).up();
  const headers = await signIn(node, await node.token("ann", "open__get"));
  for (const path of ["/", "/p/open"]) {
    const { status, text } = await node.ask(path, { headers });
    assert.deepEqual([status, /signed in as ann.*whole panel/.test(text)], [403, true]);
  }
});

test("an admin token that is short is refused", async (t) => {
  const node = newNode(t);
  node.env.NEXUS_ADMIN_TOKEN = "fifteen-letters";
  await node.fails(["serve", "ws", "--http", "127.0.0.1:0"], /NEXUS_ADMIN_TOKEN has under 16 characters/);
});

test("wrong guesses are slowed, and tokens that cannot be guessed are not", async (t) => {
  const node = await newNode(t).up();
  const token = await node.token("ann", "*");
  const ended = await signIn(node, token);
  await signIn(node, undefined, ended);
  const many = async (send) => new Set(await Promise.all(Array.from({ length: 200 }, send)));
  assert.deepEqual(await many(() => node.status("/p/open", undefined, ended)), new Set([401]));
  assert.deepEqual(await many((_, n) => node.status("/metrics", `guess-${n}`)), new Set([401, 429]));
  assert.deepEqual(await many((_, n) => node.status("/metrics", `${token}${n}`)), new Set([401, 429]));
  assert.equal(await node.status("/metrics", token), 200);
  await eventually(async () => assert.equal(await node.status("/metrics", ADMIN), 200));
});
