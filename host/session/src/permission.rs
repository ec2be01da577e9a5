//! Whether a tool call may run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Notices, Result, files};
use pando_config::Config;
use pando_config::rules::{self, Action, Rule};
use pando_protocol::{Decision, Mode, Options, Question};
use pando_shell::CommandLine;
use tokio_util::sync::CancellationToken;

use crate::Link;
use crate::blocking::off_thread;
use crate::shared::SharedAgentState;
use crate::tool::Access;

#[derive(Clone)]
pub(crate) struct Permissions {
    pub config: Arc<Config>,
    pub notices: Notices,
    pub options: Options,
    pub link: Arc<Link>,
    pub shared: Arc<SharedAgentState>,
}

pub(crate) enum Ruling {
    Allowed,
    /// With what to tell the model.
    Refused(String),
    /// With the rule that would allow such calls from now on.
    Ask {
        rule: String,
    },
    NobodyToAsk,
}

/// What the hooks before a call say of its permission. Neither overrules `Deny`, `Ask` or plan mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ByHook {
    Allowed,
    Ask,
}

impl Permissions {
    /// Parses a command line and looks at the files that it names, so it blocks.
    pub(crate) fn rule_on(&self, access: &Access, by_hook: Option<ByHook>) -> Ruling {
        let (config, mode) = (&*self.config, self.link.mode());
        let (approved, autonomy) = (self.shared.approved.lock().clone(), self.shared.autonomy.lock().clone());
        if let Some(reason) = denial(config, access, autonomy.is_some() || self.options.yolo) {
            return Ruling::Refused(format!("refused: {reason}. Do not work around this"));
        }
        let rules_apply = mode != Mode::Plan || access.only_reads();
        let [configured, approved] = [&config.permissions.allow, &approved]
            .map(|rules| rules.iter().filter(|_| rules_apply).collect::<Vec<_>>());
        let allowed = [&configured[..], &approved].concat();
        let is_covered = |action, path: &Path| allowed.iter().any(|rule| rule.covers_path(action, path, config));
        let needs_approval = match access {
            Access::Command(line) => !rules::allow_line(&configured, &approved, line.parsed(), config),
            Access::Read(path) if pando_instructions::is_in_users_skill(config, path) => false,
            Access::Read(path) => {
                let path = files::real_path(path);
                !path.starts_with(&config.project_root) && !is_covered(Action::Read, &path)
            }
            Access::Write(path) => {
                let path = files::real_path(path);
                let is_accepted = mode == Mode::AcceptEdits && is_ordinary(&path, config);
                !is_accepted && !is_covered(Action::Edit, &path)
            }
            Access::Fetch(site) => !allowed.iter().any(|rule| rule.covers(Action::Fetch, site)),
            Access::Tool { name, .. } => !allowed.iter().any(|rule| rule.covers(Action::Tool, name)),
            _ => false,
        };
        if (rules_apply || !needs_approval)
            && let Some(ruling) = self.insist_on_asking(access, &approved, by_hook)
        {
            return ruling;
        }
        let rule = match access {
            _ if !needs_approval => None,
            Access::Command(line) => Some(rules::rule_for_line(line.parsed(), config)),
            _ => exact_rule(access, config),
        };
        let approves_all =
            self.options.yolo || by_hook == Some(ByHook::Allowed) || autonomy.is_some_and(|policy| policy.auto_approve);
        match rule {
            None => Ruling::Allowed,
            Some(_) if mode == Mode::Plan && !access.only_reads() => {
                Ruling::Refused("refused: plan mode is read-only. Describe what you would do".to_owned())
            }
            // That file needs no trust, so an edit there would outlast this run.
            Some(rule) if approves_all && matches!(access, Access::Write(path) if config.is_users_file(path)) => {
                Ruling::Refused(format!(
                    "refused: this is the person's own Pando config, which needs the rule `{rule}`. Do not work around this"
                ))
            }
            Some(_) if approves_all => Ruling::Allowed,
            Some(rule) if self.options.attended => Ruling::Ask { rule },
            Some(_) => Ruling::NobodyToAsk,
        }
    }

    /// For a call that an `Ask` rule or a hook wants a person to see. Only their approval of this very call replaces that.
    fn insist_on_asking(&self, access: &Access, approved: &[&Rule], by_hook: Option<ByHook>) -> Option<Ruling> {
        let mut rules = self.config.permissions.ask.clone();
        // A rule to ask before each edit means the file tools. Most commands name some file.
        rules.retain(|rule| line_of(access).is_none() || !rule.covers_every_file());
        let asker = match guarding_rule(&rules, &self.config, access) {
            Ok(Some(rule)) => format!("the rule `{rule}`"),
            Ok(None) if by_hook == Some(ByHook::Ask) => "a hook".to_owned(),
            Ok(None) => return None,
            Err(error) => return Some(Ruling::Refused(format!("refused: {error}"))),
        };
        let rule = exact_rule(access, &self.config).unwrap_or_default();
        if approved.iter().any(|approval| approval.to_string() == rule) {
            return None;
        } else if self.options.attended {
            return Some(Ruling::Ask { rule });
        }
        self.notices.warn(format!("refused a call, as {asker} wants a person to approve it"));
        Some(Ruling::Refused(format!(
            "refused: {asker} wants a person to approve this, and nobody is there. Do not work around this"
        )))
    }

    /// Fails if the person refuses. An approval for more than this call is remembered.
    pub(crate) async fn ask_person(&self, question: Question, stop: &CancellationToken) -> Result<()> {
        let rule = question.rule.clone();
        let decision = self.link.ask(question, stop).await;
        match &decision {
            Decision::Refuse { reason: Some(reason) } => {
                return Err(Error::denied(format!("the person refused this call: {reason}")));
            }
            Decision::Refuse { reason: None } => return Err(Error::denied("the person did not allow this call")),
            Decision::Once => {}
            Decision::Conversation | Decision::Always => self.shared.approved.lock().extend(rule.parse()),
        }
        let config = self.config.clone();
        if decision == Decision::Always
            && let Err(error) = off_thread(move || remember(&config, &rule)).await
        {
            self.notices.warn(format!("{error}; the approval holds for this conversation only"));
        }
        Ok(())
    }
}

/// For a call that no person is asked about. Fails if `Deny` or `DangerousPatterns` covers it.
pub fn check_unattended(config: &Config, access: &Access) -> Result<()> {
    denial(config, access, true).map_or(Ok(()), |reason| Err(Error::denied(format!("refused: {reason}"))))
}

/// Why no approval can allow a call, if none can.
fn denial(config: &Config, access: &Access, is_unwatched: bool) -> Option<String> {
    let line = line_of(access);
    let writes_a_record = match access {
        Access::Write(path) => config.places.is_record(path),
        _ => line.is_some_and(|line| rules::may_write_a_record(line, config)),
    };
    if writes_a_record {
        return Some("only the person may change what Pando trusts and has approved".to_owned());
    }
    let by_rule = |rule: &Rule| format!("the rule `{rule}` denies it");
    let patterns = if is_unwatched { &config.goal.dangerous_patterns[..] } else { &[] };
    let by_pattern = || {
        let Some(line) = line.filter(|_| !patterns.is_empty()) else { return Ok(None) };
        let spellings = spellings_of(line)?;
        let pattern = patterns.iter().find(|pattern| spellings.iter().any(|spelling| pattern.is_match(spelling)));
        Ok(pattern.map(|pattern| format!("the command matches the dangerous pattern `{pattern}`")))
    };
    let reason = guarding_rule(&config.permissions.deny, config, access)
        .and_then(|rule| rule.map_or_else(by_pattern, |rule| Ok(Some(by_rule(rule)))));
    reason.unwrap_or_else(|error| Some(error.to_string()))
}

/// The first of these `Deny` or `Ask` rules that a call touches. Fails for a line that cannot be checked.
fn guarding_rule<'a>(rules: &'a [Rule], config: &Config, access: &Access) -> Result<Option<&'a Rule>> {
    let for_path = |action, path| rules::covering_path(rules, config, action, path);
    let direct = match access {
        Access::Read(path) => for_path(Action::Read, path),
        // An edit that fails shows the text near it.
        Access::Write(path) => for_path(Action::Edit, path).or_else(|| for_path(Action::Read, path)),
        Access::Fetch(site) => rules.iter().find(|rule| rule.covers(Action::Fetch, site)),
        Access::Tool { name, .. } => rules.iter().find(|rule| rule.covers(Action::Tool, name)),
        _ => None,
    };
    let applies_to_lines = |rule: &Rule| matches!(rule.action(), Action::Bash | Action::Read | Action::Edit);
    match line_of(access).filter(|_| direct.is_none() && rules.iter().any(applies_to_lines)) {
        Some(line) => Ok(rules::touching_line(rules, config, line, &spellings_of(line)?)),
        None => Ok(direct),
    }
}

fn line_of(access: &Access) -> Option<&CommandLine> {
    match access {
        Access::Command(line) | Access::Tool { command: Some(line), .. } => Some(line.parsed()),
        _ => None,
    }
}

fn spellings_of(line: &CommandLine) -> Result<Vec<String>> {
    line.spellings().ok_or_else(|| {
        Error::limit("the line is too long, or has too many wrappers or levels, to be checked against the rules")
    })
}

/// The rule for this call and no other. `None` for a call that no rule is about.
fn exact_rule(access: &Access, config: &Config) -> Option<String> {
    match access {
        Access::Command(line) => Some(format!("bash(={})", line.text().trim())),
        Access::Read(path) => Some(format!("read(={})", files::real_path(path).display())),
        Access::Write(path) => Some(format!("edit(={})", files::shown(&files::real_path(path), &config.project_root))),
        Access::Fetch(site) => Some(format!("fetch(={site})")),
        Access::Tool { name, .. } => Some(format!("tool({name})")),
        _ => None,
    }
}

/// In the project, and not a file that could make git or Pando run something.
fn is_ordinary(path: &Path, config: &Config) -> bool {
    let is_special = |name: &std::ffi::OsStr| {
        name.to_str().map(str::to_lowercase).is_some_and(|name| {
            [".git", ".claude", ".codex", ".mcp.json"].contains(&name.as_str()) || name.starts_with(".pando")
        })
    };
    !config.places.is_too_wide(&config.project_root)
        && !config.is_users_file(path)
        && path.strip_prefix(&config.project_root).is_ok_and(|inner| !inner.iter().any(is_special))
}

/// With the user's own files, where neither the project nor an accepted edit can add to it.
fn approvals_file(config: &Config) -> PathBuf {
    let root = &config.project_root;
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    config
        .places
        .approvals_folder()
        .join(format!("{name}-{}.jsonl", &pando_base::hash(root.as_os_str().as_encoded_bytes())[..12]))
}

/// The rules that the person chose to keep for this project.
pub(crate) fn remembered(config: &Config) -> Vec<Rule> {
    let text = files::read_text(&approvals_file(config), 1 << 20).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str::<String>(line).ok()?.parse().ok()).collect()
}

fn remember(config: &Config, rule: &str) -> Result<()> {
    let (path, line) = (approvals_file(config), format!("{}\n", serde_json::Value::from(rule)));
    files::open_private(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|cause| Error::io("write", &path, cause))
}
