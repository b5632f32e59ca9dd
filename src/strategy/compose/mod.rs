//! A bounded search for short sequences over the whole instruction table. It peels an instruction
//! off the back (which says what its operands must hold) or off the front (which says where the
//! wanted bytes now are), and solves the rest with one instruction fewer.
//!
//! ```text
//! a1 0 a2 0 a3 0 b0 0   =   lo(vunpack(a1 a2 a3 b0 _ _ _ _))   =   lo(vunpack(valign(b, a, #1)))
//! ```
//!
//! It deepens one instruction at a time. At each depth it tries trees first, which a count of
//! sources prunes well, and then sequences that use a value twice.

mod back;
mod front;
mod search;
mod selects;

use crate::stack::{Cost, Objective, OpRef, ResultStack};
use crate::strategy::planner::perfect;
use crate::strategy::{Attempt, Effort};
use search::{Allowance, Search};

const MAX_SOURCES: usize = 4;
const MAX_OUTPUTS: usize = 3;

/// A long search is cut into this many shares of the first choice, whatever the number of threads.
const SHARDS: usize = 16;

/// Instructions, how often a value may be used twice, and steps: about one for each peel.
type Round = (u8, u8, u32);

pub fn run(attempt: &Attempt) -> Option<()> {
    let (goal, limits) = (attempt.goal, attempt.limits);
    (goal.sources <= MAX_SOURCES && goal.wants.len() <= MAX_OUTPUTS).then_some(())?;
    let rounds: &[Round] = match (limits.effort, limits.depth) {
        (Effort::Default, 1) => &[(2, 0, 300)],
        // Index-bit permutations have had a search of their own.
        (Effort::Default, 0)
            if goal.wants.len() > 1 && !goal.has_zeros && perfect::applies(goal) =>
        {
            &[(2, 0, 500), (3, 0, 500)]
        }
        (Effort::Default, 0) => &[(2, 0, 2_000), (2, 1, 2_000), (3, 0, 3_000)],
        (Effort::Max, 0) => {
            &[(2, 1, 50_000), (3, 0, 200_000), (3, 1, 1_600_000), (3, 2, 800_000), (4, 0, 400_000)]
        }
        _ => &[],
    };
    let order = |cost: Cost| match limits.objective {
        Objective::Throughput => (cost.cycles, cost.ops),
        _ => (cost.ops, cost.cycles),
    };
    let mut best = limits.best;
    for &round in rounds {
        // Each find tightens the allowance, until nothing better is found.
        while let Some(found) = improve(attempt, round, best)
            .filter(|&found| best.is_none_or(|best| order(found) < order(best)))
        {
            best = Some(found);
        }
    }
    Some(())
}

/// Offers a sequence that is shorter than `best`, or else takes fewer cycles; and returns its cost.
fn improve(attempt: &Attempt, (ops, reuses, steps): Round, best: Option<Cost>) -> Option<Cost> {
    let (limits, length) = (attempt.limits, u32::from(ops));
    (limits.lower_bound..=limits.max_ops).contains(&length).then_some(())?;
    let throughput = limits.objective == Objective::Throughput;
    // Saving a cycle is worth only the quick round, unless cycles are the objective.
    let is_worth_a_cycle = (ops, reuses) == (2, 0) || limits.effort == Effort::Max;
    let most_cycles = match best {
        None => length,
        Some(best) if length < best.ops => {
            if throughput {
                best.cycles
            } else {
                length
            }
        }
        Some(best) if throughput || length == best.ops && is_worth_a_cycle => {
            best.cycles.saturating_sub(1)
        }
        Some(_) => 0,
    };
    let units = Some(most_cycles.min(length) as u8).filter(|&units| units > 0)?;
    // Two outputs of one instruction are no reuse to be sparing with.
    let reuses = reuses + u8::from(attempt.goal.wants.len() > 1);
    let (stack, outputs) =
        search(attempt, Allowance { ops, permutes: units, shifts: units, reuses }, steps)?;
    let mut draft = attempt.draft(0)?;
    draft.stack = stack;
    draft.offer_priced(outputs)
}

fn search(
    attempt: &Attempt,
    allowance: Allowance,
    steps: u32,
) -> Option<(ResultStack, Vec<OpRef>)> {
    let shards = if attempt.limits.effort == Effort::Max && allowance.ops > 2 { SHARDS } else { 1 };
    // Three outputs are seldom so few instructions, and each step with them is slow.
    let steps = if attempt.goal.wants.len() > 2 { steps / 4 } else { steps };
    let (goal, inputs, machine) = (attempt.goal, attempt.inputs, attempt.limits.machine);
    let search = |&shard: &usize| {
        let mut search =
            Search::new(machine, inputs, steps / shards as u32, (shard, shards), allowance.ops);
        let (outputs, _) = search.solve(&goal.wants.iter().collect::<Vec<_>>(), allowance)?;
        Some((search.stack, outputs.to_vec()))
    };
    attempt.limits.first_success(&(0..shards).collect::<Vec<_>>(), search)
}
