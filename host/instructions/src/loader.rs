//! Loads files of instructions with their imports: each once, and within limits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pando_base::{Result, encoding, files, text};

use crate::library::{Finding, FindingKind, Library, Owner, Usage, file_name, is_markdown};
use crate::markdown;

const LONGEST_FILE: usize = 32 << 10;
pub(crate) const MOST_FILES: usize = 100;
const MOST_IMPORTED: usize = 128 << 10;
const DEEPEST_IMPORT: usize = 5;

pub(crate) struct Loader<'a> {
    library: &'a Library,
    pub findings: Vec<Finding>,
    /// Of the files that are loaded from here on.
    pub usage: Usage,
    /// What comes before a file's name.
    pub heading: &'static str,
    /// By content: the file that it was loaded from.
    loaded: HashMap<String, String>,
    /// The real paths of the files whose imports are being followed, outermost first.
    importers: Vec<PathBuf>,
    visited: Vec<PathBuf>,
    imported_bytes: usize,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(library: &'a Library, usage: Usage) -> Self {
        let (findings, loaded, importers, visited) = Default::default();
        Self { library, findings, usage, heading: "Instructions from", loaded, importers, visited, imported_bytes: 0 }
    }

    /// Each under its heading, as the model gets them.
    pub(crate) fn into_sections(self) -> Vec<Finding> {
        self.findings.into_iter().filter(|finding| !finding.text.is_empty()).collect()
    }

    pub(crate) fn has_read(&self, path: &Path) -> bool {
        self.visited.contains(&files::real_path(path))
    }

    pub(crate) fn skip(&mut self, path: &Path, reason: impl Into<String>) {
        self.findings.push(Finding::unused(FindingKind::Instructions, self.library.shown(path), reason));
    }

    fn refuse(&mut self, path: &Path, reason: impl ToString) {
        self.findings.push(self.library.refuse(FindingKind::Instructions, path, reason));
    }

    /// Loads a file, and then what it imports.
    pub(crate) fn load(&mut self, path: &Path, owner: Owner) {
        if let Some(content) = self.load_alone(path, owner) {
            self.follow_imports(path, &content, owner);
        }
    }

    /// Gives its text, unless that is not loaded.
    pub(crate) fn load_alone(&mut self, path: &Path, owner: Owner) -> Option<String> {
        if self.library.leaves_the_project(path, owner) {
            let (name, advice) = (self.library.shown(path), "list its target in ContextPaths");
            self.library.notices.warn(format!("{name} leads out of the project, so it is not loaded; {advice}"));
            self.skip(path, "it leads out of the project");
            return None;
        } else if self.has_read(path) {
            return None;
        }
        let (content, caveat) = self.read(path).map_err(|reason| self.refuse(path, reason)).ok()?;
        self.add(path, &content, caveat)
    }

    /// With what the model should know of how it was decoded.
    fn read(&self, path: &Path) -> Result<(String, Option<String>)> {
        let file = self.library.gate.read(path)?.decoded;
        let content = self.library.gate.redact(&encoding::with_lf(&file.text));
        // Their authors count on comments being left out, and keep notes for each other there.
        let hides_comments =
            self.library.config.other_agents.enabled && file_name(path).to_lowercase().starts_with("claude.");
        Ok((if hides_comments { markdown::without_comments(&content) } else { content }, file.caveat()))
    }

    /// Gives the part of `content` that is loaded.
    pub(crate) fn add(&mut self, path: &Path, content: &str, remark: Option<String>) -> Option<String> {
        let (content, file) = (content.trim(), self.library.shown(path));
        if self.visited.len() >= MOST_FILES {
            let warning =
                format!("there are more than {MOST_FILES} files of instructions, so {file} and the rest are left out");
            self.library.notices.warn_once("too many instructions", warning);
            self.skip(path, format!("there are more than {MOST_FILES} files"));
            return None;
        }
        self.visited.push(files::real_path(path));
        if content.is_empty() {
            return None;
        } else if let Some(twin) = self.loaded.get(content) {
            self.skip(path, format!("it says the same as {twin}"));
            return None;
        } else if content.len() > LONGEST_FILE {
            self.library
                .notices
                .warn(format!("{file} is longer than {} KiB, so its end is left out", LONGEST_FILE >> 10));
        }
        self.loaded.insert(content.to_owned(), file.clone());
        let (content, remark) = (text::head(content, LONGEST_FILE), remark.map(|remark| format!(" ({remark})")));
        let text = format!("# {} {file}{}\n{content}", self.heading, remark.unwrap_or_default());
        let (kind, usage) = (FindingKind::Instructions, self.usage.clone());
        self.findings.push(Finding { kind, file, usage, text, unsupported: Vec::new() });
        Some(content.to_owned())
    }

    pub(crate) fn follow_imports(&mut self, path: &Path, content: &str, owner: Owner) {
        if !self.library.config.other_agents.enabled {
            return;
        }
        let (real, home) = (files::real_path(path), self.library.config.places.home.as_deref());
        self.importers.push(real.clone());
        for mention in markdown::mentions(content) {
            let target = files::expand(&mention, real.parent().unwrap_or(&real), home);
            self.import(path, &mention, &files::real_path(&target), owner);
        }
        self.importers.pop();
    }

    /// `target` is the real path of what `importer` calls `mention`.
    pub(crate) fn import(&mut self, importer: &Path, mention: &str, target: &Path, owner: Owner) {
        // Any other word that names no file is a person, a package or an annotation.
        let is_surely_a_file =
            is_markdown(target) || ["./", "../", "~/"].iter().any(|start| mention.starts_with(start));
        let is_listed = |listed: &PathBuf| target.starts_with(files::real_path(listed));
        let problem = if self.importers.iter().any(|outer| outer == target) {
            "makes a cycle, so it is not followed again; remove one of the imports".to_owned()
        } else if self.has_read(target) || target.is_dir() || !target.is_file() && !is_surely_a_file {
            return;
        } else if self.library.leaves_the_project(target, owner) {
            if self.library.config.context_paths.iter().flatten().any(is_listed) {
                return;
            }
            "leads out of the project, so it is not loaded; import it from your own instructions, or list it in ContextPaths".to_owned()
        } else if !target.exists() {
            format!(
                "is not loaded, as there is no file {}; fix the path, or put it in backticks",
                self.library.shown(target)
            )
        } else if self.importers.len() > DEEPEST_IMPORT {
            format!("is not loaded, as imports go only {DEEPEST_IMPORT} deep")
        } else if self.imported_bytes >= MOST_IMPORTED {
            format!("is not loaded, as {} KiB are imported already", MOST_IMPORTED >> 10)
        } else {
            let Some(content) = self.load_alone(target, owner) else { return };
            self.imported_bytes += content.len();
            // In code and data, an `@` means something else.
            if is_markdown(target) {
                self.follow_imports(target, &content, owner);
            }
            return;
        };
        let (importer, mention) = (self.library.shown(importer), text::brief(mention, 200));
        self.library.notices.warn(format!("{importer}: the import @{mention} {problem}"));
        let file = format!("@{mention} in {importer}");
        self.findings.push(Finding::unused(FindingKind::Instructions, file, format!("it {problem}")));
    }
}
