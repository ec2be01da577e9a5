//! Codex's `config.toml`, `hooks.json` and `.rules` files.

use std::sync::LazyLock;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Result, text};
use regex::{Captures, Regex};
use serde_json::Value;

use super::entry::{Entry, SettingKind};
use super::servers::{self, Dialect};
use crate::claude_rules::Anchors;
use crate::rules::Rule;

const MOST_ALTERNATIVES: usize = 256;

/// `config.toml` or `hooks.json`.
pub(super) fn config(root: &Node, anchors: Anchors) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (key, node) in root.entries() {
        if same_key(key, "mcp_servers") {
            entries.extend(node.entries().iter().flat_map(|(name, node)| servers::read(name, node, Dialect::Codex)));
        } else if same_key(key, "hooks") {
            // `state` is where Codex notes which hooks were approved.
            entries.extend(Entry::hooks(node, anchors).filter(|entry| entry.label != "state"));
        } else if same_key(key, "permissions") {
            // It may hide files, so it is worth a warning.
            let cause =
                Error::unavailable("Pando does not read Codex's profiles; list the files in [Permissions] Deny");
            entries.push(Entry::rule(node.line, SettingKind::DenyRule, key.clone(), Err(cause)));
        } else if !["$schema", "description"].contains(&key.as_str()) {
            entries.push(Entry::unknown(key.clone(), node.line));
        }
    }
    entries
}

/// A `.rules` file is Starlark. Calls whose arguments are named literals are all that Codex itself writes, and they
/// differ from JSON only in their punctuation.
pub(super) fn rules(file: &str, source: &str) -> Result<Vec<Entry>> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|([a-z_]+)[ \t]*\(|[)=]"#));
    let json = TOKEN.replace_all(source, |token: &Captures| match (token.get(1), &token[0]) {
        (Some(function), _) => format!("{{\"call\":\"{}\",", function.as_str()),
        (_, ")") => "},".to_owned(),
        (_, "=") => ":".to_owned(),
        (_, comment) if comment.starts_with('#') => String::new(),
        (_, string) => string.to_owned(),
    });
    let Ok(Node { content: Content::List(calls), .. }) = Node::from_json(file, &format!("[{json}]")) else {
        return Err(Error::invalid(format!("{file}: Pando reads only calls with plain values, and runs no Starlark")));
    };
    let justified = calls.iter().find(|call| call.get("justification").is_some());
    let unread = justified.map(|call| Entry::unknown("justification of a rule".to_owned(), call.line));
    Ok(calls.iter().map(prefix_rule).chain(unread).collect())
}

fn prefix_rule(node: &Node) -> Entry {
    let call = node.to_json();
    if call["call"] != "prefix_rule" {
        return Entry::unknown(call["call"].as_str().unwrap_or("a value").to_owned(), node.line);
    }
    let (kind, ours) = match call["decision"].as_str().unwrap_or("allow") {
        "allow" if call["decision"].is_null() || call["decision"].is_string() => {
            (SettingKind::AllowRule, commands(&call["pattern"]))
        }
        "prompt" => (SettingKind::AskRule, commands(&call["pattern"])),
        "forbidden" => (SettingKind::DenyRule, commands(&call["pattern"])),
        _ => (SettingKind::DenyRule, Err(Error::invalid("its decision must be allow, prompt or forbidden"))),
    };
    let as_rule = |words: &Vec<String>| {
        let would_widen = |word: &String| word.contains(|c: char| c == '*' || c.is_whitespace());
        if kind == SettingKind::AllowRule && words.iter().any(would_widen) {
            return Err(Error::unavailable("a rule of Pando's with these words would allow more"));
        }
        format!("bash({})", words.join(" ")).parse::<Rule>().map(|rule| rule.to_string())
    };
    let ours = ours.and_then(|commands| commands.iter().map(as_rule).collect());
    Entry::rule(node.line, kind, call["pattern"].to_string(), ours)
}

/// Each list of words that a pattern stands for. An item of it is a word, or a list of words to choose from.
fn commands(pattern: &Value) -> Result<Vec<Vec<String>>> {
    let wrong = || Error::invalid("its pattern must be a list of words");
    let mut commands = vec![Vec::new()];
    for item in pattern.as_array().filter(|items| !items.is_empty()).ok_or_else(wrong)? {
        let choices = item.as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
        let words = choices.iter().map(|word| word.as_str().filter(|word| !word.trim().is_empty()));
        let words = words.collect::<Option<Vec<_>>>().filter(|words| !words.is_empty()).ok_or_else(wrong)?;
        if commands.len() * words.len() > MOST_ALTERNATIVES {
            return Err(Error::limit(format!("its pattern stands for more than {MOST_ALTERNATIVES} commands")));
        }
        let longer = |start: &Vec<String>| {
            words.iter().map(|word| [start.clone(), vec![(*word).to_owned()]].concat()).collect::<Vec<_>>()
        };
        commands = commands.iter().flat_map(longer).collect();
    }
    Ok(commands)
}
