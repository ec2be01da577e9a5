//! What a goal's commands and edits did, as a log of facts, and what follows from them.

use std::collections::{BTreeMap, HashSet};

use pando_base::{encoding, hash};
use pando_plugin::{Change, Check, CommandRun, Turn};
use pando_protocol::goal::Goal;
use pando_workspace::Gate;
use pando_workspace::journal::EvidencedFile;
use serde::{Deserialize, Serialize};

use crate::rerun::Rerun;

const LARGEST_FILE_SHOWN: usize = 256 << 10;
const FILE_BYTES_SHOWN: usize = 2 << 20;
const MOST_FILES_SHOWN: usize = 1000;

/// Stored as it happens, so that a goal can be resumed and replayed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Fact {
    Command(CommandRun),
    /// `state` is that of the workspace which the check saw, unless it changed under it.
    Check {
        check: Check,
        state: Option<String>,
        #[serde(default)]
        rerun: Rerun,
    },
    /// The check at this step was of a file that is gone.
    Forgotten {
        step: u32,
    },
    Change {
        change: Change,
        before: Option<String>,
        after: Option<String>,
        was_test: bool,
    },
    /// A change of somebody else's. It is no work, but the checks have not seen it.
    Outside {
        path: String,
        after: Option<String>,
    },
    /// A message of the person's.
    Said {
        message: String,
        iteration: u32,
    },
    /// A file that a check made for itself, such as a coverage report. It is no change.
    Artifact {
        path: String,
    },
    /// A command may have changed files, and the workspace is too large to tell.
    Blind,
    /// Something was learnt, by its hash: a file, a search, or what a command said.
    Learnt {
        key: String,
        is_read: bool,
    },
}

#[derive(Default)]
pub(crate) struct Evidence {
    facts: Vec<Fact>,
    /// The positions of every check in `facts`, and of those that no later one has superseded.
    runs: Vec<usize>,
    latest: Vec<usize>,
    /// By path: the version at the start and now, of each file that has been touched.
    touched: BTreeMap<String, (Option<String>, Option<String>)>,
    artifacts: HashSet<String>,
    blind: usize,
    outside_changes: usize,
    /// Workspace states, check results and things learnt: all that would be no progress if it came again.
    seen: HashSet<String>,
    new_things: usize,
}

impl Evidence {
    pub(crate) fn of(facts: impl IntoIterator<Item = Fact>) -> Self {
        let mut evidence = Self::default();
        evidence.take_progress();
        facts.into_iter().for_each(|fact| evidence.add(fact));
        evidence.take_progress();
        evidence
    }

    pub(crate) fn add(&mut self, fact: Fact) {
        match &fact {
            Fact::Change { change, before, after, .. } => {
                self.artifacts.remove(&change.path);
                self.touched.entry(change.path.clone()).or_insert((before.clone(), None)).1.clone_from(after);
            }
            Fact::Check { check, .. } => {
                let result = (&check.tool, &check.folder, &check.selection, check.passed, check.count, &check.failures);
                self.note(format!("{result:?}"));
                let supersedes =
                    |earlier: &Check| covers(check, earlier) && (check.passed.is_some() || earlier.passed.is_none());
                let stays = |at: &usize| !self.run(*at).is_some_and(|(earlier, _)| supersedes(earlier));
                self.latest = self.latest.iter().copied().filter(stays).chain([self.facts.len()]).collect();
                self.runs.push(self.facts.len());
            }
            Fact::Forgotten { step } => self.latest.retain(|at| at + 1 != *step as usize),
            Fact::Outside { path, after } => {
                self.outside_changes += 1;
                if let Some((first, now)) = self.touched.get_mut(path) {
                    if first == now {
                        first.clone_from(after);
                    }
                    now.clone_from(after);
                    // A state that somebody else brought about is no progress.
                    self.seen.insert(self.files_state());
                }
            }
            Fact::Said { .. } => self.new_things += 1,
            Fact::Learnt { key, .. } => self.note(key.clone()),
            Fact::Artifact { path } => drop(self.artifacts.insert(path.clone())),
            Fact::Blind => self.blind += 1,
            Fact::Command(_) => {}
        }
        self.facts.push(fact);
    }

    fn note(&mut self, key: String) {
        self.new_things += usize::from(self.seen.insert(key));
    }

    /// Whether anything is new since the last call. A workspace counts by where it has ended up,
    /// so going back and forth is no progress.
    pub(crate) fn take_progress(&mut self) -> bool {
        self.note(self.files_state());
        std::mem::take(&mut self.new_things) > 0
    }

    pub(crate) fn len(&self) -> usize {
        self.facts.len()
    }

    pub(crate) fn has_seen(&self, key: &str) -> bool {
        self.seen.contains(key)
    }

    pub(crate) fn is_artifact(&self, path: &str) -> bool {
        self.artifacts.contains(path)
    }

    /// A touched file's version at the start and now.
    pub(crate) fn versions(&self, path: &str) -> Option<&(Option<String>, Option<String>)> {
        self.touched.get(path)
    }

    pub(crate) fn touched(&self) -> impl Iterator<Item = &str> {
        self.touched.keys().map(String::as_str)
    }

    /// The files that differ from the start, each with its version now.
    pub(crate) fn changed(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.touched
            .iter()
            .filter(|(_, (before, now))| before != now)
            .map(|(path, (_, now))| (path.as_str(), now.as_deref()))
    }

    pub(crate) fn changed_versions(&self) -> Vec<EvidencedFile> {
        self.touched.iter().map(|(path, (first, now))| (path.clone(), first.clone(), now.clone())).collect()
    }

    /// The person's messages, each with its iteration.
    pub(crate) fn messages(&self) -> impl Iterator<Item = (u32, &str)> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Said { message, iteration } => Some((*iteration, message.as_str())),
            _ => None,
        })
    }

    pub(crate) fn only_created_since(&self, step: u32) -> bool {
        let mut later = self.facts.iter().skip(step as usize);
        later.all(|fact| !matches!(fact, Fact::Blind | Fact::Change { before: Some(_), .. }))
    }

    fn files_state(&self) -> String {
        hash(format!("{:?}", self.changed().collect::<Vec<_>>()).as_bytes())
    }

    /// The same for two moments only if no file is known to differ between them, nor may have.
    pub(crate) fn state(&self) -> String {
        let outside = if self.outside_changes == 0 { String::new() } else { format!("+{}", self.outside_changes) };
        format!("{} {}{outside}", self.files_state(), self.blind)
    }

    pub(crate) fn changed_tests(&self) -> Vec<String> {
        let is_test = |path: &str| {
            let last = self.facts.iter().rev().find_map(|fact| match fact {
                Fact::Change { change, was_test, .. } if change.path == path => Some(*was_test),
                _ => None,
            });
            last == Some(true)
        };
        self.changed().map(|(path, _)| path).filter(|path| is_test(path)).map(str::to_owned).collect()
    }

    /// Every check, marked with what has happened since it ran.
    pub(crate) fn checks(&self) -> Vec<Check> {
        self.marked(self.runs.iter().copied())
    }

    /// The same as if some had never run.
    pub(crate) fn checks_without(&self, is_left_out: impl Fn(&Check) -> bool) -> Vec<Check> {
        let keep = |fact: &Fact| match fact {
            // The others must keep their positions.
            Fact::Check { check, .. } if is_left_out(check) => Fact::Forgotten { step: check.step },
            Fact::Command(_) => Fact::Forgotten { step: 0 },
            other => other.clone(),
        };
        Self::of(self.facts.iter().map(keep)).checks()
    }

    /// Those that no later run has superseded.
    pub(crate) fn latest_checks(&self) -> Vec<Check> {
        self.marked(self.latest.iter().copied())
    }

    /// How the check at this step can be repeated.
    pub(crate) fn rerun_of(&self, check: &Check) -> Rerun {
        match self.facts.get((check.step as usize).wrapping_sub(1)) {
            Some(Fact::Check { rerun, .. }) => rerun.clone(),
            _ => Rerun::default(),
        }
    }

    /// All that were found in the same run of a line.
    pub(crate) fn checks_beside(&self, check: &Check) -> Vec<Check> {
        let is_check = |at: &usize| self.run(*at).is_some();
        let first = (0..check.step as usize).rev().take_while(is_check).last().unwrap_or(self.facts.len());
        self.marked((first..).take_while(is_check))
    }

    /// What the line that ran this check printed.
    pub(crate) fn output_of(&self, check: &Check) -> &str {
        let mut earlier = self.facts.iter().take(check.step as usize).rev();
        let output = earlier.find_map(|fact| if let Fact::Command(run) = fact { Some(&run.output) } else { None });
        output.map_or("", String::as_str)
    }

    /// Those that saw the files as they were at the start.
    pub(crate) fn checks_before_edits(&self) -> Vec<Check> {
        self.marked(self.runs_before_edits())
    }

    fn runs_before_edits(&self) -> impl Iterator<Item = usize> {
        let untouched = Self::default().state();
        let state_at = |at: usize| self.run(at).and_then(|(_, state)| state?.split('+').next());
        self.runs.iter().copied().filter(move |at| state_at(*at) == Some(&untouched))
    }

    fn marked(&self, positions: impl Iterator<Item = usize>) -> Vec<Check> {
        let (now, before_edits) = (self.state(), self.runs_before_edits().collect::<Vec<_>>());
        let mark = |at: usize| {
            let (check, state) = self.run(at)?;
            let mut early = before_edits.iter().take_while(|early| **early <= at).filter_map(|early| self.run(*early));
            Some(Check {
                stale: state != Some(&now),
                superseded: self.latest.binary_search(&at).is_err(),
                failed_before_edits: check.passed == Some(false)
                    && early.any(|(early, _)| fails_as_before(check, early)),
                ..check.clone()
            })
        };
        positions.filter_map(mark).collect()
    }

    /// The check at a position in the log, with the state that it saw.
    fn run(&self, at: usize) -> Option<(&Check, Option<&String>)> {
        let Fact::Check { check, state, .. } = self.facts.get(at)? else { return None };
        Some((check, state.as_ref()))
    }

    /// Copies into a goal's record what the evidence says now.
    pub(crate) fn summarise_in(&self, goal: &mut Goal) {
        goal.changed_files = self.changed().map(|(path, _)| path.to_owned()).collect();
        goal.changed_tests = self.changed_tests();
        goal.checks = self.latest_checks();
    }

    /// The text of the changed files that `content` can give by path, within limits of size.
    pub(crate) fn texts(&self, gate: &Gate, content: impl Fn(&str) -> Option<Vec<u8>>) -> BTreeMap<String, String> {
        let mut room = FILE_BYTES_SHOWN;
        let text_of = |(path, _): (&str, _)| {
            // An evaluator can pass what it sees on to the model.
            gate.check(&gate.project_root().join(path)).ok()?;
            let bytes = content(path).filter(|bytes| bytes.len() <= LARGEST_FILE_SHOWN.min(room))?;
            room -= bytes.len();
            Some((path.to_owned(), gate.redact(&encoding::with_lf(&encoding::decode(&bytes)?.text))))
        };
        self.changed().take(MOST_FILES_SHOWN).filter_map(text_of).collect()
    }

    /// The evidence as an evaluator gets it, without the goal's own fields, the checks and the files' text.
    pub(crate) fn turn(&self) -> Turn {
        let mut turn = Turn {
            changed_files: self.changed().map(|(path, _)| path.to_owned()).collect(),
            changed_tests: self.changed_tests(),
            changes_unknown: self.blind > 0,
            ..Turn::default()
        };
        for fact in &self.facts {
            match fact {
                Fact::Command(run) => turn.commands.push(run.clone()),
                Fact::Change { change, .. } => turn.changes.push(change.clone()),
                Fact::Said { message, .. } => turn.messages.push(message.clone()),
                Fact::Learnt { is_read, .. } => turn.reads += u32::from(*is_read),
                _ => {}
            }
        }
        turn
    }
}

/// The content's hash in a version as the evidence names it.
pub(crate) fn hash_in(version: &str) -> &str {
    version.split(' ').next().unwrap_or(version)
}

/// Whether `run` checked all that `other` did.
pub(crate) fn covers(run: &Check, other: &Check) -> bool {
    fn parts(check: &Check, sign: Option<char>) -> impl Iterator<Item = &String> {
        check
            .selection
            .iter()
            .filter(move |word| word.chars().next().filter(|first| matches!(first, '-' | '+')) == sign)
    }
    let holds = |target: &String, inner: &String| {
        let (target, inner) = (target.trim_end_matches("/...").trim_end_matches('/'), inner.as_str());
        inner.strip_prefix(target).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.', ':', '[', '#']))
    };
    let has_targets = |check| parts(check, None).next().is_some();
    (run.kind, &run.tool, &run.folder) == (other.kind, &other.tool, &other.folder)
        && parts(run, Some('-')).all(|narrowing| other.selection.contains(narrowing))
        && parts(other, Some('+')).all(|widening| run.selection.contains(widening))
        && (!has_targets(run)
            || has_targets(other)
                && parts(other, None).all(|inner| parts(run, None).any(|target| holds(target, inner))))
}

/// Whether everything that fails in `check` is known to have failed in `early`.
fn fails_as_before(check: &Check, early: &Check) -> bool {
    let same_failures = match check.failures.is_empty() {
        true => std::ptr::eq(check, early),
        false => check.failures.iter().all(|failure| early.failures.contains(failure)),
    };
    early.passed == Some(false) && (&check.tool, &check.folder) == (&early.tool, &early.folder) && same_failures
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(selection: &str, passed: Option<bool>, failures: &str) -> Check {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        Check { selection: words(selection), passed, failures: words(failures), ..Check::default() }
    }

    fn run(evidence: &mut Evidence, check: Check) {
        evidence.add(Fact::Check { check, state: Some(evidence.state()), rerun: Rerun::default() });
    }

    fn edit(evidence: &mut Evidence, from: &str, to: &str) {
        let change = Change { path: "a".into(), ..Change::default() };
        evidence.add(Fact::Change { change, before: Some(from.into()), after: Some(to.into()), was_test: false });
    }

    #[test]
    fn only_an_equal_or_wider_run_covers() {
        for (run, other, expected) in [
            ("", "tests/a.py -k=x", true),
            ("tests", "tests/a.py::one", true),
            ("pkg/...", "pkg/sub", true),
            ("+--workspace", "", true),
            ("tests/a.py", "", false),
            ("tests/a", "tests/ab", false),
            ("a", "a b", false),
            ("-k=x", "", false),
            ("", "+--workspace", false),
        ] {
            assert_eq!(covers(&check(run, None, ""), &check(other, None, "")), expected, "{run:?} over {other:?}");
        }
        assert!(!covers(&Check { folder: "sub".into(), ..Check::default() }, &Check::default()));
    }

    #[test]
    fn a_run_that_proves_nothing_clears_nothing() {
        let evidence = &mut Evidence::of([]);
        run(evidence, check("", Some(false), "t"));
        run(evidence, check("", None, ""));
        assert!(!evidence.checks()[0].superseded);
        run(evidence, check("", Some(true), ""));
        assert_eq!(evidence.checks().iter().map(|check| check.superseded).collect::<Vec<_>>(), [true, true, false]);
    }

    #[test]
    fn an_old_failure_is_told_from_a_new_one() {
        let evidence = &mut Evidence::of([]);
        run(evidence, check("", Some(false), "old"));
        edit(evidence, "1", "2");
        for failures in ["old", "old new", ""] {
            run(evidence, check("", Some(false), failures));
        }
        let marks: Vec<_> = evidence.checks().iter().map(|check| (check.failed_before_edits, check.stale)).collect();
        assert_eq!(marks, [(true, true), (true, false), (false, false), (false, false)]);
    }

    #[test]
    fn going_back_and_forth_is_no_progress() {
        let evidence = &mut Evidence::of([]);
        let progress = [("1", "2"), ("2", "1"), ("1", "2"), ("2", "3")].map(|(from, to)| {
            edit(evidence, from, to);
            evidence.take_progress()
        });
        assert_eq!(progress, [true, false, false, true]);
    }
}
