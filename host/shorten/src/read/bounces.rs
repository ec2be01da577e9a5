//! What earlier reads in `auto` say of this one: plain counts, and a prediction.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use pando_base::{Notices, Result};
use pando_plugin::File;
use pando_store::Database;
use rusqlite::params;

use crate::FileRead;

/// Older reads are forgotten, so a file that was read whole for a while gets another try.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
const MOST_REMEMBERED: u32 = 1000;
const FEWEST_TO_LEARN_FROM: usize = 6;
const PASSES: usize = 30;
const LEARNING_RATE: f64 = 0.2;
const WEIGHT_DECAY: f64 = 0.02;

/// A read that `auto` shortened.
#[derive(Debug, Clone)]
struct AutoRead {
    path: String,
    bytes: usize,
    bounced: bool,
}

/// A project's rows in the table `auto_reads`.
#[derive(Clone)]
pub(super) struct Bounces {
    pub database: Arc<Database>,
    pub project: PathBuf,
    pub notices: Notices,
}

impl Bounces {
    pub(super) fn note_auto_read(&self, read: &FileRead) {
        let sql = "INSERT INTO auto_reads (project, path, bytes, read_at) VALUES (?, ?, ?, ?)";
        let row =
            params![self.project.to_string_lossy(), read.path, read.file_bytes as i64, Timestamp::now().as_second()];
        self.notices.ok_or_warn(self.database.execute(sql, row));
    }

    pub(super) fn note_bounce(&self, path: &str) {
        let sql = "UPDATE auto_reads SET bounced = 1 WHERE id = (SELECT max(id) FROM auto_reads WHERE project = ? AND path = ?)";
        self.notices.ok_or_warn(self.database.execute(sql, params![self.project.to_string_lossy(), path]));
    }

    pub(super) fn fill_in(&self, file: &mut File, predicts: bool) {
        let reads = self.notices.ok_or_warn(self.remembered()).unwrap_or_default();
        let count = |is_alike: &dyn Fn(&AutoRead) -> bool| {
            let alike = reads.iter().filter(|read| is_alike(read));
            alike.fold((0, 0), |(all, bounced), read| (all + 1, bounced + u32::from(read.bounced)))
        };
        (file.shortened, file.bounces) = count(&|read| read.path == file.path);
        (file.extension_shortened, file.extension_bounces) =
            count(&|read| extension(&read.path) == extension(&file.path));
        file.bounce_risk = predicts.then(|| predict(&reads, &file.path, file.text.len())).flatten();
    }

    /// Newest first.
    fn remembered(&self) -> Result<Vec<AutoRead>> {
        let sql =
            "SELECT path, bytes, bounced FROM auto_reads WHERE project = ? AND read_at >= ? ORDER BY id DESC LIMIT ?";
        let since = (Timestamp::now() - REMEMBERED_FOR).as_second();
        let read = |row: &rusqlite::Row| {
            Ok(AutoRead { path: row.get(0)?, bytes: row.get::<_, u32>(1)? as usize, bounced: row.get(2)? })
        };
        self.database.with(|db| {
            db.prepare_cached(sql)?
                .query_map(params![self.project.to_string_lossy(), since, MOST_REMEMBERED], read)?
                .collect()
        })
    }
}

fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What a file has in common with others: its folders, the words of its name, its type and its size.
fn features(path: &str, bytes: usize) -> Vec<String> {
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let folders = Path::new(path).ancestors().skip(1).map(|folder| format!("in {}", folder.display()));
    let words =
        stem.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2).map(|word| format!("word {word}"));
    folders
        .chain(words)
        .chain([format!("type {}", extension(path)), format!("size {}", bytes.max(1).ilog2())])
        .collect()
}

/// The chance of a bounce, by logistic regression over the remembered reads.
fn predict(reads: &[AutoRead], path: &str, bytes: usize) -> Option<f64> {
    if reads.len() < FEWEST_TO_LEARN_FROM {
        return None;
    }
    let mut numbers = HashMap::new();
    let mut number_all = |features: Vec<String>| -> Vec<usize> {
        let number = |feature| {
            let next = numbers.len();
            *numbers.entry(feature).or_insert(next)
        };
        features.into_iter().map(number).collect()
    };
    let samples: Vec<_> = reads
        .iter()
        .rev()
        .map(|read| (number_all(features(&read.path, read.bytes)), f64::from(read.bounced)))
        .collect();
    let wanted = number_all(features(path, bytes));
    let mut weights = vec![0.0; numbers.len()];
    let chance = |weights: &[f64], features: &[usize]| {
        1.0 / (1.0 + (-features.iter().map(|at| weights[*at]).sum::<f64>()).exp())
    };
    for (features, bounced) in samples.iter().cycle().take(PASSES * samples.len()) {
        let error = bounced - chance(&weights, features);
        features.iter().for_each(|at| weights[*at] += LEARNING_RATE * (error - WEIGHT_DECAY * weights[*at]));
    }
    Some(chance(&weights, &wanted))
}
