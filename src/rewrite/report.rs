//! The result of a rewrite, and its summary.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::readers::ir::Function;
use crate::shuffle::conversion::Conversion;

/// Why a shuffle stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NoHvx,
    AnotherTarget,
    Skipped,
    Elements,
    Short,
    TooLarge,
    Splat,
    Scalars,
    Constant,
    Unused,
    Free,
    NoGain,
}

impl Reason {
    pub fn words(self) -> &'static str {
        match self {
            Reason::NoHvx => {
                "the function has no HVX; if it gets that from llc's options, say so with --hvx 128"
            }
            Reason::AnotherTarget => "the module's target has no HVX",
            Reason::Skipped => "the function is skipped",
            Reason::Elements => "no constant shuffle of 8- to 64-bit numbers",
            Reason::Short => "shorter than half a vector",
            Reason::TooLarge => "past the size limit",
            Reason::Splat => "a splat of a scalar",
            Reason::Scalars => "of vectors that are built from scalars",
            Reason::Constant => "a shuffle of constants",
            Reason::Unused => "unused",
            Reason::Free => "names whole vectors only",
            Reason::NoGain => "LLVM does it as cheaply",
        }
    }
}

/// What [`rewrite`](crate::rewrite()) did to one function. It displays as a line of the summary.
#[derive(Clone, Debug)]
pub struct FunctionReport {
    pub(super) name: String,
    pub(super) replaced: usize,
    pub(super) ops: u32,
    pub(super) left: Vec<Reason>,
    pub(super) lifted: Vec<Conversion>,
    /// How many loops the nest of each has, without those that are part of a record.
    pub(super) depths: Vec<usize>,
}

impl FunctionReport {
    pub(super) fn of(function: &Function) -> FunctionReport {
        let name = function.name[1..].into();
        FunctionReport {
            name,
            replaced: 0,
            ops: 0,
            left: Vec::new(),
            lifted: Vec::new(),
            depths: Vec::new(),
        }
    }

    /// As the module spells it, without the `@`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many shuffles were replaced, or folded into others that were. A chain of other
    /// instructions counts as one.
    pub fn replaced(&self) -> usize {
        self.replaced
    }

    /// The ops of the replacements.
    pub fn ops(&self) -> u32 {
        self.ops
    }

    /// For each shuffle that stays as it was, the reason. The words are for people, and may change.
    pub fn left(&self) -> impl ExactSizeIterator<Item = &str> {
        self.left.iter().map(|reason| reason.words())
    }

    /// The conversion of each loop, or nest of loops, that is now one call.
    pub fn lifted(&self) -> &[Conversion] {
        &self.lifted
    }
}

/// A loop that [`rewrite`](crate::rewrite()) has not lifted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeftLoop {
    /// The name of its function, without the `@`.
    pub function: String,
    /// Its file and its line, if the module has them.
    pub place: Option<(String, u32)>,
    /// What stopped it. The words are for people, and may change.
    pub reason: &'static str,
}

impl LeftLoop {
    pub(super) fn new(
        function: &Function,
        place: Option<(&str, u32)>,
        reason: &'static str,
    ) -> Self {
        LeftLoop {
            function: function.name[1..].into(),
            place: place.map(|(file, line)| (file.into(), line)),
            reason,
        }
    }
}

/// A module after [`rewrite`](crate::rewrite()).
#[derive(Clone, Debug)]
pub struct Rewritten {
    pub(super) module: String,
    pub(super) reports: Vec<FunctionReport>,
    pub(super) left_loops: Vec<LeftLoop>,
}

impl Rewritten {
    /// With the loops that were lifted in an `earlier` form of the module.
    #[doc(hidden)]
    pub fn after(mut self, earlier: &Rewritten) -> Rewritten {
        let mut lifted: IndexMap<&str, _> =
            earlier.reports.iter().map(|report| (report.name(), report)).collect();
        for report in &mut self.reports {
            if let Some(earlier) = lifted.shift_remove(report.name()) {
                (report.lifted, report.depths) = (earlier.lifted.clone(), earlier.depths.clone());
            }
        }
        self.reports.extend(lifted.into_values().cloned());
        Rewritten { left_loops: earlier.left_loops.clone(), ..self }
    }

    /// The text of the module.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// Each function that has shuffles or had some replaced, in order; then any other that had a loop lifted.
    pub fn functions(&self) -> &[FunctionReport] {
        &self.reports
    }

    /// How many shuffles were [replaced](FunctionReport::replaced).
    pub fn replaced(&self) -> usize {
        self.reports.iter().map(|report| report.replaced).sum()
    }

    /// How many shuffles stay as they were.
    pub fn left(&self) -> usize {
        self.reports.iter().map(|report| report.left.len()).sum()
    }

    /// How many loops were [lifted](FunctionReport::lifted).
    pub fn lifted(&self) -> usize {
        self.reports.iter().map(|report| report.lifted.len()).sum()
    }

    /// Each loop that is neither lifted nor within one that is.
    pub fn left_loops(&self) -> &[LeftLoop] {
        &self.left_loops
    }

    /// For people: a line for each of the [`functions`](Self::functions), and one with the totals.
    pub fn summary(&self) -> String {
        let functions = self.reports.iter().map(|report| format!("{report}\n")).join("");
        let loops = match self.lifted() {
            0 => String::new(),
            count => format!("; loops lifted {count}"),
        };
        format!(
            "{functions}shuffles in all: replaced {}, left {}{loops}",
            self.replaced(),
            self.left()
        )
    }
}

impl fmt::Display for FunctionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}: replaced {}", self.name.replace(char::is_control, " "), self.replaced)?;
        if self.replaced > 0 {
            write!(f, " (ops {})", self.ops)?;
        }
        let mut reasons = self.left.iter().sorted().dedup_with_count();
        reasons.try_for_each(|(count, reason)| write!(f, ", left {count} ({})", reason.words()))?;
        self.lifted.iter().zip(&self.depths).try_for_each(|(conversion, depth)| match depth {
            1 => write!(f, ", lifted `{conversion}`"),
            _ => write!(f, ", lifted `{conversion}` from {depth} loops"),
        })
    }
}
