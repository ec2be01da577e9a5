//! Whether a tool call may run.

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Conversation, Decision, Event};
use crate::shell::CommandLine;
use crate::tools::Access;
use crate::{files, locked};

pub(super) enum Ruling {
    Allowed,
    /// With what to tell the model.
    Refused(String),
    /// It needs a person's word, and there is none.
    Unattended,
}

impl Conversation {
    pub(super) async fn rule_on(
        &mut self,
        tool: &str,
        title: &str,
        access: &Access,
        stop: &CancellationToken,
    ) -> Ruling {
        let (config, is_in_goal) = (&self.host.config, self.witness.is_some());
        match access {
            Access::Nothing | Access::Job => return Ruling::Allowed,
            Access::Read(path) if files::real_path(path).starts_with(&config.project_root) => return Ruling::Allowed,
            Access::Command(line) if is_in_goal || self.options.yolo => {
                if let Some(pattern) = self.dangerous_pattern(line) {
                    return Ruling::Refused(format!(
                        "refused: the command matches the dangerous pattern `{pattern}`. Do not work around this"
                    ));
                }
            }
            _ => {}
        }
        if self.options.yolo || is_in_goal && config.goal.auto_approve {
            Ruling::Allowed
        } else if self.options.attended {
            self.ask_person(tool, title, stop).await
        } else {
            Ruling::Unattended
        }
    }

    fn dangerous_pattern(&self, line: &str) -> Option<&str> {
        let patterns = &self.host.config.goal.dangerous_patterns;
        let spellings = (!patterns.is_empty()).then(|| CommandLine::parse(line, &*self.host.syntax).spellings())?;
        patterns
            .iter()
            .find(|pattern| spellings.iter().any(|spelling| pattern.is_match(spelling)))
            .map(|pattern| pattern.as_str())
    }

    async fn ask_person(&mut self, tool: &str, title: &str, stop: &CancellationToken) -> Ruling {
        self.questions_asked += 1;
        let (question, (sender, answer)) = (self.questions_asked, oneshot::channel());
        locked(&self.link.questions).insert(question, sender);
        self.link.emit(Event::Permission { question, tool: tool.to_owned(), title: title.to_owned() });
        let answer = stop.run_until_cancelled(answer).await;
        locked(&self.link.questions).remove(&question);
        match answer {
            Some(Ok(Decision::Allow)) => Ruling::Allowed,
            Some(Ok(Decision::Refuse { reason: Some(reason) })) => {
                Ruling::Refused(format!("the person refused this call: {reason}"))
            }
            _ => Ruling::Refused("the person did not allow this call".to_owned()),
        }
    }
}
