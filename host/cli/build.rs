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
        // Merging identical functions and packing relocations each save about 3 MB.
        for argument in ["-Wl,--icf=all", "-Wl,-z,pack-relative-relocs"] {
            if works_with_link_argument(argument).unwrap_or(false) {
                println!("cargo::rustc-link-arg-bins={argument}");
            }
        }
    }
}

/// Links an empty program and runs it, as not every linker or C library knows the argument.
fn works_with_link_argument(argument: &str) -> Option<bool> {
    let program = PathBuf::from(env::var_os("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).arg(&source).arg("-o").arg(&program);
    Some(rustc.output().ok()?.status.success() && Command::new(program).output().ok()?.status.success())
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
