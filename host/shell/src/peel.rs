//! From the words as typed to the program that really runs.

use std::path::PathBuf;
use std::sync::Arc;

use pando_plugin::{CommandFacts, Flags};

use crate::{LISTS, after_words};

/// More wrappers than anyone types; bounds the work on a hostile line.
const MOST_LAYERS: usize = 32;

#[derive(Debug, Clone, Default)]
pub(crate) struct Peeled {
    /// The words after each layer came off, outermost first. Never empty.
    pub layers: Vec<Vec<String>>,
    pub folder: PathBuf,
    pub narrowing: Vec<String>,
    /// Each as `NAME=value`.
    pub assignments: Vec<String>,
    /// It has more wrappers than were taken off, so the program that really runs is unknown.
    pub is_too_deep: bool,
}

/// Takes off variables, wrappers and the flags before a subcommand: those that the host knows, then those in `facts`.
pub(crate) fn peel(typed: &[String], facts: &[Arc<CommandFacts>]) -> Peeled {
    let mut peeled = Peeled { layers: vec![typed.to_vec()], is_too_deep: true, ..Peeled::default() };
    let mut words = typed.to_vec();
    for _ in 0..MOST_LAYERS {
        let assignments = words.iter().take_while(|word| variable_of(word).is_some()).count();
        peeled.assignments.extend(words.drain(..assignments));
        if let Some(program) = words.first_mut() {
            *program = LISTS.program_name(program);
        }
        peeled.layers.push(words.clone());
        let mut global_flags = [&LISTS.global_flags].into_iter().chain(facts.iter().map(|facts| &facts.global_flags));
        if let Some(flags) = words.first().and_then(|program| global_flags.find_map(|known| known.get(program)))
            && let Some(count) = skip_flags(flags, &words[1..], &mut peeled)
        {
            words.drain(1..=count);
            peeled.layers.push(words.clone());
        }
        let mut wrappers = LISTS.wrappers.iter().chain(facts.iter().flat_map(|facts| &facts.wrappers));
        let inner = wrappers.find_map(|(name, flags)| {
            let rest = after_words(&words, name)?;
            Some(rest[skip_flags(flags, rest, &mut peeled)?..].to_vec())
        });
        match inner {
            Some(inner) => words = inner,
            None => {
                peeled.is_too_deep = false;
                break;
            }
        }
    }
    peeled.layers.dedup();
    peeled
}

/// How many words come before the command or subcommand; `None` if there is none.
fn skip_flags(flags: &Flags, words: &[String], peeled: &mut Peeled) -> Option<usize> {
    let (mut at, mut folder, mut narrowing) = (0, PathBuf::new(), Vec::new());
    let mut required = flags.only_with.as_deref();
    while let Some(word) = words.get(at).filter(|word| word.starts_with(['-', '+'])) {
        at += 1;
        let (flag, attached) = word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let is_in = |names: &[String]| names.iter().any(|known| known == flag);
        if is_in(&flags.not_with) {
            return None;
        }
        if required == Some(flag) {
            required = None;
            break;
        }
        if flag == "--" {
            break;
        }
        if is_in(&flags.values) || is_in(&flags.folder) || is_in(&flags.narrowing) {
            let value = attached.or_else(|| words.get(at).map(String::as_str))?;
            at += usize::from(attached.is_none());
            if is_in(&flags.folder) {
                folder.push(value);
            } else if is_in(&flags.narrowing) {
                narrowing.push(format!("{flag}={value}"));
            }
        }
    }
    at += usize::from(flags.operands);
    (required.is_none() && at < words.len()).then(|| {
        peeled.folder.push(folder);
        peeled.narrowing.extend(narrowing);
        at
    })
}

pub(crate) fn variable_of(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    let is_name =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}
