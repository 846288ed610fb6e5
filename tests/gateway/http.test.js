// HTTP as servers, balancers and clients speak it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { deflateSync, gzipSync } from "node:zlib";

import { eventually } from "../harness/eventually.js";
import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { overHttp, rawClient, serveAsAdmin } from "./raw-client.js";
import { literalHttp, panel, tool } from "./support.js";

const [JSON_TYPE, EVENTS] = ["application/json", "text/event-stream"];
const echoed = async (session, name, args) => JSON.parse((await session.call(name, args)).content[0].text).params?.arguments;
const page = (response, { id }, result) =>
  response.writeHead(200, { "content-type": JSON_TYPE }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));

describe("a remote server", () => {
  test("may compress its answers, or declare another charset", async (t) => {
    const scratch = new Scratch(t);
    const encoded = (headers, encode) =>
      literalHttp(scratch, {}, ({ response, bytes }) => bytes && response.writeHead(200, { "content-type": JSON_TYPE, ...headers }).end(encode(bytes)));
    const servers = {
      gzip: await encoded({ "content-encoding": "gzip" }, gzipSync),
      deflate: await encoded({ "content-encoding": "deflate" }, deflateSync),
      events: await encoded({ "content-encoding": "gzip", "content-type": EVENTS }, (bytes) => gzipSync(`data: ${bytes}\n\n`)),
      latin: await encoded({ "content-type": `${JSON_TYPE}; charset=ISO-8859-1` }, (bytes) => Buffer.from(`${bytes}`, "latin1")),
      empty: await literalHttp(scratch, {}, ({ response, bytes }) => void (bytes || response.setHeader("content-encoding", "gzip"))),
    };
    const session = await scratch.gateway(servers);
    for (const name of Object.keys(servers)) assert.deepEqual(await echoed(session, `${name}__echo`, { a: "é" }), { a: "é" }, name);
  });

  test("is asked at its own URL again after a 307, and at the new one after a 308", async (t) => {
    const scratch = new Scratch(t);
    let status;
    const paths = [];
    const server = await literalHttp(scratch, {}, ({ request, response, message: { method } }) => {
      if (method !== "tools/call") return;
      paths.push(request.url);
      return status && request.url === "/mcp" && response.writeHead(status, { location: "/other" }).end();
    });
    const session = await scratch.gateway({ server });
    for (status of [307, undefined, 308, undefined]) await session.call("server__echo");
    assert.deepEqual(paths, ["/mcp", "/other", "/mcp", "/mcp", "/other", "/other"]);
  });

  test("gets its balancer's latest cookie, beside the config's, and no other server does", async (t) => {
    const scratch = new Scratch(t);
    const cookies = {};
    const sticky = await literalHttp(scratch, {}, ({ request, response, message: { method } }) => {
      if (method === "initialize") response.setHeader("set-cookie", ["node=a; Path=/; HttpOnly", "trial=1"]);
      if (method !== "tools/call") return;
      cookies.sticky = request.headers.cookie;
      response.setHeader("set-cookie", ["node=b", "trial=; Max-Age=0"]);
    });
    const other = await literalHttp(scratch, {}, ({ request }) => void (cookies.other ??= request.headers.cookie));
    const session = await scratch.gateway({ sticky: { ...sticky, headers: { Cookie: "own=1" } }, other });
    for (const expected of ["own=1; node=a; trial=1", "own=1; node=b"]) {
      for (const name of ["sticky", "other"]) await session.call(`${name}__echo`);
      assert.deepEqual(cookies, { sticky: expected, other: undefined });
    }
  });

  test("has the reason of its refusal passed on", async (t) => {
    const scratch = new Scratch(t);
    const far = await literalHttp(scratch, {}, ({ response, message }) => {
      const { status, headers, body } = message.params?.arguments ?? {};
      return status && response.writeHead(status, headers).end(body);
    });
    const session = await scratch.gateway({ far });
    for (const [refusal, reason] of [
      [{ status: 429, body: '{"detail":"the quota is spent"}' }, /429.*the quota is spent/],
      [{ status: 403, body: '{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"wrong region"}}' }, /403.*wrong region/],
      [{ status: 401, headers: { "www-authenticate": 'Bearer error="invalid_token"' } }, /401.*invalid_token/],
      [{ status: 503, body: "back\nat noon" }, /503.*back at noon/],
    ]) {
      assert.match(await session.failure("far__echo", refusal), reason);
    }
  });

  test("is asked for the rest of a stream that drops, and the call is not repeated", async (t) => {
    const scratch = new Scratch(t);
    const answers = [];
    const far = await literalHttp(scratch, {}, ({ request, response, message, bytes }) => {
      const stream = () => response.writeHead(200, { "content-type": EVENTS });
      if (request.headers["last-event-id"] === "7") return stream().end(`id: 8\ndata: ${answers[0]}\n\n`);
      if (message.method !== "tools/call") return false;
      stream().write('id: 7\nretry: 50\ndata:\n\nid: 8\ndata: {"jsonr', () => response.destroy());
      return answers.push(bytes);
    });
    assert.deepEqual(await echoed(await scratch.gateway({ far }), "far__echo", { a: 1 }), { a: 1 });
    assert.equal(answers.length, 1);
  });

  test("has its stream of notices opened again after a failure, and what changed meanwhile is fetched", async (t) => {
    const scratch = new Scratch(t);
    const script = { tools: JSON.stringify([tool("old")]) };
    let [isDown, stream] = [false];
    const far = await literalHttp(scratch, script, ({ request, response }) => {
      if (request.method !== "GET") return false;
      if (!isDown) return (stream = response.writeHead(200, { "content-type": EVENTS })).write("retry: 50\n\n") || true;
      [isDown, script.tools] = [false, JSON.stringify([tool("new")])];
      return response.writeHead(502).end();
    });
    scratch.configure({ far });
    const session = await scratch.serve();
    await session.lists(["far__old"]);
    await eventually(() => assert.ok(stream));
    isDown = true;
    stream.destroy();
    await session.lists(["far__new"]);
  });

  test("may use an empty cursor for a page, or for the end", async (t) => {
    const scratch = new Scratch(t);
    const paged = (second) =>
      literalHttp(scratch, {}, ({ response, message }) => {
        const first = { tools: [tool("a")], nextCursor: "" };
        return message.method === "tools/list" && page(response, message, (message.params?.cursor === "" && second) || first);
      });
    const session = await scratch.gateway({ more: await paged({ tools: [tool("b")] }), over: await paged() });
    assert.deepEqual(await session.names(), ["more__a", "more__b", "over__a"]);
    assert.deepEqual((await scratch.json("server", "info", "over")).warnings, undefined);
  });

  test("has its list fetched again once ttlMs has passed", async (t) => {
    const scratch = new Scratch(t);
    const tools = [tool("a")];
    const far = await literalHttp(scratch, { isModern: true }, ({ response, message }) => message.method === "tools/list" && page(response, message, { tools, ttlMs: 1 }));
    const session = await scratch.gateway({ far });
    await session.call("far__a");
    tools.push(tool("b"));
    await session.lists(["far__a", "far__b"]);
  });

  test("gets nested arguments in the headers that it asks for", async (t) => {
    const scratch = new Scratch(t);
    const header = (type, name) => ({ type, "x-mcp-header": name });
    const where = { type: "object", properties: { zone: header("string", "Zone"), shard: header("integer", "Shard"), dry: header("boolean", "Dry") } };
    const tools = JSON.stringify([tool("route", { inputSchema: { type: "object", properties: { where } } })]);
    let seen;
    const far = await literalHttp(scratch, { isModern: true, tools }, ({ request, message }) => void (message.method === "tools/call" && (seen = request.headers)));
    await (await scratch.gateway({ far })).call("far__route", { where: { zone: "süd", shard: 40 } });
    assert.deepEqual(["zone", "shard", "dry"].map((name) => seen[`mcp-param-${name}`]), ["=?base64?c8O8ZA==?=", "40", undefined]);
  });
});

test("a client with a lax Accept is answered in a type that it takes", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("nexus/panels/sum.nxml", panel("sum", { add: "return 1 + 2;" }));
  const url = await serveAsAdmin(scratch);
  const accepts = { "*/*": JSON_TYPE, "": JSON_TYPE, "Application/JSON; q=0.9": JSON_TYPE, [`*/*, ${EVENTS};q=0`]: JSON_TYPE, [EVENTS]: EVENTS };
  for (const era of [LEGACY, MODERN]) {
    for (const [accept, type] of Object.entries(accepts)) {
      const send = overHttp(url, accept);
      const { result } = JSON.parse(await (await rawClient(send, era)).call("sum__add"));
      assert.deepEqual([send.type, result.structuredContent.value], [type, 3], `${era}: ${accept}`);
    }
  }
});
