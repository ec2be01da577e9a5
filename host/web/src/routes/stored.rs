//! Renaming, exporting and deleting conversations, and what the message field needs from the server.

use axum::Json;
use axum::extract::{Path, State};
use pando_protocol::{Event, ExportFormat};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Open;
use crate::conversations::ensure_stored;
use crate::failure::{Answer, Body, Failure, Parameters};

#[derive(Deserialize)]
pub(super) struct Renaming {
    name: String,
}

pub(super) async fn rename(
    State(open): Open,
    Path(id): Path<String>,
    Body(renaming): Body<Renaming>,
) -> Answer<Json<Value>> {
    let live = open.if_open(&id).await;
    let name = open.with_project(move |project| {
        ensure_stored(project, &id)?;
        project.rename_conversation(&id, &renaming.name).map_err(Failure::wrong)
    });
    let name = name.await?;
    if let Some(live) = live {
        live.transcript.send_modify(|transcript| transcript.apply(Event::Named(name.clone())));
    }
    Ok(Json(json!({ "name": name })))
}

#[derive(Deserialize)]
pub(super) struct Export {
    format: Option<String>,
}

pub(super) async fn export(
    State(open): Open,
    Path(id): Path<String>,
    Parameters(export): Parameters<Export>,
) -> Answer<Json<Value>> {
    let format = match export.format.map(|name| name.to_lowercase()).as_deref() {
        None | Some("markdown") => ExportFormat::Markdown,
        Some("json") => ExportFormat::Json,
        Some(_) => return Err(Failure::wrong("the format must be markdown or json")),
    };
    open.with_project(move |project| {
        ensure_stored(project, &id)?;
        Ok(Json(json!({ "text": project.export_conversation(&id, format)? })))
    })
    .await
}

pub(super) async fn delete(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    open.delete(id).await.map(|()| Json(json!({})))
}

pub(super) async fn inputs(State(open): Open) -> Answer<Json<Value>> {
    open.with_project(|project| Ok(Json(json!({ "inputs": project.input_history()? })))).await
}

#[derive(Deserialize)]
pub(super) struct Paste {
    text: String,
}

pub(super) async fn weigh_paste(State(open): Open, Body(paste): Body<Paste>) -> Answer<Json<Value>> {
    let cost = open.with_project(move |project| Ok(project.weigh_paste(&paste.text))).await?;
    Ok(Json(json!({ "tokens": cost.whole, "shortenedTokens": cost.shortened })))
}

pub(super) async fn shorten_paste(State(open): Open, Body(paste): Body<Paste>) -> Answer<Json<Value>> {
    open.with_project(move |project| Ok(Json(json!({ "text": project.shorten_paste(&paste.text) })))).await
}
