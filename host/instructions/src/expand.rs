//! What the model gets when the person types `/NAME`, or when it loads a skill.

use std::path::Path;

use pando_base::{Error, Result, files, text};
use pando_protocol::slash::SLASH_COMMANDS;

use crate::library::{FindingKind, Library, Owner, Usage};
use crate::loader::Loader;
use crate::markdown;
use crate::placeholders::{self, Values};
use crate::skills::{Found, Skill};

/// Such a line then goes through the permission step, as any other.
const RUN_COMMAND_LINES: &str = "[The commands marked with ! have not been run. Run them first, for their output.]";

/// Who started a skill, and so chose its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Starter {
    Person,
    Model,
}

impl Library {
    /// The prompt that `/NAME ARGUMENTS` stands for. `None` if `/NAME` is a path, so that the text is the prompt.
    pub fn expand_command(&self, name: &str, arguments: &str, session_id: &str) -> Result<Option<String>> {
        let found = self.find_skills();
        Ok(self.typed(&found, name, arguments)?.map(|skill| self.expand(skill, arguments, session_id, Starter::Person)))
    }

    /// Fails as `expand_command` would.
    pub fn check_command(&self, name: &str, arguments: &str) -> Result<()> {
        self.typed(&self.find_skills(), name, arguments).map(drop)
    }

    /// A skill's instructions, for the model that asks for them.
    pub fn load_skill(&self, name: &str, arguments: &str, session_id: &str) -> Result<String> {
        let found = self.find_skills();
        match found.get(name) {
            Some(skill) if skill.is_for_model => Ok(self.expand(skill, arguments, session_id, Starter::Model)),
            Some(skill) => Err(Error::denied(format!("only the person can start it, by typing /{}", skill.name))),
            None => {
                let names = found.skills.iter().filter(|skill| skill.is_for_model).map(|skill| skill.name.as_str());
                let advice = text::nearest(name, names).map(|near| format!("; the nearest is {near}"));
                Err(Error::not_found(format!(
                    "there is no skill {:?}{}",
                    text::brief(name, 100),
                    advice.unwrap_or_default()
                )))
            }
        }
    }

    fn typed<'a>(&self, found: &'a Found, name: &str, arguments: &str) -> Result<Option<&'a Skill>> {
        match found.get(name) {
            Some(skill) if skill.is_for_person => Ok(Some(skill)),
            Some(skill) => Err(Error::invalid(format!(
                "/{name} is for the model alone, as {} says `user-invocable: false`",
                skill.file
            ))),
            None if !arguments.is_empty() && self.is_a_path(name) => Ok(None),
            None => {
                let built_in = SLASH_COMMANDS.iter().map(|command| &command.name[1..]);
                let own = found.skills.iter().filter(|skill| skill.is_for_person).map(|skill| skill.name.as_str());
                let advice = match text::nearest(name, built_in.chain(own)) {
                    Some(near) => format!("did you mean /{near}?"),
                    None => {
                        "`pando doctor` lists yours, and /help in the TUI all. To send it as a prompt, put a word before it".to_owned()
                    }
                };
                Err(Error::not_found(format!("there is no command /{}; {advice}", text::brief(name, 100))))
            }
        }
    }

    /// Such as `tmp` in "/tmp is full", or `README.md` in "/README.md is out of date".
    fn is_a_path(&self, name: &str) -> bool {
        let name = name.trim_end_matches(|last: char| last.is_ascii_punctuation());
        let roots = [Path::new("/"), &self.config.project_root];
        name.contains('.') || roots.iter().any(|root| root.join(name).exists())
    }

    fn expand(&self, skill: &Skill, arguments: &str, session_id: &str, starter: Starter) -> String {
        if !skill.unsupported.is_empty() {
            self.notices.warn(format!(
                "{} asks for what Pando does not support: {}",
                skill.file,
                skill.unsupported.join(", ")
            ));
        }
        let folder = skill.path.as_deref().and_then(Path::parent).unwrap_or(&self.config.project_root);
        let variables = [
            ("CLAUDE_SKILL_DIR", folder.display().to_string()),
            ("CLAUDE_PROJECT_DIR", self.config.project_root.display().to_string()),
            ("CLAUDE_SESSION_ID", session_id.to_owned()),
        ];
        let (arguments, first) = (arguments.trim(), placeholders::first_number(&skill.body));
        let values = Values { arguments, names: &skill.argument_names, variables: &variables, first };
        let (body, has_used_arguments) = values.fill(&skill.body);
        let heading = format!("[The skill {}. Its own files are in {}]", skill.name, self.gate.shown(folder));
        let parts = [
            (skill.kind == FindingKind::Skill).then_some(heading),
            Some(body),
            (!has_used_arguments && !arguments.is_empty()).then(|| format!("ARGUMENTS: {arguments}")),
            placeholders::has_command_lines(&skill.body).then(|| RUN_COMMAND_LINES.to_owned()),
        ];
        parts
            .into_iter()
            .flatten()
            .chain(self.mentioned_files(skill, &values, starter))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// What its text names with `@`: from the working directory, or else from its own folder.
    fn mentioned_files(&self, skill: &Skill, values: &Values, starter: Starter) -> Vec<String> {
        let Some(path) = &skill.path else { return Vec::new() };
        let (places, mut loader) = (&self.config.places, Loader::new(self, Usage::OnDemand(String::new())));
        loader.heading = "The file";
        let folder = path.parent().unwrap_or(path);
        for (mention, has_argument) in markdown::mentions(&skill.body).iter().map(|mention| values.fill(mention)) {
            let [usual, beside] =
                [&places.cwd, folder].map(|base| files::expand(&mention, base, places.home.as_deref()));
            let target = if usual.exists() || !beside.exists() { usual } else { beside };
            // A skill of the user's may name any file, but the model's words and the project's links do not gain that right.
            let is_projects = target.starts_with(&self.config.project_root) && !target.starts_with(folder);
            let owner =
                if is_projects || has_argument && starter == Starter::Model { Owner::Project } else { skill.owner };
            loader.import(path, &mention, &files::real_path(&target), owner);
        }
        loader.into_sections().into_iter().map(|section| section.text).collect()
    }
}
