//! The one walker, which reads a tree by its language's table. It keeps its own stack, as a file
//! may nest more deeply than a thread's stack allows.

use std::rc::Rc;

use pando_base::text;
use pando_plugin::Symbol;
use tree_sitter::{Node, Tree};

use super::signature;
use crate::language::{Kind, Language, Rule, Rules, find, listed};

/// Deeper declarations are listed with this depth.
const DEEPEST: u32 = 32;

pub(crate) struct Declaration {
    pub symbol: Symbol,
    pub kind: Kind,
    /// The byte after its name.
    pub name_end: usize,
}

/// What a node inherits from those around it.
#[derive(Clone, Default)]
struct Place {
    depth: u32,
    parent: Option<Kind>,
    /// The words of the wrappers that it is in.
    lead: Rc<str>,
    follows_test_mark: bool,
    /// In a function with errors, which may have swallowed the definitions after it: its column.
    suspect_column: Option<usize>,
}

struct Walk<'a> {
    language: &'a Language,
    rules: Rules,
    text: &'a str,
    pending: Vec<(Node<'a>, Place)>,
    found: Vec<Declaration>,
}

pub(crate) fn declarations(language: &Language, tree: &Tree, text: &str) -> Vec<Declaration> {
    let pending = vec![(tree.root_node(), Place::default())];
    let mut walk = Walk { language, rules: Rules::of(language), text, pending, found: Vec::new() };
    while let Some((node, place)) = walk.pending.pop() {
        walk.visit(node, place);
    }
    walk.found
}

impl<'a> Walk<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn visit(&mut self, node: Node<'a>, place: Place) {
        let rule = self.rules.matching(node, self.text);
        if let Some(column) = place.suspect_column {
            let is_definition = |rule: &&Rule| rule.kind == Kind::Function || rule.kind.has_members();
            return match rule.filter(is_definition).filter(|_| node.start_position().column <= column) {
                Some(rule) => self.declare(node, rule, Place { suspect_column: None, ..place }),
                None => self.search(node, place),
            };
        }
        // Of a value, only the functions and classes in it are worth a line.
        let is_noise = |rule: &Rule| {
            place.parent == Some(Kind::Variable)
                && matches!(rule.kind, Kind::Block | Kind::Import)
                && rule.inside.is_empty()
        };
        match rule {
            Some(rule) if !is_noise(rule) => self.declare(node, rule, place),
            _ if node.is_error() => self.report_error(node, place),
            _ if listed(self.language.wrappers, node.kind()) => self.unwrap(node, place),
            _ if listed(self.language.opaque, node.kind()) => {}
            _ => self.search(node, Place { lead: Rc::default(), ..place }),
        }
    }

    fn search(&mut self, node: Node<'a>, mut place: Place) {
        let first = self.pending.len();
        for child in node.named_children(&mut node.walk()).filter(|child| child.child_count() > 0) {
            self.pending.push((child, place.clone()));
            if listed(self.language.annotations, child.kind()) {
                place.follows_test_mark |= self.has_test_mark(self.source(child));
            } else if !child.is_extra() {
                place.follows_test_mark = false;
            }
        }
        self.pending[first..].reverse();
    }

    fn has_test_mark(&self, source: &str) -> bool {
        self.language.test_marks.split_ascii_whitespace().any(|mark| source.contains(mark))
    }

    fn unwrap(&mut self, node: Node<'a>, place: Place) {
        let is_wrapped = |child: &Node| {
            listed(self.language.wrappers, child.kind()) || self.rules.matching(*child, self.text).is_some()
        };
        let end = node.named_children(&mut node.walk()).find(is_wrapped).unwrap_or(node).start_byte();
        let words = signature::before(end, node, self.language, self.text);
        let lead = format!("{} {}", place.lead, words.trim_end_matches('('));
        self.search(node, Place { lead: text::head(lead.trim(), 400).into(), ..place });
    }

    /// A stray word costs nothing, but whole lines must not vanish without a sign.
    fn report_error(&mut self, node: Node<'a>, place: Place) {
        let (line, end_line) = lines(node);
        let before = self.text.get(node.start_byte() - node.start_position().column..node.start_byte());
        if end_line > line || before.is_some_and(|before| before.trim_start().is_empty()) {
            let (kind, signature) = (Kind::Unparsed, self.first_line(node));
            let symbol =
                Symbol { kind: kind.name(), name: String::new(), signature, line, end_line, depth: place.depth };
            self.found.push(Declaration { symbol, kind, name_end: 0 });
        }
        self.search(node, place);
    }

    fn first_line(&self, node: Node) -> String {
        signature::folded(&text::brief(self.source(node), 80))
    }

    fn declare(&mut self, node: Node<'a>, rule: &Rule, place: Place) {
        let name_node = find(node, rule.name);
        let mut name = name_node.map(|name| signature::name(self.source(name))).unwrap_or_default();
        let body = find(node, rule.body);
        let head =
            signature::before(body.map_or(node.end_byte(), |body| body.start_byte()), node, self.language, self.text);
        let mut signature = format!("{} {}", place.lead, signature::trimmed(&head)).trim().to_owned();
        let is_named_last = name_node.zip(body).is_some_and(|(name, body)| name.start_byte() >= body.end_byte());
        if rule.kind == Kind::Unparsed {
            signature = self.first_line(node);
        } else if is_named_last {
            signature = format!("{signature} {{…}} {name}");
        }
        if let Some(owner) = find(node, rule.owner) {
            name = format!("{}.{name}", self.source(owner).split(['[', '\n']).next().unwrap_or_default());
        }
        let is_member = place.parent.is_some_and(Kind::has_members);
        let kind = match rule.kind {
            Kind::Function if place.follows_test_mark || self.has_test_mark(&signature) => Kind::Test,
            Kind::Function if is_member => Kind::Method,
            Kind::Variable if is_member => Kind::Field,
            kind => kind,
        };
        let (mut line, end_line) = lines(node);
        // Annotations may come first, but a declaration is looked for on the line of its name.
        let is_statement = matches!(rule.kind, Kind::Import | Kind::Block | Kind::Test);
        if let Some(name) = name_node.filter(|_| !is_named_last && !is_statement) {
            line = lines(name).0.min(end_line);
        }
        let is_shown_whole = kind == Kind::Key && line == end_line && !signature.ends_with('…');
        let symbol = Symbol { kind: kind.name(), name, signature, line, end_line, depth: place.depth };
        self.found.push(Declaration { symbol, kind, name_end: name_node.map_or(0, |name| name.end_byte()) });

        if let Some(inside) = find(node, rule.inside).filter(|_| place.depth < self.language.deepest && !is_shown_whole)
        {
            let place = Place { depth: DEEPEST.min(place.depth + 1), parent: Some(kind), ..Place::default() };
            // A value may itself be a symbol; a body only holds them.
            if rule.kind == Kind::Variable { self.pending.push((inside, place)) } else { self.search(inside, place) }
        } else if self.language.has_preprocessor && node.has_error() {
            self.search(
                node,
                Place { suspect_column: Some(node.start_position().column), lead: Rc::default(), ..place },
            );
        }
    }
}

/// The first and last line. Some nodes take in the line end after them.
fn lines(node: Node) -> (u32, u32) {
    let (start, end) = (node.start_position(), node.end_position());
    let line = start.row as u32 + 1;
    (line, line.max(end.row as u32 + u32::from(end.column > 0)))
}
