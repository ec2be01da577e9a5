//! `view`

use pando_base::Result;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, described, number, typed};
use crate::history::Subject;
use crate::images;
use crate::read::{self, Wanted};

pub(super) fn tool() -> Tool {
    Tool::new::<View>(
        "view",
        "Read a file or image. A range comes with line numbers.",
        &[
            ("file_path*", typed("string")),
            ("offset", described("integer", "Lines to skip")),
            ("limit", typed("integer")),
            ("mode", described("string", "full, signatures (outline), map (top level) or auto")),
        ],
    )
}

#[derive(Default, Deserialize)]
pub(super) struct View {
    #[serde(alias = "path")]
    pub file_path: String,
    #[serde(default, deserialize_with = "number")]
    pub offset: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    pub limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    pub end_line: Option<usize>,
    pub mode: Option<String>,
}

impl BlockingCall for View {
    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(context.path(&self.file_path))
    }

    fn run(self, context: &Context, _: &CancellationToken) -> Result<Output> {
        let path = context.path(&self.file_path);
        if images::is_image(&path) {
            let images::Loaded { caption, image, saving } = images::load(&context.host, &path)?;
            return Ok(Output { text: caption, images: vec![image], saving, ..Output::default() });
        }
        let wanted = Wanted::new(self.offset, self.limit, self.end_line, self.mode);
        let viewed = read::view(&context.host, &path, &wanted)?;
        viewed.read.note_in(&mut context.seen.lock());
        let (about, subject) = (Some(viewed.read.path.clone()), Subject::Read(viewed.read));
        Ok(Output {
            text: viewed.text,
            about,
            subject,
            recall_id: viewed.recall_id,
            saving: viewed.saving,
            ..Output::default()
        })
    }
}
