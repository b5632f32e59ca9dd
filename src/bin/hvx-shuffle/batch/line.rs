//! One line of a batch.

use hvx_shuffle::internals::{Shuffle, catalogue, parse};
use hvx_shuffle::{Arch, Mask};
use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;

use super::keys::Fields;
use super::lanes;
use crate::Outcome;
use crate::args::Flags;
use crate::files::MASK_LIMIT_MIB;

pub struct Request {
    pub line: usize,
    pub name: String,
    pub is_named: bool,
    pub shuffle: Shuffle,
    pub warnings: Vec<String>,
}

fn within_limit<'a>(key: &str, text: Option<&'a RawValue>) -> Outcome<&'a str> {
    let text = text.map_or("null", RawValue::get);
    if text.len() as u64 > MASK_LIMIT_MIB << 20 {
        return Err(format!("\"{key}\" is past the limit of {MASK_LIMIT_MIB} MiB").into());
    }
    Ok(text)
}

fn value(key: &str, text: Option<&RawValue>) -> Outcome<Option<Value>> {
    serde_json::from_str(within_limit(key, text)?)
        .map_err(|error| format!("in \"{key}\": {error}").into())
}

pub fn request(text: &str, line: usize, flags: &Flags) -> Outcome<Request> {
    let may_be_plain = flags.settings.zero().is_none() && text.len() as u64 <= MASK_LIMIT_MIB << 20;
    let fields = Fields::read(text.trim_end_matches(','), may_be_plain).map_err(|error| {
        let reason = error.to_string().replace(" line 1 column", " column");
        format!("{reason}; each line must be one whole JSON object, such as {{\"mask\": [0, 2, -1, \"z\"]}}")
    })?;
    let ([name, hvx, elem, inputs, mask, arch], mut warnings) =
        (fields.values, fields.slips().collect_vec());
    let mut settings = flags.settings.clone();
    for (key, text) in [("hvx", hvx), ("elem", elem), ("inputs", inputs)] {
        if let Some(value) = value(key, text)? {
            settings = settings
                .with(key, &plain(&value))
                .map_err(|allowed| format!("\"{key}\" is {}; {allowed}", short(&value)))?;
        }
    }
    let layout = settings.layout;

    let is_list = mask.is_some_and(|mask| mask.get().starts_with('['));
    let shuffle = match (fields.lanes, &if is_list { None } else { value("mask", mask)? }) {
        (Some(lanes), _) => Shuffle::Mask(Mask::new(lanes, layout)?),
        _ if is_list => {
            Shuffle::Mask(lanes::mask(within_limit("mask", mask)?, layout, settings.zero())?)
        }
        (_, Some(Value::String(text))) => match catalogue::name_in(text) {
            Some(name) => catalogue::shuffle(name, layout)?.1,
            None => {
                let (shuffle, slips) =
                    parse(text, layout).map_err(|error| format!("in \"mask\": {error}"))?;
                warnings.extend(slips.iter().map(|slip| format!("in \"mask\": {slip}")));
                shuffle
            }
        },
        (_, Some(other)) => {
            return Err(format!(
                "\"mask\" is {}; it must be a list of lanes or a string",
                short(other)
            )
            .into());
        }
        (_, None) => return Err("\"mask\" is missing".into()),
    };
    if let Ok(Some(stated)) = value("arch", arch) {
        let used = flags.settings.options.arch_for(shuffle.whole_bytes()).ok();
        if let Some(used) = used.filter(|&used| plain(&stated).parse::<Arch>() != Ok(used)) {
            warnings.push(format!(
                "\"arch\" is {}, but {used} is used; only --arch sets it",
                short(&stated)
            ));
        }
    }
    let given = value("name", name)?.map(|name| plain(&name).trim().to_owned());
    let is_named = given.is_some();
    let name =
        given.unwrap_or_else(|| format!("{}_{line}", flags.name.as_deref().unwrap_or("shuffle")));
    Ok(Request { line, name, is_named, shuffle, warnings })
}

/// A string without its quotes, or a number without a needless `.0`.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string().trim_end_matches(".0").into(), str::to_owned)
}

pub fn short(value: &Value) -> String {
    value.to_string().chars().take(40).collect()
}
