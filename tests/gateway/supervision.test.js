// When servers are started and stopped, and what becomes of a call when one fails.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, journal, starts, tool } from "./support.js";
import { AwkwardSite } from "./upstreams/awkward.js";

describe("processes", { concurrency: 2 }, () => {
  test("an unknown server starts by itself; a known one only when called, and once", async (t) => {
    const scratch = new Scratch(t);
    scratch.configure({ odd: awkward(scratch, "odd") });
    await (await scratch.serve()).lists(["odd__act"]);
    const session = await scratch.serve();
    assert.deepEqual(await session.names(), ["odd__act"]);
    await assert.rejects(session.call("odd__absent"), { code: -32602 });
    assert.equal(starts(scratch, "odd"), 1);
    await Promise.all(Array.from({ length: 20 }, () => session.structured("odd__act")));
    assert.deepEqual([starts(scratch, "odd"), journal(scratch, "odd", "tools/call").length], [2, 20]);
  });

  test("rubbish on a server's outputs reaches no client", async (t) => {
    const scratch = new Scratch(t);
    const session = await scratch.gateway({ loud: awkward(scratch, "loud", { noisy: true }) });
    const errors = [];
    session.client.onerror = (error) => errors.push(error);
    for (const n of [1, 2, 3]) assert.deepEqual((await session.structured("loud__act", { n })).arguments, { n });
    assert.deepEqual(errors, []);
    assert.doesNotMatch(session.log, /chatter/);
  });

  test("servers that are mute or missing hold up no other", async (t) => {
    const scratch = new Scratch(t);
    scratch.configure({
      absent: { command: scratch.path("no-such-program") },
      mute: { ...awkward(scratch, "mute", { mute: true }), start_timeout_ms: 3_600_000 },
      well: awkward(scratch, "well"),
    });
    const session = await scratch.serve();
    await session.lists(["well__act"]);
    session.call("mute__act").catch(() => {});
    session.call("well__act", { do: "hang" }).catch(() => {});
    await session.structured("well__act");
    assert.match(await session.failure("absent__act"), /no-such-program/);
  });

  test("a call times out and is cancelled, and a server that answers nothing is restarted", async (t) => {
    const scratch = new Scratch(t);
    const session = await scratch.gateway({ odd: { ...awkward(scratch, "odd"), timeout_ms: 200 } });
    assert.match(await session.failure("odd__act", { do: "freeze" }), /may have run/);
    await eventually(() => assert.notEqual(journal(scratch, "odd", "notifications/cancelled").length, 0));
    assert.deepEqual(await session.names(), ["odd__act"]);
    await eventually(() => session.structured("odd__act"));
    assert.equal(journal(scratch, "odd", "tools/call").filter(({ params }) => params.arguments.do).length, 1);
  });

  test("a call during which the server dies is not sent again", async (t) => {
    const scratch = new Scratch(t);
    const session = await scratch.gateway({ odd: awkward(scratch, "odd") });
    assert.match(await session.failure("odd__act", { do: "die" }), /may have run/);
    assert.deepEqual(await session.names(), ["odd__act"]);
    await session.structured("odd__act");
    const received = journal(scratch, "odd", "tools/call").map(({ params }) => params.arguments);
    assert.deepEqual(received, [{ do: "die" }, {}]);
  });

  test("a server that keeps crashing is tried after ever longer pauses, and recovers", async (t) => {
    const scratch = new Scratch(t);
    const session = await scratch.gateway({ odd: awkward(scratch, "odd") });
    awkward(scratch, "odd", { crash: "the licence has run out" });
    assert.match(await session.failure("odd__act"), /the licence has run out/);
    await eventually(async () => {
      await session.call("odd__act");
      assert.ok(starts(scratch, "odd") >= 5);
    });
    // These are lower bounds, which a slow machine meets too.
    const [, , second, third, fourth] = journal(scratch, "odd", "start").map(({ at }) => at);
    assert.ok(third - second >= 250 && fourth - third >= 500, `${third - second} ms, then ${fourth - third} ms`);
    assert.deepEqual(await session.names(), ["odd__act"]);
    awkward(scratch, "odd");
    await eventually(() => session.structured("odd__act"));
  });

  test("a child gets the basic variables and those that are configured, and no others", async (t) => {
    const scratch = new Scratch(t);
    Object.assign(scratch.env, { GIVEN: "given-value", WITHHELD: "withheld-value", NEXUS_ADMIN_TOKEN: "admin-value" });
    const { command, args } = awkward(scratch, "odd");
    const env = { FILLED: "<${GIVEN}>", DEFAULTED: "${UNSET:-otherwise}", ESCAPED: "$${GIVEN}" };
    scratch.configure({
      needy: { command, args, env: { KEY: "${UNSET}" } },
      odd: { command, args: [...args, "${GIVEN}", "$HOME; *"], env, cwd: scratch.path("project") },
    });
    const session = await scratch.serve();
    const seen = await session.structured("odd__act", { do: "describe" });
    assert.deepEqual(
      [seen.env.FILLED, seen.env.DEFAULTED, seen.env.ESCAPED],
      ["<given-value>", "otherwise", "${GIVEN}"],
    );
    assert.deepEqual([seen.env.PATH, seen.env.HOME], [scratch.env.PATH, scratch.folder]);
    for (const name of ["GIVEN", "WITHHELD", "NEXUS_ADMIN_TOKEN"]) assert.equal(seen.env[name], undefined, name);
    assert.deepEqual([seen.args, seen.cwd], [["given-value", "$HOME; *"], scratch.path("project")]);
    assert.match(await session.failure("needy__act"), /UNSET/);
  });

  test("a secret that a dying server prints is not repeated", async (t) => {
    const scratch = new Scratch(t);
    scratch.env.TOKEN = "hunter2-hunter2";
    const odd = awkward(scratch, "odd", { crash: "bad token hunter2-hunter2" });
    scratch.configure({ odd: { ...odd, env: { TOKEN: "${TOKEN}" } } });
    const session = await scratch.serve();
    const message = await session.failure("odd__act");
    await session.logs(/bad token/);
    assert.doesNotMatch(message + session.log, /hunter2/);
  });

  const ENDS = {
    "gets SIGKILL": (session) => process.kill(session.transport.pid, "SIGKILL"),
    "loses its client": (session) => session.client.close(),
  };
  for (const [how, end] of Object.entries(ENDS)) {
    test(
      `no child or grandchild is left when the gateway ${how}`,
      { skip: process.platform !== "linux" },
      async (t) => {
        const scratch = new Scratch(t);
        let alive = 0;
        const url = await scratch.mockServer(({ socket }) => (alive++, socket.on("close", () => alive--)));
        const session = await scratch.gateway({ odd: awkward(scratch, "odd") });
        await session.structured("odd__act", { do: "linger", url });
        await eventually(() => assert.equal(alive, 3));
        await end(session);
        await eventually(() => assert.equal(alive, 0));
      },
    );
  }
});

describe("URLs", () => {
  test("an expired session is replaced, and the call runs once", async (t) => {
    const [scratch, site] = [new Scratch(t), new AwkwardSite()];
    scratch.env.TOKEN = "hunter2-hunter2";
    scratch.configure({ web: { url: await scratch.mockServer(site.handle), headers: { Authorization: "Bearer ${TOKEN}" } } });
    const session = await scratch.serve();
    await session.structured("web__act");
    site.sessions.clear();
    await session.structured("web__act");
    const sent = site.calls.map(({ headers }) => `${headers["mcp-session-id"]}: ${headers.authorization}`);
    assert.deepEqual(sent, ["1: Bearer hunter2-hunter2", "2: Bearer hunter2-hunter2"]);
  });

  test("fallbacks are tried in order, but never with a call that may have run", async (t) => {
    const [scratch, sites] = [new Scratch(t), [new AwkwardSite(), new AwkwardSite(), new AwkwardSite()]];
    const [url, ...fallback_urls] = await Promise.all(sites.map((site) => scratch.mockServer(site.handle)));
    const counts = () => sites.map(({ calls }) => calls.length);
    sites[0].isDown = true;
    const session = await scratch.gateway({ web: { url, fallback_urls } });
    assert.equal((await scratch.json("server", "check"))[0].health, "degraded");
    await session.structured("web__act");
    assert.match(await session.failure("web__act", { do: "drop" }), /may have run/);
    assert.deepEqual(counts(), [0, 2, 0]);
    sites[1].isDown = true;
    await eventually(() => session.structured("web__act"));
    assert.deepEqual(counts(), [0, 2, 1]);
  });
});

describe("a gateway that points at itself notices", () => {
  const RING = /`me` is down: .*(itself|leads back)/;

  test("by a command", async (t) => {
    const scratch = new Scratch(t);
    const me = { command: NEXUS, args: ["serve"], env: { NEXUS_HOME: scratch.env.NEXUS_HOME } };
    scratch.configure({ me, odd: awkward(scratch, "odd") });
    const session = await scratch.serve();
    await session.logs(RING);
    await session.lists(["odd__act"]);
    assert.equal(starts(scratch, "odd"), 1);
  });

  test("by a URL", async (t) => {
    const scratch = new Scratch(t);
    scratch.env.NEXUS_ADMIN_TOKEN = "the-token-of-this-test";
    const me = { url: await scratch.serveHttp(), headers: { Authorization: "Bearer the-token-of-this-test" } };
    const session = await scratch.connect(me);
    scratch.configure({ me, odd: awkward(scratch, "odd") });
    await eventually(async () => assert.match(await session.failure("me__odd__act"), RING));
    await session.lists(["odd__act"]);
  });
});

describe("edits to the config", { concurrency: 2 }, () => {
  test("take effect at once, and restart only what changed", async (t) => {
    const scratch = new Scratch(t);
    const [changed, gone, kept] = ["changed", "gone", "kept"].map((name) => awkward(scratch, name));
    const filtered = awkward(scratch, "filtered", { tools: [tool("act"), tool("extra")] });
    scratch.configure({ changed, filtered, gone, kept });
    const session = await scratch.serve();
    const pid = async (server) => (await session.structured(`${server}__act`)).pid;
    await Promise.all(["changed", "filtered", "gone", "kept"].map(pid));

    scratch.configure({
      added: awkward(scratch, "added"),
      changed: { ...changed, env: { MODE: "new" } },
      filtered: { ...filtered, exclude_tools: ["extra"], timeout_ms: 50_000 },
      kept,
    });
    await session.lists(["added__act", "changed__act", "filtered__act", "kept__act"]);
    await Promise.all(["changed", "filtered", "kept"].map(pid));
    assert.deepEqual(["changed", "filtered", "kept"].map((name) => starts(scratch, name)), [2, 1, 1]);
    await eventually(() => assert.equal(journal(scratch, "gone", "end").length, 1));

    const announced = session.heard("tools/list_changed").length;
    await scratch.succeeds("server", "disable", "kept");
    await session.lists(["added__act", "changed__act", "filtered__act"]);
    await eventually(() => assert.ok(session.heard("tools/list_changed").length > announced));
    await assert.rejects(session.call("kept__act"), { code: -32602 });
  });

  test("are reported if they are bad, and the last good config stays", async (t) => {
    const scratch = new Scratch(t);
    const odd = awkward(scratch, "odd");
    const session = await scratch.gateway({ odd });
    const { pid } = await session.structured("odd__act");
    const bad = [
      ["[servers.odd\n", /error: .*config\.toml/],
      ['[servers.other]\ncomand = "x"\n', /error: .*comand/],
      ["[servers.other]\n", /error: .*either `command` or `url`/],
    ];
    for (const [text, message] of bad) {
      scratch.configure({}, text);
      await session.logs(message);
      assert.equal((await session.structured("odd__act")).pid, pid);
    }
    scratch.configure({ odd, other: awkward(scratch, "other") });
    await session.lists(["odd__act", "other__act"]);
    assert.equal((await session.structured("odd__act")).pid, pid);
  });
});
