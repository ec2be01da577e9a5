//! Runs the host's own commands: in the goal's tree, where they count as evidence, or in a copy of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pando_base::text;
use pando_config::Config;
use pando_plugin::{Check, SuiteOrigin};
use pando_protocol::Event;
use pando_session::{Aside, Link, Observer, Stop, cancel_after};
use pando_shell::{ClassifiedLine, EndedCommand, LazyLine, Shell, ShellParser};
use pando_workspace::journal::{Named, Tracker};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::outcome::{Lack, Outcome};
use crate::check_rules::CheckRules;
use crate::recorder::{Reading, RunBy, SharedRecorder};

/// The name under which the journal knows the host's own commands.
const HOST: &str = "host";
/// What a shell gives for a command that it cannot start.
const CANNOT_START: i32 = 126;

/// Its methods block.
pub(crate) struct HostShell {
    pub config: Arc<Config>,
    pub shell: Shell,
    pub parser: Arc<dyn ShellParser>,
    pub rules: Arc<CheckRules>,
    pub recorder: SharedRecorder,
    pub tracker: Arc<Tracker>,
    pub aside: Aside,
    pub link: Arc<Link>,
    pub stop: CancellationToken,
}

/// A run that ended, or why there was none.
type Attempt = Result<EndedCommand, Lack>;

impl HostShell {
    pub(crate) fn line(&self, text: &str) -> LazyLine {
        LazyLine::new(text, self.parser.clone())
    }

    pub(super) fn classify(&self, text: &str) -> ClassifiedLine {
        self.recorder.0.lock().classify(&self.line(text))
    }

    /// The checks that a line would make, without their results.
    pub(super) fn checks_of(&self, text: &str) -> Vec<Check> {
        let line = self.classify(text);
        self.recorder.0.lock().find_checks(&line, None, "").into_iter().map(|found| found.check).collect()
    }

    /// Why the host may not run a check, if it may not.
    pub(super) fn refusal(&self, line: &LazyLine) -> Option<String> {
        self.switched_off().or_else(|| self.aside.refusal(line))
    }

    pub(super) fn switched_off(&self) -> Option<String> {
        (!self.config.goal.run_checks).then(|| "[Goal] RunChecks is off".to_owned())
    }

    /// As it was typed, and for as long as it takes.
    pub(super) fn verify(&self, line: &LazyLine) -> Result<(Outcome, EndedCommand), Stop> {
        let ended = self.in_tree(line, None)?.unwrap_or_else(|why| EndedCommand {
            line: line.clone(),
            exit_code: CANNOT_START,
            output: why.describe().into_bytes(),
            job: None,
        });
        let reading = self.recorder.0.lock().read(&ended);
        let outcome = self.outcome(&reading).by_exit_code(ended.exit_code);
        self.recorder.0.lock().record_command(reading, RunBy::Verify);
        Ok((outcome, ended))
    }

    pub(super) fn check(&self, line: &LazyLine) -> Result<(Outcome, Option<EndedCommand>), Stop> {
        let ended = match self.refusal(line).map_or_else(|| self.announced(line), |why| Ok(Err(Lack::NotRun(why))))? {
            Ok(ended) => ended,
            Err(why) => return Ok((Outcome::lacking(why), None)),
        };
        let mut reading = self.recorder.0.lock().read(&ended);
        let outcome = self.outcome(&reading);
        // A guess that came to nothing must not count against the agent.
        reading.found.retain(|_| outcome.lack.is_none());
        self.recorder.0.lock().record_command(reading, RunBy::Host);
        Ok((outcome, Some(ended)))
    }

    /// For an evaluator. Gives the exit code and the output, without secrets.
    pub(crate) fn command(&self, line: &LazyLine) -> Result<Result<(i32, String), String>, Stop> {
        let attempt =
            self.aside.refusal(line).map_or_else(|| self.announced(line), |why| Ok(Err(Lack::NotRun(why))))?;
        Ok(attempt.map_err(|why| why.describe()).map(|ended| {
            let recorder = &mut self.recorder.0.lock();
            let reading = recorder.read(&ended);
            let printed = reading.printed.clone();
            recorder.record_command(Reading { found: Vec::new(), ..reading }, RunBy::Host);
            (ended.exit_code, printed)
        }))
    }

    fn announced(&self, line: &LazyLine) -> Result<Attempt, Stop> {
        self.announce(line, "");
        self.in_tree(line, Some(self.config.goal.check_timeout))
    }

    pub(super) fn announce(&self, line: &LazyLine, manner: &str) {
        let words = format!("Pando runs `{}`{manner}", text::brief(&self.classify(line.text()).text, 120));
        self.link.set_activity(Some(words.clone()));
        self.link.emit(Event::Info(words));
    }

    fn in_tree(&self, line: &LazyLine, limit: Option<Duration>) -> Result<Attempt, Stop> {
        self.tracker.start_writing(HOST, &Named::default(), &self.stop);
        self.recorder.command_starting();
        // `--verify` has no limit, and runs as the person would run it.
        let attempt = self.run(&if limit.is_some() { self.own_shell() } else { self.shell.clone() }, line, limit);
        self.tracker.stop_writing(HOST);
        if !matches!(attempt, Ok(Ok(_))) {
            self.recorder.0.lock().note_artifacts();
        }
        attempt
    }

    /// `folder` is that of the check, from the project's root.
    pub(super) fn in_copy(
        &self,
        line: &LazyLine,
        copy: &Path,
        folder: &Path,
        limit: Duration,
        origin: SuiteOrigin,
    ) -> Result<Outcome, Stop> {
        let root = &self.config.project_root;
        let moved = self.line(&text::with_folder_moved(line.text(), root, copy));
        let ended = match self.run(&self.shell_in(copy, folder), &moved, Some(limit))? {
            Ok(ended) => ended,
            Err(why) => return Ok(Outcome::lacking(why)),
        };
        let printed = text::of_output(&ended.output);
        if ended.exit_code != 0 && printed.contains(&format!("{}/", root.display())) {
            return Ok(Outcome::not_run("in a copy it still uses the project's own files"));
        }
        let output = text::with_folder_moved(&printed, copy, root).into_bytes();
        let reading = self.recorder.0.lock().read(&EndedCommand { line: line.clone(), output, ..ended });
        let outcome = self.outcome(&reading);
        Ok(if origin == SuiteOrigin::Verify { outcome.by_exit_code(reading.exit_code) } else { outcome })
    }

    fn own_shell(&self) -> Shell {
        let mut shell = self.shell.clone();
        shell.changed_variables.extend(self.rules.facts.iter().rev().flat_map(|facts| facts.variables.clone()));
        shell
    }

    /// With nothing in its environment that leads back to the person's tree.
    fn shell_in(&self, copy: &Path, folder: &Path) -> Shell {
        let root = &self.config.project_root;
        let mut variables = self.config.places.variables.clone();
        variables.extend(self.shell.changed_variables.clone());
        let moved = variables.iter().map(|(name, value)| (name.clone(), text::with_folder_moved(value, root, copy)));
        let mut changed: BTreeMap<_, _> = self.own_shell().changed_variables.into_iter().collect();
        changed.extend(moved.filter(|(name, value)| variables.get(name) != Some(value)));
        let folder = copy.join(folder).components().as_path().display().to_string();
        for (name, form) in self.rules.facts.iter().rev().flat_map(|facts| &facts.copy_variables) {
            let own = changed.get(name).or(variables.get(name)).map_or("", String::as_str);
            let value = form.replace("{folder}", &folder).replace("{value}", own).trim_matches(':').to_owned();
            changed.insert(name.clone(), value);
        }
        let cwd = copy.join(self.shell.cwd.strip_prefix(root).unwrap_or(Path::new("")));
        Shell { cwd, changed_variables: changed.into_iter().collect(), ..self.shell.clone() }
    }

    fn run(&self, shell: &Shell, line: &LazyLine, limit: Option<Duration>) -> Result<Attempt, Stop> {
        let stop = self.stop.child_token();
        let _alarm = limit.map(|limit| cancel_after(limit, stop.clone()));
        let ended =
            if stop.is_cancelled() { Ok(None) } else { Handle::current().block_on(shell.run_to_end(line, &stop)) };
        self.link.set_activity(None);
        match ended {
            _ if self.stop.is_cancelled() => Err(Stop::Cancelled),
            Ok(ended) => Ok(ended.ok_or(Lack::TimedOut)),
            Err(error) => Ok(Err(Lack::NotRun(error.to_string()))),
        }
    }

    fn outcome(&self, reading: &Reading) -> Outcome {
        let checks = reading.found.iter().map(|found| found.check.clone()).collect();
        Outcome::of(checks, reading.exit_code, &reading.printed, &self.rules)
    }

    /// `program` as it is typed in `folder`.
    pub(super) fn is_installed(&self, program: &str, folder: &Path) -> bool {
        is_installed(&self.shell, program, folder)
    }
}

pub(super) fn is_installed(shell: &Shell, program: &str, folder: &Path) -> bool {
    let changed = shell.changed_variables.iter().rfind(|(name, _)| name == "PATH");
    let mut places = std::env::split_paths(changed.map_or(&shell.search_path, |(_, path)| path));
    match program.contains('/') {
        true => folder.join(program).exists(),
        false => places.any(|place| folder.join(place).join(program).is_file()),
    }
}
