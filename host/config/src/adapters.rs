//! Types for `#[serde(with = "...")]`, for fields that a file writes differently from how the code holds them.
//!
//! `serialize` is only used to put the field's default in the schema.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use pando_base::duration;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::keywords::Kind;

/// A `Duration` that is written as `"1h30m"`.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("kind" = Kind::Duration))]
pub(super) struct DurationText(String);

impl DurationText {
    pub(super) fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&duration::format(*duration))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        let Self(text) = Deserialize::deserialize(deserializer)?;
        duration::parse(&text).ok_or_else(|| D::Error::custom("not a duration"))
    }
}

/// A `bool` whose key says the opposite, as `MaskingDisabled` does for `masking`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Inverted(bool);

impl Inverted {
    pub(super) fn serialize<S: Serializer>(enabled: &bool, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(!enabled)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
        let Self(disabled) = Deserialize::deserialize(deserializer)?;
        Ok(!disabled)
    }
}

/// A list whose items are parsed from strings.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ParsedList(Vec<String>);

impl ParsedList {
    pub(super) fn serialize<S: Serializer>(items: &[impl Display], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(items.iter().map(ToString::to_string))
    }

    pub(super) fn deserialize<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
    where
        D: Deserializer<'de>,
        T: FromStr<Err: Display>,
    {
        let Self(items) = Deserialize::deserialize(deserializer)?;
        items.iter().map(|item| item.parse().map_err(D::Error::custom)).collect()
    }
}
