//! `pando plugin test` and `pando filter test`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use pando_core::plugin::cases::{self, Case};
use pando_core::plugin::{Entry, Kind, plugin_files};
use pando_core::{Error, Host, files};

use crate::args::TestArgs;
use crate::terminal::{self, say};
use crate::wiring;

const LARGEST_TESTS_FILE: u64 = 32 << 20;

pub(crate) fn run(host: &Host, args: &TestArgs, only: Option<Kind>) -> Result<ExitCode> {
    let (entries, broken) = chosen(host, args.path.as_deref())?;
    let (mut passed, mut failed) = (0, broken.len());
    broken.iter().for_each(|error| say(&format!("  FAIL  {error}")));
    for entry in entries.iter().filter(|entry| only.is_none_or(|kind| entry.manifest.kind == kind)) {
        for (at, case) in cases_of(host, entry)?.iter().enumerate() {
            let problems = problems(host, entry, case, args.thorough).unwrap_or_else(|error| vec![error.to_string()]);
            let name = if case.name.is_empty() { format!("test {}", at + 1) } else { case.name.clone() };
            say(&format!("  {}  {} · {name}", if problems.is_empty() { "PASS" } else { "FAIL" }, entry.name()));
            problems.iter().flat_map(|problem| problem.lines()).for_each(|line| say(&format!("        {line}")));
            *if problems.is_empty() { &mut passed } else { &mut failed } += 1;
        }
    }
    let place = args.path.as_ref().map_or_else(|| "the plugins in use".to_owned(), |path| path.display().to_string());
    say(&format!("{passed} passed, {failed} failed ({} cases in {place})", passed + failed));
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The plugins at `path`, or all in use, and the errors of those that do not load.
pub(super) fn chosen(host: &Host, path: Option<&Path>) -> Result<(Vec<Entry>, Vec<Error>)> {
    let Some(path) = path else {
        let plugins = host.plugins.current();
        return Ok((
            plugins.all().cloned().collect(),
            plugins.failures.iter().map(|failure| failure.error.clone()).collect(),
        ));
    };
    let files = plugin_files(&host.config.places.cwd.join(path));
    if files.is_empty() {
        bail!(
            "{} holds no .lua, .toml or .wasm plugin; a Rust or Python one needs `pando plugin build` first",
            path.display()
        );
    }
    let (mut entries, mut broken) = (Vec::new(), Vec::new());
    for file in files {
        match host.plugins.load(&file) {
            Ok(loaded) => entries.extend(loaded),
            Err(error) => broken.push(error),
        }
    }
    Ok((entries, broken))
}

pub(super) fn cases_of(host: &Host, entry: &Entry) -> Result<Vec<Case>> {
    let file = cases::tests_file(entry.source.path.as_deref().unwrap_or(Path::new(&entry.source.label)));
    let label = files::shown(&file, &host.config.places.cwd);
    let text = match entry.source.path {
        Some(_) => file.exists().then(|| files::read_text(&file, LARGEST_TESTS_FILE)).transpose()?,
        None => wiring::default_file(&label).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
    };
    Ok(cases::of(entry, text.as_deref().map(|text| (label.as_str(), text)))?)
}

fn problems(host: &Host, entry: &Entry, case: &Case, thorough: bool) -> Result<Vec<String>, Error> {
    const MOST_SHOWN: usize = 5;
    let trial = case.run(entry, &*host.syntax)?;
    let mut problems: Vec<_> =
        trial.mismatches.iter().map(|(expected, actual)| terminal::diff(expected, actual)).collect();
    if thorough && entry.manifest.kind == Kind::Filter {
        problems.extend(case.stress(entry, &*host.syntax)?.into_iter().take(MOST_SHOWN));
    }
    if !problems.is_empty() {
        problems.extend(trial.logged.iter().map(|message| format!("log: {message}")));
    } else if host.shows_logs {
        trial.logged.iter().for_each(|message| terminal::note(&format!("log: {message}")));
    }
    Ok(problems)
}
