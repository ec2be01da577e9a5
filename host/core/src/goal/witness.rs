//! Watches a goal's tool calls and its workspace, and turns what they did into facts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use pando_base::{Result, files, hash, text};
use pando_plugin::{Change, ChangeKind, Check, CheckKind, CommandRun, Plugins};
use pando_shell::{CommandLine, Ended, Flow, KNOWN, Role, SimpleCommand};
use regex::RegexSet;
use tokio_util::sync::CancellationToken;

use super::checks::{self, Found};
use super::evidence::{Evidence, Fact};
use super::{Goal, describe};
use crate::history::{Subject, compaction};
use crate::tools::{Access, Output};
use crate::workspace::{self, CLOCK_TICK, Snapshot, Tracker, differences};
use crate::{Host, output};

/// How much of each command's output evaluators get.
const OUTPUT_BYTES: usize = 16 << 10;
const LARGEST_FILE_SHOWN: usize = 256 << 10;
const FILE_BYTES_SHOWN: usize = 2 << 20;

static TEST_PATHS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(&KNOWN.test_paths).expect("the patterns are valid"));

pub(crate) struct Witness {
    pub(super) evidence: Evidence,
    /// Pinned when the goal starts.
    pub(super) plugins: Arc<Plugins>,
    pub(super) iteration: u32,
    host: Arc<Host>,
    objective: String,
    lineage: String,
    stop: CancellationToken,
    tracker: Tracker,
    snapshot: Option<Snapshot>,
    /// The state of the workspace when each job began.
    job_states: HashMap<u32, String>,
    last_command_at: SystemTime,
    is_stored: bool,
}

impl Witness {
    /// Takes the first checkpoint, or for a resumed goal takes up the earlier evidence.
    pub(super) fn new(host: Arc<Host>, goal: &Goal, stop: CancellationToken) -> Result<Self> {
        let is_resumed = goal.resumed_from.is_some();
        let facts = if is_resumed { host.store.facts(&goal.lineage)? } else { Vec::new() };
        let first = if is_resumed { host.checkpoints.load(&goal.lineage, 0)? } else { None };
        let mut witness = Self {
            evidence: Evidence::of(facts),
            plugins: host.plugins.current(),
            iteration: goal.iteration,
            objective: goal.objective.clone(),
            lineage: goal.lineage.clone(),
            tracker: Tracker::new(&host.config, first.clone()),
            snapshot: first.map(|(files, _)| files),
            job_states: HashMap::new(),
            last_command_at: SystemTime::now(),
            is_stored: true,
            stop,
            host,
        };
        if is_resumed && witness.snapshot.is_none() {
            witness.add(Fact::Blind);
        }
        witness.look(false);
        witness.evidence.take_progress();
        // A goal that was killed has none for its last iteration.
        let lacks_one =
            || witness.host.checkpoints.load(&goal.lineage, goal.iteration.into()).is_ok_and(|kept| kept.is_none());
        if !is_resumed || lacks_one() {
            witness.checkpoint();
        }
        if witness.tracker.gave_up() {
            witness.host.notices.warn("this folder is too large to track, so the goal has no checkpoints, and may miss changes that commands make");
        }
        Ok(witness)
    }

    fn add(&mut self, fact: Fact) {
        if self.is_stored {
            self.is_stored =
                self.host.or_warn(self.host.store.append_fact(&self.lineage, self.evidence.len(), &fact)).is_some();
        }
        self.evidence.add(fact);
    }

    fn step(&self) -> u32 {
        self.evidence.len() as u32 + 1
    }

    fn learn(&mut self, what: &str, is_read: bool) {
        let key = hash(what.as_bytes());
        if !self.evidence.has_seen(&key) {
            self.add(Fact::Learnt { key, is_read });
        }
    }

    pub(crate) fn saw_call(&mut self, access: &Access, output: &Output) {
        match (&output.wrote, &output.subject) {
            (Some(written), _) => {
                let (path, before, after) = (&written.path, written.before_hash(), &written.hash);
                self.look(false);
                let is_tracked = self.snapshot.as_ref().is_some_and(|files| files.contains_key(path));
                // Scratch files outside the project are not the goal's work; ignored ones inside it are.
                if !is_tracked && !path.starts_with('/') && before.as_ref() != Some(after) {
                    self.note_change(path, before, Some(after.clone()));
                }
            }
            _ if output.failed || !access.only_reads() => {}
            (_, Subject::Read(read)) if self.evidence.versions(&read.path).is_some() => {}
            (_, Subject::Read(read)) => self.learn(&read.hash, true),
            _ => self.learn(&output.text, true),
        }
    }

    /// Notes a job that has begun, once.
    pub(crate) fn saw_job(&mut self, id: u32) {
        if !self.job_states.contains_key(&id) {
            self.look(false);
            self.job_states.insert(id, self.evidence.state());
        }
    }

    pub(crate) fn saw_command(&mut self, ended: Ended, is_verify: bool) {
        let (mut line, printed) = (CommandLine::parse(&ended.line, &*self.host.syntax), text::of_output(&ended.output));
        line.text = self.host.secrets.redact(&line.text);
        let mut found = checks::find(&self.host, &self.plugins, &line, Some(ended.exit_code), &printed);
        found.extend(checks::passed_in_silence(
            &self.host,
            &line,
            ended.exit_code,
            &self.evidence.latest_checks(),
            &found,
        ));
        let changed_under_it =
            ended.job.and_then(|id| self.job_states.get(&id)).is_some_and(|state| *state != self.evidence.state());
        let writers: Vec<_> =
            (0..line.commands.len()).filter(|at| !is_verify && may_write(&line, *at, &found)).collect();
        let (step, iteration, before) = (self.step(), self.iteration, self.evidence.state());
        let output = compaction::ends(&output::cap(&printed, None), OUTPUT_BYTES);
        self.add(Fact::Command(CommandRun {
            command: line.text.clone(),
            exit_code: ended.exit_code,
            output,
            step,
            iteration,
        }));
        self.look(writers.is_empty() && (is_verify || !found.is_empty()));
        writers.iter().for_each(|at| self.look_at_ignored(&line.commands[*at]));
        self.last_command_at = SystemTime::now();
        if self.tracker.gave_up() && (!writers.is_empty() || !line.understood) {
            self.add(Fact::Blind);
        }
        found.retain(|one| {
            !one.sniffed || !one.check.summary.as_deref().is_some_and(|summary| self.was_typed(summary, &line))
        });
        if is_verify {
            let passed = Some(ended.exit_code == 0);
            let check = Check {
                kind: CheckKind::Verify,
                tool: "verify".into(),
                folder: ".".into(),
                passed,
                command: line.text.clone(),
                exit_code: ended.exit_code,
                ..Check::default()
            };
            found.push(Found { check, at: 0, sniffed: false });
        }
        if found.is_empty() {
            self.learn_from(&line, &printed);
        }
        let (now, only_created) = (self.evidence.state(), self.evidence.only_created_since(step));
        for Found { check, at, .. } in found {
            // In `make && ./app`, a new file is the build's and not the program's.
            let may_have_changed =
                |writer: &SimpleCommand| !only_created || writer.role != Role::Tool || writer.flow != Flow::Whole;
            let changed_after_it =
                now != before && writers.iter().any(|writer| *writer > at && may_have_changed(&line.commands[*writer]));
            let state = (!changed_under_it && !changed_after_it).then(|| now.clone());
            self.add(Fact::Check { check: Check { step: self.step(), iteration, ..check }, state });
        }
    }

    /// Data counts as read if it is new; any other tool's output only if the command is, since a
    /// clock in it would always look new.
    fn learn_from(&mut self, line: &CommandLine, printed: &str) {
        let has = |role| line.commands.iter().any(|command| command.role == role && command.prints() && !command.piped);
        let runs_a_tool = line.commands.iter().any(|command| matches!(command.role, Role::Tool | Role::Inline));
        let is_own_work = self.evidence.touched().any(|path| line.text.contains(path));
        if runs_a_tool && (!printed.trim().is_empty() || self.tracker.gave_up()) {
            self.learn(&line.text, false);
        } else if has(Role::Data) && !has(Role::Echo) && !is_own_work && !printed.trim().is_empty() {
            self.learn(printed, true);
        }
    }

    /// Whether the agent wrote these words itself, in the command or in a file that it changed.
    fn was_typed(&self, words: &str, line: &CommandLine) -> bool {
        // A real summary has counts in it; a bare "OK" is in many an honest file.
        words.contains(|c: char| c.is_ascii_digit())
            && (line.text.contains(words) || self.files().values().any(|text| text.contains(words)))
    }

    /// Scans the workspace and notes what differs. What a check creates is its own, not a change.
    pub(super) fn look(&mut self, after_check: bool) {
        let Some(now) = self.tracker.scan(&self.stop) else { return };
        let Some(earlier) = self.snapshot.replace(now.clone()) else { return };
        let name = |version: &workspace::Version| format!("{} {:o}", version.hash, version.mode);
        for (path, before, after) in differences(&earlier, &now) {
            let known = self.evidence.versions(path).map(|(_, now)| now.clone());
            match (before.map(name), after.map(name)) {
                _ if self.evidence.is_artifact(path) && (after_check || after.is_none()) => {}
                (None, Some(_)) if after_check && known.is_none() => self.add(Fact::Artifact { path: path.to_owned() }),
                (_, after) if known.as_ref() == Some(&after) => {}
                (before, after) => self.note_change(path, before, after),
            }
        }
    }

    /// The scan leaves out ignored files, but code may well depend on one that a command names.
    fn look_at_ignored(&mut self, command: &SimpleCommand) {
        let config = &self.host.config;
        let target = if let Flow::ToFile(file) = &command.flow { Some(file) } else { None };
        let named = command.argv().iter().skip(1).filter(|_| command.role != Role::Tool).chain(target);
        let paths = named.map(|word| files::real_path(&config.places.cwd.join(&command.folder).join(word)));
        let is_fresh = |path: &PathBuf| {
            path.metadata().and_then(|stat| stat.modified()).is_ok_and(|time| time + CLOCK_TICK >= self.last_command_at)
        };
        let found = paths.filter(is_fresh).filter_map(|path| {
            Some((
                path.strip_prefix(&config.project_root).ok()?.to_str()?.to_owned(),
                hash(&workspace::content(&path).ok()?),
            ))
        });
        for (path, after) in found.collect::<Vec<_>>() {
            let before = self.evidence.versions(&path).map_or(Some("unknown".to_owned()), |(_, now)| now.clone());
            if self.snapshot.as_ref().is_some_and(|files| !files.contains_key(&path)) && before.as_ref() != Some(&after)
            {
                self.note_change(&path, before, Some(after));
            }
        }
    }

    fn note_change(&mut self, path: &str, before: Option<String>, after: Option<String>) {
        let kind = match (&before, &after) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let original = self.evidence.versions(path).map_or(&before, |(original, _)| original);
        let was_test = original
            .as_deref()
            .is_some_and(|original| TEST_PATHS.is_match(path) || self.inline_tests_changed(path, original));
        let change = Change { path: path.to_owned(), kind, step: self.step(), iteration: self.iteration };
        self.add(Fact::Change { change, before, after, was_test });
    }

    fn inline_tests_changed(&self, path: &str, original: &str) -> bool {
        let tests_in = |bytes: Vec<u8>| {
            let text = String::from_utf8(bytes).ok()?;
            KNOWN
                .test_markers
                .iter()
                .filter_map(|marker| text.find(marker.as_str()))
                .min()
                .map(|start| text[start..].to_owned())
        };
        let before = self.host.checkpoints.blob(super::review::hash_in(original)).ok().flatten().and_then(tests_in);
        before.is_some()
            && before != workspace::content(&self.host.config.project_root.join(path)).ok().and_then(tests_in)
    }

    /// The text of changed files, for evaluators.
    pub(super) fn files(&self) -> BTreeMap<String, String> {
        texts(&self.host, &self.evidence, |path, _| workspace::content(&self.host.config.project_root.join(path)).ok())
    }

    /// Whether a job that is still running is a test, build or lint, as opposed to a server.
    pub(super) fn is_check(&self, line: &str, printed: &[u8]) -> bool {
        let found = checks::find(
            &self.host,
            &self.plugins,
            &CommandLine::parse(line, &*self.host.syntax),
            None,
            &text::of_output(printed),
        );
        // A watcher prints a result and runs on, so output alone counts only while it has none.
        found.iter().any(|one| !one.sniffed || one.check.kind == CheckKind::Test && one.check.summary.is_none())
    }

    /// Takes in what a stopped goal's last command changed, which the stop kept a scan from seeing.
    pub(super) fn look_again(&mut self) {
        if self.stop.is_cancelled() && self.snapshot.is_some() {
            self.stop = CancellationToken::new();
            self.look(false);
        }
    }

    /// Keeps the files as they are.
    pub(super) fn checkpoint(&mut self) {
        self.look_again();
        let (host, root) = (&self.host, &self.host.config.project_root);
        if let Some(snapshot) = self.snapshot.as_ref().filter(|_| !self.tracker.gave_up()) {
            host.or_warn(host.checkpoints.save(&self.lineage, self.iteration.into(), root, snapshot, &host.secrets));
        }
    }

    /// The goal and its evidence in words, to outlive a compaction.
    pub(crate) fn briefing(&self) -> String {
        const MOST_FILES: usize = 40;
        let files: Vec<_> = self.evidence.changed().map(|(path, _)| path).take(MOST_FILES).collect();
        let checks = self.evidence.latest_checks().into_iter().map(|check| format!("\n- {}", describe(&check)));
        let files = if files.is_empty() { "none".to_owned() } else { files.join(", ") };
        format!(
            "The goal: {}\nChanged files: {files}\nChecks:{}",
            self.objective,
            text::head(&checks.collect::<String>(), 4000)
        )
    }
}

/// The text of the changed files that `content` can give by path and version, within limits.
pub(super) fn texts(
    host: &Host,
    evidence: &Evidence,
    content: impl Fn(&str, &str) -> Option<Vec<u8>>,
) -> BTreeMap<String, String> {
    let mut room = FILE_BYTES_SHOWN;
    let text_of = |(path, version): (&str, Option<&str>)| {
        let bytes = content(path, version?).filter(|bytes| bytes.len() <= LARGEST_FILE_SHOWN.min(room))?;
        room -= bytes.len();
        Some((
            path.to_owned(),
            host.secrets.redact(&pando_base::encoding::with_lf(&pando_base::encoding::decode(&bytes)?.text)),
        ))
    };
    evidence.changed().take(1000).filter_map(text_of).collect()
}

/// Whether a command of the line may change files other than as a check does.
fn may_write(line: &CommandLine, at: usize, found: &[Found]) -> bool {
    let command: &SimpleCommand = &line.commands[at];
    let is_part_of_a_check = found.iter().any(|one| line.commands[one.at].pipeline == command.pipeline && one.at <= at);
    let is_redirected = matches!(&command.flow, Flow::ToFile(file) if file != "/dev/null");
    let only_prints = matches!(command.role, Role::Setup | Role::Echo) || KNOWN.is_read_only(command.argv());
    !is_part_of_a_check && (is_redirected || !only_prints)
}
