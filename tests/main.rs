//! Drives the real binary from outside, against a scripted model on loopback.

mod e2e;
mod support;

mod acp;
mod code;
mod command_facts;
mod conformance;
mod conversation;
mod discovery;
mod encodings;
mod evidence;
mod faults;
mod fetch;
mod filters;
mod fuzz;
mod gate;
mod goals;
mod history;
mod hook;
mod images;
mod kit;
mod layout;
mod ledger;
mod mcp_server;
mod permissions;
mod providers;
mod reads;
mod review;
mod setup;
mod shell;
mod spine;
mod tools;
mod tutorial;
mod web;
