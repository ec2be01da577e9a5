//! What plugins can teach the host about commands: wrappers, requests for data, and where tests are.
//!
//! These facts decide which filter sees an output and what counts as evidence. They never decide a permission.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::regexes::Pattern;

/// The `[commands]` table of one file. `plugins/commands.toml` explains each key.
#[derive(Debug)]
pub struct CommandFacts {
    pub wrappers: BTreeMap<String, Flags>,
    pub global_flags: BTreeMap<String, Flags>,
    pub data_commands: Vec<String>,
    pub filterable_data: Vec<String>,
    pub data_patterns: Pattern,
    pub brief_patterns: Pattern,
    pub searches: Vec<String>,
    pub inline_patterns: Pattern,
    pub narrowing_variables: Vec<String>,
    pub test_paths: Pattern,
    pub test_markers: Vec<String>,
}

/// The words between a wrapper and its command, or between a program and its subcommand.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    /// Flags that take a value.
    pub values: Vec<String>,
    /// Flags whose value is the folder to work in.
    pub folder: Vec<String>,
    /// Flags whose value picks a part of the project.
    pub narrowing: Vec<String>,
    /// How many words follow the flags before the command does.
    pub operands: u8,
    /// It runs a command only after this flag.
    pub only_with: Option<String>,
    /// With one of these flags it runs no command.
    pub not_with: Vec<String>,
}
