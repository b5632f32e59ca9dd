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

use crate::stack::{Objective, OpRef, ResultStack};
use crate::strategy::{Attempt, Effort};
use search::{Allowance, Search};

const MAX_SOURCES: usize = 4;
const MAX_OUTPUTS: usize = 3;

/// A long search is cut into this many shares of the first choice, whatever the number of threads.
const SHARDS: usize = 16;

pub fn run(attempt: &Attempt) -> Option<()> {
    let (goal, limits) = (attempt.goal, attempt.limits);
    if goal.sources > MAX_SOURCES || goal.wants.len() > MAX_OUTPUTS || limits.depth > 1 {
        return None;
    }
    // `(ops, values used twice, steps)`. A step is about one peeled instruction.
    let rounds: &[(u8, u8, u32)] = match (limits.effort, limits.depth) {
        (Effort::Default, 1) => &[(2, 0, 300)],
        (Effort::Default, _) => &[(2, 0, 2_000), (2, 1, 2_000), (3, 0, 3_000)],
        (Effort::Max, _) => {
            &[(2, 1, 50_000), (3, 0, 200_000), (3, 1, 1_600_000), (3, 2, 800_000), (4, 0, 400_000)]
        }
        _ => &[],
    };
    let (mut ops, mut cycles) =
        limits.best.map_or((u32::MAX, u32::MAX), |best| (best.ops, best.cycles));
    let throughput = limits.objective == Objective::Throughput;
    for &(depth, reuses, steps) in rounds {
        // Shorter, or else as long but with fewer cycles. For throughput, longer will do too.
        while (limits.lower_bound..=limits.max_ops).contains(&depth.into())
            && (u32::from(depth) <= ops || throughput)
        {
            let shorter = u32::from(depth) < ops;
            // Saving a cycle is worth the quick rounds only, unless cycles are the objective.
            let quick = (depth, reuses) == (2, 0) || limits.effort == Effort::Max;
            if !shorter && (cycles == 1 || !quick && !throughput) {
                break;
            }
            let most_cycles = match (shorter, throughput) {
                (true, false) => depth,
                (true, true) => cycles.min(depth.into()) as u8,
                (false, _) => (cycles - 1).min(depth.into()) as u8,
            };
            // Two outputs of one instruction are no reuse to be sparing with.
            let reuses = reuses + u8::from(goal.wants.len() > 1);
            let allowance =
                Allowance { ops: depth, permutes: most_cycles, shifts: most_cycles, reuses };
            let Some((stack, outputs)) = search(attempt, allowance, steps) else { break };
            let mut draft = attempt.draft(0)?;
            draft.stack = stack;
            let Some(found) = draft.offer_priced(outputs) else { break };
            let before = (ops, cycles);
            (ops, cycles) = (found.ops, found.cycles);
            if if throughput {
                (cycles, ops) >= (before.1, before.0)
            } else {
                (ops, cycles) >= before
            } {
                (ops, cycles) = before;
                break;
            }
        }
    }
    Some(())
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
