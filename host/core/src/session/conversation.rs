//! The state of one conversation, and its record in the store.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::edits::Edits;
use super::{Event, Link, Options, Resume, Totals, permission, prompt};
use crate::goal::Witness;
use crate::history::{Epoch, History, Item, Subject, ToolResult};
use crate::ledger::{Author, Saving, Source};
use crate::provider::{Model, Reply, Usage};
use crate::rules::Rule;
use crate::shell::Sandbox;
use crate::store::{self, SessionLock};
use crate::tools::{Context, Toolbox};
use crate::{Error, Host, Result, read};

pub(crate) struct Conversation {
    pub id: String,
    pub host: Arc<Host>,
    pub link: Arc<Link>,
    pub model: Arc<dyn Model>,
    pub tools: Arc<Context>,
    /// Gathers evidence while a goal runs.
    pub witness: Option<Witness>,
    /// Since this process took the conversation up.
    pub used: Usage,
    pub saved: i64,
    pub edits: Edits,
    /// What the person has allowed beyond the config.
    pub(super) approved: Vec<Rule>,
    /// Image files for the next prompt.
    pub(super) attached: Vec<PathBuf>,
    /// The model was last told that it is in plan mode.
    pub(super) told_of_plan: bool,
    pub(super) options: Options,
    pub(super) history: History,
    pub(super) toolbox: Toolbox,
    /// The model's context window, or less once the provider has said so.
    pub(super) window: usize,
    /// After one failure, only the provider's own error starts another compaction.
    pub(super) compaction_failed: bool,
    pub(super) questions_asked: u64,
    /// False after a failed write, so that the stored log has no hole.
    is_stored: bool,
    _lock: Option<SessionLock>,
}

impl Conversation {
    pub(super) fn open(host: Arc<Host>, model: Arc<dyn Model>, options: Options, link: Arc<Link>) -> Result<Self> {
        read::check_default_mode(&host)?;
        host.store.ensure_not_newer()?;
        let sandbox = Sandbox::new(&host.config)?;
        let id = match &options.resume {
            Resume::Nothing => store::new_id(),
            Resume::Latest => host.store.latest_session(&host.config.places.cwd)?,
            Resume::Id(id) => host.store.session(id)?,
        };
        let mut history = History::default();
        let lock = match host.or_warn(host.store.lock(&id)) {
            Some(None) => {
                return Err(Error::new(format!(
                    "the conversation {id} is running in another pando; stop that one first"
                )));
            }
            lock => lock.flatten(),
        };
        if options.resume != Resume::Nothing {
            host.store.items(&id)?.into_iter().for_each(|item| history.push(item));
        }
        let key = host
            .config
            .accounts
            .iter()
            .find(|account| account.id == model.info().account())
            .and_then(|account| account.api_key.clone());
        let (watcher, told_of_plan) = (options.attended.then(|| link.clone()), super::turn::was_told_of_plan(&history));
        let tools = Arc::new(Context {
            key,
            watcher,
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
            used: Usage::default(),
            saved: 0,
            edits: Edits::default(),
            approved: permission::remembered(&host.config),
            attached: Vec::new(),
            told_of_plan,
            toolbox: Toolbox::new(),
            window: host.config.agent.context_window.unwrap_or(model.info().context_window),
            compaction_failed: false,
            questions_asked: 0,
            is_stored: true,
            _lock: lock,
            host,
            model,
        })
    }

    /// Makes the log fit to be sent: every call has a result, and the epoch is this model's.
    pub(crate) fn prepare(&mut self) {
        for call in self.history.unanswered() {
            let text = "Error: Pando stopped before this call had a result. It may or may not have run.".to_owned();
            self.append(Item::ToolResult(ToolResult { call_id: call.id, text, failed: true, ..ToolResult::default() }));
        }
        let model = &self.model.info().name;
        if self.history.epoch().is_none_or(|epoch| epoch.model != *model) {
            self.append(Item::Epoch(Epoch {
                model: model.clone(),
                system: prompt::system(&self.host),
                tools: self.toolbox.specs(),
            }));
        }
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
        self.used += reply.usage;
        if !reply.usage_is_estimate {
            self.host.record_usage(&reply.usage, self.author());
        }
    }

    /// In USD, if the model's prices are known.
    pub(crate) fn cost(&self) -> Option<f64> {
        self.model.info().prices.map(|prices| prices.of(&self.used))
    }

    pub(super) fn report_totals(&self) {
        let (model, context_tokens) = (self.model.info().name.clone(), self.history.size());
        self.link.emit(Event::Totals(Totals {
            model,
            context_tokens,
            context_window: self.window,
            used: self.used,
            saved: self.saved,
            cost: self.cost(),
        }));
    }

    fn author(&self) -> Author<'_> {
        Author { session_id: Some(&self.id), model: Some(&self.model.info().name), prices: self.model.info().prices }
    }
}

fn files_seen(history: &History) -> HashMap<String, String> {
    let seen = history.items().iter().filter_map(|item| match item {
        Item::ToolResult(ToolResult { subject: Subject::Read(read), .. }) => {
            Some((read.path.clone(), read.file_hash.clone()))
        }
        Item::ToolResult(ToolResult { subject: Subject::Edit { path, file_hash }, .. }) => {
            Some((path.clone(), file_hash.clone()?))
        }
        _ => None,
    });
    seen.collect()
}
