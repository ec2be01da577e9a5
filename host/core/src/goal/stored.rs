//! Goals as the store has them.

use pando_base::{Error, Result};
use pando_plugin::{Plugins, Turn, Verdict};

use super::evidence::Evidence;
use super::{Goal, Iteration, Status, StopReason, judge, review, witness};
use crate::Host;

/// This project's goals, or every project's, newest first.
pub fn list(host: &Host, all_projects: bool) -> Result<Vec<Goal>> {
    matching(host, all_projects, "")
}

/// The goal whose id starts with `id`, or the newest of the conversation with that id. Without
/// one, this project's newest.
pub fn find(host: &Host, id: Option<&str>) -> Result<Goal> {
    let id = id.map(|id| id.trim().to_lowercase());
    let goals = matching(host, id.is_some(), id.as_deref().unwrap_or_default())?;
    match (id, &goals[..]) {
        (None, []) => Err(Error::not_found("this project has no goal yet; start one with pando --goal \"…\"")),
        (Some(id), []) => Err(Error::not_found(format!("there is no goal {id}; `pando goal list` shows them"))),
        (Some(id), [first, _, ..]) if first.session_id != id => {
            Err(Error::invalid(format!("several goals start with {id:?}; type more of the id")))
        }
        (_, [newest, ..]) => Ok(newest.clone()),
    }
}

/// A conversation's goals that have ended, oldest first.
pub(crate) fn of_conversation(host: &Host, session_id: &str) -> Result<Vec<Goal>> {
    let is_wanted = |goal: &Goal| goal.session_id == session_id && goal.status != Status::Running;
    Ok(matching(host, true, session_id)?.into_iter().rev().filter(is_wanted).collect())
}

/// The goal to carry on from: the newest of those that resume one another.
pub fn resumable(host: &Host, id: Option<&str>) -> Result<Goal> {
    let goal = find(host, id)?;
    let newest =
        matching(host, true, &goal.session_id)?.into_iter().find(|other| other.lineage == goal.lineage).unwrap_or(goal);
    match newest.status {
        Status::Running => Err(Error::busy(format!("the goal {} is still running", newest.id))),
        Status::Completed => {
            Err(Error::invalid(format!("the goal {} is completed; start a new one with pando --goal \"…\"", newest.id)))
        }
        _ => Ok(newest),
    }
}

fn matching(host: &Host, all_projects: bool, id: &str) -> Result<Vec<Goal>> {
    let query = || host.store.goals((!all_projects).then_some(&host.config.project_root), id);
    let goals = query()?;
    let mut closed_any = false;
    for goal in goals.iter().filter(|goal| goal.status == Status::Running) {
        // Its process holds this lock for as long as it lives.
        if let Some(_lock) = host.store.lock(&goal.session_id)? {
            let (reason, error) = (StopReason::Interrupted, Some("pando was killed while the goal ran".to_owned()));
            let mut goal = Goal { status: reason.status(), stop_reason: Some(reason), error, ..goal.clone() };
            let evidence = Evidence::of(host.store.facts(&goal.lineage)?);
            super::summarise(&mut goal, &evidence);
            host.store.save_goal(&goal)?;
            closed_any = true;
        }
    }
    if closed_any { query() } else { Ok(goals) }
}

/// The iterations of a goal and of those that it resumes.
pub fn iterations(host: &Host, goal: &Goal) -> Result<Vec<Iteration>> {
    Ok(host
        .store
        .iterations(&goal.lineage)?
        .into_iter()
        .filter(|iteration| iteration.number <= goal.iteration)
        .collect())
}

/// What the evaluators were given at the end of each iteration.
pub fn turns(host: &Host, goal: &Goal) -> Result<Vec<(Iteration, Turn)>> {
    let (mut facts, mut evidence) = (host.store.facts(&goal.lineage)?.into_iter(), Evidence::of([]));
    let with_turn = |iteration: Iteration| {
        facts.by_ref().take(iteration.facts.saturating_sub(evidence.len())).for_each(|fact| evidence.add(fact));
        let turn = Turn {
            objective: goal.objective.clone(),
            iteration: iteration.number,
            max_iterations: goal.max_iterations,
            response: iteration.response.clone(),
            files: witness::texts(host, &evidence, |_, version| {
                host.checkpoints.blob(review::hash_in(version)).ok()?
            }),
            ..evidence.turn()
        };
        (iteration, turn)
    };
    Ok(iterations(host, goal)?.into_iter().map(with_turn).collect())
}

/// The verdict that `plugins` give on a stored turn, and its evaluator.
pub fn judge_again(host: &Host, plugins: &Plugins, turn: &Turn) -> Option<(Verdict, String)> {
    judge::ask(host, plugins, turn)
}
