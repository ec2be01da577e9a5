//! Installs what the ignored tests need, and runs them.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, root, succeed};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    succeed(Command::new("rustup").args(["target", "add", "wasm32-unknown-unknown"]))?;
    let python = root().join("target/e2e/python");
    if !python.join("bin/pip").exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&python))?;
    }
    succeed(
        Command::new(python.join("bin/pip"))
            .args(["install", "--quiet", "--requirement"])
            .arg(root().join("tests/e2e/requirements.txt")),
    )?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([python.join("bin")].into_iter().chain(std::env::split_paths(&path)))?;
    succeed(cargo(&["test", "--workspace", "--test", "pando", "--", "--ignored"]).args(filter).env("PATH", path))
}
