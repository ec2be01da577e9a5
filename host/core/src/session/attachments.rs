//! The images that the person attaches.

use std::path::PathBuf;

use super::Conversation;
use crate::history::Item;
use crate::images::{self, Loaded};
use crate::rules::{self, Action};
use crate::{Error, Result, files};

const MOST_IMAGES: usize = 20;

impl Conversation {
    /// Appends the person's words with their images, or nothing if one of those cannot be sent.
    pub(super) fn say_with_images(&mut self, words: &str) -> Result<()> {
        let mut paths = std::mem::take(&mut self.attached);
        paths.extend(images::mentioned(words, &self.host.config.places));
        let mut distinct = std::collections::HashSet::new();
        paths.retain(|path| distinct.insert(files::real_path(path)));
        let (mut text, mut images) = (words.to_owned(), Vec::new());
        for Loaded { caption, image, saving } in self.load_images(&paths)? {
            text.extend(["\n", &caption]);
            images.push(image);
            saving.into_iter().for_each(|saving| self.record(saving));
        }
        self.append(Item::User { text: self.host.secrets.redact(&text), by_person: true, images });
        Ok(())
    }

    fn load_images(&self, paths: &[PathBuf]) -> Result<Vec<Loaded>> {
        if paths.len() > MOST_IMAGES {
            return Err(Error::new(format!("a prompt takes {MOST_IMAGES} images at most, not {}", paths.len())));
        }
        let config = &self.host.config;
        let load = |path: &PathBuf| {
            if let Some(rule) = rules::denying_path(config, Action::Read, path) {
                let shown = files::shown(path, &config.places.cwd);
                return Err(Error::new(format!("cannot attach {shown}: the rule `{rule}` denies it")));
            }
            self.check_vision()?;
            images::load(&self.host, path)
        };
        paths.iter().map(load).collect()
    }

    /// A model of which it is not known is taken to see.
    pub(super) fn check_vision(&self) -> Result<()> {
        let model = self.model.info();
        match model.sees_images {
            Some(false) => Err(Error::new(format!(
                "the model {} cannot see images; go on without the image, or choose a model with vision",
                model.name
            ))),
            _ => Ok(()),
        }
    }
}
