//! The plugin contract, the search path and the chains. Engines implement its traits, and it knows none of them
//! but the one for TOML files.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod budget;
mod bundle;
mod checks;
mod commands;
mod contract;
mod engine;
mod entry;
mod evaluating;
pub mod external;
pub mod installed;
mod limits;
mod loader;
pub mod regexes;
mod registry;
mod search_path;
mod toml_checks;
mod toml_commands;
mod toml_engine;
mod toml_filter;
mod toml_rules;
mod toml_table;

pub use bundle::Bundle;
pub use checks::{CheckFacts, ProjectCheck, TestPart};
pub use commands::{CommandFacts, Flags};
pub use contract::*;
pub use engine::{Call, Engine, Plugin, PluginFile};
pub use entry::PluginEntry;
pub use evaluating::*;
pub use limits::{MEMORY_LIMIT, RESULT_LIMIT};
pub use registry::{Defaults, Index, LoadFailure, Plugins, Registry, RegistryOptions};
pub use search_path::{Origin, is_plugin_name, plugin_files, search_path};
