//! Listing, watching and steering conversations, and their goals.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::sse::{self, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::stream;
use pando_protocol::{Command, Decision, Mode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Open;
use crate::conversations::{Conversations, ensure_stored};
use crate::failure::{Answer, Body, Failure, Parameters};
use crate::json;
use crate::live::Live;

/// A flood of changes is sent no more often than this.
const FRAME: Duration = Duration::from_millis(40);
/// How long a cancelled goal's commands get to end before the response is sent anyway.
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub(super) struct Choices {
    model: Option<String>,
    mode: Option<String>,
}

impl Choices {
    /// Gives the conversation with this id, or a new one, with the chosen model and mode.
    pub(super) async fn apply_to(self, open: &Conversations, id: Option<String>) -> Answer<Arc<Live>> {
        let mode = self.mode.as_deref().map(Mode::named).transpose().map_err(Failure::wrong)?;
        let model = self.model.filter(|model| !model.trim().is_empty());
        let live = open.get(id, model.clone()).await?;
        open.bring_up_to_date(&live, model).await?;
        if let Some(mode) = mode {
            live.remote.send(Command::SetMode(mode));
            // Other pages show the mode too.
            live.transcript.send_modify(|_| ());
        }
        Ok(live)
    }
}

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
}

pub(super) async fn list(State(open): Open, Parameters(search): Parameters<Search>) -> Answer<Json<Value>> {
    let mut sessions = Vec::new();
    for past in open.with_project(move |project| Ok(project.conversations(&search.q)?)).await? {
        let state = open.if_open(&past.id).await.map_or("idle", |live| match &*live.transcript.borrow() {
            transcript if !transcript.questions.is_empty() => "asking",
            transcript if transcript.working_since.is_some() => "working",
            _ => "idle",
        });
        sessions.push(
            json!({ "id": past.id, "title": past.title, "startedAt": past.started_at.as_second(), "usedAt": past.used_at.as_second(), "headless": past.is_headless, "state": state }),
        );
    }
    Ok(Json(json!({ "sessions": sessions })))
}

pub(super) async fn create(State(open): Open, Body(choices): Body<Choices>) -> Answer<Json<Value>> {
    Ok(Json(json!({ "sessionId": choices.apply_to(&open, None).await?.remote.id() })))
}

pub(super) async fn change(
    State(open): Open,
    Path(id): Path<String>,
    Body(choices): Body<Choices>,
) -> Answer<Json<Value>> {
    choices.apply_to(&open, Some(id)).await.map(|_| Json(json!({})))
}

/// All of it at first, then what has changed. A slow reader misses states, and never an entry.
pub(super) async fn view(State(open): Open, Path(id): Path<String>) -> Answer<impl IntoResponse> {
    let live = open.get(Some(id), None).await?;
    let views = stream::unfold((live.transcript.subscribe(), None, live), async |(mut watched, seen, live)| {
        if seen.is_some() {
            tokio::time::sleep(FRAME).await;
            live.ended.run_until_cancelled(watched.changed()).await?.ok()?;
        }
        let (view, revision) = {
            let transcript = watched.borrow_and_update();
            (json::view(&transcript, live.remote.mode(), seen.unwrap_or(0)), transcript.revision())
        };
        let event = sse::Event::default().event("view").data(live.without_secrets(&view));
        Some((Ok::<_, Infallible>(event), (watched, Some(revision), live)))
    });
    Ok(Sse::new(views).keep_alive(KeepAlive::new()))
}

pub(super) async fn interrupt(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    let live = open.if_open(&id).await.ok_or_else(|| Failure::missing("no such conversation is open"))?;
    live.remote.send(Command::Interrupt);
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
pub(super) struct Ruling {
    id: u64,
    decision: String,
    reason: Option<String>,
}

pub(super) async fn answer(
    State(open): Open,
    Path(id): Path<String>,
    Body(ruling): Body<Ruling>,
) -> Answer<Json<Value>> {
    let decision = match Decision::named(&ruling.decision).map_err(Failure::wrong)? {
        Decision::Refuse { .. } => {
            Decision::Refuse { reason: ruling.reason.filter(|reason| !reason.trim().is_empty()) }
        }
        decision => decision,
    };
    let is_asking =
        |live: &Arc<Live>| live.transcript.borrow().questions.iter().any(|question| question.id == ruling.id);
    let live = open.if_open(&id).await.filter(is_asking).ok_or_else(|| Failure::missing("no such question is open"))?;
    live.remote.send(Command::Answer { question: ruling.id, decision });
    Ok(Json(json!({})))
}

/// One that is not open is looked up and left closed, as another process may be running it.
pub(super) async fn goal(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    let goal = match open.if_open(&id).await {
        Some(live) => live.remote.goal(),
        None => {
            open.with_project(move |project| ensure_stored(project, &id).map(|()| project.latest_goal(&id))).await?
        }
    };
    Ok(Json(json::goal_status(goal.as_ref())))
}

pub(super) async fn cancel_goal(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    let live = open.if_open(&id).await.filter(|live| live.has_goal());
    let live = live.ok_or_else(|| Failure::missing("no active goal"))?;
    let mut events = live.listen();
    live.remote.send(Command::Interrupt);
    let ending = async { while events.recv().await.is_some() && live.has_goal() {} };
    // One that is slow to end is still reported as running.
    let _ = tokio::time::timeout(CANCEL_PATIENCE, ending).await;
    Ok(Json(json::goal_status(live.remote.goal().as_ref())))
}
