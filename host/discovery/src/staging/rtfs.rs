//! The layout `rtfs_layout_v1` of CCOS. Its types say less than JSON Schema, so each tool's definition stands beside it.

use std::collections::HashSet;

use nexus_gateway::openapi::{Api, Operation};
use nexus_reactor::shorten;
use serde_json::{Value as Json, json};

use crate::introspect::Found;
use crate::{Introspection, StagedFile, StagingStage};

const MAX_STEM_BYTES: usize = 120;

pub struct Rtfs;

impl StagingStage for Rtfs {
    fn files(&self, id: &str, found: &Introspection) -> Result<Vec<StagedFile>, crate::PipelineError> {
        let (tools, mut files, mut listed, mut taken) = (found.tools(), Vec::new(), Vec::new(), HashSet::new());
        let (kind, endpoint, spec_url, description, variable) = match &found.found {
            Found::Mcp { launch, .. } => {
                ("MCP", launch.target(), launch.target(), "", launch.variables().first().copied())
            }
            Found::Api(api) => {
                let kind = if api.is_from_page { "Browser" } else { "OpenAPI" };
                (
                    kind,
                    api.operations[0].base_url.clone(),
                    api.spec_url.clone(),
                    &*api.title,
                    api.variables().first().copied(),
                )
            }
            Found::Panel { title, source, .. } => {
                files.push(StagedFile::other("panel.nxml", source.clone()));
                ("MCP", format!("nexus://{id}"), "panel.nxml".into(), &**title, None)
            }
        };
        for (index, tool) in tools.iter().enumerate() {
            let name = tool["name"].as_str().unwrap_or_default();
            let (stem, text) = match &found.found {
                Found::Api(api) => {
                    let operation = &api.operations[index];
                    let group = operation.path.split(['/', '?']).nth(1).unwrap_or_default();
                    (format!("openapi/{}/{}", file_name(group), file_name(name)), http_capability(id, api, operation))
                }
                _ => (format!("mcp/{}", file_name(&format!("mcp.{id}.{name}"))), mcp_capability(id, tool, &endpoint)),
            };
            // Some file systems do not tell case apart.
            let stem = if taken.insert(stem.to_lowercase()) {
                stem
            } else {
                format!("{stem}_{}", &nexus_reactor::sha256([name.as_bytes()])[..8])
            };
            listed.push(quoted(&format!("{stem}.rtfs")));
            files.extend([
                StagedFile::capability(format!("{stem}.rtfs"), text),
                StagedFile::other(format!("{stem}.json"), format!("{tool:#}\n")),
            ]);
        }
        let [id, endpoint, spec_url, description] = [id, &endpoint, &spec_url, description].map(quoted);
        let manifest = format!(
            "(server\n  :source {{:type \"{kind}\" :spec_url {spec_url}}}\n  \
            :server_info {{:name {id} :endpoint {endpoint} :description {description} :auth_env_var {}}}\n  \
            :api_info {{:endpoints_count {} :base_url {endpoint}}}\n  :capability_files [\n    {}])\n",
            variable.map_or("nil".into(), quoted),
            tools.len(),
            listed.join("\n    ")
        );
        files.push(StagedFile::manifest("server.rtfs", manifest));
        Ok(files)
    }
}

fn file_name(text: &str) -> String {
    let parts = Vec::from_iter(
        text.split(|letter: char| !letter.is_alphanumeric() && !"-.".contains(letter)).filter(|part| !part.is_empty()),
    )
    .join("_");
    let name = parts[..parts.floor_char_boundary(MAX_STEM_BYTES)].trim_matches('.');
    if name.is_empty() { "root".into() } else { name.into() }
}

fn quoted(text: &str) -> String {
    let plain = text.replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), " ");
    format!("\"{}\"", plain.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
}

fn keyword(name: &str) -> String {
    let safe = shorten(name, 100)
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && !"_$+-*/=<>!?%.".contains(letter), "_");
    format!(":{}{safe}", if safe.starts_with(|first: char| !first.is_ascii_digit()) { "" } else { "_" })
}

fn type_of(schema: &Json) -> String {
    let union = |types: Vec<String>| {
        if types.len() > 1 {
            format!("[:union {}]", types.join(" "))
        } else {
            types.into_iter().next().unwrap_or(":any".into())
        }
    };
    if let Some(choices) = schema["enum"]
        .as_array()
        .filter(|all| !all.is_empty())
        .and_then(|all| all.iter().map(|choice| choice.as_str().map(quoted)).collect::<Option<Vec<_>>>())
    {
        return format!("[:enum {}]", choices.join(" "));
    }
    if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return union(branches.iter().map(type_of).collect());
    }
    let named = |name: &Json| match name.as_str().unwrap_or_default() {
        "string" => ":string".into(),
        "integer" => ":int".into(),
        "number" => ":float".into(),
        "boolean" => ":bool".into(),
        "null" => ":nil".into(),
        "array" => format!("[:vector {}]", type_of(&schema["items"])),
        "object" => {
            let is_required =
                |name: &str| schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            let entry = |(name, property): (&String, &Json)| {
                format!(" [{} {}{}]", keyword(name), type_of(property), if is_required(name) { "" } else { "?" })
            };
            format!(
                "[:map{}]",
                schema["properties"]
                    .as_object()
                    .map_or(" [:* :any]".into(), |all| String::from_iter(all.iter().map(entry)))
            )
        }
        _ => ":any".into(),
    };
    let mut names = schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
    names.sort_by_key(Json::to_string);
    names.dedup();
    union(names.iter().map(named).collect())
}

fn mcp_capability(id: &str, tool: &Json, endpoint: &str) -> String {
    let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
    let [capability, name, description, endpoint] =
        [&format!("mcp.{id}.{name}"), name, description, endpoint].map(quoted);
    let (input, output) = (type_of(&tool["inputSchema"]), type_of(&tool["outputSchema"]));
    format!(
        "(capability {capability}\n  :name {name}\n  :description {description}\n  :version \"1.0.0\"\n  :language \"rtfs20\"\n  \
        :permissions []\n  :effects []\n  :input-schema {input}\n  :output-schema {output}\n  \
        :provider {{:type \"mcp\" :server_endpoint {endpoint} :tool_name {name} :timeout_seconds 60 :protocol_version \"2025-11-25\"}}\n  \
        :implementation (fn [input] (call :ccos.capabilities.mcp.call {{:server-url {endpoint} :tool-name {name} :input input}})))\n"
    )
}

fn http_capability(id: &str, api: &Api, operation: &Operation) -> String {
    let Operation { name, description, method, base_url, path, security, input_schema, .. } = operation;
    let effect = match method.as_str() {
        _ if operation.is_safe() => "",
        "DELETE" => " :state_delete",
        _ => " :state_write",
    };
    let auth = security.iter().flat_map(|security| &security.credentials).next().map_or(String::new(), |credential| {
        let scheme = if json!(credential.scheme) == "plain" { json!("apiKey") } else { json!(credential.scheme) };
        format!(
            "\n    :auth {{:type {scheme} :location {} :param_name {} :env_var {}}}",
            json!(credential.place),
            quoted(&credential.name),
            quoted(&credential.variable)
        )
    });
    let [capability, name, version, description, provider, base_url, method, path, spec_url] = [
        &format!("{id}.{name}").to_lowercase(),
        name,
        &api.version,
        description,
        &api.title,
        base_url,
        method,
        path,
        &api.spec_url,
    ]
    .map(|text| quoted(text));
    format!(
        "(capability {capability}\n  :name {name}\n  :version {version}\n  :description {description}\n  :provider {provider}\n  \
        :permissions [:network.http]\n  :effects [:network_request{effect}]\n  \
        :metadata {{:endpoint {{:base_url {base_url} :method {method} :path {path}{auth}}}\n    \
        :discovery {{:method \"{}_introspection\" :source_url {spec_url}}}}}\n  :input-schema {}\n  :output-schema :any)\n",
        if api.is_from_page { "browser" } else { "openapi" },
        type_of(input_schema)
    )
}
