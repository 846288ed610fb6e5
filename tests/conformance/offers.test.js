// Completion, templates, links and output schemas.

import assert from "node:assert/strict";
import { test } from "node:test";

import { FEATURES, WAYS, open } from "./support.js";

for (const way of WAYS) {
  test(`${way.era} over ${way.over}`, async (t) => {
    const session = await open(t, FEATURES, way);
    const { client } = session;

    await t.test("arguments are completed from their enum", async () => {
      const complete = async (ref, name, value) =>
        (await client.complete({ ref, argument: { name, value } })).completion.values;
      const prompt = { type: "ref/prompt", name: "review" };
      assert.deepEqual(await complete(prompt, "tone", "K"), ["kind", "keen"]);
      assert.deepEqual(await complete(prompt, "other", ""), []);
      const template = { type: "ref/resource", uri: "shop://shelf/{kind}" };
      assert.deepEqual(await complete(template, "kind", "t"), ["tea", "toast"]);
    });

    await t.test("a template's variables are checked, and null is not found", async () => {
      const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
      assert.equal(await read("shop://shelf/tea"), "tea");
      assert.equal(await read("shop://files/a/b.txt"), "a/b.txt");
      await assert.rejects(read("shop://shelf/jam"), /nothing at/);
      await assert.rejects(read("shop://shelf/nails"), /kind/);
    });

    await t.test("a resource may ask", async () => {
      const [{ mimeType, text }] = (await client.readResource({ uri: "shop://price" })).contents;
      assert.deepEqual([mimeType, JSON.parse(text)], ["application/json", ["accept", 3]]);
    });

    await t.test("a prompt has roles", async () => {
      assert.deepEqual((await client.getPrompt({ name: "review", arguments: { tone: "kind" } })).messages, [
        { role: "user", content: { type: "text", text: "Be kind." } },
        { role: "assistant", content: { type: "text", text: "I will." } },
      ]);
      await assert.rejects(session.call("review", { tone: "kind" }), { code: -32602 });
    });

    await t.test("an output schema is listed for value, and enforced", async () => {
      const { outputSchema } = (await session.tools()).find(({ name }) => name === "echo");
      assert.deepEqual(outputSchema.properties.value, { $ref: "#/$defs/point" });
      assert.deepEqual(outputSchema.$defs.point.required, ["x"]);
      assert.deepEqual(await session.value("echo", { value: { x: 1 } }), { x: 1 });
      assert.match(await session.failure("echo", { value: { y: 1 } }, "SERIALIZATION_ERROR"), /"x"/);
    });

    await t.test("a link goes with a value, and a bad block fails the call", async () => {
      const { content, structuredContent } = await session.call("link");
      assert.deepEqual(content.slice(1), [{ type: "resource_link", uri: "shop://price", name: "price" }]);
      assert.equal(structuredContent.value, 1);
      assert.match(await session.failure("badImage", {}, "SERIALIZATION_ERROR"), /base64/);
    });
  });
}
