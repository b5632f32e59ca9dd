//! Table look-ups. One vlut32 reaches a quarter of a source (the even or the odd bytes of one half)
//! and one vlut16 the same in halfwords, for two outputs. Lanes that miss become zero, so look-ups
//! of other parts and other sources are ORed in, and fills are what the first is ORed into.

use super::{Match, probes};
use crate::machine::{Op, OpSet};
use crate::selector::stack::{OpRef, ResultStack, Results};
use crate::shuffle::bytes::{self, Byte, Table, Vector};

/// An index that no control below 8 reaches.
const MISS: u8 = 0xff;

/// Look-ups that together give one vector (`size` 1) or two (`size` 2).
#[derive(Clone)]
pub struct Lookup {
    size: usize,
    len: usize,
    wants: Vec<Vector>,
    /// The `(source, control)` of each look-up.
    pub parts: Vec<(usize, u8)>,
}

/// The index that reaches element `element` of a table, under control `index / (32 / size)`.
fn index(element: usize, size: usize, len: usize) -> u8 {
    (element / 2 + element % 2 * (len / size / 2)) as u8
}

fn control(from: usize, size: usize, len: usize) -> u8 {
    index(from / size, size, len) / (32 / size) as u8
}

impl Lookup {
    /// For one want in bytes, or for one or two in halfwords if they are made of whole halfwords.
    pub fn new(wants: &[&Vector], size: usize, len: usize) -> Option<Lookup> {
        let whole = |pair: &[Byte]| match [pair[0].origin(), pair[1].origin()] {
            [Some(low), Some(high)] => low.1 % 2 == 0 && high == (low.0, low.1 + 1),
            [Some((_, from)), None] => from % 2 == 0 && pair[1] == Byte::ANY,
            [None, Some((_, from))] => from % 2 == 1 && pair[0] == Byte::ANY,
            [None, None] => true,
        };
        if size == 2
            && !wants
                .iter()
                .all(|want| want.chunks(2).all(whole) && !bytes::has(want, Byte::is_fill))
        {
            return None;
        }
        let demands = wants.iter().flat_map(|want| bytes::demands(want));
        let mut reached = [0u8; Byte::MAX_SOURCES];
        let mut parts = Vec::new();
        for (source, control) in demands.map(|(_, source, from)| (source, control(from, size, len)))
        {
            if reached[source] >> control & 1 == 0 {
                reached[source] |= 1 << control;
                parts.push((source, control));
            }
        }
        parts.sort_unstable();
        Some(Lookup { size, len, wants: wants.iter().map(|&&want| want).collect(), parts })
    }

    pub fn op(&self) -> Op {
        match self.size {
            1 if bytes::has(&self.wants[0], Byte::is_fill) => Op::Lut32Or,
            1 => Op::Lut32,
            _ => Op::Lut16,
        }
    }

    /// The indices for one source: other sources' lanes miss, and so do zeros.
    fn indices(&self, source: usize) -> Table {
        Table::from_fn(self.len, |lane| {
            let want = self.wants.get(lane % self.size)?;
            let start = lane - lane % self.size;
            match want[start..start + self.size]
                .iter()
                .min()
                .filter(|&&byte| byte != Byte::ANY)?
                .origin()
            {
                Some((own, from)) if own == source => {
                    Some(index(from / self.size, self.size, self.len))
                }
                _ => Some(MISS),
            }
        })
    }

    pub fn push(&self, stack: &mut ResultStack, sources: &[OpRef]) -> [OpRef; 2] {
        let forms = match self.size {
            1 => [[Op::Lut32Imm, Op::Lut32], [Op::Lut32OrImm, Op::Lut32Or]],
            _ => [[Op::Lut16Imm, Op::Lut16], [Op::Lut16OrImm, Op::Lut16Or]],
        };
        let [first, next] =
            forms.map(
                |[immediate, register]| {
                    if stack.machine.has(immediate) { immediate } else { register }
                },
            );
        let fills =
            self.wants[0].map(|byte| if byte.origin().is_some() { Byte::ZERO } else { byte });
        let mut sum = Results::vector(stack.constant(&fills));
        for parts in self.parts.chunk_by(|a, b| a.0 == b.0) {
            let (table, indices) = (sources[parts[0].0], stack.table(self.indices(parts[0].0)));
            for control in parts.iter().map(|part| OpRef::Scalar(part.1.into())) {
                sum = match sum.whole {
                    OpRef::Undefined | OpRef::Zero => {
                        stack.push_any(first, &[indices, table, control])
                    }
                    whole => stack.push_any(next, &[whole, indices, table, control]),
                };
            }
        }
        sum.halves
    }
}

fn single(wants: &[&Vector], size: usize, len: usize, allowed: OpSet) -> Option<Match> {
    let demands = wants.iter().flat_map(|want| probes(want, len));
    let mut parts = demands.map(|(_, source, from)| (source, control(from, size, len)));
    let first = parts.next()?;
    let lookup = parts.all(|part| part == first).then(|| Lookup::new(wants, size, len))??;
    allowed.contains(lookup.op()).then_some(Match::Lookup(lookup))
}

pub fn one(want: &Vector, len: usize, allowed: OpSet) -> Option<Match> {
    single(&[want], 1, len, allowed).or_else(|| single(&[want], 2, len, allowed))
}

pub fn one_pair(wants: [&Vector; 2], len: usize, allowed: OpSet) -> Option<Match> {
    single(&wants, 2, len, allowed)
}
