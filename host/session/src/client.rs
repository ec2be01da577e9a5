//! Sends one request to the model: with retries, and with its reply streamed to the front end without secrets.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pando_base::{Error, Result, Secrets};
use pando_protocol::Event;
use pando_protocol::model::{Delta, Ending, Message, Model, ModelError, ModelErrorKind, ModelInfo, Reply, Request};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::history::{size_of, size_of_request};
use crate::shared::SharedAgentState;
use crate::{Dependencies, Link, Stop};

/// All that a request gets while a person waits for it.
const QUICK_ATTEMPTS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A provider that asks for a longer wait than this is treated as down, unless a goal has that much time left.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct ModelClient {
    pub model: Arc<dyn Model>,
    pub secrets: Secrets,
    link: Arc<Link>,
    shared: Arc<SharedAgentState>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Streaming {
    Shown,
    Hidden,
}

/// A model of which it is not known is taken to see.
pub(crate) fn check_vision(model: &ModelInfo) -> Result<()> {
    match model.sees_images {
        Some(false) => Err(Error::unavailable(format!(
            "the model {} cannot see images; go on without the image, or choose a model with vision",
            model.name
        ))),
        _ => Ok(()),
    }
}

/// `None` if the request is not to be tried again. `patience` is how long an outage may be waited out.
fn wait_before_retry(error: &ModelError, attempt: u32, patience: Option<Duration>) -> Option<Duration> {
    let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(attempt - 1)).min(LONGEST_BACKOFF);
    let backoff = backoff.mul_f64(0.8 + 0.2 * fastrand::f64());
    let is_temporary =
        matches!(error.kind, ModelErrorKind::RateLimited | ModelErrorKind::Unavailable | ModelErrorKind::Malformed);
    // Each malformed reply is billed, and no wait mends a model that writes nothing else.
    let patience = patience.filter(|_| error.kind != ModelErrorKind::Malformed);
    if !is_temporary || error.retry_after.is_some_and(|asked| asked > patience.unwrap_or_default().max(LONGEST_WAIT)) {
        None
    } else if attempt < QUICK_ATTEMPTS {
        Some(error.retry_after.unwrap_or(backoff))
    } else {
        // By now, a provider that asks for no wait has been wrong several times.
        patience.map(|_| error.retry_after.unwrap_or_default().max(backoff))
    }
}

impl ModelClient {
    pub(crate) fn new(from: &Dependencies, link: Arc<Link>, shared: Arc<SharedAgentState>) -> Self {
        Self { model: from.model.clone(), secrets: from.secrets.clone(), link, shared }
    }

    pub(crate) fn with_model(&self, model: Arc<dyn Model>) -> Self {
        Self { model, secrets: self.secrets.clone(), link: self.link.clone(), shared: self.shared.clone() }
    }

    /// The time that is left, if the work goes on without a person.
    fn patience(&self) -> Option<Duration> {
        Some(self.shared.autonomy.lock().as_ref()?.deadline.saturating_duration_since(Instant::now()))
    }

    /// Calls the model, and tries again after a failure that may be temporary.
    pub(crate) async fn ask(
        &self,
        request: &Request<'_>,
        streaming: Streaming,
        stop: &CancellationToken,
    ) -> Result<Reply, Stop> {
        let (link, secrets) = (&self.link, &self.secrets);
        let mut attempt = 1;
        loop {
            let [reasoning, text] =
                [Event::Reasoning, Event::Text].map(|event: fn(String) -> Event| (event, Mutex::default()));
            let emit = |event: fn(String) -> Event, words: String| {
                if streaming == Streaming::Shown && !words.is_empty() {
                    link.emit(event(words));
                }
            };
            let on_delta = |delta: Delta| {
                let ((event, held), piece) = match delta {
                    Delta::Text(piece) => (&text, piece),
                    Delta::Reasoning(piece) => (&reasoning, piece),
                };
                emit(*event, secrets.release(&mut held.lock(), piece));
            };
            let mut error =
                match stop.run_until_cancelled(self.model.reply(request, &on_delta)).await.ok_or(Stop::Cancelled)? {
                    Ok(reply) => {
                        self.shared.provider_has_answered.store(true, Ordering::Relaxed);
                        [&reasoning, &text].into_iter().for_each(|(event, held)| emit(*event, held.lock().clone()));
                        return Ok(self.complete(reply, request));
                    }
                    Err(error) => error,
                };
            error.message = self.secrets.redact(&error.message);
            tracing::debug!(attempt, kind = ?error.kind, "request failed");
            self.shared.provider_has_answered.fetch_or(!error.is_unreachable, Ordering::Relaxed);
            let patience = self.patience().filter(|_| self.shared.provider_has_answered.load(Ordering::Relaxed));
            let Some(wait) = wait_before_retry(&error, attempt, patience) else { return Err(error.into()) };
            link.emit(Event::Retrying { reason: error.message, wait });
            stop.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Stop::Cancelled)?;
            attempt += 1;
        }
    }

    /// Drops calls that may be partial, and estimates usage where the provider gave none, so that
    /// a token budget still holds.
    fn complete(&self, mut reply: Reply, request: &Request) -> Reply {
        if reply.ending != Ending::Finished {
            reply.calls.clear();
        }
        if reply.usage.total() == 0 {
            reply.usage_is_estimate = true;
            reply.usage.output = size_of(&Message::Assistant(&reply)) as u64;
            reply.usage.fresh = size_of_request(request) as u64;
        }
        tracing::debug!(usage = ?reply.usage, ending = ?reply.ending, calls = reply.calls.len(), "reply");
        reply.text = self.secrets.redact(&reply.text);
        reply.calls.iter_mut().for_each(|call| call.arguments = self.secrets.redact(&call.arguments));
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_goal_waits_out_an_outage_and_only_within_its_time() {
        let hour = Some(Duration::from_secs(3600));
        let limited = |seconds: u64| ModelError {
            retry_after: Some(Duration::from_secs(seconds)),
            ..ModelError::new(ModelErrorKind::RateLimited, "")
        };
        assert_eq!(wait_before_retry(&limited(0), QUICK_ATTEMPTS, None), None);
        assert_eq!(wait_before_retry(&limited(900), 1, None), None);
        assert_eq!(wait_before_retry(&limited(900), 1, hour), Some(Duration::from_secs(900)));
        assert_eq!(wait_before_retry(&limited(4000), 1, hour), None);
        assert_eq!(wait_before_retry(&ModelError::new(ModelErrorKind::BadKey, ""), 1, hour), None);
        let late = wait_before_retry(&limited(0), 1000, hour).unwrap();
        assert!(LONGEST_BACKOFF / 2 < late && late <= LONGEST_BACKOFF);
    }
}
