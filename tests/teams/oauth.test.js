// The resource server, against a stand-in issuer.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { UnsecuredJWT } from "jose";

import { eventually } from "../harness/eventually.js";
import { ERAS, Issuer, METADATA, newNode } from "./support.js";

async function start(t, { place, settings, flags = [] } = {}) {
  const node = newNode(t);
  const issuer = await Issuer.start(node, place);
  issuer.keys.push(await Issuer.key("RS256", "second"));
  node.configure({}, issuer.config(settings?.(issuer)));
  await node.up(["--auth", ...flags]);
  return { node, issuer, aud: `${node.origin}/mcp` };
}

const { node, issuer, aud } = await start();
after(() => node.remove());

describe("OAuth", { concurrency: true }, () => {
  test("the challenge leads to the metadata, and that to the issuer", async () => {
    const { status, headers } = await node.ask("/mcp", { body: {} });
    const challenge = `Bearer resource_metadata="${node.origin}${METADATA}/mcp", scope="count:read count:write"`;
    assert.deepEqual([status, headers["www-authenticate"]], [401, challenge]);
    assert.deepEqual(JSON.parse((await node.ask(`${METADATA}/mcp`)).text), {
      resource: aud,
      authorization_servers: [issuer.url],
      scopes_supported: ["count:read", "count:write"],
      bearer_methods_supported: ["header"],
    });
  });

  test("a token for any resource that the metadata names is accepted there", async () => {
    for (const path of ["", "/mcp", "/mcp/open"]) {
      const { resource } = JSON.parse((await node.ask(METADATA + path)).text);
      await node.as(await issuer.sign({ aud: resource }), ERAS.modern, path || "/mcp");
    }
  });

  test("RS256 and ES256 are accepted in both eras, and the subject is the caller", async () => {
    for (const key of issuer.keys) {
      for (const sdk of Object.values(ERAS)) {
        const session = await node.as(await issuer.sign({ aud: ["https://other.test", aud] }, key), sdk);
        assert.equal(await session.value("open__who"), "oauth:ida");
      }
    }
    assert.equal(await node.status("/metrics", await node.token("ann", "*")), 200);
  });

  test("what is wrong with a token is said", async () => {
    const now = Math.floor(Date.now() / 1000);
    const published = new TextEncoder().encode(JSON.stringify(issuer.keys[1].jwk));
    for (const [token, why] of [
      [issuer.sign({ aud }, await Issuer.key("ES256", "first")), /wrong signature/],
      [issuer.sign({ aud }, await Issuer.key("ES256", "unlisted")), /does not list/],
      [issuer.sign({ aud }, { alg: "HS256", kid: "second", privateKey: published }), /wrong signature/],
      [new UnsecuredJWT(issuer.claims({ aud })).encode(), /no JWT/],
      [issuer.sign({ aud: "https://other.test/mcp" }), /another audience/],
      [issuer.sign({ aud, iss: "https://other.test" }), /another issuer/],
      [issuer.sign({ aud, exp: now - 60 }), /expired/],
      [issuer.sign({ aud, nbf: now + 600 }), /not valid yet/],
      [issuer.sign({ aud: undefined }), /another audience, null/],
      [issuer.sign({ aud, iss: undefined }), /another issuer, null/],
      [issuer.sign({ aud, cnf: { jkt: "a-thumbprint" } }), /bound to a key/],
      ...["exp", "sub"].map((claim) => [issuer.sign({ aud, [claim]: undefined }), /lacks/]),
      ["a.b.c".repeat(10), /no JWT/],
    ]) {
      const { status, headers, text } = await node.ask("/metrics", { token: await token });
      assert.equal(status, 401, String(why));
      assert.match(text, why);
      assert.match(headers["www-authenticate"], /^Bearer error="invalid_token", resource_metadata=/);
    }
  });

  test("a token that has been accepted still expires", async () => {
    const token = await issuer.sign({ aud, exp: Math.floor(Date.now() / 1000) + 4 });
    assert.equal(await node.status("/metrics", token), 200);
    await eventually(async () => assert.match((await node.ask("/metrics", { token })).text, /expired/));
  });

  test("scopes add up, and none is a 403", async () => {
    const names = async (claims) => (await node.as(await issuer.sign({ aud, ...claims }))).names();
    const has = async (claims) => ["open__add", "vault__get", "vault__add"].map(Set.prototype.has, new Set(await names(claims)));
    assert.deepEqual(await has({ scope: "openid count:write" }), [true, false, false]);
    assert.deepEqual(await has({ scope: undefined, scp: ["count:read"] }), [false, true, false]);
    assert.deepEqual(await has({ scope: "count:read count:write" }), [true, true, false]);
    const { status, headers } = await node.ask("/metrics", { token: await issuer.sign({ aud, scope: "openid" }) });
    assert.equal(status, 403);
    assert.match(headers["www-authenticate"], /error="insufficient_scope"/);
  });

  test("a new key is learnt, and the one that it replaced is forgotten", async (t) => {
    const { node, issuer, aud } = await start(t, { place: "/.well-known/openid-configuration" });
    const old = await issuer.sign({ aud });
    assert.equal(await node.status("/metrics", old), 200);
    issuer.keys = [await Issuer.key("ES256", "third")];
    const fresh = await issuer.sign({ aud });
    await eventually(async () => assert.equal(await node.status("/metrics", fresh), 200));
    assert.equal(await node.status("/metrics", old), 401);
  });

  test("an issuer that is down is a 503, until it is back", async (t) => {
    const settings = ({ url }) => `jwks_url = "${url}/keys"\naudience = "api://nexus"`;
    const { node, issuer, aud } = await start(t, { place: "/nowhere", settings });
    issuer.isDown = true;
    const token = await issuer.sign({ aud: "api://nexus" });
    const { status, headers } = await node.ask("/metrics", { token });
    assert.deepEqual([status, headers["retry-after"]], [503, "5"]);
    issuer.isDown = false;
    await eventually(async () => assert.equal(await node.status("/metrics", token), 200));
    assert.equal(await node.status("/metrics", await issuer.sign({ aud })), 401);
  });

  test("the public URL is the audience", async (t) => {
    const { node, issuer, aud } = await start(t, { flags: ["--public-url", "https://tools.test"] });
    assert.equal(JSON.parse((await node.ask(`${METADATA}/mcp`)).text).resource, "https://tools.test/mcp");
    assert.equal(await node.status("/metrics", await issuer.sign({ aud: "https://tools.test/mcp" })), 200);
    assert.equal(await node.status("/metrics", await issuer.sign({ aud })), 401);
  });

  test("a mistake in [oauth] is named", async (t) => {
    for (const [config, message] of [
      ['issuer = "ftp://127.0.0.1"\nscopes = {}', /`issuer`.*https/],
      [`issuer = "${issuer.url}"\naudience = 7\nscopes = {}`, /`audience` must be a text, or a list/],
      [`issuer = "${issuer.url}"\nadvertised_scopes = ["a b"]\nscopes = {}`, /`a b`.*no scope/],
      [`issuer = "${issuer.url}"\nscopes = { a = { allow = ["open"] } }`, /open__\*/],
      [`issuer = "${issuer.url}"\nscopes = { a = { allow = ["*"], readonly = true } }`, /readonly/],
    ]) {
      await newNode(t, { config: `[oauth]\n${config}\n` }).fails(["serve", "ws", "--http", "127.0.0.1:0", "--auth"], message);
    }
  });
});
