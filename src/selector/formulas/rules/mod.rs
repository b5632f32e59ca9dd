//! From the normal form to instructions, for one *slab* of lanes. Each rule is a row of [`RULES`], and the first that
//! applies is taken.
//!
//! A slab has a lane for each of its narrowest elements. Wider numbers take two or four vectors, dealt as HVX's
//! widening instructions deal them, so that no lane ever leaves its word:
//!
//! ```text
//! bytes    0 1 2 3 4 5 6 7        halfwords    0 2 4 6        words    0 4      2 6
//!                                              1 3 5 7                 1 5      3 7
//! ```

mod calls;
mod choices;
mod leaves;
mod lookups;
mod lowering;
mod narrowing;
mod products;
mod shifts;
mod sums;

use super::normal::Id;
pub use lowering::{Lowering, Operand, Style, Value, Want};

/// `None` if it does not apply.
type Rule = fn(&mut Lowering, Id, Want) -> Option<Value>;

pub const RULES: [(&str, Rule); 24] = [
    ("constant", leaves::constant),
    ("argument", leaves::argument),
    ("field", leaves::field),
    ("saturating sum", narrowing::saturating_sum),
    ("product of fractions", products::of_fractions),
    ("narrowing shift", narrowing::narrowing_shift),
    ("sum", sums::sum),
    ("average", shifts::average),
    ("shift of a lesser sum", shifts::of_a_lesser_sum),
    ("shift that narrows", shifts::that_narrows),
    ("shift", shifts::by_a_constant),
    ("shift by a variable", shifts::by_a_variable),
    ("leading zeros", shifts::leading_zeros),
    ("signed wrap", shifts::wrapped),
    ("clamp", choices::clamp),
    ("extreme", choices::extreme),
    ("distance", choices::distance),
    ("magnitude", choices::magnitude),
    ("logic", choices::logic),
    ("choice", choices::select),
    ("table that is a sum", lookups::as_arithmetic),
    ("table", lookups::entry),
    ("call", calls::call),
    ("in words", in_words),
];

fn in_words(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let restated = lowering.graph.in_words(id)?;
    lowering.at(restated, want)
}
