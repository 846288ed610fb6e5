// `nexus new`, and the panels that ship.

import assert from "node:assert/strict";
import { test } from "node:test";

import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";

// The Rust template needs a WebAssembly toolchain.
for (const template of ["list", "counter", "http"]) {
  test(`the ${template} template is strict-clean and formatted, and passes its test`, async (t) => {
    const scratch = new Scratch(t);
    await scratch.succeeds("new", "sub/my-panel", "--template", template);
    assert.match(scratch.read("project/sub/my-panel.nxml"), /<NexusPanel id="my-panel"/);
    assert.deepEqual(await scratch.json("check", "--strict", "sub"), { valid: true, diagnostics: [] });
    await scratch.succeeds("fmt", "--check", "sub");
    assert.equal((await scratch.json("test", "sub")).passed, true);
  });
}

test("it overwrites nothing, and refuses a name that is no id", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("project/a.nxml", "mine");
  await scratch.fails(["new", "a"], /exists/);
  assert.equal(scratch.read("project/a.nxml"), "mine");
  scratch.write("project/b/Cargo.toml", "mine");
  await scratch.fails(["new", "b", "--template", "rust"], /exists/);
  assert.equal(scratch.has("project/b.nxml"), false);
  await scratch.fails(["new", "two words"], /cannot be a panel's id/);
});

test("every shipped panel is formatted, and has tests that pass", async (t) => {
  const scratch = new Scratch(t);
  await scratch.succeeds("fmt", "--check", inRepository("panels"));
  assert.doesNotMatch((await scratch.succeeds("test", inRepository("panels"))).output, /has no <Tests>/);
});
