//! `pando filter`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use pando_base::{Error, files, text};
use pando_plugin::{Kind, Plugins};
use pando_shell::{Capture, ClassifiedLine, Role};
use pando_shorten::filter::{self, Claim, Plan};

use super::plugin::{self, Kit};
use super::run::print_shortened;
use super::{Setup, shell_line};
use crate::commands::args::FilterCommand;
use crate::terminal::{self, say};
use crate::wiring::{self, Parts};

pub(super) fn run(setup: &Setup, command: FilterCommand) -> Result<ExitCode> {
    let parts = setup.parts()?;
    match command {
        FilterCommand::Apply { command, exit_code } => apply(&parts, &command, exit_code)?,
        FilterCommand::Test(args) => return plugin::test::run(&Kit::new(&parts, setup), &args, Some(Kind::Filter)),
        FilterCommand::Record(args) => plugin::record::run(&Kit::new(&parts, setup), &args)?,
        FilterCommand::Explain { command, input, exit_code } => {
            let plugins = parts.plugins.current();
            let line = filter::classify(&wiring::command_line(&shell_line(&command)?), &plugins, &parts.secrets);
            explain(&parts, &plugins, &line);
            if let Some(input) = input.filter(|_| parts.pipeline.why_unfiltered(&line).is_none()) {
                explain_outcome(&parts, &plugins, &line, exit_code, &input)?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn apply(parts: &Parts, command: &str, exit_code: i32) -> Result<()> {
    let mut capture = Capture::default();
    std::io::copy(&mut std::io::stdin().lock(), &mut capture).context("cannot read standard input")?;
    print_shortened(parts, command, exit_code, capture.contents()).map(drop)
}

fn explain_outcome(parts: &Parts, plugins: &Plugins, line: &ClassifiedLine, code: i32, input: &Path) -> Result<()> {
    let cwd = &parts.config.places.cwd;
    let printed = files::read(&cwd.join(input), filter::LONGEST_FILTERED as u64)
        .map_err(|cause| Error::io("read", input, cause))?;
    let output = parts.secrets.redact(&text::of_output(&printed));
    let attempt = filter::dry_run(plugins, line, code, cwd, &output);
    let filters = attempt.filters.join(", ");
    say(&match attempt.result {
        Ok(kept) => format!("Shortened by {filters}: from {} tokens to {}.", kept.before, kept.after),
        Err(refusal) if filters.is_empty() => format!("Not shortened: {refusal}."),
        Err(refusal) => format!("The guard refused the result of {filters}: {refusal}."),
    });
    Ok(())
}

fn explain(parts: &Parts, plugins: &Plugins, line: &ClassifiedLine) {
    for simple in line.commands.iter().filter(|simple| simple.role != Role::Setup) {
        say(&format!("Runs: {}", simple.argv().join(" ")));
    }
    if let Some(reason) = parts.pipeline.why_unfiltered(line) {
        return say(&format!("Not filtered: {reason}."));
    }
    let plan = Plan::for_filtering(plugins, line);
    say(match (plan.candidates.is_empty(), plan.mixed) {
        (true, _) => "No filter matches.",
        (false, true) => "Several commands print here, so Pando applies each of these composable filters in turn:",
        (false, false) => {
            "Pando tries these filters in order and uses the first result. A runner's result goes on to the filters after it:"
        }
    });
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut sniffers = 0;
    for candidate in &plan.candidates {
        let entry = candidate.entry;
        let reason = match &candidate.claim {
            Claim::Command { reason, .. } if entry.manifest.runner => format!("{reason}, as a runner"),
            Claim::Command { reason, .. } => reason.clone(),
            Claim::Any => "it matches any command".to_owned(),
            Claim::Sniff if entry.source.path.is_some() => {
                format!("if the output matches `{}`", entry.manifest.sniff.join("` or `"))
            }
            Claim::Sniff => {
                rows.truncate(rows.len() - usize::from(sniffers > 0));
                sniffers += 1;
                rows.push(vec![
                    format!("({sniffers} more)"),
                    "(defaults)".to_owned(),
                    "if one recognises the output".to_owned(),
                ]);
                continue;
            }
        };
        rows.push(vec![entry.name().to_owned(), format!("{} ({})", entry.source.label, entry.origin.name()), reason]);
    }
    terminal::show(&terminal::table("  ", "lll", &rows));
}
