//! Takes a check out of the agent's line, so that the host can run it alone.

use pando_base::REDACTED;
use pando_shell::{ClassifiedLine, Role, SimpleCommand, after_words};
use serde::{Deserialize, Serialize};

use crate::check_rules::CheckRules;

/// The commands before a check that decide where and how it runs.
const SETTING: [&str; 3] = ["cd", "export", "unset"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rerun {
    /// `None` if it may have side effects, or cannot be had apart from the rest.
    pub line: Option<String>,
    /// The same up to the tool's name, as in `cd api && uv run pytest`, for a run with other arguments.
    pub launcher: Option<String>,
    /// It was all that its line did, and nothing hid its result.
    pub is_plain: bool,
    /// Its line set up its environment in a way that the host does not repeat.
    pub needs_setup: bool,
}

impl Rerun {
    /// For the command `at` of a line. `classify` reads another line as this one was read.
    pub(crate) fn of(
        line: &ClassifiedLine,
        at: usize,
        rules: &CheckRules,
        classify: impl Fn(&str) -> ClassifiedLine,
    ) -> Self {
        let Some(command) = line.commands.get(at).filter(|_| line.understood) else { return Self::default() };
        let (before, after) = (&line.commands[..at], &line.commands[at + 1..]);
        let is_plain = command.prints() && after.is_empty() && before.iter().all(sets_the_scene);
        let (typed, argv) = (&command.layers[0], command.argv());
        let needs_setup = before.iter().any(|other| sets_up_unseen(other) && !sets_the_scene(other));
        let unrepeatable = Self { is_plain, needs_setup, ..Self::default() };
        let mut kept = before.iter().filter(|other| sets_the_scene(other)).chain([command]);
        let is_safe = rules.is_known_to_be_safe(command) && !kept.any(|command| rules.has_side_effects(command));
        if !is_safe || needs_setup || command.repeats || command.piped {
            return unrepeatable;
        }
        let alone = |keeps: fn(&SimpleCommand) -> bool, words: &[String]| {
            let setting = before.iter().filter(|other| sets_the_scene(other) && keeps(other));
            let commands = setting.map(|other| &other.layers[0][..]).chain([words]);
            Some(commands.map(|words| requoted(words, &line.text)).collect::<Option<Vec<_>>>()?.join(" && "))
        };
        // A `cd` in a subshell that has ended does not count.
        let choices: [fn(&SimpleCommand) -> bool; 2] = [|_| true, |other| other.program() != "cd"];
        let is_faithful = |text: &String| {
            classify(text).commands.last().is_some_and(|again| (again.argv(), &again.folder) == (argv, &command.folder))
        };
        let Some((keeps, text)) =
            choices.into_iter().find_map(|keeps| Some((keeps, alone(keeps, typed).filter(is_faithful)?)))
        else {
            return unrepeatable;
        };
        let launcher = typed.strip_suffix(&argv[1..]).filter(|_| command.narrowing.is_empty());
        Self {
            line: Some(text + &safe_flags(argv, rules)),
            launcher: launcher.and_then(|words| alone(keeps, words)),
            ..unrepeatable
        }
    }
}

fn sets_the_scene(command: &SimpleCommand) -> bool {
    let activates = matches!(command.argv(), [program, file] if matches!(program.as_str(), "." | "source") && file.ends_with("/activate"));
    let only_assigns = command.argv().is_empty() && !command.layers[0].is_empty();
    command.role == Role::Setup
        && !command.repeats
        && (SETTING.contains(&command.program()) || activates || only_assigns)
}

fn sets_up_unseen(command: &SimpleCommand) -> bool {
    matches!(command.program(), "." | "source" | "eval" | "conda" | "nvm" | "pyenv")
}

/// Flags that keep a check from writing, each after a space.
fn safe_flags(argv: &[String], rules: &CheckRules) -> String {
    let known = rules.facts.iter().flat_map(|facts| &facts.safe_flags);
    let wanted = known.filter(|(leading, flag)| after_words(argv, leading).is_some() && !argv.contains(flag));
    wanted.map(|(_, flag)| format!(" {flag}")).collect()
}

/// The words as `typed` had them, so that `tests/*.py` and `$PWD` expand again. `None` if one runs a command.
fn requoted(words: &[String], typed: &str) -> Option<String> {
    let is_edge = |next: Option<char>| next.is_none_or(|c| c.is_whitespace() || ";&|()<>".contains(c));
    let stands_in_line = |form: &&String| {
        let mut places = typed.match_indices(form.as_str());
        places
            .any(|(at, _)| is_edge(typed[..at].chars().next_back()) && is_edge(typed[at + form.len()..].chars().next()))
    };
    let quote = |word: &String| {
        if word.contains("$(") || word.contains(['`', '\n']) || word.contains("<(") || word.contains(REDACTED) {
            return None;
        }
        let (name, value) = word.split_at(word.find('=').map_or(0, |at| at + 1));
        let mut forms =
            ['\'', '"'].map(|mark| [format!("{mark}{word}{mark}"), format!("{name}{mark}{value}{mark}")]).concat();
        forms.extend(
            (!word.is_empty() && !word.contains(|c: char| c.is_whitespace() || ";&|()<>'\"\\".contains(c)))
                .then(|| word.clone()),
        );
        match forms.iter().find(stands_in_line) {
            Some(form) => Some(form.clone()),
            None if word.contains(['$', '*', '~']) => None,
            None => shlex::try_quote(word).ok().map(Into::into),
        }
    };
    Some(words.iter().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}
