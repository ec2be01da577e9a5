//! Regular expressions for plugins, the same in every engine.

use std::collections::HashMap;
use std::sync::Arc;

use pando_base::regexes::{LONGEST_PATTERN, compile};
use pando_base::{Error, Result};
use parking_lot::Mutex;
use regex::Regex;
use regex_syntax::hir::{Hir, HirKind};

use crate::RESULT_LIMIT;

const MOST_CACHED: usize = 1024;

/// False if `text` lacks a literal that every match needs. This takes a fraction of the time of compiling.
pub(crate) fn may_match(pattern: &str, text: &str) -> bool {
    fn has_literals(node: &Hir, text: &[u8]) -> bool {
        match node.kind() {
            HirKind::Literal(literal) => memchr::memmem::find(text, &literal.0).is_some(),
            HirKind::Concat(parts) => parts.iter().all(|part| has_literals(part, text)),
            HirKind::Alternation(choices) => choices.iter().any(|choice| has_literals(choice, text)),
            HirKind::Capture(group) => has_literals(&group.sub, text),
            HirKind::Repetition(repeated) => repeated.min == 0 || has_literals(&repeated.sub, text),
            HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => true,
        }
    }
    pattern.len() <= LONGEST_PATTERN
        && regex_syntax::parse(pattern).is_ok_and(|parsed| has_literals(&parsed, text.as_bytes()))
}

/// Compiled patterns, kept between calls because a plugin's own state is not.
#[derive(Clone, Default)]
pub struct Regexes(Arc<Mutex<HashMap<String, Arc<Regex>>>>);

impl Regexes {
    pub fn get(&self, pattern: &str) -> Result<Arc<Regex>> {
        if let Some(known) = self.0.lock().get(pattern) {
            return Ok(known.clone());
        }
        let compiled = Arc::new(compile(pattern)?);
        let mut cache = self.0.lock();
        if cache.len() == MOST_CACHED {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), compiled.clone());
        Ok(compiled)
    }
}

/// The groups of a match, or the whole match if there are none, as Lua's `string.match` gives them.
pub fn groups<'t>(found: &regex::Captures<'t>) -> impl Iterator<Item = Option<&'t str>> {
    found.iter().skip(usize::from(found.len() > 1)).map(|group| group.map(|group| group.as_str()))
}

/// Replaces every match, with `$1` for a group. Fails before the result outgrows the limit.
pub fn replace(regex: &Regex, text: &str, replacement: &str) -> Result<String> {
    let groups = replacement.matches('$').count();
    let (mut result, mut from) = (String::new(), 0);
    let mut matches = regex.find_iter(text);
    // Finding groups costs several times as much as finding the match.
    let mut with_groups = regex.captures_iter(text);
    loop {
        let found = (groups > 0).then(|| with_groups.next()).flatten();
        let whole = if groups > 0 { found.as_ref().map(regex::Captures::get_match) } else { matches.next() };
        let Some(whole) = whole else { break };
        if result.len() + replacement.len() + groups.saturating_mul(whole.len()) > RESULT_LIMIT {
            return Err(Error::limit(format!("a replacement grew past {} MiB", RESULT_LIMIT >> 20)));
        }
        result.push_str(&text[from..whole.start()]);
        match found {
            Some(found) => found.expand(replacement, &mut result),
            None => result.push_str(replacement),
        }
        from = whole.end();
    }
    Ok(result + &text[from..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_literal_rules_a_pattern_out() {
        let text = "Ran 3 tests";
        for pattern in ["^Ran [0-9]+ tests?$", "(?i)RAN", "(?:vet: )?Ran", "passed|(tests)+", "(?x) R a n"] {
            assert!(compile(pattern).unwrap().is_match(text) && may_match(pattern, text), "{pattern}");
        }
        for pattern in ["^Ran [0-9]+ examples", "passed|failed", "(ok )+tests"] {
            assert!(!may_match(pattern, text), "{pattern}");
        }
    }
}
