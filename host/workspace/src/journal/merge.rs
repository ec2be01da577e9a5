//! Makes a change to a file that somebody else may have changed too.

use pando_base::Result;
use similar::{MergeResolution, TextMerge};

use super::{Change, Journal, Version};

/// What a path holds once a change is made to it.
pub(super) enum Merged {
    Clean(Option<Version>),
    /// With the ways to settle it, where both sides are text.
    Conflict(Option<Settled>),
}

/// All that does not conflict is merged in both.
pub(super) struct Settled {
    /// The change wins each conflict.
    pub overwritten: Vec<u8>,
    /// Both sides stand between conflict markers.
    pub marked: Vec<u8>,
}

impl Journal {
    pub(super) fn merge(&self, now: Option<Version>, change: &Change) -> Result<Merged> {
        let Change { before, after, .. } = *change;
        let link = |now: Version, after: Version| match before {
            Some(before) if before.link == after.link => now.link,
            _ => after.link,
        };
        let is_folder = |version: Option<Version>| version.is_some_and(|version| version.is_folder());
        let is_file = |version: &Version| version.is_file() && *version != Version::UNKNOWN;
        match (now, after) {
            _ if now == after => Ok(Merged::Clean(now)),
            (Some(now), Some(after)) if Some(now) == before => {
                Ok(Merged::Clean(Some(Version { link: link(now, after), ..after })))
            }
            _ if now == before || is_folder(now) && is_folder(before) && after.is_none() => Ok(Merged::Clean(after)),
            // All that two folders can differ in is their mode, which is no work to lose.
            _ if is_folder(after) && (is_folder(now) || now.is_none()) => Ok(Merged::Clean(now)),
            (Some(now), Some(after)) if is_file(&now) && is_file(&after) && before.as_ref().is_none_or(is_file) => {
                let mode = if before.is_some_and(|before| before.mode == now.mode) { after.mode } else { now.mode };
                self.merge_content(Version { mode, link: link(now, after), ..now }, before, after)
            }
            _ => Ok(Merged::Conflict(None)),
        }
    }

    fn merge_content(&self, now: Version, before: Option<Version>, after: Version) -> Result<Merged> {
        match before.map(|before| before.hash) {
            base if base == Some(now.hash) => return Ok(Merged::Clean(Some(Version { hash: after.hash, ..now }))),
            base if base == Some(after.hash) || now.hash == after.hash => return Ok(Merged::Clean(Some(now))),
            _ => {}
        }
        let text =
            |version: Version| Result::<_>::Ok(self.copy_of(&version.hash())?.and_then(|bytes| as_lines(&bytes)));
        let base = before.map_or(Ok(Some(String::new())), text)?;
        let (Some(base), Some(ours), Some(theirs)) = (base, text(now)?, text(after)?) else {
            return Ok(Merged::Conflict(None));
        };
        let mut merge = TextMerge::from_lines(&base, &ours, &theirs);
        let marked = as_bytes(&merge.labels("before", "yours", "the goal's").to_string());
        if !merge.is_conflicted() {
            return Ok(Merged::Clean(Some(self.with_content(now, &marked))));
        }
        let lines = merge.regions().iter().flat_map(|region| match region.resolution() {
            MergeResolution::Theirs | MergeResolution::Conflict => {
                region.theirs_range().map(|at| merge.theirs_line(at)).collect::<Vec<_>>()
            }
            _ => region.ours_range().map(|at| merge.ours_line(at)).collect(),
        });
        Ok(Merged::Conflict(Some(Settled { overwritten: as_bytes(&lines.flatten().collect::<String>()), marked })))
    }
}

fn as_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

/// One character for each byte, so that text in any ASCII-based encoding merges and comes back exactly.
fn as_lines(bytes: &[u8]) -> Option<String> {
    (!bytes.contains(&0)).then(|| bytes.iter().copied().map(char::from).collect())
}
