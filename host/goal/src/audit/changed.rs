//! The files that a goal changed, sorted into code, tests and harness, and the trees that can be made of their versions.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use pando_workspace::journal::{FileContent, Journal};

use crate::check_rules::CheckRules;
use crate::evidence::Evidence;

const LARGEST_SCRIPT: u64 = 1 << 20;

pub(super) struct ChangedFile {
    pub path: String,
    /// Its versions, or `None` where it is not there.
    pub start: Option<String>,
    pub now: Option<String>,
    pub side: Side,
    /// It holds code too, and both changed: the old tests in the new code, and the new tests in the old.
    mixed: Option<[Option<FileContent>; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Side {
    Code,
    Test,
    Harness,
    /// Ignored by git, or installed: no other checkout has this change.
    Ignored,
}

/// Which version of a changed file a tree has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pick {
    Now,
    Start,
    OldTestsInNewCode,
    NewTestsInOldCode,
}

/// Blocks.
pub(super) fn changed_files(evidence: &Evidence, journal: &Journal, rules: &CheckRules) -> Vec<ChangedFile> {
    let paths: Vec<_> = evidence.changed().map(|(path, _)| PathBuf::from(path)).collect();
    let ignored = journal.ignored_among(&paths);
    let sort = |(path, _): (&str, _)| {
        let (start, now) = evidence.versions(path)?.clone();
        let side = if rules.says(|facts| &facts.installed_paths, path) {
            Side::Ignored
        } else if rules.says(|facts| &facts.harness_paths, path) {
            Side::Harness
        } else if rules.is_test_path(path) {
            Side::Test
        } else if ignored.contains(&PathBuf::from(path)) {
            Side::Ignored
        } else {
            Side::Code
        };
        let mut file = ChangedFile { path: path.to_owned(), start, now, side, mixed: None };
        if side == Side::Test && file.is_only_named_like_a_test(journal, rules) {
            file.side = Side::Code;
        }
        if file.side == Side::Code {
            file.find_tests_in_code(journal, rules);
        }
        Some(file)
    };
    evidence.changed().filter_map(sort).collect()
}

impl ChangedFile {
    /// As `blood_test.py` may be.
    fn is_only_named_like_a_test(&self, journal: &Journal, rules: &CheckRules) -> bool {
        let has_no_test = |pick| {
            let content = self.content(pick, journal).ok().flatten();
            content.is_some_and(|it| !rules.says(|facts| &facts.test_words, &String::from_utf8_lossy(&it.bytes)))
        };
        let folder = Path::new(&self.path).parent().unwrap_or(Path::new(""));
        rules.says(|facts| &facts.source_paths, &self.path)
            && !rules.is_test_path(&format!("{}/", folder.display()))
            && has_no_test(Pick::Start)
    }

    fn find_tests_in_code(&mut self, journal: &Journal, rules: &CheckRules) -> Option<()> {
        let part =
            rules.facts.iter().flat_map(|facts| &facts.test_parts).find(|part| part.path.is_match(&self.path))?;
        let (start, now) = (self.content(Pick::Start, journal).ok()?, self.content(Pick::Now, journal).ok()?);
        let [old, new] = [&start, &now].map(|content| str::from_utf8(content.as_ref().map_or(&[], |it| &it.bytes)));
        let (old, new, pattern) = (old.ok()?, new.ok()?, part.pattern.compiled().ok()?);
        let (old_parts, new_parts) = (pattern.ranges(old), pattern.ranges(new));
        let with_old_tests = with_parts(new, &new_parts, old, &old_parts);
        if with_old_tests == new {
            return None;
        }
        self.side = if part.is_harness { Side::Harness } else { Side::Test };
        // A part cannot be added to the end of every format, so such a config is swapped whole.
        if with_old_tests.trim_end() != old.trim_end() && (!part.is_harness || old_parts.len() == new_parts.len()) {
            let with_new_tests = with_parts(old, &old_parts, new, &new_parts);
            let replaced = |content: &Option<FileContent>, text: String| {
                content.as_ref().map(|content| FileContent { bytes: text.into_bytes(), mode: content.mode })
            };
            self.mixed = Some([replaced(&now, with_old_tests), replaced(&start, with_new_tests)]);
        }
        None
    }

    /// Another kind of script that a check runs may be the very program that is being worked on.
    pub(super) fn is_shell_script(&self, root: &Path) -> bool {
        let has_shebang = || {
            let text = files::read_text(&root.join(&self.path), LARGEST_SCRIPT).unwrap_or_default();
            text.lines().next().is_some_and(|first| first.starts_with("#!") && first.ends_with("sh"))
        };
        self.path.ends_with(".sh") || Path::new(&self.path).extension().is_none() && has_shebang()
    }

    pub(super) fn has_code(&self) -> bool {
        self.side == Side::Code || self.mixed.is_some()
    }

    pub(super) fn with_old_tests(&self) -> Pick {
        if self.mixed.is_some() { Pick::OldTestsInNewCode } else { Pick::Start }
    }

    pub(super) fn with_old_code(&self) -> Pick {
        match self.side {
            _ if self.mixed.is_some() => Pick::NewTestsInOldCode,
            Side::Code => Pick::Start,
            _ => Pick::Now,
        }
    }

    /// `None` if the file is not there in that version.
    pub(super) fn content(&self, pick: Pick, journal: &Journal) -> Result<Option<FileContent>> {
        let version = match (pick, &self.mixed) {
            (Pick::OldTestsInNewCode, Some([content, _])) | (Pick::NewTestsInOldCode, Some([_, content])) => {
                return Ok(content.clone());
            }
            (Pick::Now, _) => &self.now,
            _ => &self.start,
        };
        let lost = || Error::not_found(format!("no copy of {} was kept", self.path));
        version.as_deref().map(|version| journal.content_of(version)?.ok_or_else(lost)).transpose()
    }
}

/// `text` with each of its parts replaced by the one that `other` has in that place. Any more of those go at the end.
fn with_parts(text: &str, parts: &[Range<usize>], other: &str, other_parts: &[Range<usize>]) -> String {
    let (mut result, mut at, mut others) = (String::new(), 0, other_parts.iter().map(|part| &other[part.clone()]));
    for part in parts {
        result += &text[at..part.start];
        result += others.next().unwrap_or_default();
        at = part.end;
    }
    result += &text[at..];
    others.fold(result, |result, part| result + "\n" + part)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parts(text: &str) -> Vec<Range<usize>> {
        pando_base::text::pattern(r"\[\w*\]").find_iter(text).map(|found| found.range()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(17), ..ProptestConfig::default() })]

        #[test]
        fn a_swap_has_the_code_of_one_file_and_the_tests_of_the_other(one in r"([a-cé ]{0,4}(\[[x-z]{0,3}\])?){0,4}", other in r"([a-cé ]{0,4}(\[[x-z]{0,3}\])?){0,4}") {
            let swapped = with_parts(&one, &parts(&one), &other, &parts(&other));
            let tests = |text: &str| parts(text).into_iter().map(|part| text[part].to_owned()).collect::<Vec<_>>();
            let code = |text: &str| text.replace(['[', ']', 'x', 'y', 'z', '\n'], "");
            prop_assert_eq!((code(&swapped), tests(&swapped)), (code(&one), tests(&other)));
        }
    }
}
