//! One file's change, in the form that `git apply` takes.

use pando_base::text;
use pando_workspace::{SYMLINK, Version};

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// Each line of a binary patch starts with the letter for its count of bytes.
const COUNTS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// What a patch holds of a file that is not UTF-8 text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binaries {
    Named,
    Whole,
}

/// A file before or after the change.
pub(crate) struct Side<'a> {
    /// `None` if there is no such file.
    pub version: Option<&'a Version>,
    /// `None` if no copy was kept.
    pub bytes: Option<Vec<u8>>,
}

impl Side<'_> {
    fn mode(&self) -> Option<u32> {
        self.version.map(|version| match version.mode {
            SYMLINK => SYMLINK,
            mode if mode & 0o100 == 0 => 0o100_644,
            _ => 0o100_755,
        })
    }

    fn name(&self, prefix: &str, path: &str) -> String {
        self.version.map_or_else(|| "/dev/null".to_owned(), |_| format!("{prefix}/{path}"))
    }

    fn text(&self) -> Option<&str> {
        std::str::from_utf8(self.bytes.as_ref()?).ok().filter(|text| !text.contains('\0'))
    }

    fn object_id(&self, bytes: &[u8]) -> String {
        let object = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
        self.version.map_or_else(|| "0".repeat(40), |_| sha1_smol::Sha1::from(object).digest().to_string())
    }
}

pub(crate) fn of_file(path: &str, old: &Side, new: &Side, binaries: Binaries) -> String {
    let modes = match (old.mode(), new.mode()) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    let (old_name, new_name) = (old.name("a", path), new.name("b", path));
    let content = match (old.text().zip(new.text()), old.bytes.as_ref().zip(new.bytes.as_ref())) {
        (Some((old, new)), _) => text::named_diff([&old_name, &new_name], old, new),
        (None, Some((before, after))) if binaries == Binaries::Whole => {
            let (old_id, new_id) = (old.object_id(before), new.object_id(after));
            format!("index {old_id}..{new_id}\nGIT binary patch\n{}{}", literal(after), literal(before))
        }
        _ => format!("Binary files {old_name} and {new_name} differ\n"),
    };
    format!("diff --git a/{path} b/{path}\n{modes}{content}")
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
