//! Shows a stored conversation with the ends of its goals.

use pando_protocol::Event;
use pando_protocol::goal::Goal;
use pando_session::PastTurn;

/// `goals` are oldest first. So are `objectives`, each with whether its prompt is on the current line.
pub(crate) fn without_rewound<'a>(
    mut goals: Vec<Goal>,
    objectives: impl Iterator<Item = (&'a str, bool)>,
) -> Vec<Goal> {
    let mut prompts = objectives.peekable();
    goals
        .retain(|goal| prompts.next_if(|(objective, _)| *objective == goal.objective).is_none_or(|(_, stands)| stands));
    goals
}

pub(crate) fn events(turns: Vec<PastTurn>, goals: Vec<Goal>) -> Vec<Event> {
    let (mut goals, mut events) = (goals.into_iter().peekable(), Vec::new());
    let ending = |goal: Goal| Event::Goal(goal.into());
    for turn in turns {
        events.extend(turn.events);
        // A goal's end is shown after its work, which the person's next words follow.
        events.extend(goals.next_if(|goal| turn.objective.as_ref() == Some(&goal.objective)).map(ending));
    }
    events.extend(goals.map(ending));
    events
}
