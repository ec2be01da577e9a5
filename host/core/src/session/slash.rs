//! Slash commands, parsed once for every front end.

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Input<'a> {
    Prompt(&'a str),
    Goal(&'a str),
    GoalStatus,
    GoalCancel,
    Compact,
    /// With what to tell the person.
    Wrong(String),
}

const NAMES: [&str; 5] = ["/goal", "/autopilot", "/goal-status", "/goal-cancel", "/compact"];

pub(super) fn parse(text: &str) -> Input<'_> {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    match (word.to_lowercase().as_str(), rest.trim()) {
        ("/goal" | "/autopilot", "") => {
            Input::Wrong(format!("{word} needs an objective, as in: {word} Fix the failing tests"))
        }
        ("/goal" | "/autopilot", objective) => Input::Goal(objective),
        ("/goal-status", _) => Input::GoalStatus,
        ("/goal-cancel", _) => Input::GoalCancel,
        ("/compact", _) => Input::Compact,
        ("", _) => Input::Wrong("the prompt is empty".to_owned()),
        // Any other word that starts with a slash may well be a path.
        (word, _) => {
            match NAMES.iter().find(|name| word.starts_with('/') && strsim::damerau_levenshtein(word, name) == 1) {
                Some(near) => Input::Wrong(format!("there is no command {word}; did you mean {near}?")),
                None => Input::Prompt(text),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_paths_and_slips() {
        assert_eq!(parse(" /Autopilot  fix --all\nof it "), Input::Goal("fix --all\nof it"));
        assert_eq!(parse("/goal-status"), Input::GoalStatus);
        assert_eq!(parse("/etc/hosts is wrong"), Input::Prompt("/etc/hosts is wrong"));
        assert!(matches!(parse("/goal"), Input::Wrong(advice) if advice.contains("needs an objective")));
        assert!(matches!(parse("/gaol x"), Input::Wrong(advice) if advice.ends_with("did you mean /goal?")));
    }
}
