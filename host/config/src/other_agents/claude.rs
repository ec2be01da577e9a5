//! Claude Code's `settings.json`, `.mcp.json` and `~/.claude.json`.

use std::collections::BTreeMap;
use std::path::Path;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::entry::{Entry, Meaning, SettingKind, texts};
use super::servers::{self, Dialect};
use crate::claude_rules::{Anchors, translate};

/// What a settings file turns off in the others.
#[derive(Default)]
pub(super) struct TurnedOff {
    pub hooks: bool,
    /// Servers of `.mcp.json`.
    pub servers: Vec<String>,
}

pub(super) fn settings(root: &Node, anchors: Anchors, cwd: &Path, off: &mut TurnedOff) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (key, node) in root.entries() {
        let is = |name| same_key(key, name);
        if is("permissions") && matches!(node.content, Content::Table(_)) {
            entries.extend(node.entries().iter().flat_map(|(key, node)| permissions(key, node, anchors, cwd)));
        } else if is("hooks") {
            entries.extend(Entry::hooks(node, anchors));
        } else if is("disableAllHooks") {
            let meaning = Ok(Meaning::HooksOff(node.to_json() == true));
            entries.push(Entry { meaning, ..Entry::unknown(key.clone(), node.line) });
        } else if is("disabledMcpjsonServers") {
            off.servers.extend(texts(node).into_iter().filter_map(|(_, name)| Some(name.ok()?.to_lowercase())));
        } else if is("enabledMcpjsonServers") || is("enableAllProjectMcpServers") {
            let meaning = Ok(Meaning::Idle("`pando trust` decides which servers start"));
            entries.push(Entry { meaning, ..Entry::unknown(key.clone(), node.line) });
        } else if key != "$schema" {
            entries.push(Entry::unknown(key.clone(), node.line));
        }
    }
    entries
}

fn permissions(key: &str, list: &Node, anchors: Anchors, cwd: &Path) -> Vec<Entry> {
    let is_folders = same_key(key, "additionalDirectories");
    let kind = match key.to_lowercase().as_str() {
        "deny" => SettingKind::DenyRule,
        "ask" => SettingKind::AskRule,
        name if name == "allow" || is_folders => SettingKind::AllowRule,
        _ => return vec![Entry::unknown(format!("permissions.{key}"), list.line)],
    };
    let ours = |theirs: &str| {
        let mut rules = translate(theirs, anchors)?;
        // Where Claude Code starts a path depends on its version and on where it was started. A guard holds for each.
        if kind.only_tightens() {
            rules.extend(translate(theirs, Anchors { slash: anchors.relative, relative: cwd, ..anchors })?);
            rules.dedup();
        }
        Ok(rules)
    };
    let as_rule = |folder: String| {
        format!("Read({}{}/**)", if folder.starts_with('/') { "/" } else { "" }, folder.trim_end_matches('/'))
    };
    let listed: Vec<_> = texts(list).into_iter().filter_map(|(_, rule)| rule.ok()).collect();
    let repeats_a_read = |rule: &str| {
        let pattern = ["Grep(", "Glob(", "LS("].iter().find_map(|tool| rule.strip_prefix(tool));
        pattern.is_some_and(|pattern| listed.contains(&format!("Read({pattern}")))
    };
    let entry = |(line, theirs): (usize, Result<String>)| {
        if let Some(label) = theirs.clone().ok().filter(|rule| repeats_a_read(rule)) {
            return Entry { line, kind, label, meaning: Ok(Meaning::Idle("the same rule for Read covers searches")) };
        }
        let theirs = if is_folders { theirs.map(as_rule) } else { theirs };
        Entry::rule(line, kind, theirs.clone().unwrap_or_default(), theirs.and_then(|theirs| ours(&theirs)))
    };
    texts(list).into_iter().map(entry).collect()
}

/// A plugin's `.mcp.json` may have its servers at the top.
pub(super) fn server_list(root: &Node) -> Vec<Entry> {
    let is_server = |(_, node): &(String, Node)| node.get("command").or(node.get("url")).is_some();
    let mut entries = Vec::new();
    for entry @ (key, node) in root.entries() {
        if same_key(key, "mcpServers") && matches!(node.content, Content::Table(_)) {
            entries.extend(node.entries().iter().flat_map(|(name, node)| servers::read(name, node, Dialect::Claude)));
        } else if is_server(entry) {
            entries.extend(servers::read(key, node, Dialect::Claude));
        } else if key != "$schema" {
            entries.push(Entry::unknown(key.clone(), node.line));
        }
    }
    entries
}

/// The servers in `~/.claude.json`: those for all projects, then this one's. The rest of that file is Claude Code's
/// own state, and is far too long to keep the lines of.
pub(super) fn state_file(file: &str, text: &str, project_root: &Path) -> Result<Vec<Entry>> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct State {
        mcp_servers: Map<String, Value>,
        projects: BTreeMap<String, State>,
    }
    let mut state: State = serde_json::from_str(text)
        .map_err(|cause| Error::at(file, cause.line(), "this is not the JSON that Claude Code writes"))?;
    let project = state.projects.remove(&*project_root.to_string_lossy()).unwrap_or_default();
    state.mcp_servers.extend(project.mcp_servers);
    let list = Node::from_json(file, &serde_json::json!({ "mcpServers": state.mcp_servers }).to_string())?;
    Ok(server_list(&list))
}
