//! Plugins that real toolchains build from source.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;
use crate::{conformance, kit, tutorial};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Shared, so that `wit-bindgen` is built once.
fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

/// A scratch home in which the real toolchains still find their own files and their registry.
fn with_toolchains() -> Scratch {
    let mut scratch = Scratch::new();
    let is_theirs = |name: &str| {
        let starts = ["CARGO_HOME", "CARGO_HTTP", "CARGO_NET", "CARGO_REGISTR", "RUSTUP_", "SSL_", "PYENV_"];
        starts.iter().any(|start| name.starts_with(start)) || name.to_lowercase().ends_with("_proxy")
    };
    let home = std::env::var("HOME").unwrap();
    scratch.variables = vec![
        ("CARGO_HOME".into(), format!("{home}/.cargo")),
        ("RUSTUP_HOME".into(), format!("{home}/.rustup")),
        ("CARGO_TARGET_DIR".into(), target_folder().display().to_string()),
    ];
    scratch.variables.extend(std::env::vars().filter(|(name, _)| is_theirs(name)));
    scratch
}

fn succeeds(command: &mut Command) {
    let ran = command.output().unwrap();
    assert!(ran.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()));
}

/// The linters of a guest's language find nothing in it.
fn is_clean(folder: &Path) {
    let lines: &[&str] = match folder.join("Cargo.toml").exists() {
        true => &["cargo clippy --release --target wasm32-unknown-unknown -- -D warnings"],
        false => &["ruff check --no-cache app.py", "mypy --cache-dir /dev/null app.py"],
    };
    for line in lines {
        succeeds(Command::new("sh").args(["-c", line]).current_dir(folder).env("CARGO_TARGET_DIR", target_folder()));
    }
}

#[test]
#[ignore = "needs the Rust target for WebAssembly"]
fn a_rust_guest_built_on_the_released_contract_conforms() {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--locked", "--release", "--examples", "--target", "wasm32-unknown-unknown"]);
    succeeds(cargo.current_dir(format!("{ROOT}/tests/guests/conformance")).env("CARGO_TARGET_DIR", target_folder()));
    let built = target_folder().join("wasm32-unknown-unknown/release/examples");
    conformance::suite::run("wasm", |kind| std::fs::read(built.join(kind.name()).with_extension("wasm")).unwrap());
    conformance::asking::run("wasm", &std::fs::read(built.join("asking.wasm")).unwrap());
}

fn scaffolds_work(language: &str) {
    for kind in ["filter", "read", "evaluator"] {
        let scratch = with_toolchains();
        let folder = kit::scaffold(&scratch, kind, language);
        is_clean(&folder);
        kit::works_in_real_use(scratch, kind);
    }
}

#[test]
#[ignore = "needs the Rust target for WebAssembly"]
fn rust_scaffolds_work() {
    scaffolds_work("rust");
}

#[test]
#[ignore = "needs componentize-py"]
fn python_scaffolds_work() {
    scaffolds_work("python");
}

#[test]
#[ignore = "needs the Rust target for WebAssembly"]
fn the_manual_leads_to_a_rust_plugin_whose_panics_are_shown() {
    let scratch = with_toolchains();
    tutorial::follow(&scratch, "Rust and Python");
    scratch.write("deploy/src/lib.rs", scratch.read("deploy/src/lib.rs").replace("(?:Downloading", "((?:Downloading"));
    assert_has(scratch.pando(&["plugin", "test", "deploy"]).err, "run `pando plugin build deploy`");
    scratch.pando(&["plugin", "build", "deploy"]).ok();
    assert_has(scratch.pando(&["plugin", "test", "deploy"]).out, "NOISE is valid");
}

/// Builds a copy, as someone would who takes an example for a start.
fn example_passes(name: &str) {
    let scratch = with_toolchains();
    succeeds(Command::new("cp").arg("-R").arg(format!("{ROOT}/plugins/examples/{name}")).arg(&scratch.work));
    scratch.pando(&["plugin", "build", name]).ok();
    assert_has(scratch.pando(&["plugin", "test", name, "--thorough"]).ok(), &format!("PASS  {name}"));
    is_clean(&scratch.work.join(name));
}

#[test]
#[ignore = "needs the Rust target for WebAssembly"]
fn rust_examples_pass() {
    ["archives", "coverage", "table"].into_iter().for_each(example_passes);
}

#[test]
#[ignore = "needs componentize-py"]
fn the_python_example_passes() {
    example_passes("checklist");
}

#[test]
#[ignore = "needs componentize-py"]
fn a_python_guest_that_crashes_gives_its_exception_and_its_own_line() {
    let scratch = with_toolchains();
    scratch.pando(&["plugin", "new", "filter", "mine", "--lang", "python"]).ok();
    let source = scratch.read("mine/app.py").replace("host.plain(run.output()).splitlines()", "re.split('(', '')");
    scratch.write("mine/app.py", &source);
    scratch.pando(&["plugin", "build", "mine"]).ok();
    let line = source.lines().position(|line| line.contains("re.split")).unwrap() + 1;
    let report = scratch.pando(&["plugin", "test", "mine"]).out;
    [&format!("app.py:{line}: "), "unterminated subpattern"].iter().for_each(|part| assert_has(&report, part));
}
