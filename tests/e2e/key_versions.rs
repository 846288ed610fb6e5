//! What stays of stored values when their declarations change: defaults, `version` and `migrate`.

use serde_json::{Value as Json, json};

use crate::support::{Scratch, panel, tool};

fn declare(scratch: &Scratch, key: &str) {
    scratch.write("p.nxml", panel(&[key], &tool("set", "Object.assign($state, x)")));
}

fn stored(key: &str, values: Json) -> Scratch {
    let scratch = Scratch::new();
    declare(&scratch, key);
    scratch.json(&format!("call p.nxml set x={values}"));
    scratch
}

fn state(scratch: &Scratch) -> Json {
    scratch.json("read p.nxml state")
}

fn problems(scratch: &Scratch) -> String {
    scratch.json("read p.nxml meta")["problems"].to_string()
}

#[test]
fn a_key_that_was_set_to_its_default_does_not_follow_a_later_one() {
    let scratch = stored("limit:number default='10'", json!({ "limit": 10 }));
    assert_eq!(scratch.json(r#"call p.nxml set x={"limit":10}"#)["version"], 1, "once it is stored, nothing changes");
    declare(&scratch, "limit:number default='99'");
    assert_eq!(state(&scratch), json!({ "limit": 10 }));
    scratch.json("reset p.nxml --yes");
    assert_eq!(state(&scratch), json!({ "limit": 99 }));
}

#[test]
fn a_new_version_converts_once_also_through_exports_and_restores() {
    let scratch = stored("price:number", json!({ "price": 1250 }));
    scratch.write("cents.json", scratch.run("export p.nxml", 0).0);
    declare(&scratch, "price:number version='2' migrate='$old / 100'");
    assert_eq!([state(&scratch), state(&scratch)], [json!({ "price": 12.5 }), json!({ "price": 12.5 })]);
    scratch.write("dollars.json", scratch.run("export p.nxml", 0).0);
    for command in ["import p.nxml cents.json", "import p.nxml dollars.json", "restore p.nxml 1", "restore p.nxml 2"] {
        scratch.json(r#"call p.nxml set x={"price":1}"#);
        scratch.json(command);
        assert_eq!(state(&scratch), json!({ "price": 12.5 }), "{command}");
    }
    assert_eq!(problems(&scratch), "[]");

    declare(&scratch, "price:number");
    assert!(scratch.refusal("read p.nxml state").contains("version=\"2\""), "dollars must not be read as cents");
}

#[test]
fn a_value_that_was_first_stored_with_a_version_is_not_converted() {
    let scratch = stored("price:number version='2' migrate='$old / 100'", json!({ "price": 300 }));
    assert_eq!(state(&scratch), json!({ "price": 300 }));
    declare(&scratch, "price:number version='4' migrate='$old + $oldVersion'");
    assert_eq!(state(&scratch), json!({ "price": 302 }));
}

#[test]
fn a_field_in_rows_is_renamed_and_no_undo_brings_an_unconverted_row_back() {
    let scratch = stored("rows:list", json!({ "rows": [{ "name": "a" }, { "name": "b" }] }));
    scratch.json(r#"call p.nxml set x={"rows":[{"name":"a"}]}"#);
    declare(&scratch, "rows:list version='2' migrate='$old.map(({ name }) => ({ title: name }))'");
    assert!(scratch.refusal("undo p.nxml 2").contains("cannot be undone"));
    assert_eq!(state(&scratch), json!({ "rows": [{ "title": "a" }] }));
}

#[test]
fn hidden_data_and_a_migrate_that_will_not_run_are_problems() {
    let scratch = stored("price:number", json!({ "price": 1250 }));
    declare(&scratch, "price:number migrate='$old / 100'");
    assert!(problems(&scratch).contains("will not run"));
    declare(&scratch, "cost:number");
    assert!(problems(&scratch).contains("`price` is hidden"));
    assert!(scratch.run("serve p.nxml", 0).1.contains("`price` is hidden"));
    declare(&scratch, "cost:number was='price'");
    assert_eq!((problems(&scratch), state(&scratch)), ("[]".into(), json!({ "cost": 1250 })));
}
