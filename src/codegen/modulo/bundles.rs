//! Ties tasks into bundles, which move as one, and says how far apart the bundles must be.
//!
//! ```text
//! v0.tmp = vmem(r0++#1);  v1 = vdelta(v0,v9);  vmem(r1++#1) = v1.new      one unit, not three
//! ```
//!
//! A tie can contradict the order of an array's accesses. That shows as a cycle of constraints with
//! a positive sum, and the tie is then undone.

use fastrand::Rng;
use itertools::Itertools;
use typed_index_collections::ti_vec;

use super::body::{Body, PerTask, Place, TaskId, Times};
use super::dependences::{self, Dependence};
use crate::machine::packet::Forward;

/// A dependence at a given interval: `later` is at least `least` packets after `earlier`. That may be negative.
#[derive(Clone, Copy)]
pub struct Constraint {
    pub earlier: TaskId,
    pub later: TaskId,
    pub least: i32,
    /// Whether it falls away within a bundle.
    may_forward: bool,
    /// Whether `later` overwrites what `earlier` reads.
    overwrites: bool,
}

/// A bundle is named after the task that leads it.
pub struct Bundles {
    pub interval: i32,
    /// For each task: its bundle, and how many packets after the leader it comes.
    pub of: PerTask<(TaskId, i32)>,
    pub forwards: PerTask<Forward>,
    /// Between bundles.
    pub constraints: Vec<Constraint>,
    /// The earliest times that those allow.
    pub earliest: Times,
}

/// A load or a store, the task in whose packet it could be, and its form there.
struct Tie {
    access: TaskId,
    leader: TaskId,
    forward: Forward,
}

impl Bundles {
    /// A temporary lives for at most `longest_life` intervals.
    pub fn tie(
        body: &Body,
        interval: i32,
        longest_life: i32,
        drops_ties: bool,
        random: &mut Rng,
    ) -> Option<Bundles> {
        let (of, constraints, earliest) = Default::default();
        let mut bundles = Bundles {
            interval,
            of,
            forwards: ti_vec![Forward::No; body.tasks.len()],
            constraints,
            earliest,
        };
        for id in body.tasks.keys() {
            let serves = body.tasks[id].serves;
            let tied = serves.map(|(user, lead)| (bundles.of[user].0, bundles.of[user].1 - lead));
            bundles.of.push(tied.unwrap_or((id, 0)));
            if serves.is_some_and(|(_, lead)| lead == 0) {
                bundles.forwards[id] = Forward::Tmp;
            }
        }
        let mut dependences = dependences::of(body);
        dependences.retain(|one| body.tasks[one.earlier].serves.is_none());
        let constraints = constraints_between_tasks(body, &dependences, interval, longest_life);
        bundles.settle(&constraints)?;

        let mut ties = possible_ties(body, &dependences);
        if drops_ties {
            random.shuffle(&mut ties);
            let left_out = random.usize(..=ties.len()).min(random.usize(..=ties.len()));
            ties.truncate(ties.len() - left_out);
        }
        ties.into_iter().for_each(|tie| bundles.try_to_add(tie, body, &constraints));
        Some(bundles)
    }

    fn try_to_add(
        &mut self,
        Tie { access, leader, forward }: Tie,
        body: &Body,
        constraints: &[Constraint],
    ) {
        let loads = |task: TaskId| body.tasks[task].action.loads_a_vector();
        let takes_its_slot = |task: TaskId| {
            self.of[task] == (leader, 0) && task != leader && loads(task) == loads(access)
        };
        if self.of[access].0 != access || body.tasks.keys().any(takes_its_slot) {
            return;
        }
        // What is made again for the access moves with it.
        let members = body.tasks.keys().filter(|&task| self.of[task].0 == access).collect_vec();
        members.iter().for_each(|&task| self.of[task].0 = leader);
        self.forwards[access] = forward;
        if self.settle(constraints).is_none() {
            members.iter().for_each(|&task| self.of[task].0 = access);
            self.forwards[access] = Forward::No;
        }
    }

    /// Works out the constraints between the bundles and their earliest times, unless there are none.
    fn settle(&mut self, between_tasks: &[Constraint]) -> Option<()> {
        let mut constraints = Vec::with_capacity(between_tasks.len());
        for &one in between_tasks {
            let ((earlier, from), (later, to)) = (self.of[one.earlier], self.of[one.later]);
            // A `.cur` load hides the old value from its own packet.
            let hides = one.overwrites && self.forwards[one.later] == Forward::Cur;
            let least = one.least + i32::from(hides) + from - to;
            if earlier != later {
                constraints.push(Constraint { earlier, later, least, ..one });
            } else if least > 0 && !one.may_forward {
                return None;
            }
        }
        // Longest paths. In the order of the tasks a few sweeps suffice, unless there is a cycle.
        const SWEEPS: usize = 24;
        let mut earliest = ti_vec![0; self.of.len()];
        (0..SWEEPS).find(|_| !relax(&constraints, &mut earliest))?;
        (self.constraints, self.earliest) = (constraints, earliest);
        Some(())
    }
}

/// Whether any time had to move.
fn relax(constraints: &[Constraint], earliest: &mut Times) -> bool {
    let mut moved = false;
    for &Constraint { earlier, later, least, .. } in constraints {
        let bound = earliest[earlier] + least;
        moved |= earliest[later] < bound;
        earliest[later] = earliest[later].max(bound);
    }
    moved
}

fn constraints_between_tasks(
    body: &Body,
    dependences: &[Dependence],
    interval: i32,
    longest_life: i32,
) -> Vec<Constraint> {
    let mut constraints = Vec::with_capacity(2 * dependences.len());
    for one @ &Dependence { earlier, later, latency, distance, .. } in dependences {
        let may_forward = one.may_forward(body);
        constraints.push(Constraint {
            earlier,
            later,
            least: latency - distance * interval,
            may_forward,
            overwrites: latency == 0,
        });
    }
    for temporary in
        body.temporaries.iter().filter(|temporary| body.tasks[temporary.maker].serves.is_none())
    {
        let (later, least) = (temporary.maker, -longest_life * interval);
        constraints.extend(temporary.readers.iter().map(|&(earlier, _)| Constraint {
            earlier,
            later,
            least,
            may_forward: false,
            overwrites: false,
        }));
    }
    constraints
}

fn possible_ties(body: &Body, dependences: &[Dependence]) -> Vec<Tie> {
    let flows =
        dependences.iter().filter(|one| one.vector.is_some()).into_group_map_by(|one| one.earlier);
    let mut ties = Vec::new();
    // A task that reads two loads takes the later.
    for (maker, uses) in flows.into_iter().sorted_unstable_by_key(|flow| flow.0).rev() {
        let made = &body.tasks[maker];
        let is_overwritten = uses.iter().any(|one| one.overwrites_a_result(body));
        for reader in uses.iter().filter(|one| one.may_forward(body)).map(|one| one.later) {
            let is_only = matches!(made.writes.last(), Some(Place::Temporary(_)))
                && uses.iter().all(|one| one.later == reader);
            match made.action.loads_a_vector() {
                true if is_overwritten => {}
                true => ties.push(Tie {
                    access: maker,
                    leader: reader,
                    forward: if is_only { Forward::Tmp } else { Forward::Cur },
                }),
                false => ties.push(Tie { access: reader, leader: maker, forward: Forward::New }),
            }
        }
    }
    ties
}
