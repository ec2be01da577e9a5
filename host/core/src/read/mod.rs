//! What the model gets when it reads a file.

mod bounces;
pub(crate) mod dedup;
mod page;

use std::path::Path;

use pando_base::{Error, Result, encoding, files, hash, text, tokens};
use pando_ledger::{Saving, Source};
use pando_plugin::{File, Kind, Plugins, Reading};

pub(crate) use self::bounces::AutoRead;
pub(crate) use self::page::{MOST_LINES, numbered};
use crate::Host;
use crate::history::Read;

pub(crate) const FULL: &str = "full";
const AUTO: &str = "auto";
/// Modes that are always known, even with their plugin turned off.
const USUAL_MODES: [&str; 4] = [FULL, AUTO, "signatures", "map"];
pub(crate) const LARGEST_FILE: u64 = 32 << 20;
const LARGEST_SHORTENED: usize = 4 << 20;
/// How often one strategy may hand a read on to another.
const MOST_HANDOVERS: usize = 4;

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
}

pub struct Viewed {
    pub text: String,
    pub saving: Option<Saving>,
    pub(crate) recall_id: Option<String>,
    pub(crate) read: Read,
}

impl Viewed {
    /// From the project's root.
    pub fn path(&self) -> &str {
        &self.read.path
    }
}

/// Fails if `ReadModeDefault` names a mode that no plugin serves.
pub fn check_default_mode(host: &Host) -> Result<()> {
    let savers = &host.config.savers;
    if USUAL_MODES.contains(&savers.read_mode.as_str()) {
        return Ok(());
    }
    check_mode(&host.plugins.current(), &savers.read_mode)
        .map_err(|error| Error::invalid(format!("{}: {error}", savers.read_mode_origin)))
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

/// Reads the file at an absolute path. A range is always read in full.
pub fn view(host: &Host, path: &Path, wanted: &Wanted) -> Result<Viewed> {
    let shown = files::shown(path, &host.config.places.cwd);
    let bytes = host.read_unsaved(path).map_err(|cause| unreadable(path, &shown, &cause))?;
    let Some(encoding::Decoded { text: content, .. }) = encoding::decode(&bytes) else {
        return Err(Error::invalid(format!("{shown} is a binary file of {}", text::plural(bytes.len(), "byte"))));
    };
    let content = host.secrets.redact(&content);
    let name = files::shown(&files::real_path(path), &host.config.project_root);
    let read = Read {
        path: name,
        range: wanted.range,
        mode: FULL.to_owned(),
        file_hash: hash(&bytes),
        file_bytes: content.len(),
        ..Read::default()
    };
    let mut viewed = Viewed { text: page::render(host, &content, wanted.range)?, saving: None, recall_id: None, read };
    let mode = wanted
        .mode
        .as_deref()
        .map(str::trim)
        .filter(|mode| !mode.is_empty())
        .unwrap_or(&host.config.savers.read_mode)
        .to_lowercase();
    if mode != FULL && wanted.range.is_none() {
        shorten(host, &mut viewed, content, &mode)?;
    }
    (viewed.read.hash, viewed.read.bytes) = (hash(viewed.text.as_bytes()), viewed.text.len());
    Ok(viewed)
}

/// Replaces the full read with a strategy's, if one answers and the guard agrees.
fn shorten(host: &Host, viewed: &mut Viewed, content: String, mode: &str) -> Result<()> {
    let plugins = host.plugins.current();
    check_mode(&plugins, mode)?;
    if content.len() > LARGEST_SHORTENED {
        return Ok(());
    }
    let path = Path::new(&viewed.read.path);
    let mut file = File {
        path: viewed.read.path.clone(),
        language: host.syntax.language(path, &content).map(str::to_owned),
        outline: host.syntax.outline(path, &content),
        text: content,
        ..File::default()
    };
    bounces::fill_in(host, &mut file);
    let Some((answer, answered_by)) = ask(host, &plugins, &file, mode) else { return Ok(()) };
    let id = host.recall.id_for(file.text.as_bytes());
    let lines = text::plural(file.text.lines().count(), "line");
    let mark = format!("[{answered_by} of {lines}; view a range, or recall {id}]");
    let short = format!("{}\n{mark}\n", crate::output::cap(answer.trim_end(), Some(&id)));
    let (baseline, actual) = (tokens::count(&viewed.text), tokens::count(&short));
    if actual < baseline && host.keep_for_recall(&id, file.text.as_bytes()) {
        viewed.saving = Some(Saving::new(Source::View, baseline, actual).detail(&viewed.read.path).mode(&answered_by));
        (viewed.text, viewed.recall_id, viewed.read.mode, viewed.read.auto) =
            (short, Some(id), answered_by, mode == AUTO);
    }
    Ok(())
}

/// The text that a mode's chain gives, and the mode that gave it in the end.
fn ask(host: &Host, plugins: &Plugins, file: &File, mode: &str) -> Option<(String, String)> {
    let mut mode = mode.to_owned();
    for _ in 0..MOST_HANDOVERS {
        let mut chain =
            plugins.chain(Kind::Read).filter(|entry| mode != FULL && entry.name().eq_ignore_ascii_case(&mode));
        let answer = chain.find_map(|entry| {
            let reading = host.call(entry, file.text.len(), |call| entry.read(file, call));
            reading.map_err(|error| host.warn_of_plugin(entry, &error, "the file is sent whole")).transpose()
        });
        drop(chain);
        match answer?.ok()? {
            Reading { text: Some(text), .. } => return Some((text, mode)),
            Reading { mode: next, .. } => mode = next?.to_lowercase(),
        }
    }
    None
}

fn unreadable(path: &Path, shown: &str, cause: &std::io::Error) -> Error {
    let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten().take(2000);
    let names: Vec<_> = siblings.map(|sibling| sibling.file_name().to_string_lossy().into_owned()).collect();
    let near = text::nearest(&path.file_name().unwrap_or_default().to_string_lossy(), names.iter().map(String::as_str));
    let advice = match near {
        Some(near) if cause.kind() == std::io::ErrorKind::NotFound => format!("; did you mean {near}?"),
        _ if path.is_file() && path.metadata().is_ok_and(|stat| stat.len() > LARGEST_FILE) => {
            "; use grep, head or tail on it".to_owned()
        }
        _ => String::new(),
    };
    Error::invalid(format!("cannot read {shown}: {cause}{advice}"))
}
