// What `$reply` adds reaches a model that is shown `structuredContent` in place of the blocks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { CLIENTS } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { literal, panel } from "./support.js";
import { resulting } from "./upstreams/literal.js";

const [TEXT, IMAGE] = [{ type: "text", text: "Dear Ida" }, { type: "image", data: "AAAA", mimeType: "image/png" }];
const [WRITE, DRAW] = ['$reply.text("Dear Ida");', '$reply.image("AAAA", "image/png");'];
const TYPED = { outputSchema: { type: "integer" } };
const TOOLS = {
  plain: "return 1;",
  words: `${WRITE} return 1;`,
  picture: `${WRITE} ${DRAW} return 1;`,
  typed_words: [`${WRITE} return 1;`, TYPED],
  typed_picture: [`${WRITE} ${DRAW} return 1;`, TYPED],
  typed_failure: ['$fail("no");', TYPED],
};

for (const [client, sdk] of Object.entries(CLIENTS)) {
  test(`${client}: texts are repeated in the structured content, which makes way for an image if it may`, async (t) => {
    const scratch = new Scratch(t);
    const session = await scratch.serve([scratch.write("project/post.nxml", panel("post", TOOLS))], sdk);
    // A client checks results only against the schemas that it has listed.
    await session.tools();
    const object = { success: true, value: 1, version: 0, changed: [] };
    for (const [name, blocks, structured] of [
      ["plain", [], object],
      ["words", [TEXT], { ...object, content: [TEXT] }],
      ["picture", [TEXT, IMAGE], undefined],
      ["typed_words", [TEXT], { ...object, content: [TEXT] }],
      ["typed_picture", [TEXT, IMAGE], { ...object, content: [TEXT] }],
    ]) {
      const { content: [first, ...rest], structuredContent } = await session.call(name);
      assert.deepEqual([JSON.parse(first.text), rest, structuredContent], [object, blocks, structured], name);
    }
    await session.fails("typed_failure", {}, "REJECTED", /no/);
  });
}

test("a server's block that a client would refuse is mended, or becomes text", async (t) => {
  const scratch = new Scratch(t);
  const session = await scratch.gateway({ s: literal(scratch, "s") });
  const broken = { ...IMAGE, data: "<html>" };
  const content = [broken, { ...IMAGE, data: "AAAA\nAA" }, { ...TEXT, annotations: { priority: 5 } }];
  const result = await session.call("s__say", resulting({ content }));
  assert.deepEqual(result.content, [{ type: "text", text: JSON.stringify(broken) }, { ...IMAGE, data: "AAAAAA==" }, TEXT]);
});
