//! An account's key: from the config, or from a command that prints one.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use pando_base::{Secrets, text};
use pando_config::{Account, Places};
use pando_protocol::model::{ModelError, ModelErrorKind};
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::services::given;

const LONGEST_COMMAND: Duration = Duration::from_mins(1);

pub(crate) struct Key {
    /// With the folder that it runs in.
    command: Option<(String, PathBuf)>,
    current: Mutex<Option<String>>,
}

impl Key {
    pub(crate) fn of(account: &Account, places: &Places) -> Self {
        // Not the project's folder, whose files could change what the command does.
        let folder = places.home.clone().unwrap_or_else(|| "/".into());
        Self {
            command: given(&account.key_command).map(|line| (line.to_owned(), folder)),
            current: Mutex::new(given(&account.api_key).map(str::to_owned)),
        }
    }

    pub(crate) async fn get(&self) -> Result<Option<String>, ModelError> {
        let mut current = self.current.lock().await;
        if let (None, Some((line, folder))) = (&*current, &self.command) {
            let failed = |problem| ModelError::new(ModelErrorKind::BadKey, format!("APIKeyCommand {problem}"));
            let key = run(line, folder).await.map_err(failed)?;
            Secrets::add_everywhere(&key);
            *current = Some(key);
        }
        Ok(current.clone())
    }

    /// After the provider has refused it. False if there is no way to get another.
    pub(crate) async fn discard(&self) -> bool {
        self.command.is_some() && self.current.lock().await.take().is_some()
    }
}

async fn run(line: &str, folder: &PathBuf) -> Result<String, String> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(LONGEST_COMMAND, command.output()).await;
    let output = output.map_err(|_| format!("printed no key within {LONGEST_COMMAND:?}; it cannot ask for input"))?;
    let output = output.map_err(|cause| format!("cannot start: {cause}"))?;
    let (key, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match key.trim() {
        _ if !output.status.success() => Err(format!("failed ({}): {}", output.status, text::brief(&complaint, 500))),
        key if !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()) => Ok(key.to_owned()),
        _ => Err("must print the key and nothing else".to_owned()),
    }
}
