//! Every wire format, against loopback services that refuse what the real ones refuse.

mod accounts;
mod caching;
mod catalog;
mod clouds;
mod contract;
mod conversations;
mod copilot;
mod live;
mod local;
mod quirks;
mod reasoning;
mod rules;
pub(crate) mod service;
pub(crate) mod wire;
