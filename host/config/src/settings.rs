//! The one definition of every setting. Validation, defaults, trust and the manual all come from it.

#[derive(Debug)]
pub struct Setting {
    /// Dotted, with `*` for a name that the user chooses.
    pub key: &'static str,
    pub kind: Kind,
    /// As JSON; `null` for none.
    pub default: &'static str,
    pub trust: Trust,
    pub help: &'static str,
    /// Its name on a settings screen, where a switch reads positively. Empty for one that is not shown.
    pub label: &'static str,
    /// It may hold a key, so its value is never printed.
    pub is_private: bool,
    /// The variable that wins over the files; empty if there is none.
    pub variable: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Count,
    Amount,
    Text,
    /// One of these words.
    Choice(&'static [&'static str]),
    Url,
    Duration,
    Path,
    Paths,
    Names,
    /// Any of these words.
    Choices(&'static [&'static str]),
    /// Texts that are kept to the letter.
    Texts,
    /// Regular expressions. A project's add to the user's.
    Patterns,
    /// Permission rules. A project's add to the user's.
    Rules,
    Table,
}

/// When a project's value needs `pando trust`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Never,
    Always,
    IfOutsideProject,
    /// A limit, for which 0 means the default or none.
    IfAboveUsers,
    /// A switch that loosens when it is set to this against the user's choice.
    IfTurnedTo(bool),
    IfOtherProvider,
}

const fn setting(key: &'static str, kind: Kind, default: &'static str, trust: Trust, help: &'static str) -> Setting {
    Setting { key, kind, default, trust, help, label: "", is_private: false, variable: "" }
}

use Kind::{
    Amount, Choice, Choices, Count, Duration, Names, Path, Paths, Patterns, Rules, Switch, Table, Text, Texts, Url,
};
use Trust::{Always, IfAboveUsers, IfOtherProvider, IfOutsideProject, IfTurnedTo, Never};

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    setting("ContextPaths", Paths, "null", IfOutsideProject,
        "Context files to load in place of the usual ones, from the working directory. A folder is read with all below it."),
    setting("Agents.coder.Model", Text, "null", IfOtherProvider,
        "The model, as `<provider>.<model id>`. `--model` and `PANDO_MODEL` win.")
        .or_variable("PANDO_MODEL"),
    setting("Agents.coder.MaxTokens", Count, "0", IfAboveUsers,
        "The most tokens in one reply. 0 leaves it to the provider."),
    setting("Agents.coder.ReasoningEffort", Text, "null", Never,
        "How hard a reasoning model thinks, in the provider's words: `low`, `medium`, `high`."),
    setting("Agents.coder.ContextWindow", Count, "0", Never,
        "The model's context window in tokens, which sets when history is compacted. 0 takes it from the catalog, or else 128,000."),
    setting("Providers.*.BaseURL", Url, "null", Always,
        "Where the provider's API is."),
    setting("Providers.*.APIKey", Text, "null", Always,
        "The provider's key.")
        .private(),
    setting("Providers.*.Disabled", Switch, "false", IfTurnedTo(false),
        "Refuse to use this provider."),
    setting("providerAccounts.*.type", Text, "null", Always,
        "The provider type of an account. Each `[[providerAccounts]]` has an `id`, which stands for the provider in a model's name."),
    setting("providerAccounts.*.displayName", Text, "null", Never,
        "A name for people."),
    setting("providerAccounts.*.baseUrl", Url, "null", Always,
        "Where the account's API is."),
    setting("providerAccounts.*.apiKey", Text, "null", Always,
        "The account's key.")
        .private(),
    setting("providerAccounts.*.extraHeaders", Table, "{}", Always,
        "HTTP headers to add to each request.")
        .private(),
    setting("providerAccounts.*.disabled", Switch, "false", IfTurnedTo(false),
        "Refuse to use this account."),
    setting("Data.Directory", Path, "null", IfOutsideProject,
        "Where the database, the ledger and the recall store are. `PANDO_DATA_DIR` wins; the default is the platform's data folder.")
        .or_variable("PANDO_DATA_DIR"),
    setting("Bash.OutputFilterDisabled", Switch, "false", Never,
        "Filters shorten shell output. Without them the size cap, checks and other plugins still work.")
        .labelled("Enable output compression"),
    setting("Bash.OutputFilterPaths", Paths, "[]", IfOutsideProject,
        "Plugins of any kind, as files or folders, asked before all others and in this order.")
        .labelled("Extra filter files"),
    setting("Bash.Wait", Duration, "\"1m\"", Never,
        "How long a command may hold up the model before it goes on as a job.")
        .labelled("Wait before a command becomes a job"),
    setting("Bash.PassEnv", Names, "[]", Always,
        "Variables that commands may see although they hold the key in use."),
    setting("Plugins.Disabled", Names, "[]", Never,
        "Default plugins to turn off, by name."),
    setting("Plugins.Settings.*", Table, "{}", Never,
        "Settings for the plugin of this name."),
    setting("TokenOptimization.ReadModeDefault", Text, "\"full\"", Never,
        "`full`, `auto`, `signatures`, `map`, or a plugin's mode. `PANDO_READ_MODE_DEFAULT` wins.")
        .labelled("Default read mode").or_variable("PANDO_READ_MODE_DEFAULT"),
    setting("TokenOptimization.ReadDedupDisabled", Switch, "false", Never,
        "Dedup sends a reference or a diff for a file that the request already holds.")
        .labelled("Deduplicate unchanged re-reads"),
    setting("TokenOptimization.ReadModeLearning", Switch, "false", Never,
        "Let `auto` predict bounces on files that it has never read.")
        .labelled("Auto-mode learning"),
    setting("TokenOptimization.BuildCodeGraph", Switch, "true", Never,
        "Record imports, references and calls in the code index.")
        .labelled("Build code property graph"),
    setting("TokenOptimization.RelatedFilesHint", Switch, "false", Never,
        "Add a short list of related files to reads and searches.")
        .labelled("Related files hint"),
    setting("TokenOptimization.SavingsLedgerDisabled", Switch, "false", Never,
        "The ledger records what was saved, for `pando gain`.")
        .labelled("Record the token savings ledger"),
    setting("TokenOptimization.MaskingDisabled", Switch, "false", Never,
        "Masking replaces old tool results with stubs when that pays.")
        .labelled("Mask old results"),
    setting("Image.AutoResize", Switch, "true", Never,
        "Turn images upright, scale them down and encode them again before they are sent.")
        .labelled("Optimize images"),
    setting("Image.MaxWidth", Count, "2000", Never,
        "The width in pixels that images are scaled down to. 0 means 2000."),
    setting("Image.MaxHeight", Count, "2000", Never,
        "The height in pixels that images are scaled down to. 0 means 2000."),
    setting("Image.MaxBase64Bytes", Count, "5242880", Never,
        "The most bytes of one image as it is sent. 0 means 5 MiB."),
    setting("Image.Quality", Count, "85", Never,
        "JPEG quality, from 1 to 100. 0 means 85, and more than 100 means 100."),
    setting("Goal.MaxIterations", Count, "20", IfAboveUsers,
        "The most iterations of one goal. 0 means 20.")
        .labelled("Most iterations"),
    setting("Goal.MaxDuration", Duration, "\"1h\"", IfAboveUsers,
        "The longest that a goal may run, as in `90s`, `1h30m` or `1.5h`.")
        .labelled("Longest duration"),
    setting("Goal.MaxSteps", Count, "100", IfAboveUsers,
        "The most model calls in one iteration. 0 means 100.")
        .labelled("Most steps in an iteration"),
    setting("Goal.MaxTokens", Count, "0", IfAboveUsers,
        "The most tokens that a goal may use, input and output together. 0 means no limit.")
        .labelled("Token budget"),
    setting("Goal.MaxCost", Amount, "0", IfAboveUsers,
        "The most that a goal may cost, in USD at the catalog's prices. 0 means no limit.")
        .labelled("Cost budget"),
    setting("Goal.StallIterations", Count, "3", IfAboveUsers,
        "How many iterations in a row may pass without progress. 0 means 3.")
        .labelled("Iterations without progress"),
    setting("Goal.AutoApprove", Switch, "true", IfTurnedTo(true),
        "Run a goal's commands and edits without asking.")
        .labelled("Approve tool calls"),
    setting("Goal.DangerousPatterns", Patterns, "[]", Never,
        "Regular expressions for commands to refuse in goals and under `--yolo`. A project's add to the user's."),
    setting("Permissions.Allow", Rules, "[]", Always,
        "Tool calls that need no asking, such as `bash(cargo test)`. A project's add to the user's."),
    setting("Permissions.Deny", Rules, "[]", Never,
        "Tool calls that are refused, even under `AutoApprove` and `--yolo`. A project's add to the user's."),
    setting("ToolDiscovery.Enabled", Switch, "true", Never,
        "Hold tools back, for the model to find with `tool_search`.")
        .labelled("Tool discovery"),
    setting("ToolDiscovery.Mode", Choice(&["auto", "always", "off"]), "\"auto\"", Never,
        "`auto` holds back above `MaxDirectTools`, `always` holds back all that is not core, and `off` shows all.")
        .labelled("Discovery mode"),
    setting("ToolDiscovery.MaxDirectTools", Count, "64", Never,
        "The most tools that `auto` shows. 0 means 64.")
        .labelled("Most tools shown"),
    setting("ToolDiscovery.SearchLimit", Count, "8", Never,
        "How many tools a search gives, up to 20. 0 means 8.")
        .labelled("Results of a search"),
    setting("ToolDiscovery.NonDeferredTools", Names, "[]", Never,
        "Tools that are never held back.")
        .labelled("Tools always shown"),
    setting("ToolDiscovery.DeferredSources", Names, "[]", Never,
        "Sources or MCP servers whose tools are held back however few they are.")
        .labelled("Sources always held back"),
    setting("MCPServers.*.Type", Choice(&["stdio", "streamable-http", "http", "sse"]), "null", Always,
        "The transport. Without it, `Command` means stdio and `URL` streamable HTTP; `sse` is not supported."),
    setting("MCPServers.*.Command", Text, "null", Always,
        "The program to start."),
    setting("MCPServers.*.Args", Texts, "[]", Always,
        "Its arguments."),
    setting("MCPServers.*.Env", Texts, "[]", Always,
        "Its variables, each as `NAME=value`.")
        .private(),
    setting("MCPServers.*.URL", Url, "null", Always,
        "Where the server is."),
    setting("MCPServers.*.Headers", Table, "{}", Always,
        "HTTP headers to send it.")
        .private(),
    setting("MCPServers.*.Timeout", Duration, "\"30s\"", IfAboveUsers,
        "For starting, and for each call."),
    setting("MCPServers.*.Disabled", Switch, "false", IfTurnedTo(false),
        "Leave it out."),
    setting("MCPGateway.Enabled", Switch, "false", Never,
        "Show favourite MCP tools even while others are held back."),
    setting("MCPGateway.FavoriteThreshold", Count, "5", Never,
        "The calls within the window that make a favourite."),
    setting("MCPGateway.FavoriteWindowDays", Count, "30", Never,
        "The window, in days."),
    setting("MCPGateway.DecayDays", Count, "14", Never,
        "A favourite's last call is at most this many days old."),
    setting("MCPGateway.MaxFavorites", Count, "15", Never,
        "The most favourites."),
    setting("Lua.Enabled", Switch, "false", Always,
        "Load the tools of `ScriptPath`."),
    setting("Lua.ScriptPath", Path, "null", Always,
        "A script that calls `pando_register_tool`."),
    setting("Lua.Timeout", Duration, "\"5s\"", IfAboveUsers,
        "For each call."),
    setting("Lua.Capabilities", Choices(&["read", "env", "shell"]), "[]", Always,
        "What its tools may do beyond computing."),
    setting("Mesnada.Enabled", Switch, "false", Always,
        "Let the model spawn sub-agents."),
    setting("Mesnada.MaxDepth", Count, "1", IfAboveUsers,
        "How deep they nest; at 1, a sub-agent cannot spawn another."),
    setting("Mesnada.MaxParallel", Count, "4", IfAboveUsers,
        "How many run at once."),
    setting("Mesnada.MaxTasks", Count, "20", IfAboveUsers,
        "How many one conversation may spawn in all."),
    setting("KnowledgeBase.Enabled", Switch, "false", Always,
        "Give the model notes that are kept between runs."),
    setting("LLMCache.Enabled", Switch, "true", Never,
        "Ask providers to cache the start of each request.")
        .labelled("Prompt cache"),
    setting("ModelsDev.Enabled", Switch, "true", IfTurnedTo(true),
        "Take context windows, prices and abilities from the models.dev catalog.")
        .labelled("Model catalog (models.dev)"),
    setting("ModelsDev.URL", Url, "\"https://models.dev/api.json\"", Always,
        "Where the catalog is."),
    setting("Sandbox.Enabled", Switch, "false", IfTurnedTo(false),
        "Confine the writes of commands and file tools with Landlock. `--sandbox` turns it on for one run."),
    setting("Sandbox.WritablePaths", Paths, "[]", IfOutsideProject,
        "Where the sandbox allows writes, besides the project and the temporary folder."),
];

impl Setting {
    const fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    const fn or_variable(self, variable: &'static str) -> Self {
        Self { variable, ..self }
    }

    const fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    /// Its heading on a settings screen.
    pub fn group(&self) -> &'static str {
        match self.key.split('.').next() {
            Some("TokenOptimization") => "Token optimization",
            Some("Bash") => "Shell output",
            Some("ToolDiscovery") => "Tool discovery",
            Some("Goal") => "Goals",
            _ => "General",
        }
    }

    /// A value as it may be printed.
    pub(super) fn shown(&self, value: &serde_json::Value) -> String {
        if self.is_private { "(hidden)".to_owned() } else { value.to_string() }
    }

    pub fn default_value(&self) -> serde_json::Value {
        serde_json::from_str(self.default).expect("defaults are JSON")
    }
}

impl Kind {
    /// What a value of this kind must be, for errors and the manual.
    pub fn allowed(self) -> String {
        let allowed = match self {
            Choice(words) => return format!("one of {}", words.join(", ")),
            Choices(words) => return format!("a list of any of {}", words.join(", ")),
            Texts => "a list of texts",
            Switch => "true or false",
            Count => "a whole number, 0 or more",
            Amount => "a number, 0 or more",
            Rules => "a list of rules",
            Text => "text in quotes",
            Url => "a URL that starts with http:// or https://",
            Duration => "a duration such as \"1h\" or \"90m\"",
            Path => "a path in quotes",
            Paths => "a list of paths",
            Names => "a list of names",
            Patterns => "a list of regular expressions",
            Table => "a table",
        };
        allowed.to_owned()
    }
}
