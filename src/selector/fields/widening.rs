//! Outputs that are the sign extensions of elements half as wide: a vunpack makes each pair of them.
//!
//! ```text
//! a:4 b:4 -> a:s16 b:s16     is     a:4 b:4 -> a:s8 b:s8, and then vunpack
//! ```

use crate::machine::Op;
use crate::shuffle::bits::{Bit, Octets, bit, octets};

/// Each instruction, and the bits of the elements that it reads.
pub const UNPACKS: [(Op, usize); 2] = [(Op::SignUnpackB, 8), (Op::SignUnpackH, 16)];

/// What must be unpacked to give `wants`.
pub fn narrowed(wants: &[Octets], width: usize, len: usize) -> Option<Vec<Octets>> {
    let narrow = |pair: &[Octets; 2]| {
        let wide = |at: usize| bit(&pair[at / (8 * len)], at % (8 * len));
        let is_extension = |at: usize| {
            at & width == 0 || wide(at) == Bit::ANY || wide(at) == wide((at & !(width - 1)) - 1)
        };
        (0..16 * len).all(is_extension).then(|| octets(len, |at| wide(2 * at - at % width)))
    };
    let (pairs, []) = wants.as_chunks() else { return None };
    pairs.iter().map(narrow).collect()
}
