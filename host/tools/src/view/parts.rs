//! Finds the parts of a file that a target names: ranges, definitions, tests, or the block at some words.

use std::ops::Range;

use pando_base::text;
use pando_plugin::Symbol;
use pando_shorten::read::Excerpt;

/// A longer definition is cut after `KEPT_OF_A_LONG_BODY` lines.
const LONGEST_BODY: usize = 300;
const KEPT_OF_A_LONG_BODY: usize = 80;
/// For a line that is in no definition, or in a longer one.
const LONGEST_AROUND_A_LINE: usize = 120;
const NEAR_A_LINE: usize = 15;
const MOST_MATCHES: usize = 6;
const MOST_SELECTORS: usize = 200;

struct Finder<'a> {
    lines: Vec<&'a str>,
    outline: &'a [Symbol],
}

/// In the file's order and without overlaps, with a note on each selector that found nothing, or too much.
pub(super) fn find(text: &str, outline: &[Symbol], selectors: &[String]) -> (Vec<Excerpt>, Vec<String>) {
    let finder = Finder { lines: text.lines().collect(), outline };
    let (mut found, mut notes) = (Vec::new(), Vec::new());
    // A test's name may have commas of its own.
    let split = |all: &'_ String| -> Vec<String> {
        let is_one = all.contains(' ') && finder.lines.iter().any(|line| line.contains(unquoted(all)));
        if is_one { vec![all.clone()] } else { all.split(',').map(str::to_owned).collect() }
    };
    for selector in selectors.iter().flat_map(split).take(MOST_SELECTORS) {
        match finder.select(unquoted(&selector), &mut notes) {
            Ok(mut excerpts) => {
                let more: Vec<_> =
                    excerpts.iter().skip(MOST_MATCHES).take(30).map(|it| (it.lines.start + 1).to_string()).collect();
                notes.extend((!more.is_empty()).then(|| format!("{selector} is also at lines {}", more.join(", "))));
                excerpts.truncate(MOST_MATCHES);
                found.extend(excerpts);
            }
            Err(note) => notes.push(note),
        }
    }
    found.sort_by_key(|excerpt| excerpt.lines.start);
    let mut joined = Vec::<Excerpt>::new();
    for next in found {
        let is_gap = |last: &Excerpt| {
            finder.lines[last.lines.end.min(next.lines.start)..next.lines.start]
                .iter()
                .any(|line| !line.trim().is_empty())
        };
        match joined.last_mut().filter(|last| !is_gap(last)) {
            Some(last) => {
                last.lines.end = last.lines.end.max(next.lines.end);
                last.left_out = last.left_out.take().or(next.left_out);
            }
            None => joined.push(next),
        }
    }
    (joined, notes)
}

fn unquoted(selector: &str) -> &str {
    selector.trim().trim_matches(['"', '\''])
}

/// The parts of a name such as `Cart.total`.
fn path_of(name: &str) -> Vec<&str> {
    name.split(['.', ':', '/', '#']).filter(|part| !part.is_empty()).collect()
}

impl Finder<'_> {
    fn select(&self, selector: &str, notes: &mut Vec<String>) -> Result<Vec<Excerpt>, String> {
        let (total, number) = (self.lines.len(), |digits: &str| digits.trim_start_matches('L').parse::<usize>().ok());
        let range = selector.split_once(['-', ':']).and_then(|(first, last)| {
            Some((number(first)?, if matches!(last, "" | "$" | "end") { total } else { number(last)? }))
        });
        let whole = |lines| vec![Excerpt { lines, left_out: None }];
        match (range, number(selector)) {
            (Some((first, last)), _) if first <= last.min(total) => Ok(whole(first.max(1) - 1..last.min(total))),
            (_, Some(line)) if (1..=total).contains(&line) => Ok(whole(self.around(line - 1))),
            (None, None) => self.named(selector, notes),
            _ => Err(format!("{selector} is not in its {}", text::plural(total, "line"))),
        }
    }

    fn around(&self, line: usize) -> Range<usize> {
        let holders =
            self.outline.iter().filter(|symbol| !matches!(symbol.kind.as_str(), "variable" | "field" | "import"));
        let innermost = holders.map(|symbol| self.span(symbol)).rfind(|span| span.contains(&line));
        innermost
            .filter(|span| span.len() <= LONGEST_AROUND_A_LINE)
            .unwrap_or(line.saturating_sub(NEAR_A_LINE)..(line + NEAR_A_LINE + 1).min(self.lines.len()))
    }

    fn named(&self, selector: &str, notes: &mut Vec<String>) -> Result<Vec<Excerpt>, String> {
        // As pytest names a case of a test.
        let name = selector.split_once('[').map_or(selector, |(name, _)| name).trim_end_matches("()");
        let path = path_of(name);
        let definitions = || self.outline.iter().enumerate().filter(|(_, symbol)| symbol.kind != "import");
        // An owner that nothing matches may be a module. Among equals, the very name comes first.
        let rank = |at: usize, symbol: &Symbol| {
            let matches = if symbol.name == selector { vec![true; path.len()] } else { self.matches(at, &path)? };
            Some((matches, symbol.name == name || symbol.name == selector))
        };
        let ranked: Vec<_> = definitions().filter_map(|(at, symbol)| Some((rank(at, symbol)?, symbol))).collect();
        let best = ranked.iter().map(|(rank, _)| rank).max();
        let chosen = ranked.iter().filter(|(rank, _)| Some(rank) == best);
        let mut spans: Vec<_> = chosen.map(|(_, symbol)| self.span(symbol)).collect();
        // Unless told, the model would take another class's method for this one's.
        if let (Some([_, false, ..]), [.., owner, name]) = (best.map(|(matches, _)| &matches[..]), &path[..])
            && definitions().any(|(_, symbol)| symbol.name == *owner && symbol.kind == "class")
        {
            notes.push(format!("{owner} has no {name} of its own here; these are others of that name"));
        }
        if spans.is_empty() && !selector.is_empty() {
            for line in
                (0..self.lines.len()).filter(|line| self.lines[*line].contains(selector)).take(10 * MOST_MATCHES)
            {
                spans.extend(spans.last().is_none_or(|last| !last.contains(&line)).then(|| self.block(line)));
            }
        }
        if spans.is_empty() {
            let near =
                text::nearest(path.last().unwrap_or(&name), definitions().map(|(_, symbol)| symbol.name.as_str()));
            let advice = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            return Err(format!("nothing is named {}{advice}", text::brief(selector, 100)));
        }
        Ok(spans.into_iter().map(|span| self.body(span)).collect())
    }

    /// Which names of the path, from the last to the first, are the symbol's or its owners'. `None` if the last is not.
    fn matches(&self, at: usize, path: &[&str]) -> Option<Vec<bool>> {
        // A method that is defined outside its type, as in Go, has the type in its name. A title is no path.
        let symbol = &self.outline[at];
        let own = path_of(&symbol.name);
        if own.last()? != path.last()? || own.len() > 1 && symbol.name.contains(' ') {
            return None;
        }
        let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
        // As in `Cart.prototype.add = function add()`. A type elsewhere in the signature owns nothing.
        let mut paths = symbol.signature.split(|c| !is_in_a_word(c) && c != '.' && c != ':').map(path_of);
        let declared = paths.find(|path| path.last() == own.last()).unwrap_or_default();
        let holds = |other: &&Symbol| other.depth < symbol.depth && other.end_line >= symbol.end_line;
        let is_held_by = |owner: &str| {
            let mut names = self.outline[..at].iter().filter(holds).chain([symbol]).map(|it| &it.name);
            names.any(|name| name == owner || name.split(|c| !is_in_a_word(c)).any(|word| word == owner))
        };
        Some(path.iter().rev().map(|part| own.contains(part) || declared.contains(part) || is_held_by(part)).collect())
    }

    /// With the decorators and comments above it.
    fn span(&self, symbol: &Symbol) -> Range<usize> {
        let end = (symbol.end_line as usize).min(self.lines.len());
        let first = (symbol.line as usize).saturating_sub(1).min(end);
        let belongs =
            |line: &&&str| ["@", "#[", "///", "/**", "* ", "*/"].iter().any(|mark| line.trim_start().starts_with(mark));
        first - self.lines[..first].iter().rev().take_while(belongs).count()..end
    }

    /// A line with those that are indented below it, and the one that closes them.
    fn block(&self, first: usize) -> Range<usize> {
        let depth = |line: &str| line.len() - line.trim_start().len();
        let is_inside = |line: &&&str| line.trim().is_empty() || depth(line) > depth(self.lines[first]);
        let end = first + 1 + self.lines[first + 1..].iter().take_while(is_inside).count();
        let closes = self
            .lines
            .get(end)
            .is_some_and(|line| line.trim_start().starts_with(['}', ')', ']']) || line.trim() == "end");
        first..end + usize::from(closes)
    }

    fn body(&self, span: Range<usize>) -> Excerpt {
        if span.len() <= LONGEST_BODY {
            return Excerpt { lines: span, left_out: None };
        }
        let cut = span.start + KEPT_OF_A_LONG_BODY;
        let inside = || {
            self.outline.iter().filter(|symbol| {
                symbol.line as usize > span.start + 1 && (cut + 1..=span.end).contains(&(symbol.end_line as usize))
            })
        };
        let inside = || inside().filter(|symbol| self.span(symbol) != span);
        let depth = inside().map(|symbol| symbol.depth).min();
        let members = inside()
            .filter(|symbol| Some(symbol.depth) == depth)
            .map(|symbol| format!("{} {}", symbol.name, symbol.line));
        let members = text::brief(&members.collect::<Vec<_>>().join(", "), 4000);
        let listed = if members.is_empty() { members } else { format!(": {members}") };
        Excerpt { lines: span.start..cut, left_out: Some(format!("lines {}-{} cut{listed}", cut + 1, span.end)) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(18), ..ProptestConfig::default() })]

        #[test]
        fn excerpts_are_in_the_file_in_order_and_apart(text in "( {0,2}[ab}]{0,2}\n){0,12}", selector in "([0-9]{1,2}|[ab,:-]){0,8}", line in 0..15u32, end_line in 0..15u32) {
            let outline = [Symbol { name: "a".into(), line, end_line, ..Symbol::default() }];
            let (excerpts, notes) = find(&text, &outline, &[selector]);
            prop_assert!(!excerpts.is_empty() || !notes.is_empty());
            prop_assert!(excerpts.iter().all(|it| it.lines.start <= it.lines.end && it.lines.end <= text.lines().count()));
            prop_assert!(excerpts.windows(2).all(|pair| pair[0].lines.end < pair[1].lines.start));
        }
    }
}
