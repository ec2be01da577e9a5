//! `pando filter record`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pando_base::text;
use pando_plugin::{CheckReport, PluginEntry, Plugins};
use pando_shorten::filter::{self, Claim, LONGEST_FILTERED, Plan};
use toml::{Table, Value};

use super::{Kit, selection, typed};
use crate::commands::plugin::cases::Case;
use crate::commands::run::execute;
use crate::commands::shell_line;
use crate::{terminal, wiring};

#[derive(clap::Args)]
pub(crate) struct RecordArgs {
    /// The filter's file, folder or name; defaults to the filter in use for the command
    #[arg(long, value_name = "PATH")]
    filter: Option<PathBuf>,
    /// The command; a single argument is treated as a shell command line
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
}

/// A filter, and what it makes of the run today.
struct Answer<'a> {
    entry: &'a PluginEntry,
    text: Option<String>,
    check: Option<CheckReport>,
}

pub(crate) fn run(kit: &Kit, args: &RecordArgs) -> Result<()> {
    let plugins = match &args.filter {
        Some(path) => Plugins::default().behind(selection::loaded(kit, path)?).into(),
        None => kit.plugins.current(),
    };
    let command = shell_line(&args.command)?;
    let (in_use, secrets) = (kit.plugins.current(), kit.config.secrets());
    let line = filter::classify(&wiring::command_line(&command), &in_use, &secrets);
    let plan = Plan::for_filtering(&plugins, &line);
    if let Some(path) = args.filter.as_ref().filter(|_| plan.candidates.is_empty()) {
        anyhow::bail!("no filter in {} matches `{command}`; add the command to its `commands`", path.display());
    }
    let (exit_code, printed) = execute(kit.config, &command)?;
    ensure!(printed.len() <= LONGEST_FILTERED, "it printed over {} MiB, which no filter sees", LONGEST_FILTERED >> 20);
    let command = secrets.redact(&command);
    let case = Case::of_run(&command, exit_code, secrets.redact(&String::from_utf8_lossy(&printed)));
    let answer = first_answer(&in_use, &plan, &case)?;
    terminal::emit(format!("\n[[tests]]\n{}", fields(&plugins, &case, answer.as_ref())));
    terminal::note(&match answer {
        Some(Answer { entry, .. }) if entry.source.path.is_some() => {
            let file = typed(kit, &selection::tests_file(entry));
            format!("This case belongs in {file}. `expected` is what {} gives now.", entry.name())
        }
        Some(Answer { entry, .. }) => format!("`expected` is what the default filter {} gives.", entry.name()),
        None => "No filter shortens this run. Cut `expected` down to what the model needs.".to_owned(),
    });
    if let Some(reason) = filter::verbatim_reason(&line) {
        terminal::warn(&format!("in real use this is not filtered: {reason}"));
    }
    Ok(())
}

/// The first filter that answers, or the person's own filter for this command even if it does not yet.
fn first_answer<'a>(in_use: &Plugins, plan: &Plan<'a>, case: &Case) -> Result<Option<Answer<'a>>> {
    for candidate in &plan.candidates {
        let entry = candidate.entry;
        let Some((text, check)) = case.answers(entry, in_use)? else { continue };
        if text.is_some() || entry.source.path.is_some() && matches!(candidate.claim, Claim::Command { .. }) {
            return Ok(Some(Answer { entry, text, check }));
        }
    }
    Ok(None)
}

/// The case as TOML, one `key = value` a field, so that it can follow any other case.
fn fields(plugins: &Plugins, case: &Case, answer: Option<&Answer>) -> String {
    let command = case.command.as_deref().unwrap_or_default();
    let mut fields: Vec<(_, Value)> = vec![("name", text::brief(command, 60).into())];
    let shares_its_file =
        |entry: &&PluginEntry| plugins.all().filter(|other| other.source.label == entry.source.label).count() > 1;
    fields
        .extend(answer.map(|answer| answer.entry).filter(shares_its_file).map(|entry| ("plugin", entry.name().into())));
    let expected = answer.map_or(Some(case.input.as_str()), |answer| answer.text.as_deref());
    fields.extend([
        ("command", command.into()),
        ("exit_code", case.exit_code.into()),
        ("input", case.input.as_str().into()),
        ("expected", expected.map_or(false.into(), Value::from)),
    ]);
    if let Some(report) = answer.and_then(|answer| answer.check.as_ref()) {
        let passed = report.passed.map_or("none".into(), Value::from);
        let mut check = Table::from_iter([("kind".into(), report.kind.name().into()), ("passed".into(), passed)]);
        check.extend(report.count.map(|count| ("count".into(), count.into())));
        fields.push(("check", check.into()));
    }
    fields.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
}
