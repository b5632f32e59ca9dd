//! Solves the chains of a function, and chooses those whose replacement promises a gain.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Definition};
use super::chains::{Chain, Chains, Fate};
use super::estimate::Work;
use super::instruction::{Instruction, Kind};
use crate::api::{Program, select_all};
use crate::error::{Error, Result};
use crate::machine::{Class, Machine, Type};
use crate::rewrite::report::Reason;
use crate::selector::search::Options;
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

    let as_it_is =
        |chain: &Chain| Work::of_instructions(instructions(chain).into_iter(), found.lifting.len);
    let is_needed =
        |chain: &Chain| instructions(chain).iter().any(|one| one.kind == Kind::Unselectable);
    let works = found.chains.iter().map(as_it_is).collect_vec();
    // One instruction cannot be bettered, unless it does nothing at all, which LLVM sees too.
    let hopeful = (0..works.len())
        .filter(|&at| works[at].ops > 1 || is_needed(&found.chains[at]))
        .collect_vec();
    let groups = hopeful.iter().flat_map(|&at| &found.chains[at].groups);
    let masks: Vec<Mask> = groups.map(|group| group.mask(&found.lifting)).try_collect()?;
    let mut solved = select_all(&masks, options).into_iter();

    let mut chosen = vec![None; works.len()];
    for at in hopeful {
        let chain = &found.chains[at];
        let first: Vec<Program> = solved.by_ref().take(chain.groups.len()).try_collect()?;
        let its_loop = body.loops.get(&body.definitions[chain.definitions[0]].block);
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
        if is_needed(chain) || is_clear_gain(ours(&best), weight(works[at], &left)) {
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

/// Whether a loop only loads a vector, permutes it once and stores it. LLVM's pipeliner then moves the
/// loaded vector in the packet before the permute, which stalls. Given a copy to place, it does not.
pub fn needs_a_spacer(body: &Body, found: &Chains, chain: &Chain, program: &Program) -> bool {
    let root = &body.definitions[chain.groups[0].roots[0]];
    let classes =
        program.steps().filter(|step| !step.is_setup()).map(|step| step.instruction().0.class());
    let is_one_permute = classes.eq([Class::Permute])
        && (program.mask().inputs(), program.mask().outputs()) == (1, 1);
    let other_work = || {
        let in_block = body
            .definitions
            .iter()
            .enumerate()
            .filter(|(_, other)| other.block == root.block && other.has_vectors);
        let others = in_block.filter(|(at, _)| {
            !chain.definitions.contains(at) && found.fates[*at] != Fate::Kept(Reason::Free)
        });
        others.map(|(_, other)| other.opcode)
    };
    is_one_permute
        && root.final_uses == root.uses
        && body.repeats.contains(&root.block)
        && other_work().eq(["load"])
}
