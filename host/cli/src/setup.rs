//! From the command line to Pando's parts: at once for a command, or whenever a front end asks.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pando_base::{Notices, Result, duration};
use pando_config::rules::Rule;
use pando_config::{Config, LimitFlags, Places};
use pando_protocol::{Launcher, Overrides, Project, Provider};

use crate::wiring::{OpenProject, Parts, Surroundings};
use crate::{debug_log, terminal};

/// Flags of every command that runs the model.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct SessionArgs {
    /// The model, as <provider>.<model id>
    #[arg(short, long, value_name = "MODEL")]
    pub model: Option<String>,

    /// Run tools without asking
    #[arg(long, alias = "allow-all-tools")]
    pub yolo: bool,

    /// Allow tool calls by a rule, such as 'bash(cargo test)' or 'edit(src/**)'; may be repeated
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<Rule>,

    /// Confine writes to the project and the temporary folder (Linux)
    #[arg(long)]
    pub sandbox: bool,

    /// Stop a goal after this many iterations
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = whole_number::<u32>)]
    pub max_iterations: Option<u32>,

    /// Stop a goal after this long, as in 90s or 1h30m
    #[arg(long, value_name = "D", value_parser = time_limit)]
    pub max_duration: Option<Duration>,

    /// Stop a goal once it has cost this much; 0 means no limit
    #[arg(long, value_name = "USD", allow_negative_numbers = true, value_parser = dollars)]
    pub max_cost: Option<f64>,

    /// Stop a goal once it has used this many tokens; 0 means no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = whole_number::<u64>)]
    pub max_tokens: Option<u64>,
}

impl SessionArgs {
    /// Merges in the flags that were given before the subcommand.
    pub(crate) fn after(self, earlier: Self) -> Self {
        Self {
            model: self.model.or(earlier.model),
            yolo: self.yolo || earlier.yolo,
            allow: [earlier.allow, self.allow].concat(),
            sandbox: self.sandbox || earlier.sandbox,
            max_iterations: self.max_iterations.or(earlier.max_iterations),
            max_duration: self.max_duration.or(earlier.max_duration),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
        }
    }

    pub(crate) fn limits(&self) -> LimitFlags {
        let Self { max_iterations, max_duration, max_cost, max_tokens, .. } = *self;
        LimitFlags { max_iterations, max_duration, max_cost, max_tokens }
    }
}

fn whole_number<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let number: u64 = text.trim().parse().map_err(|_| "write a whole number, 0 or more")?;
    number.try_into().map_err(|_| "it is too large")
}

fn time_limit(text: &str) -> Result<Duration, &'static str> {
    duration::parse(text)
        .filter(|limit| !limit.is_zero())
        .ok_or("write a duration above zero and under 100 years, such as 90s or 1h30m")
}

pub(crate) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount =
        text.trim().trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("write a number of 0 or more, such as 3 or 1.25")
}

/// The flags that every command takes.
#[derive(Clone)]
pub(crate) struct Setup {
    pub places: Places,
    /// From `--config`. It is absolute, so it holds in whichever folder a project is opened.
    pub extra_config: Option<PathBuf>,
    pub trust: bool,
    pub debug: bool,
}

impl Setup {
    pub(crate) fn parts(&self) -> Result<Parts> {
        self.parts_for(&SessionArgs::default())
    }

    /// Their warnings go to stderr.
    pub(crate) fn parts_for(&self, session: &SessionArgs) -> Result<Parts> {
        let notices = Notices::default();
        notices.listen(terminal::warn);
        let surroundings = Surroundings { shows_logs: self.debug, ..Surroundings::default() };
        Ok(Parts::new(self.config(session, &notices)?, notices, surroundings))
    }

    pub(crate) fn config(&self, session: &SessionArgs, notices: &Notices) -> Result<Config> {
        let mut config = Config::load_with(self.extra_config.as_deref(), self.places.clone(), self.trust, notices)?;
        config.agent.model = session.model.clone().or(config.agent.model);
        config.is_model_chosen = session.model.is_some();
        config.permissions.allow.extend(session.allow.iter().cloned());
        config.sandbox.enabled |= session.sandbox;
        config.flags = session.limits();
        config.flags.apply_to(&mut config.goal);
        if self.debug {
            debug_log::start(&config.data_folder, notices);
        }
        Ok(config)
    }
}

/// Opens projects for a front end, with the flags that it was started with.
pub(crate) struct FrontEndLauncher {
    pub setup: Setup,
    pub session: SessionArgs,
}

impl Launcher for FrontEndLauncher {
    fn open(&self, overrides: &Overrides) -> Result<Arc<dyn Project>> {
        let mut setup = self.setup.clone();
        if let Some(cwd) = &overrides.cwd {
            setup.places = Places::of_process(Some(cwd))?;
        }
        // They wait until the conversation shows them.
        let notices = Notices::default();
        let mut config = setup.config(&self.session, &notices)?;
        config.agent.model = overrides.model.clone().or(config.agent.model);
        config.is_model_chosen |= overrides.model.is_some();
        config.servers.retain(|own| overrides.servers.iter().all(|given| given.name != own.name));
        config.servers.extend(overrides.servers.iter().cloned());
        let surroundings =
            Surroundings { shows_logs: setup.debug, has_screen: true, buffers: overrides.buffers.clone() };
        Ok(Arc::new(OpenProject::new(Parts::new(config, notices, surroundings))))
    }

    fn providers(&self) -> Vec<Provider> {
        let describe = |kind: pando_providers::ProviderType| Provider {
            name: kind.name.to_owned(),
            needs_base_url: kind.needs_base_url,
            needs_key: kind.needs_key,
            instead_of_key: match kind.name {
                "copilot" => Some("run `pando auth login copilot`".to_owned()),
                _ => kind.key_variable.map(|variable| format!("set {variable}")),
            },
            default_model: kind.default_model.map(str::to_owned),
        };
        pando_providers::provider_types().into_iter().map(describe).collect()
    }
}
