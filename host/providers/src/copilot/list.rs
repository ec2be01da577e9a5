//! Copilot's list of the models that this account may use.

use serde_json::Value;

use crate::facts::{Facts, version};
use crate::formats::Format;
use crate::http::Endpoint;
use crate::offer::{self, Offer};

/// Empty if it could not be had.
pub(crate) struct List(Vec<(String, Value)>);

impl List {
    pub(crate) async fn fetch(endpoint: &Endpoint) -> Self {
        Self(offer::entries(endpoint, "/models").await)
    }

    fn entry(&self, id: &str) -> Option<&Value> {
        self.0.iter().find(|(listed, _)| listed == id).map(|(_, entry)| entry)
    }

    pub(crate) fn lacks(&self, id: &str) -> bool {
        self.entry(id).is_none() && !self.choices().is_empty()
    }

    /// The models that an agent can use. Some accounts have none that is marked for the picker.
    pub(crate) fn choices(&self) -> Offer {
        let is_usable = |entry: &Value| {
            let abilities = &entry["capabilities"];
            abilities["type"].as_str().is_none_or(|kind| kind == "chat")
                && abilities["supports"]["tool_calls"] != false
                && entry["policy"]["state"].as_str().is_none_or(|state| state == "enabled")
        };
        let usable = self.0.iter().filter(|(_, entry)| is_usable(entry));
        let (picked, others): (Vec<_>, Vec<_>) = usable.partition(|(_, entry)| entry["model_picker_enabled"] == true);
        if picked.is_empty() { others } else { picked }
            .into_iter()
            .map(|(id, entry)| (id.clone(), facts(entry)))
            .collect()
    }

    /// As the list says, else as is usual for the model's family.
    pub(crate) fn describe(&self, id: &str) -> (Format, Facts) {
        let Some(entry) = self.entry(id) else {
            let is_new_gpt = version(id, "gpt").0 >= 5 && id != "gpt-5-mini";
            return (if is_new_gpt { Format::Responses } else { Format::Chat }, Facts::default());
        };
        let paths = entry["supported_endpoints"].as_array().map_or(&[][..], Vec::as_slice);
        let is_offered = |format: &Format| paths.contains(&format.path(id).into());
        ([Format::Messages, Format::Responses].into_iter().find(is_offered).unwrap_or(Format::Chat), facts(entry))
    }
}

fn facts(entry: &Value) -> Facts {
    let (limits, supports) = (&entry["capabilities"]["limits"], &entry["capabilities"]["supports"]);
    let limit = |name: &str| limits[name].as_u64().filter(|tokens| *tokens > 0);
    Facts {
        context: limit("max_prompt_tokens").or(limit("max_context_window_tokens")),
        max_output: limit("max_output_tokens"),
        images: supports["vision"].as_bool(),
        efforts: serde_json::from_value(supports["reasoning_effort"].clone()).ok(),
        ..Facts::default()
    }
}
