//! Tells whether the sandbox is why a command failed. The kernel does not say, so this goes by the command's
//! complaints, and by whether the paths in them could be written without the sandbox.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pando_base::{files, text};
use regex::Regex;
use rustix::fs::Access;

use super::Sandbox;

/// The system's errors for a denied write, by name, number or message.
static DENIED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"(?i-u)(?:^|[ :(\['])(?:eacces|eperm|erofs)\b|(?:errno|os error)[ :=]*-?(?:13|30)\b|",
        r"(?:^ *|[:\]] |\()(?:permission denied|operation not permitted|read-only file system)",
    ))
});
/// A program's own words for a failed write. They are common elsewhere, so they count only with a blocked path.
static NOT_WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"(?i-u)denied|permission|not permitted|read-?only|not writ(?:e)?able|chown -R|",
        r"(?:cannot|can't|could ?n[o']t|unable to|failed to|error) ",
        r"(?:creat|writ|sav|mkdir|mak|remov|delet|renam|lock|install|initiali|open database)",
    ))
});
/// Reasons, and things other than writes, that the sandbox has no part in.
static OTHER_CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"(?i-u)no such file|not found|file exists|(?:is|not) a directory|not empty|no space|please try again|",
        r"(?:^|[ (])(?:publickey|password|kill|connect|bind|listen|socket|spawn|ptrace|assert(?:ion)?(?:error)?|40[13])(?:[ :,)]|$)|",
        r"(?:for|to) (?:user|role|table|schema|database|relation)\b|^remote:|changing (?:ownership|permissions)",
    ))
});
static WORD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#"[^ \t\n'"`‘’“”()\[\]<>,;:=|&]+"#));

/// The shell's exit code for a file that cannot be run.
const NOT_EXECUTABLE: i32 = 126;
/// Some programs name the path this many lines away from the error.
const NEARBY_LINES: usize = 3;
const MOST_COMPLAINTS: usize = 20;
/// Of the output, only this many bytes at each end are read.
const READ_BYTES: usize = 64 << 10;
const LONGEST_LINE: usize = 2000;

/// What a command printed, and how it ended.
pub struct CommandReport<'a> {
    pub line: &'a str,
    pub output: &'a str,
    /// `None` while it runs.
    pub exit_code: Option<i32>,
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
}

impl Sandbox {
    /// A few words for the model, if the sandbox is the likely cause of a failure.
    pub fn blame(&self, report: &CommandReport) -> Option<String> {
        let may_hide_exit_code = report.line.contains(['|', ';', '\n']);
        let has_succeeded = report.exit_code == Some(0) && !may_hide_exit_code;
        if !self.is_on() || has_succeeded || report.exit_code == Some(NOT_EXECUTABLE) {
            return None;
        }
        let output = text::ends(report.output, 2 * READ_BYTES);
        if output.contains("\"no new privileges\" flag") {
            return Some("the sandbox does not let a command gain privileges".to_owned());
        }
        let output = text::strip_escapes(&output);
        let lines: Vec<_> = output.lines().map(|line| text::head(line, LONGEST_LINE)).collect();
        let is_complaint =
            |line: &str| (DENIED.is_match(line) || NOT_WRITTEN.is_match(line)) && !OTHER_CAUSE.is_match(line);
        let (denials, vague): (Vec<_>, Vec<_>) =
            (0..lines.len()).filter(|at| is_complaint(lines[*at])).partition(|at| DENIED.is_match(lines[*at]));
        let [denials, vague] = [&denials, &vague].map(|all| &all[..all.len().min(MOST_COMPLAINTS)]);
        let paths = NamedPaths { sandbox: self, report };
        // The surest sign is a path in the denial itself. Next come those in other complaints, and in the command.
        let in_line = |at: usize| paths.blocked(without_program(lines[at]));
        if let Some(path) = denials.iter().flat_map(|at| in_line(*at)).next() {
            return Some(blocks(&path));
        } else if denials.iter().any(|at| paths.has_own_reason(lines[*at])) {
            return None;
        }
        // Away from a denial, a file that exists is more likely a line of a stack trace.
        let nearby = |at: &usize| at.saturating_sub(NEARBY_LINES)..lines.len().min(at + NEARBY_LINES + 1);
        let other_lines = vague.iter().copied().chain(denials.iter().flat_map(nearby));
        let in_output = other_lines.flat_map(in_line).filter(|path| !path.is_file() && is_in_a_real_folder(path));
        let has_failed = !denials.is_empty() || vague.iter().any(|at| text::looks_like_error(lines[*at]));
        let in_command = paths.blocked(text::head(report.line, LONGEST_LINE));
        match in_output
            .chain(in_command.filter(|path| has_failed && !is_program(path) && is_in_a_real_folder(path)))
            .next()
        {
            Some(path) => Some(blocks(&path)),
            None if denials.is_empty() => None,
            None => {
                Some("the sandbox may be why: it allows writes only in the project and the temporary folder".into())
            }
        }
    }
}

fn blocks(path: &Path) -> String {
    format!("the sandbox blocks writes to {}; use the project or the temporary folder", path.display())
}

/// Finds the paths in a line of text.
struct NamedPaths<'a> {
    sandbox: &'a Sandbox,
    report: &'a CommandReport<'a>,
}

impl NamedPaths<'_> {
    /// The paths that only the sandbox keeps from being written.
    fn blocked(&self, line: &str) -> impl Iterator<Item = PathBuf> {
        let words = WORD.find_iter(line).filter(|word| is_path(word.as_str()));
        // A space in the name of a writable folder cuts a path short.
        let is_cut_short = move |word: &regex::Match| {
            let mut folders = self.sandbox.writable.iter().flatten().filter_map(|folder| folder.to_str());
            folders.any(|folder| folder.len() > word.len() && line[word.start()..].starts_with(folder))
        };
        let paths = words.filter(move |word| !is_cut_short(word)).map(|word| self.resolve(word.as_str()));
        paths.filter(|path| !self.sandbox.allows(path) && is_writable(path))
    }

    /// Whether it is about a file that the sandbox does not block, so that the file's own mode must be at fault.
    fn has_own_reason(&self, line: &str) -> bool {
        let line = without_program(line);
        WORD.find_iter(line).any(|word| {
            let path = self.resolve(word.as_str());
            let is_set_apart = line[word.end()..].starts_with(['\'', '"', '’', ':']);
            // A relative path that does not exist may start from a folder that the command went to.
            let is_located = word.as_str().starts_with('/') || path.exists() || !is_writable(&path);
            (is_path(word.as_str()) || is_set_apart) && is_located
        })
    }

    fn resolve(&self, word: &str) -> PathBuf {
        let word = word.strip_prefix("$HOME").map_or_else(|| word.to_owned(), |rest| format!("~{rest}"));
        let word = word.strip_suffix('.').filter(|rest| !rest.ends_with(['.', '/'])).unwrap_or(&word);
        files::real_path(&files::expand(word, self.report.cwd, self.report.home))
    }
}

/// What follows a URL's scheme is none, and neither is a lone slash.
fn is_path(word: &str) -> bool {
    word.contains('/') && !word.starts_with("//") && word != "/" || ["~", "..", "$HOME"].contains(&word)
}

/// A complaint without the name of who makes it, as in `/bin/sh: 1: cannot create x`.
fn without_program(line: &str) -> &str {
    match line.split_once(": ") {
        Some((program, rest)) if !program.contains(' ') && rest.contains(": ") => rest,
        _ => line,
    }
}

/// Whether it could be written or created without the sandbox, which does not bind this thread.
fn is_writable(path: &Path) -> bool {
    path.ancestors().find(|path| path.exists()).is_some_and(|path| rustix::fs::access(path, Access::WRITE_OK).is_ok())
}

/// The root user could create any path, even the `/api/users` of a URL.
fn is_in_a_real_folder(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.parent().is_some() && folder.exists())
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|stat| stat.is_file() && stat.mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The blame for a command in `the work`, beside a home folder for which `HOME` stands.
    fn blame(line: &str, output: &str, exit_code: i32) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let [cwd, home] = ["the work", "home"].map(|name| folder.path().canonicalize().unwrap().join(name));
        for folder in [&cwd, &home] {
            std::fs::create_dir(folder).unwrap();
        }
        std::fs::write(cwd.join("run.sh"), "").unwrap();
        let output = output.replace("HOME", home.to_str().unwrap()).replace("WORK", cwd.to_str().unwrap());
        let report = CommandReport { line, output: &output, exit_code: Some(exit_code), cwd: &cwd, home: Some(&home) };
        let blame = Sandbox { writable: Some(vec![cwd.clone()]) }.blame(&report)?;
        Some(blame.replace(home.to_str().unwrap(), "HOME"))
    }

    #[test]
    fn a_blocked_path_is_named_whatever_the_wording() {
        for (line, output, exit_code) in [
            ("tool", "/bin/sh: 1: cannot create HOME/x: Permission denied", 2),
            ("tool", "error code EACCES\nerror syscall mkdir\nerror path HOME/x\nerror errno -13", 243),
            ("tool", "failed in `HOME/x`\n\nCaused by:\n  Operation not permitted (os error 1)", 101),
            ("tool", "EROFS: read-only file system, open '../home/x'", 1),
            ("tool", "Could not create the cache at HOME/x.", 1),
            ("tool 2>&1 | tail", "PermissionError: [Errno 13] Permission denied: 'HOME/x'", 0),
            ("cd ~/x && touch y", "touch: cannot touch 'y': Permission denied", 1),
            ("tool $HOME/x", "Error: unable to open database file", 1),
        ] {
            let blame = blame(line, output, exit_code).unwrap_or_default();
            assert!(blame.starts_with("the sandbox blocks writes to HOME/x;"), "{output}: {blame}");
        }
        assert!(blame("tool", "Error: EPERM", 1).unwrap().starts_with("the sandbox may be why"));
    }

    #[test]
    fn other_failures_are_not_blamed_on_it() {
        for (line, output, exit_code) in [
            ("./run.sh", "bash: ./run.sh: Permission denied", 126),
            ("./run.sh | tail", "/bin/bash: line 1: ./run.sh: Permission denied", 0),
            ("tool", "tool: run.sh: Permission denied", 1),
            ("tool", "cannot create WORK/locked/x: Permission denied", 1),
            ("tool", "git@example.com: Permission denied (publickey).", 128),
            ("tool", "bash: kill: (1) - Operation not permitted", 1),
            ("tool", "Error: listen EACCES: permission denied 0.0.0.0:80", 1),
            ("tool", "ERROR: permission denied for table users", 1),
            ("tool", "cannot create HOME/a/b: No such file or directory", 1),
            ("tool", "warning: HOME/x is not writable", 0),
            ("tool | tail", "ok TestPermissionDenied\nok shows a permission denied page", 0),
            ("tool /api/users", "FAILED: access to /api/users was denied", 1),
            ("tool", "failed to create a user\n  at HOME/lib/x", 1),
        ] {
            assert_eq!(blame(line, output, exit_code), None, "{output}");
        }
    }
}
