// The official suite's scored scenarios for clients, against the gateway, which has no OAuth.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { assertPassed, runSuite, scored } from "./suite.js";
import { here } from "./support.js";

for (const [revision, count] of [
  [LEGACY, 4],
  [MODERN, 7],
]) {
  test(`the ${count} client scenarios of ${revision} that need no OAuth`, async (t) => {
    const scenarios = scored(revision, "client").filter((scenario) => !scenario.startsWith("auth/"));
    assert.equal(scenarios.length, count);
    for (const scenario of scenarios) {
      await t.test(scenario, async (t) => {
        const command = `node ${JSON.stringify(here("gateway-driver.js"))}`;
        const args = ["client", "--command", command, "--scenario", scenario, "--spec-version", revision];
        const checksOf = await runSuite(new Scratch(t), args, { NEXUS });
        assertPassed(checksOf(scenario));
      });
    }
  });
}
