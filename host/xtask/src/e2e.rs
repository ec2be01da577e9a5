//! Installs what the ignored tests need, and runs them.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, root, succeed};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    succeed(Command::new("rustup").args(["target", "add", "wasm32-unknown-unknown"]))?;
    if Command::new("tmux").arg("-V").output().is_err() {
        let install = if cfg!(target_os = "macos") {
            "brew install tmux"
        } else {
            r#"root=$(command -v sudo); $root apt-get update -q && $root apt-get install -qy tmux"#
        };
        succeed(Command::new("sh").args(["-c", install])).context("cannot install tmux; install it by hand")?;
    }
    let python = root().join("target/e2e/python");
    if !python.join("bin/pip").exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&python))?;
    }
    succeed(
        Command::new(python.join("bin/pip"))
            .args(["install", "--quiet", "--requirement"])
            .arg(root().join("tests/e2e/requirements.txt")),
    )?;
    let node = root().join("target/e2e/node");
    succeed(
        Command::new("npm")
            .args(["install", "--silent", "--no-audit", "--prefix"])
            .arg(&node)
            .arg("@modelcontextprotocol/server-everything@2026.8.31"),
    )?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(
        [python.join("bin"), node.join("node_modules/.bin")].into_iter().chain(std::env::split_paths(&path)),
    )?;
    succeed(cargo(&["test", "--workspace", "--test", "pando", "--", "--ignored"]).args(filter).env("PATH", path))
}
