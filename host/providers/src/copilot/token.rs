//! Where Copilot's token comes from, and where a login keeps it.

use std::path::PathBuf;

use pando_base::{Error, Result, files};
use pando_config::Places;
use serde::{Deserialize, Serialize};

const SHARED_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const LARGEST_FILE: u64 = 64 << 10;

pub(crate) struct Credential {
    pub token: String,
    pub base_url: Option<String>,
    origin: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub token: String,
    /// Copilot's, for a login to GitHub Enterprise.
    pub base_url: Option<String>,
}

fn file(places: &Places) -> PathBuf {
    places.auth_folder().join("copilot.json")
}

pub(crate) fn credential(places: &Places) -> Option<Credential> {
    let variable =
        |name: &str| Some(Credential { token: places.variable(name)?.into(), base_url: None, origin: name.into() });
    let stored = || {
        let file = file(places);
        let Stored { token, base_url } = serde_json::from_slice(&files::read(&file, LARGEST_FILE).ok()?).ok()?;
        Some(Credential { token, base_url, origin: file.display().to_string() })
    };
    variable("COPILOT_GITHUB_TOKEN").or_else(stored).or_else(|| SHARED_VARIABLES.into_iter().find_map(variable))
}

/// Whether a token is there only for `gh` and other tools, and so does not mean that the user wants Copilot.
pub(crate) fn is_shared(token: &str, places: &Places) -> bool {
    credential(places).is_some_and(|found| found.token == token && SHARED_VARIABLES.contains(&found.origin.as_str()))
}

/// The variable or file that holds the token, unless a config file gives one.
pub fn token_origin(places: &Places) -> Option<String> {
    credential(places).map(|credential| credential.origin)
}

pub(super) fn store(places: &Places, stored: &Stored) -> Result<PathBuf> {
    let file = file(places);
    let bytes = serde_json::to_vec(stored).unwrap_or_default();
    files::write_private(&file, &bytes).map_err(|cause| Error::io("write", &file, cause))?;
    Ok(file)
}

/// Deletes the stored token. Says whether there was one.
pub fn log_out(places: &Places) -> Result<bool> {
    files::remove_if_present(&file(places))
}
