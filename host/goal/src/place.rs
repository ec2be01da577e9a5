//! Where a goal works, and under which settings: those that it began with, whatever the agent has done to the files.

use std::path::PathBuf;

use pando_base::{Error, Result, files, text};
use pando_config::{ChangedBy, Config, PinnedSettings};
use pando_protocol::goal::{Goal, NewGoal, Status, StopReason};
use pando_workspace::journal::{Author, Journal, Scope};
use pando_workspace::worktree;
use tokio_util::sync::CancellationToken;

use crate::{GoalRunner, Placed, Review};

impl GoalRunner {
    /// Pins a new goal's settings, and makes its worktree if it is to have one. Blocks.
    pub fn place_new(&self, asked: NewGoal, stop: &CancellationToken) -> Result<Placed> {
        let NewGoal { objective, mut verify, wants_review, in_worktree } = asked;
        self.journal.ensure_not_newer()?;
        let (id, config) = (pando_store::new_id(), &*self.config);
        let mut settings = PinnedSettings::of(config);
        // The files may have changed since a front end read them.
        settings.follow(&config.read_again(&config.places.cwd, config.extra_file.as_deref()), ChangedBy::Agent);
        for line in config.goal.verify.iter().filter(|line| !line.trim().is_empty()) {
            if !verify.contains(line) {
                verify.push(line.clone());
            }
        }
        let mut goal = Goal {
            wants_review: wants_review || config.goal.review,
            lineage: id.clone(),
            id,
            objective: objective.trim().to_owned(),
            verify,
            project: config.project_root.clone(),
            cwd: config.places.cwd.clone(),
            settings: Some(settings),
            is_unpinned: true,
            ..Goal::default()
        };
        let mut notes = Vec::new();
        if in_worktree {
            let made = worktree::create(&self.journal, &goal.id, stop)?;
            if !made.left_out.is_empty() {
                let names: Vec<_> = made.left_out.iter().map(|name| name.display().to_string()).collect();
                let names = text::brief(&names.join(", "), 300);
                self.notices.warn(format!("the worktree lacks {names}: a build's cache, or too large to copy"));
                notes.push(format!("The copy lacks {names}."));
            }
            goal.worktree = Some(made.path);
        }
        self.place(goal, None, notes)
    }

    /// The `--config` file that a resume of this goal may read unasked.
    pub fn config_file_of(review: &Review, goal: &Goal) -> Result<Option<PathBuf>> {
        let changed = changed_as_it_was_killed(&review.journal, goal)?;
        let file = goal.settings.as_ref().and_then(|settings| settings.extra_file.clone());
        Ok(file.filter(|file| file.exists() && !changed.contains(&files::real_path(file))))
    }

    /// A goal that carries on from one that has ended. Blocks.
    pub fn place_resumed(&self, earlier: Goal) -> Result<Placed> {
        self.journal.ensure_not_newer()?;
        if let Some(gone) = [earlier.tree(), &earlier.cwd].into_iter().find(|folder| !folder.is_dir()) {
            return Err(Error::not_found(format!("the goal's folder {} is gone; start a new goal", gone.display())));
        }
        self.review().convert(&earlier)?;
        let (mut settings, mut config) = self.pinned_config(&earlier)?;
        let base = config.as_ref().unwrap_or(&self.config);
        if (&base.project_root, &base.places.cwd) != (&earlier.project, &earlier.cwd)
            || earlier.sandboxed && !base.sandbox.enabled
        {
            let config = config.get_or_insert_with(|| (*self.config).clone());
            config.project_root.clone_from(&earlier.project);
            config.places.cwd.clone_from(&earlier.cwd);
            config.sandbox.enabled |= earlier.sandboxed;
        }
        settings.get_or_insert_with(|| PinnedSettings::of(&self.config));
        let Goal {
            id,
            lineage,
            objective,
            verify,
            wants_review,
            summary,
            iteration,
            progress,
            next_step,
            judges,
            is_unpinned,
            plugins,
            project,
            cwd,
            worktree,
            journal_position,
            ..
        } = earlier;
        let (id, resumed_from) = (pando_store::new_id(), Some(id));
        let goal = Goal {
            id,
            resumed_from,
            lineage,
            objective,
            verify,
            wants_review,
            summary,
            iteration,
            progress,
            next_step,
            judges,
            is_unpinned,
            plugins,
            project,
            cwd,
            worktree,
            journal_position,
            settings,
            ..Goal::default()
        };
        self.place(goal, config, Vec::new())
    }

    fn pinned_config(&self, earlier: &Goal) -> Result<(Option<PinnedSettings>, Option<Config>)> {
        let Some(mut settings) = earlier.settings.clone() else { return Ok((None, None)) };
        let by_killed_command = changed_as_it_was_killed(&self.journal, earlier)?;
        let loses_file = settings.extra_file != Self::config_file_of(&self.review(), earlier)?;
        if loses_file {
            settings.drop_extra_file();
        }
        if let (Some(file), None) = (&settings.dropped_file, &self.config.extra_file) {
            self.notices.warn(format!(
                "the goal's --config file {} is gone or changed while it worked, so only the rules that it began with hold; pass --config to use it",
                file.display()
            ));
        }
        let now =
            self.config.read_again(&earlier.cwd, self.config.extra_file.as_deref().or(settings.extra_file.as_deref()));
        let is_config = |path: &PathBuf| {
            let is_other_agents = path.iter().any(|part| part == ".claude" || part == ".codex");
            path.ends_with(".pando.toml") || path.ends_with(".pando.json") || is_other_agents
        };
        let is_agents = loses_file || by_killed_command.iter().any(is_config);
        settings.follow(&now, if is_agents { ChangedBy::Agent } else { ChangedBy::Person });
        now?;
        let overruled = settings.overruled();
        if !overruled.is_empty() && settings.dropped_file.is_none() {
            self.notices.warn(format!(
                "the config changed while the goal worked, so it keeps its own {}; start a new goal to use the change",
                overruled.join(", ")
            ));
        }
        let config = settings.impose(&self.config)?;
        Ok((Some(settings), config))
    }

    fn place(&self, goal: Goal, mut config: Option<Config>, mut notes: Vec<String>) -> Result<Placed> {
        if let Some(worktree) = &goal.worktree {
            let moved = config.unwrap_or_else(|| (*self.config).clone()).in_worktree(worktree)?;
            files::create_private_folder(&moved.places.cwd)?;
            notes.insert(
                0,
                format!(
                    "You work in a copy of the project, at {}. Git's stash and branches are shared with the person.",
                    moved.places.cwd.display()
                ),
            );
            config = Some(moved);
        }
        let shares_the_tree = |other: &&Goal| other.status == Status::Running && other.tree() == goal.tree();
        for other in self.notices.ok_or_warn(self.store.running()).unwrap_or_default().iter().filter(shares_the_tree) {
            let objective = text::brief(&other.objective, 200);
            self.notices.warn(format!(
                "the goal {} is running in this folder too ({objective}); --worktree gives a goal a copy of its own",
                other.id
            ));
            notes.push(format!("Another agent is working in this folder, on: {objective}\nLeave its changes alone."));
        }
        Ok(Placed { goal, config, notes })
    }
}

/// A goal that is killed has no time to note what its last command did to the config.
fn changed_as_it_was_killed(journal: &Journal, goal: &Goal) -> Result<Vec<PathBuf>> {
    if goal.stop_reason != Some(StopReason::Interrupted) || goal.worktree.is_some() {
        return Ok(Vec::new());
    }
    let journal = journal.at(&goal.project);
    journal.recover();
    let last_step = Scope::Work { id: &goal.lineage, after: goal.iteration.saturating_sub(1), last: goal.iteration };
    let changes = journal.changes(last_step)?.into_iter().filter(|change| change.author != Author::SomebodyElse);
    Ok(changes.map(|change| goal.project.join(change.path)).collect())
}
