//! One compiled regular expression, which knows how much memory it takes.
//!
//! The `regex` crate tells neither the size of a regex nor that of the state which its searches keep, so this uses the
//! engine below it, with the same settings.

use std::ops::ControlFlow;

use pando_base::regexes::{LARGEST_COMPILED, LONGEST_PATTERN};
use pando_base::{Error, Result, text};
use parking_lot::Mutex;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::captures::Captures;
use regex_automata::util::iter::Searcher;
use regex_automata::util::syntax;
use regex_automata::{Input, meta};

use crate::RESULT_LIMIT;

const LARGEST_COMPILED_SET: usize = 1 << 20;
/// Parsing a Unicode class takes kilobytes, before any limit on the compiled size applies.
const MOST_CLASSES: usize = 2048;
/// The slowest kind of search keeps two tables with the start and end of each group, for each state.
const BYTES_PER_GROUP_AND_STATE: usize = 4 * size_of::<usize>();
const LARGEST_GROUP_TABLES: usize = 32 << 20;
/// What the engine's own figures leave out: its structs, and the allocator's overhead.
const UNCOUNTED_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    One(String),
    /// Matches where any of them does. Classes such as `\w` are ASCII, as Unicode ones take milliseconds to compile.
    AnyInAscii(Vec<String>),
}

pub struct Compiled {
    regex: meta::Regex,
    size: usize,
    /// Boxed, as a weak reference keeps this struct's own bytes allocated.
    scratch: Mutex<Option<Box<Scratch>>>,
    /// Is told by how many bytes `scratch` has grown.
    on_growth: fn(usize),
}

/// What searches keep so that later ones are faster.
struct Scratch {
    cache: meta::Cache,
    reported_size: usize,
}

impl Compiled {
    pub(super) fn new(source: &Source, on_growth: fn(usize)) -> Result<Self> {
        let (regex, text_bytes) = match source {
            Source::One(pattern) => (compile_one(pattern)?, pattern.len()),
            Source::AnyInAscii(patterns) => (compile_set(patterns)?, patterns.iter().map(String::len).sum()),
        };
        let size = regex.memory_usage() + text_bytes + UNCOUNTED_BYTES;
        Ok(Self { regex, size, scratch: Mutex::default(), on_growth })
    }

    /// In bytes, before any search.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        self.with_cache(|cache| self.regex.is_match_with(cache, &Input::new(text.as_ref())))
    }

    /// Gives `visit` the groups of each of the first `most` matches, or the whole match if there are no groups, as
    /// Lua's `string.match` does.
    pub fn for_each_match<'t, E>(
        &self,
        text: &'t str,
        most: usize,
        mut visit: impl FnMut(&mut dyn Iterator<Item = Option<&'t str>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut count = 0;
        let ended = self.search(text, self.regex.create_captures(), |found| {
            let groups = found.iter().skip(usize::from(found.group_len() > 1));
            count += 1;
            match visit(&mut groups.map(|group| text.get(group?.range()))) {
                Ok(()) if count < most => ControlFlow::Continue(()),
                outcome => ControlFlow::Break(outcome),
            }
        });
        ended.unwrap_or(Ok(()))
    }

    /// Where each match is.
    pub fn ranges(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let mut ranges = Vec::new();
        self.search(text, self.regex.create_captures(), |found| {
            ranges.extend(found.get_match().map(|whole| whole.range()));
            ControlFlow::<()>::Continue(())
        });
        ranges
    }

    /// Replaces every match, with `$1` for a group. Fails before the result outgrows the limit.
    pub fn replace(&self, text: &str, replacement: &str) -> Result<String> {
        let groups = replacement.matches('$').count();
        // Finding groups costs several times as much as finding the match.
        let wanted = if groups > 0 { Captures::all } else { Captures::matches };
        let (mut result, mut from) = (String::new(), 0);
        let failure = self.search(text, wanted(self.regex.group_info().clone()), |found| {
            let Some(whole) = found.get_match() else { return ControlFlow::Continue(()) };
            if result.len() + replacement.len() + groups.saturating_mul(whole.len()) > RESULT_LIMIT {
                return ControlFlow::Break(Error::limit(format!("a replacement grew past {} MiB", RESULT_LIMIT >> 20)));
            }
            result.push_str(&text[from..whole.start()]);
            found.interpolate_string_into(text, replacement, &mut result);
            from = whole.end();
            ControlFlow::Continue(())
        });
        failure.map_or_else(|| Ok(result + &text[from..]), Err)
    }

    /// Visits each match, and returns what `visit` stopped with.
    fn search<T>(
        &self,
        text: &str,
        mut found: Captures,
        mut visit: impl FnMut(&Captures) -> ControlFlow<T>,
    ) -> Option<T> {
        self.with_cache(|cache| {
            let mut searcher = Searcher::new(Input::new(text));
            loop {
                searcher.advance(|input| {
                    self.regex.search_captures_with(cache, input, &mut found);
                    Ok(found.get_match())
                })?;
                if let ControlFlow::Break(outcome) = visit(&found) {
                    return Some(outcome);
                }
            }
        })
    }

    fn with_cache<T>(&self, search: impl FnOnce(&mut meta::Cache) -> T) -> T {
        // Never wait: the other search may be a slow one, in a call that was abandoned.
        let Some(mut kept) = self.scratch.try_lock() else { return search(&mut self.regex.create_cache()) };
        let scratch =
            kept.get_or_insert_with(|| Box::new(Scratch { cache: self.regex.create_cache(), reported_size: 0 }));
        let result = search(&mut scratch.cache);
        // The figure counts what the vectors hold, and they may have reserved as much again.
        let size = 2 * scratch.cache.memory_usage();
        if size > scratch.reported_size {
            (self.on_growth)(size - scratch.reported_size);
            scratch.reported_size = size;
        }
        result
    }
}

fn compile_one(pattern: &str) -> Result<meta::Regex> {
    let invalid = |reason: &str| {
        Error::invalid(format!("{:?} is not a valid regular expression: {reason}", text::brief(pattern, 80)))
    };
    if pattern.len() > LONGEST_PATTERN {
        return Err(Error::limit(format!("a regular expression may have at most {LONGEST_PATTERN} bytes")));
    }
    let starts_a_class = |pair: &&[u8]| matches!(pair, [b'\\', b'w' | b'W' | b'p' | b'P'] | [b'[', _]);
    if pattern.as_bytes().windows(2).filter(starts_a_class).count() > MOST_CLASSES {
        return Err(invalid(&format!("it has more than {MOST_CLASSES} classes; split it up")));
    }
    let config = meta::Config::new().nfa_size_limit(Some(LARGEST_COMPILED));
    let regex = meta::Builder::new().configure(config).build(pattern).map_err(|cause| invalid(&reason(&cause)))?;

    let groups = regex.captures_len();
    let fits = |states: usize| states.saturating_mul(groups) <= LARGEST_GROUP_TABLES / BYTES_PER_GROUP_AND_STATE;
    // Counting the states means compiling again, and an upper bound nearly always settles it.
    if fits(regex.memory_usage() / size_of::<thompson::State>())
        || thompson::NFA::new(pattern).is_ok_and(|automaton| fits(automaton.states().len()))
    {
        return Ok(regex);
    }
    Err(invalid("it has too many groups for its size; write (?:…) for those that you do not read"))
}

fn compile_set(patterns: &[String]) -> Result<meta::Regex> {
    if patterns.iter().map(|pattern| pattern.len() + 1).sum::<usize>() > LONGEST_PATTERN {
        return Err(Error::limit(format!("they may have at most {LONGEST_PATTERN} bytes in all")));
    }
    let config = meta::Config::new()
        .nfa_size_limit(Some(LARGEST_COMPILED_SET))
        .utf8_empty(false)
        .which_captures(WhichCaptures::Implicit);
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    let parsed = syntax::parse_many_with(patterns, &syntax).map_err(|cause| Error::invalid(last_line(&cause)))?;
    // One alternation, as the tables for groups would grow with the square of the number of patterns.
    let any = regex_syntax::hir::Hir::alternation(parsed);
    meta::Builder::new().configure(config).build_from_hir(&any).map_err(|cause| Error::invalid(reason(&cause)))
}

fn reason(cause: &meta::BuildError) -> String {
    match (cause.size_limit(), cause.syntax_error()) {
        (Some(limit), _) => format!("it takes more than {} MiB when compiled", limit >> 20),
        (_, Some(mistake)) => last_line(mistake),
        _ => cause.to_string(),
    }
}

fn last_line(mistake: &regex_syntax::Error) -> String {
    mistake.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn compile(pattern: &str) -> Result<Compiled> {
        Compiled::new(&Source::One(pattern.to_owned()), |_| {})
    }

    #[test]
    fn a_pattern_whose_parse_or_search_would_take_too_much_is_refused() {
        let problem = |pattern: String| compile(&pattern).err().unwrap().to_string();
        assert!(problem("(a?)".repeat(5000)).contains("too many groups"));
        assert!(problem(r"\w{0}".repeat(3000)).contains("more than 2048 classes"));
        assert!(problem(r"\w{1000}".into()).contains("more than 8 MiB"));
        assert!(compile(&r"(\w+) ".repeat(40)).is_ok());
    }

    proptest! {
        #[test]
        fn it_agrees_with_the_regex_crate(
            pattern in r"(a|é|\\b|\^|\$|\.|\(a\|b\)|\(\?<n>é\)|\(b\*\)|\||\*|\?){0,5}",
            text in "[abé \n]{0,8}",
            replacement in r"(x|\$0|\$1|\$\{n\}|\$\$|\$){0,3}",
        ) {
            let (ours, theirs) = (compile(&pattern), regex::Regex::new(&pattern));
            prop_assert_eq!(ours.is_ok(), theirs.is_ok());
            let (Ok(ours), Ok(theirs)) = (ours, theirs) else { return Ok(()) };
            prop_assert_eq!(ours.is_match(&text), theirs.is_match(&text));
            prop_assert_eq!(ours.replace(&text, &replacement).unwrap(), theirs.replace_all(&text, &replacement));

            let mut found = Vec::new();
            let collected = ours.for_each_match(&text, 3, |groups| {
                found.push(groups.collect::<Vec<_>>());
                Ok::<_, ()>(())
            });
            let expected = theirs.captures_iter(&text).take(3).map(|all| {
                all.iter().skip(usize::from(all.len() > 1)).map(|group| Some(group?.as_str())).collect::<Vec<_>>()
            });
            prop_assert_eq!((collected, found), (Ok(()), expected.collect::<Vec<_>>()));
        }
    }
}
