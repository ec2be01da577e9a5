//! One page of a search's results, with a way to the rest.

use pando_base::{Secrets, text};

use crate::{Listing, RecallStore, Row};

const DEFAULT_LIMIT: usize = 200;
const LONGEST_QUOTE: usize = 300;

pub(crate) fn page(listing: &Listing, secrets: &Secrets, recall: &RecallStore) -> String {
    if listing.rows.is_empty() {
        return "Nothing found.".to_owned();
    }
    let line = |row: &Row| {
        // Redacted before it is cut, as half a key would not be recognised.
        let quote = secrets.redact(&row.quote);
        let focus = secrets.redact(text::head(&row.quote, row.focus)).len().min(quote.len());
        let skipped = if quote.len() > LONGEST_QUOTE { focus.saturating_sub(LONGEST_QUOTE / 3) } else { 0 };
        let rest = text::tail(&quote, quote.len() - skipped);
        let [before, after] = [skipped > 0, rest.len() > LONGEST_QUOTE].map(|is_cut| if is_cut { "…" } else { "" });
        format!("{}{before}{}{after}\n", secrets.redact(&row.label), text::head(rest, LONGEST_QUOTE))
    };
    let lines: Vec<_> = listing.rows.iter().map(line).collect();
    let start = listing.offset.unwrap_or(0).min(lines.len());
    let limit = listing.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT);
    let shown = &lines[start..lines.len().min(start + limit)];
    let mut page = shown.concat();
    if shown.len() < lines.len() || listing.is_incomplete {
        let more = if listing.is_incomplete { " or more" } else { "" };
        let cut = text::plural(lines.len() - shown.len(), "line");
        page += &format!("[{cut}{more} cut{}]", recall.keep_for_mark(lines.concat().as_bytes()));
    }
    page
}
