//! The keys of a batch line: those that are read, and those that look as if they should be.

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::lanes::PlainLane;

pub const KEYS: [&str; 6] = ["name", "hvx", "elem", "inputs", "mask", "arch"];

/// Other words for a key, which the likeness of their letters would not show.
const SYNONYMS: [(&str, &[&str]); 3] = [
    ("elem", &["type", "dtype", "width", "size"]),
    ("hvx", &["vector_bytes", "vector_length", "vlen"]),
    ("inputs", &["sources"]),
];

/// Options of the command that no line can set.
const OPTIONS: [&str; 5] = ["objective", "effort", "kernel", "emit", "zero"];

/// The text of each of [`KEYS`], in any letter case. Other keys are skipped, whatever their size.
#[derive(Default)]
pub struct Fields<'a> {
    pub values: [Option<&'a RawValue>; KEYS.len()],
    /// The lanes of a plain mask, whose text is then `null`.
    pub lanes: Option<Vec<PlainLane>>,
    expects_plain_lanes: bool,
    others: Vec<String>,
}

impl<'a> Fields<'a> {
    /// Nearly every mask is a list of plain lanes, which takes one pass over its text.
    pub fn read(text: &'a str, may_be_plain: bool) -> serde_json::Result<Self> {
        let read = |expects_plain_lanes| {
            let mut reader = serde_json::Deserializer::from_str(text);
            let fields =
                reader.deserialize_map(Fields { expects_plain_lanes, ..Fields::default() })?;
            reader.end().map(|()| fields)
        };
        read(may_be_plain).or_else(|_| read(false))
    }

    /// A message for each ignored key that was probably meant to have an effect.
    pub fn slips(&self) -> impl Iterator<Item = String> {
        self.others.iter().filter_map(|key| {
            let absent = KEYS.iter().zip(self.values).filter(|(_, value)| value.is_none());
            let meant = absent.map(|(known, _)| known).find(|known| resembles(key, known));
            let hint = match meant {
                Some(known) => format!("did you mean \"{known}\"?"),
                None if OPTIONS.contains(&key.as_str()) => format!("use --{key}"),
                None => return None,
            };
            Some(format!("the key {key:.40?} is ignored; {hint}"))
        })
    }
}

fn resembles(key: &str, known: &str) -> bool {
    let is_synonym =
        SYNONYMS.iter().any(|(own, synonyms)| *own == known && synonyms.contains(&key));
    is_synonym || key.contains(known) || key.len() < 16 && strsim::osa_distance(key, known) == 1
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let key = key.trim().to_ascii_lowercase();
            let value = if key == "mask" && self.expects_plain_lanes {
                self.lanes = Some(map.next_value()?);
                RawValue::NULL
            } else {
                map.next_value()?
            };
            let Some(at) = KEYS.iter().position(|&known| key == known) else {
                self.others.push(key);
                continue;
            };
            if self.values[at].replace(value).is_some() && key != "arch" {
                return Err(A::Error::custom(format_args!("\"{key}\" is given twice")));
            }
        }
        Ok(self)
    }
}
