//! The files of `.claude/rules`. One with `paths` in its front matter applies only to work on those files.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use crate::front_matter::FrontMatter;
use crate::library::{Finding, FindingKind, Library, Owner, is_markdown};
use crate::loader::Loader;
use crate::markdown;

pub(crate) struct Rule {
    path: PathBuf,
    owner: Owner,
    body: String,
    /// Empty for a rule that always applies.
    pub patterns: Vec<String>,
    /// The folder from which the patterns start.
    base: PathBuf,
    /// It has patterns under a name that Claude Code does not read either.
    has_globs: bool,
}

impl Library {
    /// The rules in the `.claude` folder `setup`.
    pub(crate) fn rules(&self, setup: &Path, owner: Owner, findings: &mut Vec<Finding>) -> Vec<Rule> {
        let base = setup.parent().filter(|_| owner == Owner::Project).unwrap_or(&self.config.project_root);
        let mut rules = Vec::new();
        for path in self.files_below(&setup.join("rules"), owner, FindingKind::Instructions, findings) {
            if !is_markdown(&path) {
                findings.push(Finding::unused(
                    FindingKind::Instructions,
                    self.shown(&path),
                    "a rule's name ends in .md",
                ));
                continue;
            }
            match self.read_saved(&path) {
                Ok(content) => rules.push(self.parse_rule(path, &content, base, owner)),
                Err(reason) => findings.push(self.refuse(FindingKind::Instructions, &path, reason)),
            }
        }
        rules
    }

    fn parse_rule(&self, path: PathBuf, content: &str, base: &Path, owner: Owner) -> Rule {
        let file = self.shown(&path);
        let (fields, body) = FrontMatter::split(content).unwrap_or_else(|problem| {
            self.notices.warn(format!("{file} applies to all files, as {problem}"));
            (FrontMatter::default(), content)
        });
        fields.warnings(&file).for_each(|warning| self.notices.warn(warning));
        let patterns = fields.list("paths");
        for problem in patterns.iter().filter_map(|pattern| glob(pattern).err()) {
            self.notices.warn(format!("{file}: a pattern of `paths` matches nothing: {problem}"));
        }
        let has_globs = patterns.is_empty() && fields.text("globs").is_some();
        Rule { path, owner, body: markdown::without_comments(body), patterns, base: base.to_owned(), has_globs }
    }
}

fn glob(pattern: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).literal_separator(true).build()
}

impl Rule {
    /// Whether a pattern matches one of these files, or a folder that holds one.
    pub(crate) fn covers_any(&self, paths: &[PathBuf]) -> bool {
        let Ok(globs) = globset::GlobSet::new(self.patterns.iter().filter_map(|pattern| glob(pattern).ok())) else {
            return false;
        };
        let below_base = paths.iter().filter_map(|path| path.strip_prefix(&self.base).ok());
        below_base.flat_map(Path::ancestors).any(|path| !path.as_os_str().is_empty() && globs.is_match(path))
    }

    pub(crate) fn load(&self, loader: &mut Loader) {
        if loader.has_read(&self.path) {
            return;
        }
        let remark = (!self.patterns.is_empty()).then(|| format!("for {}", self.patterns.join(", ")));
        let Some(content) = loader.add(&self.path, &self.body, remark) else { return };
        if let Some(finding) = loader.findings.last_mut().filter(|_| self.has_globs) {
            finding.unsupported.push("globs (call it `paths`)".to_owned());
        }
        loader.follow_imports(&self.path, &content, self.owner);
    }
}
