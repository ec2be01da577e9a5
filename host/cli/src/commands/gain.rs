//! `pando gain`

use std::path::Path;

use anyhow::Result;
use pando_base::text;
use pando_ledger::{Ledger, Report, Tally};

use crate::commands::args::GainArgs;
use crate::json;
use crate::terminal::{self, grouped, table};

const MOST_ROWS: usize = 8;
const MOST_DAYS: usize = 30;
const BAR_WIDTH: i64 = 40;

pub(super) fn run(ledger: &Ledger, cwd: &Path, args: &GainArgs) -> Result<()> {
    let named: Vec<_> = args.ledgers.iter().map(|path| cwd.join(path)).collect();
    let report = if named.is_empty() {
        ledger.report(args.days)
    } else {
        Report::read(&pando_ledger::files_at(&named)?, args.days)
    }?;
    report.warnings().for_each(|warning| terminal::warn(&warning));
    terminal::show(&if args.json {
        json::pretty(&pando_ledger::json::report(&report, args.price))
    } else {
        as_text(&report, args)
    });
    Ok(())
}

fn as_text(report: &Report, args: &GainArgs) -> String {
    let total = report.total;
    let period = args
        .days
        .filter(|days| *days > 0)
        .map(|days| format!(" in the last {}", text::plural(days as usize, "day")))
        .unwrap_or_default();
    let mut page = if total.events == 0 && !args.ledgers.is_empty() {
        format!("These ledgers record no savings{period}.\n")
    } else if total.events == 0 {
        format!("Nothing saved{period} yet. Try: pando run -- git log\n")
    } else {
        let (saved, baseline, events) =
            (grouped(total.saved()), grouped(total.baseline), text::plural(total.events as usize, "event"));
        format!("Saved {saved} of {baseline} tokens ({:.1}%) in {events}{period}.\n", total.percent_saved())
    };
    match (args.price, report.saved_usd) {
        (Some(price), _) => {
            page += &format!("That is {} at ${price} for a million tokens.\n", text::dollars(total.saved_at(price)))
        }
        (None, Some(saved)) => {
            page += &format!("That is {} at the models' input prices, where they are known.\n", text::dollars(saved))
        }
        (None, None) => {}
    }
    page.extend(
        report.usage.usd.map(|spent| format!("Requests to models with known prices cost {}.\n", text::dollars(spent))),
    );
    page += &savers("Source", &report.by_source);
    page += &savers("Filter", &report.by_filter);
    page += &savers("File", &report.by_file);
    page += &chart(report);
    if !report.unfiltered.is_empty() {
        let row =
            |(command, tally): &(String, Tally)| vec![command.clone(), grouped(tally.events), grouped(tally.actual)];
        page += &section(
            "lrr",
            &["No filter shortened", "runs", "tokens"],
            report.unfiltered.iter().take(MOST_ROWS).map(row),
        );
    }
    if report.usage.requests > 0 {
        let used = report.usage.tokens;
        let row = [report.usage.requests, used.fresh, used.cache_read, used.cache_write, used.output].map(grouped);
        let row = ["as the providers counted".to_owned()].into_iter().chain(row).collect();
        page += &section(
            "lrrrrr",
            &["Usage", "requests", "fresh", "cache read", "cache write", "output"],
            [row].into_iter(),
        );
    }
    page
}

fn section(align: &str, heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let indented = rows.map(|mut row| {
        row[0] = format!("  {}", row[0].replace('\n', " "));
        row
    });
    let rows: Vec<_> = [heading.iter().map(|word| word.to_string()).collect()].into_iter().chain(indented).collect();
    if rows.len() == 1 { String::new() } else { format!("\n{}", table("", align, &rows)) }
}

fn savers(heading: &str, tallies: &[(String, Tally)]) -> String {
    let row = |(name, tally): &(String, Tally)| {
        let share = if tally.baseline == 0 { String::new() } else { format!("{:.0}%", tally.percent_saved()) };
        vec![name.clone(), grouped(tally.events), grouped(tally.saved()), share]
    };
    section("lrrr", &[heading, "events", "saved"], tallies.iter().take(MOST_ROWS).map(row))
}

fn chart(report: &Report) -> String {
    let days: Vec<_> = report.by_day.iter().skip(report.by_day.len().saturating_sub(MOST_DAYS)).collect();
    let longest = days.iter().map(|(_, tally)| tally.saved().abs()).max().unwrap_or(0).max(1);
    let rows = days.iter().map(|(day, tally)| {
        let length = (tally.saved().abs() * BAR_WIDTH + longest - 1) / longest;
        vec![day.to_string(), grouped(tally.saved()), if tally.saved() < 0 { "░" } else { "█" }.repeat(length as usize)]
    });
    section("lrl", &["Day (UTC)", "saved"], rows)
}
