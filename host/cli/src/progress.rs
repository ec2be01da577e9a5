//! Shows on a terminal that a command whose output is held back is still at work.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pando_base::{Secrets, text};

/// A command that ends sooner shows nothing.
const FIRST_AFTER: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);

/// One line on stderr, which is gone once this is dropped.
pub(crate) struct Progress {
    started: Instant,
    secrets: Secrets,
    line: Option<ProgressBar>,
}

impl Progress {
    pub(crate) fn start(secrets: Secrets) -> Self {
        Self { started: Instant::now(), secrets, line: None }
    }

    /// Waits until it is time to show it again, and for ever if there is no terminal.
    pub(crate) async fn due(&self) {
        if !std::io::stderr().is_terminal() {
            return std::future::pending().await;
        }
        tokio::time::sleep(FIRST_AFTER.saturating_sub(self.started.elapsed()).max(INTERVAL)).await;
    }

    /// `latest` is the end of the output so far.
    pub(crate) fn show(&mut self, latest: &str) {
        let line = self.line.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
            ProgressBar::new_spinner().with_style(style).with_elapsed(self.started.elapsed())
        });
        let latest = text::inert(&text::plain(&self.secrets.redact(latest)));
        line.set_message(latest.trim_end().lines().next_back().unwrap_or_default().replace('\t', " "));
        line.tick();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(line) = &self.line {
            line.finish_and_clear();
        }
    }
}
