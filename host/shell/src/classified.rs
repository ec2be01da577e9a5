//! Adds to a parsed line what plugins know about its commands.

use std::sync::Arc;

use pando_plugin::CommandFacts;

use crate::line::Exit;
use crate::peel::{peel, variable_of};
use crate::reader::role_in_shell;
use crate::{CommandLine, LISTS, Role, SimpleCommand, after_words};

/// What filters and checks go by. It is a type of its own, so that a project's plugin cannot sway a permission.
#[derive(Debug, Clone)]
pub struct ClassifiedLine {
    pub text: String,
    /// Every simple command, in the order in which it is written.
    pub commands: Vec<SimpleCommand>,
    /// Whether all of the line parsed.
    pub understood: bool,
    /// One of its commands is a search, such as `grep`.
    pub searches: bool,
    /// The places of the requests for data that print only a few facts, such as `pwd`.
    pub brief_data: Vec<usize>,
}

impl ClassifiedLine {
    pub fn new(line: &CommandLine, facts: &[Arc<CommandFacts>]) -> Self {
        let mut commands = line.commands.clone();
        commands.iter_mut().for_each(|command| classify(command, facts));
        let escapes = |command: &SimpleCommand| LISTS.escapes.iter().any(|name| name == command.program());
        // A function can stand in for any program after it.
        if let Some(first) =
            commands.iter().position(|command| escapes(command) || command.repeats && command.role != Role::Tool)
        {
            commands[first..].iter_mut().for_each(|command| command.exit = Exit::Hidden);
        }
        let searches =
            commands.iter().any(|command| facts.iter().any(|facts| starts_with_any(command, &facts.searches)));
        let is_brief = |at: &usize| {
            let command = &commands[*at];
            command.role == Role::Data
                && facts.iter().any(|facts| facts.brief_patterns.is_match(command.argv().join(" ").as_bytes()))
        };
        let brief_data = (0..commands.len()).filter(is_brief).collect();
        Self { text: line.text.clone(), commands, understood: line.understood, searches, brief_data }
    }
}

fn classify(command: &mut SimpleCommand, facts: &[Arc<CommandFacts>]) {
    let adds_wrappers = facts.iter().any(|facts| !facts.wrappers.is_empty() || !facts.global_flags.is_empty());
    if command.role == Role::Tool && adds_wrappers {
        let peeled = peel(command.argv(), facts);
        command.layers.extend(peeled.layers.into_iter().skip(1));
        command.folder.extend(&peeled.folder);
        command.narrowing.extend(peeled.narrowing);
        command.assignments.extend(peeled.assignments);
        command.role = role_in_shell(command.argv(), command.piped);
    }
    // Under `xargs`, `cat` prints files and not its input.
    if command.role == Role::Relay && command.layers.iter().any(|words| words.first().is_some_and(|it| it == "xargs")) {
        command.role = Role::Data;
    }
    // A project's own `bin/test` is no builtin of the shell.
    let is_own_script =
        |words: &Vec<String>| words.first().is_some_and(|path| path.ends_with("/test") && !path.starts_with('/'));
    if command.role == Role::Quiet && command.layers.iter().any(is_own_script) {
        command.role = Role::Tool;
    }
    let narrows = |assignment: &&String| {
        facts.iter().flat_map(|facts| &facts.narrowing_variables).any(|name| variable_of(assignment) == Some(name))
    };
    command.narrowing.splice(..0, command.assignments.iter().filter(narrows).map(|word| format!("-{word}")));
    if command.role != Role::Tool {
        return;
    }
    let words = command.argv().join(" ");
    let asks_for_data = |facts: &Arc<CommandFacts>| {
        starts_with_any(command, &facts.data_commands)
            || facts.data_patterns.is_match(words.as_bytes())
            || command.piped && starts_with_any(command, &facts.searches)
    };
    if facts.iter().any(asks_for_data) {
        command.role = Role::Data;
    } else if facts.iter().any(|facts| facts.inline_patterns.is_match(words.as_bytes())) {
        command.role = Role::Inline;
    }
}

fn starts_with_any(command: &SimpleCommand, leading_words: &[String]) -> bool {
    leading_words.iter().any(|words| after_words(command.argv(), words).is_some())
}
