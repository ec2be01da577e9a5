//! `pando doctor`

use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use pando_base::{Notices, text};
use pando_core::external::ServerState;
use pando_core::provider::{Message, ModelErrorKind, Request};
use pando_core::{Host, read};
use pando_plugin::Origin;

use super::{Setup, block_on, tools};
use crate::args::SessionArgs;
use crate::terminal::say;
use crate::wiring;

const MODEL_PATIENCE: Duration = Duration::from_secs(60);

/// Each check gives what it found well, or what is wrong and how to mend it. Its warnings follow it.
pub(super) fn run(setup: &Setup, flags: &SessionArgs, is_offline: bool) -> Result<ExitCode> {
    let notices = Notices::default();
    let host = match setup.config(flags, &notices) {
        Ok(config) => wiring::host(config, notices),
        Err(error) => {
            say(&format!("✗ Config   {error}\n\nThe other checks need the config, so mend that first."));
            return Ok(ExitCode::FAILURE);
        }
    };
    let mut problems = 0;
    let mut report = |name: &str, found: Result<String>| {
        let (sign, words) = found.map_or_else(|error| ('✗', format!("{error:#}")), |words| ('✓', words));
        problems += usize::from(sign == '✗');
        let warnings = host.notices.take().into_iter().filter(|warning| !words.contains(warning.as_str()));
        let lines = [format!("{sign} {name:8} {words}")]
            .into_iter()
            .chain(warnings.map(|warning| format!("! {:8} {warning}", "")));
        lines.for_each(|line| say(&host.secrets.redact(&line).replace('\n', &format!("\n{:11}", ""))));
    };
    report("Config", config(&host));
    report("Model", model(&host, is_offline));
    report("Plugins", plugins(&host));
    report("Servers", servers(&host));
    report("Data", data(&host));
    say(&if problems == 0 {
        "\nPando is ready.".to_owned()
    } else {
        format!("\n{} to mend.", text::plural(problems, "problem"))
    });
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn config(host: &Host) -> Result<String> {
    host.config.start_sandbox()?;
    read::check_default_mode(host)?;
    let files: Vec<_> = host.config.places.config_files().iter().map(|file| file.display().to_string()).collect();
    Ok(if files.is_empty() { "no file, so the defaults hold".to_owned() } else { files.join(", then ") })
}

fn model(host: &Host, is_offline: bool) -> Result<String> {
    let model = pando_providers::connect(&host.config)?;
    pando_providers::unusable_accounts(&host.config).for_each(|problem| host.notices.warn(problem));
    let name = &model.info().name;
    if host.config.goal.max_cost.is_some() && model.info().prices.is_none() {
        bail!("[Goal] MaxCost needs the price of {name}; run `pando models --refresh`, or use MaxTokens");
    } else if is_offline {
        return Ok(format!("{name} is set up, and was not asked"));
    }
    let request = Request {
        system: "Be brief.",
        messages: vec![Message::user("Say OK.")],
        by_person: true,
        ..Request::default()
    };
    let answer = block_on(async { Ok(tokio::time::timeout(MODEL_PATIENCE, model.reply(&request, &|_| {})).await) })?;
    let answer =
        answer.map_err(|_| anyhow!("{name} is silent for {MODEL_PATIENCE:?}; check its server, or try again"))?;
    answer.map(|_| format!("{name} answers")).map_err(|error| {
        let advice = match error.kind {
            ModelErrorKind::BadKey => "Give it a valid key; `pando config show` says where this one comes from.",
            ModelErrorKind::QuotaSpent => "Add credit with the provider, or choose another model.",
            ModelErrorKind::RateLimited => "Wait, and try again.",
            ModelErrorKind::Unavailable => "Check the provider's BaseURL, that its server runs, and any proxy.",
            ModelErrorKind::ContextTooLong | ModelErrorKind::Rejected => {
                "Check the model's name; `pando models` lists them."
            }
        };
        anyhow!("{name}: {error}\n{advice}")
    })
}

fn plugins(host: &Host) -> Result<String> {
    let plugins = host.plugins.current();
    if !plugins.failures.is_empty() {
        // They say the same.
        host.notices.take();
        let errors: Vec<_> = plugins.failures.iter().map(|failure| failure.error.to_string()).collect();
        bail!("{}\nMend or remove it; `pando plugin test FILE` tries one.", errors.join("\n"));
    }
    ensure!(
        host.config.lua.script.is_none() || host.script_tools.is_some(),
        "the script of [Lua] ScriptPath does not load, as is told above; mend it, or set Enabled = false"
    );
    let own = plugins.all().filter(|entry| entry.origin != Origin::Default).count();
    Ok(format!("{} load, {own} of them yours", plugins.all().count()))
}

fn servers(host: &Host) -> Result<String> {
    let Some(states) = tools::settled_servers(host)? else { return Ok("no MCP server is set up".to_owned()) };
    let line = |(name, state): (&String, &ServerState)| match state {
        ServerState::Ready(tools) => format!("{name} has {}", text::plural(tools.len(), "tool")),
        ServerState::Starting => format!("{name} is still starting"),
        ServerState::Dead(cause) => {
            format!("{name} is not running: {cause}\nCheck [MCPServers.{name}], or set Disabled = true there.")
        }
    };
    let lines = states.iter().map(line).collect::<Vec<_>>().join("\n");
    ensure!(states.values().all(|state| matches!(state, ServerState::Ready(_))), lines);
    Ok(lines)
}

fn data(host: &Host) -> Result<String> {
    host.check_data_folder()?;
    let folder = &host.config.data_folder;
    host.ledger.report(None)?.warnings().for_each(|warning| host.notices.warn(warning));
    for private in ["state.sqlite3", "checkpoints.sqlite3", "recall"].map(|name| folder.join(name)) {
        if private.metadata().is_ok_and(|stat| stat.permissions().mode() & 0o077 != 0) {
            host.notices.warn(format!("others may read {}; `chmod go=` on it stops that", private.display()));
        }
    }
    Ok(format!("{} is writable and sound", folder.display()))
}
