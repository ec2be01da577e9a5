//! Keeps requests small: masking where it pays, and compaction when the window fills.

use std::sync::Arc;

use pando_base::{Notices, text, tokens};
use pando_ledger::{Prices, Saving, SavingSource};
use pando_protocol::model::{Message, ModelErrorKind, ModelInfo, Request};
use pando_protocol::{Event, images};
use pando_shorten::RecallStore;
use tokio_util::sync::CancellationToken;

use crate::blocking::off_thread;
use crate::client::{ModelClient, Streaming};
use crate::history::compaction::{COMPACTED, FULL, KEPT};
use crate::history::{History, Item, ToolResult, compaction, masking, size_of};
use crate::log::Log;
use crate::{Dependencies, Link, Meter, Observer, Stop};

const MOST_SUMMARY_ATTEMPTS: u32 = 3;
const LONGEST_REPEATED_PROMPT: usize = 6000;
/// To stay below a price tier that starts sooner than this would cost more in summaries than it saves.
const SMALLEST_TIER: usize = 64_000;

pub(crate) struct ContextWindow {
    /// In tokens.
    pub size: usize,
    configured: Option<usize>,
    /// The size of the smallest request that the provider found too long.
    refused_at: usize,
    masks: bool,
    /// After one failure, only the provider's own error starts another compaction.
    compaction_failed: bool,
    recall: RecallStore,
    notices: Notices,
    link: Arc<Link>,
}

/// What a compaction must keep.
#[derive(Clone, Copy, Default)]
pub struct Keep<'a> {
    /// This many of the newest tokens stay as they are.
    pub room: usize,
    /// The person's last request, word for word. Between turns it has been answered, and would read as a new order.
    pub request: bool,
    /// What the person asks of the summary; empty for nothing.
    pub wish: &'a str,
}

impl Keep<'_> {
    pub(crate) fn newest(room: usize) -> Self {
        Self { room, request: true, wish: "" }
    }
}

impl ContextWindow {
    pub(crate) fn new(from: &Dependencies, link: Arc<Link>) -> Self {
        let configured = from.config.agent.context_window;
        Self {
            size: size_for(&from.model.info(), configured),
            configured,
            refused_at: usize::MAX,
            masks: from.config.savers.masking,
            compaction_failed: false,
            recall: from.pipeline.recall().clone(),
            notices: from.notices.clone(),
            link,
        }
    }

    pub(crate) fn follow(&mut self, model: &ModelInfo) {
        self.size = size_for(model, self.configured).min(self.refused_at);
    }

    /// The provider found a request of this size too long.
    pub(crate) fn shrink_to(&mut self, size: usize) {
        self.refused_at = self.refused_at.min(size);
        self.size = self.size.min(size);
    }

    pub(crate) async fn make_room(
        &mut self,
        log: &mut Log,
        meter: &mut Meter,
        client: &ModelClient,
        observer: &Option<Arc<dyn Observer>>,
        stop: &CancellationToken,
    ) -> Result<(), Stop> {
        if self.masks {
            self.mask(log, meter, &client.model.info()).await;
        }
        // Two steps apart at least: a prefix that fills the window by itself cannot be helped.
        if self.is_full(log.history()) && log.history().steps_since_compaction() >= 2 && !self.compaction_failed {
            match self.compact(Keep::newest(self.room_after_compaction()), log, meter, client, observer, stop).await {
                Err(Stop::Model(error)) => {
                    self.compaction_failed = true;
                    self.notices.warn(format!("cannot compact the conversation: {error}"));
                }
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    fn is_full(&self, history: &History) -> bool {
        history.size() as f64 > FULL * self.size as f64
    }

    pub(crate) fn room_after_compaction(&self) -> usize {
        (KEPT * self.size as f64) as usize
    }

    async fn mask(&self, log: &mut Log, meter: &mut Meter, model: &ModelInfo) {
        let history = log.history();
        let is_full = self.is_full(history);
        let chosen = masking::choose(history, model, is_full);
        let Some(first) = chosen.first() else { return };
        let costs_reasoning = history.has_bound_reasoning_after(*first, model);
        if costs_reasoning && !is_full {
            return;
        }
        let result = |position: usize| Some((position, history.visible(position)?.result.clone()));
        let results: Vec<_> = chosen.into_iter().filter_map(result).collect();
        let recall = self.recall.clone();
        if let Some((stubs, saving)) = off_thread(move || stubs_for(&results, &recall)).await {
            log.append(Item::Mask { stubs });
            meter.record(saving);
            if costs_reasoning {
                self.warn_of_lost_reasoning("the window is nearly full, so old results were masked", model);
            }
        }
    }

    fn warn_of_lost_reasoning(&self, cause: &str, model: &ModelInfo) {
        self.notices.warn(format!("{cause}; {} loses the reasoning that followed them", model.name));
    }

    /// Replaces all but the newest tokens with a summary. False if there is nothing older.
    pub(crate) async fn compact(
        &self,
        Keep { room, request, wish }: Keep<'_>,
        log: &mut Log,
        meter: &mut Meter,
        client: &ModelClient,
        observer: &Option<Arc<dyn Observer>>,
        stop: &CancellationToken,
    ) -> Result<bool, Stop> {
        let history = log.history();
        let has_steps = history.steps_since_compaction() > 0 || history.visible_results().next().is_some();
        let half = history.messages().map(|(_, message)| size_of(&message)).sum::<usize>() / 2;
        let Some(kept_from) = compaction::kept_from(history, room.min(half)).filter(|_| has_steps) else {
            self.link.emit(Event::Info("There is nothing to compact.".to_owned()));
            return Ok(false);
        };
        let (summary, cost) =
            self.summarise(&compaction::brief_transcript(history, kept_from), wish, meter, client, stop).await?;
        let request = history.last_prompt().filter(|(position, _)| request && *position < kept_from);
        let request = request
            .map(|(_, prompt)| format!("The person's request:\n{}", text::ends(prompt, LONGEST_REPEATED_PROMPT)));
        let replaced = history.messages().take_while(|(position, _)| *position < kept_from);
        let in_images = replaced.map(|(_, message)| match message {
            Message::User { images, .. } | Message::ToolResult { images, .. } => images::cost(images),
            Message::Assistant(_) => 0,
        });
        let (whole, in_images) = (compaction::whole_transcript(history, kept_from), in_images.sum::<usize>());
        let (recall, observer) = (self.recall.clone(), observer.clone());
        let (summary, saving) = off_thread(move || {
            let task = observer.and_then(|observer| observer.briefing()).or(request).unwrap_or_default();
            let way_back = recall.keep_for_mark(whole.as_bytes());
            let summary =
                format!("[Earlier work was cut and summarised{way_back}]\n{summary}\n\n{task}").trim_end().to_owned();
            // Writing the summary is a cost too.
            let saving = Saving::new(
                SavingSource::Compaction,
                tokens::count(&whole) + in_images,
                tokens::count(&summary) + cost,
            );
            (summary, saving)
        })
        .await;
        let model = client.model.info();
        if log.history().has_bound_reasoning_after(kept_from, &model) {
            self.warn_of_lost_reasoning("older messages were summarised", &model);
        }
        log.append(Item::Compaction { summary, kept_from });
        let stubs = compaction::orphaned(log.history(), kept_from);
        if !stubs.is_empty() {
            log.append(Item::Mask { stubs });
        }
        meter.record(saving);
        self.link.emit(Event::Info(COMPACTED.to_owned()));
        Ok(true)
    }

    /// The summary, and the tokens that it took to get.
    async fn summarise(
        &self,
        transcript: &str,
        wish: &str,
        meter: &mut Meter,
        client: &ModelClient,
        stop: &CancellationToken,
    ) -> Result<(String, usize), Stop> {
        let mut attempt = 1;
        loop {
            // About half of the window at first, at four bytes a token.
            let mut text = text::ends(transcript, (2 * self.size) >> (attempt - 1));
            text.extend(
                (!wish.is_empty())
                    .then(|| format!("\n\n[The person asks this of your summary]\n{}", client.secrets.redact(wish))),
            );
            let request = Request {
                system: compaction::INSTRUCTIONS,
                messages: vec![Message::user(&text)],
                ..Request::default()
            };
            match client.ask(&request, Streaming::Hidden, stop).await {
                Err(Stop::Model(error))
                    if error.kind == ModelErrorKind::ContextTooLong && attempt < MOST_SUMMARY_ATTEMPTS =>
                {
                    attempt += 1
                }
                Err(stop) => return Err(stop),
                Ok(reply) => {
                    meter.record_summary(&reply);
                    return match reply.text.trim() {
                        "" => Err(Stop::rejected("the model gave an empty summary")),
                        summary => Ok((summary.to_owned(), reply.usage.total() as usize)),
                    };
                }
            }
        }
    }
}

/// In bytes: half of what is free, but between a sixteenth and a quarter of the window.
pub(crate) fn room_for_a_result(window: usize, used: usize) -> usize {
    // Numbered lines of code take this few.
    const BYTES_A_TOKEN: usize = 3;
    (window.saturating_sub(used) / 2).clamp(window / 16, window / 4).saturating_mul(BYTES_A_TOKEN)
}

/// Unless the person has set it, the window ends where the price rises.
fn size_for(model: &ModelInfo, configured: Option<usize>) -> usize {
    let is_dearer = |prices: &Prices| model.prices.is_some_and(|base| prices.input > base.input);
    let tier = model.tiers.iter().find(|(above, prices)| *above >= SMALLEST_TIER && is_dearer(prices));
    let wanted = configured.unwrap_or_else(|| tier.map_or(usize::MAX, |(above, _)| *above).min(model.context_window));
    if model.is_window_fixed { wanted.min(model.context_window) } else { wanted }
}

/// A stub for each result, by its position. `None` if one of them cannot be kept for recall.
fn stubs_for(results: &[(usize, ToolResult)], recall: &RecallStore) -> Option<(Vec<(usize, String)>, Saving)> {
    let (mut stubs, mut saving) = (Vec::new(), Saving::new(SavingSource::Mask, 0, 0));
    for (position, result) in results {
        // A shortened result holds its own mark, so the original is one more recall away.
        let stub = masking::stub(result, &recall.keep(result.text.as_bytes())?);
        saving.baseline += tokens::count(&result.text) + images::cost(&result.images);
        saving.actual += tokens::count(&stub);
        stubs.push((*position, stub));
    }
    Some((stubs, saving))
}
