//! Solves the chains of a function, and chooses those whose replacement promises a gain.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Definition};
use super::chains::{Chain, Chains, Fate};
use super::estimate::Work;
use super::instruction::{Instruction, Kind};
use super::pressure::{Pressure, is_aligned};
use crate::api::{Program, select_all};
use crate::error::{Error, Result};
use crate::machine::{Class, Machine, Type};
use crate::options::Options;
use crate::rewrite::report::Reason;
use crate::shuffle::mask::{Lane, Mask};

/// The predicates that a loop holds from one pass to the next.
#[derive(Clone, Default)]
struct Predicates {
    ours: FxHashSet<Vec<Lane>>,
    others: usize,
}

impl Predicates {
    fn beyond_the_registers(&self) -> usize {
        (self.ours.len() + self.others).saturating_sub(Machine::PREDICATE_REGISTERS)
    }

    fn with(&self, programs: &[Program]) -> Predicates {
        let mut more = self.clone();
        for program in programs.iter().filter(|program| program.cost().predicate_registers > 0) {
            let results = program.steps().zip(program.trace());
            more.ours.extend(
                results
                    .filter(|(step, _)| step.result_type() == Type::Predicate)
                    .map(|(_, lanes)| lanes),
            );
        }
        more
    }
}

/// For each chain that is to be replaced, a program for each of its groups.
pub fn programs(
    body: &Body,
    found: &Chains,
    options: &Options,
) -> Result<Vec<Option<Vec<Program>>>> {
    let instructions = |chain: &Chain| -> Vec<&Instruction> {
        chain
            .definitions
            .iter()
            .filter_map(|&at| body.definitions[at].instruction.as_ref())
            .collect()
    };
    // Each loop starts with its comparisons, which need one register at a time.
    let mut loops = FxHashMap::<usize, Predicates>::default();
    let compares = |definition: &&Definition| {
        definition.has_vectors && matches!(definition.opcode, "icmp" | "fcmp")
    };
    for definition in body.definitions.iter().filter(compares) {
        body.loops
            .get(&definition.block)
            .inspect(|&&number| loops.entry(number).or_default().others = 1);
    }

    let as_it_is = |chain: &Chain| {
        let is_in_a_loop = body.loops.contains_key(&body.definitions[chain.definitions[0]].block);
        Work::of_instructions(instructions(chain).into_iter(), found.tracing.len, is_in_a_loop)
    };
    let is_needed =
        |chain: &Chain| instructions(chain).iter().any(|one| one.kind == Kind::Unselectable);
    let works = found.chains.iter().map(as_it_is).collect_vec();
    // One instruction cannot be bettered, though its loop's schedule can.
    let is_hopeful = |(chain, work): (&Chain, &Work)| {
        work.ops > 1 || is_needed(chain) || work.ops == 1 && is_a_whole_loop(body, found, chain)
    };
    let hopeful = found.chains.iter().zip(&works).positions(is_hopeful).collect_vec();
    let pressures = Pressure::of_blocks(body, found.tracing.len);
    let groups = hopeful.iter().flat_map(|&at| &found.chains[at].groups);
    let masks: Vec<Mask> = groups.map(|group| group.mask(&found.tracing)).try_collect()?;
    let mut solved = select_all(&masks, options).into_iter();

    let mut chosen = vec![None; works.len()];
    for at in hopeful {
        let chain = &found.chains[at];
        let first: Vec<Program> = solved.by_ref().take(chain.groups.len()).try_collect()?;
        let block = body.definitions[chain.definitions[0]].block;
        let its_loop = body.loops.get(&block);
        let mut unheld = Predicates::default();
        let held = its_loop.map_or(&mut unheld, |&number| loops.entry(number).or_default());
        let weight = |work: Work, after: &Predicates| match its_loop {
            Some(_) => work
                .remaking(after.beyond_the_registers() - held.beyond_the_registers())
                .weight(true),
            None => work.weight(false),
        };
        let ours = |programs: &Vec<Program>| {
            weight(Work::of_programs(programs.iter()), &held.with(programs))
        };

        let is_crowded = its_loop.is_some()
            && held.with(&first).beyond_the_registers() > held.beyond_the_registers();
        let second = if is_crowded { without_predicates(&first, options)? } else { None };
        let best = second.filter(|second| ours(second) < ours(&first)).unwrap_or(first);
        let left = Predicates { others: held.others + works[at].predicates, ..held.clone() };
        let eases = |loaded: &Pressure| {
            loaded.is_eased(Work::of_programs(best.iter()).units, works[at].units)
        };
        let gains = is_clear_gain(ours(&best), weight(works[at], &left))
            && (works[at].is_a_guess || pressures.get(&block).is_none_or(eases));
        let ends_a_stall = best.iter().any(|one| needs_a_spacer(body, found, chain, one))
            || works[at].ops == 1 && ours(&best) < weight(works[at], &left);
        if is_needed(chain) || gains || ends_a_stall {
            (*held, chosen[at]) = (held.with(&best), Some(best));
        } else {
            *held = left;
        }
    }
    Ok(chosen)
}

/// LLVM's schedule of a loop varies by a cycle or two with any change, which would undo a small gain.
fn is_clear_gain(ours: u32, theirs: u32) -> bool {
    3 * ours < 2 * theirs
}

fn without_predicates(programs: &[Program], options: &Options) -> Result<Option<Vec<Program>>> {
    let masks = programs.iter().map(|program| program.mask().clone()).collect_vec();
    match select_all(&masks, &options.clone().predicate_registers(0)).into_iter().collect() {
        Err(Error::NoSequence) => Ok(None),
        programs => programs.map(Some),
    }
}

/// Whether a loop only loads an aligned vector, permutes it once and stores it. LLVM's pipeliner then moves
/// the loaded vector in the packet before the permute, which stalls. Given a copy to place, it does not.
pub fn needs_a_spacer(body: &Body, found: &Chains, chain: &Chain, program: &Program) -> bool {
    let classes =
        program.steps().filter(|step| !step.is_setup()).map(|step| step.instruction().0.class());
    classes.eq([Class::Permute])
        && (program.mask().inputs(), program.mask().outputs()) == (1, 1)
        && is_a_whole_loop(body, found, chain)
}

/// Whether there is only an aligned load before the chain, and a store after it.
fn is_a_whole_loop(body: &Body, found: &Chains, chain: &Chain) -> bool {
    let Some(group) = chain.groups.first() else { return false };
    let root = &body.definitions[group.roots[0]];
    let start = body.definitions.partition_point(|other| other.block < root.block);
    let in_block = (start..)
        .zip(&body.definitions[start..])
        .take_while(|(_, other)| other.block == root.block);
    let others = in_block.filter(|(at, other)| {
        other.has_vectors
            && !chain.definitions.contains(at)
            && found.fates[*at] != Fate::Kept(Reason::Free)
    });
    root.final_uses == root.uses
        && body.repeats.contains(&root.block)
        && others
            .map(|(_, other)| other.opcode == "load" && is_aligned(other, found.tracing.len))
            .eq([true])
}
