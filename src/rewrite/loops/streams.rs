//! The streams of one module. Loops that do the same share one.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::memory::Record;
use super::notation;
use crate::api::{Stream, stream};
use crate::emit::Linkage;
use crate::error::{Error, Result};
use crate::machine::Arch;
use crate::options::Options;
use crate::readers::ir::Module;
use crate::shuffle::conversion::Conversion;
use crate::shuffle::mask::Layout;

/// A number follows. The streams are private to the module, so another may have the same names.
const NAMES: &str = "@hvx_shuffle.stream.";

/// What a function asks of its streams.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target<'a> {
    pub arch: Arch,
    pub len: usize,
    /// In quotes. Code in a section of its own may be unable to reach any other.
    pub section: Option<&'a str>,
}

pub struct Streams<'a> {
    options: &'a Options,
    first_number: usize,
    /// By the conversion and the target. `None` if it is past a limit, or the options leave none.
    made: IndexMap<(String, Target<'a>), Option<Stream>>,
    /// The names of those that are called, each with the type of its pointers.
    called: BTreeMap<String, &'static str>,
}

impl<'a> Streams<'a> {
    pub fn new(module: &Module, options: &'a Options) -> Self {
        let numbers = module.functions.iter().filter_map(|one| one.name.strip_prefix(NAMES));
        let last = numbers.filter_map(|digits| digits.parse::<u32>().ok()).max();
        let first_number = last.map_or(0, |last| last as usize + 1);
        Streams { options, first_number, made: IndexMap::new(), called: BTreeMap::new() }
    }

    /// With its name.
    pub fn of(&mut self, record: &Record, target: Target<'a>) -> Result<Option<(String, &Stream)>> {
        let entry = self.made.entry((notation::of(record), target));
        let number = entry.index();
        if let Entry::Vacant(entry) = entry {
            let options = self.options.clone().arch(target.arch).aligned(false).strided(false);
            let conversion =
                Conversion::parse(&entry.key().0, Layout::new().vector_bytes(target.len));
            match conversion.and_then(|conversion| stream(&conversion, &options)) {
                Err(fault @ Error::Internal(_)) => return Err(fault),
                made => entry.insert(made.ok()),
            };
        }
        Ok(self.made[number].as_ref().map(|stream| (self.name(number), stream)))
    }

    fn name(&self, number: usize) -> String {
        format!("{NAMES}{}", self.first_number + number)
    }

    pub fn define(&mut self, name: String, pointer: &'static str) {
        self.called.insert(name, pointer);
    }

    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.made.iter().enumerate().filter_map(|(number, ((_, target), stream))| {
            let (name, pointer) = self.called.get_key_value(&self.name(number))?;
            let section = &target.section.map_or(String::new(), |name| format!(" section {name}"));
            Some(stream.as_ref()?.file(name).definition(Linkage {
                is_private: true,
                pointer,
                section,
            }))
        })
    }
}
