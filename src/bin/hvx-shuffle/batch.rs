//! The batch format: one JSON object a line.

use hvx_shuffle::{Lane, Mask, Module};
use itertools::Itertools;
use rayon::prelude::*;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::args::{self, Flags};
use crate::files::MASK_LIMIT_MIB;
use crate::{Outcome, catalogue};

/// Output vectors in one batch, which bounds its memory.
const MAX_VECTORS: usize = 65_536;
const MAX_LINES: usize = 65_536;

pub struct Request {
    pub line: usize,
    pub name: String,
    pub mask: Mask,
}

const KEYS: [&str; 5] = ["name", "hvx", "elem", "inputs", "mask"];

/// The text of each of [`KEYS`], in any letter case. Other keys are skipped, whatever their size.
#[derive(Default)]
struct Fields<'a>([Option<&'a RawValue>; KEYS.len()]);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields::default())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            let Some(at) = KEYS.iter().position(|known| key.trim().eq_ignore_ascii_case(known))
            else {
                continue;
            };
            if self.0[at].replace(value).is_some() {
                return Err(A::Error::custom(format_args!("\"{}\" is given twice", KEYS[at])));
            }
        }
        Ok(self)
    }
}

fn value(key: &str, text: Option<&RawValue>) -> Outcome<Option<Value>> {
    let text = text.map_or("null", RawValue::get);
    if text.len() as u64 > MASK_LIMIT_MIB << 20 {
        return Err(format!("\"{key}\" is past the limit of {MASK_LIMIT_MIB} MiB").into());
    }
    serde_json::from_str(text).map_err(|error| format!("in \"{key}\": {error}").into())
}

/// Every request of a batch, or a message that names every bad line.
pub fn read(text: &str, flags: &Flags) -> Outcome<Vec<Request>> {
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let lines = lines.map(|(text, number)| {
        (text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a}".contains(c)), number)
    });
    let lines = lines.filter(|(text, _)| {
        !text.is_empty() && !["#", "//", "```"].iter().any(|comment| text.starts_with(comment))
    });
    let lines = lines.take(MAX_LINES + 1).collect_vec();
    if lines.is_empty() {
        return Err("the batch is empty; each line is a JSON object with a \"mask\"".into());
    }
    if matches!(lines[0].0, "{" | "[") || lines[0].0.starts_with("[{") {
        return Err("this is one JSON document, and a batch has one object a line; `jq -c '.[]'` converts an array, and `jq -c .` an object".into());
    }
    if lines.len() > MAX_LINES {
        return Err(format!("the batch is past the limit of {MAX_LINES} masks; split it").into());
    }

    let (mut requests, mut faults, mut vectors) = (Vec::new(), Vec::new(), 0);
    // A share at a time, so that formulas cannot fill the memory before the limit is seen.
    for share in lines.chunks(256) {
        let parse = |&(text, line): &(&str, usize)| {
            request(text, line, flags).map_err(|fault| (line, fault.to_string()))
        };
        let parsed = map_in_order(share, flags, |_| 1, parse);
        for result in parsed {
            match result {
                Ok(request) => {
                    vectors += request.mask.outputs();
                    requests.push(request);
                }
                Err(fault) => faults.push(fault),
            }
        }
        if vectors > MAX_VECTORS {
            return Err(format!(
                "the batch is past the limit of {MAX_VECTORS} output vectors; split it"
            )
            .into());
        }
    }
    let verdicts = Module::check_names(requests.iter().map(|request| request.name.as_str()));
    for (request, verdict) in requests.iter().zip(verdicts) {
        let verdict = verdict.and_then(|()| flags.options().check(&request.mask));
        faults.extend(verdict.err().map(|fault| (request.line, fault.to_string())));
    }
    faults.sort();
    match faults.len() {
        0 => Ok(requests),
        1 => Err(format!("line {}: {}", faults[0].0, faults[0].1).into()),
        count => Err(format!(
            "{count} bad lines{}",
            faults.iter().map(|(line, fault)| format!("\n  line {line}: {fault}")).join("")
        )
        .into()),
    }
}

/// Maps `items`, on several threads if their `work`, in vectors, repays starting them.
pub fn map_in_order<T: Sync, R: Send>(
    items: &[T],
    flags: &Flags,
    work: impl Fn(&T) -> usize,
    map: impl Fn(&T) -> R + Sync + Send,
) -> Vec<R> {
    if flags.jobs == Some(1) || items.iter().map(work).sum::<usize>() <= 128 {
        items.iter().map(map).collect()
    } else {
        items.par_iter().with_max_len(1).map(map).collect()
    }
}

fn request(text: &str, line: usize, flags: &Flags) -> Outcome<Request> {
    let Fields([name, hvx, elem, inputs, mask]) = serde_json::from_str(text.trim_end_matches(',')).map_err(|error| {
        let reason = error.to_string().replace(" line 1 column", " column");
        format!("{reason}; each line must be one whole JSON object, such as {{\"mask\": [0, 2, -1, \"z\"]}}")
    })?;
    let size =
        |key: &str, text, parse: fn(&str) -> Result<usize, String>| -> Outcome<Option<usize>> {
            let parse = |value| {
                parse(&plain(&value))
                    .map_err(|allowed| format!("\"{key}\" is {}; {allowed}", short(&value)))
            };
            Ok(value(key, text)?.map(parse).transpose()?)
        };
    let hvx = size("hvx", hvx, args::vector_bytes)?.or(flags.hvx);
    let elem = size("elem", elem, args::element_bytes)?.or(flags.elem);
    let inputs = size("inputs", inputs, args::number_up_to::<256>)?.or(flags.inputs);
    let layout = args::layout(hvx, elem, inputs);

    let mask = match &value("mask", mask)? {
        Some(Value::Array(lanes)) => lanes
            .iter()
            .enumerate()
            .map(lane)
            .process_results(|lanes| Mask::new(lanes, layout))??,
        Some(Value::String(text)) => match catalogue::name_in(text) {
            Some(name) => catalogue::mask(name, hvx, elem, inputs)?.1,
            None => Mask::parse(text, layout).map_err(|error| format!("in \"mask\": {error}"))?,
        },
        Some(other) => {
            return Err(format!(
                "\"mask\" is {}; it must be a list of lanes or a string",
                short(other)
            )
            .into());
        }
        None => return Err("\"mask\" is missing".into()),
    };
    let name = match &value("name", name)? {
        Some(name) => plain(name).trim().into(),
        None => format!("{}_{line}", flags.name.as_deref().unwrap_or("shuffle")),
    };
    Ok(Request { line, name, mask })
}

fn lane((at, value): (usize, &Value)) -> Outcome<Lane> {
    let found = match (value.as_i64(), value) {
        (Some(-1), _) | (_, Value::Null) => Some(Lane::Any),
        (Some(index), _) => usize::try_from(index).ok().map(Lane::Index),
        (_, Value::String(word)) if word == "z" => Some(Lane::Zero),
        // Any other spelling of one lane is the mask reader's to judge.
        (_, Value::String(_) | Value::Number(_)) => {
            Mask::parse(&plain(value), args::layout(None, None, None))
                .ok()
                .and_then(|mask| mask.lanes().exactly_one().ok())
        }
        _ => None,
    };
    found.ok_or_else(|| {
        format!(
            "lane {at} is {}; a lane is an index from 0, -1 (don't care) or \"z\" (zero)",
            short(value)
        )
        .into()
    })
}

/// A string without its quotes, or a number without a needless `.0`.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string().trim_end_matches(".0").into(), str::to_owned)
}

fn short(value: &Value) -> String {
    value.to_string().chars().take(40).collect()
}
