//! Finds a file's text in what the model was shown, or in what it typed.

/// A shorter text could be inside another line by chance.
const SHORTEST_RUN_TOGETHER: usize = 16;

/// Whether these outputs hold every line of `text` between them, each as one unbroken stretch.
pub(super) fn is_shown_in(text: &str, outputs: &[&str]) -> bool {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let file = FileLines { lines, may_run_together: text.len() >= SHORTEST_RUN_TOGETHER };
    let mut unused: Vec<Vec<_>> = outputs.iter().map(|output| output.lines().map(str::trim_end).collect()).collect();
    let mut covered = 0;
    while covered < file.lines.len() {
        let stretches = unused.iter().map(|output| file.longest_stretch(covered, output)).enumerate();
        let Some((best, length @ 1..)) = stretches.max_by_key(|(_, length)| *length) else { return false };
        unused.swap_remove(best);
        covered += length;
    }
    true
}

struct FileLines<'a> {
    /// Those that are not blank.
    lines: Vec<&'a str>,
    /// Its first and last lines may share a line with other text, as `cat a b` joins files that lack a final line end.
    may_run_together: bool,
}

impl FileLines<'_> {
    /// How many lines in a row `output` shows, from the line `first` on.
    fn longest_stretch(&self, first: usize, output: &[&str]) -> usize {
        let mut longest = 0;
        for start in (0..output.len()).filter(|start| self.is_shown_by(first, output[*start])) {
            if longest >= (output.len() - start).min(self.lines.len() - first) {
                break;
            }
            let mut next = first;
            for shown in &output[start..] {
                if self.is_shown_by(next, shown) {
                    next += 1;
                } else if !is_label(shown) {
                    break;
                }
            }
            longest = longest.max(next - first);
        }
        longest
    }

    fn is_shown_by(&self, at: usize, shown: &str) -> bool {
        let Some(line) = self.lines.get(at) else { return false };
        let fits_after = |before: &str| {
            at == 0 && self.may_run_together || is_label(before) && !before.ends_with(|c: char| c.is_ascii_digit())
        };
        shown.strip_suffix(line).is_some_and(fits_after)
            || self.may_run_together
                && at + 1 == self.lines.len()
                && shown.split_once(line).is_some_and(|(before, _)| fits_after(before))
    }
}

/// What tools put before a line: nothing, its number, its file's name, or the `+` of a patch.
fn is_label(text: &str) -> bool {
    let label = text.trim().trim_start_matches('\u{feff}');
    let number = label.strip_suffix(['|', '-']).unwrap_or(label);
    number.bytes().all(|byte| byte.is_ascii_digit()) || label == "+" || label.ends_with(':') && !label.contains(' ')
}

/// Whether the commands that name the file spell out its text, in order and however it is quoted.
pub(super) fn is_typed_in(path: &str, text: &str, commands: &[&str]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let naming = commands.iter().filter(|command| command.contains(name));
    let typed: Vec<_> = naming.map(|command| command.replacen(name, " ", 1)).collect();
    let mut typed = typed.iter().flat_map(|command| tokens(command));
    tokens(text).all(|token| typed.any(|other| other == token)) && tokens(text).next().is_some()
}

/// Words and single signs, without spaces, quotes, backslashes and the escapes for line ends and tabs.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let length = match first {
                '\\' => rest.len() - rest.trim_start_matches('\\').len(),
                _ if first.is_alphanumeric() => rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let token;
            (token, rest) = rest.split_at(length);
            if first == '\\' {
                rest = rest.strip_prefix(['n', 'r', 't']).unwrap_or(rest);
            } else if !first.is_whitespace() && !['\'', '"'].contains(&first) {
                return Some(token);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "first line\r\n\r\n  second line\r\nthird line";

    #[test]
    fn text_is_found_with_labels_in_parts_and_between_other_files() {
        for outputs in [
            &["     1\tfirst line\n     2\t\n     3\t  second line\n     4\tthird line"][..],
            &["a.txt:1:first line\na.txt:2:\na.txt:3:  second line\na.txt:4:third line"],
            &["3|  second line\n4|third line\n", "other", "1|first line\n2|\n3|  second line\n[of 4 lines]"],
            &["end of anotherfirst line\n\n  second line\nthird linestart of another"],
        ] {
            assert!(is_shown_in(TEXT, outputs), "{outputs:?}");
        }
    }

    #[test]
    fn a_gap_a_change_or_a_chance_match_is_not_the_text() {
        assert!(!is_shown_in(TEXT, &["first line\n[2 lines cut]\nthird line"]));
        assert!(!is_shown_in(TEXT, &["first line\n  second line\nsince removed\nthird line"]));
        assert!(!is_shown_in("same\nsame\nsame\n", &["same\nsame\n"]));
        assert!(!is_shown_in("1\n", &["11\n[exit code 1]"]));
    }

    #[test]
    fn typed_text_is_found_however_it_is_quoted() {
        let is_typed = |text, commands: &[&str]| is_typed_in("src/notes.md", text, commands);
        assert!(is_typed("a\n\tit's $5\n", &[r#"printf "a\n\tit's \$5\n" > src/notes.md"#]));
        assert!(is_typed("one\ntwo\n", &["cd src; echo one > notes.md", "echo two >> src/notes.md"]));
        assert!(!is_typed("one\ntwo\n", &["echo two >> src/notes.md", "echo one two > other"]));
        assert!(!is_typed("notes\n", &["wc src/notes.md"]));
    }
}
