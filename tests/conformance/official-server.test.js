// The official suite's scenarios for servers: those that it scores, and those on tasks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { assertPassed, runSuite, scored } from "./suite.js";
import { FIXTURES } from "./support.js";

/** `tasks-status-notifications` is left out: they are optional, Nexus sends none, and the scenario checks nothing yet. */
const TASKS = [
  "tasks-lifecycle",
  "tasks-capability-negotiation",
  "tasks-wire-fields",
  "tasks-request-state-removal",
  "tasks-mrtr-input",
  "tasks-request-headers",
  "tasks-dispatch-and-envelope",
  "tasks-required-task-error",
  "tasks-mrtr-composition",
];

/** Checks that Nexus fails, with the reasons. They run, and are shown as to do. */
const UNMET = {
  "tasks-headers-tolerate-mcp-method-on-tools-call": "it wants the bare greeting first, where a panel has its result object",
};

for (const [revision, count, unscored] of [
  [LEGACY, 30, ["json-schema-2020-12"]],
  [MODERN, 37, ["json-schema-2020-12", ...TASKS]],
]) {
  test(`all ${count} server scenarios of ${revision}`, async (t) => {
    const scenarios = scored(revision, "server");
    assert.equal(scenarios.length, count);
    const scratch = new Scratch(t);
    // The first call on a machine compiles the engine, which takes longer than the suite waits.
    await scratch.succeeds("call", FIXTURES, "test_simple_text");
    const { url } = await scratch.servePanel(FIXTURES, "http");
    const checksOf = await runSuite(scratch, ["server", "--url", url, "--requirements", revision]);
    for (const scenario of scenarios) await t.test(scenario, () => assertPassed(checksOf(scenario)));
    for (const scenario of unscored) {
      const checks = checksOf(scenario);
      await t.test(`not scored: ${scenario}`, () => assertPassed(checks.filter(({ id }) => !UNMET[id])));
      for (const check of checks.filter(({ id }) => UNMET[id])) {
        await t.test(check.id, { todo: UNMET[check.id] }, () => assertPassed([check]));
      }
    }
  });
}
