//! The result of a rewrite, and its summary.

use std::fmt;

use itertools::Itertools;

use super::fold::Reason;

#[derive(Clone, Debug)]
pub struct FunctionReport {
    pub name: String,
    pub replaced: usize,
    pub ops: u32,
    pub left: Vec<Reason>,
}

/// A module after [`rewrite`](crate::rewrite()).
#[derive(Clone, Debug)]
pub struct Rewritten {
    pub(super) module: String,
    pub(super) reports: Vec<FunctionReport>,
}

impl Rewritten {
    /// The text of the module.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// How many shuffles were replaced, or folded into others that were.
    pub fn replaced(&self) -> usize {
        self.reports.iter().map(|report| report.replaced).sum()
    }

    /// How many shuffles stay as they were.
    pub fn left(&self) -> usize {
        self.reports.iter().map(|report| report.left.len()).sum()
    }

    /// For people: a line for each function that has shuffles, and one with the totals.
    pub fn summary(&self) -> String {
        let functions = self.reports.iter().map(|report| format!("{report}\n")).join("");
        format!("{functions}shuffles in all: replaced {}, left {}", self.replaced(), self.left())
    }
}

impl fmt::Display for FunctionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: replaced {}", self.name.replace(char::is_control, " "), self.replaced)?;
        if self.replaced > 0 {
            write!(f, " (ops {})", self.ops)?;
        }
        for (count, reason) in self.left.iter().sorted().dedup_with_count() {
            let why = match reason {
                Reason::NoHvx => "the function has no HVX",
                Reason::Elements => "no constant shuffle of 8- to 64-bit numbers",
                Reason::Short => "shorter than half a vector",
                Reason::TooLarge => "past the size limit",
                Reason::Splat => "a splat of a scalar",
                Reason::Constant => "a shuffle of constants",
                Reason::Unused => "unused",
                Reason::Free => "names whole vectors only",
            };
            write!(f, ", left {count} ({why})")?;
        }
        Ok(())
    }
}
