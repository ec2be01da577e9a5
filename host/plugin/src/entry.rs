//! One plugin in a chain: where it came from, and calls to it with their results checked.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use pando_base::{Error, Result, text};
use serde_json::Value;

use crate::budget::{LOAD_TIME, LOADED_BYTES};
use crate::regexes::Pattern;
use crate::{
    Ask, Call, CheckKind, CheckReport, Engine, File, Kind, Manifest, Origin, Plugin, PluginFile, RESULT_LIMIT, Reading,
    Run, Turn, Verdict,
};

/// The longest line of prose that the host takes from a plugin.
const PROSE_BYTES: usize = 4000;
/// The longest summary, tool's name or failure in a check.
const CHECK_LINE_BYTES: usize = 300;
const MOST_FAILURES: usize = 500;

#[derive(Clone)]
pub struct PluginEntry {
    pub manifest: Manifest,
    pub source: PluginFile,
    pub origin: Origin,
    /// The place in the search path. Plugins of one rank are asked by how well they match.
    pub rank: usize,
    pub settings: Value,
    pub(super) code: Arc<Code>,
}

/// What is costly to make, and so is shared by every copy of an entry.
pub(super) struct Code {
    engine: Arc<dyn Engine>,
    plugin: OnceLock<Result<Arc<dyn Plugin>>>,
    match_command: Option<Pattern>,
    sniff: OnceLock<Result<Vec<Pattern>>>,
}

impl PluginEntry {
    /// Without `plugin`, the source is loaded at the first call.
    pub(super) fn new(
        manifest: Manifest,
        source: PluginFile,
        engine: Arc<dyn Engine>,
        plugin: Option<Arc<dyn Plugin>>,
    ) -> Result<Self> {
        let wrong = |problem: String| Error::plugin(format!("{}: {problem}", source.label));
        let name_is_plain = manifest.name.len() <= 100 && !manifest.name.chars().any(char::is_control);
        if manifest.name.trim().is_empty() || !name_is_plain {
            return Err(wrong("a plugin needs a name of one short line".to_owned()));
        }
        if manifest.kind == Kind::Filter && manifest.matches_nothing() {
            return Err(wrong("this filter matches nothing; give it `commands` or `sniff`".to_owned()));
        }
        let match_command = manifest
            .match_command
            .as_deref()
            .map(Pattern::new)
            .transpose()
            .map_err(|cause| wrong(cause.to_string()))?;
        let is_loaded = plugin.is_some();
        let entry = Self {
            manifest,
            source: source.clone(),
            origin: Origin::Default,
            rank: 0,
            settings: Value::Null,
            code: Arc::new(Code {
                engine,
                plugin: plugin.map_or_else(OnceLock::new, |plugin| OnceLock::from(Ok(plugin))),
                match_command,
                sniff: OnceLock::new(),
            }),
        };
        match is_loaded.then(|| entry.sniff_patterns()) {
            Some(Err(cause)) => Err(wrong(format!("sniff: {cause}"))),
            _ => Ok(entry),
        }
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn engine(&self) -> &'static str {
        self.code.engine.extension()
    }

    pub fn is_loaded(&self) -> bool {
        self.code.plugin.get().is_some()
    }

    /// A filter of the project's or the user's that has a default's name and matches what it does.
    pub(super) fn is_copy_of(&self, default: &Self) -> bool {
        let (own, other) = (&self.manifest, &default.manifest);
        matches!(self.origin, Origin::Project | Origin::User)
            && (own.kind, other.kind) == (Kind::Filter, Kind::Filter)
            && (&own.name, &own.commands, &own.sniff) == (&other.name, &other.commands, &other.sniff)
            && own.match_command == other.match_command
    }

    /// The compiled `match_command`.
    pub fn command_pattern(&self) -> Option<&Pattern> {
        self.code.match_command.as_ref()
    }

    pub fn takes_any_command(&self) -> bool {
        self.manifest.commands.iter().any(|leading| leading == "*")
    }

    /// The pattern that claims this output, if any does.
    pub fn sniffs(&self, output: &str) -> Option<&str> {
        // A new process would spend longer compiling every filter's patterns than filtering.
        let is_compiled = self.code.sniff.get().is_some();
        if !is_compiled && !self.manifest.sniff.iter().any(|pattern| crate::regexes::may_match(pattern, output)) {
            return None;
        }
        let patterns = self.sniff_patterns().as_ref().ok()?;
        patterns.iter().position(|pattern| pattern.is_match(output)).map(|at| self.manifest.sniff[at].as_str())
    }

    fn sniff_patterns(&self) -> &Result<Vec<Pattern>> {
        self.code.sniff.get_or_init(|| {
            let (started, mut size) = (Instant::now(), 0);
            let compile = |pattern: &String| {
                let pattern = Pattern::new(&format!("(?m){pattern}"))?;
                size += pattern.size();
                if size > LOADED_BYTES || started.elapsed() > LOAD_TIME {
                    return Err(Error::limit("the patterns are too large to compile; use fewer or plainer ones"));
                }
                Ok(pattern)
            };
            self.manifest.sniff.iter().map(compile).collect()
        })
    }

    /// About the bytes of its manifest, and of the compiled patterns that are tried on every command.
    pub(super) fn size(&self) -> usize {
        let Manifest { description, commands, .. } = &self.manifest;
        let texts = commands.iter().chain([description]).map(|text| size_of::<String>() + text.len());
        let facts = self.plugin().ok().and_then(|plugin| plugin.command_facts());
        let of_facts = facts.iter().flat_map(|facts| [&facts.data_patterns, &facts.inline_patterns, &facts.test_paths]);
        let checks = self.plugin().ok().and_then(|plugin| plugin.check_facts());
        let of_facts = of_facts.chain(checks.iter().flat_map(|facts| facts.patterns()));
        let patterns = self.sniff_patterns().iter().flatten().chain(&self.code.match_command).chain(of_facts);
        size_of::<Self>() + texts.chain(patterns.map(Pattern::size)).sum::<usize>()
    }

    pub fn plugin(&self) -> Result<&Arc<dyn Plugin>> {
        let load = || {
            let found = self.code.engine.load(&self.source)?.into_iter().find(|plugin| {
                (plugin.manifest().kind, &plugin.manifest().name) == (self.manifest.kind, &self.manifest.name)
            });
            found.ok_or_else(|| Error::plugin(format!("{}: it has no plugin named {}", self.source.label, self.name())))
        };
        self.code.plugin.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// A call with this plugin's settings, and time enough for an input of this size.
    pub fn call(&self, input_bytes: usize) -> Call {
        Call::new(self.settings.clone(), input_bytes)
    }

    pub fn apply(&self, run: &Run, call: &Call) -> Result<Option<String>> {
        self.plugin()?.apply(run, call)?.map(|text| self.within_limit(text)).transpose()
    }

    pub fn check(&self, run: &Run, call: &Call) -> Result<Option<CheckReport>> {
        let Some(mut report) = self.plugin()?.check(run, call)? else { return Ok(None) };
        if report.kind == CheckKind::Verify {
            return Err(self.invalid_result("a check's kind must be test, build or lint"));
        }
        report.failures.truncate(MOST_FAILURES);
        report
            .failures
            .iter_mut()
            .chain(&mut report.summary)
            .chain(&mut report.tool)
            .for_each(|line| *line = text::brief(line, CHECK_LINE_BYTES));
        Ok(Some(report))
    }

    pub fn read(&self, file: &File, call: &Call) -> Result<Option<Reading>> {
        match self.plugin()?.read(file, call)? {
            Some(Reading { text: None, mode: None }) => {
                Err(self.invalid_result("a read strategy must return `text` or `mode`"))
            }
            Some(Reading { text: Some(text), mode }) => {
                Ok(Some(Reading { text: Some(self.within_limit(text)?), mode }))
            }
            other => Ok(other),
        }
    }

    pub fn evaluate(&self, turn: &Turn, call: &Call) -> Result<Option<Verdict>> {
        let mut verdict = self.plugin()?.evaluate(turn, call)?;
        for prose in verdict.iter_mut().flat_map(|v| [&mut v.progress, &mut v.next_step, &mut v.blocked_reason]) {
            *prose = prose
                .as_deref()
                .map(|prose| text::head(prose.trim(), PROSE_BYTES).to_owned())
                .filter(|prose| !prose.is_empty());
        }
        match verdict.as_ref().and_then(|verdict| verdict.ask.as_ref()) {
            Some(Ask::Run(question) | Ask::Model(question)) if question.trim().is_empty() => {
                Err(self.invalid_result("`ask` has nothing to run or to ask"))
            }
            Some(Ask::Run(question) | Ask::Model(question)) if question.len() > RESULT_LIMIT => {
                Err(self.invalid_result(&Call::too_large()))
            }
            _ => Ok(verdict),
        }
    }

    fn within_limit(&self, text: String) -> Result<String> {
        if text.len() > RESULT_LIMIT { Err(self.invalid_result(&Call::too_large())) } else { Ok(text) }
    }

    fn invalid_result(&self, problem: &str) -> Error {
        Error::plugin(format!("{}: {problem}", self.source.label))
    }
}
