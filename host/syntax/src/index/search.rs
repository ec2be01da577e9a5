//! Search by the words in names, signatures and paths.

use pando_base::Result;
use pando_workspace::code::Matches;
use rusqlite::{Connection, params};

use super::CodeIndex;
use super::symbols::{COLUMNS, Definition};

const MOST_WORDS: usize = 16;

impl CodeIndex {
    pub(crate) fn search(&self, query: &str, limit: usize) -> Result<Matches> {
        // Only letters and digits reach FTS5, so no query can be a syntax error.
        let terms: Vec<_> = words(query).iter().take(MOST_WORDS).map(|word| term(word)).collect();
        self.query(|database| {
            let mut found = Definition::matching(database, query)?;
            let (mut ranked, mut total) = ranked_matches(database, &terms.join(" AND "), limit + found.len())?;
            if total == 0 && found.is_empty() {
                (ranked, total) = ranked_matches(database, &terms.join(" OR "), limit)?;
            }
            let exact: std::collections::HashSet<_> = found.iter().map(|it| it.id).collect();
            found.extend(ranked.into_iter().filter(|it| !exact.contains(&it.id)));
            Ok(Matches { best: found.iter().map(Definition::row).collect(), total: total.max(found.len()) })
        })
    }
}

/// A short word would be the start of too many.
fn term(word: &str) -> String {
    format!("\"{word}\"{}", if word.len() > 2 { "*" } else { "" })
}

/// The best matches, and how many there are in all.
fn ranked_matches(database: &Connection, terms: &str, limit: usize) -> rusqlite::Result<(Vec<Definition>, usize)> {
    if terms.is_empty() {
        return Ok(Default::default());
    }
    let total: u32 = database.query_row("SELECT count(*) FROM words WHERE words MATCH ?", [terms], |row| row.get(0))?;
    // Scores are negative, so a factor below 1 demotes.
    let query = format!(
        "SELECT {COLUMNS} FROM words JOIN symbols ON symbols.id = words.rowid JOIN files ON files.id = file
         WHERE words MATCH ?
         ORDER BY bm25(words, 8, 3, 1, 2) * iif(is_test OR kind = 'test', 0.5, 1)
                  * iif(kind IN ('key', 'heading', 'field', 'variable', 'impl'), 0.75, 1), files.path, line
         LIMIT ?"
    );
    let found: rusqlite::Result<_> =
        database.prepare(&query)?.query_map(params![terms, limit as u32], Definition::from_row)?.collect();
    Ok((found?, total as usize))
}

/// In lower case, parted at punctuation and where the case changes: `parseHTTPDate` has three.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let starts_word = !previous.is_alphanumeric()
            || letter.is_uppercase()
                && (!previous.is_uppercase() || letters.peek().is_some_and(|next| next.is_lowercase()));
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    words
}
