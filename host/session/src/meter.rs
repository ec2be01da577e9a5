//! Counts what a conversation uses and saves, for the ledger, the limits and the status bar.

use std::sync::Arc;

use pando_ledger::{Author, Estimate, Ledger, LeftOut, Part, Prices, Saving, SavingSource, Usage};
use pando_protocol::chart::Chart;
use pando_protocol::model::{ModelInfo, Reply};
use pando_protocol::{Event, Totals};

use crate::blocking::WriteQueue;
use crate::estimate::{self, Step, Unsent};
use crate::history::History;
use crate::history::record::Spent;
use crate::shared::SharedAgentState;
use crate::{Limits, Link, Stop, charts};

pub struct Meter {
    ledger: Ledger,
    author: Author,
    model: ModelInfo,
    writes: WriteQueue,
    shared: Arc<SharedAgentState>,
    link: Arc<Link>,
    saved: i64,
    unsent: Unsent,
}

impl Meter {
    pub(crate) fn new(
        session_id: &str,
        model: ModelInfo,
        ledger: Ledger,
        writes: WriteQueue,
        shared: Arc<SharedAgentState>,
        link: Arc<Link>,
    ) -> Self {
        let first = shared.session_id.get_or_init(|| session_id.to_owned());
        let parent_session_id = (first != session_id).then(|| first.clone());
        let author = Author { session_id: Some(session_id.to_owned()), parent_session_id, ..Author::default() };
        let mut meter =
            Self { ledger, author, model: model.clone(), writes, shared, link, saved: 0, unsent: Unsent::default() };
        meter.set_model(model);
        meter
    }

    pub(crate) fn set_ledger(&mut self, ledger: Ledger) {
        self.ledger = ledger;
    }

    pub(crate) fn set_model(&mut self, model: ModelInfo) {
        self.author.model = Some(model.name.clone());
        self.author.prices = model.prices;
        self.model = model;
    }

    /// Another that adds to the same use and cost.
    pub(crate) fn for_model(&self, model: ModelInfo) -> Self {
        let Self { ledger, author, writes, shared, link, .. } = self;
        let id = author.session_id.as_deref().unwrap_or_default();
        Self::new(id, model, ledger.clone(), writes.clone(), shared.clone(), link.clone())
    }

    pub(crate) fn snapshot(&self) -> Spent {
        Spent { bill: self.shared.bill.lock().clone(), saved: self.saved }
    }

    /// Counts on from what an earlier process spent.
    pub(crate) fn restore(&mut self, Spent { bill, saved }: Spent) {
        (*self.shared.bill.lock(), self.saved) = (bill, saved);
    }

    /// What was cut since the last request will never be sent.
    pub(crate) fn forget_unsent(&mut self) {
        self.unsent = Unsent::default();
    }

    /// Gives the answer to `/cost`, on any thread.
    pub fn watch_cost(&self) -> impl Fn() -> Chart + Send + Sync + use<> {
        let shared = self.shared.clone();
        move || charts::cost(&shared.bill.lock())
    }

    /// With its sub-agents.
    pub fn used(&self) -> Usage {
        self.shared.bill.lock().tokens
    }

    /// The same and its cost, for another thread to ask.
    pub fn watch_usage(&self) -> impl Fn() -> (Usage, Option<f64>) + Send + use<> {
        let (shared, has_prices) = (self.shared.clone(), self.model.prices.is_some());
        move || {
            let bill = shared.bill.lock();
            (bill.tokens, (has_prices || bill.requests > 0 && bill.priced == bill.requests).then_some(bill.cost.usd))
        }
    }

    /// In USD, with what other models have cost.
    pub fn spent(&self) -> f64 {
        self.shared.bill.lock().cost.usd
    }

    /// The same, if the model's prices are known or the provider says what it bills.
    pub fn cost(&self) -> Option<f64> {
        self.watch_usage()().1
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

    /// Tokens cut, each counted once.
    pub fn saved(&self) -> i64 {
        self.saved
    }

    pub fn record(&mut self, saving: Saving) {
        let (ledger, author, row) = (self.ledger.clone(), self.author.clone(), saving.clone());
        self.writes.push(move || ledger.record(&row, &author));
        if saving.source != SavingSource::Unfiltered {
            self.saved += saving.saved();
            self.unsent.add(&saving);
            self.link.emit(Event::Saved(saving));
        }
    }

    /// For the request that `history` has just made. Gives what that left out, to be stored with the reply.
    pub(crate) fn record_step(&mut self, reply: &Reply, history: &History, window: usize) -> LeftOut {
        let unsent = std::mem::take(&mut self.unsent);
        let (estimate, left_out) =
            Step::new(history, unsent, reply.usage, self.relative_prices(reply)).estimate(window);
        self.record_usage(reply, estimate);
        left_out
    }

    pub(crate) fn record_summary(&mut self, reply: &Reply) {
        self.unsent.summary_request = reply.usage;
        self.record_usage(reply, estimate::of_summary(&reply.usage, &self.relative_prices(reply)));
    }

    pub(crate) fn record_aside(&self, reply: &Reply, part: Part) {
        self.record_usage(reply, Estimate::all_spent_on(part, self.relative_prices(reply).weigh(&reply.usage)));
    }

    fn relative_prices(&self, reply: &Reply) -> Prices {
        Prices::relative(self.model.prices_at(reply.usage.input()))
    }

    fn record_usage(&self, reply: &Reply, estimate: Estimate) {
        let usd = self.model.cost_of(reply);
        self.shared.bill.lock().add_request(reply.usage, usd, Some(&estimate));
        if !reply.usage_is_estimate {
            let (ledger, author, usage) = (self.ledger.clone(), self.author.clone(), reply.usage);
            self.writes.push(move || ledger.record_usage(&usage, usd, &estimate, &author));
        }
    }

    pub(crate) fn report(&self, context_tokens: usize, context_window: usize) {
        let percent_saved = self.shared.bill.lock().percent_saved().unwrap_or(0.0);
        self.link.emit(Event::Totals(Totals {
            model: self.model.name.clone(),
            effort: self.shared.effort.lock().clone(),
            context_tokens,
            context_window,
            used: self.used(),
            saved: self.saved,
            percent_saved,
            cost: self.cost(),
        }));
    }
}
