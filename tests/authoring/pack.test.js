// Bundles, as the official tools validate, unpack and start them.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { test } from "node:test";

import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";

import { NEXUS, inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { panel, tool } from "./support.js";

async function mcpb(scratch, ...args) {
  const child = scratch.start({ command: inRepository("tests/node_modules/.bin/mcpb"), args });
  child.stdout.on("data", (chunk) => (child.log += chunk));
  assert.deepEqual(await child.closed, [0, null], child.log);
}

/** Compressing a debug build would take minutes, so a small program stands in until the bundle is unpacked. */
async function install(author, person, folder = "bundle") {
  await author.succeeds("pack", "p.nxml", "--binary", "/bin/true");
  const path = person.path(folder);
  await mcpb(person, "unpack", author.path("project/p.mcpb"), path);
  await mcpb(person, "validate", `${path}/manifest.json`);
  const manifest = JSON.parse(readFileSync(`${path}/manifest.json`, "utf8"));
  const binary = `${path}/${manifest.server.entry_point}`;
  assert.ok(readFileSync(binary).equals(readFileSync("/bin/true")) && statSync(binary).mode & 0o100);
  rmSync(binary);
  symlinkSync(NEXUS, binary);

  /** `entered` has the settings by their titles. */
  async function start(entered = {}) {
    const settings = Object.entries(manifest.user_config).filter(([, { title }]) => title in entered);
    const userConfig = Object.fromEntries(settings.map(([key, { title }]) => [key, entered[title]]));
    const config = await getMcpConfigForManifest({ manifest, extensionPath: path, systemDirs: {}, userConfig, pathSeparator: "/" });
    Object.assign(person.env, config.env);
    return person.connect(config);
  }
  return { manifest, path, start };
}

test("a bundle runs by itself, and its data outlasts an update", async (t) => {
  const [author, person] = [new Scratch(t), new Scratch(t)];
  author.write("project/step.ts", "export const step: number = 1;");
  const logic = `<Script>import { step } from "./step.ts"</Script>${tool("add", "return $state.n += step")}`;
  author.write("project/p.nxml", panel({ root: 'version="2.1" author="The shop"', logic }));
  const first = await install(author, person);
  const { version, author: by, tools, user_config: settings } = first.manifest;
  assert.deepEqual([version, by, tools, settings], ["2.1.0", { name: "The shop" }, [{ name: "add", description: "A tool." }], {}]);
  assert.equal(await (await first.start()).value("add"), 1);

  await person.stop();
  rmSync(first.path, { recursive: true });
  author.write("project/step.ts", "export const step: number = 10;");
  assert.equal(await (await (await install(author, person, "update")).start()).value("add"), 11);
});

test("grants and secrets are the person's to fill in, and none of the author's is packed", async (t) => {
  const [author, person] = [new Scratch(t), new Scratch(t)];
  const heard = [];
  const url = await person.mockServer(({ headers, url }, response) => response.end(String(heard.push([headers.authorization, url]))));
  const { host } = new URL(url);
  const logic = `<Extension name="nexus.http" hosts="${host}" /><Extension name="nexus.fs" />
    ${tool("get", 'return (await $ext.http.get("items")).status')}
    ${tool("pry", `return await $ext.fs.readFile(${JSON.stringify(person.path("nexus/config.toml"))})`)}
    ${tool("read", `return await $ext.fs.readFile(${JSON.stringify(person.write("my notes/a.txt", "hello"))})`)}`;
  author.write("project/p.nxml", panel({ logic }));
  author.env.SHOP_TOKEN = "authors-own-token";
  author.configure({}, `[panels.p]\nallow_net = ["${host}"]\nallow_read = ["/"]\nbase_url = "${url}/v1/"
    [panels.p.headers."${host}"]\nAuthorization = "Bearer \${SHOP_TOKEN}"\n[panels.p.query."${host}"]\nk = "authors-own-key"\n`);
  const { path, start } = await install(author, person);
  for (const file of readdirSync(path).filter((name) => name !== "server")) assert.ok(!readFileSync(`${path}/${file}`).includes("authors-own"), file);

  const secrets = { SHOP_TOKEN: "my-token", [`k for ${host}`]: "my key" };
  const closed = await start(secrets);
  for (const name of ["get", "read"]) assert.match(await closed.failure(name, {}, "PERMISSION_DENIED"), /this app's settings/);
  const open = await start({ ...secrets, [`Reach ${host}`]: true, "Folders to read": [person.path("project"), person.path("my notes")] });
  assert.deepEqual([await open.value("get"), await open.value("read"), heard], [200, "hello", [["Bearer my-token", "/v1/items?k=my+key"]]]);
  await (await start({ ...secrets, "Folders to read": [person.folder] })).failure("pry", {}, "PERMISSION_DENIED");

  author.configure({}, `[panels.p]\nbase_url = "${url}/rest/k3j9x0q2m8w7z5ab/"\n`);
  const keyed = await install(author, person, "keyed");
  assert.ok(!readFileSync(`${keyed.path}/config.toml`).includes("k3j9") && JSON.stringify(keyed.manifest).includes("Base URL"));
});

test("binaries for other systems are told apart, and what cannot work is refused", async (t) => {
  const author = new Scratch(t);
  author.write("project/p.nxml", panel());
  const [mac, windows] = [author.write("mac", Buffer.from("cffaedfe", "hex")), author.write("windows", "MZ")];
  await author.succeeds("pack", "p.nxml", "-o", "all.mcpb", "--binary", windows, "--binary", mac);
  await mcpb(author, "unpack", "all.mcpb", "all");
  await mcpb(author, "validate", "all/manifest.json");
  const { server, compatibility } = JSON.parse(author.read("project/all/manifest.json"));
  assert.deepEqual([compatibility.platforms, server.entry_point], [["darwin", "win32"], "server/darwin/nexus"]);
  assert.deepEqual(server.mcp_config.platform_overrides, { win32: { command: "${__dirname}/server/win32/nexus.exe" } });

  await author.fails(["pack", "p.nxml", "--binary", mac, "--binary", mac], /second for darwin/);
  await author.fails(["pack", "p.nxml", "--binary", "p.nxml"], /no program/);
  truncateSync(windows, 3 * 2 ** 30);
  await author.fails(["pack", "p.nxml", "--binary", windows], /larger than 2 GiB/);
  await author.fails(["pack", "p.nxml", "-o", "p.nxml"], /ends in \.mcpb/);
  author.write("project/p.nxml", panel({ logic: '<Extension name="nexus.mcp" />' }));
  await author.fails(["pack", "p.nxml", "--binary", mac], /uses `nexus\.mcp`/);
});
