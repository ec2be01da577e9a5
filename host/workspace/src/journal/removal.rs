//! Takes deleted conversations out of the journal, with the copies of files that only they needed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pando_base::Result;
use pando_store::Json;
use rusqlite::{Connection, params};

use super::Journal;
use super::heartbeat::KilledCommand;
use super::listing::Listing;
use super::store::{bytes, holder_of_worktree, path_in, unused_blobs};

const HASH_DIGITS: usize = 32;
/// The rows of the conversations `?1`, and of the work `?2`.
const THEIRS: &str = "(conversation IN (SELECT value FROM json_each(?1)) OR work IN (SELECT value FROM json_each(?2)))";

#[derive(Default)]
pub struct Removal {
    pub conversations: Vec<String>,
    /// Of their goals.
    pub lineages: Vec<String>,
    /// The folders that they were started in.
    pub folders: Vec<PathBuf>,
    /// The same of the conversations that stay.
    pub other_folders: Vec<PathBuf>,
    /// None of those is open. One that is may be at work in any tree, and relies on the copies of its files.
    pub is_idle: bool,
    /// The hashes that their records name, and those that other records do.
    pub hashes: HashSet<String>,
    pub other_hashes: HashSet<String>,
}

/// Whatever in a text could be the hash of a copy.
pub fn hashes_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_hexdigit()).filter_map(|digits| digits.get(..HASH_DIGITS)).map(str::to_owned)
}

impl Journal {
    /// For every tree, and not only this journal's.
    pub fn remove(&self, removal: &Removal) -> Result<()> {
        if !self.store.database.exists() {
            return Ok(());
        }
        let roots = self.store.database.with(|db| roots(db))?;
        for root in &roots {
            // The next process would record what such a command changed, under the conversation's id.
            let killed = KilledCommand::all_in(&self.at(root)).into_iter();
            killed
                .filter(|killed| removal.conversations.contains(&killed.work.conversation))
                .for_each(KilledCommand::forget);
        }
        self.store.in_transaction(|db| {
            let mut theirs = remove_rows(db, removal, &roots)?;
            for root in roots.iter().filter(|root| removal.is_idle && !is_worktree(root)) {
                release_tree(db, removal, root, &mut theirs)?;
            }
            theirs.extend(removal.hashes.iter().cloned());
            // A conversation at work stores a copy before the row that names it.
            let may_go =
                |hash: &&String| (removal.is_idle || theirs.contains(*hash)) && !removal.other_hashes.contains(*hash);
            let mut delete = db.prepare("DELETE FROM blobs WHERE hash = ?")?;
            unused_blobs(db)?.iter().filter(may_go).try_for_each(|hash| delete.execute([hash]).map(drop))
        })?;
        self.store.database.scrub(removal.is_idle)
    }
}

fn roots(db: &Connection) -> rusqlite::Result<Vec<PathBuf>> {
    db.prepare("SELECT root FROM trees UNION SELECT root FROM changes")?.query_map([], |row| path_in(row, 0))?.collect()
}

/// The worktrees of the deleted conversations are gone by now, so this is another's.
fn is_worktree(root: &Path) -> bool {
    holder_of_worktree(root).is_some() && root.is_dir()
}

/// Gives the hashes that the rows named.
fn remove_rows(db: &Connection, removal: &Removal, roots: &[PathBuf]) -> rusqlite::Result<HashSet<String>> {
    let work: Vec<_> = removal.lineages.iter().flat_map(|id| [id.clone(), format!("{id}/bases")]).collect();
    let (conversations, work) = (Json(&removal.conversations), Json(&work));
    let owners = params![conversations, work];
    let sql = format!(
        "DELETE FROM operations WHERE undid_turn_of IN (SELECT value FROM json_each(?1))
         OR work IN (SELECT work FROM changes WHERE {THEIRS} UNION SELECT value FROM json_each(?2))"
    );
    db.execute(&sql, owners)?;
    // A worktree's rows say what it has left to apply, whoever made the changes.
    let sql = format!(
        "UPDATE changes SET conversation = '', work = '', author = 'other' WHERE {THEIRS} AND root = ?3 AND author != 'intent'"
    );
    for root in roots.iter().filter(|root| is_worktree(root)) {
        db.execute(&sql, params![conversations, work, bytes(root)])?;
    }
    let mut hashes = HashSet::new();
    let of_lineages = "lineage IN (SELECT value FROM json_each(?2))";
    for sql in [
        format!("DELETE FROM changes WHERE {THEIRS} RETURNING concat_ws(' ', before, after)"),
        format!("DELETE FROM files WHERE {of_lineages} RETURNING coalesce(hash, '')"),
        format!("DELETE FROM checkpoints WHERE {of_lineages} RETURNING ''"),
    ] {
        for versions in db.prepare(&sql)?.query_map(owners, |row| row.get::<_, String>(0))? {
            hashes.extend(hashes_in(&versions?));
        }
    }
    Ok(hashes)
}

/// A tree's list of files has a copy of each, from which the next change can be undone. The list goes if no other
/// conversation was started in that tree, and its hashes join `theirs`. Otherwise it only lets go of `theirs`, and the
/// next scan copies whatever those files hold then.
fn release_tree(db: &Connection, removal: &Removal, root: &Path, theirs: &mut HashSet<String>) -> rusqlite::Result<()> {
    let is_in_tree = |folder: &PathBuf| folder.starts_with(root);
    let is_last = !removal.other_folders.iter().any(is_in_tree);
    if is_last && !removal.folders.iter().any(is_in_tree) {
        return Ok(());
    }
    let mut query = db.prepare("SELECT path, listing FROM folders WHERE root = ?")?;
    let folders = query.query_map([bytes(root)], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))?;
    for (path, stored) in folders.collect::<Result<Vec<_>, _>>()? {
        let mut listing = Listing::decode(&stored).unwrap_or_default();
        if is_last {
            theirs.extend(listing.tracked().map(|(_, known)| known.version.hash()));
            continue;
        }
        let files = listing.entries.iter_mut().filter_map(|(_, known)| known.as_mut());
        for known in files.filter(|known| !known.version.is_folder() && theirs.contains(&known.version.hash())) {
            (known.is_kept, known.is_settled) = (false, false);
        }
        let sql = "UPDATE folders SET listing = ?3 WHERE root = ?1 AND path = ?2 AND listing != ?3";
        db.prepare_cached(sql)?.execute(params![bytes(root), path, listing.encode()])?;
    }
    for table in ["folders", "trees"].into_iter().filter(|_| is_last) {
        db.execute(&format!("DELETE FROM {table} WHERE root = ?"), [bytes(root)])?;
    }
    Ok(())
}
