//! One thing that another agent's file sets, in Pando's terms.

use pando_base::document::{Content, Node};
use pando_base::{Error, Result};
use serde::Serialize;
use serde_json::Value;

use crate::claude_rules::Anchors;
use crate::hooks::{self, Hook, WrittenHook};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum SettingKind {
    DenyRule,
    AskRule,
    AllowRule,
    Hook,
    Server,
    /// Any other key.
    Other,
    /// A file that cannot be read.
    File,
}

impl SettingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::DenyRule => "deny rule",
            Self::AskRule => "ask rule",
            Self::AllowRule => "allow rule",
            Self::Hook => "hook",
            Self::Server => "server",
            Self::Other => "setting",
            Self::File => "file",
        }
    }

    pub(super) fn only_tightens(self) -> bool {
        matches!(self, Self::DenyRule | Self::AskRule)
    }
}

/// Trust records hash this as JSON, so a change to its form makes people trust their projects again.
#[derive(Serialize)]
pub(super) enum Meaning {
    Rules(Vec<String>),
    Hook(Hook),
    Server {
        name: String,
        /// The keys of `[MCPServers.NAME]`, with variables as they are written.
        fields: Vec<(&'static str, Value)>,
        has_variables: bool,
    },
    /// Its own file turns it off, or it has nothing to do here. Holds the reason.
    Idle(&'static str),
    /// `disableAllHooks`. It needs trust, as it may turn off a guard.
    HooksOff(bool),
}

impl Meaning {
    /// Its line in a trust record.
    pub(super) fn fingerprint(&self) -> String {
        pando_base::hash(&serde_json::to_vec(self).unwrap_or_default())
    }
}

pub(super) struct Entry {
    pub line: usize,
    pub kind: SettingKind,
    /// For people. It has no value of a header or a variable.
    pub label: String,
    pub meaning: Result<Meaning>,
}

impl Entry {
    pub(super) fn rule(line: usize, kind: SettingKind, label: String, ours: Result<Vec<String>>) -> Self {
        let meaning = |rules: Vec<_>| match rules.is_empty() {
            true => Meaning::Idle("Pando has no such tool"),
            false => Meaning::Rules(rules),
        };
        Self { line, kind, label, meaning: ours.map(meaning) }
    }

    pub(super) fn unknown(key: String, line: usize) -> Self {
        let meaning = Err(Error::unavailable("Pando does not read this key"));
        Self { line, kind: SettingKind::Other, label: key, meaning }
    }

    pub(super) fn hooks(events: &Node, anchors: Anchors) -> impl Iterator<Item = Self> + use<> {
        let meaning = |hook: Hook| match hook.is_pandos_own() {
            true => Meaning::Idle("it is Pando's own hook for Claude Code"),
            false => Meaning::Hook(hook),
        };
        hooks::read(events, anchors).into_iter().flat_map(move |WrittenHook { line, label, hook, unknown_keys }| {
            let unknown = unknown_keys.into_iter().map(move |key| Self::unknown(format!("{key} of a hook"), line));
            [Self { line, kind: SettingKind::Hook, label, meaning: hook.map(meaning) }].into_iter().chain(unknown)
        })
    }
}

/// A list of texts, or one text, each with its line.
pub(super) fn texts(node: &Node) -> Vec<(usize, Result<String>)> {
    let items = match &node.content {
        Content::List(items) => items.as_slice(),
        _ => std::slice::from_ref(node),
    };
    let text = |item: &Node| match item.to_json() {
        Value::Null => None,
        Value::String(text) => Some((item.line, Ok(text))),
        _ => Some((item.line, Err(Error::invalid("it must be text in quotes")))),
    };
    items.iter().filter_map(text).collect()
}
