//! Reads the checks out of a command line and its raw output.
//!
//! Filters say what a run was and what it printed. The host decides whether a pass can be believed.

use std::path::Path;
use std::sync::Arc;

use pando_base::{files, text};
use pando_config::Config;
use pando_plugin::{Check, CheckKind, CheckReport, Plugins};
use pando_shell::{ClassifiedLine, Flow, Role, SimpleCommand};
use pando_shorten::filter::{Candidate, Claim, LONGEST_FILTERED, Plan, run_of, sniff_sample};

use crate::check_rules::CheckRules;

/// What plugins get of an output that is too long for filters. Summaries stand at its end.
const ENDS_OF_A_LONG_OUTPUT: usize = 1 << 20;

/// A check, and the command of the line that ran it.
pub(crate) struct Found {
    pub check: Check,
    pub at: usize,
    /// It was recognised by its output alone.
    pub sniffed: bool,
}

/// Without `exit_code` the line is still running, and the checks only say what it is.
pub(crate) fn find(
    config: &Config,
    plugins: &Plugins,
    rules: &CheckRules,
    line: &ClassifiedLine,
    exit_code: Option<i32>,
    output: &str,
) -> Vec<Found> {
    let plan = Plan::new(plugins, line, |command| command.role == Role::Tool && command.flow != Flow::Captured);
    let ends = (output.len() > LONGEST_FILTERED).then(|| text::ends(output, ENDS_OF_A_LONG_OUTPUT));
    let output: Arc<str> = without_echoes(line, ends.as_deref().unwrap_or(output)).into();
    let sample = std::cell::LazyCell::new(|| sniff_sample(&output));
    let (mut found, mut answered, mut closed) = (Vec::<Found>::new(), Vec::new(), Vec::new());
    for candidate @ Candidate { entry, claim } in &plan.candidates {
        let Some(at) = plan.subject(candidate) else { continue };
        let (command, by_command) = (&line.commands[at], matches!(claim, Claim::Command { .. }));
        if closed.contains(&at)
            || by_command && answered.contains(&at)
            || *claim == Claim::Sniff && entry.sniffs(&sample).is_none()
        {
            continue;
        }
        let mut run = run_of(line, command, &config.places.cwd, exit_code.unwrap_or(0), output.clone());
        run.own_exit_code = exit_code.and(run.own_exit_code);
        let report =
            plugins.call(entry, output.len(), "it gives no evidence", |call| entry.check(&run, call)).ok().flatten();
        if by_command && !entry.manifest.runner && (report.is_some() || entry.manifest.exclusive) {
            closed.push(at);
        }
        let is_placed = Path::new(&run.cwd).is_dir() || run.cwd.contains(['$', '~', '`']);
        let Some(report) = report.filter(|_| is_placed) else { continue };
        answered.extend(by_command.then_some(at));
        let check = Check {
            kind: report.kind,
            tool: report.tool.clone().unwrap_or_else(|| entry.name().to_owned()),
            folder: files::shown(Path::new(&run.cwd), &config.project_root),
            selection: selection(&report, command, by_command),
            passed: outcome(&report, run.own_exit_code),
            count: report.count,
            summary: report.summary,
            failures: report.failures,
            command: line.text.clone(),
            exit_code: run.exit_code,
            ..Check::default()
        };
        found.push(Found { check, at, sniffed: !by_command });
    }
    for (at, command) in line.commands.iter().enumerate().filter(|(at, _)| !answered.contains(at)) {
        if command.role == Role::Tool && rules.says(|facts| &facts.test_commands, &command.argv().join(" ")) {
            found.push(Found { check: by_exit_code(config, line, command, exit_code), at, sniffed: false });
        }
    }
    let ran_nothing = found.iter().all(|one| one.check.count.unwrap_or(0) == 0)
        && !found.is_empty()
        && rules.says(|facts| &facts.nothing_ran, &text::plain(&output));
    found.sort_by_key(|one| one.at);
    for index in 0..found.len() {
        let one = &found[index];
        // A runner's exit code says nothing against the word of the tool that it ran.
        let is_contradicted = found
            .iter()
            .any(|inner| !one.sniffed && inner.at == one.at && inner.sniffed && inner.check.count == Some(0))
            && !found.iter().any(|inner| inner.at == one.at && inner.check.count > Some(0))
            && one.check.kind == CheckKind::Test;
        if one.check.passed == Some(true)
            && (is_contradicted
                || ran_nothing && one.check.kind == CheckKind::Test
                || !is_credible(line, &found, one, exit_code))
        {
            found[index].check.passed = None;
        }
    }
    found
}

/// A script of tests that no filter knows.
fn by_exit_code(config: &Config, line: &ClassifiedLine, command: &SimpleCommand, exit_code: Option<i32>) -> Check {
    Check {
        tool: command.program().to_owned(),
        folder: folder_of(config, command),
        selection: [via(command)].into_iter().chain(command.narrowing.clone()).collect(),
        passed: exit_code.and_then(|code| command.own_exit_code(code)).map(|code| code == 0),
        command: line.text.clone(),
        exit_code: exit_code.unwrap_or(0),
        ..Check::default()
    }
}

fn folder_of(config: &Config, command: &SimpleCommand) -> String {
    files::shown(&files::real_path(&config.places.cwd.join(&command.folder)), &config.project_root)
}

/// Compilers and linters print nothing when they pass. So a script that once showed such a check,
/// and now succeeds without a word of it, has passed it.
pub(crate) fn passed_in_silence(
    config: &Config,
    line: &ClassifiedLine,
    exit_code: i32,
    earlier: &[Check],
    found: &[Found],
) -> Vec<Found> {
    let mut passed = Vec::new();
    for (at, command) in
        line.commands.iter().enumerate().filter(|(_, command)| command.own_exit_code(exit_code) == Some(0))
    {
        let folder = folder_of(config, command);
        let is_silent = |check: &&Check| {
            let was_this_script = check.folder == folder && check.selection.first() == Some(&via(command));
            was_this_script
                && !check.superseded
                && check.kind != CheckKind::Test
                && found.iter().all(|one| one.check.tool != check.tool)
        };
        passed.extend(earlier.iter().filter(is_silent).map(|check| {
            let Check { kind, tool, folder, selection, .. } = check.clone();
            let check = Check {
                kind,
                tool,
                folder,
                selection,
                passed: Some(true),
                command: line.text.clone(),
                ..Check::default()
            };
            Found { check, at, sniffed: true }
        }));
    }
    passed
}

fn via(script: &SimpleCommand) -> String {
    format!("-via {}", script.argv().join(" "))
}

fn outcome(report: &CheckReport, own_exit_code: Option<i32>) -> Option<bool> {
    match (report.passed, own_exit_code) {
        _ if report.count == Some(0) && report.failures.is_empty() && report.passed != Some(false) => None,
        (Some(true), Some(code)) if code != 0 => Some(false),
        (passed, _) => passed,
    }
}

fn selection(report: &CheckReport, command: &SimpleCommand, by_command: bool) -> Vec<String> {
    let own = match (&report.selection, by_command) {
        (Some(selection), true) => selection.clone(),
        (None, true) => command.argv().iter().skip(1).map(|word| format!("-{word}")).collect(),
        // What a script selects is unknown, so only the same script, or the whole tool, covers it.
        (_, false) => vec![via(command)],
    };
    own.into_iter().chain(command.narrowing.clone()).collect()
}

/// A pass needs its command's exit code, or else an output that is that command's and ends as it did.
fn is_credible(line: &ClassifiedLine, all: &[Found], one: &Found, exit_code: Option<i32>) -> bool {
    let command = &line.commands[one.at];
    let shows_its_file = |other: &SimpleCommand| {
        matches!(other.program(), "cat" | "tail")
            && matches!(&command.flow, Flow::ToFile(file) if other.argv().last() == Some(file))
    };
    let is_harmless = |(at, other): (usize, &SimpleCommand)| {
        let is_another_tool =
            all.iter().any(|found| found.at == at && !found.sniffed && found.check.tool != one.check.tool);
        other.pipeline == command.pipeline && at >= one.at
            || matches!(other.role, Role::Setup | Role::Quiet | Role::Relay)
            || matches!(other.flow, Flow::Captured) && other.role != Role::Tool
            || other.role == Role::Data && other.piped
            || other.echoed().is_some()
            || shows_its_file(other)
            || is_another_tool
    };
    let has_output_to_itself = line.commands.iter().enumerate().all(is_harmless);
    let has_exit_code = exit_code.and_then(|code| command.own_exit_code(code)) == Some(0);
    (has_exit_code && (!one.sniffed || has_output_to_itself))
        || (has_output_to_itself && !matches!(command.flow, Flow::Picked | Flow::Start) && !command.repeats)
}

/// The output less what the line's own `echo` commands put there.
fn without_echoes(line: &ClassifiedLine, output: &str) -> String {
    let mut lines: Vec<_> = output.split_inclusive('\n').collect();
    let echoes: Vec<_> =
        line.commands.iter().filter(|command| command.prints()).filter_map(SimpleCommand::echoed).collect();
    for echoed in echoes.iter().flat_map(|echo| echo.lines()) {
        let pattern = regex::escape(echoed).replace(r"\$\?", r"\d+").replace(r"\$\{PIPESTATUS\[0\]\}", r"\d+");
        let Ok(pattern) = pando_base::regexes::compile(&format!(r"^{pattern}\s*$")) else { continue };
        if let Some(at) = lines.iter().rposition(|line| pattern.is_match(line)) {
            lines.remove(at);
        }
    }
    lines.concat()
}
