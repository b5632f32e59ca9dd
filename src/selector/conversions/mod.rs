//! The planners for conversions: for one block, for one in two `stages`, and for blocks `between` two shuffles.

mod between;
mod stages;

use super::fields::Lowerings;
use super::formulas::Formulas;
use super::plan::Traffic;
use super::search::{LOOP_OBJECTIVES, Planner, Strategies};
use crate::effort::Effort;
use crate::machine::Machine;
use crate::machine::cost::Objective;
use crate::options::Options;
use crate::shuffle::conversion::Conversion;
pub use between::{Between, Shuffles};
pub use stages::Stages;

/// The planner for one block of `conversion`, whose plans are to suit `objectives`.
pub fn planner(
    conversion: &Conversion,
    objectives: &[Objective],
    options: &Options,
    machine: Machine,
) -> Box<dyn Planner> {
    match conversion.block() {
        Some(mask) => {
            Box::new(Strategies::new(&mask.wants(), objectives, machine, options.parallel))
        }
        None if conversion.applications.is_empty() => {
            Box::new(Lowerings::new(conversion, objectives, options, machine))
        }
        None => Box::new(Formulas::new(conversion, objectives, options, machine)),
    }
}

/// `conversion`, with a block of twice or four times the records if that is quicker. The fewest records that
/// fill the vectors of its arrays may leave most lanes of its numbers idle, or a part of the last cycle.
pub fn widened(conversion: &Conversion, options: &Options, machine: Machine) -> Conversion {
    /// A wider block is more code, and a longer last part. So it must gain a tenth.
    const GAIN: f64 = 1.1;
    const MOST_VECTORS: usize = 16;
    let pace = |conversion: &Conversion| {
        let (loads, stores) =
            (conversion.whole_bytes.inputs() as u32, conversion.whole_bytes.outputs() as u32);
        let plans = planner(conversion, &LOOP_OBJECTIVES[1..], options, machine)
            .plans(Effort::Fast)
            .into_iter();
        let cycles = plans
            .flat_map(|own| own.1)
            .map(|own| own.plan.pace(Traffic { loads, stores, aligns: 0 }))
            .min();
        cycles.map_or(f64::INFINITY, |cycles| f64::from(cycles) / conversion.block_records() as f64)
    };
    let is_worth_trying = |wider: &Conversion| {
        let vectors = wider.whole_bytes.inputs().max(wider.whole_bytes.outputs());
        wider.block_records() <= machine.len && vectors <= MOST_VECTORS
    };
    let can = conversion.may_widen
        && !conversion.applications.is_empty()
        && options.objective != Objective::Size;
    let mut wider = [2, 4]
        .into_iter()
        .filter(|_| can)
        .filter_map(|times| conversion.widened(times).ok())
        .filter(is_worth_trying)
        .peekable();
    let mut best = (conversion.clone(), wider.peek().map_or(0.0, |_| pace(conversion)));
    for wider in wider {
        let own = pace(&wider);
        if own * GAIN <= best.1 {
            best = (wider, own);
        }
    }
    best.0
}
