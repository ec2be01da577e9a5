//! Rewrites a list of strings in TOML or JSON, so that each comment stays with its item.
//!
//! An item owns the comments directly above it, and the one at the end of its line. A comment that has an empty line
//! below it, or stands next to a bracket, belongs to the list.

use std::sync::LazyLock;

use pando_base::document::{Content, Node};
use regex::Regex;

/// What can stand between two items, in either format.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)/\*.*?\*/|(?://|#)[^\n]*|.").expect("the pattern is valid"));

/// What stands between two items, or between an item and a bracket, without the comma.
#[derive(Default)]
struct Gap {
    /// The rest of the line before. In a list of one line, what precedes the comma.
    tail: String,
    /// Whole lines that belong to no item.
    loose: String,
    /// What leads up to the next item, with its indentation.
    lead: String,
    has_comma: bool,
    has_line_break: bool,
}

impl Gap {
    fn parse(text: &str) -> Self {
        let tokens: Vec<_> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
        let position = |wanted: &str| tokens.iter().position(|token| *token == wanted);
        let (line_break, comma) = (position("\n"), position(","));
        let (tail, rest) = match line_break.or(comma) {
            Some(at) => (&tokens[..at], &tokens[at + 1..]),
            None => (&tokens[..0], &tokens[..]),
        };
        let joined = |tokens: &[&str]| tokens.iter().copied().filter(|token| *token != ",").collect::<String>();
        let mut gap = Self {
            tail: joined(tail),
            has_comma: comma.is_some(),
            has_line_break: line_break.is_some(),
            ..Self::default()
        };
        for line in rest.split_inclusive(|token| *token == "\n") {
            gap.lead += &joined(line);
            if line.last() == Some(&"\n") && line.iter().all(|token| token.trim().is_empty()) {
                gap.loose += &std::mem::take(&mut gap.lead);
            }
        }
        gap
    }
}

struct Item<'a> {
    loose: String,
    lead: &'a str,
    literal: String,
    tail: &'a str,
}

/// `text` with `wanted` in place of the items of `list`. `None` if `list` is not a list of strings.
pub(super) fn replace_items(
    text: &str,
    list: &Node,
    wanted: &[&str],
    quote: impl Fn(&str) -> String,
) -> Option<String> {
    let Content::List(nodes) = &list.content else { return None };
    let values: Option<Vec<_>> = nodes.iter().map(|node| node.to_json().as_str().map(str::to_owned)).collect();
    let values = values?;
    if values == wanted {
        return Some(text.to_owned());
    }
    let mut changed = (0..values.len().min(wanted.len())).filter(|at| values[*at] != wanted[*at]);
    if let (Some(at), None) = (changed.next(), changed.next())
        && values.len() == wanted.len()
        && is_a_correction(&values[at], wanted[at])
    {
        let span = &nodes[at].span;
        return Some(format!("{}{}{}", &text[..span.start], quote(wanted[at]), &text[span.end..]));
    }
    let starts = [list.span.start + 1].into_iter().chain(nodes.iter().map(|node| node.span.end));
    let ends = nodes.iter().map(|node| node.span.start).chain([list.span.end - 1]);
    let gaps: Option<Vec<_>> = starts.zip(ends).map(|(start, end)| text.get(start..end).map(Gap::parse)).collect();
    let mut gaps = gaps?;
    let closing = gaps.last_mut()?;
    if !closing.has_line_break && !closing.has_comma && !nodes.is_empty() {
        // As in `["a" /* why */]`.
        closing.tail = std::mem::take(&mut closing.lead);
    }

    let mut is_kept = vec![false; nodes.len()];
    let mut old_place = |value: &&str| {
        let at = (0..nodes.len()).find(|at| !is_kept[*at] && values[*at] == *value)?;
        is_kept[at] = true;
        Some(at)
    };
    let places: Vec<_> = wanted.iter().map(&mut old_place).collect();
    // The loose comments above items that go move down to the next one that stays.
    let loose_above = |at: usize| -> String {
        let first = is_kept[..at].iter().rposition(|is_kept| *is_kept).map_or(0, |kept| kept + 1);
        gaps[first..=at].iter().map(|gap| gap.loose.as_str()).collect()
    };
    let item = |(value, place): (&&str, Option<usize>)| match place {
        Some(at) => Item {
            loose: loose_above(at),
            lead: &gaps[at].lead,
            literal: text[nodes[at].span.clone()].to_owned(),
            tail: &gaps[at + 1].tail,
        },
        None => Item { loose: String::new(), lead: "", literal: quote(value), tail: "" },
    };
    let items: Vec<_> = wanted.iter().zip(places).map(item).collect();
    let inside = match gaps.iter().any(|gap| gap.has_line_break) {
        true => on_many_lines(&items, &gaps, &loose_above(nodes.len())),
        false => on_one_line(&items, &gaps[nodes.len()]),
    };
    Some(format!("{}[{inside}]{}", &text[..list.span.start], &text[list.span.end..]))
}

/// Whether at least half of the old text stands at the ends of the new one, so that its comments still hold.
fn is_a_correction(old: &str, new: &str) -> bool {
    let start = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let end = old.chars().rev().zip(new.chars().rev()).take_while(|(old, new)| old == new).count();
    2 * (start + end) >= old.chars().count().max(1)
}

fn on_one_line(items: &[Item], closing: &Gap) -> String {
    let written = |item: &Item| format!("{}{}{}", item.lead.trim_start(), item.literal, item.tail.trim_end());
    items.iter().map(written).collect::<Vec<_>>().join(", ") + closing.lead.trim_end()
}

/// One item to a line. There is one gap more than there were items.
fn on_many_lines(items: &[Item], gaps: &[Gap], last_comments: &str) -> String {
    fn indentation(gap: &Gap) -> &str {
        &gap.lead[..gap.lead.len() - gap.lead.trim_start_matches([' ', '\t']).len()]
    }
    let (closing, before_items) = (&gaps[gaps.len() - 1], &gaps[..gaps.len() - 1]);
    let indent = match before_items.iter().find(|gap| gap.has_line_break) {
        Some(gap) => indentation(gap).to_owned(),
        None => format!("{}  ", closing.lead.rsplit('\n').next().filter(|end| end.trim().is_empty()).unwrap_or("")),
    };
    let mut text = format!("{}\n", gaps[0].tail);
    for (at, Item { loose, lead, literal, tail }) in items.iter().enumerate() {
        let comma = if at + 1 < items.len() || closing.has_comma { "," } else { "" };
        text += &format!("{loose}{indent}{}{literal}{comma}{}\n", lead.trim_start(), tail.trim_end());
    }
    text + last_comments + &closing.lead
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Node {
        if text.starts_with('{') { Node::from_json("f", text) } else { Node::from_toml("f", text) }.expect(text)
    }

    fn edited(text: &str, wanted: &[&str]) -> String {
        replace_items(text, parse(text).get("k").unwrap(), wanted, |item| format!("{item:?}")).unwrap()
    }

    #[test]
    fn comments_go_and_stay_with_their_items() {
        let toml = "k = [ # all\n  # above a\n  'a', # a, first\n  # 'old',\n\n  # above b\n  'b#', # b\n  'c', # c\n  # end\n] # after\n";
        let json = "{\"k\": [\n\t\"a\", // a\n\t/* b,\n\n too */\n\t\"b\" // b\n]}";
        let cases: [(&str, &[&str], &str); 12] = [
            ("k = [\n  'rm', # why\n]", &["rm -r"], "k = [\n  \"rm -r\", # why\n]"),
            ("k = [\n  'rm', # why\n]", &["curl"], "k = [\n  \"curl\",\n]"),
            (toml, &["a", "b#", "c"], toml),
            (
                toml,
                &["a", "c"],
                "k = [ # all\n  # above a\n  'a', # a, first\n  # 'old',\n\n  'c', # c\n  # end\n] # after\n",
            ),
            (toml, &["c", "d"], "k = [ # all\n  # 'old',\n\n  'c', # c\n  \"d\",\n  # end\n] # after\n"),
            (toml, &[], "k = [ # all\n  # 'old',\n\n  # end\n] # after\n"),
            (json, &["a"], "{\"k\": [\n\t\"a\" // a\n]}"),
            (json, &["b", "a"], "{\"k\": [\n\t/* b,\n\n too */\n\t\"b\", // b\n\t\"a\" // a\n]}"),
            ("k = ['a', 'b'] # both", &["b", "c"], "k = ['b', \"c\"] # both"),
            ("k = ['a', # a\n  'b'] # all", &["a"], "k = [\n  'a' # a\n] # all"),
            ("k = [\n  # none\n]", &["a"], "k = [\n  \"a\"\n  # none\n]"),
            (r#"{"k": [/* a */ "a", "b" /* b */]}"#, &["b", "c"], r#"{"k": ["b" /* b */, "c"]}"#),
        ];
        for (text, wanted, expected) in cases {
            assert_eq!(edited(text, wanted), expected, "{text} to {wanted:?}");
        }
    }

    #[test]
    fn any_layout_gives_the_wanted_items_each_with_its_comments() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut text, mark, end) =
                if random.bool() { ("k = [".to_owned(), "#", "]") } else { ("{\"k\": [".to_owned(), "//", "]}") };
            let count = random.usize(..5);
            for at in 0..count {
                let lead = [String::new(), " ".into(), "\n\t".into(), format!("\n  {mark} above, [{at}]\n  ")];
                let tail = [String::new(), "\n\n".into(), format!(" {mark} after, \"{at}\"\n")];
                let comma = if at + 1 < count || random.bool() { "," } else { "" };
                text += &format!("{}\"#//{at}\"{comma}{}", lead[random.usize(..4)], tail[random.usize(..3)]);
            }
            text += end;
            let mut kept: Vec<_> = (0..count + 2).filter(|_| random.bool()).collect();
            random.shuffle(&mut kept);
            let wanted: Vec<_> =
                kept.iter().map(|at| if *at < count { format!("#//{at}") } else { format!("new{at}") }).collect();
            let new = edited(&text, &wanted.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(parse(&new).to_json()["k"], serde_json::json!(wanted), "{text}");
            let squeezed: String = new.chars().filter(|c| !c.is_whitespace() && *c != ',').collect();
            for at in 0..count {
                let beside = [
                    (format!("above, [{at}]"), format!("above[{at}]\"#//{at}\"")),
                    (format!("after, \"{at}\""), format!("\"#//{at}\"{mark}after\"{at}\"")),
                ];
                for (comment, in_place) in beside {
                    let stays = text.contains(&comment) && kept.contains(&at);
                    assert_eq!([new.contains(&comment), squeezed.contains(&in_place)], [stays; 2], "{text}\n{new}");
                }
            }
        }
    }
}
