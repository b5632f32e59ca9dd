//! Runs an instruction that only moves whole bytes on anything at all: each travels under a name.

use arrayvec::ArrayVec;

use super::{Argument, Kind, Lanes, Op, execute};
use crate::shuffle::bytes::{self, Byte, MAX_LANES, Vector};

/// The result, low half first. `value` says which lanes are known, as controls must be. `made` gives
/// what stands for a constant or for garbage.
pub fn carry<T: Copy>(
    op: Op,
    operands: &[Argument<T>],
    len: usize,
    value: impl Fn(T) -> Option<u8>,
    made: impl Fn(Byte) -> T,
) -> [Lanes<T>; 2] {
    // Two for each operand.
    let mut vectors = ArrayVec::<Option<&Lanes<T>>, 8>::new();
    vectors.extend(operands.iter().flat_map(|operand| match *operand {
        Argument::Scalar(_) => [None, None],
        Argument::Vector(vector) => [Some(vector), None],
        Argument::Pair(low, high) => [Some(low), Some(high)],
    }));
    let name = |(number, vector): (usize, &Option<&Lanes<T>>)| {
        vector.map_or(bytes::ANY_VECTOR, |vector| {
            bytes::vector(len, |lane| {
                value(vector[lane]).map_or(Byte::of(number, lane), Byte::known)
            })
        })
    };
    let named: ArrayVec<Vector, 8> = vectors.iter().enumerate().map(name).collect();
    let in_bytes = |(at, operand): (usize, &Argument<T>)| match *operand {
        Argument::Scalar(value) => Argument::Scalar(value),
        Argument::Vector(_) => Argument::Vector(&named[2 * at]),
        Argument::Pair(..) => Argument::Pair(&named[2 * at], &named[2 * at + 1]),
    };
    let operands: ArrayVec<Argument, 4> = operands.iter().enumerate().map(in_bytes).collect();
    let held = |byte: Byte| {
        let carried = byte.origin().and_then(|(number, lane)| Some(vectors[number]?[lane]));
        carried.unwrap_or_else(|| made(byte))
    };
    let [low, high] = execute(op, &operands, len);
    let mut results = [[made(Byte::ANY); MAX_LANES]; 2];
    let halves = 1 + usize::from(op.spec().result == Kind::Pair);
    for (result, half) in results.iter_mut().zip([&low, &high]).take(halves) {
        result.iter_mut().zip(half).for_each(|(lane, &byte)| *lane = held(byte));
    }
    results
}
