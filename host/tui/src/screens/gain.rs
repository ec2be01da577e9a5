//! The ledger's report as bar charts.

use pando_ledger::{Bill, Report, Tally};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::draw::{self, Rows, count, theme};

const MOST_BARS: usize = 7;

pub(super) fn rows(report: &Report, width: usize) -> Rows {
    if report.is_empty() {
        let advice = "Nothing is recorded yet. Usage and savings appear here after the first request.";
        return draw::paragraph(advice, theme::PLAIN, width, "".into());
    }
    let mut rows = if report.bill.requests > 0 { bill(&report.bill, width) } else { Rows::new() };
    for (sentence, cuts) in report.sections(count) {
        if !rows.is_empty() {
            rows.push(Line::default());
        }
        rows.extend(draw::paragraph(&sentence, theme::STRONG, width, "".into()));
        let days: Vec<_> = cuts.by_day.iter().rev().map(|(day, tally)| (day.to_string(), *tally)).collect();
        let charts = [
            ("By source", cuts.by_source.sorted()),
            ("By filter", cuts.by_filter.sorted()),
            ("By day (UTC)", days.iter().map(|(day, tally)| (day.as_str(), *tally)).collect()),
            ("By file", cuts.by_file.sorted()),
        ];
        for (heading, tallies) in charts.into_iter().filter(|(_, tallies)| !tallies.is_empty()) {
            rows.extend([Line::default(), Line::styled(heading, theme::STRONG)]);
            rows.extend(chart(&tallies[..tallies.len().min(MOST_BARS)], width));
        }
    }
    rows
}

fn bill(bill: &Bill, width: usize) -> Rows {
    let mut rows = draw::paragraph(&bill.headline(count).join("\n"), theme::STRONG, width, "".into());
    rows.extend(draw::paragraph(&bill.notes().join(" "), theme::FAINT, width, "".into()));
    let parts: Vec<_> = bill.parts().iter().map(|(part, _, percent)| (part.label(), *percent)).collect();
    let effects: Vec<_> = bill.effects().iter().map(|(effect, _, percent)| (effect.label(), *percent)).collect();
    let names = (width / 2).min(27);
    let charts = [("Where the cost went", parts, theme::ACCENT), ("What Pando saved, and added", effects, theme::GOOD)];
    for (heading, shares, style) in charts.into_iter().filter(|(_, shares, _)| !shares.is_empty()) {
        rows.extend([Line::default(), Line::styled(heading, theme::STRONG)]);
        for (name, percent) in shares {
            let label = format!("{} {percent:>5.1}% ", draw::padded(name, names));
            rows.push(Line::from(vec![label.into(), bar(percent / 100.0, width.saturating_sub(names + 8), style)]));
        }
    }
    rows
}

fn chart(tallies: &[(&str, Tally)], width: usize) -> Rows {
    let (names, longest) = (width / 4, tallies.iter().map(|(_, tally)| tally.saved().abs()).max().unwrap_or(0).max(1));
    let row = |(name, tally): &(&str, Tally)| {
        let share = if tally.baseline == 0 { String::new() } else { format!("{:.0}%", tally.percent_saved()) };
        let label = format!("{} {:>7} {share:>4} ", draw::padded(name, names), count(tally.saved()));
        let bar = bar(tally.saved() as f64 / longest as f64, width.saturating_sub(names + 14), theme::GOOD);
        Line::from(vec![label.into(), bar])
    };
    tallies.iter().map(row).collect()
}

/// Fills this share of `room`. A negative share is drawn as a loss.
fn bar(share: f64, room: usize, style: Style) -> Span<'static> {
    let (block, style) = if share < 0.0 { ("░", theme::BAD) } else { ("▇", style) };
    Span::styled(block.repeat((share.abs().min(1.0) * room as f64).ceil() as usize), style)
}
