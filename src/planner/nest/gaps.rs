//! Stores to an output whose records have bytes that must stay as they are. Each is under a mask, which is
//! shifted as the bytes are, and which sees to the ends of a row too:
//!
//! ```text
//! records            _ _ _ a _ _ _ a | _ _ _ a . . . .        the row ends after three
//! aligned vectors    . . _ _ _ a _ _ | _ a _ _ _ a . .
//! mask               0 0 0 0 0 1 0 0 | 0 1 0 0 0 1 0 0
//! ```

use super::access::{Before, Extent, Span};
use super::ports::bytes_before;
use crate::codegen::func::{Builder, ValueId};
use crate::machine::{Action, Bank, Op};
use crate::shuffle::job::Array;

/// The lanes of aligned vector `at` of a tile that are to be stored.
pub fn lanes(
    builder: &mut Builder,
    array: &Array,
    span: &Span,
    before: Before,
    at: usize,
) -> ValueId {
    let table = |builder: &mut Builder, at: usize, mark: u8| {
        let len = builder.func.len;
        let lane =
            |byte: usize| if array.gaps.contains(&(byte % array.record_bytes)) { 0 } else { mark };
        let first = builder.tables(&[(at * len..(at + 1) * len).map(lane).collect()]);
        builder.table(first, 0)
    };
    let own = |builder: &mut Builder, at: usize| match span.extent {
        _ if at >= span.vectors => builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]),
        Extent::Part { bytes, .. } => {
            let masks = [table(builder, at, 0xff), bytes_before(builder, bytes, at)];
            builder.pure(Bank::Vector, Action::hvx(Op::And), &masks)
        }
        _ => table(builder, at, 0xff),
    };
    let (mut mask, mut bits) = (own(builder, at), builder.value(-1));
    if let Some(shift) = span.shift {
        let earlier = match before {
            _ if at > 0 => own(builder, at - 1),
            Before::Nothing => own(builder, span.vectors),
            Before::Tile(_) => table(builder, span.vectors - 1, 0xff),
            // The first trip heeds only the lowest bit of each lane, which the tile before it lacks.
            Before::Either { is_later, .. } => {
                bits = builder.value(is_later.select(-1, 0x0101_0101));
                table(builder, span.vectors - 1, 0xfe)
            }
        };
        mask = builder.pure(Bank::Vector, Action::hvx(Op::LeftAlign), &[mask, earlier, shift]);
    }
    builder.pure(Bank::Predicate, Action::hvx(Op::ToPredicate), &[mask, bits])
}
