//! The ledger's totals, the originals of what was cut, and the filter playground.

use axum::Json;
use axum::extract::{Path, State};
use pando_base::tokens;
use pando_core::output;
use pando_shell::CommandLine;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Open;
use crate::failure::{Answer, Body, Failure, Parameters};
use crate::json;

#[derive(Deserialize)]
pub(super) struct Period {
    days: Option<u32>,
}

pub(super) async fn report(State(open): Open, Parameters(period): Parameters<Period>) -> Answer<Json<Value>> {
    open.with_host(move |host, _| Ok(Json(pando_ledger::json::report(&host.ledger.report(period.days)?, None)))).await
}

pub(super) async fn original(State(open): Open, Path(id): Path<String>) -> Answer<Json<Value>> {
    open.with_host(move |host, _| {
        let original = host.recall.shown(&id, &host.secrets).map_err(Failure::missing)?;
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
    open.with_host(move |host, _| {
        let printed = host.secrets.redact(&run.output);
        let shortened = output::shorten(host, &run.command, run.exit_code, printed.as_bytes());
        let saving = shortened.saving.filter(|saving| saving.saved() > 0);
        let reason = saving.is_none().then(|| {
            let line = CommandLine::parse(&run.command, &*host.syntax);
            output::why_unfiltered(host, &line).unwrap_or_else(|| "no filter made it smaller".to_owned())
        });
        Ok(Json(json!({
            "text": shortened.text,
            "tokens": tokens::count(&shortened.text),
            "saving": saving.as_ref().map(json::saving),
            "reason": reason.map(|reason| host.secrets.redact(&reason)),
            "warnings": host.notices.take(),
        })))
    })
    .await
}
