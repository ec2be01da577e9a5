//! `pando plugin test` and `pando filter test`

use std::process::ExitCode;

use anyhow::Result;
use pando_base::Error;
use pando_plugin::{Kind, PluginEntry};

use super::Kit;
use super::selection::{cases_of, chosen};
use crate::commands::args::TestArgs;
use crate::commands::plugin::cases::Case;
use crate::terminal::{self, say};

pub(crate) fn run(kit: &Kit, args: &TestArgs, only: Option<Kind>) -> Result<ExitCode> {
    let (mut entries, broken) = chosen(kit, args.path.as_deref())?;
    entries.retain(|entry| only.is_none_or(|kind| entry.manifest.kind == kind));
    let place = args.path.as_ref().map_or_else(|| "the plugins in use".to_owned(), |path| path.display().to_string());
    Ok(if report(kit, &entries, broken, args.thorough, &place)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs the tests of these plugins and prints the outcome. True if none fails, and no plugin is `broken`.
pub(super) fn report(
    kit: &Kit,
    entries: &[PluginEntry],
    broken: Vec<Error>,
    thorough: bool,
    place: &str,
) -> Result<bool> {
    let mut broken: Vec<_> = broken.iter().map(Error::to_string).collect();
    for plugin in entries.iter().filter_map(|entry| entry.plugin().ok()) {
        for problem in plugin.skipped_in_file().iter().map(|error| format!("{error}; that filter is skipped")) {
            if !broken.contains(&problem) {
                broken.push(problem);
            }
        }
    }
    let (mut passed, mut failed) = (0, broken.len());
    broken.iter().for_each(|error| say(&format!("  FAIL  {error}")));
    for entry in entries {
        super::build::warn_if_outdated(kit, entry);
        for (at, case) in cases_of(kit, entry)?.iter().enumerate() {
            let problems = problems(kit, entry, case, thorough).unwrap_or_else(|error| vec![error.to_string()]);
            let name = if case.name.is_empty() { format!("test {}", at + 1) } else { case.name.clone() };
            say(&format!("  {}  {} · {name}", if problems.is_empty() { "PASS" } else { "FAIL" }, entry.name()));
            problems.iter().flat_map(|problem| problem.lines()).for_each(|line| say(&format!("        {line}")));
            *if problems.is_empty() { &mut passed } else { &mut failed } += 1;
        }
    }
    say(&format!("{passed} passed, {failed} failed ({} cases in {place})", passed + failed));
    Ok(failed == 0)
}

fn problems(kit: &Kit, entry: &PluginEntry, case: &Case, thorough: bool) -> Result<Vec<String>, Error> {
    const MOST_SHOWN: usize = 5;
    let plugins = kit.plugins.current();
    let trial = case.run(entry, &plugins)?;
    let mut problems: Vec<_> =
        trial.mismatches.iter().map(|(expected, actual)| terminal::diff(expected, actual)).collect();
    if thorough && entry.manifest.kind == Kind::Filter {
        problems.extend(case.stress(entry, &plugins)?.into_iter().take(MOST_SHOWN));
    }
    if !problems.is_empty() {
        problems.extend(trial.logged.iter().map(|message| format!("log: {message}")));
    } else if kit.shows_logs {
        trial.logged.iter().for_each(|message| terminal::note(&format!("log: {message}")));
    }
    Ok(problems)
}
