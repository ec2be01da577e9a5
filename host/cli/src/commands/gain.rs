//! `pando gain`

use anyhow::{Result, ensure};
use pando_base::{files, text};
use pando_ledger::{Bill, Cost, Cuts, Report, Selection, Tallies, Tally};
use pando_protocol::Resume;

use crate::commands::args::GainArgs;
use crate::json;
use crate::terminal::{self, grouped, table};
use crate::wiring::Parts;

const MOST_ROWS: usize = 8;
const MOST_DAYS: usize = 30;
const BAR_WIDTH: i64 = 40;

pub(super) fn run(parts: &Parts, args: &GainArgs) -> Result<()> {
    let cwd = &parts.config.places.cwd;
    let folder = args.project.as_ref().map(|folder| files::real_path(&cwd.join(folder)));
    let selection = Selection {
        days: args.days,
        project: folder.as_ref().map(|folder| parts.rows_of_project(folder)).transpose()?,
        session: match &args.session {
            Some(None) => parts.conversations().resolve(&Resume::Latest)?,
            given => given.clone().flatten(),
        },
    };
    let named: Vec<_> = args.ledgers.iter().map(|path| cwd.join(path)).collect();
    let report = if named.is_empty() {
        parts.ledger.report_on(&selection)
    } else {
        Report::read(&pando_ledger::files_at(&named)?, &selection)
    }?;
    // A project that was deleted, or is on another machine, is still known by its exact root.
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        let is_known = !report.is_empty() && report.project.as_deref() == folder.to_str();
        ensure!(is_known, "--project {}: there is no such folder, and nothing is recorded for it", folder.display());
    }
    report.warnings().for_each(|warning| terminal::warn(&warning));
    terminal::show(&if args.json {
        json::pretty(&pando_ledger::json::report(&report, args.price))
    } else {
        as_text(&report, args)
    });
    Ok(())
}

fn as_text(report: &Report, args: &GainArgs) -> String {
    let limits = [
        report.session_id.as_ref().map(|id| format!("conversation {id}")),
        report.project.as_ref().map(|root| format!("the project {root}")),
        args.days.filter(|days| *days > 0).map(|days| format!("the last {}", text::plural(days as usize, "day"))),
    ];
    let limits = limits.into_iter().flatten().collect::<Vec<_>>().join(", ").replace('\n', " ");
    let mut page = if limits.is_empty() { String::new() } else { format!("Only {limits}.\n") };
    page += &if report.bill.requests > 0 {
        bill(&report.bill.at_price(args.price))
    } else if !report.is_empty() {
        "No request is recorded, so there is no bill to compare.\n".to_owned()
    } else if !args.ledgers.is_empty() {
        "These ledgers record no savings.\n".to_owned()
    } else {
        "Nothing is recorded yet. Try: pando run -- git log\n".to_owned()
    };
    for (sentence, cuts) in report.sections(grouped) {
        page += &format!("\n{sentence}\n");
        // In conversations, the bill has already said what the cuts were worth.
        if let Some(price) = args.price.filter(|_| std::ptr::eq(cuts, &report.outside)) {
            page +=
                &format!("That is {} at ${price} for a million tokens.\n", text::dollars(cuts.total.saved_at(price)));
        }
        page += &savers("Source", &cuts.by_source);
        page += &savers("Filter", &cuts.by_filter);
        page += &savers("File", &cuts.by_file);
        page += &chart(cuts);
    }
    let row = |(command, tally): (&str, Tally)| vec![command.to_owned(), grouped(tally.events), grouped(tally.actual)];
    let unfiltered = report.unfiltered.sorted().into_iter().take(MOST_ROWS).map(row);
    page + &section("lrr", &["No filter shortened", "runs", "tokens"], unfiltered)
}

fn bill(bill: &Bill) -> String {
    let row = |label: &str, cost: Cost, percent: f64| {
        vec![label.to_owned(), format!("{percent:.1}%"), bill.usd(cost).map(text::dollars).unwrap_or_default()]
    };
    let parts = bill.parts().into_iter().map(|(part, cost, percent)| row(part.label(), cost, percent));
    let effects = bill.effects().into_iter().map(|(effect, cost, percent)| row(effect.label(), cost, percent));
    let counts = [bill.tokens.fresh, bill.tokens.cache_read, bill.tokens.cache_write, bill.tokens.output].map(grouped);
    let counts = ["as the providers counted".to_owned()].into_iter().chain(counts).collect();

    let mut page = bill.headline(grouped).join("\n") + "\n";
    page += &section("lrrrr", &["Tokens", "fresh", "cache read", "cache write", "output"], [counts].into_iter());
    page += &section("lrr", &["Where the cost went"], parts);
    page += &section("lrr", &["What Pando saved, and added"], effects);
    if !bill.notes().is_empty() {
        page += &format!("\n{}\n", bill.notes().join("\n"));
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

fn savers(heading: &str, tallies: &Tallies) -> String {
    let row = |(name, tally): (&str, Tally)| {
        let share = if tally.baseline == 0 { String::new() } else { format!("{:.0}%", tally.percent_saved()) };
        vec![name.to_owned(), grouped(tally.events), grouped(tally.saved()), share]
    };
    section("lrrr", &[heading, "events", "cut"], tallies.sorted().into_iter().take(MOST_ROWS).map(row))
}

fn chart(cuts: &Cuts) -> String {
    let days: Vec<_> = cuts.by_day.iter().skip(cuts.by_day.len().saturating_sub(MOST_DAYS)).collect();
    let longest = days.iter().map(|(_, tally)| tally.saved().abs()).max().unwrap_or(0).max(1);
    let rows = days.iter().map(|(day, tally)| {
        let length = (tally.saved().abs() * BAR_WIDTH + longest - 1) / longest;
        vec![day.to_string(), grouped(tally.saved()), if tally.saved() < 0 { "░" } else { "█" }.repeat(length as usize)]
    });
    section("lrl", &["Day (UTC)", "cut"], rows)
}
