//! Which files make up a ledger, or many.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};

const OWN_NAMES: [&str; 3] = ["ledger.jsonl", "unfiltered.jsonl", "usage.jsonl"];

/// A file's name, less the number that rotation gave it.
fn first_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('.')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(&*name, |(first, _)| first)
        .to_owned()
}

fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    match folder.read_dir() {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.path()).collect()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Error::io("read", folder, cause)),
    }
}

pub(super) fn own_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = listing(folder)?;
    paths.retain(|path| OWN_NAMES.contains(&first_name(path).as_str()));
    paths.sort();
    Ok(paths)
}

/// A file stands for itself and its rotated parts, and a folder for each `.jsonl` below it. None counts twice.
pub fn files_at(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = BTreeSet::new();
    for path in paths {
        let own: Vec<_> = if path.metadata().map_err(|cause| Error::io("read", path, cause))?.is_dir() {
            let entries = ignore::WalkBuilder::new(path).standard_filters(false).build();
            let entries = entries.collect::<Result<Vec<_>, _>>().map_err(|cause| Error::io("read", path, cause))?;
            let is_ledger = |file: &PathBuf| first_name(file).to_lowercase().ends_with(".jsonl") && file.is_file();
            entries.into_iter().map(ignore::DirEntry::into_path).filter(is_ledger).collect()
        } else {
            let is_a_part = |other: &PathBuf| path.file_name().is_some_and(|name| *name == *first_name(other));
            listing(&path.with_file_name(""))
                .unwrap_or_default()
                .into_iter()
                .filter(is_a_part)
                .chain([path.clone()])
                .collect()
        };
        if own.is_empty() {
            return Err(Error::not_found(format!(
                "there is no ledger below {}; a ledger's name ends in .jsonl",
                path.display()
            )));
        }
        found.extend(own.iter().map(|file| files::real_path(file)));
    }
    Ok(found.into_iter().collect())
}
