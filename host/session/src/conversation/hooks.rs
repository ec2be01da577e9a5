//! The hooks at the start, at a prompt and at a stop.

use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::Stop;
use crate::history::Item;

/// Each time costs a request.
const MOST_TIMES_SENT_BACK: u32 = 8;

impl Conversation {
    /// Before the first turn of this process, and after each compaction, which drops what they said.
    pub(super) async fn run_start_hooks(&mut self, stop: &CancellationToken) -> Result<(), Stop> {
        let items = self.log.history().items();
        let is_compaction = |item: &Item| matches!(item, Item::Compaction { .. });
        let source = match self.start_hooks_checked.replace(items.len()) {
            None if items.iter().any(|item| matches!(item, Item::Reply(_))) => "resume",
            None => "startup",
            Some(checked) if items.iter().skip(checked).any(is_compaction) => "compact",
            Some(_) => return Ok(()),
        };
        if let Some(note) = self.calls.hooks(&mut self.meter, stop).at_start(source).await? {
            self.append_note(&note);
        }
        Ok(())
    }

    /// Gives what is to follow the prompt. Fails if it must not be sent.
    pub(super) async fn run_prompt_hooks(
        &mut self,
        prompt: &str,
        stop: &CancellationToken,
    ) -> Result<Option<String>, Stop> {
        self.calls.hooks(&mut self.meter, stop).at_prompt(prompt).await
    }

    /// False if a hook sends the model back to work. `times` counts how often one has in this turn.
    pub(super) async fn may_stop(
        &mut self,
        reply: &str,
        times: &mut u32,
        stop: &CancellationToken,
    ) -> Result<bool, Stop> {
        // The turn goes on anyway.
        if self.link.has_messages() {
            return Ok(true);
        }
        let Some(note) = self.calls.hooks(&mut self.meter, stop).at_stop(reply, *times > 0).await? else {
            return Ok(true);
        };
        if *times == MOST_TIMES_SENT_BACK {
            self.calls.notices().warn(format!(
                "a hook still objects to the stop after {MOST_TIMES_SENT_BACK} more tries, so the turn ends; \
                 a hook can read stop_hook_active to give up sooner"
            ));
            return Ok(true);
        }
        *times += 1;
        self.append_note(&note);
        Ok(false)
    }
}
