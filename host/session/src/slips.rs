//! Replies that look like the end of a turn, and are a model's slip. Small models and wrong chat templates cause them.

use pando_protocol::model::{Ending, Reply, ToolSpec};
use serde_json::Value;

/// What starts a tool call in the chat templates of open models, and in Claude's own notation.
const OPENINGS: [&str; 11] = [
    "<tool_call>",
    "<tools>{",
    "<function=",
    "<function_call",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "<|channel|>commentary to=",
    "commentary to=functions.",
];
/// These never write a call as plain JSON, so from them it is an answer.
const LARGE_FAMILIES: [&str; 3] = ["claude", "gemini", "grok"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slip {
    Empty,
    CallAsText,
}

impl Slip {
    pub(crate) fn of(reply: &Reply, model: &str, tools: &[ToolSpec]) -> Option<Self> {
        // An ellipsis is what stands in for a turn of the model's where turns must alternate, and a model may copy it.
        let text = reply.text.trim().trim_matches('…');
        let text = text
            .strip_prefix("<think>")
            .map_or(text, |rest| rest.split_once("</think>").map_or("", |(_, after)| after.trim()));
        let is_large = LARGE_FAMILIES.iter().any(|family| model.contains(family))
            || model.contains("gpt-") && !model.contains("gpt-oss");
        match reply.ending {
            Ending::Finished if !reply.calls.is_empty() => None,
            Ending::Finished if text.is_empty() => Some(Self::Empty),
            Ending::Finished if has_a_templates_call(text) || !is_large && ends_in_a_plain_call(text, tools) => {
                Some(Self::CallAsText)
            }
            _ => None,
        }
    }

    /// For the person.
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Empty => "the model's reply was empty",
            Self::CallAsText => "the model wrote a tool call as text",
        }
    }

    /// For the person, when it keeps happening.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Empty => "choose another model, or check that its window is large enough",
            Self::CallAsText => {
                "its server needs a chat template with tool calls (llama-server: --jinja), or choose another model"
            }
        }
    }

    /// For the model.
    pub(crate) fn note(self) -> &'static str {
        match self {
            Self::Empty => "[Your reply was empty. Go on with the work, or give your answer.]",
            Self::CallAsText => {
                "[That call came as text, so it did not run. Make it as a real tool call. If it was only an example, \
                 put it in a code block, with a sentence after it.]"
            }
        }
    }
}

/// One in a code block or in backticks is an example.
fn has_a_templates_call(text: &str) -> bool {
    let is_a_call = |line: &str| {
        let opens = |opening: &&str| {
            line.split_once(opening).is_some_and(|(before, after)| {
                before.trim().is_empty() || !before.contains('`') && (after.is_empty() || after.contains(['{', '<']))
            })
        };
        OPENINGS.iter().any(opens)
    };
    text.split("```").step_by(2).flat_map(str::lines).any(is_a_call)
}

/// As JSON, or as Python in brackets. One that words follow is an example.
fn ends_in_a_plain_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim_end_matches('`').trim_end();
    let is_tool = |name: &str| tools.iter().any(|tool| tool.name.eq_ignore_ascii_case(name));
    let in_brackets =
        text.lines().next_back().and_then(|line| line.strip_prefix('[')?.strip_suffix(")]")?.split_once('('));
    if in_brackets.is_some_and(|(name, _)| is_tool(name)) {
        return true;
    }
    let last_unindented = ["\n{", "\n["].iter().filter_map(|start| text.rfind(start)).max();
    [0].into_iter().chain(last_unindented).filter_map(|at| serde_json::from_str::<Value>(&text[at..]).ok()).any(
        |json| {
            let call = json.get(0).unwrap_or(&json);
            let call = call.get("function").filter(|function| function.is_object()).unwrap_or(call);
            // A tool's definition has a description too.
            call["name"].as_str().is_some_and(is_tool)
                && call["description"].is_null()
                && ["arguments", "parameters", "input"].iter().any(|key| !call[key].is_null())
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slip(text: &str) -> Option<Slip> {
        let tools = [ToolSpec { name: "bash".into(), description: String::new(), parameters: Value::Null }];
        Slip::of(&Reply { text: text.into(), ..Reply::default() }, "ollama.qwen", &tools)
    }

    #[test]
    fn calls_in_each_templates_notation_are_slips() {
        for text in [
            "<tool_call>\n{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>",
            "I will look.\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>",
            "Next: <tool_call>{\"name\": \"Bash\", \"arguments\": {}}",
            "<tool_call>{\"name\": \"read_file\", \"arguments\": {}}</tool_call>\nI will wait for the result.",
            "<tool_call>{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"",
            "<|channel|>commentary to=functions.bash <|message|>{}",
            "[bash(command=\"ls\")]",
            "[TOOL_CALLS]bash[ARGS]{\"command\": \"ls\"}",
            "{\"name\": \"bash\", \"parameters\": {\"command\": \"ls\"}}",
            "I will run it.\n```json\n{\n  \"name\": \"bash\",\n  \"arguments\": {\"command\": \"ls\"}\n}\n```\n",
            "[{\"type\": \"function\", \"function\": {\"name\": \"bash\", \"arguments\": \"{}\"}}]",
        ] {
            assert_eq!(slip(text), Some(Slip::CallAsText), "{text}");
        }
        assert_eq!([slip(" \n"), slip("…"), slip("<think>Hm.</think>\n")], [Some(Slip::Empty); 3]);
    }

    #[test]
    fn answers_that_hold_json_or_speak_of_calls_are_not() {
        for text in [
            "{\"name\": \"bash\", \"version\": \"5.2\"}",
            "{\"name\": \"get_weather\", \"arguments\": {}}",
            "Qwen writes:\n```\n<tool_call>{\"name\": \"bash\", \"arguments\": {}}</tool_call>\n```\nSo.",
            "```xml\n<tools><tool name=\"bash\"/></tools>\n```",
            "The <tool_call> tag starts a call.",
            "The parser looks for `<tool_call>` before bash, and returns Vec<Call>",
            "{\"name\": \"bash\", \"description\": \"Runs\", \"parameters\": {}}",
            "👍",
        ] {
            assert_eq!(slip(text), None, "{text}");
        }
        let fixture = Reply { text: r#"{"name": "bash", "arguments": {}}"#.into(), ..Reply::default() };
        let tools = [ToolSpec { name: "bash".into(), description: String::new(), parameters: Value::Null }];
        assert_eq!(Slip::of(&fixture, "anthropic.claude-sonnet-5-6", &tools), None);
    }
}
