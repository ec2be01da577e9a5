//! The system prompt with the user's and the project's instructions, and those that follow it as the work needs them.

use std::sync::Arc;

use pando_base::Secrets;
use pando_config::Config;
use pando_instructions::{Finding, Library};

use crate::history::{Section, SectionKind};
use crate::tool::Access;
use crate::{Dependencies, touched};

const INSTRUCTIONS: &str = include_str!("system.txt");

#[derive(Clone)]
pub(crate) struct SystemPrompt {
    config: Arc<Config>,
    library: Library,
    secrets: Secrets,
}

impl SystemPrompt {
    pub(crate) fn new(from: &Dependencies) -> Self {
        let Dependencies { config, gate, secrets, notices, .. } = from.clone();
        Self { library: Library::new(config.clone(), gate, notices), config, secrets }
    }

    /// Holds no clock or counter, as it starts every request. Blocks.
    pub(crate) fn render(&self, of_tools: &[String]) -> (String, Vec<Section>) {
        let cwd = self.config.places.cwd.display();
        let mut prompt = format!("{INSTRUCTIONS}\nWorking directory: {cwd} ({})", std::env::consts::OS);
        let of_people = self.library.instructions_at_start();
        prompt.extend(of_people.iter().map(|file| &file.text).chain(of_tools).flat_map(|section| ["\n\n", section]));
        let of_tools = Section { kind: SectionKind::Tools, name: String::new(), bytes: of_tools.concat().len() };
        let sections = of_people.iter().map(Section::from).chain((of_tools.bytes > 0).then_some(of_tools));
        (self.secrets.redact(&prompt), sections.collect())
    }

    /// The sections for the files that these calls worked on. The model may have had some of them already. Blocks.
    pub(crate) fn sections_for(&self, accesses: &[Access]) -> Vec<Finding> {
        self.library.instructions_for(&touched::paths(accesses, &self.config))
    }
}

impl From<&Finding> for Section {
    fn from(file: &Finding) -> Self {
        Self { kind: SectionKind::Instructions, name: file.file.clone(), bytes: file.text.len() }
    }
}
