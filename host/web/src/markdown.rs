//! Markdown as steps that build elements. The page parses no HTML, so no text can become any.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

const DEEPEST: usize = 40;

/// A string is text, an object opens an element, and `null` closes the last one.
pub(crate) fn steps(markdown: &str) -> Vec<Value> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut steps, mut depth) = (Vec::new(), 0);
    let whole = |tag: &str, text: &str| [json!({ "tag": tag }), text.into(), Value::Null];
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(tag) => {
                depth += 1;
                steps.extend((depth <= DEEPEST).then(|| opening(&tag)));
            }
            Event::End(_) => {
                steps.extend((depth <= DEEPEST).then_some(Value::Null));
                depth -= 1;
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => steps.push(text.as_ref().into()),
            Event::Code(text) => steps.extend(whole("code", &text)),
            Event::SoftBreak | Event::HardBreak => steps.extend(whole("br", "")),
            Event::Rule => steps.extend(whole("hr", "")),
            Event::TaskListMarker(is_done) => steps.push(if is_done { "☑ " } else { "☐ " }.into()),
            _ => {}
        }
    }
    steps
}

fn opening(tag: &Tag) -> Value {
    let name = match tag {
        // An image would be fetched unasked, and could carry a secret away in its address.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web_address(dest_url) => {
            return json!({ "tag": "a", "href": dest_url.as_ref() });
        }
        Tag::List(Some(start)) => return json!({ "tag": "ol", "start": start }),
        Tag::Paragraph => "p",
        Tag::Heading { level, .. } if (*level as u8) < 3 => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    json!({ "tag": name })
}

fn is_web_address(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_stays_text_and_only_web_addresses_become_links() {
        let built = Value::from(steps("<b>x</b> [a](javascript:go()) ![b](https://example.com/b.png)"));
        let link = json!({ "tag": "a", "href": "https://example.com/b.png" });
        assert_eq!(
            built,
            json!([{ "tag": "p" }, "<b>", "x", "</b>", " ", { "tag": "span" }, "a", null, " ", link, "b", null, null])
        );
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_text() {
        let built = steps(&format!("{} deep", ">".repeat(5000)));
        assert_eq!(built.iter().filter(|step| step.is_null()).count(), DEEPEST);
        assert_eq!((built.len(), &built[DEEPEST]), (2 * DEEPEST + 1, &json!("deep")));
    }
}
