//! Pando's tools for another agent, which asks its own person for permission.
//!
//! Pando cannot see what that agent's context still holds, so nothing is deduplicated or masked.

use std::sync::Arc;

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_ledger::{Author, Ledger};
use pando_protocol::model::{Image, ToolSpec};
use pando_session::blocking::off_thread;
use pando_session::check_unattended;
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_shorten::{FileRead, Pipeline, Recipient, Subject};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Tool;
use crate::tool::Arguments;

pub struct GuestTools {
    /// Each with whether it only reads.
    tools: Vec<(Tool, bool)>,
    context: CallContext,
    config: Arc<Config>,
    pipeline: Arc<Pipeline>,
    ledger: Ledger,
    last_read: Mutex<Option<FileRead>>,
}

pub struct GuestResult {
    pub text: String,
    pub images: Vec<Image>,
    pub failed: bool,
}

impl GuestTools {
    /// `readers` only read, and `runners` run commands.
    pub fn new(
        readers: Vec<Tool>,
        runners: Vec<Tool>,
        config: Arc<Config>,
        pipeline: Arc<Pipeline>,
        ledger: Ledger,
    ) -> Result<Self> {
        let root = &config.project_root;
        if config.places.is_too_wide(root) {
            return Err(Error::limit(format!("{} is too wide to offer; name a project with --cwd", root.display())));
        }
        let tools = readers.into_iter().map(|tool| (tool, true)).chain(runners.into_iter().map(|tool| (tool, false)));
        let context = CallContext { session_id: pando_store::new_id(), ..CallContext::default() };
        Ok(Self { tools: tools.collect(), context, config, pipeline, ledger, last_read: Mutex::default() })
    }

    /// Each with whether it only reads.
    pub fn specs(&self) -> impl Iterator<Item = (&ToolSpec, bool)> {
        self.tools.iter().map(|(tool, only_reads)| (&tool.spec, *only_reads))
    }

    /// `None` if there is no such tool.
    pub async fn call(&self, name: &str, arguments: Arguments, stop: CancellationToken) -> Option<GuestResult> {
        let (tool, _) = self.tools.iter().find(|(tool, _)| tool.spec.name == name)?;
        let ToolOutput { result, images, image_savings, failed, .. } =
            self.run(tool, arguments, stop).await.unwrap_or_else(ToolOutput::from);
        let (pipeline, ledger) = (self.pipeline.clone(), self.ledger.clone());
        let recipient = Recipient::OtherAgent { last_read: self.last_read.lock().clone() };
        let author = Author { session_id: Some(self.context.session_id.clone()), ..Author::default() };
        let shortened = off_thread(move || {
            let shortened = pipeline.process_or_report(&result, &recipient);
            shortened.savings.iter().chain(&image_savings).for_each(|saving| ledger.record(saving, &author));
            shortened
        })
        .await;
        if let Subject::Read(read) = shortened.subject {
            *self.last_read.lock() = Some(read);
        }
        Some(GuestResult { text: shortened.text, images, failed: failed || shortened.failed })
    }

    /// Ends the jobs that are still running.
    pub async fn close(&self) {
        self.context.jobs.lock().await.kill_all().await;
    }

    async fn run(&self, tool: &Tool, arguments: Arguments, stop: CancellationToken) -> Result<ToolOutput> {
        let call = tool.parse(arguments)?;
        let (access, root) = (call.access(), &self.config.project_root);
        if access
            .each()
            .iter()
            .any(|one| matches!(one, Access::Read(path) if !files::real_path(path).starts_with(root)))
        {
            return Err(Error::denied(format!("refused: {} is outside the project, {}", call.title(), root.display())));
        }
        access.each().iter().try_for_each(|one| check_unattended(&self.config, one))?;
        let output = call.run(CallContext { stop, ..self.context.clone() }).await;
        if !access.only_reads() {
            // They are kept for an observer, and there is none here.
            self.context.jobs.lock().await.take_ended();
        }
        output
    }
}
