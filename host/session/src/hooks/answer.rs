//! What a hook means by its exit code and its output.

use pando_base::{Error, Result, text};
use pando_config::hooks::HookEvent;
use pando_shell::Exchanged;
use serde_json::{Map, Value};

use crate::permission::ByHook;

const BLOCKING_EXIT_CODE: i32 = 2;

#[derive(Default)]
pub(super) struct Answer {
    /// Why it blocks the call, the prompt or the stop.
    pub objection: Option<String>,
    /// For the model.
    pub context: Option<String>,
    /// For the person.
    pub messages: Vec<String>,
    /// Why all work is to end.
    pub halt: Option<String>,
    pub permission: Option<ByHook>,
    pub new_input: Option<Map<String, Value>>,
    pub new_output: Option<Value>,
}

impl Answer {
    /// Fails for a hook that has failed, which blocks nothing.
    pub(super) fn of(event: HookEvent, ended: &Exchanged) -> Result<Self> {
        let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|bytes| text::of_output(bytes));
        let (stdout, stderr) = (stdout.trim_start_matches('\u{feff}').trim(), stderr.trim());
        let takes_text = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        match ended.exit_code {
            // Linters print what they find on standard output.
            BLOCKING_EXIT_CODE if event != HookEvent::SessionStart => Ok(Self {
                objection: Some(if stderr.is_empty() { stdout } else { stderr }.to_owned()),
                ..Self::default()
            }),
            0 => match serde_json::from_str(stdout) {
                Ok(json @ Value::Object(_)) => Ok(Self::of_json(event, &json)),
                Err(cause) if stdout.starts_with('{') && !takes_text => {
                    Err(Error::invalid(format!("its answer is not valid JSON: {cause}")))
                }
                _ => {
                    let context = (takes_text && !stdout.is_empty()).then(|| stdout.to_owned());
                    Ok(Self { context, ..Self::default() })
                }
            },
            code => {
                let last_words = stderr.lines().next_back().map(|line| format!(" ({})", text::brief(line, 300)));
                Err(Error::invalid(format!("its exit code is {code}{}", last_words.unwrap_or_default())))
            }
        }
    }

    fn of_json(event: HookEvent, json: &Value) -> Self {
        let own = &json["hookSpecificOutput"];
        let words = |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        // Claude Code rejects an "allow" at the top, so hooks that print it are not meant to spare any question.
        let at_top = words(&json["decision"]).filter(|decision| !decision.eq_ignore_ascii_case("allow"));
        let decision = words(&own["permissionDecision"]).or(at_top).unwrap_or_default();
        let reason = words(&own["permissionDecisionReason"]).or_else(|| words(&json["reason"]));
        let new_output = [&own["updatedToolOutput"], &own["updatedMCPToolOutput"]];
        let mut answer = Self {
            context: words(&own["additionalContext"]).or_else(|| words(&json["additionalContext"])),
            messages: words(&json["systemMessage"]).into_iter().collect(),
            halt: (json["continue"] == false).then(|| words(&json["stopReason"]).unwrap_or_default()),
            new_input: own["updatedInput"].as_object().cloned(),
            new_output: new_output.into_iter().find(|output| !output.is_null()).cloned(),
            ..Self::default()
        };
        match decision.to_lowercase().as_str() {
            "block" | "deny" if event != HookEvent::SessionStart => answer.objection = Some(reason.unwrap_or_default()),
            "allow" | "approve" => answer.permission = Some(ByHook::Allowed),
            // Pando cannot put a call off, so a person decides now.
            "ask" | "defer" => {
                answer.permission = Some(ByHook::Ask);
                answer.messages.extend(reason);
            }
            _ => {}
        }
        answer
    }
}
