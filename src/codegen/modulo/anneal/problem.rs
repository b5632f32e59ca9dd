//! What a timetable has to respect, arranged so that the effect of moving one task is quick to find.

use arrayvec::ArrayVec;
use itertools::Itertools;

use crate::codegen::modulo::body::{Body, PerTask, Place, TaskId, TemporaryId};
use crate::codegen::modulo::dependences::{self, Dependence};
use crate::machine::packet::Forward;
use crate::machine::{Bank, Usage};

/// `later`, so many trips on, comes `latency` packets after `earlier`, or more.
#[derive(Clone, Copy)]
pub struct Link {
    pub earlier: TaskId,
    pub later: TaskId,
    pub latency: i32,
    pub distance: i32,
    /// Whether the two may share a packet instead.
    pub may_forward: bool,
}

#[derive(Default)]
pub struct Node {
    /// Those at either of whose ends it is.
    pub links: Vec<Link>,
    /// The loads and stores that may share its packet; or, if it is one, the tasks whose packet it may share.
    pub partners: Vec<TaskId>,
    /// Its form in a partner's packet.
    pub forward: Option<Forward>,
    /// What it takes of a packet.
    pub usage: Usage,
    /// The same, as `.tmp` or `.new` if it is a load or a store.
    pub forwarded_usage: Usage,
    /// The tasks that make its invariants again.
    pub servants: Vec<TaskId>,
    pub temporaries: ArrayVec<TemporaryId, 7>,
}

pub struct Problem<'a> {
    pub body: &'a Body,
    pub nodes: PerTask<Node>,
}

impl<'a> Problem<'a> {
    pub fn new(body: &'a Body) -> Self {
        let node = |id: TaskId| {
            let task = &body.tasks[id];
            let places = task.writes.iter().chain(&task.reads);
            Node {
                usage: Usage::of(task.action, Forward::No),
                forwarded_usage: task.least_usage(),
                temporaries: places.filter_map(|place| place.temporary()).unique().collect(),
                ..Node::default()
            }
        };
        let mut problem = Problem { body, nodes: body.tasks.keys().map(node).collect() };
        let dependences = dependences::of(body);
        let overwritten = dependences.iter().filter(|one| one.overwrites_a_result(body));
        let overwritten = overwritten.map(|one| one.earlier).collect_vec();
        for one in &dependences {
            let is_kept_apart = body.tasks[one.earlier].action.loads_a_vector()
                && overwritten.contains(&one.earlier);
            problem.link(one, one.may_forward(body) && !is_kept_apart);
        }
        for id in body.tasks.keys() {
            if let Some((user, _)) = body.tasks[id].serves {
                problem.nodes[user].servants.push(id);
            }
        }
        problem
    }

    pub fn node(&self, task: TaskId) -> &Node {
        &self.nodes[task]
    }

    fn link(&mut self, one: &Dependence, may_forward: bool) {
        let &Dependence { earlier, later, latency, distance, .. } = one;
        let (first, second) = (&self.body.tasks[earlier], &self.body.tasks[later]);
        // A `.cur` load hides the old value from its own packet.
        let hides = latency == 0
            && second.action.loads_a_vector()
            && second.writes.last().is_some_and(|place| first.reads.contains(place));
        let latency = latency + i32::from(hides);
        for end in [earlier, later].into_iter().dedup() {
            let link = Link { earlier, later, latency, distance, may_forward };
            self.nodes[end].links.push(link);
        }
        if !may_forward || self.node(earlier).partners.contains(&later) {
            return;
        }
        self.nodes[earlier].partners.push(later);
        self.nodes[later].partners.push(earlier);
        let (access, forward) = match first.writes.last() {
            _ if !first.action.loads_a_vector() => (later, Forward::New),
            Some(&Place::Temporary(id)) if self.has_one_reader(id) => (earlier, Forward::Tmp),
            _ => (earlier, Forward::Cur),
        };
        self.nodes[access].forward = Some(forward);
    }

    fn has_one_reader(&self, id: TemporaryId) -> bool {
        self.body.temporaries[id].readers.iter().map(|read| read.0).all_equal()
    }

    pub fn bank(&self, id: TemporaryId) -> Bank {
        self.body.temporaries[id].bank
    }
}
