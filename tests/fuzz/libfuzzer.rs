//! Gives libFuzzer's inputs to the target that `NEXUS_FUZZ_TARGET` names. `run` builds and starts this.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("NEXUS_FUZZ_TARGET").unwrap_or_default();
    let target = nexus_fuzz::TARGETS.into_iter().find(|(known, _)| *known == name);
    target.expect("NEXUS_FUZZ_TARGET names a folder of tests/fuzz/inputs").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
