//! The syntax of a command line, and the parser that gives it.

pub trait ShellParser: Send + Sync {
    fn script(&self, line: &str) -> Result<Script, Unparsed>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unparsed {
    /// The grammar does not accept it, though the shell may.
    Syntax,
    /// It is too long, or nests too deeply.
    PastLimits,
}

/// A shell command line, flat as the shell reads it: commands, each with the operator after it.
pub type Script = Vec<Part>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Part {
    pub body: Body,
    /// After `!`.
    pub negated: bool,
    /// The file that takes its standard output.
    pub stdout: Option<String>,
    /// The files that its redirections read or write, but for `/dev/null`.
    pub redirected: Vec<String>,
    /// Scripts that run for their output, as in `$(…)`.
    pub substitutions: Vec<Script>,
    pub then: Operator,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Words without their quotes, assignments first. Expansions stay as typed.
    Words(Vec<String>),
    Braces(Script),
    Subshell(Script),
    /// A loop, a condition or a function: its commands may run any number of times.
    Control(Script),
}

impl Default for Body {
    fn default() -> Self {
        Self::Words(Vec::new())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operator {
    #[default]
    Sequence,
    And,
    Or,
    Pipe,
    Background,
}
