//! `pando filter`

use std::process::ExitCode;

use anyhow::{Context, Result};
use pando_core::Host;
use pando_core::output::{self, Claim, Plan};
use pando_plugin::Kind;
use pando_shell::{Capture, CommandLine, Role};

use super::{plugin, shell_line};
use crate::args::FilterCommand;
use crate::terminal::{self, say};

pub(super) fn run(host: &Host, command: FilterCommand) -> Result<ExitCode> {
    match command {
        FilterCommand::Apply { command, exit_code } => apply(host, &command, exit_code)?,
        FilterCommand::Test(args) => return plugin::test::run(host, &args, Some(Kind::Filter)),
        FilterCommand::Record(args) => plugin::record::run(host, &args)?,
        FilterCommand::Explain { command } => explain(host, &shell_line(&command)?),
    }
    Ok(ExitCode::SUCCESS)
}

fn apply(host: &Host, command: &str, exit_code: i32) -> Result<()> {
    let mut capture = Capture::default();
    std::io::copy(&mut std::io::stdin().lock(), &mut capture).context("cannot read standard input")?;
    let output = capture.contents(&host.secrets);
    let shortened = output::shorten(host, command, exit_code, &output);
    terminal::emit(if shortened.whole { &output } else { shortened.text.as_bytes() });
    Ok(())
}

fn explain(host: &Host, command: &str) {
    let line = CommandLine::parse(command, &*host.syntax);
    for simple in line.commands.iter().filter(|simple| simple.role != Role::Setup) {
        say(&format!("Runs: {}", simple.argv().join(" ")));
    }
    if let Some(reason) = output::why_unfiltered(host, &line) {
        return say(&format!("No filter is asked: {reason}."));
    }
    let plugins = host.plugins.current();
    let plan = Plan::for_filtering(&plugins, &line);
    say(match (plan.candidates.is_empty(), plan.mixed) {
        (true, _) => "No filter matches.",
        (false, true) => "The output is not one command's alone, so each of these composable filters takes its turn:",
        (false, false) => "Filters are asked in this order, until one answers that is not a runner:",
    });
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut sniffers = 0;
    for candidate in &plan.candidates {
        let entry = candidate.entry;
        let reason = match &candidate.claim {
            Claim::Command { reason, .. } if entry.manifest.runner => format!("{reason}, as a runner"),
            Claim::Command { reason, .. } => reason.clone(),
            Claim::Any => "it takes any command".to_owned(),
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
