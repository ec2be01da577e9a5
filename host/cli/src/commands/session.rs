//! `pando session`

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use pando_agent::archive::{self, Deletion, Unapplied};
use pando_base::text;
use pando_protocol::{ExportFormat, Past, Resume};

use crate::json;
use crate::terminal::{self, say};
use crate::wiring::Parts;

#[derive(Subcommand)]
pub(crate) enum SessionCommand {
    /// List this folder's conversations, last used first
    List {
        /// Only those whose name, prompts and replies hold all of these
        words: Vec<String>,
        /// List those of every folder
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation as Markdown
    Export {
        /// Its id, the start of that, or its name; defaults to the one last used in this folder
        id: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Give a conversation a name
    Rename {
        /// Its id, the start of that, or its name
        id: String,
        /// The new name
        #[arg(required = true)]
        name: Vec<String>,
    },
    /// Delete conversations, with their goals and all else that only they used
    Delete {
        /// Their ids, the starts of those, or their names
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Delete one even if a worktree of it has changes that have not been applied
        #[arg(long)]
        force: bool,
    },
    /// Delete this folder's old conversations, but for those that have a name
    Prune(PruneArgs),
}

#[derive(clap::Args)]
pub(crate) struct PruneArgs {
    /// Those that have not been used for this many days
    #[arg(long, value_name = "DAYS", default_value = "30", value_parser = days)]
    older_than: u16,
    /// Only headless runs
    #[arg(long)]
    headless: bool,
    /// Those of every folder
    #[arg(long)]
    all: bool,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
}

fn days(typed: &str) -> Result<u16, &'static str> {
    typed.trim().trim_end_matches(['d', 'D']).parse().map_err(|_| "write a number of days, such as 30")
}

pub(super) fn run(parts: &Parts, command: SessionCommand) -> Result<ExitCode> {
    let archive = parts.archive();
    let store = archive.conversations();
    match command {
        SessionCommand::List { words, all, json } => match store.list(&words.join(" "), all)? {
            found if json => terminal::emit(json::pretty(&found.iter().map(archive::describe).collect())),
            found if found.is_empty() && all => say("No conversation was found."),
            found if found.is_empty() => say("No conversation was found in this folder; --all looks in every folder."),
            found => list(&found, all),
        },
        SessionCommand::Export { id, json } => {
            let id = store.resolve(&id.map_or(Resume::Latest, Resume::Id))?.unwrap_or_default();
            terminal::show(&parts.export(&id, if json { ExportFormat::Json } else { ExportFormat::Markdown })?);
        }
        SessionCommand::Rename { id, name } => {
            let id = store.find(&id)?;
            say(&format!("{id} is now named \"{}\".", store.rename(&id, &parts.secrets.redact(&name.join(" ")))?));
        }
        SessionCommand::Delete { ids, force } => {
            let ids = ids.iter().map(|id| store.find_to_delete(id)).collect::<Result<Vec<_>, _>>()?;
            let deleted = ids.iter().map(|id| store.describe(id)).collect::<Result<Vec<_>, _>>()?;
            let mut deletion = archive.deletion();
            ids.iter()
                .try_for_each(|id| deletion.add(id, if force { Unapplied::Discard } else { Unapplied::Refuse }))?;
            carry_out(deletion)?;
            for (id, past) in ids.iter().zip(deleted) {
                let title = past.map(|past| format!(", \"{}\"", text::brief(&past.title, 48))).unwrap_or_default();
                say(&format!("Deleted {id}{title}."));
            }
        }
        SessionCommand::Prune(args) => prune(parts, &args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn prune(parts: &Parts, args: &PruneArgs) -> Result<()> {
    let archive = parts.archive();
    let (store, mut deletion, mut doomed) = (archive.conversations(), archive.deletion(), Vec::new());
    let cutoff = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(args.older_than));
    for id in store.unused_since(cutoff, args.all)? {
        let past = store.describe(&id)?;
        if args.headless && !past.as_ref().is_some_and(|past| past.is_headless) {
            continue;
        } else if let Some(named) = past.as_ref().filter(|past| past.is_named) {
            say(&format!("Kept: {id} is named \"{}\"", named.title));
            continue;
        }
        match deletion.add(&id, Unapplied::RefuseAnyWorktree) {
            Ok(()) => doomed.extend(past),
            Err(reason) => say(&format!("Kept: {reason}")),
        }
    }
    if !args.dry_run {
        carry_out(deletion)?;
    }
    let (verb, age) =
        (if args.dry_run { "Would delete" } else { "Deleted" }, text::plural(args.older_than.into(), "day"));
    terminal::show(&table(doomed.iter(), args.all));
    say(&format!("{verb} {} unused for {age}.", text::plural(doomed.len(), "conversation")));
    Ok(())
}

fn carry_out(deletion: Deletion) -> Result<()> {
    deletion
        .carry_out()?
        .iter()
        .for_each(|branch| say(&format!("A worktree's commits are now on the branch {branch}")));
    Ok(())
}

fn list(found: &[Past], with_folders: bool) {
    let [attended, headless] =
        [false, true].map(|kind| table(found.iter().filter(|past| past.is_headless == kind), with_folders));
    terminal::show(&attended);
    if !headless.is_empty() {
        terminal::show(&format!("{}Headless runs\n{headless}", if attended.is_empty() { "" } else { "\n" }));
    }
}

fn table<'a>(conversations: impl Iterator<Item = &'a Past>, with_folders: bool) -> String {
    let row = |past: &Past| {
        let used = past.used_at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
        let folder = if with_folders { past.cwd.display().to_string() } else { String::new() };
        vec![past.id.clone(), used, text::brief(&past.title, 48), folder]
    };
    terminal::table("", "llll", &conversations.map(row).collect::<Vec<_>>())
}
