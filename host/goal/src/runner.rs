//! The goal loop: a prompt, a turn, the evidence, a verdict; again, or stop.
//!
//! The host owns the limits, the count of stalls and `--verify`. An evaluator only gives a verdict.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use pando_base::{Error, Notices, REDACTED, Result, Secrets};
use pando_config::Config;
use pando_ledger::Usage;
use pando_plugin::{Kind, Registry, Turn, Verdict, VerdictStatus};
use pando_protocol::goal::{Goal, Status, StopReason};
use pando_protocol::model::{ModelErrorKind, ModelInfo};
use pando_protocol::{Attachment, Event, slash};
use pando_session::blocking::{off_thread, unless_stopped};
use pando_session::{Autonomy, Conversation, Limits, Prompt, Stop, cancel_after};
use pando_shell::{LazyLine, Shell, ShellParser};
use pando_shorten::{CommandOutput, Pipeline, Raw, Recipient};
use pando_workspace::{Checkpoints, Gate};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::recorder::{EvidenceRecorder, RunBy, SharedRecorder, Storage};
use crate::{GoalStore, Iteration, judge, prompts};

const JOB_POLL: Duration = Duration::from_millis(100);

/// Runs goals in the conversations that it is given.
#[derive(Clone)]
pub struct GoalRunner {
    pub config: Arc<Config>,
    pub notices: Notices,
    pub secrets: Secrets,
    pub gate: Arc<Gate>,
    pub store: GoalStore,
    pub checkpoints: Arc<Checkpoints>,
    pub plugins: Arc<Registry>,
    /// These three run `--verify`, and shorten what it prints.
    pub shell: Shell,
    pub parser: Arc<dyn ShellParser>,
    pub pipeline: Arc<Pipeline>,
}

pub fn new_goal(objective: &str, verify: Option<String>) -> Goal {
    let id = pando_store::new_id();
    Goal { lineage: id.clone(), id, objective: objective.trim().to_owned(), verify, ..Goal::default() }
}

/// A goal that carries on from one that has ended.
pub fn resumed_goal(earlier: Goal) -> Goal {
    let Goal { id, lineage, objective, verify, iteration, progress, next_step, judges, .. } = earlier;
    let (id, resumed_from) = (pando_store::new_id(), Some(id));
    Goal { id, resumed_from, lineage, objective, verify, iteration, progress, next_step, judges, ..Goal::default() }
}

impl GoalRunner {
    /// Fails if `[Goal] MaxCost` is set and could not be kept to.
    pub fn check_price(config: &Config, model: &ModelInfo) -> Result<()> {
        match (config.goal.max_cost, model.prices) {
            (Some(_), None) => Err(Error::invalid(format!(
                "[Goal] MaxCost cannot hold, as the price of {} is unknown; run `pando models --refresh`, or use MaxTokens",
                model.name
            ))),
            _ => Ok(()),
        }
    }

    /// Gives the goal as it ended, and fails only before it has started. `emit` gets its prompt and its changing record.
    pub async fn run(
        &self,
        conversation: &mut Conversation,
        goal: Goal,
        attached: Vec<Attachment>,
        emit: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Result<Goal> {
        let (settings, stop) = (&self.config.goal, cancel.child_token());
        Self::check_price(&self.config, conversation.model())?;
        let deadline = Instant::now() + settings.max_duration;
        let _alarm = cancel_after(settings.max_duration, stop.clone());
        let verify = goal.verify.as_ref().map(|line| LazyLine::new(line, self.parser.clone()));
        if goal.resumed_from.is_some() && goal.verify.as_ref().is_some_and(|line| line.contains(REDACTED)) {
            self.notices.warn(
                "the key in this goal's --verify was not stored, so it runs without; start a new goal if it needs one",
            );
        }
        let (goal, recorder) = self.begin(conversation, goal, &stop).await?;
        conversation.prepare(&stop).await;
        emit(Event::Prompted(slash::goal_command(&goal.objective)));
        let meter = conversation.meter();
        let limits = Limits {
            steps: Some(settings.max_steps),
            tokens: settings.max_tokens.map(|most| meter.used().total() + most),
            cost: settings.max_cost.zip(meter.cost()).map(|(most, spent)| spent + most),
        };
        let (used_before, saved_before) = (meter.used(), meter.saved());
        conversation.set_observer(Some(Arc::new(recorder.clone())));
        conversation.set_autonomy(Some(Autonomy {
            auto_approve: settings.auto_approve,
            deadline,
            limits: limits.clone(),
        }));
        let mut prompt =
            Prompt::Person { text: prompts::first(&goal), attached, objective: Some(goal.objective.clone()) };
        let mut run = Run {
            runner: self,
            conversation,
            recorder,
            emit,
            goal,
            limits,
            stop,
            used_before,
            saved_before,
            stalls: 0,
            verify,
            verify_failure: None,
        };
        while run.goal.status == Status::Running {
            match run.iterate(prompt).await {
                Ok(()) => run.apply_limits(),
                Err(stop) => run.end_early(stop, cancel.is_cancelled()).await,
            }
            if run.goal.status != Status::Running {
                run.conversation.end_background().await;
            }
            run.with_recorder(EvidenceRecorder::checkpoint).await;
            prompt = Prompt::Host(prompts::next(&run.goal, run.verify_failure.as_deref(), run.stalls));
        }
        run.publish().await;
        run.conversation.set_observer(None);
        run.conversation.set_autonomy(None);
        Ok(run.goal)
    }

    /// Fills in the goal's record, pins its judges and takes the first checkpoint.
    async fn begin(
        &self,
        conversation: &Conversation,
        goal: Goal,
        stop: &CancellationToken,
    ) -> Result<(Goal, SharedRecorder)> {
        let mut goal = Goal {
            objective: self.secrets.redact(&goal.objective),
            verify: goal.verify.map(|line| self.secrets.redact(&line)),
            session_id: conversation.id().to_owned(),
            project: self.config.project_root.clone(),
            cwd: self.config.places.cwd.clone(),
            model: conversation.model().name.clone(),
            sandboxed: self.config.sandbox.enabled,
            max_iterations: goal.iteration.saturating_add(self.config.goal.max_iterations),
            started_at: Timestamp::now(),
            ..goal
        };
        let (runner, stop) = (self.clone(), stop.clone());
        off_thread(move || {
            runner.checkpoints.ensure_not_newer()?;
            let plugins = judge::pinned(&runner.notices, runner.plugins.current(), &goal);
            if plugins.chain(Kind::Evaluator).next().is_none() {
                return Err(Error::invalid(
                    "no evaluator could end this goal; take HeuristicGoalEvaluator out of [Plugins] Disabled, or add your own",
                ));
            }
            goal.judges = judge::fingerprints(&plugins);
            let storage = Storage { goals: runner.store, checkpoints: runner.checkpoints, notices: runner.notices };
            let recorder = EvidenceRecorder::new(runner.config, runner.secrets, runner.gate, storage, plugins, &goal, stop)?;
            Ok((goal, SharedRecorder(Arc::new(Mutex::new(recorder)))))
        })
        .await
    }
}

/// A goal while it runs.
struct Run<'a> {
    runner: &'a GoalRunner,
    conversation: &'a mut Conversation,
    recorder: SharedRecorder,
    emit: &'a (dyn Fn(Event) + Sync),
    goal: Goal,
    limits: Limits,
    stop: CancellationToken,
    used_before: Usage,
    saved_before: i64,
    stalls: u32,
    /// As it was typed. The record has it without secrets.
    verify: Option<LazyLine>,
    /// What the failed `--verify` command printed, shortened.
    verify_failure: Option<String>,
}

impl Run<'_> {
    async fn with_recorder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut EvidenceRecorder) -> T + Send + 'static,
    ) -> T {
        let recorder = self.recorder.clone();
        off_thread(move || work(&mut recorder.0.lock())).await
    }

    async fn iterate(&mut self, prompt: Prompt) -> Result<(), Stop> {
        self.goal.iteration += 1;
        self.recorder.0.lock().iteration = self.goal.iteration;
        self.publish().await;
        self.goal.response = match self.conversation.turn(prompt, &self.limits, &self.stop).await {
            Err(Stop::Steps) => None,
            closing => Some(closing?),
        };
        self.wait_for_checks().await?;
        let mut judged = self.judge().await?;
        if judged.as_ref().is_some_and(|(verdict, _)| verdict.status == VerdictStatus::Completed)
            && self.verify_failure.is_none()
        {
            // Jobs end with the goal, and may change files as they do.
            let state = self.recorder.0.lock().evidence.state();
            self.conversation.end_background().await;
            self.with_recorder(EvidenceRecorder::scan).await;
            if self.recorder.0.lock().evidence.state() != state {
                judged = self.judge().await?;
            }
        }
        let (verdict, evaluator) = judged.unzip();
        self.apply_verdict(verdict, evaluator).await;
        Ok(())
    }

    /// A running check is evidence on its way. A server is not, and is left running.
    async fn wait_for_checks(&mut self) -> Result<(), Stop> {
        let jobs = self.conversation.jobs();
        let running: Vec<_> =
            jobs.lock().await.running().map(|(id, job)| (id, job.line.clone(), job.process.output())).collect();
        let checks = move |recorder: &mut EvidenceRecorder| {
            let checks = running.iter().filter(|(_, line, printed)| recorder.is_check(line, printed));
            checks.map(|(id, ..)| *id).collect::<Vec<_>>()
        };
        let awaited = self.with_recorder(checks).await;
        loop {
            self.conversation.observe_commands().await;
            if !jobs.lock().await.running().any(|(id, _)| awaited.contains(&id)) {
                return Ok(());
            }
            self.stop.run_until_cancelled(tokio::time::sleep(JOB_POLL)).await.ok_or(Stop::Cancelled)?;
        }
    }

    /// The verdict and its evaluator. Without a closing reply there is no claim to judge.
    async fn judge(&mut self) -> Result<Option<(Verdict, String)>, Stop> {
        self.with_recorder(EvidenceRecorder::scan).await;
        self.verify().await?;
        let Goal { response: Some(response), objective, iteration, max_iterations, .. } = self.goal.clone() else {
            return Ok(None);
        };
        let evidence = move |recorder: &mut EvidenceRecorder| {
            let files = recorder.files();
            (
                recorder.plugins.clone(),
                Turn { objective, iteration, max_iterations, response, files, ..recorder.evidence.turn() },
            )
        };
        let (plugins, turn) = self.with_recorder(evidence).await;
        unless_stopped(&self.stop, off_thread(move || judge::ask(&plugins, &turn))).await.ok_or(Stop::Cancelled)
    }

    async fn verify(&mut self) -> Result<(), Stop> {
        let GoalRunner { shell, pipeline, .. } = self.runner;
        let Some(line) = self.verify.clone() else {
            return Ok(());
        };
        let ended = match shell.run_to_end(&line, &self.stop).await {
            Ok(ended) => ended.ok_or(Stop::Cancelled)?,
            Err(error) => {
                self.verify_failure = Some(error.to_string());
                return Ok(());
            }
        };
        self.verify_failure = None;
        if ended.exit_code != 0 {
            let (pipeline, output) = (pipeline.clone(), CommandOutput::of_ended(&ended, &shell.sandbox));
            let recipient = Recipient::Model { earlier_reads: Vec::new() };
            let shortened = off_thread(move || pipeline.process_or_report(&Raw::Command(output).into(), &recipient));
            let shortened = unless_stopped(&self.stop, shortened).await.ok_or(Stop::Cancelled)?;
            shortened.savings.into_iter().for_each(|saving| self.conversation.meter().record(saving));
            self.verify_failure = Some(shortened.text);
        }
        self.with_recorder(move |recorder| recorder.record_command(&ended, RunBy::Verify)).await;
        Ok(())
    }

    /// Puts a verdict in the record, but for a completion that `--verify` contradicts.
    async fn apply_verdict(&mut self, verdict: Option<Verdict>, evaluator: Option<String>) {
        let seen_progress = self.recorder.0.lock().evidence.take_progress();
        let given = verdict.clone().unwrap_or_default();
        let progressed = given.progressed.unwrap_or(seen_progress);
        tracing::debug!(iteration = self.goal.iteration, evaluator, status = ?given.status, progressed, "verdict");
        self.stalls = if progressed { 0 } else { self.stalls + 1 };
        let goal = &mut self.goal;
        goal.progress = given.progress;
        goal.next_step = given.next_step;
        goal.evaluator.clone_from(&evaluator);
        match given.status {
            VerdictStatus::Completed if self.verify_failure.is_none() => {
                goal.status = Status::Completed;
                goal.next_step = None;
            }
            VerdictStatus::Completed => goal.next_step = Some("Make the verify command pass.".to_owned()),
            VerdictStatus::Blocked => {
                goal.status = Status::Blocked;
                goal.blocked_reason = given.blocked_reason.or(goal.response.clone());
            }
            VerdictStatus::Running if goal.response.is_none() => {
                goal.next_step = Some(prompts::OUT_OF_STEPS.to_owned())
            }
            VerdictStatus::Running => {}
        }
        let Goal { response, progress, next_step, .. } = goal.clone();
        let response = response.unwrap_or_default();
        self.save_iteration(Iteration {
            response,
            verdict,
            evaluator,
            progress,
            next_step,
            progressed,
            ..Iteration::default()
        })
        .await;
    }

    fn apply_limits(&mut self) {
        if self.goal.status != Status::Running {
            return;
        }
        if self.stalls >= self.runner.config.goal.stall_iterations {
            self.goal.stop(StopReason::NoProgress);
        } else if self.goal.iteration >= self.goal.max_iterations {
            self.goal.stop(StopReason::MaxIterations);
        } else if let Err(stop) = self.conversation.meter().check(&self.limits) {
            self.goal.stop(stop_reason(&stop));
        }
    }

    async fn end_early(&mut self, stop: Stop, by_person: bool) {
        let goal = &mut self.goal;
        goal.stop(if by_person && matches!(stop, Stop::Cancelled) {
            StopReason::Cancelled
        } else {
            stop_reason(&stop)
        });
        goal.blocked_reason =
            (goal.status == Status::Blocked).then(|| format!("{stop}; set [Goal] AutoApprove = true, or pass --yolo"));
        if matches!(stop, Stop::Repeating) {
            goal.progress = Some(format!("It was stopped, as {stop}."));
        }
        goal.error = (goal.status == Status::Failed).then(|| stop.to_string());
        self.with_recorder(EvidenceRecorder::rescan_after_stop).await;
        let progressed = self.recorder.0.lock().evidence.take_progress();
        self.save_iteration(Iteration { progressed, ..Iteration::default() }).await;
    }

    async fn save_iteration(&self, iteration: Iteration) {
        let iteration =
            Iteration { number: self.goal.iteration, facts: self.recorder.0.lock().evidence.len(), ..iteration };
        let (store, lineage) = (self.runner.store.clone(), self.goal.lineage.clone());
        self.runner.notices.ok_or_warn(off_thread(move || store.save_iteration(&lineage, &iteration)).await);
    }

    /// Brings the record up to date, in the store and for the front end.
    async fn publish(&mut self) {
        self.conversation.flush(&self.stop).await;
        self.recorder.0.lock().evidence.summarise_in(&mut self.goal);
        let meter = self.conversation.meter();
        self.goal.used = meter.used().since(self.used_before);
        self.goal.saved = meter.saved() - self.saved_before;
        self.goal.cost = self.conversation.model().prices.map(|prices| prices.of(&self.goal.used));
        self.goal.updated_at = Timestamp::now();
        let (store, goal) = (self.runner.store.clone(), self.goal.clone());
        self.runner.notices.ok_or_warn(off_thread(move || store.save(&goal)).await);
        (self.emit)(Event::Goal(self.goal.clone().into()));
    }
}

/// A stop that the person did not ask for came from the goal's own alarm.
fn stop_reason(stop: &Stop) -> StopReason {
    match stop {
        Stop::Cancelled => StopReason::MaxDuration,
        Stop::Steps | Stop::Tokens => StopReason::MaxTokens,
        Stop::Repeating => StopReason::NoProgress,
        Stop::Cost => StopReason::MaxCost,
        Stop::NeedsApproval(_) => StopReason::NeedsApproval,
        Stop::Model(error) => match error.kind {
            ModelErrorKind::BadKey => StopReason::BadKey,
            ModelErrorKind::QuotaSpent => StopReason::QuotaSpent,
            ModelErrorKind::RateLimited => StopReason::RateLimited,
            ModelErrorKind::ContextTooLong => StopReason::ContextTooLong,
            ModelErrorKind::Unavailable | ModelErrorKind::Rejected => StopReason::ProviderError,
        },
    }
}
