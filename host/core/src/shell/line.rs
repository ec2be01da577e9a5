//! What a command line runs, whose output reaches the reader, and whose exit code it ends with.

use std::path::PathBuf;

use super::peel::KNOWN;
use crate::syntax::{Body, Operator, Part, Script, Syntax};

/// How deep `bash -c` may nest before the line counts as not understood.
const MOST_SHELLS: usize = 8;

#[derive(Debug, Clone)]
pub struct CommandLine {
    pub text: String,
    /// Every simple command, in the order in which it is written.
    pub commands: Vec<SimpleCommand>,
    /// Whether all of the line parsed.
    pub understood: bool,
}

#[derive(Debug, Clone)]
pub struct SimpleCommand {
    /// The words as typed, then with one wrapper less each time.
    pub layers: Vec<Vec<String>>,
    pub role: Role,
    pub(crate) flow: Flow,
    /// Relative to the working directory, unless a `cd` named an absolute path.
    pub(crate) folder: PathBuf,
    /// Peeled flags and variables that pick a part of the project.
    pub(crate) narrowing: Vec<String>,
    /// Commands of one pipeline share this number.
    pub(crate) pipeline: usize,
    /// It reads from a pipe.
    pub(crate) piped: bool,
    /// In a loop, a condition or a function.
    pub(crate) repeats: bool,
    pub(crate) redirected: Vec<String>,
    exit: Exit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `cd`, `export`: prints nothing.
    Setup,
    /// `rm`, `mkdir`: prints only when it fails.
    Quiet,
    /// `tee`, `cat` in a pipe: hands on what it gets.
    Relay,
    Echo,
    /// A request for data.
    Data,
    /// A program whose script is on the command line.
    Inline,
    Tool,
}

/// How much of a command's standard output is in the line's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Flow {
    Whole,
    /// Through `tail`.
    End,
    /// Through some other program.
    Picked,
    ToFile(String),
    Captured,
}

/// What the line's exit code says of a command's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Hidden,
    KnownOnSuccess,
    Same,
}

impl SimpleCommand {
    /// The words of the program that really runs.
    pub fn argv(&self) -> &[String] {
        self.layers.last().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn program(&self) -> &str {
        self.argv().first().map_or("", String::as_str)
    }

    /// This command's exit code, as far as the line's gives it away.
    pub(crate) fn own_exit_code(&self, of_line: i32) -> Option<i32> {
        (self.exit == Exit::Same || (self.exit == Exit::KnownOnSuccess && of_line == 0)).then_some(of_line)
    }

    /// Whether what it writes to standard output is read as it is.
    pub(crate) fn prints(&self) -> bool {
        self.flow == Flow::Whole && !matches!(self.role, Role::Setup | Role::Relay)
    }

    /// The lines that an `echo` of plain words prints.
    pub(crate) fn echoed(&self) -> Option<String> {
        let text = self.argv().get(1..)?.join(" ");
        let has_flag =
            self.argv().get(1).is_some_and(|word| matches!(word.as_str(), "-n" | "-e" | "-ne" | "-en" | "-E"));
        let expands = text.replace("$?", "").replace("${PIPESTATUS[0]}", "").contains(['$', '`', '\\']);
        (self.program() == "echo" && !has_flag && !expands).then_some(text)
    }
}

impl CommandLine {
    pub fn parse(text: &str, syntax: &dyn Syntax) -> Self {
        let mut reader = Reader { syntax, commands: Vec::new(), pipelines: 0, pipefail: false, understood: true };
        let mut scope = Scope {
            folder: PathBuf::new(),
            flow: Flow::Whole,
            exit: Exit::Same,
            piped: false,
            repeats: false,
            redirected: Vec::new(),
            shells: 0,
        };
        reader.source(text, &mut scope);
        let Reader { mut commands, understood, .. } = reader;
        let escapes = |command: &SimpleCommand| KNOWN.escapes.iter().any(|name| name == command.program());
        // A function can stand in for any program after it.
        if let Some(first) =
            commands.iter().position(|command| escapes(command) || command.repeats && command.role != Role::Tool)
        {
            commands[first..].iter_mut().for_each(|command| command.exit = Exit::Hidden);
        }
        Self { text: text.to_owned(), commands, understood }
    }

    /// The grammar misses substitutions in some here-documents, and words that a line break splits.
    pub(crate) fn is_surely_understood(&self) -> bool {
        self.understood && !self.text.contains("<<") && !self.text.contains("\\\n")
    }

    /// The whole line and each command in it at each layer: all that a pattern may match.
    pub(crate) fn spellings(&self) -> Vec<String> {
        let mut spellings = vec![self.text.clone()];
        spellings.extend(self.commands.iter().flat_map(|command| &command.layers).map(|words| words.join(" ")));
        let peeled = |words: &[String]| KNOWN.peel(words).layers.into_iter().map(|words| words.join(" "));
        for argv in self.commands.iter().map(SimpleCommand::argv) {
            let starts = argv.iter().enumerate().filter(|(_, word)| KNOWN.command_flags.contains(word));
            spellings.extend(starts.flat_map(|(at, _)| peeled(&argv[at + 1..])));
        }
        // Where a script is not parsed, any run of words in the line may be a command.
        let feeds_a_shell = |command: &SimpleCommand| {
            command.role == Role::Inline && KNOWN.shells.iter().any(|shell| shell == command.program())
        };
        if !self.is_surely_understood() || self.commands.iter().any(feeds_a_shell) {
            for piece in self.text.replace("\\\n", "").split([';', '&', '|', '\n', '(', ')', '`', '{', '}', '"', '\''])
            {
                spellings
                    .extend(peeled(&piece.split_whitespace().map(|word| word.replace('\\', "")).collect::<Vec<_>>()));
            }
        }
        spellings
    }
}

#[derive(Clone)]
struct Scope {
    folder: PathBuf,
    flow: Flow,
    exit: Exit,
    piped: bool,
    repeats: bool,
    redirected: Vec<String>,
    shells: usize,
}

struct Reader<'a> {
    syntax: &'a dyn Syntax,
    commands: Vec<SimpleCommand>,
    pipelines: usize,
    pipefail: bool,
    understood: bool,
}

fn program_of(part: &Part) -> Option<(String, Vec<String>)> {
    let Body::Words(words) = &part.body else { return None };
    let mut argv = KNOWN.peel(words).layers.pop()?;
    let program = if argv.is_empty() { ":".to_owned() } else { argv.remove(0) };
    Some((program, argv))
}

fn is_relay(program: &str, arguments: &[String]) -> bool {
    program == "tee" || program == "cat" && arguments.is_empty()
}

/// How much of a stage's output the stages after it let through.
fn flow_through(later: &[Part]) -> Flow {
    later.iter().fold(Flow::Whole, |flow, stage| match (program_of(stage), &stage.stdout) {
        (Some((program, arguments)), None) if is_relay(&program, &arguments) => flow,
        (Some((program, _)), None) if program == "tail" && flow != Flow::Picked => Flow::End,
        _ => Flow::Picked,
    })
}

/// What a script's exit code says of each of its pipelines.
fn exits(pipelines: &[&[Part]]) -> Vec<Exit> {
    let then = |at: usize| pipelines[at].last().map_or(Operator::Sequence, |part| part.then);
    let mut exits = vec![Exit::Hidden; pipelines.len()];
    let Some(last) = pipelines.len().checked_sub(1).filter(|last| then(*last) != Operator::Background) else {
        return exits;
    };
    // Only the closing run of `&&` is sure to have succeeded when the script has.
    let first = (0..last).rev().find(|at| then(*at) != Operator::And).map_or(0, |at| at + 1);
    let after_or = first > 0 && then(first - 1) == Operator::Or;
    let can_fail = |pipeline: &&&[Part]| match pipeline {
        [part] => !program_of(part).is_some_and(|(program, _)| program != "false" && KNOWN.setup.contains(&program)),
        _ => true,
    };
    let alone = !after_or && pipelines[first..].iter().filter(can_fail).count() <= 1;
    for at in first + usize::from(after_or)..=last {
        if !pipelines[at].iter().any(|part| part.negated) {
            exits[at] = if alone { Exit::Same } else { Exit::KnownOnSuccess };
        }
    }
    exits
}

impl Reader<'_> {
    fn source(&mut self, text: &str, scope: &mut Scope) {
        match self.syntax.script(text).filter(|_| scope.shells < MOST_SHELLS) {
            Some(script) => self.script(&script, scope),
            None => self.understood = false,
        }
    }

    fn script(&mut self, script: &Script, scope: &mut Scope) {
        let pipelines: Vec<_> = script.split_inclusive(|part| part.then != Operator::Pipe).collect();
        for (stages, exit) in pipelines.iter().zip(exits(&pipelines)) {
            self.pipelines += 1;
            let pipeline = self.pipelines;
            for (at, part) in stages.iter().enumerate() {
                let later = &stages[at + 1..];
                let of_stage = match (later.is_empty(), self.pipefail && stages.len() > 1) {
                    (_, true) => Exit::KnownOnSuccess,
                    (true, false) => Exit::Same,
                    (false, false) => Exit::Hidden,
                };
                let flow = match (&part.stdout, flow_through(later)) {
                    (Some(file), _) => Flow::ToFile(file.clone()),
                    (None, Flow::Whole) => scope.flow.clone(),
                    (None, _) if !matches!(scope.flow, Flow::Whole | Flow::End) => scope.flow.clone(),
                    (None, flow) => flow,
                };
                let mut inner = Scope {
                    flow,
                    exit: scope.exit.min(exit).min(of_stage),
                    piped: scope.piped || at > 0,
                    redirected: [&scope.redirected[..], &part.redirected].concat(),
                    ..scope.clone()
                };
                self.part(part, pipeline, &mut inner);
                if stages.len() == 1 && part.then != Operator::Background {
                    scope.folder = inner.folder;
                }
            }
        }
    }

    fn part(&mut self, part: &Part, pipeline: usize, scope: &mut Scope) {
        for script in &part.substitutions {
            self.script(script, &mut Scope { flow: Flow::Captured, exit: Exit::Hidden, ..scope.clone() });
        }
        match &part.body {
            Body::Words(words) => self.command(words, pipeline, scope),
            Body::Braces(script) => self.script(script, scope),
            Body::Subshell(script) => self.script(script, &mut scope.clone()),
            Body::Control(script) => {
                self.script(script, &mut Scope { exit: Exit::Hidden, repeats: true, ..scope.clone() })
            }
        }
    }

    fn command(&mut self, words: &[String], pipeline: usize, scope: &mut Scope) {
        let peeled = KNOWN.peel(words);
        let argv = peeled.layers.last().cloned().unwrap_or_default();
        let (program, arguments) =
            argv.split_first().map_or((":", &[][..]), |(program, rest)| (program.as_str(), rest));
        let is_in = |names: &[String]| names.iter().any(|name| name == program);
        let inner_script = match program {
            "eval" => Some(arguments.join(" ")),
            _ if is_in(&KNOWN.shells) => script_argument(arguments).cloned(),
            _ => None,
        };
        let role = match program {
            _ if inner_script.is_some() || is_in(&KNOWN.setup) || is_in(&KNOWN.escapes) => Role::Setup,
            _ if is_in(&KNOWN.quiet) => Role::Quiet,
            _ if scope.piped && is_relay(program, arguments) => Role::Relay,
            "echo" | "printf" => Role::Echo,
            _ if KNOWN.asks_for_data(&peeled) || scope.piped && is_in(&KNOWN.selectors) => Role::Data,
            _ if KNOWN.runs_inline_script(&argv) || is_in(&KNOWN.shells) && arguments.is_empty() => Role::Inline,
            _ => Role::Tool,
        };
        let folder = scope.folder.join(&peeled.folder);
        self.commands.push(SimpleCommand {
            layers: peeled.layers,
            role,
            flow: scope.flow.clone(),
            folder: folder.clone(),
            narrowing: peeled.narrowing,
            pipeline,
            piped: scope.piped,
            repeats: scope.repeats,
            redirected: scope.redirected.clone(),
            exit: scope.exit,
        });
        match program {
            "cd" | "pushd" => {
                scope.folder.push(arguments.iter().find(|word| !word.starts_with('-')).map_or("~", String::as_str))
            }
            "set" if arguments.iter().any(|word| word == "pipefail") => {
                self.pipefail = !arguments.iter().any(|word| word.starts_with('+'))
            }
            _ => {}
        }
        if let Some(script) = inner_script {
            self.source(&script, &mut Scope { folder, shells: scope.shells + 1, ..scope.clone() });
        }
    }
}

/// The script of `sh -c SCRIPT`, also with flags bundled as in `-lc`.
fn script_argument(arguments: &[String]) -> Option<&String> {
    let flag =
        arguments.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'))?;
    arguments[flag + 1..].iter().find(|word| !word.starts_with('-'))
}
