//! What a lane holds while a program runs: the name of a byte, or the names of its eight bits.

use super::{Argument, Op, Terms, bitwise, execute};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::{self, Byte, MAX_LANES};
use crate::shuffle::conversion::Conversion;

pub type Lanes<S> = [S; MAX_LANES];

/// Bytes are quicker, and enough for any mask.
pub trait Symbol: Copy + Eq + std::hash::Hash + From<Byte> + 'static {
    const GARBAGE: &'static Lanes<Self>;

    fn value(self) -> Option<u8>;
    fn satisfies(self, want: Self) -> bool;
    /// The input byte with this number, in records that lie end to end.
    fn named(byte: usize) -> Self;
    /// This one of the argument bytes.
    fn argument(byte: usize) -> Self;
    /// The output records of `conversion`, end to end, given its input records likewise.
    fn converted(conversion: &Conversion, input: &[Self], terms: &mut Terms) -> Vec<Self>;
    fn execute(
        op: Op,
        operands: &[Argument<Self>],
        len: usize,
        terms: &mut Terms,
    ) -> [Lanes<Self>; 2];

    /// Garbage in `have` satisfies only a don't-care in `want`.
    fn holds(have: &Lanes<Self>, want: &Lanes<Self>) -> bool {
        have.iter().zip(want).all(|(have, &want)| have.satisfies(want))
    }

    /// Whether it satisfies `want`, if the claims that this adds to `terms` turn out to be true.
    fn may_satisfy(self, want: Self, _terms: &mut Terms) -> bool {
        self.satisfies(want)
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

    /// Past the last name they go on from the second source, so as not to fall in step with a block.
    fn named(byte: usize) -> Byte {
        let source = byte / MAX_LANES;
        Byte::of((source + source / Byte::MAX_SOURCES) % Byte::MAX_SOURCES, byte % MAX_LANES)
    }

    fn argument(_: usize) -> Byte {
        Byte::ANY
    }

    fn holds(have: &Lanes<Byte>, want: &Lanes<Byte>) -> bool {
        bytes::satisfies(have, want)
    }

    /// It is right only for a conversion of whole bytes.
    fn converted(conversion: &Conversion, input: &[Byte], _: &mut Terms) -> Vec<Byte> {
        let byte = |octet: &Octet| match octet.sources().next() {
            Some(byte) => input.get(byte).copied().unwrap_or(Byte::ANY),
            None => octet.as_byte().unwrap_or(Byte::ANY),
        };
        conversion.octets.iter().map(byte).collect()
    }

    fn execute(op: Op, operands: &[Argument], len: usize, terms: &mut Terms) -> [Lanes<Byte>; 2] {
        let moved = execute(op, operands, len);
        let is_lost = moved[0][..len].contains(&Byte::ANY);
        is_lost.then(|| on_numbers(op, operands, len, terms)).flatten().unwrap_or(moved)
    }
}

/// Arithmetic does more than move bytes, but if they are all known, so is its result.
fn on_numbers(
    op: Op,
    operands: &[Argument],
    len: usize,
    terms: &mut Terms,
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
    let results = bitwise::execute(op, &operands.collect::<Vec<_>>(), len, terms);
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

    fn named(byte: usize) -> Octet {
        Octet::of(byte)
    }

    fn argument(byte: usize) -> Octet {
        Terms::argument_byte(byte)
    }

    fn may_satisfy(self, want: Octet, terms: &mut Terms) -> bool {
        self.satisfies(want)
            || self.0.into_iter().zip(want.0).all(|(have, want)| terms.may_satisfy(have, want))
    }

    fn converted(conversion: &Conversion, input: &[Octet], terms: &mut Terms) -> Vec<Octet> {
        conversion.converted(input, |application| terms.of_application(application))
    }

    fn execute(
        op: Op,
        operands: &[Argument<Octet>],
        len: usize,
        terms: &mut Terms,
    ) -> [Lanes<Octet>; 2] {
        bitwise::execute(op, operands, len, terms)
    }
}
