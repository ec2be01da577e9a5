//! `pando goal`

use std::process::ExitCode;

use anyhow::{Context, Result};
use pando_base::text;
use pando_config::Places;
use pando_goal::review::{self, Target};
use pando_protocol::goal::{Goal, describe};
use pando_protocol::{Command, Resume};
use serde_json::Value;

use super::{Setup, headless};
use crate::commands::args::{AgentArgs, Format, GoalCommand, GoalId};
use crate::json;
use crate::setup::SessionArgs;
use crate::terminal::{self, grouped, say};
use crate::wiring::Parts;

/// `before` holds the flags that were typed before the word `goal`.
pub(super) fn run(setup: &Setup, command: GoalCommand, before: AgentArgs) -> Result<ExitCode> {
    let parts = setup.parts()?;
    let store = parts.goals();
    let find = |goal: GoalId| store.find(goal.id.as_deref());
    match command {
        GoalCommand::List { all, json } => list(&if all { store.all() } else { store.of_project() }?, json),
        GoalCommand::Show { goal, json } => show(&parts, &find(goal)?, json)?,
        GoalCommand::Resume { goal, agent } => {
            return resume(setup, store.resumable(goal.id.as_deref())?, agent, before);
        }
        GoalCommand::Diff { goal, binary } => {
            let binaries = if binary { review::Binaries::Whole } else { review::Binaries::Named };
            let patch = review::diff(&parts.config, &parts.checkpoints(), &find(goal)?, binaries)?;
            terminal::show(&patch);
            if patch.contains("\nBinary files ") {
                terminal::warn(match binary {
                    true => {
                        "the patch only names the files that were too large to keep, or contain an API key; copy those by hand"
                    }
                    false => "the patch only names binary files, so `git apply` refuses it; add --binary",
                });
            }
        }
        GoalCommand::Revert { goal, to, undo } => {
            return revert(&parts, &find(goal)?, if undo { Target::BeforeRevert } else { Target::Iteration(to) });
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(goals: &[Goal], as_json: bool) {
    if as_json {
        return terminal::emit(json::pretty(&goals.iter().map(json::goal).collect()));
    } else if goals.is_empty() {
        return say("No goals yet. Start one with: pando --goal \"…\"");
    }
    let row = |goal: &Goal| {
        let started =
            goal.started_at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
        vec![
            goal.id.clone(),
            goal.status.name().to_owned(),
            format!("{}/{}", goal.iteration, goal.max_iterations),
            started,
            text::brief(&goal.objective, 60),
        ]
    };
    terminal::show(&terminal::table("", "llrll", &goals.iter().map(row).collect::<Vec<_>>()));
}

fn show(parts: &Parts, goal: &Goal, as_json: bool) -> Result<()> {
    let turns = parts.goals().turns(goal, &parts.checkpoints(), &parts.gate)?;
    if as_json {
        let mut record = json::goal(goal);
        record["iterations"] =
            turns.iter().map(|(iteration, turn)| json::iteration(iteration, turn)).collect::<Value>();
        terminal::emit(json::pretty(&record));
        return Ok(());
    }
    say(&format!("{}  {}\n{}", goal.id, goal.objective, headless::status(goal)));
    if let Some(earlier) = &goal.resumed_from {
        say(&format!("  Resumes: {earlier}"));
    }
    say(&format!(
        "  Changed: {}",
        if goal.changed_files.is_empty() { "nothing".to_owned() } else { goal.changed_files.join(", ") }
    ));
    say(&format!("  Tokens: {} used, {} saved", grouped(goal.used.total()), grouped(goal.saved)));
    for (iteration, turn) in &turns {
        say(&format!("\nIteration {}{}", iteration.number, if iteration.progressed { "" } else { " (no progress)" }));
        let commands = turn.commands.iter().map(|run| {
            (run.iteration, run.step, format!("$ {} (exit code {})", text::brief(&run.command, 100), run.exit_code))
        });
        let changes = turn
            .changes
            .iter()
            .map(|change| (change.iteration, change.step, format!("{:?} {}", change.kind, change.path)));
        let checks =
            turn.checks.iter().map(|check| (check.iteration, check.step, format!("Check: {}", describe(check))));
        let mut events: Vec<_> =
            commands.chain(changes).chain(checks).filter(|(number, ..)| *number == iteration.number).collect();
        events.sort();
        let reply = Some(text::brief(&iteration.response, 200)).filter(|reply| !reply.is_empty());
        let words = [("Reply", &reply), ("Progress", &iteration.progress), ("Next step", &iteration.next_step)];
        let words = words.into_iter().filter_map(|(label, words)| Some(format!("{label}: {}", words.as_ref()?)));
        events.into_iter().map(|(.., line)| line).chain(words).for_each(|line| say(&format!("  {line}")));
    }
    Ok(())
}

/// Resumes in the goal's own folder, and with its model unless another is named.
fn resume(setup: &Setup, goal: Goal, after: AgentArgs, before: AgentArgs) -> Result<ExitCode> {
    let stored = SessionArgs { model: Some(goal.model.clone()), sandbox: goal.sandboxed, ..SessionArgs::default() };
    let agent = AgentArgs {
        session: after.session.after(before.session).after(stored),
        images: [before.images, after.images].concat(),
        quiet: after.quiet || before.quiet,
        output_format: if after.output_format == Format::Text { before.output_format } else { after.output_format },
    };
    let setup =
        Setup { places: Places::of_process(Some(&goal.cwd)).context("the goal's folder is gone")?, ..setup.clone() };
    headless::run(
        &setup.parts_for(&agent.session)?,
        &agent,
        Resume::Id(goal.session_id.clone()),
        Command::ResumeGoal(goal.into()),
    )
}

fn revert(parts: &Parts, goal: &Goal, target: Target) -> Result<ExitCode> {
    let done = review::revert(&parts.config, &parts.checkpoints(), goal, target)?;
    let note =
        |path: &String| if done.changed_since.contains(path) { ", which had changed since the goal" } else { "" };
    done.restored.iter().for_each(|path| say(&format!("Restored {path}{}", note(path))));
    done.removed.iter().for_each(|path| say(&format!("Removed {path}{}", note(path))));
    done.skipped.iter().for_each(|(path, reason)| terminal::warn(&format!("left {path} as it is: {reason}")));
    match done.restored.len() + done.removed.len() {
        0 => say("No file was changed."),
        _ => say(&format!("To undo this: pando goal revert {} --undo", goal.id)),
    }
    Ok(if done.skipped.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
