//! The host's side of the contract's interfaces.

use std::sync::Arc;

use pando_base::text;
use pando_plugin::regexes::{Compiled, Pattern};
use pando_plugin::{
    Answer, Ask, Change, Check, CheckReport, CommandRun, File, Manifest, Reading, Run, Suite, Symbol, Turn, Verdict,
    VerdictStatus,
};
use serde::Serialize;
use wasmtime::Result;
use wasmtime::component::Resource;

pub(crate) use self::bindings::Imports;
use self::bindings::pando::plugin::{evaluating, filtering, host, reading};
use crate::state::State;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/1.0.0",
        inline: "
            package pando:host;
            world imports {
                import pando:plugin/host@1.0.0;
                import pando:plugin/filtering@1.0.0;
                import pando:plugin/reading@1.0.0;
                import pando:plugin/evaluating@1.0.0;
            }
        ",
        world: "pando:host/imports",
        imports: { default: trappable },
        with: {
            "pando:plugin/host.regex": pando_plugin::regexes::Pattern,
            "pando:plugin/host.manifest": pando_plugin::Manifest,
            "pando:plugin/filtering.run": pando_plugin::Run,
            "pando:plugin/filtering.check-report": pando_plugin::CheckReport,
            "pando:plugin/reading.symbol": pando_plugin::Symbol,
            "pando:plugin/reading.file": pando_plugin::File,
            "pando:plugin/reading.answer": pando_plugin::Reading,
            "pando:plugin/evaluating.command-run": pando_plugin::CommandRun,
            "pando:plugin/evaluating.check": pando_plugin::Check,
            "pando:plugin/evaluating.suite": pando_plugin::Suite,
            "pando:plugin/evaluating.answer": pando_plugin::Answer,
            "pando:plugin/evaluating.change": pando_plugin::Change,
            "pando:plugin/evaluating.turn": pando_plugin::Turn,
            "pando:plugin/evaluating.verdict": pando_plugin::Verdict,
        },
    });
}

/// The memory counted against a guest for a pattern's text, and for each group of a match.
const PATTERN_BYTES: usize = 64 << 10;
const GROUP_BYTES: usize = 64;

/// About how much memory a value takes.
pub(crate) fn weight(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len() + 2 * GROUP_BYTES)
}

/// An enum's name, as Lua plugins see it.
fn name_of(value: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}

impl State {
    /// Stores a value for the guest, and counts it against the guest's memory limit.
    fn hold<T: Serialize + Send + 'static>(&mut self, value: T) -> Result<Resource<T>> {
        self.charge(weight(&value))?;
        Ok(self.table.push(value)?)
    }

    fn hold_all<T: Serialize + Send + 'static>(&mut self, values: Vec<T>) -> Result<Vec<Resource<T>>> {
        values.into_iter().map(|value| self.hold(value)).collect()
    }

    fn pattern(&self, pattern: &Resource<Pattern>) -> Result<Arc<Compiled>> {
        Ok(self.table.get(pattern)?.compiled()?)
    }
}

/// The methods of a resource: getters that copy a field, setters that fill one, and `drop`.
macro_rules! members {
    ($resource:ty { $($get:ident: $gives:ty),* } { $($set:ident => $field:ident: $takes:ty),* }) => {
        $(fn $get(&mut self, this: Resource<$resource>) -> Result<$gives> {
            Ok(self.table.get(&this)?.$get.clone())
        })*
        $(fn $set(&mut self, this: Resource<$resource>, value: $takes) -> Result<()> {
            self.charge(weight(&value))?;
            self.table.get_mut(&this)?.$field = value.into();
            Ok(())
        })*
        fn drop(&mut self, this: Resource<$resource>) -> Result<()> {
            self.table.delete(this)?;
            Ok(())
        }
    };
}

impl host::Host for State {
    fn log(&mut self, message: String) -> Result<()> {
        self.call.log(&message);
        Ok(())
    }

    fn settings(&mut self) -> Result<String> {
        Ok(self.call.settings.to_string())
    }

    fn plain(&mut self, raw: String) -> Result<String> {
        Ok(text::plain(&raw).into_owned())
    }

    fn looks_like_error(&mut self, line: String) -> Result<bool> {
        Ok(text::looks_like_error(&line))
    }
}

impl host::HostRegex for State {
    members!(Pattern {} {});

    fn compile(&mut self, pattern: String) -> Result<Result<Resource<Pattern>, String>> {
        self.charge(PATTERN_BYTES)?;
        Ok(match Pattern::new(&pattern) {
            Ok(pattern) => Ok(self.table.push(pattern)?),
            Err(problem) => Err(problem.to_string()),
        })
    }

    fn test(&mut self, this: Resource<Pattern>, text: String) -> Result<bool> {
        Ok(self.pattern(&this)?.is_match(&text))
    }

    fn find(&mut self, this: Resource<Pattern>, text: String) -> Result<Option<Vec<Option<String>>>> {
        Ok(matches(&*self.pattern(&this)?, &text, 1)?.pop())
    }

    fn find_all(&mut self, this: Resource<Pattern>, text: String) -> Result<Vec<Vec<Option<String>>>> {
        matches(&*self.pattern(&this)?, &text, usize::MAX)
    }

    fn replace(&mut self, this: Resource<Pattern>, text: String, replacement: String) -> Result<String> {
        Ok(self.pattern(&this)?.replace(&text, &replacement)?)
    }
}

fn matches(pattern: &Compiled, text: &str, most: usize) -> Result<Vec<Vec<Option<String>>>> {
    let mut room = pando_plugin::MEMORY_LIMIT;
    let mut copy = |group: Option<&str>| {
        room = room
            .checked_sub(GROUP_BYTES + group.map_or(0, str::len))
            .ok_or_else(|| wasmtime::Error::msg(pando_plugin::Call::out_of_memory()))?;
        Ok(group.map(str::to_owned))
    };
    let mut all = Vec::new();
    pattern
        .for_each_match(text, most, |groups| groups.map(&mut copy).collect::<Result<_>>().map(|one| all.push(one)))?;
    Ok(all)
}

impl host::HostManifest for State {
    members!(Manifest {} {
        set_description => description: String, set_commands => commands: Vec<String>, set_match_command => match_command: String,
        set_sniff => sniff: Vec<String>, set_composable => composable: bool, set_runner => runner: bool,
        set_exclusive => exclusive: bool
    });

    fn new(&mut self, name: String) -> Result<Resource<Manifest>> {
        self.hold(Manifest { name, ..Manifest::default() })
    }
}

impl filtering::Host for State {}

impl filtering::HostRun for State {
    members!(Run { command: String, argv: Vec<String>, cwd: String, exit_code: i32, own_exit_code: Option<i32> } {});

    fn output(&mut self, this: Resource<Run>) -> Result<String> {
        Ok(self.table.get(&this)?.output.to_string())
    }
}

impl filtering::HostCheckReport for State {
    members!(CheckReport {} {
        set_tool => tool: String, set_selection => selection: Vec<String>, set_count => count: u32,
        set_summary => summary: String, set_failures => failures: Vec<String>
    });

    fn new(&mut self, kind: String, passed: Option<bool>) -> Result<Resource<CheckReport>> {
        self.hold(CheckReport { kind: serde_json::from_value(kind.into())?, passed, ..CheckReport::default() })
    }
}

impl reading::Host for State {}

impl reading::HostSymbol for State {
    members!(Symbol { kind: String, name: String, signature: String, line: u32, end_line: u32, depth: u32 } {});
}

impl reading::HostFile for State {
    members!(File {
        path: String, language: Option<String>, text: String, shortened: u32, bounces: u32,
        extension_shortened: u32, extension_bounces: u32, bounce_risk: Option<f64>
    } {});

    fn outline(&mut self, this: Resource<File>) -> Result<Option<Vec<Resource<Symbol>>>> {
        self.table.get(&this)?.outline.clone().map(|outline| self.hold_all(outline)).transpose()
    }
}

impl reading::HostAnswer for State {
    members!(Reading {} {});

    fn text(&mut self, text: String) -> Result<Resource<Reading>> {
        self.hold(Reading { text: Some(text), mode: None })
    }

    fn mode(&mut self, mode: String) -> Result<Resource<Reading>> {
        self.hold(Reading { text: None, mode: Some(mode) })
    }
}

impl evaluating::Host for State {}

impl evaluating::HostCommandRun for State {
    members!(CommandRun { command: String, exit_code: i32, output: String, step: u32, iteration: u32, by_host: bool } {});
}

impl evaluating::HostCheck for State {
    members!(Check {
        tool: String, folder: String, selection: Vec<String>, passed: Option<bool>, count: Option<u32>, summary: Option<String>,
        failures: Vec<String>, command: String, exit_code: i32, step: u32, iteration: u32, stale: bool, superseded: bool,
        failed_before_edits: bool, by_host: bool
    } {});

    fn kind(&mut self, this: Resource<Check>) -> Result<String> {
        name_of(self.table.get(&this)?.kind)
    }
}

impl evaluating::HostSuite for State {
    members!(Suite {
        command: String, passed: Option<bool>, unknown: Option<String>, ran_nothing: bool, count: Option<u32>,
        summary: Option<String>, output: String, is_narrow: bool, is_new: bool, is_flaky: bool,
        passed_before: Option<bool>, count_before: Option<u32>, new_failures: Vec<String>, old_failures: Vec<String>,
        fixed: Vec<String>, dodged: Vec<String>, outdated: Vec<String>, ran_fewer: bool,
        passes_on_old_code: Option<bool>, is_unexamined: bool
    } {});

    fn kind(&mut self, this: Resource<Suite>) -> Result<String> {
        name_of(self.table.get(&this)?.kind)
    }

    fn origin(&mut self, this: Resource<Suite>) -> Result<String> {
        name_of(self.table.get(&this)?.origin)
    }
}

impl evaluating::HostAnswer for State {
    members!(Answer { text: String, exit_code: Option<i32>, error: Option<String> } {});

    fn kind(&mut self, this: Resource<Answer>) -> Result<String> {
        let kind = match self.table.get(&this)?.ask {
            Some(Ask::Checks(_)) | None => "checks",
            Some(Ask::Run(_)) => "run",
            Some(Ask::Model(_)) => "model",
        };
        Ok(kind.to_owned())
    }

    fn question(&mut self, this: Resource<Answer>) -> Result<String> {
        Ok(match &self.table.get(&this)?.ask {
            Some(Ask::Run(question) | Ask::Model(question)) => question.clone(),
            _ => String::new(),
        })
    }
}

impl evaluating::HostChange for State {
    members!(Change { path: String, step: u32, iteration: u32 } {});

    fn kind(&mut self, this: Resource<Change>) -> Result<String> {
        name_of(self.table.get(&this)?.kind)
    }
}

impl evaluating::HostTurn for State {
    members!(Turn {
        objective: String, iteration: u32, max_iterations: u32, response: String, changed_files: Vec<String>,
        changed_tests: Vec<String>, changes_unknown: bool, reads: u32, diff: String, changed_ignored: Vec<String>,
        changed_harness: Vec<String>, messages: Vec<String>, next_steps: Vec<String>, wants_review: bool
    } {});

    fn commands(&mut self, this: Resource<Turn>) -> Result<Vec<Resource<CommandRun>>> {
        self.hold_all(self.table.get(&this)?.commands.clone())
    }

    fn checks(&mut self, this: Resource<Turn>) -> Result<Vec<Resource<Check>>> {
        self.hold_all(self.table.get(&this)?.checks.clone())
    }

    fn changes(&mut self, this: Resource<Turn>) -> Result<Vec<Resource<Change>>> {
        self.hold_all(self.table.get(&this)?.changes.clone())
    }

    fn file(&mut self, this: Resource<Turn>, path: String) -> Result<Option<String>> {
        Ok(self.table.get(&this)?.files.get(&path).cloned())
    }

    fn original_file(&mut self, this: Resource<Turn>, path: String) -> Result<Option<String>> {
        Ok(self.table.get(&this)?.original_files.get(&path).cloned())
    }

    fn claim(&mut self, this: Resource<Turn>) -> Result<Option<String>> {
        self.table.get(&this)?.claim.map(name_of).transpose()
    }

    fn suites(&mut self, this: Resource<Turn>) -> Result<Vec<Resource<Suite>>> {
        self.hold_all(self.table.get(&this)?.suites.clone())
    }

    fn answers(&mut self, this: Resource<Turn>) -> Result<Vec<Resource<Answer>>> {
        self.hold_all(self.table.get(&this)?.answers.clone())
    }
}

impl evaluating::HostVerdict for State {
    members!(Verdict {} {
        set_progress => progress: String, set_progressed => progressed: bool, set_next_step => next_step: String,
        set_show_output => show_output: Vec<String>
    });

    fn ask_checks(&mut self, kinds: Vec<String>) -> Result<Resource<Verdict>> {
        self.hold(Verdict { ask: Some(Ask::Checks(serde_json::from_value(kinds.into())?)), ..Verdict::default() })
    }

    fn ask_run(&mut self, command: String) -> Result<Resource<Verdict>> {
        self.hold(Verdict { ask: Some(Ask::Run(command)), ..Verdict::default() })
    }

    fn ask_model(&mut self, prompt: String) -> Result<Resource<Verdict>> {
        self.hold(Verdict { ask: Some(Ask::Model(prompt)), ..Verdict::default() })
    }

    fn running(&mut self) -> Result<Resource<Verdict>> {
        self.hold(Verdict::default())
    }

    fn completed(&mut self) -> Result<Resource<Verdict>> {
        self.hold(Verdict { status: VerdictStatus::Completed, ..Verdict::default() })
    }

    fn blocked(&mut self, reason: String) -> Result<Resource<Verdict>> {
        self.hold(Verdict { status: VerdictStatus::Blocked, blocked_reason: Some(reason), ..Verdict::default() })
    }
}
