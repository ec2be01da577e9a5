//! Finds the folders in a git index. `man gitformat-index` describes the file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const STAT_BYTES: usize = 40;
const MODE_OFFSET: usize = 24;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0xfff;
/// The extension that ends an index, and the checksum after it.
const LONGEST_END: usize = 76;

pub(super) enum Folder {
    Submodule(PathBuf),
    /// One entry that stands for all below it, which may include submodules.
    Sparse(PathBuf),
}

/// `None` if the index is damaged, of an unknown version, or may keep some of its entries elsewhere.
pub(super) fn folders(mut index: &[u8], hash_bytes: usize) -> Option<Vec<Folder>> {
    if index.is_empty() {
        return Some(Vec::new());
    }
    // This last extension tells git where to find entries and other extensions, which may not be where we find them.
    if index[index.len().saturating_sub(LONGEST_END)..].windows(4).any(|name| name == b"EOIE") {
        return None;
    }
    let rest = &mut index;
    let (signature, version, count) = (rest.split_off(..4)?, number(rest)?, number(rest)?);
    if signature != b"DIRC" || !(2..=4).contains(&version) {
        return None;
    }
    let (mut name, mut folders) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let start = rest.len();
        let mode = number(&mut rest.split_off(..STAT_BYTES + hash_bytes)?.get(MODE_OFFSET..)?)?;
        let flags = u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?);
        rest.split_off(..if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 })?;
        // Version 4 writes only how a name differs from the one before.
        name.truncate(if version == 4 { name.len().checked_sub(varint(rest)?)? } else { 0 });
        name.extend_from_slice(rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
        // Git goes by the stated length, so it would read other entries than we do. It refuses longer paths anyway.
        if name.len() != usize::from(flags & NAME_LENGTH) || flags & NAME_LENGTH == NAME_LENGTH {
            return None;
        }
        match mode & 0o170_000 {
            0o160_000 => folders.push(Folder::Submodule(OsStr::from_bytes(&name).into())),
            0o040_000 => folders.push(Folder::Sparse(OsStr::from_bytes(&name).into())),
            _ => {}
        }
    }
    while rest.len() > hash_bytes {
        let (extension, length) = (rest.split_off(..4)?, number(rest)?);
        rest.split_off(..length as usize).filter(|_| extension != b"link")?;
    }
    Some(folders)
}

fn number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
