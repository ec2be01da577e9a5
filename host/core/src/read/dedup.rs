//! A read of what the outgoing request already holds becomes a reference, or a diff.

use std::time::Duration;

use pando_base::tokens;
use pando_ledger::{Saving, Source};

use crate::Host;
use crate::history::{History, Read, Subject, ToolResult, Visible};

/// A diff is harder to read than the file, so it must be much smaller.
const LARGEST_DIFF_SHARE: f64 = 0.5;
const DIFF_TIME: Duration = Duration::from_millis(200);

fn read_of<'a>(seen: &Visible<'a>) -> Option<&'a Read> {
    match &seen.result.subject {
        Subject::Read(read) => Some(read),
        _ => None,
    }
}

/// Shortens a fresh read in place, if it can.
pub(crate) fn apply(host: &Host, history: &History, result: &mut ToolResult) -> Option<Saving> {
    let Subject::Read(read) = &mut result.subject else { return None };
    // Only the model's newest view of this section counts: it may have seen other bytes since an older one.
    let latest =
        history.visible_results().rfind(|seen| read_of(seen).is_some_and(|earlier| earlier.same_section(read)))?;
    let base = history.visible(read_of(&latest)?.base.unwrap_or(latest.position))?;
    let (mode, message) = if read_of(&latest)?.hash == read.hash {
        ("unchanged", "[unchanged since you last viewed it".to_owned())
    } else if read.mode != super::FULL {
        return None;
    } else if read_of(&base)?.hash == read.hash {
        ("unchanged", "[back to the full text that you viewed earlier".to_owned())
    } else {
        let (old, new) = (base.result.text.get(..read_of(&base)?.bytes)?, result.text.get(..read.bytes)?);
        let diff = similar::TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(old, new)
            .unified_diff()
            .context_radius(2)
            .to_string();
        if diff.len() as f64 > LARGEST_DIFF_SHARE * new.len() as f64 {
            return None;
        }
        ("diff", format!("{diff}[changes from the full text that you viewed earlier"))
    };
    let id = host.recall.id_for(result.text.as_bytes());
    let short = format!("{message}; recall {id}]\n");
    let (baseline, actual) = (tokens::count(&result.text), tokens::count(&short));
    if actual >= baseline || !host.keep_for_recall(&id, result.text.as_bytes()) {
        return None;
    }
    (read.base, result.text, result.recall_id) = (Some(base.position), short, Some(id));
    Some(Saving::new(Source::Dedup, baseline, actual).detail(&read.path).mode(mode))
}

/// The shortened read of the same file that this full read follows at once, if there is one.
pub(crate) fn bounced_from<'a>(history: &'a History, read: &Read) -> Option<&'a Read> {
    let recent = history.visible_results().rev().take_while(|seen| seen.step + 1 >= history.step());
    let previous = recent.filter_map(|seen| read_of(&seen)).find(|earlier| earlier.path == read.path)?;
    (read.is_whole_file() && previous.mode != super::FULL).then_some(previous)
}
