//! The provider's prompt cache over time: when to pay for its longer life, and why a request missed it.

use std::time::{Duration, Instant};

use pando_base::duration;
use pando_config::{CacheLife, LlmCache};
use pando_ledger::Prices;
use pando_protocol::model::{Cache, ModelInfo, Reply};
use tokio_util::sync::DropGuard;

use crate::history::History;

/// Some models cache no prompt that is shorter.
const FEWEST_CACHED: u64 = 4096;
/// For a provider that caches unasked.
const USUAL_LIFE: Duration = Duration::from_mins(5);
/// A wait this long has nearly outlasted a short cache, so the next may.
const LONG_PAUSE: Duration = Duration::from_mins(4);
/// A step that took this long while a job runs was spent waiting for the job.
const WAIT_FOR_A_JOB: Duration = Duration::from_secs(30);
/// How likely a long pause is while the model waits for a job.
const CHANCE_DURING_A_JOB: f64 = 0.5;

pub(crate) struct CacheWatch {
    settings: LlmCache,
    last: Option<Sent>,
    /// When the last reply came, or a goal began its first checks.
    waiting_since: Option<Instant>,
    has_paused_long: bool,
    newest_job: Option<u32>,
    /// The provider has reported a read or a write.
    has_cached: bool,
    /// Held while the work waits for something that ends by itself.
    pub renewal: Option<DropGuard>,
}

struct Sent {
    at: Instant,
    input: u64,
    log_length: usize,
    lives_long: bool,
}

impl CacheWatch {
    pub(crate) fn new(settings: LlmCache) -> Self {
        Self {
            settings,
            last: None,
            waiting_since: None,
            has_paused_long: false,
            newest_job: None,
            has_cached: false,
            renewal: None,
        }
    }

    /// The time from here to the next request shows how long this work makes the model wait.
    pub(crate) fn start_waiting(&mut self, now: Instant) {
        self.waiting_since = Some(now);
    }

    /// The next request is not expected to find the last one in the cache.
    pub(crate) fn forget_last_request(&mut self) {
        self.last = None;
    }

    /// Whether the next request is to ask for the long life. `newest_job` is among those that still run.
    pub(crate) fn wants_long_life(
        &mut self,
        history: &History,
        model: &ModelInfo,
        newest_job: Option<u32>,
        now: Instant,
    ) -> bool {
        let waited = self.waiting_since.map_or(Duration::ZERO, |since| now - since);
        // Where renewals have bridged the wait, they will bridge the next one for less.
        let was_renewed = self.renewal.take().is_some();
        self.has_paused_long |= !was_renewed && (LONG_PAUSE..Cache::LONG_LIFE).contains(&waited);
        let is_new_job = newest_job > self.newest_job;
        self.newest_job = self.newest_job.max(newest_job);
        if !model.cache.is_some_and(|cache| cache.can_live_long) {
            return false;
        }
        match self.settings.life {
            CacheLife::Short => false,
            CacheLife::Long => true,
            CacheLife::Auto if self.has_paused_long => true,
            CacheLife::Auto if is_new_job || newest_job.is_some() && waited >= WAIT_FOR_A_JOB => {
                // Only what the cache lacks is written at the higher price, but a miss writes everything again.
                let (size, prices) = (history.size() as f64, Prices::relative(model.prices));
                let cached = self.cached(history).map_or(0.0, |last| last.input as f64);
                CHANCE_DURING_A_JOB * (prices.cache_write - prices.cache_read) * size
                    > (Cache::LONG_WRITE_PRICE - prices.cache_write) * (size - cached)
            }
            CacheLife::Auto => false,
        }
    }

    /// The life of what the last request cached, if that is short and worth renewing.
    pub(crate) fn life_to_renew(&self, model: &ModelInfo) -> Option<Duration> {
        let last = self.last.as_ref().filter(|_| self.settings.life == CacheLife::Auto && self.has_cached)?;
        model
            .cache
            .filter(|cache| cache.can_live_long && !last.lives_long && last.input >= FEWEST_CACHED)
            .map(|cache| cache.life)
    }

    /// The last request, if the next starts with it.
    fn cached(&self, history: &History) -> Option<&Sent> {
        self.last.as_ref().filter(|last| history.has_only_grown_since(last.log_length))
    }

    /// Notes the reply to the request that `history` made at `sent_at`. Gives a warning if that missed the cache.
    pub(crate) fn note(
        &mut self,
        reply: &Reply,
        history: &History,
        model: &ModelInfo,
        sent_at: Instant,
        lives_long: bool,
    ) -> Option<String> {
        let is_expected = self.settings.enabled && (self.has_cached || model.cache.is_some());
        let missed = self.cached(history).filter(|last| {
            is_expected
                && !reply.usage_is_estimate
                && last.input >= FEWEST_CACHED
                && reply.usage.cache_read < last.input / 2
        });
        let warning = missed.map(|last| {
            let life = if last.lives_long { Cache::LONG_LIFE } else { model.cache.map_or(USUAL_LIFE, |it| it.life) };
            let pause = Duration::from_secs((sent_at - last.at).as_secs());
            let cause = if pause > life {
                format!(
                    "it came {} after the one before, and the cache lives {}",
                    duration::format(pause),
                    duration::format(life)
                )
            } else if reply.details.lost_reasoning {
                "it had to go without the model's earlier reasoning".to_owned()
            } else if !self.has_cached && reply.usage.cache_write == 0 {
                "nothing has been cached yet, so a gateway may drop the request to cache".to_owned()
            } else {
                "the provider may have sent it to another machine, or a gateway changed it".to_owned()
            };
            format!(
                "a request missed the prompt cache, and paid again for {} tokens: {cause}",
                last.input - reply.usage.cache_read
            )
        });
        self.has_cached |= reply.usage.cache_read + reply.usage.cache_write > 0;
        self.last =
            Some(Sent { at: sent_at, input: reply.usage.input(), log_length: history.items().len(), lives_long });
        warning
    }
}

#[cfg(test)]
mod tests {
    use pando_ledger::Usage;

    use super::*;
    use crate::history::Item;

    fn claude() -> ModelInfo {
        ModelInfo { cache: Some(Cache { life: USUAL_LIFE, can_live_long: true }), ..ModelInfo::assumed("a.claude") }
    }

    fn reply(cache_read: u64, cache_write: u64) -> Reply {
        Reply { usage: Usage { cache_read, cache_write, ..Usage::default() }, ..Reply::default() }
    }

    /// After one request of 20,000 tokens, at `start`.
    fn warm(start: Instant) -> (CacheWatch, History) {
        let (mut watch, mut history) = (CacheWatch::new(LlmCache::default()), History::default());
        history.push(Item::User(Default::default()));
        assert_eq!(watch.note(&reply(0, 20_000), &history, &claude(), start, false), None);
        history.push(Item::Reply(reply(0, 20_000)));
        watch.start_waiting(start);
        (watch, history)
    }

    #[test]
    fn the_long_life_is_bought_for_a_job_and_after_a_long_pause_but_not_for_a_server() {
        let start = Instant::now();
        let (mut watch, history) = warm(start);
        let mut wants =
            |job, seconds| watch.wants_long_life(&history, &claude(), job, start + Duration::from_secs(seconds));
        assert!(!wants(None, 100));
        assert!(wants(Some(1), 1), "a job has started");
        assert!(!wants(Some(1), 2), "the model works on beside it");
        assert!(wants(Some(1), 60), "the model waits for it");
        assert!(!wants(None, 7200), "no cache outlasts a pause of hours");
        assert!(wants(None, 280) && wants(None, 1));
    }

    #[test]
    fn a_job_does_not_pay_for_writing_everything_at_the_higher_price() {
        let start = Instant::now();
        let (_, history) = warm(start);
        assert!(!CacheWatch::new(LlmCache::default()).wants_long_life(&history, &claude(), Some(1), start));
    }

    #[test]
    fn a_miss_names_its_likely_cause_unless_pando_changed_the_history() {
        let start = Instant::now();
        let warning = |seconds, read, change: Option<Item>| {
            let (mut watch, mut history) = warm(start);
            change.into_iter().for_each(|item| history.push(item));
            watch.note(&reply(read, 21_000 - read), &history, &claude(), start + Duration::from_secs(seconds), false)
        };
        assert_eq!(warning(10, 20_000, None), None);
        assert!(
            warning(420, 1000, None)
                .unwrap()
                .ends_with("19000 tokens: it came 7m after the one before, and the cache lives 5m")
        );
        assert!(warning(10, 0, None).unwrap().contains("another machine"));
        assert_eq!(warning(10, 0, Some(Item::Mask { stubs: Vec::new() })), None);
    }
}
