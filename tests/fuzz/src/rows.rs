//! Collections: the queries and writes of `$db`, and the exports that carry rows.

use std::io::Write;
use std::sync::LazyLock;

use nexus_core::{CallError, Caller, DbMethod, Outcome, Panel, export};
use serde_json::{Value as Json, json};

use crate::host::{RUNTIME, erase, load, operator};

static TWINS: LazyLock<Panel> = LazyLock::new(|| {
    load(
        r#"<NexusPanel id="twins"><Data>
  <Collection name="plain" search="text" owner="owner"/>
  <Collection name="indexed" search="text" owner="owner">
    <Index fields="a"/><Index fields="a, b"/><Index fields="tags, b"/><Index fields="place.floor"/>
  </Collection>
</Data></NexusPanel>"#,
    )
});

static SHOP: LazyLock<Panel> = LazyLock::new(|| {
    load(
        r#"<NexusPanel id="shop">
  <Data>
    <State name="takings" type="number" version="2" migrate="$old / 100"/>
    <Collection name="orders" was="sales" search="text" owner="customer" version="2" migrate="({ ...$old, isOld: true })">
      <Index fields="code" unique="true"/><Index fields="tags"/>
    </Collection>
  </Data>
  <Logic><Tool name="work" visibility="internal"><Handler>return 1</Handler></Tool></Logic>
</NexusPanel>"#,
    )
});

/// Each line is `[METHOD, FIRST, SECOND]`, and is Ann's if `@` comes before it. An index changes no answer, a refusal
/// changes no row, and Ann changes only her own.
pub fn collections(input: &[u8]) {
    let (panel, ann) = (&*TWINS, TWINS.with_caller(Caller::new("ann")));
    RUNTIME.block_on(async {
        erase(panel).await;
        for line in input.split(|byte| *byte == b'\n') {
            let anns = line.strip_prefix(b"@");
            let Ok(call) = serde_json::from_slice::<Json>(anns.unwrap_or(line)) else { continue };
            let Some(method) = call[0].as_str().and_then(DbMethod::named) else { continue };
            let (caller, before) = (if anns.is_some() { &ann } else { panel }, all_rows(panel, "plain").await);
            let plain = caller.use_rows("plain", method, &call[1], &call[2]).await;
            let indexed = caller.use_rows("indexed", method, &call[1], &call[2]).await;
            assert_eq!(plain.as_ref().ok(), indexed.as_ref().ok(), "{call}");

            let after = all_rows(panel, "plain").await;
            assert_eq!(all_rows(panel, "indexed").await, after, "{call}");
            assert!(plain.is_ok() || after == before, "{call}");
            let is_others = |row: &&Json| row["owner"] != "ann";
            assert!(anns.is_none() || after.iter().filter(is_others).eq(before.iter().filter(is_others)), "{call}");
        }
    });
}

async fn all_rows(panel: &Panel, name: &str) -> Vec<Json> {
    serde_json::from_value(panel.use_rows(name, DbMethod::Find, &json!({}), &Json::Null).await.unwrap()).unwrap()
}

/// An import that is refused changes nothing. One that is accepted gives a state that survives an export and an import.
pub fn exports(input: &[u8]) {
    let panel = &*SHOP;
    RUNTIME.block_on(async {
        erase(panel).await;
        import(panel, include_bytes!("../inputs/exports/whole")).await.unwrap();
        let before = exported(panel).await;
        let is_accepted = import(panel, input).await.is_ok();
        let after = exported(panel).await;
        if is_accepted {
            erase(panel).await;
            import(panel, after.as_bytes()).await.unwrap();
            assert_eq!(contents(&exported(panel).await), contents(&after));
        } else {
            assert_eq!(after, before);
        }
    });
}

async fn import(panel: &Panel, bytes: &[u8]) -> Result<Outcome, CallError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    export::import(panel.reactor(), "export.json", file, &operator()).await
}

async fn exported(panel: &Panel) -> String {
    let mut bytes = Vec::new();
    export::export(panel.reactor(), &mut bytes, false).await.unwrap();
    String::from_utf8(bytes).unwrap()
}

/// An export without the numbers that each import counts afresh.
fn contents(text: &str) -> Json {
    let mut contents: Json = serde_json::from_str(text).unwrap();
    contents["version"] = Json::Null;
    for job in contents["jobs"].as_array_mut().into_iter().flatten() {
        job["version"] = Json::Null;
        job["sequence"] = Json::Null;
    }
    contents
}
