//! One test format for plugins of every kind and engine.

use crate::wiring;
use pando_plugin::{Outliner, Plugins};
use pando_shorten::filter;
use pando_syntax::TreeSitter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pando_base::document::Node;
use pando_base::{Error, Result};
use pando_goal::judge::MOST_ASKS;
use pando_plugin::{Answer, Ask, Call, CheckReport, File, Kind, PluginEntry, Run, Turn, Verdict};
use pando_shell::{ClassifiedLine, Role};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    pub name: String,
    /// Which plugin of the file it is for, where there are several.
    plugin: Option<String>,
    settings: Option<Value>,
    pub command: Option<String>,
    pub exit_code: i32,
    /// What a filter's command printed.
    pub input: String,
    file: Option<File>,
    turn: Option<Turn>,
    /// Text, fields that the result must have, or `false` for no result.
    expected: Option<Value>,
    /// Fields that a filter's check must have, or `false` for no check.
    check: Option<Value>,
}

/// What one call of a plugin gave.
#[derive(Debug, Clone)]
pub(super) struct Trial {
    /// The text that it was to shorten, and the text that it made of it.
    pub shortened: Option<(String, String)>,
    /// What was expected and what came, for each part that differs.
    pub mismatches: Vec<(String, String)>,
    pub logged: Vec<String>,
    /// The call alone, without making its input.
    pub took: Duration,
}

/// Where the cases are that are not in the plugin's own file.
pub(super) fn tests_file(plugin: &Path) -> PathBuf {
    plugin.with_extension("tests.toml")
}

/// The cases in the plugin itself, then those of its tests file, given by label and text.
pub(super) fn of(entry: &PluginEntry, tests_file: Option<(&str, &str)>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (at, case) in entry.plugin()?.inline_tests()?.into_iter().enumerate() {
        cases.push(
            serde_json::from_value(case)
                .map_err(|cause| Error::invalid(format!("{}: test {}: {cause}", entry.source.label, at + 1)))?,
        );
    }
    if let Some((label, text)) = tests_file {
        let root = Node::from_toml(label, text)?;
        for (key, node) in root.entries() {
            let (true, pando_base::document::Content::List(nodes)) = (key.eq_ignore_ascii_case("tests"), &node.content)
            else {
                return Err(Error::at(label, node.line, "each case must start with [[tests]]"));
            };
            for node in nodes {
                cases.push(serde_json::from_value(node.to_json()).map_err(|cause| Error::at(label, node.line, cause))?);
            }
        }
    }
    cases.retain(|case: &Case| case.plugin.as_deref().is_none_or(|name| name == entry.name()));
    Ok(cases)
}

impl Case {
    pub(super) fn run(&self, entry: &PluginEntry, plugins: &Plugins) -> Result<Trial> {
        if self.expected.is_none() && self.check.is_none() {
            return Err(Error::invalid("this test expects nothing; give it `expected`"));
        }
        let call = self.call(entry);
        let mut mismatches = Vec::new();
        let started;
        let (input, result) = match entry.manifest.kind {
            Kind::Filter => {
                let run = self.as_run(entry, plugins)?;
                if let Some(expected) = &self.check {
                    mismatches.extend(mismatch(expected, &as_json(entry.check(&run, &call)?)));
                }
                started = Instant::now();
                (Some(self.input.clone()), as_json(entry.apply(&run, &call)?))
            }
            Kind::Read => {
                let mut file = self
                    .file
                    .clone()
                    .ok_or_else(|| Error::invalid("this test needs a `file` with `path` and `text`"))?;
                let path = Path::new(&file.path);
                file.language = file.language.or_else(|| TreeSitter.language(path, &file.text).map(str::to_owned));
                file.outline = file.outline.or_else(|| TreeSitter.outline(path, &file.text));
                started = Instant::now();
                let reading = as_json(entry.read(&file, &call)?);
                let wants_text = self.expected.as_ref().is_some_and(Value::is_string) && reading["text"].is_string();
                (Some(file.text), if wants_text { reading["text"].clone() } else { reading })
            }
            Kind::Commands => {
                return Err(Error::invalid("facts about commands have no tests; try them with `pando filter explain`"));
            }
            Kind::Checks => return Err(Error::invalid("facts about checks have no tests; try them in a goal")),
            Kind::Evaluator => {
                let turn = self.turn.clone().ok_or_else(|| Error::invalid("this test needs a `turn`"))?;
                started = Instant::now();
                (None, as_json(self.verdict(entry, turn, &call)?))
            }
        };
        let took = started.elapsed();
        mismatches.extend(self.expected.as_ref().and_then(|expected| mismatch(expected, &result)));
        let shortened = input.zip(result.as_str().or(result["text"].as_str()).map(str::to_owned));
        Ok(Trial { shortened, mismatches, logged: call.logged(), took })
    }

    /// Answers what the evaluator asks from the turn's `answers`, in order. Its `suites` answer for checks.
    fn verdict(&self, entry: &PluginEntry, mut turn: Turn, call: &Call) -> Result<Option<Verdict>> {
        let mut scripted = std::mem::take(&mut turn.answers).into_iter();
        let expected_ask = self.expected.as_ref().and_then(|expected| expected.get("ask"));
        let expects_checks = expected_ask.is_some_and(|ask| ask.get("checks").is_some());
        loop {
            let verdict = entry.evaluate(&turn, call)?;
            let answer = match verdict.as_ref().and_then(|verdict| verdict.ask.clone()) {
                Some(_) if turn.answers.len() == MOST_ASKS => None,
                Some(ask @ Ask::Checks(_)) => (!expects_checks).then(|| Answer::new(ask, String::new())),
                Some(ask) => scripted.next().map(|answer| Answer { ask: Some(ask), ..answer }),
                None => None,
            };
            match answer {
                Some(answer) => turn.answers.push(answer),
                None => return Ok(verdict),
            }
        }
    }

    /// A case for a filter that expects nothing yet.
    pub(super) fn of_run(command: &str, exit_code: i32, input: String) -> Self {
        Self { command: Some(command.to_owned()), exit_code, input, ..Self::default() }
    }

    /// What a filter makes of this case, or `None` if it matches neither the command nor the input.
    pub(super) fn answers(
        &self,
        entry: &PluginEntry,
        plugins: &Plugins,
    ) -> Result<Option<(Option<String>, Option<CheckReport>)>> {
        let Ok(run) = self.as_run(entry, plugins) else { return Ok(None) };
        let call = entry.call(self.input.len());
        Ok(Some((entry.apply(&run, &call)?, entry.check(&run, &call)?)))
    }

    /// Tries a filter on altered copies of this case's input, and says what went wrong with each.
    pub(super) fn stress(&self, entry: &PluginEntry, plugins: &Plugins) -> Result<Vec<String>> {
        const STRANGERS: [&str; 2] = ["zorblat: fatal error 7731 in the flux unit", "quince basket weighs 7731 grams"];
        const MOST_PLACES: usize = 150;
        let run = self.as_run(entry, plugins)?;
        let call = self.call(entry);
        let with = |output: String| Run { output: output.into(), ..run.clone() };
        let apply = |output: String| Ok::<_, Error>(entry.apply(&with(output.clone()), &call)?.unwrap_or(output));
        let lines: Vec<_> = self.input.split_inclusive('\n').collect();
        let mut problems = Vec::new();
        for at in (0..=lines.len()).step_by(lines.len() / MOST_PLACES + 1) {
            let (before, after) = (lines[..at].concat(), lines[at..].concat());
            let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
            for stranger in STRANGERS {
                if !apply(format!("{before}{gap}{stranger}\n{after}"))?.contains(stranger) {
                    problems.push(format!("the line {stranger:?} is lost when it follows line {at}"));
                }
            }
            for part in [before, after] {
                entry.check(&with(part.clone()), &call)?;
                apply(part)?;
            }
        }
        let (clean, windows) = (apply(self.input.clone())?, apply(self.input.replace('\n', "\r\n"))?);
        if pando_base::text::plain(&clean).trim_end() != pando_base::text::plain(&windows).trim_end() {
            problems.push("CRLF line ends give another result".to_owned());
        }
        Ok(problems)
    }

    fn call(&self, entry: &PluginEntry) -> Call {
        Call::new(self.settings.clone().unwrap_or_else(|| entry.settings.clone()), self.input.len())
    }

    fn as_run(&self, entry: &PluginEntry, plugins: &Plugins) -> Result<Run> {
        let output = self.input.as_str().into();
        let Some(command) = &self.command else {
            let command = entry.manifest.commands.first().cloned().unwrap_or_default();
            let argv = command.split_whitespace().map(str::to_owned).collect();
            return Ok(Run {
                command,
                argv,
                cwd: "/".into(),
                exit_code: self.exit_code,
                own_exit_code: Some(self.exit_code),
                output,
            });
        };
        let line = ClassifiedLine::new(wiring::command_line(command).parsed(), &plugins.command_facts());
        let claimed = line.commands.iter().find(|simple| filter::claim(entry, &simple.layers, Some(command)).is_some());
        let is_open = entry.takes_any_command() || entry.sniffs(&filter::sniff_sample(&self.input)).is_some();
        let simple = claimed.or_else(|| {
            line.commands.iter().rfind(|simple| is_open && matches!(simple.role, Role::Tool | Role::Inline))
        });
        let simple =
            simple.ok_or_else(|| Error::invalid(format!("the filter matches neither `{command}` nor this input")))?;
        Ok(filter::run_of(&line, simple, Path::new("/"), self.exit_code, output))
    }
}

fn as_json(result: Option<impl serde::Serialize>) -> Value {
    serde_json::to_value(result).unwrap_or_default()
}

fn mismatch(expected: &Value, actual: &Value) -> Option<(String, String)> {
    let show = |value: &Value| match value {
        Value::Null | Value::Bool(false) => "(nothing)".to_owned(),
        Value::String(text) => text.trim_end_matches('\n').to_owned(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key} = {value}")).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    };
    let Value::Object(wanted) = expected else {
        let is_same = (*expected == false) == actual.is_null() && show(expected) == show(actual);
        return (!is_same).then(|| (show(expected), show(actual)));
    };
    if !actual.is_object() {
        return Some((show(expected), show(actual)));
    }
    let got = wanted
        .iter()
        .map(|(key, wanted)| (key.clone(), if holds(wanted, &actual[key]) { wanted } else { &actual[key] }.clone()));
    let got: Value = got.collect();
    (got != *expected).then(|| (show(expected), show(&got)))
}

/// Neither Lua nor TOML can write null, so "none" stands for it; "...x..." asks only that x be in the text.
fn holds(wanted: &Value, got: &Value) -> bool {
    match (wanted, wanted.as_str().and_then(|text| text.strip_prefix("...")?.strip_suffix("..."))) {
        (_, Some(part)) => got.as_str().is_some_and(|text| text.contains(part)),
        (Value::Object(fields), _) if !fields.is_empty() => fields.iter().all(|(key, field)| holds(field, &got[key])),
        _ => wanted == got || wanted == "none" && got.is_null(),
    }
}
