//! Puts the hook into Claude Code's settings, or takes it out, and leaves all else as it is written.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use pando_base::{Error, Result, files};

const EVENT: &str = "PostToolUse";

/// `None` removes the hook. Returns false if the file needed no change.
pub(super) fn set_hook(file: &Path, command: Option<&str>) -> Result<bool> {
    let mut is_changed = false;
    files::rewrite_text(file, |old| {
        let root = CstRootNode::parse(old, &strict()).map_err(|cause| {
            Error::at(
                file.display(),
                cause.line_display(),
                format!("this is not valid JSON: {}; fix it first", cause.kind()),
            )
        })?;
        match command {
            Some(command) => add(&root, command).ok_or_else(|| {
                Error::io("change", file, format!("hooks.{EVENT} must be a list in an object; fix it first"))
            })?,
            None => remove(&root).unwrap_or_default(),
        }
        let new = root.to_string();
        is_changed = new != old;
        Ok(new)
    })?;
    Ok(is_changed)
}

/// What other programs would not read must not look as if it worked.
fn strict() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

fn add(root: &CstRootNode, command: &str) -> Option<()> {
    let groups = root.object_value_or_create()?.object_value_or_create("hooks")?.array_value_or_create(EVENT)?;
    let takes_bash =
        |group: &&CstObject| text_of(group, "matcher").is_none_or(|tools| tools.len() < 2 || tools.contains("Bash"));
    let program = |line: &str| shlex::split(line)?.into_iter().next();
    match objects(&groups).iter().filter(takes_bash).flat_map(ours_in).next() {
        Some(hook) if program(&text_of(&hook, "command")?) == program(command) => {}
        // The program has moved.
        Some(hook) => hook.get("command")?.set_value(CstInputValue::String(command.to_owned())),
        None => drop(groups.append(json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": command }] }))),
    }
    Some(())
}

/// With the lists and objects that held nothing else.
fn remove(root: &CstRootNode) -> Option<()> {
    let settings = root.object_value()?;
    let events = settings.object_value("hooks")?;
    let groups = events.array_value(EVENT)?;
    for group in objects(&groups).into_iter().filter(|group| !ours_in(group).is_empty()) {
        ours_in(&group).into_iter().for_each(CstObject::remove);
        if group.array_value("hooks")?.elements().is_empty() {
            group.remove();
        }
        if groups.elements().is_empty() {
            events.get(EVENT)?.remove();
        }
        if events.properties().is_empty() {
            settings.get("hooks")?.remove();
        }
    }
    Some(())
}

fn objects(list: &CstArray) -> Vec<CstObject> {
    list.elements().iter().filter_map(|element| element.as_object()).collect()
}

fn ours_in(group: &CstObject) -> Vec<CstObject> {
    let is_ours = |hook: &CstObject| {
        let words = text_of(hook, "command").and_then(|command| shlex::split(&command)).unwrap_or_default();
        pando_config::hooks::is_pandos_hook(&words)
    };
    group.array_value("hooks").iter().flat_map(objects).filter(is_ours).collect()
}

fn text_of(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}
