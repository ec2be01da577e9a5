//! Follows a parsed script as the shell would, to learn each command's folder, output and exit code.

use std::path::PathBuf;

use crate::LISTS;
use crate::line::{CommandLine, Exit, Flow, Role, SimpleCommand};
use crate::peel::peel;
use crate::script::{Body, Operator, Part, Script, ShellParser, Unparsed};

/// How deep `bash -c` may nest before the line counts as not understood.
const MOST_SHELLS: usize = 8;

impl CommandLine {
    pub fn parse(text: &str, syntax: &dyn ShellParser) -> Self {
        let mut reader = Reader { syntax, commands: Vec::new(), pipelines: 0, understood: true, is_too_deep: false };
        let mut scope = Scope {
            folder: PathBuf::new(),
            flow: Flow::Whole,
            exit: Exit::Same,
            piped: false,
            repeats: false,
            redirected: Vec::new(),
            pipefail: false,
            shells: 0,
        };
        reader.source(text, &mut scope);
        Self {
            text: text.to_owned(),
            commands: reader.commands,
            understood: reader.understood,
            is_too_deep: reader.is_too_deep,
        }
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
    pipefail: bool,
    shells: usize,
}

struct Reader<'a> {
    syntax: &'a dyn ShellParser,
    commands: Vec<SimpleCommand>,
    pipelines: usize,
    understood: bool,
    is_too_deep: bool,
}

fn program_of(part: &Part) -> Option<(String, Vec<String>)> {
    let Body::Words(words) = &part.body else { return None };
    let mut argv = peel(words, &[]).layers.pop()?;
    let program = if argv.is_empty() { ":".to_owned() } else { argv.remove(0) };
    Some((program, argv))
}

fn is_relay(program: &str, arguments: &[String]) -> bool {
    program == "tee" || program == "cat" && arguments.is_empty()
}

/// What the shell's own vocabulary says of a command. `Tool` for any other, which plugins may know better.
pub(crate) fn role_in_shell(argv: &[String], is_piped: bool) -> Role {
    let (program, arguments) = argv.split_first().map_or((":", &[][..]), |(program, rest)| (program.as_str(), rest));
    let is_in = |names: &[String]| names.iter().any(|name| name == program);
    match program {
        _ if is_in(&LISTS.setup) || is_in(&LISTS.escapes) => Role::Setup,
        _ if is_in(&LISTS.quiet) => Role::Quiet,
        _ if is_piped && is_relay(program, arguments) => Role::Relay,
        "echo" | "printf" => Role::Echo,
        _ if is_in(&LISTS.shells) && arguments.is_empty() => Role::Inline,
        _ => Role::Tool,
    }
}

/// How much of each stage's output the stages after it let through.
fn flows(stages: &[Part]) -> Vec<Flow> {
    let mut flows = vec![Flow::Whole; stages.len()];
    for (at, stage) in stages.iter().enumerate().skip(1).rev() {
        flows[at - 1] = match (program_of(stage), &stage.stdout) {
            (Some((program, arguments)), None) if is_relay(&program, &arguments) => flows[at].clone(),
            _ if flows[at] == Flow::Picked => Flow::Picked,
            (Some((program, _)), None) if program == "tail" && flows[at] != Flow::Start => Flow::End,
            (Some((program, _)), None) if program == "tail" || program == "head" => Flow::Start,
            _ => Flow::Picked,
        };
    }
    flows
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
        [part] => !program_of(part).is_some_and(|(program, _)| program != "false" && LISTS.setup.contains(&program)),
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
        let parsed = if scope.shells < MOST_SHELLS { self.syntax.script(text) } else { Err(Unparsed::PastLimits) };
        match parsed {
            Ok(script) => self.script(&script, scope),
            Err(reason) => {
                self.understood = false;
                self.is_too_deep |= reason == Unparsed::PastLimits;
            }
        }
    }

    fn script(&mut self, script: &Script, scope: &mut Scope) {
        let pipelines: Vec<_> = script.split_inclusive(|part| part.then != Operator::Pipe).collect();
        for (stages, exit) in pipelines.iter().zip(exits(&pipelines)) {
            self.pipelines += 1;
            let pipeline = self.pipelines;
            for (at, (part, let_through)) in stages.iter().zip(flows(stages)).enumerate() {
                let of_stage = match (at + 1 == stages.len(), scope.pipefail && stages.len() > 1) {
                    (_, true) => Exit::KnownOnSuccess,
                    (true, false) => Exit::Same,
                    (false, false) => Exit::Hidden,
                };
                let flow = match (&part.stdout, let_through) {
                    (Some(file), _) => Flow::ToFile(file.clone()),
                    (None, Flow::Whole) => scope.flow.clone(),
                    (None, Flow::Picked) if scope.flow == Flow::Start => Flow::Picked,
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
                    (scope.folder, scope.pipefail) = (inner.folder, inner.pipefail);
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
        let peeled = peel(words, &[]);
        self.is_too_deep |= peeled.is_too_deep;
        let argv = peeled.layers.last().cloned().unwrap_or_default();
        let (program, arguments) =
            argv.split_first().map_or((":", &[][..]), |(program, rest)| (program.as_str(), rest));
        let inner_script = match program {
            "eval" => Some(arguments.join(" ")),
            _ if LISTS.shells.iter().any(|shell| shell == program) => script_argument(arguments).cloned(),
            _ => None,
        };
        let role = if inner_script.is_some() { Role::Setup } else { role_in_shell(&argv, scope.piped) };
        let folder = scope.folder.join(&peeled.folder);
        self.commands.push(SimpleCommand {
            layers: peeled.layers,
            role,
            flow: scope.flow.clone(),
            folder: folder.clone(),
            narrowing: peeled.narrowing,
            assignments: peeled.assignments,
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
                scope.pipefail = !arguments.iter().any(|word| word.starts_with('+'))
            }
            _ => {}
        }
        if let Some(script) = inner_script {
            // A new shell starts without its parent's options.
            let pipefail = scope.pipefail && program == "eval";
            self.source(&script, &mut Scope { folder, pipefail, shells: scope.shells + 1, ..scope.clone() });
        }
    }
}

/// The script of `sh -c SCRIPT`, also with flags bundled as in `-lc`. A `-c` after a file's name is that file's.
fn script_argument(arguments: &[String]) -> Option<&String> {
    let (mut at, mut has_flag) = (0, false);
    while let Some(word) = arguments.get(at) {
        at += 1;
        match word.as_str() {
            "--rcfile" | "--init-file" | "--emulate" => at += 1,
            long if long.starts_with("--") => {}
            flags if flags.starts_with(['-', '+']) => {
                has_flag |= flags.contains('c');
                at += flags.matches(['o', 'O']).count();
            }
            _ if has_flag => return Some(word),
            // It may expand to more flags.
            unknown if unknown.starts_with(['$', '`']) => {}
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    fn stage(line: &str) -> Part {
        Part { body: Body::Words(words(line)), ..Part::default() }
    }

    #[test]
    fn a_script_is_the_first_operand_after_the_shells_own_flag() {
        for line in ["-lc x", "-euo pipefail -c x", "-ceo pipefail x", "--rcfile f -c -- x", "$FLAGS -c x y"] {
            assert_eq!(script_argument(&words(line)).map(String::as_str), Some("x"), "{line}");
        }
        for line in ["run.sh -c x", "-e run.sh -check x", "--norc x", "-c"] {
            assert_eq!(script_argument(&words(line)), None, "{line}");
        }
    }

    #[test]
    fn the_narrowest_later_stage_decides_a_flow() {
        let stages = ["make", "tail", "sort", "tee log", "tail -3", "cat"].map(stage);
        assert_eq!(flows(&stages), [Flow::Picked, Flow::Picked, Flow::End, Flow::End, Flow::Whole, Flow::Whole]);
        let stages = ["make", "head", "grep a", "tail", "head -3"].map(stage);
        assert_eq!(flows(&stages), [Flow::Picked, Flow::Picked, Flow::Start, Flow::Start, Flow::Whole]);
    }
}
