//! Which filters may see the output of a command line, and in what order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use pando_base::{files, text};
use pando_plugin::{Kind, PluginEntry, Plugins, Run};
use pando_shell::{ClassifiedLine, Flow, LISTS, Role, SimpleCommand, after_words};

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
    pub entry: &'a PluginEntry,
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
pub fn verbatim_reason(line: &ClassifiedLine) -> Option<String> {
    if !line.understood {
        return Some("the command line does not parse".to_owned());
    }
    let has_tool = line.commands.iter().any(is_shown_tool);
    let is_exact = |(at, command): &(usize, &SimpleCommand)| {
        command.role == Role::Data && is_shown(command) && !(has_tool && line.brief_data.contains(at))
    };
    if let Some((_, data)) = line.commands.iter().enumerate().find(is_exact) {
        return Some(format!("`{}` asks for exact output", text::brief(&data.argv().join(" "), 60)));
    }
    (!has_tool).then(|| "it runs no tool whose output is shown".to_owned())
}

/// Whether it adds lines of its own to the output, all of them or those at one end.
fn is_shown(command: &SimpleCommand) -> bool {
    matches!(command.flow, Flow::Whole | Flow::End | Flow::Start)
        && !matches!(command.role, Role::Setup | Role::Relay)
        && !command.cuts_a_pipe()
}

fn is_cut(command: &SimpleCommand) -> bool {
    matches!(command.flow, Flow::End | Flow::Start)
}

fn is_shown_tool(command: &SimpleCommand) -> bool {
    matches!(command.role, Role::Tool | Role::Inline) && (is_shown(command) || matches!(command.flow, Flow::ToFile(_)))
}

impl<'a> Plan<'a> {
    pub fn for_filtering(plugins: &'a Plugins, line: &ClassifiedLine) -> Self {
        let mut plan = Self::new(plugins, line, is_shown_tool);
        let prints = |command: &&SimpleCommand| {
            is_shown(command) || matches!(command.role, Role::Tool | Role::Inline) && command.flow != Flow::Captured
        };
        let printing: Vec<_> = line.commands.iter().filter(prints).collect();
        plan.mixed = !matches!(printing[..], [only] if is_shown(only) && !only.repeats);
        if printing.iter().any(|command| is_cut(command)) || !line.brief_data.is_empty() {
            // The model chose these lines, so only a filter that knows the tool, and keeps what it does not, sees them.
            plan.candidates.retain(|candidate| candidate.entry.manifest.composable && candidate.claim != Claim::Any);
        }
        if plan.mixed {
            // A catch-all would fold the output of a command whose own filter is left out for not being composable.
            let is_left_out = plan
                .candidates
                .iter()
                .any(|c| matches!(c.claim, Claim::Command { .. }) && !c.entry.manifest.composable);
            plan.candidates.retain(|candidate| {
                candidate.entry.manifest.composable
                    && match candidate.claim {
                        Claim::Command { .. } => true,
                        Claim::Sniff => plan.open.is_some(),
                        Claim::Any => plan.open.is_some() && !is_left_out,
                    }
            });
        }
        plan
    }

    /// The filters for those commands of the line that `counts` accepts.
    pub fn new(plugins: &'a Plugins, line: &ClassifiedLine, counts: impl Fn(&SimpleCommand) -> bool) -> Self {
        let counted = line.commands.iter().enumerate().filter(|(_, command)| counts(command));
        let commands: Vec<_> = counted.map(|(at, command)| (at, &command.layers[..])).collect();
        Self::for_commands(plugins, &commands, (commands.len() == 1).then_some(&line.text))
    }

    /// The filters for an outside tool, which they know by these words.
    pub(super) fn for_tool(plugins: &'a Plugins, words: &[String]) -> Self {
        Self::for_commands(plugins, &[(0, &[words.to_vec()])], None)
    }

    /// Each command is its place in the line, and its words at each layer of wrappers.
    fn for_commands(plugins: &'a Plugins, commands: &[(usize, &[Vec<String>])], whole_line: Option<&str>) -> Self {
        let (mut ranked, mut closed) = (Vec::new(), Vec::new());
        for entry in plugins.chain(Kind::Filter) {
            let before = ranked.len();
            for (at, layers) in commands {
                if let Some((words, reason)) = claim(entry, layers, whole_line) {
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
                // A runner uncovers the output of its tools, so it goes before their filters.
                let order = (entry.rank, 1, Reverse(usize::from(entry.manifest.runner)));
                ranked.push((order, Candidate { entry, claim: Claim::Sniff }));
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
    pub fn subject(&self, candidate: &Candidate) -> Option<usize> {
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

pub fn run_of(line: &ClassifiedLine, command: &SimpleCommand, cwd: &Path, exit_code: i32, output: Arc<str>) -> Run {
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
pub fn claim(entry: &PluginEntry, layers: &[Vec<String>], whole_line: Option<&str>) -> Option<(usize, String)> {
    let by_words = entry.manifest.commands.iter().filter_map(|leading| {
        let (program, rest) = leading.trim().split_once(' ').unwrap_or((leading.trim(), ""));
        let program = LISTS.program_name(program);
        let starts = |words: &Vec<String>| {
            words.split_first().is_some_and(|(first, others)| *first == program && after_words(others, rest).is_some())
        };
        // The tool itself comes before any wrapper around it.
        let layer = layers.iter().rposition(starts)?;
        Some((100 * layer + leading.split_whitespace().count(), format!("it handles `{leading}`")))
    });
    by_words.max().or_else(|| {
        let pattern = entry.command_pattern()?;
        let mut spellings = layers.iter().map(|words| words.join(" ")).chain(whole_line.map(str::to_owned));
        spellings.any(|text| pattern.is_match(&text)).then(|| (0, format!("the command matches `{pattern}`")))
    })
}
