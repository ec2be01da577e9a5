//! From the words as typed to the program that really runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::{Deserialize, Deserializer};

pub static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(include_str!("commands.toml")).expect("commands.toml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    versioned: Vec<String>,
    pub(super) shells: Vec<String>,
    pub(super) command_flags: Vec<String>,
    pub(super) setup: Vec<String>,
    pub(super) quiet: Vec<String>,
    pub(super) escapes: Vec<String>,
    pub(super) selectors: Vec<String>,
    narrowing_variables: Vec<String>,
    pub generated_folders: Vec<String>,
    pub test_paths: Vec<String>,
    pub test_markers: Vec<String>,
    data_commands: Vec<String>,
    read_only: BTreeMap<String, Vec<String>>,
    pub unnamed_readers: Vec<String>,
    pub safe_to_generalise: Vec<String>,
    #[serde(deserialize_with = "patterns")]
    data_patterns: RegexSet,
    #[serde(deserialize_with = "patterns")]
    inline_patterns: RegexSet,
    wrappers: BTreeMap<String, Flags>,
    global_flags: BTreeMap<String, Flags>,
}

fn patterns<'de, D: Deserializer<'de>>(from: D) -> Result<RegexSet, D::Error> {
    RegexSetBuilder::new(Vec::<String>::deserialize(from)?).unicode(false).build().map_err(serde::de::Error::custom)
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Flags {
    values: Vec<String>,
    folder: Vec<String>,
    narrowing: Vec<String>,
    operands: usize,
    only_with: Option<String>,
    not_with: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Peeled {
    /// The words after each layer came off, outermost first. Never empty.
    pub layers: Vec<Vec<String>>,
    pub folder: PathBuf,
    pub narrowing: Vec<String>,
}

/// More wrappers than anyone types; bounds the work on a hostile line.
const MOST_LAYERS: usize = 32;

impl Known {
    pub(super) fn peel(&self, typed: &[String]) -> Peeled {
        let mut peeled = Peeled { layers: vec![typed.to_vec()], ..Peeled::default() };
        let mut words = typed.to_vec();
        for _ in 0..MOST_LAYERS {
            let assignments = words.iter().take_while(|word| variable_of(word).is_some()).count();
            let narrows = |word: &String| self.narrowing_variables.iter().any(|name| variable_of(word) == Some(name));
            peeled.narrowing.extend(words.drain(..assignments).filter(narrows).map(|word| format!("-{word}")));
            if let Some(program) = words.first_mut() {
                *program = self.program_name(program);
            }
            peeled.layers.push(words.clone());
            if let Some(flags) = words.first().and_then(|program| self.global_flags.get(program))
                && let Some(count) = flags.skip(&words[1..], &mut peeled)
            {
                words.drain(1..=count);
                peeled.layers.push(words.clone());
            }
            let inner = self.wrappers.iter().find_map(|(name, flags)| {
                let rest = after_words(&words, name)?;
                Some(rest[flags.skip(rest, &mut peeled)?..].to_vec())
            });
            match inner {
                Some(inner) => words = inner,
                None => break,
            }
        }
        peeled.layers.dedup();
        peeled
    }

    /// `python` for `/usr/bin/python3.11`, `jest` for `jest@29`.
    pub fn program_name(&self, word: &str) -> String {
        let name = word.rsplit('/').next().unwrap_or(word);
        let name = name.split_once('@').map_or(name, |(name, _)| name);
        let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'));
        if self.versioned.iter().any(|known| known == bare) { bare } else { name }.to_owned()
    }

    /// The program, with its subcommand if it is known to take one.
    pub fn public_name(&self, argv: &[String]) -> String {
        let is_subcommand =
            |word: &String| word.len() <= 20 && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        match argv {
            [program, word, ..] if self.global_flags.contains_key(program) && is_subcommand(word) => {
                format!("{program} {word}")
            }
            _ => argv.first().cloned().unwrap_or_default(),
        }
    }

    pub(super) fn asks_for_data(&self, peeled: &Peeled) -> bool {
        let argv = peeled.layers.last().map_or(&[][..], Vec::as_slice);
        self.data_commands.iter().any(|name| after_words(argv, name).is_some())
            || self.data_patterns.is_match(argv.join(" ").as_bytes())
    }

    /// Whether these words are sure to write nothing and to start nothing.
    pub fn is_read_only(&self, words: &[String]) -> bool {
        // A short flag may be bundled with others.
        let is = |word: &str, flag: &str| {
            word.starts_with(flag)
                || flag.len() == 2 && word.starts_with('-') && !word.starts_with("--") && word.contains(&flag[1..])
        };
        let is_harmless =
            |rest: &[String], unless: &[String]| !rest.iter().any(|word| unless.iter().any(|flag| is(word, flag)));
        self.read_only
            .iter()
            .any(|(name, unless)| after_words(words, name).is_some_and(|rest| is_harmless(rest, unless)))
    }

    pub(super) fn runs_inline_script(&self, argv: &[String]) -> bool {
        self.inline_patterns.is_match(argv.join(" ").as_bytes())
    }
}

impl Flags {
    /// How many words come before the command or subcommand; `None` if there is none.
    fn skip(&self, words: &[String], peeled: &mut Peeled) -> Option<usize> {
        let (mut at, mut folder, mut narrowing) = (0, PathBuf::new(), Vec::new());
        let mut required = self.only_with.as_deref();
        while let Some(word) = words.get(at).filter(|word| word.starts_with(['-', '+'])) {
            at += 1;
            let (flag, attached) =
                word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
            let is_in = |flags: &[String]| flags.iter().any(|known| known == flag);
            if is_in(&self.not_with) {
                return None;
            }
            if required == Some(flag) {
                required = None;
                break;
            }
            if flag == "--" {
                break;
            }
            if is_in(&self.values) || is_in(&self.folder) || is_in(&self.narrowing) {
                let value = attached.or_else(|| words.get(at).map(String::as_str))?;
                at += usize::from(attached.is_none());
                if is_in(&self.folder) {
                    folder.push(value);
                } else if is_in(&self.narrowing) {
                    narrowing.push(format!("{flag}={value}"));
                }
            }
        }
        at += self.operands;
        (required.is_none() && at < words.len()).then(|| {
            peeled.folder.push(folder);
            peeled.narrowing.extend(narrowing);
            at
        })
    }
}

/// What follows the space-separated `leading` words, if `words` starts with them.
pub fn after_words<'a>(words: &'a [String], leading: &str) -> Option<&'a [String]> {
    leading
        .split_whitespace()
        .try_fold(words, |rest, wanted| rest.split_first().filter(|(word, _)| *word == wanted).map(|(_, rest)| rest))
}

fn variable_of(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    let is_name =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_follows_links_or_starts_a_program_is_not_read_only() {
        let is_read_only = |line: &str| KNOWN.is_read_only(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert!(is_read_only("grep -rn x") && is_read_only("rg -S x"));
        for line in ["grep -nR x", "grep -rS x", "grep --dere x", "rg -z x", "rg --search-zip x"] {
            assert!(!is_read_only(line), "{line}");
        }
    }
}
