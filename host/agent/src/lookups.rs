//! The commands that only look. They need no conversation, so they can be answered while a goal runs.

use std::sync::Arc;

use pando_base::{Secrets, text};
use pando_goal::{GoalRunner, Review};
use pando_instructions::Library;
use pando_plugin::{Kind, Origin, PluginEntry, Registry};
use pando_protocol::Event;
use pando_protocol::goal::Goal;
use pando_workspace::journal::{Binaries, Scope, Selection};

/// Its methods block.
#[derive(Clone)]
pub(crate) struct Lookups {
    pub review: Review,
    pub library: Library,
    plugins: Arc<Registry>,
    secrets: Secrets,
}

impl Lookups {
    pub(crate) fn new(goals: &GoalRunner) -> Self {
        let library = Library::new(goals.config.clone(), goals.gate.clone(), goals.notices.clone());
        Self { review: goals.review(), library, plugins: goals.plugins.clone(), secrets: goals.secrets.clone() }
    }

    /// The changes of `goal`, or without one those of the whole conversation.
    pub(crate) fn diff(&self, conversation_id: &str, goal: Option<Goal>) -> Event {
        let all = Selection::default();
        let diffs = match goal {
            Some(goal) => self.review.diff(&goal, &all, Binaries::Decoded),
            None => self.review.journal.diff(Scope::Conversation(conversation_id), &all, Binaries::Decoded),
        };
        match diffs.map(|diffs| diffs.into_iter().map(|diff| diff.patch).collect::<String>()) {
            Ok(patch) if patch.is_empty() => Event::Info("No file has been edited.".to_owned()),
            Ok(patch) => Event::Diff(self.secrets.redact(&patch)),
            Err(error) => Event::Info(error.to_string()),
        }
    }

    pub(crate) fn plugins(&self) -> Event {
        let plugins = self.plugins.current();
        let chain = |(kind, heading): (Kind, &str)| {
            let name = |entry: &PluginEntry| match entry.origin {
                Origin::Default => entry.name().to_owned(),
                _ => format!("{} ({})", entry.name(), entry.source.label),
            };
            format!("{heading}: {}", plugins.chain(kind).map(name).collect::<Vec<_>>().join(", "))
        };
        let kinds = [
            (Kind::Evaluator, "Evaluators"),
            (Kind::Read, "Read strategies"),
            (Kind::Filter, "Filters"),
            (Kind::Commands, "Facts about commands"),
            (Kind::Checks, "Facts about checks"),
        ];
        let chains = kinds.map(chain);
        let failures = plugins
            .failures
            .iter()
            .map(|failure| format!("Not loaded: {}", text::brief(&failure.error.to_string(), 300)));
        Event::Info(chains.into_iter().chain(failures).collect::<Vec<_>>().join("\n"))
    }
}
