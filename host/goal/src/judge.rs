//! The evaluator chain: the first verdict, then the gates that a completion must pass.

use std::sync::Arc;

use pando_base::{Error, Result};
use pando_config::Config;
use pando_plugin::{Answer, Ask, Kind, Origin, PluginEntry, Plugins, Turn, Verdict, VerdictStatus};

/// How often one evaluator may ask in one iteration.
pub const MOST_ASKS: usize = 8;
/// The evaluator that `--review` turns on.
pub const REVIEWER: &str = "GoalReviewer";

/// Where a judge gets its answers: from the running goal, or from the record of one.
pub trait Witness {
    type Stop;

    /// It may add to the turn's evidence.
    fn answer(&mut self, ask: Ask, turn: &mut Turn) -> Result<Answer, Self::Stop>;

    /// Makes a call of a plugin, which may be too slow to wait for.
    fn wait_for<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> Result<T, Self::Stop> {
        Ok(call())
    }
}

pub struct Judge<'a> {
    pub plugins: &'a Arc<Plugins>,
    pub config: &'a Config,
    pub wants_review: bool,
    /// Without this no completion stands, so none goes to the gates.
    pub verify_passes: bool,
}

pub enum Judgement {
    /// With its evaluator.
    Given(Verdict, String),
    /// Every evaluator declined or failed.
    None,
    /// A gate failed, so the goal must.
    GateFailed(String),
}

impl Judge<'_> {
    /// Fails if no goal could complete.
    pub(crate) fn check_chain(&self) -> Result<()> {
        if self.chain().next().is_none() {
            return Err(Error::invalid(
                "no evaluator could end this goal; take HeuristicGoalEvaluator out of [Plugins] Disabled, or add your own",
            ));
        }
        if self.wants_review && self.reviewer().is_none() {
            return Err(Error::invalid(format!("a review needs {REVIEWER}; take it out of [Plugins] Disabled")));
        }
        Ok(())
    }

    /// Says which evaluator in `[Plugins] Required` is missing, if one is.
    pub(crate) fn missing_gate(&self) -> Option<String> {
        let is_loaded = |name: &&String| self.plugins.chain(Kind::Evaluator).any(|entry| is_named(entry, name));
        let missing = self.config.plugins.required.iter().find(|name| !is_loaded(name))?;
        Some(format!("[Plugins] Required names {missing}, which is no evaluator that loads; see `pando plugin list`"))
    }

    /// Blocks.
    pub fn judge<W: Witness>(&self, turn: &mut Turn, witness: &mut W) -> Result<Judgement, W::Stop> {
        let (mut chain, mut judgement) = (self.chain(), Judgement::None);
        for entry in chain.by_ref() {
            match self.consult(entry, turn, witness)? {
                Ok(Some(verdict)) => {
                    judgement = Judgement::Given(verdict, entry.name().to_owned());
                    break;
                }
                Err(error) if self.is_required(entry) => return Ok(gate_failed(entry, &error)),
                Ok(None) | Err(_) => {}
            }
        }
        if !self.verify_passes || !matches!(&judgement, Judgement::Given(verdict, _) if is_completed(verdict)) {
            return Ok(judgement);
        }
        let reviewer = self.reviewer().filter(|_| self.wants_review);
        for gate in chain.filter(|entry| self.is_required(entry)).chain(reviewer) {
            turn.wants_review = is_named(gate, REVIEWER);
            match self.consult(gate, turn, witness)? {
                Ok(Some(verdict)) if !is_completed(&verdict) => {
                    return Ok(Judgement::Given(verdict, gate.name().to_owned()));
                }
                Ok(_) => {}
                Err(error) => return Ok(gate_failed(gate, &error)),
            }
        }
        Ok(judgement)
    }

    fn chain(&self) -> impl Iterator<Item = &PluginEntry> {
        self.plugins.chain(Kind::Evaluator).filter(|entry| !is_named(entry, REVIEWER))
    }

    /// A project that is not trusted cannot put its own in the place of ours.
    fn reviewer(&self) -> Option<&PluginEntry> {
        self.plugins.chain(Kind::Evaluator).find(|entry| is_named(entry, REVIEWER) && is_trusted(self.config, entry))
    }

    fn is_required(&self, entry: &PluginEntry) -> bool {
        self.config.plugins.required.iter().any(|name| is_named(entry, name))
    }

    /// Calls one evaluator until it has nothing more to ask. The inner error is its own.
    fn consult<W: Witness>(
        &self,
        entry: &PluginEntry,
        turn: &mut Turn,
        witness: &mut W,
    ) -> Result<Result<Option<Verdict>>, W::Stop> {
        let is_gate = self.is_required(entry) || is_named(entry, REVIEWER);
        let consequence = if is_gate { "the goal fails" } else { "the next evaluator is asked" };
        turn.answers.clear();
        loop {
            let (plugins, entry, given) = (self.plugins.clone(), entry.clone(), turn.clone());
            let may_ask = is_trusted(self.config, &entry);
            let verdict = witness.wait_for(move || {
                plugins.call(&entry, size_of_turn(&given), consequence, |call| {
                    let verdict = entry.evaluate(&given, call)?;
                    let ask = verdict.as_ref().and_then(|verdict| verdict.ask.as_ref());
                    ask.map_or(Ok(()), |ask| check_ask(&entry, ask, given.answers.len(), may_ask)).map(|()| verdict)
                })
            })?;
            let Ok(Some(Verdict { ask: Some(ask), .. })) = verdict else { return Ok(verdict) };
            let answer = witness.answer(ask, turn)?;
            turn.answers.push(answer);
        }
    }
}

fn check_ask(entry: &PluginEntry, ask: &Ask, asked: usize, is_trusted: bool) -> Result<()> {
    let (label, name) = (&entry.source.label, entry.name());
    if asked == MOST_ASKS {
        Err(Error::plugin(format!("{label}: it asked more than {MOST_ASKS} times; look in `turn.answers` first")))
    } else if !matches!(ask, Ask::Checks(_)) && !is_trusted {
        Err(Error::denied(format!(
            "{label}: a project's evaluator needs trust to ask; read it, then add \"{name}\" to [Plugins] Trusted, or pass --trust"
        )))
    } else {
        Ok(())
    }
}

/// As it is stored. A prompt may quote whole files, and a replay needs only to know it again.
pub fn for_the_record(ask: &Ask) -> Ask {
    match ask {
        Ask::Model(prompt) => Ask::Model(pando_base::hash(prompt.as_bytes())),
        other => other.clone(),
    }
}

/// Whether a plugin may have commands run and ask a model.
pub(crate) fn is_trusted(config: &Config, entry: &PluginEntry) -> bool {
    let is_in_project = || {
        entry
            .source
            .path
            .as_ref()
            .is_none_or(|path| path.starts_with(&config.project_root) || path.starts_with(config.own_root()))
    };
    let is_projects = entry.origin == Origin::Project || entry.origin == Origin::Config && is_in_project();
    !is_projects || config.trusts_plugin(entry.name())
}

fn is_named(entry: &PluginEntry, name: &str) -> bool {
    entry.name().eq_ignore_ascii_case(name)
}

fn is_completed(verdict: &Verdict) -> bool {
    verdict.status == VerdictStatus::Completed
}

fn gate_failed(entry: &PluginEntry, error: &Error) -> Judgement {
    Judgement::GateFailed(format!("the evaluator {} must agree, and it failed: {error}", entry.name()))
}

fn size_of_turn(turn: &Turn) -> usize {
    let outputs = turn.commands.iter().map(|run| &run.output).chain(turn.answers.iter().map(|answer| &answer.text));
    outputs.chain(turn.files.values()).chain(turn.original_files.values()).chain([&turn.diff]).map(String::len).sum()
}
