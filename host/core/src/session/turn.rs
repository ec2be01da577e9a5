//! The agent loop: a prompt, any tool calls, a closing reply.

use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Conversation, Event, Mode};
use crate::history::{History, Item, size_of};
use crate::provider::{Delta, Ending, Message, ModelError, ModelErrorKind, Reply, Request};

const PLAN_BEGINS: &str = "[Plan mode is on: read and plan, and change nothing.]";
const PLAN_ENDS: &str = "[Plan mode is off.]";
const MOST_ATTEMPTS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A provider that asks for more patience than this is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_CUT_OFFS: u32 = 3;
const MOST_COMPACTIONS_IN_A_ROW: u32 = 3;

#[derive(Debug, Clone, Default)]
pub(crate) struct Limits {
    pub steps: Option<u32>,
    /// A ceiling for `Conversation::used`.
    pub tokens: Option<u64>,
    /// And one for its cost.
    pub cost: Option<f64>,
}

impl Limits {
    pub(crate) fn check(&self, conversation: &Conversation) -> Result<(), Stop> {
        if self.tokens.is_some_and(|most| conversation.used().total() >= most) {
            return Err(Stop::Tokens);
        }
        if self.cost.zip(conversation.cost()).is_some_and(|(most, cost)| cost >= most) {
            Err(Stop::Cost)
        } else {
            Ok(())
        }
    }
}

/// Why a turn ended without a closing reply.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("it reached its limit of steps")]
    Steps,
    #[error("it reached its limit of tokens")]
    Tokens,
    #[error("it reached its limit of cost")]
    Cost,
    #[error("{0} needs approval, and nobody is there to give it")]
    NeedsApproval(String),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl Conversation {
    /// Gives the closing reply. However it ends, every stored call has a result.
    pub(crate) async fn turn(
        &mut self,
        prompt: &str,
        by_person: bool,
        limits: &Limits,
        stop: &CancellationToken,
    ) -> Result<String, Stop> {
        self.ensure_epoch(stop).await;
        match by_person {
            true => self.say_with_images(prompt).map_err(|error| rejected(&error.to_string()))?,
            false => self.say(prompt, false),
        }
        let mut cut_offs = 0;
        for _ in 0..limits.steps.unwrap_or(u32::MAX) {
            limits.check(self)?;
            self.tell_news().await;
            self.make_room(stop).await?;
            let reply = self.next_reply(stop).await?;
            self.link.emit(Event::Replied { text: reply.text.clone(), usage: reply.usage });
            self.append(Item::Reply(reply.clone()));
            self.report_totals();
            cut_offs = if reply.ending == Ending::CutOff { cut_offs + 1 } else { 0 };
            match reply.ending {
                Ending::CutOff if cut_offs < MOST_CUT_OFFS => {
                    self.say(
                        "[Your reply was cut off at the output limit, and no call in it ran. Go on in smaller steps.]",
                        false,
                    );
                }
                Ending::CutOff => {
                    return Err(rejected(
                        "the model's replies keep reaching the output limit; raise [Agents.coder] MaxTokens",
                    ));
                }
                Ending::Refused => return Err(rejected(format!("the model refused to answer. {}", reply.text).trim())),
                Ending::Finished if reply.calls.is_empty() => {
                    // Closing the inbox and finding it empty are one step, or a message could fall between.
                    let mut inbox = self.link.inbox.lock();
                    if inbox.take_if(|typed| typed.is_empty()).is_some() || inbox.is_none() {
                        return Ok(reply.text);
                    }
                }
                Ending::Finished => self.run_calls(&reply.calls, stop).await?,
            }
        }
        Err(Stop::Steps)
    }

    async fn next_reply(&mut self, stop: &CancellationToken) -> Result<Reply, Stop> {
        let mut compactions = 0;
        loop {
            match self.ask(&self.history.request(&self.id), true, stop).await {
                Err(Stop::Model(error))
                    if error.kind == ModelErrorKind::ContextTooLong && compactions < MOST_COMPACTIONS_IN_A_ROW =>
                {
                    compactions += 1;
                    self.window = self.window.min(self.history.size());
                    if !self.compact(self.room_after_compaction() >> (compactions - 1), stop).await? {
                        return Err(error.into());
                    }
                }
                reply => return reply.inspect(|reply| self.record_usage(reply)),
            }
        }
    }

    /// Calls the model, and tries again after a failure that may pass.
    pub(super) async fn ask(
        &self,
        request: &Request<'_>,
        is_shown: bool,
        stop: &CancellationToken,
    ) -> Result<Reply, Stop> {
        let (link, secrets) = (&self.link, &self.host.secrets);
        let mut attempt = 1;
        loop {
            let [reasoning, text] =
                [Event::Reasoning, Event::Text].map(|event: fn(String) -> Event| (event, Mutex::default()));
            let tell = |event: fn(String) -> Event, words: String| {
                if is_shown && !words.is_empty() {
                    link.emit(event(words));
                }
            };
            let on_delta = |delta: Delta| {
                let ((event, held), piece) = match delta {
                    Delta::Text(piece) => (&text, piece),
                    Delta::Reasoning(piece) => (&reasoning, piece),
                };
                tell(*event, secrets.release(&mut held.lock(), piece));
            };
            let mut error =
                match stop.run_until_cancelled(self.model.reply(request, &on_delta)).await.ok_or(Stop::Cancelled)? {
                    Ok(reply) => {
                        [&reasoning, &text].into_iter().for_each(|(event, held)| tell(*event, held.lock().clone()));
                        return Ok(self.completed(reply, request));
                    }
                    Err(error) => error,
                };
            error.message = self.host.secrets.redact(&error.message);
            let backoff = (FIRST_BACKOFF * 2u32.pow(attempt - 1)).mul_f64(0.8 + 0.2 * fastrand::f64());
            let wait = error.retry_after.unwrap_or(backoff);
            let may_pass = matches!(error.kind, ModelErrorKind::RateLimited | ModelErrorKind::Unavailable);
            if !may_pass || attempt == MOST_ATTEMPTS || wait > LONGEST_WAIT {
                return Err(error.into());
            }
            link.emit(Event::Retrying { reason: error.message, wait });
            stop.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Stop::Cancelled)?;
            attempt += 1;
        }
    }

    /// Drops calls that may be partial, and estimates usage where the provider gave none, so that
    /// a token budget still holds.
    fn completed(&self, mut reply: Reply, request: &Request) -> Reply {
        if reply.ending != Ending::Finished {
            reply.calls.clear();
        }
        if reply.usage.total() == 0 {
            reply.usage_is_estimate = true;
            reply.usage.output = size_of(&Message::Assistant(&reply)) as u64;
            reply.usage.fresh = crate::history::size_of_request(request) as u64;
        }
        reply.text = self.host.secrets.redact(&reply.text);
        reply.calls.iter_mut().for_each(|call| call.arguments = self.host.secrets.redact(&call.arguments));
        reply
    }

    /// What has happened since the last step is appended, so the request's prefix stays as it is.
    async fn tell_news(&mut self) {
        self.note_ended_commands().await;
        let mut news = self.tools.jobs.lock().await.news();
        let is_planning = *self.link.mode.lock() == Mode::Plan;
        if std::mem::replace(&mut self.told_of_plan, is_planning) != is_planning {
            news.insert(0, if is_planning { PLAN_BEGINS } else { PLAN_ENDS }.to_owned());
        }
        if !news.is_empty() {
            self.say(&news.join("\n"), false);
        }
        let typed = self.link.inbox.lock().as_mut().map(std::mem::take);
        self.hear(typed.unwrap_or_default());
    }
}

pub(super) fn was_told_of_plan(history: &History) -> bool {
    let note = history.items().iter().rev().find_map(|item| match item {
        Item::User { text, by_person: false, .. } => {
            [PLAN_BEGINS, PLAN_ENDS].into_iter().find(|note| text.starts_with(note))
        }
        _ => None,
    });
    note == Some(PLAN_BEGINS)
}

fn rejected(message: &str) -> Stop {
    ModelError::new(ModelErrorKind::Rejected, message).into()
}
