//! Goals in the database: the tables `goals`, `iterations` and `facts`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Result};
use pando_plugin::Turn;
use pando_protocol::goal::{Goal, Status, StopReason};
use pando_session::ConversationStore;
use pando_store::{Database, Json};
use pando_workspace::{Checkpoints, Gate};
use rusqlite::params;

use crate::evidence::{Evidence, Fact};
use crate::{Iteration, review};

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

    /// A conversation's goals that have ended, oldest first.
    pub fn of_conversation(&self, session_id: &str) -> Result<Vec<Goal>> {
        let is_wanted = |goal: &Goal| goal.session_id == session_id && goal.status != Status::Running;
        Ok(self.matching(None, session_id)?.into_iter().rev().filter(is_wanted).collect())
    }

    /// The goal to carry on from: the newest of those that resume one another.
    pub fn resumable(&self, id: Option<&str>) -> Result<Goal> {
        let goal = self.find(id)?;
        let newest = self.matching(None, &goal.session_id)?.into_iter().find(|other| other.lineage == goal.lineage);
        match newest.unwrap_or(goal) {
            Goal { status: Status::Running, id, .. } => Err(Error::busy(format!("the goal {id} is still running"))),
            Goal { status: Status::Completed, id, .. } => {
                Err(Error::invalid(format!("the goal {id} is completed; start a new one with pando --goal \"…\"")))
            }
            newest => Ok(newest),
        }
    }

    /// Newest first. A goal whose process has died is recorded as failed on the way.
    fn matching(&self, project: Option<&Path>, id: &str) -> Result<Vec<Goal>> {
        let sql = "SELECT record FROM goals WHERE (?1 IS NULL OR project = ?1)
                   AND (substr(id, 1, length(?2)) = ?2 OR record ->> 'session_id' = ?2) ORDER BY rowid DESC";
        let query = || self.database.records::<Goal>(sql, params![project.map(Path::to_string_lossy), id]);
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

    /// The iterations of a goal and of those that it resumes, each with what the evaluators were given at its end.
    pub fn turns(&self, goal: &Goal, checkpoints: &Checkpoints, gate: &Gate) -> Result<Vec<(Iteration, Turn)>> {
        let sql = "SELECT record FROM iterations WHERE lineage = ? AND number <= ? ORDER BY number";
        let iterations = self.database.records(sql, params![goal.lineage, goal.iteration])?;
        let (mut facts, mut evidence) = (self.facts(&goal.lineage)?.into_iter(), Evidence::of([]));
        let with_turn = |iteration: Iteration| {
            facts.by_ref().take(iteration.facts.saturating_sub(evidence.len())).for_each(|fact| evidence.add(fact));
            let turn = Turn {
                objective: goal.objective.clone(),
                iteration: iteration.number,
                max_iterations: goal.max_iterations,
                response: iteration.response.clone(),
                files: evidence.texts(gate, |_, version| checkpoints.blob(review::hash_in(version)).ok()?),
                ..evidence.turn()
            };
            (iteration, turn)
        };
        Ok(iterations.into_iter().map(with_turn).collect())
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
