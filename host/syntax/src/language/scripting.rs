//! Python, Ruby, PHP, Lua and shell.

use super::Kind::*;
use super::rule::rule;
use super::{Language, PLAIN};

pub(super) static PYTHON: Language = Language {
    name: "python",
    files: ".py .pyi .pyw",
    interpreters: "python pypy",
    grammar: Some(|| tree_sitter_python::LANGUAGE.into()),
    rules: &[
        rule(Import, "import_statement").name("name/name name"),
        rule(Import, "import_from_statement future_import_statement").name("module_name __future__"),
        rule(Class, "class_definition"),
        rule(Function, "function_definition"),
        rule(Type, "type_alias_statement").name("left"),
        rule(Variable, "assignment").if_is("left", "identifier pattern_list tuple_pattern").name("left"),
    ],
    wrappers: "decorated_definition",
    opaque: "lambda string call",
    annotations: "decorator",
    ..PLAIN
};

const RUBY_BLOCK: &str = "block/body block";
const RUBY_TITLE: &str = "arguments/* method";

pub(super) static RUBY: Language = Language {
    name: "ruby",
    files: ".rb .rake .gemspec Rakefile Gemfile",
    interpreters: "ruby",
    grammar: Some(|| tree_sitter_ruby::LANGUAGE.into()),
    rules: &[
        rule(Import, "call").if_says("method", "require require_relative load").name("arguments/*"),
        rule(Module, "module"),
        rule(Class, "class"),
        rule(Impl, "singleton_class").name("value"),
        rule(Function, "method singleton_method alias"),
        rule(Class, "assignment").if_is("left", "constant").name("left").around("right/do_block/body"),
        rule(Variable, "assignment").if_is("left", "constant identifier class_variable global_variable").name("left"),
        rule(Field, "call")
            .if_says(
                "method",
                "attr_reader attr_writer attr_accessor include extend prepend has_many has_one belongs_to",
            )
            .name(RUBY_TITLE),
        rule(Block, "call")
            .if_says("method", "describe context feature shared_examples namespace included class_methods class_eval")
            .name(RUBY_TITLE)
            .around(RUBY_BLOCK),
        rule(Test, "call").if_says("method", "it test specify scenario").name(RUBY_TITLE).with_body(RUBY_BLOCK),
        rule(Block, "call").name(RUBY_TITLE).around(RUBY_BLOCK),
    ],
    opaque: "lambda",
    ..PLAIN
};

pub(super) static PHP: Language = Language {
    name: "php",
    files: ".php .phtml",
    interpreters: "php",
    grammar: Some(|| tree_sitter_php::LANGUAGE_PHP.into()),
    rules: &[
        rule(Import, "namespace_use_declaration").name("*").body(""),
        rule(Import, "require_expression require_once_expression include_expression include_once_expression").name("*"),
        rule(Module, "namespace_definition"),
        rule(Class, "class_declaration anonymous_class"),
        rule(Interface, "interface_declaration trait_declaration"),
        rule(Enum, "enum_declaration"),
        rule(Function, "function_definition method_declaration"),
        rule(Function, "assignment_expression")
            .if_is("right", "anonymous_function arrow_function")
            .name("left")
            .body("right/body"),
        rule(Variable, "assignment_expression").if_is("left", "variable_name").name("left"),
        rule(Variable, "const_element property_element"),
        rule(Variable, "function_call_expression").if_says("function", "define").name("arguments/*"),
        rule(Field, "enum_case use_declaration"),
        rule(Block, "function_call_expression member_call_expression scoped_call_expression")
            .name("arguments/*/string name function")
            .with_body("arguments/argument/anonymous_function/body arguments/$/anonymous_function/body"),
    ],
    wrappers: "const_declaration property_declaration",
    opaque: "anonymous_function arrow_function",
    annotations: "attribute_list",
    test_marks: "#[Test]",
    ..PLAIN
};

const LUA_CALLBACK: &str = "arguments/function_definition/body";

pub(super) static LUA: Language = Language {
    name: "lua",
    files: ".lua",
    interpreters: "lua luajit",
    grammar: Some(|| tree_sitter_lua::LANGUAGE.into()),
    rules: &[
        rule(Import, "assignment_statement")
            .if_says("expression_list/value/name", "require")
            .name("expression_list/value/arguments/*"),
        rule(Import, "function_call").if_says("name", "require").name("arguments/*"),
        rule(Function, "function_declaration"),
        rule(Function, "assignment_statement")
            .if_is("expression_list/value", "function_definition")
            .name("variable_list")
            .body("expression_list/value/body"),
        rule(Function, "field").if_is("value", "function_definition").body("value/body"),
        rule(Variable, "assignment_statement").name("variable_list").inside("expression_list"),
        rule(Variable, "variable_declaration").if_has("variable_list").name("variable_list"),
        rule(Block, "function_call").if_says("name", "describe context").name("arguments/string").around(LUA_CALLBACK),
        rule(Test, "function_call").if_says("name", "it test").name("arguments/string").with_body(LUA_CALLBACK),
        rule(Block, "function_call").name("arguments/string name").with_body(LUA_CALLBACK),
    ],
    wrappers: "variable_declaration",
    opaque: "function_definition",
    ..PLAIN
};

pub(super) static SHELL: Language = Language {
    name: "shell",
    files: ".sh .bash .bashrc .bash_profile .profile",
    interpreters: "sh bash dash ksh",
    grammar: Some(|| tree_sitter_bash::LANGUAGE.into()),
    rules: &[
        rule(Import, "command").if_says("name", "source .").name("argument"),
        rule(Function, "function_definition"),
        rule(Variable, "variable_assignment"),
    ],
    wrappers: "declaration_command",
    opaque: "command command_substitution",
    ..PLAIN
};
