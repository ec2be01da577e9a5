//! How each family of languages names, binds and imports. Links never cross families.

use crate::language::{Language, listed};

pub(super) struct Dialect {
    /// The first names the family.
    languages: &'static str,
    /// The nodes that are names.
    pub names: &'static str,
    /// Where a name makes a local variable: its `parent.field`, or `parent.` if it has no field.
    pub bindings: &'static str,
    /// Where a name refers to nothing, as that of a keyword argument.
    pub labels: &'static str,
    /// Stand between an object or a module and its member.
    pub accessors: &'static str,
    /// A method can be called by its name alone.
    pub has_implicit_self: bool,
    pub modules: Modules,
    /// Files that stand for their folder.
    pub folder_files: &'static str,
}

/// What an import refers to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modules {
    /// A file, by a quoted path, for the names that it lists.
    Files,
    /// A file, by a quoted path, for all its names.
    Includes,
    /// A folder, by the end of a quoted path.
    Folders,
    /// A file, by dotted names.
    Packages,
    /// The files that declare a namespace.
    Namespaces,
    /// A file, by a path from its crate.
    Crates,
}

const PLAIN: Dialect = Dialect {
    languages: "",
    names: "identifier type_identifier field_identifier",
    bindings: "",
    labels: "",
    accessors: ".",
    has_implicit_self: false,
    modules: Modules::Includes,
    folder_files: "",
};

static ALL: [Dialect; 11] = [
    Dialect {
        languages: "rust",
        bindings: "parameter.pattern let_declaration.pattern for_expression.pattern closure_parameters. tuple_pattern.",
        labels: "lifetime. attribute.",
        accessors: ". ::",
        modules: Modules::Crates,
        folder_files: "mod lib main",
        ..PLAIN
    },
    Dialect {
        languages: "python",
        bindings: "parameters. lambda_parameters. typed_parameter. default_parameter.name typed_default_parameter.name \
                   assignment.left for_statement.left for_in_clause.left pattern_list. as_pattern_target.",
        labels: "keyword_argument.name",
        modules: Modules::Packages,
        folder_files: "__init__",
        ..PLAIN
    },
    Dialect {
        languages: "javascript typescript tsx",
        names: "identifier type_identifier property_identifier private_property_identifier shorthand_property_identifier",
        bindings: "formal_parameters. required_parameter.pattern optional_parameter.pattern arrow_function.parameter \
                   variable_declarator.name assignment_pattern.left for_in_statement.left",
        labels: "pair.key jsx_attribute. jsx_closing_element.name",
        modules: Modules::Files,
        folder_files: "index",
        ..PLAIN
    },
    Dialect {
        languages: "go",
        bindings: "parameter_declaration.name var_spec.name",
        modules: Modules::Folders,
        ..PLAIN
    },
    Dialect {
        languages: "java",
        bindings: "formal_parameter.name variable_declarator.name enhanced_for_statement.name",
        accessors: ". ::",
        has_implicit_self: true,
        modules: Modules::Namespaces,
        ..PLAIN
    },
    Dialect {
        languages: "csharp",
        bindings: "parameter.name variable_declarator.name foreach_statement.left",
        has_implicit_self: true,
        modules: Modules::Namespaces,
        ..PLAIN
    },
    Dialect {
        languages: "c cpp",
        names: "identifier type_identifier field_identifier namespace_identifier",
        bindings: "parameter_declaration.declarator declaration.declarator init_declarator.declarator \
                   pointer_declarator.declarator",
        accessors: ". -> ::",
        has_implicit_self: true,
        ..PLAIN
    },
    Dialect {
        languages: "ruby",
        names: "identifier constant",
        bindings: "method_parameters. block_parameters. optional_parameter.name keyword_parameter.name assignment.left",
        accessors: ". ::",
        has_implicit_self: true,
        ..PLAIN
    },
    Dialect {
        languages: "php",
        names: "name",
        labels: "variable_name. argument.name",
        accessors: "-> :: \\",
        modules: Modules::Namespaces,
        ..PLAIN
    },
    Dialect {
        languages: "lua",
        bindings: "parameters.name variable_list.name",
        labels: "field.name",
        accessors: ". :",
        modules: Modules::Files,
        folder_files: "init",
        ..PLAIN
    },
    Dialect { languages: "shell", names: "command_name variable_name", accessors: "", ..PLAIN },
];

impl Dialect {
    /// By the name of a language or a family. `None` for documents, which link to nothing.
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|dialect| listed(dialect.languages, name))
    }

    pub(super) fn family_of(language: &Language) -> &'static str {
        Self::named(language.name).and_then(|dialect| dialect.languages.split(' ').next()).unwrap_or(language.name)
    }
}
