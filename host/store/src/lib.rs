//! SQLite files, their migrations, and what is stored in them as JSON. Each part of Pando owns its queries.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod database;

use std::path::Path;

pub use database::{Database, Json};

/// The tables of conversations, goals, notes and bounces share one file, and so one list of migrations.
const STATE_MIGRATIONS: &[&str] = &[
    include_str!("state/001.sql"),
    include_str!("state/002.sql"),
    include_str!("state/003.sql"),
    include_str!("state/004.sql"),
];

/// The main database. Go Pando keeps its own, `pando.db`, in the same folder.
pub fn state(data_folder: &Path) -> Database {
    Database::new(data_folder.join("state.sqlite3"), STATE_MIGRATIONS)
}

/// An id for a conversation or a goal: ten characters that are easy to read out and to type.
pub fn new_id() -> String {
    std::iter::repeat_with(|| fastrand::choice(*b"0123456789abcdefghjkmnpqrstvwxyz"))
        .flatten()
        .take(10)
        .map(char::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn what_old_conversations_had_in_their_wording_becomes_fields() {
        let folder = tempfile::tempdir().unwrap();
        let goal = "Goal: Fix é\n\nand more\n\nNobody is watching, so decide for yourself.";
        let cases = [
            (goal, true, json!({ "objective": "Fix é\n\nand more" })),
            (
                "[Plan mode is on: read and plan, and change nothing.]\n[job 1 has ended]",
                false,
                json!({ "plan_mode": true }),
            ),
            ("[Plan mode is off.]", false, json!({ "plan_mode": false })),
            ("[Plan mode is off.]", true, json!({})),
            ("Goal: just a prompt", true, json!({})),
        ];
        let message = |text, by_person| json!({ "type": "user", "text": text, "by_person": by_person });
        let old = Database::new(folder.path().join("state.sqlite3"), &STATE_MIGRATIONS[..2]);
        for (position, (text, by_person, _)) in cases.iter().enumerate() {
            old.execute("INSERT INTO items VALUES ('a', ?, ?)", (position as u32, Json(message(text, by_person))))
                .unwrap();
        }
        old.execute("INSERT INTO items VALUES ('damaged', 0, '{')", []).unwrap();
        drop(old);
        let expected = cases.iter().map(|(text, by_person, fields)| {
            let mut item = message(text, by_person);
            item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            item
        });
        let items = state(folder.path())
            .records::<Value>("SELECT item FROM items WHERE session_id = 'a' ORDER BY position", []);
        assert_eq!(items.unwrap(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn old_conversations_get_a_last_use_and_sub_agents_a_parent() {
        let folder = tempfile::tempdir().unwrap();
        let old = Database::new(folder.path().join("state.sqlite3"), &STATE_MIGRATIONS[..3]);
        let rows = r#"INSERT INTO sessions VALUES ('a', '/', 10), ('sub', '/', 20), ('b', '/', 30), ('c', '/', 40);
            INSERT INTO items VALUES
                ('a', 0, '{"type":"user","by_person":true}'),
                ('a', 1, '{"type":"reply","calls":[{"name":"mesnada_spawn_agent"}]}'),
                ('sub', 0, '{"type":"user","by_person":false}'), ('sub', 1, '{"type":"reply"}'),
                ('b', 0, '{"type":"user","by_person":true}'), ('a', 2, '{'), ('c', 0, '{"type":"user"}')"#;
        old.with(|db| db.execute_batch(rows)).unwrap();
        drop(old);
        let sql = "SELECT json_array(id, parent, min(used_at, 99)) FROM sessions ORDER BY rowid";
        let expected = json!([["a", null, 40], ["sub", "a", 30], ["b", null, 40], ["c", null, 99]]);
        assert_eq!(Value::from(state(folder.path()).records::<Value>(sql, []).unwrap()), expected);
    }
}
