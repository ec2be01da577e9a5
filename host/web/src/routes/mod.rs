//! The routes below `/api`.

mod chat;
mod savings;
mod sessions;
mod settings;
mod stored;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use pando_protocol::{Decision, Mode, paste, slash};
use serde_json::{Value, json};

use crate::conversations::Conversations;
use crate::failure::{Answer, Failure};

type Open = State<Arc<Conversations>>;

pub(crate) fn api(conversations: Arc<Conversations>) -> Router {
    Router::new()
        .route("/v1/info", get(info))
        .route("/v1/models", get(models))
        .route("/v1/chat/stream", post(chat::stream))
        .route("/v1/messages", post(chat::message))
        .route("/v1/sessions", get(sessions::list).post(sessions::create))
        .route("/v1/sessions/{id}", axum::routing::patch(sessions::change).delete(stored::delete))
        .route("/v1/sessions/{id}/name", put(stored::rename))
        .route("/v1/sessions/{id}/export", get(stored::export))
        .route("/v1/inputs", get(stored::inputs))
        .route("/v1/paste/weigh", post(stored::weigh_paste))
        .route("/v1/paste/shorten", post(stored::shorten_paste))
        .route("/v1/sessions/{id}/view", get(sessions::view))
        .route("/v1/sessions/{id}/interrupt", post(sessions::interrupt))
        .route("/v1/sessions/{id}/permission", post(sessions::answer))
        .route("/v1/sessions/{id}/goal", get(sessions::goal))
        .route("/v1/sessions/{id}/goal/cancel", post(sessions::cancel_goal))
        .route("/v1/settings", get(settings::list))
        .route("/v1/settings/{key}", put(settings::save))
        .route("/v1/savings", get(savings::report))
        .route("/v1/recall/{id}", get(savings::original))
        .route("/v1/filter", post(savings::filter))
        .fallback(async || Failure::missing("there is no such route"))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method")
        })
        .with_state(conversations)
}

async fn info(State(open): Open) -> Answer<Json<Value>> {
    let yolo = open.yolo;
    open.with_project(move |project| {
        let model = project.model();
        let commands = slash::with_built_in(&project.custom_commands()).into_iter();
        let commands: Value =
            commands.map(|it| json!({ "name": it.name, "argument": it.argument, "help": it.help })).collect();
        let takes_text = |command: &slash::SlashCommand| ["/goal", "/autopilot"].iter().any(|start| command.name.starts_with(start)) && !command.argument.is_empty();
        let without_pastes: Vec<_> = slash::SLASH_COMMANDS.iter().filter(|command| !takes_text(command)).map(|command| command.name).collect();
        Ok(Json(json!({
            "version": env!("CARGO_PKG_VERSION"),
            "folder": project.config().places.cwd_from_home(),
            "model": model.as_ref().ok(),
            "problem": model.as_ref().err().map(|error| project.secrets().redact(&error.to_string())),
            "warnings": project.take_warnings(),
            "yolo": yolo,
            "longPaste": { "lines": paste::MOST_LINES_UNFOLDED, "bytes": paste::MOST_BYTES_UNFOLDED, "notWith": without_pastes },
            "commands": commands,
            "modes": Mode::ALL.map(|mode| json!({ "name": mode.name(), "label": mode.label() })),
            "decisions": Decision::CHOICES.map(|(name, label, _)| json!({ "name": name, "label": label })),
        })))
    })
    .await
}

async fn models(State(open): Open) -> Answer<Json<Value>> {
    open.with_project(|project| Ok(Json(json!({ "models": project.models() })))).await
}
