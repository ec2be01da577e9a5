//! `skill`, which loads a skill's instructions. Its description lists the skills, unless there are too many: then it
//! has only names, and `tool_search` finds the rest.

use std::sync::{Arc, OnceLock};

use pando_base::{Result, text, tokens};
use pando_config::{Discovery, DiscoveryMode};
use pando_instructions::{Library, Skill};
use pando_session::tool::{Access, CallContext, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalog::cost;
use super::rank::{Document, Ranker};
use crate::Tool;
use crate::tool::BlockingCall;

const NAME: &str = pando_session::tool::SKILL_TOOL;
const PURPOSE: &str = "Load a skill's instructions, before you start on a task that it fits.";
const MOST_LISTED: usize = 40;
const MOST_LISTED_TOKENS: usize = 2000;
const MOST_NAME_TOKENS: usize = 300;
const MOST_FOUND: usize = 5;
const LONGEST_FOUND: usize = 400;

/// The skills that the model may load, as they were when the conversation began.
pub struct Skills {
    library: Arc<Library>,
    all: Vec<Skill>,
    /// Their descriptions are not in requests.
    pub are_held: bool,
    ranker: OnceLock<Ranker>,
}

impl Skills {
    /// `None` if there are none. Blocks.
    pub fn find(library: Library, settings: &Discovery) -> Option<Self> {
        let all = Some(library.skills()).filter(|all| !all.is_empty())?;
        let are_held = match settings.mode {
            DiscoveryMode::Off => false,
            DiscoveryMode::Always => true,
            DiscoveryMode::Auto => all.len() > MOST_LISTED || tokens::count(&listing(&all)) > MOST_LISTED_TOKENS,
        };
        Some(Self { library: Arc::new(library), all, are_held, ranker: OnceLock::new() })
    }

    pub fn tool(&self) -> Tool {
        Tool::blocking::<LoadSkill>(NAME, &self.description(), &self.library)
    }

    /// What they add to every request.
    pub fn tokens(&self) -> usize {
        cost(&self.tool().spec)
    }

    fn description(&self) -> String {
        if !self.are_held {
            return format!("{PURPOSE}\n{}", listing(&self.all));
        }
        let mut spent = 0;
        let fits = |name: &&str| {
            spent += tokens::count(name) + 1;
            spent <= MOST_NAME_TOKENS
        };
        let names: Vec<_> = self.all.iter().map(|skill| skill.name.as_str()).take_while(fits).collect();
        let more = Some(self.all.len() - names.len()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        format!("{PURPOSE} tool_search finds and describes them: {}{}.", names.join(", "), more.unwrap_or_default())
    }

    /// A line for each that fits `query`, the best first.
    pub(super) fn search(&self, query: &str) -> Vec<String> {
        fn document(skill: &Skill) -> Document<'_> {
            let (name, description) = (&skill.name, &skill.description);
            Document { full_name: name, name, server: NAME, description, ..Document::default() }
        }
        let ranker = self.ranker.get_or_init(|| Ranker::new(&self.all.iter().map(document).collect::<Vec<_>>()));
        let line = |skill: &Skill| {
            format!("{NAME}(name: {:?}) {}", skill.name, text::brief(&skill.description, LONGEST_FOUND))
        };
        ranker.search(query).into_iter().take(MOST_FOUND).map(|at| line(&self.all[at])).collect()
    }
}

fn listing(skills: &[Skill]) -> String {
    skills.iter().map(|skill| format!("- {}: {}", skill.name, skill.description)).collect::<Vec<_>>().join("\n")
}

#[derive(Deserialize, JsonSchema)]
struct LoadSkill {
    #[schemars(extend("aka" = ["skill", "skill_name", "command"]))]
    name: String,
    #[schemars(extend("hidden" = true, "aka" = ["args"]))]
    arguments: Option<String>,
}

impl BlockingCall for LoadSkill {
    type Uses = Library;

    fn title(&self) -> String {
        self.name.clone()
    }

    fn access(&self, _: &Library) -> Access {
        Access::Nothing
    }

    fn run(&self, library: &Library, context: &CallContext) -> Result<ToolOutput> {
        let arguments = self.arguments.as_deref().unwrap_or_default();
        let instructions = library.load_skill(&self.name, arguments, &context.session_id)?;
        Ok(ToolOutput { is_never_masked: true, ..ToolOutput::text(instructions) })
    }
}
