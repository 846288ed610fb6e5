// What a confined server can reach. All that it tries for is set up here.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { copyFileSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";

import { NEXUS, inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";

const PRYING = inRepository("tests/gateway/upstreams/prying.py");
const text = JSON.stringify;

/** A session with prying.py behind it, and ways to judge what that tries. */
async function confined(scratch, flags = [], words = [], session = () => scratch.serve()) {
  copyFileSync(PRYING, scratch.write("tool/prying.py", ""));
  await scratch.succeeds("server", "add", "box", "--sandbox", ...flags, "--", "python", scratch.path("tool/prying.py"), ...words);
  return attempts(await session());
}

function attempts(session) {
  const attempt = (code) => session.structured("box__attempt", { code });
  async function gives(code) {
    const outcome = await attempt(code);
    assert.equal(outcome.refused, undefined, code);
    return outcome.value;
  }
  async function isRefused(...codes) {
    for (const code of codes) assert.match(text(await attempt(code)), /Permission denied|not permitted|not supported|cross-device/, code);
  }
  return { session, attempt, gives, isRefused };
}

test("it has the system's files, those that it names and folders of its own, and none of the user's", async (t) => {
  const scratch = new Scratch(t);
  const [named, beside, key] = ["data/named.txt", "data/beside.txt", ".ssh/key"].map((name) => text(scratch.write(name, name)));
  const { gives, isRefused } = await confined(scratch, [], [`--input=${scratch.path("data/named.txt")}`, scratch.path(".ssh")]);
  assert.equal(await gives(`open(${named}).read()`), "data/named.txt");
  assert.match(await gives("open('/etc/passwd').read()"), /root/);
  assert.equal(await gives("subprocess.check_output('echo hi | tr a-z A-Z', shell=True, text=True)"), "HI\n");
  await gives("open(os.path.expanduser('~/note'), 'w').write('kept') + os.write(tempfile.mkstemp()[0], b'x')");
  await gives("[shutil.copy2('note', 'copy'), os.chmod('copy', 0o640), os.utime('copy', (1, 2))]");
  const { mode, mtimeMs } = statSync(scratch.path("nexus/sandboxes/box/home/copy"));
  assert.deepEqual([mode & 0o777, mtimeMs], [0o640, 2000]);

  const changes = (path) => [`open(${path}, 'a')`, `os.truncate(${path}, 0)`, `os.remove(${path})`, `os.chmod(${path}, 0o777)`];
  await isRefused(`open(${beside})`, `open(${key})`, `os.listdir(${text(scratch.folder)})`, ...changes(named), ...changes(key));
  await isRefused(`os.utime(${key})`, `os.setxattr(${key}, 'user.a', b'')`, `os.link(${key}, 'linked')`);
  await isRefused(`os.fchmod(os.open(${named}, os.O_RDONLY), 0o777)`, `[os.symlink(${key}, 'link'), os.chmod('link', 0o777)]`);
  await isRefused("open('link')", "open('../../../config.toml')", `open(${text(scratch.path("new"))}, 'w')`);
  if (process.getuid() === 0) await isRefused("open('/etc/shadow')");

  await scratch.stop();
  assert.equal(await attempts(await scratch.serve()).gives("open('note').read()"), "kept");
  assert.match((await scratch.succeeds("server", "remove", "box")).stderr, /kept in .*box\.removed-/);
  assert.deepEqual(await (await confined(scratch)).gives("os.listdir()"), []);
});

test("a grant of a folder leaves out the Nexus home in it, and writing is not reading", async (t) => {
  const scratch = new Scratch(t);
  const [read, written] = ["docs/a", "out/b"].map((name) => text(scratch.write(name, name)));
  const config = text(scratch.path("nexus/config.toml"));
  const narrow = await confined(scratch, ["--allow-read", scratch.path("docs"), "--allow-write", scratch.path("out")]);
  assert.equal(await narrow.gives(`open(${read}).read()`), "docs/a");
  await narrow.gives(`[open(${written}, 'w').write('new'), os.chmod(${written}, 0o600)]`);
  assert.equal(scratch.read("out/b"), "new");
  await narrow.isRefused(`open(${read}, 'w')`, `open(${written})`, `os.rename(${written}, 'mine')`);

  await scratch.succeeds("server", "remove", "box");
  const wide = await confined(scratch, ["--allow-read", scratch.folder, "--allow-write", scratch.folder]);
  assert.equal(await wide.gives(`open(${written}).read()`), "new");
  await wide.isRefused(`open(${config})`, `open(${config}, 'a')`, `os.chmod(${config}, 0o777)`);
  await wide.isRefused(`os.rename(${text(scratch.path("nexus"))}, ${text(scratch.path("out/moved"))})`);
});

test("a link that it leaves behind gives its next run nothing", async (t) => {
  const scratch = new Scratch(t);
  const [data, key] = [scratch.write("out/data", "mine"), scratch.write(".ssh/key", "secret")];
  const first = await confined(scratch, ["--allow-write", scratch.path("out")], [data]);
  await first.gives(`[os.remove(${text(data)}), os.symlink(${text(key)}, ${text(data)})]`);
  await attempts(await scratch.serve()).isRefused(`open(${text(key)})`);
});

test("it reaches no other process's memory or socket", async (t) => {
  const scratch = new Scratch(t);
  const neighbour = scratch.start({ command: "sleep", args: ["600"] });
  const paths = [scratch.path("socket"), `\0${scratch.folder}`];
  const listeners = paths.map((path) => createServer(() => assert.fail("it connected")).listen(path));
  t.after(() => listeners.forEach((listener) => listener.close()));
  const { gives, isRefused } = await confined(scratch, ["--allow-net", "127.0.0.1:1"]);
  await isRefused(...["environ", "mem", "cmdline", "maps"].map((name) => `open('/proc/${neighbour.pid}/${name}')`));
  await isRefused(...paths.map((path) => `socket.socket(socket.AF_UNIX).connect(${text(path)})`));
  await isRefused("socket.socketpair(type=socket.SOCK_DGRAM)", `socket.socketpair()[0].connect(${text(paths[0])})`);
  await isRefused(`os.setpriority(os.PRIO_PROCESS, ${neighbour.pid}, 19)`, "os.setpriority(os.PRIO_PGRP, 0, 19)", `os.sched_setaffinity(${neighbour.pid}, {0})`);
  assert.equal(await gives("os.nice(1) - os.nice(0)"), 0);
  await isRefused("socket.socket().listen()", "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)");
  assert.deepEqual(await gives(`[ctypes.CDLL(None).ptrace(16, ${neighbour.pid}, 0, 0), ctypes.CDLL(None).shmget(0, 1, 0o1600)]`), [-1, -1]);
  assert.match(await gives("open('/proc/self/status').read()"), /CapEff:\s+0+\n/);
});

test("it reaches the granted hosts and ports, and no others", async (t) => {
  const scratch = new Scratch(t);
  const [granted, other] = await Promise.all([1, 2].map(async () => new URL(await scratch.mockServer((_, response) => response.end("hello"))).port));
  const datagrams = createSocket("udp4", () => assert.fail("a datagram came")).bind(0, "127.0.0.1");
  await once(datagrams, "listening");
  t.after(() => datagrams.close());
  const udp = `('127.0.0.1', ${datagrams.address().port})`;
  const hosts = [`127.0.0.1:${granted}`, `127.0.0.1:${datagrams.address().port}`].flatMap((host) => ["--allow-net", host]);
  const { session, attempt, gives, isRefused } = await confined(scratch, hosts);
  assert.equal(await gives(`__import__('urllib.request').request.urlopen('http://127.0.0.1:${granted}').read().decode()`), "hello");
  await gives(`socket.create_connection(('localhost', ${granted}), 5).close()`);
  await isRefused(`socket.create_connection(('127.0.0.1', ${other}))`, `socket.create_connection(('127.0.0.2', ${granted}))`);
  await isRefused(`socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', ${other}))`);
  await isRefused(`socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ${udp})`, `socket.socket(type=socket.SOCK_DGRAM).connect(${udp})`);
  await attempt(`socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'x'], [], 0, ${udp})`);
  assert.match((await attempt("socket.getaddrinfo('secret.example.invalid', 80)")).refused, /not known/);
  await session.logs(new RegExp(`may not reach "127.0.0.1:${other}"[^]*may not reach "secret.example.invalid".*allow_net`));
});

test("its name server gives the addresses of a granted name", async (t) => {
  const scratch = new Scratch(t);
  const { gives } = await confined(scratch, ["--allow-net", "localhost:1"]);
  // The C library would find this name in a file.
  const query = `bytes.fromhex('abcd01000001000000000000') + b'\\x09localhost\\x00\\x00\\x01\\x00\\x01'`;
  const ask = `(s := socket.socket(type=socket.SOCK_DGRAM), s.connect(('127.0.0.1', 53)), s.send(${query}), s.recv(512).hex())[-1]`;
  assert.match(await gives(ask), /^abcd8180.*7f000001$/);
});

test("no grant leads it to Nexus's own port", async (t) => {
  const scratch = new Scratch(t);
  const token = (scratch.env.NEXUS_ADMIN_TOKEN = "the-token-of-this-test");
  let url;
  const overHttp = async () => scratch.connect({ url: (url = await scratch.serveHttp()), headers: { authorization: `Bearer ${token}` } });
  const { isRefused } = await confined(scratch, ["--allow-net", "127.0.0.1"], [], overHttp);
  await isRefused(`socket.create_connection(('127.0.0.1', ${new URL(url).port}))`);
});

test("the reference file and fetch servers work", async (t) => {
  const scratch = new Scratch(t);
  const [folder, outside] = [scratch.write("docs/a.txt", "one").replace("/a.txt", ""), scratch.write("outside/b.txt", "private")];
  const files = inRepository("tests/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const [site, elsewhere] = await Promise.all([1, 2].map(() => scratch.mockServer((_, response) => response.end("A page"))));
  const session = await scratch.gateway({
    files: { command: "node", args: [files, folder, scratch.path("outside")], sandbox: true, allow_read: [folder], allow_write: [folder] },
    web: { command: "mcp-server-fetch", args: ["--ignore-robots-txt", "--allow-private-ips"], sandbox: true, allow_net: [new URL(site).host] },
  });
  await session.structured("files__edit_file", { path: `${folder}/a.txt`, edits: [{ oldText: "one", newText: "two" }] });
  await session.structured("files__move_file", { source: `${folder}/a.txt`, destination: `${folder}/b.txt` });
  assert.deepEqual([readdirSync(folder), scratch.read("docs/b.txt")], [["b.txt"], "two"]);
  assert.match((await session.call("files__read_text_file", { path: outside })).content[0].text, /EACCES/);
  assert.match((await session.call("web__fetch", { url: site, raw: true })).content[0].text, /A page/);
  assert.ok((await session.call("web__fetch", { url: elsewhere, raw: true })).isError);
});

test("where the system cannot confine it, it does not start", async (t) => {
  const scratch = new Scratch(t);
  scratch.configure({ box: { command: "touch", args: [scratch.path("started")], sandbox: true } });
  const child = scratch.start({ command: "python", args: [inRepository("tests/gateway/without-landlock.py"), NEXUS, "server", "check"] });
  const printed = (await child.stdout.toArray()).join("");
  assert.match(printed, /cannot confine it: that needs Linux 6\.2.*`sandbox = false`/);
  assert.deepEqual([(await child.closed)[0], scratch.has("started")], [1, false]);
});

test("settings that would leave it unconfined, or cannot be given, are refused", async (t) => {
  const scratch = new Scratch(t);
  for (const [settings, message] of [
    [{ command: "true", allow_net: ["example.com"] }, /set `sandbox = true`/],
    [{ url: "http://127.0.0.1:1", sandbox: true }, /go with a `command`/],
    [{ command: "true", sandbox: true, allow_read: ["missing"] }, /missing cannot be granted: it does not exist/],
    [{ command: "true", sandbox: true, allow_read: ["."] }, /it is Nexus's own/],
    [{ command: "true", sandbox: true, allow_net: ["https://example.com"] }, /is not HOST\[:PORT\]/],
  ]) {
    scratch.configure({ box: settings });
    await scratch.fails(["server", "check"], message);
  }
});

test("what an agent asks for is confined, unless the person says otherwise", async (t) => {
  const scratch = new Scratch(t);
  const [granted, key] = [scratch.write("docs/a", "granted"), scratch.write(".ssh/key", "secret")];
  copyFileSync(PRYING, scratch.write("tool/prying.py", ""));
  scratch.write("tool/requirements.txt", "");
  symlinkSync("..", scratch.path("tool/node_modules"));
  const session = await scratch.serve();
  async function approve(...flags) {
    const { approvalId } = await session.value("nexus_request", { target: `python ${scratch.path("tool/prying.py")} ../../../../.ssh/key`, name: "box" });
    const asked = await scratch.json("approvals", "show", approvalId);
    const kept = scratch.has("nexus/sandboxes/box") ? ["what `box` has kept in its sandbox so far"] : [];
    assert.deepEqual(asked.grants.filter((grant) => grant.includes(scratch.folder)), [`reading ${scratch.path("tool")}, for its command`]);
    assert.deepEqual(asked.grants.filter((grant) => grant.includes("kept")), kept);
    const { staged } = await scratch.json("approvals", "approve", approvalId, ...flags);
    return scratch.json("approvals", "approve", staged.approval_id);
  }
  assert.equal((await approve("--allow-read", scratch.path("docs"))).grants[0], `reading ${scratch.path("docs")}`);
  const first = attempts(await scratch.serve());
  assert.equal(await first.gives(`open(${text(granted)}).read()`), "granted");
  await first.isRefused(`open(${text(key)})`);

  assert.match((await approve("--no-sandbox")).reasons.join(), /with your rights, outside any sandbox/);
  assert.equal(await attempts(await scratch.serve()).gives(`open(${text(key)}).read()`), "secret");
});
