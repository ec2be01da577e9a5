//! Reads git's config files.

use std::io;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use pando_base::files;

const LARGEST_CONFIG: u64 = 4 << 20;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    /// In lower case, with `*` for any subsection: `remote.*.url`.
    pub key: String,
    pub subsection: String,
    pub value: String,
}

pub(super) fn read(path: &Path) -> io::Result<Vec<Setting>> {
    Ok(parse(&String::from_utf8_lossy(&files::read(path, LARGEST_CONFIG)?)))
}

/// What git would refuse becomes a setting with an odd key, so that nothing goes unnoticed.
pub(super) fn parse(text: &str) -> Vec<Setting> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut rest = text.chars().peekable();
    let (mut settings, mut section, mut subsection) = (Vec::new(), String::new(), String::new());
    while let Some(first) = rest.next() {
        match first {
            '#' | ';' => skip_line(&mut rest),
            '[' => {
                let header = read_until(&mut rest, ']');
                let (name, inner) = header.split_once([' ', '\t', '.']).unwrap_or((&header, ""));
                section = name.to_lowercase() + if name == header { "" } else { ".*" };
                subsection = inner.trim().to_owned();
            }
            _ if first.is_whitespace() => {}
            _ => {
                let mut name = String::from(first);
                name.extend(std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_alphanumeric() || *c == '-')));
                while rest.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                rest.next_if_eq(&'=');
                settings.push(Setting {
                    key: format!("{section}.{}", name.to_lowercase()),
                    subsection: subsection.clone(),
                    value: read_until(&mut rest, '\n'),
                });
            }
        }
    }
    settings
}

fn skip_line(rest: &mut Peekable<Chars>) {
    rest.find(|c| *c == '\n');
}

/// The text up to an `end` outside quotes, a comment or the line's end, without its quotes and escapes.
fn read_until(rest: &mut Peekable<Chars>, end: char) -> String {
    let (mut text, mut is_quoted) = (String::new(), false);
    // Git drops the spaces around a value, unless they are in quotes.
    let mut length_without_spaces = 0;
    while let Some(c) = rest.next() {
        match c {
            '\n' => break,
            '"' => is_quoted = !is_quoted,
            '\\' => match rest.next() {
                Some('\n') | None => {}
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some('b') => text.push('\u{8}'),
                Some(escaped) => text.push(escaped),
            },
            ' ' | '\t' | '\r' if !is_quoted => {
                text.extend(Some(c).filter(|_| !text.is_empty()));
                continue;
            }
            '#' | ';' if !is_quoted => {
                skip_line(rest);
                break;
            }
            _ if c == end && !is_quoted => break,
            _ => text.push(c),
        }
        length_without_spaces = text.len();
    }
    text.truncate(length_without_spaces);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_setting_is_read() {
        let text = "[Core] FSMonitor = \"a # b\" ; c\\\r\n bare\n[remote \"x]\\\"y\"]url=one\\\ntwo\n#[no]\n[diff.z]\ntextconv=t";
        let shown = |setting: &Setting| format!("{} {} {}", setting.key, setting.subsection, setting.value);
        assert_eq!(
            parse(text).iter().map(shown).collect::<Vec<_>>(),
            ["core.fsmonitor  a # b", "core.bare  ", "remote.*.url x]\"y onetwo", "diff.*.textconv z t"]
        );
    }

    #[test]
    fn a_value_is_the_one_that_git_reads() {
        for value in [" a  b  ", "\" a \"", "=a", "a\\tb\\n", "a \\\n", "a \"\" # b", "a\u{a0}", "\"\" a"] {
            let (folder, text) = (tempfile::tempdir().unwrap(), format!("[a]\nb ={value}\n"));
            std::fs::write(folder.path().join("file"), &text).unwrap();
            let mut git = std::process::Command::new("git");
            let read = git.args(["config", "--file", "file", "a.b"]).current_dir(folder.path()).output().unwrap();
            assert_eq!(format!("{}\n", parse(&text)[0].value), String::from_utf8_lossy(&read.stdout), "{value:?}");
        }
    }
}
