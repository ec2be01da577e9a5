//! Estimates what a request would have cost without Pando, and where its cost went.
//!
//! The comparison is with the same conversation, sent whole until the window is full. `docs/savings.md` gives the method
//! and its limits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use pando_base::tokens;
use pando_ledger::{Effect, Estimate, LeftOut, Part, Prices, Saving, SavingSource, Usage};
use pando_protocol::model::{Message, Reply, Request};
use pando_shorten::Subject;

use crate::history::compaction::{FULL, KEPT};
use crate::history::{History, Item, ToolResult, UserMessage, compaction, size_of, size_of_request};

/// What was cut or fetched back since the last request, in tokens.
#[derive(Default)]
pub(crate) struct Unsent {
    /// Tool definitions that a new prefix holds back.
    held_back: i64,
    /// Cut from new results, which no cache could have held.
    cut: i64,
    /// Masked or compacted, which the cache did hold.
    removed: i64,
    fetched_back: i64,
    fetches: usize,
    /// What the last request for a summary used.
    pub summary_request: Usage,
}

impl Unsent {
    pub(crate) fn add(&mut self, saving: &Saving) {
        match saving.source {
            SavingSource::Mask => self.removed += saving.saved(),
            // Its row includes the request for the summary, which is debited once and not with every later request.
            SavingSource::Compaction => self.removed += saving.saved() + self.summary_request.total() as i64,
            SavingSource::Discovery if saving.baseline > 0 => self.held_back = saving.saved(),
            _ if saving.baseline == 0 => self.add_fetch(saving.actual),
            _ => self.cut += saving.saved(),
        }
    }

    fn add_fetch(&mut self, tokens: usize) {
        self.fetched_back += tokens as i64;
        self.fetches += 1;
    }
}

/// A request of the conversation that has just been answered. Its reply is not in `history` yet.
pub(crate) struct Step<'a> {
    history: &'a History,
    usage: Usage,
    /// Relative to that of a fresh input token.
    prices: Prices,
    /// The reply before it, and the items since.
    last: &'a Reply,
    new_items: &'a [Item],
    prefix_size: usize,
    unsent: Unsent,
}

/// How much more a request would have used and cost without Pando.
struct Difference {
    tokens: i64,
    costs: Vec<(Effect, f64)>,
}

impl<'a> Step<'a> {
    pub(crate) fn new(history: &'a History, unsent: Unsent, usage: Usage, prices: Prices) -> Self {
        static NO_REPLY: LazyLock<Reply> = LazyLock::new(Reply::default);
        let items = history.items();
        let last = items.iter().enumerate().rev().find_map(|(position, item)| match item {
            Item::Reply(reply) => Some((reply, &items[position + 1..])),
            _ => None,
        });
        let (last, new_items) = last.unwrap_or((&NO_REPLY, items));
        let (system, tools) = history.epoch().map_or(("", &[][..]), |epoch| (&epoch.system, &epoch.tools));
        let prefix_size = size_of_request(&Request { system, tools, ..Request::default() });
        let mut step = Self { history, usage, prices, last, new_items, prefix_size, unsent };
        for item in new_items {
            if let Item::ToolResult(result) = item
                && is_read_again(history, result)
            {
                step.unsent.add_fetch(tokens::estimate(result.text.len()));
            }
        }
        if step.only_fetched() {
            step.unsent.fetched_back += size_of(&Message::Assistant(last)) as i64;
        }
        // An earlier process rewrote the history. It removed at least as much as the request has shrunk by.
        if step.was_rewritten() && step.unsent.removed == 0 {
            step.unsent.removed = last.usage.input().saturating_sub(usage.input()) as i64;
        }
        step
    }

    /// Its row in the ledger, and what it left out, which the next step builds on.
    pub(crate) fn estimate(&self, window: usize) -> (Estimate, LeftOut) {
        let (before, unsent) = (self.last.left_out, &self.unsent);
        let left_out = LeftOut {
            of_tools: if self.has_new_prefix() { unsent.held_back } else { before.of_tools },
            of_messages: before.of_messages + unsent.cut + unsent.removed,
            fetched_back: before.fetched_back + unsent.fetched_back,
        };
        // So many tools that they leave no room for work would never have been sent.
        let most_tools = ((FULL - 2.0 * KEPT) * window as f64) as i64;
        let left_out = LeftOut { of_tools: left_out.of_tools.min(most_tools), ..left_out };
        let room = ((FULL * window as f64) as i64 - self.input()).max(left_out.of_tools);
        let (difference, left_out) = if self.only_fetched() {
            (self.against_no_request(), left_out)
        } else if left_out.net() > room || self.had_to_compact(window) {
            self.against_a_compaction(left_out.of_tools, window)
        } else {
            (self.against_the_whole(left_out), left_out)
        };
        let costs = difference.costs.into_iter().map(|(effect, cost)| (effect, cost.round() as i32));
        let saved = costs.filter(|(_, cost)| *cost != 0).collect();
        (Estimate { saved_tokens: difference.tokens as i32, saved, spent: self.spent_by_part() }, left_out)
    }

    /// The usual case: the request would have been longer, and would have extended the one before it.
    fn against_the_whole(&self, left_out: LeftOut) -> Difference {
        let (old_price, new_price) = (self.old_price(), self.new_price());
        let cost = |all: i64, new: i64| (all - new) as f64 * old_price + new as f64 * new_price;
        let mut costs = vec![
            (Effect::LeftOut, cost(left_out.of_tools + left_out.of_messages, self.unsent.cut)),
            (Effect::FetchedBack, -cost(left_out.fetched_back, self.unsent.fetched_back)),
        ];
        if self.was_rewritten() {
            let kept = (self.last.usage.input() as i64 - self.unsent.removed).min(self.input());
            let cached_again = (kept - self.usage.cache_read as i64).max(0);
            costs.push((Effect::BrokenCaches, cached_again as f64 * (old_price - new_price)));
        }
        Difference { tokens: left_out.net(), costs }
    }

    /// A step that only fetched text back would not have been taken at all.
    fn against_no_request(&self) -> Difference {
        let extra = Usage { output: self.last.usage.output, ..self.usage };
        Difference { tokens: -(extra.total() as i64), costs: vec![(Effect::FetchedBack, -self.prices.weigh(&extra))] }
    }

    /// The whole conversation would have filled the window, and been compacted. That ends what was saved so far, and
    /// costs a summary and the cache.
    fn against_a_compaction(&self, of_tools: i64, window: usize) -> (Difference, LeftOut) {
        let mut left_out = LeftOut { of_tools, ..LeftOut::default() };
        let (mut summary, mut cached_again) = (self.unsent.summary_request, 0);
        // If this conversation was compacted too, the two are alike from here on.
        if !self.was_compacted() {
            let kept = (KEPT * window as f64) as usize;
            let end = compaction::kept_from(self.history, kept).unwrap_or(0);
            let transcript = tokens::estimate(compaction::brief_transcript(self.history, end).len()).min(window / 2);
            summary = Usage { fresh: transcript as u64, ..Usage::default() };
            left_out.of_messages = ((self.prefix_size + kept) as i64 - self.input()).min(0);
            cached_again = self.usage.cache_read as i64 + left_out.of_messages - self.prefix_size as i64;
        }
        let costs = vec![
            (Effect::LeftOut, left_out.net() as f64 * self.old_price()),
            (Effect::BrokenCaches, cached_again as f64 * (self.new_price() - self.old_price())),
            (Effect::Summaries, self.prices.weigh(&summary)),
        ];
        (Difference { tokens: left_out.net() + summary.total() as i64, costs }, left_out)
    }

    /// The price of a token that no earlier request held.
    fn new_price(&self) -> f64 {
        if self.usage.cache_write > 0 { self.prices.cache_write } else { self.prices.input }
    }

    /// The price of one that the last request held. Any sign of a working cache gives the lower price, which claims less.
    fn old_price(&self) -> f64 {
        let was_cached = self.last.usage.cache_read > 0 || self.last.usage.cache_write > 0;
        let is_cached = self.usage.cache_read > 0 || self.was_rewritten() && was_cached;
        if is_cached { self.prices.cache_read } else { self.new_price() }
    }

    /// Shares out the provider's counts by the size of each message. What the cache read is the start of the request.
    fn spent_by_part(&self) -> BTreeMap<Part, u32> {
        let Self { history, usage, prices, .. } = self;
        let mut pieces = vec![(Part::Prefix, self.prefix_size)];
        pieces.extend(history.summary().map(|summary| (Part::Summaries, tokens::estimate(summary.len()))));
        pieces.extend(history.messages().map(|(at, message)| (part_of(&history.items()[at]), size_of(&message))));
        let scale = usage.input() as f64 / pieces.iter().map(|(_, size)| size).sum::<usize>().max(1) as f64;
        let uncached = Usage { cache_read: 0, output: 0, ..*usage };
        let uncached_price = prices.weigh(&uncached) / uncached.input().max(1) as f64;

        let mut spent = BTreeMap::from([(Part::Output, usage.output as f64 * prices.output)]);
        let mut cache_left = usage.cache_read as f64;
        for (part, size) in pieces {
            let size = size as f64 * scale;
            let cached = size.min(cache_left);
            cache_left -= cached;
            *spent.entry(part).or_default() += cached * prices.cache_read + (size - cached) * uncached_price;
        }
        spent.into_iter().map(|(part, cost)| (part, cost.round() as u32)).filter(|(_, cost)| *cost > 0).collect()
    }

    fn input(&self) -> i64 {
        self.usage.input() as i64
    }

    /// Every call of the last reply fetched text back, and nothing else called for this request.
    fn only_fetched(&self) -> bool {
        (1..=self.unsent.fetches).contains(&self.last.calls.len())
            && !self.has_new(|item| matches!(item, Item::User(_)))
    }

    /// It was compacted with the window full, as that is measured before a request.
    fn had_to_compact(&self, window: usize) -> bool {
        let size = |item: &Item| match item {
            Item::User(UserMessage { text, .. }) | Item::ToolResult(ToolResult { text, .. }) => {
                tokens::estimate(text.len())
            }
            _ => 0,
        };
        let whole = self.last.usage.total() as i64 + self.new_items.iter().map(size).sum::<usize>() as i64;
        self.was_compacted() && (whole + self.last.left_out.net().max(0)) as f64 > FULL * window as f64
    }

    fn was_compacted(&self) -> bool {
        self.has_new(|item| matches!(item, Item::Compaction { .. }))
    }

    /// By Pando's choice. Another model would have broken the cache anyway.
    fn was_rewritten(&self) -> bool {
        !self.has_new_prefix() && self.has_new(|item| matches!(item, Item::Mask { .. } | Item::Compaction { .. }))
    }

    fn has_new_prefix(&self) -> bool {
        self.has_new(|item| matches!(item, Item::Epoch(_)))
    }

    fn has_new(&self, is_it: impl Fn(&Item) -> bool) -> bool {
        self.new_items.iter().any(is_it)
    }
}

/// A request for a summary counts wholly against the savings.
pub(crate) fn of_summary(usage: &Usage, prices: &Prices) -> Estimate {
    let cost = prices.weigh(usage);
    Estimate {
        saved_tokens: -(usage.total() as i32),
        saved: [(Effect::Summaries, -cost.round() as i32)].into(),
        ..Estimate::all_spent_on(Part::Summaries, cost)
    }
}

/// Whether this read brings back the very text of an earlier one that was masked.
fn is_read_again(history: &History, result: &ToolResult) -> bool {
    let [read] = result.subject.reads() else { return false };
    let is_same = |item: &Item| matches!(item, Item::ToolResult(earlier) if earlier.subject.reads().iter().any(|it| it.hash == read.hash));
    result.refers_to.is_empty()
        && history.messages().any(|(at, _)| is_same(&history.items()[at]) && history.visible(at).is_none())
}

fn part_of(item: &Item) -> Part {
    match item {
        Item::Reply(_) => Part::Replies,
        Item::ToolResult(ToolResult { subject: Subject::Read(_) | Subject::Reads { .. }, .. }) => Part::Reads,
        Item::ToolResult(ToolResult { subject: Subject::Command { .. }, .. }) => Part::Commands,
        Item::ToolResult(_) => Part::OtherResults,
        _ => Part::Prompts,
    }
}
