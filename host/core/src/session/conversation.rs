//! The state of one conversation, and its record in the store.

use std::collections::HashMap;
use std::sync::Arc;

use pando_base::{Error, Result};
use pando_ledger::{Author, Saving, Source, Usage};
use pando_shell::Sandbox;
use parking_lot::Mutex;

use super::agents::{Agents, Family, Parent};
use super::edits::Edits;
use super::{Attachment, Event, Link, Mode, Options, Resume, Totals, prompt};
use crate::discovery::{self, Toolbox};
use crate::goal::{self, Goal, Witness};
use crate::history::{Epoch, History, Item, Subject, ToolResult};
use crate::provider::{Model, Reply};
use crate::store::{self, SessionLock};
use crate::tools::Context;
use crate::{Host, read};

pub(crate) struct Conversation {
    pub id: String,
    pub host: Arc<Host>,
    pub link: Arc<Link>,
    pub model: Arc<dyn Model>,
    pub tools: Arc<Context>,
    /// Gathers evidence while a goal runs.
    pub witness: Option<Witness>,
    /// Since this process took the conversation up.
    pub saved: i64,
    pub edits: Edits,
    /// Images for the next prompt.
    pub(super) attached: Vec<Attachment>,
    /// The goals that it had when it was opened, oldest first, until they are replayed.
    pub(super) past_goals: Vec<Goal>,
    /// The model was last told that it is in plan mode.
    pub(super) told_of_plan: bool,
    pub(super) options: Options,
    pub(super) history: History,
    pub(super) toolbox: Arc<Toolbox>,
    /// The model's context window, or less once the provider has said so.
    pub(super) window: usize,
    /// After one failure, only the provider's own error starts another compaction.
    pub(super) compaction_failed: bool,
    /// False after a failed write, so that the stored log has no hole.
    is_stored: bool,
    /// It has yet to wait for the MCP servers.
    is_new: bool,
    _lock: Option<SessionLock>,
}

impl Conversation {
    pub(super) fn open(
        host: Arc<Host>,
        model: Arc<dyn Model>,
        options: Options,
        link: Arc<Link>,
        family: Arc<Family>,
        depth: u32,
    ) -> Result<Self> {
        read::check_default_mode(&host)?;
        host.store.ensure_not_newer()?;
        let sandbox = host.config.start_sandbox()?;
        let id = match &options.resume {
            Resume::Nothing => store::new_id(),
            Resume::Latest => host.store.latest_session(&host.config.places.cwd)?,
            Resume::Id(id) => host.store.session(id)?,
        };
        let mut history = History::default();
        // Before the lock, whose absence is how a goal is known to have been killed.
        let past_goals = match options.attended && options.resume != Resume::Nothing {
            true => host.or_warn(goal::stored::of_conversation(&host, &id)).unwrap_or_default(),
            false => Vec::new(),
        };
        *link.goal.lock() = past_goals.last().cloned();
        let lock = match host.or_warn(host.store.lock(&id)) {
            Some(None) => {
                return Err(Error::busy(format!(
                    "the conversation {id} is running in another pando; stop that one first"
                )));
            }
            lock => lock.flatten(),
        };
        if options.resume != Resume::Nothing {
            host.store.items(&id)?.into_iter().for_each(|item| history.push(item));
        }
        let told_of_plan = super::turn::was_told_of_plan(&history);
        if told_of_plan && options.attended {
            *link.mode.lock() = Mode::Plan;
        }
        let parent = Parent { depth, model: model.clone(), options: options.clone(), link: link.clone() };
        let tools = Arc::new(Context {
            session_id: id.clone(),
            agents: Agents { family, tasks: Mutex::default(), parent: Some(parent) },
            hidden_variables: host.config.variables_with_key_of(model.info().account()),
            watcher: options.attended.then(|| link.clone()),
            host: host.clone(),
            sandbox,
            jobs: Default::default(),
            seen: Mutex::new(files_seen(&history)),
        });
        Ok(Self {
            id,
            link,
            tools,
            options,
            history,
            witness: None,
            saved: 0,
            edits: Edits::default(),
            attached: Vec::new(),
            past_goals,
            told_of_plan,
            toolbox: Toolbox::now(&host),
            window: window(&host, &*model),
            compaction_failed: false,
            is_stored: true,
            is_new: true,
            _lock: lock,
            host,
            model,
        })
    }

    /// Goes on with another config or model. Sub-agents that are running end with the old ones.
    pub(super) async fn switch(&mut self, host: Arc<Host>, model: Arc<dyn Model>, sandbox: Sandbox) {
        let old = self.tools.clone();
        let parent = old.agents.parent.clone().map(|parent| Parent { model: model.clone(), ..parent });
        let jobs = std::mem::take(&mut *old.jobs.lock().await);
        self.tools = Arc::new(Context {
            session_id: self.id.clone(),
            agents: Agents {
                family: old.agents.family.clone(),
                tasks: Mutex::new(old.agents.tasks.lock().clone()),
                parent,
            },
            hidden_variables: host.config.variables_with_key_of(model.info().account()),
            watcher: old.watcher.clone(),
            host: host.clone(),
            sandbox,
            jobs: jobs.into(),
            seen: Mutex::new(old.seen.lock().clone()),
        });
        (self.toolbox, self.window) = (Toolbox::now(&host), window(&host, &*model));
        (self.host, self.model, self.is_new, self.compaction_failed) = (host, model, true, false);
        // The old host's MCP servers end first, as two of one server may not get along.
        drop(old);
        self.link.take_up(&self.host);
        self.report_totals();
    }

    /// Takes in what the MCP servers have changed.
    pub(super) fn refresh_toolbox(&mut self) {
        if self.host.servers.as_ref().is_some_and(|servers| servers.version() != self.toolbox.version) {
            self.toolbox = Toolbox::now(&self.host);
        }
    }

    /// Gives a result to every call that a crash left without one.
    pub(crate) fn prepare(&mut self) {
        for call in self.history.unanswered() {
            let text = "Error: Pando stopped before this call had a result. It may or may not have run.".to_owned();
            self.append(Item::ToolResult(ToolResult { call_id: call.id, text, failed: true, ..ToolResult::default() }));
        }
    }

    /// Starts an epoch unless this model has one. Its tools are those that are there by now.
    pub(crate) async fn ensure_epoch(&mut self, stop: &tokio_util::sync::CancellationToken) {
        self.prepare();
        let (host, model) = (self.host.clone(), self.model.info().name.clone());
        if std::mem::take(&mut self.is_new) {
            stop.run_until_cancelled(discovery::wait_for_servers(&host)).await;
        }
        self.refresh_toolbox();
        if self.history.epoch().is_some_and(|epoch| epoch.model == model) {
            return;
        }
        let toolbox = self.toolbox.clone();
        let (tools, held) = toolbox.specs(&host);
        if let Some(search) = tools.last().filter(|_| !held.is_empty()) {
            self.record(Saving::new(
                Source::Discovery,
                held.into_iter().map(discovery::cost).sum(),
                discovery::cost(search),
            ));
        }
        self.append(Item::Epoch(Epoch { model, system: prompt::system(&host), tools }));
    }

    /// Ends its sub-agents and its jobs.
    pub(crate) async fn end_background(&self) {
        self.tools.agents.end_all().await;
        self.tools.jobs.lock().await.kill_all().await;
    }

    /// With its sub-agents, since this process took the conversation up.
    pub(crate) fn used(&self) -> Usage {
        *self.tools.agents.family.used.lock()
    }

    pub(super) fn append(&mut self, item: Item) {
        if self.is_stored {
            let stored =
                self.host.store.append_item(&self.id, &self.host.config.places.cwd, self.history.items().len(), &item);
            self.is_stored = self.host.or_warn(stored).is_some();
        }
        self.history.push(item);
    }

    pub(super) fn say(&mut self, text: &str, by_person: bool) {
        self.append(Item::User { text: self.host.secrets.redact(text), by_person, images: Vec::new() });
    }

    pub(crate) fn record(&mut self, saving: Saving) {
        self.host.record(&saving, self.author());
        if saving.source != Source::Unfiltered {
            self.saved += saving.saved();
            self.link.emit(Event::Saved(saving));
        }
    }

    pub(super) fn record_usage(&mut self, reply: &Reply) {
        let family = &self.tools.agents.family;
        *family.used.lock() += reply.usage;
        *family.spent.lock() += self.model.info().prices.map_or(0.0, |prices| prices.of(&reply.usage));
        if !reply.usage_is_estimate {
            self.host.record_usage(&reply.usage, self.author());
        }
    }

    /// In USD, if the model's prices are known.
    pub(crate) fn cost(&self) -> Option<f64> {
        self.model.info().prices.map(|_| *self.tools.agents.family.spent.lock())
    }

    pub(super) fn report_totals(&self) {
        let (model, context_tokens) = (self.model.info().name.clone(), self.history.size());
        self.link.emit(Event::Totals(Totals {
            model,
            context_tokens,
            context_window: self.window,
            used: self.used(),
            saved: self.saved,
            cost: self.cost(),
        }));
    }

    fn author(&self) -> Author<'_> {
        Author { session_id: Some(&self.id), model: Some(&self.model.info().name), prices: self.model.info().prices }
    }
}

fn window(host: &Host, model: &dyn Model) -> usize {
    host.config.agent.context_window.unwrap_or(model.info().context_window)
}

fn files_seen(history: &History) -> HashMap<String, String> {
    let mut seen = HashMap::new();
    for item in history.items() {
        match item {
            Item::ToolResult(ToolResult { subject: Subject::Read(read), .. }) => read.note_in(&mut seen),
            Item::ToolResult(ToolResult { subject: Subject::Edit { path, file_hash: Some(hash) }, .. }) => {
                drop(seen.insert(path.clone(), hash.clone()))
            }
            _ => {}
        }
    }
    seen
}
