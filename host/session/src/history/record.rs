//! The rows of a stored log. A rewind is one more row, so the log holds every line that the conversation has taken.

use pando_ledger::Bill;
use serde::{Deserialize, Serialize};

use super::Item;

/// Only items belong to a line. The others hold for the whole conversation, and no rewind takes them back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Record {
    Rewind(Rewind),
    Choices(Choices),
    Spent(Spent),
    #[serde(untagged)]
    Item(Item),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rewind {
    /// The line is again what it was when the log had this many rows. `None` if only files went back.
    pub to: Option<usize>,
    pub restores_files: bool,
    /// Where the journal of changes stood just before.
    pub journal_position: i64,
    /// The row of the rewind that it takes back.
    pub undoes: Option<usize>,
}

/// What the conversation runs with from here on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Choices {
    pub model: String,
    /// `None` until a person has attended it.
    pub mode: Option<String>,
    /// `None` leaves it to the config.
    pub effort: Option<String>,
}

/// The totals up to here, with those of sub-agents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Spent {
    pub bill: Bill,
    /// Tokens cut, each counted once.
    pub saved: i64,
}

/// The items of the line that the log ends on, each with its row.
pub(crate) fn current_line(records: Vec<Record>) -> Vec<(usize, Item)> {
    let (mut line, mut end) = (Vec::new(), records.len());
    for (row, record) in records.into_iter().enumerate().rev() {
        match record {
            _ if row >= end => {}
            Record::Rewind(Rewind { to: Some(to), .. }) => end = to,
            Record::Item(item) => line.push((row, item)),
            _ => {}
        }
    }
    line.reverse();
    line
}

/// The newest rewind that still stands. With none left it is the oldest undo, so that every line comes round again.
pub(crate) fn next_to_undo(rewinds: &[(usize, Rewind)]) -> Option<(usize, Rewind)> {
    let mut standing = rewinds.iter().filter(|(row, _)| rewinds.iter().all(|(_, other)| other.undoes != Some(*row)));
    standing.clone().rfind(|(_, rewind)| rewind.undoes.is_none()).or_else(|| standing.next()).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::UserMessage;

    fn message(number: usize) -> Item {
        Item::User(UserMessage { text: number.to_string(), ..UserMessage::default() })
    }

    fn items(records: &[Record]) -> Vec<Item> {
        let stored = serde_json::to_string(records).unwrap();
        current_line(serde_json::from_str(&stored).unwrap()).into_iter().map(|(_, item)| item).collect()
    }

    #[test]
    fn a_rewind_cuts_the_line_and_undoing_reaches_every_line_that_was_left() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut records, mut rewinds, mut line, mut left) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for _ in 0..20 {
                let row = records.len();
                match random.u8(..5) {
                    0 if !line.is_empty() => {
                        let cut = random.usize(..line.len());
                        let rewind = Rewind { to: Some(current_line(records.clone())[cut].0), ..Rewind::default() };
                        rewinds.push((row, rewind));
                        records.push(Record::Rewind(rewind));
                        left.push(line.clone());
                        line.truncate(cut);
                    }
                    1 => records.push(Record::Spent(Spent::default())),
                    _ => {
                        records.push(Record::Item(message(row)));
                        line.push(message(row));
                    }
                }
                assert_eq!(items(&records), line, "seed {seed}");
            }
            left.extend((!left.is_empty()).then_some(line));
            for _ in 0..2 * rewinds.len() {
                let (row, _) = next_to_undo(&rewinds).unwrap();
                let undo = Rewind { to: Some(row), undoes: Some(row), ..Rewind::default() };
                rewinds.push((records.len(), undo));
                records.push(Record::Rewind(undo));
                left.retain(|line| *line != items(&records));
            }
            assert!(left.is_empty(), "seed {seed}");
        }
    }

    #[test]
    fn a_damaged_rewind_that_points_ahead_cuts_nothing() {
        let ahead = Record::Rewind(Rewind { to: Some(usize::MAX), ..Rewind::default() });
        assert_eq!(items(&[Record::Item(message(0)), ahead]), [message(0)]);
    }
}
