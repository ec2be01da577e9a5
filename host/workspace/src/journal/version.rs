//! What a path holds at one moment.

use std::fmt;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

pub(super) const SYMLINK: u32 = 0o120_000;
pub(super) const FOLDER: u32 = 0o040_000;
pub(super) const PERMISSIONS: u32 = 0o7777;

/// A file, a symlink or a folder. Two are equal if their content and mode are.
#[derive(Debug, Clone, Copy, Eq)]
pub struct Version {
    /// Of a file's bytes, or of a symlink's target.
    pub(super) hash: u128,
    /// A file's permission bits, a folder's with `FOLDER`, or `SYMLINK`.
    pub(super) mode: u32,
    /// The inode of a file that has other names, else 0.
    pub(super) link: u64,
}

impl Version {
    /// A file that was there unseen: ignored, or outside the tree.
    pub(super) const UNKNOWN: Self = Self { hash: u128::MAX, mode: 0, link: 0 };

    pub(super) fn of_bytes(bytes: &[u8], mode: u32) -> Self {
        Self { hash: u128::from_str_radix(&pando_base::hash(bytes), 16).unwrap_or_default(), mode, link: 0 }
    }

    pub(super) fn of_folder(permissions: u32) -> Self {
        Self { hash: 0, mode: FOLDER | permissions & PERMISSIONS, link: 0 }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self {
            hash: u128::from_str_radix(words.next()?, 16).ok()?,
            mode: u32::from_str_radix(words.next()?, 8).ok()?,
            link: words.next().map_or(Ok(0), str::parse).ok()?,
        })
    }

    pub(super) fn hash(&self) -> String {
        format!("{:032x}", self.hash)
    }

    pub fn is_folder(&self) -> bool {
        self.mode & !PERMISSIONS == FOLDER
    }

    pub(super) fn is_symlink(&self) -> bool {
        self.mode == SYMLINK
    }

    pub(super) fn is_file(&self) -> bool {
        self.mode <= PERMISSIONS
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileContent {
    pub bytes: Vec<u8>,
    /// `None` for a symlink, whose bytes are its target.
    pub mode: Option<u32>,
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.mode) == (other.hash, other.mode)
    }
}

/// The hash and the mode. Goals have this form in their stored evidence.
impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x} {:o}", self.hash, self.mode)
    }
}

impl ToSql for Version {
    fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
        if self.link == 0 { self.to_string() } else { format!("{self} {}", self.link) }.to_sql(assign)
    }
}

impl FromSql for Version {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::parse(value.as_str()?).ok_or(FromSqlError::InvalidType)
    }
}
