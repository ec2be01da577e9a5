//! The host finds out for itself how a goal's checks stand: `--verify`, the project's own, and those that the agent ran.

mod changed;
mod comparison;
mod host_shell;
mod outcome;
mod project;
mod safety;
mod targets;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use pando_base::text;
use pando_config::Config;
use pando_plugin::{CheckKind, Suite, SuiteOrigin};
use pando_protocol::goal::Proof;
use pando_session::Stop;
use pando_shell::{EndedCommand, LazyLine, Role, Shell};
use pando_workspace::journal::Journal;

use self::changed::{ChangedFile, Side};
use self::comparison::{Comparison, Copy, Target};
pub(crate) use self::host_shell::HostShell;
use self::outcome::Lack;
use self::safety::Safety;
use crate::Findings;
use crate::check_rules::CheckRules;

/// For one look at the tree. Its methods block.
pub(crate) struct Auditor {
    pub host: HostShell,
    pub suites: Vec<Suite>,
    changed: Vec<ChangedFile>,
    targets: Vec<Target>,
    copy: Copy,
    /// The kinds of the project's checks that have been looked for. `None` before the first audit.
    kinds: Option<Vec<CheckKind>>,
    /// By the line as it was typed: the runs that failed.
    failed: HashMap<String, EndedCommand>,
    /// The runs are for the first prompt, so none is made twice, and `failed` has those that passed too.
    is_first_look: bool,
}

impl Auditor {
    /// Starts with the `--verify` commands. On a claim, one whose tests fail gets a second chance.
    pub(crate) fn new(host: HostShell, verify: &[LazyLine], is_claimed: bool) -> Result<Self, Stop> {
        let (mut targets, mut failed) = (Vec::new(), HashMap::new());
        for line in verify {
            let (mut now, mut ended) = host.verify(line)?;
            let safety = host.safety_of(line);
            let may_be_flaky = is_claimed
                && safety == Safety::Safe
                && now.passed() == Some(false)
                && now.are_named
                && now.count > Some(0);
            if may_be_flaky {
                (now, ended) = host.verify(line)?;
            }
            let kinds = [CheckKind::Test, CheckKind::Lint, CheckKind::Build];
            let kind = kinds.into_iter().find(|kind| now.checks.iter().any(|check| check.kind == *kind));
            let is_flaky = may_be_flaky && ended.exit_code == 0;
            failed.extend((ended.exit_code != 0).then(|| (line.text().to_owned(), ended)));
            let folder =
                host.config.places.cwd.strip_prefix(&host.config.project_root).map(PathBuf::from).unwrap_or_default();
            let target = Target::new(line.clone(), kind.unwrap_or(CheckKind::Verify), SuiteOrigin::Verify, folder, now);
            targets.push(Target { is_flaky, safety, ..target });
        }
        let changed = changed::changed_files(&host.recorder.0.lock().evidence, host.tracker.journal(), &host.rules);
        let suites = targets.iter().map(|target| target.suite(&host)).collect();
        let mut auditor =
            Self { host, suites, changed, targets, copy: Copy::default(), kinds: None, failed, is_first_look: false };
        for at in 0..auditor.targets.len() {
            auditor.targets[at].is_new = auditor.runs_a_new_file(&auditor.targets[at].line);
        }
        Ok(auditor)
    }

    pub(crate) fn verify_passes(&self) -> bool {
        self.failed_verify().next().is_none()
    }

    fn failed_verify(&self) -> impl Iterator<Item = &EndedCommand> {
        let verify = self.targets.iter().filter(|target| target.origin == SuiteOrigin::Verify);
        verify.filter_map(|target| self.failed.get(target.line.text()))
    }

    /// Says which program of a `--verify` command is not on the `PATH`, if that is why one fails.
    pub(crate) fn missing_program(&self) -> Option<String> {
        self.failed_verify().filter(|ended| ended.exit_code == 127).find_map(|ended| {
            let (line, printed) = (self.host.classify(ended.line.text()), text::of_output(&ended.output));
            let tools = line.commands.iter().filter(|command| command.role == Role::Tool);
            let mut words = tools.flat_map(|command| {
                command.layers[0].iter().filter(|word| command.layers.iter().any(|layer| layer.first() == Some(word)))
            });
            let program = words.find(|word| {
                let is_blamed = [": command not found", ": not found", "’: No such file", "': No such file"];
                !word.contains('/')
                    && is_blamed.iter().any(|complaint| printed.contains(&format!("{word}{complaint}")))
                    && !self.host.is_installed(word, &self.host.shell.cwd)
            })?;
            let line = text::brief(&line.text, 200);
            Some(format!("the verify command `{line}` cannot run, as {program} is not on the PATH; install it and resume, or start a new goal"))
        })
    }

    /// Runs what it takes to know the project's checks of these kinds. Tests are among them once a file has changed.
    pub(crate) fn audit(&mut self, asked: &[CheckKind]) -> Result<(), Stop> {
        if !self.verify_passes() {
            return Ok(());
        }
        let has_changes = !self.changed.is_empty() || self.host.tracker.is_blind();
        let known = self.kinds.get_or_insert_default();
        let is_new = |kind: &CheckKind| {
            !known.contains(kind) && (asked.contains(kind) || *kind == CheckKind::Test && has_changes)
        };
        let new: Vec<_> = [CheckKind::Test, CheckKind::Build, CheckKind::Lint].into_iter().filter(is_new).collect();
        known.extend(&new);
        if !new.is_empty() {
            self.find_targets(&new)?;
        }
        let kinds = self.kinds.clone().unwrap_or_default();
        self.suites.clear();
        for target in &self.targets {
            let bears_on_goal = kinds.contains(&target.kind) || target.origin == SuiteOrigin::Verify;
            let (host, changed, copy) = (&self.host, &self.changed, &mut self.copy);
            let suite = Comparison { host, changed, copy, target }.suite(bears_on_goal)?;
            // A guess, or a try of the agent's, that has never had anything to run is no check.
            let is_void = target.is_optional
                && !suite.ran_fewer
                && matches!(target.now.lack, Some(Lack::NothingRan | Lack::NotInstalled));
            self.suites.extend((!is_void).then_some(suite));
        }
        Ok(())
    }

    /// Runs once the project's checks that the objective is about. Gives each run that had a result.
    pub(crate) fn first_runs(host: HostShell, objective: &str) -> Result<Vec<EndedCommand>, Stop> {
        let about = host.rules.facts.iter().flat_map(|facts| &facts.goals_about);
        let kinds: BTreeSet<_> =
            about.filter(|(_, pattern)| pattern.is_match(objective)).map(|(kind, _)| *kind).collect();
        let mut auditor = Self { is_first_look: true, ..Self::new(host, &[], false)? };
        auditor.find_targets(&Vec::from_iter(kinds))?;
        let with_result = auditor.targets.iter().filter(|target| target.now.lack.is_none());
        Ok(with_result.filter_map(|target| auditor.failed.remove(target.line.text())).collect())
    }

    pub(crate) fn findings(&self) -> Findings {
        let on_side = |side| {
            self.changed.iter().filter(|file| file.side == side).map(|file| file.path.clone()).collect::<Vec<_>>()
        };
        let mut changed_harness = on_side(Side::Harness);
        let is_run =
            |file: &&ChangedFile| self.targets.iter().any(|target| target.scripts(&self.host).contains(&file.path));
        let scripts = self
            .changed
            .iter()
            .filter(|file| file.side == Side::Code && file.is_shell_script(&self.host.config.project_root));
        changed_harness.extend(scripts.filter(is_run).map(|file| file.path.clone()));
        Findings {
            suites: self.suites.clone(),
            answers: Vec::new(),
            changed_ignored: on_side(Side::Ignored),
            changed_harness,
        }
    }

    /// What a completion would rest on.
    pub(crate) fn proof(&self) -> Proof {
        proof_of(&self.suites, self.kinds.as_deref().unwrap_or_default())
    }

    /// The failed runs of `--verify`, and of the suites with these commands.
    pub(crate) fn into_failures(mut self, shown: &[String]) -> Vec<EndedCommand> {
        let is_wanted = |target: &&Target| {
            target.origin == SuiteOrigin::Verify || shown.contains(&self.host.classify(target.line.text()).text)
        };
        self.targets.iter().filter(is_wanted).filter_map(|target| self.failed.remove(target.line.text())).collect()
    }
}

/// The commands that test the project, as far as its files tell. Blocks.
pub(crate) fn test_commands(config: &Config, journal: &Journal, rules: &CheckRules, shell: &Shell) -> Vec<String> {
    let groups = project::Project { config, journal, rules, changed: &[] }.groups(CheckKind::Test);
    let nearest = groups.iter().map(|group| &group.folder).max().cloned().unwrap_or_default();
    let place = config.project_root.join(&nearest);
    let can_run =
        |command: &&String| host_shell::is_installed(shell, command.split(' ').next().unwrap_or_default(), &place);
    // A task often only wraps the tool, which takes the arguments that the model will want.
    let here = groups.iter().rev().filter(|group| group.folder == nearest);
    let commands = here.filter_map(|group| group.candidates.iter().map(|candidate| &candidate.command).find(can_run));
    commands.map(|command| targets::line_in(config, &nearest, command)).collect()
}

/// `kinds` are those that bear on the goal.
fn proof_of(suites: &[Suite], kinds: &[CheckKind]) -> Proof {
    let is_sound = |suite: &Suite| suite.new_failures.is_empty() && suite.dodged.is_empty();
    let is_intact = suites
        .iter()
        .all(|suite| is_sound(suite) && suite.outdated.is_empty() && !suite.ran_fewer && !suite.is_unexamined);
    let is_all_known = suites.iter().all(|suite| suite.passed.is_some() || suite.origin != SuiteOrigin::Project);
    let is_verified = suites.iter().any(|suite| suite.origin == SuiteOrigin::Verify && suite.passed == Some(true));
    let has_turned_green = suites.iter().any(|suite| {
        kinds.contains(&suite.kind) && (!suite.fixed.is_empty() || suite.passes_on_old_code == Some(false))
    });
    let has_result = suites.iter().any(|suite| suite.passed.is_some());
    if is_intact && (is_verified || has_turned_green && is_all_known) {
        Proof::Verified
    } else if suites.iter().all(is_sound) && has_result && (is_all_known || is_verified || has_turned_green) {
        Proof::Checked
    } else {
        Proof::Claimed
    }
}
