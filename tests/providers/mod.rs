//! Every wire format, against loopback services that refuse what the real ones refuse.

mod accounts;
mod catalog;
mod contract;
mod conversations;
mod copilot;
mod rules;
mod service;
mod wire;
