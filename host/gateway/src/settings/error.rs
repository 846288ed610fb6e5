//! What can be wrong with a server's settings.

use super::{CONTEXT_KEYS, MAX_REPLICAS, MAX_TIMEOUT_MS};

/// Why a server's settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum SettingsError {
    #[error("`{0}` cannot name a server; use up to 32 letters, digits, `-` and single `_`, as in `{example}`", example = nexus_nxml::id_from_stem(.0))]
    Name(String),
    #[error("give either `command` or `url`, or for several addresses `urls`")]
    CommandOrUrl,
    #[error("`command` is empty; name a program")]
    EmptyCommand,
    #[error("`command` or `cwd` holds a tab or a line break; put a path with backslashes in single quotes")]
    MangledCommand,
    #[error(
        "a path in `args` or `env` holds a tab or a line break; double its backslashes, or in TOML use single quotes"
    )]
    MangledArgument,
    #[error("`oauth`, `headers`, `fallback_urls` and `transport` go with a `url`, not a `command`")]
    KeysOfUrl,
    #[error("`args`, `env` and `cwd` go with a `command`; for a `url`, use `headers`")]
    KeysOfCommand,
    #[error("`sandbox`, its grants and `replicas` go with a `command`; for several addresses, use `urls`")]
    KeysOfProcess,
    #[error("only a confined program has grants; set `sandbox = true`")]
    GrantsWithoutSandbox,
    #[error("a server has from 1 to {MAX_REPLICAS} `replicas` or `urls`")]
    Replicas,
    #[error("a time in `cache_ms` must be from 0 to {MAX_TIMEOUT_MS} ms")]
    CacheTime,
    #[error("in `oauth`, {0}")]
    OAuth(&'static str),
    #[error("a URL must be whole, and start with http:// or https://")]
    Url,
    #[error("a timeout must be from 1 to {MAX_TIMEOUT_MS} ms")]
    Timeout,
    #[error("tool_context has no key `{0}`; it takes {keys}", keys = CONTEXT_KEYS.join(", "))]
    ContextKey(String),
    #[error("`{0}` cannot name a header or a variable")]
    HeaderOrVariable(String),
}
