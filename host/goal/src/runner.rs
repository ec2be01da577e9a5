//! The goal loop: a prompt, a turn, the evidence, a verdict; again, or stop.
//!
//! The host owns the limits, the count of stalls and `--verify`. An evaluator only gives a verdict.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use pando_base::{Error, Notices, REDACTED, Result, Secrets};
use pando_config::Config;
use pando_plugin::{Plugins, Registry, VerdictStatus};
use pando_protocol::goal::{Goal, NewGoal, Status, StopReason};
use pando_protocol::model::{Model, ModelErrorKind, ModelInfo};
use pando_protocol::{Attachment, Event, Mode, slash};
use pando_session::blocking::{off_thread, unless_stopped};
use pando_session::{Autonomy, Conversation, Limits, Prompt, Stop, cancel_after};
use pando_shell::{EndedCommand, LazyLine, Shell, ShellParser};
use pando_shorten::{CommandOutput, Pipeline, Raw, Recipient};
use pando_workspace::Gate;
use pando_workspace::journal::{Journal, Tracker};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::audit::{self, Auditor, HostShell};
use crate::check_rules::CheckRules;
use crate::claim::{claim_in, fullest_account};
use crate::inquiry::{Conclusion, Inquiry};
use crate::judge::Judge;
use crate::recorder::{EvidenceRecorder, Readers, SharedRecorder, Storage};
use crate::review::work_of;
use crate::watcher::{Record, Watcher};
use crate::{GoalStore, Iteration, Mailbox, Review, pinning, prompts};

const JOB_POLL: Duration = Duration::from_millis(100);

type ConnectModel = dyn Fn() -> Result<Option<Arc<dyn Model>>> + Send + Sync;

/// Runs goals in the conversations that it is given.
#[derive(Clone)]
pub struct GoalRunner {
    pub config: Arc<Config>,
    pub notices: Notices,
    pub secrets: Secrets,
    pub gate: Arc<Gate>,
    pub store: GoalStore,
    pub journal: Journal,
    pub plugins: Arc<Registry>,
    /// Gives `[Goal] ReviewModel`, if that is set. Blocks.
    pub review_model: Arc<ConnectModel>,
    /// These three run the host's own commands, and shorten what they print.
    pub shell: Shell,
    pub parser: Arc<dyn ShellParser>,
    pub pipeline: Arc<Pipeline>,
}

/// A goal with all that it needs before its first iteration.
pub struct Placed {
    pub goal: Goal,
    /// The config to run it under, if that is not the runner's own.
    pub config: Option<Config>,
    /// What the model must know of where it works.
    pub(crate) notes: Vec<String>,
}

impl GoalRunner {
    pub fn review(&self) -> Review {
        Review { journal: self.journal.clone(), store: self.store.clone() }
    }

    /// The commands that test the project, as far as its files tell. Blocks.
    pub fn test_commands(&self) -> Vec<String> {
        let rules = CheckRules::of(&self.plugins.current(), &self.config, &self.notices);
        audit::test_commands(&self.config, &self.journal, &rules, &self.shell)
    }

    /// Fails in plan mode, where nothing could be changed.
    pub fn check_mode(mode: Mode) -> Result<()> {
        match mode {
            Mode::Plan => {
                Err(Error::invalid("a goal cannot run in plan mode, which is read-only; leave that mode first"))
            }
            _ => Ok(()),
        }
    }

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
    /// `message` is one of the person's, to follow the prompt.
    pub async fn run(
        &self,
        conversation: &mut Conversation,
        Placed { goal, notes, .. }: Placed,
        attached: Vec<Attachment>,
        message: Option<String>,
        emit: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Result<Goal> {
        let cancel = cancel.child_token();
        let (settings, stop) = (&self.config.goal, cancel.child_token());
        Self::check_price(&self.config, &conversation.model())?;
        let connect = self.review_model.clone();
        let review_model = off_thread(move || connect()).await.map_err(|error| error.context("[Goal] ReviewModel"))?;
        review_model.iter().try_for_each(|model| Self::check_price(&self.config, &model.info()))?;
        let deadline = Instant::now() + settings.max_duration;
        let _alarm = cancel_after(settings.max_duration, stop.clone());
        let verify = goal.verify.iter().map(|line| LazyLine::new(line, self.parser.clone())).collect();
        if goal.resumed_from.is_some() && goal.verify.iter().any(|line| line.contains(REDACTED)) {
            self.notices.warn(
                "the key in this goal's --verify was not stored, so it runs without; start a new goal if it needs one",
            );
        }
        let goal = Goal { auto_approve: settings.auto_approve, ..goal };
        let (goal, recorder) = self.begin(conversation, goal, &stop).await?;
        let plugins = recorder.0.lock().plugins.clone();
        let missing_gate = self.judge(&plugins, &goal).missing_gate().filter(|_| !stop.is_cancelled());
        if !stop.is_cancelled() {
            conversation.prepare(&stop).await;
        }
        emit(Event::Prompted(slash::goal_command(&goal.objective)));
        let meter = conversation.meter();
        let limits = Limits {
            steps: Some(settings.max_steps),
            tokens: settings.max_tokens.map(|most| meter.used().total() + most),
            cost: settings.max_cost.zip(meter.cost()).map(|(most, spent)| spent + most),
            is_closing: None,
        };
        let (usage, saved_before) = (meter.watch_usage(), meter.saved());
        let (used_before, spent_before) = (meter.used(), meter.spent());
        let count_usage = Arc::new(move |goal: &mut Goal| {
            let (used, spent) = usage();
            goal.used = used.since(used_before);
            goal.cost = spent.map(|spent| spent - spent_before);
        });
        let (record, link) = (Arc::new(Mutex::new(goal.clone())), conversation.link());
        let watcher = Watcher {
            record: record.clone(),
            store: self.store.clone(),
            config: self.config.clone(),
            link: link.clone(),
            tracker: conversation.tracker(),
            count_usage: count_usage.clone(),
            sandbox: self.shell.sandbox.clone(),
            secrets: self.secrets.clone(),
            cancel: cancel.clone(),
        };
        let mailbox = Mailbox::of(&self.config.data_folder, &goal.lineage);
        link.open_inbox();
        for message in mailbox.reopen().into_iter().chain(message) {
            link.join_turn(&message);
        }
        let watching = watcher.start()?;
        conversation.set_observer(Some(Arc::new(recorder.clone())));
        conversation.set_autonomy(Some(Autonomy {
            auto_approve: settings.auto_approve,
            deadline,
            limits: limits.clone(),
        }));
        let mut run = Run {
            runner: self,
            conversation,
            recorder,
            emit,
            goal,
            limits,
            stop,
            record,
            count_usage,
            saved_before,
            stalls: 0,
            verify,
            review_model,
            failed_runs: Vec::new(),
        };
        if let Some(error) = missing_gate {
            run.fail(StopReason::EvaluatorFailed, error);
        }
        let first_runs = run.first_runs().await;
        let text = prompts::first(&run.goal, &notes, &first_runs);
        let mut prompt = Prompt::Person { text, attached, goal: Some(self.as_asked(&run.goal)) };
        while run.goal.status == Status::Running {
            match run.iterate(prompt).await {
                Ok(()) => run.apply_limits(),
                Err(stop) => run.end_early(stop, cancel.is_cancelled()).await,
            }
            let failures = run.shortened_failures().await;
            prompt = Prompt::Host(prompts::next(&run.goal, &failures, run.stalls));
        }
        run.wind_up().await;
        off_thread(move || watching.end()).await;
        run.publish().await;
        mailbox.close();
        run.conversation.set_observer(None);
        run.conversation.set_autonomy(None);
        Ok(run.goal)
    }

    /// What would start it again, without what the config adds.
    fn as_asked(&self, goal: &Goal) -> NewGoal {
        NewGoal {
            objective: goal.objective.clone(),
            verify: goal.verify.iter().filter(|line| !self.config.goal.verify.contains(line)).cloned().collect(),
            wants_review: goal.wants_review && !self.config.goal.review,
            in_worktree: goal.worktree.is_some(),
        }
    }

    fn judge<'a>(&'a self, plugins: &'a Arc<Plugins>, goal: &Goal) -> Judge<'a> {
        Judge { plugins, config: &self.config, wants_review: goal.wants_review, verify_passes: true }
    }

    /// Fills in the goal's record, pins its judges and loads its evidence.
    async fn begin(
        &self,
        conversation: &Conversation,
        goal: Goal,
        stop: &CancellationToken,
    ) -> Result<(Goal, SharedRecorder)> {
        let mut goal = Goal {
            objective: self.secrets.redact(&goal.objective),
            verify: goal.verify.iter().map(|line| self.secrets.redact(line)).collect(),
            session_id: conversation.id().to_owned(),
            model: conversation.model().name,
            sandboxed: self.config.sandbox.enabled,
            max_iterations: goal.iteration.saturating_add(self.config.goal.max_iterations),
            started_at: Timestamp::now(),
            ..goal
        };
        let (runner, record) = (self.clone(), goal.clone());
        let pinned = off_thread(move || pinning::pinned(&runner.plugins, &runner.journal, &runner.notices, &record));
        // Plugins that are slow to load do not hold up the end of a goal, which then needs no judge.
        let plugins = match unless_stopped(stop, pinned).await.transpose()? {
            Some((plugins, pins)) => {
                self.judge(&plugins, &goal).check_chain()?;
                goal.plugins = Some(pins);
                goal.is_unpinned = false;
                plugins
            }
            None => Arc::default(),
        };
        let (runner, stop, tracker) = (self.clone(), stop.clone(), conversation.tracker());
        off_thread(move || {
            let storage = Storage { goals: runner.store, tracker, notices: runner.notices };
            let readers =
                Readers { config: runner.config, secrets: runner.secrets, gate: runner.gate, parser: runner.parser };
            let recorder = EvidenceRecorder::new(readers, storage, plugins, &goal, stop)?;
            goal.journal_position = None;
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
    record: Record,
    count_usage: Arc<dyn Fn(&mut Goal) + Send + Sync>,
    saved_before: i64,
    stalls: u32,
    /// As they were typed. The record has them without secrets.
    verify: Vec<LazyLine>,
    review_model: Option<Arc<dyn Model>>,
    /// The runs whose output the next prompt carries.
    failed_runs: Vec<EndedCommand>,
}

impl Run<'_> {
    async fn with_recorder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut EvidenceRecorder) -> T + Send + 'static,
    ) -> T {
        let recorder = self.recorder.clone();
        off_thread(move || work(&mut recorder.0.lock())).await
    }

    async fn with_tracker<T: Send + 'static>(&self, work: impl FnOnce(&Tracker) -> T + Send + 'static) -> T {
        let tracker = self.conversation.tracker();
        off_thread(move || work(&tracker)).await
    }

    async fn iterate(&mut self, prompt: Prompt) -> Result<(), Stop> {
        self.goal.iteration += 1;
        self.recorder.0.lock().iteration = self.goal.iteration;
        let work = work_of(&self.goal);
        self.with_tracker(move |tracker| tracker.set_work(work)).await;
        self.publish().await;
        if self.stop.is_cancelled() {
            // A conversation is stored with its first message, and a resume needs it.
            let (Prompt::Person { text, .. } | Prompt::Host(text)) = prompt;
            self.conversation.append_note(&text);
            return Err(Stop::Cancelled);
        }
        // A claim beside the last edits is made blind, so it is taken only while an iteration is left to mend them.
        let is_claim: fn(&str) -> bool = |reply| claim_in(reply) == Some(pando_plugin::Claim::Complete);
        self.limits.is_closing = (self.goal.iteration < self.goal.max_iterations).then_some(is_claim);
        self.goal.response = match self.conversation.turn(prompt, &self.limits, &self.stop).await {
            Err(Stop::Steps) => None,
            closing => Some(closing?),
        };
        let replies = self.conversation.latest_replies().filter(|_| self.goal.response.is_some());
        self.goal.summary = fullest_account(replies, self.goal.summary.as_deref());
        self.wait_for_checks().await?;
        let mut conclusion = self.inquire().await?;
        if conclusion.proof.is_some() {
            // Jobs end with the goal, and may change files as they do.
            let state = self.recorder.0.lock().evidence.state();
            self.conversation.end_background().await;
            self.with_recorder(EvidenceRecorder::scan).await;
            if self.recorder.0.lock().evidence.state() != state {
                conclusion = self.inquire().await?;
            }
        }
        self.conclude(conclusion).await;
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

    /// In a goal about failing checks, the model's first step would be to run them.
    async fn first_runs(&mut self) -> Vec<(String, String)> {
        if self.goal.resumed_from.is_none() && self.goal.status == Status::Running && self.runner.config.savers.overview
        {
            // The goal can be watched and cancelled meanwhile.
            let (store, goal) = (self.runner.store.clone(), self.record.lock().clone());
            self.runner.notices.ok_or_warn(off_thread(move || store.save(&goal)).await);
            let (host, objective) = (self.host_shell(), self.goal.objective.clone());
            self.failed_runs = off_thread(move || Auditor::first_runs(host, &objective)).await.unwrap_or_default();
            self.recorder.0.lock().evidence.take_progress();
        }
        self.shortened_failures().await
    }

    fn host_shell(&self) -> HostShell {
        let GoalRunner { config, shell, parser, .. } = self.runner.clone();
        HostShell {
            config,
            shell,
            parser,
            rules: self.recorder.0.lock().rules.clone(),
            recorder: self.recorder.clone(),
            tracker: self.conversation.tracker(),
            aside: self.conversation.aside(self.review_model.clone()),
            link: self.conversation.link(),
            stop: self.stop.clone(),
        }
    }

    async fn inquire(&mut self) -> Result<Conclusion, Stop> {
        self.with_recorder(EvidenceRecorder::scan).await;
        let (GoalRunner { store, gate, notices, .. }, host) = (self.runner.clone(), self.host_shell());
        let inquiry = Inquiry {
            store,
            gate,
            notices,
            goal: self.goal.clone(),
            verify: self.verify.clone(),
            limits: self.limits.clone(),
        };
        let conclusion = off_thread(move || inquiry.hold(host)).await;
        self.conversation.report_totals();
        conclusion
    }

    /// Each command with what it printed. They count as saved tokens only if there is a prompt to carry them.
    async fn shortened_failures(&mut self) -> Vec<(String, String)> {
        let (mut failures, runner) = (Vec::new(), self.runner);
        for ended in std::mem::take(&mut self.failed_runs).iter().filter(|_| self.goal.status == Status::Running) {
            let (pipeline, output) = (runner.pipeline.clone(), CommandOutput::of_ended(ended, &runner.shell.sandbox));
            let recipient = Recipient::Model(Default::default());
            let shortened = off_thread(move || pipeline.process_or_report(&Raw::Command(output).into(), &recipient));
            let Some(shortened) = unless_stopped(&self.stop, shortened).await else { break };
            shortened.savings.into_iter().for_each(|saving| self.conversation.meter().record(saving));
            failures.push((runner.secrets.redact(ended.line.text()), shortened.text));
        }
        failures
    }

    fn fail(&mut self, reason: StopReason, error: String) {
        self.goal.stop(reason);
        self.goal.error = Some(error);
    }

    /// Puts a verdict in the record, but for a completion that `--verify` contradicts.
    async fn conclude(&mut self, conclusion: Conclusion) {
        let Conclusion { verdict, failure, verify_passes, proof, findings, failed_runs } = conclusion;
        let (verdict, evaluator) = verdict.unzip();
        self.failed_runs = failed_runs;
        let seen_progress = self.recorder.0.lock().evidence.take_progress();
        let given = verdict.clone().unwrap_or_default();
        let progressed = given.progressed.unwrap_or(seen_progress);
        tracing::debug!(iteration = self.goal.iteration, evaluator, status = ?given.status, progressed, "verdict");
        self.stalls = if progressed { 0 } else { self.stalls + 1 };
        let goal = &mut self.goal;
        goal.progress = given.progress;
        goal.next_step = given.next_step;
        goal.evaluator.clone_from(&evaluator);
        goal.outdated_tests = findings.suites.iter().flat_map(|suite| suite.outdated.clone()).collect();
        goal.outdated_tests.sort();
        goal.outdated_tests.dedup();
        let can_end =
            given.status == VerdictStatus::Blocked || given.status == VerdictStatus::Completed && verify_passes;
        // Closing the inbox and finding it empty are one step, so that no message goes unheard.
        let has_message = can_end && !self.conversation.link().close_inbox_if_empty();
        match given.status {
            _ if has_message => goal.next_step = Some(prompts::MORE_TO_SAY.to_owned()),
            VerdictStatus::Completed if verify_passes => {
                goal.status = Status::Completed;
                goal.next_step = None;
                goal.proof = proof;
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
        if let Some((reason, error)) = failure {
            self.fail(reason, error);
        }
        self.save_iteration(Iteration {
            response,
            verdict,
            evaluator,
            progress,
            next_step,
            progressed,
            findings,
            ..Iteration::default()
        })
        .await;
    }

    fn apply_limits(&mut self) {
        if self.goal.status != Status::Running {
            return;
        }
        if self.stalls >= self.runner.config.goal.stall_iterations && !self.conversation.link().has_messages() {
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
        goal.blocked_reason = match &stop {
            Stop::NeedsApproval(_) => Some(format!("{stop}; set [Goal] AutoApprove = true, or pass --yolo")),
            Stop::ByHook(reason) => Some(reason.clone()),
            _ => None,
        };
        if matches!(stop, Stop::Repeating) {
            goal.progress = Some(format!("It was stopped, as {stop}."));
        }
        goal.error = (goal.status == Status::Failed).then(|| stop.to_string());
        self.with_recorder(EvidenceRecorder::scan).await;
        let progressed = self.recorder.0.lock().evidence.take_progress();
        self.save_iteration(Iteration { progressed, ..Iteration::default() }).await;
    }

    /// Ends the goal's jobs, and takes in what they changed last.
    async fn wind_up(&mut self) {
        self.conversation.end_background().await;
        if self.conversation.close_inbox(&self.stop).await > 0 {
            self.runner.notices.warn("the goal ended before the model saw your message; a resume sends it");
        }
        if self.goal.worktree.is_some() {
            let cwd = self.goal.cwd.display();
            self.conversation.append_note(&format!("[The goal has ended. The working directory is {cwd} again.]"));
        }
        self.with_recorder(EvidenceRecorder::note_found).await;
        self.goal.journal_position = self.with_tracker(|tracker| tracker.journal().position().ok()).await;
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
        (self.count_usage)(&mut self.goal);
        self.goal.saved = self.conversation.meter().saved() - self.saved_before;
        self.goal.updated_at = Timestamp::now();
        let (store, record, goal) = (self.runner.store.clone(), self.record.clone(), self.goal.clone());
        let (saved, settings) = off_thread(move || {
            let record = &mut *record.lock();
            // The watcher keeps these.
            *record = Goal { settings: record.settings.take(), ..goal };
            (store.save(record), record.settings.clone())
        })
        .await;
        self.goal.settings = settings;
        self.runner.notices.ok_or_warn(saved);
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
        Stop::CutOff => StopReason::ProviderError,
        Stop::NeedsApproval(_) => StopReason::NeedsApproval,
        Stop::ByHook(_) => StopReason::Hook,
        Stop::Model(error) => match error.kind {
            ModelErrorKind::BadKey => StopReason::BadKey,
            ModelErrorKind::QuotaSpent => StopReason::QuotaSpent,
            ModelErrorKind::RateLimited => StopReason::RateLimited,
            ModelErrorKind::ContextTooLong => StopReason::ContextTooLong,
            ModelErrorKind::Refused => StopReason::Refused,
            ModelErrorKind::Unavailable | ModelErrorKind::Malformed | ModelErrorKind::Rejected => {
                StopReason::ProviderError
            }
        },
    }
}
