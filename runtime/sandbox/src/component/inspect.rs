//! Checks a guest against the ABI without compiling it, and wraps a core module as a component.

use std::sync::LazyLock;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload, Validator, WasmFeatures};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, WorldId, WorldItem};

const WIT: &str = include_str!("guest.wit");
const PACKAGE: &str = "nexus:guest/";
const HOST: &str = "nexus:guest/host@1.0.0";
const HANDLERS: &str = "nexus:guest/handlers@1.0.0";
/// The packages of WASI 0.2 that are linked. Those for files and sockets refuse everything.
const WASI: [&str; 6] = ["wasi:cli/", "wasi:clocks/", "wasi:filesystem/", "wasi:io/", "wasi:random/", "wasi:sockets/"];

/// Why a file cannot be a guest.
#[derive(Debug, thiserror::Error)]
pub enum GuestError {
    /// It is not valid WebAssembly.
    #[error("it is not valid WebAssembly: {0}")]
    Malformed(String),
    /// It wants something that no guest is given.
    #[error("it imports `{0}`, and a guest may import only {HOST} and WASI")]
    UnknownImport(String),
    /// It was built for another version of the ABI.
    #[error("it was built for `{0}`, and this Nexus has version 1.0.0 of that ABI")]
    WrongVersion(String),
    /// It lacks the export, or its functions have other types.
    #[error("it does not implement {HANDLERS}: {0}")]
    NotAGuest(String),
}

/// The guest as a component, and the names of its handlers if it lists them.
pub fn component(wasm: &[u8]) -> Result<(Vec<u8>, Option<Vec<String>>), GuestError> {
    let malformed = |error: wasmparser::BinaryReaderError| {
        GuestError::Malformed(error.message().lines().next().unwrap_or_default().into())
    };
    if !wasm.starts_with(b"\0asm") {
        return Err(GuestError::Malformed("it does not start as a .wasm file does".into()));
    }
    // These need parts of wasmtime that are not built in.
    let absent = WasmFeatures::GC | WasmFeatures::GC_TYPES | WasmFeatures::EXCEPTIONS | WasmFeatures::THREADS;
    Validator::new_with_features(WasmFeatures::default() - absent).validate_all(wasm).map_err(malformed)?;
    let is_core = Parser::is_core_wasm(wasm);
    let (mut handlers, mut has_world) = (None, false);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(malformed)? {
            Payload::CustomSection(section) if section.name() == "nexus.handlers" => {
                handlers =
                    Some(String::from_utf8_lossy(section.data()).split_terminator(',').map(String::from).collect());
            }
            Payload::CustomSection(section) => has_world |= section.name().starts_with("component-type"),
            Payload::ImportSection(imports) if is_core => {
                for import in imports.into_imports().flatten().filter(|import| import.module != PREVIEW1) {
                    check_import(import.module, import.name)?;
                }
            }
            Payload::ExportSection(exports) if is_core => {
                exports.into_iter().flatten().try_for_each(|export| check_version(export.name))?
            }
            _ => {}
        }
    }
    // The tools panic on some components that are valid and strange.
    let checked = std::panic::catch_unwind(|| {
        let component = if is_core { wrap(wasm, has_world)? } else { wasm.to_vec() };
        check_world(&component).map(|()| component)
    });
    Ok((checked.unwrap_or_else(|_| Err(GuestError::NotAGuest("its interface cannot be read".into())))?, handlers))
}

fn check_version(name: &str) -> Result<(), GuestError> {
    let interface = name.trim_start_matches("cabi_post_").split('#').next().unwrap_or(name);
    if interface.starts_with(PACKAGE) && !interface.ends_with("@1.0.0") {
        Err(GuestError::WrongVersion(interface.into()))
    } else {
        Ok(())
    }
}

fn check_import(interface: &str, function: &str) -> Result<(), GuestError> {
    check_version(interface)?;
    let (abi, _) = abi()?;
    let mut own = abi.interfaces.iter().filter(|(id, _)| abi.id_of(*id).as_deref() == Some(HOST));
    let is_ours = interface == HOST && own.any(|(_, host)| host.functions.contains_key(function));
    let is_wasi = WASI.iter().any(|package| interface.starts_with(package)) && interface.contains("@0.2.");
    if is_ours || is_wasi { Ok(()) } else { Err(GuestError::UnknownImport(format!("{interface}.{function}"))) }
}

fn abi() -> Result<&'static (Resolve, WorldId), GuestError> {
    static ABI: LazyLock<Option<(Resolve, WorldId)>> = LazyLock::new(|| {
        let mut resolve = Resolve::default();
        let package = resolve.push_source("guest.wit", WIT).ok()?;
        let world = resolve.select_world(&[package], None).ok()?;
        Some((resolve, world))
    });
    ABI.as_ref().ok_or_else(|| not_a_guest("the ABI itself cannot be read"))
}

fn not_a_guest(error: impl std::fmt::Display) -> GuestError {
    GuestError::NotAGuest(format!("{error:#}"))
}

/// A module that does not say which world it has, as one written by hand does not, is taken to have ours.
fn wrap(module: &[u8], has_world: bool) -> Result<Vec<u8>, GuestError> {
    let mut module = module.to_vec();
    if !has_world {
        let (resolve, world) = abi()?;
        wit_component::embed_component_metadata(&mut module, resolve, *world, StringEncoding::UTF8)
            .map_err(not_a_guest)?;
    }
    let encoder = ComponentEncoder::default().validate(true).realloc_via_memory_grow(true).module(&module);
    let encoder = encoder.and_then(|encoder| encoder.adapter(PREVIEW1, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER));
    encoder.and_then(|mut encoder| encoder.encode()).map_err(not_a_guest)
}

fn check_world(component: &[u8]) -> Result<(), GuestError> {
    let wit_component::DecodedWasm::Component(resolve, world) =
        wit_component::decode(component).map_err(not_a_guest)?
    else {
        return Err(not_a_guest("it holds only definitions"));
    };
    let world = &resolve.worlds[world];
    for (key, item) in &world.imports {
        let name = resolve.name_world_key(key);
        match item {
            WorldItem::Interface { id, .. } => {
                resolve.interfaces[*id].functions.keys().try_for_each(|function| check_import(&name, function))?
            }
            _ => return Err(GuestError::UnknownImport(name)),
        }
    }
    let exports: Vec<String> = world.exports.keys().map(|key| resolve.name_world_key(key)).collect();
    exports.iter().try_for_each(|name| check_version(name))?;
    if exports.iter().any(|name| name == HANDLERS) {
        Ok(())
    } else {
        Err(not_a_guest("it does not export that interface"))
    }
}
