//! The settings, as one struct for each table of a config file.
//!
//! To add a setting, add a field. Its doc comment is its help text, and `#[default]` gives its default. The rest goes
//! in `#[schemars(extend(...))]`, where `"trust"` is required; `settings::FieldSchema` lists what else is allowed.
//! The manual, the settings screens and `pando config show` list the settings in the order of the fields.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smart_default::SmartDefault;

use crate::adapters::{DurationText, Inverted, ParsedList};
use crate::hooks::Hook;
use crate::keywords::Kind;
use crate::keywords::Trust::{
    Always, IfAboveUsers, IfChangesAccounts, IfOtherProvider, IfOutsideProject, IfTurnedTo, IfUnsafeDataFolder, Never,
};
use crate::rules::Rule;

pub(super) const MODEL_VARIABLE: &str = "PANDO_MODEL";
pub const DATA_FOLDER_VARIABLE: &str = "PANDO_DATA_DIR";
pub(super) const READ_MODE_VARIABLE: &str = "PANDO_READ_MODE_DEFAULT";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct ConfigFile {
    /// Context files to load instead of the usual ones, relative to the working directory. A folder stands for all
    /// the files below it.
    #[schemars(extend("trust" = IfOutsideProject, "kind" = Kind::Paths, "relative_to_cwd" = true, "keeps_users" = true))]
    pub context_paths: Option<Vec<PathBuf>>,
    #[schemars(with = "HookTable")]
    #[schemars(extend("default" = {}))]
    pub hooks: Vec<Hook>,
    pub agents: Agents,
    pub providers: BTreeMap<String, Provider>,
    // A file has a list here. The loader keys it by `id`, so that the user's and the project's accounts merge.
    #[serde(rename = "providerAccounts")]
    pub provider_accounts: BTreeMap<String, ProviderAccount>,
    pub data: Data,
    pub bash: Bash,
    pub plugins: Plugins,
    pub token_optimization: TokenOptimization,
    pub image: Image,
    pub goal: Goal,
    pub permissions: Permissions,
    pub tool_discovery: Discovery,
    #[serde(rename = "MCPServers")]
    pub mcp_servers: BTreeMap<String, McpServer>,
    #[serde(rename = "MCPGateway")]
    pub mcp_gateway: Gateway,
    pub lua: Lua,
    pub mesnada: Mesnada,
    pub knowledge_base: KnowledgeBase,
    #[serde(rename = "LLMCache")]
    pub llm_cache: LlmCache,
    pub models_dev: ModelsDev,
    pub sandbox: Sandbox,
    pub other_agents: OtherAgents,
}

/// Commands to run before and after a tool, at a prompt, at the start and at a stop, in Claude Code's format. A
/// project's are added to the user's.
#[derive(JsonSchema)]
#[schemars(extend("trust" = Always, "kind" = Kind::Hooks))]
struct HookTable {}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Agents {
    pub coder: Agent,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Agent {
    /// The model, as `<provider>.<model id>`. `--model` and `PANDO_MODEL` override it.
    #[schemars(extend("trust" = IfOtherProvider, "variable" = MODEL_VARIABLE))]
    pub model: Option<String>,
    /// The most tokens in one reply. 0 leaves it to the provider.
    #[schemars(extend("trust" = IfAboveUsers))]
    pub max_tokens: Option<u64>,
    /// How hard a reasoning model thinks: `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. A model that
    /// lacks the level gets the nearest that it has.
    #[schemars(extend("trust" = Never))]
    pub reasoning_effort: Option<String>,
    /// The model's context window in tokens, which decides when history is compacted. 0 means what the server or the
    /// catalog says, up to the size at which the price rises, or else 128,000. `ContextWindowOverride` is another name.
    #[schemars(extend("trust" = Never))]
    pub context_window: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Provider {
    /// The URL of the provider's API.
    #[serde(rename = "BaseURL")]
    #[schemars(extend("trust" = Always, "kind" = Kind::Url))]
    pub base_url: Option<String>,
    /// The provider's API key.
    #[serde(rename = "APIKey")]
    #[schemars(extend("trust" = Always, "private" = true))]
    pub api_key: Option<String>,
    /// A shell command that prints the key or token. It runs before the first request, and again when the provider
    /// refuses what it gave.
    #[serde(rename = "APIKeyCommand")]
    #[schemars(extend("trust" = Always))]
    pub key_command: Option<String>,
    /// The region of Amazon Bedrock, or the location of Vertex AI.
    #[schemars(extend("trust" = Always))]
    pub region: Option<String>,
    /// The Google Cloud project, for Vertex AI.
    #[schemars(extend("trust" = Always))]
    pub project: Option<String>,
    /// Refuse to use this provider.
    #[schemars(extend("trust" = IfChangesAccounts))]
    pub disabled: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ProviderAccount {
    /// The account's provider type. Each `[[providerAccounts]]` also has an `id`, which takes the provider's place in
    /// a model's name.
    #[serde(rename = "type")]
    #[schemars(extend("trust" = Always))]
    pub provider: Option<String>,
    /// A readable name for the account.
    #[schemars(extend("trust" = IfChangesAccounts))]
    pub display_name: Option<String>,
    /// The URL of the account's API.
    #[schemars(extend("trust" = Always, "kind" = Kind::Url))]
    pub base_url: Option<String>,
    /// The account's API key.
    #[schemars(extend("trust" = Always, "private" = true))]
    pub api_key: Option<String>,
    /// A shell command that prints the account's key or token.
    #[schemars(extend("trust" = Always))]
    pub api_key_command: Option<String>,
    /// The region of Amazon Bedrock, or the location of Vertex AI.
    #[schemars(extend("trust" = Always))]
    pub region: Option<String>,
    /// The Google Cloud project, for Vertex AI.
    #[schemars(extend("trust" = Always))]
    pub project: Option<String>,
    /// HTTP headers to add to each request.
    #[schemars(extend("trust" = Always, "private" = true))]
    pub extra_headers: BTreeMap<String, Value>,
    /// Refuse to use this account.
    #[schemars(extend("trust" = IfChangesAccounts))]
    pub disabled: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Data {
    /// The folder for the database, the ledger and the recall store. The default is the platform's data folder.
    /// `PANDO_DATA_DIR` overrides it.
    #[schemars(extend("trust" = IfUnsafeDataFolder, "kind" = Kind::Path, "variable" = DATA_FOLDER_VARIABLE))]
    pub directory: Option<PathBuf>,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
#[schemars(title = "Shell output")]
pub struct Bash {
    /// Filters shorten shell output. Turning them off does not affect the size cap, checks or other plugins.
    #[serde(rename = "OutputFilterDisabled")]
    #[schemars(extend("trust" = Never, "label" = "Enable output compression"))]
    pub filters_disabled: bool,
    /// Files or folders with more plugins, of any kind. Pando tries them in this order, before all others.
    #[schemars(extend("trust" = IfOutsideProject, "kind" = Kind::Paths, "label" = "Extra filter files"))]
    #[schemars(extend("keeps_users" = true))]
    pub(super) output_filter_paths: Vec<PathBuf>,
    /// How long the model waits for a command before it becomes a background job.
    #[default(Duration::from_mins(1))]
    #[serde(with = "DurationText")]
    #[schemars(extend("trust" = Never, "label" = "Wait before a command becomes a job"))]
    pub wait: Duration,
    /// Environment variables to pass to commands even though they hold the API key in use.
    #[schemars(extend("trust" = Always))]
    pub pass_env: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Plugins {
    /// From `[Bash] OutputFilterPaths`.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
    /// Entries of the user's list that a later file's has replaced.
    #[serde(skip)]
    pub hidden_paths: Vec<String>,
    /// Default plugins to turn off, by name.
    #[schemars(extend("trust" = Never, "keeps_users" = true))]
    pub disabled: Vec<String>,
    /// Evaluators that must agree before a goal completes. If one is missing or fails, the goal fails.
    #[schemars(extend("trust" = Never, "keeps_users" = true))]
    pub required: Vec<String>,
    /// The project's plugins that may have commands run and ask a model, by name.
    #[schemars(extend("trust" = Always))]
    pub trusted: Vec<String>,
    /// By the plugin's name in lower case.
    #[schemars(with = "BTreeMap<String, PluginSettings>")]
    pub settings: BTreeMap<String, Value>,
}

/// Settings for the plugin of this name.
#[derive(JsonSchema)]
#[schemars(extend("trust" = Never, "default" = {}))]
struct PluginSettings {}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "Token optimization")]
pub struct TokenOptimization {
    /// How files are read: `full`, `auto`, `signatures`, `map`, or a plugin's mode. `PANDO_READ_MODE_DEFAULT`
    /// overrides it.
    #[default = "full"]
    #[serde(rename = "ReadModeDefault")]
    #[schemars(extend("trust" = Never, "label" = "Default read mode", "variable" = READ_MODE_VARIABLE))]
    pub read_mode: String,
    /// The file and line, or the variable, that chose `read_mode`.
    #[serde(skip)]
    pub read_mode_origin: String,
    /// When a result holds text that the model already has, deduplication sends a reference or a diff instead.
    #[default = true]
    #[serde(rename = "ReadDedupDisabled", with = "Inverted")]
    #[schemars(extend("trust" = Never, "label" = "Deduplicate unchanged re-reads"))]
    pub dedup: bool,
    /// Start a conversation with the state of git, the top of the tree and how to test, and a goal about failing
    /// checks with their output.
    #[default = true]
    #[serde(rename = "ProjectOverview")]
    #[schemars(extend("trust" = Never, "label" = "Project overview"))]
    pub overview: bool,
    /// Let `auto` mode predict, from earlier reads, whether the model will need a new file in full.
    #[serde(rename = "ReadModeLearning")]
    #[schemars(extend("trust" = Never, "label" = "Auto-mode learning"))]
    pub read_learning: bool,
    /// Record imports, references and calls in the code index.
    #[default = true]
    #[serde(rename = "BuildCodeGraph")]
    #[schemars(extend("trust" = Never, "label" = "Build code property graph"))]
    pub code_graph: bool,
    /// Add a short list of related files to reads and searches.
    #[serde(rename = "RelatedFilesHint")]
    #[schemars(extend("trust" = Never, "label" = "Related files hint"))]
    pub related_files: bool,
    /// The ledger records how many tokens were saved, for `pando gain`.
    #[default = true]
    #[serde(rename = "SavingsLedgerDisabled", with = "Inverted")]
    #[schemars(extend("trust" = Never, "label" = "Record the token savings ledger"))]
    pub ledger: bool,
    /// Masking replaces old tool results with short placeholders when that lowers the cost.
    #[default = true]
    #[serde(rename = "MaskingDisabled", with = "Inverted")]
    #[schemars(extend("trust" = Never, "label" = "Mask old results"))]
    pub masking: bool,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Image {
    /// Rotate images upright, scale them down and re-encode them before sending them.
    #[default = true]
    #[serde(rename = "AutoResize")]
    #[schemars(extend("trust" = Never, "label" = "Optimize images"))]
    pub optimize: bool,
    /// The width in pixels that images are scaled down to. 0 means 2000.
    #[default = 2000]
    #[schemars(extend("trust" = Never))]
    pub max_width: u32,
    /// The height in pixels that images are scaled down to. 0 means 2000.
    #[default = 2000]
    #[schemars(extend("trust" = Never))]
    pub max_height: u32,
    /// The largest size of one image in bytes, after base64 encoding. 0 means 5 MiB.
    #[default(5 << 20)]
    #[schemars(extend("trust" = Never))]
    pub max_base64_bytes: usize,
    /// JPEG quality, from 1 to 100. 0 means 85, and more than 100 means 100.
    #[default = 85]
    #[schemars(range(max = 100), extend("trust" = Never))]
    pub quality: u8,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
#[schemars(title = "Goals")]
pub struct Goal {
    /// The most iterations of one goal. 0 means 20.
    #[default = 20]
    #[schemars(extend("trust" = IfAboveUsers, "label" = "Most iterations"))]
    pub max_iterations: u32,
    /// The longest that a goal may run, as in `90s`, `1h30m` or `1.5h`.
    #[default(Duration::from_hours(1))]
    #[serde(with = "DurationText")]
    #[schemars(extend("trust" = IfAboveUsers, "label" = "Longest duration"))]
    pub max_duration: Duration,
    /// The most model calls in one iteration. 0 means 100.
    #[default = 100]
    #[schemars(extend("trust" = IfAboveUsers, "label" = "Most steps in an iteration"))]
    pub max_steps: u32,
    /// The most tokens that a goal may use, input and output together. 0 means no limit.
    #[schemars(extend("trust" = IfAboveUsers, "label" = "Token budget"))]
    pub max_tokens: Option<u64>,
    /// The most that a goal may cost, in USD at the model catalog's prices. 0 means no limit.
    #[schemars(range(min = 0), extend("trust" = IfAboveUsers, "label" = "Cost budget"))]
    pub max_cost: Option<f64>,
    /// Stop a goal after this many iterations in a row without progress. 0 means 3.
    #[default = 3]
    #[schemars(extend("trust" = IfAboveUsers, "label" = "Iterations without progress"))]
    pub stall_iterations: u32,
    /// Run a goal's commands and edits without asking.
    #[default = true]
    #[schemars(extend("trust" = IfTurnedTo(true), "label" = "Run tools without asking"))]
    pub auto_approve: bool,
    /// Regular expressions for commands to refuse in goals and under `--yolo`. A project's list is added to the user's.
    #[serde(with = "ParsedList")]
    #[schemars(extend("trust" = Never, "kind" = Kind::Patterns, "label" = "Dangerous patterns"))]
    pub dangerous_patterns: Vec<Regex>,
    /// Commands that must pass before a goal completes, besides those of `--verify`.
    #[schemars(extend("trust" = Always, "kind" = Kind::Texts))]
    pub verify: Vec<String>,
    /// Let Pando run the project's checks itself when the model says that a goal is complete.
    #[default = true]
    #[schemars(extend("trust" = Always, "label" = "Run the project's checks"))]
    pub run_checks: bool,
    /// The longest that one such run may take. It does not bind `Verify`.
    #[default(Duration::from_mins(10))]
    #[serde(with = "DurationText")]
    #[schemars(extend("trust" = Always, "label" = "Longest run of a check"))]
    pub check_timeout: Duration,
    /// Have a model read the changes before a goal completes, as `--review` does.
    #[schemars(extend("trust" = Always, "label" = "Review the changes"))]
    pub review: bool,
    /// The model that answers the reviewer and other evaluators. The default is the goal's own.
    #[schemars(extend("trust" = Always))]
    pub review_model: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Permissions {
    /// Tool calls to run without asking, such as `bash(cargo test)`. A project's list is added to the user's.
    #[serde(with = "ParsedList")]
    #[schemars(extend("trust" = Always, "kind" = Kind::Rules))]
    pub allow: Vec<Rule>,
    /// Tool calls that always need a person's approval, even under `AutoApprove` and `--yolo`. Where nobody can be
    /// asked, they are refused. A project's list is added to the user's.
    #[serde(with = "ParsedList")]
    #[schemars(extend("trust" = Never, "kind" = Kind::Rules))]
    pub ask: Vec<Rule>,
    /// Tool calls to refuse, even under `AutoApprove` and `--yolo`. A project's list is added to the user's.
    #[serde(with = "ParsedList")]
    #[schemars(extend("trust" = Never, "kind" = Kind::Rules))]
    pub deny: Vec<Rule>,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
#[schemars(title = "Tool discovery")]
pub struct Discovery {
    /// Hold some tools back until the model finds them with `tool_search`.
    #[default = true]
    #[schemars(extend("trust" = Never, "label" = "Tool discovery"))]
    pub(super) enabled: bool,
    /// `auto` holds tools back when there are more than `MaxDirectTools`, `always` holds back all but the core tools,
    /// and `off` shows them all.
    #[default(DiscoveryMode::Auto)]
    #[schemars(extend("trust" = Never, "label" = "Discovery mode"))]
    pub mode: DiscoveryMode,
    /// The most tools that `auto` shows. 0 means 64.
    #[default = 64]
    #[schemars(extend("trust" = Never, "label" = "Most tools shown"))]
    pub max_direct_tools: usize,
    /// How many tools a search returns, up to 20. 0 means 8.
    #[default = 8]
    #[schemars(extend("trust" = Never, "label" = "Results of a search"))]
    pub search_limit: usize,
    /// Tools that are never held back.
    #[schemars(extend("trust" = Never, "label" = "Tools always shown"))]
    pub non_deferred_tools: Vec<String>,
    /// Sources or MCP servers whose tools are held back even when there are few tools.
    #[schemars(extend("trust" = Never, "label" = "Sources always held back"))]
    pub deferred_sources: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DiscoveryMode {
    Auto,
    Always,
    Off,
}

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct McpServer {
    /// The transport. If it is not set, `Command` implies stdio and `URL` implies streamable HTTP. `sse` is not
    /// supported.
    #[serde(rename = "Type")]
    #[schemars(extend("trust" = Always))]
    pub transport: Option<TransportType>,
    /// The program to start.
    #[schemars(extend("trust" = Always))]
    pub command: Option<String>,
    /// The program's arguments.
    #[schemars(extend("trust" = Always, "kind" = Kind::Texts))]
    pub args: Vec<String>,
    /// The program's environment variables, each as `NAME=value`.
    #[schemars(extend("trust" = Always, "kind" = Kind::Texts, "private" = true))]
    pub env: Vec<String>,
    /// The server's URL.
    #[serde(rename = "URL")]
    #[schemars(extend("trust" = Always, "kind" = Kind::Url))]
    pub url: Option<String>,
    /// HTTP headers to send to the server.
    #[schemars(extend("trust" = Always, "private" = true))]
    pub headers: BTreeMap<String, Value>,
    /// The time limit for starting the server, and for each call.
    #[default(Duration::from_secs(30))]
    #[serde(with = "DurationText")]
    #[schemars(extend("trust" = IfAboveUsers))]
    pub timeout: Duration,
    /// Do not use this server.
    #[schemars(extend("trust" = IfTurnedTo(false)))]
    pub disabled: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum TransportType {
    Stdio,
    StreamableHttp,
    Http,
    Sse,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Gateway {
    /// Always show the model its favourite MCP tools, the ones it calls often, even when others are held back.
    #[schemars(extend("trust" = Never))]
    pub(super) enabled: bool,
    /// How many calls within `FavoriteWindowDays` make a tool a favourite.
    #[default = 5]
    #[serde(rename = "FavoriteThreshold")]
    #[schemars(extend("trust" = Never))]
    pub threshold: u32,
    /// How many days of calls are counted.
    #[default = 30]
    #[serde(rename = "FavoriteWindowDays")]
    #[schemars(extend("trust" = Never))]
    pub window_days: u32,
    /// A tool stops being a favourite after this many days without a call.
    #[default = 14]
    #[schemars(extend("trust" = Never))]
    pub decay_days: u32,
    /// The most tools that can be favourites.
    #[default = 15]
    #[serde(rename = "MaxFavorites")]
    #[schemars(extend("trust" = Never))]
    pub most: usize,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Lua {
    /// Load the tools that `ScriptPath` defines.
    #[schemars(extend("trust" = Always))]
    pub(super) enabled: bool,
    /// A script that calls `pando_register_tool`. It is ignored unless `Enabled` is true.
    #[serde(rename = "ScriptPath")]
    #[schemars(extend("trust" = Always, "kind" = Kind::Path))]
    pub script: Option<PathBuf>,
    /// The time limit for each call.
    #[default(Duration::from_secs(5))]
    #[serde(with = "DurationText")]
    #[schemars(extend("trust" = IfAboveUsers))]
    pub timeout: Duration,
    /// What the script's tools may do besides computing.
    #[schemars(extend("trust" = Always, "items" = { "enum": ["read", "env", "shell"] }))]
    pub capabilities: Vec<String>,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Mesnada {
    /// Let the model spawn sub-agents.
    #[schemars(extend("trust" = Always))]
    pub(super) enabled: bool,
    /// How deeply sub-agents may nest. At 1, a sub-agent cannot spawn another.
    #[default = 1]
    #[schemars(extend("trust" = IfAboveUsers))]
    pub max_depth: u32,
    /// How many sub-agents may run at once.
    #[default = 4]
    #[schemars(extend("trust" = IfAboveUsers))]
    pub max_parallel: u32,
    /// How many sub-agents one conversation may spawn in all.
    #[default = 20]
    #[schemars(extend("trust" = IfAboveUsers))]
    pub max_tasks: u32,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct KnowledgeBase {
    /// Let the model keep notes between runs.
    #[schemars(extend("trust" = Always))]
    pub enabled: bool,
}

#[derive(Debug, Clone, Copy, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct LlmCache {
    /// Ask providers to cache the start of each request.
    #[default = true]
    #[schemars(extend("trust" = Never, "label" = "Prompt cache"))]
    pub enabled: bool,
    /// How long Claude keeps its cache: `short` is five minutes, `long` is an hour at a higher price, and `auto` takes
    /// the hour when a long wait is likely enough to pay for it.
    #[default(CacheLife::Auto)]
    #[schemars(extend("trust" = Never))]
    pub life: CacheLife,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CacheLife {
    Auto,
    Short,
    Long,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct ModelsDev {
    /// Get the models' context windows, prices and capabilities from the models.dev catalog.
    #[default = true]
    #[schemars(extend("trust" = IfTurnedTo(true), "label" = "Model catalog (models.dev)"))]
    pub enabled: bool,
    /// The catalog's URL.
    #[default = "https://models.dev/api.json"]
    #[serde(rename = "URL")]
    #[schemars(extend("trust" = Always, "kind" = Kind::Url))]
    pub url: String,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Sandbox {
    /// Use Landlock to limit where commands and file tools can write. `--sandbox` turns it on for one run.
    #[schemars(extend("trust" = IfTurnedTo(false)))]
    pub enabled: bool,
    /// Where the sandbox allows writes, besides the project and the temporary folder.
    #[schemars(extend("trust" = IfOutsideProject, "kind" = Kind::Paths))]
    pub writable_paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, SmartDefault, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
#[schemars(title = "Other agents' files")]
pub struct OtherAgents {
    /// Use the instructions, skills, commands, hooks, servers and rules that were set up for other agents.
    #[default = true]
    #[schemars(extend("trust" = Always, "label" = "Use other agents' files"))]
    pub enabled: bool,
    /// Also use the hooks, MCP servers and allow rules that you set up for Claude Code and Codex in your home folder.
    /// Until this is set either way, Pando tells you that it found some. Their deny and ask rules hold without it.
    #[schemars(extend("trust" = Always))]
    pub user_settings: Option<bool>,
}
