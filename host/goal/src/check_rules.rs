//! What the plugins that count say of checks, as one.

use std::sync::Arc;

use pando_base::Notices;
use pando_config::Config;
use pando_plugin::regexes::Pattern;
use pando_plugin::{Check, CheckFacts, CommandFacts, Kind, PluginEntry, Plugins};
use pando_shell::SimpleCommand;

use crate::judge::is_trusted;

#[derive(Default)]
pub(crate) struct CheckRules {
    /// The user's come before ours.
    pub facts: Vec<Arc<CheckFacts>>,
    of_commands: Vec<Arc<CommandFacts>>,
}

impl CheckRules {
    /// These facts have commands run, so a project's own need trust.
    pub(crate) fn of(plugins: &Plugins, config: &Config, notices: &Notices) -> Self {
        let counts = |entry: &&PluginEntry| {
            let (counts, label) = (is_trusted(config, entry), &entry.source.label);
            if !counts {
                let advice = format!("read it, then add \"{}\" to [Plugins] Trusted, or pass --trust", entry.name());
                notices.warn_once(label, format!("[checks] in {label} needs trust, so it is ignored; {advice}"));
            }
            counts
        };
        let facts = plugins.chain(Kind::Checks).filter(counts).filter_map(|entry| entry.plugin().ok()?.check_facts());
        Self { facts: facts.collect(), of_commands: plugins.command_facts() }
    }

    pub(crate) fn says(&self, list: fn(&CheckFacts) -> &Pattern, text: &str) -> bool {
        self.facts.iter().any(|facts| list(facts).is_match(text))
    }

    pub(crate) fn is_test_path(&self, path: &str) -> bool {
        self.of_commands.iter().any(|facts| facts.test_paths.is_match(path))
    }

    pub(crate) fn is_known_to_be_safe(&self, command: &SimpleCommand) -> bool {
        let words = command.argv().join(" ");
        self.says(|facts| &facts.repeatable, &words) || self.says(|facts| &facts.test_commands, &words)
    }

    pub(crate) fn has_side_effects(&self, command: &SimpleCommand) -> bool {
        command.layers.iter().any(|layer| self.says(|facts| &facts.side_effects, &layer.join(" ")))
    }

    /// Whether a run picked some of its folder's tests or files.
    pub(crate) fn is_narrow(&self, check: &Check) -> bool {
        check.selection.iter().any(|word| !word.starts_with('+') && !self.says(|facts| &facts.whole_selections, word))
    }
}
