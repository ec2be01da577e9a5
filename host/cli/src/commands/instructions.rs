//! The instructions, skills and commands that were found, for `pando doctor` and `pando config show`.

use pando_base::{text, tokens};
use pando_instructions::{Finding, FindingKind, Usage};
use pando_tools::discovery::Skills;
use serde_json::{Value, json};

use crate::wiring::Parts;

/// `pando doctor` gives a kind of file this many lines.
const MOST_LINES: usize = 12;

pub(super) struct Listing {
    findings: Vec<Finding>,
    skills: Option<Skills>,
}

impl Listing {
    pub(super) fn of(parts: &Parts) -> Self {
        Self { findings: parts.library().survey(), skills: Skills::find(parts.library(), &parts.config.discovery) }
    }

    /// For `pando doctor`.
    pub(super) fn brief(&self) -> String {
        self.text(MOST_LINES)
    }

    /// For `pando config show`.
    pub(super) fn whole(&self) -> String {
        self.text(usize::MAX)
    }

    pub(super) fn json(&self) -> Value {
        let file = |finding: &Finding| {
            let (usage, detail) = match &finding.usage {
                Usage::EveryRequest => ("every_request", None),
                Usage::OnDemand(when) => ("on_demand", Some(when)),
                Usage::Unused(reason) => ("unused", Some(reason)),
            };
            json!({
                "kind": kind_name(finding.kind), "file": finding.file, "use": usage, "detail": detail,
                "tokens": tokens::count(&finding.text), "unsupported": finding.unsupported,
            })
        };
        json!({ "tokens_in_every_request": self.tokens(), "files": self.findings.iter().map(file).collect::<Value>() })
    }

    fn tokens(&self) -> usize {
        let always = self.findings.iter().filter(|finding| finding.usage == Usage::EveryRequest);
        always.map(|finding| tokens::count(&finding.text)).sum::<usize>()
            + self.skills.as_ref().map_or(0, Skills::tokens)
    }

    fn text(&self, most_lines: usize) -> String {
        if self.findings.is_empty() {
            return "no instructions, skills or commands; /init writes an AGENTS.md".to_owned();
        }
        let mut lines =
            vec![format!("instructions and skills add {} to every request", text::plural(self.tokens(), "token"))];
        let (unused, used): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|it| matches!(it.usage, Usage::Unused(_)));
        let mut group = |heading: String, findings: &[&Finding]| {
            lines.push(heading);
            lines.extend(findings.iter().take(most_lines).map(|finding| format!("  {}", line(finding))));
            let more = findings.len().saturating_sub(most_lines);
            lines.extend((more > 0).then(|| format!("  and {more} more, which `pando config show` lists")));
        };
        for findings in used.chunk_by(|a, b| a.kind == b.kind) {
            group(self.heading(findings[0].kind, findings.len()), findings);
        }
        if !unused.is_empty() {
            group("Not used:".to_owned(), &unused);
        }
        let mut unsupported: Vec<_> = used.iter().flat_map(|finding| &finding.unsupported).collect();
        unsupported.sort();
        let counted = unsupported
            .chunk_by(PartialEq::eq)
            .map(|same| format!("{} in {}", same[0], text::plural(same.len(), "file")));
        lines.extend(
            (!unsupported.is_empty()).then(|| format!("Not supported: {}", counted.collect::<Vec<_>>().join(", "))),
        );
        text::inert(&lines.join("\n"))
    }

    fn heading(&self, kind: FindingKind, count: usize) -> String {
        match (kind, &self.skills) {
            (FindingKind::Instructions, _) => "Instructions:".to_owned(),
            (FindingKind::Skill, Some(skills)) => {
                let how = if skills.are_held { "held behind tool_search" } else { "listed for the model" };
                format!("{}, {how}, for {} tokens in every request:", text::plural(count, "skill"), skills.tokens())
            }
            _ => format!("{}:", text::plural(count, kind_name(kind))),
        }
    }
}

fn line(Finding { file, usage, text: sent, unsupported, .. }: &Finding) -> String {
    let cost = text::plural(tokens::count(sent), "token");
    let unsupported = (!unsupported.is_empty()).then(|| format!("; not supported: {}", unsupported.join(", ")));
    match usage {
        Usage::EveryRequest => format!("{file}: {cost} in every request{}", unsupported.unwrap_or_default()),
        Usage::OnDemand(when) => format!("{file}: {cost} {when}{}", unsupported.unwrap_or_default()),
        Usage::Unused(reason) => format!("{file}: {reason}"),
    }
}

fn kind_name(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Instructions => "instructions",
        FindingKind::Skill => "skill",
        FindingKind::Command => "command",
        FindingKind::Other => "other",
    }
}
