//! Which model a conversation gets. One that is resumed keeps its own, unless the person has chosen another.

use std::sync::Arc;

use pando_base::Result;
use pando_protocol::Resume;
use pando_protocol::model::Model;

use super::Parts;

impl Parts {
    /// The model that the conversation last had. `None` if it is to have the config's.
    pub(crate) fn model_of_resumed(&self, resume: &Resume) -> Result<Option<Arc<dyn Model>>> {
        if *resume == Resume::Nothing || self.config.is_model_chosen {
            return Ok(None);
        }
        let store = self.conversations();
        let name = store.resolve(resume)?.map(|id| store.last_model(&id)).transpose()?.flatten();
        Ok(name.and_then(|name| self.earlier_model(name)))
    }

    /// `None`, with a warning, if its provider is no longer set up.
    pub(super) fn earlier_model(&self, name: String) -> Option<Arc<dyn Model>> {
        let mut config = (*self.config).clone();
        config.agent.model = Some(name.clone());
        let unusable = |error: pando_base::Error| error.context(format!("cannot go on with {name}"));
        self.notices.ok_or_warn(pando_providers::connect(&config).map_err(unusable))
    }
}
