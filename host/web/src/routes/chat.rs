//! Takes what a person typed: for a page that watches the conversation, or with its events in the answer.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{self, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use pando_protocol::slash::{self, Input};
use pando_protocol::{Event, Outcome, Screen};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Open;
use super::sessions::Choices;
use crate::conversations::Conversations;
use crate::failure::{Answer, Body, Failure};
use crate::json;
use crate::live::{Live, reaches};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    session_id: Option<String>,
    prompt: String,
    #[serde(flatten)]
    choices: Choices,
}

impl Message {
    /// Its conversation, and the text to submit.
    async fn prepare(self, open: &Conversations) -> Answer<(Arc<Live>, String)> {
        if self.prompt.trim().is_empty() {
            return Err(Failure::wrong("the prompt is empty"));
        }
        let live = self.choices.apply_to(open, self.session_id.filter(|id| !id.is_empty())).await?;
        Ok((live, if slash::is_bare_goal(&self.prompt) { "/goal-status".to_owned() } else { self.prompt }))
    }
}

pub(super) async fn message(State(open): Open, Body(message): Body<Message>) -> Answer<Json<Value>> {
    if let Input::Open(screen) = slash::parse(&message.prompt, true) {
        let (screen, words) = match screen {
            Screen::Models(name) => ("models", name),
            Screen::Sessions(words) => ("sessions", words),
            Screen::New => ("new", String::new()),
            Screen::Settings => ("settings", String::new()),
            Screen::Gain => ("savings", String::new()),
            Screen::Help => ("help", String::new()),
            Screen::Quit => ("quit", String::new()),
        };
        return Ok(Json(json!({ "open": screen, "words": words })));
    }
    let (live, text) = message.prepare(&open).await?;
    live.submit(text);
    Ok(Json(json!({ "sessionId": live.remote.id() })))
}

/// The work goes on if the client leaves.
pub(super) async fn stream(State(open): Open, Body(message): Body<Message>) -> Answer<impl IntoResponse> {
    if matches!(slash::parse(&message.prompt, true), Input::Open(_)) {
        return Err(Failure::wrong("that command opens a screen, so it works only in the page and the TUI"));
    }
    let (live, text) = message.prepare(&open).await?;
    let (events, mark, remote) = (live.listen(), live.submit(text), live.remote.clone());
    let opening = ("session", json!({ "sessionId": remote.id() }));
    let work = stream::unfold(Some(events), move |events| {
        let remote = remote.clone();
        async move {
            let mut events = events?;
            let outcome = match events.recv().await {
                Some(event) if !reaches(&event, mark) => {
                    return Some((Vec::from_iter(json::event(&event)), Some(events)));
                }
                Some(Event::Reached(_, outcome)) => outcome,
                _ => Outcome::Failed("the conversation was closed".to_owned()),
            };
            let status = ("goal_status", json::goal_status(remote.goal().as_ref()));
            Some(([status].into_iter().chain(closing(outcome)).collect(), None))
        }
    });
    let told = stream::iter([opening]).chain(work.flat_map(stream::iter));
    let framed =
        move |(name, data)| Ok::<_, Infallible>(sse::Event::default().event(name).data(live.without_secrets(&data)));
    Ok(Sse::new(told.map(framed)).keep_alive(KeepAlive::new()))
}

fn closing(outcome: Outcome) -> impl Iterator<Item = (&'static str, Value)> {
    let (response, error) = match outcome {
        Outcome::Done(response) => (Some(response), None),
        Outcome::Goal(goal) => (goal.response, None),
        Outcome::Interrupted => (None, Some("interrupted".to_owned())),
        Outcome::Failed(error) | Outcome::Refused(error) | Outcome::CutOff(error) => (None, Some(error)),
    };
    error
        .map(|error| ("error", json!({ "error": error })))
        .into_iter()
        .chain([("done", json!({ "response": response }))])
}
