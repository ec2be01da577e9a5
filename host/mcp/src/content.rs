//! Turns a tool's result into text and images. It reads plain JSON, so an unknown block does not fail the rest.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use pando_plugin::external::ExternalResult;
use serde_json::Value;

enum Part {
    Text(String),
    Image(Vec<u8>),
    /// A placeholder for content that cannot be sent to the model.
    Mention(String),
}

pub(crate) fn read_result(result: &Value) -> Result<ExternalResult, String> {
    let blocks = match &result["content"] {
        Value::Array(blocks) => blocks.as_slice(),
        Value::Null if result.is_object() => &[],
        _ => return Err("its answer is not a tool's result".into()),
    };
    let (mut lines, mut images) = (Vec::new(), Vec::new());
    for block in blocks {
        match read_block(block) {
            Part::Text(text) => lines.push(text),
            Part::Image(bytes) => images.push(bytes),
            Part::Mention(what) => lines.push(format!("[{what}]")),
        }
    }
    // Servers are asked to repeat structured content as text, and it should not be paid for twice.
    let has_text = blocks.iter().any(|block| block["text"].as_str().is_some_and(|text| !text.trim().is_empty()));
    if !has_text && !result["structuredContent"].is_null() {
        lines.push(result["structuredContent"].to_string());
    }
    Ok(ExternalResult { text: lines.join("\n"), images, failed: result["isError"] == true })
}

fn read_block(block: &Value) -> Part {
    let resource = &block["resource"];
    match block["type"].as_str().unwrap_or("unknown") {
        "text" => Part::Text(block["text"].as_str().unwrap_or_default().to_owned()),
        "image" => read_image(&block["data"]),
        "resource" => match resource["text"].as_str() {
            Some(text) => Part::Text(format!("[resource: {}]\n{text}", details(resource))),
            None if resource["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/")) => {
                read_image(&resource["blob"])
            }
            None => Part::Mention(format!("binary resource, not shown: {}", details(resource))),
        },
        "resource_link" => Part::Mention(format!("resource link: {}", details(block))),
        kind => Part::Mention(format!("{kind} content, not shown: {}", details(block))),
    }
}

fn read_image(data: &Value) -> Part {
    let digits = data.as_str().unwrap_or_default().replace(['\r', '\n', '='], "");
    match STANDARD_NO_PAD.decode(digits) {
        Ok(bytes) if !bytes.is_empty() => Part::Image(bytes),
        _ => Part::Mention("image, not shown: its data is not base64".into()),
    }
}

fn details(block: &Value) -> String {
    let given = ["uri", "name", "mimeType", "description"].into_iter().filter_map(|key| block[key].as_str());
    given.collect::<Vec<_>>().join(", ")
}
