// The panels in panels/, used as an agent would use them.

import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { Server } from "../harness/server.js";

const join = (scratch, panel, name) => scratch.serve([inRepository(`panels/${panel}.nxml`), "--strict"], undefined, name);

async function open(t, panel) {
  const scratch = new Scratch(t);
  return [await join(scratch, panel, "ada"), scratch];
}

/** The panel's listed tools, by whether they only read. */
async function toolsOf(session) {
  const tools = await session.tools();
  const names = (reads) => tools.filter((tool) => tool.annotations.readOnlyHint === reads).map((tool) => tool.name);
  return { reads: names(true), writes: names(false) };
}

const ids = (items) => items.map((item) => item.id);

test("counter", async (t) => {
  const [ada] = await open(t, "counter");
  assert.deepEqual(await toolsOf(ada), { reads: [], writes: ["increment", "reset"] });
  assert.equal(await ada.value("increment"), 1);
  assert.equal(await ada.value("increment", { by: -5 }), -4);
  await ada.value("reset");
  assert.deepEqual(await ada.read("nexus://counter/state"), { count: 0 });
});

test("tasks: two agents work through a plan", async (t) => {
  const [ada, scratch] = await open(t, "tasks");
  const bob = await join(scratch, "tasks", "bob");
  const list = async (filter) => ids((await ada.value("list_tasks", filter)).tasks);
  assert.deepEqual(await toolsOf(ada), {
    reads: ["list_tasks"],
    writes: ["add_task", "claim_next", "move_task", "edit_task", "delete_task", "clear_done"],
  });

  await ada.value("add_task", { title: "Write the docs", details: "Start with the README" });
  await ada.value("add_task", { title: "Fix the build", due: "2001-02-03" });
  await ada.value("add_task", { title: "Release", priority: "high", after: [1, 2] });
  assert.deepEqual(await list(), [3, 2, 1]);
  assert.deepEqual(await list({ text: "readme" }), [1]);
  assert.deepEqual(await list({ offset: 1, limit: 1 }), [2]);
  assert.deepEqual(await ada.read("nexus://tasks/computed"), { counts: { todo: 3, doing: 0, done: 0 }, overdue: [2] });

  const [hers, his] = await Promise.all([ada.value("claim_next"), bob.value("claim_next")]);
  assert.deepEqual([ids([hers, his]).sort(), hers.owner, his.owner], [[1, 2], "ada", "bob"]);
  assert.equal(await ada.value("claim_next"), null);
  assert.deepEqual(await list({ owner: "bob" }), [his.id]);
  await ada.fails("move_task", { id: his.id, status: "doing" }, "REJECTED", /bob is doing/);
  await ada.fails("move_task", { id: 3, status: "done" }, "REJECTED", /waits for 1, 2/);

  await ada.value("move_task", { id: hers.id, status: "done" });
  assert.deepEqual((await ada.value("list_tasks")).tasks[0].waitingFor, [his.id]);
  assert.equal((await bob.value("move_task", { id: his.id, status: "todo" })).owner, null);
  await bob.value("move_task", { id: his.id, status: "done" });
  assert.equal((await bob.value("claim_next")).id, 3);
  assert.deepEqual(await list({ status: "done" }), [2, 1]);
  assert.deepEqual(await ada.read("nexus://tasks/computed"), { counts: { todo: 0, doing: 1, done: 2 }, overdue: [] });

  assert.equal(await ada.value("clear_done"), 2);
  const { total, tasks } = await ada.value("list_tasks", { status: "all" });
  assert.deepEqual([total, tasks[0].id, tasks[0].after], [1, 3, []]);
});

test("tasks: an agent reads the view, and cannot type over what a person is writing", async (t) => {
  const [ada] = await open(t, "tasks");
  const uris = (await ada.client.listResources()).resources.map((resource) => resource.uri);
  for (const uri of ["nexus://tasks/view", "ui://tasks/view"]) assert.ok(uris.includes(uri), uri);

  await ada.value("add_task", { title: "Dig" });
  const [{ text }] = (await ada.client.readResource({ uri: "nexus://tasks/view" })).contents;
  assert.match(text, /New task: "" \(only on the page\).*Title of #1: "Dig"/s);
  await ada.fails("nexus_input", { panel: "tasks", pointer: "/draft", value: "Plant" }, "PERMISSION_DENIED", /draft/);
  await ada.fails("nexus_input", { panel: "tasks", pointer: "/lastId", value: "9" }, "PERMISSION_DENIED", /lastId/);
});

test("tasks: edits, deletions and mistakes", async (t) => {
  const [ada] = await open(t, "tasks");
  const first = await ada.value("add_task", { title: " Dig ", due: "2999-01-01" });
  await ada.value("add_task", { title: "Plant", after: [1] });
  await ada.value("add_task", { title: "Water", after: [2] });
  const changes = { title: "Dig deep", details: "By the wall", priority: "low" };
  assert.equal(first.title, "Dig");
  assert.deepEqual(await ada.value("edit_task", { id: 1, ...changes, due: "" }), { ...first, ...changes, due: null });

  await ada.fails("edit_task", { id: 1, after: [3] }, "REJECTED", /waiting for itself/);
  await ada.fails("add_task", { title: "Pick", after: [9] }, "REJECTED", /no task 9/);
  await ada.fails("add_task", { title: "Pick", due: "2030-02-30" }, "REJECTED", /not a day/);
  await ada.fails("add_task", { title: "Pick", due: "soon" }, "INVALID_ARGUMENT", /`due`/);
  await ada.fails("add_task", { title: " " }, "REJECTED", /blank/);
  await ada.fails("move_task", { id: 1, status: "closed" }, "INVALID_ARGUMENT", /doing/);

  await ada.value("delete_task", { id: 3 });
  await ada.value("delete_task", { id: 1 });
  assert.deepEqual((await ada.value("claim_next")).after, []);
  assert.equal((await ada.value("add_task", { title: "Pick" })).id, 4);
});

test("notebook: search ranks, filters and quotes", async (t) => {
  const [ada] = await open(t, "notebook");
  const filler = "Nothing of interest happened here. ".repeat(20);
  for (const note of [
    { title: "Monday", text: `${filler}The deployment broke on an expired certificate. ${filler}`, tags: ["log"] },
    { title: "How to deploy", text: "Tag the commit, then push the tag.", tags: ["ops"] },
    { title: "Lunch", text: "The canteen will not redeploy its soup. Café Über is better. 東京の寿司" },
  ]) {
    await ada.value("add_note", note);
  }
  const search = async (query, more) => (await ada.value("search_notes", { query, ...more })).notes;
  assert.deepEqual(ids(await search("DEPLOY")), [2, 1]);
  assert.deepEqual(ids(await search("deploy", { tags: ["#Log"] })), [1]);
  assert.deepEqual(ids(await search("the certificate", { limit: 1 })), [1]);
  assert.deepEqual(ids(await search("ops")), [2]);
  for (const query of ["über", "寿司"]) assert.deepEqual(ids(await search(query)), [3]);
  assert.deepEqual(await search("zebra"), []);
  await ada.fails("search_notes", { query: "?!" }, "REJECTED", /list_notes/);

  const [{ snippet }] = await search("nothing expired certificate");
  assert.match(snippet, /^….*expired certificate.*…$/);
  assert.ok(snippet.length <= 202);
});

test("notebook: notes and tags are kept tidy", async (t) => {
  const [ada] = await open(t, "notebook");
  const list = async (filter) => ids((await ada.value("list_notes", filter)).notes);
  assert.deepEqual(await toolsOf(ada), {
    reads: ["search_notes", "list_notes", "read_note", "list_tags"],
    writes: ["add_note", "edit_note", "delete_note", "rename_tag"],
  });

  assert.deepEqual(await ada.value("add_note", { title: "Ports", text: "80", tags: ["#Web Ops", "net"] }), { id: 1 });
  await ada.value("add_note", { title: "Hosts", text: "None yet", tags: ["net", "NET"] });
  await ada.fails("add_note", { title: "ports", text: "443" }, "REJECTED", /Note 1 already/);
  assert.deepEqual(await ada.value("list_tags"), { "web-ops": 1, net: 2 });
  assert.deepEqual([await list(), await list({ offset: 1 }), await list({ tags: ["web ops"] })], [[2, 1], [1], [1]]);

  await ada.value("edit_note", { id: 2, title: "Machines", text: "Two", tags: ["net", "metal"] });
  await ada.value("edit_note", { id: 1, append: "443" });
  await ada.fails("edit_note", { id: 1 }, "REJECTED", /Nothing to change/);
  assert.deepEqual(await list(), [1, 2]);
  assert.equal(await ada.value("rename_tag", { from: "web-ops", to: "net" }), 1);
  await ada.fails("rename_tag", { from: "web-ops", to: "net" }, "REJECTED", /list_tags/);
  const { updated, ...note } = await ada.value("read_note", { id: 1 });
  assert.deepEqual(note, { id: 1, title: "Ports", text: "80\n\n443", tags: ["net"], author: "ada" });
  assert.ok(Math.abs(Date.parse(updated) - Date.now()) < 60_000);

  await ada.value("delete_note", { id: 2 });
  await ada.fails("read_note", { id: 2 }, "REJECTED", /no note 2/);
  await ada.value("nexus_undo", { panel: "notebook" });
  const { title, text, tags } = await ada.value("read_note", { id: 2 });
  assert.deepEqual([title, text, tags], ["Machines", "Two", ["net", "metal"]]);
});

test("desk: signed tickets open while the receiver hangs, and it hears of them once it is back", async (t) => {
  const [desk, key, heard, hanging] = [new Server(t), randomBytes(24), [], []];
  let isBack = false;
  const receiver = await desk.mockServer(async (request, response) => {
    const { data } = await json(request);
    (isBack ? heard : hanging).push({ subject: data.subject, id: request.headers["webhook-id"], response });
    if (isBack) response.end();
  });
  const { host } = new URL(receiver);
  desk.configure({}, `[panels.desk.routes."/tickets"]\nsecret = "whsec_${key.toString("base64")}"\n`);
  await desk.up(["--auth", "--strict", "--allow-net", host], inRepository("panels/desk.nxml"));
  const staff = await desk.as(await desk.token("staff-1", "desk__*", "--role", "staff"));
  const customer = await desk.as(await desk.token("customer-1", "desk__*"));
  await staff.value("set_receiver", { url: `${receiver}/notices` });

  async function post(subject, secret = key) {
    const [body, time] = [JSON.stringify({ customer: "customer-1", subject, body: "Help" }), Math.floor(Date.now() / 1000)];
    const signature = createHmac("sha256", secret).update(`${subject}.${time}.${body}`).digest("base64");
    const headers = { "webhook-id": subject, "webhook-timestamp": time, "webhook-signature": `v1,${signature}` };
    return (await desk.ask("/r/desk/tickets", { headers, body })).status;
  }
  assert.equal(await post("first"), 201);
  await eventually(() => assert.equal(hanging.length, 1));
  assert.deepEqual([await post("second"), await post("first"), await post("forged", "another secret")], [201, 201, 401]);
  await customer.value("open_ticket", { subject: "third", body: "Help" });
  assert.deepEqual(ids((await customer.value("list_tickets")).tickets), [3, 2, 1]);
  await eventually(() => assert.equal(hanging.length, 3));
  assert.ok(!hanging[0].response.closed, "no ticket waited for the first notice to be given up");

  for (const { response } of hanging) response.destroy();
  const failure = await eventually(async () => {
    return (await customer.read("nexus://desk/jobs")).find((job) => job.error) ?? assert.fail("no attempt has failed");
  });
  assert.ok(!JSON.stringify([failure, await customer.state("desk")]).includes(host));

  isBack = true;
  for (const { response } of hanging) response.destroy();
  const notices = (all) => new Set(all.map(({ subject, id }) => `${subject} ${id}`));
  await eventually(() => assert.deepEqual(heard.map(({ subject }) => subject).sort(), ["first", "second", "third"]));
  assert.deepEqual(notices(heard), notices(hanging), "a repeat has the id of the first attempt");
  await eventually(async () => assert.ok((await staff.value("read_receiver")).delivered));
});
