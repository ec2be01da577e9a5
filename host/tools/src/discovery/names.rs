//! Other agents' names for our tools.

use crate::arguments::{Arguments, plain};

#[rustfmt::skip]
const NAMES: [(&str, &[&str]); 7] = [
    ("view", &["read", "read_file", "read_files", "read_many_files", "view_file", "open_file", "view_image"]),
    ("edit", &["multi_edit", "edit_file", "str_replace", "search_replace", "replace", "replace_in_file"]),
    ("write", &["write_file", "write_to_file", "create_file"]),
    ("bash", &["shell", "shell_command", "run_shell_command", "run_command", "run_terminal_cmd", "execute_command", "exec_command"]),
    ("grep", &["grep_search", "search_file_content", "search_files", "rg"]),
    ("ls", &["list", "list_dir", "list_directory", "list_files"]),
    ("fetch", &["web_fetch", "fetch_url"]),
];

/// Under any other, such as `github.`, a name is another tool's, however like ours.
const NAMESPACES: [&str; 8] = ["functions", "function", "default_api", "tools", "tool", "builtin", "mcp", "pando"];

/// What a called name may stand for, likeliest first: itself, then without a namespace such as `functions.`.
pub(super) fn spellings(called: &str) -> Vec<String> {
    let called = called.trim();
    let of_server = called.strip_prefix("mcp__").map(|rest| rest.replacen("__", "_", 1));
    let joined = called.replace(['.', ':', '/'], "_");
    let inner = std::iter::successors(Some(called), |name| {
        let (namespace, rest) = name.split_once(['.', ':', '/'])?;
        NAMESPACES.iter().any(|known| plain(known) == plain(namespace)).then(|| rest.trim_start_matches(':'))
    });
    let after_namespace = inner.skip(1).map(|name| name.replace(['.', ':', '/'], "_"));
    [called.to_owned()].into_iter().chain(of_server).chain([joined]).chain(after_namespace.take(4)).collect()
}

/// Our name for another agent's tool. Its arguments are brought over where they differ in meaning.
pub(super) fn ours(called: &str, arguments: Option<&mut Arguments>) -> Option<&'static str> {
    let (name, _) = NAMES.iter().find(|(_, others)| others.iter().any(|other| plain(other) == plain(called)))?;
    // Their `read` counts lines from 1.
    if let Some(arguments) = arguments.filter(|_| plain(called) == "read")
        && let Some(offset) = arguments.shift_remove("offset")
    {
        arguments.insert("start_line".to_owned(), offset);
    }
    Some(name)
}
