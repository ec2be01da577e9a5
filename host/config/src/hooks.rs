//! Hooks: commands that run at fixed points of a conversation. They are written in Claude Code's format.

use std::time::Duration;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Result, text};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::claude_rules::{self, Anchors};

/// The commands of hooks have this variable set.
pub const HOOK_VARIABLE: &str = "PANDO_HOOK";
pub const HOOK_FOLDER_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
/// The keys of a hook that are read, then those that change nothing in how it runs.
const KEYS: [&str; 9] = ["type", "command", "args", "shell", "timeout", "if", "async", "statusMessage", "description"];
const MOST_IN_A_FILE: usize = 200;
const LARGEST_MATCHER: usize = 256 << 10;
const LONGEST_TIME_LIMIT: f64 = 86_400.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStop,
}

impl HookEvent {
    const ALL: [Self; 7] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PreToolUse,
        Self::PostToolUse,
        Self::PostToolUseFailure,
        Self::Stop,
        Self::SubagentStop,
    ];

    fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|event| same_key(&event.to_string(), name)).ok_or_else(|| {
            let known = Self::ALL.map(|event| event.to_string());
            let near = text::nearest(name, known.iter().map(String::as_str));
            let advice = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            Error::unavailable(format!("Pando does not have this event{advice}"))
        })
    }
}

impl std::fmt::Display for HookEvent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{self:?}")
    }
}

/// Goals store this as JSON, and trust records hash that. So a new field must be left out where it is not set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hook {
    pub event: HookEvent,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    matcher: String,
    /// A shell line.
    pub command: String,
    /// In seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<f64>,
    /// It runs only for a call that one of these rules of Pando's covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_if: Option<Vec<String>>,
    /// Where it runs, from the project's root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
    /// It was written to run in the background, so it decides nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
}

impl Hook {
    /// Whether its matcher takes one of these names. Case is ignored, as it is in the names of MCP servers.
    pub fn matches(&self, names: &[String]) -> bool {
        let is_listed = |name: &String| self.matcher.split(['|', ',']).any(|it| it.trim().eq_ignore_ascii_case(name));
        match matcher_regex(&self.matcher) {
            _ if self.matcher.is_empty() => true,
            Ok(Some(regex)) => names.iter().any(|name| regex.is_match(name)),
            _ => names.iter().any(is_listed),
        }
    }

    pub fn time_limit(&self) -> Duration {
        // A hook at a stop often runs the tests.
        let usual = if matches!(self.event, HookEvent::Stop | HookEvent::SubagentStop) { 600 } else { 60 };
        self.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::from_secs(usual))
    }

    /// It shortens another agent's output. Pando's own is shortened already.
    pub(crate) fn is_pandos_own(&self) -> bool {
        shlex::split(&self.command).is_some_and(|words| is_pandos_hook(&words))
    }
}

/// Whether these are the words of `pando hook claude`.
pub fn is_pandos_hook(words: &[String]) -> bool {
    matches!(words, [program, .., hook, agent] if program.contains("pando") && hook == "hook" && agent == "claude")
}

/// `None` for a plain list of names.
fn matcher_regex(matcher: &str) -> Result<Option<Regex>> {
    if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
        return Ok(None);
    }
    let regex = RegexBuilder::new(matcher).case_insensitive(true).size_limit(LARGEST_MATCHER).build();
    regex.map(Some).map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::invalid(format!("its matcher is not a regular expression that Pando can use: {cause}"))
    })
}

/// A hook as a file has it. The error is `Unavailable` for what is well formed, but not supported.
pub(crate) struct WrittenHook {
    pub line: usize,
    /// Its event, matcher and command, for people.
    pub label: String,
    pub hook: Result<Hook>,
    /// The keys of a usable hook that have no effect.
    pub unknown_keys: Vec<String>,
}

/// Reads a table of events, each with a list of groups that have a `matcher` and `hooks`.
pub(crate) fn read(events: &Node, anchors: Anchors) -> Vec<WrittenHook> {
    let wrong = |node: &Node, label: &str, error| WrittenHook {
        line: node.line,
        label: label.into(),
        hook: Err(error),
        unknown_keys: Vec::new(),
    };
    let misshapen = |node: &Node, label: &str| {
        wrong(node, label, Error::invalid("each event needs a list of groups, and each group a list named hooks"))
    };
    if !matches!(events.content, Content::Table(_)) {
        return vec![misshapen(events, "hooks")];
    }
    let mut found = Vec::new();
    for (event, groups) in events.entries() {
        let Content::List(groups) = &groups.content else {
            found.push(misshapen(groups, event));
            continue;
        };
        for group in groups {
            let Some(Content::List(handlers)) = group.get("hooks").map(|node| &node.content) else {
                found.push(misshapen(group, event));
                continue;
            };
            for handler in handlers {
                if found.len() >= MOST_IN_A_FILE {
                    found.push(wrong(handler, event, Error::limit(format!("a file may have {MOST_IN_A_FILE} hooks"))));
                    return found;
                }
                let hook = one(event, group, handler, anchors);
                let is_unknown = |key: &String| hook.is_ok() && !KEYS.iter().any(|known| same_key(known, key));
                let unknown_keys = handler.entries().iter().map(|(key, _)| key.clone()).filter(is_unknown).collect();
                found.push(WrittenHook { line: handler.line, label: label(event, group, handler), hook, unknown_keys });
            }
        }
    }
    found
}

fn label(event: &str, group: &Node, handler: &Node) -> String {
    let matcher = text_of(group, "matcher").ok().flatten().map(|matcher| format!("({matcher})")).unwrap_or_default();
    let action = command_line(handler).ok().or_else(|| text_of(handler, "type").ok()?).unwrap_or_default();
    format!("{event}{matcher} {action}")
}

fn one(event: &str, group: &Node, handler: &Node, anchors: Anchors) -> Result<Hook> {
    let event = HookEvent::named(event)?;
    if text_of(handler, "type")?.is_some_and(|kind| !kind.eq_ignore_ascii_case("command")) {
        return Err(Error::unavailable("Pando runs only hooks of the type command"));
    }
    if text_of(handler, "shell")?.is_some_and(|shell| !shell.eq_ignore_ascii_case("bash")) {
        return Err(Error::unavailable("Pando runs hooks only with bash"));
    }
    let has_subject = !matches!(event, HookEvent::UserPromptSubmit | HookEvent::Stop);
    let matcher = text_of(group, "matcher")?.filter(|matcher| has_subject && matcher != "*").unwrap_or_default();
    matcher_regex(&matcher)?;
    let seconds = |given: Value| {
        let seconds = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()).filter(|seconds| *seconds > 0.0);
        let seconds = seconds.ok_or_else(|| Error::invalid("its timeout must be a number of seconds above 0"))?;
        Result::<_>::Ok(seconds.min(LONGEST_TIME_LIMIT))
    };
    let translate = |rule: String| claude_rules::translate(&rule, anchors).map_err(|error| error.context("if"));
    let folder = anchors.relative.strip_prefix(anchors.project_root).map(|folder| folder.to_string_lossy());
    Ok(Hook {
        event,
        matcher,
        command: command_line(handler)?,
        timeout: handler.get("timeout").map(Node::to_json).filter(|it| !it.is_null()).map(seconds).transpose()?,
        only_if: text_of(handler, "if")?.map(translate).transpose()?,
        folder: folder.unwrap_or_default().into_owned(),
        is_async: handler.get("async").is_some_and(|node| node.to_json() == true),
    })
}

/// With `args`, the command is a program, and nothing but the project's folder is expanded in its words.
fn command_line(handler: &Node) -> Result<String> {
    let command = text_of(handler, "command")?.ok_or_else(|| Error::invalid("it has no command"))?;
    let Some(arguments) = handler.get("args") else { return Ok(command) };
    let arguments: Vec<String> =
        serde_json::from_value(arguments.to_json()).map_err(|_| Error::invalid("its args must be a list of texts"))?;
    let folder = format!("${{{HOOK_FOLDER_VARIABLE}}}");
    let quoted = |word: &String| {
        let pieces = word.split(&folder).map(shlex::try_quote).collect::<Result<Vec<_>, _>>();
        Ok(pieces.map_err(|cause| Error::invalid(cause.to_string()))?.join(format!("\"{folder}\"").as_str()))
    };
    Ok([command].iter().chain(&arguments).map(quoted).collect::<Result<Vec<_>>>()?.join(" "))
}

/// `None` if it is not set, or empty.
fn text_of(table: &Node, key: &str) -> Result<Option<String>> {
    match table.get(key).map(Node::to_json) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Some(_) => Err(Error::invalid(format!("its {key} must be text in quotes"))),
    }
}
