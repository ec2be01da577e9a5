//! `pando tools` and `pando mcp list`

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use pando_base::text;
use pando_session::tool::Tools;
use pando_tools::discovery::ToolRow;
use pando_tools::servers::ServerState;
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

/// Starts the MCP servers, and waits until each is ready or dead. `None` if none is set up.
pub(super) fn settled_servers(parts: &Parts) -> Result<Option<BTreeMap<String, ServerState>>> {
    let Some(servers) = &parts.servers else { return Ok(None) };
    block_on(async {
        servers.settled().await;
        Ok(Some(servers.states()))
    })
}

pub(super) fn servers(parts: &Parts) -> Result<ExitCode> {
    let Some(states) = settled_servers(parts)? else {
        say("No MCP server is set up. Add one as [MCPServers.NAME] with a Command or a URL.");
        return Ok(ExitCode::SUCCESS);
    };
    let row = |(name, state): (&String, &ServerState)| match state {
        ServerState::Ready(tools) => vec![name.clone(), "ready".into(), text::plural(tools.len(), "tool")],
        ServerState::Starting => vec![name.clone(), "starting".into()],
        ServerState::Dead(cause) => vec![name.clone(), "dead".into(), parts.secrets.redact(cause).replace('\n', " ")],
    };
    terminal::show(&terminal::table("", "lll", &states.iter().map(row).collect::<Vec<_>>()));
    Ok(if states.values().all(|state| matches!(state, ServerState::Ready(_))) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
