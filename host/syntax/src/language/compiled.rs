//! Rust, Go, Java and C#.

use super::Kind::*;
use super::rule::rule;
use super::{Language, PLAIN};

pub(super) static RUST: Language = Language {
    name: "rust",
    files: ".rs",
    grammar: Some(|| tree_sitter_rust::LANGUAGE.into()),
    rules: &[
        rule(Import, "use_declaration").name("argument"),
        rule(Import, "extern_crate_declaration"),
        rule(Module, "mod_item").if_has("body"),
        rule(Import, "mod_item"),
        rule(Function, "function_item function_signature_item"),
        rule(Class, "struct_item union_item").around("field_declaration_list"),
        rule(Class, "struct_item").body("").inside(""),
        rule(Enum, "enum_item"),
        rule(Interface, "trait_item"),
        rule(Impl, "impl_item").name("type/type/type type/type type"),
        rule(Type, "type_item associated_type"),
        rule(Variable, "const_item static_item"),
        rule(Field, "field_declaration enum_variant").body(""),
        rule(Macro, "macro_definition").body("{ ("),
        rule(Block, "macro_invocation").name("macro").body("token_tree"),
    ],
    opaque: "closure_expression block attribute_item inner_attribute_item",
    annotations: "attribute_item",
    test_marks: "#[test] ::test #[rstest #[test_case",
    ..PLAIN
};

pub(super) static GO: Language = Language {
    name: "go",
    files: ".go",
    grammar: Some(|| tree_sitter_go::LANGUAGE.into()),
    rules: &[
        rule(Module, "package_clause").name("*"),
        rule(Import, "import_spec").name("path"),
        rule(Function, "function_declaration method_elem"),
        rule(Method, "method_declaration").owner("receiver/*/type/type_identifier receiver/*/type/* receiver/*/type"),
        rule(Class, "type_spec").around("type/field_declaration_list"),
        rule(Interface, "type_spec").if_is("type", "interface_type").body("type/{").inside("type"),
        rule(Type, "type_spec type_alias"),
        rule(Variable, "const_spec var_spec"),
        rule(Field, "field_declaration").name("name type").body("type/field_declaration_list tag"),
        rule(Field, "type_elem").name("."),
    ],
    wrappers: "import_declaration import_spec_list type_declaration const_declaration var_declaration var_spec_list",
    opaque: "func_literal",
    ..PLAIN
};

pub(super) static JAVA: Language = Language {
    name: "java",
    files: ".java",
    grammar: Some(|| tree_sitter_java::LANGUAGE.into()),
    rules: &[
        rule(Module, "package_declaration").name("scoped_identifier identifier"),
        rule(Module, "module_declaration"),
        rule(Import, "import_declaration").name("*"),
        rule(Class, "class_declaration record_declaration"),
        rule(Interface, "interface_declaration annotation_type_declaration"),
        rule(Enum, "enum_declaration"),
        rule(Function, "method_declaration annotation_type_element_declaration"),
        rule(Function, "constructor_declaration compact_constructor_declaration"),
        rule(Variable, "variable_declarator"),
        rule(Field, "enum_constant").body("arguments body").inside("body"),
        rule(Block, "static_initializer").name("static").body("block"),
    ],
    wrappers: "field_declaration constant_declaration local_variable_declaration",
    opaque: "block lambda_expression",
    annotations: "annotation marker_annotation",
    test_marks: "@Test @ParameterizedTest",
    ..PLAIN
};

pub(super) static C_SHARP: Language = Language {
    name: "csharp",
    files: ".cs .csx",
    grammar: Some(|| tree_sitter_c_sharp::LANGUAGE.into()),
    rules: &[
        rule(Import, "using_directive").name("qualified_name identifier"),
        rule(Module, "namespace_declaration"),
        rule(Module, "file_scoped_namespace_declaration").body(";").inside("."),
        rule(Class, "class_declaration struct_declaration record_declaration union_declaration"),
        rule(Interface, "interface_declaration"),
        rule(Enum, "enum_declaration"),
        rule(Type, "delegate_declaration"),
        rule(Function, "method_declaration destructor_declaration local_function_statement"),
        rule(Function, "constructor_declaration").body("constructor_initializer body"),
        rule(Function, "operator_declaration conversion_operator_declaration").name("operator"),
        rule(Function, "indexer_declaration").name("this").body("accessors value"),
        rule(Field, "property_declaration event_declaration").body("accessors value"),
        rule(Field, "enum_member_declaration"),
        rule(Variable, "variable_declarator"),
    ],
    wrappers: "field_declaration event_field_declaration variable_declaration",
    opaque: "block lambda_expression anonymous_method_expression",
    annotations: "attribute_list",
    test_marks: "[Test [Fact [Theory",
    ..PLAIN
};
