//! Decides which of a project's settings need `pando trust`, and records that trust.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, duration, files};
use serde_json::Value;

use crate::Places;
use crate::layer::{FileValue, Key, Layer};
use crate::settings::Trust;

/// The settings of a project's config file that take effect only once it is trusted.
#[derive(Debug, Clone)]
pub struct ProjectTrust {
    pub file: PathBuf,
    /// Each key with its value, for the user to review. Private values are hidden.
    pub settings: Vec<(String, String)>,
    pub trusted: bool,
    record: PathBuf,
    fingerprint: String,
}

impl ProjectTrust {
    /// Moves what needs trust out of `project`, and returns it.
    pub(super) fn split_off(
        project: &mut Layer,
        user: &Layer,
        file: &Path,
        root: &Path,
        places: &Places,
    ) -> (Self, Layer) {
        let restricted: Layer = project.extract_if(.., |key, entry| needs_trust(entry, user.get(key), root)).collect();
        // Users have this hash on disk. Changing the names, their order or the values makes them trust again.
        let values: Vec<_> = restricted.iter().map(|(key, entry)| (name(key), &entry.value)).collect();
        let fingerprint = blake3::hash(&serde_json::to_vec(&values).unwrap_or_default()).to_string();
        // Not in the data folder, which a project may choose.
        let record = places.config.join("trusted").join(blake3::hash(file.as_os_str().as_encoded_bytes()).to_string());
        let trusted = std::fs::read_to_string(&record).is_ok_and(|text| text.lines().next() == Some(&fingerprint));
        let settings = restricted.iter().map(|(key, entry)| (name(key), printable(entry)));
        (Self { file: file.to_owned(), settings: settings.collect(), trusted, record, fingerprint }, restricted)
    }

    /// Trusts these settings until they change.
    pub fn grant(&self) -> Result<()> {
        let record = format!("{}\n{}\n", self.fingerprint, self.file.display());
        files::write_atomically(&self.record, record.as_bytes())
            .map_err(|cause| Error::io("write", &self.record, cause))
    }

    pub fn revoke(&self) -> Result<()> {
        match std::fs::remove_file(&self.record) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", &self.record, cause)),
            _ => Ok(()),
        }
    }
}

fn name((key, name): &Key) -> String {
    key.replace('*', name)
}

fn printable(entry: &FileValue) -> String {
    if entry.setting.is_private { "(hidden)".to_owned() } else { entry.value.to_string() }
}

fn needs_trust(entry: &FileValue, users: Option<&FileValue>, root: &Path) -> bool {
    let users = users.map(|entry| &entry.value);
    if users == Some(&entry.value) {
        return false;
    }
    let is_outside = |path: &Path| !files::real_path(path).starts_with(root);
    match entry.setting.trust {
        Trust::Never => false,
        // Emptying the user's own list, such as a server's arguments, is a change too.
        Trust::Always => entry.value != entry.setting.default || users.is_some() && !entry.value.is_boolean(),
        Trust::IfOutsideProject => paths(&entry.value).any(is_outside),
        Trust::IfOutsideProjectOrHasLinks => paths(&entry.value).any(|path| is_outside(path) || has_links(path)),
        Trust::IfAboveUsers => users.is_some_and(|users| limit(entry, &entry.value) > limit(entry, users)),
        Trust::IfTurnedTo(loose) => users.is_some() && entry.value == loose,
        Trust::IfOtherProvider => users.is_some_and(|users| provider(users) != provider(&entry.value)),
    }
}

fn paths(value: &Value) -> impl Iterator<Item = &Path> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(Path::new)
}

/// Pando reads and writes its data files without asking, so a link among them could expose any file.
fn has_links(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(2)).build();
    entries.flatten().any(|entry| entry.depth() > 0 && entry.path_is_symlink())
}

/// A limit as a number to compare. 0 means the default, and a default of 0 means no limit.
fn limit(entry: &FileValue, value: &Value) -> f64 {
    let size = |value: &Value| {
        value.as_f64().or_else(|| Some(duration::parse(value.as_str()?)?.as_secs_f64())).filter(|size| *size > 0.0)
    };
    size(value).or_else(|| size(&entry.setting.default)).unwrap_or(f64::INFINITY)
}

fn provider(model: &Value) -> Option<String> {
    Some(model.as_str()?.split('.').next()?.to_lowercase())
}
