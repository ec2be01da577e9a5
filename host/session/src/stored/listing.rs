//! Lists conversations, and searches what the person saw of them.

use std::collections::HashSet;

use jiff::Timestamp;
use pando_base::{Result, text};
use pando_protocol::Past;
use rusqlite::{Row, params};
use unicode_normalization::UnicodeNormalization;

use super::{ConversationStore, LONGEST_TITLE};
use crate::history::{Item, Shown};

/// Fewer characters than this are taken for a word, and not for the start of an id.
const SHORTEST_ID: usize = 4;

impl ConversationStore {
    /// The conversations whose names, prompts and replies hold all of `words`, last used first. Without `everywhere`,
    /// only those of the working directory.
    pub fn list(&self, words: &str, everywhere: bool) -> Result<Vec<Past>> {
        let cwd = (!everywhere).then(|| self.cwd.to_string_lossy());
        let mut all = self.described("?1 IS NULL OR cwd = ?1", cwd.as_deref())?;
        let words = folded(words.trim());
        if words.is_empty() {
            return Ok(all);
        }
        let mut found = HashSet::new();
        for past in &all {
            if words.len() >= SHORTEST_ID && past.id.starts_with(&words) || self.holds_all(past, &words)? {
                found.insert(past.id.clone());
            }
        }
        all.retain(|past| found.contains(&past.id));
        Ok(all)
    }

    /// `None` for one that lists leave out.
    pub fn describe(&self, session_id: &str) -> Result<Option<Past>> {
        Ok(self.described("id = ?1", Some(session_id))?.pop())
    }

    /// A conversation with neither a prompt nor a name is left out, as a sub-agent's is.
    fn described(&self, condition: &str, value: Option<&str>) -> Result<Vec<Past>> {
        let sql = format!(
            "SELECT id, name, is_headless, cwd, started_at, used_at,
                    (SELECT json_remove(item, '$.images') FROM items
                     WHERE session_id = id AND json_valid(item) AND item ->> 'by_person' ORDER BY position LIMIT 1)
             FROM sessions WHERE ({condition})
             ORDER BY used_at DESC, (SELECT max(rowid) FROM items WHERE session_id = id) DESC"
        );
        let past = |row: &Row| {
            let time = |column| row.get(column).map(|seconds| Timestamp::from_second(seconds).unwrap_or_default());
            let (name, first): (Option<String>, Option<String>) = (row.get(1)?, row.get(6)?);
            let prompt = first.as_deref().and_then(seen_text).map(|prompt| text::brief(&prompt, LONGEST_TITLE));
            let is_named = name.is_some();
            let Some(title) = name.or(prompt) else { return Ok(None) };
            let (id, is_headless, cwd) = (row.get(0)?, row.get(2)?, row.get::<_, String>(3)?.into());
            Ok(Some(Past { id, title, is_named, is_headless, cwd, started_at: time(4)?, used_at: time(5)? }))
        };
        self.database
            .with(|db| db.prepare_cached(&sql)?.query_map([value], past)?.filter_map(|row| row.transpose()).collect())
    }

    fn holds_all(&self, past: &Past, words: &str) -> Result<bool> {
        self.update_search_texts(&past.id)?;
        let (title, sql) = (folded(&past.title), "SELECT 1 FROM search_texts WHERE session_id = ? AND instr(text, ?)");
        for word in words.split_whitespace().filter(|word| !title.contains(word)) {
            if !self.database.with(|db| db.prepare_cached(sql)?.exists([&past.id, word]))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes in the items since the last search, so that no search reads the far larger tool results twice.
    fn update_search_texts(&self, session_id: &str) -> Result<()> {
        let newer = "SELECT position, item FROM items JOIN sessions ON id = session_id
                     WHERE id = ? AND position >= searchable_items ORDER BY position";
        self.database.with(|db| {
            if !db.prepare_cached(newer)?.exists([session_id])? {
                return Ok(());
            }
            let (transaction, mut texts, mut count) = (db.transaction()?, Vec::new(), 0);
            for row in
                transaction.prepare_cached(newer)?.query_map([session_id], |row| <(i64, String)>::try_from(row))?
            {
                let (position, item) = row?;
                texts.extend(seen_text(&item).map(|text| folded(&text)));
                count = position + 1;
            }
            // With no rows, another process has done it or has deleted the conversation.
            if count > 0 {
                transaction.execute("INSERT INTO search_texts VALUES (?, ?)", [session_id, &texts.join("\n")])?;
                transaction
                    .execute("UPDATE sessions SET searchable_items = ? WHERE id = ?", params![count, session_id])?;
            }
            transaction.commit()
        })
    }
}

/// A prompt or a command as the person typed it, or a reply. What the host tells the model is not among them.
fn seen_text(item: &str) -> Option<String> {
    match serde_json::from_str(item).ok()? {
        Item::User(message) if message.by_person => Some(message.as_typed()),
        Item::Reply(reply) => Some(reply.text),
        Item::Shown(Shown::UnfinishedReply { text } | Shown::Command { line: text, .. }) => Some(text),
        _ => None,
    }
}

/// Without case and accents, however those are encoded.
pub(super) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    // By way of the capitals, ß meets ss and ς meets σ.
    let letters = text.nfkd().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    for letter in letters {
        match letter {
            '\u{300}'..='\u{36f}' => {}
            // Unicode does not take these apart.
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            '’' => folded.push('\''),
            other => folded.push(other),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_fold_alike() {
        let words = [
            ("CAFÉ", "cafe"),
            ("cafe\u{301}", "Café"),
            ("Straße", "STRASSE"),
            ("ΟΔΌΣ", "οδος"),
            ("İstanbul", "ıstanbul"),
            ("Łódź", "lodz"),
            ("ПРИВЕТ", "привет"),
            ("ｆｉｘ", "ﬁx"),
        ];
        words.iter().for_each(|(one, other)| assert_eq!(folded(one), folded(other), "{one}"));
        assert_ne!(folded("ガ"), folded("カ"));
    }

    #[test]
    fn no_letter_folds_apart_from_its_other_case() {
        for letter in ('\0'..'\u{2000}').map(String::from) {
            assert_eq!(folded(&letter.to_uppercase()), folded(&letter.to_lowercase()), "{letter:?}");
        }
    }
}
