// The engine's shortcuts against Node. Each probe runs in both, on the same seeded inputs, and gives a list of outcomes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { Scratch } from "../harness/scratch.js";

const HELPERS = `"use strict";
  let seed = 1;
  const below = (count) => (seed = (seed * 48271) % 2147483647) % count, pick = (items) => items[below(items.length)];
  const times = (count, each) => Array.from({ length: count }, each);
  const attempt = (work) => { try { return work(); } catch (error) { return error.name; } };
  const text = (letters, most) => times(below(most), () => pick(letters)).join("");
  const number = () => pick([1, -1]) * pick([below(1e9) / 10 ** below(18), below(1e9) * below(1e8), below(2000) / 8, below(1e9) / (1 + below(1e9)), 0, below(1e5) / 1000]);`;

const PROBES = {
  numbers: `times(20000, () => { const n = number(); return [String(n), \`<\${n}>\`, n.toFixed(below(9)), Object.is(JSON.parse(n.toPrecision(1 + below(17))), n)]; })`,

  json: `{
    const word = () => text(["a", "B", "1", "0", '"', "\\\\", "\\n", "é", "€", "\\ud83d", "\\ude00", " "], 4);
    const key = () => pick([word(), "id", "tags", "7", "4294967294", "__proto__", "toJSON"]);
    const odd = () => pick([undefined, NaN, () => 1, new Date(0), new Number(1), { toJSON: (key) => key }, [, 1], Object.create({ a: 1 }), { get a() { return 1; } }]);
    const value = (depth) => pick([number, word, odd, () => pick([true, false, null]), () => times(below(depth), () => value(depth - 1)),
      () => Object.fromEntries(times(below(depth), () => [key(), value(depth - 1)]))].slice(depth > 3 ? 4 : 0))();
    const damage = (json, at = below(json.length)) => json.slice(0, at) + pick(["", ",", "0", ".", "e", "-", "+", "]", "}", '"', "\\0", " ", "\\t"]) + json.slice(at + below(2));
    return times(5000, () => {
      const json = JSON.stringify(value(5), null, pick([0, 0, 1, "\\t"]));
      return [json, JSON.stringify(JSON.parse(json)), attempt(() => JSON.stringify(JSON.parse(damage(json))))];
    });
  }`,

  "json that changes as it is written": `{
    const changes = [(own) => delete own.c, (own) => (own.c = own), (own) => (own.d = 4), (own) => Object.defineProperty(own, "c", { get: () => 5 })];
    const ofObjects = changes.map((change) => { const own = { a: 1, b: { toJSON: () => (change(own), 2) }, c: 3 }; return attempt(() => JSON.stringify(own)); });
    const ofLists = [0, 9].map((length) => { const own = [{ toJSON: () => (own.length = length) }, 2, 3]; return JSON.stringify(own); });
    Array.prototype.toJSON = () => "list";
    const inherited = JSON.stringify({ a: [] });
    delete Array.prototype.toJSON;
    return [...ofObjects, ...ofLists, inherited];
  }`,

  "regular expressions": `{
    const atom = (depth) => pick(["a", "b", "€", "😀", "[a-c]", "[^a]", "\\\\d", "\\\\s", ".", ...(depth ? ["(" + pattern(depth - 1) + ")", "(?:" + pattern(0) + "|" + pattern(0) + ")"] : [])]);
    const pattern = (depth) => times(1 + below(3), () => (below(9) ? atom(depth) + pick(["", "", "", "+", "*", "?", "{2}", "{0}", "+?"]) : pick(["^", "$", "\\\\b", "(?<=a)", "(?!b)"]))).join("");
    return times(6000, () => {
      const regexp = new RegExp(pattern(1), pick(["", "g", "g", "gi", "gm", "gy", "s"])), subject = text(["a", "a", "b", "A", "1", " ", "\\n", ...pick([[], ["€"], ["😀"]])], 12);
      return [String(regexp), subject, regexp.flags, subject.match(regexp), regexp.exec(subject)?.index, regexp.lastIndex, subject.replace(regexp, "<$&>")];
    });
  }`,

  "regular expressions that were tampered with": `{
    const outcomes = ["a😀".match(/(?:)/gu).length, attempt(() => "aa".match(Object.freeze(/a/g)))];
    Object.defineProperty(RegExp.prototype, "sticky", { get: () => true });
    RegExp.prototype.exec = () => null;
    return [...outcomes, /a/g.flags, "aa".match(/a/g)];
  }`,

  operators: `{
    const values = [0, -0, 1, 7, 1.5, NaN, 2 ** 31 - 1, -(2 ** 31), 2 ** 30, "", "a", "ab", "a" + "b".repeat(1), "€", "7", true, null, undefined, [], 1n];
    return values.flatMap((a) => values.map((b) => attempt(() => {
      let count = a, copy = b;
      count++;
      copy = a;
      return String([a === b, a !== b, a == b, a < b, a >= b, a < b ? 1 : 2, a === b ? 1 : 2, count, copy, a < 7, a === 7, a + 7, a - 7, a[0], a.length]);
    })));
  }`,

  text: `times(2000, () => { const own = text(["a", "Z", "@", "[", "z", ...pick([[], ["ß", "É"], ["Σ"]])], pick([5, 300])); return [own.toUpperCase(), own.toLowerCase(), \`\${own}\${below(99)}\${own}\`]; })`,

  generators: `{
    function* careful() { try { yield 1; } catch (error) { yield error; } finally { yield 3; } }
    const [started, fresh] = [careful(), careful()];
    return [started.next(), started.throw(2), started.throw(4), attempt(() => fresh.throw(new RangeError()))];
  }`,
};

for (const [name, probe] of Object.entries(PROBES)) {
  test(`the engine agrees with Node on ${name}`, async (t) => {
    const [scratch, body] = [new Scratch(t), `${HELPERS} return JSON.stringify((() => ${probe})());`];
    const file = scratch.write("probe.nxml", `<NexusPanel><Logic><Handler name="probe" timeout_ms="0"><![CDATA[${body}]]></Handler></Logic></NexusPanel>`);
    const ours = JSON.parse(await (await scratch.serve([file, "--memory"])).value("probe"));
    const theirs = JSON.parse(runInNewContext(`(() => { ${body} })()`));
    assert.ok(theirs.length > 3);
    theirs.forEach((outcome, index) => assert.deepEqual(ours[index], outcome));
  });
}
