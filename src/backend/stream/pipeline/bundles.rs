//! Ties tasks into bundles, which move as one, and says how far apart the bundles must be.
//!
//! ```text
//! v0.tmp = vmem(r0++#1);  v1 = vdelta(v0,v9);  vmem(r1++#1) = v1.new      one unit, not three
//! ```
//!
//! A tie can contradict the order of an array's accesses. That shows as a cycle of gaps with a
//! positive sum, and the tie is then undone.

use fastrand::Rng;

use super::body::{Body, Place};
use crate::backend::codegen::Bank;
use crate::machine::packet::{Action, Forward};

/// `later` is at least `least` packets after `earlier`. That may be negative.
#[derive(Clone, Copy)]
pub struct Gap {
    pub earlier: usize,
    pub later: usize,
    pub least: i32,
}

/// A bundle has the number of the task that leads it.
pub struct Bundles {
    pub interval: i32,
    /// For each task: its bundle, and how many packets after the leader it comes.
    pub of: Vec<(usize, i32)>,
    pub forwards: Vec<Forward>,
    pub gaps: Vec<Gap>,
    /// The earliest times that the gaps allow.
    pub earliest: Vec<i32>,
}

impl Bundles {
    /// A value lives for at most `longest_life` intervals. With `varies`, some ties are left out.
    pub fn tie(
        body: &Body,
        interval: i32,
        longest_life: i32,
        varies: bool,
        random: &mut Rng,
    ) -> Option<Bundles> {
        let count = body.tasks.len();
        let mut bundles = Bundles {
            interval,
            of: Vec::new(),
            forwards: vec![Forward::No; count],
            gaps: Vec::new(),
            earliest: Vec::new(),
        };
        for (number, task) in body.tasks.iter().enumerate() {
            let tied =
                task.serves.map(|(user, lead)| (bundles.of[user].0, bundles.of[user].1 - lead));
            bundles.of.push(tied.unwrap_or((number, 0)));
            if task.serves.is_some_and(|(_, lead)| lead == 0) {
                bundles.forwards[number] = Forward::Tmp;
            }
        }
        let gaps = gaps_between_tasks(body, interval, longest_life);
        bundles.settle(&gaps)?;

        let mut ties = possible_ties(body);
        if varies {
            random.shuffle(&mut ties);
            let left_out = random.usize(..=ties.len()).min(random.usize(..=ties.len()));
            ties.truncate(ties.len() - left_out);
        }
        for (access, leader, forward) in ties {
            let shares_its_slot = |(task, &place): (usize, &(usize, i32))| {
                let loads = |task: usize| body.tasks[task].action.loads_a_vector();
                place == (leader, 0) && task != leader && loads(task) == loads(access)
            };
            if bundles.of[access].0 != access || bundles.of.iter().enumerate().any(shares_its_slot)
            {
                continue;
            }
            (bundles.of[access], bundles.forwards[access]) = ((leader, 0), forward);
            if bundles.settle(&gaps).is_none() {
                (bundles.of[access], bundles.forwards[access]) = ((access, 0), Forward::No);
            }
        }
        Some(bundles)
    }

    /// Works out the gaps between the bundles and their earliest times, unless there are none.
    fn settle(&mut self, between_tasks: &[(Gap, bool)]) -> Option<()> {
        let mut gaps = Vec::with_capacity(between_tasks.len());
        for &(gap, may_forward) in between_tasks {
            let ((earlier, from), (later, to)) = (self.of[gap.earlier], self.of[gap.later]);
            let least = gap.least + from - to;
            if earlier != later {
                gaps.push(Gap { earlier, later, least });
            } else if least > 0 && !may_forward {
                return None;
            }
        }
        // Longest paths. In the order of the tasks a few sweeps suffice, unless there is a cycle.
        const SWEEPS: usize = 24;
        let mut earliest = vec![0; self.of.len()];
        let mut sweep = || {
            gaps.iter().fold(false, |moved, gap| {
                let bound = earliest[gap.earlier] + gap.least;
                let moves = earliest[gap.later] < bound;
                earliest[gap.later] = earliest[gap.later].max(bound);
                moved | moves
            })
        };
        (0..SWEEPS).find(|_| !sweep())?;
        (self.gaps, self.earliest) = (gaps, earliest);
        Some(())
    }
}

/// Each gap, and whether it falls away within a bundle.
fn gaps_between_tasks(body: &Body, interval: i32, longest_life: i32) -> Vec<(Gap, bool)> {
    let mut gaps = Vec::new();
    let mut require = |earlier, later, least, may_forward| {
        gaps.push((Gap { earlier, later, least }, may_forward))
    };
    // Each access moves the pointer for the next, and the last for the next block's first.
    let (loads, stores) = body.accesses.split_at(body.inputs);
    loads
        .iter()
        .flat_map(|loads| loads.windows(2))
        .for_each(|two| require(two[0], two[1], 1, false));
    for (reader, task) in body.tasks.iter().enumerate() {
        for (at, (value, age)) in
            task.reads.iter().enumerate().filter_map(|(at, place)| Some((at, place.value()?)))
        {
            let maker = body.value(value).maker;
            if body.tasks[maker].serves.is_none() {
                require(maker, reader, task.latency(at) - age * interval, age == 0);
                require(reader, maker, (age - longest_life) * interval, false);
            }
        }
    }
    stores
        .iter()
        .flat_map(|stores| stores.windows(2))
        .for_each(|two| require(two[0], two[1], 1, false));
    for (&first, &last) in body.accesses.iter().filter_map(|all| all.first().zip(all.last())) {
        require(last, first, 1 - interval, false);
    }
    if let Some(lead) = body.lead_in_place {
        for (at, &store) in stores[0].iter().enumerate() {
            match at.checked_sub(lead) {
                Some(load) => require(loads[0][load], store, 0, false),
                None => require(loads[0][loads[0].len() - 1], store, -interval, false),
            }
        }
    }
    gaps
}

/// A load or a store, the task in whose packet it could be, and its form there.
fn possible_ties(body: &Body) -> Vec<(usize, usize, Forward)> {
    let computes = |task: usize| matches!(body.tasks[task].action, Action::Hvx { .. });
    let mut ties = Vec::new();
    // A task that reads two loads takes the later.
    for (id, value) in
        body.values.iter().enumerate().rev().filter(|(_, value)| value.bank == Bank::Vector)
    {
        let is_direct = |&&(task, at): &&(usize, usize)| matches!(body.tasks[task].reads[at], Place::Value(read) if read.index() == id);
        if body.tasks[value.maker].action == Action::LoadNext {
            let is_overwritten =
                value.readers.iter().any(|&(task, at)| body.tasks[task].accumulates_on(at));
            for &(reader, _) in value
                .readers
                .iter()
                .filter(is_direct)
                .filter(|read| computes(read.0) && !is_overwritten)
            {
                let is_only = value.readers.iter().all(|read| read.0 == reader && is_direct(&read));
                ties.push((value.maker, reader, if is_only { Forward::Tmp } else { Forward::Cur }));
            }
        } else if computes(value.maker) {
            let stores =
                value.readers.iter().filter(|read| body.tasks[read.0].action == Action::StoreNext);
            ties.extend(stores.map(|&(store, _)| (store, value.maker, Forward::New)));
        }
    }
    ties
}
