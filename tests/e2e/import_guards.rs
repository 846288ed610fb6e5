//! What a panel may import, what keeps its imports from being changed, and how edits to them are taken.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value as Json, json};

use crate::support::{Client, Mock, Scratch, assert_fails, counter, eventually, panel, tool};

/// A panel whose tool `t` gives the default export of a module.
fn importing(specifier: &str, more: &str) -> String {
    panel(&[], &format!("<Script>import a from '{specifier}'</Script>{}{more}", tool("t", "return a")))
}

fn with_files(specifier: &str) -> String {
    importing(specifier, &format!("<Extension name='nexus.fs'/>{}", tool("fs", "await $ext.fs[x[0]](...x.slice(1))")))
}

fn install(scratch: &Scratch, value: u32) {
    scratch.write("w/node_modules/pkg/index.js", format!("module.exports = {value}"));
}

fn until_value(client: &mut Client, expected: Json) {
    eventually("the edit is served", || client.has_tool("p__t") && client.value("p__t") == expected);
}

#[track_caller]
fn assert_guarded(client: &mut Client, call: &str) {
    let result = client.call("p__fs", json!({ "x": Vec::from_iter(call.split(' ')) }));
    assert_eq!(result["code"], "PERMISSION_DENIED", "{call}: {result}");
}

#[test]
fn no_grant_changes_what_is_imported() {
    let scratch = Scratch::new();
    scratch.write("w/p.nxml", with_files("./lib/a"));
    scratch.write("w/q.nxml", importing("./later/b.js", "").replace("id=\"p\"", "id=\"q\""));
    scratch.write("w/lib/a.ts", "import a from '../link/l.js'; import b from 'pkg'; export default a + b");
    scratch.write("w/real/l.js", "export default 1");
    scratch.write("w/free/b.js", "");
    symlink("real", scratch.path("w/link")).unwrap();
    install(&scratch, 2);
    let mut client = scratch.serve("w --allow-write w");
    let files = "lib/a.ts lib/a.js lib/a lib/package.json package.json real/l.js link/l.js later/b.js later/b.ts \
        node_modules/pkg/index.js node_modules/new/index.js lib/node_modules/pkg.js";
    for file in files.split(' ') {
        for call in [format!("writeFile {file} 1"), format!("rename free/b.js {file}"), format!("mkdir {file}")] {
            assert_guarded(&mut client, &call);
        }
    }
    for path in ["lib/a.ts", "lib", "real", "link", "node_modules"] {
        assert_guarded(&mut client, &format!("rename {path} moved"));
    }
    for call in ["remove lib/a.ts", "remove link", "rename free later"] {
        assert_guarded(&mut client, call);
    }
    assert_eq!(client.call("p__fs", json!({ "x": ["writeFile", "lib/other.js", ""] }))["success"], true);
    assert_eq!(client.value("p__t"), 3);
}

#[test]
fn no_grant_changes_a_linked_package() {
    let scratch = Scratch::new();
    scratch.write("w/p.nxml", with_files("linked"));
    scratch.write("w/linked/index.js", "module.exports = 1");
    install(&scratch, 0);
    symlink("../linked", scratch.path("w/node_modules/linked")).unwrap();
    let mut client = scratch.serve("w --allow-write w");
    assert_guarded(&mut client, "writeFile linked/index.js 1");
    assert_guarded(&mut client, "writeFile linked/package.json {}");
}

#[test]
fn imports_stay_in_the_project_and_reach_nothing_hidden() {
    let scratch = Scratch::new();
    for file in ["out.json", "w/in.json", "w/.hidden.json", "w/.folder/a.json", "w/panels/a.txt"] {
        scratch.write(file, "1");
    }
    scratch.write("w/node_modules/up/index.js", "module.exports = require('../../in.json')");
    symlink("../../out.json", scratch.path("w/panels/link.json")).unwrap();
    let refuses = |specifier: &str, words: &str| {
        scratch.write("w/panels/p.nxml", importing(specifier, ""));
        let (report, _) = scratch.run("check w/panels/p.nxml --json", 1);
        assert!(report.contains(words), "{report}");
    };
    refuses("../in.json", "outside the panel's project");
    scratch.write("w/package.json", "{}");
    assert_eq!(scratch.json("call w/panels/p.nxml t")["value"], 1);
    refuses("../../out.json", "outside the panel's project");
    refuses("./link.json", "outside the panel's project");
    refuses("../.hidden.json", "it is hidden");
    refuses("../.folder/a.json", "it is hidden");
    refuses("./a.txt", "not JavaScript");
    refuses("up", "only installed packages");
}

#[test]
fn an_agent_imports_only_packages() {
    let scratch = Scratch::new();
    scratch.write("w/private.json", "\"tangerine\"");
    let (exports, imports) = (json!({ "./p": "./private.json" }), json!({ "#p": "./private.json" }));
    scratch.write("w/package.json", json!({ "name": "own", "exports": exports, "imports": imports }).to_string());
    install(&scratch, 1);
    let mut client = scratch.serve("w --author");
    for specifier in ["./private.json", "./missing.json", "#p", "own/p", "pkg/../../private.json"] {
        for name in ["nexus_check", "nexus_put"] {
            let result = client.call(name, json!({ "source": importing(specifier, "") })).to_string();
            assert!(result.contains("only installed packages") && !result.contains("tangerine"), "{result}");
        }
    }
    let put = client.call("nexus_put", json!({ "source": importing("pkg", "") }));
    assert_eq!(client.value("p__t"), 1);
    install(&scratch, 22);
    until_value(&mut client, json!(22));
    let edits = json!([{ "old": "return a", "new": "return [a]" }]);
    let edited = client.call("nexus_put", json!({ "panel": "p", "edits": edits, "ifHash": put["value"]["hash"] }));
    assert_eq!(edited["value"]["status"], "live", "{edited}");
    assert_eq!(client.value("p__t"), json!([22]));
}

#[test]
fn a_packages_manifest_leads_to_no_file_of_the_project() {
    let scratch = Scratch::new();
    scratch.write("w/p.nxml", importing("pkg", ""));
    scratch.write("w/private.json", "\"tangerine\"");
    scratch.write("w/node_modules/pkg/package.json", r#"{"main": "../../private.json"}"#);
    assert!(scratch.refusal("call w/p.nxml t").contains("cannot be imported"));
}

#[test]
fn an_agents_panel_stays_confined_when_a_package_is_updated() {
    let (mock, scratch) = (Mock::echo(), Scratch::new());
    install(&scratch, 1);
    let mut client = scratch.serve(&format!("w --author --allow-net {}", mock.address));
    let source = importing("pkg", &format!("<Extension name='nexus.http'/>{}", tool("get", "await fetch(x)")));
    let put = client.call("nexus_put", json!({ "source": source }));
    scratch.run(&format!("approvals approve {}", put["value"]["approvalId"].as_str().unwrap()), 0);
    until_value(&mut client, json!(1));
    install(&scratch, 22);
    until_value(&mut client, json!(22));
    assert_fails(&client.call("p__get", json!({ "x": mock.url("/") })), "PERMISSION_DENIED", "through approval");
}

#[test]
fn modules_are_reloaded_and_keep_nothing_between_calls() {
    let scratch = Scratch::new();
    scratch.write("w/p.nxml", importing("./a", "").replace("return a", "return a()"));
    scratch.write("w/q.nxml", counter("").replace("id=\"p\"", "id=\"q\""));
    let mut client = scratch.serve("w");
    assert!(!client.has_tool("p__t"));
    scratch.write("w/a.ts", "let calls = 0; export default () => ++calls");
    until_value(&mut client, json!(1));
    assert_eq!(client.value("p__t"), 1);
    scratch.write("w/a.ts", "import b from 'pkg'; export default () => b");
    eventually("the package is missed", || scratch.log().contains("npm install pkg"));
    assert_eq!(client.value("p__t"), 1);
    install(&scratch, 7);
    until_value(&mut client, json!(7));
    scratch.write("w/a.js", "export default () => 'shadow'");
    until_value(&mut client, json!("shadow"));
}

#[test]
fn a_later_process_uses_the_cached_image_unless_it_is_damaged() {
    let scratch = Scratch::with(&importing("./a.js", ""));
    scratch.write("a.js", "export default 5");
    // The shared cache holds the images of other tests.
    let images_after_call = || {
        let output = scratch.command("call p.nxml t").env("XDG_CACHE_HOME", scratch.path("cache")).output().unwrap();
        assert_eq!(serde_json::from_slice::<Json>(&output.stdout).unwrap()["value"], 5);
        let paths = fs::read_dir(scratch.path("cache/nexus")).unwrap().map(|entry| entry.unwrap().path());
        let images = paths.filter(|path| path.extension().is_some_and(|extension| extension == "image"));
        BTreeMap::from_iter(images.map(|image| (image.clone(), image.metadata().unwrap().modified().unwrap())))
    };
    let written = images_after_call();
    assert_eq!((written.len(), images_after_call()), (2, written.clone()), "of the booted engine and of the module");
    for image in written.keys() {
        let mut damaged = fs::read(image).unwrap();
        damaged[1000] ^= 1;
        fs::write(image, &damaged).unwrap();
        images_after_call();
        assert!(fs::read(image).unwrap() != damaged);
    }
}
