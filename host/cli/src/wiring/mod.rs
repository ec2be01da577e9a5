//! Builds each part of Pando, and hands it the parts that it needs. It is public for the project's own tests and
//! benchmarks, and is not offered to other programs.

mod defaults;
mod model;
mod project;
mod tools;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_agent::Setup;
use pando_agent::archive::Archive;
use pando_base::{Notices, Result, Secrets};
use pando_config::rules::{self, Action};
use pando_config::{Config, Places};
use pando_goal::{GoalRunner, GoalStore, Review};
use pando_instructions::Library;
use pando_ledger::{Ledger, ProjectRows};
use pando_plugin::{Engine, Registry, RegistryOptions};
use pando_protocol::model::Model;
use pando_protocol::{Buffers, ExportFormat};
use pando_session::{ConversationStore, Dependencies};
use pando_shell::{LazyLine, Shell};
use pando_shorten::read::{self, Reader};
use pando_shorten::{Pipeline, RecallStore};
use pando_store::Database;
use pando_syntax::TreeSitter;
use pando_tools::servers::Servers;
use pando_wasm::{OnSlowCompile, WasmEngine};
use pando_workspace::Gate;
use pando_workspace::journal::Journal;

pub(crate) use self::defaults::default_file;
pub use self::project::OpenProject;
pub(crate) use self::tools::{code_index, guest_tools, script_tools, toolbox, viewer};
use crate::terminal::Spinner;

/// The parts that the commands and conversations of one config share. Making them touches no disk, and starts nothing.
pub struct Parts {
    pub config: Arc<Config>,
    pub notices: Notices,
    pub secrets: Secrets,
    pub plugins: Arc<Registry>,
    pub pipeline: Arc<Pipeline>,
    pub ledger: Ledger,
    pub(crate) gate: Arc<Gate>,
    pub(crate) journal: Journal,
    pub(crate) database: Arc<Database>,
    /// `None` where the config has none.
    pub(crate) servers: Option<Arc<dyn Servers>>,
    surroundings: Surroundings,
}

/// What differs between a command on a terminal and a front end.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// Show the person what plugins log.
    pub shows_logs: bool,
    /// Nothing may be printed, so word of a slow compile is a warning and not a spinner.
    pub has_screen: bool,
    pub buffers: Option<Arc<dyn Buffers>>,
}

impl Parts {
    pub fn new(mut config: Config, notices: Notices, surroundings: Surroundings) -> Self {
        pando_providers::add_accounts_from_environment(&mut config);
        Self::of_whole(config, notices, surroundings)
    }

    /// For a config that has its accounts.
    fn of_whole(config: Config, notices: Notices, surroundings: Surroundings) -> Self {
        let config = Arc::new(config);
        let secrets = config.secrets();
        let plugins = Arc::new(registry(&config, &notices, &surroundings));
        let database = Arc::new(pando_store::state(&config.data_folder));
        let recall = RecallStore::new(config.data_folder.join("recall"), notices.clone());
        let reader = Reader::new(config.clone(), Arc::new(TreeSitter), database.clone(), notices.clone());
        let gate = Arc::new(Gate::new(config.clone(), secrets.clone(), surroundings.buffers.clone()));
        Self {
            pipeline: Arc::new(Pipeline::new(
                secrets.clone(),
                recall,
                reader,
                plugins.clone(),
                config.bash.filters_disabled,
            )),
            ledger: Ledger::new(&config.data_folder, config.own_root(), config.savers.ledger, notices.clone()),
            journal: Journal::new(config.clone(), secrets.clone(), gate.clone(), notices.clone()),
            gate,
            surroundings,
            servers: tools::servers(&config),
            config,
            notices,
            secrets,
            plugins,
            database,
        }
    }

    /// Fails if the config names a read mode that no plugin serves.
    pub(crate) fn check_read_mode(&self) -> Result<()> {
        read::check_default_mode(&self.config, &self.plugins)
    }

    /// Selects the ledger's rows of the project that holds `folder`.
    pub(crate) fn rows_of_project(&self, folder: &Path) -> Result<ProjectRows> {
        let root_of = |cwd: &Path| Places { cwd: cwd.to_owned(), ..self.config.places.clone() }.project_root();
        let (root, mut roots) = (root_of(folder), HashMap::<PathBuf, PathBuf>::new());
        let started_here =
            self.conversations().folders()?.into_iter().filter_map(|(id, cwd)| {
                (*roots.entry(cwd).or_insert_with_key(|cwd| root_of(cwd)) == root).then_some(id)
            });
        Ok(ProjectRows { conversations: started_here.collect(), root: root.to_string_lossy().into_owned() })
    }

    pub(crate) fn conversations(&self) -> ConversationStore {
        ConversationStore::new(self.database.clone(), &self.config.data_folder, &self.config.places.cwd)
    }

    pub(crate) fn library(&self) -> Library {
        Library::new(self.config.clone(), self.gate.clone(), self.notices.clone())
    }

    pub(crate) fn goals(&self) -> GoalStore {
        GoalStore::new(self.database.clone(), self.conversations(), &self.config.project_root)
    }

    pub(crate) fn review(&self) -> Review {
        Review { journal: self.journal.clone(), store: self.goals() }
    }

    pub(crate) fn archive(&self) -> Archive {
        Archive {
            review: self.review(),
            recall: self.pipeline.recall().clone(),
            secrets: self.secrets.clone(),
            data_folder: self.config.data_folder.clone(),
        }
    }

    pub(crate) fn export(&self, id: &str, format: ExportFormat) -> Result<String> {
        self.archive().export(id, &toolbox(self, &self.config.shell()), format)
    }

    /// The shell of an agent's commands. Fails if the config asks for a sandbox that cannot be had.
    fn confined_shell(&self, hidden_variables: Vec<String>) -> Result<Shell> {
        let gate = self.gate.clone();
        let on_start = Some(Arc::new(move || gate.note_command()) as _);
        let git_watch = Some(Arc::new(self.config.git_watch(self.notices.clone())));
        Ok(Shell {
            sandbox: self.config.start_sandbox()?,
            git_watch,
            hidden_variables,
            on_start,
            ..self.config.shell()
        })
    }

    /// All that a conversation with this model starts from, or switches to.
    pub fn agent(&self, model: Arc<dyn Model>) -> Result<Setup> {
        self.check_read_mode()?;
        self.config.warn_of_unused_settings(&self.notices);
        let shell = self.confined_shell(self.config.variables_with_key_of(model.info().account()))?;
        let config = self.config.clone();
        let review_model = move || {
            let connect = |name: &String| {
                let mut config = (*config).clone();
                config.agent.model = Some(name.clone());
                pando_providers::connect(&config)
            };
            config.goal.review_model.as_ref().map(connect).transpose()
        };
        let goals = GoalRunner {
            review_model: Arc::new(review_model),
            config: self.config.clone(),
            notices: self.notices.clone(),
            secrets: self.secrets.clone(),
            gate: self.gate.clone(),
            store: self.goals(),
            journal: self.journal.clone(),
            plugins: self.plugins.clone(),
            shell,
            parser: Arc::new(TreeSitter),
            pipeline: self.pipeline.clone(),
        };
        let runner = goals.clone();
        let conversation = Dependencies {
            config: self.config.clone(),
            notices: self.notices.clone(),
            secrets: self.secrets.clone(),
            store: self.conversations(),
            ledger: self.ledger.clone(),
            gate: self.gate.clone(),
            journal: self.journal.clone(),
            pipeline: self.pipeline.clone(),
            tools: Arc::new(toolbox(self, &goals.shell)),
            shell: goals.shell.clone(),
            parser: Arc::new(TreeSitter),
            model: model.clone(),
            overview: Arc::new(move || overview(&runner)),
        };
        let (notices, surroundings, own_root) =
            (self.notices.clone(), self.surroundings.clone(), self.config.own_root().to_owned());
        let rebuild = move |config: Config| {
            // An editor has only the person's own tree open.
            let buffers = surroundings.buffers.clone().filter(|_| config.project_root == own_root);
            let mut parts = Self::of_whole(config, notices.clone(), Surroundings { buffers, ..surroundings.clone() });
            parts.surroundings = surroundings.clone();
            parts.agent(model.clone())
        };
        Ok(Setup { conversation, goals, rebuild: Arc::new(rebuild) })
    }
}

pub fn command_line(text: &str) -> LazyLine {
    LazyLine::new(text, Arc::new(TreeSitter))
}

fn registry(config: &Config, notices: &Notices, surroundings: &Surroundings) -> Registry {
    let screen = surroundings.has_screen.then(|| notices.clone());
    let on_slow_compile: OnSlowCompile = Box::new(move |name| {
        let message = format!("Compiling {name}; later runs use the cache");
        match &screen {
            Some(notices) => {
                notices.warn(message);
                Box::new(())
            }
            None => Box::new(Spinner::new(&message)),
        }
    });
    let wasm = WasmEngine::new(config.places.cache.join("wasm"), on_slow_compile);
    let engines: Vec<Arc<dyn Engine>> = vec![Arc::new(pando_lua::LuaEngine::default()), Arc::new(wasm)];
    let options = RegistryOptions { shows_logs: surroundings.shows_logs, ..config.registry_options() };
    Registry::new(options, engines, defaults::load, notices)
}

fn overview(runner: &GoalRunner) -> Option<String> {
    let (config, cwd) = (&runner.config, &runner.config.places.cwd);
    if !config.savers.overview || config.places.is_too_wide(cwd) {
        return None;
    }
    let only_reads = rules::allow_line(&[], &[], command_line("git status").parsed(), config);
    let git = only_reads.then(|| pando_workspace::overview::git_state(cwd)).flatten();
    let tests =
        Some(runner.test_commands()).filter(|all| !all.is_empty()).map(|all| format!("Tests: `{}`", all.join("`, `")));
    let may_read = |path: &Path| rules::denying_path(config, Action::Read, path).is_none();
    let lines: Vec<_> = [git, pando_workspace::overview::tree(cwd, may_read), tests].into_iter().flatten().collect();
    (!lines.is_empty()).then(|| format!("[The project]\n{}", lines.join("\n")))
}
