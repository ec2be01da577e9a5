//! The host's own knowledge of commands, which permissions depend on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use pando_plugin::Flags;
use serde::Deserialize;

pub static LISTS: LazyLock<PermissionLists> =
    LazyLock::new(|| toml::from_str(include_str!("permission_lists.toml")).expect("permission_lists.toml is valid"));

/// `permission_lists.toml` explains each list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PermissionLists {
    versioned: Vec<String>,
    pub(crate) shells: Vec<String>,
    pub(crate) command_flags: Vec<String>,
    pub(crate) setup: Vec<String>,
    pub(crate) quiet: Vec<String>,
    pub(crate) escapes: Vec<String>,
    read_only: BTreeMap<String, Vec<String>>,
    git_config: BTreeMap<String, Vec<String>>,
    pub unnamed_readers: Vec<String>,
    pub safe_to_generalise: BTreeMap<String, String>,
    pub(crate) wrappers: BTreeMap<String, Flags>,
    pub(crate) global_flags: BTreeMap<String, Flags>,
}

impl PermissionLists {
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

    /// False if this is a command whose approval may be generalised, with a flag that is not listed for it, or with a
    /// word that the shell or the tool could turn into one.
    pub fn has_only_known_flags(&self, words: &[String]) -> bool {
        self.safe_to_generalise.iter().all(|(name, flags)| {
            let is_listed = |flag: &str| flags.split_whitespace().any(|known| known == flag);
            let is_bundle = |word: &str| word[1..].chars().all(|c| c.is_ascii_digit() || is_listed(&format!("-{c}")));
            let is_known = |word: &String| match word.split('=').next().unwrap_or(word) {
                _ if word.trim_end_matches('$').contains(['$', '`', '{']) || word.starts_with(['@', '*', '?', '[']) => {
                    false
                }
                flag if flag.starts_with('-') => flag == "--" || is_listed(flag) || is_bundle(word),
                _ => true,
            };
            after_words(words, name).is_none_or(|rest| flags == "*" || rest.iter().all(is_known))
        })
    }

    /// Whether a setting in a repository's config, with its key in lower case, lets no read-only command run anything.
    pub(crate) fn is_harmless_git_setting(&self, full_key: &str, value: &str) -> bool {
        let mut parts = full_key.split('.');
        let (section, key) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
        let is_this = |listed: &String| listed == key || listed.split_once('=') == Some((key, value));
        self.git_config.get(section).is_none_or(|harmless| harmless.iter().any(is_this))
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
}

/// What follows the space-separated `leading` words, if `words` starts with them.
pub fn after_words<'a>(words: &'a [String], leading: &str) -> Option<&'a [String]> {
    leading
        .split_whitespace()
        .try_fold(words, |rest, wanted| rest.split_first().filter(|(word, _)| *word == wanted).map(|(_, rest)| rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_follows_links_or_starts_a_program_is_not_read_only() {
        let is_read_only = |line: &str| LISTS.is_read_only(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert!(is_read_only("grep -rn x") && is_read_only("rg -S x"));
        for line in ["grep -nR x", "grep -rS x", "grep --dere x", "rg -z x", "rg --search-zip x"] {
            assert!(!is_read_only(line), "{line}");
        }
    }

    #[test]
    fn an_approval_covers_no_flag_that_runs_a_program() {
        let is_covered =
            |line: &str| LISTS.has_only_known_flags(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        for line in [
            "git fetch -p origin",
            "cargo test -j4 -p a -- --nocapture",
            "pytest -xq --tb=short a.py::b",
            "go test -run ^A$",
            "git commit -m [x]",
            "make -f x",
        ] {
            assert!(is_covered(line), "{line}");
        }
        let running = [
            "git fetch --upload-pack=x .",
            "git fetch --upl x .",
            "git fetch ${A:---upload-pack=x} .",
            "git fetch {--upload-pack=x,.}",
            "git fetch *",
            "cargo test --config target.x.runner=x",
            "cargo clippy -- -Clinker=x",
            "go test -exec x",
            "go build -toolexec=x",
            "go vet --vettool=x",
            "mypy --python-executable x",
            "mypy @flags.txt",
            "npm test --script-shell=x",
            "pytest -p x",
            "pytest -qpx",
        ];
        running.iter().for_each(|line| assert!(!is_covered(line), "{line}"));
    }
}
