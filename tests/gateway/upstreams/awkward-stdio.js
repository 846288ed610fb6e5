// awkward-stdio.js SCRIPT JOURNAL: awkward.js as a process, which notes in the journal all that it receives.
// Its script may also say:
//
//   crash   what to write to standard error, before it ends at its start
//   mute    that it answers nothing
//   noisy   that it surrounds every message with rubbish, on both outputs

import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { awkward, structured } from "./awkward.js";

const RUBBISH = 'Starting up...\n\n{"half":\n[1, 2]\n{"jsonrpc":"2.0","id":987654,"result":{}}\n\xff\xfe\n';

const script = JSON.parse(readFileSync(process.argv[2], "utf8"));
const note = (line) => appendFileSync(process.argv[3], `${line}\n`);

note(JSON.stringify({ method: "start", at: Date.now() }));
if (script.crash) {
  console.error(script.crash);
  process.exit(3);
}

const receive = awkward(script, {
  die: () => process.exit(3),
  freeze: () => void (script.mute = true),
  describe: () => structured({ env: process.env, args: process.argv.slice(4), cwd: process.cwd() }),
  /** Holds `url` open, as do a child in its process group and one that has left it. */
  linger({ url }) {
    const lingerer = new URL("lingerer.js", import.meta.url);
    for (const detached of [false, true]) {
      spawn(process.execPath, [fileURLToPath(lingerer), url], { detached, stdio: "ignore" });
    }
    import(lingerer).then(({ linger }) => linger(url));
    return structured({});
  },
});

function write(message) {
  if (script.noisy) {
    process.stdout.write(RUBBISH, "latin1");
    process.stderr.write("chatter ".repeat(20_000));
  }
  console.log(message);
}

for await (const line of createInterface(process.stdin)) {
  note(line);
  if (!script.mute) receive(JSON.parse(line), write);
}
note(JSON.stringify({ method: "end" }));
