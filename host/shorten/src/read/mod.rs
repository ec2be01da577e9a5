//! What the model gets when it reads a file.

mod bounces;
pub(crate) mod dedup;
pub(crate) mod page;

use std::path::Path;
use std::sync::Arc;

use pando_base::{Error, Notices, Result, hash, text, tokens};
use pando_config::Config;
use pando_ledger::{Saving, SavingSource};
use pando_plugin::{File, Kind, Outliner, Plugins, Reading, Registry};
use pando_store::Database;
use pando_workspace::TextFile;

use self::bounces::Bounces;
pub use self::page::Excerpt;
use crate::subject::FULL;
use crate::{FileRead, RecallStore, Recipient, Shortened, Subject, cap};

const AUTO: &str = "auto";
/// Modes that are always known, even with their plugin turned off.
const USUAL_MODES: [&str; 4] = [FULL, AUTO, "signatures", "map"];
const LARGEST_SHORTENED: usize = 4 << 20;
/// How often one strategy may hand a read on to another.
const MOST_HANDOVERS: usize = 4;

/// The part of a file and the mode that a read asks for.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// 0-based, with the end left out.
    range: Option<(usize, usize)>,
    mode: Option<String>,
}

impl Wanted {
    /// `offset` and `end_line` are 0-based, `end_line` beats `limit`, and 0 means unset.
    pub fn new(offset: Option<usize>, limit: Option<usize>, end_line: Option<usize>, mode: Option<String>) -> Self {
        let [offset, limit, end_line] = [offset, limit, end_line].map(|number| number.filter(|number| *number > 0));
        let start = offset.unwrap_or(0);
        let end = end_line.or(limit.map(|limit| start.saturating_add(limit)));
        Self { range: offset.or(end).map(|_| (start, end.unwrap_or(u32::MAX as usize))), mode }
    }

    pub fn is_range(&self) -> bool {
        self.range.is_some()
    }
}

/// Applies read strategies, and learns from bounces.
#[derive(Clone)]
pub struct Reader {
    config: Arc<Config>,
    outliner: Arc<dyn Outliner>,
    bounces: Bounces,
}

impl Reader {
    pub fn new(config: Arc<Config>, outliner: Arc<dyn Outliner>, database: Arc<Database>, notices: Notices) -> Self {
        Self { bounces: Bounces { database, project: config.project_root.clone(), notices }, config, outliner }
    }

    pub(crate) fn cwd(&self) -> &Path {
        &self.config.places.cwd
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.config.places.home.as_deref()
    }

    pub(crate) fn dedups(&self) -> bool {
        self.config.savers.dedup
    }

    /// `content` is the file's text without secrets. A range is always read in full.
    pub(crate) fn read(
        &self,
        file: &TextFile,
        content: String,
        wanted: &Wanted,
        registry: Option<&Registry>,
        recall: &RecallStore,
        room: usize,
    ) -> Result<Shortened> {
        let mut read = FileRead {
            path: file.name.clone(),
            range: wanted.range,
            mode: FULL.to_owned(),
            file_hash: file.hash(),
            file_bytes: content.len(),
            ..FileRead::default()
        };
        let mut result =
            Shortened { text: page::render(recall, &content, wanted.range, room)?, ..Shortened::default() };
        let asked_for = wanted.mode.as_deref().map(str::trim).filter(|mode| !mode.is_empty());
        let mode = asked_for.unwrap_or(&self.config.savers.read_mode).to_lowercase();
        if let Some(registry) = registry.filter(|_| mode != FULL && wanted.range.is_none()) {
            let plugins = registry.current_without(&[Kind::Evaluator]);
            check_mode(&plugins, &mode)?;
            if content.len() <= LARGEST_SHORTENED
                && let Some((shorter, answered_by)) =
                    by_strategy(&plugins, &self.input(&file.name, content), &mode, &result.text, recall)
            {
                result = shorter;
                read.mode = answered_by;
                read.auto = mode == AUTO;
            }
        }
        read.hash = hash(result.text.as_bytes());
        read.bytes = result.text.len();
        Ok(Shortened { subject: Subject::Read(read), ..result })
    }

    /// Whether this is a full read that follows a shortened one of the same file at once. What `auto` chose for Pando's
    /// own model is learnt from.
    pub(crate) fn is_bounce(&self, read: &FileRead, recipient: &Recipient) -> bool {
        let is_bounce_from =
            |before: &&FileRead| before.path == read.path && before.mode != FULL && read.is_whole_file();
        match recipient {
            Recipient::Model(context) => {
                if read.auto {
                    self.bounces.note_auto_read(read);
                }
                let last = context
                    .reads
                    .iter()
                    .rfind(|earlier| earlier.read.path == read.path)
                    .filter(|earlier| earlier.is_recent)
                    .map(|earlier| &earlier.read);
                let before = last.filter(is_bounce_from);
                if before.is_some_and(|before| before.auto) {
                    self.bounces.note_bounce(&read.path);
                }
                before.is_some()
            }
            Recipient::OtherAgent { last_read } => last_read.as_ref().filter(is_bounce_from).is_some(),
            Recipient::Shell { .. } => false,
        }
    }

    fn input(&self, name: &str, content: String) -> File {
        let mut file = File {
            path: name.to_owned(),
            language: self.outliner.language(Path::new(name), &content).map(str::to_owned),
            outline: self.outliner.outline(Path::new(name), &content),
            text: content,
            ..File::default()
        };
        self.bounces.fill_in(&mut file, self.config.savers.read_learning);
        file
    }
}

/// Fails if `ReadModeDefault` names a mode that no plugin serves.
pub fn check_default_mode(config: &Config, registry: &Registry) -> Result<()> {
    let savers = &config.savers;
    if USUAL_MODES.contains(&savers.read_mode.as_str()) {
        return Ok(());
    }
    check_mode(&registry.current_without(&[Kind::Evaluator]), &savers.read_mode)
        .map_err(|error| error.context(&savers.read_mode_origin))
}

/// Every mode that a read may ask for.
pub fn modes(plugins: &Plugins) -> Vec<String> {
    let own = plugins.chain(Kind::Read).map(|entry| entry.name()).filter(|name| !USUAL_MODES.contains(name));
    USUAL_MODES.into_iter().chain(own).map(str::to_owned).collect()
}

fn check_mode(plugins: &Plugins, mode: &str) -> Result<()> {
    let known = modes(plugins);
    match known.iter().any(|name| name.eq_ignore_ascii_case(mode)) {
        true => Ok(()),
        false => Err(Error::invalid(format!("{mode:?} is not a read mode; use one of {}", known.join(", ")))),
    }
}

/// A strategy's text and its mode, if one answers with fewer tokens than the full read takes.
fn by_strategy(
    plugins: &Plugins,
    file: &File,
    mode: &str,
    full: &str,
    recall: &RecallStore,
) -> Option<(Shortened, String)> {
    let (answer, answered_by) = ask(plugins, file, mode)?;
    let id = recall.id_for(file.text.as_bytes());
    let lines = text::plural(file.text.lines().count(), "line");
    let mark = format!("[{answered_by} of {lines}; view a range, or recall {id}]");
    let text = format!("{}\n{mark}\n", cap(answer.trim_end(), Some(&id)));
    let saving = Saving::new(SavingSource::View, tokens::count(full), tokens::count(&text))
        .detail(&file.path)
        .mode(&answered_by);
    (saving.saved() > 0 && recall.keep_as(&id, file.text.as_bytes()))
        .then(|| (Shortened { text, recall_id: Some(id), savings: vec![saving], ..Shortened::default() }, answered_by))
}

/// The text that a mode's chain gives, and the mode that gave it in the end.
fn ask(plugins: &Plugins, file: &File, mode: &str) -> Option<(String, String)> {
    let mut mode = mode.to_owned();
    for _ in 0..MOST_HANDOVERS {
        let mut chain =
            plugins.chain(Kind::Read).filter(|entry| mode != FULL && entry.name().eq_ignore_ascii_case(&mode));
        let answer = chain.find_map(|entry| {
            plugins.call(entry, file.text.len(), "the file is sent whole", |call| entry.read(file, call)).transpose()
        });
        drop(chain);
        match answer?.ok()? {
            Reading { text: Some(text), .. } => return Some((text, mode)),
            Reading { mode: next, .. } => mode = next?.to_lowercase(),
        }
    }
    None
}
