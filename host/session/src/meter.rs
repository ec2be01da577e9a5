//! Counts what a conversation uses and saves, for the ledger, the limits and the status bar.

use std::sync::Arc;

use pando_ledger::{Author, Ledger, Saving, SavingSource, Usage};
use pando_protocol::model::{ModelInfo, Reply};
use pando_protocol::{Event, Totals};

use crate::blocking::WriteQueue;
use crate::shared::SharedAgentState;
use crate::{Limits, Link, Stop};

/// Its counts start when this process takes the conversation up.
pub struct Meter {
    ledger: Ledger,
    author: Author,
    writes: WriteQueue,
    shared: Arc<SharedAgentState>,
    link: Arc<Link>,
    saved: i64,
}

impl Meter {
    pub(crate) fn new(
        session_id: &str,
        ledger: Ledger,
        writes: WriteQueue,
        shared: Arc<SharedAgentState>,
        link: Arc<Link>,
    ) -> Self {
        let author = Author { session_id: Some(session_id.to_owned()), ..Author::default() };
        Self { ledger, author, writes, shared, link, saved: 0 }
    }

    pub(crate) fn switch(&mut self, ledger: Ledger, model: &ModelInfo) {
        self.ledger = ledger;
        self.author.model = Some(model.name.clone());
        self.author.prices = model.prices;
    }

    /// Another that adds to the same use and cost.
    pub(crate) fn for_model(&self, model: &ModelInfo) -> Self {
        let Self { ledger, author, writes, shared, link, .. } = self;
        let author = Author { model: Some(model.name.clone()), prices: model.prices, ..author.clone() };
        Self {
            ledger: ledger.clone(),
            author,
            writes: writes.clone(),
            shared: shared.clone(),
            link: link.clone(),
            saved: 0,
        }
    }

    /// With its sub-agents.
    pub fn used(&self) -> Usage {
        *self.shared.used.lock()
    }

    /// The same and its cost, for another thread to ask.
    pub fn watch_usage(&self) -> impl Fn() -> (Usage, f64) + Send + use<> {
        let shared = self.shared.clone();
        move || (*shared.used.lock(), *shared.spent.lock())
    }

    /// In USD, if the model's prices are known.
    pub fn cost(&self) -> Option<f64> {
        self.author.prices.map(|_| *self.shared.spent.lock())
    }

    /// Fails if a limit of tokens or cost has been reached.
    pub fn check(&self, limits: &Limits) -> Result<(), Stop> {
        if limits.tokens.is_some_and(|most| self.used().total() >= most) {
            Err(Stop::Tokens)
        } else if limits.cost.zip(self.cost()).is_some_and(|(most, cost)| cost >= most) {
            Err(Stop::Cost)
        } else {
            Ok(())
        }
    }

    pub fn saved(&self) -> i64 {
        self.saved
    }

    pub fn record(&mut self, saving: Saving) {
        let (ledger, author, row) = (self.ledger.clone(), self.author.clone(), saving.clone());
        self.writes.push(move || ledger.record(&row, &author));
        if saving.source != SavingSource::Unfiltered {
            self.saved += saving.saved();
            self.link.emit(Event::Saved(saving));
        }
    }

    pub(crate) fn record_usage(&mut self, reply: &Reply) {
        *self.shared.used.lock() += reply.usage;
        *self.shared.spent.lock() += self.author.prices.map_or(0.0, |prices| prices.of(&reply.usage));
        if !reply.usage_is_estimate {
            let (ledger, author, usage) = (self.ledger.clone(), self.author.clone(), reply.usage);
            self.writes.push(move || ledger.record_usage(&usage, &author));
        }
    }

    pub(crate) fn report(&self, context_tokens: usize, context_window: usize) {
        let model = self.author.model.clone().unwrap_or_default();
        let totals =
            Totals { model, context_tokens, context_window, used: self.used(), saved: self.saved, cost: self.cost() };
        self.link.emit(Event::Totals(totals));
    }
}
