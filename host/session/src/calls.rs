//! A tool call from the model's reply to the history: permission, the tool, the pipeline, the log.

use std::sync::Arc;

use futures_util::future::join_all;
use pando_base::{Error, Notices, Result, Secrets, text};
use pando_protocol::model::{Model, ToolCall};
use pando_protocol::{Event, Finished, Question};
use pando_shell::LazyLine;
use pando_shorten::{InContext, Pipeline, RawResult, Recipient, Shortened};
use tokio_util::sync::CancellationToken;

use crate::attribution::Attribution;
use crate::blocking::{off_thread, unless_stopped};
use crate::client::check_vision;
use crate::dependencies::Position;
use crate::history::{Item, ToolResult};
use crate::hooks::HookRunner;
use crate::log::Log;
use crate::permission::{Permissions, Ruling};
use crate::shared::SharedAgentState;
use crate::tool::{Access, Call, CallContext, ParsedCall, Progress, ToolOutput, Tools};
use crate::window::room_for_a_result;
use crate::{FinishedCall, Link, Meter, Observer, Stop, SubAgents};

pub(crate) struct CallRunner {
    pub tools: Arc<dyn Tools>,
    pub context: CallContext,
    pub observer: Option<Arc<dyn Observer>>,
    pub attribution: Attribution,
    pub permissions: Permissions,
    /// Of the calls that were admitted since the last request.
    pub accesses: parking_lot::Mutex<Vec<Access>>,
    pipeline: Arc<Pipeline>,
    secrets: Secrets,
    model: Arc<dyn Model>,
    link: Arc<Link>,
    shared: Arc<SharedAgentState>,
    position: Position,
}

/// A call that has not run yet.
struct Pending {
    id: String,
    parsed: ParsedCall,
    access: Access,
    /// From the hooks before it. It follows the result.
    note: String,
}

impl CallRunner {
    pub(crate) fn new(log: &Log, position: Position, sub_agents: Arc<dyn SubAgents>) -> Self {
        let context =
            CallContext { session_id: log.id.clone(), sub_agents: Some(sub_agents), ..CallContext::default() };
        Self::with(context, position, None)
    }

    /// Gives back the tools that were in use.
    pub(crate) fn switch(&mut self, to: Position) -> Arc<dyn Tools> {
        std::mem::replace(self, Self::with(self.context.clone(), to, self.observer.clone())).tools
    }

    fn with(context: CallContext, position: Position, observer: Option<Arc<dyn Observer>>) -> Self {
        let Position { from, options, link, shared, tracker, .. } = position.clone();
        let (watcher, secrets) = (link.clone(), from.secrets.clone());
        let progress: Progress =
            Arc::new(move |latest| watcher.emit(Event::ToolOutput(text::plain(&secrets.redact(latest)).into_owned())));
        Self {
            attribution: Attribution {
                tracker: tracker.clone(),
                writer: context.session_id.clone(),
                config: from.config.clone(),
            },
            context: CallContext { progress: options.attended.then_some(progress), tracker: Some(tracker), ..context },
            permissions: Permissions {
                config: from.config,
                notices: from.notices,
                options,
                link: link.clone(),
                shared: shared.clone(),
            },
            tools: from.tools,
            accesses: Default::default(),
            pipeline: from.pipeline,
            secrets: from.secrets,
            model: from.model,
            observer,
            link,
            shared,
            position,
        }
    }

    pub(crate) fn hooks<'a>(&'a self, meter: &'a mut Meter, stop: &'a CancellationToken) -> HookRunner<'a> {
        HookRunner { position: &self.position, context: &self.context, observer: self.observer.clone(), meter, stop }
    }

    pub(crate) fn notices(&self) -> &Notices {
        &self.permissions.notices
    }

    /// Runs the calls of one reply, and logs their results in call order. Neighbours that only read run together; any
    /// other call runs alone. `window` is the size of the context window.
    pub(crate) async fn run(
        &self,
        calls: Vec<ToolCall>,
        log: &mut Log,
        meter: &mut Meter,
        window: usize,
        stop: &CancellationToken,
    ) -> Result<(), Stop> {
        let mut calls = self.parse(calls).await;
        let context = CallContext { stop: stop.clone(), ..self.context.clone() };
        let mut ended = Ok(());
        for batch in calls.chunk_by_mut(|first, second| first.access.only_reads() && second.access.only_reads()) {
            log.flush(stop).await;
            context.seen.follow(log.history().items());
            let has_run_one = matches!(log.history().items().last(), Some(Item::ToolResult(_)));
            let mut admitted = Vec::new();
            for call in batch.iter_mut() {
                admitted.push(self.admit(call, has_run_one, &mut ended, &context, meter).await);
            }
            let will_run: Vec<_> = admitted.iter().map(Result::is_ok).collect();
            // Held until the observer has seen the files, or it would take a sub-agent's next edit for this call's.
            let _one_writer =
                if batch[0].access.may_change_files() { Some(self.shared.workspace.lock().await) } else { None };
            let may_write = admitted[0].is_ok() && self.attribution.begin(&batch[0].access, stop).await;
            if let Some(observer) = self.observer.clone().filter(|_| may_write) {
                off_thread(move || observer.command_starting()).await;
            }
            let outputs = self.execute(admitted, &context).await;
            if may_write {
                self.attribution.settle(&self.running_lines().await, true).await;
            }
            for ((call, mut output), has_run) in batch.iter().zip(outputs).zip(will_run) {
                if has_run && !self.permissions.config.hooks.is_empty() {
                    output.result.note += &call.note;
                    // A check counts for the files as they were before a hook changed them.
                    self.observe_commands().await;
                    ended = ended.and(self.hooks(meter, stop).after_call(&call.id, &call.parsed, &mut output).await);
                }
                self.finish(call, output, log, meter, window, stop).await;
                meter.report(log.history().size(), window);
            }
        }
        if stop.is_cancelled() { Err(Stop::Cancelled) } else { ended }
    }

    /// Step 1: finds each call's tool, and checks its arguments.
    async fn parse(&self, calls: Vec<ToolCall>) -> Vec<Pending> {
        let tools = self.tools.clone();
        let parse = move |call: ToolCall| {
            let parsed = tools.parse(&call);
            let access = parsed.call.as_ref().map_or(Access::Nothing, |call| call.access());
            Pending { id: call.id, parsed, access, note: String::new() }
        };
        off_thread(move || calls.into_iter().map(parse).collect()).await
    }

    /// Step 2: the hooks before a call, and the permission step. A ruling that ends the turn is put in `ended`.
    async fn admit(
        &self,
        pending: &mut Pending,
        has_run_one: bool,
        ended: &mut Result<(), Stop>,
        context: &CallContext,
        meter: &mut Meter,
    ) -> Result<Arc<dyn Call>> {
        let (tool, title) = (pending.parsed.tool.clone(), pending.parsed.title());
        self.link.emit(Event::ToolStarted { call_id: pending.id.clone(), tool: tool.clone(), title });
        if context.stop.is_cancelled() || ended.is_err() {
            return Err(Error::cancelled("this call did not run, as the turn was stopped"));
        } else if has_run_one && self.link.has_messages() {
            return Err(Error::cancelled("this call did not run, as the person has more to say"));
        }
        let Pending { id, parsed, note, .. } = pending;
        let as_sent = parsed.call.clone()?;
        let by_hook = self.hooks(meter, &context.stop).before_call(id, parsed, note, ended).await?;
        let (call, title) = (parsed.call.clone()?, parsed.title());
        if !Arc::ptr_eq(&call, &as_sent) {
            let changed = call.clone();
            pending.access = off_thread(move || changed.access()).await;
        }
        for access in pending.access.each() {
            let (permissions, tool, title) = (self.permissions.clone(), tool.clone(), title.clone());
            match off_thread(move || permissions.rule_on(&access, by_hook)).await {
                Ruling::Allowed => {}
                Ruling::Refused(reason) => return Err(Error::denied(reason)),
                Ruling::Ask { rule } => {
                    let (previewed, for_preview, secrets) = (call.clone(), context.clone(), self.secrets.clone());
                    let preview =
                        off_thread(move || previewed.preview(&for_preview).map(|change| change.shown(&secrets)));
                    let (diff, change) = preview.await.unzip();
                    let question =
                        Question { id: 0, call_id: Some(pending.id.clone()), tool, title, diff, change, rule };
                    self.permissions.ask_person(question, &context.stop).await?;
                }
                Ruling::NobodyToAsk => {
                    let wanted = format!("{tool} `{}`", text::brief(&title, 200));
                    if self.shared.autonomy.lock().is_some() {
                        *ended = Err(Stop::NeedsApproval(wanted));
                    } else {
                        self.notices()
                            .warn(format!("refused {wanted}, which needs permission; --allow or --yolo allows it"));
                    }
                    return Err(Error::denied("this call needs permission, and nobody is there to give it"));
                }
            }
        }
        self.accesses.lock().push(pending.access.clone());
        Ok(call)
    }

    /// Step 3: runs the tools, which give raw results. A call that was refused gives its error.
    async fn execute(&self, calls: Vec<Result<Arc<dyn Call>>>, context: &CallContext) -> Vec<ToolOutput> {
        let run = |call: Result<Arc<dyn Call>>| {
            let context = context.clone();
            async move {
                // A stop may have come during the permission step.
                if context.stop.is_cancelled() && call.is_ok() {
                    return Err(Error::cancelled("this call did not run, as the turn was stopped"));
                }
                call?.run(context).await
            }
        };
        let outputs = join_all(calls.into_iter().map(run).collect::<Vec<_>>()).await;
        outputs.into_iter().map(|output| output.unwrap_or_else(ToolOutput::from)).collect()
    }

    /// Step 4: the pipeline redacts and shortens the raw result. A stop does not wait for a slow plugin.
    pub(crate) async fn shorten(&self, result: RawResult, recipient: Recipient, stop: &CancellationToken) -> Shortened {
        let (pipeline, input) = (self.pipeline.clone(), Arc::new((result, recipient)));
        let process = |pipeline: Arc<Pipeline>| {
            let input = input.clone();
            off_thread(move || pipeline.process_or_report(&input.0, &input.1))
        };
        match unless_stopped(stop, process(pipeline.clone())).await {
            Some(shortened) => shortened,
            None => process(Arc::new(pipeline.without_plugins())).await,
        }
    }

    /// Step 5: the result goes to the history, its savings to the ledger, and word of it to the front end and the observer.
    async fn finish(
        &self,
        call: &Pending,
        output: ToolOutput,
        log: &mut Log,
        meter: &mut Meter,
        window: usize,
        stop: &CancellationToken,
    ) {
        let ToolOutput { result, images, image_savings, failed, wrote, is_never_masked } =
            match check_vision(&self.model.info()) {
                Err(error) if !output.images.is_empty() => error.into(),
                _ => output,
            };
        let context = if wrote.is_none() { log.history().in_context(&call.id) } else { InContext::default() };
        let context = InContext { room: Some(room_for_a_result(window, log.history().size())), ..context };
        let mut shortened = self.shorten(result, Recipient::Model(context), stop).await;
        shortened.savings.extend(image_savings);
        if let Some(text) = shortened.spelt_out.take() {
            self.context.seen.spell_out(log.history().items().len(), text);
        }
        let (edited, secrets) = (wrote.as_ref().map(|written| written.change.clone()), self.secrets.clone());
        let (diff, change) = match edited {
            Some(edited) => Some(off_thread(move || edited.shown(&secrets)).await).unzip(),
            None => (None, None),
        };
        let result = ToolResult {
            call_id: call.id.clone(),
            saving: shortened.saving().cloned().map(Box::new),
            text: shortened.text,
            images,
            failed: failed || shortened.failed,
            subject: wrote.as_ref().map_or(shortened.subject, |written| written.subject()),
            refers_to: shortened.refers_to,
            recall_id: shortened.recall_id,
            diff,
            is_never_masked,
        };
        tracing::debug!(tool = call.parsed.tool, failed = result.failed, bytes = result.text.len(), "tool result");
        shortened.savings.into_iter().for_each(|saving| meter.record(saving));
        let (only_reads, failed) = (call.access.only_reads(), result.failed);
        let (subject, text) = (result.subject.clone(), result.text.clone());
        let observed = FinishedCall { only_reads, failed, subject, text, wrote: wrote.is_some() };
        let finished = Finished { change, ..Finished::from(&result) };
        log.append(Item::ToolResult(result));
        self.link.emit(Event::ToolFinished(finished));
        if let Some(observer) = self.observer.clone() {
            off_thread(move || observer.call_finished(observed)).await;
        }
        if !only_reads {
            self.observe_commands().await;
        }
    }

    /// Tells the observer of the commands that have ended, and of the jobs that still run.
    pub(crate) async fn observe_commands(&self) {
        let (ended, running) = {
            let mut jobs = self.context.jobs.lock().await;
            (jobs.take_ended(), jobs.running().map(|(id, _)| id).collect::<Vec<_>>())
        };
        let has_job_ended = ended.iter().any(|command| command.job.is_some());
        if has_job_ended || !running.is_empty() {
            self.attribution.settle(&self.running_lines().await, has_job_ended).await;
        }
        if let Some(observer) = self.observer.clone().filter(|_| !ended.is_empty() || !running.is_empty()) {
            off_thread(move || observer.commands_changed(ended, running)).await;
        }
    }

    async fn running_lines(&self) -> Vec<LazyLine> {
        self.context.jobs.lock().await.running().map(|(_, job)| job.line.clone()).collect()
    }

    /// Runs a command that the person typed, which needs no permission. Its result is what the model is to see.
    pub(crate) async fn run_for_person(
        &self,
        call_id: String,
        line: &str,
        meter: &mut Meter,
        room: usize,
        stop: &CancellationToken,
    ) -> ToolResult {
        let arguments = serde_json::json!({ "command": line }).to_string();
        let Pending { id: call_id, parsed, .. } =
            self.parse(vec![ToolCall { id: call_id, name: "bash".to_owned(), arguments }]).await.remove(0);
        self.link.emit(Event::ToolStarted { call_id: call_id.clone(), tool: parsed.tool, title: line.to_owned() });
        let context = CallContext { stop: stop.clone(), ..self.context.clone() };
        let output = async { parsed.call?.run(context).await }.await.unwrap_or_else(ToolOutput::from);
        let recipient = Recipient::Model(InContext { room: Some(room), ..InContext::default() });
        let shortened = self.shorten(output.result, recipient, stop).await;
        let saving = shortened.saving().cloned().map(Box::new);
        let Shortened { text, failed, recall_id, savings, .. } = shortened;
        savings.into_iter().for_each(|saving| meter.record(saving));
        let result = ToolResult { call_id, text, failed, recall_id, saving, ..ToolResult::default() };
        self.link.emit(Event::ToolFinished(Finished::from(&result)));
        result
    }
}
