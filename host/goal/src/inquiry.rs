//! The end of an iteration: `--verify`, the audit, and the evaluators with whatever they ask.

use std::sync::Arc;

use pando_base::{Notices, text};
use pando_plugin::{Answer, Ask, Claim, Turn, Verdict, VerdictStatus};
use pando_protocol::Event;
use pando_protocol::goal::{Goal, Proof, StopReason};
use pando_protocol::model::ModelErrorKind;
use pando_session::blocking::{off_thread, unless_stopped};
use pando_session::{Limits, Stop};
use pando_shell::{EndedCommand, LazyLine};
use pando_workspace::Gate;
use tokio::runtime::Handle;

use crate::audit::{Auditor, HostShell};
use crate::claim::claim_in;
use crate::judge::{Judge, Judgement, Witness, for_the_record};
use crate::turn::TurnSource;
use crate::{Findings, GoalStore, Iteration};

/// How much of a command's output an evaluator gets for an answer.
const ANSWER_BYTES: usize = 256 << 10;

pub(crate) struct Inquiry {
    pub store: GoalStore,
    pub gate: Arc<Gate>,
    pub notices: Notices,
    pub goal: Goal,
    /// As they were typed. The record has them without secrets.
    pub verify: Vec<LazyLine>,
    pub limits: Limits,
}

#[derive(Default)]
pub(crate) struct Conclusion {
    pub verdict: Option<(Verdict, String)>,
    /// Why the goal cannot go on, whatever the agent does.
    pub failure: Option<(StopReason, String)>,
    pub verify_passes: bool,
    /// Only for a completion that `--verify` does not contradict.
    pub proof: Option<Proof>,
    pub findings: Findings,
    /// The runs whose output the next prompt carries.
    pub failed_runs: Vec<EndedCommand>,
}

impl Inquiry {
    /// Blocks, but not for long once the goal is stopped.
    pub(crate) fn hold(self, host: HostShell) -> Result<Conclusion, Stop> {
        let claim = self.goal.response.as_deref().and_then(claim_in);
        let is_claimed = claim == Some(Claim::Complete);
        let mut auditor = Auditor::new(host, &self.verify, is_claimed)?;
        let missing = auditor.missing_program().filter(|_| is_claimed);
        // Without a closing reply there is nothing to judge.
        if missing.is_some() || self.goal.response.is_none() {
            let failure = missing.map(|error| (StopReason::VerifyNotFound, error));
            let (verify_passes, findings) = (auditor.verify_passes(), auditor.findings());
            return Ok(Conclusion {
                failure,
                verify_passes,
                findings,
                failed_runs: auditor.into_failures(&[]),
                ..Conclusion::default()
            });
        }
        if is_claimed {
            auditor.audit(&[])?;
        }
        Hearing { inquiry: self, auditor, answers: Vec::new() }.conclude()
    }
}

/// Answers the evaluators of a running goal.
struct Hearing {
    inquiry: Inquiry,
    auditor: Auditor,
    answers: Vec<Answer>,
}

impl Hearing {
    fn conclude(mut self) -> Result<Conclusion, Stop> {
        let (plugins, config) = (self.auditor.host.recorder.0.lock().plugins.clone(), self.auditor.host.config.clone());
        let verify_passes = self.auditor.verify_passes();
        let judge =
            Judge { plugins: &plugins, config: &config, wants_review: self.inquiry.goal.wants_review, verify_passes };
        let mut conclusion = Conclusion { verify_passes, ..Conclusion::default() };
        match judge.judge(&mut self.turn(), &mut self)? {
            Judgement::Given(verdict, evaluator) => conclusion.verdict = Some((verdict, evaluator)),
            Judgement::GateFailed(error) => conclusion.failure = Some((StopReason::EvaluatorFailed, error)),
            Judgement::None => {}
        }
        let verdict = conclusion.verdict.as_ref().map(|(verdict, _)| verdict);
        if verify_passes && verdict.is_some_and(|verdict| verdict.status == VerdictStatus::Completed) {
            self.auditor.audit(&[])?;
            conclusion.proof = Some(self.auditor.proof());
        }
        conclusion.findings = Findings { answers: self.answers, ..self.auditor.findings() };
        conclusion.failed_runs = self.auditor.into_failures(verdict.map_or(&[], |verdict| &verdict.show_output));
        Ok(conclusion)
    }

    fn turn(&self) -> Turn {
        let Inquiry { store, gate, notices, goal, .. } = &self.inquiry;
        let earlier = store.iterations(&goal.lineage, goal.iteration - 1);
        let iteration = Iteration {
            number: goal.iteration,
            response: goal.response.clone().unwrap_or_default(),
            findings: self.auditor.findings(),
            ..Iteration::default()
        };
        let host = &self.auditor.host;
        let source =
            TurnSource { goal, evidence: &host.recorder.0.lock().evidence, journal: host.tracker.journal(), gate };
        source.turn(&iteration, &notices.ok_or_warn(earlier).unwrap_or_default())
    }

    fn ask_model(&mut self, ask: Ask, prompt: &str) -> Result<Answer, Stop> {
        let HostShell { aside, link, stop, .. } = &mut self.auditor.host;
        let words = "An evaluator asks a model".to_owned();
        link.set_activity(Some(words.clone()));
        link.emit(Event::Info(words));
        let reply = Handle::current().block_on(aside.ask(prompt, &self.inquiry.limits, stop));
        link.set_activity(None);
        match reply {
            Ok(text) => Ok(Answer::new(ask, text)),
            // The evaluator may ask again in fewer words. Any other failure would only come again.
            Err(Stop::Model(error)) if error.kind == ModelErrorKind::ContextTooLong => {
                Ok(Answer::none(ask, error.to_string()))
            }
            Err(stop) => Err(stop),
        }
    }
}

impl Witness for Hearing {
    type Stop = Stop;

    fn answer(&mut self, ask: Ask, turn: &mut Turn) -> Result<Answer, Stop> {
        let answer = match ask.clone() {
            Ask::Checks(kinds) => {
                self.auditor.audit(&kinds)?;
                *turn =
                    Turn { answers: std::mem::take(&mut turn.answers), wants_review: turn.wants_review, ..self.turn() };
                Answer::new(ask, String::new())
            }
            Ask::Run(line) => match self.auditor.host.command(&self.auditor.host.line(&line))? {
                Ok((code, printed)) => {
                    Answer { exit_code: Some(code), ..Answer::new(ask, text::ends(&printed, ANSWER_BYTES)) }
                }
                Err(why) => Answer::none(ask, why),
            },
            Ask::Model(prompt) => self.ask_model(ask, &prompt)?,
        };
        self.answers.push(Answer { ask: answer.ask.as_ref().map(for_the_record), ..answer.clone() });
        Ok(answer)
    }

    fn wait_for<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> Result<T, Stop> {
        Handle::current().block_on(unless_stopped(&self.auditor.host.stop, off_thread(call))).ok_or(Stop::Cancelled)
    }
}
