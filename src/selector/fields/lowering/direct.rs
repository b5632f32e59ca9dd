//! Each output is computed as it stands, from bytes that were brought to their elements.
//!
//! ```text
//! s:24 -> s:s32      operand  _ s0 s1 s2      one arithmetic shift; no second shuffle
//! ```

use super::Lowering;
use super::operands::{Gatherer, Window};
use crate::shuffle::bits::{self, Octets};
use crate::shuffle::bytes;

pub fn lower(wants: &[Octets], window: Window, len: usize) -> Lowering {
    let mut gatherer = Gatherer::new(len);
    for want in wants {
        match bits::as_bytes(want) {
            Some(whole) => gatherer.pass(whole),
            None => gatherer.compute(want, window),
        };
    }
    gatherer.finish((0..wants.len()).map(|job| bytes::identity(job, len)).collect())
}
