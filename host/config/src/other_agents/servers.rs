//! An MCP server as Claude Code or Codex describes it, and the `${VARIABLES}` in that.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Result, text};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::entry::{Entry, Meaning, SettingKind, texts};
use crate::claude_rules::server_tool;
use crate::hooks::HOOK_FOLDER_VARIABLE;
use crate::{EffectiveSetting, Transport};

/// Starting a server often means downloading it first, and other agents wait far longer for a call than Pando does.
const USUAL_SECONDS: f64 = 60.0;
const MOST_SECONDS: f64 = 86_400.0;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}"));

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Claude,
    Codex,
}

#[derive(Default)]
struct Server {
    transport: Option<String>,
    command: Option<String>,
    arguments: Vec<String>,
    variables: Vec<String>,
    url: Option<String>,
    headers: Map<String, Value>,
    seconds: Option<f64>,
    is_off: bool,
}

/// The server, and an entry for each of its keys that is something else to Pando.
pub(super) fn read(name: &str, node: &Node, dialect: Dialect) -> Vec<Entry> {
    let (mut server, mut others, mut problem) = (Server::default(), Vec::new(), None);
    for (key, field) in node.entries().iter().filter(|(_, field)| !field.to_json().is_null()) {
        match server.set(key, field) {
            Ok(true) => {}
            Ok(false) if same_key(key, "disabled_tools") => {
                let denial = |(line, tool): (usize, Result<String>)| {
                    let label = format!("{name}'s {}", tool.clone().unwrap_or_default());
                    Entry::rule(line, SettingKind::DenyRule, label, tool.map(|tool| vec![server_tool(name, &tool)]))
                };
                others.extend(texts(field).into_iter().map(denial));
            }
            Ok(false) => others.push(Entry::unknown(format!("{key} of the server {name}"), field.line)),
            Err(error) => problem = Some(error.context(key)),
        }
    }
    let label = format!("{name}: {}", server.label());
    let meaning = problem.map_or_else(|| server.meaning(name, dialect), Err);
    others.insert(0, Entry { line: node.line, kind: SettingKind::Server, label, meaning });
    others
}

impl Server {
    /// False for a key that it does not know.
    fn set(&mut self, key: &str, node: &Node) -> Result<bool> {
        let mut wait_for = |seconds_each: f64| {
            let number = word(node)?.parse().ok().filter(|number: &f64| *number > 0.0);
            let seconds = number.ok_or_else(|| Error::invalid("it must be a number above 0"))? * seconds_each;
            self.seconds = Some(seconds.max(self.seconds.unwrap_or(USUAL_SECONDS)).min(MOST_SECONDS));
            Ok(true)
        };
        match key.to_lowercase().replace(['_', '-'], "").as_str() {
            "timeout" | "startuptimeoutms" => return wait_for(0.001),
            "startuptimeoutsec" | "tooltimeoutsec" => return wait_for(1.0),
            "type" => self.transport = Some(word(node)?.to_lowercase()),
            "command" => self.command = Some(word(node)?),
            "url" => self.url = Some(word(node)?),
            "args" => match &node.content {
                Content::List(items) => self.arguments = items.iter().map(word).collect::<Result<_>>()?,
                _ => return Err(Error::invalid("it must be a list")),
            },
            "env" => self.variables.extend(pairs(node)?.into_iter().map(|(name, value)| format!("{name}={value}"))),
            "headers" | "httpheaders" => {
                self.headers.extend(pairs(node)?.into_iter().map(|(name, value)| (name, value.into())))
            }
            "envhttpheaders" => self
                .headers
                .extend(pairs(node)?.into_iter().map(|(name, variable)| (name, format!("${{{variable}:-}}").into()))),
            "bearertokenenvvar" => {
                self.headers.insert("Authorization".to_owned(), format!("Bearer ${{{}}}", word(node)?).into());
            }
            "enabled" => self.is_off |= node.to_json() == false,
            "disabled" => self.is_off |= node.to_json() == true,
            // A server inherits Pando's variables anyway.
            "envvars" | "description" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// All that a person must see to trust it: what it runs or reaches, and which variables it sets and reads.
    fn label(&self) -> String {
        let shown_url = |url: &String| EffectiveSetting::url(url).as_str().unwrap_or_default().to_owned();
        let set = self.variables.iter().filter_map(|pair| Some(format!("{}=…", pair.split_once('=')?.0)));
        let command = self.command.iter().chain(&self.arguments).cloned();
        let words: Vec<_> = set.chain(command).chain(self.url.iter().map(shown_url)).collect();
        let hidden = self.variables.iter().chain(&self.url).map(String::as_str);
        let hidden = hidden.chain(self.headers.values().filter_map(Value::as_str));
        let read: Vec<_> = hidden.flat_map(|text| VARIABLE.captures_iter(text)).map(|it| it[1].to_owned()).collect();
        words.join(" ") + &if read.is_empty() { String::new() } else { format!(", given ${}", read.join(", $")) }
    }

    fn meaning(self, name: &str, dialect: Dialect) -> Result<Meaning> {
        let mut fields = match (self.transport.as_deref(), self.command, self.url) {
            _ if self.is_off => return Ok(Meaning::Idle("its file turns it off")),
            (_, Some(command), _)
                if command.ends_with("pando") && self.arguments.iter().any(|it| it == "mcp-server") =>
            {
                return Ok(Meaning::Idle("it is Pando's own server for other agents"));
            }
            (None | Some("stdio"), Some(command), _) => {
                vec![("Command", command.into()), ("Args", self.arguments.into()), ("Env", self.variables.into())]
            }
            (None | Some("http" | "streamable-http" | "streamablehttp"), _, Some(url)) => {
                vec![("URL", url.into()), ("Headers", Value::Object(self.headers))]
            }
            (Some("sse"), _, Some(url)) => {
                vec![("Type", "sse".into()), ("URL", url.into()), ("Headers", Value::Object(self.headers))]
            }
            (Some(other), Some(_), _) | (Some(other), _, Some(_)) => {
                return Err(Error::invalid(format!(
                    "its type is {other}; Pando takes stdio with a command, or http with a url"
                )));
            }
            _ => return Err(Error::invalid("it needs a command or a url")),
        };
        // Codex expands nothing. The variables in its headers are those that `set` put there.
        let has_variables = dialect == Dialect::Claude || fields[0].0 != "Command";
        fields.push(("Timeout", format!("{}s", self.seconds.unwrap_or(USUAL_SECONDS).ceil()).into()));
        Ok(Meaning::Server { name: name.trim().to_lowercase(), fields, has_variables })
    }
}

fn word(node: &Node) -> Result<String> {
    match &node.content {
        Content::Scalar(Value::String(text)) => Ok(text.clone()),
        Content::Scalar(other) => Ok(other.to_string()),
        _ => Err(Error::invalid("it must be text in quotes")),
    }
}

fn pairs(node: &Node) -> Result<Vec<(String, String)>> {
    match &node.content {
        Content::Table(entries) => entries.iter().map(|(name, value)| Ok((name.clone(), word(value)?))).collect(),
        _ => Err(Error::invalid("it must be a table of names and values")),
    }
}

/// Fills in `${NAME}` and `${NAME:-default}`. A variable that has neither a value nor a default stops the server.
pub(super) fn expand_variables(transport: &mut Transport, variables: &BTreeMap<String, String>, project_folder: &str) {
    let mut missing = std::collections::BTreeSet::new();
    let mut expand = |text: &mut String| {
        let value = |found: &Captures| {
            let given = variables.get(&found[1]).map(String::as_str);
            let given = if &found[1] == HOOK_FOLDER_VARIABLE { Some(project_folder) } else { given };
            let value = given.filter(|value| !value.is_empty()).or(found.get(2).map(|it| it.as_str())).or(given);
            missing.extend(value.is_none().then(|| found[1].to_owned()));
            value.unwrap_or_default().to_owned()
        };
        *text = VARIABLE.replace_all(text, value).into_owned();
    };
    match transport {
        Transport::Stdio { command, arguments, variables, .. } => {
            [command].into_iter().chain(arguments).chain(variables.values_mut()).for_each(&mut expand)
        }
        Transport::Http { url, headers, .. } => {
            [url].into_iter().chain(headers.values_mut()).for_each(&mut expand);
            headers.retain(|_, value| !value.is_empty());
        }
        Transport::Unusable(_) => {}
    }
    if !missing.is_empty() {
        let names = Vec::from_iter(missing).join(", ");
        *transport = Transport::Unusable(format!("it needs variables that are not set: {names}"));
    }
}
