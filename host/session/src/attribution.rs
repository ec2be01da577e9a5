//! Tells the journal when a conversation's commands may be writing, so that it knows whose each change is.

use std::sync::Arc;

use pando_config::{Config, rules};
use pando_shell::{CommandLine, LazyLine};
use pando_workspace::journal::{Named, Tracker};
use tokio_util::sync::CancellationToken;

use crate::blocking::off_thread;
use crate::tool::Access;

const MOST_WORDS: usize = 200;
const LONGEST_PATH: usize = 1024;

#[derive(Clone)]
pub(crate) struct Attribution {
    pub tracker: Arc<Tracker>,
    /// The conversation's id. Each sub-agent has its own.
    pub writer: String,
    pub config: Arc<Config>,
}

impl Attribution {
    /// False if the call cannot write, or says by itself what it writes.
    pub(crate) async fn begin(&self, access: &Access, stop: &CancellationToken) -> bool {
        let line = match access {
            Access::Command(line) if line.parsed().may_write() => Some(line.clone()),
            Access::Tool { .. } => None,
            _ => return false,
        };
        let (Self { tracker, writer, config }, stop) = (self.clone(), stop.clone());
        off_thread(move || {
            let named = line.map(|line| named_by(line.parsed(), &config)).unwrap_or_default();
            tracker.start_writing(&writer, &named, &stop);
        })
        .await;
        true
    }

    /// Goes on for as long as one of the `running` jobs can write. `has_ended_one` if a writing call has just ended.
    pub(crate) async fn settle(&self, running: &[LazyLine], has_ended_one: bool) {
        let goes_on = running.iter().any(|line| line.parsed().may_write());
        let Self { tracker, writer, .. } = self.clone();
        off_thread(move || match goes_on {
            true if !tracker.is_writing(&writer) => {
                tracker.start_writing(&writer, &Named::default(), &CancellationToken::new())
            }
            true if has_ended_one => tracker.catch_up(),
            true => {}
            false => tracker.stop_writing(&writer),
        })
        .await;
    }
}

fn named_by(line: &CommandLine, config: &Config) -> Named {
    let mut named = Named::default();
    for command in line.commands.iter().filter(|command| command.may_write()) {
        // The value in `of=FILE` counts too. A longer word is a script.
        let arguments = command
            .argv()
            .iter()
            .skip(1)
            .flat_map(|word| [word.as_str()].into_iter().chain(word.split_once('=').map(|(_, value)| value)));
        let words = arguments
            .chain(command.redirected.iter().map(String::as_str))
            .filter(|word| word.len() < LONGEST_PATH && !word.starts_with('-'));
        let paths: Vec<_> = words.take(MOST_WORDS).flat_map(|word| rules::paths_of(word, command, config)).collect();
        if matches!(command.program(), "rm" | "mv") {
            named.folders.extend(paths.clone());
        }
        named.files.extend(paths);
    }
    named.files.dedup();
    named.folders.dedup();
    named
}
