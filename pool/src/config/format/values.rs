//! The values that keys take.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Overflow;
use crate::admission::{RateLimit, Shedding};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ min = ..., max = ... }")]
pub(super) struct Workers {
    pub min: usize,
    pub max: usize,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ tasks = ..., overflow = ... }")]
pub(super) struct Bound {
    tasks: usize,
    #[serde(deserialize_with = "overflow")]
    overflow: Overflow,
}

impl From<Bound> for (usize, Overflow) {
    fn from(bound: Bound) -> Self {
        (bound.tasks, bound.overflow)
    }
}

fn overflow<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Overflow, D::Error> {
    let word = String::deserialize(deserializer)?;
    match word.to_ascii_lowercase().as_str() {
        "block" => Ok(Overflow::Block),
        "reject" => Ok(Overflow::Reject),
        "caller_runs" => Ok(Overflow::CallerRuns),
        "drop_oldest" => Ok(Overflow::DropOldest),
        _ => Err(Error::invalid_value(
            Unexpected::Str(&word),
            &r#""block", "reject", "caller_runs" or "drop_oldest""#,
        )),
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ target = ..., interval = ... }")]
pub(super) struct SheddingTable {
    target: Time,
    interval: Time,
}

impl From<SheddingTable> for Shedding {
    fn from(table: SheddingTable) -> Self {
        Self::new(table.target.0, table.interval.0)
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ threshold = ..., share = ... }")]
pub(super) struct SlowTasks {
    pub threshold: Time,
    pub share: f64,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Rates")]
pub(super) struct Rate(RateLimit);

impl From<Rate> for RateLimit {
    fn from(rate: Rate) -> Self {
        rate.0
    }
}

/// Not an enum, which would let a second limit pass unnoticed.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with one of fixed_window, sliding_window, token_bucket, leaky_bucket"
)]
struct Rates {
    fixed_window: Option<Window>,
    sliding_window: Option<Window>,
    token_bucket: Option<TokenBucket>,
    leaky_bucket: Option<LeakyBucket>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ limit = ..., window = ... }")]
struct Window {
    limit: u64,
    window: Time,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ per_second = ..., burst = ... }")]
struct TokenBucket {
    per_second: f64,
    burst: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ per_second = ... }")]
struct LeakyBucket {
    per_second: f64,
}

impl TryFrom<Rates> for Rate {
    type Error = &'static str;

    fn try_from(rates: Rates) -> Result<Self, Self::Error> {
        let given = [
            (rates.fixed_window).map(|it| RateLimit::fixed_window(it.limit, it.window.0)),
            (rates.sliding_window).map(|it| RateLimit::sliding_window(it.limit, it.window.0)),
            (rates.token_bucket).map(|it| RateLimit::token_bucket(it.per_second, it.burst)),
            (rates.leaky_bucket).map(|it| RateLimit::leaky_bucket(it.per_second)),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(only), None) => Ok(Self(only)),
            _ => Err(
                "expected exactly one of fixed_window, sliding_window, token_bucket, leaky_bucket",
            ),
        }
    }
}

#[derive(Clone)]
pub(super) struct Time(pub Duration);

impl From<Time> for Duration {
    fn from(time: Time) -> Self {
        time.0
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = r#"expected a time with its unit, such as "10ms" or "2s""#;
        let text = String::deserialize(deserializer).map_err(|_| Error::custom(expected))?;
        // humantime reads it as months, though it looks like minutes or milliseconds.
        if text
            .split(|c: char| !c.is_alphabetic())
            .any(|unit| unit == "M")
        {
            return Err(Error::custom(
                "the unit `M` is ambiguous: write `m` for minutes, `ms` for milliseconds, or `months`",
            ));
        }
        let time = humantime::parse_duration(&text);
        time.map(Self)
            .map_err(|cause| Error::custom(format!("{expected}: {cause}")))
    }
}

/// A setting that `"none"` lifts.
#[derive(Clone)]
pub(super) struct OrNone<T>(pub Option<T>);

impl<T> OrNone<T> {
    pub(super) fn get<U: From<T>>(self) -> Option<U> {
        self.0.map(U::from)
    }
}

// An untagged enum would lose the place and the cause of a fault inside the value.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OrNone<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = deserializer.deserialize_any(OrNoneVisitor(PhantomData));
        value.map(Self)
    }
}

struct OrNoneVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OrNoneVisitor<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a setting, or "none""#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        let is_set = !text.eq_ignore_ascii_case("none");
        let value = is_set.then(|| T::deserialize(text.into_deserializer()));
        value.transpose()
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        T::deserialize(number.into_deserializer()).map(Some)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        T::deserialize(number.into_deserializer()).map(Some)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        T::deserialize(number.into_deserializer()).map(Some)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(Some)
    }
}
