//! A call of a job's function: its sizes, and how its arrays are to lie in memory.

use itertools::Itertools;

use super::frame::TABLES;
use crate::machine::Site;
use crate::shuffle::job::{Aligned, Fill, Job};

/// Bytes between two arrays.
const GAP: i64 = 1 << 20;
/// What a parameter is given that is only a number. Its bytes differ.
pub const VALUE: u32 = 0xa7b6_c5d4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Starts {
    /// On each side that is not aligned: no array is; or only one is not; or all but that one.
    AllOff(usize),
    FirstOff,
    LastOff,
    /// So many records into aligned rows.
    Cropped(usize),
}

/// Those that are parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strides {
    /// With gaps; and on a side that is not aligned, by a few bytes more than whole vectors.
    Loose,
    /// The same, with every other one negative.
    Upwards,
    Packed,
    /// The inputs have none.
    Repeating,
    /// The outermost is too long for a prefetch.
    Far,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub sizes: Vec<usize>,
    pub aligned: Aligned,
    pub starts: Starts,
    pub strides: Strides,
    /// Parameters that leave no gap, whatever the others do.
    pub packed: Vec<usize>,
    pub in_place: bool,
    /// Whether it is too long to run whole.
    pub leaps: bool,
    /// Its prefetches must come so many loads before their lines.
    pub least_lead: usize,
    /// Whether they must ask for most of the lines that it loads.
    pub fetches_most: bool,
    /// Shortcuts that it is to pass by, since what lies behind them must be right for any call.
    pub refused: Vec<Site>,
}

impl Call {
    pub fn aligned(sizes: Vec<usize>) -> Call {
        let (aligned, starts, strides) = (Aligned::BOTH, Starts::AllOff(0), Strides::Loose);
        Call {
            sizes,
            aligned,
            starts,
            strides,
            packed: Vec::new(),
            in_place: false,
            leaps: false,
            least_lead: 0,
            fetches_most: false,
            refused: Vec::new(),
        }
    }

    /// One for each parameter of `job`; `None` if no memory could hold its arrays.
    pub fn arguments(&self, job: &Job) -> Option<Vec<i64>> {
        // An input that is not read is nowhere.
        let mut arguments = vec![1; job.parameters.len()];
        job.sizes()
            .zip_eq(&self.sizes)
            .for_each(|(parameter, &size)| arguments[parameter] = size as i64);
        if let Fill::Parameter { number, .. } = job.fill {
            arguments[number] = VALUE.into();
        }
        // The tables lie below the arrays, and in some calls are aligned. A number is only a name.
        for (turn, (parameter, _)) in (1..).zip(job.arguments()) {
            let offset =
                if self.aligned.inputs && job.promised != Aligned::BOTH { 0 } else { 37 * turn };
            arguments[parameter] = turn * GAP / 32 + offset;
        }
        let mut free = GAP;
        for (number, array) in job.accessed() {
            let offset = self.offset(job, number);
            let keeps_alignment = offset == 0 || matches!(self.starts, Starts::Cropped(_));
            for parameter in array.strides.clone().rev() {
                let (below, above) = reach(job, number, &arguments, |own| own > parameter);
                arguments[parameter] =
                    self.stride(job, number, parameter, below.checked_add(above)?, keeps_alignment);
            }
            let (below, above) = reach(job, number, &arguments, |_| true);
            let start = free.saturating_add(below).min(TABLES.into()) / GAP * GAP + GAP;
            arguments[array.pointer] = start + offset as i64;
            free = Some(start.saturating_add(above).saturating_add(GAP))
                .filter(|&end| end < TABLES.into())?;
        }
        if self.in_place {
            share(job, &mut arguments);
        }
        Some(arguments)
    }

    fn offset(&self, job: &Job, number: usize) -> usize {
        let array = &job.arrays[number];
        let mut side =
            job.accessed().filter(|other| other.1.is_input == array.is_input).map(|other| other.0);
        match self.starts {
            _ if self.aligned.covers(array) => 0,
            Starts::AllOff(seed) => 1 + 29 * (seed + number) % (job.vector_bytes() - 1),
            Starts::FirstOff => (side.next() == Some(number)).into(),
            Starts::LastOff => (side.last() == Some(number)).into(),
            Starts::Cropped(records) => records * array.record_bytes,
        }
    }

    /// `least` spans all that lies within one step of it.
    fn stride(
        &self,
        job: &Job,
        number: usize,
        parameter: usize,
        least: i64,
        keeps_alignment: bool,
    ) -> i64 {
        let (array, len) = (&job.arrays[number], job.vector_bytes() as i64);
        let whole = (least.min(TABLES.into()) + len - 1) / len * len;
        let loose = whole + if keeps_alignment { len } else { 20 };
        match self.strides {
            _ if self.packed.contains(&parameter) => least,
            Strides::Upwards if (array.strides.end - parameter) % 2 == 1 => -loose,
            Strides::Packed if job.promised.covers(array) => whole,
            Strides::Packed => least,
            Strides::Repeating if array.is_input => 0,
            Strides::Far if parameter == array.strides.start => loose + (1 << 16),
            _ => loose,
        }
    }
}

/// How far an array reaches below and above its pointer, along the axes that have no strides among the
/// parameters but those that are `counted`.
fn reach(
    job: &Job,
    number: usize,
    arguments: &[i64],
    counted: impl Fn(usize) -> bool,
) -> (i64, i64) {
    let array = &job.arrays[number];
    let (mut below, mut above) = (0i64, array.record_bytes as i64);
    for axis in &job.axes {
        let stride = &axis.strides[number];
        if stride
            .unknowns
            .iter()
            .all(|one| !array.strides.contains(&one.parameter) || counted(one.parameter))
        {
            let bytes = stride
                .magnitude_in(arguments)
                .saturating_mul((axis.size.magnitude_in(arguments) - 1).max(0));
            let side = if bytes < 0 { &mut below } else { &mut above };
            *side = side.saturating_add(bytes.saturating_abs());
        }
    }
    (below, above)
}

/// Gives each input that can have it the memory of an output.
fn share(job: &Job, arguments: &mut [i64]) {
    let (mut inputs, outputs): (Vec<_>, Vec<_>) =
        job.accessed().map(|own| own.1).partition(|array| array.is_input);
    for output in outputs.into_iter().filter(|output| output.may_be_shared) {
        if let Some(at) = inputs.iter().rposition(|input| input.record_bytes == output.record_bytes)
        {
            arguments.copy_within(output.pointer..output.strides.end, inputs.remove(at).pointer);
        }
    }
}
