//! One row of a language's table: which nodes are symbols, and where their parts are.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{Language, c_family, listed};

/// `Symbol::kind`, the same for all languages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Import,
    /// A list of names that are declared elsewhere in the file.
    Export,
    /// Also a namespace or a package.
    Module,
    /// Also a struct, a record or a union.
    Class,
    /// Also a trait.
    Interface,
    Enum,
    /// An alias.
    Type,
    Impl,
    Function,
    Method,
    Macro,
    /// Also a constant.
    Variable,
    /// Also a property, or a member of an enum.
    Field,
    Test,
    /// Code handed to a call or a macro, such as a route or a group of tests.
    Block,
    Heading,
    Key,
    /// Lines of C or C++ that the grammar could not follow.
    Unparsed,
}

impl Kind {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_ascii_lowercase()
    }

    pub(crate) fn has_members(self) -> bool {
        matches!(self, Self::Class | Self::Interface | Self::Enum | Self::Type | Self::Impl)
    }
}

/// The parts are given as paths, which [`find`] explains.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub nodes: &'static str,
    pub kind: Kind,
    pub name: &'static str,
    /// The type that a method is declared for, where that is neither around it nor in its name.
    pub owner: &'static str,
    /// Where the signature ends.
    pub body: &'static str,
    /// Where the symbols in it are.
    pub inside: &'static str,
    conditions: [Condition; 2],
}

#[derive(Clone, Copy)]
enum Condition {
    Always,
    Has(&'static str),
    Is(&'static str, &'static str),
    Says(&'static str, &'static str),
}

pub(super) const fn rule(kind: Kind, nodes: &'static str) -> Rule {
    let is_open = matches!(kind, Kind::Module | Kind::Class | Kind::Interface | Kind::Enum | Kind::Impl);
    let inside = if is_open { "body" } else { "" };
    Rule { nodes, kind, name: "name", owner: "", body: "body", inside, conditions: [Condition::Always; 2] }
}

impl Rule {
    pub(super) const fn name(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(super) const fn owner(self, owner: &'static str) -> Self {
        Self { owner, ..self }
    }

    pub(super) const fn body(self, body: &'static str) -> Self {
        Self { body, ..self }
    }

    pub(super) const fn inside(self, inside: &'static str) -> Self {
        Self { inside, ..self }
    }

    /// Matches only if it has this body.
    pub(super) const fn with_body(self, body: &'static str) -> Self {
        self.body(body).if_has(body)
    }

    /// Matches only if it has this body, and lists what is in it.
    pub(super) const fn around(self, body: &'static str) -> Self {
        self.with_body(body).inside(body)
    }

    pub(super) const fn if_has(self, path: &'static str) -> Self {
        self.and(Condition::Has(path))
    }

    pub(super) const fn if_is(self, path: &'static str, nodes: &'static str) -> Self {
        self.and(Condition::Is(path, nodes))
    }

    pub(super) const fn if_says(self, path: &'static str, words: &'static str) -> Self {
        self.and(Condition::Says(path, words))
    }

    const fn and(self, condition: Condition) -> Self {
        assert!(matches!(self.conditions[0], Condition::Always), "a rule takes at most two conditions");
        Self { conditions: [self.conditions[1], condition], ..self }
    }

    fn matches(&self, node: Node, text: &str) -> bool {
        self.conditions.iter().all(|condition| match *condition {
            Condition::Always => true,
            Condition::Has(path) => find(node, path).is_some(),
            Condition::Is(path, nodes) => find(node, path).is_some_and(|part| listed(nodes, part.kind())),
            Condition::Says(path, words) => {
                find(node, path).and_then(|part| text.get(part.byte_range())).is_some_and(|word| listed(words, word))
            }
        })
    }
}

/// A language's rules by node kind.
pub(crate) struct Rules(HashMap<&'static str, Vec<&'static Rule>>);

impl Rules {
    pub(crate) fn of(language: &Language) -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        for rule in language.rules {
            rule.nodes.split_ascii_whitespace().for_each(|node| rules.entry(node).or_default().push(rule));
        }
        Self(rules)
    }

    /// Without the nodes that can never be of this kind.
    pub(crate) fn of_kind(language: &Language, kind: Kind) -> Self {
        let Self(mut rules) = Self::of(language);
        rules.retain(|_, rules| rules.iter().any(|rule| rule.kind == kind));
        Self(rules)
    }

    pub(crate) fn matching(&self, node: Node, text: &str) -> Option<&'static Rule> {
        self.0.get(node.kind())?.iter().copied().find(|rule| node.is_named() && rule.matches(node, text))
    }
}

/// The node at the first of `paths` that leads anywhere. Each step of `a/b` is a field or else the
/// kind of a child; `.` stays, `*` and `$` are the first and last named child, and `@` steps
/// follow C's declarators.
pub(crate) fn find<'tree>(node: Node<'tree>, paths: &str) -> Option<Node<'tree>> {
    let step = |node: Node<'tree>, step: &str| match step {
        "." => Some(node),
        "*" => node.named_child(0),
        "$" => node.named_children(&mut node.walk()).last(),
        "@declared" => c_family::declarators(node).last(),
        "@prototype" => c_family::prototype(node),
        _ => node.child_by_field_name(step).or_else(|| node.children(&mut node.walk()).find(|it| it.kind() == step)),
    };
    paths.split_ascii_whitespace().find_map(|path| path.split('/').try_fold(node, step))
}
