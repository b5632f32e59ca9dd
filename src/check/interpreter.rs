//! Runs a [`Func`].
//!
//! A call may be too long to run whole. Then a loop takes its first trip and its last, and its
//! scalars leap there by as much for each trip as the first has moved them:
//!
//! ```text
//! trip       0        1 ... 998      999
//! pointer    4096     (4224)         4096 + 999 * 128
//! ```

use arrayvec::ArrayVec;
use itertools::{Itertools, izip};
use typed_index_collections::{TiVec, ti_vec};

use super::Fault;
use super::core::Core;
use super::vectors::Held;
use crate::codegen::func::{Carried, Func, Loop, Node, Region, Trips, ValueId};
use crate::machine::MOST_READS;
use crate::machine::{Bank, Site};

/// No call that is run whole has a loop as long.
const MOST_TRIPS: u32 = 1 << 16;

/// Whether each region of a branch or a loop has run.
pub type Seen = [bool; 2];

pub struct Interpreter<'a, 'b> {
    func: &'a Func,
    core: &'a mut Core<'b>,
    values: TiVec<ValueId, Held>,
    seen: TiVec<Site, Option<Seen>>,
    pub leaps: bool,
}

impl<'a, 'b> Interpreter<'a, 'b> {
    pub fn new(func: &'a Func, core: &'a mut Core<'b>, arguments: &[u32]) -> Self {
        let mut values = ti_vec![Held::Garbage; func.values.len()];
        izip!(0.., &func.parameters, arguments).for_each(|(place, one, &argument)| {
            values[one.value] = core.world.parameter(place, argument)
        });
        Interpreter { func, core, values, seen: ti_vec![None; func.sites], leaps: false }
    }

    /// It returns what it has seen of each site that it has come to.
    pub fn run(mut self) -> Result<TiVec<Site, Option<Seen>>, Fault> {
        self.region(&self.func.body, &[])?;
        Ok(self.seen)
    }

    fn assign(&mut self, to: impl Iterator<Item = ValueId>, from: impl Iterator<Item = ValueId>) {
        let held = from.map(|value| self.values[value]).collect_vec();
        to.zip(held).for_each(|(value, held)| self.values[value] = held);
    }

    /// It leaves its yields in the variables.
    fn region(&mut self, region: &Region, carried: &[Carried]) -> Result<(), Fault> {
        region.nodes.iter().try_for_each(|node| self.node(node))?;
        self.assign(carried.iter().map(|one| one.current), region.yields.iter().copied());
        Ok(())
    }

    fn node(&mut self, node: &Node) -> Result<(), Fault> {
        if let Node::Statement(id) = node {
            let statement = self.func.statement(*id);
            let operands: ArrayVec<Held, MOST_READS> =
                statement.reads.iter().map(|&value| self.values[value]).collect();
            let results = self.core.execute(statement.action, &operands)?;
            izip!(&statement.writes, results).for_each(|(&value, held)| self.values[value] = held);
            return Ok(());
        }
        let carried = node.carried();
        self.assign(carried.iter().map(|one| one.current), carried.iter().map(|one| one.initial));
        match node {
            Node::If(one) => {
                let region = usize::from(self.decided(one.site, one.condition)? == 0);
                self.seen[one.site].get_or_insert_default()[region] = true;
                self.region(node.regions()[region], carried)?;
            }
            Node::Loop(one) => {
                let trips = self.repeat(one)?;
                self.seen[one.site].get_or_insert_default()[0] |= trips > 0;
            }
            Node::Statement(_) => {}
        }
        self.assign(carried.iter().map(|one| one.result), carried.iter().map(|one| one.current));
        Ok(())
    }

    fn decided(&mut self, site: Site, value: ValueId) -> Result<u32, Fault> {
        Ok(self.core.world.decide(site, self.values[value].number()?))
    }

    /// It returns the number of trips.
    fn repeat(&mut self, one: &Loop) -> Result<u32, Fault> {
        let count = match one.trips {
            Trips::Count { count, least } => {
                if (self.values[count].number()? as usize) < least && !self.core.world.steers() {
                    return Err(format!("the loop `{}` has too few trips", one.name));
                }
                self.decided(one.site, count)?
            }
            Trips::While { count: Some(count), .. } => self.values[count].number()?,
            Trips::While { count: None, .. } => 1,
        };
        // A loop that hands vectors on has a first trip unlike the others. After the leap, it takes one trip
        // to make those of its inputs again, and one for those of its outputs. What they store is void.
        let hands_on =
            one.carried.iter().any(|own| self.func.value(own.current).bank == Bank::Vector);
        let (first_trips, void_trips) = if hands_on { (2, 2) } else { (1, 0) };
        let leap = if self.leaps && one.is_linear {
            count.saturating_sub(first_trips + void_trips + 1)
        } else {
            0
        };
        let mut trips = 0;
        let mut goes_on = count > 0;
        while goes_on {
            let before = (leap > 0)
                .then(|| one.carried.iter().map(|own| self.values[own.current]).collect_vec());
            self.core.is_muted = leap > 0 && (first_trips..count - 1).contains(&trips);
            self.region(&one.body, &one.carried)?;
            trips += 1;
            if let Some(before) = before.filter(|_| trips == first_trips) {
                self.leap(&one.carried, &before, leap);
                trips += leap;
            }
            goes_on = match one.trips {
                _ if trips > MOST_TRIPS + leap => return Err("it does not end".into()),
                Trips::Count { .. } => trips < count,
                Trips::While { again, count: Some(_) } => self.values[again].number()? == 1,
                Trips::While { again, count: None } => self.decided(one.site, again)? == 1,
            };
        }
        Ok(trips)
    }

    fn leap(&mut self, carried: &[Carried], before: &[Held], trips: u32) {
        for (one, &before) in izip!(carried, before) {
            if let (Held::Number(now), Held::Number(before)) =
                (&mut self.values[one.current], before)
            {
                *now = now.wrapping_add(now.wrapping_sub(before).wrapping_mul(trips));
            }
        }
    }
}
