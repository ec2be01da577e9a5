//! Every wire format, against loopback services that refuse what the real ones refuse.

mod accounts;
mod catalog;
mod contract;
mod conversations;
mod copilot;
mod rules;
pub(crate) mod service;
pub(crate) mod wire;
