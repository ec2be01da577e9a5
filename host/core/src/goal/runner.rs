//! The goal loop: a prompt, a turn, the evidence, a verdict; again, or stop.
//!
//! The host owns the limits, the count of stalls and `--verify`. An evaluator only gives a verdict.

use std::sync::mpsc;
use std::time::Duration;

use jiff::Timestamp;
use pando_base::Result;
use pando_ledger::Usage;
use pando_plugin::{Kind, Turn, Verdict, VerdictStatus};
use tokio_util::sync::CancellationToken;

use super::{Goal, Iteration, Status, StopReason, Witness, judge, prompts};
use crate::provider::ModelErrorKind;
use crate::session::{Conversation, Event, Limits, Outcome, Stop};
use crate::{store, tools};

const JOB_POLL: Duration = Duration::from_millis(100);

pub(crate) async fn start(
    conversation: &mut Conversation,
    objective: &str,
    verify: Option<String>,
    stop: &CancellationToken,
) -> Outcome {
    let (id, secrets) = (store::new_id(), &conversation.host.secrets);
    let goal = Goal {
        lineage: id.clone(),
        id,
        objective: secrets.redact(objective.trim()),
        verify: verify.map(|line| secrets.redact(&line)),
        ..Goal::default()
    };
    outcome(run(conversation, goal, stop).await)
}

pub(crate) async fn resume(conversation: &mut Conversation, earlier: &Goal, stop: &CancellationToken) -> Outcome {
    let Goal { lineage, objective, verify, iteration, progress, next_step, judges, .. } = earlier.clone();
    let goal = Goal {
        id: store::new_id(),
        resumed_from: Some(earlier.id.clone()),
        lineage,
        objective,
        verify,
        iteration,
        progress,
        next_step,
        judges,
        ..Goal::default()
    };
    outcome(run(conversation, goal, stop).await)
}

fn outcome(ended: Result<Goal>) -> Outcome {
    ended.map_or_else(|error| Outcome::Failed(error.to_string()), |goal| Outcome::Goal(goal.into()))
}

/// Fails only before the goal has started.
async fn run(conversation: &mut Conversation, goal: Goal, cancel: &CancellationToken) -> Result<Goal> {
    let (host, stop) = (conversation.host.clone(), cancel.child_token());
    let (config, started_at) = (&host.config, Timestamp::now());
    if config.goal.max_cost.is_some() && conversation.cost().is_none() {
        let model = &conversation.model.info().name;
        return Err(pando_base::Error::invalid(format!(
            "[Goal] MaxCost cannot hold, as the price of {model} is unknown; run `pando models --refresh`, or use MaxTokens"
        )));
    }
    host.checkpoints.ensure_not_newer()?;
    let _alarm = cancel_after(config.goal.max_duration, stop.clone());
    let mut witness = Witness::new(host.clone(), &goal, stop.clone())?;
    witness.plugins = judge::pinned(&host, witness.plugins, &goal);
    if witness.plugins.chain(Kind::Evaluator).next().is_none() {
        return Err(pando_base::Error::invalid(
            "no evaluator could end this goal; take HeuristicGoalEvaluator out of [Plugins] Disabled, or add your own",
        ));
    }
    let goal = Goal {
        session_id: conversation.id.clone(),
        project: config.project_root.clone(),
        cwd: config.places.cwd.clone(),
        model: conversation.model.info().name.clone(),
        sandboxed: config.sandbox.enabled,
        max_iterations: goal.iteration.saturating_add(config.goal.max_iterations),
        judges: judge::fingerprints(&witness.plugins),
        started_at,
        ..goal
    };
    conversation.witness = Some(witness);
    conversation.ensure_epoch(&stop).await;
    conversation.edits.forget();
    conversation.link.emit(Event::Prompted(format!("/goal {}", goal.objective)));
    let limits = Limits {
        steps: Some(config.goal.max_steps),
        tokens: config.goal.max_tokens.map(|most| conversation.used().total() + most),
        cost: config.goal.max_cost.zip(conversation.cost()).map(|(most, spent)| spent + most),
    };
    *conversation.tools.agents.family.goal_limits.lock() = Some(limits.clone());
    let mut runner = Runner {
        before: (conversation.used(), conversation.saved),
        conversation,
        goal,
        limits,
        stop,
        stalls: 0,
        verify_failure: None,
    };
    let mut prompt = prompts::first(&runner.goal);
    let mut by_person = true;
    while runner.goal.status == Status::Running {
        match runner.iterate(&prompt, std::mem::take(&mut by_person)).await {
            Ok(()) => runner.apply_limits(),
            Err(stop) => runner.end_early(stop, cancel.is_cancelled()),
        }
        if runner.goal.status != Status::Running {
            runner.conversation.end_background().await;
        }
        runner.witness().checkpoint();
        prompt = prompts::next(&runner.goal, runner.verify_failure.as_deref(), runner.stalls);
    }
    runner.publish();
    runner.conversation.witness = None;
    *runner.conversation.tools.agents.family.goal_limits.lock() = None;
    Ok(runner.goal)
}

/// Cancels `token` after a time, unless the result is dropped first. It is a thread, not a task,
/// so that it also ends a scan or a plugin that blocks the conversation's.
fn cancel_after(time: Duration, token: CancellationToken) -> mpsc::Sender<()> {
    let (alarm, dropped) = mpsc::channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout) {
            token.cancel();
        }
    });
    alarm
}

struct Runner<'a> {
    conversation: &'a mut Conversation,
    goal: Goal,
    limits: Limits,
    stop: CancellationToken,
    /// What the conversation had used and saved before the goal.
    before: (Usage, i64),
    stalls: u32,
    /// What the failed `--verify` command printed, shortened.
    verify_failure: Option<String>,
}

impl Runner<'_> {
    fn witness(&mut self) -> &mut Witness {
        self.conversation.witness.as_mut().expect("a goal has a witness while it runs")
    }

    async fn iterate(&mut self, prompt: &str, by_person: bool) -> Result<(), Stop> {
        self.goal.iteration += 1;
        self.witness().iteration = self.goal.iteration;
        self.publish();
        let response = match self.conversation.turn(prompt, by_person, &self.limits, &self.stop).await {
            Err(Stop::Steps) => None,
            closing => Some(closing?),
        };
        self.goal.response.clone_from(&response);
        self.wait_for_checks().await?;
        let mut judged = self.judge(response.as_deref()).await?;
        if judged.as_ref().is_some_and(|(verdict, _)| verdict.status == VerdictStatus::Completed)
            && self.verify_failure.is_none()
        {
            // Jobs end with the goal, and may change files as they do.
            let state = self.witness().evidence.state();
            self.conversation.end_background().await;
            self.witness().look(false);
            if self.witness().evidence.state() != state {
                judged = self.judge(response.as_deref()).await?;
            }
        }
        let (verdict, evaluator) = judged.unzip();
        self.take(verdict, evaluator);
        Ok(())
    }

    /// Without a closing reply there is no claim to judge.
    async fn judge(&mut self, response: Option<&str>) -> Result<Option<(Verdict, String)>, Stop> {
        self.witness().look(false);
        self.verify().await?;
        Ok(response.and_then(|response| self.evaluate(response)))
    }

    /// A running check is evidence on its way. A server is not, and is left running.
    async fn wait_for_checks(&mut self) -> Result<(), Stop> {
        let (context, stop) = (self.conversation.tools.clone(), self.stop.clone());
        let secrets = &context.host.secrets;
        let jobs = context.jobs.lock().await;
        let is_check =
            |job: &pando_shell::Job, witness: &Witness| witness.is_check(&job.line, &job.process.output(secrets));
        let awaited: Vec<_> =
            jobs.running().filter(|(_, job)| is_check(job, self.witness())).map(|(id, _)| id).collect();
        drop(jobs);
        loop {
            self.conversation.note_ended_commands().await;
            if !context.jobs.lock().await.running().any(|(id, _)| awaited.contains(&id)) {
                return Ok(());
            }
            stop.run_until_cancelled(tokio::time::sleep(JOB_POLL)).await.ok_or(Stop::Cancelled)?;
        }
    }

    async fn verify(&mut self) -> Result<(), Stop> {
        let Some(line) = self.goal.verify.clone() else { return Ok(()) };
        self.verify_failure = match tools::run_to_end(&self.conversation.tools, &line, &self.stop).await {
            Err(error) => Some(error.to_string()),
            Ok(None) => return Err(Stop::Cancelled),
            Ok(Some((ended, output))) => {
                let failure = (ended.exit_code != 0).then_some(output.text);
                output
                    .saving
                    .into_iter()
                    .filter(|_| failure.is_some())
                    .for_each(|saving| self.conversation.record(saving));
                self.witness().saw_command(ended, true);
                failure
            }
        };
        Ok(())
    }

    fn evaluate(&mut self, response: &str) -> Option<(Verdict, String)> {
        let (Goal { objective, iteration, max_iterations, .. }, host) =
            (self.goal.clone(), self.conversation.host.clone());
        let witness = self.witness();
        let turn = Turn {
            objective,
            iteration,
            max_iterations,
            response: response.to_owned(),
            files: witness.files(),
            ..witness.evidence.turn()
        };
        judge::ask(&host, &witness.plugins, &turn)
    }

    /// Puts a verdict in the record, but for a completion that `--verify` contradicts.
    fn take(&mut self, verdict: Option<Verdict>, evaluator: Option<String>) {
        let seen_progress = self.witness().evidence.take_progress();
        let given = verdict.clone().unwrap_or_default();
        let progressed = given.progressed.unwrap_or(seen_progress);
        self.stalls = if progressed { 0 } else { self.stalls + 1 };
        let goal = &mut self.goal;
        (goal.progress, goal.next_step, goal.evaluator) = (given.progress, given.next_step, evaluator.clone());
        match given.status {
            VerdictStatus::Completed if self.verify_failure.is_none() => {
                (goal.status, goal.next_step) = (Status::Completed, None)
            }
            VerdictStatus::Completed => goal.next_step = Some("Make the verify command pass.".to_owned()),
            VerdictStatus::Blocked => {
                (goal.status, goal.blocked_reason) = (Status::Blocked, given.blocked_reason.or(goal.response.clone()))
            }
            VerdictStatus::Running if goal.response.is_none() => {
                goal.next_step = Some(prompts::OUT_OF_STEPS.to_owned())
            }
            VerdictStatus::Running => {}
        }
        self.save_iteration(Iteration { verdict, evaluator, progressed, ..Iteration::default() });
    }

    fn apply_limits(&mut self) {
        let reason = match self.goal.status {
            Status::Running if self.stalls >= self.conversation.host.config.goal.stall_iterations => {
                StopReason::NoProgress
            }
            Status::Running if self.goal.iteration >= self.goal.max_iterations => StopReason::MaxIterations,
            Status::Running => match self.limits.check(self.conversation) {
                Ok(()) => return,
                Err(Stop::Cost) => StopReason::MaxCost,
                Err(_) => StopReason::MaxTokens,
            },
            _ => return,
        };
        (self.goal.status, self.goal.stop_reason) = (reason.status(), Some(reason));
    }

    fn end_early(&mut self, stop: Stop, by_person: bool) {
        let reason = match &stop {
            Stop::Cancelled if by_person => StopReason::Cancelled,
            Stop::Cancelled => StopReason::MaxDuration,
            Stop::Steps | Stop::Tokens => StopReason::MaxTokens,
            Stop::Cost => StopReason::MaxCost,
            Stop::NeedsApproval(_) => StopReason::NeedsApproval,
            Stop::Model(error) => match error.kind {
                ModelErrorKind::BadKey => StopReason::BadKey,
                ModelErrorKind::QuotaSpent => StopReason::QuotaSpent,
                ModelErrorKind::RateLimited => StopReason::RateLimited,
                ModelErrorKind::ContextTooLong => StopReason::ContextTooLong,
                ModelErrorKind::Unavailable | ModelErrorKind::Rejected => StopReason::ProviderError,
            },
        };
        let goal = &mut self.goal;
        (goal.status, goal.stop_reason) = (reason.status(), Some(reason));
        goal.blocked_reason =
            (goal.status == Status::Blocked).then(|| format!("{stop}; set [Goal] AutoApprove = true, or pass --yolo"));
        goal.error = (goal.status == Status::Failed).then(|| stop.to_string());
        self.witness().look_again();
        let progressed = self.witness().evidence.take_progress();
        self.save_iteration(Iteration { progressed, ..Iteration::default() });
    }

    fn save_iteration(&mut self, judged: Iteration) {
        let Goal { iteration: number, response, progress, next_step, stop_reason, .. } = self.goal.clone();
        let iteration = match stop_reason {
            Some(_) => Iteration { number, facts: self.witness().evidence.len(), ..judged },
            None => Iteration {
                number,
                response: response.unwrap_or_default(),
                progress,
                next_step,
                facts: self.witness().evidence.len(),
                ..judged
            },
        };
        let host = &self.conversation.host;
        host.or_warn(host.store.save_iteration(&self.goal.lineage, &iteration));
    }

    /// Brings the record up to date, in the store and for the front end.
    fn publish(&mut self) {
        let Conversation { host, link, witness, saved, .. } = &*self.conversation;
        witness.iter().for_each(|witness| super::summarise(&mut self.goal, &witness.evidence));
        (self.goal.used, self.goal.saved, self.goal.updated_at) =
            (self.conversation.used().since(self.before.0), saved - self.before.1, Timestamp::now());
        self.goal.cost = self.conversation.model.info().prices.map(|prices| prices.of(&self.goal.used));
        host.or_warn(host.store.save_goal(&self.goal));
        link.emit(Event::Goal(self.goal.clone().into()));
    }
}
