//! `pando goal`

mod files;
mod steering;

use std::process::ExitCode;

use anyhow::{Context, Result};
use pando_base::{Notices, text};
use pando_config::{DATA_FOLDER_VARIABLE, Places};
use pando_goal::{GoalRunner, Mailbox};
use pando_protocol::goal::{Goal, Status, describe};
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
    let parts = parts_with_goals(setup)?;
    let store = parts.goals();
    let find = |goal: GoalId| store.find(goal.id.as_deref());
    match command {
        GoalCommand::List { all, json } => list(&if all { store.all() } else { store.of_project() }?, json),
        GoalCommand::Show { goal, json } => show(&parts, &store.up_to_date(find(goal)?)?, json)?,
        GoalCommand::Resume { goal, message, agent } => {
            return resume(setup, &parts, store.resumable(goal.id.as_deref())?, message, agent, before);
        }
        GoalCommand::Say { goal, message } => steering::tell(&parts, goal.id.as_deref(), &message)?,
        GoalCommand::Cancel { goal } => steering::cancel(&parts, goal.id.as_deref())?,
        GoalCommand::Diff { goal, binary, stat, only } => files::diff(&parts, &find(goal)?, &only.paths, binary, stat)?,
        GoalCommand::Revert { goal, to, undo, only } => {
            return files::revert(&parts, &find(goal)?, &only.paths, to, undo);
        }
        GoalCommand::Apply { goal, markers, only } => {
            return files::apply(&parts, &store.find_with_worktree(goal.id.as_deref())?, &only.paths, markers);
        }
        GoalCommand::Worktree(command) => files::worktrees(&parts, command)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// An agent may have broken the project's config, or named another data folder in it. Its goal must stay within reach.
fn parts_with_goals(setup: &Setup) -> Result<Parts> {
    let has_goals = |parts: &Parts| parts.goals().of_project().is_ok_and(|goals| !goals.is_empty());
    let usual = setup.parts();
    if usual.as_ref().is_ok_and(has_goals) {
        return Ok(usual?);
    }
    let without = Setup { places: Places { ignores_project_config: true, ..setup.places.clone() }, ..setup.clone() };
    let notices = Notices::default();
    let other =
        without.config(&SessionArgs::default(), &notices).map(|config| Parts::new(config, notices, Default::default()));
    let Some(other) = other.ok().filter(has_goals) else { return Ok(usual?) };
    if let Err(error) = usual {
        terminal::warn(&format!("{error}; going on without that file"));
    }
    other.notices.take();
    other.notices.listen(terminal::warn);
    Ok(other)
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
    let turns = parts.goals().turns(goal, &parts.journal, &parts.gate)?;
    if as_json {
        let mut record = json::goal(goal);
        record["iterations"] =
            turns.iter().map(|(iteration, turn)| json::iteration(iteration, turn)).collect::<Value>();
        terminal::emit(json::pretty(&record));
        return Ok(());
    }
    say(&format!("{}  {}\n{}", goal.id, goal.objective, headless::status(goal)));
    if let Some(activity) = goal.activity.as_ref().filter(|_| goal.status == Status::Running) {
        say(&format!("  Now: {activity}"));
    }
    for message in Mailbox::of(&parts.config.data_folder, &goal.lineage).waiting() {
        say(&format!("  Not yet sent: {}", text::brief(&message, 200)));
    }
    if let Some(earlier) = &goal.resumed_from {
        say(&format!("  Resumes: {earlier}"));
    }
    say(&format!(
        "  Changed: {}",
        if goal.changed_files.is_empty() { "nothing".to_owned() } else { goal.changed_files.join(", ") }
    ));
    say(&format!("  Tokens: {} used, {} saved", grouped(goal.used.total()), grouped(goal.saved)));
    for (iteration, turn) in &turns {
        let state = match (iteration.is_running, iteration.progressed) {
            (true, _) => " (running)",
            (false, true) => "",
            (false, false) => " (no progress)",
        };
        say(&format!("\nIteration {}{state}", iteration.number));
        iteration.messages.iter().for_each(|message| say(&format!("  You said: {}", text::brief(message, 200))));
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

/// Resumes in the goal's own folder, and with its model and `--config` file unless others are named.
fn resume(
    setup: &Setup,
    found_in: &Parts,
    goal: Goal,
    message: Option<String>,
    after: AgentArgs,
    before: AgentArgs,
) -> Result<ExitCode> {
    let stored = SessionArgs { model: Some(goal.model.clone()), sandbox: goal.sandboxed, ..SessionArgs::default() };
    let agent = AgentArgs {
        piped: None,
        session: after.session.after(before.session).after(stored),
        images: [before.images, after.images].concat(),
        quiet: after.quiet || before.quiet,
        output_format: if after.output_format == Format::Text { before.output_format } else { after.output_format },
    };
    let mut places = Places::of_process(Some(&goal.cwd)).context("the goal's folder is gone")?;
    if found_in.config.places.ignores_project_config {
        places.variables.insert(DATA_FOLDER_VARIABLE.to_owned(), found_in.config.data_folder.display().to_string());
    }
    let its_own = GoalRunner::config_file_of(&found_in.review(), &goal)?;
    let setup = Setup { places, extra_config: setup.extra_config.clone().or(its_own), ..setup.clone() };
    headless::run(
        &setup.parts_for(&agent.session)?,
        &agent,
        Resume::Id(goal.session_id.clone()),
        Command::ResumeGoal { earlier: goal.into(), message },
    )
}
