//! Where Copilot's token comes from, and where a login keeps it.

use std::io::{self, Write};
use std::path::PathBuf;

use pando_core::config::Places;
use pando_core::{Error, Result, files};
use serde::{Deserialize, Serialize};

const LARGEST_FILE: u64 = 64 << 10;

pub(crate) struct Credential {
    pub token: String,
    pub base_url: Option<String>,
    /// It is meant for `gh` and other tools, and says nothing of a wish for Copilot.
    pub is_shared: bool,
    origin: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub token: String,
    /// Copilot's, for a login to GitHub Enterprise.
    pub base_url: Option<String>,
}

/// Not in the configured data folder, which may be inside a project.
fn file(places: &Places) -> PathBuf {
    places.data.join("auth/copilot.json")
}

pub(crate) fn credential(places: &Places) -> Option<Credential> {
    let variable = |name: &str, is_shared| {
        Some(Credential { token: places.variable(name)?.into(), base_url: None, is_shared, origin: name.into() })
    };
    let stored = || {
        let file = file(places);
        let Stored { token, base_url } = serde_json::from_slice(&files::read(&file, LARGEST_FILE).ok()?).ok()?;
        Some(Credential { token, base_url, is_shared: false, origin: file.display().to_string() })
    };
    let shared = || ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find_map(|name| variable(name, true));
    variable("COPILOT_GITHUB_TOKEN", false).or_else(stored).or_else(shared)
}

/// The variable or file that holds the token, unless a config file gives one.
pub fn token_origin(places: &Places) -> Option<String> {
    credential(places).map(|credential| credential.origin)
}

pub(super) fn store(places: &Places, stored: &Stored) -> Result<PathBuf> {
    let file = file(places);
    let write = || -> io::Result<()> {
        let folder = file.parent().unwrap_or(&places.data);
        files::create_private_folder(folder)?;
        // Only its owner can read a temporary file, from the moment that it exists.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(stored)?)?;
        draft.persist(&file)?;
        Ok(())
    };
    write().map_err(|cause| Error::io("write", &file, cause))?;
    Ok(file)
}

/// Deletes the stored token. Says whether there was one.
pub fn log_out(places: &Places) -> Result<bool> {
    match std::fs::remove_file(file(places)) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(Error::io("delete", &file(places), cause)),
    }
}
