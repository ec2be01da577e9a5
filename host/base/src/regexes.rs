//! Compiles the regular expressions that people and models write, within limits of size.

use regex::{Regex, RegexBuilder};

use crate::{Error, Result, text};

pub const LARGEST_COMPILED: usize = 8 << 20;
pub const LONGEST_PATTERN: usize = 64 << 10;

pub fn compile(pattern: &str) -> Result<Regex> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(Error::limit(format!("a regular expression may have at most {LONGEST_PATTERN} bytes")));
    }
    RegexBuilder::new(pattern).size_limit(LARGEST_COMPILED).build().map_err(|cause| {
        let cause = cause.to_string();
        let reason = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::invalid(format!("{:?} is not a valid regular expression: {reason}", text::brief(pattern, 80)))
    })
}
