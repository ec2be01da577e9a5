//! File access that cannot hang on a device, tear a file, or be fooled by a symlink.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result, encoding, platform};

/// The umask applies to this mode, as it does to any new file.
const NEW_FILE: u32 = 0o666;
const MOST_SYMLINKS: usize = 40;
const LARGEST_REWRITTEN: u64 = 1 << 20;

/// Reads a regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let size = regular_size(path)?;
    if size > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it has {size} bytes, and the limit is {limit}"),
        ));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The size of a regular file. Anything else is an error, as opening a FIFO or a device may never return.
pub fn regular_size(path: &Path) -> io::Result<u64> {
    let metadata = fs::metadata(path)?;
    match metadata.is_file() {
        true => Ok(metadata.len()),
        false if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

/// Reads one of Pando's own files, such as a config or a plugin, with LF line ends.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read(path, limit).map_err(|cause| Error::io("read", path, cause))?;
    let decoded =
        encoding::decode_own(&bytes).ok_or_else(|| Error::io("read", path, "it is not text; save it as UTF-8"))?;
    Ok(encoding::with_lf(&decoded.text))
}

/// Changes a file that a person wrote, or creates it, and keeps its encoding and line ends. `change` gets
/// and gives text with LF line ends. The result is what the file held before.
pub fn rewrite_text(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<Option<Vec<u8>>> {
    let cannot = |cause: &dyn std::fmt::Display| Error::io("change", path, cause);
    let before = match read(path, LARGEST_REWRITTEN) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        bytes => Some(bytes.map_err(|cause| cannot(&cause))?),
    };
    let bytes = before.as_deref().unwrap_or_default();
    let old = encoding::decode_own(bytes).ok_or_else(|| cannot(&"it is not text; save it as UTF-8"))?;
    let plain = encoding::with_lf(&old.text);
    let new = change(&plain)?;
    if new == plain {
        return Ok(before);
    }
    if path.metadata().is_ok_and(|stat| stat.permissions().readonly()) {
        return Err(cannot(&"it is read-only"));
    }
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| old.text.contains(end));
    let new = new.replace('\n', line_end.unwrap_or("\n"));
    let new = old.charset.encode(&new).filter(|_| old.round_trips(bytes));
    let new = new.ok_or_else(|| cannot(&"its encoding cannot hold the change; save it as UTF-8"))?;
    // A new file may be about to hold a key.
    let created = if before.is_some() { Ok(()) } else { open_private(path).map(drop) };
    created.and_then(|()| write_atomically(path, &new)).map_err(|cause| cannot(&cause))?;
    Ok(before)
}

/// Replaces a file in one step, through symlinks, keeping its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = real_path(path);
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let fill = |mut draft: &File| {
        if let Ok(old) = fs::metadata(&path) {
            // Only root may give a file away; anyone else already owns what they can replace.
            let _ = std::os::unix::fs::fchown(draft, Some(old.uid()), Some(old.gid()));
            draft.set_permissions(old.permissions())?;
        }
        draft.write_all(bytes)
    };
    let mut names = tempfile::Builder::new();
    names.prefix(".pando-");
    // A draft that gets its name once it is whole leaves no litter if Pando is killed.
    let late = platform::nameless_file(folder, NEW_FILE)
        .and_then(|draft| fill(&draft).and_then(|()| names.make_in(folder, |name| platform::name_file(&draft, name))));
    let draft = late.map(NamedTempFile::into_temp_path).or_else(|_| {
        let draft = names.permissions(Permissions::from_mode(NEW_FILE)).tempfile_in(folder)?;
        fill(draft.as_file()).map(|()| draft.into_temp_path())
    })?;
    Ok(draft.persist(&path)?)
}

/// Replaces a file's content under all of its names. A file with hard links can only be written in place, which is
/// not atomic, so a write that fails is taken back.
pub fn write_keeping_links(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !fs::metadata(path).is_ok_and(|stat| stat.is_file() && stat.nlink() > 1) {
        return write_atomically(path, bytes);
    }
    let (before, file) = (fs::read(path)?, OpenOptions::new().write(true).open(path)?);
    // Cutting it last keeps the old blocks, so that taking the write back needs no free space.
    let overwrite = |bytes: &[u8]| file.write_all_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64));
    overwrite(bytes).or_else(|cause| overwrite(&before).and(Err(cause)))
}

/// Creates a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file of Pando's own for appending, and creates it for its owner alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        create_private_folder(folder)?;
    }
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)
}

/// Replaces a file in one step with one that only its owner can read, from the moment that it exists.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

/// Says whether there was such a file.
pub fn remove_if_present(path: &Path) -> Result<bool> {
    match std::fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(Error::io("delete", path, cause)),
    }
}

/// Where an absolute path leads once symlinks and `..` are resolved, whether or not it exists yet.
pub fn real_path(path: &Path) -> PathBuf {
    fn walk(mut real: PathBuf, rest: &Path, links_left: &mut usize) -> PathBuf {
        for component in rest.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => match fs::read_link(real.join(name)) {
                    Ok(target) if *links_left > 0 => {
                        *links_left -= 1;
                        real = walk(real, &target, links_left);
                    }
                    _ => real.push(name),
                },
                root => real.push(root),
            }
        }
        real
    }
    walk(PathBuf::new(), path, &mut { MOST_SYMLINKS })
}

/// A path as a person typed it: `~` is the home folder, and a relative one starts from `base`.
pub fn expand(path: &str, base: &Path, home: Option<&Path>) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

/// `path` as seen from `base` if it lies below it, and whole otherwise.
pub fn shown(path: &Path, base: &Path) -> String {
    match path.strip_prefix(base) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".to_owned(),
        Ok(rest) => rest.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn real_path_follows_dangling_links_and_survives_loops() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("project")).unwrap();
        symlink("../outside/new", root.join("project/link")).unwrap();
        symlink("loop", root.join("project/loop")).unwrap();
        assert_eq!(real_path(&root.join("project/link/../file")), root.join("outside/file"));
        assert_eq!(real_path(&root.join("project/loop")), root.join("project/loop"));
    }

    #[test]
    fn an_atomic_write_keeps_the_mode_and_the_link() {
        let folder = tempfile::tempdir().unwrap();
        let (script, link) = (folder.path().join("run.sh"), folder.path().join("link"));
        fs::write(&script, "old").unwrap();
        fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
        symlink(&script, &link).unwrap();
        write_atomically(&link, b"new").unwrap();
        assert_eq!(fs::read(&script).unwrap(), b"new");
        assert_eq!(fs::metadata(&script).unwrap().permissions().mode() & 0o777, 0o751);
        assert!(link.is_symlink());
    }
}
