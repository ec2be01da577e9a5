//! Slash commands, parsed once for every front end.

use super::Screen;
use crate::goal::NewGoal;
use crate::model::EFFORTS;
use crate::rewind::{Rewind, Target};

const MOST_WORDS_IN_QUOTES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input<'a> {
    Prompt(&'a str),
    Shell(&'a str),
    Goal(NewGoal),
    GoalStatus,
    GoalCancel,
    /// With a message for the model, or an empty one.
    GoalResume(&'a str),
    GoalSay(&'a str),
    /// With what the summary must keep, or nothing.
    Compact(&'a str),
    Quick(QuickCommand),
    Diff,
    Undo,
    Redo,
    Rewind(Rewind),
    /// With where this conversation then goes back to.
    Fork(Option<Target>),
    Context,
    Cost,
    ShowEffort,
    /// `None` returns to the config's.
    SetEffort(Option<&'static str>),
    Plugins,
    Open(Screen),
    /// Any other `/NAME`: a skill, a Markdown command, a mistake, or a path such as `/tmp`.
    Custom {
        name: &'a str,
        arguments: &'a str,
    },
    /// With what to tell the person.
    Wrong(String),
}

/// It is answered at once, also during a turn or a goal. Each has the words that followed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum QuickCommand {
    Rename(String),
    Export(String),
    Servers(String),
}

impl Input<'_> {
    pub fn starts_a_goal(&self) -> bool {
        matches!(self, Self::Goal(_) | Self::GoalResume(_))
    }
}

pub struct SlashCommand {
    pub name: &'static str,
    pub argument: &'static str,
    pub help: &'static str,
    input: fn(&str) -> Input<'_>,
}

const fn command(
    name: &'static str,
    argument: &'static str,
    help: &'static str,
    input: fn(&str) -> Input<'_>,
) -> SlashCommand {
    SlashCommand { name, argument, help, input }
}

#[rustfmt::skip]
pub const SLASH_COMMANDS: &[SlashCommand] = &[
    command("/goal", "OBJECTIVE", "Work until it is met (--verify, --review, --worktree)", goal),
    command("/autopilot", "OBJECTIVE", "The same as /goal", goal),
    command("/goal-status", "", "Show how the goal stands", |_| Input::GoalStatus),
    command("/goal-say", "TEXT", "Tell the running goal something", say),
    command("/goal-cancel", "", "End the running goal", |_| Input::GoalCancel),
    command("/goal-resume", "[TEXT]", "Carry on from a goal that did not complete", |text| Input::GoalResume(text)),
    command("/model", "[NAME]", "Change the model", |name| Input::Open(Screen::Models(name.to_owned()))),
    command("/resume", "[WORDS]", "Search and resume conversations", sessions),
    command("/sessions", "[WORDS]", "The same as /resume", sessions),
    command("/new", "", "Start a new conversation", |_| Input::Open(Screen::New)),
    command("/clear", "", "Start afresh, with an empty context", |_| Input::Open(Screen::New)),
    command("/rename", "NAME", "Name this conversation", rename),
    command("/export", "[FILE]", "Save this conversation as Markdown, or JSON", |file| Input::Quick(QuickCommand::Export(file.to_owned()))),
    command("/compact", "[TEXT]", "Replace the history with a summary that heeds TEXT", |text| Input::Compact(text)),
    command("/diff", "", "Show the agent's changes so far", |_| Input::Diff),
    command("/undo", "", "Take back the last turn's changes", |_| Input::Undo),
    command("/redo", "", "Bring back what /undo took", |_| Input::Redo),
    command("/rewind", "[N [WHAT]]", "Go back to before a message; /rewind undo returns", rewind),
    command("/fork", "[N [WHAT]]", "Keep a copy of the conversation; with N, go back too", fork),
    command("/context", "", "Show what fills the context window", |_| Input::Context),
    command("/cost", "", "Show this conversation's usage and cost", |_| Input::Cost),
    command("/effort", "[LEVEL]", "Change how hard the model thinks", effort),
    command("/gain", "", "Show usage, cost and savings", |_| Input::Open(Screen::Gain)),
    command("/plugins", "", "List the plugins in use", |_| Input::Plugins),
    command("/mcp", "[NAME]", "List the MCP servers, or the tools of one", |name| Input::Quick(QuickCommand::Servers(name.to_owned()))),
    command("/settings", "", "Change settings", |_| Input::Open(Screen::Settings)),
    command("/help", "", "List commands and keys", |_| Input::Open(Screen::Help)),
    command("/quit", "", "Leave", |_| Input::Open(Screen::Quit)),
];

impl SlashCommand {
    /// Only a front end with screens of its own can do it.
    pub fn opens_a_screen(&self) -> bool {
        matches!((self.input)(""), Input::Open(_))
    }
}

/// A command as completion and `/help` show it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandHelp {
    /// With its slash.
    pub name: String,
    pub argument: String,
    pub help: String,
}

impl From<&SlashCommand> for CommandHelp {
    fn from(command: &SlashCommand) -> Self {
        Self { name: command.name.to_owned(), argument: command.argument.to_owned(), help: command.help.to_owned() }
    }
}

/// Pando's own commands, and then these.
pub fn with_built_in(custom: &[CommandHelp]) -> Vec<CommandHelp> {
    SLASH_COMMANDS.iter().map(CommandHelp::from).chain(custom.iter().cloned()).collect()
}

/// The command that starts a goal with this objective, as screens show it.
pub fn goal_command(objective: &str) -> String {
    format!("/goal {objective}")
}

/// The same with its options.
pub fn whole_goal_command(goal: &NewGoal) -> String {
    let verify = goal.verify.iter().map(|line| format!("--verify {} ", shlex::try_quote(line).unwrap_or_default()));
    let switches = [(goal.wants_review, "--review "), (goal.in_worktree, "--worktree ")];
    let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, name)| name.to_owned());
    goal_command(&(verify.chain(switches).collect::<String>() + &goal.objective))
}

/// Whether it is `/goal` with nothing after it.
pub fn is_bare_goal(text: &str) -> bool {
    parse(text, true) == goal("")
}

fn goal(mut words: &str) -> Input<'_> {
    let mut goal = NewGoal::default();
    loop {
        let (word, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let command = words.strip_prefix("--verify=").or((word == "--verify").then(|| rest.trim_start()));
        words = match (word, command.map(first_argument)) {
            (_, Some(Some((command, rest)))) => {
                goal.verify.push(command);
                rest
            }
            (_, Some(None)) => {
                let advice = "--verify needs a command in quotes, as in: /goal --verify \"npm test\" Fix the parser";
                return Input::Wrong(advice.to_owned());
            }
            ("--review", _) => {
                goal.wants_review = true;
                rest
            }
            ("--worktree", _) => {
                goal.in_worktree = true;
                rest
            }
            _ => break,
        }
        .trim_start();
    }
    match words {
        "" => Input::Wrong("a goal needs an objective, as in: /goal Fix the failing tests".to_owned()),
        objective => Input::Goal(NewGoal { objective: objective.to_owned(), ..goal }),
    }
}

/// The first word as a shell would read it, and the rest as it was typed. Phones and editors curl quotes.
fn first_argument(words: &str) -> Option<(String, &str)> {
    let curled =
        [('“', '”'), ('‘', '’')].into_iter().find_map(|(open, close)| words.strip_prefix(open)?.split_once(close));
    let (argument, rest) = curled.map(|(argument, rest)| (argument.to_owned(), rest)).or_else(|| {
        let mut ends = words.match_indices(char::is_whitespace).map(|(at, _)| at).chain([words.len()]);
        ends.by_ref()
            .take(MOST_WORDS_IN_QUOTES)
            .find_map(|end| Some((shlex::split(&words[..end])?.pop()?, &words[end..])))
    })?;
    (!argument.trim().is_empty() && !argument.starts_with("--")).then_some((argument, rest))
}

fn rewind(words: &str) -> Input<'_> {
    match Target::parse(words) {
        Some(target) => Input::Rewind(Rewind::To(target)),
        None if words.is_empty() => Input::Rewind(Rewind::List),
        None if words.eq_ignore_ascii_case("undo") => Input::Rewind(Rewind::Undo),
        None => wrong_target("/rewind"),
    }
}

fn fork(words: &str) -> Input<'_> {
    match Target::parse(words) {
        None if !words.is_empty() => wrong_target("/fork"),
        target => Input::Fork(target),
    }
}

fn wrong_target(command: &str) -> Input<'static> {
    Input::Wrong(format!(
        "{command} takes a message's number or `last`, and then `conversation`, `files` or `both`, as in: {command} 2 files"
    ))
}

fn effort(word: &str) -> Input<'_> {
    match EFFORTS.into_iter().find(|level| level.eq_ignore_ascii_case(word)) {
        None if word.is_empty() => Input::ShowEffort,
        None if !word.eq_ignore_ascii_case("default") => {
            Input::Wrong(format!("the effort must be one of {}, or default", EFFORTS.join(", ")))
        }
        level => Input::SetEffort(level),
    }
}

fn sessions(words: &str) -> Input<'_> {
    Input::Open(Screen::Sessions(words.to_owned()))
}

fn rename(name: &str) -> Input<'_> {
    match name {
        "" => Input::Wrong("give the conversation a name, as in: /rename Parser rewrite".to_owned()),
        name => Input::Quick(QuickCommand::Rename(name.to_owned())),
    }
}

fn say(message: &str) -> Input<'_> {
    match message {
        "" => Input::Wrong("say what the goal should know, as in: /goal-say Use tabs".to_owned()),
        message => Input::GoalSay(message),
    }
}

/// `!` starts a command line only where a person types, as piped text may start with one by chance.
pub fn parse(text: &str, is_typed: bool) -> Input<'_> {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    if let Some(command) = SLASH_COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(word)) {
        if command.argument.is_empty() && !rest.is_empty() {
            return Input::Wrong(format!("{word} takes no arguments, so nothing was done; send it alone"));
        }
        return (command.input)(rest.trim());
    }
    let is_name =
        |name: &&str| name.starts_with(|first: char| first.is_alphanumeric() || first == '_') && !name.contains('/');
    match (word.strip_prefix('/').filter(is_name), text.strip_prefix('!').map(str::trim)) {
        (Some(name), _) => Input::Custom { name, arguments: rest.trim() },
        (_, Some(line)) if is_typed && !line.is_empty() => Input::Shell(line),
        _ if word.is_empty() => Input::Wrong("the prompt is empty".to_owned()),
        _ => Input::Prompt(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(objective: &str) -> NewGoal {
        NewGoal { objective: objective.to_owned(), ..NewGoal::default() }
    }

    #[test]
    fn a_goal_takes_flags_before_its_objective() {
        let typed =
            r#"/goal --review --verify "grep -q \"a b\" $F" --verify=./ok.sh --verify “npm test” Don't use --verify"#;
        let verify = [r#"grep -q "a b" $F"#, "./ok.sh", "npm test"].map(str::to_owned).to_vec();
        assert_eq!(
            parse(typed, true),
            Input::Goal(NewGoal { verify, wants_review: true, ..plain("Don't use --verify") })
        );
        for wrong in
            ["/goal --verify", "/goal --verify 'npm test Fix it", "/goal --verify '' x", "/goal --verify --review x"]
        {
            assert!(
                matches!(parse(wrong, true), Input::Wrong(advice) if advice.starts_with("--verify needs")),
                "{wrong}"
            );
        }
    }

    #[test]
    fn every_command_uses_its_arguments_or_refuses_them() {
        for command in SLASH_COMMANDS {
            let typed = format!("{} xyzzy", command.name);
            let input = parse(&typed, true);
            assert!(matches!(input, Input::Wrong(_)) || format!("{input:?}").contains("xyzzy"), "{typed}: {input:?}");
        }
    }

    #[test]
    fn commands_are_told_from_paths() {
        assert_eq!(parse(" /Autopilot  fix --all\nof it ", true), Input::Goal(plain("fix --all\nof it")));
        assert_eq!(
            parse("/goal --worktree  fix it", true),
            Input::Goal(NewGoal { in_worktree: true, ..plain("fix it") })
        );
        assert_eq!(parse("/goal --worktrees", true), Input::Goal(plain("--worktrees")));
        assert_eq!(parse("/goal-status", true), Input::GoalStatus);
        assert_eq!(parse("/etc/hosts is wrong", true), Input::Prompt("/etc/hosts is wrong"));
        assert_eq!([parse("!ls", true), parse("!ls", false)], [Input::Shell("ls"), Input::Prompt("!ls")]);
        assert!(matches!(parse("/goal", true), Input::Wrong(advice) if advice.contains("needs an objective")));
        assert_eq!(parse("/ship  it ", true), Input::Custom { name: "ship", arguments: "it" });
        assert_eq!(parse("/* why? */", true), Input::Prompt("/* why? */"));
    }
}
