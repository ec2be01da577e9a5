//! A read of what the outgoing request already holds becomes a reference, or a diff.

use std::time::Duration;

use pando_base::tokens;
use pando_ledger::{Saving, SavingSource};

use crate::{EarlierRead, FileRead, RecallStore, Shortened, Subject};

/// A diff is harder to read than the file, so it must be much smaller.
const LARGEST_DIFF_SHARE: f64 = 0.5;
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Shortens a fresh read in place. False if it stays as it is.
pub(crate) fn apply(result: &mut Shortened, earlier: &[EarlierRead], recall: &RecallStore) -> bool {
    let Subject::Read(read) = &mut result.subject else { return false };
    let Some((base, mode, message)) = compare(read, &result.text, earlier) else { return false };
    let id = recall.id_for(result.text.as_bytes());
    let short = format!("{message}; recall {id}]\n");
    let saving = Saving::new(SavingSource::Dedup, tokens::count(&result.text), tokens::count(&short));
    if saving.saved() <= 0 || !recall.keep_as(&id, result.text.as_bytes()) {
        return false;
    }
    read.base = Some(base);
    result.refers_to.push(base);
    result.savings.push(saving.detail(&read.path).mode(mode));
    result.text = short;
    result.recall_id = Some(id);
    true
}

/// The position of the read to refer to, the ledger's word for the reference, and its text up to the recall id.
fn compare(read: &FileRead, text: &str, earlier: &[EarlierRead]) -> Option<(usize, &'static str, String)> {
    // Only the model's newest view of this section counts: it may have seen other bytes since an older one.
    let latest = earlier.iter().rfind(|earlier| earlier.read.same_section(read))?;
    let base = earlier.iter().find(|base| base.position == latest.read.base.unwrap_or(latest.position))?;
    if latest.read.hash == read.hash {
        return Some((base.position, "unchanged", "[unchanged since you last viewed it".to_owned()));
    } else if read.mode != super::FULL {
        return None;
    } else if base.read.hash == read.hash {
        return Some((base.position, "unchanged", "[back to the full text that you viewed earlier".to_owned()));
    }
    let old = base.text.get(..base.read.bytes)?;
    let lines = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, text);
    let diff = lines.unified_diff().context_radius(2).to_string();
    (diff.len() as f64 <= LARGEST_DIFF_SHARE * text.len() as f64)
        .then(|| (base.position, "diff", format!("{diff}[changes from the full text that you viewed earlier")))
}
