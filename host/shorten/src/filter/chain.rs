//! Passes an output along the filter chain.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;

use pando_plugin::{Kind, Plugins};

use super::Producer;
use super::plan::{Claim, sniff_sample};

pub(super) struct Filtered {
    pub text: Arc<str>,
    /// The filters that answered, in order.
    pub filters: Vec<String>,
    /// For each of those, the place in the line of the command that it answered for.
    subjects: Vec<usize>,
}

impl Filtered {
    /// Whether one of the filters that answered reads a pass in the original, and none a failure.
    pub(super) fn reports_a_pass(&self, plugins: &Plugins, producer: &Producer, cwd: &Path, original: &str) -> bool {
        let original: Arc<str> = original.into();
        let outcomes = self.filters.iter().zip(&self.subjects).filter_map(|(name, at)| {
            let entry = plugins.chain(Kind::Filter).find(|entry| entry.name() == name)?;
            let run = producer.run(*at, cwd, original.clone());
            plugins.call(entry, original.len(), "it gives no evidence", |call| entry.check(&run, call)).ok()??.passed
        });
        outcomes.reduce(|all, passed| all && passed) == Some(true)
    }
}

/// The first filter that answers has the last word, unless the output is not its command's alone:
/// then every composable filter that matches takes its turn.
/// `None` if a filter fails.
pub(super) fn filter(plugins: &Plugins, producer: &Producer, cwd: &Path, output: &str) -> Option<Filtered> {
    let plan = producer.plan(plugins);
    let sample = LazyCell::new(|| sniff_sample(output));
    let mut filtered = Filtered { text: output.into(), filters: Vec::new(), subjects: Vec::new() };
    // What a runner's filter uncovered, such as lines without their package's label.
    let mut uncovered = String::new();
    let mut answered_for = Vec::new();
    for candidate in &plan.candidates {
        let (entry, manifest) = (candidate.entry, &candidate.entry.manifest);
        let Some(at) = plan.subject(candidate) else { continue };
        let by_command = matches!(candidate.claim, Claim::Command { .. });
        let is_overridden =
            by_command && answered_for.contains(&at) || !by_command && filtered.filters.contains(&manifest.name);
        if is_overridden
            || !filtered.filters.is_empty() && !manifest.composable
            || candidate.claim == Claim::Sniff && entry.sniffs(&sample).or_else(|| entry.sniffs(&uncovered)).is_none()
        {
            continue;
        }
        if filtered.filters.contains(&manifest.name) {
            answered_for.push(at);
            continue;
        }
        let run = producer.run(at, cwd, filtered.text.clone());
        let result =
            plugins.call(entry, run.output.len(), "the output goes unfiltered", |call| entry.apply(&run, call));
        let Some(text) = result.ok()? else { continue };
        if manifest.runner {
            uncovered = sniff_sample(&text);
        }
        filtered.text = text.into();
        filtered.subjects.push(at);
        filtered.filters.push(manifest.name.clone());
        answered_for.extend(by_command.then_some(at));
        if !plan.mixed && (!manifest.composable || by_command && !manifest.runner) {
            break;
        }
    }
    Some(filtered)
}
