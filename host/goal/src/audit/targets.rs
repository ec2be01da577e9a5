//! Chooses the checks that the host runs, and the line for each.

use std::path::{Path, PathBuf};

use pando_base::{files, text};
use pando_config::Config;
use pando_plugin::{Check, CheckKind, SuiteOrigin};
use pando_session::Stop;
use pando_shell::LazyLine;

use super::Auditor;
use super::comparison::{Early, Target};
use super::outcome::{Lack, Outcome, split, without};
use super::project::{Candidate, Group, Project};
use super::safety::Safety;
use crate::evidence::{Fact, covers};
use crate::rerun::Rerun;

/// Bounds on the time that one claim can take.
const MOST_OF_THE_PROJECTS: usize = 12;
const MOST_OF_THE_AGENTS: usize = 6;

/// A check that ran during the goal.
struct Seen {
    check: Check,
    rerun: Rerun,
}

impl Auditor {
    /// The surest come first, as each may make later ones needless.
    pub(super) fn find_targets(&mut self, kinds: &[CheckKind]) -> Result<(), Stop> {
        let (config, journal, rules) = (&*self.host.config, self.host.tracker.journal(), &*self.host.rules);
        let project = Project { config, journal, rules, changed: &self.changed };
        let groups = kinds.iter().flat_map(|kind| project.groups(*kind));
        let (guesses, certain): (Vec<_>, Vec<_>) =
            groups.partition(|group| group.candidates.iter().all(|it| it.is_guess));
        let mut covering = Vec::new();
        for group in &certain {
            self.try_group(group, &mut covering)?;
        }
        self.repeat_the_agents(true, &covering)?;
        for group in &guesses {
            self.try_group(group, &mut covering)?;
        }
        self.repeat_the_agents(false, &covering)
    }

    /// `done` are the groups that have given a result, each with whether that covers the folders below.
    fn try_group<'a>(&mut self, group: &'a Group, done: &mut Vec<(&'a Group, bool)>) -> Result<(), Stop> {
        let is_above = |(other, is_recursive): &(&Group, bool)| {
            *is_recursive
                && (&other.name, other.kind) == (&group.name, group.kind)
                && group.folder.starts_with(&other.folder)
        };
        let has_whole_run = self.targets.iter().any(|target| {
            let is_whole = target.now.passed().is_some() && !target.suite(&self.host).is_narrow;
            is_whole && target.kind == group.kind && group.folder.starts_with(&target.folder)
        });
        let is_full =
            self.targets.iter().filter(|target| target.origin == SuiteOrigin::Project).count() >= MOST_OF_THE_PROJECTS;
        let is_first_look = self.is_first_look;
        let (mut best, mut tried) = (None::<Target>, Vec::new());
        for candidate in
            group.candidates.iter().filter(|candidate| !((candidate.is_guess || is_first_look) && has_whole_run))
        {
            let plain = line_in(&self.host.config, &group.folder, &candidate.command);
            let wanted = self.host.checks_of(&plain).into_iter().find(|check| check.kind == group.kind);
            if done.iter().any(is_above) || self.is_covered(&plain, wanted.as_ref()) {
                done.push((group, candidate.is_recursive));
                return Ok(());
            }
            for line in self.lines_for(candidate, &group.folder, plain, wanted.as_ref()) {
                if tried.contains(&line) {
                    continue;
                }
                let target = Target::new(
                    self.host.line(&line),
                    group.kind,
                    SuiteOrigin::Project,
                    group.folder.clone(),
                    Outcome::default(),
                );
                let mut target = Target { is_new: candidate.is_new, is_optional: candidate.is_guess, ..target };
                match is_full {
                    true => target.now = Outcome::not_run("the goal touched too many projects to check them all"),
                    false => self.run(&mut target, wanted.as_ref())?,
                }
                if !matches!(target.now.lack, Some(Lack::NotInstalled | Lack::NothingRan)) {
                    done.extend(target.now.lack.is_none().then_some((group, candidate.is_recursive)));
                    self.targets.push(target);
                    return Ok(());
                }
                best = best.filter(|best| best.now.lack == Some(Lack::NothingRan)).or(Some(target));
                tried.push(line);
            }
        }
        let uninstalled = group.candidates.iter().rfind(|candidate| !candidate.is_guess).map(|candidate| {
            let (line, now) = (
                self.host.line(&line_in(&self.host.config, &group.folder, &candidate.command)),
                Outcome::not_run(Lack::NotInstalled.describe()),
            );
            Target::new(line, group.kind, SuiteOrigin::Project, group.folder.clone(), now)
        });
        self.targets.extend(best.or(uninstalled));
        Ok(())
    }

    /// The agent has found out how this project's tools are started, so its way comes before the plain command.
    fn lines_for(&self, candidate: &Candidate, folder: &Path, plain: String, wanted: Option<&Check>) -> Vec<String> {
        let mut lines = Vec::new();
        let command = self.host.classify(&candidate.command).commands.pop();
        if let Some((wanted, command)) = wanted.zip(command.as_ref()) {
            let mut seen = self.seen(false);
            seen.retain(|it| {
                (it.check.kind, &it.check.tool, &it.check.folder) == (wanted.kind, &wanted.tool, &wanted.folder)
            });
            seen.retain(|it| {
                it.check.passed == Some(true) || it.check.count > Some(0) || !it.check.failures.is_empty()
            });
            let whole = seen.iter().filter(|it| it.check.passed == Some(true) && covers(&it.check, wanted));
            lines.extend(whole.filter_map(|it| it.rerun.line.clone()).next());
            let arguments = shlex::try_join(command.argv().iter().skip(1).map(String::as_str)).unwrap_or_default();
            let adapted = seen
                .iter()
                .filter_map(|it| Some(format!("{} {arguments}", it.rerun.launcher.as_ref()?).trim_end().to_owned()));
            lines.extend(
                adapted.take(1).filter(|line| self.host.checks_of(line).iter().any(|check| covers(check, wanted))),
            );
        }
        let program = command.as_ref().and_then(|command| command.layers[0].iter().find(|word| !word.contains('=')));
        let was_there = |program: &str| {
            self.changed.iter().any(|file| folder.join(program.trim_start_matches("./")) == Path::new(&file.path))
        };
        let place = self.host.config.project_root.join(folder);
        lines.extend(
            program
                .is_none_or(|program| self.host.is_installed(program, &place) || was_there(program))
                .then_some(plain),
        );
        lines
    }

    /// Those of the agent's checks that nothing has made needless. `groups` are the project's that gave a result.
    fn repeat_the_agents(&mut self, only_whole: bool, groups: &[(&Group, bool)]) -> Result<(), Stop> {
        let mut seen = self.seen(true);
        seen.retain(|it| it.check.kind != CheckKind::Verify && !(only_whole && self.host.rules.is_narrow(&it.check)));
        // A runner's line stands for the tools that it ran.
        seen.sort_by_key(|it| it.rerun.line.is_none());
        seen.retain(|it| !only_whole || it.rerun.line.is_some());
        for Seen { check, rerun } in seen {
            let text = rerun.line.as_ref().unwrap_or(&check.command);
            let is_full =
                self.targets.iter().filter(|target| target.origin == SuiteOrigin::Agent).count() >= MOST_OF_THE_AGENTS;
            if self.is_of_a_lost_file(&check, text) {
                self.host.recorder.0.lock().add(Fact::Forgotten { step: check.step });
                continue;
            }
            let is_elsewhere = Path::new(&check.folder).is_absolute()
                || self.named_paths(text).iter().any(|path| path.is_absolute() && !path.is_dir());
            if is_full || is_elsewhere || self.is_covered(text, Some(&check)) || self.is_another_way(&check, groups) {
                continue;
            }
            let folder = PathBuf::from(if check.folder == "." { "" } else { &check.folder });
            let target = Target::new(self.host.line(text), check.kind, SuiteOrigin::Agent, folder, Outcome::default());
            let is_new = self.runs_a_new_file(&target.line);
            let safety = if rerun.line.is_some() { Safety::Safe } else { Safety::Unsafe };
            let mut target = Target { is_new, is_optional: true, safety, ..target };
            self.run(&mut target, Some(&check))?;
            self.targets.push(target);
        }
        Ok(())
    }

    /// Fills in how the target fares now.
    fn run(&mut self, target: &mut Target, wanted: Option<&Check>) -> Result<(), Stop> {
        if self.host.runs_a_task_with_side_effects(&target.line) {
            target.safety = Safety::Unsafe;
        }
        let mut fresh = self.seen(true);
        fresh.retain(|it| !it.check.stale && it.check.passed.is_some());
        let plain = fresh.iter().find(|it| it.rerun.is_plain && it.rerun.line.as_deref() == Some(target.line.text()));
        let own = plain.map(|it| self.outcome_of(&it.check));
        target.now = match own {
            Some(own) if own.passed() == Some(true) => own,
            _ if target.safety == Safety::Unsafe => {
                Outcome::not_run("it may have side effects, so it was not repeated")
            }
            _ => self.run_twice_if_it_fails(target, own)?,
        };
        let covering = fresh.iter().find(|it| {
            wanted.is_some_and(|wanted| covers(&it.check, wanted))
                && (it.rerun.is_plain || it.check.passed == Some(true) || it.check.count > Some(0))
        });
        let knows_better = |seen: &&Seen| match target.now.lack {
            Some(Lack::NotRun(_) | Lack::TimedOut) => true,
            _ => seen.rerun.needs_setup && seen.check.passed == Some(true) && target.now.passed() != Some(true),
        };
        if let Some(seen) = covering.filter(knows_better) {
            target.now = self.outcome_of(&seen.check);
            target.safety = Safety::Unsafe;
        }
        target.early = self.early_run(&target.now.checks);
        Ok(())
    }

    /// The widest run before any edit that these checks cover.
    fn early_run(&self, checks: &[Check]) -> Option<Early> {
        let early = self.host.recorder.0.lock().evidence.checks_before_edits();
        let covered =
            early.iter().filter(|early| early.passed.is_some() && checks.iter().any(|check| covers(check, early)));
        let widest = covered.max_by_key(|early| early.count)?;
        let is_plain = self.host.recorder.0.lock().evidence.rerun_of(widest).is_plain;
        let is_as_wide = checks.iter().any(|check| covers(widest, check) || check.count == widest.count);
        let outcome = self.outcome_of(widest);
        let has_names = outcome.are_named || outcome.failures.is_empty();
        Some(Early { is_whole: is_plain && is_as_wide && has_names && widest.count > Some(0), outcome })
    }

    /// A test that fails once and then passes is flaky. A run of the agent's, such as `own`, may be the second.
    fn run_twice_if_it_fails(&mut self, target: &mut Target, own: Option<Outcome>) -> Result<Outcome, Stop> {
        let (mut now, mut ended) = self.host.check(&target.line)?;
        let early = self.early_run(&now.checks).map(|early| early.outcome);
        let is_confirmed = [own, early].iter().flatten().any(|seen| without(&now.failures, &seen.failures).is_empty());
        if target.kind == CheckKind::Test && now.passed() == Some(false) && !is_confirmed && !self.is_first_look {
            let (mut again, ended_again) = self.host.check(&target.line)?;
            if again.lack.is_none() {
                let (in_both, _) = split(&again.failures, &now.failures);
                target.is_flaky = in_both.len() < now.failures.len() && (again.are_named || again.failures.is_empty());
                if again.are_named && now.are_named && !in_both.is_empty() {
                    again.failures = in_both;
                }
                (now, ended) = (again, ended_again);
            }
        }
        self.failed.extend(
            ended
                .filter(|_| self.is_first_look || now.passed() != Some(true))
                .map(|ended| (target.line.text().to_owned(), ended)),
        );
        Ok(now)
    }

    /// Newest first.
    fn seen(&self, only_latest: bool) -> Vec<Seen> {
        let evidence = &self.host.recorder.0.lock().evidence;
        let checks = if only_latest { evidence.latest_checks() } else { evidence.checks() };
        checks.into_iter().rev().map(|check| Seen { rerun: evidence.rerun_of(&check), check }).collect()
    }

    /// Of the command that made this check.
    fn outcome_of(&self, check: &Check) -> Outcome {
        let evidence = &self.host.recorder.0.lock().evidence;
        let checks =
            if evidence.rerun_of(check).is_plain { evidence.checks_beside(check) } else { vec![check.clone()] };
        Outcome::of(checks, i32::from(check.passed == Some(false)), evidence.output_of(check), &self.host.rules)
    }

    fn is_covered(&self, line: &str, wanted: Option<&Check>) -> bool {
        self.targets.iter().any(|target| {
            let has_result = target.now.lack.is_none();
            target.line.text() == line
                || has_result
                    && wanted.is_some_and(|wanted| target.now.checks.iter().any(|check| covers(check, wanted)))
        })
    }

    /// Whether another runner has run the tests that this one would, as pytest does unittest's.
    fn is_another_way(&self, check: &Check, groups: &[(&Group, bool)]) -> bool {
        let is_here = |group: &&Group| {
            group.kind == CheckKind::Test && Path::new(".").join(&group.folder) == Path::new(".").join(&check.folder)
        };
        let names: Vec<_> = groups.iter().map(|(group, _)| *group).filter(is_here).map(|group| &group.name).collect();
        let mut ways =
            self.host.rules.facts.iter().flat_map(|facts| &facts.project).filter(|way| names.contains(&&way.group));
        let has_run = self.targets.iter().flat_map(|target| &target.now.checks).any(|other| other.tool == check.tool);
        check.kind == CheckKind::Test
            && !has_run
            && ways.any(|way| way.command.split(' ').any(|word| word == check.tool))
    }

    fn is_of_a_lost_file(&self, check: &Check, line: &str) -> bool {
        let paths = self.named_paths(line);
        let evidence = &self.host.recorder.0.lock().evidence;
        let mut lost = evidence
            .touched()
            .filter(|path| evidence.versions(path).is_some_and(|(_, now)| now.is_none()))
            .map(Path::new);
        let is_module = |lost: &Path| {
            let stem = lost.file_stem().unwrap_or_default();
            check.selection.iter().any(|word| !word.starts_with('-') && word.split('.').any(|part| part == stem))
        };
        let root = &self.host.config.project_root;
        !root.join(&check.folder).is_dir()
            || lost.any(|lost| {
                paths.iter().any(|path| lost.starts_with(path) && !root.join(path).exists()) || is_module(lost)
            })
    }

    /// Whether the line could not have been run at the start.
    pub(super) fn runs_a_new_file(&self, line: &LazyLine) -> bool {
        let paths = self.named_paths(line.text());
        self.changed.iter().any(|file| file.start.is_none() && paths.iter().any(|path| path == Path::new(&file.path)))
    }

    /// What each argument, and a program given by its path, would be as a path from the project's root.
    fn named_paths(&self, line: &str) -> Vec<PathBuf> {
        let (config, mut paths) = (&self.host.config, Vec::new());
        for command in &self.host.classify(line).commands {
            let program = command.layers[0]
                .iter()
                .filter(|word| !word.starts_with('/') && word.ends_with(&format!("/{}", command.program())));
            for word in command.argv().iter().skip(1).filter(|word| !word.starts_with('-')).chain(program) {
                let name = text::head(word.split("::").next().unwrap_or(word), 1024);
                let path = files::real_path(&config.places.cwd.join(&command.folder).join(name));
                paths.push(path.strip_prefix(&config.project_root).map_or_else(|_| path.clone(), Path::to_owned));
            }
        }
        paths
    }
}

/// `folder` is from the project's root, and the line runs in the working directory.
pub(super) fn line_in(config: &Config, folder: &Path, command: &str) -> String {
    let place: PathBuf = config.project_root.join(folder).components().collect();
    match files::shown(&place, &config.places.cwd) {
        here if here == "." => command.to_owned(),
        there => {
            let there = if there.starts_with('-') { format!("./{there}") } else { there };
            format!("cd {} && {command}", shlex::try_quote(&there).unwrap_or_default())
        }
    }
}
