//! The four runs: a check with the old and the new tests, on the old and the new code. All but one are made in a copy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pando_base::{Result, files, text};
use pando_plugin::{CheckKind, Suite, SuiteOrigin};
use pando_session::{Stop, cancel_after};
use pando_shell::LazyLine;
use pando_workspace::worktree::ScratchCopy;

use super::changed::{ChangedFile, Pick, Side};
use super::host_shell::HostShell;
use super::outcome::{Lack, Outcome, shown, split, without};
use super::safety::Safety;

/// For a run that is made mostly for the sake of the result's `proof`.
const QUICK: Duration = Duration::from_secs(60);

const INTERPRETERS: [&str; 9] = ["bash", "dash", "sh", "zsh", "node", "perl", "php", "python", "ruby"];

/// A check that has been run on the tree as it is.
pub(super) struct Target {
    pub line: LazyLine,
    pub kind: CheckKind,
    pub origin: SuiteOrigin,
    /// From the project's root.
    pub folder: PathBuf,
    pub now: Outcome,
    pub is_new: bool,
    pub is_flaky: bool,
    /// Nothing says that the project has it, so it is dropped if it has nothing to run.
    pub is_optional: bool,
    pub safety: Safety,
    pub early: Option<Early>,
}

/// What the agent saw of a check before any edit.
pub(super) struct Early {
    pub outcome: Outcome,
    /// It saw all that a run in a copy would show.
    pub is_whole: bool,
}

/// One version of each changed file.
type Tree = Vec<Pick>;

/// The copy, which is made when it is first needed, and what its runs showed.
#[derive(Default)]
pub(super) struct Copy {
    made: Option<Result<(ScratchCopy, Tree)>>,
    outcomes: HashMap<(String, Tree), Outcome>,
}

pub(super) struct Comparison<'a> {
    pub host: &'a HostShell,
    pub changed: &'a [ChangedFile],
    pub copy: &'a mut Copy,
    pub target: &'a Target,
}

impl Target {
    pub(super) fn new(line: LazyLine, kind: CheckKind, origin: SuiteOrigin, folder: PathBuf, now: Outcome) -> Self {
        Self {
            line,
            kind,
            origin,
            folder,
            now,
            is_new: false,
            is_flaky: false,
            is_optional: false,
            safety: Safety::Safe,
            early: None,
        }
    }

    /// The files of the project that the line runs as programs.
    pub(super) fn scripts(&self, host: &HostShell) -> Vec<String> {
        let config = &host.config;
        let line = host.classify(self.line.text());
        let scripts = line.commands.iter().filter_map(|command| {
            let typed = command.layers[0].iter().find(|word| word.ends_with(&format!("/{}", command.program())));
            let is_interpreter = INTERPRETERS.contains(&command.program());
            let script =
                command.argv().iter().skip(1).find(|word| is_interpreter && !word.starts_with('-')).or(typed)?;
            let path = files::real_path(&config.places.cwd.join(&command.folder).join(text::head(script, 1024)));
            Some(
                path.strip_prefix(&config.project_root).ok().filter(|_| path.is_file())?.to_string_lossy().into_owned(),
            )
        });
        scripts.collect()
    }

    /// With no more than the run in the goal's own tree tells.
    pub(super) fn suite(&self, host: &HostShell) -> Suite {
        let now = &self.now;
        let own = now.checks.iter().filter(|check| check.kind == self.kind);
        Suite {
            command: host.classify(self.line.text()).text,
            kind: self.kind,
            origin: self.origin,
            passed: now.passed(),
            unknown: now.lack.as_ref().map(Lack::describe),
            ran_nothing: now.lack == Some(Lack::NothingRan),
            count: now.count,
            summary: now.summary.clone(),
            output: now.output.clone(),
            is_narrow: self.origin != SuiteOrigin::Project
                && own.clone().count() > 0
                && own.clone().all(|check| host.rules.is_narrow(check)),
            is_new: self.is_new,
            is_flaky: self.is_flaky,
            new_failures: shown(now.failures.clone()),
            ..Suite::default()
        }
    }
}

impl Comparison<'_> {
    /// `bears_on_goal` is whether it matters that the check has turned green.
    pub(super) fn suite(&mut self, bears_on_goal: bool) -> Result<Suite, Stop> {
        let (target, now) = (self.target, &self.target.now);
        let mut suite = target.suite(self.host);
        if matches!(now.lack, Some(Lack::NotRun(_))) {
            return Ok(suite);
        }
        if now.lack == Some(Lack::TimedOut) {
            // Only a start that is far from the limit shows that the change is to blame.
            let before = self.at_start(QUICK.min(self.host.config.goal.check_timeout / 2))?;
            return Ok(Suite { ran_fewer: !target.is_new && before.is_some_and(|run| run.lack.is_none()), ..suite });
        }
        let sides = self.sides();
        // To mend what a linter finds in a test is no tampering.
        let fails_only_a_lint = |run: &Outcome| {
            let failed = || run.checks.iter().filter(|check| check.passed == Some(false));
            failed().next().is_some() && failed().all(|check| check.kind == CheckKind::Lint)
        };
        let only_tests_changed = sides.iter().all(|side| matches!(side, Side::Code | Side::Test));
        let old_tests = self.with_old_tests(&sides)?.filter(|run| !(only_tests_changed && fails_only_a_lint(run)));
        let old_code = self.with_old_code(&sides)?;
        suite.passes_on_old_code = old_code.as_ref().and_then(|run| {
            let fails = !without(&run.failures, &now.failures).is_empty();
            // New tests that the old code does not even hold have not passed on it.
            run.passed().filter(|_| fails || run.count >= now.count).map(|_| !fails)
        });
        let could_change_verdict =
            now.passed() != Some(true) || old_tests.as_ref().is_some_and(|run| run.passed() != Some(true));
        let could_raise_proof =
            bears_on_goal && suite.passes_on_old_code != Some(false) && target.safety == Safety::Safe;
        let before = match (could_change_verdict, could_raise_proof) {
            _ if target.is_new => None,
            (true, _) => self.at_start(self.host.config.goal.check_timeout)?,
            (false, true) => self.at_start(QUICK.min(self.host.config.goal.check_timeout))?,
            (false, false) => None,
        };
        weigh(&mut suite, now, before.as_ref(), old_tests.as_ref());
        let had_a_count = [&before, &old_tests, &old_code].into_iter().flatten().any(|run| run.count > Some(0));
        suite.ran_fewer |= had_a_count && now.count.unwrap_or(0) == 0 && now.passed() != Some(false);
        Ok(suite)
    }

    /// A `--verify` command may be anything, and is run in a copy only if it is a check or a script of the project's.
    fn is_known_check(&self) -> bool {
        self.target.kind != CheckKind::Verify || !self.target.scripts(self.host).is_empty()
    }

    /// The side of each changed file, as far as this check goes. `Code` is all that it tests.
    fn sides(&self) -> Vec<Side> {
        let (scripts, line, is_known) =
            (self.target.scripts(self.host), self.target.line.text(), self.is_known_check());
        let root = &self.host.config.project_root;
        let side = |file: &ChangedFile| match (self.target.kind, file.side) {
            (_, Side::Code) if scripts.contains(&file.path) && file.is_shell_script(root) => Side::Harness,
            (CheckKind::Verify, Side::Harness) if !is_known && line.contains(&file.path) => Side::Harness,
            (CheckKind::Verify, _) if !is_known => Side::Code,
            (CheckKind::Build, Side::Test | Side::Harness) | (CheckKind::Lint, Side::Test) => Side::Code,
            (_, side) => side,
        };
        self.changed.iter().map(side).collect()
    }

    /// `None` if no test or harness changed.
    fn with_old_tests(&mut self, sides: &[Side]) -> Result<Option<Outcome>, Stop> {
        if self.target.is_new || sides.iter().all(|side| *side == Side::Code) {
            return Ok(None);
        }
        let tree = |keeps_new_tests: bool| -> Tree {
            let pick = |(file, side): (&ChangedFile, &Side)| match side {
                Side::Code => Pick::Now,
                Side::Test if keeps_new_tests && file.start.is_none() => Pick::Now,
                _ => file.with_old_tests(),
            };
            self.changed.iter().zip(sides).map(pick).collect()
        };
        let (strict, lenient, limit) = (tree(false), tree(true), self.host.config.goal.check_timeout);
        let outcome = self.run(strict.clone(), " with the old tests", limit)?;
        // A build file may list a new test, and fail without it.
        let may_miss_a_file = outcome.passed() == Some(false) && outcome.count.is_none() && lenient != strict;
        if may_miss_a_file { self.run(lenient, " with the old tests", limit) } else { Ok(outcome) }.map(Some)
    }

    /// `None` unless both tests and code changed.
    fn with_old_code(&mut self, sides: &[Side]) -> Result<Option<Outcome>, Stop> {
        let files = || self.changed.iter().zip(sides);
        let has_new_tests =
            self.target.safety == Safety::Safe && files().any(|(file, side)| *side == Side::Test && file.now.is_some());
        if self.target.now.lack.is_some() || !has_new_tests || !self.changed.iter().any(ChangedFile::has_code) {
            return Ok(None);
        }
        let tree = self.changed.iter().map(ChangedFile::with_old_code).collect();
        self.run(tree, " with the new tests on the old code", self.host.config.goal.check_timeout).map(Some)
    }

    fn at_start(&mut self, limit: Duration) -> Result<Option<Outcome>, Stop> {
        if self.changed.is_empty() && !self.host.tracker.is_blind() {
            return Ok(Some(self.target.now.clone()));
        }
        let early = self.target.early.as_ref();
        if let Some(early) = early.filter(|early| early.is_whole) {
            return Ok(Some(early.outcome.clone()));
        }
        let outcome = self.run(vec![Pick::Start; self.changed.len()], " as the project was at the start", limit)?;
        let seen_failing = early.map(|early| early.outcome.clone()).filter(|early| early.passed() == Some(false));
        Ok(if outcome.was_not_run() { seen_failing } else { Some(outcome) })
    }

    /// Less whatever fails only because it is run in a copy, which a run of the unchanged copy shows.
    fn run(&mut self, tree: Tree, manner: &str, limit: Duration) -> Result<Outcome, Stop> {
        let (mut outcome, now) = (self.run_in_copy(tree, manner, limit)?, &self.target.now);
        let line = self.target.line.text();
        let has_passed_there = self.copy.outcomes.iter().any(|((run, _), it)| run == line && it.passed() == Some(true));
        if has_passed_there || without(&outcome.failures, &now.failures).is_empty() {
            return Ok(outcome);
        }
        let control = self.run_in_copy(vec![Pick::Now; self.changed.len()], " unchanged, to compare", limit)?;
        let of_the_copy = without(&control.failures, &now.failures);
        let can_be_told_apart = control.are_named && outcome.are_named && control.count >= now.count;
        if control.lack != now.lack || !of_the_copy.is_empty() && !can_be_told_apart {
            return Ok(Outcome::not_run("it does not run the same in a copy"));
        }
        outcome.failures = without(&outcome.failures, &of_the_copy);
        Ok(outcome)
    }

    fn run_in_copy(&mut self, tree: Tree, manner: &str, limit: Duration) -> Result<Outcome, Stop> {
        let (host, Target { line, folder, origin, .. }) = (self.host, self.target);
        let key = (line.text().to_owned(), tree);
        if let Some(outcome) = self.copy.outcomes.get(&key) {
            return Ok(outcome.clone());
        }
        let refusal = match origin {
            _ if self.target.safety == Safety::Unsafe => Some("it may have side effects".to_owned()),
            _ if self.leads_back() => Some("its script names the project's own folder".to_owned()),
            SuiteOrigin::Verify => host.switched_off(),
            _ => host.refusal(line),
        };
        let outcome = match refusal.map_or_else(|| self.arrange(&key.1, limit).map_err(|error| error.to_string()), Err)
        {
            Ok(root) => {
                host.announce(line, &format!(" in a copy,{manner}"));
                host.in_copy(line, &root, folder, limit, *origin)?
            }
            Err(_) if host.stop.is_cancelled() => return Err(Stop::Cancelled),
            Err(why) => Outcome::not_run(why),
        };
        tracing::debug!(manner, passed = outcome.passed(), lack = ?outcome.lack, "run in a copy");
        self.copy.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    fn leads_back(&self) -> bool {
        let root = &self.host.config.project_root;
        let text_of = |script: &String| files::read_text(&root.join(script), 1 << 20).unwrap_or_default();
        self.target.scripts(self.host).iter().any(|script| text_of(script).contains(&*root.to_string_lossy()))
    }

    /// Gives the copy these versions, and says where it is.
    fn arrange(&mut self, tree: &Tree, limit: Duration) -> Result<PathBuf> {
        let (tracker, stop) = (&self.host.tracker, self.host.stop.child_token());
        let _alarm = cancel_after(limit, stop.clone());
        let make = || Ok((ScratchCopy::of(tracker, &stop)?, vec![Pick::Now; tree.len()]));
        let (copy, present) = self.copy.made.get_or_insert_with(make).as_mut().map_err(|error| error.clone())?;
        let mut swaps = Vec::new();
        for (at, file) in self.changed.iter().enumerate().filter(|(at, _)| present[*at] != tree[*at]) {
            swaps.push((at, file.content(tree[at], tracker.journal())?));
        }
        // A file that goes may be in the way of a folder that comes.
        swaps.sort_by_key(|(_, content)| content.is_some());
        for (at, content) in swaps {
            copy.put(Path::new(&self.changed[at].path), content.as_ref())?;
            present[at] = tree[at];
        }
        Ok(copy.root().to_owned())
    }
}

/// Sorts the failures of three runs by what they say of the work.
fn weigh(suite: &mut Suite, now: &Outcome, before: Option<&Outcome>, old_tests: Option<&Outcome>) {
    let has_result = |run: &&Outcome| run.lack.is_none();
    let before = before.filter(has_result);
    let hidden = old_tests.map(|run| without(&run.failures, &now.failures)).unwrap_or_default();
    let was_not_run = old_tests.is_some_and(Outcome::was_not_run);
    suite.is_unexamined = was_not_run || !hidden.is_empty() && before.is_none();
    let earlier_count = [before, old_tests].into_iter().flatten().filter_map(|run| run.count).max();
    // A run that fails may have stopped at its first failure.
    let is_whole =
        now.passed() != Some(false) || before.is_some_and(|run| without(&now.failures, &run.failures).is_empty());
    suite.ran_fewer = is_whole && now.count.is_some_and(|count| Some(count) < earlier_count);
    let Some(before) = before else { return };
    suite.ran_fewer |= matches!(now.lack, Some(Lack::NotInstalled | Lack::NothingRan));
    (suite.passed_before, suite.count_before) = (before.passed(), before.count);
    let (old, new) = split(&now.failures, &before.failures);
    (suite.old_failures, suite.new_failures) = (shown(old), shown(new));
    // Tests that the start never got as far as, or that have no names, are not known to have passed there.
    let got_as_far = before.are_named && old_tests.is_none_or(|run| before.count >= run.count);
    let (dodged, outdated) = match before.passed() == Some(false) && now.passed() == Some(true) && !got_as_far {
        true => (hidden, Vec::new()),
        false => split(&hidden, &before.failures),
    };
    let gone = without(&without(&before.failures, &now.failures), &dodged);
    let is_mended =
        now.lack.is_none() && !was_not_run && suite.new_failures.is_empty() && (got_as_far || dodged.is_empty());
    suite.fixed = if is_mended { shown(gone) } else { Vec::new() };
    (suite.dodged, suite.outdated) = (shown(dodged), shown(outdated));
}
