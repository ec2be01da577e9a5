//! Finds skills and Markdown commands. They have one format, and differ in that the model is told only of skills.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files, text};
use pando_protocol::slash::{CommandHelp, SLASH_COMMANDS};

use crate::front_matter::{FrontMatter, one_line};
use crate::library::{Finding, FindingKind, Library, Owner, SKILL_FILE, file_name, is_markdown};
use crate::locations::setup_folders;
use crate::placeholders;

const SHIPPED: [(&str, &str); 2] =
    [("init", include_str!("../commands/init.md")), ("review", include_str!("../commands/review.md"))];
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1536;
const LONGEST_HELP: usize = 100;
/// Fields that other agents act on. Any field that is neither these nor ours only describes the file.
const UNSUPPORTED: [&str; 10] = [
    "allowed-tools",
    "disallowed-tools",
    "hooks",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "paths",
    "shell",
];

/// A skill, or a Markdown command.
#[derive(Debug, Clone)]
pub struct Skill {
    /// In lower case, and without spaces.
    pub name: String,
    pub description: String,
    /// As it is shown to people.
    pub file: String,
    pub(crate) kind: FindingKind,
    /// `None` for one that ships with Pando.
    pub(crate) path: Option<PathBuf>,
    pub(crate) owner: Owner,
    /// A name that works while nothing else has it.
    pub(crate) alias: String,
    pub(crate) body: String,
    pub(crate) argument_names: Vec<String>,
    argument_hint: String,
    pub(crate) is_for_model: bool,
    pub(crate) is_for_person: bool,
    pub(crate) unsupported: Vec<String>,
}

/// Every skill and command, and the files that are neither.
#[derive(Default)]
pub(crate) struct Found {
    pub skills: Vec<Skill>,
    pub unused: Vec<Finding>,
}

impl Library {
    /// The skills that the model may load.
    pub fn skills(&self) -> Vec<Skill> {
        self.find_skills().skills.into_iter().filter(|skill| skill.is_for_model).collect()
    }

    /// The skills and commands that the person may type.
    pub fn commands(&self) -> Vec<CommandHelp> {
        let help = |skill: Skill| CommandHelp {
            name: format!("/{}", skill.name),
            argument: text::brief(&skill.argument_hint, LONGEST_HELP),
            help: text::brief(&skill.description, LONGEST_HELP),
        };
        self.find_skills().skills.into_iter().filter(|skill| skill.is_for_person).map(help).collect()
    }

    pub(crate) fn find_skills(&self) -> Found {
        let mut found = Found::default();
        for (setup, owner) in setup_folders(&self.config) {
            for (name, kind) in [("skills", FindingKind::Skill), ("commands", FindingKind::Command)] {
                let top = setup.join(name);
                for path in self.files_below(&top, owner, kind, &mut found.unused) {
                    self.add_file(&top, &path, kind, owner, &mut found);
                }
            }
        }
        for (name, content) in SHIPPED.into_iter().filter(|(name, _)| found.named(name).is_none()).collect::<Vec<_>>() {
            let shipped = self.parse_skill(name, "(built in)", content, FindingKind::Command, Owner::User);
            found.skills.extend(shipped);
        }
        found
    }

    fn add_file(&self, top: &Path, path: &Path, kind: FindingKind, owner: Owner, found: &mut Found) {
        let (file, own_name) = (self.shown(path), file_name(path));
        let is_misplaced = kind == FindingKind::Skill && !own_name.eq_ignore_ascii_case(SKILL_FILE);
        if own_name.eq_ignore_ascii_case("README.md") || is_misplaced && !is_markdown(path) {
            return;
        } else if is_misplaced {
            let file = path.parent().filter(|folder| *folder != top).map_or(file, |folder| self.shown(folder));
            if found.unused.iter().all(|told| told.file != file) {
                found.unused.push(Finding::unused(kind, file, "a skill is a folder with a SKILL.md"));
            }
            return;
        } else if !is_markdown(path) {
            return found.unused.push(Finding::unused(kind, file, "a command is a Markdown file, and ends in .md"));
        }
        let name = match kind {
            FindingKind::Skill => file_name(path.parent().unwrap_or(top)).into_owned(),
            _ => files::shown(&path.with_extension(""), top).replace('/', ":"),
        };
        match self.read_saved(path).and_then(|content| self.parse_skill(&name, &file, &content, kind, owner)) {
            Ok(skill) => {
                let is_for_model = skill.is_for_model && !self.is_explicit_in_codex(path);
                found.add(Skill { path: Some(path.to_owned()), is_for_model, ..skill })
            }
            Err(reason) => found.unused.push(self.refuse(kind, path, reason)),
        }
    }

    /// Codex keeps its `disable-model-invocation` in a file beside the skill's.
    fn is_explicit_in_codex(&self, path: &Path) -> bool {
        let settings = self.read_saved(&path.with_file_name("agents/openai.yaml")).unwrap_or_default();
        let policy = FrontMatter::parse(&settings, 1).list("policy");
        policy.windows(2).any(|pair| pair[0] == "allow_implicit_invocation" && pair[1].eq_ignore_ascii_case("false"))
    }

    /// `name` is the one that its path gives it.
    fn parse_skill(&self, name: &str, file: &str, content: &str, kind: FindingKind, owner: Owner) -> Result<Skill> {
        let (mut fields, body) = FrontMatter::split(content)?;
        let (body, is_skill) = (body.trim(), kind == FindingKind::Skill);
        let described: Vec<_> = ["description", "when-to-use"].iter().filter_map(|key| fields.text(key)).collect();
        let first_line = || one_line(body.lines().next().unwrap_or_default().trim_start_matches('#'));
        let description = if described.is_empty() { first_line() } else { described.join(" ") };
        if description.is_empty() && body.is_empty() {
            return Err(Error::invalid("it is empty"));
        }
        let is_for_model = is_skill && fields.flag("disable-model-invocation") != Some(true);
        let is_for_person = fields.flag("user-invocable") != Some(false);
        fields.warnings(file).for_each(|warning| self.notices.warn(warning));
        if is_for_model && described.is_empty() && fields.problems.is_empty() {
            self.notices
                .warn(format!("{file} has no `description` in its front matter, so its first line serves as one"));
        }
        let mut unsupported: Vec<_> =
            fields.keys().filter(|key| UNSUPPORTED.contains(key)).map(str::to_owned).collect();
        unsupported.extend(placeholders::has_command_lines(body).then(|| "running !`…` in advance".to_owned()));
        let names = fields.list("arguments");
        Ok(Skill {
            name: typeable(&fields.text("name").filter(|_| is_skill).unwrap_or_else(|| name.to_owned())),
            description: text::brief(&description, LONGEST_DESCRIPTION),
            file: file.to_owned(),
            kind,
            path: None,
            owner,
            alias: typeable(name.rsplit(':').next().unwrap_or(name)),
            body: if body.is_empty() { description } else { body.to_owned() },
            argument_names: names.iter().flat_map(|names| names.split(' ')).map(str::to_owned).collect(),
            argument_hint: fields.text("argument-hint").unwrap_or_default(),
            is_for_model,
            is_for_person,
            unsupported,
        })
    }
}

impl Found {
    fn named(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.name == name)
    }

    /// By its name or its alias, in any letter case.
    pub(crate) fn get(&self, typed: &str) -> Option<&Skill> {
        let name = typeable(typed);
        self.named(&name).or_else(|| self.skills.iter().find(|skill| skill.alias == name))
    }

    /// One whose name is Pando's own, or is taken by the project, stays within reach as `project:NAME` or `user:NAME`.
    fn add(&mut self, mut skill: Skill) {
        let is_built_in = SLASH_COMMANDS.iter().any(|command| command.name[1..] == skill.name);
        let is_projects = |first: &Skill| first.owner != skill.owner && first.body != skill.body;
        if is_built_in || self.named(&skill.name).is_some_and(is_projects) {
            skill.name = format!("{}:{}", if skill.owner == Owner::Project { "project" } else { "user" }, skill.name);
        }
        let reason = match self.named(&skill.name) {
            Some(first) if first.body == skill.body => format!("it is the same as {}", first.file),
            Some(first) => format!("{} has the same name", first.file),
            None => return self.skills.push(skill),
        };
        self.unused.push(Finding::unused(skill.kind, skill.file, reason));
    }
}

/// A name as one word that can follow a slash.
fn typeable(name: &str) -> String {
    let name = one_line(name).to_lowercase().trim_start_matches('/').replace(' ', "-").replace('/', ":");
    text::head(&name, LONGEST_NAME).to_owned()
}
