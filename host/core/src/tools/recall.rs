//! `recall`

use pando_base::{Error, Result, regexes, text, tokens};
use pando_ledger::{Saving, Source};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, described, number, typed};
use crate::output::CAP;
use crate::read::numbered;

/// Longer lines are broken, so that every part of one can be reached by offset or pattern.
const LONGEST_LINE: usize = 4000;

pub(super) fn tool() -> Tool {
    Tool::new::<Recall>(
        "recall",
        "Get the original behind a [… recall ID] mark.",
        &[
            ("id*", typed("string")),
            ("pattern", described("string", "Only lines matching this regex")),
            ("offset", typed("integer")),
            ("limit", typed("integer")),
        ],
    )
}

#[derive(Deserialize)]
struct Recall {
    id: Value,
    pattern: Option<String>,
    #[serde(default, deserialize_with = "number")]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    limit: Option<usize>,
}

impl BlockingCall for Recall {
    fn title(&self) -> String {
        self.id.as_str().map_or_else(|| format!("{:0>9}", self.id.to_string()), str::to_owned)
    }

    fn access(&self, _: &Context) -> Access {
        Access::Nothing
    }

    fn run(self, context: &Context, _: &CancellationToken) -> Result<Output> {
        let id = BlockingCall::title(&self);
        let original = context.host.recall.get(&id)?;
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
        for line in lines.by_ref().skip(offset).take(self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX)) {
            page += &line;
            shown += 1;
            if page.len() + LONGEST_LINE > CAP {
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
        let saving = Saving::new(Source::Recall, 0, tokens::count(&page));
        Ok(Output { text: page, saving: Some(saving), ..Output::default() })
    }
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = text::head(line, LONGEST_LINE);
        line = &line[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}
