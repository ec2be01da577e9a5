//! Shortens the output of a command or of an outside tool with the filters, if the guard agrees.

mod chain;
mod guard;
mod plan;

use std::path::Path;

use pando_base::{Secrets, text, tokens};
use pando_ledger::{Saving, SavingSource};
use pando_plugin::{Plugins, Run};
use pando_shell::{ClassifiedLine, LISTS, LazyLine, Role, SimpleCommand};

pub use self::plan::{Candidate, Claim, Plan, claim, run_of, sniff_sample, verbatim_reason};
use crate::cap::{self, cap};
use crate::{CAP, RecallStore, Shortened};

/// No filter can save more than its mark costs on fewer bytes than this.
pub(crate) const SHORTEST_FILTERED: usize = 40;
/// Longer output goes straight to the size cap.
pub const LONGEST_FILTERED: usize = pando_shell::LONGEST_WHOLE;
/// From this many bytes on, `pando gain` is told of an output that no filter shortened.
const WORTH_A_FILTER: usize = 1000;

/// What an output came from.
pub(crate) enum Producer<'a> {
    Line {
        line: &'a ClassifiedLine,
        exit_code: i32,
    },
    /// `words` are `tool` and its name, which is what a filter's `commands` can match.
    Tool {
        words: Vec<String>,
        failed: bool,
    },
}

impl Producer<'_> {
    pub(crate) fn tool(name: &str, failed: bool) -> Self {
        Self::Tool { words: vec!["tool".to_owned(), name.to_owned()], failed }
    }

    fn plan<'a>(&self, plugins: &'a Plugins) -> Plan<'a> {
        match self {
            Self::Line { line, .. } => Plan::for_filtering(plugins, line),
            Self::Tool { words, .. } => Plan::for_tool(plugins, words),
        }
    }

    /// What a filter is told about the command at this place in the line.
    fn run(&self, at: usize, cwd: &Path, output: std::sync::Arc<str>) -> Run {
        match self {
            Self::Line { line, exit_code } => run_of(line, &line.commands[at], cwd, *exit_code, output),
            Self::Tool { words, failed } => Run {
                command: words.join(" "),
                argv: words.clone(),
                cwd: cwd.display().to_string(),
                exit_code: (*failed).into(),
                own_exit_code: Some((*failed).into()),
                output,
            },
        }
    }

    /// The guard: whether a filter's result may stand for the original.
    fn accepts(&self, original: &str, result: &str) -> bool {
        let (has_succeeded, keeps_echoes) = match self {
            Self::Line { line, exit_code } => (
                line.commands.iter().all(|command| command.own_exit_code(*exit_code) == Some(0)),
                guard::keeps_echoes(line, original, result),
            ),
            Self::Tool { failed, .. } => (!failed, true),
        };
        result != original && keeps_echoes && (has_succeeded || guard::keeps_an_error(original, result))
    }

    /// For the ledger. Of a line it names programs and subcommands only, as any other word could be a secret.
    fn ledger_entry(&self) -> (SavingSource, String) {
        match self {
            Self::Line { line, .. } => {
                let mut names: Vec<_> = line
                    .commands
                    .iter()
                    .filter(|command| is_a_tool(command))
                    .map(|tool| LISTS.public_name(tool.argv()))
                    .collect();
                names.dedup();
                (SavingSource::Bash, text::brief(&names.join("; "), 80))
            }
            Self::Tool { words, .. } => (SavingSource::Tool, words[1].clone()),
        }
    }
}

/// A line as plugins may see it: with what they know about its commands, and without secrets.
pub fn classify(line: &LazyLine, plugins: &Plugins, secrets: &Secrets) -> ClassifiedLine {
    let mut line = ClassifiedLine::new(line.parsed(), &plugins.command_facts());
    if secrets.occur_in(line.text.as_bytes()) {
        let words = line.commands.iter_mut().flat_map(|command| command.layers.iter_mut().flatten());
        words.chain([&mut line.text]).for_each(|words| *words = secrets.redact(words));
    }
    line
}

/// Whether an error in the output of a line that ended with 0 is the sign of a tool that failed. A search prints the
/// words that it was asked for, and a command that only reads prints what files hold.
pub(crate) fn hides_a_tools_exit_code(line: &ClassifiedLine) -> bool {
    !line.searches && may_hide_a_failed_tool(line)
}

/// Whether a line that ended with 0 ran a tool that may have failed all the same, other than one that only reads.
pub(crate) fn may_hide_a_failed_tool(line: &ClassifiedLine) -> bool {
    let may_have_failed = |command: &SimpleCommand| {
        is_a_tool(command) && command.own_exit_code(0).is_none() && !LISTS.is_read_only(command.argv())
    };
    line.commands.iter().any(may_have_failed)
}

fn is_a_tool(command: &SimpleCommand) -> bool {
    matches!(command.role, Role::Tool | Role::Inline)
}

/// `output` must be free of secrets. `recall` stands before the id in the mark.
pub(crate) fn shorten(
    plugins: &Plugins,
    store: &RecallStore,
    producer: &Producer,
    cwd: &Path,
    output: &[u8],
    recall: &str,
) -> Shortened {
    let original = text::of_output(output);
    let id = store.id_for(output);
    let (source, detail) = producer.ledger_entry();
    let count = || tokens::count(&cap(&original, Some(&id)));
    let counted = (original.len() >= WORTH_A_FILTER).then(count);
    let filtered = chain::filter(plugins, producer, cwd, &original);
    let smaller = filtered.filter(|filtered| producer.accepts(&original, &filtered.text)).and_then(|filtered| {
        let text = marked(&filtered.text, &original, &id, recall);
        let saving =
            Saving::new(source, counted.unwrap_or_else(count), tokens::count(&text)).mode(filtered.filters.join("+"));
        (saving.saved() > 0).then_some((text, saving))
    });
    let needs_recall = smaller.is_some() || original.len() > CAP;
    let recall_id = (needs_recall && store.keep_as(&id, output)).then(|| id.clone());
    let (text, saving) = match smaller.filter(|_| recall_id.is_some()) {
        Some((text, saving)) => (text, Some(saving)),
        None => (
            cap(&original, recall_id.as_deref()).into_owned(),
            counted.map(|cost| Saving::new(SavingSource::Unfiltered, cost, cost)),
        ),
    };
    let savings = saving.map(|saving| saving.detail(detail)).into_iter().collect();
    Shortened { is_whole: text == original, text, recall_id, savings, ..Shortened::default() }
}

fn marked(filtered: &str, original: &str, id: &str, recall: &str) -> String {
    // Filtered text is denser, so at the full cap it would cost more than the capped original.
    let kept = cap::cap_to_share(filtered.trim_end(), Some(id), 2);
    let mark = match original.lines().count().saturating_sub(kept.lines().count()) {
        0 => format!("[shortened; {recall} {id}]"),
        cut => format!("[{} cut; {recall} {id}]", text::plural(cut, "line")),
    };
    if kept.is_empty() { format!("{mark}\n") } else { format!("{kept}\n{mark}\n") }
}
