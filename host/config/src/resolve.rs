//! Turns the merged files into a `Config`: deserializes them, then applies the environment variables and the settings
//! that depend on each other.

use std::collections::BTreeMap;

use pando_base::{Error, Result, files};
use serde_json::{Value, json};

use crate::layer::Layer;
use crate::sections::{
    ConfigFile, DATA_FOLDER_VARIABLE, MODEL_VARIABLE, McpServer, Provider, ProviderAccount, READ_MODE_VARIABLE,
    TransportType,
};
use crate::settings::Kind;
use crate::{Account, Config, DiscoveryMode, LimitFlags, Places, ProjectTrust, ServerConfig, Transport};

pub(super) fn resolve(
    values: Layer,
    places: Places,
    guarded: Option<ProjectTrust>,
    unused: Vec<String>,
) -> Result<Config> {
    let mut file = deserialize(&values)?;

    let agent = &mut file.agents.coder;
    if let Some(model) = places.variable(MODEL_VARIABLE) {
        agent.model = Some(model.to_owned());
    }
    agent.reasoning_effort = agent.reasoning_effort.as_deref().map(str::to_lowercase);

    if let Some(folder) = places.variable(DATA_FOLDER_VARIABLE) {
        file.data.directory = Some(files::expand(folder, &places.cwd, places.home.as_deref()));
    }

    let savers = &mut file.token_optimization;
    if let Some(mode) = places.variable(READ_MODE_VARIABLE) {
        savers.read_mode = mode.to_owned();
        savers.read_mode_origin = READ_MODE_VARIABLE.to_owned();
    } else if let Some(mode) = values.values().find(|value| value.setting.variable == READ_MODE_VARIABLE) {
        savers.read_mode_origin = format!("{}: {}", mode.location(), mode.setting.short_name());
    }
    savers.read_mode = savers.read_mode.to_lowercase();

    file.plugins.paths = file.bash.output_filter_paths.clone();
    if !file.tool_discovery.enabled {
        file.tool_discovery.mode = DiscoveryMode::Off;
    }
    if !file.lua.enabled {
        file.lua.script = None;
    }

    Ok(Config {
        project_root: places.project_root(),
        data_folder: file.data.directory.unwrap_or_else(|| places.data.clone()),
        extra_file: None,
        flags: LimitFlags::default(),
        is_model_chosen: false,
        guarded,
        forbidden_accounts: Vec::new(),
        unused,
        context_paths: file.context_paths,
        agent: file.agents.coder,
        accounts: accounts(file.provider_accounts, file.providers),
        bash: file.bash,
        plugins: file.plugins,
        savers: file.token_optimization,
        image: file.image,
        goal: file.goal,
        sandbox: file.sandbox,
        permissions: file.permissions,
        discovery: file.tool_discovery,
        servers: file.mcp_servers.into_iter().filter_map(|(name, settings)| server(name, settings)).collect(),
        gateway: file.mcp_gateway.enabled.then_some(file.mcp_gateway),
        lua: file.lua,
        mesnada: file.mesnada.enabled.then_some(file.mesnada),
        knowledge_base: file.knowledge_base.enabled,
        llm_cache: file.llm_cache,
        models_dev: file.models_dev,
        other_agents: file.other_agents,
        hooks: file.hooks,
        imported: Default::default(),
        own_tree: None,
        is_trusted_once: false,
        values,
        places,
    })
}

/// The loader has already checked each value, and reported a wrong one with its file and line.
fn deserialize(values: &Layer) -> Result<ConfigFile> {
    let mut root = json!({});
    for ((key, name), set) in values {
        let value = match (set.setting.kind, set.value.as_f64()) {
            // 0 means the default, which `serde` fills in for a missing field.
            (Kind::Count | Kind::Amount, Some(0.0)) => continue,
            (Kind::Count, Some(count)) => set.setting.maximum.min(count as u64).into(),
            _ => set.value.clone(),
        };
        let path = key.split('.').map(|part| if part == "*" { name } else { part });
        *path.fold(&mut root, |table, part| &mut table[part]) = value;
    }
    serde_json::from_value(root).map_err(|cause| Error::invalid(format!("cannot use the config: {cause}")))
}

/// Each `[[providerAccounts]]`, then each `[Providers.NAME]` whose name is not an account's id.
fn accounts(listed: BTreeMap<String, ProviderAccount>, mut providers: BTreeMap<String, Provider>) -> Vec<Account> {
    providers.retain(|name, _| !listed.contains_key(name));
    let listed = listed.into_iter().map(|(id, account)| Account {
        provider: account.provider.as_ref().unwrap_or(&id).to_lowercase(),
        id,
        base_url: account.base_url,
        api_key: account.api_key,
        key_command: account.api_key_command,
        region: account.region,
        project: account.project,
        headers: headers(account.extra_headers),
        disabled: account.disabled,
    });
    let providers = providers.into_iter().map(|(name, provider)| Account {
        id: name.clone(),
        provider: name,
        base_url: provider.base_url,
        api_key: provider.api_key,
        key_command: provider.key_command,
        region: provider.region,
        project: provider.project,
        headers: BTreeMap::new(),
        disabled: provider.disabled,
    });
    listed.chain(providers).collect()
}

fn server(name: String, server: McpServer) -> Option<ServerConfig> {
    if server.disabled {
        return None;
    }
    let transport = match (server.transport, server.command, server.url) {
        // An untrusted project's server ends up here, as its command and URL are ignored.
        (_, None, None) => return None,
        (Some(TransportType::Sse), ..) => Transport::old_sse(),
        (Some(TransportType::Stdio) | None, Some(command), _) => {
            let pairs = server.env.iter().filter_map(|pair| pair.split_once('='));
            let variables = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            Transport::Stdio { command, arguments: server.args, variables }
        }
        (.., Some(url)) => Transport::Http { url, headers: headers(server.headers) },
        _ => Transport::Unusable("it needs a URL".to_owned()),
    };
    Some(ServerConfig { name, transport, timeout: server.timeout })
}

fn headers(table: BTreeMap<String, Value>) -> BTreeMap<String, String> {
    let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    table.into_iter().map(|(name, value)| (name.to_lowercase(), as_text(value))).collect()
}
