//! `pando index` and `pando impact`

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use pando_base::text;
use pando_workspace::code::{Answers, CodeIndex, IndexStats};

use crate::terminal::{self, grouped, say};

pub(super) fn index(index: &CodeIndex) -> Result<()> {
    let (_, stats) = update(index)?;
    let (files, symbols) = (text::plural(stats.files, "file"), grouped(stats.symbols as u64));
    say(&format!("{files} and {symbols} symbols are indexed ({} read, {} removed).", stats.parsed, stats.removed));
    Ok(())
}

pub(super) fn impact(index: &CodeIndex, symbol: &str, depth: usize, limit: usize) -> Result<()> {
    say(&update(index)?.0.impact(symbol, depth, limit)?.text);
    Ok(())
}

fn update(index: &CodeIndex) -> Result<(Answers<'_>, IndexStats)> {
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("Indexing {wide_bar} {pos}/{len}")?);
    let show = |done: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    };
    let updated = index.update(&show);
    bar.finish_and_clear();
    if updated.as_ref().is_ok_and(|(_, stats)| stats.truncated) {
        terminal::warn("the project has more files than the index can hold; list generated folders in .gitignore");
    }
    Ok(updated?)
}
