//! Drives the real binary from outside, against a scripted model on loopback.

mod e2e;
mod support;

mod spine;
