//! `pando completions` and `pando man`, both made from the definition of the command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::{Args, terminal};

pub(super) fn completions(shell: clap_complete::Shell) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "pando", &mut script);
    terminal::emit(script);
}

pub(super) fn man(folder: Option<PathBuf>) -> Result<()> {
    let command = Args::command().disable_help_subcommand(true).propagate_version(true);
    if let Some(folder) = folder {
        let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder));
        return written.with_context(|| format!("cannot write to {}", folder.display()));
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page)?;
    terminal::emit(page);
    Ok(())
}
