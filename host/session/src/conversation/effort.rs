//! The reasoning effort that the person chooses for one conversation and its sub-agents.

use tokio_util::sync::CancellationToken;

use super::Conversation;

impl Conversation {
    /// `None` leaves it to the config.
    pub(super) fn chosen_effort(&self) -> Option<String> {
        self.shared.effort.lock().clone()
    }

    /// It holds from the next request. `None` leaves it to the config again.
    pub fn choose_effort(&mut self, level: Option<&str>) {
        *self.shared.effort.lock() = level.map(str::to_owned);
        // Some providers cache nothing across a change of effort, and that miss is no fault.
        self.cache.forget_last_request();
    }

    /// How hard the model thinks, in words for the person.
    pub async fn describe_effort(&mut self, stop: &CancellationToken) -> String {
        self.prepare_model(stop).await;
        let (chosen, model) = (self.chosen_effort(), self.model().name);
        match (self.client.model.effort(chosen.as_deref()), chosen) {
            (None, None) => "The reasoning effort is the model's default.".to_owned(),
            (Some(sent), None) => format!("The reasoning effort is {sent}, from the config."),
            (None, Some(chosen)) => format!("{model} has no levels of reasoning effort, so {chosen} changes nothing."),
            (Some(sent), Some(chosen)) if sent == chosen => format!("The reasoning effort is {sent}."),
            (Some(sent), Some(chosen)) => format!("The reasoning effort is {sent}, as {model} has no level {chosen}."),
        }
    }
}
