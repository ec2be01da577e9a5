//! The ledger's report as bar charts.

use pando_base::text;
use pando_ledger::{Report, Tally};
use ratatui::text::{Line, Span};

use crate::draw::{self, Rows, count, theme};

const MOST_BARS: usize = 7;

pub(super) fn rows(report: &Report, width: usize) -> Rows {
    let total = report.total;
    if total.events == 0 {
        let advice = "Nothing saved yet. Savings come from shortened command output and file reads. Try: !git log";
        return draw::paragraph(advice, theme::PLAIN, width, "".into());
    }
    let worth = report.saved_usd.map(|usd| format!(", worth {}", text::dollars(usd))).unwrap_or_default();
    let events = text::plural(total.events as usize, "event");
    let headline = vec![
        Span::styled(format!("{} saved", count(total.saved())), theme::GOOD.bold()),
        format!(" of {} tokens ({:.1}%) in {events}{worth}", count(total.baseline), total.percent_saved()).into(),
    ];
    let mut rows = draw::wrap(headline, width, &"".into(), &"".into());
    let days: Vec<_> = report.by_day.iter().rev().map(|(day, tally)| (day.to_string(), *tally)).collect();
    let charts = [
        ("By source", &report.by_source),
        ("By filter", &report.by_filter),
        ("By day (UTC)", &days),
        ("By file", &report.by_file),
    ];
    for (heading, tallies) in charts.into_iter().filter(|(_, tallies)| !tallies.is_empty()) {
        rows.extend([Line::default(), Line::styled(heading, theme::STRONG)]);
        rows.extend(chart(&tallies[..tallies.len().min(MOST_BARS)], width));
    }
    rows
}

fn chart(tallies: &[(String, Tally)], width: usize) -> Rows {
    let (names, longest) = (width / 4, tallies.iter().map(|(_, tally)| tally.saved().abs()).max().unwrap_or(0).max(1));
    let bar = |(name, tally): &(String, Tally)| {
        let share = if tally.baseline == 0 { String::new() } else { format!("{:.0}%", tally.percent_saved()) };
        let label = format!("{} {:>7} {share:>4} ", draw::padded(name, names), count(tally.saved()));
        let length = tally.saved().abs() as f64 / longest as f64 * width.saturating_sub(names + 14) as f64;
        let (block, style) = if tally.saved() < 0 { ("░", theme::BAD) } else { ("▇", theme::GOOD) };
        Line::from(vec![label.into(), Span::styled(block.repeat(length.ceil() as usize), style)])
    };
    tallies.iter().map(bar).collect()
}
