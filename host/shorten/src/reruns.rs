//! Tells what has changed since a check last ran.

use std::path::Path;

use pando_base::text;
use pando_plugin::Plugins;
use pando_shell::{ClassifiedLine, Flow, Role};

use crate::CheckRun;
use crate::filter::{Claim, Plan, run_of, sniff_sample};

const LONGEST_LIST: usize = 300;

/// The line's check, if all of its output is there and a filter can name what failed.
pub(crate) fn check_in(
    plugins: &Plugins,
    line: &ClassifiedLine,
    cwd: &Path,
    exit_code: i32,
    output: &str,
) -> Option<CheckRun> {
    let plan = Plan::new(plugins, line, |command| command.role == Role::Tool && command.flow == Flow::Whole);
    let sample = std::cell::LazyCell::new(|| sniff_sample(output));
    plan.candidates.iter().find_map(|candidate| {
        let (entry, command) = (candidate.entry, &line.commands[plan.subject(candidate)?]);
        if candidate.claim == Claim::Any || candidate.claim == Claim::Sniff && entry.sniffs(&sample).is_none() {
            return None;
        }
        let run = run_of(line, command, cwd, exit_code, output.into());
        let report =
            plugins.call(entry, output.len(), "it gives no evidence", |call| entry.check(&run, call)).ok()??;
        let is_named = !report.failures.is_empty() || report.passed == Some(true) && report.count.is_some();
        let selection =
            report.selection.filter(|_| candidate.claim != Claim::Sniff).unwrap_or_else(|| run.argv.clone());
        let key = pando_base::hash(format!("{:?}", (entry.name(), &run.cwd, selection, &command.narrowing)).as_bytes());
        is_named.then_some(CheckRun { key, failures: report.failures, count: report.count })
    })
}

/// One line. `None` for a first run, and for a pass, which says it all.
pub(crate) fn changes(now: &CheckRun, earlier: &[CheckRun]) -> Option<String> {
    let last = earlier.iter().rfind(|run| run.key == now.key).filter(|_| !now.failures.is_empty())?;
    // A test that did not run, as after an error in an import, is not fixed.
    let (before, ran_fewer) = (&last.failures, now.count < last.count);
    let (old, new): (Vec<_>, Vec<_>) =
        now.failures.iter().map(String::as_str).partition(|name| before.iter().any(|it| it == name));
    let fixed = before.iter().filter(|name| !now.failures.contains(name)).count();
    let parts = [
        (fixed > 0 && !ran_fewer).then(|| format!("{fixed} fixed")),
        ran_fewer.then(|| "fewer tests ran".to_owned()),
        (!new.is_empty() && old.is_empty()).then(|| format!("{} new", new.len())),
        (!new.is_empty() && !old.is_empty()).then(|| format!("new: {}", text::brief(&new.join(", "), LONGEST_LIST))),
        (!old.is_empty()).then(|| format!("{} failing as before", old.len())),
    ];
    Some(format!("[since the last run: {}]\n", parts.into_iter().flatten().collect::<Vec<_>>().join("; ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_that_did_not_run_are_not_fixed() {
        let run = |failure: &str, count| CheckRun { failures: vec![failure.into()], count, ..CheckRun::default() };
        let after = |count| changes(&run("import", count), &[run("adds", Some(9))]).unwrap();
        assert_eq!(after(Some(9)), "[since the last run: 1 fixed; 1 new]\n");
        assert_eq!([after(Some(1)), after(None)], ["[since the last run: fewer tests ran; 1 new]\n"; 2]);
    }
}
