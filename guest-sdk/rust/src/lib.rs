//! Write Nexus handlers in Rust, for heavy work or to use existing crates.
//!
//! A handler is a function of a [`Context`] and its arguments. [`handlers!`] exports it, and a panel names it with
//! `<Handler wasm="FILE.wasm" export="NAME" capabilities="..."/>`. Build the crate as a `cdylib` for
//! `wasm32-unknown-unknown`. Test it natively, against a [`Fake`].
//!
//! ```
//! use nexus_guest::{Context, Error, Fake, Result};
//!
//! #[derive(serde::Deserialize)]
//! struct Spend {
//!     amount: f64,
//! }
//!
//! fn spend(context: &mut Context, Spend { amount }: Spend) -> Result<f64> {
//!     let left = context.get::<f64>("budget")? - amount;
//!     if left < 0.0 {
//!         return Err(Error::reject("that is over the budget"));
//!     }
//!     context.set("budget", &left)?;
//!     Ok(left)
//! }
//!
//! nexus_guest::handlers!(spend);
//!
//! let mut fake = Fake::new().with_state("budget", 10);
//! assert_eq!(fake.call(spend, Spend { amount: 4.0 })?, 6.0);
//! assert!(fake.call(spend, Spend { amount: 7.0 }).is_err());
//! assert_eq!(fake.state("budget"), 6.0);
//! # Ok::<(), Error>(())
//! ```

mod background;
mod client;
mod collection;
mod context;
mod error;
mod fake;
mod file;
mod json;
#[cfg(target_family = "wasm")]
mod wasm;

pub use background::{Job, Request, Response};
pub use client::{Ask, Block, Embedded};
pub use collection::Collection;
pub use context::{Context, Level, Pending};
pub use error::{Error, Result};
pub use fake::Fake;
pub use file::File;

/// The arguments of a handler that takes none.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
pub struct NoArguments {}

/// Exports handlers under the names of their functions. Use it once in a crate.
#[macro_export]
macro_rules! handlers {
    ($($handler:ident),+ $(,)?) => {
        const _: () = {
            #[cfg(target_family = "wasm")]
            const NAMES: &[u8] = concat!($(stringify!($handler), ","),+).as_bytes();
            #[cfg(target_family = "wasm")]
            #[unsafe(link_section = "nexus.handlers")]
            static SECTION: [u8; NAMES.len()] = *NAMES.first_chunk().unwrap();

            // Natively nothing calls it, and this keeps the handlers from counting as unused.
            let _ = __nexus_dispatch;
            #[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
            fn __nexus_dispatch(context: &mut $crate::Context, name: &str, arguments: &str) -> $crate::Result<Option<String>> {
                match name {
                    $(stringify!($handler) => $crate::run_handler($handler, context, arguments),)+
                    _ => Err($crate::Error::fail(format!("this module has no handler `{name}`"))),
                }
            }
        };
    };
}

#[doc(hidden)]
pub fn run_handler<A: serde::de::DeserializeOwned, R: serde::Serialize>(
    handler: impl FnOnce(&mut Context, A) -> Result<R>,
    context: &mut Context,
    arguments: &str,
) -> Result<Option<String>> {
    let arguments = serde_json::from_str(arguments)
        .map_err(|error| Error::InvalidArgument(format!("the arguments do not fit the handler: {error}")))?;
    let result = json::write(&handler(context, arguments)?, "the result")?;
    // `()` is no value, where `None` is null.
    Ok((size_of::<R>() > 0 || result != "null").then_some(result))
}

/// This crate's files. `nexus new` puts a copy beside a new guest, which then builds without a checkout of Nexus.
#[doc(hidden)]
#[cfg(not(target_family = "wasm"))]
pub const FILES: [(&str, &str); 11] = [
    ("src/background.rs", include_str!("background.rs")),
    ("src/client.rs", include_str!("client.rs")),
    ("src/collection.rs", include_str!("collection.rs")),
    ("src/context.rs", include_str!("context.rs")),
    ("src/error.rs", include_str!("error.rs")),
    ("src/fake.rs", include_str!("fake.rs")),
    ("src/file.rs", include_str!("file.rs")),
    ("src/json.rs", include_str!("json.rs")),
    ("src/lib.rs", include_str!("lib.rs")),
    ("src/wasm.rs", include_str!("wasm.rs")),
    ("wit/guest.wit", include_str!("../wit/guest.wit")),
];
