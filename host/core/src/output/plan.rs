//! Which filters may see the output of a command line, and in what order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use pando_base::{files, text};
use pando_plugin::{Entry, Kind, Plugins, Run};
use pando_shell::{CommandLine, Flow, KNOWN, Role, SimpleCommand, after_words};

/// Sniffing looks at this much of each end of an output.
const SNIFFED_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// It matches this command of the line, for this reason.
    Command {
        at: usize,
        reason: String,
    },
    /// It matches if it recognises the output.
    Sniff,
    Any,
}

pub struct Candidate<'a> {
    pub entry: &'a Entry,
    pub claim: Claim,
}

pub struct Plan<'a> {
    /// In the order in which they are asked.
    pub candidates: Vec<Candidate<'a>>,
    /// More than one command's output is in the text, so only composable filters may see it.
    pub mixed: bool,
    /// The command that stands behind output which no filter claims by name.
    pub open: Option<usize>,
}

/// Why a line's output must reach the model byte for byte, if it must.
pub fn verbatim_reason(line: &CommandLine) -> Option<String> {
    if !line.understood {
        return Some("the command line does not parse".to_owned());
    }
    if let Some(data) = line.commands.iter().find(|command| command.role == Role::Data && command.prints()) {
        return Some(format!("`{}` is a request for data", text::brief(&data.argv().join(" "), 60)));
    }
    (!line.commands.iter().any(is_heard)).then(|| "it runs no tool whose output is shown".to_owned())
}

fn is_heard(command: &SimpleCommand) -> bool {
    matches!(command.role, Role::Tool | Role::Inline) && matches!(command.flow, Flow::Whole | Flow::ToFile(_))
}

impl<'a> Plan<'a> {
    pub fn for_filtering(plugins: &'a Plugins, line: &CommandLine) -> Self {
        let mut plan = Self::new(plugins, line, is_heard);
        let speaks = |command: &&SimpleCommand| {
            command.prints() || matches!(command.role, Role::Tool | Role::Inline) && command.flow != Flow::Captured
        };
        let speakers: Vec<_> = line.commands.iter().filter(speaks).collect();
        plan.mixed = !matches!(speakers[..], [only] if only.flow == Flow::Whole && !only.repeats);
        if plan.mixed {
            // A catch-all would fold the output of a command whose own filter had to stand back.
            let stands_back = plan
                .candidates
                .iter()
                .any(|c| matches!(c.claim, Claim::Command { .. }) && !c.entry.manifest.composable);
            plan.candidates.retain(|candidate| {
                candidate.entry.manifest.composable
                    && match candidate.claim {
                        Claim::Command { .. } => true,
                        Claim::Sniff => plan.open.is_some(),
                        Claim::Any => plan.open.is_some() && !stands_back,
                    }
            });
        }
        plan
    }

    /// The filters for those commands of the line that `counts` accepts.
    pub(crate) fn new(plugins: &'a Plugins, line: &CommandLine, counts: impl Fn(&SimpleCommand) -> bool) -> Self {
        let commands: Vec<_> = line.commands.iter().enumerate().filter(|(_, command)| counts(command)).collect();
        let whole_line = (commands.len() == 1).then_some(line.text.as_str());
        let (mut ranked, mut closed) = (Vec::new(), Vec::new());
        for entry in plugins.chain(Kind::Filter) {
            let before = ranked.len();
            for (at, command) in &commands {
                if let Some((words, reason)) = claim(entry, command, whole_line) {
                    ranked.push((
                        (entry.rank, 0, Reverse(words)),
                        Candidate { entry, claim: Claim::Command { at: *at, reason } },
                    ));
                    closed.extend((!entry.manifest.runner).then_some(*at));
                }
            }
            if ranked.len() == before && entry.takes_any_command() {
                ranked.push(((entry.rank, 2, Reverse(0)), Candidate { entry, claim: Claim::Any }));
            } else if ranked.len() == before && !entry.manifest.sniff.is_empty() {
                ranked.push(((entry.rank, 1, Reverse(0)), Candidate { entry, claim: Claim::Sniff }));
            }
        }
        ranked.sort_by_key(|(order, _)| *order);
        let open = commands.iter().map(|(at, _)| *at).rfind(|at| !closed.contains(at) || commands.len() == 1);
        Self {
            candidates: ranked.into_iter().map(|(_, candidate)| candidate).collect(),
            mixed: commands.len() > 1,
            open,
        }
    }

    /// The command of the line that a candidate is asked about.
    pub(crate) fn subject(&self, candidate: &Candidate) -> Option<usize> {
        match candidate.claim {
            Claim::Command { at, .. } => Some(at),
            _ => self.open,
        }
    }
}

/// The part of an output that `sniff` patterns are tried on, as plain text.
pub fn sniff_sample(output: &str) -> String {
    let ends = match output.len() > 2 * SNIFFED_BYTES {
        true => Cow::Owned(format!("{}\n{}", text::head(output, SNIFFED_BYTES), text::tail(output, SNIFFED_BYTES))),
        false => Cow::Borrowed(output),
    };
    text::plain(&ends).into_owned()
}

pub(crate) fn run_of(line: &CommandLine, command: &SimpleCommand, cwd: &Path, exit_code: i32, output: Arc<str>) -> Run {
    Run {
        command: line.text.clone(),
        argv: command.argv().to_vec(),
        cwd: files::real_path(&cwd.join(&command.folder)).display().to_string(),
        exit_code,
        own_exit_code: command.own_exit_code(exit_code),
        output,
    }
}

/// How this filter claims a command: how closely, and the rule as it is written.
pub(crate) fn claim(entry: &Entry, command: &SimpleCommand, whole_line: Option<&str>) -> Option<(usize, String)> {
    let by_words = entry.manifest.commands.iter().filter_map(|leading| {
        let (program, rest) = leading.trim().split_once(' ').unwrap_or((leading.trim(), ""));
        let program = KNOWN.program_name(program);
        let starts = |words: &Vec<String>| {
            words.split_first().is_some_and(|(first, others)| *first == program && after_words(others, rest).is_some())
        };
        // The tool itself comes before any wrapper around it.
        let layer = command.layers.iter().rposition(starts)?;
        Some((100 * layer + leading.split_whitespace().count(), format!("it handles `{leading}`")))
    });
    by_words.max().or_else(|| {
        let pattern = entry.command_pattern()?;
        let mut spellings = command.layers.iter().map(|words| words.join(" ")).chain(whole_line.map(str::to_owned));
        spellings.any(|text| pattern.is_match(&text)).then(|| (0, format!("the command matches `{pattern}`")))
    })
}
