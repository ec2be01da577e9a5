wit_bindgen::generate!({ path: "wit", world: "read-strategy" });

use pando::plugin::host;
use serde_json::{Value, json};

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        Manifest::new("conformance")
    }

    fn read_file(file: &File) -> Option<Answer> {
        let settings: Value = serde_json::from_str(&host::settings()).unwrap();
        if let Some(mode) = settings["mode"].as_str() {
            return Some(Answer::mode(mode));
        }
        let outline = file.outline().map(|outline| {
            Value::from_iter(outline.iter().map(|symbol| {
                json!({
                    "kind": symbol.kind(), "name": symbol.name(), "signature": symbol.signature(),
                    "line": symbol.line(), "end_line": symbol.end_line(), "depth": symbol.depth(),
                })
            }))
        });
        let input = json!({
            "path": file.path(), "language": file.language(), "text": file.text(), "outline": outline,
            "shortened": file.shortened(), "bounces": file.bounces(), "bounce_risk": file.bounce_risk(),
            "extension_shortened": file.extension_shortened(), "extension_bounces": file.extension_bounces(),
        });
        conformance::act(&host::settings(), input, host::log).map(|text| Answer::text(&text))
    }
}
