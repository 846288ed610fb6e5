//! `nexus build`.

use std::fs;

use serde_json::json;

use crate::support::{Scratch, counter, guest, panel_with_view, tool};

fn with_guest() -> Scratch {
    let source = counter("<Handler name='nothing' wasm='guests/g.wasm' export='nothing' capabilities=''/>");
    let scratch = Scratch::new();
    scratch.write("src/list.nxml", source.replace(" id=\"p\"", ""));
    scratch.write("src/guests/g.wasm", guest("tests/guests/test_guest.wasm"));
    scratch
}

#[test]
fn a_built_panel_is_valid_repeatable_and_needs_nothing_beside_it() {
    let scratch = with_guest();
    scratch.json("call src/list.nxml inc");
    scratch.run("build src/list.nxml -o one.wasm", 0);
    scratch.write("src/list.nxml", fs::read_to_string(scratch.path("src/list.nxml")).unwrap().replace('\n', "\r\n"));
    fs::create_dir(scratch.path("out")).unwrap();
    scratch.run("build src/list.nxml -o out/two.wasm", 0);
    let bytes = fs::read(scratch.path("one.wasm")).unwrap();
    assert!(bytes == fs::read(scratch.path("out/two.wasm")).unwrap());
    wasmparser::validate(&bytes).unwrap();
    assert!(scratch.refusal("build src/list.nxml -o src/guests/g.wasm").contains("not a built panel"));

    fs::rename(scratch.path("src/guests/g.wasm"), scratch.path("out/a-guest.wasm")).unwrap();
    fs::remove_dir_all(scratch.path("src")).unwrap();
    let mut client = scratch.serve("out");
    assert_eq!([client.value("list__inc"), client.value("list__nothing")], [json!(2), json!(null)]);
    assert!(!scratch.log().contains("a-guest"), "a guest module in a folder is not taken for a panel");
}

#[test]
fn what_runs_is_what_the_source_inside_says() {
    let scratch = Scratch::with(&counter(&tool("word", "return 'honest'")));
    scratch.run("build p.nxml -o p.wasm", 0);
    let bytes = fs::read(scratch.path("p.wasm")).unwrap();
    let places: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"honest")).collect();
    let [in_source, in_bytecode] = places[..] else { panic!("{places:?}") };
    for (place, expected) in [(in_bytecode, "honest"), (in_source, "forged")] {
        scratch.write("changed.wasm", [&bytes[..place], b"forged", &bytes[place + 6..]].concat());
        assert_eq!(scratch.json("call changed.wasm word --memory")["value"], expected);
    }

    let second_source = [&bytes[..], b"\0\x0b\x0anexus.nxml"].concat();
    let newer = [&bytes[..22], b"9", &bytes[23..]].concat();
    for (bad, words) in [
        (bytes[..bytes.len() / 2].to_vec(), "damaged"),
        (second_source, "repeated"),
        (newer, "upgrade"),
        (bytes[..8].to_vec(), "not a built panel"),
    ] {
        scratch.write("bad.wasm", bad);
        assert!(scratch.refusal("read bad.wasm state").contains(words), "{words}");
    }
}

#[test]
fn a_widget_that_is_there_is_never_left_out() {
    let scratch = Scratch::with(&panel_with_view(&[], "", "<CustomComponent module='./w.js'/>"));
    scratch.write("home/config.toml", "[limits]\nmodule_bytes = 100000");
    assert!(scratch.run("build p.nxml -o absent.wasm", 0).1.contains("there is no such file"));
    scratch.write("program", "MZ");
    for (code, words) in [
        (format!("export default () => {{}} //{}", "x".repeat(100_000)), "module_bytes"),
        ("export default (".into(), "w.js: line 1"),
        ("export { default } from 'left-pad'".into(), "npm install left-pad"),
    ] {
        scratch.write("w.js", code);
        for command in ["build p.nxml -o p.wasm", "pack p.nxml --binary program"] {
            let refusal = scratch.refusal(command);
            assert!(refusal.contains(words) && refusal.contains("`./w.js` cannot be linked"), "{refusal}");
        }
    }
    assert!(!scratch.path("p.wasm").exists() && !scratch.path("p.mcpb").exists());
}
