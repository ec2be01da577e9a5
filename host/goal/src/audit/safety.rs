//! Whether a line may be run more often than anybody asked for.

use pando_base::files;
use pando_shell::{LISTS, LazyLine, Role, SimpleCommand};

use super::HostShell;

const LARGEST_TASK_FILE: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Safety {
    Safe,
    /// It is repeated only where that could change the verdict.
    Unknown,
    Unsafe,
}

impl HostShell {
    /// Of a line that the person gave.
    pub(super) fn safety_of(&self, line: &LazyLine) -> Safety {
        let of_command = |command: &SimpleCommand| match command.role {
            _ if self.rules.has_side_effects(command) => Safety::Unsafe,
            Role::Setup | Role::Echo => Safety::Safe,
            _ if self.rules.is_known_to_be_safe(command) || LISTS.is_read_only(command.argv()) => Safety::Safe,
            _ => Safety::Unknown,
        };
        let of_tasks = if self.runs_a_task_with_side_effects(line) { Safety::Unsafe } else { Safety::Safe };
        self.classify(line.text()).commands.iter().map(of_command).fold(of_tasks, Ord::max)
    }

    /// As `npm run lint` does where that script has `--fix`.
    pub(super) fn runs_a_task_with_side_effects(&self, line: &LazyLine) -> bool {
        let commands = self.classify(line.text()).commands;
        commands.iter().filter(|command| command.role == Role::Tool).any(|command| {
            let is_run = |task: &&String| {
                let name =
                    task.trim_start_matches('"').split(['"', ' ']).next().unwrap_or_default().trim_end_matches(':');
                let name =
                    name.split(":\n").next().unwrap_or(name).trim_start_matches("pre").trim_start_matches("post");
                command.argv().iter().skip(1).any(|word| word == name)
            };
            let tasks = self.tasks_beside(command);
            let mut lines = tasks.iter().filter(is_run).flat_map(|task| task.lines());
            lines.any(|line| self.rules.says(|facts| &facts.side_effects, &line.replace(['\t', '"'], " ")))
        })
    }

    /// The text of each task of checks in the command's folder.
    fn tasks_beside(&self, command: &SimpleCommand) -> Vec<String> {
        let (mut tasks, folder) = (Vec::new(), self.shell.cwd.join(&command.folder));
        let parts: Vec<_> =
            self.rules.facts.iter().flat_map(|facts| &facts.test_parts).filter(|part| part.is_harness).collect();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let part = parts.iter().find(|part| part.path.is_match(entry.file_name().as_encoded_bytes()));
            if let Some(pattern) = part.and_then(|part| part.pattern.compiled().ok()) {
                let text = files::read_text(&entry.path(), LARGEST_TASK_FILE).unwrap_or_default();
                tasks.extend(pattern.ranges(&text).into_iter().map(|range| text[range].to_owned()));
            }
        }
        tasks
    }
}
