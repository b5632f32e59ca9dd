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
mod composer;
mod front;
mod selects;

use itertools::Itertools;

use super::budget::Composition;
use super::{Attempt, Budget, Outcome, Stop, Strategy, applies};
use crate::effort::Fuel;
use crate::machine::cost::{Cost, Objective};
use crate::selector::goal::Goal;
use crate::selector::route::{self};
use crate::shuffle::bytes::Byte;
use composer::{Allowance, Composer};

pub const STRATEGIES: &[Strategy] = &[Strategy::new("compose", run).spanning_parts()];

const MAX_SOURCES: usize = 4;
const MAX_OUTPUTS: usize = 3;

fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies(
        goal.sources <= MAX_SOURCES && goal.wants.len() <= MAX_OUTPUTS && attempt.request.depth < 2,
    )?;
    let is_perfect = goal.wants.len() > 1 && !goal.has_constants && goal.index_bits().is_some();
    let compositions = |budget: &Budget| match attempt.request.depth {
        1 if is_perfect => &[],
        1 => budget.nested_compositions,
        _ if is_perfect => budget.compositions_after_perfect,
        _ => budget.compositions,
    };
    attempt.ran_out_of(compositions);
    let order = |cost: Cost| match attempt.context.objective {
        Objective::Throughput => (cost.cycles, cost.ops),
        _ => (cost.ops, cost.cycles),
    };
    let (mut best, mut stop) = (attempt.bar.best, Stop::CannotWin);
    for &composition in compositions(attempt.budget()) {
        // Each find tightens the allowance, until nothing better is found.
        while let Some(allowance) = allowance(attempt, composition, best) {
            stop = Stop::OutOfBudget;
            match offer(attempt, allowance, composition.steps) {
                Ok(found) if best.is_none_or(|best| order(found) < order(best)) => {
                    best = Some(found)
                }
                _ => break,
            }
        }
    }
    Err(if compositions(attempt.budget()).is_empty() { Stop::OutOfBudget } else { stop })
}

/// What a sequence may use to be shorter than `best`, or else to take fewer cycles.
fn allowance(
    attempt: &Attempt,
    Composition { ops, reuses, .. }: Composition,
    best: Option<Cost>,
) -> Option<Allowance> {
    let length = u32::from(ops);
    (attempt.goal.lower_bound..=attempt.bar.max_ops).contains(&length).then_some(())?;
    let throughput = attempt.context.objective == Objective::Throughput;
    let is_worth_a_cycle = (ops, reuses) == (2, 0) || attempt.budget().composes_for_a_cycle;
    let most_cycles = match best {
        Some(best) if length < best.ops && throughput => best.cycles,
        Some(best)
            if length >= best.ops && (throughput || length == best.ops && is_worth_a_cycle) =>
        {
            best.cycles.saturating_sub(1)
        }
        Some(best) if length >= best.ops => 0,
        _ => length,
    };
    let units = Some(most_cycles.min(length) as u8).filter(|&units| units > 0)?;
    // Two outputs of one instruction are no reuse to be sparing with.
    Some(Allowance {
        ops,
        permutes: units,
        shifts: units,
        element: if attempt.budget().composes_within_elements {
            1
        } else {
            widest_element(attempt.goal)
        },
        reuses: reuses + u8::from(attempt.goal.wants.len() > 1),
    })
}

/// Holes can make elements seem wider than the instructions that made them.
fn widest_element(goal: &Goal) -> u8 {
    let has_holes = goal.wants.iter().any(|want| want[..goal.len].contains(&Byte::ANY));
    if has_holes { 1 } else { route::widest_element(&goal.wants, goal.len) as u8 }
}

fn offer(attempt: &Attempt, allowance: Allowance, steps: u32) -> Outcome<Cost> {
    let shards = if allowance.ops > 2 { attempt.budget().composition_shards } else { 1 };
    // Words leave only a quarter of the instructions to try.
    let steps = if allowance.element >= 4 { steps / 2 } else { steps };
    // Three outputs are seldom so few instructions, and each step with them is slow.
    let steps = steps / shards as u32 / if attempt.goal.wants.len() > 2 { 4 } else { 1 };
    let (wants, inputs, machine) =
        (attempt.goal.wants.iter().collect_vec(), attempt.inputs, attempt.context.machine);
    let search = |&shard: &usize, fuel: &mut Fuel| {
        let mut composer = Composer::new(machine, inputs, fuel, (shard, shards), allowance.ops);
        let (outputs, _) = composer.solve(&wants, allowance)?;
        Some((composer.stack, outputs.to_vec()))
    };
    let (stack, outputs) =
        attempt.first_success(&(0..shards).collect_vec(), |_, _| steps, search)?;
    let mut draft = attempt.draft(0)?;
    draft.stack = stack;
    draft.offer_priced(outputs)
}
