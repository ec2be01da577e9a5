//! What the model is told at the start of each iteration.

use pando_base::text;

use pando_protocol::goal::Goal;

const RULES: &str = "Nobody is watching, so decide for yourself. When all of it is done, say what you did and end \
with \"The goal is complete.\"; the project's checks are then run for you, and must be no worse than before. Save a \
step by sending those words in the same reply as your last edits: they count only if its calls are all edits and \
checks that pass, and otherwise you get the results. If you cannot go on without the person, say why and end with \
\"The goal is blocked.\"";

pub(crate) const OUT_OF_STEPS: &str = "That iteration used all its steps. Take stock before you go on.";

pub(crate) const MORE_TO_SAY: &str = "The person has more to say.";

/// The whole objective is in the first prompt, and in any summary.
const REPEATED_BYTES: usize = 600;

/// `runs` are commands that the host has run, each with what it printed.
pub(crate) fn first(goal: &Goal, notes: &[String], runs: &[(String, String)]) -> String {
    let lines: Vec<_> = goal.verify.iter().map(|line| format!("`{line}`")).collect();
    let verify = (!lines.is_empty())
        .then(|| format!(" It also needs {} to pass, which is run after each of your replies.", lines.join(" and ")));
    let resumed =
        goal.resumed_from.as_ref().map(|_| " Work on it was interrupted; see how things stand, and carry on.");
    let runs = runs.iter().map(|(line, output)| format!("\n\n`{line}` was just run for you:\n{output}"));
    let notes: String = notes.iter().map(|note| format!("\n{note}")).chain(runs).collect();
    format!("Goal: {}\n\n{RULES}{}{}{notes}", goal.objective, verify.unwrap_or_default(), resumed.unwrap_or_default())
}

/// `failures` are commands, each with what it printed.
pub(crate) fn next(goal: &Goal, failures: &[(String, String)], stalls: u32) -> String {
    let objective = text::head(&goal.objective, REPEATED_BYTES);
    let cut = if objective.len() < goal.objective.len() { "…" } else { "" };
    let mut prompt = format!(
        "The goal is not met yet (iteration {} of {}): {objective}{cut}",
        goal.iteration + 1,
        goal.max_iterations
    );
    prompt.extend(goal.next_step.iter().map(|step| format!("\n{step}")));
    prompt.extend(failures.iter().map(|(line, output)| format!("\n`{line}` failed:\n{output}")));
    if stalls > 0 {
        prompt += "\nYour last turn changed and learnt nothing. Act with the tools, or say what blocks you.";
    }
    prompt
}
