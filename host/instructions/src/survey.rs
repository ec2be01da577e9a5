//! Every file that there is, and what becomes of it, for people to read.

use std::path::{Path, PathBuf};

use pando_base::files;

use crate::library::{Finding, FindingKind, Library, Usage, entries};
use crate::loader::Loader;
use crate::locations::{claude_home, codex_home, project_folders};
use crate::rules::Rule;

const MOST_FOLDERS: usize = 20_000;
/// In a project's folder: what other agents read, and Pando does not.
const UNSUPPORTED_IN_PROJECT: [(&str, &str); 18] = [
    (".claude/agents", SUB_AGENTS),
    (".claude/output-styles", "output styles are not supported"),
    (".claude/workflows", "workflows are not supported"),
    (".claude-plugin", "Claude Code's plugins are not supported"),
    (".claude/AGENTS.md", ELSEWHERE),
    (".agents/rules", "rules are read from .claude/rules"),
    (".codex/agents", SUB_AGENTS),
    (".codex/skills", SKILLS),
    (".codex/prompts", COMMANDS),
    (".cursor/skills", SKILLS),
    (".cursor/commands", COMMANDS),
    (".cursor/mcp.json", SERVERS),
    (".vscode/mcp.json", SERVERS),
    (".github/skills", SKILLS),
    (".github/prompts", COMMANDS),
    (".github/instructions", "rules are read from .claude/rules"),
    (".windsurfrules", ELSEWHERE),
    ("GEMINI.md", ELSEWHERE),
];
/// What holds only in the working directory and the folders above it.
const ONLY_AT_START: [&str; 12] = [
    ".pando/skills",
    ".pando/commands",
    ".agents/skills",
    ".agents/commands",
    ".claude/skills",
    ".claude/commands",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules",
];
const SERVERS: &str = "servers are read from .mcp.json";
const SUB_AGENTS: &str = "definitions of sub-agents are not supported";
const ELSEWHERE: &str = "Pando does not look there; import it from AGENTS.md";
const SKILLS: &str = "Pando does not look there; link to them from .agents/skills";
const COMMANDS: &str = "Pando does not look there; link to them from .pando/commands";

impl Library {
    pub fn survey(&self) -> Vec<Finding> {
        let (mut loader, rules) = self.load_at_start();
        load_waiting(rules, &mut loader);
        let mut findings = loader.findings;
        for folder in self.folders_below() {
            let mut loader = Loader::new(self, Usage::OnDemand(format!("for work in {}", self.shown(&folder))));
            load_waiting(self.load_folder(&folder, &mut loader), &mut loader);
            findings.extend(loader.findings);
            let unused = |name| self.unsupported(&folder.join(name), "it is used when Pando starts in its folder");
            findings.extend(ONLY_AT_START.into_iter().filter_map(unused));
        }
        let found = self.find_skills();
        for skill in found.skills.into_iter().filter(|skill| skill.path.is_some()) {
            let usage = match (skill.is_for_person, skill.is_for_model) {
                (true, true) => Usage::OnDemand(format!("as /{}, or when the model asks", skill.name)),
                (true, false) => Usage::OnDemand(format!("as /{}", skill.name)),
                (false, true) => Usage::OnDemand("when the model asks".to_owned()),
                (false, false) => Usage::Unused("neither you nor the model may start it".to_owned()),
            };
            let (kind, file, text, unsupported) = (skill.kind, skill.file, skill.body, skill.unsupported);
            findings.push(Finding { kind, file, usage, text, unsupported });
        }
        findings.extend(found.unused);
        findings.extend(self.other_agents_files().iter().filter_map(|(path, reason)| self.unsupported(path, reason)));
        findings.sort_by_key(|finding| finding.kind);
        findings
    }

    /// `None` if there is nothing at `path`, or only a link to something that is found in its own place.
    fn unsupported(&self, path: &Path, reason: &str) -> Option<Finding> {
        let is_inner_link = path.is_symlink() && files::real_path(path).starts_with(&self.config.project_root);
        let has_content = path.is_file() || !entries(path).iter().all(|entry| entry.ends_with(".system"));
        (has_content && !is_inner_link).then(|| Finding::unused(FindingKind::Other, self.shown(path), reason))
    }

    fn other_agents_files(&self) -> Vec<(PathBuf, &'static str)> {
        let folders = project_folders(&self.config).into_iter();
        if !self.config.other_agents.enabled {
            let names = [".claude", ".agents"];
            let folders = folders.chain(self.config.places.home.as_deref());
            return folders
                .flat_map(|folder| names.map(|name| (folder.join(name), "[OtherAgents] Enabled is false")))
                .collect();
        }
        let projects =
            folders.flat_map(|folder| UNSUPPORTED_IN_PROJECT.map(|(name, reason)| (folder.join(name), reason)));
        let claudes = claude_home(&self.config).map(|home| (home.join("agents"), SUB_AGENTS));
        let codexs = codex_home(&self.config).map(|home| {
            [(home.join("agents"), SUB_AGENTS), (home.join("skills"), SKILLS), (home.join("prompts"), COMMANDS)]
        });
        projects.chain(claudes).chain(codexs.into_iter().flatten()).collect()
    }

    /// The project's folders that git does not ignore, and whose instructions wait for work there.
    fn folders_below(&self) -> Vec<PathBuf> {
        let root = &self.config.project_root;
        if !self.config.other_agents.enabled || self.config.places.is_too_wide(root) {
            return Vec::new();
        }
        let mut walk = ignore::WalkBuilder::new(root);
        walk.require_git(false).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        let folders = walk.build().take(MOST_FOLDERS).flatten().map(ignore::DirEntry::into_path);
        folders.filter(|folder| self.waits_for_work(folder)).collect()
    }
}

fn load_waiting(rules: Vec<Rule>, loader: &mut Loader) {
    for rule in rules {
        loader.usage = Usage::OnDemand(format!("for work on {}", rule.patterns.join(", ")));
        rule.load(loader);
    }
}
