//! What deleting a conversation needs from the tables of goals.

use pando_base::Result;
use pando_session::ConversationStore;
use pando_store::Json;

use super::GoalStore;

impl GoalStore {
    pub fn conversations(&self) -> &ConversationStore {
        &self.conversations
    }

    /// Visits the record of each goal, iteration and fact, as JSON, with its conversation's id.
    pub fn visit_records(&self, visit: impl FnMut(&str, &str)) -> Result<()> {
        let sql = "WITH owners AS (SELECT DISTINCT record ->> 'session_id' AS owner, record ->> 'lineage' AS lineage FROM goals)
                   SELECT record ->> 'session_id', record FROM goals
                   UNION ALL SELECT owner, record FROM owners JOIN iterations USING (lineage)
                   UNION ALL SELECT owner, fact FROM owners JOIN facts USING (lineage)";
        self.database.visit_pairs(sql, [], visit)
    }

    /// Deletes the goals of these conversations, with their iterations and evidence.
    pub fn remove_of(&self, session_ids: &[String]) -> Result<()> {
        let theirs = "record ->> 'session_id' IN (SELECT value FROM json_each(?1))";
        let lineages = format!(
            "SELECT record ->> 'lineage' FROM goals WHERE {theirs} EXCEPT SELECT record ->> 'lineage' FROM goals WHERE NOT {theirs}"
        );
        self.database.with(|db| {
            let transaction = db.transaction()?;
            for table in ["iterations", "facts"] {
                transaction
                    .execute(&format!("DELETE FROM {table} WHERE lineage IN ({lineages})"), [Json(session_ids)])?;
            }
            transaction.execute(&format!("DELETE FROM goals WHERE {theirs}"), [Json(session_ids)])?;
            transaction.commit()
        })
    }
}
