//! A command's output on its way to the model: the filters, the guard and the size cap.

mod cap;
mod chain;
mod guard;
mod plan;

pub use self::cap::CAP;
pub(crate) use self::cap::cap;
use self::chain::{Failure, Filtered, filter};
pub(crate) use self::plan::run_of;
pub use self::plan::{Candidate, Claim, Plan, sniff_sample, verbatim_reason};
use crate::ledger::{Saving, Source};
use crate::shell::CommandLine;
use crate::{Host, text, tokens};

/// No filter can save more than its mark costs on fewer bytes than this.
const SHORTEST_FILTERED: usize = 40;
/// Longer output goes straight to the size cap.
pub const LONGEST_FILTERED: usize = 12 << 20;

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
    let original = String::from_utf8_lossy(output);
    let (line, filtered) = filter_guarded(host, command, exit_code, &original).unzip();
    let filtered = filtered.filter(|filtered| *filtered.text != *original);
    if filtered.is_none() && original.len() <= CAP {
        let saving = line.and_then(|line| unfiltered_cost(&line, &original));
        return Shortened { text: original.into_owned(), whole: true, recall_id: None, saving };
    }
    let id = host.recall.id_for(output);
    let unfiltered = cap(&original, Some(&id));
    let smaller = filtered.and_then(|filtered| {
        let text = marked(&filtered.text, &original, &id);
        let (baseline, actual) = (tokens::count(&unfiltered), tokens::count(&text));
        let saving = Saving::new(Source::Bash, baseline, actual).mode(filtered.filters.join("+"));
        (actual < baseline).then_some((text, saving))
    });
    let needs_recall = smaller.is_some() || original.len() > CAP;
    let recall_id = (needs_recall && host.keep_for_recall(&id, output)).then(|| id.clone());
    let (text, saving) = match (smaller, &line) {
        (Some((text, saving)), Some(line)) if recall_id.is_some() => (text, Some(saving.detail(describe(line)))),
        _ => {
            let text = cap(&original, recall_id.as_deref()).into_owned();
            let cost = line.and_then(|line| unfiltered_cost(&line, &text));
            (text, cost)
        }
    };
    Shortened { whole: text == original, text, recall_id, saving }
}

/// Applies only the size cap, for results that are not a command's.
pub(crate) fn capped(host: &Host, output: String) -> Shortened {
    if output.len() <= CAP {
        return Shortened { text: output, whole: true, ..Shortened::default() };
    }
    let recall_id = host.store_for_recall(output.as_bytes());
    Shortened { text: cap(&output, recall_id.as_deref()).into_owned(), whole: false, recall_id, saving: None }
}

/// `None` if the output is not for filters. Otherwise the chain's result, or the original where a
/// filter failed or the guard refused it.
fn filter_guarded(host: &Host, command: &str, exit_code: i32, original: &str) -> Option<(CommandLine, Filtered)> {
    if host.config.bash.filters_disabled || original.len() < SHORTEST_FILTERED {
        return None;
    }
    let line = CommandLine::parse(command, &*host.syntax);
    if verbatim_reason(&line).is_some() || original.len() > LONGEST_FILTERED {
        return None;
    }
    let plugins = host.plugins.current();
    let result = filter(host, &plugins, &line, exit_code, original);
    let result =
        result.map_err(|Failure(entry, error)| host.warn_of_plugin(entry, &error, "the output goes unfiltered")).ok();
    let result = result.filter(|filtered| {
        let exit_is_clean = line.commands.iter().all(|command| command.own_exit_code(exit_code) == Some(0));
        (exit_is_clean || guard::keeps_an_error(original, &filtered.text))
            && guard::keeps_echoes(&line, original, &filtered.text)
    });
    Some((line, result.unwrap_or_else(|| Filtered { text: original.into(), filters: Vec::new() })))
}

fn marked(filtered: &str, original: &str, id: &str) -> String {
    // Filtered text is denser, so at the full cap it would cost more than the capped original.
    let kept = cap::cap_to_share(filtered.trim_end(), Some(id), 2);
    let mark = match original.lines().count().saturating_sub(kept.lines().count()) {
        0 => format!("[shortened; recall {id}]"),
        cut => format!("[{} cut; recall {id}]", text::plural(cut, "line")),
    };
    if kept.is_empty() { format!("{mark}\n") } else { format!("{kept}\n{mark}\n") }
}

/// A row that lets `pando gain` name the commands most worth a filter.
fn unfiltered_cost(line: &CommandLine, sent: &str) -> Option<Saving> {
    const WORTH_A_FILTER: usize = 1000;
    (sent.len() >= WORTH_A_FILTER).then(|| {
        let cost = tokens::count(sent);
        Saving::new(Source::Unfiltered, cost, cost).detail(describe(line))
    })
}

/// A command line for the ledger: its programs and subcommands. Any other word could be a secret.
fn describe(line: &CommandLine) -> String {
    let tools = line
        .commands
        .iter()
        .filter(|command| matches!(command.role, crate::shell::Role::Tool | crate::shell::Role::Inline));
    let mut names: Vec<_> = tools.map(|command| crate::shell::KNOWN.public_name(command.argv())).collect();
    names.dedup();
    text::brief(&names.join("; "), 80)
}
