//! Puts the code graph's rows into words. Rows of files that the read gate refuses are left out first.

use std::collections::HashMap;
use std::sync::Arc;

use pando_base::text::{self, plural};
use pando_base::{Result, hash};

use super::{CodeGraph, Definition, Dependent, Place, Reference};
use crate::Gate;

const MOST_RESULTS: usize = 500;
const MOST_DEFINITIONS: usize = 30;
const MOST_BODIES: usize = 5;
const MOST_BODY_LINES: usize = 200;
const LONGEST_BODY_LINE: usize = 400;
const LONGEST_SIGNATURE: usize = 160;
const GUESSES: &str = " `?` marks a guess by name.";

/// Answers for a model or a person, with paths from the project's root.
pub struct Answers<'a> {
    graph: Arc<dyn CodeGraph>,
    gate: &'a Gate,
}

pub struct Answer {
    pub text: String,
    /// The file of its first row, if it is a list of definitions.
    pub first_file: Option<String>,
}

impl From<String> for Answer {
    /// Names and code come from files, and may hold escape codes.
    fn from(words: String) -> Self {
        Self { text: text::inert(&words), first_file: None }
    }
}

impl<'a> Answers<'a> {
    pub fn new(graph: Arc<dyn CodeGraph>, gate: &'a Gate) -> Self {
        Self { graph, gate }
    }

    pub fn search(&self, query: &str, limit: usize) -> Result<Answer> {
        let limit = limit.clamp(1, MOST_RESULTS);
        let matches = self.graph.search(query, limit)?;
        let given = matches.best.len();
        let found = self.allowed(matches.best, |it| &it.place.path);
        if found.is_empty() {
            let advice = "No symbol matches. The index holds names, signatures and paths; grep finds other text.";
            return Ok(advice.to_owned().into());
        }
        let total = matches.total.max(given) - (given - found.len());
        Ok(Answer {
            first_file: first_file(&found),
            ..listing(found.iter().map(|it| self.heading(it)), total, limit).into()
        })
    }

    pub fn find_symbol(&self, name: &str, path: Option<&str>, include_body: bool) -> Result<Answer> {
        let found = self.allowed(self.graph.definitions(name, path)?, |it| &it.place.path);
        if found.is_empty() {
            return Ok(not_found(name, path));
        }
        let rows = found.iter().enumerate().map(|(at, it)| match include_body && at < MOST_BODIES {
            true => format!("{}\n{}", self.heading(it), self.body(it)),
            false => self.heading(it),
        });
        Ok(Answer { first_file: first_file(&found), ..listing(rows, found.len(), MOST_DEFINITIONS).into() })
    }

    /// Where a name is defined.
    pub fn places_of(&self, name: &str) -> Result<Vec<Place>> {
        Ok(self
            .allowed(self.graph.definitions(name, None)?, |it| &it.place.path)
            .into_iter()
            .map(|it| it.place)
            .collect())
    }

    pub fn references(&self, name: &str, limit: usize) -> Result<Answer> {
        let references = self.graph.references(name)?;
        let targets = self.allowed(references.targets, |it| &it.place.path);
        let uses = self.allowed(references.uses, |it| &it.place.path);
        if targets.is_empty() && uses.is_empty() {
            return Ok(not_found(name, None));
        }
        let mut texts = HashMap::new();
        let rows = uses.iter().map(|it| {
            let text = texts.entry(&it.place.path).or_insert_with(|| self.indexed_text(&it.place));
            let code = text.as_ref().and_then(|text| text.lines().nth((it.place.line as usize).saturating_sub(1)));
            let code = text::brief(code.unwrap_or("(changed since it was indexed)"), 120);
            self.with_caveat(&it.place, format!("{}: {code}", location(it)))
        });
        let rows = listing(rows, uses.len(), limit.clamp(1, MOST_RESULTS));
        let note = if uses.iter().any(|it| it.is_guess) { GUESSES } else { "" };
        let answer = format!("{} to {}.{note}\n{rows}", plural(uses.len(), "reference"), described(name, &targets));
        Ok(answer.trim_end().to_owned().into())
    }

    /// Tests are listed apart from other users.
    pub fn impact(&self, name: &str, depth: usize, limit: usize) -> Result<Answer> {
        let impact = self.graph.impact(name, depth)?;
        let targets = self.allowed(impact.targets, |it| &it.place.path);
        let dependents = self.allowed(impact.dependents, |it| &it.reference.place.path);
        if targets.is_empty() {
            return Ok(not_found(name, None));
        }
        let note = if dependents.iter().any(|it| it.reference.is_guess) { GUESSES } else { "" };
        let mut lines = vec![format!("Impact of {}.{note}", described(name, &targets))];
        let (tests, code): (Vec<_>, Vec<_>) = dependents.into_iter().partition(|it| it.reference.is_test);
        // Neither list may crowd out the other.
        let limit = limit.clamp(1, MOST_RESULTS);
        let code_limit = code.len().min(limit - tests.len().min(limit / 3));
        for (title, list, limit) in [("Users", &code, code_limit), ("Tests", &tests, limit - code_limit)] {
            lines.push(match list.len() {
                0 => format!("{title}: none found"),
                count => format!("{title} ({count}):\n{}", listing(list.iter().map(dependency), count, limit)),
            });
        }
        if !impact.is_complete {
            lines.push("Not all of these were followed to their own users.".to_owned());
        }
        Ok(lines.join("\n").into())
    }

    /// Each as its path, with the reason in brackets.
    pub fn related_files(&self, path: &str, limit: usize) -> Result<Vec<String>> {
        let related = self.graph.related_files(path)?.into_iter().filter(|it| self.allows(&it.path));
        Ok(related.take(limit).map(|it| text::inert(&format!("{} ({})", it.path, it.reason))).collect())
    }

    fn allows(&self, path: &str) -> bool {
        self.gate.check(&self.gate.project_root().join(path)).is_ok()
    }

    fn allowed<T>(&self, mut rows: Vec<T>, path_of: impl Fn(&T) -> &String) -> Vec<T> {
        rows.retain(|row| self.allows(path_of(row)));
        rows
    }

    /// The text of a file, if it is still the one whose line numbers are stored.
    fn indexed_text(&self, place: &Place) -> Option<String> {
        let (bytes, decoded) = self.gate.read_saved(&self.gate.project_root().join(&place.path)).ok()?;
        (hash(&bytes) == place.file_hash).then(|| self.gate.redact(&decoded.text))
    }

    /// `quote` is from the file at `place`. It gets a note if its characters may have been decoded wrongly.
    fn with_caveat(&self, place: &Place, quote: String) -> String {
        let caveat = || self.gate.read_saved(&self.gate.project_root().join(&place.path)).ok()?.1.caveat();
        match (!quote.is_ascii()).then(caveat).flatten() {
            Some(caveat) => format!("{quote} [{caveat}]"),
            None => quote,
        }
    }

    /// `path:line-line signature (in Owner)`.
    fn heading(&self, symbol: &Definition) -> String {
        let Place { path, line, .. } = &symbol.place;
        let end = if symbol.end_line > *line { format!("-{}", symbol.end_line) } else { String::new() };
        let owner =
            symbol.parent.as_ref().map(|parent| format!(" (in {})", text::brief(parent, 60))).unwrap_or_default();
        let signature = text::brief(&self.gate.redact(&symbol.signature), LONGEST_SIGNATURE);
        self.with_caveat(&symbol.place, format!("{path}:{line}{end} {signature}{owner}"))
    }

    fn body(&self, symbol: &Definition) -> String {
        let Some(text) = self.indexed_text(&symbol.place) else {
            return "(the file has changed since it was indexed; read it instead)".to_owned();
        };
        let lines: Vec<_> = text.lines().take(symbol.end_line as usize).collect();
        let (above, _) = lines.split_at((symbol.place.line as usize).saturating_sub(1).min(lines.len()));
        let is_annotation = |line: &&&str| ["@", "#[", "template"].iter().any(|it| line.trim_start().starts_with(it));
        let first = above.len() - above.iter().rev().take_while(is_annotation).count();
        let shown = lines[first..].iter().take(MOST_BODY_LINES).map(|line| match text::head(line, LONGEST_BODY_LINE) {
            start if start.len() < line.len() => format!("{start}…"),
            whole => whole.to_owned(),
        });
        let mut body: Vec<_> = shown.collect();
        if first + body.len() < lines.len() {
            body.push(format!("… lines {}-{} not shown", first + body.len() + 1, lines.len()));
        }
        self.with_caveat(&symbol.place, body.join("\n"))
    }
}

fn first_file(found: &[Definition]) -> Option<String> {
    found.first().map(|it| it.place.path.clone())
}

fn location(reference: &Reference) -> String {
    let user = reference.user.as_ref().map(|user| format!(" {}", text::brief(user, 80))).unwrap_or_default();
    format!("{}{}:{}{user}", if reference.is_guess { "? " } else { "" }, reference.place.path, reference.place.line)
}

fn dependency(dependent: &Dependent) -> String {
    let verb = if dependent.reference.is_call { "calls" } else { "uses" };
    let steps = if dependent.steps > 1 { format!(" (depth {})", dependent.steps) } else { String::new() };
    format!("{} {verb} {}{steps}", location(&dependent.reference), dependent.through)
}

fn described(name: &str, targets: &[Definition]) -> String {
    let mut places: Vec<_> = targets.iter().take(3).map(|it| format!("{}:{}", it.place.path, it.place.line)).collect();
    match targets.len() {
        0 => places.push("not defined in this project".to_owned()),
        count if count > places.len() => {
            places.push(format!("and {} more; narrow it as Class.name or file.name", count - places.len()))
        }
        _ => {}
    }
    format!("{} ({})", text::brief(name, 100), places.join(", "))
}

fn not_found(name: &str, path: Option<&str>) -> Answer {
    let place = path.map(|path| format!(" in {}", text::brief(path, 200))).unwrap_or_default();
    format!("No symbol `{}`{place}. Try a search.", text::brief(name, 100)).into()
}

/// The first `limit` of `total` lines, and how many more there are.
fn listing(lines: impl IntoIterator<Item = String>, total: usize, limit: usize) -> String {
    let mut lines: Vec<_> = lines.into_iter().take(limit).collect();
    if total > lines.len() {
        lines.push(format!("… {} more", total - lines.len()));
    }
    lines.join("\n")
}
