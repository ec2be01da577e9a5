//! Whether a tool call may run.

use std::io::Write;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_config::rules::{self, Action, Rule};
use pando_shell::CommandLine;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Conversation, Decision, Event, Mode, Question};
use crate::Host;
use crate::discovery::Toolbox;
use crate::provider::ToolCall;
use crate::tools::{Access, Call};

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
        given: &ToolCall,
        call: &dyn Call,
        access: &Access,
        stop: &CancellationToken,
    ) -> Ruling {
        let family = self.tools.agents.family.clone();
        let approved = family.approved.lock().clone();
        let (host, mode, is_in_goal) = (self.host.clone(), *self.link.mode.lock(), family.goal_limits.lock().is_some());
        let config = &host.config;
        let line = command_line(&host, access);
        if let Some(reason) = denial(config, access, line.as_ref(), is_in_goal || self.options.yolo) {
            return Ruling::Refused(format!("refused: {reason}. Do not work around this"));
        }
        let allowed: Vec<_> = config
            .permissions
            .allow
            .iter()
            .chain(&approved)
            .filter(|_| mode != Mode::Plan || access.only_reads())
            .collect();
        let is_covered = |action, path: &Path| allowed.iter().any(|rule| rule.covers_path(action, path, config));
        let rule = match (access, &line) {
            (Access::Command(_), Some(line)) => {
                (!rules::allow_line(&allowed, line, config)).then(|| rules::rule_for_line(line, config))
            }
            (Access::Read(path), _) => {
                let path = files::real_path(path);
                (!path.starts_with(&config.project_root) && !is_covered(Action::Read, &path))
                    .then(|| format!("read(={})", path.display()))
            }
            (Access::Write(path), _) => {
                let path = files::real_path(path);
                let is_accepted = mode == Mode::AcceptEdits && is_ordinary(&path, config);
                (!is_accepted && !is_covered(Action::Edit, &path))
                    .then(|| format!("edit(={})", files::shown(&path, &config.project_root)))
            }
            (Access::Fetch(site), _) => {
                (!allowed.iter().any(|rule| rule.covers(Action::Fetch, site))).then(|| format!("fetch(={site})"))
            }
            (Access::Tool { name, .. }, _) => {
                (!allowed.iter().any(|rule| rule.covers(Action::Tool, name))).then(|| format!("tool({name})"))
            }
            _ => None,
        };
        match rule {
            None => Ruling::Allowed,
            Some(_) if mode == Mode::Plan && !access.only_reads() => {
                Ruling::Refused("refused: plan mode is read-only. Describe what you would do".to_owned())
            }
            Some(_) if self.options.yolo || is_in_goal && config.goal.auto_approve => Ruling::Allowed,
            Some(rule) if self.options.attended => self.ask_person(given, call, rule, stop).await,
            Some(_) => Ruling::Unattended,
        }
    }

    async fn ask_person(
        &mut self,
        given: &ToolCall,
        call: &dyn Call,
        rule: String,
        stop: &CancellationToken,
    ) -> Ruling {
        let (sender, answer) = oneshot::channel();
        let id = {
            let questions = &mut *self.link.questions.lock();
            questions.asked += 1;
            questions.open.insert(questions.asked, sender);
            questions.asked
        };
        let (diff, change) = call.preview(&self.tools).unzip();
        self.link.emit(Event::Permission(Question {
            id,
            call_id: Some(given.id.clone()),
            tool: Toolbox::name_of(given),
            title: call.title(),
            diff,
            change,
            rule: rule.clone(),
        }));
        let answer =
            stop.run_until_cancelled(answer).await.and_then(Result::ok).unwrap_or(Decision::Refuse { reason: None });
        self.link.questions.lock().open.remove(&id);
        self.link.emit(Event::Answered(id));
        if answer == Decision::Always
            && let Err(error) = remember(&self.host.config, &rule)
        {
            self.host.notices.warn(format!("{error}; the approval holds for this conversation only"));
        }
        match answer {
            Decision::Refuse { reason: Some(reason) } => {
                return Ruling::Refused(format!("the person refused this call: {reason}"));
            }
            Decision::Refuse { reason: None } => {
                return Ruling::Refused("the person did not allow this call".to_owned());
            }
            Decision::Once => {}
            Decision::Conversation | Decision::Always => self.tools.agents.family.approved.lock().extend(rule.parse()),
        }
        Ruling::Allowed
    }
}

/// What no approval can allow.
pub(crate) fn forbidden(host: &Host, access: &Access, is_unwatched: bool) -> Option<String> {
    denial(&host.config, access, command_line(host, access).as_ref(), is_unwatched)
}

fn command_line(host: &Host, access: &Access) -> Option<CommandLine> {
    match access {
        Access::Command(line) | Access::Tool { command: Some(line), .. } => {
            Some(CommandLine::parse(line, &*host.syntax))
        }
        _ => None,
    }
}

fn denial(config: &Config, access: &Access, line: Option<&CommandLine>, is_unwatched: bool) -> Option<String> {
    let denied = match access {
        Access::Read(path) => rules::denying_path(config, Action::Read, path),
        // An edit that fails shows the text near it.
        Access::Write(path) => {
            rules::denying_path(config, Action::Edit, path).or_else(|| rules::denying_path(config, Action::Read, path))
        }
        Access::Fetch(site) => config.permissions.deny.iter().find(|rule| rule.covers(Action::Fetch, site)),
        Access::Tool { name, .. } => config.permissions.deny.iter().find(|rule| rule.covers(Action::Tool, name)),
        _ => None,
    };
    let denied = denied.or_else(|| rules::denying_line(config, line?));
    denied.map(|rule| format!("the rule `{rule}` denies it")).or_else(|| {
        let spellings = line.filter(|_| is_unwatched)?.spellings();
        let pattern = config
            .goal
            .dangerous_patterns
            .iter()
            .find(|pattern| spellings.iter().any(|spelling| pattern.is_match(spelling)))?;
        Some(format!("the command matches the dangerous pattern `{pattern}`"))
    })
}

/// In the project, and not a file that could make git or Pando run something.
fn is_ordinary(path: &Path, config: &Config) -> bool {
    let is_special = |name: &std::ffi::OsStr| {
        name.to_str().map(str::to_lowercase).is_some_and(|name| name == ".git" || name.starts_with(".pando"))
    };
    !config.places.is_too_wide(&config.project_root)
        && path.strip_prefix(&config.project_root).is_ok_and(|inner| !inner.iter().any(is_special))
}

/// With the user's own files, where neither the project nor an accepted edit can add to it.
fn approvals_file(config: &Config) -> PathBuf {
    let root = &config.project_root;
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    config
        .places
        .config
        .join(format!("approved/{name}-{}.jsonl", &pando_base::hash(root.as_os_str().as_encoded_bytes())[..12]))
}

/// The rules that the person chose to keep for this project.
pub(super) fn remembered(config: &Config) -> Vec<Rule> {
    let text = files::read_text(&approvals_file(config), 1 << 20).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str::<String>(line).ok()?.parse().ok()).collect()
}

fn remember(config: &Config, rule: &str) -> Result<()> {
    let (path, line) = (approvals_file(config), format!("{}\n", serde_json::Value::from(rule)));
    files::open_private(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|cause| Error::io("write", &path, cause))
}
