//! The first half of a step: from the history to a reply that the turn can act on.

use std::time::{Duration, Instant};

use pando_base::text;
use pando_ledger::Part;
use pando_protocol::Event;
use pando_protocol::model::{ModelErrorKind, Reply, Request};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::client::Streaming;
use crate::history::Item;
use crate::slips::Slip;
use crate::{Keep, Limits, Stop, renewal};

const MOST_COMPACTIONS_IN_A_ROW: u32 = 3;
const MOST_SLIPS_IN_A_ROW: u32 = 3;
const LONGEST_QUOTE: usize = 4000;

impl Conversation {
    /// Has the provider say what only it knows of the model, such as its window. A turn does so by itself.
    pub async fn prepare_model(&mut self, stop: &CancellationToken) {
        self.follow_model(stop).await;
        self.report_totals();
    }

    async fn follow_model(&mut self, stop: &CancellationToken) {
        let warnings = stop.run_until_cancelled(self.client.model.prepare()).await;
        warnings.into_iter().flatten().for_each(|warning| self.calls.notices().warn(warning));
        let model = self.model();
        self.window.follow(&model);
        self.meter.set_model(model);
    }

    /// Appends the reply to the history too. One that is a slip is asked for again.
    pub(super) async fn next_reply(&mut self, limits: &Limits, stop: &CancellationToken) -> Result<Reply, Stop> {
        let mut slips = 0;
        loop {
            self.follow_model(stop).await;
            self.meter.check(limits)?;
            self.append_notifications(stop).await;
            self.window.make_room(&mut self.log, &mut self.meter, &self.client, &self.calls.observer, stop).await?;
            self.run_start_hooks(stop).await?;
            let reply = self.ask_within_the_window(stop).await;
            self.keep_streamed(reply.is_ok());
            let reply = reply?;
            let slip =
                Slip::of(&reply, &self.model().name, self.log.history().epoch().map_or(&[], |epoch| &epoch.tools));
            self.link.emit(match slip {
                None => Event::Replied { text: reply.text.clone(), usage: reply.usage },
                Some(slip) => Event::Retrying { reason: slip.describe().to_owned(), wait: Duration::ZERO },
            });
            self.log.append(Item::Reply(reply.clone()));
            self.remember();
            self.report_totals();
            let Some(slip) = slip else { return Ok(reply) };
            slips += 1;
            if slips == MOST_SLIPS_IN_A_ROW {
                let (what, advice, last) = (slip.describe(), slip.advice(), text::ends(&reply.text, LONGEST_QUOTE));
                return Err(Stop::rejected(format!("{what} {slips} times in a row; {advice}\n{last}").trim_end()));
            }
            self.append_note(slip.note());
        }
    }

    async fn ask_within_the_window(&mut self, stop: &CancellationToken) -> Result<Reply, Stop> {
        let mut compactions = 0;
        loop {
            self.remember();
            self.log.flush(stop).await;
            match self.ask(stop).await {
                Err(Stop::Model(error))
                    if error.kind == ModelErrorKind::ContextTooLong && compactions < MOST_COMPACTIONS_IN_A_ROW =>
                {
                    self.window.shrink_to(self.log.history().size());
                    if !self.compact(Keep::newest(self.window.room_after_compaction() >> compactions), stop).await? {
                        return Err(error.into());
                    }
                    self.run_start_hooks(stop).await?;
                    compactions += 1;
                }
                answered => return answered,
            }
        }
    }

    async fn ask(&mut self, stop: &CancellationToken) -> Result<Reply, Stop> {
        let newest_job = self.calls.context.jobs.lock().await.running().map(|(id, _)| id).max();
        let (history, model, sent_at) = (self.log.history(), self.model(), Instant::now());
        let expects_pause = self.cache.wants_long_life(history, &model, newest_job, sent_at);
        let effort = self.chosen_effort();
        let request = Request { expects_pause, effort: effort.as_deref(), ..history.request(&self.log.id) };
        let mut reply = self.client.ask(&request, Streaming::Shown, stop).await?;
        self.cache.start_waiting(Instant::now());
        if reply.details.lost_reasoning {
            self.calls.notices().warn(format!(
                "the provider refused the earlier reasoning of {}, so it goes on without that; \
                 a change of key, account or connection causes this",
                model.name
            ));
        }
        if let Some(warning) = self.cache.note(&reply, history, &model, sent_at, expects_pause) {
            self.calls.notices().warn_once("cache miss", warning);
        }
        self.cache.renewal = self.cache.life_to_renew(&model).map(|life| {
            let meter = self.meter.for_model(model);
            let record = move |renewal: &Reply| meter.record_aside(renewal, Part::CacheRenewals);
            renewal::start(self.client.model.clone(), self.log.id.clone(), life, sent_at, record)
        });
        reply.left_out = self.meter.record_step(&reply, history, self.window.size);
        Ok(reply)
    }
}
