//! `pando --goal` and `pando -p`: a front end that prints.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use pando_base::{duration, text};
use pando_protocol::goal::{Goal, NewGoal, Proof, Status};
use pando_protocol::model::Model;
use pando_protocol::rewind::points_as_text;
use pando_protocol::{Attachment, Command, Event, Finished, Options, Outcome, Resume};
use pando_tui::Opening;

use super::{Setup, block_on, piped};
use crate::commands::args::{AgentArgs, Args, Format};
use crate::json;
use crate::signals::StopSignals;
use crate::terminal::{self, grouped, note};
use crate::wiring::Parts;

pub(super) fn start(setup: &Setup, mut args: Args) -> Result<ExitCode> {
    let picks_conversation = args.resume == Some(None);
    let resume = args.resume.flatten().map_or(if args.carry_on { Resume::Latest } else { Resume::Nothing }, Resume::Id);
    if args.goal.is_none() && args.prompt.is_none() && is_interactive(setup) {
        return super::tui::run(setup, &args.agent, resume, Opening { picks_conversation, prompt: args.first_prompt });
    } else if picks_conversation {
        bail!("only the TUI can show a list for --resume; give it an id from `pando session list`, or use --continue");
    }
    args.prompt = args.prompt.or(args.first_prompt);
    let has_words = args.goal.is_some() || args.prompt.is_some();
    if args.stdin && has_words {
        args.agent.piped = Some(piped::read()?.context("--stdin is given, but standard input is empty")?);
    }
    // A slow program may write only later, so the end of the run looks again.
    let looks_again = has_words && !args.stdin && !piped::warn_if_waiting();
    let command = match (args.goal, args.prompt) {
        (Some(objective), _) => Command::StartGoal(NewGoal {
            objective,
            verify: args.verify,
            wants_review: args.review,
            in_worktree: args.worktree,
        }),
        (None, Some(prompt)) => Command::Submit(prompt),
        (None, None) => Command::Submit(implied_prompt(setup)?),
    };
    let ended = run(&setup.parts_for(&args.agent.session)?, &args.agent, resume, command);
    if looks_again {
        piped::warn_if_waiting();
    }
    ended
}

fn is_interactive(setup: &Setup) -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && setup.places.variable("PANDO_PROMPT").is_none()
}

fn implied_prompt(setup: &Setup) -> Result<String> {
    let piped = if std::io::stdin().is_terminal() { None } else { piped::read()? };
    let prompt = piped.or(setup.places.variable("PANDO_PROMPT").map(str::to_owned));
    prompt.context("there is nothing to do, and the TUI needs a terminal; try `pando --goal \"Fix the failing tests\"`, `pando -p \"…\"`, `pando demo` or `pando --help`")
}

pub(super) fn run(parts: &Parts, agent: &AgentArgs, resume: Resume, command: Command) -> Result<ExitCode> {
    let model = parts.model_of_resumed(&resume)?.map_or_else(|| pando_providers::connect(&parts.config), Ok)?;
    let is_goal = !matches!(command, Command::Submit(_));
    let (session_id, outcome) = converse(parts, model, agent, resume, command)?;
    match (&outcome, agent.output_format) {
        (Outcome::Failed(error), _) if is_goal => bail!("{error}"),
        (_, Format::Jsonl) => {}
        (Outcome::Goal(_), _) | (_, Format::Json) => terminal::emit(json::pretty(&json::answer(&session_id, &outcome))),
        (_, Format::Text) => {}
    }
    Ok(ExitCode::from(match outcome {
        Outcome::Done(_) => 0,
        Outcome::Failed(error) | Outcome::Refused(error) | Outcome::CutOff(error) => bail!("{error}"),
        Outcome::Interrupted => 130,
        Outcome::Goal(goal) => match goal.status {
            Status::Completed => 0,
            Status::Blocked | Status::Stalled | Status::Cancelled => 1,
            Status::Failed | Status::Timeout | Status::Running => 2,
        },
    }))
}

/// Runs one command to its end, showing its progress. Gives the conversation's id too.
pub(super) fn converse(
    parts: &Parts,
    model: Arc<dyn Model>,
    agent: &AgentArgs,
    resume: Resume,
    command: Command,
) -> Result<(String, Outcome)> {
    block_on(async {
        let mut signals = StopSignals::catch()?;
        let named = parts.config.agent.model.as_ref();
        let is_own_model = resume != Resume::Nothing && !parts.config.is_model_chosen;
        let is_unnamed = named.is_none_or(|name| is_own_model && *name != model.info().name);
        let mut printer = Printer {
            agent,
            is_goal: !matches!(command, Command::Submit(_)),
            streams: std::io::stdout().is_terminal(),
            is_mid_line: false,
            has_started: false,
            names_model: is_unnamed && !model.info().route.is_empty(),
        };
        let mut session =
            pando_agent::start(parts.agent(model)?, Options { resume, yolo: agent.session.yolo, attended: false })?;
        let id = session.id().to_owned();
        agent
            .images
            .iter()
            .for_each(|file| session.send(Command::Attach(Attachment::File(parts.config.places.cwd.join(file)))));
        if let Some(text) = &agent.piped {
            session.send(Command::Attach(Attachment::Text(format!("[Standard input]\n{text}"))));
        }
        session.send(command);
        let outcome = loop {
            let event = tokio::select! {
                event = session.next_event() => event.context("the conversation stopped unexpectedly")?,
                () = signals.next() => {
                    session.send(Command::Interrupt);
                    continue;
                }
            };
            printer.show(&id, &event);
            if let Event::Finished(outcome) = event {
                break outcome;
            }
        };
        parts.notices.listen(terminal::warn);
        session.close().await;
        if let Some(servers) = &parts.servers {
            servers.stop();
        }
        Ok((id, outcome))
    })
}

struct Printer<'a> {
    agent: &'a AgentArgs,
    is_goal: bool,
    /// A program that reads stdout gets only whole replies, as half of one cannot be taken back on a retry.
    streams: bool,
    is_mid_line: bool,
    has_started: bool,
    /// The provider's list may decide the default model, so its name is known only once the work has started.
    names_model: bool,
}

impl Printer<'_> {
    fn show(&mut self, session_id: &str, event: &Event) {
        self.is_goal |= matches!(event, Event::Goal(_));
        match (self.agent.output_format, event) {
            (_, Event::Finished(Outcome::Failed(_))) if self.is_goal => {}
            (Format::Jsonl, _) => {
                if let Some(line) = json::event(session_id, event) {
                    terminal::emit(format!("{line}\n"));
                }
            }
            (Format::Text, Event::Chart(chart)) => terminal::show(&(chart.as_text() + "\n")),
            (Format::Text, Event::Points(points)) => terminal::show(&(points_as_text(points) + "\n")),
            (Format::Text, Event::Text(words)) if !self.is_goal && self.streams => {
                terminal::show(words);
                self.is_mid_line = !words.ends_with('\n');
            }
            (Format::Text, Event::Replied { text, .. }) if !self.is_goal && !self.streams && !text.is_empty() => {
                terminal::say(text.strip_suffix('\n').unwrap_or(text))
            }
            _ if std::mem::take(&mut self.is_mid_line) => terminal::emit("\n"),
            _ => {}
        }
        match event {
            Event::Warning(message) => terminal::warn(message),
            _ if self.agent.quiet => {}
            Event::Started => self.has_started = true,
            Event::Totals(totals) if self.has_started && std::mem::take(&mut self.names_model) => {
                note(&format!("Using {}; choose another with --model.", totals.model))
            }
            _ => self.progress(event).iter().for_each(|line| note(line)),
        }
    }

    fn progress(&self, event: &Event) -> Option<String> {
        Some(match event {
            Event::Replied { text, .. } if self.is_goal && !text.trim().is_empty() => {
                format!("  > {}", text::brief(text, 200))
            }
            Event::ToolStarted { tool, title, .. } => format!("  {tool} {}", text::brief(title, 120)),
            Event::ToolFinished(Finished { text, failed: true, .. }) => {
                let gist = if text.starts_with("Error: ") { text.lines().next() } else { text.lines().next_back() };
                format!("    {}", text::brief(gist?, 160))
            }
            Event::Saved(saving) if saving.saved() > 0 => {
                format!(
                    "    {} → {} tokens ({})",
                    grouped(saving.baseline as u64),
                    grouped(saving.actual as u64),
                    saving.by()
                )
            }
            Event::Retrying { reason, wait } => format!("  {}", pando_protocol::retry_notice(reason, *wait)),
            Event::Info(message) | Event::Diff(message) => message.clone(),
            Event::Goal(goal) => status(goal),
            _ => return None,
        })
    }
}

/// A goal's state for a person, in a few lines.
pub(super) fn status(goal: &Goal) -> String {
    let why = goal
        .stop_reason
        .filter(|_| goal.status != Status::Cancelled)
        .map(|reason| format!(" ({})", reason.name()))
        .unwrap_or_default();
    let elapsed = duration::format(goal.elapsed());
    let mut lines =
        format!("Goal {}{why} · Iteration {}/{} · {elapsed}", goal.status.name(), goal.iteration, goal.max_iterations);
    let details = [
        ("Proof", &goal.proof.map(Proof::describe)),
        ("Progress", &goal.progress),
        ("Next step", &goal.next_step),
        ("Reason", &goal.blocked_reason),
        ("Error", &goal.error),
    ];
    lines.extend(details.iter().filter_map(|(label, words)| Some(format!("\n  {label}: {}", words.as_ref()?))));
    if !goal.changed_tests.is_empty() && goal.status != Status::Running {
        lines += &format!("\n  Tests changed: {}", goal.changed_tests.join(", "));
    }
    if !goal.outdated_tests.is_empty() && goal.status != Status::Running {
        lines += &format!("\n  Old tests that no longer hold: {}", text::brief(&goal.outdated_tests.join(", "), 400));
    }
    lines.extend(goal.worktree.iter().map(|path| format!("\n  Worktree: {}", path.display())));
    lines.extend(goal.apply_command().map(|command| format!("\n  To merge: {command}")));
    lines
}
