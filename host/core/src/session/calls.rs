//! Runs the tool calls of one step, and puts their results in the log in call order.

use futures_util::future::join_all;
use pando_base::{Error, Result, tokens};
use pando_ledger::{Saving, Source};
use tokio_util::sync::CancellationToken;

use super::permission::Ruling;
use super::{Conversation, Event, Finished, Stop};
use crate::discovery::Toolbox;
use crate::history::{Item, Subject, ToolResult};
use crate::provider::ToolCall;
use crate::read::dedup;
use crate::tools::{Access, Call, Output};

impl Conversation {
    /// Calls that only read run together; any other runs alone, in its turn.
    pub(super) async fn run_calls(&mut self, calls: &[ToolCall], stop: &CancellationToken) -> Result<(), Stop> {
        self.refresh_toolbox();
        let parse = |call| {
            let parsed = self.toolbox.parse(call);
            let access = parsed.as_ref().map_or(Access::Nothing, |parsed| parsed.access(&self.tools));
            (call, parsed, access)
        };
        let mut waiting = calls.iter().map(parse).collect::<Vec<_>>().into_iter().peekable();
        let mut ended = Ok(());
        while let Some(first) = waiting.next() {
            let only_reads = first.2.only_reads();
            let together = std::iter::from_fn(|| waiting.next_if(|(_, _, access)| only_reads && access.only_reads()));
            let mut batch = Vec::new();
            for (call, parsed, access) in std::iter::once(first).chain(together).collect::<Vec<_>>() {
                let admitted = self.admit(call, parsed, &access, &mut ended, stop).await;
                batch.push((call, admitted, access));
            }
            // Waiting for a sub-agent must leave it free to work.
            let (writes, family) = (!only_reads && batch[0].2 != Access::Own, self.tools.agents.family.clone());
            let runs = batch.into_iter().map(|(call, admitted, access)| {
                let (context, stop) = (self.tools.clone(), stop.clone());
                async move {
                    (call, access, async { admitted?.run(context, stop).await }.await.unwrap_or_else(Output::from))
                }
            });
            let outputs = {
                let _turn = if writes { Some(family.workspace.lock().await) } else { None };
                join_all(runs).await
            };
            for (call, access, output) in outputs {
                self.finish(call, &access, output).await;
            }
        }
        if stop.is_cancelled() { Err(Stop::Cancelled) } else { ended }
    }

    /// The permission step. A ruling that ends the turn is put in `ended`.
    async fn admit(
        &mut self,
        call: &ToolCall,
        parsed: Result<Box<dyn Call>>,
        access: &Access,
        ended: &mut Result<(), Stop>,
        stop: &CancellationToken,
    ) -> Result<Box<dyn Call>> {
        let tool = Toolbox::name_of(call);
        let title = parsed.as_ref().map(|parsed| parsed.title()).unwrap_or_default();
        self.link.emit(Event::ToolStarted { call_id: call.id.clone(), tool: tool.clone(), title: title.clone() });
        if stop.is_cancelled() || ended.is_err() {
            return Err(Error::cancelled("this call did not run, as the turn was stopped"));
        }
        let has_run_one = matches!(self.history.items().last(), Some(Item::ToolResult(_)));
        if has_run_one && self.link.inbox.lock().as_ref().is_some_and(|typed| !typed.is_empty()) {
            return Err(Error::invalid("this call did not run, as the person has more to say"));
        }
        let parsed = parsed?;
        match self.rule_on(call, &*parsed, access, stop).await {
            Ruling::Allowed => Ok(parsed),
            Ruling::Refused(reason) => Err(Error::invalid(reason)),
            Ruling::Unattended => {
                let wanted = format!("{tool} `{}`", pando_base::text::brief(&title, 200));
                match *self.tools.agents.family.goal_limits.lock() {
                    Some(_) => *ended = Err(Stop::NeedsApproval(wanted)),
                    None => self
                        .host
                        .notices
                        .warn(format!("refused {wanted}, which needs permission; --allow or --yolo allows it")),
                }
                Err(Error::denied("this call needs permission, and nobody is there to give it"))
            }
        }
    }

    async fn finish(&mut self, call: &ToolCall, access: &Access, output: Output) {
        let output = match self.check_vision() {
            Err(error) if !output.images.is_empty() => error.into(),
            _ => output,
        };
        if let Some(witness) = &mut self.witness {
            witness.saw_call(access, &output);
        }
        let Output { text, images, failed, subject, recall_id, saving, about, wrote } = output;
        let (diff, change) = wrote.as_ref().map(|written| (written.diff.clone(), written.change.clone())).unzip();
        wrote.into_iter().filter(|_| self.witness.is_none()).for_each(|written| self.edits.note(written));
        let mut result =
            ToolResult { call_id: call.id.clone(), text, images, failed, subject, recall_id, saving: None, diff };
        let bounce = self.count_bounce(&result);
        let repeat =
            self.host.config.savers.dedup.then(|| dedup::apply(&self.host, &self.history, &mut result)).flatten();
        result.text.extend(about.filter(|_| repeat.is_none()).and_then(|path| self.host.related_files_hint(&path)));
        // A bounce costs what its full read does, which dedup may have lessened.
        let bounce = bounce.map(|path| Saving::new(Source::Bounce, 0, tokens::count(&result.text)).detail(path));
        result.saving = repeat.clone().or(saving.clone()).filter(|saving| saving.saved() > 0).map(Box::new);
        [saving, repeat, bounce].into_iter().flatten().for_each(|saving| self.record(saving));
        let finished = Finished { change, ..Finished::from(&result) };
        self.append(Item::ToolResult(result));
        self.link.emit(Event::ToolFinished(finished));
        self.report_totals();
        if !access.only_reads() {
            self.note_ended_commands().await;
        }
    }

    /// The file, if this result is a bounce. Only what `auto` chose is learnt from.
    fn count_bounce(&self, result: &ToolResult) -> Option<String> {
        let Subject::Read(read) = &result.subject else { return None };
        let (host, project) = (&self.host, &self.host.config.project_root);
        if read.auto {
            host.or_warn(host.store.note_auto_read(project, &read.path, read.file_bytes));
        }
        if dedup::bounced_from(&self.history, read)?.auto {
            host.or_warn(host.store.note_bounce(project, &read.path));
        }
        Some(read.path.clone())
    }

    /// Hands the commands that have ended to the goal's witness, if there is one.
    pub(crate) async fn note_ended_commands(&mut self) {
        let mut jobs = self.tools.jobs.lock().await;
        let ended = jobs.take_ended(&self.host.secrets);
        if let Some(witness) = &mut self.witness {
            ended.into_iter().for_each(|command| witness.saw_command(command, false));
            jobs.running().for_each(|(id, _)| witness.saw_job(id));
        }
    }
}
