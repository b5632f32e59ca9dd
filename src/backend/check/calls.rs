//! The calls on which a stream is checked: sizes from its guards, at every kind of alignment.

use itertools::{Itertools, iproduct};

use super::Subject;
use super::memory::Plane;
use crate::backend::codegen::Code;
use crate::backend::nest::{Aligned, Array};
use crate::machine::packet::Reg;
use crate::machine::{Action, Area, Scalar};

/// A guard of at most so much may count a loop's trips, and one of at most so many blocks may count records.
const MOST_TRIPS: usize = 24;
const MOST_BLOCKS: usize = 64;
/// So many trips more than its guard asks for run a kernel twice, however it is unrolled.
const TRIPS_BEYOND: [usize; 5] = [0, 1, 2, 3, 5];
/// Last blocks of at most so many lengths are tried.
const MOST_LENGTHS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Starts {
    /// On each side that is not aligned: no array is; or only one is not; or all but that one.
    AllOff(usize),
    FirstOff,
    LastOff,
    /// So many records into aligned rows.
    Cropped(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strides {
    /// With gaps; and on a side that is not aligned, by a few bytes more than whole vectors.
    Loose,
    Upwards,
    Packed,
    /// The inputs have none.
    Repeating,
    /// Too long for a prefetch.
    Far,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub width: usize,
    pub height: usize,
    pub aligned: Aligned,
    pub starts: Starts,
    pub strides: Strides,
    pub in_place: bool,
}

impl Call {
    pub fn aligned(width: usize, height: usize) -> Call {
        Call {
            width,
            height,
            aligned: Aligned::BOTH,
            starts: Starts::AllOff(0),
            strides: Strides::Loose,
            in_place: false,
        }
    }

    /// Where each of `arrays` lies.
    pub fn planes(&self, arrays: &[Array], len: usize) -> Vec<Plane> {
        let mut planes = arrays.iter().map(|array| self.plane(array, arrays, len)).collect_vec();
        let mut inputs = arrays
            .iter()
            .positions(|array| array.is_input && array.area == Area::Shared)
            .collect_vec();
        for (output, array) in
            arrays.iter().enumerate().filter(|(_, array)| self.in_place && !array.is_input)
        {
            if let Some(at) =
                inputs.iter().rposition(|&input| arrays[input].record_bytes == array.record_bytes)
            {
                planes[inputs.remove(at)] = planes[output];
            }
        }
        planes
    }

    fn plane(&self, array: &Array, arrays: &[Array], len: usize) -> Plane {
        let mut side = arrays.iter().filter(|other| other.is_input == array.is_input);
        let offset = match self.starts {
            _ if self.aligned.covers(array) => 0,
            Starts::AllOff(seed) => 1 + 29 * (seed + array.number) % (len - 1),
            Starts::FirstOff => (side.next() == Some(array)).into(),
            Starts::LastOff => (side.next_back() == Some(array)).into(),
            Starts::Cropped(records) => records * array.record_bytes,
        };
        let row_bytes = self.width * array.record_bytes;
        let keeps_alignment = offset == 0 || matches!(self.starts, Starts::Cropped(_));
        let with_gaps =
            (row_bytes.next_multiple_of(len) + if keeps_alignment { len } else { 20 }) as i32;
        let stride = match self.strides {
            Strides::Loose => with_gaps,
            Strides::Upwards => -with_gaps,
            Strides::Packed => row_bytes as i32,
            Strides::Repeating if array.is_input => 0,
            Strides::Repeating => with_gaps,
            Strides::Far => with_gaps + (1 << 16),
        };
        Plane {
            start: Plane::home(array.number) + offset as u32,
            stride,
            rows: self.height,
            row_bytes,
        }
    }
}

/// The numbers with which `code` compares, to choose a branch or a scalar.
fn guards(code: &Code) -> Vec<usize> {
    let (mut compared, mut guards) = ([None; Reg::COUNT], Vec::new());
    for inst in code.sections.iter().flat_map(|section| &section.packets).flatten() {
        match inst.action {
            Action::Scalar(Scalar::IsAbove(number) | Scalar::IsEqual(number)) => {
                compared[inst.writes[0].index()] = Some(number as usize)
            }
            Action::Branch(..) | Action::Scalar(Scalar::Choose) => {
                guards.extend(compared[inst.reads[0].index()])
            }
            _ => {}
        }
    }
    guards.into_iter().chain([0]).sorted_unstable().dedup().collect()
}

pub fn all(subject: &Subject) -> Vec<Call> {
    let (arrays, guards) = (subject.arrays, guards(subject.code));
    let (block, height) = (arrays.block_records, 1 + usize::from(arrays.has_rows));
    let trips = iproduct!(guards.iter().filter(|&&guard| guard <= MOST_TRIPS), TRIPS_BEYOND)
        .map(|(guard, more)| guard + more);
    let trips = trips.sorted_unstable().dedup().collect_vec();
    let near_guards = guards
        .iter()
        .filter(|&&guard| guard <= MOST_BLOCKS * block)
        .flat_map(|&guard| [guard, guard + 1])
        .collect_vec();
    // Each vector of a block is the last one, in turn.
    let lengths = arrays
        .all
        .iter()
        .map(|array| array.vectors.len())
        .fold(1, usize::max)
        .min(block)
        .min(MOST_LENGTHS);
    let parts = (1..=lengths).map(|part| (part * block / lengths - part % 2).max(1)).collect_vec();

    let mut calls = Vec::new();
    for aligned in arrays.promised.possible() {
        // Each ending of a loop is followed by the least and the most that it can leave.
        let fewest = usize::from(aligned != Aligned::BOTH);
        let whole = iproduct!(&trips, [fewest, fewest + block - 1])
            .map(|(trips, left)| trips * block + left);
        let is_last = Some(aligned) == arrays.promised.possible().next_back();
        let ends = parts.iter().flat_map(|&part| [block + part, if is_last { part } else { 1 }]);
        for (seed, width) in whole
            .chain(near_guards.iter().copied())
            .chain(ends)
            .sorted_unstable()
            .dedup()
            .enumerate()
        {
            // Each new offset gives new vectors, which are most of a large block's time.
            let all_off = Starts::AllOff(if subject.is_large() { seed % 4 } else { seed });
            let starts = [all_off, Starts::FirstOff, all_off, Starts::LastOff][seed % 4];
            let strides = [Strides::Loose, Strides::Upwards, Strides::Repeating][seed % 3];
            calls.push(Call { width, height, aligned, starts, strides, in_place: false });
        }
        let plain = Call { aligned, ..Call::aligned(0, height) };
        for (width, starts) in
            iproduct!([1, block, 2 * block], [Starts::AllOff(0), Starts::FirstOff, Starts::LastOff])
        {
            calls.extend((aligned != Aligned::BOTH).then_some(Call { width, starts, ..plain }));
        }
        calls.extend(with_prefetches(subject, plain));
    }
    let worst = Call { aligned: arrays.promised, ..Call::aligned(0, height) };
    calls.extend(near_guards.iter().map(|&width| Call {
        width,
        starts: Starts::Cropped(37),
        ..worst
    }));
    if arrays.works_in_place() {
        let widths = [parts[0], block + parts[lengths / 2], trips[trips.len() - 1] * block + 1];
        let alike =
            if arrays.promised == Aligned::NEITHER { Aligned::NEITHER } else { Aligned::BOTH };
        calls.extend(iproduct!(widths, [Aligned::BOTH, alike]).map(|(width, aligned)| Call {
            width,
            aligned,
            in_place: true,
            ..worst
        }));
    }
    if arrays.has_rows {
        calls.extend(with_rows(block, &trips, &parts, &near_guards, worst));
    }
    calls
}

/// The heights near each guard, on narrow aligned images; and packed rows.
fn with_rows(
    block: usize,
    heights: &[usize],
    parts: &[usize],
    widths: &[usize],
    worst: Call,
) -> Vec<Call> {
    const TALL: usize = 4;
    let narrow = iproduct!([block.div_ceil(2), 2 * block + block / 2], heights.iter().copied());
    let parts = parts.iter().map(|part| block + part);
    let others = parts
        .chain(widths.iter().copied())
        .filter(|&width| width <= 5 * block)
        .map(|width| (width, TALL));
    let with_columns = worst.aligned.possible().filter(|aligned| aligned.outputs).collect_vec();
    let column = |((width, height), &aligned)| Call { width, height, aligned, ..worst };
    let mut calls = narrow.chain(others).cartesian_product(&with_columns).map(column).collect_vec();
    calls
        .iter_mut()
        .step_by(3)
        .for_each(|call| (call.strides, call.starts) = (Strides::Upwards, Starts::LastOff));
    calls.push(Call {
        width: 3 * block,
        height: TALL,
        aligned: with_columns[with_columns.len() - 1],
        in_place: true,
        ..worst
    });
    calls.extend(heights.iter().map(|&height| Call { width: block, height, ..worst }));
    // A promise covers the strides, even of packed rows.
    let widths =
        if worst.aligned == Aligned::NEITHER { [1, block + 1] } else { [block, 2 * block] };
    let packed = iproduct!(widths, [1, 3], [Aligned::BOTH, worst.aligned]);
    calls.extend(packed.map(|(width, height, aligned)| Call {
        width,
        height,
        aligned,
        strides: Strides::Packed,
        ..worst
    }));
    calls.push(Call { width: block + 1, height: 1, ..worst });
    calls
}

/// Enough steps for every input to have its turn again, in one long row, in wide rows and in narrow ones.
fn with_prefetches(subject: &Subject, plain: Call) -> Vec<Call> {
    let Some(prefetch) = subject.prefetch else { return Vec::new() };
    let (strip, block) = (prefetch.strip_records, subject.arrays.block_records);
    let steps = subject.arrays.all.iter().filter(|array| array.is_input).count() + 4;
    let mut calls = vec![Call { width: steps * strip + block.div_ceil(2), height: 1, ..plain }];
    if subject.arrays.has_rows {
        let narrow =
            Call { width: block, height: steps * prefetch.step_records.div_ceil(block), ..plain };
        let wide = Call { width: strip + 1, height: steps, ..plain };
        calls.extend([Call { strides: Strides::Upwards, ..narrow }, wide]);
        calls.extend([Strides::Far, Strides::Repeating].map(|strides| Call {
            strides,
            width: strip / 2,
            ..wide
        }));
    }
    calls
}
