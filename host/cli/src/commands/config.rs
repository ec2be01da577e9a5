//! `pando config`

use anyhow::Result;
use clap::Subcommand;
use pando_base::{Notices, duration};
use pando_config::{Config, EffectiveSetting, schema};
use serde_json::{Value, json};

use super::Setup;
use crate::json::pretty;
use crate::setup::SessionArgs;
use crate::terminal::{self, say};

/// Caps the column's width, so that one long value does not push every line's origin to the right.
const WIDEST_COLUMN: usize = 56;

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Show each setting's value and where it came from; keys are hidden
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of a config file
    Schema,
}

pub(super) fn run(setup: &Setup, flags: &SessionArgs, command: ConfigCommand) -> Result<()> {
    let ConfigCommand::Show { json: as_json } = command else {
        terminal::emit(pretty(&schema::json()));
        return Ok(());
    };
    let parts = setup.parts_for(flags)?;
    let (config, settings) =
        (&parts.config, settings(&parts.config, &setup.config(flags, &Notices::default())?, flags));
    let waiting =
        config.guarded.iter().filter(|guarded| !guarded.trusted && !setup.trust).flat_map(|guarded| &guarded.settings);
    let untrusted: Vec<_> = waiting.map(|(key, _)| key.clone()).collect();
    let files: Vec<_> = config.files().iter().map(|file| file.display().to_string()).collect();
    let prompts = super::instructions::Listing::of(&parts);
    if as_json {
        let row = |it: &EffectiveSetting| json!({ "key": it.key, "value": it.value, "hidden": it.value.is_none(), "origin": it.origin });
        let all = json!({ "files": files, "settings": settings.iter().map(row).collect::<Value>(), "untrusted": untrusted, "unused": config.unused, "other_agents_settings": super::found_settings::as_json(config), "prompts": prompts.json() });
        terminal::emit(parts.secrets.redact(&pretty(&all)));
        return Ok(());
    }
    for EffectiveSetting { key, value, origin } in &settings {
        let value = value.as_ref().map_or("(hidden)".to_owned(), |value| {
            if value.is_null() { "(none)".to_owned() } else { value.to_string() }
        });
        say(&format!("{:WIDEST_COLUMN$}  # {origin}", parts.secrets.redact(&format!("{key} = {value}"))));
    }
    for (heading, keys) in [
        ("Files, in rising precedence", &files),
        ("Ignored until `pando trust`", &untrusted),
        ("Go Pando settings that have no effect here", &config.unused),
    ] {
        if !keys.is_empty() {
            say(&format!("\n{heading}: {}", keys.join(", ")));
        }
    }
    terminal::show(&super::found_settings::listing(&parts));
    say(&format!("\nPrompts: {}", prompts.whole()));
    Ok(())
}

/// The settings from the config files, plus those from flags and the providers' environment variables.
fn settings(config: &Config, of_files: &Config, flags: &SessionArgs) -> Vec<EffectiveSetting> {
    let mut settings = config.sources();
    let mut set = |key: String, value: Option<Value>, origin: &str| match settings.iter_mut().find(|it| it.key == key) {
        Some(known) => (known.value, known.origin) = (value, origin.to_owned()),
        None => settings.push(EffectiveSetting { key, value, origin: origin.to_owned() }),
    };
    if let Some(model) = &flags.model {
        set("Agents.coder.Model".into(), Some(model.as_str().into()), "--model");
    }
    if flags.sandbox {
        set("Sandbox.Enabled".into(), Some(true.into()), "--sandbox");
    }
    let limits = [
        ("Goal.MaxIterations", "--max-iterations", flags.max_iterations.map(|_| config.goal.max_iterations.into())),
        ("Goal.MaxDuration", "--max-duration", flags.max_duration.map(|limit| duration::format(limit).into())),
        ("Goal.MaxCost", "--max-cost", flags.max_cost.map(Value::from)),
        ("Goal.MaxTokens", "--max-tokens", flags.max_tokens.map(Value::from)),
    ];
    for (key, flag, value) in limits.into_iter().filter(|(.., value)| value.is_some()) {
        set(key.into(), value, flag);
    }
    if !flags.allow.is_empty() {
        let rules = config.permissions.allow.iter().map(ToString::to_string).collect();
        set("Permissions.Allow".into(), Some(rules), "--allow, added to the rules in the files");
    }
    let origin = |value: &str| {
        config.places.variables.iter().find(|(_, its)| its.trim() == value).map_or("pando auth login", |(name, _)| name)
    };
    for account in &config.accounts {
        let in_files = of_files.accounts.iter().find(|other| other.id == account.id).cloned().unwrap_or_default();
        let (table, [url, key]) = match account.id == account.provider {
            true => ("Providers", ["BaseURL", "APIKey"]),
            false => ("providerAccounts", ["baseUrl", "apiKey"]),
        };
        if let Some(value) = account.base_url.as_ref().filter(|_| in_files.base_url.is_none()) {
            set(format!("{table}.{}.{url}", account.id), Some(EffectiveSetting::url(value)), origin(value));
        }
        if let Some(value) = account.api_key.as_ref().filter(|_| in_files.api_key.is_none()) {
            set(format!("{table}.{}.{key}", account.id), None, origin(value));
        }
    }
    settings
}
