//! Chooses among the selector's plans by the loops that they give.

use itertools::Itertools;

use super::Access;
use super::pipeline::{self, Pipeline};
use crate::backend::codegen;
use crate::error::{Error, Result};
use crate::machine::cost::Objective;
use crate::machine::{Class, Convention, Machine};
use crate::selector::fields;
use crate::selector::goal::Numbering;
use crate::selector::plan::Plan;
use crate::selector::search::{self, Candidate, Contenders, Options, Selection, Shuffler};
use crate::selector::sequence::{self, Forms, Order, Sequence};
use crate::shuffle::conversion::Conversion;

/// So many plans are looked at closely, and fewer are scheduled.
const SHORTLIST: usize = 6;
const FINALISTS: usize = 3;

/// A loop is missing if no plan fits the registers.
pub struct Choice {
    /// The plan of the aligned loop.
    pub block: Selection,
    pub aligned: Option<Pipeline>,
    pub unaligned: Option<Pipeline>,
}

pub fn choose(conversion: &Conversion, options: &Options, machine: Machine) -> Result<Choice> {
    let Contenders { candidates, numbering, lower_bound } = match conversion.block() {
        Some(mask) => Shuffler::new(options, machine).contenders(&mask.wants(), options.effort),
        None => fields::contenders(conversion, options, machine),
    };
    let quickest = |access| quickest(&candidates, &numbering, conversion, access, options);
    let aligned = quickest(Access::Aligned);
    let unaligned = if options.aligned { None } else { quickest(Access::Unaligned) };

    let (strategy, sequence) = match &aligned {
        Some((strategy, pipeline)) => (*strategy, pipeline.sequence.clone()),
        None => {
            let fewest =
                candidates.iter().min_by_key(|one| Objective::Loop.rank(&one.plan.estimate));
            let Candidate { strategy, plan } = fewest.ok_or(Error::NoSequence)?;
            (*strategy, sequence_of(plan, &numbering, conversion, Forms::Computed))
        }
    };
    let function =
        codegen::generate(&sequence, Convention::Kernel, &machine).ok_or(Error::NoSequence)?;
    let block = Selection { strategy, sequence, function, lower_bound };
    match conversion.block() {
        Some(mask) => search::verify(&block, &mask.wants(), &machine)?,
        None => search::verify(&block, &conversion.wants(), &machine)?,
    }
    Ok(Choice {
        block,
        aligned: aligned.map(|best| best.1),
        unaligned: unaligned.map(|best| best.1),
    })
}

fn sequence_of(
    plan: &Plan,
    numbering: &Numbering,
    conversion: &Conversion,
    forms: Forms,
) -> Sequence {
    sequence::materialize(
        &plan.graph,
        numbering,
        conversion.whole_bytes.inputs(),
        Order::Frugal,
        forms,
    )
}

/// The loop with the fewest cycles, and the strategy of its plan.
fn quickest(
    candidates: &[Candidate],
    numbering: &Numbering,
    conversion: &Conversion,
    access: Access,
    options: &Options,
) -> Option<(&'static str, Pipeline)> {
    let vectors = conversion.vectors().iter().sum::<usize>() as u32;
    let aligns = if access == Access::Unaligned { vectors } else { 0 };
    let guess = |candidate: &&Candidate| {
        let (mut units, estimate) = (candidate.plan.units, candidate.plan.estimate);
        (0..aligns).for_each(|_| units += Class::Permute);
        (
            units.cycles(estimate.ops + vectors + aligns),
            estimate.ops,
            estimate.nonresident_constants,
            estimate.setup,
        )
    };
    let shortlist = candidates
        .iter()
        .sorted_by_key(guess)
        .dedup_by(|a, b| a.plan.costs_as(&b.plan))
        .take(SHORTLIST);
    // Splats cannot be loaded again, so if they are too many for the registers they become tables.
    let bounded = shortlist.filter_map(|Candidate { strategy, plan }| {
        [Forms::Computed, Forms::Loaded].into_iter().find_map(|forms| {
            let sequence = sequence_of(plan, numbering, conversion, forms);
            Some((pipeline::fewest_cycles(&sequence, conversion, access)?, *strategy, sequence))
        })
    });
    let mut best: Option<(&'static str, Pipeline)> = None;
    for (fewest, strategy, sequence) in bounded.sorted_by_key(|finalist| finalist.0).take(FINALISTS)
    {
        let to_beat = best.as_ref().map_or(u32::MAX, |(_, best)| best.pace.cycles);
        if let Some(found) =
            Pipeline::find(sequence, conversion, access, fewest..to_beat, options.effort)
        {
            best = Some((strategy, found));
        }
    }
    best
}
