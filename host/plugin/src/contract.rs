//! What plugins are given and what they return; `evaluating` has the part for evaluators. `wit/` and `lua/types.lua`
//! say the same, and all three may only grow.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Filter,
    Read,
    Evaluator,
    /// Facts about commands, in a TOML file. It has no function to call.
    Commands,
    /// Facts about a project's checks, likewise.
    Checks,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Read => "read",
            Self::Evaluator => "evaluator",
            Self::Commands => "commands",
            Self::Checks => "checks",
        }
    }
}

/// What a plugin says of itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub kind: Kind,
    /// For a read strategy, the mode that it serves.
    pub name: String,
    pub description: String,
    /// Leading words of the commands that a filter handles; `*` for any.
    pub commands: Vec<String>,
    /// A regular expression for the command, as TOML filters have.
    pub match_command: Option<String>,
    /// Regular expressions, any of which claims an output.
    pub sniff: Vec<String>,
    /// It keeps the lines that it does not recognise, so it may see other commands' output.
    pub composable: bool,
    /// Its commands run other tools, whose filters get their turn after it.
    pub runner: bool,
    /// Its commands run no other tool. So where it finds no check in one, no later filter is asked for one.
    pub exclusive: bool,
}

impl Manifest {
    pub(super) fn matches_nothing(&self) -> bool {
        self.commands.is_empty() && self.sniff.is_empty() && self.match_command.is_none()
    }
}

/// A command that ran, for a filter.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Run {
    /// The whole line, as typed.
    pub command: String,
    /// The words of the command that the filter matched, with wrappers peeled.
    pub argv: Vec<String>,
    pub cwd: String,
    /// Of the whole line.
    pub exit_code: i32,
    /// Of the matched command, unless a pipe or a chain hides it.
    pub own_exit_code: Option<i32>,
    pub output: Arc<str>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    #[default]
    Test,
    Build,
    Lint,
    /// The goal's `--verify` command. Only the host reports it.
    Verify,
}

impl CheckKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Build => "build",
            Self::Lint => "lint",
            Self::Verify => "verify",
        }
    }
}

/// A filter's word that a run was a test, a build or a lint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckReport {
    pub kind: CheckKind,
    /// `None` if the run does not tell.
    pub passed: Option<bool>,
    /// The default is the filter's name.
    pub tool: Option<String>,
    /// What was checked: targets, `-` flags that narrow, and `+` flags that widen. Empty for all.
    pub selection: Option<Vec<String>>,
    /// How many tests ran.
    pub count: Option<u32>,
    /// The tool's own closing line.
    pub summary: Option<String>,
    #[serde(default)]
    pub failures: Vec<String>,
}

/// A file to shorten, for a read strategy.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub path: String,
    pub language: Option<String>,
    pub text: String,
    /// `None` for an unknown language or a file that does not parse.
    pub outline: Option<Vec<Symbol>>,
    /// How often `auto` shortened this file, and how often a full read followed at once.
    pub shortened: u32,
    pub bounces: u32,
    /// The same for all files with its extension.
    pub extension_shortened: u32,
    pub extension_bounces: u32,
    /// The predicted chance of a bounce, with `ReadModeLearning`.
    pub bounce_risk: Option<f64>,
}

/// One declaration, import, heading or key. An outline lists them in file order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Symbol {
    pub kind: String,
    pub name: String,
    /// The declaration without its body, on one line.
    pub signature: String,
    /// 1-based, and both inclusive.
    pub line: u32,
    pub end_line: u32,
    /// 0 at the top level.
    pub depth: u32,
}

/// A read strategy's answer: the text to send, or another mode to ask.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub text: Option<String>,
    pub mode: Option<String>,
}

/// Gives a read strategy the language and the outline of a file. `pando-syntax` implements it.
pub trait Outliner: Send + Sync {
    /// The language of a file, by its name or else its first line, in lower case.
    fn language(&self, path: &Path, text: &str) -> Option<&'static str>;

    /// `None` for an unknown language or a file that does not parse.
    fn outline(&self, path: &Path, text: &str) -> Option<Vec<Symbol>>;
}
