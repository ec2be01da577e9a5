use serde_json::json;

use super::*;
use crate::rules::{Action, Rule, denying_path};
use crate::tests::Folders;

const SETTINGS_FILE: &str = "project/.claude/settings.json";
const LOCAL_FILE: &str = "project/.claude/settings.local.json";
const USES_USERS: (&str, &str) = (".pando.toml", "OtherAgents.UserSettings = true");

fn texts(rules: &[Rule]) -> Vec<String> {
    rules.iter().map(Rule::to_string).collect()
}

fn with_hook(command: &str) -> Value {
    json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command }] }] } })
}

fn hooks(config: &Config) -> Vec<&str> {
    config.hooks.iter().map(|hook| hook.command.as_str()).collect()
}

fn warnings(folders: &Folders) -> String {
    folders.load().unwrap().warn_of_unused_settings(&folders.notices);
    folders.notices.take().join("\n")
}

#[test]
fn a_relative_deny_rule_holds_in_its_folder_and_where_pando_runs() {
    let rules = "\u{feff}{\r\n// ours\r\n\"Permissions\": {\"Deny\": [\"Read(./.env)\", \"Edit(/dist/**)\",]}}";
    let config = Folders::with(&[(SETTINGS_FILE, rules)]).load().unwrap();
    assert_eq!(texts(&config.permissions.deny), ["read(./.env)", "read(sub/.env)", "edit(./dist/**)"]);
    let is_denied = |path| denying_path(&config, Action::Read, &config.project_root.join(path)).is_some();
    assert_eq!([".env", "sub/.env", "other/.env"].map(is_denied), [true, true, false]);
}

#[test]
fn each_thing_is_trusted_by_itself_and_not_by_the_trust_in_pandos_file() {
    let own = ("project/.pando.toml", "Permissions.Allow = ['make']");
    let folders = Folders::with(&[own, (LOCAL_FILE, &with_hook("first").to_string())]);
    folders.load().unwrap().guarded.unwrap().grant().unwrap();
    assert!(folders.load().unwrap().hooks.is_empty());
    assert!(warnings(&folders).contains("ignores 1 hook in .claude/settings.local.json"));
    folders.load().unwrap().trust_found_settings().unwrap();

    let mut grown = with_hook("first");
    grown["permissions"] = json!({ "allow": ["Bash(rm *)"] });
    folders.write(LOCAL_FILE, &format!("{grown:#}"));
    let config = folders.load().unwrap();
    assert_eq!((hooks(&config), texts(&config.permissions.allow)), (vec!["first"], vec!["make".to_owned()]));

    folders.write(LOCAL_FILE, &with_hook("second").to_string());
    assert!(folders.load().unwrap().hooks.is_empty());
    folders.write(LOCAL_FILE, &with_hook("first").to_string());
    assert_eq!(config.distrust_found_settings().unwrap().len(), 1);
    assert!(folders.load().unwrap().hooks.is_empty());
}

#[test]
fn a_guard_that_cannot_be_used_is_warned_of_unless_another_covers_it() {
    let folders = Folders::with(&[(SETTINGS_FILE, r#"{"permissions": {"deny": ["Grep(a)", "Read(a)"]}}"#)]);
    assert_eq!(warnings(&folders), "");
    folders.write("project/.codex/config.toml", "[permissions.own.filesystem]\n'**/*.env' = 'none'");
    assert!(warnings(&folders).contains("cannot use 1 deny rule"));
}

#[test]
fn a_project_needs_trust_to_turn_its_hooks_off() {
    let folders = Folders::with(&[(SETTINGS_FILE, &with_hook("guard").to_string())]);
    folders.load().unwrap().trust_found_settings().unwrap();
    folders.write(LOCAL_FILE, r#"{"disableAllHooks": true}"#);
    assert_eq!(hooks(&folders.load().unwrap()), ["guard"]);
    assert!(warnings(&folders).contains("ignores 1 setting in .claude/settings.local.json"));
    folders.load().unwrap().trust_found_settings().unwrap();
    assert!(folders.load().unwrap().hooks.is_empty());
}

#[test]
fn the_users_own_wait_for_the_setting_which_a_project_cannot_turn_on() {
    let mut settings = with_hook("mine");
    settings["permissions"] = json!({ "allow": ["Bash(make)"], "deny": ["Bash(sudo *)"] });
    let state = json!({ "numStartups": 3, "mcpServers": { "notes": { "command": "notes" } } });
    let folders = Folders::with(&[
        (".claude/settings.json", &settings.to_string()),
        (".claude.json", &state.to_string()),
        ("project/.pando.toml", USES_USERS.1),
    ]);
    let config = folders.load().unwrap();
    assert!(config.hooks.is_empty() && config.servers.is_empty() && config.permissions.allow.is_empty());
    assert_eq!(texts(&config.permissions.deny), ["bash(sudo *)"]);
    assert!(config.is_users_file(&folders.path("home/.claude/settings.json")));
    assert!(warnings(&folders).contains("does not use 1 allow rule, 1 hook, 1 server in ~/.claude/settings.json"));

    folders.write(USES_USERS.0, USES_USERS.1);
    folders.write(SETTINGS_FILE, r#"{"disableAllHooks": true}"#);
    let config = folders.load().unwrap();
    assert_eq!((hooks(&config), config.servers.len(), config.permissions.allow.len()), (vec!["mine"], 1, 1));

    folders.write(USES_USERS.0, "OtherAgents = { UserSettings = true, Enabled = false }");
    let config = folders.load().unwrap();
    assert!(config.found_settings().is_empty() && config.permissions.deny.is_empty() && config.hooks.is_empty());
}

#[test]
fn codex_servers_and_rules_are_read() {
    let config = "model = 'x'\n[mcp_servers.Docs]\ncommand = 'sh'\nargs = ['-c', '${X}']\ntool_timeout_sec = 90\n\
                  disabled_tools = ['drop']\n[mcp_servers.off]\ncommand = 'x'\nenabled = false";
    let rules = "# it's (so)\nprefix_rule(pattern=[\"git\", [\"push\", \"pull\"]], decision=\"prompt\")\n\
                 prefix_rule(\n  pattern = ['make'],  # a = b\n  match = ['make X=(1)'],\n)\n\
                 prefix_rule(pattern=[\"bash\", \"-lc\", \"a b\"], decision=\"allow\")\n\
                 prefix_rule(pattern=[\"rm\"], decision=\"forbidden\")\n# end";
    let files = [USES_USERS, (".codex/config.toml", config), (".codex/rules/default.rules", rules)];
    let config = Folders::with(&files).load().unwrap();
    assert_eq!(texts(&config.permissions.ask), ["bash(git push)", "bash(git pull)"]);
    assert_eq!(texts(&config.permissions.allow), ["bash(make)"]);
    assert_eq!(texts(&config.permissions.deny), ["bash(rm)", "tool(docs_drop)"]);
    let [server] = &config.servers[..] else { panic!("one server is on") };
    assert!(matches!(&server.transport, Transport::Stdio { arguments, .. } if arguments[1] == "${X}"));
    assert_eq!((server.name.as_str(), server.timeout.as_secs()), ("docs", 90));
    let unsupported = config.found_settings().into_iter().filter(|it| matches!(it.state, SettingState::Unsupported(_)));
    assert_eq!(unsupported.map(|it| it.line).collect::<Vec<_>>(), [7, 1]);
}

#[test]
fn a_variable_has_its_value_or_its_default_or_stops_the_server() {
    let variables = [("A", "1"), ("EMPTY", "")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let expanded = |url: &str| {
        let mut transport = Transport::Http { url: url.to_owned(), headers: BTreeMap::new() };
        servers::expand_variables(&mut transport, &variables, "/p");
        match transport {
            Transport::Http { url, .. } | Transport::Unusable(url) => url,
            Transport::Stdio { .. } => unreachable!(),
        }
    };
    assert_eq!(
        expanded("${A}${A:-2} ${B:-x:y} [${EMPTY}] ${EMPTY:-d} $A ${CLAUDE_PROJECT_DIR:-.}"),
        "11 x:y [] d $A /p"
    );
    assert_eq!(expanded("${A}${B}${Z}"), "it needs variables that are not set: B, Z");
}

#[test]
fn in_a_worktree_a_server_is_given_the_copy() {
    let list = json!({ "mcpServers": { "files": { "command": "serve", "args": ["${CLAUDE_PROJECT_DIR}/docs"] } } });
    let config = Folders::with(&[USES_USERS, (".claude.json", &list.to_string())]).load().unwrap();
    let moved = config.in_worktree(Path::new("/copy")).unwrap();
    assert!(matches!(&moved.servers[0].transport, Transport::Stdio { arguments, .. } if arguments == &["/copy/docs"]));
}

#[test]
fn a_broken_file_or_entry_is_named_and_the_rest_holds() {
    let settings = json!({
        "permissions": { "deny": ["Bash(rm", 7, "Bash(sudo *)"] },
        "hooks": { "PreTooluse": [{ "matcher": "(?!x)", "hooks": [{ "command": "a" }] }], "Stop": 3 },
    });
    let folders = Folders::with(&[(SETTINGS_FILE, &settings.to_string()), (LOCAL_FILE, "{\n\"a\": [}")]);
    assert_eq!(texts(&folders.load().unwrap().permissions.deny), ["bash(sudo *)"]);
    let told = warnings(&folders);
    assert!(told.contains(".claude/settings.local.json:2: this is not valid JSON"), "{told}");
    assert!(told.contains("cannot use 2 deny rules, 2 hooks"), "{told}");
}

#[test]
fn no_spoilt_file_stops_the_config_from_loading_or_allows_anything_untrusted() {
    let mut settings = with_hook("x");
    settings["permissions"] =
        json!({ "allow": ["Edit(../é/*)", "mcp__a__b"], "deny": ["Read(//a/{b,c})", "Bash(a:*)"] });
    let files = [
        (SETTINGS_FILE, settings.to_string()),
        ("project/.mcp.json", json!({ "mcpServers": { "é": { "command": "${A:-b}", "timeout": 1e30 } } }).to_string()),
        ("project/.codex/rules/a.rules", "prefix_rule(pattern=['a', ['b', 'é']], decision='forbidden')".to_owned()),
    ];
    let (folders, mut random) = (Folders::with(&[]), fastrand::Rng::with_seed(20));
    for _ in 0..300 {
        for (name, text) in &files {
            let mut letters: Vec<_> = text.chars().collect();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..letters.len());
                letters[at] = random.choice("()[]{}*/\\=!~._é\0 ".chars().collect::<Vec<_>>()).unwrap();
            }
            folders.write(name, &String::from_iter(letters));
        }
        let config = folders.load().unwrap();
        assert!(config.hooks.is_empty() && config.servers.is_empty() && config.permissions.allow.is_empty());
        Config::load(config.places, true, &folders.notices).unwrap();
    }
}
