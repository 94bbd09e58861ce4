//! The parts of etcd's replies that are used. The gateway leaves out fields that are zero or empty,
//! and writes 64-bit numbers as strings and bytes as Base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, de};

#[derive(Deserialize)]
pub(super) struct RangeResponse {
    pub header: Header,
    #[serde(default)]
    pub kvs: Vec<KeyValue>,
}

#[derive(Deserialize)]
pub(super) struct Header {
    #[serde(deserialize_with = "number")]
    pub revision: u64,
}

#[derive(Deserialize, PartialEq)]
pub(super) struct KeyValue {
    #[serde(deserialize_with = "number")]
    pub mod_revision: u64,
    #[serde(default, deserialize_with = "bytes")]
    pub value: Vec<u8>,
}

/// One line of a watch's stream.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum WatchLine {
    Result(WatchResponse),
    Error(Status),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct WatchResponse {
    pub events: Vec<Event>,
    pub canceled: bool,
    pub cancel_reason: String,
    /// The oldest revision that is left, if the watch asked for an older one.
    #[serde(deserialize_with = "number")]
    pub compact_revision: u64,
}

#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(default, rename = "type")]
    pub action: Action,
    pub kv: KeyValue,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Action {
    #[default]
    Put,
    Delete,
}

#[derive(Deserialize)]
pub(super) struct AuthenticateResponse {
    pub token: String,
}

#[derive(Deserialize)]
pub(super) struct Status {
    pub message: String,
}

fn number<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    String::deserialize(input)?
        .parse()
        .map_err(de::Error::custom)
}

fn bytes<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD
        .decode(String::deserialize(input)?)
        .map_err(de::Error::custom)
}
