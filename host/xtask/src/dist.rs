//! An archive for this machine's system, laid out as an installation prefix.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::{cargo, release_folder, root, succeed};

/// What the binary prints for each file.
const PRINTED: [(&str, [&str; 2]); 4] = [
    ("share/bash-completion/completions/pando", ["completions", "bash"]),
    ("share/zsh/site-functions/_pando", ["completions", "zsh"]),
    ("share/fish/vendor_completions.d/pando.fish", ["completions", "fish"]),
    ("share/pando/pando.schema.json", ["config", "schema"]),
];

pub(crate) fn run() -> Result<()> {
    succeed(&mut cargo(&["build", "--release", "--locked"]))?;
    let name = format!("pando-{}-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, std::env::consts::OS);
    let (release, staging) = (release_folder()?, tempfile::tempdir()?);
    let (prefix, dist) = (staging.path().join(&name), release.with_file_name("dist"));
    let (pando, manual) = (prefix.join("bin/pando"), prefix.join("share/doc/pando"));
    [&prefix.join("bin"), &manual, &dist].into_iter().try_for_each(fs::create_dir_all)?;
    fs::copy(release.join("pando"), &pando)?;
    for (file, arguments) in PRINTED {
        fs::create_dir_all(prefix.join(file).with_file_name(""))?;
        succeed(Command::new(&pando).args(arguments).stdout(fs::File::create(prefix.join(file))?))?;
    }
    succeed(Command::new(&pando).arg("man").arg(prefix.join("share/man/man1")))?;
    succeed(Command::new("cp").args(["-R", "README.md", "LICENSE", "docs"]).arg(manual).current_dir(root()))?;
    let archive = dist.join(format!("{name}.tar.gz"));
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg(name).current_dir(&staging))?;
    println!("{}", archive.display());
    Ok(())
}
