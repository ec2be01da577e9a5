//! Permission rules: `bash(cargo test)`, `edit(src/**)`, `read(/etc/**)`, `fetch(docs.rs)`.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use pando_base::{Error, Result, files};
use pando_shell::{CommandLine, Flow, LISTS, SimpleCommand, after_words, git_finds_no_program};

use crate::Config;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Bash,
    Edit,
    Read,
    Fetch,
    /// An MCP or Lua tool, by name.
    Tool,
}

#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    action: Action,
    pattern: Pattern,
}

#[derive(Debug, Clone)]
enum Pattern {
    Any,
    /// After `=`: a whole command line, path or host, to the letter.
    Exact(String),
    Glob(String, Globs),
}

/// Compiled at first use, as most runs ask no rule anything.
#[derive(Debug, Clone)]
struct Globs(Vec<Glob>, OnceLock<GlobSet>);

impl Globs {
    fn new(globs: Vec<Glob>) -> Result<Self, globset::Error> {
        // Only a long or nested one can fail to compile, and that must be told at once.
        let may_fail = globs.iter().any(|glob| glob.glob().len() > 200 || glob.glob().contains('{'));
        let compiled = if may_fail { GlobSet::new(&globs)?.into() } else { OnceLock::new() };
        Ok(Self(globs, compiled))
    }

    fn is_match(&self, subject: impl AsRef<Path>) -> bool {
        self.1.get_or_init(|| GlobSet::new(&self.0).unwrap_or_default()).is_match(subject)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl std::str::FromStr for Rule {
    type Err = Error;

    /// Words without an action around them are a command.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let wrong = |why: &str| {
            Error::invalid(format!(
                "{text:?} is not a rule: {why}; write bash(cargo test), edit(src/**), read(/etc/**) or fetch(docs.rs)"
            ))
        };
        let wrapped = text.split_once('(').filter(|(name, _)| !name.contains(' '));
        let (name, inner) = wrapped.map_or(Ok((text, "")), |(name, rest)| {
            rest.strip_suffix(')').map(|inner| (name, inner.trim())).ok_or_else(|| wrong("it lacks its )"))
        })?;
        let (action, inner) = match name.to_lowercase().as_str() {
            "bash" => (Action::Bash, inner),
            "edit" | "write" => (Action::Edit, inner),
            "read" | "view" => (Action::Read, inner),
            "tool" => (Action::Tool, inner),
            "fetch" => (Action::Fetch, inner),
            _ if wrapped.is_some() || text.is_empty() => return Err(wrong("its action is unknown")),
            _ => (Action::Bash, text),
        };
        let globs = match action {
            // Only `*` is special in a command, and the words may go on.
            Action::Bash => {
                let words = inner
                    .trim_end_matches(":*")
                    .trim_end_matches(" *")
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ");
                let words = words.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
                vec![format!("{words} *"), words]
            }
            Action::Tool => vec![inner.to_owned()],
            Action::Fetch => vec![inner.to_lowercase()],
            _ if !inner.trim_end_matches('/').contains('/') => {
                ["", "/**"].map(|below| format!("**/{}{below}", inner.trim_end_matches('/'))).into()
            }
            _ => ["", "/**"]
                .map(|below| format!("{}{below}", inner.trim_start_matches("./").trim_end_matches('/')))
                .into(),
        };
        let build = |glob: &String| {
            GlobBuilder::new(glob)
                .literal_separator(matches!(action, Action::Edit | Action::Read))
                .backslash_escape(false)
                .build()
        };
        let pattern = match inner.strip_prefix('=') {
            Some(exact) => Pattern::Exact(exact.to_owned()),
            None if inner.is_empty() => Pattern::Any,
            None => {
                let set = globs.iter().map(build).collect::<Result<Vec<_>, _>>().and_then(Globs::new);
                Pattern::Glob(inner.to_owned(), set.map_err(|cause| wrong(&cause.kind().to_string()))?)
            }
        };
        Ok(Self { text: text.to_owned(), action, pattern })
    }
}

impl Rule {
    pub fn action(&self) -> Action {
        self.action
    }

    /// Whether it covers a command's words or a host.
    pub fn covers(&self, action: Action, subject: &str) -> bool {
        self.action == action
            && match &self.pattern {
                Pattern::Any => true,
                Pattern::Exact(exact) => exact == subject.trim(),
                Pattern::Glob(_, globs) => globs.is_match(subject),
            }
    }

    /// A pattern starts from the project's root, unless it starts with `/` or `~`.
    pub fn covers_path(&self, action: Action, path: &Path, config: &Config) -> bool {
        let spelling = match &self.pattern {
            Pattern::Glob(glob, _) | Pattern::Exact(glob) if glob.starts_with('/') => Some(path.to_owned()),
            Pattern::Glob(glob, _) if glob.starts_with('~') => {
                config.places.home.as_ref().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)))
            }
            Pattern::Any => Some(path.to_owned()),
            _ => path.strip_prefix(&config.project_root).ok().map(Path::to_owned),
        };
        spelling.is_some_and(|path| self.covers(action, &path.to_string_lossy()))
    }

    /// As `edit` does.
    pub fn covers_every_file(&self) -> bool {
        matches!((self.action, &self.pattern), (Action::Edit | Action::Read, Pattern::Any))
    }

    fn covers_whole_line(&self, line: &CommandLine) -> bool {
        !matches!(self.pattern, Pattern::Glob(..)) && self.covers(Action::Bash, &line.text)
    }
}

/// The `Deny` rule for a path, under its own name or where it leads.
pub fn denying_path<'a>(config: &'a Config, action: Action, path: &Path) -> Option<&'a Rule> {
    covering_path(&config.permissions.deny, config, action, path)
}

/// The same among any `rules`.
pub fn covering_path<'a>(rules: &'a [Rule], config: &Config, action: Action, path: &Path) -> Option<&'a Rule> {
    let covers = |rule: &&Rule| {
        rule.covers_path(action, path, config) || rule.covers_path(action, &files::real_path(path), config)
    };
    rules.iter().find(covers)
}

/// The rule for any command in a line, or for a file that it names. `spellings` are the line's.
pub fn touching_line<'a>(
    rules: &'a [Rule],
    config: &Config,
    line: &CommandLine,
    spellings: &[String],
) -> Option<&'a Rule> {
    if rules.is_empty() {
        return None;
    }
    let by_file = |command: &SimpleCommand| {
        let named = (1..command.argv().len()).flat_map(|at| files_named(at, command, line, config));
        let may_write = !LISTS.is_read_only(command.argv());
        let redirected =
            command.redirected.iter().flat_map(|word| paths_of(word, command, config)).map(|path| (path, true));
        named.map(|path| (path, may_write)).chain(redirected).find_map(|(path, may_write)| {
            covering_path(rules, config, Action::Read, &path)
                .or_else(|| covering_path(rules, config, Action::Edit, &path).filter(|_| may_write))
        })
    };
    let by_command = rules.iter().find(|rule| spellings.iter().any(|spelling| rule.covers(Action::Bash, spelling)));
    by_command.or_else(|| line.commands.iter().find_map(by_file))
}

/// The files that the word at this place in a command may name.
fn files_named(at: usize, command: &SimpleCommand, line: &CommandLine, config: &Config) -> Vec<PathBuf> {
    let word = &command.argv()[at];
    let mut paths = paths_of(word, command, config);
    paths.retain(|path| path.exists());
    // With these, quotes and dots may not mean what they seem to, or a list of names may become their text.
    if ["eval", "shopt", "dotglob", "GLOBIGNORE", "xargs"].iter().any(|sign| line.text.contains(sign)) {
        return paths;
    }
    let is_quoted = ['\'', '"'].iter().any(|quote| line.text.contains(&format!(" {quote}{word}{quote}")));
    let is_bare = line.text.contains(&format!(" {word}"));
    if is_quoted && !is_bare && word.contains(['*', '?', '[']) && is_a_pattern(at, command) {
        paths.clear();
    } else if is_bare && !is_quoted && (word == "*" || word.ends_with("/*")) {
        // The shell's `*` passes over hidden files.
        paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    }
    paths
}

/// Whether the word at this place is what `grep` looks for, or what a `find` that only lists names compares them with.
fn is_a_pattern(at: usize, command: &SimpleCommand) -> bool {
    let before = &command.argv()[1..at];
    let is_switch = |flag: &String| {
        flag.strip_prefix('-').is_some_and(|letters| letters.chars().all(|letter| "EFHPcehilnorvw".contains(letter)))
    };
    LISTS.is_read_only(command.argv())
        && match command.program() {
            "grep" | "rg" => {
                before.iter().all(is_switch) && !command.argv()[at..].iter().any(|word| word.starts_with("-e"))
            }
            "find" => {
                matches!(command.flow, Flow::Whole | Flow::Start | Flow::End)
                    && before.last().is_some_and(|flag| ["-name", "-iname", "-path"].contains(&flag.as_str()))
            }
            _ => false,
        }
}

/// Whether a command of the line that may write names one of the records of trust and approvals.
pub fn may_write_a_record(line: &CommandLine, config: &Config) -> bool {
    line.commands.iter().any(|command| {
        let arguments = command.argv().iter().skip(1).filter(|_| !LISTS.is_read_only(command.argv()));
        // Only a word that could be such a path is worth a look at the disk.
        let words = arguments
            .chain(&command.redirected)
            .filter(|word| command.folder.join(word).to_string_lossy().contains("pando/"));
        let with_home = words.map(|word| word.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1));
        with_home.flat_map(|word| paths_of(&word, command, config)).any(|path| config.places.is_record(&path))
    })
}

/// Whether every command of a line is plainly read-only or covered by one of these rules. An approval that a person
/// gave for one command covers another only if none of its flags could run a program.
pub fn allow_line(rules: &[&Rule], approvals: &[&Rule], line: &CommandLine, config: &Config) -> bool {
    let is_allowed = |command: &SimpleCommand| {
        let typed = command.layers[0].join(" ");
        let covers = |rule: &&Rule| rule.covers(Action::Bash, &typed);
        let is_approved = || approvals.iter().any(covers) && LISTS.has_only_known_flags(&command.layers[0]);
        command.redirected.is_empty()
            && (only_reads(command, line, config) || rules.iter().any(covers) || is_approved())
    };
    let is_plain = line.is_surely_understood()
        && !line.text.contains("((")
        && line.commands.iter().all(|command| !command.repeats);
    rules.iter().chain(approvals).any(|rule| rule.covers_whole_line(line))
        || is_plain && !line.commands.is_empty() && line.commands.iter().all(is_allowed)
}

/// What to offer to remember: a tool's subcommand where that is all that needs asking, else this very line.
pub fn rule_for_line(line: &CommandLine, config: &Config) -> String {
    let general = line
        .commands
        .iter()
        .find(|command| !only_reads(command, line, config))
        .map(|command| LISTS.public_name(&command.layers[0]));
    let general = general
        .filter(|name| LISTS.safe_to_generalise.contains_key(name))
        .and_then(|name| format!("bash({name})").parse::<Rule>().ok());
    general
        .filter(|rule| allow_line(&[], &[rule], line, config))
        .map_or_else(|| format!("bash(={})", line.text.trim()), |rule| rule.text)
}

/// What a word may name: from the command's folder or, as a `cd` can fail, from the working
/// directory; and as a glob in its last part.
pub fn paths_of(word: &str, command: &SimpleCommand, config: &Config) -> Vec<PathBuf> {
    let (cwd, home) = (&config.places.cwd, config.places.home.as_deref());
    let folders = [files::expand(&command.folder.to_string_lossy(), cwd, home), cwd.clone()];
    folders.iter().map(|folder| files::expand(word, folder, home)).flat_map(with_matches).collect()
}

/// A path as it is written, after those that the wildcards in it match.
fn with_matches(path: PathBuf) -> Vec<PathBuf> {
    const MOST_FOLDERS: usize = 200;
    let mut found = vec![PathBuf::new()];
    for part in &path {
        let pattern = part.to_str().filter(|name| name.contains(['*', '?', '[']));
        let glob = pattern.and_then(|name| GlobSet::new([globset::Glob::new(name).ok()?]).ok());
        let mut matches = Vec::new();
        for (folder, glob) in found.iter().take(MOST_FOLDERS).filter_map(|folder| Some((folder, glob.as_ref()?))) {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            matches.extend(entries.filter(|entry| glob.is_match(entry.file_name())).map(|entry| entry.path()));
        }
        let as_written = if glob.is_some() { &found[found.len() - 1..] } else { &found[..] };
        found = matches.into_iter().chain(as_written.iter().map(|folder| folder.join(part))).collect();
    }
    found
}

/// A known reader, as typed, with arguments that expand to nothing unseen and stay in the project.
fn only_reads(command: &SimpleCommand, line: &CommandLine, config: &Config) -> bool {
    let words = &command.layers[0];
    let is_tame = |word: &String| {
        let expands = word.contains(['`', '{'])
            || word.trim_end_matches('$').contains('$')
            || word.starts_with('~')
            || word.rsplit_once('/').is_some_and(|(folders, _)| folders.contains(['*', '?', '[']));
        // A flag may have a path attached to it.
        let path = if word.starts_with('-') { word.find(['/', '.']).map_or("", |at| &word[at..]) } else { word };
        !expands
            && !may_expand_to_a_flag(word, command, config)
            && paths_of(path, command, config)
                .iter()
                .all(|path| files::real_path(path).starts_with(&config.project_root))
    };
    let has_secrets = config.permissions.deny.iter().any(|rule| rule.action == Action::Read);
    let may_show_any = LISTS.unnamed_readers.iter().any(|name| after_words(words, name).is_some());
    !(has_secrets && may_show_any)
        && LISTS.is_read_only(words)
        && words[1..].iter().all(is_tame)
        && (words[0] != "cd" || words.len() == 2 && words[1] != "-")
        && (words[0] != "git" || !git_may_run_a_program(command, line, config))
}

/// The shell passes on a file named `--pre=sh` like any other that `*` matches.
fn may_expand_to_a_flag(word: &str, command: &SimpleCommand, config: &Config) -> bool {
    let is_flag = |name: &OsStr| name != word && name.as_encoded_bytes().starts_with(b"-");
    word.contains(['*', '?', '['])
        && !word.contains('/')
        && paths_of(word, command, config).iter().any(|path| path.file_name().is_some_and(is_flag))
}

/// Git runs the programs that its repository names, even for `git status`, and a stranger may have written that.
fn git_may_run_a_program(command: &SimpleCommand, line: &CommandLine, config: &Config) -> bool {
    let cwd = &config.places.cwd;
    let folder = files::expand(&command.folder.to_string_lossy(), cwd, config.places.home.as_deref());
    // It is not sure where the command runs after a second `cd`, a glob, or a `..` that may follow a link.
    let mut steps = command.folder.components().skip_while(|step| !matches!(step, Component::Normal(_)));
    let is_unsure = line.commands.iter().filter(|other| other.program() == "cd").count() > 1
        || steps.any(|step| step == Component::ParentDir)
        || folder.strip_prefix(cwd).unwrap_or(&folder).to_string_lossy().contains(['*', '?', '[']);
    // A `cd` can fail.
    is_unsure || !git_finds_no_program(cwd) || folder != *cwd && !git_finds_no_program(&folder)
}
