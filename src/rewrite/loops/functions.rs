//! The functions that the lifted nests of one module call. Equal jobs share one.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::convention;
use crate::emit::{File, Linkage};
use crate::error::{Error, Result};
use crate::machine::Arch;
use crate::options::Options;
use crate::planner::{self, Function};
use crate::readers::ir::Module;
use crate::shuffle::job::Job;

/// A number follows. The functions are private to the module, so another may have the same names.
const NAMES: &str = "@hvx_shuffle.stream.";

/// What a caller asks of its functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target<'a> {
    pub arch: Arch,
    pub len: usize,
    /// In quotes. Code in a section of its own may be unable to reach any other.
    pub section: Option<&'a str>,
}

pub struct Functions<'a> {
    options: &'a Options,
    first_number: usize,
    wanted: Vec<(Job, Target<'a>)>,
    /// For the first of those. `None` if the options leave none.
    made: Vec<Option<Function>>,
    /// The numbers of those that are called, each with the type of its pointers.
    called: BTreeMap<usize, &'static str>,
}

impl<'a> Functions<'a> {
    pub fn new(module: &Module, options: &'a Options) -> Self {
        let numbers = module.functions.iter().filter_map(|one| one.name.strip_prefix(NAMES));
        let last = numbers.filter_map(|digits| digits.parse::<u32>().ok()).max();
        let first_number = last.map_or(0, |last| last as usize + 1);
        Functions {
            options,
            first_number,
            wanted: Vec::new(),
            made: Vec::new(),
            called: BTreeMap::new(),
        }
    }

    /// The number of the function for `job`.
    pub fn want(&mut self, job: &Job, target: Target<'a>) -> usize {
        self.wanted.iter().position(|own| own.1 == target && own.0 == *job).unwrap_or_else(|| {
            self.wanted.push((job.clone(), target));
            self.wanted.len() - 1
        })
    }

    /// `None` until it has been [made](Self::make).
    pub fn get(&self, number: usize) -> Option<&Option<Function>> {
        self.made.get(number)
    }

    /// All that have been wanted since the last time, side by side.
    pub fn make(&mut self) -> Result<()> {
        let make = |(job, target): &(Job, Target)| match planner::function(
            job.clone(),
            &self.options.clone().arch(target.arch),
        ) {
            Err(fault @ Error::Internal(_)) => Err(fault.about(&*job.conversion)),
            made => Ok(made.ok()),
        };
        let new = &self.wanted[self.made.len()..];
        let new: Vec<_> = match self.options.parallel {
            true => new.par_iter().with_max_len(1).map(make).collect(),
            false => new.iter().map(make).collect(),
        };
        self.made.extend(new.into_iter().collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// It returns the name.
    pub fn call(&mut self, number: usize, pointer: &'static str) -> String {
        self.called.insert(number, pointer);
        self.name(number)
    }

    fn name(&self, number: usize) -> String {
        format!("{NAMES}{}", self.first_number + number)
    }

    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.called.iter().map(|(&number, &pointer)| {
            let (name, function) =
                (&self.name(number), self.made[number].as_ref().expect("it is called"));
            let section = &self.wanted[number]
                .1
                .section
                .map_or(String::new(), |name| format!(" section {name}"));
            let purpose = function.job.conversion.to_string();
            let file =
                File { name, function, block: None, purpose, lines: Vec::new(), command: "" };
            file.definition(Linkage {
                is_private: true,
                pointer,
                section,
                callers_stack_bytes: convention::STACK_BYTES,
            })
        })
    }
}
