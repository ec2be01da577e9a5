//! Watches a goal's tool calls and its workspace, and turns what they did into facts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use pando_base::{Notices, Result, Secrets, files, hash, text};
use pando_config::Config;
use pando_plugin::{Change, ChangeKind, Check, CheckKind, CommandFacts, CommandRun, Plugins};
use pando_protocol::goal::{Goal, describe};
use pando_session::blocking::{off_thread, unless_stopped};
use pando_session::{FinishedCall, Observer};
use pando_shell::{ClassifiedLine, EndedCommand, Flow, LISTS, LazyLine, Role, SimpleCommand};
use pando_shorten::{Subject, cap, filter};
use pando_workspace::{self as workspace, CLOCK_TICK, Checkpoints, Gate, Snapshot, Tracker, differences};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::GoalStore;
use crate::checks::{self, Found};
use crate::evidence::{Evidence, Fact};

/// How much of each command's output evaluators get.
const OUTPUT_BYTES: usize = 16 << 10;

/// Every method may scan the workspace, call a plugin or write to the database, so all of them block.
pub(crate) struct EvidenceRecorder {
    pub evidence: Evidence,
    /// Pinned when the goal starts.
    pub plugins: Arc<Plugins>,
    pub iteration: u32,
    objective: String,
    config: Arc<Config>,
    secrets: Secrets,
    gate: Arc<Gate>,
    lineage: String,
    storage: Storage,
    /// No fact is stored after one that could not be, so that the stored log has no hole.
    storing_failed: bool,
    stop: CancellationToken,
    tracker: Tracker,
    snapshot: Option<Snapshot>,
    /// The state of the workspace when each job began.
    job_states: HashMap<u32, String>,
    last_command_at: SystemTime,
}

/// Where a goal's facts and checkpoints go.
pub(crate) struct Storage {
    pub goals: GoalStore,
    pub checkpoints: Arc<Checkpoints>,
    pub notices: Notices,
}

/// Who ran a command.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunBy {
    Agent,
    /// The host, as the goal's `--verify`.
    Verify,
}

/// What a file is that a scan finds for the first time.
#[derive(Clone, Copy, PartialEq)]
enum NewFiles {
    Changes,
    /// A check made it for itself, as with a coverage report.
    Artifacts,
}

/// The recorder as the conversation and the runner share it.
#[derive(Clone)]
pub(crate) struct SharedRecorder(pub Arc<Mutex<EvidenceRecorder>>);

impl Observer for SharedRecorder {
    fn call_finished(&self, call: FinishedCall) {
        self.0.lock().record_call(&call);
    }

    fn commands_changed(&self, ended: Vec<EndedCommand>, running: Vec<u32>) {
        let mut recorder = self.0.lock();
        ended.iter().for_each(|command| recorder.record_command(command, RunBy::Agent));
        running.into_iter().for_each(|id| recorder.record_job(id));
    }

    fn briefing(&self) -> Option<String> {
        Some(self.0.lock().briefing())
    }
}

impl EvidenceRecorder {
    /// Takes the first checkpoint, or for a resumed goal loads the earlier evidence.
    pub(crate) fn new(
        config: Arc<Config>,
        secrets: Secrets,
        gate: Arc<Gate>,
        storage: Storage,
        plugins: Arc<Plugins>,
        goal: &Goal,
        stop: CancellationToken,
    ) -> Result<Self> {
        let is_resumed = goal.resumed_from.is_some();
        let facts = if is_resumed { storage.goals.facts(&goal.lineage)? } else { Vec::new() };
        let first = if is_resumed { storage.checkpoints.load(&goal.lineage, 0)? } else { None };
        let mut recorder = Self {
            evidence: Evidence::of(facts),
            plugins,
            iteration: goal.iteration,
            objective: goal.objective.clone(),
            tracker: Tracker::new(&config, first.clone()),
            config,
            secrets,
            gate,
            lineage: goal.lineage.clone(),
            storage,
            storing_failed: false,
            stop,
            snapshot: first.map(|(files, _)| files),
            job_states: HashMap::new(),
            last_command_at: SystemTime::now(),
        };
        if is_resumed && recorder.snapshot.is_none() {
            recorder.add(Fact::Blind);
        }
        recorder.scan();
        recorder.evidence.take_progress();
        // A goal that was killed has none for its last iteration.
        let last = || recorder.storage.checkpoints.load(&goal.lineage, goal.iteration.into());
        if !is_resumed || last().is_ok_and(|kept| kept.is_none()) {
            recorder.checkpoint();
        }
        if recorder.tracker.gave_up() {
            recorder.storage.notices.warn("this folder is too large to track, so the goal has no checkpoints, and may miss changes that commands make");
        }
        Ok(recorder)
    }

    fn add(&mut self, fact: Fact) {
        if !self.storing_failed {
            let stored = self.storage.goals.append_fact(&self.lineage, self.evidence.len(), &fact);
            self.storing_failed = self.storage.notices.ok_or_warn(stored).is_none();
        }
        self.evidence.add(fact);
    }

    fn classify(&self, line: &LazyLine) -> ClassifiedLine {
        filter::classify(line, &self.plugins, &self.secrets)
    }

    /// Asks the plugins. A goal that has been stopped does not wait for a slow one.
    fn find_checks(&self, line: &ClassifiedLine, exit_code: Option<i32>, printed: &str) -> Vec<Found> {
        let (config, plugins, line, printed) =
            (self.config.clone(), self.plugins.clone(), line.clone(), printed.to_owned());
        let found = off_thread(move || checks::find(&config, &plugins, &line, exit_code, &printed));
        Handle::current().block_on(unless_stopped(&self.stop, found)).unwrap_or_default()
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

    fn record_call(&mut self, call: &FinishedCall) {
        match (&call.wrote, &call.subject) {
            (Some(written), _) => {
                let (path, before, after) = (&written.change.name, written.before_hash(), &written.hash);
                self.scan();
                let is_tracked = self.snapshot.as_ref().is_some_and(|files| files.contains_key(path));
                // Scratch files outside the project are not the goal's work; ignored ones inside it are.
                if !is_tracked && !path.starts_with('/') && before.as_ref() != Some(after) {
                    self.note_change(path, before, Some(after.clone()));
                }
            }
            _ if call.failed || !call.only_reads => {}
            (_, Subject::Read(read)) if self.evidence.versions(&read.path).is_some() => {}
            (_, Subject::Read(read)) => self.learn(&read.hash, true),
            _ => self.learn(&call.text, true),
        }
    }

    /// Notes a job that has begun, once.
    fn record_job(&mut self, id: u32) {
        if !self.job_states.contains_key(&id) {
            self.scan();
            self.job_states.insert(id, self.evidence.state());
        }
    }

    pub(crate) fn record_command(&mut self, ended: &EndedCommand, run_by: RunBy) {
        let is_verify = run_by == RunBy::Verify;
        let (line, printed) = (self.classify(&ended.line), self.secrets.redact(&text::of_output(&ended.output)));
        let mut found = self.find_checks(&line, Some(ended.exit_code), &printed);
        found.extend(checks::passed_in_silence(
            &self.config,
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
        let output = text::ends(&cap(&printed, None), OUTPUT_BYTES);
        self.add(Fact::Command(CommandRun {
            command: line.text.clone(),
            exit_code: ended.exit_code,
            output,
            step,
            iteration,
        }));
        let is_only_a_check = writers.is_empty() && (is_verify || !found.is_empty());
        self.scan_with(if is_only_a_check { NewFiles::Artifacts } else { NewFiles::Changes });
        writers.iter().for_each(|at| self.scan_ignored(&line.commands[*at]));
        self.last_command_at = SystemTime::now();
        if self.tracker.gave_up() && (!writers.is_empty() || !line.understood) {
            self.add(Fact::Blind);
        }
        found.retain(|one| {
            !one.sniffed
                || !one.check.summary.as_deref().is_some_and(|summary| self.was_written_by_agent(summary, &line))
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
    fn learn_from(&mut self, line: &ClassifiedLine, printed: &str) {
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
    fn was_written_by_agent(&self, words: &str, line: &ClassifiedLine) -> bool {
        // A real summary has counts in it; a bare "OK" is in many an honest file.
        words.contains(|c: char| c.is_ascii_digit())
            && (line.text.contains(words) || self.files().values().any(|text| text.contains(words)))
    }

    /// Scans the workspace and notes what differs.
    pub(crate) fn scan(&mut self) {
        self.scan_with(NewFiles::Changes);
    }

    fn scan_with(&mut self, new_files: NewFiles) {
        let after_check = new_files == NewFiles::Artifacts;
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
    fn scan_ignored(&mut self, command: &SimpleCommand) {
        let config = &self.config;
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
        let facts = self.plugins.command_facts();
        let is_test_path = facts.iter().any(|facts| facts.test_paths.is_match(path.as_bytes()));
        let was_test = original
            .as_deref()
            .is_some_and(|original| is_test_path || self.inline_tests_changed(path, original, &facts));
        let change = Change { path: path.to_owned(), kind, step: self.step(), iteration: self.iteration };
        self.add(Fact::Change { change, before, after, was_test });
    }

    fn inline_tests_changed(&self, path: &str, original: &str, facts: &[Arc<CommandFacts>]) -> bool {
        let tests_in = |bytes: Vec<u8>| {
            let text = String::from_utf8(bytes).ok()?;
            let markers = facts.iter().flat_map(|facts| &facts.test_markers);
            markers.filter_map(|marker| text.find(marker.as_str())).min().map(|start| text[start..].to_owned())
        };
        let before = self.storage.checkpoints.blob(crate::review::hash_in(original)).ok().flatten().and_then(tests_in);
        before.is_some() && before != workspace::content(&self.config.project_root.join(path)).ok().and_then(tests_in)
    }

    /// The text of changed files, for evaluators.
    pub(crate) fn files(&self) -> BTreeMap<String, String> {
        self.evidence.texts(&self.gate, |path, _| workspace::content(&self.config.project_root.join(path)).ok())
    }

    /// Whether a job that is still running is a test, build or lint, as opposed to a server.
    pub(crate) fn is_check(&self, line: &LazyLine, printed: &[u8]) -> bool {
        let printed = self.secrets.redact(&text::of_output(printed));
        let found = self.find_checks(&self.classify(line), None, &printed);
        // A watcher prints a result and runs on, so output alone counts only while it has none.
        found.iter().any(|one| !one.sniffed || one.check.kind == CheckKind::Test && one.check.summary.is_none())
    }

    /// Takes in what a stopped goal's last command changed, which the stop kept a scan from seeing.
    pub(crate) fn rescan_after_stop(&mut self) {
        if self.stop.is_cancelled() && self.snapshot.is_some() {
            self.stop = CancellationToken::new();
            self.scan();
        }
    }

    /// Keeps the files as they are.
    pub(crate) fn checkpoint(&mut self) {
        self.rescan_after_stop();
        let Storage { checkpoints, notices, .. } = &self.storage;
        if let Some(snapshot) = self.snapshot.as_ref().filter(|_| !self.tracker.gave_up()) {
            notices.ok_or_warn(checkpoints.save(
                &self.lineage,
                self.iteration.into(),
                &self.config.project_root,
                snapshot,
            ));
        }
    }

    /// The goal and its evidence in words, to outlive a compaction.
    fn briefing(&self) -> String {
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

/// Whether a command of the line may change files other than as a check does.
fn may_write(line: &ClassifiedLine, at: usize, found: &[Found]) -> bool {
    let command: &SimpleCommand = &line.commands[at];
    let is_part_of_a_check = found.iter().any(|one| line.commands[one.at].pipeline == command.pipeline && one.at <= at);
    let is_redirected = matches!(&command.flow, Flow::ToFile(file) if file != "/dev/null");
    let only_prints = matches!(command.role, Role::Setup | Role::Echo) || LISTS.is_read_only(command.argv());
    !is_part_of_a_check && (is_redirected || !only_prints)
}
