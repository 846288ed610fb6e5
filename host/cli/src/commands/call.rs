//! `nexus call`.

use nexus_catalog::{Answer, Catalog, Client};
use nexus_core::tool_names::Naming;
use nexus_nxml::client_safe_name;
use nexus_nxml::integers::rounded_integer;
use serde_json::{Map, Value as Json, json};

use super::{Needs, Opened, open, print_answer};
use crate::arguments::Target;
use crate::terminal::Failed;

pub async fn run(target: &Target, tool: &str, words: &[String], answer_words: &[String]) -> Result<(), Failed> {
    let (mut arguments, mut answers) = (parse(words)?, parse(answer_words)?);
    refuse_repeated_keys(answer_words, &answers)?;
    read_untyped_as_json(&mut answers, &Json::Null)?;
    let opened = open(target, Needs::StateThatFits).await?;
    let catalog = Catalog::new(&opened.host, Naming::Own).for_caller(opened.caller.clone());
    if !is_json(words)
        && let Some(listed) = catalog.tools().into_iter().find(|listed| listed["name"] == tool)
    {
        read_untyped_as_json(&mut arguments, &listed["inputSchema"]["properties"])?;
        upload_files(&opened, tool, words, &mut arguments).await?;
        refuse_repeated_keys(words, &arguments)?;
    }
    let answer = catalog.call(tool, &arguments.into(), &Client { answers, ..opened.caller.into() }).await;
    if let Some(gateway) = opened.gateway {
        gateway.close().await;
    }
    print_answer(answer.unwrap_or_else(|refusal| Answer::of_error(refusal.into())))
}

fn is_json(words: &[String]) -> bool {
    matches!(words, [word] if word.trim_start().starts_with('{'))
}

/// The values of pairs stay text. The tool's schema turns them into numbers, lists and the rest.
fn parse(words: &[String]) -> Result<Map<String, Json>, Failed> {
    if is_json(words) {
        refuse_rounding(&words[0])?;
        return serde_json::from_str(&words[0])
            .map_err(|error| Failed::Usage(format!("the arguments are not a JSON object: {error}")));
    }
    let pair = |word: &String| {
        let (key, value) = word
            .split_once('=')
            .ok_or_else(|| Failed::Usage(format!("`{word}` is not key=value; give pairs, or one JSON object")))?;
        Ok((key.into(), value.into()))
    };
    words.iter().map(pair).collect()
}

/// Only the files of a list add up. Of any other pairs with one key, all but the last would be lost.
fn refuse_repeated_keys(words: &[String], values: &Map<String, Json>) -> Result<(), Failed> {
    let pairs = Vec::from_iter(words.iter().filter_map(|word| word.split_once('=')));
    for (key, value) in values {
        let given = Vec::from_iter(pairs.iter().filter(|pair| pair.0 == key.as_str()).map(|pair| pair.1));
        let are_files = value.is_array() && given.iter().all(|text| text.starts_with('@'));
        if given.len() > 1 && !are_files {
            return Err(Failed::Usage(format!("`{key}` is given more than once; give it once, and a list as JSON")));
        }
    }
    Ok(())
}

/// An argument of the type `any` accepts text, so its schema would never turn `n=5` into a number.
fn read_untyped_as_json(arguments: &mut Map<String, Json>, schemas: &Json) -> Result<(), Failed> {
    for (name, value) in arguments.iter_mut().filter(|(name, _)| schemas[name].get("type").is_none()) {
        if let Some((text, parsed)) = value.as_str().and_then(|text| Some((text, serde_json::from_str(text).ok()?))) {
            refuse_rounding(text).map_err(|reason| format!("the argument `{name}`: {reason}"))?;
            *value = parsed;
        }
    }
    Ok(())
}

/// Stores the files that pairs such as `file=@path` name. A list of files has a pair for each.
async fn upload_files(
    opened: &Opened,
    tool: &str,
    words: &[String],
    arguments: &mut Map<String, Json>,
) -> Result<(), Failed> {
    let Some(panel) = opened.host.panels().pop().map(|panel| panel.with_caller(opened.caller.clone())) else {
        return Ok(());
    };
    let program = panel.reactor().program();
    let args = program
        .public_tools()
        .filter(|(_, public)| client_safe_name(&public.name) == tool)
        .flat_map(|(_, public)| &public.args);
    for arg in args.filter(|arg| arg.holds_files) {
        let (name, mut files) = (client_safe_name(&arg.name), Vec::new());
        for path in words.iter().filter_map(|word| word.strip_prefix(&name)?.strip_prefix("=@")) {
            let opened = std::fs::File::open(path).and_then(|file| Ok((file.metadata()?, file)));
            let (about, file) = opened.map_err(|error| format!("{path} cannot be read: {error}"))?;
            if !about.is_file() {
                return Err(format!("{path} is not a file; save what it gives to one first").into());
            }
            files.push(json!(panel.upload(path, "", about.len(), file).await?));
        }
        match files.pop() {
            Some(last) if arg.schema["type"] == "array" => {
                _ = arguments.insert(name, files.into_iter().chain([last]).collect())
            }
            Some(only) if files.is_empty() => _ = arguments.insert(name, only),
            Some(_) => return Err(Failed::Usage(format!("`{name}` takes one file; call the tool once for each"))),
            None => {}
        }
    }
    Ok(())
}

fn refuse_rounding(json: &str) -> Result<(), String> {
    rounded_integer(json.as_bytes()).map_or(Ok(()), |integer| Err(integer.to_string()))
}
