//! Sends one request to the model: with retries, and with its reply streamed to the front end without secrets.

use std::sync::Arc;
use std::time::Duration;

use pando_base::{Error, Result, Secrets};
use pando_protocol::Event;
use pando_protocol::model::{Delta, Ending, Message, Model, ModelErrorKind, ModelInfo, Reply, Request};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::history::{size_of, size_of_request};
use crate::{Link, Stop};

const MOST_ATTEMPTS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait than this is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct ModelClient {
    pub model: Arc<dyn Model>,
    pub secrets: Secrets,
    pub link: Arc<Link>,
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

impl ModelClient {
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
                        [&reasoning, &text].into_iter().for_each(|(event, held)| emit(*event, held.lock().clone()));
                        return Ok(self.complete(reply, request));
                    }
                    Err(error) => error,
                };
            error.message = self.secrets.redact(&error.message);
            tracing::debug!(attempt, kind = ?error.kind, "request failed");
            let backoff = (FIRST_BACKOFF * 2u32.pow(attempt - 1)).mul_f64(0.8 + 0.2 * fastrand::f64());
            let wait = error.retry_after.unwrap_or(backoff);
            let is_temporary = matches!(error.kind, ModelErrorKind::RateLimited | ModelErrorKind::Unavailable);
            if !is_temporary || attempt == MOST_ATTEMPTS || wait > LONGEST_WAIT {
                return Err(error.into());
            }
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
