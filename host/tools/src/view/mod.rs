//! `view`

mod parts;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, ErrorKind, Result, text};
use pando_plugin::Outliner;
use pando_protocol::images::is_image;
use pando_session::tool::{Access, CallContext, LoadedImage, ToolOutput};
use pando_shorten::Raw;
use pando_shorten::read::Wanted;
use pando_workspace::Gate;
use pando_workspace::code::CodeIndex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tool::{BlockingCall, number};
use crate::{ImageLoader, Tool};

const MOST_SIBLINGS_COMPARED: usize = 2000;
const MOST_TARGETS: usize = 100;
const MOST_FILES_FOR_A_NAME: usize = 5;

pub fn tool(viewer: &Arc<Viewer>) -> Tool {
    Tool::blocking::<View>(
        "view",
        "Read files, images or parts of files, many at once. A target is PATH, PATH:10-40,90-99, PATH:NAME,Class.method \
         for definitions and tests, PATH:57 for the one around that line, or just NAME.",
        viewer,
    )
}

/// Reads a file or an image for the model.
pub struct Viewer {
    pub gate: Arc<Gate>,
    pub images: ImageLoader,
    pub outliner: Arc<dyn Outliner>,
    pub index: Arc<CodeIndex>,
}

impl Viewer {
    pub fn view(&self, path: &Path, wanted: Wanted) -> Result<ToolOutput> {
        if is_image(path) {
            let LoadedImage { caption, image, saving } = self.images.load(path)?;
            return Ok(ToolOutput {
                images: vec![image],
                image_savings: saving.into_iter().collect(),
                ..ToolOutput::text(caption)
            });
        }
        let file = self.gate.read(path).map_err(|reason| self.unreadable(path, &reason))?;
        let hint = self.index.related_files_hint(&file.name);
        Ok(ToolOutput::from(Raw::File { file, wanted }).with_footer(hint))
    }

    fn parts(&self, path: &Path, selectors: &[String], mode: Option<&str>) -> Result<ToolOutput> {
        let file = self.gate.read(path).map_err(|reason| self.unreadable(path, &reason))?;
        let outline = self.outliner.outline(path, &file.decoded.text).unwrap_or_default();
        let (excerpts, mut notes) = parts::find(&file.decoded.text, &outline, selectors);
        if excerpts.is_empty() {
            return Err(Error::not_found(format!("{}: {}", self.gate.shown(path), notes.join("; "))));
        }
        if mode.is_some_and(|mode| !["full", "auto"].iter().any(|whole| mode.eq_ignore_ascii_case(whole))) {
            notes.push("mode is for whole files; parts come in full".to_owned());
        }
        let footer = notes.iter().map(|note| format!("[{note}]\n")).collect();
        Ok(ToolOutput::from(Raw::Excerpts { shown_as: self.gate.shown(path), file, excerpts }).with_footer(footer))
    }

    /// Wherever the project defines it.
    fn definitions(&self, name: &str, context: &CallContext) -> Result<Vec<Target>> {
        let mut paths: Vec<_> = self
            .index
            .fresh(|| context.stop.is_cancelled())?
            .places_of(name)?
            .into_iter()
            .map(|place| place.path)
            .collect();
        paths.dedup();
        if paths.len() > MOST_FILES_FOR_A_NAME {
            let paths = text::brief(&paths.join(", "), 1000);
            return Err(Error::invalid(format!("{name} is defined in many files; name one of {paths}")));
        }
        Ok(paths.iter().map(|path| Target::Parts(self.gate.project_root().join(path), vec![name.to_owned()])).collect())
    }

    fn unreadable(&self, path: &Path, reason: &Error) -> Error {
        let advice = match reason.kind() {
            ErrorKind::NotFound => similar_name(path).map(|near| format!("; did you mean {near}?")),
            ErrorKind::Limit => Some("; use grep, head or tail on it".to_owned()),
            _ => None,
        };
        Error::new(
            reason.kind(),
            format!("cannot read {}: {reason}{}", self.gate.shown(path), advice.unwrap_or_default()),
        )
    }
}

fn similar_name(path: &Path) -> Option<String> {
    let siblings = path.parent()?.read_dir().ok()?.flatten().take(MOST_SIBLINGS_COMPARED);
    let names: Vec<_> = siblings.map(|sibling| sibling.file_name().to_string_lossy().into_owned()).collect();
    text::nearest(&path.file_name()?.to_string_lossy(), names.iter().map(String::as_str)).map(str::to_owned)
}

#[derive(Deserialize, JsonSchema)]
struct View {
    #[serde(default)]
    #[schemars(extend("aka" = ["paths", "files", "file_paths", "target"]))]
    targets: Vec<String>,
    /// signatures gives an outline
    mode: Option<String>,
    #[schemars(extend("hidden" = true, "aka" = ["path", "file", "target_file", "absolute_path", "filename"]))]
    file_path: Option<String>,
    /// Lines to skip
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    start_line: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    end_line: Option<usize>,
}

enum Target {
    Whole(PathBuf),
    Parts(PathBuf, Vec<String>),
    /// No file has this name, so it may be a definition's.
    Name(String),
}

impl Target {
    fn of(typed: &str, gate: &Gate) -> Self {
        let mut splits = typed.match_indices(':').take(4).map(|(at, _)| (gate.resolve(&typed[..at]), &typed[at + 1..]));
        let is_name = typed.chars().all(|c| c.is_alphanumeric() || "_.:$".contains(c));
        match splits.clone().find(|(path, _)| path.is_file()) {
            _ if gate.resolve(typed).symlink_metadata().is_ok() => Self::Whole(gate.resolve(typed)),
            Some((path, parts)) => Self::Parts(path, vec![parts.trim_start_matches(':').to_owned()]),
            None if is_name && !typed.is_empty() => Self::Name(typed.to_owned()),
            None => Self::Whole(splits.next().map_or_else(|| gate.resolve(typed), |(path, _)| path)),
        }
    }
}

impl View {
    /// The parts of one file come together, so that none is sent twice.
    fn targets(&self, gate: &Gate) -> Vec<Target> {
        let mut targets = Vec::new();
        let by_path = self.file_path.iter().map(|path| match Target::of(path, gate) {
            Target::Name(_) => Target::Whole(gate.resolve(path)),
            target => target,
        });
        for target in by_path.chain(self.targets.iter().take(MOST_TARGETS).map(|typed| Target::of(typed, gate))) {
            add(&mut targets, target);
        }
        targets
    }
}

fn add(targets: &mut Vec<Target>, target: Target) {
    for known in targets.iter_mut() {
        if let (Target::Parts(known, all), Target::Parts(path, more)) = (known, &target)
            && known == path
        {
            return all.extend(more.iter().cloned());
        }
    }
    targets.push(target);
}

impl BlockingCall for View {
    type Uses = Viewer;

    fn title(&self) -> String {
        self.file_path.iter().chain(&self.targets).cloned().collect::<Vec<_>>().join(", ")
    }

    fn access(&self, viewer: &Viewer) -> Access {
        let path_of = |target| match target {
            Target::Whole(path) | Target::Parts(path, _) => path,
            Target::Name(_) => viewer.gate.project_root().to_owned(),
        };
        match <[_; 1]>::try_from(self.targets(&viewer.gate).into_iter().map(path_of).collect::<Vec<_>>()) {
            Ok([path]) => Access::Read(path),
            Err(paths) => Access::ReadEach(paths),
        }
    }

    fn run(&self, viewer: &Viewer, context: &CallContext) -> Result<ToolOutput> {
        let offset = self.offset.or(self.start_line.map(|line| line.saturating_sub(1)));
        let wanted = Wanted::new(offset, self.limit, self.end_line, self.mode.clone());
        let (mut targets, mut unknown) = (Vec::new(), Vec::new());
        for target in self.targets(&viewer.gate) {
            match target {
                Target::Parts(..) | Target::Name(_) if wanted.is_range() => {
                    return Err(Error::invalid("offset and limit go with a whole file; write a range as PATH:10-40"));
                }
                Target::Name(name) => match viewer.definitions(&name, context) {
                    Ok(found) if found.is_empty() => targets.push(Target::Name(name)),
                    Ok(found) => found.into_iter().for_each(|target| add(&mut targets, target)),
                    Err(error) => unknown.push((name, Err(error))),
                },
                target => add(&mut targets, target),
            }
        }
        let read = |target| match target {
            Target::Whole(path) => (viewer.gate.shown(&path), viewer.view(&path, wanted.clone())),
            Target::Parts(path, selectors) => (String::new(), viewer.parts(&path, &selectors, self.mode.as_deref())),
            Target::Name(name) => {
                let advice = similar_name(&viewer.gate.resolve(&name)).map(|near| format!("; did you mean {near}?"));
                let missing = format!("no file or definition is named {name}{}", advice.unwrap_or_default());
                (name, Err(Error::not_found(missing)))
            }
        };
        let mut outputs: Vec<_> = targets.into_iter().map(read).chain(unknown).collect();
        if self.targets.len() > MOST_TARGETS {
            outputs
                .push((String::new(), Err(Error::limit(format!("only the first {MOST_TARGETS} targets were read")))));
        }
        match outputs.len() {
            0 => Err(Error::invalid("there is nothing to read; give targets, or file_path")),
            1 => outputs.remove(0).1,
            _ => Ok(together(outputs)),
        }
    }
}

/// One that cannot be read does not spoil the others.
fn together(outputs: Vec<(String, Result<ToolOutput>)>) -> ToolOutput {
    let (mut all, mut parts) = (ToolOutput::text(""), Vec::new());
    for (heading, output) in outputs {
        let heading = if output.is_ok() { heading } else { String::new() };
        let output = output.unwrap_or_else(ToolOutput::from);
        all.images.extend(output.images);
        all.image_savings.extend(output.image_savings);
        parts.push((heading, output.result));
    }
    ToolOutput { result: Raw::Several(parts).into(), ..all }
}
