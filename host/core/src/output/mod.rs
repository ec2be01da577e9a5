//! A command's output on its way to the model: the filters, the guard and the size cap.

mod cap;
mod chain;
mod guard;
mod plan;

use pando_base::{text, tokens};
use pando_ledger::{Saving, Source};
use pando_shell::CommandLine;

pub use self::cap::CAP;
pub(crate) use self::cap::cap;
use self::chain::{Failure, Filtered, filter};
pub use self::plan::{Candidate, Claim, Plan, sniff_sample, verbatim_reason};
pub(crate) use self::plan::{claim, run_of};
use crate::Host;

/// No filter can save more than its mark costs on fewer bytes than this.
const SHORTEST_FILTERED: usize = 40;
/// From this many bytes on, `pando gain` is told of an output that no filter shortened.
const WORTH_A_FILTER: usize = 1000;
/// Longer output goes straight to the size cap.
pub const LONGEST_FILTERED: usize = pando_shell::LONGEST_WHOLE;

/// What the model gets of an output.
#[derive(Debug, Clone, Default)]
pub struct Shortened {
    pub text: String,
    /// Nothing was cut, so `text` is the original, but for any invalid UTF-8.
    pub whole: bool,
    pub recall_id: Option<String>,
    /// For the ledger: what the filters saved, or what an output cost that none matched.
    pub saving: Option<Saving>,
}

/// `output` must already be free of secrets.
pub fn shorten(host: &Host, command: &str, exit_code: i32, output: &[u8]) -> Shortened {
    shorten_for(host, command, exit_code, output, "recall")
}

/// For a reader who gets an original back by other means, which `recall` puts into words.
pub fn shorten_for(host: &Host, command: &str, exit_code: i32, output: &[u8], recall: &str) -> Shortened {
    let original = text::of_output(output);
    let Some(line) = line_to_filter(host, command, &original) else {
        let is_whole = original.len() <= CAP;
        let recall_id = (!is_whole).then(|| host.store_for_recall(output)).flatten();
        return Shortened {
            text: cap(&original, recall_id.as_deref()).into_owned(),
            whole: is_whole,
            recall_id,
            saving: None,
        };
    };
    let id = host.recall.id_for(output);
    let count = || tokens::count(&cap(&original, Some(&id)));
    // The count takes about as long as a filter does, so they run side by side.
    let (filtered, counted) = std::thread::scope(|scope| {
        let counting =
            (original.len() >= WORTH_A_FILTER).then(|| std::thread::Builder::new().spawn_scoped(scope, count).ok());
        (
            filter_guarded(host, &line, exit_code, &original),
            counting.flatten().and_then(|counting| counting.join().ok()),
        )
    });
    let smaller = filtered.and_then(|filtered| {
        let text = marked(&filtered.text, &original, &id, recall);
        let saving = Saving::new(Source::Bash, counted.unwrap_or_else(count), tokens::count(&text))
            .mode(filtered.filters.join("+"));
        (saving.saved() > 0).then_some((text, saving))
    });
    let needs_recall = smaller.is_some() || original.len() > CAP;
    let recall_id = (needs_recall && host.keep_for_recall(&id, output)).then(|| id.clone());
    let (text, saving) = match smaller.filter(|_| recall_id.is_some()) {
        Some((text, saving)) => (text, Some(saving)),
        None => (
            cap(&original, recall_id.as_deref()).into_owned(),
            counted.map(|cost| Saving::new(Source::Unfiltered, cost, cost)),
        ),
    };
    Shortened { whole: text == original, text, recall_id, saving: saving.map(|saving| saving.detail(describe(&line))) }
}

/// Why no filter is asked about this line's output, if none is.
pub fn why_unfiltered(host: &Host, line: &CommandLine) -> Option<String> {
    let switched_off = host.config.bash.filters_disabled.then(|| "[Bash] OutputFilterDisabled is set".to_owned());
    switched_off.or_else(|| verbatim_reason(line))
}

/// Applies only the size cap, for results that are not a command's.
pub(crate) fn capped(host: &Host, output: String) -> Shortened {
    if output.len() <= CAP {
        return Shortened { text: output, whole: true, ..Shortened::default() };
    }
    let recall_id = host.store_for_recall(output.as_bytes());
    Shortened { text: cap(&output, recall_id.as_deref()).into_owned(), whole: false, recall_id, saving: None }
}

/// `None` if the output is not for filters.
fn line_to_filter(host: &Host, command: &str, original: &str) -> Option<CommandLine> {
    let is_wanted =
        !host.config.bash.filters_disabled && (SHORTEST_FILTERED..=LONGEST_FILTERED).contains(&original.len());
    is_wanted.then(|| CommandLine::parse(command, &*host.syntax)).filter(|line| verbatim_reason(line).is_none())
}

/// The chain's result, unless it changed nothing, a filter failed or the guard refuses it.
fn filter_guarded(host: &Host, line: &CommandLine, exit_code: i32, original: &str) -> Option<Filtered> {
    let plugins = host.plugins.current();
    let result = filter(host, &plugins, line, exit_code, original);
    let filtered = result
        .map_err(|Failure(entry, error)| host.warn_of_plugin(entry, &error, "the output goes unfiltered"))
        .ok()?;
    let exit_is_clean = line.commands.iter().all(|command| command.own_exit_code(exit_code) == Some(0));
    let is_sound = *filtered.text != *original
        && (exit_is_clean || guard::keeps_an_error(original, &filtered.text))
        && guard::keeps_echoes(line, original, &filtered.text);
    is_sound.then_some(filtered)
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

/// A command line for the ledger: its programs and subcommands. Any other word could be a secret.
fn describe(line: &CommandLine) -> String {
    let tools = line
        .commands
        .iter()
        .filter(|command| matches!(command.role, pando_shell::Role::Tool | pando_shell::Role::Inline));
    let mut names: Vec<_> = tools.map(|command| pando_shell::KNOWN.public_name(command.argv())).collect();
    names.dedup();
    text::brief(&names.join("; "), 80)
}
