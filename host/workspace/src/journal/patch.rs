//! The agent's changes, in the form that `git apply` takes.

use std::path::{Path, PathBuf};

use pando_base::{Result, encoding, text};

use super::merge::Merged;
use super::store::bytes;
use super::version::SYMLINK;
use super::{Change, Journal, Scope, Selection, Version};

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// Each line of a binary patch starts with the letter for its count of bytes.
const COUNTS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// What a patch holds of a file that is not UTF-8 text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binaries {
    Named,
    Whole,
    /// For reading only: text in another encoding is shown as text.
    Decoded,
}

pub struct FileDiff {
    pub path: PathBuf,
    pub patch: String,
    /// How many lines were added and removed. `None` unless it is text.
    pub lines: Option<(usize, usize)>,
    /// The patch lacks its content.
    pub is_only_named: bool,
}

impl Journal {
    /// Holds nothing that somebody else changed, even in the same file.
    pub fn diff(&self, scope: Scope, selection: &Selection, binaries: Binaries) -> Result<Vec<FileDiff>> {
        self.recover();
        let mut diffs = Vec::new();
        for (path, changes) in self.history(scope, selection)?.changes {
            for Change { before, after, .. } in self.joined(changes)? {
                let [before, after] = [before, after].map(|version| version.filter(|version| !version.is_folder()));
                // Git has no change from a file to a link.
                let sides = match before.zip(after).is_some_and(|(old, new)| old.is_symlink() != new.is_symlink()) {
                    true => vec![(before, None), (None, after)],
                    false => vec![(before, after)],
                };
                for (before, after) in sides {
                    diffs.extend(of_file(&path, &self.side(before)?, &self.side(after)?, binaries));
                }
            }
        }
        Ok(diffs)
    }

    /// A path's changes as one, as if those of somebody else's between them had come first. Where they overlap, they
    /// stay apart.
    fn joined(&self, changes: Vec<Change>) -> Result<Vec<Change>> {
        let mut joined: Vec<Change> = Vec::new();
        for earlier in changes.into_iter().rev() {
            if let Some(later) = joined.last_mut()
                && let Merged::Clean(before) = self.merge(later.before, &earlier.reversed())?
            {
                later.before = before;
            } else {
                joined.push(earlier);
            }
        }
        joined.reverse();
        Ok(joined)
    }

    fn side(&self, version: Option<Version>) -> Result<Side> {
        Ok(Side { version, bytes: version.map_or(Ok(Some(Vec::new())), |version| self.copy_of(&version.hash()))? })
    }
}

/// A file before or after the change.
struct Side {
    /// `None` if there is no such file.
    version: Option<Version>,
    /// `None` if no copy was kept.
    bytes: Option<Vec<u8>>,
}

impl Side {
    fn mode(&self) -> Option<u32> {
        self.version.map(|version| match version.mode {
            SYMLINK => SYMLINK,
            mode if mode & 0o100 == 0 => 0o100_644,
            _ => 0o100_755,
        })
    }

    fn name(&self, prefix: &str, path: &Path) -> String {
        self.version.map_or_else(|| "/dev/null".to_owned(), |_| quoted(prefix, path))
    }

    fn text(&self, binaries: Binaries) -> Option<String> {
        let bytes = self.bytes.as_ref()?;
        let plain = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map(str::to_owned);
        plain.or_else(|| Some(encoding::decode(bytes).filter(|_| binaries == Binaries::Decoded)?.text))
    }

    fn object_id(&self, bytes: &[u8]) -> String {
        let object = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
        self.version.map_or_else(|| "0".repeat(40), |_| sha1_smol::Sha1::from(object).digest().to_string())
    }
}

/// `None` if git sees no change.
fn of_file(path: &Path, old: &Side, new: &Side, binaries: Binaries) -> Option<FileDiff> {
    let is_same_content = old.version.map(|version| version.hash) == new.version.map(|version| version.hash);
    let modes = match (old.mode(), new.mode()) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ if is_same_content => return None,
        _ => String::new(),
    };
    let (old_name, new_name) = (old.name("a/", path), new.name("b/", path));
    let (mut lines, mut is_only_named) = (None, false);
    let content = match (old.text(binaries).zip(new.text(binaries)), old.bytes.as_ref().zip(new.bytes.as_ref())) {
        _ if is_same_content => {
            lines = Some((0, 0));
            String::new()
        }
        (Some((old, new)), _) => {
            let patch = text::named_diff([&old_name, &new_name], &old, &new);
            let count = |sign| patch.split('\n').skip(2).filter(|line| line.starts_with(sign)).count();
            lines = Some((count('+'), count('-')));
            patch
        }
        (None, Some((before, after))) if binaries == Binaries::Whole => {
            let (old_id, new_id) = (old.object_id(before), new.object_id(after));
            format!("index {old_id}..{new_id}\nGIT binary patch\n{}{}", literal(after), literal(before))
        }
        _ => {
            is_only_named = true;
            format!("Binary files {old_name} and {new_name} differ\n")
        }
    };
    let patch = format!("diff --git {} {}\n{modes}{content}", quoted("a/", path), quoted("b/", path));
    Some(FileDiff { path: path.to_owned(), patch, lines, is_only_named })
}

/// A name as git writes it: in quotes and with octal escapes, unless it is plain text.
pub fn quoted(prefix: &str, path: &Path) -> String {
    match path.to_str().filter(|name| !name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'))) {
        Some(name) => format!("{prefix}{name}"),
        None => {
            let escape = |byte: &u8| match byte {
                b'"' | b'\\' => format!("\\{}", char::from(*byte)),
                b' '..=b'~' => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{prefix}{}\"", bytes(path).iter().map(escape).collect::<String>())
        }
    }
}

fn literal(bytes: &[u8]) -> String {
    let mut hunk = format!("literal {}\n", bytes.len());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6).chunks(COUNTS.len()) {
        hunk.push(COUNTS[line.len() - 1].into());
        for group in line.chunks(4) {
            let number = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            hunk.extend((0..5).rev().map(|place| char::from(BASE85[(number / 85u32.pow(place) % 85) as usize])));
        }
        hunk.push('\n');
    }
    hunk + "\n"
}
