//! `pando plugin test --goal`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use pando_base::text;
use pando_core::Host;
use pando_core::goal::stored;
use pando_plugin::{Kind, Verdict, VerdictStatus};

use super::selection;
use crate::terminal::{self, say};

/// Asks the evaluators at `path` first, then those in use, as a goal would.
pub(super) fn run(host: &Host, path: Option<&Path>, id: &str) -> Result<ExitCode> {
    let mut on_trial = Vec::new();
    if let Some(path) = path {
        on_trial = selection::loaded(host, path)?;
        on_trial.retain(|entry| entry.manifest.kind == Kind::Evaluator);
        ensure!(!on_trial.is_empty(), "{} holds no evaluator, and only an evaluator judges goals", path.display());
    }
    on_trial.iter().for_each(|entry| super::build::warn_if_outdated(host, entry));
    let goal = stored::find(host, Some(id))?;
    let mut turns = stored::turns(host, &goal)?;
    // An iteration that was cut short was never judged.
    turns.retain(|(iteration, _)| iteration.verdict.is_some() || !iteration.response.is_empty());
    ensure!(!turns.is_empty(), "the goal {} ended before any iteration was judged", goal.id);
    let plugins = host.plugins.current().behind(on_trial.clone());
    let mut differing = 0;
    for (iteration, turn) in &turns {
        // In the chain a failure passes to the next evaluator, whose verdict would hide it.
        for entry in &on_trial {
            let judged = entry.evaluate(turn, &entry.call(0));
            judged.map_err(|error| anyhow::anyhow!("iteration {}: {error}", iteration.number))?;
        }
        let (verdict, evaluator) = stored::judge_again(host, &plugins, turn).unzip();
        let (then, now) = (iteration.verdict.clone().unwrap_or_default(), verdict.unwrap_or_default());
        let is_same = then.status == now.status;
        differing += usize::from(!is_same);
        say(&format!("  {}  iteration {}", if is_same { "SAME" } else { "DIFF" }, iteration.number));
        let rows = [row("then", &then, iteration.evaluator.as_deref()), row("now", &now, evaluator.as_deref())];
        terminal::show(&terminal::table("        ", "llll", &rows));
    }
    say(&format!("{} of goal {}: {differing} judged differently", text::plural(turns.len(), "iteration"), goal.id));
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
