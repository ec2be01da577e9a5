//! Fits text to a width. All untrusted text goes through here, which strips its escape codes.

use pando_base::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Rows;

type Glyph<'a> = (&'a str, Style);

fn inert(spans: Vec<Span>) -> Vec<(String, Style)> {
    let clean = |words: &str| text::inert(words).replace('\t', "    ").replace('\n', " ");
    spans.iter().map(|span| (clean(&span.content), span.style)).collect()
}

fn glyphs(parts: &[(String, Style)]) -> impl Iterator<Item = Glyph<'_>> {
    parts.iter().flat_map(|(words, style)| words.graphemes(true).map(|glyph| (glyph, *style)))
}

/// How many glyphs fit.
fn fitting(glyphs: &[Glyph], width: usize) -> usize {
    let mut used = 0;
    let fits = |(glyph, _): &&Glyph| {
        used += glyph.width();
        used <= width
    };
    glyphs.iter().take_while(fits).count()
}

fn joined<'a>(glyphs: &'a [Glyph]) -> impl Iterator<Item = Span<'static>> + 'a {
    let span = |run: &[Glyph]| Span::styled(run.iter().map(|(glyph, _)| *glyph).collect::<String>(), run[0].1);
    glyphs.chunk_by(|a, b| a.1 == b.1).map(span)
}

/// Breaks one line at spaces where it can. Its first row starts with `first`, and the others with `rest`.
pub(crate) fn wrap(spans: Vec<Span>, width: usize, first: &Span<'static>, rest: &Span<'static>) -> Rows {
    let parts = inert(spans);
    let glyphs: Vec<_> = glyphs(&parts).collect();
    let (mut left, mut rows) = (&glyphs[..], Rows::new());
    while rows.is_empty() || !left.is_empty() {
        let lead = if rows.is_empty() { first } else { rest };
        let most = fitting(left, width.saturating_sub(lead.width())).max(1).min(left.len());
        let space = left.get(..=most).and_then(|row| row.iter().rposition(|(glyph, _)| *glyph == " "));
        let (end, next) = space.filter(|at| *at > most / 2).map_or((most, most), |at| (at, at + 1));
        rows.push([lead.clone()].into_iter().chain(joined(&left[..end])).collect());
        left = &left[next..];
    }
    rows
}

/// Several lines in one style, hanging from `lead`.
pub(crate) fn paragraph(words: &str, style: Style, width: usize, lead: Span<'static>) -> Rows {
    let indent = Span::raw(" ".repeat(lead.width()));
    let rows =
        |(index, line)| wrap(vec![Span::styled(line, style)], width, if index == 0 { &lead } else { &indent }, &indent);
    words.lines().enumerate().flat_map(rows).collect()
}

/// One row, which ends in `…` if there was more.
pub(crate) fn cut(spans: Vec<Span>, width: usize) -> Line<'static> {
    let parts = inert(spans);
    let mut glyphs: Vec<_> = glyphs(&parts).take(width * 2 + 1).collect();
    if fitting(&glyphs, width) < glyphs.len() {
        glyphs.truncate(fitting(&glyphs, width.saturating_sub(1)));
        glyphs.push(("…", glyphs.last().map(|(_, style)| *style).unwrap_or_default()));
    }
    joined(&glyphs).collect()
}

/// Exactly `width` columns.
pub(crate) fn padded(words: &str, width: usize) -> String {
    let row = cut(vec![words.into()], width);
    format!("{row}{}", " ".repeat(width.saturating_sub(row.width())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn rows_fit_and_lose_only_spaces(words in "[ab 語é🙂\t]{0,60}", width in 4usize..30) {
            let rows = wrap(vec![words.as_str().into()], width, &"  ".into(), &"  ".into());
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            let shown: String = rows.iter().map(Line::to_string).collect();
            prop_assert_eq!(shown.replace(' ', ""), words.replace([' ', '\t'], ""));
            prop_assert_eq!(padded(&words, width).width(), width);
        }
    }
}
