//! Where plugins are looked for, in order.

use std::path::{Path, PathBuf};

use crate::installed::Installed;

const EXTENSIONS: [&str; 3] = ["lua", "toml", "wasm"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Listed in `OutputFilterPaths`.
    Config,
    Project,
    User,
    Default,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Project => "project",
            Self::User => "user",
            Self::Default => "default",
        }
    }
}

/// `listed` is `OutputFilterPaths`, and `user_folder` is Pando's folder in the user's config folder.
pub fn search_path(listed: &[PathBuf], cwd: &Path, project_root: &Path, user_folder: &Path) -> Vec<(PathBuf, Origin)> {
    let listed = listed.iter().map(|path| (path.clone(), Origin::Config));
    // Nearest first, so that a package in a repository can have plugins of its own.
    let folders = cwd.ancestors().take_while(|folder| folder.starts_with(project_root));
    let project = folders
        .flat_map(|folder| [".pando/filters.toml", ".pando/plugins"].map(|name| (folder.join(name), Origin::Project)));
    listed.chain(project).chain([(user_folder.join("plugins"), Origin::User)]).collect()
}

/// The plugin files that a path stands for: itself, or in a folder each plugin file, each
/// `NAME/NAME.ext` and the plugins of each installed folder, by name.
pub fn plugin_files(path: &Path) -> Vec<PathBuf> {
    let Ok(listing) = path.read_dir() else { return vec![path.to_owned()] };
    let installed = |folder: &Path| Some(Installed::of(folder)?.plugins.iter().map(|file| folder.join(file)).collect());
    if let Some(files) = installed(path) {
        return files;
    }
    let mut children: Vec<_> = listing.flatten().map(|child| child.path()).collect();
    children.sort();
    let own_files = |child: PathBuf| match child.file_name().filter(|_| child.is_dir()) {
        Some(name) if name.as_encoded_bytes().starts_with(b".") => Vec::new(),
        Some(_) if let Some(files) = installed(&child) => files,
        Some(name) => EXTENSIONS.iter().map(|extension| child.join(name).with_added_extension(extension)).collect(),
        None => vec![child],
    };
    children.into_iter().flat_map(own_files).filter(|file| is_plugin_name(file) && file.is_file()).collect()
}

pub fn is_plugin_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    // In lower case, `cargo.toml` is a filter for cargo.
    let is_a_toolchains = matches!(&*name, "Cargo.toml" | "rust-toolchain.toml" | "pyproject.toml");
    let name = name.to_lowercase();
    let is_other = is_a_toolchains || name.starts_with('.') || name.ends_with(".tests.toml");
    !is_other && name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}
