//! Goals in the database: the tables `goals`, `iterations` and `facts`.

mod removal;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Result};
use pando_plugin::Turn;
use pando_protocol::goal::{Goal, Status, StopReason};
use pando_session::ConversationStore;
use pando_store::{Database, Json};
use pando_workspace::Gate;
use pando_workspace::journal::Journal;
use rusqlite::{ToSql, params};

use crate::Iteration;
use crate::evidence::{Evidence, Fact};
use crate::turn::TurnSource;

#[derive(Clone)]
pub struct GoalStore {
    database: Arc<Database>,
    /// For their locks, which tell a goal that runs from one that was killed.
    conversations: ConversationStore,
    project: PathBuf,
}

impl GoalStore {
    pub fn new(database: Arc<Database>, conversations: ConversationStore, project: &Path) -> Self {
        Self { database, conversations, project: project.to_owned() }
    }

    /// This project's goals, newest first.
    pub fn of_project(&self) -> Result<Vec<Goal>> {
        self.matching(Some(&self.project), "")
    }

    /// Every project's goals, newest first.
    pub fn all(&self) -> Result<Vec<Goal>> {
        self.matching(None, "")
    }

    /// The goal whose id starts with `id`, or the newest of the conversation with that id. Without
    /// one, this project's newest.
    pub fn find(&self, id: Option<&str>) -> Result<Goal> {
        let id = id.map(|id| id.trim().to_lowercase());
        let goals = id.as_ref().map_or_else(|| self.of_project(), |id| self.matching(None, id))?;
        match (id, &goals[..]) {
            (None, []) => Err(Error::not_found("this project has no goal yet; start one with pando --goal \"…\"")),
            (Some(id), []) => Err(Error::not_found(format!("there is no goal {id}; `pando goal list` shows them"))),
            (Some(id), [first, _, ..]) if first.session_id != id => {
                Err(Error::invalid(format!("several goals start with {id:?}; type more of the id")))
            }
            (_, [newest, ..]) => Ok(newest.clone()),
        }
    }

    /// The same, but without an id this project's newest goal that has a worktree.
    pub fn find_with_worktree(&self, id: Option<&str>) -> Result<Goal> {
        let newest =
            if id.is_none() { self.of_project()?.into_iter().find(|goal| goal.worktree.is_some()) } else { None };
        newest.map_or_else(|| self.find(id), Ok)
    }

    /// The running goal that `id` names or that resumes it. Without one, this project's only running goal.
    pub fn find_running(&self, id: Option<&str>) -> Result<Goal> {
        let mut running = if id.is_none() { self.of_project()? } else { Vec::new() };
        running.retain(|goal| goal.status == Status::Running);
        let goal = match &running[..] {
            [] => self.newest_of_lineage(&self.find(id)?)?,
            [only] => only.clone(),
            several => {
                let ids: Vec<_> = several.iter().map(|goal| goal.id.as_str()).collect();
                return Err(Error::invalid(format!("several goals are running; name one of {}", ids.join(", "))));
            }
        };
        let advice = match goal.status {
            Status::Running => return Ok(goal),
            Status::Completed => String::new(),
            _ => format!("; `pando goal resume {} --message \"…\"` carries on with a note", goal.id),
        };
        Err(Error::invalid(format!(
            "the goal {} is not running, as it has ended ({}){advice}",
            goal.id,
            goal.status.name()
        )))
    }

    /// Those of every project.
    pub(crate) fn running(&self) -> Result<Vec<Goal>> {
        let mut goals = self.settled("SELECT record FROM goals WHERE status = 'running' ORDER BY rowid DESC", &[])?;
        goals.retain(|goal| goal.status == Status::Running);
        Ok(goals)
    }

    /// The last of the goals that resume one another.
    pub fn newest_of_lineage(&self, goal: &Goal) -> Result<Goal> {
        let newest = self.matching(None, &goal.session_id)?.into_iter().find(|other| other.lineage == goal.lineage);
        Ok(newest.unwrap_or_else(|| goal.clone()))
    }

    /// A conversation's goals that have ended, oldest first.
    pub fn of_conversation(&self, session_id: &str) -> Result<Vec<Goal>> {
        let is_wanted = |goal: &Goal| goal.session_id == session_id && goal.status != Status::Running;
        Ok(self.matching(None, session_id)?.into_iter().rev().filter(is_wanted).collect())
    }

    /// The goal to carry on from: the newest of those that resume one another.
    pub fn resumable(&self, id: Option<&str>) -> Result<Goal> {
        match self.newest_of_lineage(&self.find(id)?)? {
            Goal { status: Status::Running, id, .. } => Err(Error::busy(format!("the goal {id} is still running"))),
            Goal { status: Status::Completed, id, .. } => {
                Err(Error::invalid(format!("the goal {id} is completed; start a new one with pando --goal \"…\"")))
            }
            newest => Ok(newest),
        }
    }

    /// Newest first.
    fn matching(&self, project: Option<&Path>, id: &str) -> Result<Vec<Goal>> {
        let sql = "SELECT record FROM goals WHERE (?1 IS NULL OR project = ?1 OR record ->> 'worktree' = ?1)
                   AND (substr(id, 1, length(?2)) = ?2 OR record ->> 'session_id' = ?2) ORDER BY rowid DESC";
        self.settled(sql, params![project.map(Path::to_string_lossy), id])
    }

    /// The goals that a query gives. One whose process has died is recorded as failed on the way.
    fn settled(&self, sql: &str, values: &[&dyn ToSql]) -> Result<Vec<Goal>> {
        let query = || self.database.records::<Goal>(sql, values);
        let goals = query()?;
        let mut closed_any = false;
        for goal in goals.iter().filter(|goal| goal.status == Status::Running) {
            // Its process holds this lock for as long as it lives.
            if let Some(_lock) = self.conversations.lock(&goal.session_id)? {
                let mut goal = goal.clone();
                goal.stop(StopReason::Interrupted);
                goal.error = Some("pando was killed while the goal ran".to_owned());
                Evidence::of(self.facts(&goal.lineage)?).summarise_in(&mut goal);
                self.save(&goal)?;
                closed_any = true;
            }
        }
        if closed_any { query() } else { Ok(goals) }
    }

    /// A running goal with the changes and checks of its open iteration.
    pub fn up_to_date(&self, mut goal: Goal) -> Result<Goal> {
        if goal.status == Status::Running {
            Evidence::of(self.facts(&goal.lineage)?).summarise_in(&mut goal);
        }
        Ok(goal)
    }

    /// The iterations of a goal and of those that it resumes, each with what the evaluators were given at its end. One
    /// that is still running has what there is so far.
    pub fn turns(&self, goal: &Goal, journal: &Journal, gate: &Gate) -> Result<Vec<(Iteration, Turn)>> {
        let mut iterations = self.iterations(&goal.lineage, goal.iteration)?;
        if goal.status == Status::Running && iterations.last().is_none_or(|last| last.number < goal.iteration) {
            iterations.push(Iteration {
                number: goal.iteration,
                is_running: true,
                facts: usize::MAX,
                ..Iteration::default()
            });
        }
        let (mut facts, mut evidence) = (self.facts(&goal.lineage)?.into_iter(), Evidence::of([]));
        let journal = journal.at(goal.tree());
        let with_turn = |(at, iteration): (usize, &Iteration)| {
            facts.by_ref().take(iteration.facts.saturating_sub(evidence.len())).for_each(|fact| evidence.add(fact));
            let turn =
                TurnSource { goal, evidence: &evidence, journal: &journal, gate }.turn(iteration, &iterations[..at]);
            let messages = evidence.messages().filter(|(number, _)| *number == iteration.number);
            (
                Iteration { messages: messages.map(|(_, message)| message.to_owned()).collect(), ..iteration.clone() },
                turn,
            )
        };
        Ok(iterations.iter().enumerate().map(with_turn).collect())
    }

    pub(crate) fn iterations(&self, lineage: &str, last: u32) -> Result<Vec<Iteration>> {
        let sql = "SELECT record FROM iterations WHERE lineage = ? AND number <= ? ORDER BY number";
        self.database.records(sql, params![lineage, last])
    }

    /// A record that has reached a final state never changes again.
    pub(crate) fn save(&self, goal: &Goal) -> Result<()> {
        let sql = "INSERT INTO goals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET status = ?3, record = ?4 WHERE status = 'running'";
        self.database.execute(sql, params![goal.id, goal.project.to_string_lossy(), goal.status.name(), Json(goal)])
    }

    pub(crate) fn save_iteration(&self, lineage: &str, iteration: &Iteration) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO iterations VALUES (?, ?, ?)";
        self.database.execute(sql, params![lineage, iteration.number, Json(iteration)])
    }

    pub(crate) fn append_fact(&self, lineage: &str, position: usize, fact: &Fact) -> Result<()> {
        self.database.execute("INSERT INTO facts VALUES (?, ?, ?)", params![lineage, position as i64, Json(fact)])
    }

    pub(crate) fn facts(&self, lineage: &str) -> Result<Vec<Fact>> {
        self.database.records("SELECT fact FROM facts WHERE lineage = ? ORDER BY position", [lineage])
    }
}
