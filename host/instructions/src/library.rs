//! Reads the files, and says what became of each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Notices, Result, encoding, files};
use pando_config::Config;
use pando_workspace::Gate;

const LARGEST_PROMPT_FILE: u64 = 1 << 20;
const DEEPEST_FOLDER: usize = 6;
const MOST_ENTRIES: usize = 5000;
pub(crate) const SKILL_FILE: &str = "SKILL.md";

/// The instructions, skills and commands of one config.
#[derive(Clone)]
pub struct Library {
    pub(crate) config: Arc<Config>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) notices: Notices,
}

/// Whose file it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// It may have come from a stranger, so it may not lead out of the project.
    Project,
    User,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Instructions,
    Skill,
    Command,
    /// Something of another agent's that Pando has no use for.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Usage {
    EveryRequest,
    /// With when it is sent.
    OnDemand(String),
    /// With the reason.
    Unused(String),
}

/// A file that was found.
#[derive(Debug, Clone)]
pub struct Finding {
    pub kind: FindingKind,
    pub file: String,
    pub usage: Usage,
    /// What the model gets of it.
    pub text: String,
    /// What it asks for that Pando does not do.
    pub unsupported: Vec<String>,
}

impl Finding {
    pub(crate) fn unused(kind: FindingKind, file: String, reason: impl Into<String>) -> Self {
        Self { kind, file, usage: Usage::Unused(reason.into()), text: String::new(), unsupported: Vec::new() }
    }
}

impl Library {
    pub fn new(config: Arc<Config>, gate: Arc<Gate>, notices: Notices) -> Self {
        Self { config, gate, notices }
    }

    /// From the project's root, or else from the home folder.
    pub(crate) fn shown(&self, path: &Path) -> String {
        let below_home = self.config.places.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        match below_home.filter(|_| !path.starts_with(&self.config.project_root)) {
            Some(rest) => format!("~/{}", rest.display()),
            None => files::shown(path, &self.config.project_root),
        }
    }

    /// A link or an import could otherwise send any of the person's files to the provider.
    pub(crate) fn leaves_the_project(&self, path: &Path, owner: Owner) -> bool {
        owner == Owner::Project && !files::real_path(path).starts_with(&self.config.project_root)
    }

    /// The text on disk of a skill, a command or a rule. There may be too many to ask the editor about each.
    pub(crate) fn read_saved(&self, path: &Path) -> Result<String> {
        if files::regular_size(path)? > LARGEST_PROMPT_FILE {
            return Err(Error::limit(format!("it is larger than {} MiB", LARGEST_PROMPT_FILE >> 20)));
        }
        Ok(self.gate.redact(&encoding::with_lf(&self.gate.read_saved(path)?.1.text)))
    }

    /// Warns that a file is not loaded.
    pub(crate) fn refuse(&self, kind: FindingKind, path: &Path, reason: impl ToString) -> Finding {
        let (file, reason) = (self.shown(path), reason.to_string());
        self.notices.warn(format!("{file} is not loaded: {reason}"));
        Finding::unused(kind, file, reason)
    }

    /// The files below `top` in the order of their names, through links. Of a skill's folder, only its `SKILL.md`.
    pub(crate) fn files_below(
        &self,
        top: &Path,
        owner: Owner,
        kind: FindingKind,
        findings: &mut Vec<Finding>,
    ) -> Vec<PathBuf> {
        let (mut found, mut visited, mut count) = (Vec::new(), HashSet::new(), 0);
        let mut pending = Vec::from_iter(top.is_dir().then(|| (top.to_owned(), 0)));
        while let Some((path, depth)) = pending.pop() {
            count += 1;
            if count > MOST_ENTRIES {
                let reason =
                    format!("{} has more than {MOST_ENTRIES} entries, and the rest are left out", self.shown(top));
                findings.push(self.refuse(kind, &path, reason));
                break;
            } else if self.leaves_the_project(&path, owner) {
                let reason = "it is a link that leads out of the project; link to it from your home folder instead";
                findings.push(self.refuse(kind, &path, reason));
            } else if !path.exists() {
                findings.push(self.refuse(kind, &path, "it is a link that leads nowhere"));
            } else if !path.is_dir() {
                found.push(path);
            } else if let Some(file) = (kind == FindingKind::Skill).then(|| first_file(&path, &[SKILL_FILE])).flatten()
            {
                pending.push((file, depth));
            } else if depth > DEEPEST_FOLDER {
                findings.push(self.refuse(kind, &path, format!("it is more than {DEEPEST_FOLDER} folders deep")));
            } else if visited.insert(files::real_path(&path)) {
                if let Err(cause) = path.read_dir() {
                    findings.push(self.refuse(kind, &path, cause));
                }
                let is_wanted =
                    |entry: &PathBuf| !file_name(entry).starts_with('.') && !entry.ends_with("node_modules");
                pending.extend(entries(&path).into_iter().rev().filter(is_wanted).map(|entry| (entry, depth + 1)));
            }
        }
        found
    }
}

/// In the order of their names.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Those of `names` that a folder has, in that order. In any letter case, as a file made on another system may have.
pub(crate) fn files_named(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    let paths = entries(folder);
    let named = |name: &&str| paths.iter().find(|path| file_name(path).eq_ignore_ascii_case(name) && path.is_file());
    names.iter().filter_map(named).cloned().collect()
}

pub(crate) fn first_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    files_named(folder, names).into_iter().next()
}

pub(crate) fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
