//! What a guest could send if it had taken over the engine.

use std::sync::LazyLock;

use nexus_core::{Host, Limits, Panel};
use nexus_sandbox::wire;
use tokio::runtime::{Builder, Runtime};

const SECRET: &str = "Zq7-not-for-this-tool";
const PANEL: &str = r#"<NexusPanel id="p">
  <Data>
    <State name="open" type="list" default="ROWS"/>
    <State name="seen" type="object" default='{"a": [1, {"b": null}]}'/>
    <State name="shut" default="SECRET"/>
    <Computed name="size" value="$state.open.length"/>
    <Collection name="rows" search="text"><Index fields="a" unique="true"/></Collection>
    <Collection name="locked"/>
  </Data>
  <Logic>
    <Tool name="raw">
      <Handler capabilities="state:read:open, state:write:open, state:read:seen, state:read:size, state:read:rows, state:write:rows, jobs:run:weaker, events:emit:*, view:update:*, ask:*">return 1</Handler>
    </Tool>
    <Tool name="weaker"><Arg name="by" type="integer" default="1"/><Handler>return $state.seen</Handler></Tool>
    <Tool name="stronger"><Handler>$state.seen = {}; return $state.shut</Handler></Tool>
  </Logic>
  <View><Input id="box"/></View>
</NexusPanel>"#;

static LOADED: LazyLock<(Runtime, Panel)> = LazyLock::new(|| {
    let (runtime, mut limits) = (Builder::new_current_thread().enable_time().build().unwrap(), Limits::default());
    // Sleeps count against this, and so do queries.
    limits.wait_ms = 10;
    // Long enough to be sent in pages.
    let source = PANEL.replace("ROWS", &format!("{:?}", vec![[0]; 3 * wire::PAGE])).replace("SECRET", SECRET);
    let host = Host::builder().limits(limits).build().unwrap();
    let panel = runtime.block_on(host.load(source)).unwrap();
    (runtime, panel)
});

/// Each line is a request. Whatever they are, a key is neither read nor written without its token.
pub fn requests(input: &[u8]) {
    let (runtime, panel) = &*LOADED;
    let requests = Vec::from_iter(input.split(|byte| *byte == b'\n').map(request));
    let (replies, written) = runtime.block_on(panel.reactor().answer_raw_requests(0, &requests));
    // libFuzzer learns the secret from this comparison, and an error may repeat what was sent.
    let holds_secret = |bytes: &[u8]| bytes.windows(SECRET.len()).any(|part| part == SECRET.as_bytes());
    assert!(!holds_secret(&replies) || holds_secret(&requests.concat()));
    assert!(written.iter().all(|key| key == "open"), "{written:?}");
}

/// A word is a number, a text, or after `#` raw bytes in decimal, so that a mutation seldom breaks the framing.
fn request(line: &[u8]) -> Vec<u8> {
    let mut request = Vec::new();
    for word in line.split(|byte| *byte == b' ') {
        let text = String::from_utf8_lossy(word);
        match (text.strip_prefix('#'), text.parse()) {
            (Some(raw), _) => request.extend(raw.split(',').filter_map(|byte| byte.parse::<u8>().ok())),
            (None, Ok(number)) => wire::put_number(&mut request, number),
            (None, Err(_)) => wire::put_bytes(&mut request, wire::TEXT, word),
        }
    }
    request
}
