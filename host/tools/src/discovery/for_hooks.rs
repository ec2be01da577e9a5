//! A call under Claude Code's names for the tool and its arguments, which is what hooks are written for.

use pando_plugin::external::ExternalTool;
use pando_session::tool::{Access, Call, HookCall};
use serde_json::Value;

use crate::tool::Arguments;

/// Ours, then the one that hooks are given, then others that Claude Code or Codex have had for it.
const NAMES: [(&str, &[&str]); 10] = [
    ("bash", &["Bash"]),
    ("view", &["Read"]),
    ("edit", &["Edit", "MultiEdit", "apply_patch"]),
    ("write", &["Write", "apply_patch"]),
    ("glob", &["Glob"]),
    ("grep", &["Grep"]),
    ("ls", &["LS"]),
    ("fetch", &["WebFetch"]),
    ("skill", &["Skill"]),
    ("mesnada_spawn_agent", &["Agent", "Task"]),
];

/// `outside` is the server and the tool, unless the tool is built in.
pub(super) fn describe(tool: &str, call: &dyn Call, outside: Option<&(String, ExternalTool)>) -> Vec<HookCall> {
    let theirs = match outside {
        Some((server, own)) if !server.is_empty() => vec![format!("mcp__{server}__{}", own.name)],
        _ => NAMES
            .iter()
            .filter(|(ours, _)| *ours == tool)
            .flat_map(|(_, all)| all.iter().map(|&it| it.into()))
            .collect(),
    };
    let (names, accesses) = ([theirs, vec![tool.to_owned()]].concat(), call.access().each());
    let describe = |access: &Access| {
        let (mut input, mut is_whole) = (call.arguments(), accesses.len() == 1);
        match (tool, access) {
            ("bash", Access::Command(line)) => {
                // The line has the `cd`.
                input.shift_remove("cwd");
                input.insert("command".to_owned(), line.text().into());
                rename(&mut input, "background", "run_in_background");
            }
            ("view" | "edit" | "write", Access::Read(path) | Access::Write(path)) => {
                input.shift_remove("targets");
                input.insert("file_path".to_owned(), path.to_string_lossy().into());
                is_whole &= flatten_edits(&mut input);
            }
            ("skill", _) => {
                rename(&mut input, "name", "skill");
                rename(&mut input, "arguments", "args");
            }
            ("grep", _) => {
                rename(&mut input, "include", "glob");
                rename(&mut input, "ignore_case", "-i");
            }
            _ => {}
        }
        HookCall { names: names.clone(), input, access: access.clone(), is_whole }
    };
    accesses.iter().map(describe).collect()
}

fn rename(input: &mut Arguments, ours: &str, theirs: &str) {
    if let Some(value) = input.shift_remove(ours) {
        input.insert(theirs.to_owned(), value);
    }
}

/// Puts the texts of all the edits in `old_string` and `new_string`, so that a hook which checks those misses nothing.
/// False if they do not say all that the call does.
fn flatten_edits(input: &mut Arguments) -> bool {
    let Some(Value::Array(edits)) = input.shift_remove("edits") else { return true };
    let is_simple = |edit: &Value| edit["old"].is_string() && edit["through"].is_null() && edit["after"].is_null();
    let is_whole = matches!(&edits[..], [only] if is_simple(only)) && !input.contains_key("new_string");
    for (theirs, ours) in [("old_string", &["old", "through", "after"][..]), ("new_string", &["new"])] {
        let texts = edits.iter().flat_map(|edit| ours.iter().map(move |key| &edit[key])).chain(input.get(theirs));
        let joined = texts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        input.insert(theirs.to_owned(), joined.into());
    }
    if edits.iter().any(|edit| edit["all"] == true) {
        input.insert("replace_all".to_owned(), true.into());
    }
    is_whole
}
