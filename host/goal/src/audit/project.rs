//! Finds a project's own checks by its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use pando_base::{encoding, files};
use pando_config::Config;
use pando_plugin::{CheckKind, ProjectCheck};
use pando_workspace::journal::Journal;

use super::changed::{ChangedFile, Pick, Side};
use crate::check_rules::CheckRules;

const MOST_FOLDERS: usize = 200;
const MOST_FILES_READ: usize = 50;
const LARGEST_FILE_READ: u64 = 1 << 20;

/// The ways to make one kind of check of one folder, best first.
pub(super) struct Group {
    pub name: String,
    pub kind: CheckKind,
    pub folder: PathBuf,
    pub candidates: Vec<Candidate>,
}

pub(super) struct Candidate {
    pub command: String,
    pub is_guess: bool,
    pub is_recursive: bool,
    /// The files did not call for it at the start.
    pub is_new: bool,
}

pub(super) struct Project<'a> {
    pub config: &'a Config,
    pub journal: &'a Journal,
    pub rules: &'a CheckRules,
    pub changed: &'a [ChangedFile],
}

impl Project<'_> {
    /// Those of the root, the working directory and the folders with changes, outermost first. Blocks.
    pub(super) fn groups(&self, kind: CheckKind) -> Vec<Group> {
        let root = &self.config.project_root;
        let changed = self.changed.iter().filter(|file| file.side != Side::Ignored).map(|file| Path::new(&file.path));
        let inner = changed.filter_map(Path::parent).chain(self.config.places.cwd.strip_prefix(root));
        // A project among the tests is their fixture.
        let is_own = |folder: &&Path| !self.rules.is_test_path(&format!("{}/", folder.display()));
        let folders: BTreeSet<_> = inner.flat_map(Path::ancestors).filter(is_own).chain([Path::new("")]).collect();
        let mut groups = Vec::<Group>::new();
        for folder in folders.into_iter().take(MOST_FOLDERS) {
            for check in self.rules.facts.iter().flat_map(|facts| &facts.project).filter(|check| check.kind == kind) {
                let Some(candidate) = self.candidate(folder, check) else { continue };
                match groups.iter_mut().find(|group| group.folder == folder && group.name == check.group) {
                    Some(group) => group.candidates.push(candidate),
                    None => groups.push(Group {
                        name: check.group.clone(),
                        kind,
                        folder: folder.to_owned(),
                        candidates: vec![candidate],
                    }),
                }
            }
        }
        groups
    }

    /// A check that the files called for at the start counts though they no longer do.
    fn candidate(&self, folder: &Path, check: &ProjectCheck) -> Option<Candidate> {
        let paths: Vec<_> =
            check.files.iter().flat_map(|pattern| self.paths(folder, pattern)).take(MOST_FILES_READ).collect();
        let calls_for_it = |pick| paths.iter().find(|path| self.calls_for(check, path, pick));
        let at_start = calls_for_it(Pick::Start);
        let file = at_start.or_else(|| calls_for_it(Pick::Now))?.strip_prefix(folder).ok()?.to_str()?;
        Some(Candidate {
            command: check.command.replace("{file}", &shlex::try_quote(file).ok()?),
            is_guess: check.is_guess,
            is_recursive: check.is_recursive,
            is_new: at_start.is_none(),
        })
    }

    /// Those that match now or did at the start. Only the last part of a pattern may have a `*`.
    fn paths(&self, folder: &Path, pattern: &str) -> BTreeSet<PathBuf> {
        let (above, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
        let Ok(glob) = GlobBuilder::new(name).build().map(|glob| glob.compile_matcher()) else {
            return BTreeSet::new();
        };
        let folder = folder.join(above);
        let listed = self.config.project_root.join(&folder).read_dir().into_iter().flatten().flatten();
        let changed =
            self.changed.iter().map(|file| PathBuf::from(&file.path)).filter(|path| path.parent() == Some(&folder));
        let paths = listed.map(|entry| folder.join(entry.file_name())).chain(changed);
        paths.filter(|path| path.file_name().is_some_and(|name| glob.is_match(name))).collect()
    }

    fn calls_for(&self, check: &ProjectCheck, path: &Path, pick: Pick) -> bool {
        let bytes = match self.changed.iter().find(|file| Path::new(&file.path) == path) {
            Some(file) => file.content(pick, self.journal).ok().flatten().map(|content| content.bytes),
            None => files::read(&self.config.project_root.join(path), LARGEST_FILE_READ).ok(),
        };
        let text = bytes.as_deref().and_then(encoding::decode).map(|decoded| encoding::with_lf(&decoded.text));
        text.is_some_and(|text| check.contains.as_ref().is_none_or(|pattern| pattern.is_match(text)))
    }
}
