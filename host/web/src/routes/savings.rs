//! The ledger's totals, the originals of what was cut, and the filter playground.

use axum::Json;
use axum::extract::{Path, State};
use pando_base::{ErrorKind, tokens};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Open;
use crate::failure::{Answer, Body, Failure, Parameters};
use crate::json;

#[derive(Deserialize)]
pub(super) struct Scope {
    days: Option<u32>,
    /// Only the project that is served.
    #[serde(default)]
    project: bool,
    session: Option<String>,
}

pub(super) async fn report(State(open): Open, Parameters(scope): Parameters<Scope>) -> Answer<Json<Value>> {
    open.with_project(move |project| {
        let report = project.savings(scope.days, scope.project, scope.session).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Failure::missing(error),
            ErrorKind::Invalid => Failure::wrong(error),
            _ => error.into(),
        })?;
        Ok(Json(pando_ledger::json::report(&report, None)))
    })
    .await
}

pub(super) async fn original(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    open.with_project(move |project| {
        let original = project.original(&id).map_err(Failure::missing)?;
        Ok(Json(json!({ "text": pando_base::text::plain(&original) })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run {
    command: String,
    output: String,
    #[serde(default)]
    exit_code: i32,
}

/// Nothing is run, and nothing enters the ledger.
pub(super) async fn filter(State(open): Open, Body(run): Body<Run>) -> Answer<Json<Value>> {
    if run.command.trim().is_empty() {
        return Err(Failure::wrong("the command is empty; give the one that printed this output"));
    }
    open.with_project(move |project| {
        let trial = project.try_filters(&run.command, run.exit_code, &run.output);
        Ok(Json(json!({
            "text": trial.text,
            "tokens": tokens::count(&trial.text),
            "saving": trial.saving.as_ref().ok().map(json::saving),
            "reason": trial.saving.as_ref().err(),
            "warnings": project.take_warnings(),
        })))
    })
    .await
}
