//! Pando's tools for another agent, which asks its own person for permission.
//!
//! Pando cannot see what that agent's context still holds, so nothing is deduplicated or masked.

use std::sync::Arc;

use pando_base::{Error, Result, files, tokens};
use pando_ledger::{Author, Saving, Source};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::{Access, Context, Output, Tool, bash, code, recall, stats, view};
use crate::history::{Read, Subject};
use crate::provider::{Image, ToolSpec};
use crate::{Host, discovery, read, session, store};

pub struct GuestTools {
    context: Arc<Context>,
    /// Each with whether it only reads.
    tools: Vec<(Tool, bool)>,
    /// The last read, if it was shortened.
    shortened: Mutex<Option<Read>>,
}

pub struct GuestResult {
    pub text: String,
    pub images: Vec<Image>,
    pub failed: bool,
}

impl GuestTools {
    pub fn new(host: Arc<Host>, runs_commands: bool) -> Result<Self> {
        let root = &host.config.project_root;
        if host.config.places.is_too_wide(root) {
            return Err(Error::limit(format!("{} is too wide to offer; name a project with --cwd", root.display())));
        }
        read::check_default_mode(&host)?;
        let readers = [view::tool(), recall::tool(), stats::tool()].into_iter().chain(code::tools());
        let runners = [bash::bash(), bash::job()].into_iter().filter(|_| runs_commands);
        let context = Context {
            session_id: store::new_id(),
            agents: Default::default(),
            sandbox: host.config.start_sandbox()?,
            hidden_variables: Vec::new(),
            watcher: None,
            jobs: Default::default(),
            seen: Mutex::default(),
            host,
        };
        let tools = readers.map(|tool| (tool, true)).chain(runners.map(|tool| (tool, false))).collect();
        Ok(Self { context: Arc::new(context), tools, shortened: Mutex::default() })
    }

    /// Each with whether it only reads.
    pub fn specs(&self) -> impl Iterator<Item = (&ToolSpec, bool)> {
        self.tools.iter().map(|(tool, only_reads)| (&tool.spec, *only_reads))
    }

    /// `None` if there is no such tool.
    pub async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        stop: CancellationToken,
    ) -> Option<GuestResult> {
        let (tool, _) = self.tools.iter().find(|(tool, _)| tool.spec.name == name)?;
        let output = self.run(tool, arguments, stop).await.unwrap_or_else(Output::from);
        let (host, author) =
            (&self.context.host, Author { session_id: Some(&self.context.session_id), ..Author::default() });
        self.bounce(&output).iter().chain(&output.saving).for_each(|saving| host.record(saving, author));
        let hint = output.about.and_then(|path| host.related_files_hint(&path)).unwrap_or_default();
        Some(GuestResult { text: output.text + &hint, images: output.images, failed: output.failed })
    }

    /// Ends the jobs that are still running.
    pub async fn close(&self) {
        self.context.jobs.lock().await.kill_all().await;
    }

    async fn run(&self, tool: &Tool, arguments: Map<String, Value>, stop: CancellationToken) -> Result<Output> {
        let (context, host) = (&self.context, &self.context.host);
        let call = tool.parse(arguments).map_err(|problem| discovery::wrong_arguments(&tool.spec, &problem))?;
        let (access, root) = (call.access(context), &host.config.project_root);
        if matches!(&access, Access::Read(path) if !files::real_path(path).starts_with(root)) {
            return Err(Error::denied(format!("refused: {} is outside the project, {}", call.title(), root.display())));
        }
        if let Some(reason) = session::forbidden(host, &access, true) {
            return Err(Error::denied(format!("refused: {reason}")));
        }
        let output = call.run(context.clone(), stop).await;
        if !access.only_reads() {
            // They are kept as evidence, which only a goal has a use for.
            context.jobs.lock().await.take_ended(&host.secrets);
        }
        output
    }

    /// What a full read costs that follows a shortened one of the same file at once.
    fn bounce(&self, output: &Output) -> Option<Saving> {
        let Subject::Read(read) = &output.subject else { return None };
        let before = std::mem::replace(&mut *self.shortened.lock(), (read.mode != read::FULL).then(|| read.clone()))?;
        (before.path == read.path && read.is_whole_file())
            .then(|| Saving::new(Source::Bounce, 0, tokens::count(&output.text)).detail(&read.path))
    }
}
