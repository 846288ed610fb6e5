// Signing in, and guessing tokens.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ADMIN, Issuer, Node, eventually } from "./support.js";

const FROM_PAGE = { "x-nexus-page": "1" };

test("the cookie is a session, which signing out or in again ends, with its sockets", async (t) => {
  const node = await new Node(t).up();
  const token = await node.token("ann", "*");
  const [first, elsewhere] = [await node.signIn(token), await node.signIn(token)];
  assert.match(first.cookie, new RegExp(`^nexus_session_${new URL(node.origin).port}=`));
  assert.ok(!first.cookie.includes(token));
  assert.equal(await node.status("/metrics", first.cookie.split("=")[1]), 401);

  const page = await node.page("/p/open/socket", undefined, first);
  assert.deepEqual(page.messages[0], { type: "viewer", name: "ann", isSignedIn: true, isReadOnly: false });
  const second = await node.signIn(token, first);
  assert.equal((await page.closed)[0].code, 4401);
  await node.signIn(undefined, second);
  const statuses = () => Promise.all([first, second, elsewhere].map((headers) => node.status("/p/open", undefined, headers)));
  assert.deepEqual(await statuses(), [401, 401, 200]);
  await node.succeeds("token", "revoke", "ann");
  await node.token("ann", "*");
  assert.deepEqual(await statuses(), [401, 401, 401]);
});

test("a session outlasts a restart, but not the admin token or the [oauth] that it began under", async (t) => {
  const node = new Node(t);
  const issuer = await Issuer.start(node);
  const config = node.read("nexus/config.toml") + issuer.config('audience = "tools"');
  node.write("nexus/config.toml", config);
  const restart = async () => (await node.down(), node.up(["--auth", "--public-url", "https://tools.test"]));
  await node.up(["--auth", "--public-url", "https://tools.test"]);
  const sessions = [await node.signIn(ADMIN), await node.signIn(await issuer.sign({ aud: "tools" }))];
  const statuses = () => Promise.all(sessions.map((headers) => node.status("/p/open", undefined, headers)));
  await restart();
  assert.deepEqual(await statuses(), [200, 200]);
  node.env.NEXUS_ADMIN_TOKEN = `another-${ADMIN}`;
  node.write("nexus/config.toml", config.replace('"open__*", ', ""));
  await restart();
  assert.deepEqual(await statuses(), [401, 401]);
});

for (const flags of [["--auth"], []]) {
  test(`with ${flags[0] ?? "no --auth"}, the admin's session opens the approvals to their page alone`, async (t) => {
    const node = await new Node(t).up(flags);
    const admin = await node.signIn(ADMIN);
    assert.equal(await node.status("/v0.1/approvals", undefined, { ...admin, ...FROM_PAGE }), 200);
    assert.equal(await node.status("/v0.1/approvals", undefined, admin), 401);
    assert.equal(await node.status("/v0.1/webhooks/orchestrators", undefined, { ...admin, ...FROM_PAGE }), 401);
    assert.equal(await node.status("/v0.1/approvals", undefined, { ...admin, ...FROM_PAGE, origin: "http://localhost:1" }), 403);
  });
}

test("a token without pages is told why", async (t) => {
  const node = await new Node(t).up();
  const headers = await node.signIn(await node.token("ann", "open__get"));
  for (const path of ["/", "/p/open"]) {
    const { status, text } = await node.ask(path, { headers });
    assert.deepEqual([status, /signed in as ann.*whole panel/.test(text)], [403, true]);
  }
});

test("an admin token that is short is refused", async (t) => {
  const node = new Node(t);
  node.env.NEXUS_ADMIN_TOKEN = "fifteen-letters";
  await node.fails(["serve", "ws", "--http", "127.0.0.1:0"], /NEXUS_ADMIN_TOKEN has under 16 characters/);
});

test("wrong guesses are slowed, and tokens that cannot be guessed are not", async (t) => {
  const node = await new Node(t).up();
  const token = await node.token("ann", "*");
  const ended = await node.signIn(token);
  await node.signIn(undefined, ended);
  const many = async (send) => new Set(await Promise.all(Array.from({ length: 200 }, send)));
  assert.deepEqual(await many(() => node.status("/p/open", undefined, ended)), new Set([401]));
  assert.deepEqual(await many((_, n) => node.status("/metrics", `guess-${n}`)), new Set([401, 429]));
  assert.deepEqual(await many((_, n) => node.status("/metrics", `${token}${n}`)), new Set([401, 429]));
  assert.equal(await node.status("/metrics", token), 200);
  await eventually(async () => assert.equal(await node.status("/metrics", ADMIN), 200));
});
