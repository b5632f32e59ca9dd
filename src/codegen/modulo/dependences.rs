//! The dependence graph of a loop's body.
//!
//! Variables and memory are followed through two trips in a row. What a task of the second depends
//! on is then either in its own trip, or at a distance of one.

use rustc_hash::FxHashMap;

use super::body::{Body, Place, TaskId};
use crate::machine::{Action, Area, Bank};

/// `later`, so many trips on, comes at least `latency` packets after `earlier`.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub earlier: TaskId,
    pub later: TaskId,
    pub latency: i32,
    pub distance: i32,
    /// The operand of `later`, if that is a vector which `earlier` makes.
    pub vector: Option<usize>,
}

impl Dependence {
    /// Whether `later` can take the vector within the packet of `earlier`.
    pub fn may_forward(&self, body: &Body) -> bool {
        let forwards = body.tasks[self.earlier].action.forwards_to(body.tasks[self.later].action);
        self.vector.is_some() && self.distance == 0 && forwards
    }

    /// Whether `later` accumulates on the vector that `earlier` makes.
    pub fn overwrites_a_result(&self, body: &Body) -> bool {
        self.vector.is_some_and(|at| at < body.tasks[self.later].action.tied())
    }
}

/// A task, and its trip.
type Instance = (TaskId, i32);

#[derive(Clone, Default)]
struct History {
    writer: Option<Instance>,
    readers: Vec<Instance>,
}

pub fn of(body: &Body) -> Vec<Dependence> {
    let mut all = Vec::new();
    let mut variables = vec![History::default(); body.variable_banks.len()];
    let (mut last_shared_load, mut last_in_slot) = (None, FxHashMap::default());
    for now @ (later, trip) in
        [0, 1].into_iter().flat_map(|trip| body.tasks.keys().map(move |task| (task, trip)))
    {
        let task = &body.tasks[later];
        let mut depend = |earlier: Option<Instance>, latency: u32, vector: Option<usize>| {
            let earlier = earlier.filter(|&earlier| trip == 1 && earlier != now);
            all.extend(earlier.map(|(earlier, its_trip)| Dependence {
                earlier,
                later,
                latency: latency as i32,
                distance: trip - its_trip,
                vector,
            }));
        };
        for (at, &place) in task.reads.iter().enumerate() {
            let (maker, bank) = match place {
                Place::Temporary(id) => {
                    (Some((body.temporaries[id].maker, trip)), body.temporaries[id].bank)
                }
                Place::Variable(variable) => {
                    variables[variable].readers.push(now);
                    (variables[variable].writer, body.variable_banks[variable])
                }
                Place::Invariant(_) | Place::LowBits(_) => continue,
            };
            if let Some((maker_task, _)) = maker {
                let latency = task.action.latency(at, bank, body.tasks[maker_task].action);
                depend(maker, latency, (bank == Bank::Vector).then_some(at));
            }
        }
        for &place in &task.writes {
            let Place::Variable(variable) = place else { continue };
            variables[variable].readers.drain(..).for_each(|reader| depend(Some(reader), 0, None));
            depend(variables[variable].writer.replace(now), 1, None);
        }
        match (task.action, task.action.area()) {
            (Action::Load(_), Some(Area::Shared)) => depend(last_shared_load.replace(now), 1, None),
            (Action::Store(..), Some(Area::Shared)) => depend(last_shared_load, 0, None),
            (action, _) => depend(
                action.slot_class().and_then(|class| last_in_slot.insert(class, now)),
                1,
                None,
            ),
        }
    }
    all
}
