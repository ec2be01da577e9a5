//! Image files on their way to the model.

mod optimize;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use image::ImageFormat;
use pando_base::{Error, Result, files};
use pando_ledger::{Saving, SavingSource};
use pando_protocol::Attachment;
use pando_protocol::images::billed;
use pando_protocol::model::Image;
use pando_session::tool::LoadedImage;
use pando_workspace::Gate;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
const MOST_IN_A_PROMPT: usize = 20;

#[derive(Clone)]
pub struct ImageLoader {
    pub settings: pando_config::Image,
    pub gate: Arc<Gate>,
}

impl ImageLoader {
    /// The images that are attached to a prompt or that it names with `@`, each file once.
    pub(crate) fn for_prompt(&self, prompt: &str, mut attached: Vec<Attachment>) -> Result<Vec<LoadedImage>> {
        attached.extend(crate::mentions::images(prompt, &self.gate).into_iter().map(Attachment::File));
        let mut distinct = HashSet::new();
        attached.retain(|attachment| match attachment {
            Attachment::File(path) => distinct.insert(files::real_path(path)),
            Attachment::Pasted(_) => true,
            Attachment::Text(_) | Attachment::Expansion(_) => false,
        });
        if attached.len() > MOST_IN_A_PROMPT {
            return Err(Error::limit(format!(
                "a prompt takes {MOST_IN_A_PROMPT} images at most, not {}",
                attached.len()
            )));
        }
        let load = |attachment| match attachment {
            Attachment::File(path) => Some(self.load(&path)),
            Attachment::Pasted(bytes) => Some(self.prepare(bytes, "pasted by the person", "pasted")),
            Attachment::Text(_) | Attachment::Expansion(_) => None,
        };
        attached.into_iter().filter_map(load).collect()
    }

    /// Reads and optimizes the image at an absolute path.
    pub(crate) fn load(&self, path: &Path) -> Result<LoadedImage> {
        let shown = self.gate.shown(path);
        let bytes =
            self.gate.read_bytes(path).map_err(|reason| reason.context(format!("cannot use the image {shown}")))?;
        self.prepare(bytes, &shown, &self.gate.name(path))
    }

    /// Optimizes an image that the model knows as `shown`, and the ledger as `detail`.
    pub(crate) fn prepare(&self, bytes: Vec<u8>, shown: &str, detail: &str) -> Result<LoadedImage> {
        let unusable = |why: String| Error::invalid(format!("cannot use the image {shown}: {why}"));
        let format = image::guess_format(&bytes)
            .ok()
            .filter(|format| FORMATS.contains(format))
            .ok_or_else(|| unusable("it is not a PNG, JPEG, GIF or WebP file; save it as one".to_owned()))?;
        let (size, copy) = optimize::optimize(&bytes, format, &self.settings).map_err(unusable)?;
        let (sent, format, (width, height)) =
            copy.as_ref().map_or((&bytes, format, size), |copy| (&copy.bytes, copy.format, copy.size));
        let saving = copy.is_some().then(|| {
            Saving::new(SavingSource::Image, billed(size), billed((width, height))).detail(detail).mode(format!(
                "image, {} → {} bytes",
                bytes.len(),
                sent.len()
            ))
        });
        let scaled =
            if (width, height) == size { String::new() } else { format!(", scaled from {}x{}", size.0, size.1) };
        let base64 = base64::engine::general_purpose::STANDARD.encode(sent);
        Ok(LoadedImage {
            caption: format!("[image {shown}, {width}x{height}{scaled}]"),
            image: Image { media_type: format.to_mime_type().to_owned(), base64, width, height },
            saving,
        })
    }
}
