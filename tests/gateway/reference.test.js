// The protocol's reference servers, directly and through the gateway. server-everything is in real.test.js.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import { CLIENTS, MODERN } from "../harness/mcp-client.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";

const PYTHON = execFileSync("python", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const OLD = "sdk 1, legacy";
const TOKEN = "the-token-of-this-test";
const TEXT = 'grüß "dich"\n😀\n';
const COMMITTER = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Ada"],
    [`GIT_${role}_EMAIL`, "ada@example.com"],
    [`GIT_${role}_DATE`, "1700000000 +0000"],
  ]),
);

const fromNpm = (name, ...args) => ({
  command: process.execPath,
  args: [inRepository(`tests/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});
const fromPypi = (name, ...args) => ({ command: PYTHON, args: ["-m", `mcp_server_${name}`, ...args] });

/**
 * Each gives the server's `settings`, `calls` that succeed and `failures`, and may `fill` the folder `data`, which is
 * made anew for each side. A call is a tool, its arguments, and a pattern for the JSON of its answer.
 */
const SERVERS = {
  filesystem(scratch) {
    const [folder, path] = [scratch.path("data"), scratch.path("data/a note.txt")];
    return {
      settings: fromNpm("filesystem", folder),
      fill: () => scratch.write("data/dot.png", Buffer.from("89504e470d0a1a0a", "hex")),
      calls: [
        ["write_file", { path, content: TEXT }, /wrote/],
        ["edit_file", { path, edits: [{ oldText: "dich", newText: "euch" }] }, /\+grüß/],
        ["read_text_file", { path }, /euch.*😀/],
        ["read_media_file", { path: scratch.path("data/dot.png") }, /iVBORw0KGgo=/],
        ["directory_tree", { path: folder }, /a note\.txt/],
      ],
      failures: [
        ["read_text_file", { path: scratch.path("data/absent.txt") }, /ENOENT/],
        ["read_text_file", { path: scratch.path("nexus/config.toml") }, /outside allowed directories/],
      ],
    };
  },

  memory(scratch) {
    const entities = ["Ada", "Zoë"].map((name) => ({ name, entityType: "person", observations: [TEXT] }));
    return {
      settings: { ...fromNpm("memory"), env: { MEMORY_FILE_PATH: scratch.path("data/memory.jsonl") } },
      calls: [
        ["create_entities", { entities }, /Zoë/],
        ["create_relations", { relations: [{ from: "Ada", to: "Zoë", relationType: "knows" }] }, /knows/],
        ["search_nodes", { query: "😀" }, /Ada.*Zoë/],
        ["delete_entities", { entityNames: ["Ada"] }, /deleted/],
        ["read_graph", {}, /"relations":\[\]/],
      ],
      failures: [
        ["add_observations", { observations: [{ entityName: "Ada", contents: ["gone"] }] }, /not found/],
        ["create_entities", { entities: "Ada" }, /validation/],
      ],
    };
  },

  time() {
    const noon = { source_timezone: "UTC", time: "12:00" };
    return {
      settings: fromPypi("time", "--local-timezone", "UTC"),
      calls: [
        ["convert_time", { ...noon, target_timezone: "Asia/Kathmandu" }, /T17:45:00\+05:45/],
        ["convert_time", { ...noon, target_timezone: "Pacific/Honolulu" }, /T02:00:00-10:00/],
      ],
      failures: [
        ["get_current_time", { timezone: "Mars/Olympus" }, /Mars\/Olympus/],
        ["convert_time", { ...noon, time: "25:00", target_timezone: "UTC" }, /time format/],
      ],
    };
  },

  git(scratch) {
    const repo_path = scratch.path("data");
    const git = (...args) => execFileSync("git", args, { cwd: repo_path, env: { ...scratch.env, ...COMMITTER } });
    return {
      // With a fixed author and date, the commits of both sides have the same hashes.
      settings: { ...fromPypi("git", "--repository", repo_path), env: COMMITTER },
      fill() {
        git("init", "--quiet", "--initial-branch=main");
        git("commit", "--quiet", "--allow-empty", "--message=Begin");
        scratch.write("data/note.txt", TEXT);
      },
      calls: [
        ["git_status", { repo_path }, /note\.txt/],
        ["git_add", { repo_path, files: ["note.txt"] }, /staged/],
        ["git_diff_staged", { repo_path }, /\+😀/],
        ["git_commit", { repo_path, message: "Greet Zoë" }, /[0-9a-f]{40}/],
        ["git_log", { repo_path, start_timestamp: null }, /Greet Zoë.*Begin/],
      ],
      failures: [["git_checkout", { repo_path, branch_name: "absent" }, /absent/]],
    };
  },

  async fetch(scratch) {
    const pages = {
      "/robots.txt": ["text/plain", "User-agent: *\nDisallow: /private\n"],
      "/note": ["text/plain", TEXT],
      "/page": ["text/html", "<html><body><h1>Grüße</h1><p>From a page.</p></body></html>"],
    };
    const origin = await scratch.mockServer(({ url }, response) => {
      if (!pages[url]) return response.writeHead(404).end();
      const [type, body] = pages[url];
      return response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
    });
    return {
      // If it finds Node on the PATH, its HTML reader runs `npm install` for the first page.
      settings: { ...fromPypi("fetch", "--allow-private-ips"), env: { PATH: scratch.path("project") } },
      calls: [
        ["fetch", { url: `${origin}/note` }, /grüß.*😀/],
        ["fetch", { url: `${origin}/page` }, /# Grüße/],
        ["fetch", { url: `${origin}/page`, raw: true, start_index: 12, max_length: 14 }, /<h1>Grüße<\/h1>.*truncated/],
      ],
      failures: [
        ["fetch", { url: `${origin}/absent` }, /status code 404/],
        ["fetch", { url: `${origin}/private` }, /robots\.txt/],
      ],
    };
  },
};

/** A server's tool, as docs/reference/gateway.md says that it is listed. */
function rewritten(server, original) {
  const tool = { ...structuredClone(original), name: `${server}__${original.name}` };
  delete tool.execution;
  if (!tool.inputSchema.$schema?.includes("2020-12")) delete tool.inputSchema.$schema;
  delete tool.outputSchema?.$schema;
  return tool;
}

const today = () => new Date().getUTCDate();

// Most of the time goes to starting them.
describe("the reference servers", { concurrency: 2 }, () => {
  for (const [name, prepare] of Object.entries(SERVERS)) compare(name, prepare);
});

function compare(name, prepare) {
  describe(name, { concurrency: 1 }, () => {
    const scratch = new Scratch();
    const relayed = {};
    let server, direct;
    after(() => scratch.remove());
    before(async () => {
      server = await prepare(scratch);
      resetData();
      const { command, args, env = {} } = server.settings;
      const variables = Object.entries(env).map((pair) => pair.join("="));
      scratch.configure({ [name]: server.settings });
      // One gateway for all clients, so that the server starts only once for each side.
      scratch.env.NEXUS_ADMIN_TOKEN = TOKEN;
      const gateway = { url: await scratch.serveHttp(), headers: { authorization: `Bearer ${TOKEN}` } };
      direct = await scratch.connect({ command: "env", args: [...variables, command, ...args] });
      for (const [client, sdk] of Object.entries(CLIENTS)) relayed[client] = await scratch.connect(gateway, sdk);
      await relayed[OLD].lists((await direct.names()).map((tool) => `${name}__${tool}`));
    });

    function resetData() {
      rmSync(scratch.path("data"), { recursive: true, force: true });
      mkdirSync(scratch.path("data"));
      server.fill?.();
    }

    /** The results of all calls, from the same data each time. */
    async function results(session, prefix) {
      resetData();
      // The SDK checks results against the output schemas that it has seen.
      await session.tools();
      const all = [];
      for (const call of [...server.calls, ...server.failures]) {
        const [tool, args, pattern] = call;
        const result = await session.call(prefix + tool, args);
        assert.equal(Boolean(result.isError), server.failures.includes(call), JSON.stringify(result));
        assert.match(JSON.stringify(result), pattern);
        all.push(result);
      }
      return all;
    }

    for (const [client, sdk] of Object.entries(CLIENTS)) {
      test(`${client} is given the same tools, apart from the documented rewrites`, async () => {
        if (sdk.era === MODERN) assert.equal(relayed[client].version, MODERN);
        const tools = (await direct.tools()).map((tool) => rewritten(name, tool));
        assert.ok(tools.length > 0);
        assert.deepEqual(await relayed[client].tools(), tools);
      });
    }

    test("gives the same results and errors", async () => {
      let day, expected, actual;
      // The time server's answers hold the date, so a round that spans midnight does not count.
      do {
        day = today();
        expected = await results(direct, "");
        actual = await results(relayed[OLD], `${name}__`);
      } while (day !== today());
      assert.deepEqual(actual, expected);
    });
  });
}
