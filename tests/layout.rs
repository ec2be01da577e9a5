//! The compiler keeps cycles out from between crates. This keeps them out from between a crate's top-level modules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn sources(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.to_owned()] };
    let files = entries.flat_map(|entry| sources(&entry.unwrap().path()));
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs") && !file.ends_with("tests.rs"))
        .collect()
}

/// Without its comments and its tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// By top-level module of the crate in `src`: the others that it names, directly or through the root's `use` lines.
fn imports(src: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let regex = |pattern: &str| Regex::new(pattern).unwrap();
    let (word, root) = (regex(r"\w+"), code(&src.join(if src.join("lib.rs").exists() { "lib.rs" } else { "main.rs" })));
    let modules: Vec<_> =
        regex(r"(?m)^(?:pub )?mod (\w+);").captures_iter(&root).map(|found| found[1].to_owned()).collect();
    let files_of = |module: &str| {
        sources(&Some(src.join(module)).filter(|folder| folder.is_dir()).unwrap_or(src.join(format!("{module}.rs"))))
    };
    let mut homes: BTreeMap<_, _> = modules.iter().map(|module| (module.clone(), module.clone())).collect();
    for found in regex(r"use (?:self::|crate::)?(\w+)::([^;]+);")
        .captures_iter(&root)
        .filter(|found| modules.contains(&found[1].to_owned()))
    {
        let names = match &found[2] {
            "*" => regex(r"pub (?:struct|enum|trait|fn|type|const) (\w+)")
                .captures_iter(&code(&files_of(&found[1])[0]))
                .map(|item| item[1].to_owned())
                .collect(),
            listed => word.find_iter(listed).map(|name| name.as_str().to_owned()).collect::<Vec<_>>(),
        };
        for name in names {
            homes.entry(name).or_insert(found[1].to_owned());
        }
    }
    let named_by = |module: &String| {
        let mut named = BTreeSet::new();
        for file in files_of(module) {
            let is_at_top = file.parent() == Some(src) || file == src.join(module).join("mod.rs");
            let start = if is_at_top { "(?:crate|super)" } else { "(?:crate|super::super)" };
            for found in regex(&format!(r"\b{start}::(\w+|\{{[^;]+)")).captures_iter(&code(&file)) {
                named.extend(word.find_iter(&found[1]).filter_map(|name| homes.get(name.as_str()).cloned()));
            }
        }
        named.remove(module);
        (module.clone(), named)
    };
    modules.iter().map(named_by).collect()
}

/// What is left when modules that import none of the rest, or that none of the rest imports, are taken away in turn.
fn in_cycles(mut imports: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    loop {
        let before = imports.clone();
        imports.values_mut().for_each(|named| named.retain(|other| before.contains_key(other)));
        imports.retain(|module, named| !named.is_empty() && before.values().any(|named| named.contains(module)));
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_top_level_module_is_in_an_import_cycle() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("host").read_dir().unwrap();
    let cycles =
        crates.map(|folder| folder.unwrap().path()).map(|folder| (in_cycles(imports(&folder.join("src"))), folder));
    let cycles: Vec<_> = cycles.filter(|(modules, _)| !modules.is_empty()).map(|found| format!("{found:?}")).collect();
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn a_cycle_is_found_through_a_re_export() {
    let src = tempfile::tempdir().unwrap();
    let files = [
        ("lib", "mod a;\nmod b;\nmod c;\npub use a::A;"),
        ("a", "use crate::b::B;"),
        ("b", "use crate::{A, c};"),
        ("c", ""),
    ];
    files.iter().for_each(|(name, text)| fs::write(src.path().join(format!("{name}.rs")), text).unwrap());
    assert_eq!(in_cycles(imports(src.path())).into_keys().collect::<Vec<_>>(), ["a", "b"]);
}
