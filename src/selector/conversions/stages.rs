//! Plans in two stages, for a stream that is far from its floor. The first gathers bytes that go
//! together into arrays of their own, whose sizes suit the second.
//!
//! ```text
//! d:16 m:16 s:96 q:1024 -> d, m, s, q        (d m s), q           and then      d, m, s, q
//!                                            16 and 128 bytes                   8 vectors, not 72
//! ```

use std::sync::Arc;

use itertools::{Itertools, iproduct};

use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::fields::{Contest, leaders};
use crate::selector::goal::Numbering;
use crate::selector::plan::Plan;
use crate::selector::search::{Candidate, LOOP_OBJECTIVES, Planner, Plans};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bits::Octets;
use crate::shuffle::bytes::Byte;
use crate::shuffle::conversion::Conversion;

/// A block of fewer vectors a side has too little to gather.
const FEWEST_VECTORS: usize = 10;
/// Stagings are tried until their blocks have so many vectors a side in all.
const MOST_VECTORS: usize = 120;
/// Bytes that are used alike are worth an array if they come in runs of so many.
const LONG_RUN: usize = 4;

/// For each array between the stages, its bytes among those of the input records.
type Staging = Vec<Vec<usize>>;

/// The plans of another planner, and staged ones if those are slow.
pub struct Stages {
    whole: Box<dyn Planner>,
    conversion: Arc<Conversion>,
    contest: Contest,
    /// Of the plans so far.
    least_cycles: u32,
}

impl Stages {
    pub fn new(conversion: Arc<Conversion>, options: &Options, machine: Machine) -> Self {
        Stages {
            whole: super::planner(&conversion, &LOOP_OBJECTIVES, options, machine),
            contest: Contest::new(conversion.sizes().collect(), options, machine),
            conversion,
            least_cycles: u32::MAX,
        }
    }

    fn staged(&mut self, [first, second]: &[Vec<Octets>; 2]) -> Vec<Candidate> {
        let (inputs, numbering) = (self.conversion.whole_bytes.inputs(), self.whole.numbering());
        let fronts = self.contest.run(inputs, first);
        let backs = self.contest.moves(first.len(), second);
        let mut sources = vec![OpRef::Undefined; inputs];
        numbering
            .sources
            .iter()
            .enumerate()
            .for_each(|(own, &input)| sources[input] = OpRef::input(own));
        let joined = |(front, back): (&Candidate, &Candidate)| {
            let mut stack = ResultStack::new(self.contest.machine);
            let between = stack.splice(&front.plan.graph, &sources);
            let outputs = stack.splice(&back.plan.graph, &between);
            let plan = Plan::new(
                stack,
                numbering.outputs.iter().map(|&output| outputs[output]).collect(),
            )?;
            Some(Candidate { strategy: "stages", plan: Arc::new(plan) })
        };
        iproduct!(leaders(&fronts), leaders(&backs)).filter_map(joined).collect()
    }
}

impl Planner for Stages {
    fn numbering(&self) -> Numbering {
        self.whole.numbering()
    }

    fn lower_bound(&self) -> u32 {
        self.whole.lower_bound()
    }

    fn plans(&mut self, effort: Effort) -> Plans {
        let (mut plans, conversion) = (self.whole.plans(effort), &self.conversion.clone());
        let sides = [conversion.whole_bytes.inputs(), conversion.whole_bytes.outputs()];
        let (floor, accesses) = (sides[0].max(sides[1]), (sides[0] + sides[1]) as u32);
        let cycles = |one: &Candidate| one.plan.units.cycles(one.plan.estimate.ops + accesses);
        let new = plans.iter().flat_map(|(_, candidates)| candidates).map(cycles);
        self.least_cycles = new.fold(self.least_cycles, u32::min);
        if effort > Effort::Fast
            && floor >= FEWEST_VECTORS
            && self.least_cycles as usize > 3 * floor / 2
        {
            self.contest.effort = effort;
            let stages =
                stagings(conversion).into_iter().filter_map(|one| conversion.through(&one));
            let stages = stages.filter(|[first, _]| first.len() <= Byte::MAX_SOURCES);
            let stages = stages.take(MOST_VECTORS.div_ceil(floor));
            plans.push((LOOP_OBJECTIVES[1], stages.flat_map(|one| self.staged(&one)).collect()));
        }
        plans
    }
}

/// Those whose sizes have the most factors of two come first.
fn stagings(conversion: &Conversion) -> Vec<Staging> {
    if !conversion.applications.is_empty() {
        return Vec::new();
    }
    // For each byte of the input: the output, the bit there and its own bit, for each use.
    let mut uses = vec![Vec::new(); conversion.input_sizes().iter().sum()];
    for (output, octets) in conversion.output_records().enumerate() {
        for (to, bit) in octets.iter().flat_map(|octet| octet.0).enumerate() {
            bit.upright()
                .origin()
                .into_iter()
                .for_each(|from| uses[from / 8].push((output, to % 8, from % 8)));
        }
    }
    let parted = |bytes: &[usize], is_first: &dyn Fn(usize) -> bool| {
        <[Vec<usize>; 2]>::from(bytes.iter().partition::<Vec<_>, _>(|&&byte| is_first(byte)))
            .to_vec()
    };
    let as_given = (0..uses.len()).filter(|&byte| !uses[byte].is_empty()).collect_vec();
    let as_wanted =
        conversion.octets.iter().flat_map(|octet| octet.sources()).unique().collect_vec();

    let mut all: Vec<Staging> = Vec::new();
    for small in smaller_arrays(conversion.output_sizes()) {
        all.push(parted(&as_given, &|byte| small.contains(&uses[byte][0].0)));
    }
    let sizes = conversion.input_sizes();
    let input_of = (0..).zip(sizes).flat_map(|(input, &size)| vec![input; size]).collect_vec();
    for small in smaller_arrays(sizes) {
        all.push(parted(&as_wanted, &|byte| small.contains(&input_of[byte])));
    }
    let runs =
        as_given.chunk_by(|&one, &next| uses[one] == uses[next]).map(Vec::from).collect_vec();
    if conversion.block().is_none() && runs.len() > 1 && as_given.len() >= LONG_RUN * runs.len() {
        all.push(runs);
    }
    all.retain(|arrays| arrays.iter().all(|bytes| !bytes.is_empty()));
    let odd_bytes = |bytes: &Vec<usize>| {
        bytes.len() * (bytes.len() >> bytes.len().trailing_zeros()).ilog2() as usize
    };
    all.sort_by_key(|arrays| arrays.iter().map(odd_bytes).sum::<usize>());
    all
}

/// Of three arrays or more: the smallest, the two smallest, and so on to all but one.
fn smaller_arrays(sizes: &[usize]) -> Vec<Vec<usize>> {
    let by_size = (0..sizes.len()).sorted_by_key(|&array| sizes[array]).collect_vec();
    (1..sizes.len()).filter(|_| sizes.len() >= 3).map(|count| by_size[..count].to_vec()).collect()
}
