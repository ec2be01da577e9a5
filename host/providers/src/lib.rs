//! Model APIs, as thin adapters over HTTP and server-sent events, and the catalog that describes their models.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod accounts;
pub mod catalog;
pub mod copilot;
mod effort;
mod facts;
mod failure;
mod formats;
mod http;
mod key;
mod local;
mod model;
mod naming;
mod offer;
mod route;
mod services;

pub use accounts::add_accounts_from_environment;
pub use catalog::known_models;
pub use formats::chat_body;
pub use model::connect;
pub use naming::{EXAMPLE, key_variables, unusable_accounts};
pub use services::{ProviderType, provider_types};
