//! Keeps a short-lived cache warm while a command or a goal's checks run: a read costs far less than writing it again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pando_ledger::Prices;
use pando_protocol::model::{Model, Reply};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Of the cache's life, after which it is renewed.
const DUE_AFTER: f64 = 0.9;
const MOST_RENEWALS: f64 = 12.0;

/// Renews the cache of the request that was sent at `sent_at`, until the result is dropped. It gives up before the
/// renewals have cost as much as a miss would.
pub(crate) fn start(
    model: Arc<dyn Model>,
    session_id: String,
    life: Duration,
    mut sent_at: Instant,
    record: impl Fn(&Reply) + Send + 'static,
) -> DropGuard {
    let prices = Prices::relative(model.info().prices);
    let most = ((prices.cache_write - prices.cache_read) / prices.cache_read).min(MOST_RENEWALS) as usize;
    let ended = CancellationToken::new();
    let is_needed = ended.clone();
    tokio::spawn(async move {
        for _ in 0..most {
            let due = tokio::time::sleep_until((sent_at + life.mul_f64(DUE_AFTER)).into());
            // After a sleep of the machine, or a very long reply, the cache is gone already.
            if is_needed.run_until_cancelled(due).await.is_none()
                || sent_at.elapsed() > life.max(Duration::from_mins(1))
            {
                return;
            }
            sent_at = Instant::now();
            let Some(reply) = model.renew_cache(&session_id).await else { return };
            record(&reply);
            if reply.usage.cache_read == 0 {
                return;
            }
        }
    });
    ended.drop_guard()
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use pando_ledger::Usage;
    use pando_protocol::model::{Delta, ModelError, ModelInfo, Request};

    use super::*;

    struct Renewed {
        cache_read: u64,
    }

    #[async_trait]
    impl Model for Renewed {
        fn info(&self) -> ModelInfo {
            ModelInfo::assumed("m")
        }

        async fn renew_cache(&self, _: &str) -> Option<Reply> {
            Some(Reply { usage: Usage { cache_read: self.cache_read, ..Usage::default() }, ..Reply::default() })
        }

        async fn reply(&self, _: &Request<'_>, _: &(dyn for<'a> Fn(Delta<'a>) + Sync)) -> Result<Reply, ModelError> {
            unreachable!("a renewal asks for no reply")
        }
    }

    async fn renewals(cache_read: u64, is_kept: bool) -> usize {
        let (sender, mut recorded) = tokio::sync::mpsc::unbounded_channel();
        let record = move |_: &Reply| sender.send(()).unwrap();
        let guard =
            start(Arc::new(Renewed { cache_read }), String::new(), Duration::from_millis(1), Instant::now(), record);
        let _guard = is_kept.then_some(guard);
        let mut count = 0;
        while recorded.recv().await.is_some() {
            count += 1;
        }
        count
    }

    #[tokio::test]
    async fn renewals_end_before_they_cost_a_miss_or_once_they_miss_or_the_wait_is_over() {
        assert_eq!([renewals(9000, true).await, renewals(0, true).await, renewals(9000, false).await], [11, 1, 0]);
    }
}
