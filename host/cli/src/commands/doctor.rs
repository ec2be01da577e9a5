//! `pando doctor`

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use pando_base::{Notices, files, text};
use pando_goal::GoalRunner;
use pando_plugin::Origin;
use pando_protocol::model::{Message, ModelErrorKind, Request};
use pando_tools::servers::ServerState;

use super::{Setup, block_on, mcp};
use crate::setup::SessionArgs;
use crate::terminal::say;
use crate::wiring::{self, Parts};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Each check reports what it found, or what is wrong and how to fix it. Its warnings are printed after it.
pub(super) fn run(setup: &Setup, flags: &SessionArgs, is_offline: bool) -> Result<ExitCode> {
    let notices = Notices::default();
    let parts = match setup.config(flags, &notices) {
        Ok(config) => Parts::new(config, notices, Default::default()),
        Err(error) => {
            say(&format!("✗ Config   {error}\n\nThe other checks need the config, so fix that first."));
            return Ok(ExitCode::FAILURE);
        }
    };
    let mut problems = 0;
    let mut report = |name: &str, found: Result<String>| {
        let (sign, words) = found.map_or_else(|error| ('✗', format!("{error:#}")), |words| ('✓', words));
        problems += usize::from(sign == '✗');
        let warnings = parts.notices.take().into_iter().filter(|warning| !words.contains(warning.as_str()));
        let lines = [format!("{sign} {name:8} {words}")]
            .into_iter()
            .chain(warnings.map(|warning| format!("! {:8} {warning}", "")));
        lines.for_each(|line| say(&parts.secrets.redact(&line).replace('\n', &format!("\n{:11}", ""))));
    };
    report("Config", config(&parts));
    report("Model", model(&parts, is_offline));
    report("Plugins", plugins(&parts));
    report("Servers", servers(&parts));
    report("Settings", super::found_settings::check(&parts));
    report("Prompts", Ok(super::instructions::Listing::of(&parts).brief()));
    report("Data", data(&parts));
    say(&if problems == 0 {
        "\nPando is ready.".to_owned()
    } else {
        format!("\n{} to fix.", text::plural(problems, "problem"))
    });
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn config(parts: &Parts) -> Result<String> {
    parts.config.start_sandbox()?;
    parts.check_read_mode()?;
    let files: Vec<_> = parts.config.files().iter().map(|file| file.display().to_string()).collect();
    Ok(if files.is_empty() { "no file, so the defaults apply".to_owned() } else { files.join(", then ") })
}

fn model(parts: &Parts, is_offline: bool) -> Result<String> {
    let model = pando_providers::connect(&parts.config)?;
    pando_providers::unusable_accounts(&parts.config).for_each(|problem| parts.notices.warn(problem));
    if is_offline {
        GoalRunner::check_price(&parts.config, &model.info())?;
        return Ok(format!("{} is set up, but was not contacted", model.info().name));
    }
    let request = Request {
        system: "Be brief.",
        messages: vec![Message::user("Say OK.")],
        by_person: true,
        ..Request::default()
    };
    let answer = block_on(async {
        model.prepare().await.into_iter().for_each(|warning| parts.notices.warn(warning));
        GoalRunner::check_price(&parts.config, &model.info())?;
        Ok(tokio::time::timeout(LONGEST_WAIT, model.reply(&request, &|_| {})).await)
    })?;
    let name = model.info().name;
    let answer =
        answer.map_err(|_| anyhow!("{name} did not answer within {LONGEST_WAIT:?}; check its server, or try again"))?;
    answer.map(|_| format!("{name} answers")).map_err(|error| anyhow!("{name}: {error}\n{}", advice(error.kind)))
}

pub(super) fn advice(kind: ModelErrorKind) -> &'static str {
    match kind {
        ModelErrorKind::BadKey => "Give it a valid key; `pando config show` says where this one comes from.",
        ModelErrorKind::QuotaSpent => "Add credit with the provider, or choose another model.",
        ModelErrorKind::RateLimited => "Wait, and try again.",
        ModelErrorKind::Unavailable => "Check the provider's BaseURL, that its server runs, and any proxy.",
        ModelErrorKind::Malformed | ModelErrorKind::Refused => "Try again, or choose another model.",
        ModelErrorKind::ContextTooLong | ModelErrorKind::Rejected => {
            "Check the model's name; `pando models` lists them."
        }
    }
}

fn plugins(parts: &Parts) -> Result<String> {
    let plugins = parts.plugins.current();
    if !plugins.failures.is_empty() {
        // They say the same.
        parts.notices.take();
        let errors: Vec<_> = plugins.failures.iter().map(|failure| failure.error.to_string()).collect();
        bail!("{}\nFix or remove it; `pando plugin test FILE` tests a plugin.", errors.join("\n"));
    }
    wiring::script_tools(&parts.config)
        .map_err(|error| anyhow!("{error}\nFix the script of [Lua] ScriptPath, or set Enabled = false there."))?;
    let own = plugins.all().filter(|entry| entry.origin != Origin::Default).count();
    Ok(format!("{} loaded, {own} of them yours", plugins.all().count()))
}

fn servers(parts: &Parts) -> Result<String> {
    let Some(states) = mcp::settled_servers(parts)? else { return Ok("no MCP server is in use".to_owned()) };
    let line = |(name, state): (&String, &ServerState)| match state {
        ServerState::Ready(tools) => format!("{name} has {}", text::plural(tools.len(), "tool")),
        ServerState::Starting => format!("{name} is still starting"),
        ServerState::Dead(cause) => {
            format!(
                "{name} is not running: {cause}\nCheck its entry, or set Disabled = true under [MCPServers.{name}]."
            )
        }
    };
    let lines = states.iter().map(line).collect::<Vec<_>>().join("\n");
    ensure!(states.values().all(|state| matches!(state, ServerState::Ready(_))), lines);
    Ok(lines)
}

fn data(parts: &Parts) -> Result<String> {
    let folder = &parts.config.data_folder;
    let probe =
        files::create_private_folder(folder).and_then(|()| tempfile::tempfile_in(folder)?.write_all(&[0; 64 << 10]));
    probe.map_err(|cause| {
        anyhow!(
            "cannot write to {}: {cause}; make room or fix its permissions, or set PANDO_DATA_DIR",
            folder.display()
        )
    })?;
    parts.database.check()?;
    parts.journal.check()?;
    parts.ledger.report(None)?.warnings().for_each(|warning| parts.notices.warn(warning));
    for private in ["state.sqlite3", "checkpoints.sqlite3", "recall"].map(|name| folder.join(name)) {
        if private.metadata().is_ok_and(|stat| stat.permissions().mode() & 0o077 != 0) {
            parts.notices.warn(format!("others may read {}; `chmod go=` on it stops that", private.display()));
        }
    }
    Ok(format!("{} is writable and undamaged", folder.display()))
}
