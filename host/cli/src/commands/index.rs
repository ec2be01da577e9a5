//! `pando index` and `pando impact`

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use pando_base::text;
use pando_core::Host;
use pando_core::syntax::{CodeGraph, IndexStats};

use crate::terminal::{self, grouped, say};

pub(super) fn index(host: &Host) -> Result<()> {
    let (_, stats) = update(host)?;
    let (files, symbols) = (text::plural(stats.files, "file"), grouped(stats.symbols as u64));
    say(&format!("{files} and {symbols} symbols are indexed ({} read, {} removed).", stats.parsed, stats.removed));
    Ok(())
}

pub(super) fn impact(host: &Host, symbol: &str, depth: usize, limit: usize) -> Result<()> {
    say(&update(host)?.0.impact(symbol, depth, limit)?);
    Ok(())
}

fn update(host: &Host) -> Result<(Arc<dyn CodeGraph>, IndexStats)> {
    let graph = host.code_graph()?;
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("Indexing {wide_bar} {pos}/{len}")?);
    let show = |done: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    };
    let stats = graph.update(&show, &AtomicBool::new(false));
    bar.finish_and_clear();
    if stats.as_ref().is_ok_and(|stats| stats.truncated) {
        terminal::warn("the project has more files than the index takes; list generated folders in .gitignore");
    }
    Ok((graph, stats?))
}
