//! `/rewind` and `/fork`, and showing the past after either or after a resume.

use std::path::PathBuf;

use pando_base::{Error, Result, text};
use pando_protocol::Event;
use pando_protocol::goal::Goal;
use pando_protocol::rewind::{Extent, Point, Rewind, Target};
use pando_session::Moment;
use pando_session::blocking::off_thread;
use pando_workspace::journal::quoted;

use super::{Agent, LONGEST_NOTE};
use crate::past;

const LONGEST_LISTED_MESSAGE: usize = 200;
const NO_MESSAGE: &str = "There is no earlier message to go back to.";
const NOTE_IN_COPY: &str =
    "[The person has since taken back some of your changes to files. Read a file before you edit it.]";

/// What going back would do.
struct Plan {
    to: Moment,
    extent: Extent,
    /// The files that the agent has changed since.
    changed: Vec<String>,
    /// The point in words, as in "message 2".
    name: String,
    /// The message, for the person to edit and send again.
    draft: Option<String>,
}

impl Agent {
    pub(super) async fn rewind(&mut self, rewind: Rewind) -> Result<()> {
        let answer = match rewind {
            Rewind::List => match self.points().await? {
                points if points.is_empty() => Event::Info(NO_MESSAGE.to_owned()),
                points => Event::Points(points),
            },
            Rewind::To(target) => {
                let plan = self.plan(target).await?;
                return self.go_back(plan).await;
            }
            Rewind::Undo => match self.conversation.before_last_rewind() {
                Some((to, extent)) => {
                    let changed = self.changed_since(&[to]).await?.pop().flatten().unwrap_or_default();
                    let name = "the last rewind".to_owned();
                    return self.go_back(Plan { to, extent, changed, name, draft: None }).await;
                }
                None => Event::Info("There is no /rewind to take back.".to_owned()),
            },
        };
        self.reporter.emit(answer);
        Ok(())
    }

    /// The copy is what is set aside. This conversation goes on, as its goals, jobs and changes to files belong to it.
    pub(super) async fn fork(&mut self, target: Option<Target>) -> Result<()> {
        if self.conversation.earlier_messages().is_empty() {
            self.reporter.emit(Event::Info("There is nothing to fork yet.".to_owned()));
            return Ok(());
        }
        let plan = match target {
            Some(target) => Some(self.plan(target).await?),
            None => None,
        };
        let restores_files = plan.as_ref().is_some_and(|plan| plan.extent.has_files() && !plan.changed.is_empty());
        let copy = self.conversation.copy(restores_files.then_some(NOTE_IN_COPY)).await?;
        let went_back = match plan {
            Some(plan) => self.go_back(plan).await,
            None => Ok(()),
        };
        self.conversation.inform(&format!("A copy is kept. Find it with /resume, or run: pando --resume {copy}"));
        went_back
    }

    async fn points(&self) -> Result<Vec<Point>> {
        let (messages, moments): (Vec<_>, Vec<_>) = self.conversation.earlier_messages().into_iter().unzip();
        let point = |((message, changed_files), number): ((String, _), _)| Point {
            number,
            text: text::brief(&message, LONGEST_LISTED_MESSAGE),
            changed_files,
        };
        Ok(messages.into_iter().zip(self.changed_since(&moments).await?).zip(1..).map(point).collect())
    }

    /// The names of the files that the agent has changed since each moment, if that is known.
    async fn changed_since(&self, moments: &[Moment]) -> Result<Vec<Option<Vec<String>>>> {
        let (journal, id) = (self.goals.journal.clone(), self.conversation.id().to_owned());
        let known: Vec<_> = moments.iter().filter_map(|moment| moment.journal_position).collect();
        let mut changed = off_thread(move || journal.files_to_rewind(&id, &known)).await?.into_iter();
        let names = |paths: Vec<PathBuf>| paths.iter().map(|path| quoted("", path)).collect();
        Ok(moments.iter().map(|moment| moment.journal_position.and_then(|_| changed.next().map(names))).collect())
    }

    async fn plan(&self, Target { number, extent }: Target) -> Result<Plan> {
        let mut messages = self.conversation.earlier_messages();
        let number = number.unwrap_or(messages.len());
        if messages.is_empty() {
            return Err(Error::not_found("there is no earlier message to go back to"));
        } else if !(1..=messages.len()).contains(&number) {
            let count = text::plural(messages.len(), "message");
            return Err(Error::invalid(format!("there is no message {number}; /rewind lists your {count}")));
        }
        let (message, to) = messages.swap_remove(number - 1);
        let changed = self.changed_since(&[to]).await?.pop().flatten();
        if changed.is_none() && extent.has_files() {
            return Err(Error::unavailable(format!(
                "there is no record of the files at message {number}, as after a fork or an upgrade; use `/rewind {number} conversation`"
            )));
        }
        let (changed, name) = (changed.unwrap_or_default(), format!("message {number}"));
        Ok(Plan { to, extent, changed, name, draft: Some(message) })
    }

    async fn go_back(&mut self, Plan { to, extent, changed, name, draft }: Plan) -> Result<()> {
        // The record comes first, so that an undo can take back whatever a kill cuts short.
        self.conversation.rewind(to, extent).await?;
        if extent.has_conversation() {
            self.show_new_line(draft).await;
        }
        let what = match extent {
            Extent::Both => "The conversation and the files are",
            Extent::Conversation => "The conversation is",
            Extent::Files => "The files are",
        };
        let mut lines = vec![format!("{what} back to before {name}")];
        let note = match to.journal_position.filter(|_| extent.has_files()) {
            Some(position) => {
                let (review, id) = (self.goals.review(), self.conversation.id().to_owned());
                let report = off_thread(move || review.rewind(&id, position)).await?;
                let files = report.lines("Restored", "");
                // A model whose history has gone back with the files need only hear of those that have not.
                let is_unfinished = report.files.iter().any(|file| file.is_unfinished());
                let is_news = !extent.has_conversation() || is_unfinished;
                if is_unfinished {
                    lines[0] += ", but not every change was taken back";
                }
                lines.extend(files.iter().cloned());
                (is_news && !files.is_empty())
                    .then(|| format!("[The person took back changes to files]\n{}", files.join("\n")))
            }
            None if changed.is_empty() => None,
            None => {
                lines.push(format!("Changes to {} are kept", text::plural(changed.len(), "file")));
                Some(format!("[These files were changed by work that is not in this history]\n{}", changed.join("\n")))
            }
        };
        if let Some(note) = note {
            self.conversation.append_note(&text::ends(&note, LONGEST_NOTE));
        }
        lines.push("/rewind undo takes this back.".to_owned());
        self.conversation.inform(&text::ends(&lines.join(".\n"), LONGEST_NOTE));
        Ok(())
    }

    async fn show_new_line(&mut self, draft: Option<String>) {
        let (store, id) = (self.goals.store.clone(), self.conversation.id().to_owned());
        let goals = off_thread(move || store.of_conversation(&id)).await;
        let past = self.past(self.goals.notices.ok_or_warn(goals).unwrap_or_default());
        self.is_goal_last = false;
        self.reporter.emit(Event::Rewound { past, draft });
    }

    /// The latest on the current line, and so not one that has been rewound.
    pub(super) async fn goal_to_resume(&mut self) -> Result<Goal> {
        let (store, id) = (self.goals.store.clone(), self.conversation.id().to_owned());
        let goals = off_thread(move || store.of_conversation(&id)).await?;
        let latest = past::without_rewound(goals, self.conversation.objectives()).pop();
        let (store, id) = (self.goals.store.clone(), latest.ok_or_else(|| Error::not_found("there is no goal"))?.id);
        off_thread(move || store.resumable(Some(&id))).await
    }

    /// The events of the current line. `goals` are those that any line has had, oldest first.
    pub(crate) fn past(&self, goals: Vec<Goal>) -> Vec<Event> {
        let goals = past::without_rewound(goals, self.conversation.objectives());
        self.reporter.set_latest_goal(goals.last().cloned());
        past::events(self.conversation.past_turns(), goals)
    }
}
