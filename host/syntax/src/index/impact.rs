//! Who uses a symbol, and who uses those in turn.

use std::collections::HashSet;

use pando_base::Result;
use pando_workspace::code::{Dependent, Impact};

use super::CodeIndex;
use super::links::{File, Links};
use super::references::{Reference, references, targets};
use super::symbols::Definition;
use crate::language::listed;

const DEEPEST: usize = 10;
/// How many symbols `impact` follows to their own users.
const MOST_FOLLOWED: usize = 300;
/// A guess is followed further only if no more symbols than this share the name.
const MOST_NAMESAKES: usize = 3;

impl CodeIndex {
    pub(crate) fn impact(&self, name: &str, depth: usize) -> Result<Impact> {
        self.require_graph()?;
        self.query(|database| {
            let targets = targets(database, name)?;
            let (reached, is_complete) = reach(&Links::new(database), &targets, depth.clamp(1, DEEPEST))?;
            let row = |it: Reached| Dependent { reference: it.reference.row(), through: it.through, steps: it.steps };
            let dependents = reached.into_iter().map(row).collect();
            Ok(Impact { targets: targets.iter().map(Definition::row).collect(), dependents, is_complete })
        })
    }
}

struct Reached {
    reference: Reference,
    /// The name of what it uses.
    through: String,
    steps: usize,
}

/// Each user once, the sure and near ones first; and whether all that could be followed were.
fn reach(links: &Links, targets: &[Definition], depth: usize) -> rusqlite::Result<(Vec<Reached>, bool)> {
    let mut seen: HashSet<_> = targets.iter().map(|it| (it.file, Some(it.id))).collect();
    let (mut reached, mut frontier) = (Vec::<Reached>::new(), vec![(targets.to_vec(), false)]);
    let (mut followed, mut is_complete) = (0, true);
    for steps in 1..=depth {
        let mut level = Vec::new();
        for (targets, is_guess) in std::mem::take(&mut frontier) {
            let Some(first) = targets.first() else { continue };
            let through = if targets.len() == 1 { first.full_name() } else { first.name.clone() };
            let is_common = links.definitions(&first.name)?.len() > MOST_NAMESAKES;
            for mut reference in references(links, &first.name, &targets)? {
                // Past the first step, guesses at a name such as `run` would bury the rest.
                let is_weak = reference.is_guess && is_common;
                is_complete &= !is_weak || steps == 1 && depth == 1;
                reference.is_guess |= is_guess;
                if !is_weak || steps == 1 {
                    level.push((Reached { reference, through: through.clone(), steps }, is_weak));
                }
            }
        }
        level.sort_by_cached_key(|(Reached { reference: it, .. }, _)| {
            (it.is_guess, it.file.path.clone(), !it.is_call, it.line)
        });
        // An import says nothing new of a file in which a user is known.
        let with_users: HashSet<_> =
            level.iter().filter(|(it, _)| it.reference.user.is_some()).map(|(it, _)| it.reference.file.id).collect();
        for (it, is_weak) in level {
            let Reference { file, user, is_guess, is_call, .. } = &it.reference;
            if user.is_none() && !is_call && with_users.contains(&file.id)
                || !seen.insert((file.id, user.as_ref().map(|user| user.id)))
            {
                continue;
            }
            if let Some(user) =
                user.as_ref().filter(|user| steps < depth && !is_weak && user.is_linkable() && user.kind != "test")
            {
                followed += 1;
                is_complete &= followed <= MOST_FOLLOWED;
                if followed <= MOST_FOLLOWED {
                    frontier.push((called_as(links, file, user)?, *is_guess));
                }
            }
            reached.push(it);
        }
    }
    reached.sort_by_key(|it| (it.reference.is_guess, it.steps));
    Ok((reached, is_complete))
}

/// A constructor is called by the name of its class.
fn called_as(links: &Links, file: &File, user: &Definition) -> rusqlite::Result<Vec<Definition>> {
    let is_constructor =
        listed("__init__ __new__ constructor initialize __construct", &user.name) || user.name == user.parent();
    let symbols = links.symbols_of(file)?;
    let class = symbols.iter().find(|it| is_constructor && it.kind == "class" && it.name == user.parent());
    Ok(vec![class.unwrap_or(user).clone()])
}
