//! Bytes that are all one function of five neighbouring bits: a vlut32, with the data as its indices.
//!
//! ```text
//! x:4 _:4 -> x:s8       table  0 1 .. 7 -8 .. -1, twice
//! ```

use std::rc::Rc;

use super::bench::{Bench, Control, Value};
use crate::machine::Op;
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets};

const INDEX_BITS: usize = 5;

/// The table is made from the first byte that is wanted. The caller checks that it suits the others.
pub fn value(bench: &mut Bench, want: &Octets) -> Option<Value> {
    let (lane, model) = want.iter().enumerate().find(|(_, octet)| **octet != Octet::ANY)?;
    let origins = model.0.iter().filter_map(|bit| bit.origin());
    let (lowest, highest) = (origins.clone().min()?, origins.max()?);
    let down = highest.checked_sub(8 * lane)?.saturating_sub(INDEX_BITS - 1);
    let first = 8 * lane + down;
    (first <= lowest && down < 16).then_some(())?;

    let mut table = ANY_OCTETS;
    for index in 0..1 << INDEX_BITS {
        // A look-up reads every second byte of its table.
        table[2 * index] = model.relocated(|bit| Bit::known(index >> (bit - first) & 1 == 1));
    }
    let (mut indices, table) = (bench.operand(0), bench.repeated(Rc::new(table), 2 << INDEX_BITS));
    if down > 0 {
        indices = bench.apply(Op::ShiftDownH, &[&indices], Some(&Control::Scalar(down as i32)))?;
    }
    bench.apply(Op::Lut32Any, &[&indices, &table], Some(&Control::Scalar(0)))
}
