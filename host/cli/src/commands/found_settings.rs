//! Lists the rules, hooks, servers and filters that were set up for other agents, for `doctor` and `config show`.

use anyhow::{Result, ensure};
use pando_base::{files, text};
use pando_config::{Config, FoundSetting, SettingKind, SettingState};
use pando_tools::discovery::ToolRow;
use serde_json::{Value, json};

use crate::terminal::grouped;
use crate::wiring::{self, Parts};

const LONGEST_LABEL: usize = 100;

/// For `doctor`, once the servers have started. Fails if a file cannot be read, as its deny rules are then not in force.
pub(super) fn check(parts: &Parts) -> Result<String> {
    let found = parts.config.found_settings();
    let has_server = found.iter().any(|it| it.server.is_some() && it.state == SettingState::InUse);
    let tools = if has_server { wiring::toolbox(parts, &parts.config.shell()).rows(None) } else { Vec::new() };
    // The check of the servers has named the dead ones.
    parts.notices.take();
    let lines = lines(parts, &found, Some(&tools));
    ensure!(found.iter().all(|it| it.kind != SettingKind::File), "{}", lines.join("\n"));
    Ok(match parts.config.other_agents.enabled {
        true if lines.is_empty() => "no rules, hooks, servers or filters of other agents were found".to_owned(),
        true => lines.join("\n"),
        false => "[OtherAgents] Enabled is false, so other agents' settings are not read".to_owned(),
    })
}

/// For `config show`, which starts no server.
pub(super) fn listing(parts: &Parts) -> String {
    let lines = lines(parts, &parts.config.found_settings(), None);
    let heading = (!lines.is_empty()).then(|| "\nOther agents' settings:\n".to_owned());
    heading.into_iter().chain(lines.iter().map(|line| format!("  {}\n", parts.secrets.redact(line)))).collect()
}

pub(super) fn as_json(config: &Config) -> Value {
    let row = |it: &FoundSetting| {
        let (state, reason) = match &it.state {
            SettingState::InUse => ("in_use", None),
            SettingState::NeedsTrust => ("needs_trust", None),
            SettingState::NeedsUserSettings => ("needs_user_settings", None),
            SettingState::Idle(reason) => ("idle", Some(reason)),
            SettingState::Unsupported(reason) => ("unsupported", Some(reason)),
        };
        json!({ "file": it.file, "line": it.line, "kind": it.kind.name(), "text": it.label, "state": state, "reason": reason })
    };
    config.found_settings().iter().map(row).collect()
}

fn lines(parts: &Parts, found: &[FoundSetting], tools: Option<&[ToolRow]>) -> Vec<String> {
    let mut lines = Vec::new();
    for of_file in found.chunk_by(|first, second| first.file == second.file) {
        lines.push(of_file[0].file.clone());
        lines.extend(describe(of_file, tools).into_iter().map(|line| format!("  {}", text::inert(&line))));
    }
    let rtk = parts.config.rtk_filters().into_iter().filter(|(file, _)| file.exists());
    for (file, _) in rtk {
        let count = parts.plugins.current().all().filter(|entry| entry.source.path.as_ref() == Some(&file)).count();
        lines.push(files::shown(&file, &parts.config.project_root));
        lines.push(format!("  in use: {}", text::plural(count, "filter")));
    }
    if found.iter().any(|it| it.state == SettingState::InUse) {
        let servers = if tools.is_none() { " `pando doctor` counts the servers' tools." } else { "" };
        lines.push(format!("Rules cost no tokens, and hooks only what they tell the model.{servers}"));
    }
    lines
}

fn describe(settings: &[FoundSetting], tools: Option<&[ToolRow]>) -> Vec<String> {
    let mut lines = Vec::new();
    let label = |it: &FoundSetting| format!("{} {}", it.kind.name(), text::brief(&it.label, LONGEST_LABEL));
    for (state, heading) in [
        (SettingState::InUse, "in use"),
        (SettingState::NeedsTrust, "ignored until `pando trust`"),
        (SettingState::NeedsUserSettings, "ignored until [OtherAgents] UserSettings = true"),
    ] {
        let those: Vec<_> = settings.iter().filter(|it| it.state == state).collect();
        lines.extend((!those.is_empty()).then(|| format!("{heading}: {}", FoundSetting::count(those.clone()))));
        for it in those
            .into_iter()
            .filter(|it| matches!(it.kind, SettingKind::Hook | SettingKind::Server | SettingKind::Other))
        {
            let cost = it.server.as_deref().zip(tools).filter(|_| state == SettingState::InUse).map(cost);
            lines.push(format!("  {}{}", label(it), cost.unwrap_or_default()));
        }
    }
    let mut unknown_keys = Vec::new();
    for it in settings {
        match (&it.state, it.kind) {
            (SettingState::Unsupported(_), SettingKind::Other) => unknown_keys.push(it.label.as_str()),
            (SettingState::Unsupported(why), SettingKind::File) => lines.push(format!("not read: {why}")),
            (SettingState::Unsupported(why), _) => {
                lines.push(format!("not supported, on line {}: {}: {why}", it.line, label(it)))
            }
            (SettingState::Idle(why), _) => lines.push(format!("no effect: {}: {why}", label(it))),
            _ => {}
        }
    }
    lines.extend((!unknown_keys.is_empty()).then(|| format!("not supported: {}", unknown_keys.join(", "))));
    lines
}

fn cost((server, tools): (&str, &[ToolRow])) -> String {
    let (shown, held): (Vec<_>, Vec<_>) =
        tools.iter().filter(|row| row.server == server).partition(|row| row.is_visible);
    let tokens = grouped(shown.iter().map(|row| row.tokens as u64).sum::<u64>());
    format!(" ({tokens} tokens a request for {}; {} held back)", text::plural(shown.len(), "tool"), held.len())
}
