//! Which rows a report adds up.

use std::collections::{BTreeSet, HashSet};

use pando_base::{Error, Result};

use crate::rows::Row;

#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Only the last so many days; 0 is all time.
    pub days: Option<u32>,
    pub project: Option<ProjectRows>,
    /// The start of a conversation's id. Its sub-agents count with it.
    pub session: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct ProjectRows {
    pub root: String,
    /// The ids of its conversations, for older rows, which name no project.
    pub conversations: HashSet<String>,
}

impl Selection {
    pub(crate) fn has_project_of(&self, row: &Row) -> bool {
        self.project.as_ref().is_none_or(|project| match row.project() {
            Some(root) => root == project.root,
            None => row.session_id().is_some_and(|id| project.conversations.contains(id)),
        })
    }

    /// The id by which a row belongs to `session`, if it does.
    pub(crate) fn session_of<'a>(&self, row: &'a Row) -> Option<&'a str> {
        let start = self.session.as_deref()?.trim();
        let fits = |id: &&str| id.get(..start.len()).is_some_and(|its| its.eq_ignore_ascii_case(start));
        [row.parent_session_id(), row.session_id()].into_iter().flatten().find(fits)
    }

    /// The whole id of `session`, given all that fit. Fails unless that is exactly one.
    pub(crate) fn only_session(&self, mut found: BTreeSet<String>) -> Result<Option<String>> {
        let Some(start) = &self.session else { return Ok(None) };
        match found.len() {
            _ if start.trim().is_empty() => Err(Error::invalid("the conversation's id is empty")),
            0 => Err(Error::not_found(format!("the ledger has no conversation whose id starts with {start:?}"))),
            1 => Ok(found.pop_first()),
            _ => Err(Error::invalid(format!("several conversations start with {start:?}; type more of the id"))),
        }
    }
}
