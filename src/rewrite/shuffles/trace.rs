//! Traces values to masks: each byte of a definition, as a byte of some source, whatever spelled it.
//!
//! ```text
//! %e = vpacke(%b, %a)       a0 a2 .. b0 b2 ..
//! %w = zext %e              a0 0 a2 0 ..            %a and %b are sources: no moves made them
//! %s = shl %w, 3            not traced; it is a source for what follows
//! ```

use bitvec::vec::BitVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::Body;
use super::instruction::{Byte, Instruction, Operation, Type, constant_bytes};
use super::poison::Poison;
use crate::machine::{self, Argument, Kind, Lanes, Op};
use crate::readers::ir::{Name, Operand, VectorType};
use crate::rewrite::report::Reason;
use crate::shuffle::bytes::{self, MAX_LANES};
use crate::shuffle::mask::MAX_VECTORS;

/// A value that is not traced in its own block.
pub struct Source<'a> {
    pub spelling: &'a str,
    pub vector_type: VectorType<'a>,
    /// Its bytes that may be poison.
    pub poison: BitVec,
    /// A block, and the first definition there that may use it; `None` if any may.
    pub exists_from: Option<(usize, usize)>,
    pub is_built_of_scalars: bool,
}

pub struct Traced {
    pub bytes: Vec<Byte>,
    /// Those that it has bytes of, in order. A constant has none.
    pub sources: Vec<usize>,
    /// The definitions that it reads through, one for each such operand.
    pub inner: Vec<usize>,
}

pub struct Tracing<'a> {
    pub len: usize,
    pub sources: Vec<Source<'a>>,
    /// For each definition.
    pub values: Vec<Result<Traced, Reason>>,
}

impl Tracing<'_> {
    pub fn vectors(&self, sources: &[usize]) -> usize {
        sources
            .iter()
            .map(|&source| self.sources[source].vector_type.bytes().div_ceil(self.len))
            .sum()
    }
}

struct Tracer<'a, 'b> {
    body: &'b Body<'a>,
    poison: Poison,
    /// The number of each local value, and of each constant by its spelling.
    numbers: FxHashMap<Result<Name<'a>, &'a str>, usize>,
    tracing: Tracing<'a>,
}

/// The definitions for which `is_barred` holds become sources.
pub fn trace<'a>(body: &Body<'a>, len: usize, is_barred: impl Fn(usize) -> bool) -> Tracing<'a> {
    let tracing = Tracing { len, sources: Vec::new(), values: Vec::new() };
    let mut tracer =
        Tracer { body, poison: Poison::of(body), numbers: FxHashMap::default(), tracing };
    for (index, definition) in body.definitions.iter().enumerate() {
        let traced = match &definition.instruction {
            _ if definition.uses == 0 => Err(Reason::Unused),
            Some(instruction) if !is_barred(index) => tracer.trace(index, instruction),
            _ => Err(Reason::Elements),
        };
        tracer.tracing.values.push(traced);
    }
    tracer.tracing
}

impl<'a> Tracer<'a, '_> {
    fn trace(&mut self, index: usize, instruction: &Instruction<'a>) -> Result<Traced, Reason> {
        if instruction.result.bytes() > MAX_VECTORS * self.tracing.len {
            return Err(Reason::TooLarge);
        }
        match self.trace_through(index, instruction, true) {
            Err(Reason::TooLarge) => self.trace_through(index, instruction, false),
            traced => traced,
        }
    }

    /// With `through`, an operand that is traced in the same block is seen through.
    fn trace_through(
        &mut self,
        index: usize,
        instruction: &Instruction<'a>,
        through: bool,
    ) -> Result<Traced, Reason> {
        let (mut inner, len) = (Vec::new(), self.tracing.len);
        let operands: Option<Vec<Vec<Byte>>> = instruction
            .operands
            .iter()
            .map(|operand| self.operand(index, operand, through, &mut inner))
            .collect();
        let moved = |operands: Vec<Vec<Byte>>| match instruction.operation {
            Operation::Move(ref bytes) => {
                let behind = |&byte| {
                    if let Byte::Of(operand, at) = byte {
                        operands[operand as usize][at as usize]
                    } else {
                        byte
                    }
                };
                Some(bytes.iter().map(behind).collect_vec())
            }
            Operation::Bytewise(op) => {
                let both = operands[0].chunks(len).zip(operands[1].chunks(len));
                both.map(|(a, b)| executed(op, &[a, b], a.len()))
                    .collect::<Option<Vec<_>>>()
                    .map(|parts| parts.concat())
            }
            Operation::Intrinsic(op, own) => {
                executed(op, &operands.iter().map(Vec::as_slice).collect_vec(), len)
                    .filter(|_| own == len)
            }
        };
        let bytes = operands
            .and_then(moved)
            .filter(|bytes| bytes.len() == instruction.result.bytes())
            .ok_or(Reason::Elements)?;
        let source = |byte: &Byte| {
            if let Byte::Of(source, _) = *byte { Some(source as usize) } else { None }
        };
        let sources =
            bytes.iter().filter_map(source).dedup().sorted_unstable().dedup().collect_vec();
        match self.tracing.vectors(&sources) {
            ..=MAX_VECTORS => Ok(Traced { bytes, sources, inner }),
            _ => Err(Reason::TooLarge),
        }
    }

    /// `None` for a number or a predicate that is not known.
    fn operand(
        &mut self,
        user: usize,
        operand: &(Type<'a>, Operand<'a>),
        through: bool,
        inner: &mut Vec<usize>,
    ) -> Option<Vec<Byte>> {
        if let Some(bytes) = constant_bytes(operand) {
            return Some(
                bytes.into_iter().map(|byte| byte.map_or(Byte::Any, Byte::Known)).collect(),
            );
        }
        let ((own, value), definitions) = (operand, &self.body.definitions);
        if let Some(at) = self.body.definition_of(value)
            && let Some(Ok(traced)) = self.tracing.values.get(at)
            && traced.bytes.len() == own.bytes()
        {
            // A constant is known in every block.
            if traced.sources.is_empty() && traced.inner.is_empty() {
                return Some(traced.bytes.clone());
            }
            if through && definitions[at].block == definitions[user].block {
                inner.push(at);
                return Some(traced.bytes.clone());
            }
        }
        let source = own.is_vector.then(|| self.source(user, value, own.lanes))?? as u32;
        Some((0..own.bytes() as u32).map(|at| Byte::Of(source, at)).collect())
    }

    fn source(
        &mut self,
        user: usize,
        value: &Operand<'a>,
        vector_type: VectorType<'a>,
    ) -> Option<usize> {
        let (key, spelling) = match *value {
            Operand::Local(ref name, spelling) => (Ok(name.clone()), spelling),
            Operand::Constant(spelling) => (Err(spelling), spelling),
            Operand::Undefined | Operand::Zeros => return None,
        };
        let (sources, definitions) = (&mut self.tracing.sources, &self.body.definitions);
        if let Some(&known) =
            self.numbers.get(&key).filter(|&&known| sources[known].vector_type == vector_type)
        {
            return Some(known);
        }
        let exists_from = match (self.body.definition_of(value), &key) {
            (Some(at), _) => Some((definitions[at].block, at + 1)),
            // The result of an unnamed instruction is known to exist only where it is used.
            (None, Ok(name)) if !self.body.parameters.contains(name) => {
                Some((definitions[user].block, user))
            }
            (None, _) => None,
        };
        let poison = self.poison.of_operand(self.body, value, vector_type.bytes());
        let is_built_of_scalars = self.body.is_built_of_scalars(value);
        sources.push(Source { spelling, vector_type, poison, exists_from, is_built_of_scalars });
        self.numbers.insert(key, sources.len() - 1);
        Some(sources.len() - 1)
    }
}

/// What the instruction table says that `op` gives, unless some byte of that is more than moved.
fn executed(op: Op, operands: &[&[Byte]], len: usize) -> Option<Vec<Byte>> {
    let value =
        |byte: Option<Byte>| if let Some(Byte::Known(value)) = byte { Some(value) } else { None };
    let half = |bytes: &[Byte], half: usize| -> Lanes<Option<Byte>> {
        std::array::from_fn(|lane| bytes.get(half * len + lane).copied())
    };
    let (kinds, halves) = (
        op.spec().operands,
        operands.iter().map(|bytes| [half(bytes, 0), half(bytes, 1)]).collect_vec(),
    );
    (kinds.len() == operands.len() && len <= MAX_LANES).then_some(())?;
    let argument = |at: usize| match (kinds[at], &halves[at]) {
        (Kind::Vector | Kind::Predicate, [low, _]) => {
            (operands[at].len() == len).then_some(Argument::Vector(low))
        }
        (Kind::Pair, [low, high]) => {
            (operands[at].len() == 2 * len).then_some(Argument::Pair(low, high))
        }
        (_, [low, _]) => Some(Argument::Scalar(i32::from_le_bytes([
            value(low[0])?,
            value(low[1])?,
            value(low[2])?,
            value(low[3])?,
        ]))),
    };
    let arguments: Vec<_> = (0..kinds.len()).map(argument).collect::<Option<_>>()?;
    let result = machine::carry(op, &arguments, len, value, |made: bytes::Byte| {
        made.value().map(Byte::Known)
    });
    result[..1 + usize::from(op.spec().result == Kind::Pair)]
        .iter()
        .flat_map(|half| &half[..len])
        .copied()
        .collect()
}
