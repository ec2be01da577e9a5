//! Shell command lines.
//!
//! The grammar groups `a && b 2>&1 | c` differently from the shell, so its tree is read only for
//! the order of commands and operators, and a redirection goes to the command just before it.

use std::cell::Cell;

use pando_shell::{Body, Operator, Part, Script, Unparsed};
use tree_sitter::{Node, Parser};

const LONGEST_LINE: usize = 1 << 20;
const DEEPEST: usize = 300;

pub(crate) fn parse(line: &str) -> Result<Script, Unparsed> {
    if line.len() > LONGEST_LINE {
        return Err(Unparsed::PastLimits);
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Unparsed::Syntax)?;
    let tree = parser.parse(line, None).filter(|tree| !tree.root_node().has_error()).ok_or(Unparsed::Syntax)?;
    let failure = Cell::new(Unparsed::Syntax);
    Reader { line, depth: 0, failure: &failure }.script(tree.root_node()).ok_or_else(|| failure.get())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    line: &'a str,
    depth: usize,
    /// Why reading gave `None`.
    failure: &'a Cell<Unparsed>,
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

impl Reader<'_> {
    fn deeper(self) -> Option<Self> {
        if self.depth >= DEEPEST {
            self.failure.set(Unparsed::PastLimits);
            return None;
        }
        Some(Self { depth: self.depth + 1, ..self })
    }

    fn text(&self, node: Node) -> &str {
        self.line.get(node.byte_range()).unwrap_or_default()
    }

    fn script(self, node: Node) -> Option<Script> {
        let mut script = Script::new();
        self.read_children(node, &mut script)?;
        Some(script)
    }

    fn read_children(self, node: Node, script: &mut Script) -> Option<()> {
        children(node).into_iter().try_for_each(|child| self.deeper()?.read(child, script))
    }

    fn read(self, node: Node, script: &mut Script) -> Option<()> {
        let mut join = |operator| {
            if let Some(part) = script.last_mut() {
                part.then = operator;
            }
        };
        match node.kind() {
            "&&" => join(Operator::And),
            "||" => join(Operator::Or),
            "|" | "|&" => join(Operator::Pipe),
            "&" => join(Operator::Background),
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                script.push(self.command(node)?)
            }
            "variable_assignment" | "test_command" => {
                let word = if node.kind() == "test_command" { "[".to_owned() } else { self.word(node)? };
                script.push(Part {
                    body: Body::Words(vec![word]),
                    substitutions: self.substitutions(node)?,
                    ..Part::default()
                });
            }
            "negated_command" => {
                let first = script.len();
                self.read_children(node, script)?;
                script.get_mut(first)?.negated = true;
            }
            "subshell" => script.push(Part { body: Body::Subshell(self.script(node)?), ..Part::default() }),
            "compound_statement" => script.push(Part { body: Body::Braces(self.script(node)?), ..Part::default() }),
            "if_statement"
            | "for_statement"
            | "c_style_for_statement"
            | "while_statement"
            | "case_statement"
            | "function_definition" => {
                script.push(Part { body: Body::Control(self.script(node)?), ..Part::default() });
            }
            "file_redirect" => {
                if script.last().is_none_or(|part| part.then != Operator::Sequence) {
                    script.push(Part::default());
                }
                self.redirect(node, script.last_mut()?)?;
            }
            "command_substitution" | "process_substitution" => {
                let holder = Part { substitutions: vec![self.script(node)?], ..Part::default() };
                match script.last_mut() {
                    Some(part) => part.substitutions.extend(holder.substitutions),
                    None => script.push(holder),
                }
            }
            _ => self.read_children(node, script)?,
        }
        Some(())
    }

    fn command(self, node: Node) -> Option<Part> {
        let mut part = Part::default();
        for child in children(node) {
            match child.kind() {
                "file_redirect" => self.redirect(child, &mut part)?,
                kind => {
                    part.substitutions.extend(self.substitutions(child)?);
                    if let (Body::Words(words), false) =
                        (&mut part.body, matches!(kind, "herestring_redirect" | "comment"))
                    {
                        words.push(self.word(child)?);
                    }
                }
            }
        }
        Some(part)
    }

    fn redirect(self, node: Node, part: &mut Part) -> Option<()> {
        part.substitutions.extend(self.substitutions(node)?);
        let descriptor = node.child_by_field_name("descriptor").map_or("1", |descriptor| self.text(descriptor));
        let operator = children(node).into_iter().find(|child| !child.is_named())?.kind();
        let targets: Vec<_> = node
            .children_by_field_name("destination", &mut node.walk())
            .map(|word| self.word(word))
            .collect::<Option<_>>()?;
        let Some((target, arguments)) = targets.split_first() else { return Some(()) };
        let is_stream = operator == ">&" && target.parse::<u32>().is_ok()
            || matches!(target.as_str(), "/dev/stdout" | "/dev/stderr");
        part.redirected.extend((!is_stream && target != "/dev/null").then(|| target.clone()));
        if descriptor == "1" && operator.contains('>') && !is_stream {
            part.stdout = Some(target.clone());
        }
        // The grammar takes the words after a redirection's file for more files.
        if let Body::Words(words) = &mut part.body {
            words.extend_from_slice(arguments);
        }
        Some(())
    }

    fn substitutions(self, node: Node) -> Option<Vec<Script>> {
        if matches!(node.kind(), "command_substitution" | "process_substitution" | "subshell") {
            return Some(vec![self.script(node)?]);
        }
        let inner: Option<Vec<_>> =
            children(node).into_iter().map(|child| self.deeper()?.substitutions(child)).collect();
        Some(inner?.into_iter().flatten().collect())
    }

    /// A word without its quotes and backslashes.
    fn word(self, node: Node) -> Option<String> {
        let text = self.text(node);
        let between =
            |open: &str, close: char| text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).unwrap_or(text);
        Some(match node.kind() {
            "word" => unescape(text, |_| true),
            "raw_string" => between("'", '\'').to_owned(),
            "ansi_c_string" if !text.contains('\\') => between("$'", '\'').to_owned(),
            "string" => unescape(between("\"", '"'), |c| matches!(c, '"' | '\\' | '$' | '`' | '\n')),
            "concatenation" | "command_name" | "variable_assignment" => {
                children(node).into_iter().map(|child| self.deeper()?.word(child)).collect::<Option<_>>()?
            }
            _ => text.to_owned(),
        })
    }
}

fn unescape(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && is_escaped(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}
