//! A page's content, as Markdown or as plain text.

use std::borrow::Cow;
use std::sync::LazyLock;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::{Node, Tree};
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use pando_base::{Error, Result};
use pando_tools::web::Url;
use regex::{Captures, Regex};

const DROPPED: [&str; 13] = [
    "head", "script", "style", "noscript", "template", "nav", "footer", "svg", "canvas", "iframe", "select", "dialog",
    "title",
];
const BLOCKS: [&str; 20] = [
    "p",
    "div",
    "br",
    "hr",
    "li",
    "dt",
    "dd",
    "tr",
    "pre",
    "blockquote",
    "section",
    "article",
    "table",
    "figure",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
];
/// The converter recurses, so a deeper page is given as text, which is gathered in a loop.
const DEEPEST_CONVERTED: usize = 200;
const CONVERTER_STACK: usize = 32 << 20;
/// The parser's time grows with the square of the depth.
const DEEPEST_PARSED: usize = 1000;

pub(crate) fn markdown(html: &str, url: &Url) -> Result<String> {
    let convert = || {
        let tree = parse(html)?;
        if walk(tree.root()).any(|visit| visit.depth > DEEPEST_CONVERTED) {
            return Ok(text_of(&tree));
        }
        let base = tree.root().find(|node| node.tag_name() == Some("base"));
        let base = base.and_then(|base| url.join(&base.attr("href")?).ok());
        converter(base.unwrap_or_else(|| url.clone())).convert(&tree).map_err(unconvertible)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(CONVERTER_STACK).spawn_scoped(scope, convert);
        thread.map_err(unconvertible)?.join().map_err(|_| unconvertible("the converter failed"))?
    })
}

pub(crate) fn text(html: &str) -> Result<String> {
    parse(html).map(|tree| text_of(&tree))
}

fn unconvertible(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("it cannot be converted ({cause}); try the format html"))
}

fn parse(html: &str) -> Result<Tree> {
    HtmlToMarkdown::new().html_to_tree(&flattened(html)).map_err(unconvertible)
}

/// Without the tags that are nested too deep to parse in good time. Their text stays.
fn flattened(html: &str) -> Cow<'_, str> {
    /// These need no end tag, or hold no tags.
    const FLAT: [&str; 22] = [
        "area", "base", "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option", "p", "script",
        "source", "style", "td", "th", "tr", "wbr", "path",
    ];
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<(/?)([a-zA-Z][^\s/<>]*)[^<>]*>").expect("the pattern is valid"));
    let mut depth = 0usize;
    TAG.replace_all(html, |tag: &Captures| {
        if FLAT.iter().any(|name| name.eq_ignore_ascii_case(&tag[2])) || tag[0].ends_with("/>") {
            return tag[0].to_owned();
        }
        let outer = depth;
        depth = if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) };
        if depth.max(outer) > DEEPEST_PARSED { " " } else { &tag[0] }.to_owned()
    })
}

fn is_dropped(node: &Node) -> bool {
    node.tag_name().is_some_and(|tag| DROPPED.contains(&tag))
        || node.attr("role").is_some_and(|role| matches!(&*role, "navigation" | "search" | "contentinfo"))
}

fn converter(base: Url) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let may_be_dropped = DROPPED.into_iter().chain(["div", "ul", "aside", "section", "header", "form"]);
    HtmlToMarkdown::builder()
        .options(options)
        .add_handler(
            may_be_dropped.collect(),
            |handlers: &dyn Handlers, element: &Element| {
                if is_dropped(element.node) { None } else { handlers.fallback(element) }
            },
        )
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| link(handlers, element, &base))
        .build()
}

/// With an absolute address. One that leads nowhere else is only its words.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let node = &element.node;
    let (mark, words, address) = match node.tag_name() {
        Some("img") => ("!", node.attr("alt")?.replace(['[', ']'], ""), node.attr("src")),
        _ => ("", handlers.walk_children_content(node, element.context), node.attr("href")),
    };
    let address = address.filter(|address| !address.starts_with('#')).and_then(|address| base.join(&address).ok());
    let address = address.filter(|address| matches!(address.scheme(), "http" | "https" | "mailto"));
    let Some(address) = address.filter(|_| !words.trim().is_empty() && !element.context.literal) else {
        return Some(words.into());
    };
    let address = address.as_str().replace('(', "%28").replace(')', "%29");
    let [before, after] = [words.starts_with(' '), words.ends_with(' ')].map(|space| if space { " " } else { "" });
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(format!("{before}{mark}[{words}]({address}){after}").into())
}

struct Visit<'a> {
    node: Node<'a>,
    depth: usize,
    /// Each node is visited before its children, and again after them.
    is_leaving: bool,
}

fn walk(root: Node<'_>) -> impl Iterator<Item = Visit<'_>> {
    std::iter::successors(
        Some(Visit { node: root, depth: 0, is_leaving: false }),
        |Visit { node, depth, is_leaving }| {
            let (node, depth, is_leaving) = match (is_leaving, node.first_child(), node.next_sibling()) {
                (false, Some(child), _) => (child, depth + 1, false),
                (false, None, _) => (node.clone(), *depth, true),
                (true, _, Some(sibling)) => (sibling, *depth, false),
                (true, _, None) => (node.parent()?, depth - 1, true),
            };
            Some(Visit { node, depth, is_leaving })
        },
    )
}

fn text_of(tree: &Tree) -> String {
    let (mut text, mut in_dropped, mut in_pre) = (String::new(), 0, 0);
    for Visit { node, is_leaving, .. } in walk(tree.root()) {
        let (tag, step) = (node.tag_name().unwrap_or_default(), if is_leaving { -1 } else { 1 });
        in_dropped += if is_dropped(&node) { step } else { 0 };
        in_pre += if tag == "pre" { step } else { 0 };
        match node.text().filter(|_| !is_leaving) {
            _ if in_dropped > 0 => {}
            Some(words) if in_pre > 0 => text.push_str(&words),
            Some(words) => words.chars().for_each(|letter| push_collapsing(&mut text, letter)),
            None if matches!(tag, "td" | "th") => push_collapsing(&mut text, ' '),
            None if BLOCKS.contains(&tag) && !text.is_empty() => {
                text.truncate(text.trim_end().len());
                text.push('\n');
            }
            None => {}
        }
    }
    text
}

fn push_collapsing(text: &mut String, letter: char) {
    if !letter.is_ascii_whitespace() {
        text.push(letter);
    } else if !text.is_empty() && !text.ends_with([' ', '\n']) {
        text.push(' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(html: &str) -> String {
        markdown(html, &"https://example.com/a/b".parse().unwrap()).unwrap()
    }

    #[test]
    fn links_follow_the_base_and_empty_ones_go() {
        let html = "<base href='/v2/'><a href='c(1)'>C</a> <a href='#top'>top</a> <a href='javascript:x()'>run</a> \
                    <img alt=chart src=c.png><img alt='' src=dot.gif><pre><code><a href=d>Vec</a>::new()</code></pre>";
        assert_eq!(
            converted(html),
            "[C](https://example.com/v2/c%281%29) top run ![chart](https://example.com/v2/c.png)\n\n```\nVec::new()\n```"
        );
    }

    #[test]
    fn any_depth_of_any_nesting_keeps_its_text() {
        for opening in ["<div>", "<div/>", "<b>", "<ul><li>", "<table><tr><td>", "<blockquote>", "<a href=x><div>"] {
            for depth in [45, 190, 3000] {
                assert!(converted(&(opening.repeat(depth) + "core")).contains("core"), "{depth} of {opening}");
            }
        }
    }
}
