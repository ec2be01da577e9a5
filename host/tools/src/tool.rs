//! Makes a tool of a struct of arguments. The struct gives both the parser and the schema that the model sees.
//!
//! A field's doc comment is its description for the model. `#[schemars(skip)]` marks an argument that is taken but
//! not offered, as each one offered costs tokens in every request.

use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result, text};
use pando_protocol::model::ToolSpec;
use pando_session::tool::{Access, Call, CallContext, FileChange, ToolOutput};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

pub(crate) type Arguments = Map<String, Value>;
type Parser = Arc<dyn Fn(Arguments) -> serde_json::Result<Arc<dyn Call>> + Send + Sync>;

#[derive(Clone)]
pub struct Tool {
    pub(crate) spec: ToolSpec,
    parse: Parser,
}

impl Tool {
    pub(crate) fn new<A: DeserializeOwned + JsonSchema, C: Call + 'static>(
        name: &str,
        description: &str,
        make_call: impl Fn(A) -> C + Send + Sync + 'static,
    ) -> Self {
        Self::with_spec(spec::<A>(name, description), make_call)
    }

    pub(crate) fn with_spec<A: DeserializeOwned, C: Call + 'static>(
        spec: ToolSpec,
        make_call: impl Fn(A) -> C + Send + Sync + 'static,
    ) -> Self {
        Self { spec, parse: Arc::new(move |given| Ok(Arc::new(make_call(serde_json::from_value(given.into())?)))) }
    }

    pub(crate) fn blocking<A: BlockingCall + DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        uses: &Arc<A::Uses>,
    ) -> Self {
        let uses = uses.clone();
        Self::new(name, description, move |arguments: A| Blocking { arguments, uses: uses.clone() })
    }

    pub(crate) fn parse(&self, arguments: Arguments) -> Result<Arc<dyn Call>> {
        (self.parse)(arguments).map_err(|cause| wrong_arguments(&self.spec, &cause.to_string()))
    }
}

/// The arguments of a call that does its work without waiting for anything but the disk.
pub(crate) trait BlockingCall: Send + Sync + 'static {
    /// What the tool works with.
    type Uses: Send + Sync + 'static;

    fn title(&self) -> String;

    fn access(&self, uses: &Self::Uses) -> Access;

    fn preview(&self, _: &Self::Uses, _: &CallContext) -> Option<FileChange> {
        None
    }

    fn run(&self, uses: &Self::Uses, context: &CallContext) -> Result<ToolOutput>;
}

pub(crate) struct Blocking<A: BlockingCall> {
    pub arguments: A,
    pub uses: Arc<A::Uses>,
}

#[async_trait]
impl<A: BlockingCall> Call for Blocking<A> {
    fn title(&self) -> String {
        self.arguments.title()
    }

    fn access(&self) -> Access {
        self.arguments.access(&self.uses)
    }

    fn preview(&self, context: &CallContext) -> Option<FileChange> {
        self.arguments.preview(&self.uses, context)
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        on_blocking_thread(move || self.arguments.run(&self.uses, &context)).await
    }
}

/// A panic in a library fails only this call.
pub(crate) async fn on_blocking_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::system(format!("the tool stopped: {cause}")))?
}

pub(crate) fn spec<A: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    let properties = schema["properties"].as_object().into_iter().flatten();
    let properties: Value = properties.map(|(name, property)| (name.clone(), essentials(property))).collect();
    let mut parameters = json!({ "type": "object", "properties": properties });
    if let Some(required) = schema.get("required") {
        parameters["required"] = required.clone();
    }
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters }
}

/// A property without what only costs tokens: formats, bounds, defaults, and `null` for one that may be left out.
fn essentials(property: &Value) -> Value {
    let kept = ["type", "description", "enum", "items"].into_iter().filter_map(|key| {
        let value = match (key, property.get(key)?) {
            ("type", Value::Array(types)) => types.iter().find(|kind| *kind != "null")?.clone(),
            ("enum", Value::Array(choices)) => choices.iter().filter(|choice| !choice.is_null()).cloned().collect(),
            (_, value) => value.clone(),
        };
        Some((key, value))
    });
    kept.collect()
}

pub(crate) fn wrong_arguments(spec: &ToolSpec, problem: &str) -> Error {
    Error::invalid(format!(
        "the arguments are not valid: {}. {} takes {}",
        text::brief(problem, 300),
        spec.name,
        spec.parameters
    ))
}

/// A whole number, which models also send as `"30"` or `30.0`.
pub(crate) fn number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    let value = Value::deserialize(from)?;
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(number) if (0.0..1e12).contains(&number) => Ok(Some(number as usize)),
        _ if value.is_null() => Ok(None),
        _ => Err(serde::de::Error::custom(format!(
            "{} is not a whole number of 0 or more",
            text::brief(&value.to_string(), 40)
        ))),
    }
}

/// Models send 0 for a limit that they mean to leave out.
pub(crate) fn positive(number: Option<usize>) -> Option<usize> {
    number.filter(|number| *number > 0)
}
