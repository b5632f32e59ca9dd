//! What a lane holds while a program runs: the name of a byte, or the names of its eight bits.

use super::{Argument, Op, bitwise, execute};
use crate::shuffle::bits::{Gates, Octet};
use crate::shuffle::bytes::{self, Byte, MAX_LANES};
use crate::shuffle::conversion::Conversion;

pub type Lanes<S> = [S; MAX_LANES];

/// Bytes are quicker, and enough for any mask.
pub trait Symbol: Copy + Eq + std::hash::Hash + From<Byte> + 'static {
    const GARBAGE: &'static Lanes<Self>;

    fn value(self) -> Option<u8>;
    fn satisfies(self, want: Self) -> bool;
    /// The output records of `conversion`, end to end, given its input records likewise.
    fn converted(conversion: &Conversion, input: &[Self], gates: &mut Gates) -> Vec<Self>;
    fn execute(
        op: Op,
        operands: &[Argument<Self>],
        len: usize,
        gates: &mut Gates,
    ) -> [Lanes<Self>; 2];

    /// Garbage in `have` satisfies only a don't-care in `want`.
    fn holds(have: &Lanes<Self>, want: &Lanes<Self>) -> bool {
        have.iter().zip(want).all(|(have, &want)| have.satisfies(want))
    }

    /// A vector of whole bytes.
    fn vector(len: usize, byte_at: impl Fn(usize) -> Byte) -> Lanes<Self> {
        bytes::vector(len, byte_at).map(Self::from)
    }

    fn known_vector(bytes: &[u8]) -> Lanes<Self> {
        Self::vector(bytes.len(), |lane| Byte::known(bytes[lane]))
    }

    /// Input vector number `source`, untouched.
    fn identity(source: usize, len: usize) -> Lanes<Self> {
        Self::vector(len, |lane| Byte::of(source, lane))
    }
}

impl Symbol for Byte {
    const GARBAGE: &'static Lanes<Byte> = &bytes::ANY_VECTOR;

    fn value(self) -> Option<u8> {
        Byte::value(self)
    }

    fn satisfies(self, want: Byte) -> bool {
        (want == Byte::ANY) | (self == want)
    }

    fn holds(have: &Lanes<Byte>, want: &Lanes<Byte>) -> bool {
        bytes::satisfies(have, want)
    }

    /// It is right only for a conversion of whole bytes.
    fn converted(conversion: &Conversion, input: &[Byte], _: &mut Gates) -> Vec<Byte> {
        let byte = |octet: &Octet| match octet.sources().next() {
            Some(byte) => input.get(byte).copied().unwrap_or(Byte::ANY),
            None => octet.as_byte().unwrap_or(Byte::ANY),
        };
        conversion.octets.iter().map(byte).collect()
    }

    fn execute(op: Op, operands: &[Argument], len: usize, gates: &mut Gates) -> [Lanes<Byte>; 2] {
        let moved = execute(op, operands, len);
        let is_lost = moved[0][..len].contains(&Byte::ANY);
        is_lost.then(|| on_numbers(op, operands, len, gates)).flatten().unwrap_or(moved)
    }
}

/// Arithmetic does more than move bytes, but if they are all known, so is its result.
fn on_numbers(
    op: Op,
    operands: &[Argument],
    len: usize,
    gates: &mut Gates,
) -> Option<[Lanes<Byte>; 2]> {
    let known = |operand: &Argument| match *operand {
        Argument::Scalar(_) => Some(*Octet::GARBAGE),
        Argument::Vector(lanes) if lanes[..len].iter().all(|byte| byte.is_constant()) => {
            Some(lanes.map(Octet::from))
        }
        _ => None,
    };
    let octets: Vec<Lanes<Octet>> = operands.iter().map(known).collect::<Option<_>>()?;
    let operands = operands.iter().zip(&octets).map(|(operand, octets)| match *operand {
        Argument::Scalar(number) => Argument::Scalar(number),
        _ => Argument::Vector(octets),
    });
    let results = bitwise::execute(op, &operands.collect::<Vec<_>>(), len, gates);
    Some(results.map(|half| half.map(|octet| octet.value().map_or(Byte::ANY, Byte::known))))
}

impl Symbol for Octet {
    const GARBAGE: &'static Lanes<Octet> = &crate::shuffle::bits::ANY_OCTETS;

    fn value(self) -> Option<u8> {
        Octet::value(self)
    }

    fn satisfies(self, want: Octet) -> bool {
        Octet::satisfies(self, want)
    }

    fn converted(conversion: &Conversion, input: &[Octet], gates: &mut Gates) -> Vec<Octet> {
        conversion.converted(input, gates)
    }

    fn execute(
        op: Op,
        operands: &[Argument<Octet>],
        len: usize,
        gates: &mut Gates,
    ) -> [Lanes<Octet>; 2] {
        bitwise::execute(op, operands, len, gates)
    }
}
