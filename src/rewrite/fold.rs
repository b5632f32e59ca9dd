//! Folds chains of shuffles down to their sources, and groups those that share sources in a block.

use bitvec::vec::BitVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::{Body, Rearrangement};
use super::poison::Poison;
use crate::ir::{self, Name, VectorType};
use crate::mask::{Lane, MAX_VECTORS};

/// Why a shuffle stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NoHvx,
    Elements,
    Short,
    TooLarge,
    Splat,
    Constant,
    Unused,
    Free,
}

/// A value that is no shuffle of its own block.
#[derive(Clone)]
pub struct Source<'a> {
    pub spelling: &'a str,
    pub vector_type: VectorType<'a>,
    /// Its bytes that may be poison.
    pub poison: BitVec,
    /// A block, and the first definition there that may use it; `None` if any may.
    exists_from: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Any,
    Known(u8),
    /// A source's number, and a byte of it.
    Of(u32, u32),
}

/// What stands behind an operand.
enum Behind {
    All(Byte),
    /// A constant that is spelled out.
    Bytes(Vec<Option<u8>>),
    Source(usize),
    /// The definition with this number, which has been folded.
    Folded(usize),
}

struct Folded {
    bytes: Vec<Byte>,
    sources: Vec<usize>,
    /// The definitions that were folded into it.
    inner: Vec<usize>,
    /// Whether it, or one of those, does more than name whole vectors.
    moves_bytes: bool,
}

/// Shuffles that are solved as one, in the place of the first.
pub struct Group<'a> {
    pub members: Vec<usize>,
    pub sources: Vec<Source<'a>>,
    /// Byte lanes. Each source, and each member's result, starts a vector of its own.
    pub lanes: Vec<Lane>,
}

pub struct Folding<'a> {
    pub groups: Vec<Group<'a>>,
    /// Definitions that nothing uses once the groups are replaced.
    pub removed: Vec<usize>,
    pub left: Vec<Reason>,
}

struct Folder<'a, 'b> {
    body: &'b Body<'a>,
    len: usize,
    poison: Poison,
    sources: Vec<Source<'a>>,
    /// The number of each local value, and of each constant by its spelling.
    numbers: FxHashMap<Result<Name<'a>, &'a str>, usize>,
    folded: Vec<Result<Folded, Reason>>,
}

pub fn fold<'a>(body: &Body<'a>, len: usize) -> Folding<'a> {
    let mut folder = Folder {
        body,
        len,
        poison: Poison::of(body),
        sources: Vec::new(),
        numbers: FxHashMap::default(),
        folded: Vec::new(),
    };
    for (index, definition) in body.definitions.iter().enumerate() {
        let rearrangement = definition.rearrangement.as_ref().ok_or(Reason::Elements);
        let folded = rearrangement.and_then(|rearrangement| folder.fold(index, rearrangement));
        folder.folded.push(folded);
    }

    // Backwards, so that each definition's remaining uses are known when it is reached.
    let mut uses = body.definitions.iter().map(|definition| definition.uses).collect_vec();
    let (mut replaced, mut removed, mut left) = (Vec::new(), Vec::new(), Vec::new());
    for (index, folded) in folder.folded.iter().enumerate().rev() {
        match folded {
            Ok(folded) if folded.moves_bytes || uses[index] == 0 => {
                if uses[index] == 0 { &mut removed } else { &mut replaced }.push(index);
                folded.inner.iter().for_each(|&inner| uses[inner] = uses[inner].saturating_sub(1));
            }
            _ if body.definitions[index].opcode == "shufflevector" => {
                left.push(*folded.as_ref().err().unwrap_or(&Reason::Free))
            }
            _ => {}
        }
    }
    replaced.reverse();
    Folding { groups: folder.groups(&replaced), removed, left }
}

impl<'a> Folder<'a, '_> {
    fn vectors(&self, sources: &[usize]) -> usize {
        sources
            .iter()
            .map(|&source| self.sources[source].vector_type.bytes().div_ceil(self.len))
            .sum()
    }

    fn obstacle(&self, index: usize, rearrangement: &Rearrangement) -> Option<Reason> {
        let Rearrangement { result, operand_type, operands, mask, .. } = rearrangement;
        let definition_of = |operand: &ir::Operand| {
            if let ir::Operand::Local(name, _) = operand {
                self.body.by_name.get(name).copied()
            } else {
                None
            }
        };
        let is_inserted = |operand| {
            definition_of(operand)
                .is_some_and(|at| self.body.definitions[at].opcode == "insertelement")
        };
        let data_operands = operands
            .iter()
            .filter(|operand| matches!(operand, ir::Operand::Local(..) | ir::Operand::Constant(_)))
            .count();
        let vectors = result
            .bytes()
            .div_ceil(self.len)
            .max(data_operands * operand_type.bytes().div_ceil(self.len));
        let is_splat =
            mask.as_ref().is_some_and(|mask| mask.iter().flatten().all(|&lane| lane == 0));
        // LLVM widens a vector to HVX from half its length up, and splats a scalar with vsplat.
        [
            (2 * result.bytes().min(operand_type.bytes()) < self.len, Reason::Short),
            (vectors > MAX_VECTORS, Reason::TooLarge),
            (is_splat && is_inserted(&operands[0]), Reason::Splat),
            (
                !operands.iter().any(|operand| matches!(operand, ir::Operand::Local(..))),
                Reason::Constant,
            ),
            (self.body.definitions[index].uses == 0, Reason::Unused),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }

    fn fold(&mut self, index: usize, rearrangement: &Rearrangement<'a>) -> Result<Folded, Reason> {
        if let Some(reason) = self.obstacle(index, rearrangement) {
            return Err(reason);
        }

        let folded = self.fold_operands(index, rearrangement, true);
        Ok(if self.vectors(&folded.sources) <= MAX_VECTORS {
            folded
        } else {
            self.fold_operands(index, rearrangement, false)
        })
    }

    /// With `through`, an operand that is a shuffle of the same block is seen through.
    fn operand(
        &mut self,
        index: usize,
        value: &ir::Operand<'a>,
        vector_type: VectorType<'a>,
        through: bool,
    ) -> Behind {
        let (key, spelling, definition) = match value {
            ir::Operand::Undefined => return Behind::All(Byte::Any),
            ir::Operand::Zeros => return Behind::All(Byte::Known(0)),
            ir::Operand::Local(name, spelling) => {
                (Ok(name.clone()), *spelling, self.body.by_name.get(name).copied())
            }
            ir::Operand::Constant(spelling) => match ir::constant_bytes(spelling, vector_type) {
                Some(bytes) => return Behind::Bytes(bytes),
                None => (Err(*spelling), *spelling, None),
            },
        };
        let definitions = &self.body.definitions;
        let is_folded = |&at: &usize| {
            let fits = matches!(self.folded.get(at), Some(Ok(folded)) if folded.bytes.len() == vector_type.bytes());
            through && fits && definitions[at].block == definitions[index].block
        };
        if let Some(at) = definition.filter(is_folded) {
            return Behind::Folded(at);
        }
        let known = self
            .numbers
            .get(&key)
            .copied()
            .filter(|&source| self.sources[source].vector_type == vector_type);
        Behind::Source(known.unwrap_or_else(|| {
            let exists_from = match (definition, &key) {
                (Some(at), _) => Some((definitions[at].block, at + 1)),
                // The result of an unnamed instruction is known to exist only where it is used.
                (None, Ok(name)) if !self.body.parameters.contains(name) => {
                    Some((definitions[index].block, index))
                }
                (None, _) => None,
            };
            self.sources.push(Source {
                spelling,
                vector_type,
                poison: self.poison.of_operand(self.body, value, vector_type.bytes()),
                exists_from,
            });
            self.numbers.insert(key, self.sources.len() - 1);
            self.sources.len() - 1
        }))
    }

    fn fold_operands(
        &mut self,
        index: usize,
        rearrangement: &Rearrangement<'a>,
        through: bool,
    ) -> Folded {
        let Rearrangement { result, operand_type, operands, mask, .. } = rearrangement;
        let operands = operands
            .iter()
            .map(|value| self.operand(index, value, *operand_type, through))
            .collect_vec();
        let (width, size) = (operand_type.bytes(), operand_type.element_bytes);
        // Each byte of the result, as a byte of an operand.
        let own = |byte: usize| {
            let at = mask
                .as_ref()
                .map_or(Some(byte), |mask| mask[byte / size].map(|lane| lane * size + byte % size));
            at.map_or(Byte::Any, |at| match &operands[at / width] {
                Behind::All(byte) => *byte,
                Behind::Bytes(bytes) => bytes[at % width].map_or(Byte::Any, Byte::Known),
                _ => Byte::Of((at / width) as u32, (at % width) as u32),
            })
        };
        let own = (0..result.bytes()).map(own).collect_vec();
        let folded = |at: usize| self.folded[at].as_ref().ok();
        let behind = |&byte: &Byte| match byte {
            Byte::Of(operand, at) => match operands[operand as usize] {
                Behind::Source(source) => Byte::Of(source as u32, at),
                Behind::Folded(inner) => {
                    folded(inner).map_or(Byte::Any, |inner| inner.bytes[at as usize])
                }
                Behind::All(_) | Behind::Bytes(_) => byte,
            },
            _ => byte,
        };
        let bytes = own.iter().map(behind).collect_vec();
        let source = |byte: &Byte| {
            if let Byte::Of(source, _) = *byte { Some(source as usize) } else { None }
        };
        let sources = bytes.iter().filter_map(source).dedup().sorted_unstable().dedup().collect();
        let inner = operands
            .iter()
            .filter_map(|operand| if let Behind::Folded(at) = *operand { Some(at) } else { None })
            .collect_vec();
        let moves_bytes = inner.iter().filter_map(|&at| folded(at)).any(|inner| inner.moves_bytes)
            || !own.chunks(self.len).all(|vector| is_whole_vector(vector, self.len));
        Folded { bytes, sources, inner, moves_bytes }
    }

    /// Each shuffle joins the recent groups of its block that share a source with it, provided that
    /// all the sources exist where the earliest of them stands.
    fn groups(&self, replaced: &[usize]) -> Vec<Group<'a>> {
        const RECENT: usize = 64;
        let definitions = &self.body.definitions;
        let folded = |member: usize| self.folded[member].as_ref().ok();
        let mut groups: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for &index in replaced {
            let (mut members, mut sources) =
                (vec![index], folded(index).map_or(Vec::new(), |folded| folded.sources.clone()));
            for at in (groups.len().saturating_sub(RECENT)..groups.len()).rev() {
                let (other_members, other_sources) = &groups[at];
                let (first, block) = (members[0].min(other_members[0]), definitions[index].block);
                if definitions[other_members[0]].block != block
                    || !sources.iter().any(|source| other_sources.contains(source))
                {
                    continue;
                }
                let all_sources =
                    sources.iter().merge(other_sources).copied().dedup().collect_vec();
                let all_members = members.iter().merge(other_members).copied().collect_vec();
                let exists = |&source: &usize| {
                    self.sources[source]
                        .exists_from
                        .is_none_or(|(own, at)| at <= first || own != block)
                };
                let outputs: usize = all_members
                    .iter()
                    .filter_map(|&member| folded(member))
                    .map(|folded| folded.bytes.len().div_ceil(self.len))
                    .sum();
                if all_sources.iter().all(exists)
                    && outputs.max(self.vectors(&all_sources)) <= MAX_VECTORS
                {
                    (members, sources) = (all_members, all_sources);
                    groups.remove(at);
                }
            }
            groups.push((members, sources));
        }

        let group = |(members, sources): (Vec<usize>, Vec<usize>)| {
            let starts: FxHashMap<usize, usize> = (0..sources.len())
                .map(|at| (sources[at], self.vectors(&sources[..at]) * self.len))
                .collect();
            let mut lanes = Vec::new();
            for folded in members.iter().filter_map(|&member| folded(member)) {
                lanes.extend(folded.bytes.iter().map(|byte| match *byte {
                    Byte::Any => Lane::Any,
                    Byte::Known(value) => Lane::Fill(value.into()),
                    Byte::Of(source, byte) => {
                        Lane::Index(starts[&(source as usize)] + byte as usize)
                    }
                }));
                lanes.resize(lanes.len().next_multiple_of(self.len), Lane::Any);
            }
            Group {
                members,
                sources: sources.iter().map(|&source| self.sources[source].clone()).collect(),
                lanes,
            }
        };
        groups.into_iter().map(group).collect()
    }
}

/// Whether `bytes` are all constant, or all in place in one vector of one operand.
fn is_whole_vector(bytes: &[Byte], len: usize) -> bool {
    let start = |(lane, byte): (usize, &Byte)| match *byte {
        Byte::Any => None,
        Byte::Known(_) => Some(Ok(None)),
        Byte::Of(operand, at) if at as usize % len == lane => {
            Some(Ok(Some((operand, at as usize / len))))
        }
        Byte::Of(..) => Some(Err(lane)),
    };
    let mut starts = bytes.iter().enumerate().filter_map(start).peekable();
    starts.peek().is_none_or(Result::is_ok) && starts.all_equal()
}
