//! Which of a project's settings wait for `pando trust`, and the record of that trust.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, duration, files};
use serde_json::Value;

use crate::Places;
use crate::layer::{Entry, Key, Layer};
use crate::settings::Trust;

/// The settings of a project's config file that take effect only once it is trusted.
#[derive(Debug, Clone)]
pub struct Guarded {
    pub file: PathBuf,
    /// Each with its value, for the person to review. Keys and headers are left out.
    pub settings: Vec<(String, String)>,
    pub trusted: bool,
    record: PathBuf,
    fingerprint: String,
}

impl Guarded {
    /// Moves what needs trust out of `project`, and returns it.
    pub(super) fn split_off(
        project: &mut Layer,
        user: &Layer,
        file: &Path,
        root: &Path,
        places: &Places,
    ) -> (Self, Layer) {
        let held: Layer = project.extract_if(.., |key, entry| needs_trust(entry, user.get(key), root)).collect();
        let values: Vec<_> = held.iter().map(|(key, entry)| (name(key), &entry.value)).collect();
        let fingerprint = blake3::hash(&serde_json::to_vec(&values).unwrap_or_default()).to_string();
        // Not in the data folder, which a project may choose.
        let record = places.config.join("trusted").join(blake3::hash(file.as_os_str().as_encoded_bytes()).to_string());
        let trusted = std::fs::read_to_string(&record).is_ok_and(|text| text.lines().next() == Some(&fingerprint));
        let settings = held.iter().map(|(key, entry)| (name(key), entry.setting.shown(&entry.value)));
        (Self { file: file.to_owned(), settings: settings.collect(), trusted, record, fingerprint }, held)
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

fn needs_trust(entry: &Entry, users: Option<&Entry>, root: &Path) -> bool {
    let users = users.map(|entry| &entry.value);
    if users == Some(&entry.value) {
        return false;
    }
    match entry.setting.trust {
        Trust::Never => false,
        // Emptying the user's own list, such as a server's arguments, is a change too.
        Trust::Always => entry.value != entry.setting.default_value() || users.is_some() && !entry.value.is_boolean(),
        Trust::IfOutsideProject => {
            let paths = entry.value.as_array().map_or(std::slice::from_ref(&entry.value), Vec::as_slice);
            paths.iter().filter_map(Value::as_str).map(Path::new).any(|path| {
                !files::real_path(path).starts_with(root) || entry.setting.key == "Data.Directory" && holds_a_link(path)
            })
        }
        Trust::IfAboveUsers => users.is_some_and(|users| limit(entry, &entry.value) > limit(entry, users)),
        Trust::IfTurnedTo(loose) => users.is_some() && entry.value == loose,
        Trust::IfOtherProvider => users.is_some_and(|users| provider(users) != provider(&entry.value)),
    }
}

/// Pando reads and writes its own files unasked, so a link among them would lead it anywhere.
fn holds_a_link(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(2)).build();
    entries.flatten().any(|entry| entry.depth() > 0 && entry.path_is_symlink())
}

fn limit(entry: &Entry, value: &Value) -> f64 {
    let size = |value: &Value| {
        value.as_f64().or_else(|| Some(duration::parse(value.as_str()?)?.as_secs_f64())).filter(|size| *size > 0.0)
    };
    size(value).or_else(|| size(&entry.setting.default_value())).unwrap_or(f64::INFINITY)
}

fn provider(model: &Value) -> Option<String> {
    Some(model.as_str()?.split('.').next()?.to_lowercase())
}
