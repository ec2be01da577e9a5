//! Colours for code. A language's patterns are compiled when it is first shown.

use std::collections::HashMap;

use ratatui::style::Style;
use ratatui::text::Span;
use synoptic::TokOpt;

use super::{diff, theme};

/// Larger blocks would slow the frames in which they stream.
const MOST_BYTES: usize = 20_000;

type Lines = Vec<Vec<Span<'static>>>;

/// The coloured blocks of one document, so that only the block that grows is coloured again.
#[derive(Default)]
pub(crate) struct Highlights(HashMap<(String, String), Lines>);

impl Highlights {
    /// Takes the block from `earlier` if it is there.
    pub(super) fn add(&mut self, language: String, code: String, earlier: &mut Self) -> Lines {
        let make = |key: &(String, String)| earlier.0.remove(key).unwrap_or_else(|| highlight(&key.1, &key.0));
        self.0.entry((language, code)).or_insert_with_key(make).clone()
    }
}

fn highlight(code: &str, language: &str) -> Lines {
    let lines: Vec<_> = code.lines().map(|line| line.replace('\t', "    ")).collect();
    let language = language.split([' ', ',']).next().unwrap_or_default().to_lowercase();
    let extension = match language.as_str() {
        "diff" | "patch" => {
            return lines.iter().map(|line| vec![Span::styled(line.clone(), diff::style(line))]).collect();
        }
        "rust" => "rs",
        "python" => "py",
        "javascript" | "jsx" => "js",
        "typescript" => "ts",
        "golang" => "go",
        "csharp" | "c#" => "cs",
        "kotlin" => "kt",
        "haskell" => "hs",
        "shell" | "zsh" | "console" => "sh",
        other => other,
    };
    let Some(mut highlighter) = synoptic::from_extension(extension, 4).filter(|_| code.len() <= MOST_BYTES) else {
        return lines.into_iter().map(|line| vec![line.into()]).collect();
    };
    highlighter.run(&lines);
    let span = |token| match token {
        TokOpt::Some(words, kind) => Span::styled(words, style(&kind)),
        TokOpt::None(words) => Span::raw(words),
    };
    lines.iter().enumerate().map(|(at, line)| highlighter.line(at, line).into_iter().map(span).collect()).collect()
}

fn style(kind: &str) -> Style {
    match kind {
        "comment" => theme::FAINT.italic(),
        "string" | "character" => theme::GOOD,
        "keyword" | "tag" | "heading" | "table" => theme::NOTICE,
        "digit" | "boolean" | "type" | "struct" | "attribute" | "key" => theme::ACCENT,
        "function" | "macro" => theme::STRONG,
        _ => theme::PLAIN,
    }
}
