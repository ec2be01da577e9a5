//! `pando plugin test --goal`

use super::Kit;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use pando_base::text;
use pando_goal::{Iteration, judge};
use pando_plugin::{Kind, Turn, Verdict, VerdictStatus};

use super::selection;
use crate::terminal::{self, say};

/// Asks the evaluators at `path` first, then those in use, as a goal would.
pub(super) fn run(kit: &Kit, path: Option<&Path>, id: &str, mut turns: Vec<(Iteration, Turn)>) -> Result<ExitCode> {
    let mut on_trial = Vec::new();
    if let Some(path) = path {
        on_trial = selection::loaded(kit, path)?;
        on_trial.retain(|entry| entry.manifest.kind == Kind::Evaluator);
        ensure!(!on_trial.is_empty(), "{} holds no evaluator, and only an evaluator judges goals", path.display());
    }
    on_trial.iter().for_each(|entry| super::build::warn_if_outdated(kit, entry));
    // An iteration that was cut short was never judged.
    turns.retain(|(iteration, _)| iteration.verdict.is_some() || !iteration.response.is_empty());
    ensure!(!turns.is_empty(), "the goal {id} ended before any iteration was judged");
    let plugins = kit.plugins.current().behind(on_trial.clone());
    let mut differing = 0;
    for (iteration, turn) in &turns {
        // In the chain the next evaluator's verdict would hide a failure.
        for entry in &on_trial {
            let judged = entry.evaluate(turn, &entry.call(0));
            judged.map_err(|error| anyhow::anyhow!("iteration {}: {error}", iteration.number))?;
        }
        let (verdict, evaluator) = judge::ask(&plugins, turn).unzip();
        let (then, now) = (iteration.verdict.clone().unwrap_or_default(), verdict.unwrap_or_default());
        let is_same = then.status == now.status;
        differing += usize::from(!is_same);
        say(&format!("  {}  iteration {}", if is_same { "SAME" } else { "DIFF" }, iteration.number));
        let rows = [row("then", &then, iteration.evaluator.as_deref()), row("now", &now, evaluator.as_deref())];
        terminal::show(&terminal::table("        ", "llll", &rows));
    }
    say(&format!("{} of goal {id}: {differing} judged differently", text::plural(turns.len(), "iteration")));
    Ok(if differing == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn row(when: &str, verdict: &Verdict, evaluator: Option<&str>) -> Vec<String> {
    let (status, reason) = match verdict.status {
        VerdictStatus::Running => ("running", &verdict.next_step),
        VerdictStatus::Completed => ("completed", &None),
        VerdictStatus::Blocked => ("blocked", &verdict.blocked_reason),
    };
    let reason = text::brief(reason.as_deref().or(verdict.progress.as_deref()).unwrap_or_default(), 200);
    [when, status, evaluator.unwrap_or("(no evaluator)"), &reason].map(str::to_owned).to_vec()
}
