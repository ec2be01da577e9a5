//! The plugin contract, the search path and the chains.

pub mod cases;
mod contract;
mod engine;
mod entry;
pub mod regexes;
mod registry;
mod search_path;
mod toml_filter;
mod toml_rules;

pub use contract::*;
pub use engine::{Call, Engine, MEMORY_LIMIT, Plugin, RESULT_LIMIT, Source};
pub use entry::Entry;
pub use registry::{Defaults, Index, LoadFailure, Plugins, Registry};
pub use search_path::{Origin, is_plugin_name, plugin_files};
