// The official suite's scored scenarios for clients, against the gateway.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { assertPassed, runSuite, scored } from "./suite.js";
import { here } from "./support.js";

/** These are not scored. */
const FOR_MACHINES = ["auth/client-credentials-basic", "auth/client-credentials-jwt"];

for (const [revision, count, more] of [
  [LEGACY, 18, []],
  [MODERN, 32, FOR_MACHINES],
]) {
  test(`the ${count} scored client scenarios of ${revision}`, async (t) => {
    assert.equal(scored(revision, "client").length, count);
    for (const scenario of [...scored(revision, "client"), ...more]) {
      await t.test(scenario, async (t) => {
        const command = `node ${JSON.stringify(here("gateway-driver.js"))}`;
        const args = ["client", "--command", command, "--scenario", scenario, "--spec-version", revision, "--force"];
        const checksOf = await runSuite(new Scratch(t), args, { NEXUS });
        assertPassed(checksOf(scenario));
      });
    }
  });
}
