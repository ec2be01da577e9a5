//! The YAML between `---` lines at the top of a Markdown file.
//!
//! Each field is parsed by itself, so one mistake costs one field. People write `description: Use when: …` and
//! `paths: *.rs`, which YAML forbids and other agents accept, so such a value is taken as it stands.

use std::sync::LazyLock;

use pando_base::{Error, Result, text};
use regex::Regex;
use saphyr_parser::{Event, Parser};

static FIELD_START: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#"^["']?(\w[\w.-]*)["']?[ \t]*:"#));

#[derive(Debug, Default)]
pub(crate) struct FrontMatter {
    fields: Vec<Field>,
    /// Each with its line.
    pub problems: Vec<(usize, String)>,
}

#[derive(Debug)]
struct Field {
    /// In lower case, with `-` for `_`.
    key: String,
    line: usize,
    /// A string's value, and anything else as it was written.
    text: String,
    /// `None` for a string.
    items: Option<Vec<String>>,
}

impl FrontMatter {
    /// Gives the rest of the file too. Fails if there is no telling where that starts.
    pub(crate) fn split(file: &str) -> Result<(Self, &str)> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let rest = file.trim_start();
        let mut lines = rest.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| is_fence(line)) else { return Ok((Self::default(), file)) };
        let length: usize = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
        let (yaml, closing) = rest[opening.len()..].split_at(length);
        if closing.is_empty() {
            return Err(Error::invalid("its front matter never ends; close it with a line of `---`"));
        }
        let first_line = text::line_at(file, file.len() - rest.len()) + 1;
        Ok((Self::parse(yaml, first_line), closing.split_once('\n').map_or("", |(_, body)| body)))
    }

    pub(crate) fn parse(yaml: &str, first_line: usize) -> Self {
        let is_blank = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let first = yaml.lines().find(|line| !is_blank(line)).unwrap_or_default();
        let indent = &first[..first.len() - first.trim_start().len()];
        let (mut parsed, mut written) = (Self::default(), Vec::<(usize, &str, String)>::new());
        for (number, line) in (first_line..).zip(yaml.lines()) {
            let line = line.strip_prefix(indent).unwrap_or(line);
            let goes_on = is_blank(line) || line.starts_with([' ', '\t', '-', ']', '}']);
            match (FIELD_START.captures(line), written.last_mut()) {
                (Some(start), _) => {
                    let (whole, [key]) = start.extract();
                    written.push((number, key, line[whole.len()..].to_owned()));
                }
                (None, Some((.., value))) if goes_on => value.extend(["\n", line]),
                _ if is_blank(line) || !parsed.problems.is_empty() => {}
                _ => parsed.problems.push((number, "this line of the front matter is not `name: value`".to_owned())),
            }
        }
        for (line, key, value) in written {
            match Field::parse(key, line, &value) {
                Ok(field) => parsed.fields.push(field),
                Err(problem) => parsed.problems.push((line, problem)),
            }
        }
        parsed
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.key.as_str())
    }

    fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().rfind(|field| field.key == key).filter(|field| !field.text.is_empty())
    }

    /// On one line, and safe to print.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.field(key).map(|field| field.text.clone())
    }

    /// A list's items, a table's keys and values, or a string's parts between commas.
    pub(crate) fn list(&self, key: &str) -> Vec<String> {
        self.field(key).map(|field| field.items.clone().unwrap_or_else(|| split_list(&field.text))).unwrap_or_default()
    }

    pub(crate) fn flag(&mut self, key: &str) -> Option<bool> {
        let field = self.field(key)?;
        match field.text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => {
                self.problems.push((field.line, format!("`{key}` must be true or false")));
                None
            }
        }
    }

    pub(crate) fn warnings(&self, file: &str) -> impl Iterator<Item = String> {
        self.problems.iter().map(move |(line, problem)| format!("{file}:{line}: {problem}, so it is ignored"))
    }
}

impl Field {
    fn parse(key: &str, line: usize, value: &str) -> Result<Self, String> {
        let (key, written) = (key.to_lowercase().replace('_', "-"), one_line(value));
        let field = |text, items| Ok(Self { key: key.clone(), line, text, items });
        let source = format!("key: {value}\n");
        let (mut scalars, mut collections) = (Vec::new(), 0);
        let outcome = Parser::new_from_str(&source).try_for_each(|event| {
            event.map(|(event, _)| match event {
                Event::Scalar(scalar, ..) => scalars.push(one_line(&scalar)),
                Event::SequenceStart(..) | Event::MappingStart(..) => collections += 1,
                _ => {}
            })
        });
        // The first of each is that of `key:` itself.
        let mut scalars = scalars.into_iter().skip(1);
        match outcome {
            Ok(()) if collections > 1 => field(written, Some(scalars.collect())),
            Ok(()) => field(scalars.next().filter(|text| text != "~").unwrap_or_default(), None),
            Err(_) if let Some(closer) = missing_closer(&written) => Err(format!("`{key}` lacks its closing {closer}")),
            Err(_) if written.starts_with("- ") => {
                let items = value.lines().filter_map(|line| line.trim().strip_prefix('-')).map(unquoted).collect();
                field(written, Some(items))
            }
            Err(_) => field(written, None),
        }
    }
}

fn missing_closer(value: &str) -> Option<char> {
    let pairs = [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')];
    pairs.into_iter().find_map(|(opener, closer)| (!value.strip_prefix(opener)?.contains(closer)).then_some(closer))
}

/// The commas in `*.{ts,tsx}` part nothing.
fn split_list(list: &str) -> Vec<String> {
    let list = list.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(list);
    let mut depth = 0;
    let parts = list.split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    parts.map(unquoted).filter(|part| !part.is_empty()).collect()
}

fn unquoted(item: &str) -> String {
    one_line(item).trim_matches(['"', '\'']).to_owned()
}

pub(crate) fn one_line(words: &str) -> String {
    text::inert(words).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(yaml: &str) -> FrontMatter {
        FrontMatter::split(&format!("---\n{yaml}\n---\nBody")).unwrap().0
    }

    #[test]
    fn a_text_is_read_in_every_form_that_people_write() {
        for (written, meant) in [
            ("description: Plain # a comment", "Plain"),
            ("Description: \"Say \\\"hi\\\"\"", "Say \"hi\""),
            ("description: 'It''s'", "It's"),
            ("description: >-\n  Two\n\n  lines\nname: x", "Two lines"),
            ("description: |\n  name: inner", "name: inner"),
            ("description: Use when: asked", "Use when: asked"),
            ("description: [a] [b]", "[a] [b]"),
            ("description: [message]", "[message]"),
            ("description: \"This\" or that", "\"This\" or that"),
            ("  name: x\n  description:1.10", "1.10"),
        ] {
            let parsed = of(written);
            assert_eq!((parsed.text("description").as_deref(), &parsed.problems[..]), (Some(meant), &[][..]));
        }
        assert_eq!(of("description:\nname: x").text("description"), None);
    }

    #[test]
    fn a_list_is_read_in_every_form_that_people_write() {
        for written in [
            "paths:\n  - \"**/*.{ts,tsx}\"\n  - lib/*",
            "paths:\n- **/*.{ts,tsx}\n- 'lib/*'",
            "paths: [\n  '**/*.{ts,tsx}',\n  lib/*\n]",
            "paths: [**/*.{ts,tsx}, lib/*]",
            "paths: **/*.{ts,tsx}, lib/*",
            "paths: \"**/*.{ts,tsx}\", \"lib/*\"",
        ] {
            assert_eq!(of(written).list("paths"), ["**/*.{ts,tsx}", "lib/*"], "{written}");
        }
    }

    #[test]
    fn a_mistake_costs_its_field_and_is_told_with_its_line() {
        let mut parsed = of("stray\nname: [x\ndescription: Kept\nuser-invocable: maybe");
        assert_eq!((parsed.text("name"), parsed.flag("user-invocable")), (None, None));
        assert_eq!(parsed.text("description").unwrap(), "Kept");
        assert_eq!(parsed.problems.iter().map(|(line, _)| *line).collect::<Vec<_>>(), [2, 3, 5]);
        assert!(FrontMatter::split("---\nname: x\nBody").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_front_matter_leaves_the_body_whole(yaml in r#"([a-c]: ?|[ \t\n\[\]{}"'&*!|>#,?%é]|- ){0,30}"#, body in "\\PC*") {
            let file = format!("---\n{yaml}\n---\n{body}");
            prop_assert_eq!(FrontMatter::split(&file).unwrap().1, &body);
        }
    }
}
