//! Where Pando runs, and where its files are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use pando_base::{Error, Notices, Result, files};

// Folders in the user's config folder. They are not in the data folder, which a project may choose.
pub(super) const TRUST_RECORDS: &str = "trusted";
pub(super) const DATA_FOLDER_RECORDS: &str = "data-folders";
const APPROVALS: &str = "approved";

/// The process's surroundings, read once so that nothing else needs a global.
#[derive(Debug, Clone, Default)]
pub struct Places {
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// Pando's folder in the user's config folder.
    pub config: PathBuf,
    /// Pando's folder in the platform's data folder.
    pub data: PathBuf,
    /// Pando's folder in the user's cache.
    pub cache: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub ignores_project_config: bool,
}

impl Places {
    pub fn of_process(cwd: Option<&Path>) -> Result<Self> {
        let cwd = cwd.unwrap_or(Path::new("."));
        let cwd = cwd
            .canonicalize()
            .and_then(|real| real.read_dir().map(|_| real))
            .map_err(|cause| Error::io("work in", cwd, cause))?;
        let platform =
            etcetera::choose_base_strategy().map_err(|_| Error::system("cannot find the home folder; set HOME"))?;
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Ok(Self {
            cwd,
            home: Some(files::real_path(platform.home_dir())),
            config: platform.config_dir().join("pando"),
            data: platform.data_dir().join("pando"),
            cache: platform.cache_dir().join("pando"),
            variables: variables.collect(),
            ignores_project_config: false,
        })
    }

    /// A variable that is set to something.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The working directory as people write it, with `~` for the home folder.
    pub fn cwd_from_home(&self) -> String {
        self.with_tilde(&self.cwd)
    }

    /// A path as people write it, with `~` for the home folder.
    pub fn with_tilde(&self, path: &Path) -> String {
        let below_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        below_home.map_or_else(|| path.display().to_string(), |rest| format!("~/{}", rest.display()))
    }

    /// The config files that are read, the user's first.
    pub fn config_files(&self) -> Vec<PathBuf> {
        self.global_file().into_iter().chain(self.project_file()).collect()
    }

    /// Where logins keep their tokens. Not in the configured data folder, which may be inside a project.
    pub fn auth_folder(&self) -> PathBuf {
        self.data.join("auth")
    }

    /// Where the rules are kept that the person chose to allow always.
    pub fn approvals_folder(&self) -> PathBuf {
        self.config.join(APPROVALS)
    }

    /// Whether a path leads to, or into, a folder that records what the person has trusted or approved.
    pub fn is_record(&self, path: &Path) -> bool {
        let path = files::real_path(path);
        let folders = [TRUST_RECORDS, DATA_FOLDER_RECORDS, APPROVALS];
        folders.iter().any(|name| path.starts_with(files::real_path(&self.config.join(name))))
    }

    /// The file in one of those folders that is about `subject`.
    pub(super) fn record(&self, folder: &str, subject: &Path) -> PathBuf {
        self.config.join(folder).join(blake3::hash(subject.as_os_str().as_encoded_bytes()).to_string())
    }

    /// The user's config file, or the one to create. Advice must name this one, as a new file could hide it.
    pub fn users_file(&self) -> PathBuf {
        self.global_file().unwrap_or_else(|| self.config.join("config.toml"))
    }

    /// Warns of each config file that is not read because another of the user's, or one beside it, comes first.
    pub fn warn_of_hidden_files(&self, extra_file: Option<&Path>, notices: &Notices) {
        let in_use = self.config_files();
        let is_read = |file: &Path| {
            in_use
                .iter()
                .map(PathBuf::as_path)
                .chain(extra_file)
                .any(|read| files::real_path(read) == files::real_path(file))
        };
        let users = self.possible_global_files().into_iter().filter(|file| file.is_file());
        let users = users.map(|file| (file, self.users_file()));
        let projects = self.project_file().map(|file| (file.with_extension("json"), file));
        for (hidden, first) in users.chain(projects).filter(|(hidden, _)| hidden.is_file() && !is_read(hidden)) {
            let [hidden, first] = [hidden, first].map(|file| self.with_tilde(&file));
            notices.warn(format!("{hidden} is not read, as {first} hides it; move its settings there, then delete it"));
        }
    }

    pub(super) fn global_file(&self) -> Option<PathBuf> {
        self.possible_global_files().into_iter().find(|path| path.is_file())
    }

    pub(super) fn possible_global_files(&self) -> Vec<PathBuf> {
        let config_folders: Vec<_> =
            [Some(self.config.clone()), self.home.as_ref().map(|home| home.join(".config/pando"))]
                .into_iter()
                .flatten()
                .collect();
        let dotted = self
            .home
            .iter()
            .chain(&config_folders)
            .flat_map(|folder| [".pando.json", ".pando.toml"].map(|name| folder.join(name)));
        let plain =
            config_folders.iter().flat_map(|folder| ["config.toml", "config.json"].map(|name| folder.join(name)));
        dotted.chain(plain).collect()
    }

    pub(super) fn project_file(&self) -> Option<PathBuf> {
        let climbs =
            !self.variable("PANDO_CONFIG_PARENT_SEARCH").is_some_and(|value| value.eq_ignore_ascii_case("false"));
        let folders = self.folders_up_to_home().take(if climbs { usize::MAX } else { 1 });
        let mut candidates = folders.flat_map(|folder| [".pando.toml", ".pando.json"].map(|name| folder.join(name)));
        candidates
            .find(|path| path.is_file())
            .filter(|path| !self.ignores_project_config && Some(path) != self.global_file().as_ref())
    }

    /// The repository that holds the working directory, else the nearest folder with Pando's files.
    pub fn project_root(&self) -> PathBuf {
        let nearest_with = |names: &[&str]| {
            self.folders_up_to_home().find(|folder| names.iter().any(|name| folder.join(name).exists()))
        };
        nearest_with(&[".git"])
            .or_else(|| nearest_with(&[".pando.toml", ".pando.json", ".pando"]))
            .unwrap_or(&self.cwd)
            .to_owned()
    }

    /// The home folder itself is left out: what is there is the user's, not a project's.
    fn folders_up_to_home(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| Some(*folder) != self.home.as_deref())
    }

    /// Whether a folder is too wide to scan unasked: the home folder or one above it.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.home.as_ref().is_some_and(|home| home.starts_with(folder))
    }
}
