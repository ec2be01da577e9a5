//! Google's Gemini format. Its cache is implicit, so there is nothing to send for it.

mod stream;

use pando_protocol::model::{Image, Request, ToolSpec};
use serde_json::{Value, json};

pub(super) use self::stream::read;
use super::turns::{Input, Part, Turn, with};
use super::{Dialect, Extra, Options, thinking_budget};
use crate::effort::OFF;
use crate::facts::version;

const SIGNATURE: &str = "thoughtSignature";
/// Google's stand-in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(request: &Request, turns: &[Turn], options: &Options) -> Value {
    // An alias such as `gemini-flash-latest` has no version, and is new.
    let is_old = matches!(version(&options.id, "gemini"), (1 | 2, _));
    let mut body = json!({ "generationConfig": {} });
    if let Some(most) = options.max_tokens {
        body["generationConfig"]["maxOutputTokens"] = most.into();
    }
    let mut thinking = match options.effort.as_deref() {
        None => Value::Null,
        Some(OFF) => json!({ "thinkingBudget": 0 }),
        Some(effort) if is_old => json!({ "thinkingBudget": thinking_budget(effort) }),
        Some(effort) => json!({ "thinkingLevel": effort.to_uppercase() }),
    };
    let thinks = options
        .effort
        .as_deref()
        .map_or(options.facts.reasoning.unwrap_or(version(&options.id, "gemini").0 >= 3), |it| it != OFF);
    if thinks && options.sends(Extra::ShownReasoning) {
        thinking["includeThoughts"] = true.into();
    }
    if !thinking.is_null() {
        body["generationConfig"]["thinkingConfig"] = thinking;
    }
    if !request.tools.is_empty() {
        body["tools"] = json!([{ "functionDeclarations": request.tools.iter().map(tool).collect::<Value>() }]);
    }
    if !request.system.is_empty() {
        body["systemInstruction"] = json!({ "parts": [{ "text": request.system }] });
    }
    let content = |turn: &Turn| match turn {
        Turn::User(inputs) => json!({ "role": "user", "parts": user(inputs, is_old) }),
        Turn::Assistant(parts) => json!({ "role": "model", "parts": model(parts, is_old) }),
    };
    let mut contents: Vec<_> = turns.iter().map(content).collect();
    if is_old && options.dialect == Dialect::Vertex {
        contents.iter_mut().for_each(remove_call_ids);
    }
    body["contents"] = contents.into();
    body
}

fn remove_call_ids(content: &mut Value) {
    let parts = content["parts"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
    for (_, call) in parts.flatten().filter(|(field, _)| field.starts_with("function")) {
        call.as_object_mut().map(|call| call.shift_remove("id"));
    }
}

/// `parameters` would take only a subset of JSON Schema.
fn tool(tool: &ToolSpec) -> Value {
    json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
}

fn image(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.base64 } })
}

fn user(inputs: &[Input], is_old: bool) -> Vec<Value> {
    let (mut results, mut rest) = (Vec::new(), Vec::new());
    for input in inputs {
        let images = input.images.iter().map(image);
        let Some(call) = &input.answers else {
            rest.extend(images.chain((!input.text.is_empty()).then(|| json!({ "text": input.text }))));
            continue;
        };
        let field = if call.failed { "error" } else { "output" };
        let mut result = json!({ "id": call.id, "name": call.tool, "response": { field: input.text } });
        if is_old {
            rest.extend(images);
        } else if !input.images.is_empty() {
            result["parts"] = images.collect();
        }
        results.push(json!({ "functionResponse": result }));
    }
    results.extend(rest);
    results
}

fn model(parts: &[Part], is_old: bool) -> Vec<Value> {
    let part = |part: &Part| match part {
        Part::Thought(part) => part.clone(),
        Part::Text(text, fields) => with(json!({ "text": text }), fields),
        Part::Call(call, fields) => {
            with(json!({ "functionCall": { "id": call.id, "name": call.name, "args": call.arguments() } }), fields)
        }
    };
    let mut parts: Vec<_> = parts.iter().map(part).collect();
    // Of parallel calls, only the first is signed.
    let first_call = parts.iter_mut().find(|part| part["functionCall"].is_object());
    if let Some(call) = first_call.filter(|call| !is_old && call[SIGNATURE].is_null()) {
        call[SIGNATURE] = UNSIGNED.into();
    }
    parts
}
