//! Regular expressions for plugins, the same in every engine.
//!
//! A few bytes of pattern can compile to megabytes, outside any engine's memory limit. So one cache of bounded size owns
//! all compiled patterns. A plugin holds only a pattern's text, which is compiled again if the cache has dropped it.

mod compiled;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use pando_base::Result;
use pando_base::regexes::LONGEST_PATTERN;
use parking_lot::Mutex;
use regex_syntax::hir::{Hir, HirKind};

pub use self::compiled::Compiled;
use self::compiled::Source;

/// The most memory that the compiled patterns of all plugins keep, with the state of their searches.
pub(crate) const CACHE_LIMIT: usize = 64 << 20;

/// One for the process, as the memory that it bounds is the process's.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Cache {
    patterns: HashMap<Source, Arc<Compiled>>,
    size: usize,
}

/// Counts more bytes, having emptied the cache if they would not fit.
fn make_room(bytes: usize) {
    let mut cache = CACHE.lock();
    if cache.size + bytes > CACHE_LIMIT {
        *cache = Cache::default();
    }
    cache.size += bytes;
}

fn cached(source: &Source) -> Result<Arc<Compiled>> {
    if let Some(known) = CACHE.lock().patterns.get(source) {
        return Ok(known.clone());
    }
    let compiled = Arc::new(Compiled::new(source, make_room)?);
    make_room(compiled.size());
    CACHE.lock().patterns.insert(source.clone(), compiled.clone());
    Ok(compiled)
}

/// Hold the result only while you search with it.
pub fn compile(pattern: &str) -> Result<Arc<Compiled>> {
    cached(&Source::One(pattern.to_owned()))
}

/// Finds a compiled pattern again without a lookup, and does not keep it alive.
#[derive(Debug, Default)]
pub struct WeakCompiled(Mutex<Weak<Compiled>>);

impl WeakCompiled {
    pub fn get_or(&self, compile: impl FnOnce() -> Result<Arc<Compiled>>) -> Result<Arc<Compiled>> {
        if let Some(alive) = self.0.lock().upgrade() {
            return Ok(alive);
        }
        compile().inspect(|compiled| *self.0.lock() = Arc::downgrade(compiled))
    }
}

/// A regular expression that is known to compile.
#[derive(Debug)]
pub struct Pattern {
    source: Source,
    compiled: WeakCompiled,
    size: usize,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::of(Source::One(pattern.to_owned()))
    }

    /// Matches where any of `patterns` does, with ASCII classes.
    pub(crate) fn any_in_ascii(patterns: Vec<String>) -> Result<Self> {
        Self::of(Source::AnyInAscii(patterns))
    }

    fn of(source: Source) -> Result<Self> {
        let compiled = WeakCompiled::default();
        let size = compiled.get_or(|| cached(&source))?.size();
        Ok(Self { source, compiled, size })
    }

    /// Hold the result only while you search with it.
    pub fn compiled(&self) -> Result<Arc<Compiled>> {
        self.compiled.get_or(|| cached(&self.source))
    }

    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        self.compiled().is_ok_and(|compiled| compiled.is_match(text))
    }

    /// The bytes that it takes while it is compiled.
    pub fn size(&self) -> usize {
        self.size
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.source {
            Source::One(pattern) => formatter.write_str(pattern),
            Source::AnyInAscii(patterns) => formatter.write_str(&patterns.join("|")),
        }
    }
}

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

    #[test]
    fn a_pattern_does_not_keep_its_compiled_form_and_still_matches() {
        let first = Pattern::new("^first [0-9]+$").unwrap();
        let compiled = Arc::downgrade(&first.compiled().unwrap());
        let large: Vec<_> = (0..20).map(|n| Pattern::new(&format!(r"\w{{100}}{n}")).unwrap()).collect();
        assert!(large.iter().map(Pattern::size).sum::<usize>() > CACHE_LIMIT);
        assert!(compiled.upgrade().is_none());
        assert!(first.is_match("first 1") && !first.is_match("first"));
    }

    #[test]
    fn an_empty_set_matches_nothing_and_flags_stay_in_their_pattern() {
        assert!(!Pattern::any_in_ascii(Vec::new()).unwrap().is_match(""));
        let set = Pattern::any_in_ascii(vec!["(?i)^a".into(), "(?<n>b).".into(), "(?<n>c)".into()]).unwrap();
        assert!(set.is_match("A") && set.is_match(b"b\xff") && !set.is_match("B."));
    }
}
