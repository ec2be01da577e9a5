//! A script together with the other files of its folder that it uses.
//!
//! They travel as the bytes of one `PluginFile`, so that whatever hashes, pins or copies a plugin covers them all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use serde::{Deserialize, Serialize};

use crate::{Engine, PluginFile};

/// Goals keep copies of these bytes, so the form must stay readable. No script starts with a NUL.
const MARK: &[u8] = b"\0pando bundle 1\n";
const MOST_FILES: usize = 100;
/// In bytes, with all that it requires.
pub(crate) const LARGEST_SCRIPT: u64 = 4 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Bundle {
    pub main: String,
    /// By their path from the script's folder.
    pub files: BTreeMap<String, String>,
}

impl Bundle {
    pub fn of(source: &PluginFile) -> Result<Self> {
        match source.bytes.strip_prefix(MARK) {
            Some(json) => {
                serde_json::from_slice(json).map_err(|_| Error::invalid(format!("{}: this is not text", source.label)))
            }
            None => Ok(Self { main: source.text()?, ..Self::default() }),
        }
    }

    /// `source` with all that it imports. `wanted` gets each file that is looked for, even if this fails.
    pub(crate) fn gather(
        source: PluginFile,
        folder: &Path,
        engine: &dyn Engine,
        wanted: &mut Vec<PathBuf>,
    ) -> Result<PluginFile> {
        let mut queue = engine.imports(&source);
        if queue.is_empty() {
            return Ok(source);
        }
        let (mut bundle, mut size) = (Self { main: source.text()?, ..Self::default() }, source.bytes.len());
        let too_large = || {
            let limits = format!("{MOST_FILES} files or {} MiB", LARGEST_SCRIPT >> 20);
            Error::limit(format!("{}: with what it requires, it has more than {limits}", source.label))
        };
        while let Some(name) = queue.pop() {
            let path = folder.join(&name);
            if wanted.contains(&path) {
                continue;
            } else if wanted.len() == MOST_FILES {
                return Err(too_large());
            }
            wanted.push(path.clone());
            // One that is missing may be named only in a comment, so it is an error when it is really required.
            if !path.is_file() {
                continue;
            }
            let label = source.label_of(&name);
            if !files::real_path(&path).starts_with(files::real_path(folder)) {
                return Err(Error::denied(format!("{label} leads out of the plugin's folder; copy the file into it")));
            }
            let bytes =
                files::read(&path, LARGEST_SCRIPT).map_err(|cause| Error::io("read", Path::new(&label), cause))?;
            size += bytes.len();
            if size as u64 > LARGEST_SCRIPT {
                return Err(too_large());
            }
            let file = PluginFile { label, path: Some(path), bytes: bytes.into() };
            queue.extend(engine.imports(&file));
            bundle.files.insert(name, file.text()?);
        }
        if bundle.files.is_empty() {
            return Ok(source);
        }
        Ok(PluginFile { bytes: [MARK, &serde_json::to_vec(&bundle).unwrap_or_default()].concat().into(), ..source })
    }
}
