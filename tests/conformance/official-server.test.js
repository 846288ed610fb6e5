// The official suite's scored scenarios for servers.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { assertPassed, runSuite, scored } from "./suite.js";
import { FIXTURES } from "./support.js";

for (const [revision, count] of [
  [LEGACY, 30],
  [MODERN, 37],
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
    await t.test("not scored: json-schema-2020-12", () => assertPassed(checksOf("json-schema-2020-12")));
  });
}
