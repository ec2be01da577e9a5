use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=host/cli/build.rs");
    let has = |variable: &str, part: &str| env::var(variable).is_ok_and(|value| value.contains(part));
    if !has("PROFILE", "release") {
        return;
    }
    // Release builds embed these folders, and Cargo does not notice a new file by itself.
    println!("cargo::rerun-if-changed=filters");
    println!("cargo::rerun-if-changed=plugins");
    let is_native = env::var("HOST") == env::var("TARGET");
    if is_native && has("TARGET", "-linux-gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        // This spares the loader a shared library at each start.
        prefer_static_cpp_library();
    }
}

/// The linker takes the first that it finds. Without the archive, it finds the shared library as usual.
fn prefer_static_cpp_library() -> Option<()> {
    const ARCHIVE: &str = "libstdc++.a";
    let compiler = env::var("CXX").unwrap_or_else(|_| "c++".to_owned());
    let found = Command::new(compiler).arg(format!("-print-file-name={ARCHIVE}")).output().ok()?;
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    fs::copy(String::from_utf8(found.stdout).ok()?.trim(), folder.join(ARCHIVE)).ok()?;
    println!("cargo::rustc-link-search=native={}", folder.display());
    Some(())
}
