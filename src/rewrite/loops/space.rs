//! The arrays of a nest, and the axes along which they run.
//!
//! ```text
//! loads  %s + 4x + 1,  %s + 4x + 3      an input at %s, with records of 4 bytes
//! stores %u + x,       %u + x + 8192    two outputs, with records of 1 byte
//! ```
//!
//! Each loop is an axis. If bytes are only copied, loops that were unrolled may be rolled up again into more.

use std::collections::BTreeSet;

use itertools::{Itertools, izip};

use super::obstacle::{Attempt, Obstacle};
use super::record::Record;
use super::trace::{Sum, Trace};
use crate::shuffle::bits::Octet;
use crate::shuffle::conversion::Conversion;

/// The smallest page. A function reads whole records, and so must not skip a page that the loop does.
pub const PAGE_BYTES: i64 = 4096;

#[derive(Clone)]
pub struct Space {
    /// Of each axis. The loops come first, from the outermost.
    pub sizes: Vec<Sum>,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
    /// Whether it has been rolled up, so that a record is one byte, and is copied.
    pub is_a_copy: bool,
}

#[derive(Clone)]
pub struct Array {
    /// Of the record in any trip, and in the first.
    pub address: Sum,
    pub origin: Sum,
    /// For each axis.
    pub strides: Vec<Sum>,
    pub record_bytes: i64,
    /// The bytes of a record that are accessed.
    pub used: BTreeSet<i64>,
}

/// An axis along which an array has no gaps.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    pub axis: usize,
    pub is_backwards: bool,
}

/// An axis that was unrolled, with a stride on each of `N` tracks.
pub struct Unrolled<const N: usize> {
    pub size: usize,
    pub strides: [Sum; N],
}

impl Space {
    fn sizes(trace: &Trace) -> Vec<Sum> {
        trace.findings.levels.iter().map(|level| trace.values.sum(level.trips)).collect()
    }

    /// With a record for each trip.
    pub fn of(trace: &Trace, record: &Record) -> Attempt<Space> {
        let outputs = arrays(trace, record.stored.keys(), false)?;
        let inputs = arrays(trace, record.loaded.keys(), true)?;
        match (inputs.len(), outputs.len()) {
            (_, 0) => Err(Obstacle::NoOutput),
            (0, _) => Err(Obstacle::NoInput),
            (inputs, outputs) if inputs + outputs > Conversion::MOST_ARRAYS => {
                Err(Obstacle::Arrays)
            }
            _ => Ok(Space { sizes: Space::sizes(trace), inputs, outputs, is_a_copy: false }),
        }
    }

    /// `None` unless a trip copies a box of bytes, and loads no others.
    pub fn rolled_up(trace: &Trace, record: &Record) -> Option<Space> {
        let source = |octet: Octet| octet.sources().next().filter(|&byte| octet == Octet::of(byte));
        let pair = |(to, &(octet, _)): (&Sum, &(Octet, usize))| {
            Some([to.clone(), record.loaded.get_index(source(octet)?)?.0.clone()])
        };
        let pairs: Vec<[Sum; 2]> = record.stored.iter().map(pair).collect::<Option<_>>()?;
        (pairs.iter().map(|own| &own[1]).unique().count() == record.loaded.len()).then_some(())?;
        let (first, axes) = progression(pairs)?;
        let array = |side: usize| {
            let mut strides = trace.values.strides(&first[side], trace.findings.levels.len())?;
            strides.extend(axes.iter().map(|own| own.strides[side].clone()));
            let origin = trace.values.fixed_part(&first[side]);
            let is_sound = strides.iter().all(|own| {
                trace.values.is_a_fixed_sum(own) && (side == 1 || own.value() != Some(0))
            });
            is_sound.then(|| {
                vec![Array {
                    address: first[side].clone(),
                    origin,
                    strides,
                    record_bytes: 1,
                    used: [0].into(),
                }]
            })
        };
        let sizes = Space::sizes(trace)
            .into_iter()
            .chain(axes.iter().map(|own| Sum::number(own.size as i64)))
            .collect();
        Some(Space { sizes, outputs: array(0)?, inputs: array(1)?, is_a_copy: true })
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }
}

impl Array {
    /// The axes that lie end to end in it, from the innermost; and the bytes that they span.
    pub fn chain(&self, sizes: &[Sum]) -> (Vec<Link>, Sum) {
        let (mut chain, mut span) = (Vec::<Link>::new(), Sum::number(self.record_bytes));
        let links = (0..sizes.len())
            .rev()
            .cartesian_product([false, true])
            .map(|(axis, is_backwards)| Link { axis, is_backwards });
        while let Some(next) = links.clone().find(|link| {
            self.strides[link.axis] == span.times(if link.is_backwards { -1 } else { 1 })
                && chain.iter().all(|own| own.axis != link.axis)
        }) {
            span = &span * &sizes[next.axis];
            chain.push(next);
        }
        (chain, span)
    }

    /// Where it would start, if `axis` were counted from its far end.
    pub fn far_end(&self, axis: usize, sizes: &[Sum]) -> Sum {
        &self.strides[axis] * &sizes[axis].offset(-1)
    }

    /// The bytes of a record that are not accessed.
    pub fn gaps(&self) -> impl Iterator<Item = i64> {
        (0..self.record_bytes).filter(|byte| !self.used.contains(byte))
    }

    /// `s[4 * i + 3]` is taken as the last byte of a record at `s`, which is more likely aligned.
    fn widened(self) -> Array {
        let skipped = self.address.constant.rem_euclid(self.record_bytes);
        if self.used.iter().any(|byte| byte + skipped >= self.record_bytes) {
            return self;
        }
        let used = self.used.iter().map(|byte| byte + skipped).collect();
        Array {
            address: self.address.offset(-skipped),
            origin: self.origin.offset(-skipped),
            used,
            ..self
        }
    }
}

/// Each array starts at the lowest of the `addresses` that no other has. Its record is its least constant stride.
fn arrays<'a>(
    trace: &Trace,
    addresses: impl Iterator<Item = &'a Sum>,
    is_input: bool,
) -> Attempt<Vec<Array>> {
    let (values, mut arrays) = (&trace.values, Vec::<Array>::new());
    for address in addresses.sorted() {
        if let Some(last) = arrays.last_mut()
            && let Some(byte) = (address - &last.address)
                .value()
                .filter(|byte| (0..last.record_bytes).contains(byte))
        {
            last.used.insert(byte);
            continue;
        }
        let is_carried = address.atoms().any(|atom| values.is_carried(atom));
        let strides = values
            .strides(address, trace.findings.levels.len())
            .ok_or(if is_carried { Obstacle::Carried } else { Obstacle::Scatters })?;
        if !is_input && strides.iter().any(|own| own.value() == Some(0)) {
            return Err(Obstacle::StoresAgain);
        }
        let steps = strides.iter().filter_map(Sum::value).map(i64::abs);
        let record_bytes =
            steps.filter(|own| (1..=PAGE_BYTES).contains(own)).min().ok_or(Obstacle::Strides)?;
        arrays.push(Array {
            address: address.clone(),
            origin: values.fixed_part(address),
            strides,
            record_bytes,
            used: [0].into(),
        });
    }
    Ok(arrays.into_iter().map(Array::widened).collect())
}

/// The first of `points` and the axes of a box that has just those, from the outermost. Each has an address on `N` tracks.
///
/// ```text
/// d, d + 1, d + w, d + w + 1, d + 2w, d + 2w + 1        3 with a stride of w, and 2 with a stride of 1
/// ```
pub fn progression<const N: usize>(
    mut points: Vec<[Sum; N]>,
) -> Option<([Sum; N], Vec<Unrolled<N>>)> {
    let monomials =
        points.iter().flat_map(|own| own[0].factors.keys().cloned()).unique().collect_vec();
    points.sort_by_cached_key(|own| {
        (
            monomials.iter().map(|one| own[0].factors.get(one).copied().unwrap_or(0)).collect_vec(),
            own[0].constant,
        )
    });
    let mut axes = Vec::new();
    while points.len() > 1 {
        let step = |two: &[[Sum; N]]| {
            std::array::from_fn::<_, N, _>(|track| &two[1][track] - &two[0][track])
        };
        let strides = step(&points);
        let size = 1 + points.windows(2).take_while(|two| step(two) == strides).count();
        let is_alike = |run: &[[Sum; N]]| {
            run.len() == size
                && run.windows(2).all(|two| izip!(step(two), &strides).all(|own| own.0 == *own.1))
        };
        points.chunks(size).all(is_alike).then_some(())?;
        points = points.into_iter().step_by(size).collect();
        axes.insert(0, Unrolled { size, strides });
    }
    Some((points.pop()?, axes))
}
