// Small panels, and an agent that writes them into a scratch workspace.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";

import { eventually } from "../harness/eventually.js";
import { Scratch } from "../harness/scratch.js";

export const tool = (name, code) => `<Tool name="${name}" description="A tool."><Handler>${code}</Handler></Tool>`;

export const COUNT = '<State name="n" type="number" />';

/** By default, a panel `p` whose tool `add` counts. */
export const panel = ({ id = "p", root = "", data = COUNT, logic = tool("add", "return $state.n += 1;"), rest = "" } = {}) =>
  `<NexusPanel id="${id}" title="P" ${root}>\n<Data>${data}</Data>\n<Logic>${logic}</Logic>\n${rest}\n</NexusPanel>\n`;

export const tests = (...bodies) =>
  `<Tests>${bodies.map((body, index) => `<Test name="case ${index + 1}">${body}</Test>`).join("\n")}</Tests>`;

/** A server on loopback that counts its requests, and answers with that count. */
export async function countingSite(scratch) {
  const site = { requests: 0 };
  site.url = await scratch.mockServer((_, response) => response.end(String(++site.requests)));
  return Object.assign(site, { host: new URL(site.url).host });
}

/** The workspace is `project/ws`, which commands know as `ws`. */
export class Agent {
  static async start(test, { files = {}, flags = [] } = {}) {
    const scratch = new Scratch(test);
    mkdirSync(scratch.path("project/ws"));
    for (const [name, text] of Object.entries(files)) scratch.write(`project/ws/${name}`, text);
    return Agent.join(scratch, flags);
  }

  static async join(scratch, flags = []) {
    return Object.assign(new Agent(), { scratch, session: await scratch.serve(["ws", "--author", ...flags]) });
  }

  value(name, args) {
    return this.session.value(name, args);
  }

  put(args) {
    return this.value("nexus_put", typeof args === "string" ? { source: args } : args);
  }

  edit(old, replacement, more) {
    return this.put({ panel: "p", edits: [{ old, new: replacement }], ...more });
  }

  source(hash) {
    return this.value("nexus_source", { panel: "p", hash });
  }

  /** The result of a `nexus_put` that must fail with this code. */
  async refused(args, code) {
    const { isError, structuredContent } = await this.session.call("nexus_put", args);
    assert.deepEqual([isError, structuredContent.code], [true, code], JSON.stringify(structuredContent));
    return structuredContent;
  }

  /** Approves a pending source, and waits until it is served. */
  async approve({ status, approvalId, hash }) {
    assert.equal(status, "pending");
    await this.scratch.succeeds("approvals", "approve", approvalId);
    await eventually(async () => assert.equal((await this.source()).hash, hash));
  }
}
