//! `pando goal diff`, `revert`, `apply` and `worktree`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use pando_base::text;
use pando_goal::{Report, Review};
use pando_protocol::goal::{Goal, Status};
use pando_workspace::journal::{Binaries, Fate, FileDiff, OnConflict, Restored, quoted};
use serde_json::json;

use crate::commands::args::WorktreeCommand;
use crate::json;
use crate::terminal::{self, say};
use crate::wiring::Parts;

pub(super) fn diff(parts: &Parts, goal: &Goal, paths: &[PathBuf], binary: bool, stat: bool) -> Result<()> {
    let review = parts.review();
    let selection = review.select(goal, paths, &parts.config.places.cwd)?;
    let diffs = review.diff(goal, &selection, if binary { Binaries::Whole } else { Binaries::Named })?;
    if stat {
        terminal::show(&statistics(&diffs));
        return Ok(());
    }
    diffs.iter().for_each(|diff| terminal::show(&diff.patch));
    if diffs.iter().any(|diff| diff.is_only_named) {
        terminal::warn(match binary {
            true => {
                "the patch only names the files of which no copy was kept, such as very large ones; copy those by hand"
            }
            false => "the patch only names binary files, so `git apply` refuses it; add --binary",
        });
    }
    if let Some([split, _]) =
        diffs.array_windows().find(|[a, b]| a.path == b.path && !a.patch.contains("\ndeleted file mode"))
    {
        let name = quoted("", &split.path);
        terminal::warn(&format!(
            "somebody else edited {name} between the goal's changes, so its parts may not apply in turn"
        ));
    }
    Ok(())
}

fn statistics(diffs: &[FileDiff]) -> String {
    let row = |diff: &FileDiff| {
        let counts = diff.lines.map(|(added, removed)| [format!("+{added}"), format!("-{removed}")]);
        [vec![quoted("", &diff.path)], counts.unwrap_or(["binary".into(), String::new()]).into()].concat()
    };
    let (added, removed): (Vec<_>, Vec<_>) = diffs.iter().filter_map(|diff| diff.lines).unzip();
    format!(
        "{}{} changed, {} added, {} removed\n",
        terminal::table("", "lrr", &diffs.iter().map(row).collect::<Vec<_>>()),
        text::plural(diffs.chunk_by(|a, b| a.path == b.path).count(), "file"),
        text::plural(added.iter().sum(), "line"),
        removed.iter().sum::<usize>()
    )
}

pub(super) fn revert(parts: &Parts, goal: &Goal, paths: &[PathBuf], to: u32, undo: bool) -> Result<ExitCode> {
    let review = parts.review();
    let report = match undo {
        true => review.undo(goal)?,
        false => review.revert(goal, to, &review.select(goal, paths, &parts.config.places.cwd)?)?,
    };
    let code = show(goal, &report, "Restored", if undo { "" } else { " the goal" });
    if report.files.iter().any(|file| matches!(file.fate, Fate::Partial | Fate::Conflict)) {
        say("Revert again to go back past such an edit.");
    }
    Ok(code)
}

pub(super) fn apply(parts: &Parts, goal: &Goal, paths: &[PathBuf], markers: bool) -> Result<ExitCode> {
    let (review, on_conflict) = (parts.review(), if markers { OnConflict::Mark } else { OnConflict::Leave });
    let report = review.apply(goal, &review.select(goal, paths, &parts.config.places.cwd)?, on_conflict)?;
    let code = show(goal, &report, "Applied", " the goal began");
    if report.files.iter().any(|file| matches!(file.fate, Fate::Conflict | Fate::Failed(_))) {
        let advice = if markers { "" } else { " --markers writes both versions of a text into your file." };
        match goal.tree().is_dir() {
            true => say(&format!("The goal's versions are in {}.{advice}", goal.tree().display())),
            false => say(&format!("`pando goal diff {}` shows the goal's versions.{advice}", goal.id)),
        }
    }
    Ok(code)
}

/// `since` completes "it has changed since", and is empty for an undo.
fn show(goal: &Goal, report: &Report, verb: &str, since: &str) -> ExitCode {
    if report.root != goal.project {
        say(&format!("In the worktree {}:", report.root.display()));
    }
    for (line, file) in report.lines(verb, since).iter().zip(&report.files) {
        if file.is_written() && !file.is_unfinished() {
            say(line)
        } else {
            terminal::warn(&line.replacen("Left", "left", 1))
        }
    }
    if !report.files.iter().any(Restored::is_written) {
        say("No file was changed.");
    } else if !since.is_empty() {
        say(&format!("To undo this: pando goal revert {} --undo", goal.id));
    }
    if report.files.iter().any(Restored::is_unfinished) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

pub(super) fn worktrees(parts: &Parts, command: WorktreeCommand) -> Result<()> {
    let (review, store) = (parts.review(), parts.goals());
    let with_worktrees = |all: bool| {
        let mut goals = if all { store.all() } else { store.of_project() }?;
        let mut seen = std::collections::HashSet::new();
        goals.retain(|goal| goal.worktree.as_ref().is_some_and(|path| path.exists() && seen.insert(path.clone())));
        anyhow::Ok(goals)
    };
    match command {
        WorktreeCommand::List { all, json } => list_worktrees(&review, &with_worktrees(all)?, json)?,
        WorktreeCommand::Remove { goal, force } => {
            let goal = store.newest_of_lineage(&store.find_with_worktree(goal.id.as_deref())?)?;
            if !goal.worktree.as_ref().is_some_and(|path| path.exists()) {
                bail!("the goal {} has no worktree; `pando goal worktree list` shows those that there are", goal.id);
            }
            match if force { None } else { unapplied(&review, &goal)? } {
                Some(count @ 1..) => bail!(
                    "the worktree has changes to {} that your tree lacks; run `pando goal apply {}` first, or add --force",
                    text::plural(count, "file"),
                    goal.id
                ),
                _ => remove(&review, &goal)?,
            }
        }
        WorktreeCommand::Prune { all } => {
            for goal in with_worktrees(all)? {
                match unapplied(&review, &goal)? {
                    Some(0) => remove(&review, &goal)?,
                    Some(count) => {
                        say(&format!("Kept that of {}: {} not applied", goal.id, text::plural(count, "file")))
                    }
                    None => say(&format!("Kept that of {}: it is running", goal.id)),
                }
            }
        }
    }
    Ok(())
}

/// `None` while the goal runs, as a scan from here would take its commands' changes for somebody else's.
fn unapplied(review: &Review, goal: &Goal) -> Result<Option<usize>> {
    Ok((goal.status != Status::Running).then(|| review.count_unapplied(goal)).transpose()?)
}

fn remove(review: &Review, goal: &Goal) -> Result<()> {
    let kept = review.remove_worktree(goal)?.map(|branch| format!("; its commits are on the branch {branch}"));
    say(&format!("Removed {}{}", goal.tree().display(), kept.unwrap_or_default()));
    Ok(())
}

fn list_worktrees(review: &Review, goals: &[Goal], as_json: bool) -> Result<()> {
    let (mut rows, mut records) = (Vec::new(), Vec::new());
    for goal in goals {
        let (unapplied, path) = (unapplied(review, goal)?, goal.tree().display().to_string());
        let (id, status) = (&goal.id, goal.status.name());
        records.push(json!({
            "goal_id": id, "status": status, "objective": goal.objective, "worktree": path, "unapplied_files": unapplied,
        }));
        let waiting = match unapplied {
            Some(0) => "nothing to apply".to_owned(),
            count => count.map(|count| format!("{} to apply", text::plural(count, "file"))).unwrap_or_default(),
        };
        rows.push(vec![id.clone(), status.to_owned(), waiting, text::brief(&goal.objective, 40), path]);
    }
    match as_json {
        true => terminal::emit(json::pretty(&records.into())),
        false if rows.is_empty() => say("No worktrees. Start a goal in one with: pando --worktree --goal \"…\""),
        false => terminal::show(&terminal::table("", "lllll", &rows)),
    }
    Ok(())
}
