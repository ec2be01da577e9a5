//! `pando tools`

use anyhow::Result;
use pando_base::text;
use pando_session::tool::Tools;
use pando_tools::discovery::ToolRow;
use serde_json::json;

use super::block_on;
use crate::json::pretty;
use crate::terminal::{self, grouped, say};
use crate::wiring::{self, Parts};

const MOST_FOUND: usize = 20;

pub(super) fn tools(parts: &Parts, words: &[String], as_json: bool) -> Result<()> {
    let query = (!words.is_empty()).then(|| words.join(" "));
    let toolbox = wiring::toolbox(parts, &parts.config.shell());
    block_on(async {
        toolbox.ready().await;
        Ok(())
    })?;
    let mut rows = toolbox.rows(query.as_deref());
    rows.truncate(if query.is_some() { MOST_FOUND } else { usize::MAX });
    if as_json {
        let row = |row: &ToolRow| json!({ "name": row.name, "source": row.source.name(), "visible": row.is_visible, "tokens": row.tokens, "summary": row.summary });
        terminal::emit(pretty(&rows.iter().map(row).collect()));
        return Ok(());
    }
    let state = |is_visible| if is_visible { "visible" } else { "held back" };
    let line = |row: &ToolRow| {
        vec![
            row.name.clone(),
            row.source.name().into(),
            state(row.is_visible).into(),
            grouped(row.tokens as u64),
            text::brief(&row.summary, 60),
        ]
    };
    let heading = ["Tool", "Source", "", "Tokens"].map(str::to_owned).to_vec();
    match &query {
        Some(query) if rows.is_empty() => say(&format!("No tool matches {query:?}.")),
        _ => terminal::show(&terminal::table(
            "",
            "lllrl",
            &[heading].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>(),
        )),
    }
    let total = |is_visible| {
        let tokens: Vec<_> =
            rows.iter().filter(|row| row.is_visible == is_visible).map(|row| row.tokens as u64).collect();
        format!("{} {}, at {} tokens", tokens.len(), state(is_visible), grouped(tokens.iter().sum::<u64>()))
    };
    if query.is_none() {
        say(&format!("\n{} a request; {}.", total(true), total(false)));
    }
    Ok(())
}
