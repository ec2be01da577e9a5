//! The settings that have a label. None of them holds a key, starts a process or redirects a request.

use axum::Json;
use axum::extract::{Path, State};
use pando_config::field::{self, Field};
use pando_config::settings::Kind;
use pando_protocol::{Overrides, Project};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Open;
use crate::failure::{Answer, Body, Failure};

/// Each change reads the file and writes it again, so two at once would lose one.
static SAVING: Mutex<()> = Mutex::const_new(());

pub(super) async fn list(State(open): Open) -> Answer<Json<Value>> {
    open.with_project(|project| Ok(all(project))).await
}

#[derive(Deserialize)]
pub(super) struct Change {
    value: Value,
}

pub(super) async fn save(
    State(open): Open,
    Path(key): Path<String>,
    Body(change): Body<Change>,
) -> Answer<Json<Value>> {
    let _turn = SAVING.lock().await;
    let launcher = open.launcher.clone();
    let saved = open.with_project(move |project| {
        let field =
            field::fields(project.config()).into_iter().find(|field| field.setting.key.eq_ignore_ascii_case(&key));
        let field = field.ok_or_else(|| Failure::missing("no such setting can be changed here"))?;
        let take_up = || {
            let changed = launcher.open(&Overrides::default())?;
            changed.check_settings().map(|()| all(&*changed))
        };
        field.save(project.config(), change.value, take_up).map_err(Failure::wrong)
    });
    saved.await.inspect(|_| open.note_config_change())
}

fn all(project: &dyn Project) -> Json<Value> {
    let settings: Value = field::fields(project.config()).iter().map(|field| described(project, field)).collect();
    Json(json!({ "settings": settings, "warnings": project.take_warnings() }))
}

fn described(project: &dyn Project, field: &Field) -> Value {
    let setting = field.setting;
    let (kind, choices) = match setting.kind {
        Kind::Switch => ("switch", Vec::new()),
        Kind::Count | Kind::Amount => ("number", Vec::new()),
        Kind::Paths | Kind::Names | Kind::Patterns => ("list", Vec::new()),
        Kind::Choice(words) => ("choice", words.iter().map(|word| word.to_string()).collect()),
        _ if setting.key == "TokenOptimization.ReadModeDefault" => ("choice", project.read_modes()),
        _ => ("text", Vec::new()),
    };
    json!({
        "key": setting.key,
        "group": setting.group(),
        "label": setting.label,
        "help": setting.help,
        "kind": kind,
        "choices": choices,
        "value": field.value,
        "default": field.default,
        "keepsSpaces": setting.kind == Kind::Patterns,
        "overriddenBy": field.overridden_by,
        "note": field.note,
        "file": field.file.display().to_string(),
    })
}
