//! Headings. Each spans its section, and lies as deep as there are headings above it.

use pando_plugin::Symbol;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::signature;
use crate::language::Kind;

pub(super) fn headings(text: &str) -> Vec<Symbol> {
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let last_line = text.lines().count() as u32;
    let mut headings = Vec::<Symbol>::new();
    let mut open = Vec::<(usize, usize)>::new();
    let mut title = None::<String>;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => title = Some(String::new()),
            Event::Text(words) | Event::Code(words) => title.iter_mut().for_each(|title| title.push_str(&words)),
            Event::SoftBreak | Event::HardBreak => title.iter_mut().for_each(|title| title.push(' ')),
            Event::End(TagEnd::Heading(level)) => {
                let (level, line) = (level as usize, line_ends.partition_point(|&end| end < range.start) as u32 + 1);
                while let Some((_, at)) = open.pop_if(|(above, _)| *above >= level) {
                    headings[at].end_line = (line - 1).max(headings[at].line);
                }
                let name = signature::folded(&title.take().unwrap_or_default());
                let (signature, depth) = (format!("{} {name}", "#".repeat(level)), open.len() as u32);
                open.push((level, headings.len()));
                headings.push(Symbol { kind: Kind::Heading.name(), name, signature, line, end_line: last_line, depth });
            }
            _ => {}
        }
    }
    headings
}
