//! `recall`

use std::sync::Arc;

use pando_base::text::{self, numbered};
use pando_base::{Error, Result, regexes};
use pando_ledger::SavingSource;
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_shorten::{CAP, Raw, RecallStore};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{BlockingCall, number, positive};

/// Longer lines are broken, so that every part of one can be reached by offset or pattern.
const LONGEST_LINE: usize = 4000;
const ROOM_FOR_MARK: usize = 100;

pub fn tool(store: RecallStore) -> Tool {
    Tool::blocking::<Recall>("recall", "Get the original behind a [… recall ID] mark.", &Arc::new(store))
}

#[derive(Deserialize, JsonSchema)]
struct Recall {
    id: String,
    /// Regex for lines
    pattern: Option<String>,
    #[serde(default, deserialize_with = "number")]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    limit: Option<usize>,
}

impl BlockingCall for Recall {
    type Uses = RecallStore;

    /// One that was sent as a number has lost its leading zeros.
    fn title(&self) -> String {
        if self.id.bytes().all(|byte| byte.is_ascii_digit()) { format!("{:0>9}", self.id) } else { self.id.clone() }
    }

    fn access(&self, _: &RecallStore) -> Access {
        Access::Nothing
    }

    fn run(&self, store: &RecallStore, _: &CallContext) -> Result<ToolOutput> {
        let id = self.title();
        let original = store.get(&id)?;
        let original = String::from_utf8_lossy(&original);
        let pattern =
            self.pattern.as_deref().filter(|pattern| !pattern.is_empty()).map(regexes::compile).transpose()?;
        let offset = self.offset.unwrap_or(0);
        let pieces = original
            .split_inclusive('\n')
            .enumerate()
            .flat_map(|(at, line)| pieces(line).map(move |piece| (at + 1, piece)));
        let mut lines = pieces.filter_map(|(number, piece)| match &pattern {
            Some(pattern) => pattern
                .is_match(text::strip_escapes(piece).trim_end())
                .then(|| numbered(number, piece.trim_end(), false)),
            None => Some(piece.to_owned()),
        });
        let (mut page, mut shown) = (String::new(), 0);
        for line in lines.by_ref().skip(offset).take(positive(self.limit).unwrap_or(usize::MAX)) {
            page += &line;
            shown += 1;
            if page.len() + LONGEST_LINE + ROOM_FOR_MARK > CAP {
                break;
            }
        }
        match (shown, lines.count()) {
            (0, _) => {
                return Err(Error::invalid(format!(
                    "no line matches; the original has {}",
                    text::plural(original.lines().count(), "line")
                )));
            }
            (_, 0) => {}
            (_, more) => page += &format!("\n[{more} more; go on with offset {}]", offset + shown),
        }
        Ok(Raw::HeldBack { text: page, source: SavingSource::Recall }.into())
    }
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = text::head(line, LONGEST_LINE);
        line = &line[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}
