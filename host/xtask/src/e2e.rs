//! Installs real clients and toolchains, then runs the tests that need them, or the checkers of our scripts.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, root, succeed};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    crate::add_guest_target()?;
    install_program("tmux", &["tmux"])?;
    install_program("chromium", &["chromium", "chromium-browser", "google-chrome"])?;
    install_program(if cfg!(target_os = "macos") { "firefox" } else { "firefox-esr" }, &["firefox-esr", "firefox"])?;
    let path = install_packages()?;
    succeed(cargo(&["test", "--workspace", "--test", "pando", "--", "--ignored"]).args(filter).env("PATH", path))
}

/// The Python of the plugin templates is checked by the test that builds it.
pub(crate) fn lint() -> Result<()> {
    let path = install_packages()?;
    let checks = [
        "biome ci --error-on-warnings",
        "tsc --project host/web",
        "ruff check --no-cache tests/e2e",
        "ruff format --no-cache --check tests/e2e",
    ];
    checks
        .iter()
        .try_for_each(|check| succeed(shell(check).env("PATH", &path)).with_context(|| format!("`{check}` failed")))
}

fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(root());
    command
}

/// From the system's packages, unless it is there under one of these names.
fn install_program(package: &str, names: &[&str]) -> Result<()> {
    if names.iter().any(|name| shell(&format!("command -v {name}")).output().is_ok_and(|found| found.status.success()))
    {
        return Ok(());
    }
    let install = match cfg!(target_os = "macos") {
        true => format!("brew install {package}"),
        false => format!(
            "root=$(command -v sudo); $root apt-get update -q && $root apt-get install -qy --no-install-recommends {package}"
        ),
    };
    succeed(&mut shell(&install)).with_context(|| format!("cannot install {package}; install it by hand"))
}

/// Gives a `PATH` that has their programs.
fn install_packages() -> Result<OsString> {
    let (python, node) = (root().join("target/e2e/python"), root().join("tests/e2e/node"));
    if !python.join("bin/pip").exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&python))?;
    }
    let requirements = root().join("tests/e2e/requirements.txt");
    succeed(Command::new(python.join("bin/pip")).args(["install", "--quiet", "--requirement"]).arg(requirements))?;
    succeed(
        Command::new("npm")
            .args(["install", "--loglevel=error", "--no-audit", "--no-fund", "--no-save"])
            .current_dir(&node),
    )?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        [python.join("bin"), node.join("node_modules/.bin")].into_iter().chain(std::env::split_paths(&inherited));
    Ok(std::env::join_paths(folders)?)
}
