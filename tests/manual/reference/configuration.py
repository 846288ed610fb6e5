"""Every key of config.toml, from the structs that it is parsed into."""

import json
import re
from collections.abc import Iterator

from harness.scratch import Scratch

from reference.markdown import code, link, table
from reference.source import Item, SourceError, expect, item, read, strings_of

SOURCE = "the structs that `config.toml` is parsed into, with their doc comments and defaults"

CONFIG, SERVER = "host/core/src/config.rs", "host/server/src/settings.rs"
GATEWAY, SIGN_IN = "host/gateway/src/settings/mod.rs", "host/oauth/src/settings.rs"
DISCOVERY, SOURCES = "host/discovery/src/options.rs", "host/discovery/src/source.rs"
TABLES = {
    "limits": ("runtime/reactor/src/limits.rs", "Limits"),
    "panels.ID": (CONFIG, "PanelSettings"),
    'panels.ID.routes."PATH"': (CONFIG, "RouteSettings"),
    "servers.NAME": (GATEWAY, "Settings"),
    "servers.NAME.oauth": (SIGN_IN, "OAuthSettings"),
    "http": (SERVER, "Http"),
    "oauth": (SERVER, "OAuth"),
    'oauth.scopes."SCOPE"': ("host/catalog/src/permissions.rs", "ToolScope"),
    "detect": ("host/clients/src/lib.rs", "Options"),
    "server_discovery_pipeline": (DISCOVERY, "Options"),
    "server_discovery_pipeline.model": (DISCOVERY, "Model"),
    "server_discovery_pipeline.introspection": (DISCOVERY, "Introspection"),
    "server_discovery_pipeline.staging": (DISCOVERY, "Staging"),
    "server_discovery_pipeline.approvals": (DISCOVERY, "Approvals"),
    "missing_capabilities": (DISCOVERY, "MissingCapabilities"),
}
TYPES = {
    r"bool": "boolean",
    r"u32|u64|usize": "integer",
    r"f64": "number",
    r"String|PathBuf": "text",
    r"Vec<(String|PathBuf|HostPattern)>": "list of texts",
    r"Audience": "text or list",
    r"BTreeMap<\w+, (String|bool|u64|BTreeMap<String, String>)>": "table",
}
SOURCES_HEADING = "The sources of discovery"


def page(_: Scratch) -> Iterator[str]:
    if missing := set(strings_of("host/core/src/config.rs", "TABLES")) - {name.split(".")[0] for name in TABLES}:
        raise SourceError(f"add the tables {missing} to {__file__}")
    yield "# Configuration"
    yield (
        "These are the tables of `config.toml`, an optional file whose place `nexus config path` prints. "
        "An unknown key in one of them, or a value out of range, is an error. Any other table draws a warning."
    )
    yield "\n".join(f"- {link(heading)}" for heading in [*map(heading_of, TABLES), SOURCES_HEADING])
    for name, (path, struct_name) in TABLES.items():
        struct = item(path, f"struct {struct_name}")
        yield f"## {heading_of(name)}"
        yield struct.doc
        rows = [row(name, struct, key, field) for key, field in struct.serialized().items()]
        yield table(["Key", "Type", "Default", "Meaning"], rows)
    yield from sources()


def heading_of(name: str) -> str:
    return code(f"[{name}]")


def row(table_name: str, struct: Item, key: str, field: Item) -> list[str]:
    if inner := next((name for name in TABLES if f"{name}.".startswith(f"{table_name}.{key}.")), None):
        return [code(key), "table", "", f"{field.doc} See {link(heading_of(inner))}."]
    rust_type = re.sub(r"^Option<(.*)>$", r"\1", field.value)
    kind, meaning = next((kind for pattern, kind in TYPES.items() if re.fullmatch(pattern, rust_type)), None), field.doc
    if not kind:
        choices = item(struct.place, f"enum {rust_type}").serialized()
        kind, meaning = "text", "\n\n".join([meaning, *(f'`"{name}"`: {own.doc}' for name, own in choices.items())])
    return [code(key), kind, default(struct, field), meaning]


def default(struct: Item, field: Item) -> str:
    text = read(struct.place)
    if field.value.startswith("Option<"):
        fallback = re.search(rf"self\.{field.name}\.unwrap_or\(([\d_]+)\)", text)
        return shown(fallback[1], struct.place) if fallback else ""
    if struct.serde("default") is None:
        return "Required" if field.serde("default") is None else ""
    if any(re.match(r"#\[derive\(.*\bDefault\b", line) for line in struct.above):
        return ""
    what = f"the default of {struct.name}::{field.name} in {struct.place}"
    body = expect(rf"^impl Default for {struct.name} \{{(.*?)^\}}", text, what)[1]
    return shown(expect(rf"\b{field.name}: (\[.*?\]|\d+ << \d+|[^,\s]+)", body, what)[1], struct.place)


def shown(expression: str, path: str) -> str:
    """A Rust expression as the value that one would write in the config."""
    if re.fullmatch(r"true|false|[\d_.]+", expression):
        return code(expression)
    if re.fullmatch(r"(Vec|BTreeMap)::new\(\)", expression):
        return ""
    if size := re.fullmatch(r"(\d+) << (10|20|30)", expression):
        return f"`{int(size[1]) << int(size[2]):_}` ({size[1]} {'KMG'[int(size[2]) // 10 - 1]}iB)"
    if variant := re.fullmatch(r"(\w+)::(\w+)", expression):
        choices = item(path, f"enum {variant[1]}").serialized()
        return next(f'`"{name}"`' for name, own in choices.items() if own.name == variant[2])
    if constant := re.fullmatch(r"([A-Z_]+)\.into\(\)", expression):
        return code(json.dumps(*strings_of(path, constant[1])))
    return code(expect(r'^(\[.*\]$|".*"(?=\.into\(\)$))', expression, f"the default `{expression}` in {path}")[1])


def sources() -> Iterator[str]:
    enum = item(SOURCES, "enum Source")
    body = expect(r"fn default_endpoint(.*?)^    \}", read(SOURCES), f"the default endpoints in {SOURCES}")[1]
    endpoints = {name: code(url) for name, url in re.findall(r'Self::(\w+) => Some\("(.*?)"\)', body)}
    yield f"## {SOURCES_HEADING}"
    yield enum.doc
    rows = [[code(name), own.doc, endpoints.get(own.name, "")] for name, own in enum.serialized().items()]
    yield table(["Source", "What it finds", "Default endpoint"], rows)
