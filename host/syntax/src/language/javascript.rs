//! JavaScript and TypeScript, whose grammars share their node kinds.

use super::Kind::*;
use super::rule::rule;
use super::{Language, PLAIN};

pub(super) static JAVASCRIPT: Language = Language {
    name: "javascript",
    files: ".js .jsx .mjs .cjs",
    interpreters: "node nodejs",
    grammar: Some(|| tree_sitter_javascript::LANGUAGE.into()),
    ..FAMILY
};

pub(super) static TYPESCRIPT: Language = Language {
    name: "typescript",
    files: ".ts .mts .cts",
    interpreters: "deno bun tsx ts-node",
    grammar: Some(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
    ..FAMILY
};

pub(super) static TSX: Language =
    Language { name: "tsx", files: ".tsx", grammar: Some(|| tree_sitter_typescript::LANGUAGE_TSX.into()), ..FAMILY };

const FUNCTIONS: &str = "arrow_function function_expression generator_function";
const BINDINGS: &str = "variable_declarator pair field_definition public_field_definition export_statement";
const BOUND_NAME: &str = "name key property default";
const CALLBACK: &str = "arguments/arrow_function/body arguments/function_expression/body";
const CALLEE: &str = "function/function/object function/object function";
const TITLE: &str = "arguments/string arguments/template_string function/property function";
/// A function that is called where it stands, which is how scripts and bundles make a scope.
const SCOPE: &str = "function/function_expression/body function/arrow_function/body function/body \
                     function/object/function_expression/body";

const FAMILY: Language = Language {
    rules: &[
        rule(Import, "import_statement").name("source import_require_clause/source"),
        rule(Import, "export_statement").if_has("source").name("source"),
        rule(Import, "variable_declarator")
            .if_says("value/function value/object/function", "require")
            .name("value/arguments/* value/object/arguments/*"),
        rule(Import, "call_expression").if_says("function", "require import").name("arguments/*"),
        rule(Export, "export_statement").if_has("export_clause identifier").name("export_clause identifier"),
        rule(Module, "internal_module module"),
        rule(Class, "class_declaration abstract_class_declaration"),
        rule(Class, BINDINGS).name(BOUND_NAME).around("value/class_body"),
        rule(Class, "assignment_expression").name("right/name left").around("right/class_body"),
        rule(Class, "class"),
        rule(Interface, "interface_declaration"),
        rule(Enum, "enum_declaration").body("").inside(""),
        rule(Type, "type_alias_declaration").around("object_type"),
        rule(Type, "type_alias_declaration"),
        rule(Function, "function_declaration generator_function_declaration function_signature method_definition"),
        rule(Function, "method_signature abstract_method_signature call_signature construct_signature"),
        rule(Function, BINDINGS).if_is("value", FUNCTIONS).name(BOUND_NAME).body("value/body"),
        rule(Function, "assignment_expression").if_is("right", FUNCTIONS).name("right/name left").body("right/body"),
        // As in `const View = memo((props) => {…})`.
        rule(Function, "variable_declarator")
            .with_body("value/arguments/arrow_function/statement_block value/arguments/function_expression/body"),
        rule(Variable, "variable_declarator").inside("value"),
        rule(Variable, "assignment_expression").name("left").inside("right"),
        rule(Variable, "export_statement").if_has("value").name("default").body("value").inside("value"),
        rule(Field, "field_definition public_field_definition property_signature index_signature")
            .name("name property")
            .body("type/object_type"),
        rule(Block, "call_expression").if_says(CALLEE, "describe suite context define").name(TITLE).around(CALLBACK),
        rule(Test, "call_expression").if_says(CALLEE, "it test specify").name(TITLE).with_body(CALLBACK),
        // A universal module passes its code to the function that picks a module system.
        rule(Block, "call_expression").if_has(SCOPE).name("").around(CALLBACK),
        rule(Block, "call_expression").name("").around(SCOPE),
        rule(Block, "call_expression").name(TITLE).with_body(CALLBACK),
    ],
    wrappers: "export_statement ambient_declaration lexical_declaration variable_declaration",
    opaque: "arrow_function function_expression generator_function class_static_block decorator for_statement",
    annotations: "decorator",
    ..PLAIN
};
