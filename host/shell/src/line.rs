//! What a command line runs, whose output reaches the reader, and whose exit code it ends with.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::peel::peel;
use crate::{LISTS, ShellParser};

/// After this many flags such as `-exec`, each one's command ends at the next, or the work would be quadratic.
const MOST_WHOLE_TAILS: usize = 8;

/// The shell's own words after which a command starts.
const BEFORE_A_COMMAND: [&str; 9] = ["!", "do", "elif", "else", "eval", "if", "then", "until", "while"];

/// A command line that is parsed once, when that is first needed. Its clones share the result.
#[derive(Clone)]
pub struct LazyLine {
    text: Arc<str>,
    parser: Arc<dyn ShellParser>,
    parsed: Arc<OnceLock<CommandLine>>,
}

impl LazyLine {
    pub fn new(text: &str, parser: Arc<dyn ShellParser>) -> Self {
        Self { text: text.into(), parser, parsed: Arc::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parsed(&self) -> &CommandLine {
        self.parsed.get_or_init(|| CommandLine::parse(&self.text, &*self.parser))
    }
}

/// A line as the host alone reads it, which is what permissions go by. [`crate::ClassifiedLine`] adds what plugins know.
#[derive(Debug, Clone)]
pub struct CommandLine {
    pub text: String,
    /// Every simple command, in the order in which it is written.
    pub commands: Vec<SimpleCommand>,
    /// Whether all of the line parsed.
    pub understood: bool,
    /// It is longer, or has more wrappers or nesting, than is looked into.
    pub(crate) is_too_deep: bool,
}

#[derive(Debug, Clone)]
pub struct SimpleCommand {
    /// The words as typed, then with one wrapper less each time.
    pub layers: Vec<Vec<String>>,
    pub role: Role,
    pub flow: Flow,
    /// Relative to the working directory, unless a `cd` named an absolute path.
    pub folder: PathBuf,
    /// Peeled flags and variables that pick a part of the project.
    pub narrowing: Vec<String>,
    /// The variables that are set for it, each as `NAME=value`.
    pub(crate) assignments: Vec<String>,
    /// Commands of one pipeline share this number.
    pub pipeline: usize,
    /// It reads from a pipe.
    pub piped: bool,
    /// In a loop, a condition or a function.
    pub repeats: bool,
    pub redirected: Vec<String>,
    pub(crate) exit: Exit,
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
pub enum Flow {
    Whole,
    /// Through `tail`.
    End,
    /// Through `head`, and perhaps `tail` too.
    Start,
    /// Through some other program.
    Picked,
    ToFile(String),
    Captured,
}

/// What the line's exit code says of a command's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Hidden,
    KnownOnSuccess,
    Same,
}

impl SimpleCommand {
    /// The words of the program that really runs.
    pub fn argv(&self) -> &[String] {
        self.layers.last().map_or(&[], Vec::as_slice)
    }

    pub fn program(&self) -> &str {
        self.argv().first().map_or("", String::as_str)
    }

    /// This command's exit code, as far as the line's gives it away.
    pub fn own_exit_code(&self, of_line: i32) -> Option<i32> {
        (self.exit == Exit::Same || (self.exit == Exit::KnownOnSuccess && of_line == 0)).then_some(of_line)
    }

    /// Whether what it writes to standard output is read as it is.
    pub fn prints(&self) -> bool {
        self.flow == Flow::Whole && !matches!(self.role, Role::Setup | Role::Relay)
    }

    /// Whether it is a `head` or `tail` that cuts what a pipe gives it, and reads no file.
    pub fn cuts_a_pipe(&self) -> bool {
        let is_option = |word: &String| word.starts_with(['-', '+']) || word.bytes().all(|byte| byte.is_ascii_digit());
        self.piped && matches!(self.program(), "head" | "tail") && self.argv().iter().skip(1).all(is_option)
    }

    /// The lines that an `echo` of plain words prints.
    pub fn echoed(&self) -> Option<String> {
        let text = self.argv().get(1..)?.join(" ");
        let has_flag =
            self.argv().get(1).is_some_and(|word| matches!(word.as_str(), "-n" | "-e" | "-ne" | "-en" | "-E"));
        let expands = text.replace("$?", "").replace("${PIPESTATUS[0]}", "").contains(['$', '`', '\\']);
        (self.program() == "echo" && !has_flag && !expands).then_some(text)
    }
}

impl CommandLine {
    /// The grammar misses substitutions in some here-documents, and words that a line break splits.
    pub fn is_surely_understood(&self) -> bool {
        self.understood && !self.text.contains("<<") && !self.text.contains("\\\n")
    }

    /// The whole line and each command in it at each layer: all that a pattern may match. `None` if a command lies
    /// too deep to be found.
    pub fn spellings(&self) -> Option<Vec<String>> {
        if self.is_too_deep {
            return None;
        }
        let mut hidden = self.unparsed_commands();
        for argv in self.commands.iter().map(SimpleCommand::argv) {
            let starts = argv.iter().enumerate().filter(|(_, word)| LISTS.command_flags.contains(word));
            hidden.extend(starts.take(MOST_WHOLE_TAILS).map(|(at, _)| argv[at + 1..].to_vec()));
            let pieces = argv.split(|word| LISTS.command_flags.contains(word));
            hidden.extend(pieces.skip(1 + MOST_WHOLE_TAILS).map(<[String]>::to_vec));
        }
        let hidden: Vec<_> = hidden.iter().map(|words| peel(words, &[])).collect();
        if hidden.iter().any(|peeled| peeled.is_too_deep) {
            return None;
        }
        let parsed = self.commands.iter().flat_map(|command| &command.layers);
        let layers = parsed.chain(hidden.iter().flat_map(|peeled| &peeled.layers));
        Some([self.text.clone()].into_iter().chain(layers.map(|words| words.join(" "))).collect())
    }

    /// Where a script is not parsed, any run of words in the line may be a command.
    fn unparsed_commands(&self) -> Vec<Vec<String>> {
        let feeds_a_shell = |command: &SimpleCommand| {
            command.role == Role::Inline && LISTS.shells.iter().any(|shell| shell == command.program())
        };
        if self.is_surely_understood() && !self.commands.iter().any(feeds_a_shell) {
            return Vec::new();
        }
        let text = self.text.replace("\\\n", "").replace('\\', "");
        let pieces = text.split([';', '&', '|', '\n', '(', ')', '`', '{', '}', '"', '\'']);
        let command = |piece: &str| {
            piece.split_whitespace().skip_while(|word| BEFORE_A_COMMAND.contains(word)).map(str::to_owned).collect()
        };
        pieces.map(command).collect()
    }
}
