//! Regions and branches. Every path that leaves a node ends with the same values in the same registers.

use itertools::Itertools;

use super::Allocator;
use super::moves::{self, Move};
use super::registers::Position;
use super::statements::with_roots;
use crate::codegen::Fit;
use crate::codegen::func::{Carried, If, Node, Region, ValueId};
use crate::machine::packet::{Inst, Reg};
use crate::machine::{Action, Bank};

/// A use in a region is nearer than any that is left outside it.
const POSITIONS_A_REGION: Position = 1 << 24;
const DEEPEST: usize = 127;

/// Making a value again may take a register of a later bank, but not of an earlier one.
pub const BANKS_IN_ORDER: [Bank; 4] =
    [Bank::Condition, Bank::Predicate, Bank::Vector, Bank::Scalar];

pub type Placements = Vec<(ValueId, Reg)>;

/// `values` in the registers of some variables, and then the `others`.
pub fn placed(
    values: impl IntoIterator<Item = ValueId>,
    variables: &[Reg],
    others: &[(ValueId, Reg)],
) -> Placements {
    values.into_iter().zip(variables.iter().copied()).chain(others.iter().copied()).collect()
}

impl Allocator<'_> {
    pub(super) fn whole_function(&mut self) -> Fit {
        let body = &self.func.body;
        self.expect(body, None);
        self.registers.measure(0);
        self.run_to_the_return(body)
    }

    /// Notes where each value is read in `region`, and at its end.
    fn expect(&mut self, region: &Region, last: Option<ValueId>) {
        let start = (DEEPEST - self.depth) * POSITIONS_A_REGION;
        let expect = |allocator: &mut Self, value, at| {
            with_roots(allocator.func, value, &mut |value| {
                allocator.registers.expect_use(value, start + at)
            });
        };
        region
            .yields
            .iter()
            .copied()
            .chain(last)
            .for_each(|value| expect(self, value, region.nodes.len()));
        for (at, node) in region.nodes.iter().enumerate().rev() {
            match node {
                Node::Statement(id) => {
                    self.func.statement(*id).reads.iter().for_each(|&value| expect(self, value, at))
                }
                _ => node
                    .reads_on_entry()
                    .chain(self.free_values(node))
                    .for_each(|value| expect(self, value, at)),
            }
        }
    }

    /// The values from outside `node` that its regions need.
    pub(super) fn free_values(&self, node: &Node) -> Vec<ValueId> {
        let mut values = Vec::new();
        self.func.each_read_within(node, &mut |read| {
            with_roots(self.func, read, &mut |value| values.push(value))
        });
        values
            .into_iter()
            .filter(|&value| self.func.value(value).depth <= self.depth)
            .unique()
            .collect()
    }

    fn run(&mut self, nodes: &[Node]) -> Fit {
        for node in nodes {
            let free = match node {
                Node::Statement(id) => {
                    self.statement(self.func.statement(*id))?;
                    continue;
                }
                _ => self.free_values(node),
            };
            match node {
                Node::If(one) => self.branch(one, &free, false)?,
                Node::Loop(one) => {
                    self.repeat(one)?;
                    free.iter().for_each(|&value| self.consume(value));
                }
                Node::Statement(_) => {}
            }
            node.reads_on_entry().chain(free).for_each(|value| self.release_if_dead(value));
        }
        Ok(())
    }

    /// Each branch of a last `If` has a return of its own.
    fn run_to_the_return(&mut self, region: &Region) -> Fit {
        if let [nodes @ .., last @ Node::If(one)] = &region.nodes[..]
            && one.carried.is_empty()
        {
            self.run(nodes)?;
            return self.branch(one, &self.free_values(last), true);
        }
        self.run(&region.nodes)?;
        let mut results = Vec::new();
        for (&value, &register) in region.yields.iter().zip(&self.func.result_registers) {
            results.push(Move {
                from: self.fetch(value)?,
                to: Reg::V(register as u8),
                on_data: self.is_data(value),
            });
        }
        self.blocks.open.dead_vectors =
            results.iter().fold(u32::MAX, |dead, result| dead & !(1 << result.to.index()));
        self.blocks.open.insts.extend(moves::sequenced(results));
        self.blocks.leave(Inst::new(Action::Return, &[], &[]));
        Ok(())
    }

    /// Runs a region of a node, whose uses are expected, and has it end with its yields in `variables`.
    pub(super) fn inside(&mut self, region: &Region, last: Option<ValueId>) -> Fit {
        self.depth += 1;
        self.expect(region, last);
        self.run(&region.nodes)?;
        self.depth -= 1;
        Ok(())
    }

    /// Before the block in hand is closed.
    pub(super) fn end_block(&mut self) {
        self.blocks.open.dead_vectors = self.registers.dead_vectors();
        self.slot_bases.clear();
    }

    fn branch(&mut self, one: &If, free: &[ValueId], returns: bool) -> Fit {
        let outer = self.registers.pinned;
        let condition = self.fetch(one.condition)?;
        let variables = self.bind(&one.carried)?;
        self.consume(one.condition);
        self.end_block();
        self.registers.pinned = outer;
        let current = || one.carried.iter().map(|carried| carried.current);
        let (entry, slots) =
            (placed(current(), &variables, &self.registers.placements()), self.slots.clone());
        free.iter().for_each(|&value| self.consume(value));
        let mut after = self.registers.placements();
        let is_safe_on_entry = after.iter().map(|&(value, _)| self.is_safe(value)).collect_vec();

        let (otherwise, end) = (self.blocks.label(), self.blocks.label());
        self.blocks
            .leave(Inst::new(Action::Branch(false, otherwise), &[], &[condition]).at(one.site));
        for (region, is_first) in [(&one.then, true), (&one.otherwise, false)] {
            if !is_first {
                self.blocks.start(otherwise);
                self.registers.adopt(&entry);
                self.slots.clone_from(&slots);
            }
            if returns {
                self.depth += 1;
                self.expect(region, None);
                self.run_to_the_return(region)?;
                self.depth -= 1;
                self.slot_bases.clear();
                continue;
            }
            self.inside(region, None)?;
            if is_first {
                // What has lost its place, and can be had again, is not brought back.
                let mut is_safe = is_safe_on_entry.iter();
                after.retain(|&(value, reg)| {
                    is_safe.next() == Some(&false) || self.registers.place(value) == Some(reg)
                });
            }
            self.finish_region(region, &variables, &after)?;
            if is_first && !one.otherwise.nodes.is_empty() {
                self.blocks.jump(end);
            }
        }
        if !returns {
            self.blocks.start(end);
            self.registers.adopt(&placed(
                one.carried.iter().map(|carried| carried.result),
                &variables,
                &after,
            ));
            self.slots = slots;
        }
        Ok(())
    }

    /// Ends a region with its yields in `variables`, and the `others` in their places.
    pub(super) fn finish_region(
        &mut self,
        region: &Region,
        variables: &[Reg],
        others: &[(ValueId, Reg)],
    ) -> Fit {
        self.arrange(&placed(region.yields.iter().copied(), variables, others))?;
        self.end_block();
        region.yields.iter().for_each(|&value| self.consume(value));
        Ok(())
    }

    /// Gives each variable a register, which holds its initial value and is pinned.
    pub(super) fn bind(&mut self, carried: &[Carried]) -> Fit<Vec<Reg>> {
        let bind = |one: &Carried| match self.func.value(one.current).bank {
            // Its initial value may hold one of those that are left.
            Bank::LowScalar if self.registers.candidates(Bank::LowScalar).count() < 2 => {
                self.bind_one(one, Bank::Scalar)
            }
            bank => self.bind_one(one, bank),
        };
        carried.iter().map(bind).collect()
    }

    pub(super) fn bind_one(&mut self, carried: &Carried, bank: Bank) -> Fit<Reg> {
        let outer = self.registers.pinned;
        let from = self.fetch(carried.initial)?;
        self.consume(carried.initial);
        self.registers.pinned = outer;
        let mut reg = from;
        if !self.registers.is_free(from) || !from.is_in(bank) {
            self.registers.pin(from);
            reg = self.scratch(bank)?;
            self.copy(carried.initial, from, reg);
            self.registers.pinned = outer;
        }
        self.registers.assign(carried.current, reg);
        self.registers.pin(reg);
        Ok(reg)
    }

    /// Puts each value in its register, as one parallel assignment.
    pub(super) fn arrange(&mut self, placements: &[(ValueId, Reg)]) -> Fit {
        let outer = self.registers.pinned;
        for bank in BANKS_IN_ORDER {
            let own =
                placements.iter().copied().filter(|(_, reg)| reg.bank() == bank).collect_vec();
            own.iter().for_each(|&(_, reg)| self.registers.pin(reg));
            for &(_, reg) in &own {
                if self
                    .registers
                    .live(reg)
                    .is_some_and(|held| own.iter().all(|&(value, _)| value != held))
                {
                    self.evict(reg)?;
                }
            }
            let moved = self.move_together(&own, bank);
            for &(value, reg) in own.iter().filter(|(_, reg)| !moved.contains(reg)) {
                self.fill(value, reg)?;
            }
        }
        self.registers.pinned = outer;
        Ok(())
    }

    /// Moves those that are in registers. A predicate or a condition is rather made again. It returns the registers
    /// that it has filled.
    fn move_together(&mut self, placements: &[(ValueId, Reg)], bank: Bank) -> Vec<Reg> {
        let mut moves = Vec::new();
        for &(value, to) in placements {
            let is_moved = matches!(bank, Bank::Vector | Bank::Scalar)
                || self.func.value(value).remake.is_none();
            match self.registers.place(value) {
                Some(from) if from == to || is_moved => {
                    moves.push((value, Move { from, to, on_data: self.is_data(value) }))
                }
                Some(from) => self.registers.vacate(from),
                None => {}
            }
        }
        moves::sequenced(moves.iter().map(|&(_, one)| one).collect())
            .into_iter()
            .for_each(|inst| self.emit(inst));
        placements.iter().for_each(|&(_, reg)| self.registers.vacate(reg));
        moves.iter().for_each(|&(value, one)| self.registers.assign(value, one.to));
        moves.iter().map(|(_, one)| one.to).collect()
    }

    /// Makes, loads or copies `value` into `reg`, which is pinned.
    fn fill(&mut self, value: ValueId, reg: Reg) -> Fit {
        let pinned = self.registers.pinned;
        self.registers.unpin(reg);
        self.homes.insert(value, reg);
        let from = self.fetch(value)?;
        if from != reg {
            self.copy(value, from, reg);
            self.registers.assign(value, reg);
        }
        self.registers.pinned = pinned;
        Ok(())
    }
}
