//! What a call may turn out to have that makes its job simpler. Each such case gets a tile of its own.

use std::sync::Arc;

use itertools::Itertools;

use crate::shuffle::job::{Axis, Job, Known, Term};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Case {
    /// It holds if any of these does.
    pub alternatives: Vec<Known>,
    /// That of its loops; `None` if it assumes no size.
    pub name: Option<&'static str>,
    /// Whether the caller has not asked for it, so that it is kept only if it takes little code.
    pub is_a_guess: bool,
}

impl Case {
    pub fn any() -> Case {
        Case { alternatives: vec![Vec::new()], name: None, is_a_guess: false }
    }

    /// Whether the caller has named its sizes.
    pub fn is_likely(&self) -> bool {
        self.name.is_some() && !self.is_a_guess
    }

    pub fn always_holds(&self) -> bool {
        self.alternatives.iter().any(Vec::is_empty)
    }
}

/// Each with its job. The last always holds.
pub fn all(job: &Job) -> Vec<(Case, Arc<Job>)> {
    let choices = job.sizes().map(|parameter| {
        let likely = job.parameters[parameter].likely.iter();
        likely.map(|&size| Some((parameter, Term::number(size)))).chain([None]).collect_vec()
    });
    let mut cases = Vec::new();
    for sizes in choices.multi_cartesian_product() {
        let sizes: Known = sizes.into_iter().flatten().collect();
        let name = (!sizes.is_empty()).then_some("likely size");
        let known = [sizes.clone(), dense_strides(&job.simplified(&sizes))].concat();
        cases.push((
            Case { alternatives: vec![known.clone()], name, is_a_guess: false },
            job.simplified(&known),
        ));
    }
    let general = job.simplified(&[]);
    let before_the_general = cases.len() - 1;
    cases.splice(
        before_the_general..before_the_general,
        plain_copy(&general).into_iter().chain(usual_sizes(&general)),
    );
    if cases.last().is_none_or(|last| !last.0.always_holds()) {
        cases.push((Case::any(), general));
    }
    cases.into_iter().map(|(case, job)| (case, Arc::new(job))).collect()
}

/// The strides that would lengthen rows which are shorter than a vector, and the values with which they do.
fn dense_strides(job: &Job) -> Known {
    let mut known = Known::new();
    for (number, array) in job.accessed().filter(|own| !job.promised.covers(own.1)) {
        for parameter in array.strides.clone().rev() {
            let job = job.simplified(&known);
            let row = job.chain(number).into_iter().map(|axis| &job.axes[axis].size);
            let row = row.fold(Term::number(array.record_bytes), |bytes, size| bytes.times(size));
            if row.known().is_none_or(|bytes| bytes >= job.vector_bytes()) {
                break;
            }
            let is_used = |axis: &Axis| {
                axis.strides[number].unknowns.iter().any(|one| one.parameter == parameter)
            };
            known.extend(job.axes.iter().any(is_used).then_some((parameter, row)));
        }
    }
    known
}

fn usual_sizes(job: &Job) -> impl Iterator<Item = (Case, Job)> {
    job.sizes().filter_map(|parameter| {
        let size = vec![(parameter, Term::number(job.parameters[parameter].usual?))];
        let known = [size.clone(), dense_strides(&job.simplified(&size))].concat();
        let job = job.simplified(&known);
        Some((Case { alternatives: vec![known], name: Some("usual size"), is_a_guess: true }, job))
    })
}

/// The calls in which an axis has one index, and so nothing changes its order: `p c -> c p` with one channel.
fn plain_copy(job: &Job) -> Option<(Case, Job)> {
    let is_one_run = |job: &Job| {
        job.paddings.is_empty()
            && job.axes.iter().all(|axis| axis.strides.iter().all(|own| *own == Term::number(1)))
    };
    let of_one_index = |axis: &Axis| -> Known {
        axis.size.unknowns.iter().map(|one| (one.parameter, Term::number(one.group))).collect()
    };
    let alternatives = job
        .axes
        .iter()
        .map(of_one_index)
        .filter(|known| !known.is_empty() && is_one_run(&job.simplified(known)));
    let alternatives = alternatives.collect_vec();
    if alternatives.is_empty() || is_one_run(job) || !job.conversion.is_a_copy() {
        return None;
    }
    let bytes = Axis {
        names: job.axes.iter().flat_map(|axis| axis.names.clone()).collect(),
        size: job.axes.iter().fold(Term::number(1), |bytes, axis| bytes.times(&axis.size)),
        strides: vec![Term::number(1); job.arrays.len()],
        depths: [0; 2],
    };
    let copy = Job { axes: vec![bytes], paddings: Vec::new(), ..job.clone() };
    Some((Case { alternatives, name: Some("plain copy"), is_a_guess: true }, copy))
}
