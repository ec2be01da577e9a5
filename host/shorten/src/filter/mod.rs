//! Shortens the output of a command or of an outside tool with the filters, if the guard agrees.

mod chain;
mod guard;
mod plan;

use std::path::Path;

use pando_base::{Secrets, text, tokens};
use pando_ledger::{Saving, SavingSource};
use pando_plugin::{Kind, Origin, Plugins, Run};
use pando_shell::{ClassifiedLine, LISTS, LazyLine, Role, SimpleCommand, after_words};

pub use self::guard::Refusal;
pub use self::plan::{Candidate, Claim, Plan, claim, run_of, sniff_sample, verbatim_reason};
use crate::cap::{self, Focus, Mark};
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

    fn has_succeeded(&self) -> bool {
        match self {
            Self::Line { line, exit_code } => {
                line.commands.iter().all(|command| command.own_exit_code(*exit_code) == Some(0))
            }
            Self::Tool { failed, .. } => !failed,
        }
    }

    /// What matters most of an output that is over the size cap.
    fn focus(&self) -> Focus {
        match self {
            Self::Line { line, exit_code } if *exit_code != 0 || hides_a_tools_exit_code(line) => Focus::Failures,
            _ => Focus::Ends,
        }
    }

    /// The guard: why a filter's result may not stand for the original, whatever its size.
    fn refusal(&self, original: &str, result: &str, reports_a_pass: impl FnOnce() -> bool) -> Option<Refusal> {
        let is_hidden = matches!(self, Self::Line { exit_code: 0, .. });
        if result == original {
            Some(Refusal::Unchanged)
        } else if matches!(self, Self::Line { line, .. } if !guard::keeps_echoes(line, original, result)) {
            Some(Refusal::LostEcho)
        } else if self.has_succeeded() {
            None
        } else {
            let lost_errors = (!guard::keeps_an_error(original, result)).then_some(Refusal::LostErrors);
            let refusal =
                lost_errors.or_else(|| guard::claims_success(original, result).then_some(Refusal::ClaimsSuccess));
            // Where a pipe only hides the exit code, the tool's own report settles it.
            refusal.filter(|_| !(is_hidden && reports_a_pass()))
        }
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
    for command in line.commands.iter_mut().filter(|command| command.role == Role::Data) {
        if is_named_by_own_filter(command, plugins) {
            command.role = Role::Tool;
        }
    }
    if secrets.occur_in(line.text.as_bytes()) {
        let words = line.commands.iter_mut().flat_map(|command| command.layers.iter_mut().flatten());
        words.chain([&mut line.text]).for_each(|words| *words = secrets.redact(words));
    }
    line
}

/// Whether a filter that is no default names this very request for data, and may have it.
fn is_named_by_own_filter(command: &SimpleCommand, plugins: &Plugins) -> bool {
    let names_it = |name: &&String| after_words(command.argv(), name).is_some();
    let own = plugins.chain(Kind::Filter).filter(|entry| entry.origin != Origin::Default);
    own.flat_map(|entry| &entry.manifest.commands).filter(names_it).any(|name| {
        let words: Vec<_> = name.split_whitespace().map(str::to_owned).collect();
        let mut is_listed = false;
        for entry in plugins.chain(Kind::Commands) {
            let Some(facts) = entry.plugin().ok().and_then(|plugin| plugin.command_facts()) else { continue };
            let is_default = entry.origin == Origin::Default;
            if facts.data_patterns.is_match(command.argv().join(" ").as_bytes())
                || !is_default && facts.data_commands.iter().any(|listed| names_it(&listed))
            {
                return false;
            }
            is_listed |= is_default && facts.filterable_data.iter().any(|listed| after_words(&words, listed).is_some());
        }
        is_listed
    })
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
    let capped = cap::cap_for(&original, Mark::Counted(Some(&id)), producer.focus());
    let count = || tokens::count(&capped);
    let counted = (original.len() >= WORTH_A_FILTER).then(count);
    let way_back = format!("{recall} {id}");
    let attempt = attempt(plugins, producer, cwd, &original, &way_back, || counted.unwrap_or_else(count));
    let filters = attempt.filters.join("+");
    if let Some(refusal) = attempt.result.as_ref().err().filter(|_| !filters.is_empty()) {
        plugins.debug(&format!("the guard refused the result of {filters}: {refusal}"));
    }
    let smaller =
        attempt.result.ok().map(|kept| (kept.text, Saving::new(source, kept.before, kept.after).mode(filters)));
    let needs_recall = smaller.is_some() || original.len() > CAP;
    let recall_id = (needs_recall && store.keep_as(&id, output)).then(|| id.clone());
    let (text, saving) = match smaller.filter(|_| recall_id.is_some()) {
        Some((text, saving)) => (text, Some(saving)),
        None => (
            match recall_id {
                Some(_) => capped.into_owned(),
                None => cap::cap_for(&original, Mark::Counted(None), producer.focus()).into_owned(),
            },
            counted.map(|cost| Saving::new(SavingSource::Unfiltered, cost, cost)),
        ),
    };
    let savings = saving.map(|saving| saving.detail(detail)).into_iter().collect();
    Shortened { is_whole: text == original, text, recall_id, savings, ..Shortened::default() }
}

/// What the filters and the guard made of an output.
pub struct Attempt {
    /// The filters that answered, in order.
    pub filters: Vec<String>,
    pub result: Result<Accepted, Refusal>,
}

pub struct Accepted {
    /// With its recall mark.
    text: String,
    /// The tokens of the original, within the size cap, and of `text`.
    pub before: usize,
    pub after: usize,
}

/// Tries the filters on the output of a line, and keeps nothing.
pub fn dry_run(plugins: &Plugins, line: &ClassifiedLine, exit_code: i32, cwd: &Path, output: &str) -> Attempt {
    const ID: &str = "123456789";
    let producer = Producer::Line { line, exit_code };
    let count = || tokens::count(&cap::cap_for(output, Mark::Counted(Some(ID)), producer.focus()));
    attempt(plugins, &producer, cwd, output, &format!("recall {ID}"), count)
}

fn attempt(
    plugins: &Plugins,
    producer: &Producer,
    cwd: &Path,
    original: &str,
    way_back: &str,
    count_original: impl FnOnce() -> usize,
) -> Attempt {
    let refused = |filters, refusal| Attempt { filters, result: Err(refusal) };
    let Some(filtered) = chain::filter(plugins, producer, cwd, original) else {
        return refused(Vec::new(), Refusal::FilterFailed);
    };
    if filtered.filters.is_empty() {
        return refused(Vec::new(), Refusal::NoFilterAnswered);
    }
    let reports_a_pass = || filtered.reports_a_pass(plugins, producer, cwd, original);
    if let Some(refusal) = producer.refusal(original, &filtered.text, reports_a_pass) {
        return refused(filtered.filters, refusal);
    }
    let text = marked(&filtered.text, original, way_back, producer.focus());
    let (before, after) = (count_original(), tokens::count(&text));
    // The capped original may be smaller only because it has lost failures that the result still holds.
    let holds_more_failures = || {
        original.len() > CAP
            && filtered.text.len() < original.len()
            && producer.focus() == Focus::Failures
            && cap::cuts_failures(original)
    };
    if after >= before && !holds_more_failures() {
        return refused(filtered.filters, Refusal::NoSaving { before, after });
    }
    Attempt { filters: filtered.filters, result: Ok(Accepted { text, before, after }) }
}

fn marked(filtered: &str, original: &str, way_back: &str, focus: Focus) -> String {
    let kept = cap::cap_for(filtered.trim_end(), Mark::Uncounted, focus);
    let mark = match original.lines().count().saturating_sub(kept.lines().count()) {
        0 => format!("[shortened; {way_back}]"),
        cut => format!("[{} cut; {way_back}]", text::plural(cut, "line")),
    };
    if kept.is_empty() { format!("{mark}\n") } else { format!("{kept}\n{mark}\n") }
}
