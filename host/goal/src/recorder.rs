//! Watches a goal's tool calls and its workspace, and turns what they did into facts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pando_base::{Notices, Result, Secrets, files, hash, text};
use pando_config::{Config, rules};
use pando_plugin::{Change, ChangeKind, Check, CheckKind, CommandFacts, CommandRun, Plugins};
use pando_protocol::goal::{Goal, describe};
use pando_session::blocking::{off_thread, unless_stopped};
use pando_session::{FinishedCall, Observer};
use pando_shell::{ClassifiedLine, EndedCommand, Flow, LISTS, LazyLine, Role, ShellParser, SimpleCommand};
use pando_shorten::{Subject, cap, filter};
use pando_workspace::Gate;
use pando_workspace::journal::{self, Author, Scope, Tracker, Version};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::check_rules::CheckRules;
use crate::checks::{self, Found};
use crate::evidence::{Evidence, Fact, hash_in};
use crate::rerun::Rerun;
use crate::{GoalStore, Mailbox};

/// How much of each command's output evaluators get.
const OUTPUT_BYTES: usize = 16 << 10;

/// Every method may scan the workspace, call a plugin or write to the database, so all of them block.
pub(crate) struct EvidenceRecorder {
    pub evidence: Evidence,
    /// Pinned when the goal starts.
    pub plugins: Arc<Plugins>,
    pub rules: Arc<CheckRules>,
    pub iteration: u32,
    objective: String,
    verifies_several: bool,
    parser: Arc<dyn ShellParser>,
    config: Arc<Config>,
    secrets: Secrets,
    gate: Arc<Gate>,
    lineage: String,
    storage: Storage,
    /// No fact is stored after one that could not be, so that the stored log has no hole.
    storing_failed: bool,
    stop: CancellationToken,
    /// The state of the workspace when each job began.
    job_states: HashMap<u32, String>,
}

/// What commands and files are read with.
pub(crate) struct Readers {
    pub config: Arc<Config>,
    pub secrets: Secrets,
    pub gate: Arc<Gate>,
    pub parser: Arc<dyn ShellParser>,
}

/// Where a goal's facts and changes go.
pub(crate) struct Storage {
    pub goals: GoalStore,
    pub tracker: Arc<Tracker>,
    pub notices: Notices,
}

/// Who ran a command.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunBy {
    Agent,
    /// The host, as the goal's `--verify`.
    Verify,
    /// The host, for an audit or an evaluator.
    Host,
}

/// A command that has ended, as the plugins read it.
pub(crate) struct Reading {
    pub line: ClassifiedLine,
    pub exit_code: i32,
    /// Without secrets.
    pub printed: String,
    pub found: Vec<Found>,
    pub job: Option<u32>,
}

/// What a file is that a scan finds for the first time.
#[derive(Clone, Copy, PartialEq)]
enum NewFiles {
    Changes,
    /// A check made it for itself, as with a coverage report.
    Artifacts,
    /// The same, and nothing else that changed is the agent's work either.
    OfTheHost,
}

/// The recorder as the conversation and the runner share it.
#[derive(Clone)]
pub(crate) struct SharedRecorder(pub Arc<Mutex<EvidenceRecorder>>);

impl Observer for SharedRecorder {
    fn command_starting(&self) {
        self.0.lock().take_in(NewFiles::Changes);
    }

    fn person_said(&self, message: String) {
        let mut recorder = self.0.lock();
        Mailbox::of(&recorder.config.data_folder, &recorder.lineage).mark_heard(&message);
        let iteration = recorder.iteration;
        recorder.add(Fact::Said { message, iteration });
    }

    fn call_finished(&self, call: FinishedCall) {
        self.0.lock().record_call(&call);
    }

    fn commands_changed(&self, ended: Vec<EndedCommand>, running: Vec<u32>) {
        let mut recorder = self.0.lock();
        for command in &ended {
            let reading = recorder.read(command);
            recorder.record_command(reading, RunBy::Agent);
        }
        running.into_iter().for_each(|id| recorder.record_job(id));
    }

    fn briefing(&self) -> Option<String> {
        Some(self.0.lock().briefing())
    }
}

impl EvidenceRecorder {
    /// For a resumed goal it loads the earlier evidence, and takes in what has changed since.
    pub(crate) fn new(
        Readers { config, secrets, gate, parser }: Readers,
        storage: Storage,
        plugins: Arc<Plugins>,
        goal: &Goal,
        stop: CancellationToken,
    ) -> Result<Self> {
        let is_resumed = goal.resumed_from.is_some();
        let facts = if is_resumed { storage.goals.facts(&goal.lineage)? } else { Vec::new() };
        let mut recorder = Self {
            evidence: Evidence::of(facts),
            rules: Arc::new(CheckRules::of(&plugins, &config, &storage.notices)),
            plugins,
            iteration: goal.iteration,
            objective: goal.objective.clone(),
            verifies_several: goal.verify.len() > 1,
            parser,
            config,
            secrets,
            gate,
            lineage: goal.lineage.clone(),
            storage,
            storing_failed: false,
            stop,
            job_states: HashMap::new(),
        };
        let tracker = recorder.storage.tracker.clone();
        tracker.set_work(crate::review::work_of(goal));
        if is_resumed {
            tracker.resume(&recorder.stop);
            recorder.catch_up_with_journal(goal)?;
        } else {
            tracker.catch_up();
        }
        tracker.take_changes();
        recorder.evidence.take_progress();
        recorder.warn_if_blind();
        Ok(recorder)
    }

    /// Notes what a killed goal had no time to, and what a revert or somebody else has changed since the stop.
    fn catch_up_with_journal(&mut self, goal: &Goal) -> Result<()> {
        let journal = self.storage.tracker.journal().clone();
        let mut changes = journal.changes(Scope::all_of(&goal.lineage))?;
        changes.retain(|change| change.author != Author::Intent);
        let ignored = journal.ignored_among(changes.iter().map(|change| &change.path));
        let last: BTreeMap<_, _> = changes.iter().map(|change| (&change.path, change)).collect();
        for change in changes.iter().filter(|change| change.author.is_agent() && !ignored.contains(&change.path)) {
            let name = change.path.to_string_lossy();
            if self.evidence.versions(&name).is_none() && !self.evidence.is_artifact(&name) {
                self.note(change, NewFiles::Changes);
            }
        }
        for (path, change) in last {
            if self.evidence.versions(&path.to_string_lossy()).is_some_and(|(_, now)| *now != name_of(change.after)) {
                self.note(change, NewFiles::Changes);
            }
        }
        if goal.journal_position.map_or(Ok(true), |position| journal.has_changed_since(position))? {
            self.add(Fact::Outside { path: String::new(), after: None });
        }
        Ok(())
    }

    fn warn_if_blind(&self) {
        if self.storage.tracker.is_blind() {
            self.storage.notices.warn_once(
                &format!("{} is blind", self.lineage),
                "this folder is too large to track, so the goal may miss changes that commands make, and they cannot be reverted",
            );
        }
    }

    pub(crate) fn add(&mut self, fact: Fact) {
        if !self.storing_failed {
            let stored = self.storage.goals.append_fact(&self.lineage, self.evidence.len(), &fact);
            self.storing_failed = self.storage.notices.ok_or_warn(stored).is_none();
        }
        self.evidence.add(fact);
    }

    pub(crate) fn classify(&self, line: &LazyLine) -> ClassifiedLine {
        filter::classify(line, &self.plugins, &self.secrets)
    }

    /// Asks the plugins. A goal that has been stopped does not wait for a slow one.
    pub(crate) fn find_checks(&self, line: &ClassifiedLine, exit_code: Option<i32>, printed: &str) -> Vec<Found> {
        let (config, plugins, rules) = (self.config.clone(), self.plugins.clone(), self.rules.clone());
        let (line, printed) = (line.clone(), printed.to_owned());
        let found = off_thread(move || checks::find(&config, &plugins, &rules, &line, exit_code, &printed));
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
        match &call.subject {
            _ if call.wrote => self.take_in(NewFiles::Changes),
            _ if call.failed || !call.only_reads => {}
            Subject::Read(_) | Subject::Reads { .. } => {
                for read in call.subject.reads() {
                    if self.evidence.versions(&read.path).is_none() {
                        self.learn(&read.hash, true);
                    }
                }
            }
            _ => self.learn(&call.text, true),
        }
    }

    /// Notes a job that has begun, once.
    fn record_job(&mut self, id: u32) {
        if !self.job_states.contains_key(&id) {
            self.take_in(NewFiles::Changes);
            self.job_states.insert(id, self.evidence.state());
        }
    }

    pub(crate) fn read(&self, ended: &EndedCommand) -> Reading {
        let (line, printed) = (self.classify(&ended.line), self.secrets.redact(&text::of_output(&ended.output)));
        let found = self.find_checks(&line, Some(ended.exit_code), &printed);
        Reading { line, exit_code: ended.exit_code, printed, found, job: ended.job }
    }

    pub(crate) fn record_command(&mut self, reading: Reading, run_by: RunBy) {
        let Reading { line, exit_code, printed, mut found, job } = reading;
        let (is_verify, by_host) = (run_by == RunBy::Verify, run_by != RunBy::Agent);
        found.extend(checks::passed_in_silence(&self.config, &line, exit_code, &self.evidence.latest_checks(), &found));
        let changed_under_it =
            job.and_then(|id| self.job_states.get(&id)).is_some_and(|state| *state != self.evidence.state());
        let writers: Vec<_> = (0..line.commands.len()).filter(|at| !by_host && may_write(&line, *at, &found)).collect();
        let (step, iteration, before) = (self.step(), self.iteration, self.evidence.state());
        let (command, output) = (line.text.clone(), within_limit(&printed));
        self.add(Fact::Command(CommandRun { command, exit_code, output, step, iteration, by_host }));
        let is_only_a_check = writers.is_empty() && !found.is_empty();
        let new_files = match (by_host, is_only_a_check) {
            (true, _) => NewFiles::OfTheHost,
            (_, true) => NewFiles::Artifacts,
            _ => NewFiles::Changes,
        };
        self.take_in_after(Some(&line), new_files);
        self.warn_if_blind();
        if self.storage.tracker.is_blind() && (!writers.is_empty() || !line.understood) {
            self.add(Fact::Blind);
        }
        found.retain(|one| {
            !one.sniffed
                || !one.check.summary.as_deref().is_some_and(|summary| self.was_written_by_agent(summary, &line))
        });
        if is_verify {
            let passed = Some(exit_code == 0);
            let check = Check {
                kind: CheckKind::Verify,
                tool: "verify".into(),
                folder: ".".into(),
                passed,
                command: line.text.clone(),
                selection: if self.verifies_several { vec![format!("-{}", line.text)] } else { Vec::new() },
                exit_code,
                ..Check::default()
            };
            found.push(Found { check, at: 0, sniffed: false });
        }
        if found.is_empty() && !by_host {
            self.learn_from(&line, &printed);
        }
        let (now, only_created) = (self.evidence.state(), self.evidence.only_created_since(step));
        for Found { check, at, sniffed } in found {
            // In `make && ./app`, a new file is the build's and not the program's.
            let may_have_changed =
                |writer: &SimpleCommand| !only_created || writer.role != Role::Tool || writer.flow != Flow::Whole;
            let changed_after_it =
                now != before && writers.iter().any(|writer| *writer > at && may_have_changed(&line.commands[*writer]));
            let state = (!changed_under_it && !changed_after_it).then(|| now.clone());
            let classify = |text: &str| self.classify(&LazyLine::new(text, self.parser.clone()));
            let mut rerun = Rerun::of(&line, at, &self.rules, classify);
            if sniffed || is_verify {
                (rerun.line, rerun.launcher) = (None, None);
            }
            self.add(Fact::Check { check: Check { step: self.step(), iteration, by_host, ..check }, state, rerun });
        }
    }

    /// Data counts as read if it is new; any other tool's output only if the command is, since a
    /// clock in it would always look new.
    fn learn_from(&mut self, line: &ClassifiedLine, printed: &str) {
        let has = |role| line.commands.iter().any(|command| command.role == role && command.prints() && !command.piped);
        let runs_a_tool = line.commands.iter().any(|command| matches!(command.role, Role::Tool | Role::Inline));
        let is_own_work = self.evidence.touched().any(|path| line.text.contains(path));
        if runs_a_tool && (!printed.trim().is_empty() || self.storage.tracker.is_blind()) {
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
        self.storage.tracker.catch_up();
        self.take_in(NewFiles::Changes);
    }

    /// Notes what the tracker has found, without a scan.
    pub(crate) fn note_found(&mut self) {
        self.take_in(NewFiles::Changes);
    }

    /// The same after a check that was cut short.
    pub(crate) fn note_artifacts(&mut self) {
        self.take_in(NewFiles::OfTheHost);
    }

    fn take_in(&mut self, new_files: NewFiles) {
        self.take_in_after(None, new_files);
    }

    /// A command's change to an ignored file counts only if the line edits it by name. Others are a build's output.
    fn take_in_after(&mut self, line: Option<&ClassifiedLine>, new_files: NewFiles) {
        let changes = self.storage.tracker.take_changes();
        if changes.is_empty() {
            return;
        }
        let mut ignored = self.storage.tracker.journal().ignored_among(changes.iter().map(|change| &change.path));
        for command in line.iter().flat_map(|line| &line.commands) {
            let is_editor = command.role != Role::Tool || matches!(command.program(), "sed" | "perl");
            let words = command.argv().iter().skip(1).filter(|_| is_editor).chain(&command.redirected);
            for path in words.flat_map(|word| rules::paths_of(text::head(word, 1024), command, &self.config)) {
                let path = files::real_path(&path);
                ignored.remove(path.strip_prefix(&self.config.project_root).unwrap_or(&path));
            }
        }
        for change in changes {
            let is_known = self.evidence.versions(&change.path.to_string_lossy()).is_some();
            if change.author == Author::Tool || is_known || !ignored.contains(&change.path) {
                self.note(&change, new_files);
            }
        }
    }

    fn note(&mut self, change: &journal::Change, new_files: NewFiles) {
        let (path, before, after) =
            (change.path.to_string_lossy().into_owned(), name_of(change.before), name_of(change.after));
        let by_a_check = new_files != NewFiles::Changes && change.author == Author::Command;
        let is_artifact = self.evidence.is_artifact(&path);
        match (before, after) {
            // Scratch files outside the project are not the goal's work; ignored ones inside it are.
            (before, after) if before == after || change.path.is_absolute() => {}
            (_, after) if is_artifact && (by_a_check || after.is_none() || !change.author.is_agent()) => {}
            (_, after) if !change.author.is_agent() => self.add(Fact::Outside { path, after }),
            (None, _) if by_a_check && self.evidence.versions(&path).is_none() => self.add(Fact::Artifact { path }),
            (_, after) if by_a_check && new_files == NewFiles::OfTheHost => self.add(Fact::Outside { path, after }),
            (before, after) => self.note_change(&path, before, after),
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
        let before = self.storage.tracker.journal().copy_of(hash_in(original)).ok().flatten().and_then(tests_in);
        before.is_some() && before != journal::content(&self.config.project_root.join(path)).ok().and_then(tests_in)
    }

    fn files(&self) -> BTreeMap<String, String> {
        self.evidence.texts(&self.gate, |path| journal::content(&self.config.project_root.join(path)).ok())
    }

    /// Whether a job that is still running is a test, build or lint, as opposed to a server.
    pub(crate) fn is_check(&self, line: &LazyLine, printed: &[u8]) -> bool {
        let printed = self.secrets.redact(&text::of_output(printed));
        let found = self.find_checks(&self.classify(line), None, &printed);
        // A watcher prints a result and runs on, so output alone counts only while it has none.
        found.iter().any(|one| !one.sniffed || one.check.kind == CheckKind::Test && one.check.summary.is_none())
    }

    /// The goal and its evidence in words, to outlive a compaction.
    fn briefing(&self) -> String {
        const MOST_FILES: usize = 40;
        let files: Vec<_> = self.evidence.changed().map(|(path, _)| path).take(MOST_FILES).collect();
        let checks = self.evidence.latest_checks().into_iter().map(|check| format!("\n- {}", describe(&check)));
        let messages = self.evidence.messages().map(|(_, message)| format!("\nThe person added: {message}"));
        let files = if files.is_empty() { "none".to_owned() } else { files.join(", ") };
        format!(
            "The goal: {}{}\nChanged files: {files}\nChecks:{}",
            self.objective,
            text::tail(&messages.collect::<String>(), 8000),
            text::head(&checks.collect::<String>(), 4000)
        )
    }
}

/// An output as evaluators get it.
pub(crate) fn within_limit(printed: &str) -> String {
    text::ends(&cap(printed, None), OUTPUT_BYTES)
}

/// A version as the evidence names it. Folders are no part of that.
fn name_of(version: Option<Version>) -> Option<String> {
    version.filter(|version| !version.is_folder()).map(|version| version.to_string())
}

/// Whether a command of the line may change files other than as a check does.
fn may_write(line: &ClassifiedLine, at: usize, found: &[Found]) -> bool {
    let command: &SimpleCommand = &line.commands[at];
    let is_part_of_a_check = found.iter().any(|one| line.commands[one.at].pipeline == command.pipeline && one.at <= at);
    let is_redirected = matches!(&command.flow, Flow::ToFile(file) if file != "/dev/null");
    let only_prints = matches!(command.role, Role::Setup | Role::Echo) || LISTS.is_read_only(command.argv());
    !is_part_of_a_check && (is_redirected || !only_prints)
}
