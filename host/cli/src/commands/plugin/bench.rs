//! `pando plugin bench`

use super::Kit;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use pando_base::tokens;
use pando_plugin::PluginEntry;

use super::selection::{cases_of, chosen};
use crate::terminal::{self, Spinner, grouped};

const TIME_PER_PLUGIN: Duration = Duration::from_millis(100);

pub(super) fn run(kit: &Kit, path: Option<&Path>) -> Result<ExitCode> {
    let (entries, broken) = chosen(kit, path)?;
    let mut problems: Vec<_> = broken.iter().map(ToString::to_string).collect();
    let header = ["plugin", "engine", "cases", "median call", "slowest", "tokens in", "tokens out", "saved"];
    let mut rows = vec![header.map(str::to_owned).to_vec()];
    let progress = (entries.len() > 1).then(|| Spinner::new("Measuring"));
    for entry in &entries {
        super::build::warn_if_outdated(kit, entry);
        match measure(kit, entry) {
            Ok(row) => rows.push(row),
            Err(error) => problems.push(format!("{}: {error}", entry.name())),
        }
    }
    drop(progress);
    if rows.len() > 1 {
        terminal::show(&terminal::table("", "llrrrrrr", &rows));
    }
    problems.iter().for_each(|problem| terminal::note(&format!("pando: {problem}")));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn measure(kit: &Kit, entry: &PluginEntry) -> Result<Vec<String>> {
    let cases = cases_of(kit, entry)?;
    let mut row = vec![entry.name().to_owned(), entry.engine().to_owned(), cases.len().to_string()];
    if cases.is_empty() {
        return Ok(row);
    }
    let plugins = kit.plugins.current();
    let round = || cases.iter().map(|case| case.run(entry, &plugins)).collect::<Result<Vec<_>, _>>();
    // The first round pays for loading and for compiling patterns, so it is not timed.
    let (mut before, mut after) = (0, 0);
    for (original, shortened) in round()?.iter().filter_map(|trial| trial.shortened.as_ref()) {
        let baseline = tokens::count(original);
        before += baseline;
        // The guard sends the original in place of a longer result.
        after += tokens::count(shortened).min(baseline);
    }
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || started.elapsed() < TIME_PER_PLUGIN {
        times.extend(round()?.iter().map(|trial| trial.took));
    }
    times.sort();
    row.extend([times.len() / 2, times.len() - 1].map(|at| format!("{:.2} ms", times[at].as_secs_f64() * 1e3)));
    if let Some(percent) = (100 * (before - after)).checked_div(before) {
        row.extend([grouped(before as u64), grouped(after as u64), format!("{percent}%")]);
    }
    Ok(row)
}
