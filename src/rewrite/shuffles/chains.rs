//! Sorts traced values into chains, each of which is replaced whole or left alone.
//!
//! ```text
//! %a ─ shuffle ─ bitcast ─┬─ vdelta ─▶ store        roots: the vdelta and the trunc
//!                         └─ trunc ──▶ add          absorbed with them: the shuffle and the bitcast
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::Body;
use super::estimate::names_whole_vectors;
use super::instruction::{Byte, Instruction, Kind};
use super::trace::{Traced, Tracing, trace};
use crate::error::Result;
use crate::rewrite::report::Reason;
use crate::shuffle::mask::{Lane, Layout, MAX_VECTORS, Mask};

/// Roots that are solved as one mask, in the place of the first.
pub struct Group {
    pub roots: Vec<usize>,
    pub sources: Vec<usize>,
}

#[derive(Default)]
pub struct Chain {
    pub groups: Vec<Group>,
    /// Every definition that the groups stand for, their roots included, in order.
    pub definitions: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept(Reason),
    /// Something other than a traced value reads it.
    Root,
    Absorbed,
}

pub struct Chains<'a> {
    pub tracing: Tracing<'a>,
    /// For each definition.
    pub fates: Vec<Fate>,
    pub chains: Vec<Chain>,
}

pub fn find<'a>(body: &Body<'a>, len: usize) -> Chains<'a> {
    let mut tracing = trace(body, len, |_| false);
    let mut fates = fates(body, &tracing);
    // LLVM folds an extension into the arithmetic that reads it, as in a widening multiply.
    let feeds_arithmetic = |at: usize| {
        let (definition, is_root) = (&body.definitions[at], fates[at] == Fate::Root);
        is_root && definition.opcode == "zext" && definition.final_uses < definition.uses
    };
    if (0..fates.len()).any(feeds_arithmetic) {
        tracing = trace(body, len, feeds_arithmetic);
        fates = self::fates(body, &tracing);
    }

    let groups = groups(body, &tracing, fates.iter().positions(|&fate| fate == Fate::Root));
    let replaced = || fates.iter().positions(|fate| !matches!(fate, Fate::Kept(_)));
    let mut joined = UnionFind::new(fates.len());
    for (at, traced) in replaced().filter_map(|at| Some((at, tracing.values[at].as_ref().ok()?))) {
        for &inner in traced.inner.iter().filter(|&&inner| !matches!(fates[inner], Fate::Kept(_))) {
            joined.union(at, inner);
        }
    }
    groups
        .iter()
        .flat_map(|group| group.roots.windows(2))
        .for_each(|two| _ = joined.union(two[0], two[1]));
    let mut chains = IndexMap::<usize, Chain, FxBuildHasher>::default();
    replaced().for_each(|at| chains.entry(joined.find_mut(at)).or_default().definitions.push(at));
    groups.into_iter().for_each(|group| {
        chains.entry(joined.find_mut(group.roots[0])).or_default().groups.push(group)
    });
    Chains { tracing, fates, chains: chains.into_values().collect() }
}

/// Backwards, so that it is known what becomes of each definition's readers when it is reached.
fn fates(body: &Body, tracing: &Tracing) -> Vec<Fate> {
    let count = body.definitions.len();
    let mut moves_bytes = vec![false; count];
    for (at, (definition, traced)) in body.definitions.iter().zip(&tracing.values).enumerate() {
        if let (Some(instruction), Ok(traced)) = (&definition.instruction, traced) {
            moves_bytes[at] = traced.inner.iter().any(|&inner| moves_bytes[inner])
                || !names_whole_vectors(instruction, tracing.len);
        }
    }
    let (mut traced_uses, mut kept_for) = (vec![0; count], vec![None; count]);
    let mut fates = vec![Fate::Absorbed; count];
    for (at, definition) in body.definitions.iter().enumerate().rev() {
        let (Some(instruction), Ok(traced)) = (&definition.instruction, &tracing.values[at]) else {
            fates[at] = Fate::Kept(*tracing.values[at].as_ref().err().unwrap_or(&Reason::Elements));
            continue;
        };
        let has_other_uses = definition.uses > traced_uses[at];
        fates[at] = match kept_for[at] {
            None if !has_other_uses => Fate::Absorbed,
            _ if instruction.kind == Kind::Unselectable && instruction.result.is_vector => {
                Fate::Root
            }
            // Half a chain would block LLVM's own folding.
            Some(reason) if !has_other_uses => Fate::Kept(reason),
            _ if !moves_bytes[at] => Fate::Kept(Reason::Free),
            _ => obstacle(body, instruction, traced, tracing).map_or(Fate::Root, Fate::Kept),
        };
        for &inner in &traced.inner {
            traced_uses[inner] += 1;
            if let Fate::Kept(reason) = fates[at] {
                kept_for[inner] = Some(reason);
            }
        }
    }
    fates
}

/// Why a value cannot be the root of a chain.
fn obstacle(
    body: &Body,
    instruction: &Instruction,
    traced: &Traced,
    tracing: &Tracing,
) -> Option<Reason> {
    // LLVM keeps less than half a vector in scalar registers, and takes it out of a vector by words.
    let is_short = |bytes: usize| 2 * bytes < tracing.len;
    let has_short_source =
        traced.sources.iter().any(|&source| is_short(tracing.sources[source].vector_type.bytes()));
    let is_splat = || {
        let size = instruction.result.lanes.element_bytes;
        let is_first = |byte: &Byte| !matches!(*byte, Byte::Of(_, at) if at as usize >= size);
        let inserted = body.definition_of(&instruction.operands.first()?.1)?;
        Some(
            body.definitions[inserted].opcode == "insertelement"
                && traced.sources.len() == 1
                && traced.bytes.iter().all(is_first),
        )
    };
    // LLVM inserts those where they are wanted, and as narrow as they end.
    let has_only_scalars =
        traced.sources.iter().all(|&source| tracing.sources[source].is_built_of_scalars);
    let is_whole_words = || traced.bytes.chunks(4).all(names_one_word);
    [
        (!instruction.result.is_vector || has_short_source, Reason::Short),
        (
            is_short(traced.bytes.len()) && (traced.bytes.len() < 8 || is_whole_words()),
            Reason::Short,
        ),
        (is_splat() == Some(true), Reason::Splat),
        (has_only_scalars && !traced.sources.is_empty(), Reason::Scalars),
        (traced.sources.is_empty() && traced.inner.is_empty(), Reason::Constant),
    ]
    .into_iter()
    .find_map(|(applies, reason)| applies.then_some(reason))
}

fn names_one_word(word: &[Byte]) -> bool {
    let start = |(place, byte): (usize, &Byte)| match *byte {
        Byte::Of(source, at) => Some((source, at.wrapping_sub(place as u32))),
        _ => None,
    };
    let mut starts = word.iter().enumerate().filter_map(start).peekable();
    starts.peek().is_none_or(|&(_, at)| at % 4 == 0) && starts.all_equal()
}

/// Each root joins the recent groups of its block that share a source with it, provided that all the
/// sources exist where the earliest of them stands.
fn groups(body: &Body, tracing: &Tracing, roots: impl Iterator<Item = usize>) -> Vec<Group> {
    const RECENT: usize = 64;
    let traced = |root: usize| tracing.values[root].as_ref().ok();
    let mut groups: Vec<Group> = Vec::new();
    for root in roots {
        let sources = traced(root).map_or(Vec::new(), |traced| traced.sources.clone());
        let (mut own, block) = (Group { roots: vec![root], sources }, body.definitions[root].block);
        for at in (groups.len().saturating_sub(RECENT)..groups.len()).rev() {
            let other = &groups[at];
            if body.definitions[other.roots[0]].block != block
                || !own.sources.iter().any(|source| other.sources.contains(source))
            {
                continue;
            }
            let both = Group {
                roots: own.roots.iter().merge(&other.roots).copied().collect(),
                sources: own.sources.iter().merge(&other.sources).copied().dedup().collect(),
            };
            let exists = |&source: &usize| {
                tracing.sources[source]
                    .exists_from
                    .is_none_or(|(own, at)| at <= both.roots[0] || own != block)
            };
            let outputs: usize = both
                .roots
                .iter()
                .filter_map(|&root| traced(root))
                .map(|traced| traced.bytes.len().div_ceil(tracing.len))
                .sum();
            if both.sources.iter().all(exists)
                && outputs.max(tracing.vectors(&both.sources)) <= MAX_VECTORS
            {
                own = both;
                groups.remove(at);
            }
        }
        groups.push(own);
    }
    groups
}

impl Group {
    /// Each source, and each root, starts a vector of its own.
    pub fn mask(&self, tracing: &Tracing) -> Result<Mask> {
        let (sources, len) = (&self.sources, tracing.len);
        let starts: FxHashMap<usize, usize> = (0..sources.len())
            .map(|at| (sources[at], tracing.vectors(&sources[..at]) * len))
            .collect();
        let mut lanes = Vec::new();
        for traced in self.roots.iter().filter_map(|&root| tracing.values[root].as_ref().ok()) {
            lanes.extend(traced.bytes.iter().map(|byte| match *byte {
                Byte::Any => Lane::Any,
                Byte::Known(value) => Lane::Fill(value.into()),
                Byte::Of(source, byte) => Lane::Index(starts[&(source as usize)] + byte as usize),
            }));
            lanes.resize(lanes.len().next_multiple_of(len), Lane::Any);
        }
        Mask::new(lanes, Layout::new().vector_bytes(len).inputs(tracing.vectors(sources).max(1)))
    }
}
