//! How a goal stands, in the words that every screen uses.

use pando_base::text;
use pando_plugin::Check;

use super::{Goal, Proof, Status, StopReason};

const LONGEST: usize = 400;

pub struct Detail {
    pub label: &'static str,
    pub words: String,
    pub tone: Tone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Bad,
    Notice,
    Faint,
}

impl Goal {
    /// Those that it has.
    pub fn details(&self) -> Vec<Detail> {
        let is_running = self.status == Status::Running;
        let list =
            |paths: &[String]| (!is_running && !paths.is_empty()).then(|| text::brief(&paths.join(", "), LONGEST));
        let check = self.checks.iter().max_by_key(|check| check.step);
        let check_tone = match check.and_then(|check| check.passed.filter(|_| !check.stale)) {
            Some(true) => Tone::Good,
            Some(false) => Tone::Bad,
            None => Tone::Plain,
        };
        let proof_tone = if self.proof == Some(Proof::Claimed) { Tone::Notice } else { Tone::Good };
        let can_resume = !is_running && self.status != Status::Completed;
        let details = [
            ("Objective", Some(text::brief(&self.objective, LONGEST)), Tone::Plain),
            ("Proof", self.proof.map(Proof::describe), proof_tone),
            ("Progress", self.progress.clone(), Tone::Plain),
            ("Next step", self.next_step.clone(), Tone::Plain),
            ("Last check", check.map(describe), check_tone),
            ("Reason", self.reason(), Tone::Plain),
            ("Changed", list(&self.changed_files), Tone::Plain),
            ("Test edits", list(&self.changed_tests), Tone::Notice),
            ("Outdated", list(&self.outdated_tests), Tone::Notice),
            ("Worktree", self.worktree.as_ref().map(|path| path.display().to_string()), Tone::Faint),
            ("To merge", self.apply_command(), Tone::Notice),
            ("Carry on", can_resume.then(|| "/goal-resume".to_owned()), Tone::Faint),
        ];
        details.into_iter().filter_map(|(label, words, tone)| Some(Detail { label, words: words?, tone })).collect()
    }

    /// The command that brings its changes over from its worktree, once there is use for it.
    pub fn apply_command(&self) -> Option<String> {
        let is_due = self.worktree.is_some() && self.status != Status::Running && !self.changed_files.is_empty();
        is_due.then(|| format!("pando goal apply {}", self.id))
    }

    fn reason(&self) -> Option<String> {
        let stop = self.stop_reason.filter(|reason| *reason != StopReason::Cancelled).map(|reason| match reason {
            StopReason::MaxIterations => "It reached the limit of iterations".to_owned(),
            StopReason::MaxDuration => "It reached the limit of time".to_owned(),
            StopReason::MaxTokens => "It reached the limit of tokens".to_owned(),
            StopReason::MaxCost => "It reached the limit of cost".to_owned(),
            StopReason::NoProgress => "Its last iterations made no progress".to_owned(),
            other => other.name().replace('_', " "),
        });
        self.error.clone().or(self.blocked_reason.clone()).or(stop)
    }
}

/// A check in one line, for people and the model.
pub fn describe(check: &Check) -> String {
    let outcome = match check.passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "proved nothing",
    };
    let summary = check.summary.as_ref().map(|summary| format!(" ({summary})")).unwrap_or_default();
    format!(
        "`{}` {outcome}{summary}{}",
        text::brief(&check.command, 100),
        if check.stale { ", but files have changed since" } else { "" }
    )
}
