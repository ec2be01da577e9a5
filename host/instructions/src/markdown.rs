//! What has a meaning of its own in a file's Markdown: `@path`, and comments.

use std::ops::Range;
use std::sync::LazyLock;

use pando_base::text;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

static MENTION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?:^|[\s(]|\*\*)@((?:\\ |[^\s`])+)"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?s)<!--.*?-->\n?"));

/// The paths after an `@`, outside code and comments.
pub(crate) fn mentions(markdown: &str) -> Vec<String> {
    if !markdown.contains('@') {
        return Vec::new();
    }
    let is_literal = |(event, _): &(Event, Range<usize>)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(html) => html.starts_with("<!--"),
        _ => false,
    };
    let markdown = without_comments(markdown);
    let literal: Vec<_> = Parser::new(&markdown).into_offset_iter().filter(is_literal).map(|(_, at)| at).collect();
    let is_prose =
        |at: usize| literal.get(literal.partition_point(|range| range.end <= at)).is_none_or(|next| at < next.start);
    let words = MENTION.captures_iter(&markdown).filter_map(|found| found.get(1)).filter(|word| is_prose(word.start()));
    let path = |word: &str| {
        let before_anchor = word.split('#').next().unwrap_or_default();
        before_anchor.trim_end_matches(|last| ".,;:!?)*\"'。，、".contains(last)).replace("\\ ", " ")
    };
    words.map(|word| path(word.as_str())).filter(|path| !path.is_empty()).collect()
}

/// Without the HTML comments that stand on lines of their own.
pub(crate) fn without_comments(markdown: &str) -> String {
    let (mut kept, mut end) = (String::new(), 0);
    for (event, block) in Parser::new(markdown).into_offset_iter() {
        if event == Event::Start(Tag::HtmlBlock) && block.start >= end {
            kept.extend([&markdown[end..block.start], &COMMENT.replace_all(&markdown[block.clone()], "")]);
            end = block.end;
        }
    }
    kept + &markdown[end..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_counts_only_in_prose() {
        let markdown = "@a.md and (@b/c.md), **@~/d.md**. Not me@e.md or `x @f.md` <!-- @g.md -->\n\n\
            ```\n@h.md\n```\n<!--\n@i.md\n-->\n- @j\\ k.md#part\n\n<rules>\n@l.md\n</rules>";
        assert_eq!(mentions(markdown), ["a.md", "b/c.md", "~/d.md", "j k.md", "l.md"]);
    }

    #[test]
    fn a_comment_in_code_stays() {
        assert_eq!(without_comments("A\n\n<!-- x\n\ny -->\nB\n```\n<!-- z -->\n```"), "A\n\nB\n```\n<!-- z -->\n```");
    }
}
