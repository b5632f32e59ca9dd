//! Which record is in which lane. Any order will do, since all operands have the same.
//!
//! ```text
//! packed, stride 1     0 1 2 3 4 5 6 7       as in an array of the narrowest elements
//! packed, stride 2     0 4 1 5 2 6 3 7       as two vectors of elements twice as wide leave them
//! packed, stride 3     0 3 6 1 4 7 2 5       where each lies in an array of three such elements
//! in place             0 . . 1 . . 2 .       where each lies in its array, with lanes to spare
//! ```

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rustc_hash::FxBuildHasher;

use super::bundles::{Bundle, Use};
use crate::shuffle::conversion::Conversion;

/// Records that are further apart leave no order cheaper than the others.
const MOST_STRIDE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    /// Whether the places in the inputs count, or those in the outputs.
    pub follows_inputs: bool,
    /// `None` for in place.
    pub stride: Option<usize>,
}

/// An instance in a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Item {
    pub record: usize,
    pub instance: usize,
}

/// For each slab, what its lanes have.
pub type Lanes = Vec<Vec<Option<Item>>>;

impl Order {
    pub fn all(conversion: &Conversion, narrowest: usize) -> Vec<Order> {
        let of_arrays = conversion
            .sizes()
            .filter(|size| size.is_multiple_of(narrowest))
            .map(|size| size / narrowest);
        let strides =
            [1, 2, 4].into_iter().chain(of_arrays).filter(|&stride| stride <= MOST_STRIDE).unique();
        let strides = strides.map(Some).chain([None]);
        iproduct!(strides, [false, true])
            .map(|(stride, follows_inputs)| Order { follows_inputs, stride })
            .collect()
    }

    /// `None` if two items would have one lane.
    pub fn lanes(
        self,
        conversion: &Conversion,
        uses: &[Use],
        bundle: &Bundle,
        narrowest: usize,
    ) -> Option<Lanes> {
        let (records, len) = (conversion.block_records(), conversion.vector_bytes);
        let sizes =
            if self.follows_inputs { conversion.input_sizes() } else { conversion.output_sizes() };
        let mut items = Vec::new();
        for (instance, applications) in bundle.instances.iter().enumerate() {
            let bit = if self.follows_inputs {
                bundle.slots.first_bit(instance)?
            } else {
                uses[applications[0]].place
            };
            let (start, size) = array_with(sizes, bit / 8);
            let address = |record: usize| 8 * (start * records + record * size - start) + bit;
            items.extend((0..records).map(|record| (address(record), Item { record, instance })));
        }
        items.sort_by_key(|own| own.0);

        let first = bundle.instances[0][0];
        let bits = if self.follows_inputs {
            conversion.applications[first].fields.first()?.len()
        } else {
            uses[first].bits
        };
        let (count, bytes) =
            (len / narrowest, bits.div_ceil(8).next_power_of_two().clamp(narrowest, 4));
        let mut slabs = IndexMap::<usize, Vec<Option<Item>>, FxBuildHasher>::default();
        for (turn, (address, item)) in items.into_iter().enumerate() {
            let (slab, lane) = match self.stride {
                Some(stride) => (
                    turn / count,
                    turn * stride % count + ((turn % count) << stride.trailing_zeros()) / count,
                ),
                None => {
                    let (vector, parts) = (address / 8 / len, bytes / narrowest);
                    (vector / parts, address / 8 % len / bytes * parts + vector % parts)
                }
            };
            slabs.entry(slab).or_insert_with(|| vec![None; count])[lane]
                .replace(item)
                .is_none()
                .then_some(())?;
        }
        Some(slabs.into_values().collect())
    }
}

/// The first byte and the size of the record that has this `byte` of the records together.
fn array_with(sizes: &[usize], byte: usize) -> (usize, usize) {
    let mut arrays =
        sizes.iter().scan(0, |start, &size| Some((std::mem::replace(start, *start + size), size)));
    arrays.find(|(start, size)| byte < start + size).expect("a byte of the records")
}
