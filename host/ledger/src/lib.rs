//! The savings ledger: one JSON line for each thing that was cut or fetched back, and for each request.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod bill;
mod cuts;
mod estimate;
mod find;
pub mod json;
mod report;
mod rows;
mod selection;
mod usage;

use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pando_base::{Error, Notices, Result, files, tokens};
use serde::{Deserialize, Serialize};

pub use self::bill::{Bill, Cost};
pub use self::cuts::{Cuts, Tallies, Tally};
pub use self::estimate::{Effect, Estimate, LeftOut, Part};
pub use self::find::files_at;
pub use self::report::Report;
pub use self::selection::{ProjectRows, Selection};
pub use self::usage::{Prices, Usage};

const ROTATED_AT: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavingSource {
    Bash,
    View,
    Dedup,
    Image,
    Mask,
    Compaction,
    Recall,
    Bounce,
    /// The result of an MCP or Lua tool.
    Tool,
    Discovery,
    /// Output that no filter shortened. It counts toward no total.
    Unfiltered,
}

impl SavingSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::View => "view",
            Self::Dedup => "dedup",
            Self::Image => "image",
            Self::Mask => "mask",
            Self::Compaction => "compaction",
            Self::Recall => "recall",
            Self::Bounce => "bounce",
            Self::Tool => "tool",
            Self::Discovery => "discovery",
            Self::Unfiltered => "unfiltered",
        }
    }
}

/// Also stored with a tool's result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saving {
    pub source: SavingSource,
    /// The tokens that would have been sent, and those that were.
    pub baseline: usize,
    pub actual: usize,
    pub detail: Option<String>,
    pub mode: Option<String>,
}

impl Saving {
    pub fn new(source: SavingSource, baseline: usize, actual: usize) -> Self {
        Self { source, baseline, actual, detail: None, mode: None }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn mode(self, mode: impl Into<String>) -> Self {
        Self { mode: Some(mode.into()), ..self }
    }

    pub fn saved(&self) -> i64 {
        self.baseline as i64 - self.actual as i64
    }

    /// What made it: a filter, a read mode, or else its source.
    pub fn by(&self) -> &str {
        self.mode.as_deref().unwrap_or(self.source.name())
    }
}

/// Whose saving it is.
#[derive(Debug, Clone, Default)]
pub struct Author {
    pub session_id: Option<String>,
    /// For a sub-agent, the person's conversation.
    pub parent_session_id: Option<String>,
    /// Set only in Pando's own conversations.
    pub model: Option<String>,
    pub prices: Option<Prices>,
}

#[derive(Serialize)]
struct Row<'a> {
    ts: String,
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
    baseline_tokens: usize,
    actual_tokens: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<&'a str>,
    saved: i64,
    session_id: Option<&'a str>,
    model: Option<&'a str>,
    tokenizer: &'a str,
    /// In USD for a million tokens, as it was then.
    #[serde(skip_serializing_if = "Option::is_none")]
    input_price: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_session_id: Option<&'a str>,
    project: &'a str,
}

/// A write that fails is a warning, as it must not stop the work.
#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
    project: String,
    is_recording: bool,
    notices: Notices,
}

impl Ledger {
    pub fn new(data_folder: &Path, project_root: &Path, is_recording: bool, notices: Notices) -> Self {
        let project = project_root.to_string_lossy().into_owned();
        Self { folder: data_folder.join("savings"), project, is_recording, notices }
    }

    pub fn record(&self, saving: &Saving, author: &Author) {
        let row = Row {
            ts: format!("{:.0}", Timestamp::now()),
            source: saving.source.name(),
            detail: saving.detail.as_deref(),
            baseline_tokens: saving.baseline,
            actual_tokens: saving.actual,
            mode: saving.mode.as_deref(),
            saved: saving.saved(),
            session_id: author.session_id.as_deref(),
            model: author.model.as_deref(),
            tokenizer: tokens::TOKENIZER,
            input_price: author.prices.map(|prices| prices.input),
            parent_session_id: author.parent_session_id.as_deref(),
            project: &self.project,
        };
        // Costs live in a file of their own, so that every row of the ledger proper adds to its totals.
        self.write(if saving.source == SavingSource::Unfiltered { "unfiltered.jsonl" } else { "ledger.jsonl" }, &row);
    }

    /// What a provider says that one request used, and what Pando estimates from that.
    pub fn record_usage(&self, usage: &Usage, usd: Option<f64>, estimate: &Estimate, author: &Author) {
        let mut row = serde_json::json!({
            "ts": format!("{:.0}", Timestamp::now()),
            "source": rows::USAGE,
            "fresh_tokens": usage.fresh,
            "cache_read_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
            "output_tokens": usage.output,
            "usd": usd,
            "session_id": author.session_id,
            "model": author.model,
            "project": self.project,
            "estimate": estimate,
        });
        if let Some(parent) = &author.parent_session_id {
            row["parent_session_id"] = parent.as_str().into();
        }
        self.write("usage.jsonl", &row);
    }

    fn write(&self, file: &str, row: &impl Serialize) {
        let path = self.folder.join(file);
        if self.is_recording
            && let Err(cause) = append(&path, row)
        {
            let error = Error::io("write to", &path, cause);
            self.notices.warn_once("ledger", format!("{error}; savings are not recorded"));
        }
    }

    /// The totals of the last `days` days, or of all time.
    pub fn report(&self, days: Option<u32>) -> Result<Report> {
        self.report_on(&Selection { days, ..Selection::default() })
    }

    pub fn report_on(&self, selection: &Selection) -> Result<Report> {
        Report::read(&find::own_files(&self.folder)?, selection)
    }
}

/// Appends under a lock, so that many processes can share the file.
fn append(path: &Path, row: &impl Serialize) -> io::Result<()> {
    loop {
        let mut file = files::open_private(path)?;
        file.lock()?;
        let stat = file.metadata()?;
        if !path.metadata().is_ok_and(|current| current.ino() == stat.ino()) {
            continue; // Rotated while this process waited for the lock.
        }
        if stat.len() >= ROTATED_AT {
            let mut names = (1..).map(|number| path.with_added_extension(number.to_string()));
            std::fs::rename(path, names.find(|name| !name.exists()).unwrap_or_default())?;
            continue;
        }
        // A torn last line must not take this one with it.
        let mut last = [b'\n'];
        file.read_at(&mut last, stat.len().saturating_sub(1))?;
        let mut line = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        serde_json::to_writer(&mut line, row)?;
        line.push(b'\n');
        return file.write_all(&line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotation_and_a_torn_line_keep_the_totals() {
        let folder = tempfile::tempdir().unwrap();
        let (ledger, path) = (
            Ledger::new(folder.path(), folder.path(), true, Notices::default()),
            folder.path().join("savings/ledger.jsonl"),
        );
        let record = || ledger.record(&Saving::new(SavingSource::Bash, 100, 10), &Author::default());
        let spoil = |bytes: &[u8]| files::open_private(&path).unwrap().write_all(bytes).unwrap();
        for _ in 0..2 {
            record();
            spoil(b"{\"ts\":\"2026");
            record();
            spoil(&vec![b' '; ROTATED_AT as usize]);
        }
        record();
        let report = ledger.report(None).unwrap();
        assert_eq!((report.outside.total.events, report.outside.total.saved()), (5, 450));
        assert_eq!(report.skipped.values().sum::<usize>(), 2);
        assert!(path.with_added_extension("2").exists());
    }
}
