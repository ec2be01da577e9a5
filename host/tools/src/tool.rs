//! Makes a tool of a struct of arguments. The struct gives both the parser and the schema that the model sees.
//!
//! A field's doc comment is its description for the model. In its schema, `hidden` marks an argument that is taken
//! but not offered, as each one offered costs tokens in every request, and `aka` lists other agents' names for it.

use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result, text};
use pando_protocol::model::ToolSpec;
use pando_session::tool::{Access, Call, CallContext, FileChange, ToolOutput};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::arguments;
pub(crate) use crate::arguments::Arguments;

type Parser = Arc<dyn Fn(Arguments) -> serde_json::Result<Arc<dyn Call>> + Send + Sync>;

#[derive(Clone)]
pub struct Tool {
    pub(crate) spec: ToolSpec,
    /// The schema of all that it takes. `None` for an outside tool, which judges its own arguments.
    takes: Option<Value>,
    /// Another tool now does its job. It is offered only where the config names it.
    pub(crate) is_merged: bool,
    parse: Parser,
}

impl Tool {
    pub(crate) fn new<A: DeserializeOwned + JsonSchema, C: Call + 'static>(
        name: &str,
        description: &str,
        make_call: impl Fn(A) -> C + Send + Sync + 'static,
    ) -> Self {
        Self { takes: Some(schema::<A>()), ..Self::with_spec(spec::<A>(name, description), make_call) }
    }

    pub(crate) fn with_spec<A: DeserializeOwned, C: Call + 'static>(
        spec: ToolSpec,
        make_call: impl Fn(A) -> C + Send + Sync + 'static,
    ) -> Self {
        Self {
            spec,
            takes: None,
            is_merged: false,
            parse: Arc::new(move |given| Ok(Arc::new(make_call(serde_json::from_value(given.into())?)))),
        }
    }

    pub(crate) fn blocking<A: BlockingCall + DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        uses: &Arc<A::Uses>,
    ) -> Self {
        let uses = uses.clone();
        Self::new(name, description, move |arguments: A| Blocking { arguments, uses: uses.clone() })
    }

    pub fn merged(self) -> Self {
        Self { is_merged: true, ..self }
    }

    /// For a client that checks calls against the schema, and has been sending these.
    pub fn offering(mut self, hidden: &[&str]) -> Self {
        for (name, takes) in hidden.iter().filter_map(|name| Some((name, self.takes.as_ref()?))) {
            self.spec.parameters["properties"][name] = essentials(&takes["properties"][name]);
        }
        self
    }

    /// No argument is dropped in silence: a call that could change something is refused, and a read says so.
    pub(crate) fn parse(&self, given: Arguments) -> Result<Arc<dyn Call>> {
        let (mut unknown, wrong) = (Vec::new(), |problem: &str| wrong_arguments(&self.spec, problem));
        let schema = self.takes.as_ref().unwrap_or(&self.spec.parameters);
        let mut fitted = arguments::fit(given, schema, &mut unknown).map_err(|problem| wrong(&problem))?;
        if self.takes.is_some() {
            fitted.retain(|_, value| !value.is_null());
        } else if let Some(problem) = arguments::problem(schema, &fitted) {
            return Err(wrong(&problem));
        }
        let call = (self.parse)(fitted.clone()).map_err(|cause| wrong(&cause.to_string()))?;
        let names = text::brief(&unknown.join("`, `"), 200);
        let note = match self.takes.is_none() || unknown.is_empty() {
            true => String::new(),
            false if call.access().only_reads() => {
                format!("\n[{} has no argument `{names}`, so it had no effect]", self.spec.name)
            }
            false => return Err(wrong(&format!("there is no argument `{names}`, so nothing was done"))),
        };
        Ok(Arc::new(WithArguments { call, arguments: fitted, note }))
    }
}

struct WithArguments {
    call: Arc<dyn Call>,
    arguments: Arguments,
    /// Names those that had no effect.
    note: String,
}

#[async_trait]
impl Call for WithArguments {
    fn title(&self) -> String {
        self.call.title()
    }

    fn access(&self) -> Access {
        self.call.access()
    }

    fn arguments(&self) -> Arguments {
        self.arguments.clone()
    }

    fn preview(&self, context: &CallContext) -> Option<FileChange> {
        self.call.preview(context)
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let mut output = self.call.clone().run(context).await?;
        output.result.note += &self.note;
        Ok(output)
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

pub(crate) fn schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<A>().to_value()
}

pub(crate) fn spec<A: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    let mut parameters = essentials(&schema::<A>());
    if let Some(fields) = parameters.as_object_mut() {
        // That of the struct is for those who read the code.
        fields.shift_remove("description");
        fields.entry("properties").or_insert(json!({}));
    }
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters }
}

/// A schema without what only costs tokens: formats, bounds, defaults, and `null` for what may be left out.
fn essentials(schema: &Value) -> Value {
    let kept = ["type", "description", "enum", "items", "properties", "required"].into_iter().filter_map(|key| {
        let value = match (key, schema.get(key)?) {
            ("type", Value::Array(types)) => types.iter().find(|kind| *kind != "null")?.clone(),
            ("enum", Value::Array(choices)) => choices.iter().filter(|choice| !choice.is_null()).cloned().collect(),
            ("items", items) => essentials(items),
            ("properties", Value::Object(properties)) => {
                let offered = properties.iter().filter(|(_, property)| property["hidden"] != true);
                offered.map(|(name, property)| (name.clone(), essentials(property))).collect()
            }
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
