//! Passes an output along the filter chain.

use std::cell::LazyCell;
use std::sync::Arc;

use pando_base::{Error, Result};
use pando_plugin::{Entry, Plugins};
use pando_shell::CommandLine;

use super::plan::{Claim, Plan, run_of, sniff_sample};
use crate::Host;

pub(super) struct Filtered {
    pub text: Arc<str>,
    /// The filters that answered, in order.
    pub filters: Vec<String>,
}

/// A filter's error, with its name.
pub(super) struct Failure<'a>(pub &'a Entry, pub Error);

/// The first filter that answers has the last word, unless the output is not its command's alone:
/// then every composable filter that matches takes its turn.
pub(super) fn filter<'a>(
    host: &Host,
    plugins: &'a Plugins,
    line: &CommandLine,
    exit_code: i32,
    output: &str,
) -> Result<Filtered, Failure<'a>> {
    let plan = Plan::for_filtering(plugins, line);
    let sample = LazyCell::new(|| sniff_sample(output));
    let mut filtered = Filtered { text: output.into(), filters: Vec::new() };
    let mut answered_for = Vec::new();
    for candidate in &plan.candidates {
        let (entry, manifest) = (candidate.entry, &candidate.entry.manifest);
        let Some(at) = plan.subject(candidate) else { continue };
        let by_command = matches!(candidate.claim, Claim::Command { .. });
        let is_overridden =
            by_command && answered_for.contains(&at) || !by_command && filtered.filters.contains(&manifest.name);
        if is_overridden
            || !filtered.filters.is_empty() && !manifest.composable
            || candidate.claim == Claim::Sniff && entry.sniffs(&sample).is_none()
        {
            continue;
        }
        if filtered.filters.contains(&manifest.name) {
            answered_for.push(at);
            continue;
        }
        let run = run_of(line, &line.commands[at], &host.config.places.cwd, exit_code, filtered.text.clone());
        let result = host.call(entry, run.output.len(), |call| entry.apply(&run, call));
        let Some(text) = result.map_err(|error| Failure(entry, error))? else { continue };
        filtered.text = text.into();
        filtered.filters.push(manifest.name.clone());
        answered_for.extend(by_command.then_some(at));
        if !plan.mixed && (!manifest.composable || by_command && !manifest.runner) {
            break;
        }
    }
    Ok(filtered)
}
