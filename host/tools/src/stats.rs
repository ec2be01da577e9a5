//! `pando_stats`

use std::sync::Arc;

use pando_base::Result;
use pando_ledger::Ledger;
use pando_session::tool::{Access, CallContext, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{BlockingCall, number};

pub fn tool(ledger: Ledger) -> Tool {
    Tool::blocking::<Stats>("pando_stats", "Tokens that Pando has saved.", &Arc::new(ledger))
}

#[derive(Deserialize, JsonSchema)]
struct Stats {
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    days: Option<usize>,
}

impl BlockingCall for Stats {
    type Uses = Ledger;

    fn title(&self) -> String {
        self.days.map(|days| pando_base::text::plural(days, "day")).unwrap_or_default()
    }

    fn access(&self, _: &Ledger) -> Access {
        Access::Nothing
    }

    fn run(&self, ledger: &Ledger, _: &CallContext) -> Result<ToolOutput> {
        let report = ledger.report(self.days.and_then(|days| days.try_into().ok()))?;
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
        Ok(ToolOutput::text(text))
    }
}
