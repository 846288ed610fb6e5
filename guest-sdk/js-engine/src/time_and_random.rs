//! The clock and randomness. Both come from the host, and only when code asks, so that a call can be replayed.

use std::cell::RefCell;

use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::host;
use crate::wire::Reader;

thread_local! {
    static GENERATOR: RefCell<Option<ChaCha12Rng>> = const { RefCell::new(None) };
}

/// `Math.random`. A cryptographic generator, because `crypto.randomUUID` is built on it.
pub fn random() -> f64 {
    let bits = GENERATOR.with_borrow_mut(|generator| generator.get_or_insert_with(seeded).next_u64());
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

fn seeded() -> ChaCha12Rng {
    ChaCha12Rng::from_seed(*host::ask_for("seed", &[], None).last_chunk().expect("the host sends a seed"))
}

/// Where rquickjs gets the time.
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    if !crate::is_booted() {
        return 0.0;
    }
    1000.0 * Reader(&host::ask_for("clock", &[], None)[1..]).number().expect("the host sends the time")
}
