//! `pando plugin test --goal`

use super::Kit;
use std::convert::Infallible;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use pando_base::text;
use pando_goal::Iteration;
use pando_goal::judge::{Judge, Judgement, Witness, for_the_record};
use pando_plugin::{Answer, Ask, Kind, SuiteOrigin, Turn, Verdict, VerdictStatus};
use pando_protocol::goal::Goal;

use super::selection;
use crate::terminal::{self, say};

/// Asks the evaluators at `path` first, then those in use, as a goal would.
pub(super) fn run(kit: &Kit, path: Option<&Path>, goal: &Goal, mut turns: Vec<(Iteration, Turn)>) -> Result<ExitCode> {
    let (id, mut on_trial) = (&goal.id, Vec::new());
    if let Some(path) = path {
        on_trial = selection::loaded(kit, path)?;
        on_trial.retain(|entry| entry.manifest.kind == Kind::Evaluator);
        ensure!(!on_trial.is_empty(), "{} holds no evaluator, and only an evaluator judges goals", path.display());
    }
    on_trial.iter().for_each(|entry| super::build::warn_if_outdated(kit, entry));
    // An iteration that was cut short was never judged.
    turns.retain(|(iteration, _)| iteration.verdict.is_some() || !iteration.response.is_empty());
    ensure!(!turns.is_empty(), "the goal {id} ended before any iteration was judged");
    // Nothing is run or asked, so no evaluator needs trust.
    let mut config = kit.config.clone();
    let plugins = Arc::new(kit.plugins.current().behind(on_trial.clone()));
    config.plugins.trusted = plugins.chain(Kind::Evaluator).map(|entry| entry.name().to_owned()).collect();
    let mut differing = 0;
    for (iteration, turn) in &turns {
        // In the chain the next evaluator's verdict would hide a failure.
        for entry in &on_trial {
            let judged = entry.evaluate(turn, &entry.call(0));
            judged.map_err(|error| anyhow::anyhow!("iteration {}: {error}", iteration.number))?;
        }
        let verify_passes =
            !turn.suites.iter().any(|suite| suite.origin == SuiteOrigin::Verify && suite.passed == Some(false));
        let judge = Judge { plugins: &plugins, config: &config, wants_review: goal.wants_review, verify_passes };
        let Ok(judgement) = judge.judge(&mut turn.clone(), &mut StoredAnswers(iteration.findings.answers.clone()));
        let (verdict, evaluator) = match judgement {
            Judgement::Given(verdict, evaluator) => (Some(verdict), Some(evaluator)),
            Judgement::None => (None, None),
            Judgement::GateFailed(error) => bail!("iteration {}: {error}", iteration.number),
        };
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

/// Those that have not been given out yet.
struct StoredAnswers(Vec<Answer>);

impl Witness for StoredAnswers {
    type Stop = Infallible;

    fn answer(&mut self, ask: Ask, _: &mut Turn) -> Result<Answer, Infallible> {
        Ok(match self.0.iter().position(|answer| answer.ask == Some(for_the_record(&ask))) {
            Some(at) => Answer { ask: Some(ask), ..self.0.remove(at) },
            None if matches!(ask, Ask::Checks(_)) => Answer::new(ask, String::new()),
            None => {
                terminal::note("  An evaluator asks what the goal's own did not, and a replay has no answer to that.");
                Answer::none(ask, "this is a replay, and the goal never asked this".to_owned())
            }
        })
    }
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
