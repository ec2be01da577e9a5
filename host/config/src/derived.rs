//! What other parts need that follows from several settings.

use std::path::PathBuf;

use pando_base::{Error, Result, Secrets};
use pando_plugin::RegistryOptions;
use pando_shell::Shell;

use crate::{Config, Transport};

impl Config {
    /// The providers' keys, and the credentials among the headers and the MCP servers' variables.
    pub fn secrets(&self) -> Secrets {
        let of_servers = self.servers.iter().filter_map(|server| match &server.transport {
            Transport::Stdio { variables: values, .. } | Transport::Http { headers: values, .. } => Some(values),
            Transport::Unusable(_) => None,
        });
        let headers = self.accounts.iter().map(|account| &account.headers).chain(of_servers).flatten();
        let is_credential =
            |name: &str| ["auth", "key", "token", "secret"].iter().any(|word| name.to_lowercase().contains(word));
        let in_headers = headers
            .filter(|(name, _)| is_credential(name))
            .filter_map(|(_, value)| value.split(' ').next_back().map(str::to_owned));
        let keys = self.accounts.iter().filter_map(|account| account.api_key.clone());
        Secrets::new(keys.chain(in_headers))
    }

    pub fn registry_options(&self) -> RegistryOptions {
        // In a worktree they are still the person's own, which the agent cannot change.
        let (root, cwd) =
            self.own_tree.as_ref().map_or((&self.project_root, &self.places.cwd), |own| (&own.root, &own.cwd));
        let mut search_path = pando_plugin::search_path(&self.plugins.paths, cwd, root, &self.places.config);
        for (file, origin) in self.rtk_filters() {
            let last_of_its_owner = search_path.iter().rposition(|(_, other)| *other == origin);
            search_path.insert(last_of_its_owner.map_or(search_path.len(), |at| at + 1), (file, origin));
        }
        RegistryOptions {
            search_path,
            disabled: self.plugins.disabled.clone(),
            settings: self.plugins.settings.clone(),
            project_root: root.clone(),
            cwd: cwd.clone(),
            shows_logs: false,
        }
    }

    /// Fails if the config asks for a sandbox that this system cannot enforce.
    pub fn start_sandbox(&self) -> Result<pando_shell::Sandbox> {
        if !self.sandbox.enabled {
            return Ok(pando_shell::Sandbox::default());
        }
        if let Some(missing) = self.sandbox.writable_paths.iter().find(|path| !path.exists()) {
            return Err(Error::not_found(format!(
                "[Sandbox] WritablePaths lists {}, which does not exist; create it first",
                missing.display()
            )));
        }
        let temporary = self.places.cwd.join(self.places.variable("TMPDIR").unwrap_or("/tmp"));
        let others = std::iter::once(temporary).chain(self.sandbox.writable_paths.clone());
        pando_shell::Sandbox::for_project(&self.project_root, others)
    }

    /// What warns the person of the git hooks and settings that an agent writes.
    pub fn git_watch(&self, notices: pando_base::Notices) -> pando_shell::GitWatch {
        let (places, home) = (&self.places, self.places.home.clone());
        let in_home = |name: &str| home.as_ref().map(|home| home.join(name));
        let config_folder = places.variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| in_home(".config"));
        let user_configs = [
            places.variable("GIT_CONFIG_GLOBAL").map(PathBuf::from),
            in_home(".gitconfig"),
            config_folder.map(|folder| folder.join("git/config")),
        ];
        let user_configs = user_configs.into_iter().flatten().collect();
        pando_shell::GitWatch { project_root: self.project_root.clone(), home, user_configs, notices }
    }

    /// A shell without a sandbox, for a command that the person runs.
    pub fn shell(&self) -> Shell {
        let search_path = self.places.variable("PATH").unwrap_or_default().to_owned();
        Shell {
            cwd: self.places.cwd.clone(),
            search_path,
            changed_variables: self.moved_variables(),
            ..Shell::default()
        }
    }

    /// The variables that hold this account's key, less those that `PassEnv` names.
    pub fn variables_with_key_of(&self, account: &str) -> Vec<String> {
        let key = self.accounts.iter().find(|known| known.id == account).and_then(|account| account.api_key.as_deref());
        let secrets = self.secrets();
        let is_hidden = |(name, value): &(&String, &String)| {
            key == Some(value.trim()) && secrets.occur_in(value.as_bytes()) && !self.bash.pass_env.contains(name)
        };
        self.places.variables.iter().filter(is_hidden).map(|(name, _)| name.clone()).collect()
    }
}
