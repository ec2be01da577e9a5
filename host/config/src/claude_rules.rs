//! Translates Claude Code's permission rules, such as `Bash(npm run *)` or `Read(./.env)`, into Pando's.

use std::path::{Component, Path};

use pando_base::{Error, Result, files};

use crate::rules::Rule;

/// Where a rule's paths start.
#[derive(Clone, Copy)]
pub(crate) struct Anchors<'a> {
    pub project_root: &'a Path,
    /// Of `/path`.
    pub slash: &'a Path,
    /// Of `path` and `./path`.
    pub relative: &'a Path,
}

/// Gives no rule for a tool that Pando does not have.
pub(crate) fn translate(rule: &str, anchors: Anchors) -> Result<Vec<String>> {
    let rule = rule.trim().replace('\u{a0}', " ");
    let (tool, inner) = match rule.split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or_else(|| Error::invalid("it lacks its )"))?),
        None => (rule.as_str(), ""),
    };
    let inner = Some(inner.trim()).filter(|inner| !["", "*"].contains(inner));
    let ours = match (tool.to_lowercase().as_str(), inner) {
        ("*", None) => return Ok(["bash", "edit", "read", "fetch", "tool"].map(str::to_owned).into()),
        ("bash", None) => "bash".to_owned(),
        ("bash", Some(words)) if words.contains('*') => format!("bash({words})"),
        ("bash", Some(line)) => format!("bash(={line})"),
        ("read", None) => "read".to_owned(),
        ("edit" | "write", None) => "edit".to_owned(),
        ("read", Some(path)) => format!("read({})", path_pattern(path, anchors)?),
        ("edit" | "write" | "multiedit", Some(path)) => format!("edit({})", path_pattern(path, anchors)?),
        ("glob" | "grep" | "ls", _) => return Err(Error::unavailable("Pando's searches go by the rules for Read")),
        ("agent" | "task" | "skill", _) => return Err(Error::unavailable("Pando has no rules for this tool")),
        ("webfetch", None) => "fetch".to_owned(),
        ("webfetch", Some(site)) => {
            let host = site.strip_prefix("domain:").ok_or_else(|| Error::invalid("write WebFetch(domain:HOST)"))?;
            format!("fetch({})", non_empty(host.trim())?)
        }
        (name, None) if name.starts_with("mcp__") => {
            let named = tool.get("mcp__".len()..).unwrap_or_default();
            let (server, tool) = named.split_once("__").unwrap_or((named, "*"));
            server_tool(non_empty(server)?, tool)
        }
        (name, _) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) => return Ok(Vec::new()),
        _ => return Err(Error::invalid("write a rule as Tool or Tool(pattern)")),
    };
    ours.parse::<Rule>()?;
    Ok(vec![ours])
}

/// The rule for a tool of an MCP server. Both names may hold `*`.
pub(crate) fn server_tool(server: &str, tool: &str) -> String {
    let name = format!("{}_{tool}", server.to_lowercase());
    format!("tool({})", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-*".contains(c), "_"))
}

/// In Pando's rules an empty pattern covers everything.
fn non_empty(name: &str) -> Result<&str> {
    Some(name).filter(|name| !name.is_empty()).ok_or_else(|| Error::invalid("it names nothing"))
}

fn path_pattern(pattern: &str, anchors: Anchors) -> Result<String> {
    if pattern.starts_with('!') {
        return Err(Error::unavailable("Pando has no patterns that start with !"));
    } else if pattern.starts_with("//") {
        return Ok(format!("/{}", Some(pattern.trim_start_matches('/')).filter(|it| !it.is_empty()).unwrap_or("**")));
    } else if pattern.starts_with("~/") {
        return Ok(if pattern == "~/" { "~/**" } else { pattern }.to_owned());
    }
    let (base, below) = match pattern.strip_prefix('/') {
        Some(below) => (anchors.slash, below.to_owned()),
        // As in `.gitignore`, a bare name matches at any depth.
        None if !pattern.trim_end_matches('/').contains('/')
            && !["", "."].contains(&pattern.trim_matches(['.', '/'])) =>
        {
            (anchors.relative, format!("**/{pattern}"))
        }
        None => (anchors.relative, pattern.to_owned()),
    };
    let (mut base, mut parts) = (base.to_owned(), Vec::new());
    for part in Path::new(&below).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::ParentDir if parts.pop().is_none() => drop(base.pop()),
            _ => {}
        }
    }
    let below = if parts.is_empty() { "**".to_owned() } else { parts.join("/") };
    // What is in the project starts from its root, so that it holds in a worktree too.
    let base = globset::escape(&files::shown(&base, anchors.project_root));
    Ok(format!("{}/{below}", base.trim_end_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_folder(folder: &str, rule: &str) -> Result<String> {
        let folder = Path::new(folder);
        Ok(translate(rule, Anchors { project_root: Path::new("/p"), slash: folder, relative: folder })?.join(" "))
    }

    #[test]
    fn each_form_keeps_its_meaning() {
        for (theirs, ours) in [
            ("Bash(*)", "bash"),
            ("Bash(npm run test:*)", "bash(npm run test:*)"),
            ("Bash(npm run build)", "bash(=npm run build)"),
            ("Read(./.env)", "read(./.env)"),
            ("Read(.env)", "read(./**/.env)"),
            ("Read(secrets/)", "read(./**/secrets)"),
            ("Edit(/src/**/*.ts)", "edit(./src/**/*.ts)"),
            ("Write(//tmp/x)", "edit(/tmp/x)"),
            ("Read(~/.ssh/**)", "read(~/.ssh/**)"),
            ("Read(../other/**)", "read(/other/**)"),
            ("Edit(.)", "edit(./**)"),
            ("WebFetch(domain:docs.rs)", "fetch(docs.rs)"),
            ("mcp__GitHub", "tool(github_*)"),
            ("mcp__git.hub__getIssue", "tool(git_hub_getIssue)"),
            ("WebSearch", ""),
            ("NotebookEdit", ""),
        ] {
            assert_eq!(in_folder("/p", theirs).unwrap(), ours, "{theirs}");
        }
        assert_eq!(in_folder("/p/app[1]", "Read(*.key)").unwrap(), "read(app[[]1[]]/**/*.key)");
    }

    #[test]
    fn what_cannot_be_said_is_never_widened() {
        for rule in
            ["Bash(ls", "WebFetch(domain:)", "WebFetch(x.com)", "mcp__", "Read(!a)", "Read([)", "rm -rf", "Grep"]
        {
            assert!(in_folder("/p", rule).is_err(), "{rule}");
        }
    }
}
