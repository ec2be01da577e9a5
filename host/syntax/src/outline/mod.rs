//! A file's declarations, imports, headings or keys, in file order.

mod macros;
mod markdown;
mod scanners;
mod signature;
#[cfg(test)]
mod tests;
mod walk;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use pando_plugin::Symbol;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};
pub(crate) use walk::{Declaration, declarations};

use crate::language::{Kind, Language};

/// A tree takes some thirty times the memory of its text.
const LARGEST_FILE: usize = 4 << 20;
const LONGEST_PARSE: Duration = Duration::from_secs(5);

pub(crate) fn of(language: &Language, text: &str) -> Option<Vec<Symbol>> {
    let text = normalised(text);
    if language.grammar.is_none() {
        return (text.len() <= LARGEST_FILE).then(|| markdown::headings(&text));
    }
    let tree = parse(language, &text)?;
    if tree.root_node().has_error() && !language.has_preprocessor {
        return None;
    }
    let symbols: Vec<_> = declarations(language, &tree, &text).into_iter().map(|found| found.symbol).collect();
    (!is_mostly_unparsed(&symbols, text.lines().count())).then_some(symbols)
}

/// Without a BOM and with LF line ends, which leaves the line numbers as they are.
pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// `None` beyond the limits. The tree may hold errors.
pub(crate) fn parse(language: &Language, text: &str) -> Option<Tree> {
    if text.len() > LARGEST_FILE || scanners::would_overflow(language, text) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&language.grammar?()).ok()?;
    let bytes = if language.has_preprocessor { macros::blanked(text).into() } else { Cow::from(text.as_bytes()) };
    let start = Instant::now();
    let mut in_time = |_: &ParseState| {
        if start.elapsed() < LONGEST_PARSE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    parser.parse_with_options(&mut |at, _| bytes.get(at..).unwrap_or_default(), None, Some(options))
}

/// Whether so much is unparsed that the outline would mislead.
fn is_mostly_unparsed(symbols: &[Symbol], line_count: usize) -> bool {
    let (unparsed, mut lines) = (Kind::Unparsed.name(), vec![false; line_count + 1]);
    // What was recognised within an unparsed stretch comes after it, and takes its own lines back.
    for symbol in symbols.iter().skip_while(|symbol| symbol.kind != unparsed) {
        let span = lines.get_mut(symbol.line as usize..=symbol.end_line as usize);
        span.unwrap_or_default().fill(symbol.kind == unparsed);
    }
    lines.into_iter().filter(|&is_unparsed| is_unparsed).count() * 2 > line_count
}
