//! An embedding app's own extensions, from typed async functions.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nexus_reactor::{self as reactor, Caller, ExtensionCall, ExtensionError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::failed;

type Method = dyn Fn(ExtensionContext, Json) -> BoxFuture<'static, Result<Json, ExtensionError>> + Send + Sync;

/// Async functions that handlers call as `await $ext.ALIAS.METHOD(...)`, if they hold the token `ext:ALIAS`.
///
/// Any panel that declares the extension can use it, so a method should check [`ExtensionContext`] before it acts.
/// A call is never repeated and cannot be rolled back. Its future is dropped if the handler stops waiting for it.
#[derive(Clone, Default)]
#[must_use]
pub struct Extension(BTreeMap<String, Arc<Method>>);

/// On whose behalf an extension is called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExtensionContext {
    /// The panel's id.
    pub panel: String,
    /// Who called the tool.
    pub caller: Caller,
}

impl Extension {
    /// An extension without methods.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a method. It takes `()` for no argument, the type of one argument, or a tuple for several. Arguments that
    /// do not fit, an error and a panic all reach the handler as an `Error` that it may catch; only
    /// [`ExtensionError::Denied`] fails the whole call.
    pub fn method<A, R, F>(
        mut self,
        name: &str,
        method: impl Fn(ExtensionContext, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, ExtensionError>> + Send + 'static,
    {
        let own_name = name.to_owned();
        let typed = move |context, arguments| {
            let unfit = |error| failed(format!("the arguments of `{own_name}` do not fit: {error}"));
            let work = serde_json::from_value(arguments).map_err(unfit).map(|arguments| method(context, arguments));
            async {
                serde_json::to_value(work?.await?)
                    .map_err(|error| failed(format!("the result cannot be JSON: {error}")))
            }
            .boxed()
        };
        self.0.insert(name.into(), Arc::new(typed));
        self
    }
}

/// Keeps the runtime's trait out of the public type.
pub(crate) struct Custom(pub Extension);

impl reactor::Extension for Custom {
    fn methods(&self) -> Vec<String> {
        self.0.0.keys().cloned().collect()
    }

    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let ExtensionCall { panel, caller, method: name, mut arguments, .. } = call;
        let method = self.0.0.get(&name).cloned();
        let arguments = if arguments.len() > 1 { arguments.into() } else { arguments.pop().unwrap_or_default() };
        let work = async move {
            method.ok_or_else(|| failed("there is no such method"))?(ExtensionContext { panel, caller }, arguments)
                .await
        };
        AssertUnwindSafe(work)
            .catch_unwind()
            .map(move |ended| ended.unwrap_or_else(|_| Err(failed(format!("`{name}` panicked")))))
            .boxed()
    }
}
