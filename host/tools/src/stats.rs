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
        let (bill, count) = (&report.bill, |tokens: i64| tokens.to_string());
        let mut lines = bill.headline(count);
        let used = bill.tokens;
        lines.push(format!(
            "Tokens: {} fresh, {} read from the cache, {} written to it, {} output.",
            used.fresh, used.cache_read, used.cache_write, used.output
        ));
        lines.extend(bill.notes());
        if bill.requests > 0 {
            lines.push("\nWhere the cost went:".to_owned());
            lines.extend(bill.parts().iter().map(|(part, _, percent)| format!("- {}: {percent:.1}%", part.label())));
        }
        for (sentence, cuts) in report.sections(count) {
            lines.push(format!("\n{sentence}"));
            lines
                .extend(cuts.by_source.sorted().iter().map(|(source, tally)| format!("- {source}: {}", tally.saved())));
        }
        let text = lines.join("\n");
        Ok(ToolOutput::text(text))
    }
}
