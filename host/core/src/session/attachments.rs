//! The images and texts that the person attaches.

use pando_base::{Error, Result, files};
use pando_config::rules::{self, Action};

use super::{Attachment, Conversation};
use crate::history::Item;
use crate::images::{self, Loaded};

const MOST_IMAGES: usize = 20;

impl Conversation {
    /// Appends the person's words with their images, or nothing if one of those cannot be sent.
    pub(super) fn say_with_images(&mut self, words: &str) -> Result<()> {
        let mut attached = std::mem::take(&mut self.attached);
        attached.extend(images::mentioned(words, &self.host.config.places).into_iter().map(Attachment::File));
        let mut distinct = std::collections::HashSet::new();
        attached.retain(|image| !matches!(image, Attachment::File(path) if !distinct.insert(files::real_path(path))));
        let (mut text, mut images) = (words.to_owned(), Vec::new());
        for attachment in &attached {
            if let Attachment::Text(more) = attachment {
                text.extend(["\n\n", more]);
            }
        }
        for Loaded { caption, image, saving } in self.load_images(attached)? {
            text.extend(["\n", &caption]);
            images.push(image);
            saving.into_iter().for_each(|saving| self.record(saving));
        }
        self.append(Item::User { text: self.host.secrets.redact(&text), by_person: true, images });
        Ok(())
    }

    fn load_images(&self, attached: Vec<Attachment>) -> Result<Vec<Loaded>> {
        let count = attached.iter().filter(|attachment| !matches!(attachment, Attachment::Text(_))).count();
        if count > MOST_IMAGES {
            return Err(Error::limit(format!("a prompt takes {MOST_IMAGES} images at most, not {count}")));
        }
        let (host, config) = (&self.host, &self.host.config);
        let load = |attachment| {
            Some(match attachment {
                Attachment::Text(_) => return None,
                Attachment::File(path) if let Some(rule) = rules::denying_path(config, Action::Read, &path) => {
                    let shown = files::shown(&path, &config.places.cwd);
                    Err(Error::denied(format!("cannot attach {shown}: the rule `{rule}` denies it")))
                }
                Attachment::File(path) => self.check_vision().and_then(|()| images::load(host, &path)),
                Attachment::Pasted(bytes) => {
                    self.check_vision().and_then(|()| images::prepare(host, bytes, "pasted by the person", "pasted"))
                }
            })
        };
        attached.into_iter().filter_map(load).collect()
    }

    /// A model of which it is not known is taken to see.
    pub(super) fn check_vision(&self) -> Result<()> {
        let model = self.model.info();
        match model.sees_images {
            Some(false) => Err(Error::invalid(format!(
                "the model {} cannot see images; go on without the image, or choose a model with vision",
                model.name
            ))),
            _ => Ok(()),
        }
    }
}
