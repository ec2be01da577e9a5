//! The files of its own folder that a plugin requires. They are read when it is loaded, so a call touches no disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use pando_base::Result;
use pando_plugin::PluginFile;

use crate::bytecode;

/// By path, each with its label and its bytecode.
#[derive(Default)]
pub(crate) struct OwnModules(BTreeMap<String, (String, Arc<[u8]>)>);

impl OwnModules {
    pub(crate) fn compile(plugin: &PluginFile, files: BTreeMap<String, String>) -> Result<Self> {
        let compile = |(path, source): (String, String)| {
            let label = plugin.label_of(&path);
            let bytecode = bytecode::compile_file(&label, &source)?;
            Ok((path, (label, bytecode)))
        };
        files.into_iter().map(compile).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn get(&self, path: &str) -> Option<&(String, Arc<[u8]>)> {
        self.0.get(path)
    }
}

/// `lib/util.lua` for `lib.util` and for `./lib/util`. `None` for the library, and for a name that leaves the folder.
pub(crate) fn path_of(module: &str) -> Option<String> {
    let name = module.strip_prefix("./").unwrap_or(module);
    let parts: Vec<_> = name.strip_suffix(".lua").unwrap_or(name).split(['.', '/']).collect();
    let is_plain =
        |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    (parts[0] != "pando" && parts.iter().all(is_plain)).then(|| parts.join("/") + ".lua")
}

/// The paths of the modules that a script names in quotes after `require`.
pub(crate) fn required_by(source: &str) -> Vec<String> {
    const LONGEST_NAME: usize = 300;
    let named = |(at, word): (usize, &str)| {
        let rest = pando_base::text::head(&source[at + word.len()..], LONGEST_NAME);
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '(' || c == ',');
        path_of(rest.strip_prefix(['"', '\''])?.split_once(['"', '\''])?.0)
    };
    source.match_indices("require").filter_map(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_require_is_found_and_none_leaves_the_folder() {
        let source = r#"require("a") require 'lib.b' require ( "./lib/c.lua" ) pcall(require, "d")
            require("pando.fold") require("../e") require("/etc/f") require(name) require("")"#;
        assert_eq!(required_by(source), ["a.lua", "lib/b.lua", "lib/c.lua", "d.lua"]);
    }
}
