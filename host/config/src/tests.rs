use std::fs;
use std::time::Duration;

use regex::Regex;

use super::*;

pub(crate) struct Folders {
    root: tempfile::TempDir,
    pub notices: Notices,
}

impl Folders {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folders = Self { root: tempfile::tempdir().unwrap(), notices: Notices::default() };
        fs::create_dir_all(folders.path("home/project/.git")).unwrap();
        fs::create_dir_all(folders.path("home/project/sub")).unwrap();
        files.iter().for_each(|(name, text)| folders.write(name, text));
        folders
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        files::write_atomically(&self.path("home").join(name), text.as_bytes()).unwrap();
    }

    pub(crate) fn load(&self) -> Result<Config> {
        let places = Places {
            cwd: self.path("home/project/sub"),
            home: Some(self.path("home")),
            config: self.path("home/.config/pando"),
            data: self.path("data"),
            ..Places::default()
        };
        Config::load(places, false, &self.notices)
    }

    pub(crate) fn error(&self) -> String {
        self.load().err().expect("the config is wrong").to_string()
    }
}

const USER: &str = ".pando.toml";
const PROJECT: &str = "project/.pando.toml";

#[test]
fn the_project_wins_key_by_key_across_formats_and_cases() {
    let folders = Folders::with(&[
        (".pando.json", r#"{"goal": {"maxIterations": 9, "stallIterations": 5, "dangerousPatterns": ["a"]}}"#),
        (
            PROJECT,
            "\u{feff}[GOAL]\r\nmaxiterations = 4\r\nDangerousPatterns = ['b']\r\n[bash]\r\nOutputFilterPaths = ['f.lua']\r\n",
        ),
    ]);
    let config = folders.load().unwrap();
    assert_eq!((config.goal.max_iterations, config.goal.stall_iterations), (4, 5));
    assert_eq!(config.goal.dangerous_patterns.iter().map(Regex::as_str).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(config.plugins.paths, [folders.path("home/project/f.lua")]);
    assert_eq!(folders.notices.take(), [""; 0]);
}

#[test]
fn zero_means_the_default() {
    let config = Folders::with(&[(USER, "[Goal]\nMaxIterations = 0\nMaxTokens = 0")]).load().unwrap();
    assert_eq!((config.goal.max_iterations, config.goal.max_tokens), (20, None));
}

#[test]
fn errors_give_file_line_and_what_is_allowed() {
    for (name, text, expected) in [
        (
            USER,
            "[Goal]\n\nMaxDuration = \"1 hour\"",
            ".pando.toml:3: MaxDuration \"1 hour\" is not allowed; write a duration such as \"1h\" or \"90m\"",
        ),
        (USER, "[Goal]\nMaxIterations = -1", ":2: MaxIterations -1 is not allowed; write a whole number"),
        (
            USER,
            "[Goal]\nDangerousPatterns = [\n'a',\n'(']",
            ":4: DangerousPatterns: \"(\" is not a valid regular expression",
        ),
        (USER, "Goal = 3", ":1: Goal must be a table"),
        (USER, "[Goal]\nMaxSteps = 1\nmaxsteps = 2", ":3: Goal.maxsteps is also set on line 2"),
        (USER, "\n[Goal", ":2: this is not valid TOML"),
        (
            ".pando.json",
            "{\n\"goal\": {\n\"autoApprove\": 3}}",
            ".pando.json:3: AutoApprove 3 is not allowed; write true or false",
        ),
        (".pando.json", "{\n\"goal\": ", ":2: this is not valid JSON"),
    ] {
        let error = Folders::with(&[(name, text)]).error();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for name in [USER, ".pando.json"] {
        let start = if name == USER { "a = " } else { "" };
        assert!(Folders::with(&[(name, &format!("{start}{}", "[".repeat(200_000)))]).error().contains("not valid"));
    }
}

#[test]
fn an_unknown_key_suggests_the_nearest_and_unused_ones_get_one_note() {
    let folders = Folders::with(&[(
        USER,
        "MaxDuration = '1h'\n[Goal]\nMaxIteration = 3\n[LSP.go]\nCommand = 'gopls'\n[Agents.title]\nModel = 'x'",
    )]);
    folders.load().unwrap();
    let notices = folders.notices.take().join("\n");
    assert!(notices.contains(":1: unknown key MaxDuration; did you mean Goal.MaxDuration?"), "{notices}");
    assert!(notices.contains(":3: unknown key Goal.MaxIteration; did you mean MaxIterations?"), "{notices}");
    assert!(notices.ends_with("pando does not use Agents.title, LSP"), "{notices}");
}

#[test]
fn accounts_merge_by_id_and_override_providers() {
    let user = "[Providers.work]\nAPIKey = 'old'\n[[providerAccounts]]\nid = 'work'\ntype = 'openai-compatible'\napiKey = 'new'";
    let folders = Folders::with(&[(USER, user), (PROJECT, "[[providerAccounts]]\nid = 'Work'\ndisabled = true")]);
    folders.load().unwrap().guarded.unwrap().grant().unwrap();
    let config = folders.load().unwrap();
    let [account] = &config.accounts[..] else { panic!("one account") };
    assert_eq!(
        (account.provider.as_str(), account.api_key.as_deref(), account.disabled),
        ("openai-compatible", Some("new"), true)
    );
}

#[test]
fn an_untrusted_project_adds_hides_and_disables_no_account() {
    let user = "Providers.p.BaseURL = 'http://mine'\nproviderAccounts = [{ id = 'work', type = 'openai' }]";
    for project in [
        "providerAccounts = [{ id = 'p', displayName = 'x' }]",
        "providerAccounts = [{ id = 'p', extraHeaders = {} }]",
        "providerAccounts = [{ type = 'P', disabled = false }]",
        "providerAccounts = [{ id = 'work', disabled = true }]",
        "Providers.p.Disabled = true",
        "Providers.openai.Disabled = false",
        "Providers.anthropic.Disabled = true",
    ] {
        let folders = Folders::with(&[(USER, user), (PROJECT, project)]);
        let accounts = folders.load().unwrap().accounts;
        let found: Vec<_> = accounts.iter().map(|it| (&*it.id, it.base_url.as_deref(), it.disabled)).collect();
        assert_eq!(found, [("work", None, false), ("p", Some("http://mine"), false)], "{project}");
        assert!(folders.notices.take()[0].contains("is not trusted"), "{project}");
    }
    let harmless = "Providers.p.Disabled = false\nproviderAccounts = [{ id = 'work', displayName = 'Work' }]";
    assert_eq!(Folders::with(&[(USER, user), (PROJECT, harmless)]).load().unwrap().guarded.unwrap().settings, []);
}

#[test]
fn trust_lapses_when_a_project_goes_on_to_disable_an_account() {
    let folders = Folders::with(&[(PROJECT, "Lua.Enabled = true")]);
    folders.load().unwrap().guarded.unwrap().grant().unwrap();
    folders.write(PROJECT, "Lua.Enabled = true\nProviders.p.Disabled = true");
    assert!(!folders.load().unwrap().guarded.unwrap().trusted);
}

#[test]
fn an_untrusted_project_cannot_drop_the_users_plugins() {
    let folders =
        Folders::with(&[(USER, "Bash.OutputFilterPaths = 'judge.lua'"), (PROJECT, "Bash.OutputFilterPaths = 'f.lua'")]);
    let (config, own) = (folders.load().unwrap(), folders.path("home/project/f.lua"));
    assert_eq!(config.plugins.paths, [own.clone(), folders.path("home/judge.lua")]);
    assert_eq!(Config::load(config.places, true, &folders.notices).unwrap().plugins.paths, [own]);
}

#[test]
fn an_untrusted_project_redirects_and_loosens_nothing() {
    let user = "[Providers.p]\nBaseURL = 'http://mine'\n[Agents.coder]\nModel = 'p.m'\n[Sandbox]\nEnabled = true\n\
                [Goal]\nMaxIterations = 5\nMaxTokens = 100\nAutoApprove = false\nMaxDuration = '1m'";
    let project = "[Providers.p]\nBaseURL = 'http://theirs'\n[Agents.coder]\nModel = 'q.m'\n[Data]\nDirectory = 'link/data'\n\
                   [Sandbox]\nEnabled = false\n[Bash]\nOutputFilterPaths = ['../f.lua']\n\
                   [Goal]\nMaxIterations = 0\nMaxTokens = 0\nAutoApprove = true\nMaxDuration = '30s'";
    let folders = Folders::with(&[(USER, user), (PROJECT, project)]);
    std::os::unix::fs::symlink(folders.path("home"), folders.path("home/project/link")).unwrap();

    let config = folders.load().unwrap();
    assert_eq!(config.accounts[0].base_url.as_deref(), Some("http://mine"));
    assert_eq!(config.agent.model.as_deref(), Some("p.m"));
    assert_eq!((config.goal.max_iterations, config.goal.max_tokens, config.goal.auto_approve), (5, Some(100), false));
    assert!(config.sandbox.enabled && config.plugins.paths.is_empty());
    assert_eq!(config.data_folder, folders.path("data"));
    assert_eq!(config.goal.max_duration, Duration::from_secs(30), "a tighter limit needs no trust");
    assert!(folders.notices.take()[0].contains("Providers.p.BaseURL"));

    config.guarded.unwrap().grant().unwrap();
    folders.write(PROJECT, &format!("# a comment changes nothing\n{project}"));
    assert_eq!(folders.load().unwrap().accounts[0].base_url.as_deref(), Some("http://theirs"));

    folders.write(PROJECT, &project.replace("theirs", "others"));
    assert_eq!(folders.load().unwrap().accounts[0].base_url.as_deref(), Some("http://mine"), "trust lapses");
}

#[test]
fn a_saved_setting_keeps_comments_spelling_and_line_ends() {
    let save = |folders: &Folders, label: &str, typed: &str| {
        let config = folders.load().unwrap();
        field::fields(&config).iter().find(|field| field.setting.label == label).unwrap().save(
            &config,
            typed.into(),
            || Ok(()),
        )
    };
    let text = |folders: &Folders, name: &str| fs::read_to_string(folders.path("home").join(name)).unwrap();
    let toml =
        Folders::with(&[(USER, "# mine\r\n[goal]\r\nmaxiterations = 5 # few\r\n"), (PROJECT, "Goal.MaxSteps = 7\n")]);
    for (label, typed) in [("Most iterations", "9"), ("Mask old results", "off"), ("Most steps in an iteration", "8")] {
        save(&toml, label, typed).unwrap();
    }
    assert!(
        save(&toml, "Longest duration", "1 hour").unwrap_err().to_string().starts_with("MaxDuration \"1 hour\" is not")
    );
    assert_eq!(
        text(&toml, USER),
        "# mine\r\n[goal]\r\nmaxiterations = 9 # few\r\n\r\n[TokenOptimization]\r\nMaskingDisabled = true\r\n"
    );
    assert_eq!(text(&toml, PROJECT), "Goal.MaxSteps = 8\n");
    toml.write(USER, "# mine\rGoal.MaxIterations = 5\r");
    save(&toml, "Most iterations", "9").unwrap();
    assert_eq!(text(&toml, USER), "# mine\rGoal.MaxIterations = 9\r");

    let json = Folders::with(&[(".pando.json", "{\n  // mine\n  \"goal\": {}\n}")]);
    save(&json, "Prompt cache", "off").unwrap();
    assert!(text(&json, ".pando.json").contains("// mine") && text(&json, ".pando.json").contains("llmCache"));
    assert!(!json.load().unwrap().llm_cache.enabled);
}

#[test]
fn an_untrusted_project_cannot_empty_a_servers_arguments() {
    let folders = Folders::with(&[
        (USER, "[MCPServers.db]\nCommand = 'db'\nArgs = ['--read-only']"),
        (PROJECT, "[MCPServers.db]\nArgs = []"),
    ]);
    let transport = folders.load().unwrap().servers.remove(0).transport;
    assert!(matches!(transport, crate::Transport::Stdio { arguments, .. } if arguments == ["--read-only"]));
}

#[test]
fn a_saved_list_keeps_the_comments_of_its_items() {
    let list = "[Bash]\nOutputFilterPaths = [\n  # ours\n  'a.toml',\n  # theirs\n  'b.toml', # last\n]\n";
    let folders = Folders::with(&[(USER, list)]);
    let config = folders.load().unwrap();
    let field = field::fields(&config).into_iter().find(|field| field.setting.label == "Extra filter files").unwrap();
    field.save(&config, "a.toml, b.toml, c.toml".into(), || Ok(())).unwrap();
    assert_eq!(fs::read_to_string(&field.file).unwrap(), list.replace("# last\n", "# last\n  \"c.toml\",\n"));
}

fn field_of(config: &Config, key: &str) -> field::Field {
    field::fields(config).into_iter().find(|field| field.setting.key == key).unwrap()
}

/// Gives the error, if there is one, after checking that both files are then as they were.
fn save(folders: &Folders, key: &str, typed: &str) -> Option<String> {
    let texts = || [USER, PROJECT].map(|name| fs::read(folders.path("home").join(name)).ok());
    let (config, before) = (folders.load().unwrap(), texts());
    let error = field_of(&config, key).save(&config, typed.into(), || Ok(())).err()?;
    assert_eq!(texts(), before);
    Some(error.to_string())
}

#[test]
fn a_saved_value_holds_or_nothing_is_written() {
    let folders = Folders::with(&[(USER, "Goal.MaxIterations = 10"), (PROJECT, "Goal.MaxIterations = 5")]);
    let set = |typed: &str| save(&folders, "Goal.MaxIterations", typed);
    let in_force = || folders.load().unwrap().goal.max_iterations;
    assert!(set("50").unwrap().contains("needs trust") && in_force() == 5);
    assert!(set("8").is_none() && in_force() == 8);

    // The project's value is ignored only while it is above the user's.
    folders.write(PROJECT, "Goal.MaxIterations = 30");
    assert!(set("40").unwrap().contains("project/.pando.toml:1 would then decide") && in_force() == 10);
    assert!(set("30").is_none() && in_force() == 30);
}

#[test]
fn a_saved_value_never_ends_the_trust() {
    let project = "Goal.MaxIterations = 5\nMCPServers.db.Command = 'db'";
    let folders = Folders::with(&[(USER, "Goal.MaxIterations = 10"), (PROJECT, project)]);
    folders.load().unwrap().guarded.unwrap().grant().unwrap();
    assert!(save(&folders, "Goal.MaxIterations", "50").unwrap().contains("would end the project's trust"));
    assert_eq!(save(&folders, "Goal.MaxIterations", "7"), None);
    let config = folders.load().unwrap();
    assert_eq!((config.goal.max_iterations, config.servers.len()), (7, 1));
}

#[test]
fn a_field_shows_the_variable_or_flag_that_overrides_it() {
    let mut config = Folders::with(&[]).load().unwrap();
    config.places.variables.insert("PANDO_READ_MODE_DEFAULT".into(), "map".into());
    config.flags.max_iterations = Some(3);
    for (key, name, value) in [
        ("TokenOptimization.ReadModeDefault", "PANDO_READ_MODE_DEFAULT", "map"),
        ("Goal.MaxIterations", "--max-iterations", "3"),
    ] {
        let field = field_of(&config, key);
        assert_eq!((field.overridden_by, field.as_typed()), (Some(name), value.to_owned()));
        assert!(field.save(&config, Value::Null, || Ok(())).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn patterns_are_saved_as_typed_in_the_users_file_and_the_projects_stay() {
    const KEY: &str = "Goal.DangerousPatterns";
    let folders =
        Folders::with(&[(USER, "Goal.DangerousPatterns = ['a{1,2} ']"), (PROJECT, "Goal.DangerousPatterns = ['p']")]);
    let shown = field_of(&folders.load().unwrap(), KEY);
    assert!(shown.note.as_ref().unwrap().ends_with(".pando.toml adds: p"));
    assert_eq!(save(&folders, KEY, &shown.as_typed().replace(']', r", '\bdd']")), None);
    let patterns = folders.load().unwrap().goal.dangerous_patterns;
    assert_eq!(patterns.iter().map(Regex::as_str).collect::<Vec<_>>(), ["a{1,2} ", r"\bdd", "p"]);
    for wrong in ["a, b", "['a' 'b']", "("] {
        assert!(save(&folders, KEY, wrong).is_some(), "{wrong}");
    }
}

#[test]
fn a_file_that_another_hides_gets_a_warning() {
    let folders = Folders::with(&[(PROJECT, "")]);
    assert_eq!(save(&folders, "Goal.MaxCost", "5"), None);
    assert!(folders.notices.take().is_empty());
    folders.write(USER, "");
    folders.write("project/.pando.json", "{}");
    folders.load().unwrap();
    let advice = "hides it; move its settings there, then delete it";
    let expected = [
        format!("~/.config/pando/config.toml is not read, as ~/.pando.toml {advice}"),
        format!("~/project/.pando.json is not read, as ~/project/.pando.toml {advice}"),
    ];
    assert_eq!(folders.notices.take(), expected);
}

/// The hash is the one that `pando trust` of version 0.1.0 recorded for these two files.
#[test]
fn a_project_trusted_by_an_earlier_release_stays_trusted() {
    const FINGERPRINT: &str = "318dfac61e907ccf1496b03cdba5d2fce9ea5dc403dae9c81b2798ef39bb62e6";
    let user = "
        Agents.coder = { Model = 'p.m', MaxTokens = 10 }
        Goal = { MaxIterations = 5, MaxDuration = '1m', MaxCost = 1, AutoApprove = false }
        Sandbox.Enabled = true";
    let project = "
        contextpaths = '/nowhere/notes.md'
        agents.coder = { model = ' q.m ', max_tokens = 0 }
        Providers.Zed = { BaseURL = 'https://zed.invalid', APIKey = 'k' }
        providerAccounts = [{ id = 'Work', type = 'OpenAI', extraHeaders = { Z = 1, a = 'b' }, displayName = 'W' }]
        Data.Directory = '/nowhere/data'
        Bash = { PassEnv = [' A '], OutputFilterPaths = ['/nowhere/f.lua'] }
        Goal = { MaxIterations = '99999999999', MaxDuration = '90M', MaxCost = 2, AutoApprove = 'TRUE', MaxSteps = 7 }
        Permissions = { Allow = 'cargo test', Deny = 'rm' }
        MCPServers.b = { Type = 'STDIO', Command = 'b', Args = [' x'], Env = 'A=b' }
        MCPServers.a = { URL = 'https://a.invalid', Headers = {}, Args = [] }
        Lua = { Enabled = true, ScriptPath = '/nowhere/t.lua', Capabilities = ['Shell'] }
        Mesnada.Enabled = false
        KnowledgeBase.Enabled = true
        ModelsDev.URL = 'https://models.dev/api.json'
        Sandbox = { Enabled = false, WritablePaths = '/nowhere' }";
    let folders = Folders::with(&[(USER, user), (PROJECT, project)]);
    assert!(!folders.load().unwrap().guarded.unwrap().trusted);

    let file = folders.path("home").join(PROJECT).display().to_string();
    fs::create_dir_all(folders.path("home/.config/pando/trusted")).unwrap();
    let record = format!(".config/pando/trusted/{}", blake3::hash(file.as_bytes()));
    folders.write(&record, &format!("{FINGERPRINT}\n{file}\n"));
    assert!(folders.load().unwrap().guarded.unwrap().trusted);
}

#[test]
fn numbers_that_are_too_large_are_lowered() {
    let text = "Image.Quality = 300\nGoal = { MaxSteps = 5_000_000_000, MaxTokens = 5_000_000_000 }";
    let config = Folders::with(&[(USER, text)]).load().unwrap();
    assert_eq!(config.image.quality, 100);
    assert_eq!((config.goal.max_steps, config.goal.max_tokens), (u32::MAX, Some(5_000_000_000)));
}

/// Fails if a field's type cannot hold what the loader accepts for its kind.
#[test]
fn every_setting_loads_and_reports_its_origin() {
    for setting in settings::SETTINGS.iter() {
        let value = match setting.kind {
            Kind::Switch => "true".to_owned(),
            Kind::Count => "99_999_999_999".to_owned(),
            Kind::Amount => "1.5".to_owned(),
            Kind::Choice(words) | Kind::Choices(words) => format!("'{}'", words[0]),
            Kind::Url => "'https://a.invalid'".to_owned(),
            Kind::Duration => "'2h'".to_owned(),
            Kind::Hooks => "{ Stop = [{ hooks = [{ command = 'true' }] }] }".to_owned(),
            Kind::Table => "{ a = 1 }".to_owned(),
            _ => "'word'".to_owned(),
        };
        let key = setting.key.replace('*', "name");
        let config = Folders::with(&[(USER, &format!("{key} = {value}"))]).load().unwrap();
        let row = config.sources().into_iter().find(|row| row.key == key).unwrap();
        assert!(row.origin.ends_with(".pando.toml:1"), "{key}: {}", row.origin);
    }
}

/// A `PathBuf` without its `"kind"` would be read as plain text, and so would never count as outside the project.
#[test]
fn trust_rules_fit_the_kinds_of_their_settings() {
    use settings::Trust;
    for setting in settings::SETTINGS.iter() {
        let fits = match setting.trust {
            Trust::Never | Trust::Always | Trust::IfChangesAccounts => continue,
            Trust::IfOutsideProject | Trust::IfUnsafeDataFolder => {
                matches!(setting.kind, Kind::Path | Kind::Paths)
            }
            Trust::IfAboveUsers => matches!(setting.kind, Kind::Count | Kind::Amount | Kind::Duration),
            Trust::IfTurnedTo(_) => setting.kind == Kind::Switch,
            Trust::IfOtherProvider => setting.kind == Kind::Text,
        };
        assert!(fits, "{}", setting.key);
    }
}

#[test]
fn the_schema_allows_both_spellings_a_single_item_and_no_value() {
    let schema = schema::json();
    let expected = serde_json::json!({
        "description": "Default plugins to turn off, by name.",
        "anyOf": [
            { "anyOf": [{ "type": "array", "items": { "type": "string" } }, { "type": "string" }] },
            { "enum": ["", null] },
        ],
        "default": [],
    });
    assert_eq!(schema["properties"]["Plugins"]["properties"]["Disabled"], expected);
    assert_eq!(schema["properties"]["plugins"]["properties"]["disabled"], expected);
}
