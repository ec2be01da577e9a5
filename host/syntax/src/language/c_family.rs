//! C and C++, and the ways in which their declarators and macros need more than a table.

use std::iter::successors;

use tree_sitter::Node;

use super::Kind::*;
use super::rule::rule;
use super::{Language, PLAIN};

pub(super) static C: Language =
    Language { name: "c", files: ".c .h", grammar: Some(|| tree_sitter_c::LANGUAGE.into()), ..FAMILY };

pub(super) static CPP: Language = Language {
    name: "cpp",
    files: ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tcc",
    grammar: Some(|| tree_sitter_cpp::LANGUAGE.into()),
    ..FAMILY
};

const FAMILY: Language = Language {
    rules: &[
        rule(Import, "preproc_include").name("path"),
        rule(Import, "using_declaration namespace_alias_definition").name("*"),
        rule(Macro, "preproc_def preproc_function_def"),
        rule(Module, "namespace_definition"),
        rule(Test, "function_definition").if_says("@declared", "TEST TEST_F TEST_P").name("@prototype/parameters"),
        rule(Function, "function_definition declaration field_declaration")
            .if_has("@prototype")
            .name("@declared")
            .body("field_initializer_list body try_statement"),
        // A macro in the head of a class or a namespace makes it look like a function without parameters.
        rule(Unparsed, "function_definition").name("").inside("body"),
        rule(Class, "class_specifier struct_specifier union_specifier").if_has("body"),
        rule(Enum, "enum_specifier").if_has("body"),
        rule(Enum, "type_definition").name("@declared").around("type/enumerator_list"),
        rule(Class, "type_definition declaration field_declaration")
            .name("@declared type/name")
            .around("type/field_declaration_list"),
        rule(Enum, "declaration field_declaration").name("@declared type/name").around("type/enumerator_list"),
        rule(Type, "type_definition").name("@declared"),
        rule(Type, "alias_declaration concept_definition"),
        rule(Variable, "declaration field_declaration")
            .if_has("declarator")
            .name("@declared")
            .body("declarator/initializer_list"),
        rule(Field, "enumerator"),
        rule(Block, "expression_statement").if_has("call_expression").name("call_expression/function"),
        // The body of something that did not parse, or of a macro such as `TEST_CASE("name")`.
        rule(Unparsed, "compound_statement").name(""),
    ],
    wrappers: "template_declaration friend_declaration",
    opaque: "lambda_expression template_parameter_list parameter_list",
    annotations: "attribute_specifier attribute_declaration",
    has_preprocessor: true,
    ..PLAIN
};

/// Both languages call their headers `.h`.
pub(super) fn looks_like_cpp(text: &str) -> bool {
    const SIGNS: [&str; 7] = ["namespace ", "template <", "template<", "class ", "public:", "using ", "virtual "];
    let is_code = |line: &str| line.contains(['{', ';', ':', '<']) || line.split_whitespace().count() <= 3;
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    lines.any(|line| SIGNS.iter().any(|sign| line.starts_with(sign)) && is_code(line))
}

/// From the outermost declarator to the declared name.
pub(super) fn declarators(node: Node) -> impl Iterator<Item = Node> {
    successors(node.child_by_field_name("declarator"), |outer| {
        outer.kind().ends_with("_declarator").then_some(())?;
        let unnamed = || outer.named_children(&mut outer.walk()).find(|child| child.kind() != "ms_call_modifier");
        outer.child_by_field_name("declarator").or_else(unnamed)
    })
}

/// The declarator that makes the name a function, and not a pointer to one.
pub(super) fn prototype(node: Node) -> Option<Node> {
    let is_conversion = |name: &Node| match name.kind() {
        "qualified_identifier" => name.child_by_field_name("name").is_some_and(|last| last.kind() == "operator_cast"),
        kind => kind == "operator_cast",
    };
    let shapes = |node: &Node| node.kind().ends_with("_declarator") && node.kind() != "parenthesized_declarator";
    let innermost = declarators(node).filter(shapes).last().filter(|it| it.kind() == "function_declarator");
    innermost.or_else(|| declarators(node).last().filter(is_conversion))
}
