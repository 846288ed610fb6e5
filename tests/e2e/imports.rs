//! Imported modules and TypeScript. The values in the tables are Node's, unless a test says otherwise.

use std::fs;

use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, eventually, panel, panel_with_view, tool};

const COUNTER: &str = "=== counter.js
    export let n = 0; export const inc = () => ++n; export class K { v = 1 }
    export function f(x) { return x ?? typeof this }";

/// A panel whose tool `t` returns the expression. In `files`, each file starts with a line `=== name`.
fn project(files: &str, script: &str, expression: &str) -> Scratch {
    let logic = format!("<Script>{script}</Script>{}", tool("t", &format!("return {expression}")));
    let scratch = Scratch::with(&panel(&[], &logic));
    for file in [COUNTER, files].into_iter().flat_map(|files| files.split("=== ").skip(1)) {
        let (name, text) = file.split_once('\n').unwrap();
        scratch.write(name, text);
    }
    scratch
}

/// One whose tool returns the export `r` of its first file.
fn exporting(files: &str) -> Scratch {
    let first = files.lines().next().unwrap().trim_start_matches("=== ");
    project(files, &format!("import {{ r }} from './{first}'"), "typeof r == 'function' ? r() : r")
}

fn in_typescript(source: &str) -> String {
    source.replace("<NexusPanel", "<NexusPanel lang='ts'")
}

fn outcome(scratch: &Scratch) -> Json {
    let output = scratch.command("call p.nxml t --memory").output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

#[track_caller]
fn assert_exports(cases: &[(&str, Json)]) {
    for (files, expected) in cases {
        let result = outcome(&exporting(files));
        assert_eq!(&result["value"], expected, "{files}\n{result}");
    }
}

#[test]
fn es_modules_mean_what_they_do_natively() {
    assert_exports(&[
        (
            "=== a.js
            export { r } from './cycle.js'; export function hoisted() { return 1 } export const late = 2
            === cycle.js
            import { hoisted, late } from './a.js'
            export const r = [hoisted()]; try { late } catch (error) { r.push(error.name) }",
            json!([1, "ReferenceError"]),
        ),
        (
            "=== a.js
            import * as b from './b.js'; export const r = [b.inc(), b.m, b.all.n, Object.keys(b)]
            === b.js
            export * from './c.js'; export * as all from './counter.js'
            === c.js
            export * from './b.js'; export * from './d.cjs'
            import { n } from './counter.js'; export { n as m }; export { inc, inc as default } from './counter.js'
            === d.cjs
            exports.z = 1",
            json!([1, 1, 1, ["all", "inc", "m", "z"]]),
        ),
        (
            "=== a.js
            import b from './b.js'; import c from './c.js'; import d from './d.js'
            import e, { 'x-y' as y } from './e.js'
            export const r = [b(), c.name, d, e, y]
            === b.js
            export default function () { return 1 }
            [1].map(String)
            === c.js
            export default class {}
            (1)
            === d.js
            export default function g() {}; g = 3
            === e.js\n#!/usr/bin/env node
            let x = 4; export default x; x = 5; export { x as 'x-y' }",
            json!([1, "default", 3, 4, 5]),
        ),
        (
            "=== a.js
            import { f, K } from './counter.js'
            const r = []
            f(1)
            f`a`
            if (!r) f(1)
            else r.push([1].map(v => f(v)), f(), (f)(), f?.(), new K().v, { f }.f(2))
            export { r }
            [1].map(f)",
            json!([[1], "undefined", "undefined", "undefined", 1, 2]),
        ),
        (
            "=== a.js
            import { f, n } from './counter.js'
            const _nx$0 = 1, shadow = (f, { n = 3 } = {}) => [f, n]
            const refusal = write => { try { write() } catch (error) { return error.name } }
            export const r = [_nx$0, shadow(2), typeof this, typeof require]
            r.push(refusal(() => n++), refusal(() => ({ f } = {})))",
            json!([1, [2, 3], "undefined", "undefined", "TypeError", "TypeError"]),
        ),
    ]);
}

#[test]
fn modules_may_await_and_be_imported_late() {
    assert_exports(&[
        (
            "=== a.js
            import { v } from './b.js'; export const r = [v, await 2]; for await (const x of [3]) r.push(x)
            === b.js
            export const v = await new Promise(done => setTimeout(done, 1, 1))",
            json!([1, 2, 3]),
        ),
        (
            "=== a.js
            export const r = async () => (await Promise.all([import('./b.js'), import('./c.js')])).map(m => m.v)
            === b.js
            export const v = await new Promise(done => setTimeout(done, 1, 1))
            === c.js
            import * as b from './b.js'; export const v = b.v + 1",
            json!([1, 2]),
        ),
        (
            "=== a.js
            const failing = () => import('./b.js').catch(error => error.message)
            export const r = [await failing(), await failing(), await import('./none.js').catch(() => 'caught')]
            === b.js
            await 0; throw new Error('late')",
            json!(["late", "late", "caught"]),
        ),
    ]);
}

#[test]
fn commonjs_json_and_packages_are_imported() {
    assert_exports(&[
        (
            "=== a.js
            import c, { hidden } from './c.cjs'; export const r = [c, hidden]
            === c.cjs
            exports.self = this == exports; exports.json = require('./d'); exports.cycle = require('./e.cjs')
            exports.esm = require('./counter.js').f(2); Object.defineProperty(exports, 'hidden', { value: 3 })
            try { require('not-installed') } catch (error) { exports.code = error.code }
            return
            === d.json\n\u{FEFF}[1]
            === e.cjs
            module.exports = Object.keys(require('./c.cjs')) // so far",
            json!([{ "self": true, "json": [1], "cycle": ["self", "json"], "esm": 2, "code": "MODULE_NOT_FOUND" }, 3]),
        ),
        (
            r#"=== a.js
            import dual from '@s/dual'; import umd from 'umd'; import data from './d.json' with { type: 'json' }
            export const r = [dual, umd, Object.keys(data)]
            === d.json
            { "__proto__": 1, "default": 2 }
            === node_modules/@s/dual/package.json
            { "exports": { "import": "./i.mjs", "require": "./r.cjs" } }
            === node_modules/@s/dual/i.mjs
            export default 'imported'
            === node_modules/@s/dual/r.cjs
            module.exports = 'required'
            === node_modules/umd/index.js
            const make = x => [x]
            typeof define == 'function' ? define(make) : module.exports = make(require('@s/dual'))"#,
            json!(["imported", ["required"], ["__proto__", "default"]]),
        ),
    ]);
}

/// Here the values are those of `tsc`, as Node neither guesses extensions nor drops imports that are only types.
#[test]
fn typescript_modules_lose_their_types() {
    assert_exports(&[
        (
            "=== a.ts
            enum E { A, B = A + 2, S = 's' }
            namespace N { export const x = 1; export namespace M { export const f = () => x } }
            class P { declare z: 1; constructor(public a: number, private b = 2) {} }
            export const r = [E, N.M.f(), { ...new P(1) } satisfies object, <number>3!]",
            json!([{ "0": "A", "2": "B", "A": 0, "B": 2, "S": "s" }, 1, { "a": 1, "b": 2 }, 3]),
        ),
        (
            "=== a.ts
            import type { X } from './none'; import { U } from './types'; import { type I, C } from './b.js'
            import c from './c.cjs'; import { v } from './lib'
            export const r: U = [C.A, c, v]
            === types.d.ts
            export type U = unknown
            === b.ts
            export interface I {} export const enum C { A = 3 }
            === c.cts
            import counter = require('./counter.js'); export = counter.f(4)
            === lib/index.ts
            export const v: number = 5",
            json!([3, 4, 5]),
        ),
    ]);
}

#[test]
fn the_script_sees_live_bindings_and_nothing_outlives_a_call() {
    let script = "import { n, inc } from './counter.js'; import * as all from './counter.js'; import './fill.js'
        const read = () => n";
    let scratch =
        project("=== fill.js\nglobalThis.seen = []", script, "[n, inc(), n, read(), all.n, globalThis.seen.push(1)]");
    let mut client = scratch.serve("p.nxml --memory");
    for _ in 0..2 {
        assert_eq!(client.value("t"), json!([0, 1, 1, 1, 1, 1]));
    }
}

#[test]
fn what_the_script_builds_on_imports_is_still_new_in_each_call() {
    let files = "=== make.js\nexport const make = (...parts) => parts; export const options = {}";
    for (script, expression, expected) in [
        (
            "const list = make(1); function add() { return list.push(2) }",
            "[add(), add(), list]",
            json!([2, 3, [1, 2, 2]]),
        ),
        ("const inner = []; const outer = make(inner)", "outer[0] === inner", json!(true)),
        ("options.a = 1; const seen = make(options.a)", "seen", json!([1])),
        ("options.a = $caller.name; const seen = make(typeof options.a)", "seen", json!(["string"])),
        ("let n = make(1)", "(n = [...n, 2])", json!([1, 2])),
        ("const late = make(who()); function who() { return typeof $caller.name }", "late", json!(["string"])),
    ] {
        let scratch = project(files, &format!("import {{ make, options }} from './make.js'; {script}"), expression);
        let mut client = scratch.serve("p.nxml --memory");
        (0..2).for_each(|_| assert_eq!(client.call("t", json!({}))["value"], expected, "{script}"));
    }
    let scratch = project(files, "import { make } from './make.js'; const drawn = make(Math.random())", "drawn");
    assert_ne!(outcome(&scratch)["value"], outcome(&scratch)["value"]);
    let scratch = project(files, "import { make } from './make.js';\n\nconst bad = make()[0].x", "bad");
    let line = fs::read_to_string(scratch.path("p.nxml")).unwrap().lines().position(|line| line.contains("const bad"));
    assert_eq!(outcome(&scratch)["location"]["line"], line.unwrap() + 1);
}

#[test]
fn a_top_level_that_draws_or_logs_does_so_in_each_call() {
    let scratch = exporting("=== a.js\nimport './counter.js'; console.log('hi'); export const r = Math.random()");
    let mut client = scratch.serve("p.nxml --memory");
    let [first, second] = [(); 2].map(|()| client.call("t", json!({})));
    assert_ne!(first["value"], second["value"]);
    assert_eq!([&first["logs"][0]["message"], &second["logs"][0]["message"]], ["hi", "hi"]);
}

#[test]
fn an_error_is_located_in_the_file_as_it_was_written() {
    for (files, words, file, line) in [
        ("=== ü.ts\ntype A = 1\r\n/* 😀\r\n*/ export const r = (x?: any) => '😀' + x.y", "'y'", "ü.ts", 3),
        ("=== a.ts\nenum E { A }\nexport const r = 1\nawait 0\nthrow new Error('top')", "top", "a.ts", 4),
        (
            "=== a.js\nexport { default as r } from 'k'\n=== node_modules/k/index.js\n\nmodule.exports = () => null.x",
            "'x'",
            "node_modules/k/index.js",
            2,
        ),
    ] {
        let result = outcome(&exporting(files));
        assert_fails(&result, "EXECUTION_ERROR", words);
        assert_eq!((&result["location"]["file"], &result["location"]["line"]), (&json!(file), &json!(line)));
    }
}

#[test]
fn what_cannot_be_imported_is_named_with_the_way_out() {
    for (files, words) in [
        ("=== a.js\nexport { r } from 'left-pad'", "npm install left-pad"),
        ("=== a.js\n\nexport { r } from 'fs'", "by a.js, line 2: it is built into Node"),
        ("=== a.js\nexport { r } from './none.js'", "there is no such file"),
        ("=== a.js\nimport { incr } from './counter.js'; export const r = incr", "did you mean `inc`"),
        ("=== a.js\nexport { r } from './b.json'\n=== b.json\n{\n\"r\": 1,\n}", "b.json: line 3"),
        ("=== a.js\nexport { r } from './.b.js'\n=== .b.js\nexport const r = 1", "hidden"),
        ("=== a.js\nexport { r } from 'k'\n=== node_modules/k/package.json\n{\n\"a\": 1,\n}", "comma at line 3"),
        ("=== a.js\nexport { r } from 'k'\n=== node_modules/k/package.json\n{\0}\0", "package.json is not in UTF-8"),
        ("=== a.js\nexport { r } from './p.nxml'", "not JavaScript, TypeScript or JSON"),
        (
            "=== a.js\nexport { r } from 'k'\n=== node_modules/k/index.js\nrequire('../../counter.js')",
            "only installed packages",
        ),
    ] {
        let (found, _) = exporting(files).run("check p.nxml --json", 1);
        assert!(found.contains("INVALID_IMPORT") && found.contains(words), "{files}\n{found}");
    }
}

#[test]
fn the_nesting_of_a_module_is_bounded() {
    for name in ["a.js", "a.ts"] {
        let module = |value: String| exporting(&format!("=== {name}\nexport const r = {value}"));
        let nested = |opener: &str, depth: usize| module(opener.repeat(depth) + &"]".repeat(depth));
        nested("[", 4_000).run("check p.nxml", 0);
        // A chain is not nesting, but the stack must fit it.
        module("Date.x + ".repeat(20_000) + "1").run("check p.nxml", 0);
        for scratch in [nested("[0, ", 6_000), nested("[", 1_400_000)] {
            let (found, _) = scratch.run("check p.nxml --json", 1);
            assert!(found.contains("nests more than 5000 deep"), "{found}");
        }
    }
}

/// Without optimisation, the parser alone may need that much.
#[cfg(all(target_os = "linux", not(debug_assertions)))]
#[test]
fn flat_typescript_is_checked_under_a_cap_on_memory() {
    let line =
        |n| format!("function f{n}(a, b) {{ if (a.x > b.y) {{ return [a.x + 1, g(b)] }} return {{ k: a.y * 2 }} }}\n");
    let scratch = exporting(&format!("=== a.ts\n{}export const r = 1", String::from_iter((0..20_000).map(line))));
    let output = scratch.command_after("ulimit -d 3000000", "check p.nxml").output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_module_is_reloaded_and_built_in() {
    let scratch = exporting("=== lib/a.ts\nexport const r: number = 1");
    let mut client = scratch.serve("p.nxml --memory");
    assert_eq!(client.value("t"), 1);
    scratch.write("lib/a.ts", "export const r: number = 22");
    eventually("it is reloaded", || client.value("t") == 22);
    scratch.run("build p.nxml -o p.wasm", 0);
    fs::remove_dir_all(scratch.path("lib")).unwrap();
    assert_eq!(scratch.json("call p.wasm t --memory")["value"], 22);
}

#[test]
fn no_grant_lets_a_panel_change_what_it_imports() {
    let logic = "<Extension name='nexus.fs'/><Script>import { v } from './a'; import k from 'k'</Script>";
    let scratch = Scratch::new();
    scratch.write("w/p.nxml", panel(&[], &(logic.to_owned() + &tool("t", "await $ext.fs.writeFile(x, v + k)"))));
    scratch.write("w/a.ts", "export const v = '1'");
    scratch.write("w/node_modules/k/index.js", "module.exports = '2'");
    for (file, status) in [("a.ts", 1), ("a.js", 1), ("node_modules/k/index.js", 1), ("package.json", 1), ("a.txt", 0)]
    {
        let (result, _) = scratch.run(&format!("call w/p.nxml t x={file} --memory --allow-write w"), status);
        assert_eq!(result.contains("PERMISSION_DENIED"), status == 1, "{result}");
    }
}

#[test]
fn typescript_handlers_are_inferred_formatted_and_tested() {
    let logic = "<Script>import { push, type Row } from './lib.js'; const same = <T,>(x: T): T => x</Script>"
        .to_owned()
        + &tool("t", "push(same<Array<Row>>($state.rows!)); return ($state as any).rows.length satisfies number");
    let test =
        "<Tests><Test name='a'>const n: number = await $tools.t(); $assert.equal(n, 1)</Test></Tests></NexusPanel>";
    let scratch = Scratch::with(&in_typescript(&panel(&["rows:list"], &logic)).replace("</NexusPanel>", test));
    scratch.write("lib.ts", "export type Row = number; export const push = (rows: Row[]) => rows.push(1)");
    for command in ["fmt", "check --fix", "test"] {
        scratch.run(&format!("{command} p.nxml"), 0);
    }
    let source = fs::read_to_string(scratch.path("p.nxml")).unwrap();
    assert!(source.contains("state:write:rows") && source.contains("same<Array<Row>>"), "{source}");
}

#[test]
fn typescript_expressions_may_use_imports() {
    let view = r#"<Text>{$state.twice as number} and {({ a: 1 } as { a: number }).a}</Text>
        <Button label="b" onClick="(event: unknown): void => { $state.n++ }"/>"#;
    let source = |key: &str| {
        let source = panel_with_view(&[key], "<Script>import { double } from './lib'</Script>", view);
        in_typescript(&source).replace("</Data>", "<Computed name='twice' value='double($state.n!)'/></Data>")
    };
    let scratch = Scratch::with(&source("n:number").replace("</Logic>", &(tool("t", "$state.n = 3") + "</Logic>")));
    scratch.write("lib.ts", "export const double = (n: number) => n * 2");
    scratch.json("call p.nxml t");
    assert!(scratch.run("read p.nxml view", 0).0.contains("6 and 1"));
    scratch.write("p.nxml", source("n:number version='2' migrate='double($old as number)'"));
    assert_eq!(scratch.json("read p.nxml state")["n"], 6);
    assert!(scratch.run("read p.nxml view", 0).0.contains("12 and 1"));
}

#[test]
fn panels_whose_images_do_not_fit_together_take_turns() {
    let scratch = Scratch::new();
    scratch.write("home/config.toml", "[limits]\nmemory_bytes = 33554432\ntotal_memory_bytes = 67108864");
    scratch.write("w/table.js", "export const table = (byte) => new Uint8Array(4 << 20).fill(byte)");
    for byte in 1..=3 {
        let script = format!("<Script>import {{ table }} from './table.js'; const own = table({byte})</Script>");
        let source = panel(&[], &(script + &tool("t", "return own.at(-1)")));
        scratch.write(&format!("w/p{byte}.nxml"), source.replacen("id=\"p\"", &format!("id='p{byte}'"), 1));
    }
    let mut client = scratch.serve("w --memory");
    for byte in [1, 2, 3, 1, 2] {
        assert_eq!(client.call(&format!("p{byte}__t"), json!({}))["value"], byte);
    }
}
