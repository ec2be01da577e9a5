//! Keeps requests small: masking where it pays, and compaction when the window fills.

use pando_base::tokens;
use pando_ledger::{Saving, Source};
use tokio_util::sync::CancellationToken;

use super::{Conversation, Event, Stop};
use crate::history::{Item, compaction, masking};
use crate::images;
use crate::provider::{Message, ModelError, ModelErrorKind, Request};

/// The share of the window at which room is made whatever it costs.
const FULL: f64 = 0.8;
/// The share of the window that the newest steps keep through a compaction.
const KEPT: f64 = 0.2;
const MOST_SUMMARY_ATTEMPTS: u32 = 3;
const LONGEST_REPEATED_PROMPT: usize = 6000;

impl Conversation {
    pub(super) async fn make_room(&mut self, stop: &CancellationToken) -> Result<(), Stop> {
        let is_full = |conversation: &Self| conversation.history.size() as f64 > FULL * conversation.window as f64;
        if self.host.config.savers.masking {
            self.mask(is_full(self));
        }
        // Two steps apart at least: a prefix that fills the window by itself cannot be helped.
        if is_full(self) && self.history.steps_since_compaction() >= 2 && !self.compaction_failed {
            match self.compact(self.room_after_compaction(), stop).await {
                Err(Stop::Model(error)) => {
                    self.compaction_failed = true;
                    self.host.notices.warn(format!("cannot compact the conversation: {error}"));
                }
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    fn mask(&mut self, at_any_price: bool) {
        let (mut stubs, mut baseline, mut actual) = (Vec::new(), 0, 0);
        for position in masking::choose(&self.history, self.model.info(), at_any_price) {
            let Some(result) = self.history.visible(position).map(|seen| seen.result) else { continue };
            // A shortened result holds its own mark, so the original is one more recall away.
            let Some(id) = self.host.store_for_recall(result.text.as_bytes()) else { return };
            let stub = masking::stub(result, &id);
            baseline += tokens::count(&result.text) + images::cost(&result.images);
            actual += tokens::count(&stub);
            stubs.push((position, stub));
        }
        if !stubs.is_empty() {
            self.append(Item::Mask { stubs });
            self.record(Saving::new(Source::Mask, baseline, actual));
        }
    }

    pub(super) fn room_after_compaction(&self) -> usize {
        (KEPT * self.window as f64) as usize
    }

    /// Replaces all but the newest `room` tokens with a summary. False if there is nothing older.
    pub(super) async fn compact(&mut self, room: usize, stop: &CancellationToken) -> Result<bool, Stop> {
        let has_steps = self.history.steps_since_compaction() > 0 || self.history.visible_results().next().is_some();
        let half = self.history.messages().map(|(_, message)| crate::history::size_of(&message)).sum::<usize>() / 2;
        let Some(kept_from) = compaction::kept_from(&self.history, room.min(half)).filter(|_| has_steps) else {
            self.link.emit(Event::Info("There is nothing to compact.".to_owned()));
            return Ok(false);
        };
        let whole = compaction::transcript(&self.history, kept_from, false);
        let (summary, cost) = self.summarise(&compaction::transcript(&self.history, kept_from, true), stop).await?;
        let way_back =
            self.host.store_for_recall(whole.as_bytes()).map(|id| format!("; recall {id}")).unwrap_or_default();
        let task = match (&self.witness, self.history.last_prompt()) {
            (Some(witness), _) => witness.briefing(),
            (None, Some((position, prompt))) if position < kept_from => {
                format!("The person's request:\n{}", compaction::ends(prompt, LONGEST_REPEATED_PROMPT))
            }
            _ => String::new(),
        };
        let summary =
            format!("[Earlier work was cut and summarised{way_back}]\n{summary}\n\n{task}").trim_end().to_owned();
        let replaced = self.history.messages().take_while(|(position, _)| *position < kept_from);
        let in_images = replaced.map(|(_, message)| match message {
            Message::User { images, .. } | Message::ToolResult { images, .. } => images::cost(images),
            Message::Assistant(_) => 0,
        });
        let baseline = tokens::count(&whole) + in_images.sum::<usize>();
        // Writing the summary is a cost too.
        let saving = Saving::new(Source::Compaction, baseline, tokens::count(&summary) + cost);
        self.append(Item::Compaction { summary, kept_from });
        self.record(saving);
        self.link.emit(Event::Info("The conversation was compacted.".to_owned()));
        Ok(true)
    }

    /// The summary, and the tokens that it took to get.
    async fn summarise(&mut self, transcript: &str, stop: &CancellationToken) -> Result<(String, usize), Stop> {
        let mut attempt = 1;
        loop {
            // About half of the window at first, at four bytes a token.
            let text = compaction::ends(transcript, (2 * self.window) >> (attempt - 1));
            let request = Request {
                system: compaction::INSTRUCTIONS,
                messages: vec![Message::user(&text)],
                ..Request::default()
            };
            match self.ask(&request, false, stop).await {
                Err(Stop::Model(error))
                    if error.kind == ModelErrorKind::ContextTooLong && attempt < MOST_SUMMARY_ATTEMPTS =>
                {
                    attempt += 1
                }
                Err(stop) => return Err(stop),
                Ok(reply) => {
                    self.record_usage(&reply);
                    return match reply.text.trim() {
                        "" => Err(ModelError::new(ModelErrorKind::Rejected, "the model gave an empty summary").into()),
                        summary => Ok((summary.to_owned(), reply.usage.total() as usize)),
                    };
                }
            }
        }
    }
}
