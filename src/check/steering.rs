//! Sends a [`Func`] and its packets down a path that the checker chooses, and compares their accesses.
//!
//! A pipelined loop has code for each count of trips, and fixed sizes may leave no call that reaches
//! it. So conditions and counts are overruled. The addresses then mean nothing, and a vector is only
//! a hash of how it was made, as in value numbering:
//!
//! ```text
//! store 0x2080 = vdelta(load 0x1080, table 0)        in both, or the packets are wrong
//! ```

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use typed_index_collections::{TiVec, ti_vec};

use super::Fault;
use super::core::{Core, Fetch, World};
use super::interpreter::Interpreter;
use super::processor::{Outcomes, Processor};
use super::vectors::{self, Held};
use crate::codegen::Code;
use crate::codegen::func::{Func, Node, Trips, Within};
use crate::machine::packet::{self, Inst};
use crate::machine::{Action, Machine, Site};

/// What a site is made to do.
#[derive(Clone, Copy, Debug)]
enum Order {
    Free,
    /// A condition, or a count.
    Is(u32),
    /// For a loop with a condition: it ends with every so manyth trip.
    Trips {
        every: u32,
        taken: u32,
    },
}

type Orders = TiVec<Site, Order>;

/// The address, and the predicate with its sense.
type Target = (u32, Option<(Held, bool)>);

#[derive(Default)]
struct Terms {
    len: usize,
    orders: Orders,
    /// Instructions that the `Func` gives an undefined operand, where the packets have whatever a register held.
    undefined: FxHashSet<Held>,
    learns_undefined: bool,
    decisions: FxHashSet<(Site, u32)>,
    loads: FxHashSet<u32>,
    stores: FxHashMap<Target, Vec<Held>>,
    fetches: Vec<Fetch>,
    /// Whether it keeps none of those.
    only_counts: bool,
}

fn term(how: impl Hash) -> Held {
    Held::Vector((FxBuildHasher.hash_one(how).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
}

impl World for Terms {
    fn compute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        let action = if let Action::InPlace(op) = action { Action::hvx(op) } else { action };
        let mut operands = vectors::essential(action, operands, self.len);
        if self.learns_undefined && operands.contains(&Held::Garbage) {
            self.undefined.insert(term((action, &operands)));
        }
        if !self.undefined.is_empty() {
            let without = |places: Vec<usize>| {
                let mut fewer = operands.clone();
                places.into_iter().for_each(|at| fewer[at] = Held::Garbage);
                fewer
            };
            let candidates = (0..operands.len()).powerset().map(without);
            let known = candidates.filter(|fewer| self.undefined.contains(&term((action, fewer))));
            operands = known.last().unwrap_or(operands);
        }
        Ok([0, 1].map(|half| term((action, &operands, half))))
    }

    fn table(&mut self, number: usize) -> Option<Held> {
        Some(term(("table", number)))
    }

    fn load(&mut self, address: u32) -> Result<Held, Fault> {
        self.loads.extend((!self.only_counts).then_some(address));
        Ok(term(address))
    }

    fn store(
        &mut self,
        address: u32,
        vector: Held,
        mask: Option<(Held, bool)>,
    ) -> Result<(), Fault> {
        if !self.only_counts {
            self.stores.entry((address, mask)).or_default().push(vector);
        }
        Ok(())
    }

    fn fetch(&mut self, fetch: Fetch) -> Result<(), Fault> {
        self.fetches.extend((!self.only_counts).then_some(fetch));
        Ok(())
    }

    fn decide(&mut self, site: Site, own: u32) -> u32 {
        self.decisions.insert((site, own));
        match self.orders.get_mut(site) {
            None | Some(Order::Free) => own,
            Some(&mut Order::Is(value)) => value,
            Some(Order::Trips { every, taken }) => {
                *taken += 1;
                u32::from(!taken.is_multiple_of(*every))
            }
        }
    }

    fn steers(&self) -> bool {
        true
    }
}

impl Terms {
    /// Whether `packets` have done what this has. They need not load what nothing reads.
    fn is_matched_by(&self, packets: &Terms) -> bool {
        let has_the_stores = |(target, wanted): (&Target, &Vec<Held>)| {
            packets.stores.get(target).is_some_and(|stored| {
                stored.len() == wanted.len()
                    && wanted.iter().all(|one| *one == Held::Garbage || stored.contains(one))
            })
        };
        self.stores.len() == packets.stores.len()
            && self.stores.iter().all(has_the_stores)
            && packets.loads.is_subset(&self.loads)
            && (&self.decisions, &self.fetches) == (&packets.decisions, &packets.fetches)
    }
}

pub struct Steering<'a> {
    func: &'a Func,
    code: &'a Code,
    machine: &'a Machine,
    /// They keep every loop short, and leave the branches free.
    brief: Orders,
}

impl<'a> Steering<'a> {
    pub fn new(func: &'a Func, code: &'a Code, machine: &'a Machine) -> Self {
        let mut steering =
            Steering { func, code, machine, brief: ti_vec![Order::Free; func.sites] };
        func.body.each_site(&mut Vec::new(), &mut |node, _| {
            if let Node::Loop(one) = node {
                let is_entered = |order: &Order| !matches!(order, Order::Is(0));
                steering.brief[one.site] =
                    steering.ways(node).into_iter().find(is_entered).expect("a trip");
            }
        });
        steering
    }

    /// Between them, these take every way through the packets of `node`.
    fn ways(&self, node: &Node) -> Vec<Order> {
        let counts = match node {
            Node::Loop(one) if matches!(one.trips, Trips::While { count: None, .. }) => {
                return [1, 2].map(|every| Order::Trips { every, taken: 0 }).into();
            }
            Node::Loop(one) => self
                .code
                .loops
                .iter()
                .find(|own| own.site == one.site)
                .map_or(1..=2, |own| own.counts.clone()),
            _ => 0..=1,
        };
        counts.map(|count| Order::Is(count as u32)).collect()
    }

    /// Takes each way through `node`, in a call with these `arguments`.
    pub fn explore(
        &self,
        node: &Node,
        around: &[Within],
        arguments: &[u32],
        outcomes: &mut Outcomes,
    ) -> Result<(), Fault> {
        let mut orders = self.brief.clone();
        for within in around {
            if let Node::If(one) = within.node {
                orders[one.site] = Order::Is((!within.is_otherwise).into());
            }
        }
        let site = node.site().expect("a branch or a loop");
        for way in self.ways(node) {
            orders[site] = way;
            self.compare(&orders, arguments, outcomes)
                .map_err(|fault| format!("{fault}, where {site:?} is steered as {way:?}"))?;
        }
        Ok(())
    }

    fn compare(
        &self,
        orders: &Orders,
        arguments: &[u32],
        outcomes: &mut Outcomes,
    ) -> Result<(), Fault> {
        let world = |undefined| Terms {
            len: self.machine.len,
            orders: orders.clone(),
            undefined,
            ..Terms::default()
        };
        let interpret = |mut world: Terms| {
            Interpreter::new(
                self.func,
                &mut Core::new(self.machine, &mut world, arguments),
                arguments,
            )
            .run()?;
            Ok::<_, Fault>(world)
        };
        let mut of_func =
            interpret(Terms { learns_undefined: true, ..world(FxHashSet::default()) })?;
        if !of_func.undefined.is_empty() {
            of_func = interpret(world(of_func.undefined))?;
        }
        let mut of_code = world(of_func.undefined.clone());
        Processor::new(&mut Core::new(self.machine, &mut of_code, arguments), arguments).call(
            self.code,
            outcomes,
            |_| (),
        )?;
        of_func
            .is_matched_by(&of_code)
            .then_some(())
            .ok_or_else(|| "the packets do other than their function".into())
    }
}

/// The packets and the stalls of a call, and the branches and loops that it enters.
pub fn time_a_call(
    code: &Code,
    machine: &Machine,
    arguments: &[u32],
) -> Result<(u32, FxHashSet<Site>), Fault> {
    let mut world = Terms { len: machine.len, only_counts: true, ..Terms::default() };
    let mut cycles = 0;
    let mut before: &[Inst] = &[];
    let count = |packet| {
        cycles +=
            1 + u32::from(packet::stalls_after(std::mem::replace(&mut before, packet), packet))
    };
    Processor::new(&mut Core::new(machine, &mut world, arguments), arguments).call(
        code,
        &mut Outcomes::default(),
        count,
    )?;
    Ok((cycles, world.decisions.into_iter().filter(|own| own.1 > 0).map(|own| own.0).collect()))
}
