// Who may use the servers: panels need a grant, and clients over HTTP a token.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { describe, test } from "node:test";

import { CLIENTS } from "../harness/mcp-client.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, journal, starts, tool } from "./support.js";

function withPanel(t) {
  const scratch = new Scratch(t);
  scratch.write("nexus/panels/caller.nxml", readFileSync(inRepository("tests/gateway/caller.nxml"), "utf8"));
  return scratch;
}

describe("$ext.mcp", () => {
  test("reaches the granted server only, and learns no secret from it", async (t) => {
    const scratch = withPanel(t);
    scratch.env.TOKEN = "hunter2-hunter2";
    const odd = { ...awkward(scratch, "odd", { tools: [tool("get.it")] }), env: { TOKEN: "${TOKEN}" } };
    const session = await scratch.gateway({ odd, other: awkward(scratch, "other") }, ["--allow-mcp", "odd"]);
    const ask = async (args) =>
      (await session.structured("caller__ask", { server: "odd", tool: "get.it", with: args })).value;

    assert.deepEqual((await ask({ n: 1 })).structuredContent.arguments, { n: 1 });
    const result = { content: [{ type: "text", text: "no" }], isError: true };
    assert.deepEqual(await ask({ do: "reply", reply: { result } }), result);
    await assert.rejects(ask({ do: "reply", reply: { error: { code: -1, message: "out of paper" } } }), /out of paper/);
    const described = JSON.stringify(await ask({ do: "describe" }));
    assert.match(described, /TOKEN/);
    assert.doesNotMatch(described, /hunter2/);

    const denial = await session.failure("caller__ask", { server: "other", tool: "act" }, "PERMISSION_DENIED");
    assert.match(denial, /--allow-mcp other/);
    assert.equal(starts(scratch, "other"), 1);
  });

  test("works in `nexus call`, with the grant and not without", async (t) => {
    const scratch = new Scratch(t);
    scratch.configure({ odd: awkward(scratch, "odd") });
    const call = ["call", inRepository("tests/gateway/caller.nxml"), "ask", "server=odd", "tool=act"];
    await scratch.fails(call, /--allow-mcp odd/);
    assert.equal(starts(scratch, "odd"), 0);
    const { stdout } = await scratch.succeeds(...call, "--allow-mcp", "odd");
    assert.equal(JSON.parse(stdout).value.structuredContent.name, "act");
  });
});

test("the admin token is in the home, for the user alone, once the address is announced", async (t) => {
  const scratch = new Scratch(t);
  await scratch.serveHttp();
  assert.equal(statSync(scratch.path("nexus/admin-token")).mode & 0o777, 0o600);
});

for (const client of ["sdk 1, legacy", "client 2, modern"]) {
  test(`over HTTP, ${client} gets the servers only with the admin token`, async (t) => {
    const [scratch, sdk] = [withPanel(t), CLIENTS[client]];
    scratch.configure({ odd: awkward(scratch, "odd", { resources: { "odd://note": "private" } }) });
    const url = await scratch.serveHttp();
    const bearing = (token) => scratch.connect({ url, headers: { authorization: `Bearer ${token}` } }, sdk);
    const anyone = await scratch.connect({ url }, sdk);
    const admin = await bearing(scratch.read("nexus/admin-token").trim());
    await admin.lists(["caller__ask", "odd__act"]);

    assert.deepEqual(await anyone.names(), ["caller__ask"]);
    const seen = [await anyone.client.listResources(), await anyone.structured("nexus_find")];
    assert.doesNotMatch(JSON.stringify(seen), /odd/);
    await assert.rejects(anyone.call("odd__act"), { code: -32602, message: /need a token/ });
    await anyone.failure("nexus_call", { tool: "odd__act" }, "NOT_FOUND");
    for (const uri of ["odd://note", "nexus://odd/odd://note"]) {
      await assert.rejects(anyone.client.readResource({ uri }));
      assert.ok((await anyone.call("nexus_read", { uri })).isError);
      assert.equal((await admin.client.readResource({ uri })).contents[0].text, "private");
    }
    await assert.rejects(bearing("wrong"), /401|Unauthorized/);
    await admin.structured("odd__act");
    assert.equal(journal(scratch, "odd", "tools/call").length, 1);
  });
}
