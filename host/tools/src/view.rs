//! `view`

use std::path::Path;
use std::sync::Arc;

use pando_base::{Error, ErrorKind, Result, text};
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

pub fn tool(viewer: &Arc<Viewer>) -> Tool {
    Tool::blocking::<View>("view", "Read a file or image. A range comes with line numbers.", viewer)
}

/// Reads a file or an image for the model.
pub struct Viewer {
    pub gate: Arc<Gate>,
    pub images: ImageLoader,
    /// For the hint of related files.
    pub index: Arc<CodeIndex>,
}

impl Viewer {
    pub fn view(&self, path: &Path, wanted: Wanted) -> Result<ToolOutput> {
        if is_image(path) {
            let LoadedImage { caption, image, saving } = self.images.load(path)?;
            return Ok(ToolOutput { images: vec![image], image_saving: saving, ..ToolOutput::text(caption) });
        }
        let file = self.gate.read(path).map_err(|reason| self.unreadable(path, &reason))?;
        let hint = self.index.related_files_hint(&file.name);
        Ok(ToolOutput::from(Raw::File { file, wanted }).with_footer(hint))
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
    #[serde(alias = "path")]
    file_path: String,
    /// Lines to skip
    #[serde(default, deserialize_with = "number")]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(skip)]
    end_line: Option<usize>,
    /// full, signatures (outline), map (top level) or auto
    mode: Option<String>,
}

impl BlockingCall for View {
    type Uses = Viewer;

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn access(&self, viewer: &Viewer) -> Access {
        Access::Read(viewer.gate.resolve(&self.file_path))
    }

    fn run(&self, viewer: &Viewer, _: &CallContext) -> Result<ToolOutput> {
        let wanted = Wanted::new(self.offset, self.limit, self.end_line, self.mode.clone());
        viewer.view(&viewer.gate.resolve(&self.file_path), wanted)
    }
}
