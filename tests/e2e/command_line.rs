//! `call`, `check`, `export`, `import`, `reset` and the config.

use std::fs;

use serde_json::json;

use crate::support::{Scratch, counter, panel, tool};

#[test]
fn pairs_take_the_types_of_their_arguments() {
    let arguments = "<Arg name='s'/><Arg name='n' type='number'/><Arg name='l' type='list'/><Arg name='a' type='any'/>";
    let scratch = Scratch::with(&panel(
        &[],
        &format!("<Tool name='echo'>{arguments}<Handler>return [s, n, l, a, $caller.name]</Handler></Tool>"),
    ));
    assert_eq!(scratch.json("call p.nxml echo s=1=2 n=3 l=[4] a=true")["value"], json!(["1=2", 3, [4], true, "cli"]));
    assert!(scratch.run("call p.nxml echo s", 2).1.contains("key=value"));
    for pairs in ["s=a s=b", "s=@a s=@b", "l=[1] l=[2]", "--answer k=1 --answer k=2"] {
        assert!(scratch.run(&format!("call p.nxml echo {pairs}"), 2).1.contains("more than once"), "{pairs}");
    }
    assert!(scratch.refusal("call p.nxml ecko").contains("did you mean `echo`?"));
    assert!(scratch.refusal("call missing.nxml echo").contains("missing.nxml"));
}

#[test]
fn memory_keeps_nothing() {
    let scratch = Scratch::with(&counter(""));
    assert_eq!([(); 2].map(|()| scratch.json("call p.nxml inc --memory")["value"].clone()), [1, 1]);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_finding_shows_its_line_and_the_way_out() {
    let scratch = Scratch::with(&panel(&["count:number"], &tool("t", "\n  $state.count = $state.cuont\n")));
    let shown = scratch.run("check p.nxml", 0).0;
    for part in [
        "p.nxml:4:25: warning UNDEFINED_STATE_REFERENCE",
        "$state.count = $state.cuont",
        "^^^^^",
        "did you mean `count`?",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    let report: serde_json::Value =
        serde_json::from_str(&scratch.run("check --json p.nxml missing.nxml", 1).0).unwrap();
    assert_eq!(
        json!([report["valid"], report["diagnostics"][0]["column"], report["diagnostics"][1]["file"]]),
        json!([false, 25, "missing.nxml"])
    );
    scratch.write("p.nxml", "<NexusPanel>");
    assert!(scratch.refusal("serve p.nxml").contains("p.nxml:1:2: error PARSE_ERROR"));
}

#[test]
fn fix_makes_a_panel_strict() {
    let scratch = Scratch::with(&counter(""));
    assert!(scratch.refusal("call p.nxml inc --strict").contains("UNDECLARED_CAPABILITIES"));
    scratch.run("check --fix --strict .", 0);
    assert_eq!(scratch.json("call p.nxml inc --strict")["value"], 1);
}

#[test]
fn the_config_names_what_is_wrong_with_it() {
    let scratch = Scratch::with(&counter(""));
    for (config, status, words) in [
        ("[limits]\ncall_sm = 1", 1, "call_sm"),
        ("[limits]\nstack_bytes = 1", 1, "stack_bytes"),
        ("call_ms = 1", 1, "[limits]"),
        ("[limits\n", 1, "line 1"),
        ("\u{FEFF}[limit]\r\n", 0, "did you mean `limits`?"),
    ] {
        scratch.write("home/config.toml", config);
        let said = scratch.run("read p.nxml state", status).1;
        assert!(said.contains("config.toml") && said.contains(words), "{said}");
    }
}

#[test]
fn an_export_holds_every_key_and_an_import_is_all_or_nothing() {
    let mount = "<Lifecycle on='mount'><Handler>$state.n = 10</Handler></Lifecycle>";
    let scratch = Scratch::with(&panel(
        &["n:number", "pin:string private", "old:list"],
        &(tool("t", "$state.pin = 'x'; $state.old = [1]") + mount),
    ));
    assert_eq!(scratch.json("export p.nxml")["version"], 0, "exporting does not mount");
    scratch.json("call p.nxml t");
    scratch.write("p.nxml", panel(&["n:number", "pin:string private", "new:boolean"], mount));
    let mut dump = scratch.json("export p.nxml");
    let state = json!({ "n": 10, "pin": "x", "old": [1], "new": false });
    assert_eq!(
        dump,
        json!({ "format": "nexus-export", "formatVersion": 2, "panel": "p", "version": 2, "state": state, "collections": {} })
    );

    dump["state"]["n"] = json!(3);
    let utf16: Vec<u8> = format!("\u{FEFF}{dump:#}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("good.json", utf16);
    scratch.run("reset p.nxml", 2);
    scratch.json("reset p.nxml --yes");
    for (pointer, value, words) in [
        ("/state/n", json!("3"), "`n`"),
        ("/formatVersion", json!(3), "upgrade"),
        ("/collections", json!(null), "to drop all rows"),
        ("/state/n", json!(9_007_199_254_740_993_u64), "9007199254740993"),
        ("/panel", json!("q"), "`old`"),
        ("", json!({}), "bad.json"),
    ] {
        let mut bad = dump.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        scratch.write("bad.json", bad.to_string());
        assert!(scratch.refusal("import p.nxml bad.json").contains(words), "{pointer}");
    }
    assert_eq!(scratch.json("export p.nxml")["state"], json!({ "n": 0, "pin": "", "new": false }));
    scratch.json("import p.nxml good.json");
    assert_eq!(scratch.json("read p.nxml state"), json!({ "n": 3, "new": false }), "an import counts as mounted");
    assert_eq!(scratch.json("export p.nxml")["state"], dump["state"]);
}

#[test]
fn a_reset_unmounts_and_the_next_use_mounts_again() {
    let lifecycle = "<Lifecycle on='mount'><Handler>$state.n = 10</Handler></Lifecycle><Lifecycle on='unmount'><Handler>$log('was', $state.n)</Handler></Lifecycle>";
    let scratch = Scratch::with(&counter(lifecycle));
    assert_eq!(scratch.json(r#"call p.nxml nexus_call {"tool":"inc","dryRun":true}"#)["value"], 11);
    assert_eq!(scratch.json("export p.nxml")["version"], 0, "a dry run does not mount");
    assert_eq!([(); 2].map(|()| scratch.json("call p.nxml inc")["value"].clone()), [11, 12]);
    assert_eq!(scratch.json("reset p.nxml --yes")["logs"][0]["message"], "was 12");
    assert_eq!(scratch.json("call p.nxml inc")["value"], 11);
    scratch.json("restore p.nxml 3");
    assert_eq!(scratch.json("read p.nxml state"), json!({ "n": 12 }));
}

#[test]
fn a_finding_passes_no_escape_to_the_terminal() {
    let scratch = Scratch::with("<NexusPanel><Data><State name='\u{1B}[2J\u{9B}'/></Data></NexusPanel>");
    let (stdout, stderr) = scratch.run("check p.nxml", 1);
    let shown = stdout + &stderr;
    assert!(shown.contains("[2J") && !shown.contains(['\u{1B}', '\u{9B}']), "{shown}");
}

#[test]
fn the_shipped_panels_have_no_findings_under_strict() {
    let output = Scratch::new()
        .command("check --strict --json")
        .arg(crate::support::repository().join("panels"))
        .output()
        .unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap(),
        json!({ "valid": true, "diagnostics": [] })
    );
}

#[test]
fn a_file_that_cannot_be_read_is_a_finding() {
    assert!(Scratch::new().run("check --json gone.nxml", 1).0.contains("UNREADABLE_FILE"));
}
