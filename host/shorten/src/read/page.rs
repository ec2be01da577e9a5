//! A full read. A whole file goes as it is, since numbers would add a fifth to its cost; a part of
//! one has line numbers.

use pando_base::{Error, Result, text};

use crate::RecallStore;
use crate::subject::MOST_LINES;

const MOST_BYTES: usize = 64_000;
const LONGEST_LINE: usize = 2000;

pub struct Excerpt {
    /// 0-based.
    pub lines: std::ops::Range<usize>,
    /// What of the same definition follows them.
    pub left_out: Option<String>,
}

/// Parts of a file, each under its place. Their lines have no numbers, as an edit goes by text.
pub(crate) fn excerpts(recall: &RecallStore, name: &str, content: &str, excerpts: &[Excerpt], room: usize) -> String {
    let most_bytes = room.min(MOST_BYTES);
    let (lines, mut page): (Vec<_>, _) = (content.lines().collect(), String::new());
    let way_back = std::cell::LazyCell::new(|| recall.keep_for_mark(content.as_bytes()));
    for Excerpt { lines: range, left_out } in excerpts {
        let (mut body, mut end) = (String::new(), range.start);
        for line in lines.iter().take(range.end).skip(range.start) {
            if page.len() + body.len() > most_bytes {
                break;
            }
            let rest = if line.len() > LONGEST_LINE { format!("… [cut{}]", *way_back) } else { String::new() };
            body += &format!("{}{rest}\n", text::head(line, LONGEST_LINE));
            end += 1;
        }
        page += &format!("[{}:{}-{end}]\n{body}", if page.is_empty() { name } else { "" }, range.start + 1);
        let beyond = (end < range.end.min(lines.len())).then(|| format!("lines {}-{} cut", end + 1, range.end));
        page.extend(beyond.iter().chain(left_out).map(|cut| format!("[{cut}{}]\n", *way_back)));
    }
    page
}

pub(super) fn render(
    recall: &RecallStore,
    content: &str,
    range: Option<(usize, usize)>,
    room: usize,
) -> Result<String> {
    let (total, most_bytes) = (content.lines().count(), room.min(MOST_BYTES));
    if content.is_empty() {
        return Ok("[empty file]\n".to_owned());
    }
    if range.is_none() && total <= MOST_LINES && content.len() <= most_bytes {
        return Ok(content.to_owned());
    }
    let (start, end) = range.unwrap_or((0, total));
    if start >= total.min(end) {
        return Err(Error::invalid(format!(
            "no line is in that range: offset is 0-based, and the file has {}",
            text::plural(total, "line")
        )));
    }
    let (mut page, mut next, mut narrowed) = (String::new(), start, false);
    for line in content.lines().take(end).skip(start).take(MOST_LINES) {
        if next > start && page.len() + line.len().min(LONGEST_LINE) > most_bytes {
            break;
        }
        next += 1;
        narrowed |= line.len() > LONGEST_LINE;
        page += &text::numbered(next, text::head(line, LONGEST_LINE), line.len() > LONGEST_LINE);
    }
    let way_back = || recall.keep_for_mark(content.as_bytes());
    if narrowed {
        page += &format!("[long lines cut at …{}]\n", way_back());
    }
    if next < end.min(total) {
        page +=
            &format!("[{} cut; go on with offset {next}{}]\n", text::plural(end.min(total) - next, "line"), way_back());
    } else if next < total {
        page += &format!("[of {total} lines]\n");
    }
    Ok(page)
}
