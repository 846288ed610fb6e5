// Load on loopback. The callers share the machine with the nodes and the database.
//
//   tests/run bench teams [node] [nodes] [shared] [faults] [instances] [--callers 200] [--seconds 20] [--instances 100000]

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Agent } from "node:http";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

import { Scratch } from "../harness/scratch.js";
import { Issuer, Postgres, modern, newNode } from "./support.js";

const option = (value) => ({ type: "string", default: value });
const options = { callers: option("200"), seconds: option("20"), instances: option("100000") };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [CALLERS, SECONDS, INSTANCES] = [values.callers, values.seconds, values.instances].map(Number);

const AUDIENCE = "nexus-bench";
const PATIENCE_MS = 120_000;

const panel = (id, scope) => `<NexusPanel id="${id}" title="Tally" scope="${scope}">
  <Data><State name="n" type="number" /></Data>
  <Logic>
    <Tool name="add" description="Adds one."><Handler capabilities="state:read:n, state:write:n">return $state.n += 1;</Handler></Tool>
    <Tool name="get" description="Gives the count."><Handler capabilities="state:read:n">return $state.n;</Handler></Tool>
  </Logic>
</NexusPanel>`;
const files = { "mine.nxml": panel("mine", "caller"), "open.nxml": panel("open", "shared") };

const postgres = await new Postgres().start();
const outside = new Scratch();
const issuer = await Issuer.start(outside);
const agent = new Agent({ keepAlive: true });
const tokenOf = (caller) => issuer.sign({ aud: AUDIENCE, sub: `caller-${caller}`, exp: Math.floor(Date.now() / 1000) + 86_400 });
const times = (count, each) => Promise.all(Array.from({ length: count }, (_, index) => each(index)));
const report = (name, ...figures) => console.log(`${name}: ${figures.join(", ")}`);

/** Nodes on a new database. Each call goes to its caller's node, and after a failure to the next, with the same key. */
class Cluster {
  retries = 0;

  static async run(size, work) {
    const store = await postgres.database();
    const config = `[http]\nrequests_per_minute = 0\n${issuer.config(`audience = "${AUDIENCE}"`)}`;
    const nodes = Array.from({ length: size }, () => newNode(null, { files, store, config }));
    const cluster = Object.assign(new Cluster(), { store, nodes });
    try {
      await Promise.all(nodes.map((node) => node.up()));
      await times(size, async (index) => cluster.call(index, await tokenOf("warm"), "mine__add"));
      await work(cluster);
    } finally {
      await Promise.all(nodes.map((node) => node.remove()));
    }
  }

  async call(caller, token, tool, key) {
    const request = modern("tools/call", { name: "nexus_call", arguments: { tool, key } });
    for (let attempt = 0, deadline = Date.now() + PATIENCE_MS; ; attempt++) {
      try {
        const { text } = await this.nodes[(caller + attempt) % this.nodes.length].ask("/mcp", { token, agent, ...request });
        const result = JSON.parse(text.match(/^(?:data: ?)?(\{.*)$/m)[1]).result.structuredContent;
        assert.ok(result.success, text);
        return result.value;
      } catch (error) {
        if (Date.now() > deadline) throw error;
        this.retries++;
        if (attempt) await sleep(100);
      }
    }
  }

  async number(query) {
    return Number(await postgres.query(query, this.store));
  }

  /** The processor time of the nodes so far, in milliseconds. */
  busy() {
    const fields = this.nodes.map((node) => readFileSync(`/proc/${node.process.pid}/stat`, "utf8").split(") ")[1].split(" "));
    return fields.reduce((sum, own) => sum + 10 * (Number(own[11]) + Number(own[12])), 0);
  }
}

/** The processor time of the whole machine so far, in milliseconds. */
function machineBusy() {
  const [user, nice, system, , , irq, softirq] = readFileSync("/proc/stat", "utf8").split(/\s+/, 8).slice(1).map(Number);
  return 10 * (user + nice + system + irq + softirq);
}

const WAL = "SELECT pg_current_wal_lsn() - '0/0'";
const SIZE = "SELECT pg_database_size(current_database())";

/** Each caller adds to a count, one call after the other. `panelOf` says which. */
async function load(name, cluster, panelOf, disturb) {
  const tokens = await times(CALLERS, tokenOf);
  const [latencies, counts] = [[], new Map()];
  const costs = async () => [cluster.busy(), process.cpuUsage(), machineBusy(), await cluster.number(WAL), await cluster.number(SIZE)];
  const before = await costs();
  const start = performance.now();
  let isOver = false;
  const callers = times(CALLERS, async (caller) => {
    const id = panelOf(caller);
    const state = id === "open" ? id : caller;
    if (!counts.has(state)) counts.set(state, { caller, id, answers: [] });
    for (let turn = 0; !isOver; turn++) {
      const sent = performance.now();
      counts.get(state).answers.push(await cluster.call(caller, tokens[caller], `${id}__add`, `call ${turn}`));
      latencies.push(performance.now() - sent);
    }
  });
  await Promise.all([callers, (disturb?.() ?? sleep(1000 * SECONDS)).finally(() => (isOver = true))]);
  const [calls, seconds] = [latencies.length, (performance.now() - start) / 1000];
  const after = disturb ? undefined : await costs();

  // A lost call gives its number to a later one, or leaves the count short. One that is applied twice leaves a gap.
  let [lost, twice] = [0, 0];
  for (const { caller, id, answers } of counts.values()) {
    const stored = await cluster.call(caller, tokens[caller], `${id}__get`);
    const standing = new Set(answers.filter((answer) => answer <= stored)).size;
    lost += answers.length - standing;
    twice += stored - standing;
  }
  latencies.sort((one, other) => one - other);
  const [median, p99, longest] = [0.5, 0.99, 1].map((share) => latencies[Math.floor(share * (calls - 1))].toFixed(0));
  report(name, `${(calls / seconds).toFixed(0)} calls/s`, `median ${median} ms`, `p99 ${p99} ms`, `longest ${longest} ms`);
  report(`${name} check`, `${calls} answered`, `${cluster.retries} retries`, `${lost} lost`, `${twice} applied twice`);
  if (lost || twice) process.exitCode = 1;
  if (!after) return;
  const [nodes, , machine, wal, size] = after.map((value, index) => (value - before[index]) / calls);
  const clients = (after[1].user + after[1].system - before[1].user - before[1].system) / 1000 / calls;
  const processor = Object.entries({ nodes, clients, "database and the rest": machine - nodes - clients });
  const bytes = [`${wal.toFixed(0)} bytes of WAL`, `${size.toFixed(0)} bytes stored`];
  report(`${name} per call`, ...processor.map(([who, ms]) => `${who} ${ms.toFixed(2)} ms of CPU`), ...bytes);
}

const BENCHES = {
  node: () => Cluster.run(1, (cluster) => load("node", cluster, () => "mine")),
  nodes: () => Cluster.run(3, (cluster) => load("nodes", cluster, () => "mine")),
  shared: () => Cluster.run(3, (cluster) => load("shared", cluster, () => "open")),

  // A quarter of the callers share one state.
  faults: () =>
    Cluster.run(3, (cluster) =>
      load("faults", cluster, (caller) => (caller % 4 ? "mine" : "open"), async () => {
        const third = () => sleep((1000 * SECONDS) / 3);
        await third();
        await cluster.nodes[0].down();
        await third();
        await postgres.crash();
        await postgres.start();
        await third();
      }),
    ),

  instances: () =>
    Cluster.run(1, async (cluster) => {
      const [size, start] = [await cluster.number(SIZE), performance.now()];
      let next = 0;
      await times(CALLERS, async () => {
        for (let caller; (caller = next++) < INSTANCES; ) assert.equal(await cluster.call(0, await tokenOf(caller), "mine__add", "first"), 1);
      });
      const rate = (1000 * INSTANCES) / (performance.now() - start);
      // Those that have left memory come back.
      for (let caller = 0; caller < INSTANCES; caller += 100) assert.equal(await cluster.call(0, await tokenOf(caller), "mine__get"), 1);
      const peak = readFileSync(`/proc/${cluster.nodes[0].process.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] / 1024;
      const each = ((await cluster.number(SIZE)) - size) / INSTANCES;
      report("instances", `${INSTANCES} callers`, `${rate.toFixed(0)} new/s`, `peak ${peak.toFixed(0)} MiB resident`, `${each.toFixed(0)} bytes stored each`);
      if (peak > 500) process.exitCode = 1;
    }),
};

try {
  report("setup", `${availableParallelism()} cores`, `${CALLERS} callers`, `${SECONDS} s`, `PostgreSQL ${await postgres.query("SHOW server_version")}`);
  for (const name of positionals.length ? positionals : Object.keys(BENCHES)) {
    await (BENCHES[name] ?? assert.fail(`choose from ${Object.keys(BENCHES).join(", ")}`))();
  }
} finally {
  agent.destroy();
  await Promise.all([outside.remove(), postgres.remove()]);
}
