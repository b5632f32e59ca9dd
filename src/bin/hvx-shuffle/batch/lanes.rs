//! A mask as a JSON list of lanes.

use hvx_shuffle::{Error, Lane, Layout, Mask};
use itertools::Itertools;
use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde_json::Value;

use super::line::{plain, short};
use crate::Outcome;

/// `zero` is the number that stands for zero, if any does.
pub fn mask(list: &str, layout: Layout, zero: Option<i64>) -> Outcome<Mask> {
    let values: Vec<Value> =
        serde_json::from_str(list).map_err(|error| format!("in \"mask\": {error}"))?;
    let lanes = values.iter().enumerate().map(|(at, value)| lane(at, value, layout, zero));
    Ok(lanes.process_results(|lanes| Mask::new(lanes, layout))??)
}

/// An index, -1 or `"z"`.
#[derive(Clone, Copy)]
pub enum PlainLane {
    Index(u16),
    Any,
    Zero,
}

impl From<PlainLane> for Lane {
    fn from(lane: PlainLane) -> Lane {
        match lane {
            PlainLane::Index(index) => Lane::Index(index.into()),
            PlainLane::Any => Lane::Any,
            PlainLane::Zero => Lane::Zero,
        }
    }
}

impl<'de> Deserialize<'de> for PlainLane {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PlainLane::Any)
    }
}

impl Visitor<'_> for PlainLane {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a lane")
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<Self, E> {
        index.try_into().map(PlainLane::Index).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, index: i64) -> Result<Self, E> {
        (index == -1).then_some(PlainLane::Any).ok_or_else(|| E::custom(index))
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        (word == "z").then_some(PlainLane::Zero).ok_or_else(|| E::custom(word))
    }
}

fn lane(at: usize, value: &Value, layout: Layout, zero: Option<i64>) -> Outcome<Lane> {
    let found = match (value.as_i64(), value) {
        (index @ Some(_), _) if index == zero => Some(Lane::Zero),
        (Some(-1), _) | (_, Value::Null) => Some(Lane::Any),
        (Some(index), _) => usize::try_from(index).ok().map(Lane::Index),
        (_, Value::String(word)) if word == "z" => Some(Lane::Zero),
        // Any other spelling of one lane is the mask reader's to judge.
        (_, Value::String(_) | Value::Number(_)) => match Mask::parse(&plain(value), layout) {
            Err(Error::Syntax { message, .. }) if message.contains(';') => {
                return Err(message
                    .replacen("lane 0", &format!("lane {at}"), 1)
                    .replace('`', "")
                    .into());
            }
            parsed => parsed.ok().and_then(|mask| mask.lanes().exactly_one().ok()),
        },
        _ => None,
    };
    let allowed = "a lane is an index from 0, -1 (don't care), \"z\" (zero) or \"fill(N)\"";
    found.ok_or_else(|| format!("lane {at} is {}; {allowed}", short(value)).into())
}
