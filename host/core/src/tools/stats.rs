//! `pando_stats`

use pando_base::Result;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, number, typed};

pub(super) fn tool() -> Tool {
    Tool::new::<Stats>("pando_stats", "Tokens that Pando has saved.", &[("days", typed("integer"))])
}

#[derive(Deserialize)]
struct Stats {
    #[serde(default, deserialize_with = "number")]
    days: Option<usize>,
}

impl BlockingCall for Stats {
    fn title(&self) -> String {
        self.days.map(|days| pando_base::text::plural(days, "day")).unwrap_or_default()
    }

    fn access(&self, _: &Context) -> Access {
        Access::Nothing
    }

    fn run(self, context: &Context, _: &CancellationToken) -> Result<Output> {
        let report = context.host.ledger.report(self.days.and_then(|days| days.try_into().ok()))?;
        let (total, used) = (report.total, report.usage.tokens);
        let mut text = format!(
            "Saved **{}** of {} tokens ({:.1}%) in {} events.\n",
            total.saved(),
            total.baseline,
            total.percent_saved(),
            total.events
        );
        text.extend(report.by_source.iter().map(|(source, tally)| format!("- {source}: {}\n", tally.saved())));
        text += &format!(
            "\nUsed: {} fresh, {} read from the cache, {} written to it, {} output.",
            used.fresh, used.cache_read, used.cache_write, used.output
        );
        Ok(Output { text, ..Output::default() })
    }
}
