//! Decides which of a project's settings need `pando trust`, and records that trust.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, duration, files};
use serde_json::Value;

use crate::layer::{ACCOUNTS, FileValue, Key, Layer};
use crate::places::TRUST_RECORDS;
use crate::settings::Trust;
use crate::{Places, agent_mark, data_folder};

/// Starts the line of a trust record that holds the later fingerprint. The first release wrote no such line.
const LATER_PREFIX: &str = "later ";

/// The settings of a project's config file that take effect only once it is trusted.
#[derive(Debug, Clone)]
pub struct ProjectTrust {
    pub file: PathBuf,
    /// Each key with its value, for the user to review. Private values are hidden.
    pub settings: Vec<(String, String)>,
    pub trusted: bool,
    /// The project's data folder, if it holds a database that may have come with the project.
    pub(super) foreign_data: Option<PathBuf>,
    places: Places,
    /// Of the settings that have needed trust since the first release.
    fingerprint: String,
    /// Of the settings that came to need trust later. It is apart so that earlier records stay valid.
    later_fingerprint: String,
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
        let mut restricted: Layer =
            project.extract_if(.., |key, entry| needs_trust(entry, user.get(key), root)).collect();
        let later: Layer = project.extract_if(.., |key, entry| came_to_need_trust(key, entry, user)).collect();
        let (fingerprint, later_fingerprint) = (fingerprint_of(&restricted), fingerprint_of(&later));

        // The fingerprint has the data folder either way, so that what becomes of its files cannot end the trust.
        let mut foreign_data = None;
        for (key, entry) in later {
            let folder = paths(&entry.value).next().filter(|_| entry.setting.trust == Trust::IfUnsafeDataFolder);
            match folder {
                Some(folder) if data_folder::claim(folder, root, places) => project.insert(key, entry),
                _ => {
                    foreign_data = foreign_data.or(folder.map(Path::to_owned));
                    restricted.insert(key, entry)
                }
            };
        }

        let record = std::fs::read_to_string(places.record(TRUST_RECORDS, file)).unwrap_or_default();
        let later_on_record = record.lines().find_map(|line| line.strip_prefix(LATER_PREFIX));
        let trusted = record.lines().next() == Some(&fingerprint)
            && later_on_record.is_none_or(|recorded| recorded == later_fingerprint);
        // An earlier release's record covers what the file says now, and nothing that it gains later.
        if trusted && later_on_record.is_none() {
            let completed = format!("{}\n{LATER_PREFIX}{later_fingerprint}\n", record.trim_end());
            // If this fails, it is tried again next time.
            let _ = files::write_atomically(&places.record(TRUST_RECORDS, file), completed.as_bytes());
        }
        let settings = restricted.iter().map(|(key, entry)| (name(key), printable(entry))).collect();
        let (file, places) = (file.to_owned(), places.clone());
        (Self { file, settings, trusted, foreign_data, places, fingerprint, later_fingerprint }, restricted)
    }

    /// Trusts these settings until they change. Fails in a process that an agent started.
    pub fn grant(&self) -> Result<()> {
        let record =
            format!("{}\n{}\n{LATER_PREFIX}{}\n", self.fingerprint, self.file.display(), self.later_fingerprint);
        write_record(&self.places, &self.file, &record)
    }

    pub fn revoke(&self) -> Result<()> {
        remove_record(&self.places, &self.file)
    }
}

/// Records trust in `file`. Fails in a process that an agent started.
pub(super) fn write_record(places: &Places, file: &Path, record: &str) -> Result<()> {
    if agent_mark::is_set(places) {
        return Err(Error::denied(format!(
            "a command that pando started cannot trust {}; a person must run `pando trust` in their own terminal",
            file.display()
        )));
    }
    let path = places.record(TRUST_RECORDS, file);
    files::write_atomically(&path, record.as_bytes()).map_err(|cause| Error::io("write", &path, cause))
}

pub(super) fn remove_record(places: &Places, file: &Path) -> Result<()> {
    let path = places.record(TRUST_RECORDS, file);
    match std::fs::remove_file(&path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", &path, cause)),
        _ => Ok(()),
    }
}

/// Appends the user's items to an untrusted project's lists, where replacing them would hide a plugin or a file.
pub(super) fn keep_users_items(project: &mut Layer, user: &Layer) {
    for (key, entry) in project.iter_mut().filter(|(_, entry)| entry.setting.keeps_users) {
        let Some(users) = user.get(key) else { continue };
        if let (Value::Array(own), Value::Array(items)) = (&mut entry.value, &users.value) {
            let missing: Vec<_> = items.iter().filter(|item| !own.contains(item)).cloned().collect();
            own.extend(missing);
            entry.user_location = Some(users.location());
        }
    }
}

/// The ids of the accounts that these settings turn off.
pub(super) fn disabled_accounts(settings: &Layer) -> Vec<String> {
    let disables = |entry: &FileValue| entry.setting.trust == Trust::IfChangesAccounts && entry.value == true;
    settings.iter().filter(|(_, entry)| disables(entry)).map(|((_, id), _)| id.clone()).collect()
}

/// Users have this hash on disk. Changing the names, their order or the values makes them trust again.
fn fingerprint_of(settings: &Layer) -> String {
    let values: Vec<_> = settings.iter().map(|(key, entry)| (name(key), &entry.value)).collect();
    blake3::hash(&serde_json::to_vec(&values).unwrap_or_default()).to_string()
}

fn name((key, name): &Key) -> String {
    key.replace('*', name)
}

fn printable(entry: &FileValue) -> String {
    if entry.setting.is_private { "(hidden)".to_owned() } else { entry.value.to_string() }
}

/// What this says of a released setting must not change, as it decides the fingerprint. Extend `came_to_need_trust`.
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
        Trust::IfUnsafeDataFolder => paths(&entry.value).any(|path| is_outside(path) || has_links(path)),
        Trust::IfAboveUsers => users.is_some_and(|users| limit(entry, &entry.value) > limit(entry, users)),
        Trust::IfTurnedTo(loose) => users.is_some() && entry.value == loose,
        Trust::IfChangesAccounts => users.is_some() && entry.value == false,
        Trust::IfOtherProvider => users.is_some_and(|users| provider(users) != provider(&entry.value)),
    }
}

/// For the values that `needs_trust` lets through.
fn came_to_need_trust(key: &Key, entry: &FileValue, user: &Layer) -> bool {
    if user.get(key).is_some_and(|users| users.value == entry.value) {
        return false;
    }
    match key.0.split_once('*') {
        // Any value creates its account, which takes the place of one with that name, and gets that type's variables.
        Some((table, _)) if [ACCOUNTS, "Providers"].contains(&table.trim_end_matches('.')) => {
            let is_users_account = user.keys().any(|(other, name)| other.starts_with(table) && *name == key.1);
            !is_users_account || entry.value == true
        }
        _ => entry.setting.trust == Trust::IfUnsafeDataFolder,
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
