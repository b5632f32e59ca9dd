//! Conversions whose fields are not whole bytes: a layer above masks.
//!
//! ```text
//! inputs ─ byte shuffle ─▶ operands ─ arithmetic within words ─▶ results ─ byte shuffle ─▶ outputs
//! ```
//!
//! A `lowering` says which operands and results there are. The search solves its two shuffles, and
//! `arithmetic` finds the shifts, masks and merges between them. Lowerings compete on the whole.

mod arithmetic;
mod contest;
mod lowering;
mod widening;

use crate::machine::Machine;
use crate::selector::goal::Numbering;
use crate::selector::search::{Contenders, Options};
use crate::shuffle::bits::{Octets, VECTOR_BITS, as_bytes, bit};
use crate::shuffle::conversion::Conversion;
use contest::Contest;

/// Plans for one block, with few ops or few cycles.
pub fn contenders(conversion: &Conversion, options: &Options, machine: Machine) -> Contenders {
    let (wants, inputs) = (conversion.wants(), conversion.whole_bytes.inputs());
    let array_sizes = conversion.sizes().collect();
    Contenders {
        candidates: Contest::new(inputs, array_sizes, options, machine).run(&wants),
        numbering: Numbering {
            sources: (0..inputs).collect(),
            outputs: (0..wants.len()).collect(),
        },
        lower_bound: lower_bound(&wants),
    }
}

/// An instruction makes at most two vectors, and no vector serves two outputs that clash.
fn lower_bound(wants: &[Octets]) -> u32 {
    let clash = |a: &Octets, b: &Octets| {
        (0..VECTOR_BITS)
            .any(|at| !bit(a, at).satisfies(bit(b, at)) && !bit(b, at).satisfies(bit(a, at)))
    };
    let mut computed: Vec<&Octets> = Vec::new();
    for want in wants.iter().filter(|want| as_bytes(want).is_none()) {
        if computed.iter().all(|other| clash(other, want)) {
            computed.push(want);
        }
    }
    computed.len().div_ceil(2) as u32
}
