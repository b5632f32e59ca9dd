//! A mask as a JSON list of lanes.

use hvx_shuffle::{Error, Lane, Layout, Mask};
use itertools::Itertools;
use serde_json::Value;

use super::line::{plain, short};
use crate::Outcome;

/// `zero` is the number that stands for zero, if any does.
pub fn mask(list: &str, layout: Layout, zero: Option<i64>) -> Outcome<Mask> {
    if let Some(lanes) = plain_lanes(list).filter(|_| zero.is_none()) {
        return Ok(Mask::new(lanes, layout)?);
    }
    let values: Vec<Value> =
        serde_json::from_str(list).map_err(|error| format!("in \"mask\": {error}"))?;
    let lanes = values.iter().enumerate().map(|(at, value)| lane(at, value, layout, zero));
    Ok(lanes.process_results(|lanes| Mask::new(lanes, layout))??)
}

/// Nearly every list has only these lanes, and building JSON values would take a fifth of a run.
fn plain_lanes(list: &str) -> Option<Vec<Lane>> {
    let cells = list.strip_prefix('[')?.strip_suffix(']')?.as_bytes().split(|&byte| byte == b',');
    let append = |index: usize, digit: &u8| {
        digit.is_ascii_digit().then(|| 10 * index + usize::from(digit - b'0'))
    };
    let lane = |cell: &[u8]| match cell.trim_ascii() {
        b"-1" => Some(Lane::Any),
        b"\"z\"" => Some(Lane::Zero),
        digits if (1..=5).contains(&digits.len()) => {
            digits.iter().try_fold(0, append).map(Lane::Index)
        }
        _ => None,
    };
    let mut lanes = Vec::with_capacity(list.len() / 2);
    for cell in cells {
        lanes.push(lane(cell)?);
    }
    Some(lanes)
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
