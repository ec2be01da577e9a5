//! Reads ledger files as rows, in pieces that can be read side by side and in little memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pando_base::encoding::{self, Charset};
use pando_base::{Error, Result, files};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::{Estimate, Usage};

pub(super) const USAGE: &str = "usage";
const PIECE: u64 = 2 << 20;
const LONGEST_LINE: u64 = 64 << 10;
const LARGEST_CONVERTED: u64 = 2 << 30;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
pub(super) struct Row<'a> {
    pub ts: Timestamp,
    #[serde(borrow)]
    source: Text<'a>,
    #[serde(borrow)]
    detail: Option<Text<'a>>,
    #[serde(borrow)]
    mode: Option<Text<'a>>,
    #[serde(borrow)]
    session_id: Option<Text<'a>>,
    #[serde(borrow)]
    parent_session_id: Option<Text<'a>>,
    #[serde(borrow)]
    project: Option<Text<'a>>,
    model: Option<IgnoredAny>,
    pub baseline_tokens: Option<u32>,
    pub actual_tokens: Option<u32>,
    fresh_tokens: Option<u32>,
    cache_read_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
    output_tokens: Option<u32>,
    pub input_price: Option<f64>,
    pub usd: Option<f64>,
    pub estimate: Option<Estimate>,
}

impl<'a> Row<'a> {
    pub(super) fn source(&self) -> &str {
        &self.source.0
    }

    pub(super) fn detail(&self) -> Option<&str> {
        self.detail.as_ref().map(|text| &*text.0)
    }

    pub(super) fn mode(&self) -> Option<&str> {
        self.mode.as_ref().map(|text| &*text.0)
    }

    pub(super) fn session_id(&self) -> Option<&str> {
        self.session_id.as_ref().map(|text| &*text.0)
    }

    pub(super) fn parent_session_id(&self) -> Option<&str> {
        self.parent_session_id.as_ref().map(|text| &*text.0)
    }

    pub(super) fn project(&self) -> Option<&str> {
        self.project.as_ref().map(|text| &*text.0)
    }

    /// The hook's and the MCP server's rows have a session too, but Pando does not know their model.
    pub(super) fn is_of_a_conversation(&self) -> bool {
        self.model.is_some()
    }

    pub(super) fn usage(&self) -> Usage {
        let [fresh, cache_read, cache_write, output] =
            [self.fresh_tokens, self.cache_read_tokens, self.cache_write_tokens, self.output_tokens]
                .map(|tokens| tokens.unwrap_or(0).into());
        Usage { fresh, cache_read, cache_write, output }
    }

    fn parse(line: &'a str) -> Option<Self> {
        let as_written = serde_json::from_str(line).ok().filter(Self::is_whole);
        as_written.filter(|row| !row.source().contains(char::is_uppercase)).or_else(|| Self::in_any_case(line))
    }

    fn in_any_case(line: &str) -> Option<Self> {
        let fields = serde_json::from_str::<Map<String, Value>>(line).ok()?.into_iter();
        let mut row =
            Self::deserialize(Value::from_iter(fields.map(|(key, value)| (key.to_lowercase(), value)))).ok()?;
        row.source = Text(row.source().to_lowercase().into());
        Some(row).filter(Self::is_whole)
    }

    fn is_whole(&self) -> bool {
        self.source() == USAGE || self.baseline_tokens.and(self.actual_tokens).is_some()
    }
}

pub(super) struct Piece<'a> {
    pub path: &'a Path,
    /// It has the lines that start here. `None` for a whole file that has to be converted first.
    range: Option<Range<u64>>,
}

pub(super) fn pieces(paths: &[PathBuf]) -> Result<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    for path in paths {
        let found = files::regular_size(path).and_then(|size| Ok((size, bytes_of(path, 0..LONGEST_LINE)?)));
        let (size, start) = found.map_err(|cause| Error::io("read", path, cause))?;
        let is_utf16 = Charset::of_utf16(&start).is_some();
        if is_utf16 || start.contains(&b'\r') && !start.contains(&b'\n') {
            pieces.push(Piece { path, range: None });
        } else {
            pieces.extend(
                (0..size).step_by(PIECE as usize).map(|start| Piece { path, range: Some(start..start + PIECE) }),
            );
        }
    }
    Ok(pieces)
}

impl Piece<'_> {
    /// Gives `None` for each line that is no row. A crash can leave zeros or half a character, which cost only that.
    pub(super) fn rows(&self, mut take: impl FnMut(Option<Row>)) -> Result<()> {
        let bytes = self.lines().map_err(|cause| Error::io("read", self.path, cause))?;
        let decoded =
            || encoding::decode_own(&bytes).map_or_else(|| String::from_utf8_lossy(&bytes), |own| own.text.into());
        let text = std::str::from_utf8(&bytes).map_or_else(|_| decoded(), Cow::Borrowed);
        let lines = text.split('\n').map(|line| line.trim_matches([' ', '\t', '\r', '\0', '\u{feff}']));
        lines.filter(|line| !line.is_empty()).for_each(|line| take(Row::parse(line)));
        Ok(())
    }

    fn lines(&self) -> io::Result<Vec<u8>> {
        let Some(Range { start, end }) = self.range else {
            let decoded = encoding::decode_own(&files::read(self.path, LARGEST_CONVERTED)?);
            let text = decoded.map(|decoded| encoding::with_lf(&decoded.text));
            return text.map(String::into_bytes).ok_or_else(|| io::Error::other("it is not text; save it as UTF-8"));
        };
        // A line starts after a line end, so both edges are looked for from one byte earlier.
        let from = start.saturating_sub(1);
        let mut bytes = bytes_of(self.path, from..end + LONGEST_LINE)?;
        let next_line = |at: usize| Some(at + memchr::memchr(b'\n', bytes.get(at..)?)? + 1);
        let (first, after) = (if start == 0 { Some(0) } else { next_line(0) }, next_line((end - 1 - from) as usize));
        bytes.truncate(after.unwrap_or(usize::MAX));
        bytes.drain(..first.unwrap_or(bytes.len()));
        Ok(bytes)
    }
}

fn bytes_of(path: &Path, range: Range<u64>) -> io::Result<Vec<u8>> {
    let (mut file, length) = (File::open(path)?, range.end - range.start);
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(io::SeekFrom::Start(range.start))?;
    file.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pieces_of_any_size_hold_each_line_once(text in "(a{0,9}\n){0,9}a{0,3}", size in 1..12u64) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let piece = |start| Piece { path: file.path(), range: Some(start..start + size) }.lines().unwrap();
            prop_assert_eq!((0..text.len() as u64).step_by(size as usize).flat_map(piece).collect::<Vec<_>>(), text.as_bytes());
        }
    }
}
