//! Collects output of any length in bounded memory.

use std::collections::VecDeque;
use std::io;
use std::sync::LazyLock;

use pando_base::text::ERROR_WORDS;
use regex::bytes::Regex;

/// An output is sure to be kept whole up to this size.
pub const LONGEST_WHOLE: usize = 12 << 20;
const HEAD: usize = LONGEST_WHOLE;
const TAIL: usize = 2 << 20;
const MOST_ERRORS: usize = 20;
/// How much of an error's line is kept on each side of the word that gave it away.
const AROUND_ERROR: usize = 200;

static ERROR: LazyLock<Regex> = LazyLock::new(|| Regex::new(ERROR_WORDS).expect("the pattern is valid"));

/// The start and the end of an output, and the last errors of what lay between.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    dropped: u64,
    errors: VecDeque<Vec<u8>>,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend_from_slice(first);
        self.tail.extend_from_slice(rest);
        if self.tail.len() > 2 * TAIL {
            self.drop_from_tail(self.tail.len() - TAIL);
        }
    }

    fn drop_from_tail(&mut self, count: usize) {
        let (mut from, searched) = (0, &self.tail[..count + AROUND_ERROR]);
        let mut lines = VecDeque::new();
        while let Some(found) = ERROR.find_at(searched, from).filter(|found| found.start() < count) {
            let near = found.start().saturating_sub(AROUND_ERROR);
            let start = memchr::memrchr(b'\n', &self.tail[near..found.start()]).map_or(near, |at| near + at + 1);
            let far = found.end() + AROUND_ERROR;
            let end = memchr::memchr(b'\n', &self.tail[found.end()..far]).map_or(far, |at| found.end() + at);
            lines.push_back(start..end);
            lines.drain(..lines.len().saturating_sub(MOST_ERRORS));
            from = end.min(searched.len());
        }
        self.errors.extend(lines.into_iter().map(|line| self.tail[line].to_vec()));
        self.errors.drain(..self.errors.len().saturating_sub(MOST_ERRORS));
        self.tail.drain(..count);
        self.dropped += count as u64;
    }

    /// About the last `bytes` bytes, from the start of a line.
    pub fn latest(&self, bytes: usize) -> &[u8] {
        let kept = if self.tail.is_empty() { &self.head } else { &self.tail };
        let Some(start) = kept.len().checked_sub(bytes) else { return kept };
        &kept[memchr::memchr2(b'\n', b'\r', &kept[start..]).map_or(start, |at| start + at + 1)..]
    }

    pub(crate) fn kept_bytes(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    /// All that was kept so far.
    pub fn contents(&self) -> Vec<u8> {
        let mut output = self.head.clone();
        if self.dropped > 0 {
            let errors = if self.errors.is_empty() { "" } else { ", but for the lines below" };
            output.extend(format!("\n[{} bytes were too many to keep{errors}]\n", self.dropped).bytes());
            self.errors.iter().for_each(|line| output.extend(line.iter().chain(b"\n")));
        }
        output.extend_from_slice(&self.tail);
        output
    }
}

impl io::Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_and_keeps_its_last_error() {
        let (mut capture, noise) = (Capture::default(), b"y\n".repeat(1 << 19));
        for megabyte in 0..30 {
            capture.push(&noise);
            capture.push(if megabyte == 20 { b"error: lost in the flood\n" } else { b"" });
        }
        capture.push(b"the end");
        let output = String::from_utf8(capture.contents()).unwrap();
        assert!(output.len() < HEAD + 3 * TAIL);
        assert!(output.contains("lines below]\nerror: lost in the flood\n") && output.ends_with("y\nthe end"));
    }
}
