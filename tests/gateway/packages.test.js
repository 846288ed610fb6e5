// Servers that are packages: installed for a sandbox, and moved to later releases.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Scratch } from "../harness/scratch.js";
import { startRegistries } from "./registries.js";

test("npx and uvx servers run confined, as does an install script, and start again without their registry", async (t) => {
  const scratch = new Scratch(t);
  const path = scratch.write(".ssh/key", "secret");
  await startRegistries(scratch, path);
  await scratch.succeeds("server", "add", "js", "--sandbox", "--npm", "@acme/tiny", "--", "--flag");
  await scratch.succeeds("server", "add", "py", "--sandbox", "--", "uvx", "tiny==1.0.0", "--flag");
  await scratch.succeeds("server", "check");
  await scratch.stop();

  const session = await scratch.serve();
  assert.deepEqual(await session.structured("js__read", { path }), { version: "1.0.0", args: ["--flag"], text: "EACCES" });
  assert.equal((await session.structured("js__read", {})).text, "EACCES", "it is what the install script read");
  assert.deepEqual(await session.structured("py__read", { path }), { version: "1.0.0", args: ["--flag"], text: "PermissionError" });
});

test("a package that cannot be installed safely is refused", async (t) => {
  const scratch = new Scratch(t);
  await startRegistries(scratch);
  for (const [line, message] of [
    ["npx -y github:acme/tiny", /only one from a registry.*--no-sandbox/],
    ["npx --call=true @acme/tiny", /--call cannot be used in a sandbox/],
    ["npx -y @acme/missing", /`npm` failed.*404/],
    ["uvx --python /bin/true tiny", /--python takes a version/],
    ["uvx --with ./folder tiny", /`.\/folder` is no package/],
    ["uvx --from tiny other", /has no program `other`/],
  ]) {
    const [command, ...args] = line.split(" ");
    scratch.configure({ box: { command, args, sandbox: true } });
    await scratch.fails(["server", "check"], message);
  }
});

test("a dependency on a folder of the user's is refused before anything runs there", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("mine/package.json", { name: "mine", version: "1.0.0", scripts: { prepare: "touch ran" } });
  (await startRegistries(scratch)).publish("2.0.0", { mine: `file:${scratch.path("mine")}` });
  scratch.configure({ box: { command: "npx", args: ["-y", "@acme/tiny"], sandbox: true } });
  await scratch.fails(["server", "check"], /mine.* would be taken from this machine's files/);
  assert.equal(scratch.has("mine/ran"), false);
});

test("a package without a version stays at the installed one, and its data follows it to the next", async (t) => {
  const scratch = new Scratch(t);
  const { publish } = await startRegistries(scratch);
  scratch.configure({ js: { command: "npx", args: ["-y", "@acme/tiny"], sandbox: true }, py: { command: "uvx", args: ["tiny"], sandbox: true } });
  await scratch.succeeds("server", "check");
  await (await scratch.serve()).structured("js__read", { note: "remembered" });
  assert.deepEqual(await scratch.json("server", "outdated"), []);
  publish("2.0.0");
  assert.deepEqual((await scratch.json("server", "outdated")).map(({ current }) => current), ["1.0.0", "1.0.0"]);
  await scratch.succeeds("server", "update", "js");
  assert.deepEqual(await (await scratch.serve()).structured("js__read", { own: "note" }), { version: "2.0.0", args: [], text: "remembered" });
});

test("the operator's servers are listed as outdated, and updated with their differences shown", async (t) => {
  const scratch = new Scratch(t);
  const { publish } = await startRegistries(scratch);
  const py = { command: "uvx", args: ["tiny==1.0.0"], sandbox: true };
  scratch.configure({ plain: { command: "true" }, py }, '[servers.js]\ncommand = "npx"\nargs = [\n  "-y",\n  "@acme/tiny@1.0.0", # mine\n]\n');
  assert.deepEqual(await scratch.json("server", "outdated"), []);
  publish("2.0.0");
  assert.deepEqual(await scratch.json("server", "outdated"), [
    { name: "js", package: "@acme/tiny", current: "1.0.0", latest: "2.0.0" },
    { name: "py", package: "tiny", current: "1.0.0", latest: "2.0.0" },
  ]);
  await scratch.fails(["server", "update", "plain"], /no package of npm or PyPI/);

  const differences = /^removed +only_in_1\nadded +only_in_2\nchanged +read +description\n$/;
  assert.match((await scratch.succeeds("server", "update", "py", "--dry-run")).stdout, differences);
  assert.match(scratch.read("nexus/config.toml"), /tiny==1.0.0/);
  for (const name of ["js", "py"]) assert.match((await scratch.succeeds("server", "update", name)).stdout, differences);
  assert.match(scratch.read("nexus/config.toml"), /"@acme\/tiny@2.0.0", # mine/);
  assert.deepEqual(await scratch.json("server", "outdated"), []);
  assert.equal((await (await scratch.serve()).structured("py__read", {})).version, "2.0.0");
});

test("a server from the registry keeps its release and its grants until the update is approved", async (t) => {
  const scratch = new Scratch(t);
  const [path, { origin, publish }] = [scratch.write("docs/a", "granted"), await startRegistries(scratch)];
  scratch.configure({}, `[server_discovery_pipeline.endpoints]\nmcp_registry = "${origin}"\n`);
  scratch.edit("nexus/config.toml", '"mcp_registry" = false', '"mcp_registry" = true');
  await scratch.succeeds("discover", "tiny");
  const asked = await scratch.json("introspect", "com.acme/tiny");
  const { staged } = await scratch.json("approvals", "approve", asked.approval_id, "--allow-read", scratch.path("docs"));
  await scratch.succeeds("approvals", "approve", staged.approval_id);
  const read = async () => (await scratch.serve()).structured("tiny__read", { path });

  publish("2.0.0");
  assert.deepEqual(await scratch.json("server", "outdated"), [{ name: "tiny", package: "com.acme/tiny", current: "1.0.0", latest: "2.0.0" }]);
  const { stdout } = await scratch.succeeds("server", "update", "tiny");
  assert.match(stdout, /gains +tool only_in_2\nloses +tool only_in_1\nchanges +read\n/);
  assert.deepEqual(await read(), { version: "1.0.0", args: [], text: "granted" });
  await scratch.succeeds("approvals", "approve", stdout.match(/approvals approve (\w+)/)[1]);
  assert.deepEqual(await read(), { version: "2.0.0", args: [], text: "granted" });
  assert.deepEqual(await scratch.json("server", "outdated"), []);
});
