//! Bytes that are all made alike from a few runs of five bits: a vlut32 for each run, with the data as
//! its indices.
//!
//! ```text
//! x:4 _:4 -> x:s8                  table  0 1 .. 7 -8 .. -1, twice
//! (x:1)*4 _:4, (y:1)*4 _:4 -> (x y)*4      spread(x) | spread(y) << 1
//! ```

use std::rc::Rc;

use itertools::Itertools;

use super::bench::{Bench, Control, Value};
use crate::machine::Op;
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets, VECTOR_BITS};

const INDEX_BITS: usize = 5;
const MOST_LOOK_UPS: usize = 3;

/// The tables are made from the first byte that is wanted. The caller checks that they suit the others.
pub fn value(bench: &mut Bench, want: &Octets) -> Option<Value> {
    let (lane, model) = want.iter().enumerate().find(|(_, octet)| **octet != Octet::ANY)?;
    let mut origins = model.0.iter().filter_map(|bit| bit.origin()).sorted().collect_vec();
    let mut sum: Option<Value> = None;
    for _ in 0..MOST_LOOK_UPS {
        let Some(&highest) = origins.last() else { break };
        let operand = highest / VECTOR_BITS;
        let start = operand * VECTOR_BITS + 8 * lane;
        let first = start + highest.checked_sub(start)?.saturating_sub(INDEX_BITS - 1);
        origins.retain(|&origin| origin < first);
        let entries = looked_up(bench, *model, (operand, first), first - start)?;
        sum = match sum {
            Some(sum) => bench.apply(Op::Or, &[&sum, &entries], None),
            None => Some(entries),
        };
    }
    sum
}

/// The bits of `model` that come from the run at bit `first`, which is so far `down` from its byte.
fn looked_up(
    bench: &mut Bench,
    model: Octet,
    (operand, first): (usize, usize),
    down: usize,
) -> Option<Value> {
    (down < 16).then_some(())?;
    let mut table = ANY_OCTETS;
    for index in 0..1 << INDEX_BITS {
        let is_set = |bit: usize| {
            (first..first + INDEX_BITS).contains(&bit) && index >> (bit - first) & 1 == 1
        };
        // A look-up reads every second byte of its table.
        table[2 * index] = model.relocated(|bit| Bit::known(is_set(bit)));
    }
    let (mut indices, table) =
        (bench.operand(operand), bench.repeated(Rc::new(table), 2 << INDEX_BITS));
    if down > 0 {
        indices = bench.apply(Op::ShiftDownH, &[&indices], Some(&Control::Scalar(down as i32)))?;
    }
    bench.apply(Op::Lut32Any, &[&indices, &table], Some(&Control::Scalar(0)))
}
