//! Runs a nest on symbols: one trip of each loop, from the outermost to the innermost.
//!
//! ```text
//! for (y = 0; y < h; y++, s += stride)        counts h and w, if 0 < w
//!     for (x = 0; x < w; x++)                 stores at %d + %w * y + x
//!         *d++ = s[x] + 1;                    1 + the load of %s + %stride * y + x
//! ```
//!
//! A first trip, from any values of a loop's `phi`s, shows which are counters. A second is then made with those as
//! `start + step * trip`. A loop with a constant count may instead be unrolled, and be part of its parent's trip. The
//! two arms of a branch are both run, and joined by selects. Loops that follow each other are fused into one level, if they
//! have one count.

mod affine;
mod count;
mod memory;
mod operands;
mod sum;
mod values;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::obstacle::{Attempt, Obstacle};
use crate::readers::ir::{Instruction, Local, Loop, Loops, Operation, Scalars};
use crate::shuffle::formula::Operator;
use memory::Memory;
pub use memory::{Loaded, Stored};
pub use operands::Operands;
pub use sum::Sum;
pub use values::{Id, Node, Values};

/// Instructions in one trip of a nest, and the longest chain of them.
const MOST_STEPS: usize = 1 << 14;
const MOST_DEPTH: usize = 400;
const MOST_LEVELS: usize = 8;
/// The trips of a loop that is unrolled.
const MOST_UNROLLED: usize = 256;
/// Branches within each other's arms.
const MOST_FORKS: usize = 32;

/// A loop that is not unrolled, or several that are fused.
#[derive(Clone)]
pub struct Level {
    pub latches: Vec<usize>,
    pub trips: Id,
    /// From its counter's first value to its bound.
    pub distance: Sum,
}

/// What a trip of the innermost level takes as scalar code.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub accesses: usize,
    pub operations: usize,
}

/// What a trial trip must not leave behind.
#[derive(Clone, Default)]
pub struct Findings {
    /// Outermost first.
    pub levels: Vec<Level>,
    /// Conditions under which all this holds, in the order in which the nest comes to them.
    pub assumptions: Vec<Id>,
    pub memory: Memory,
    pub work: Work,
    steps: usize,
}

pub struct Trace {
    pub values: Values,
    pub findings: Findings,
    /// Each scalar, once the nest is over.
    pub last: FxHashMap<Local, Id>,
}

/// Loops lower than `unrolled_height` are unrolled, if their counts are constants.
pub fn trace(
    scalars: &Scalars,
    loops: &Loops,
    (root, entry): (&Loop, usize),
    unrolled_height: usize,
) -> Attempt<Trace> {
    // Another loop may be lifted too, and its values then never made.
    let is_open = |block: usize| {
        !root.blocks.contains(&block)
            && loops.innermost[block].is_none_or(|own| loops.all[own].blocks.contains(&root.header))
    };
    let operands = Operands {
        scalars,
        is_open: &is_open,
        values: Values::default(),
        known: FxHashMap::default(),
    };
    let mut tracer = Tracer {
        scalars,
        loops,
        unrolled_height,
        operands,
        findings: Findings::default(),
        work: Work::default(),
        level: 0,
        forks: 0,
    };
    let starts = tracer.arriving(entry, root.header)?;
    tracer.level(root, &starts)?;
    let Tracer { operands: Operands { values, known, .. }, findings, .. } = tracer;
    if findings.memory.loads.values().any(|own| !own.is_certain) {
        return Err(Obstacle::LoadsSometimes);
    }
    Ok(Trace { values, findings, last: known })
}

/// A loop's one way out, which is at the end of a trip.
#[derive(Clone, Copy)]
pub struct Exit {
    pub latch: usize,
    pub condition: Local,
    /// Whether the loop goes on where that holds.
    pub stays_if: bool,
    pub to: usize,
}

impl Exit {
    pub fn of(own: &Loop, scalars: &Scalars, loops: &Loops) -> Attempt<Exit> {
        let &[latch] = &own.latches[..] else { return Err(Obstacle::Edges) };
        let (from, to) = loops
            .exits(own)
            .at_most_one()
            .map_err(|_| Obstacle::LeavesEarly)?
            .ok_or(Obstacle::NoCount)?;
        let is_own = loops.innermost[latch] == loops.innermost[own.header];
        match scalars.blocks[latch].last() {
            Some(&Instruction::Branch(condition, [yes, _])) if from == latch && is_own => {
                Ok(Exit { latch, condition, stays_if: yes == own.header, to })
            }
            _ => Err(Obstacle::LeavesEarly),
        }
    }
}

/// A block that is about to run, and the values of its `phi`s.
type Arrival = (usize, Vec<Id>);

struct Tracer<'a> {
    scalars: &'a Scalars<'a>,
    loops: &'a Loops,
    unrolled_height: usize,
    operands: Operands<'a>,
    findings: Findings,
    /// Since the trip of a level last began.
    work: Work,
    /// How many levels, and how many arms of branches, are under way.
    level: usize,
    forks: usize,
}

impl Tracer<'_> {
    fn values(&self) -> &Values {
        &self.operands.values
    }

    fn arriving(&mut self, from: usize, to: usize) -> Attempt<Vec<Id>> {
        let locals = self.scalars.arriving(from, to).ok_or(Obstacle::Edges)?;
        Ok(locals.into_iter().map(|local| self.operands.get(local)).collect())
    }

    /// Makes `own` the next level.
    fn level(&mut self, own: &Loop, starts: &[Id]) -> Attempt<()> {
        let (exit, level) = (Exit::of(own, self.scalars, self.loops)?, self.level);
        if self.forks > 0 {
            return Err(Obstacle::SeveralLoops);
        } else if level == MOST_LEVELS {
            return Err(Obstacle::TooLong);
        }
        let (trip, earlier) = (self.values().trip(level), self.findings.memory.stored.clone());
        if self.findings.levels.len() == level {
            self.findings.levels.push(Level {
                latches: Vec::new(),
                trips: trip,
                distance: Sum::number(0),
            });
        }
        self.level += 1;

        let unknown =
            |(local, _)| self.values().insert(Node::Carried(local), self.scalars.all[local].bits);
        let (unknowns, before) =
            (self.scalars.phis(own.header).map(unknown).collect_vec(), self.findings.clone());
        let nexts = self.trip(own, exit, unknowns.clone())?;
        self.findings = before;
        let phi = |(&start, unknown, next): (&Id, Id, Id)| {
            let values = self.values();
            let step = &values.sum(next) - &values.sum(unknown);
            let moved = values.of_sum(&(&step * &Sum::of(step.bits, trip)));
            if values.is_a_fixed_sum(&step) {
                values.binary(Operator::Add, start, moved)
            } else {
                unknown
            }
        };
        let phis = izip!(starts, unknowns, nexts).map(phi).collect_vec();
        self.work = Work::default();
        self.trip(own, exit, phis)?;
        if self.findings.levels.len() == self.level {
            self.findings.work.accesses += self.work.accesses;
            self.findings.work.operations += self.work.operations;
        }
        if earlier
            .iter()
            .any(|(address, own)| self.findings.memory.stored[address].value != own.value)
        {
            return Err(Obstacle::StoresAgain);
        }
        self.level -= 1;
        self.end_the_level(own, exit)
    }

    /// Finds its count, and gives its scalars the values of its last trip.
    fn end_the_level(&mut self, own: &Loop, exit: Exit) -> Attempt<()> {
        let (scalars, level, condition) =
            (self.scalars, self.level, self.operands.get(exit.condition));
        let compares_pointers = matches!(
            scalars.definition(exit.condition),
            Some(Instruction::Compute(_, Operation::Binary { .. }, operands)) if scalars.all[operands[0]].is_a_pointer()
        );
        let count = count::of(self.values(), level, (condition, exit.stays_if), compares_pointers)
            .ok_or(Obstacle::NoCount)?;
        let known = &mut self.findings.levels[level];
        if !known.latches.is_empty() && known.trips != count.trips {
            return Err(Obstacle::SeveralLoops);
        }
        known.latches.push(exit.latch);
        (known.trips, known.distance) = (count.trips, count.distance);
        self.findings.assumptions.extend(count.assumptions);

        let Operands { values, known, .. } = &mut self.operands;
        let results = own
            .blocks
            .iter()
            .flat_map(|&block| &scalars.blocks[block])
            .filter_map(Instruction::result);
        let (locals, ids): (Vec<_>, Vec<_>) =
            results.filter_map(|local| Some((local, *known.get(&local)?))).unzip();
        known.extend(izip!(
            locals,
            values.in_trip(&ids, level, values.by(Operator::Subtract, count.trips, 1))
        ));
        Ok(())
    }

    /// It changes nothing unless the count of `own` is a small constant.
    fn unrolls(&mut self, own: &Loop, exit: Exit, mut phis: Vec<Id>) -> Attempt<bool> {
        let before = (self.findings.clone(), self.work);
        for _ in 0..MOST_UNROLLED {
            phis = self.trip(own, exit, phis)?;
            let condition = self.operands.get(exit.condition);
            match self.values().constant(condition) {
                Some(word) if (word.value != 0) == exit.stays_if => {}
                Some(_) => return Ok(true),
                None => break,
            }
        }
        (self.findings, self.work) = before;
        Ok(false)
    }

    /// It returns the `phi`s of the next.
    fn trip(&mut self, own: &Loop, exit: Exit, mut phis: Vec<Id>) -> Attempt<Vec<Id>> {
        if own.header != exit.latch {
            let second = self.pass((own.header, phis))?;
            phis = self.travel(second, exit.latch)?;
        }
        self.execute((exit.latch, phis))?;
        self.arriving(exit.latch, own.header)
    }

    /// Runs all up to the block `end`, and returns the `phi`s of that.
    fn travel(&mut self, mut arrival: Arrival, end: usize) -> Attempt<Vec<Id>> {
        while arrival.0 != end {
            let Some(inner) = self.loops.headed_by(arrival.0) else {
                arrival = self.pass(arrival)?;
                continue;
            };
            let exit = Exit::of(inner, self.scalars, self.loops)?;
            if inner.height >= self.unrolled_height
                || !self.unrolls(inner, exit, arrival.1.clone())?
            {
                self.level(inner, &arrival.1)?;
            }
            arrival = (exit.to, self.arriving(exit.latch, exit.to)?);
        }
        Ok(arrival.1)
    }

    /// Runs a block, and any arms of its branch.
    fn pass(&mut self, arrival: Arrival) -> Attempt<Arrival> {
        let block = arrival.0;
        self.execute(arrival)?;
        let (condition, targets) = match self.scalars.blocks[block].last() {
            Some(&Instruction::Jump(to)) => return Ok((to, self.arriving(block, to)?)),
            Some(&Instruction::Branch(condition, targets)) => {
                (self.operands.get(condition), targets)
            }
            _ => return Err(Obstacle::Edges),
        };
        let holds = match (
            self.values().constant(condition),
            self.loops.meeting(targets).ok_or(Obstacle::Edges)?,
        ) {
            (Some(word), _) => word.value != 0,
            (None, (end, [false, false])) => {
                return Ok((end, self.both_arms(block, condition, targets, end)?));
            }
            // It guards a loop, which is taken to run.
            (None, (_, [yes, no]))
                if yes != no && self.values().is_fixed(condition) && self.forks == 0 =>
            {
                let assumption = self.values().by(Operator::Xor, condition, no.into());
                self.findings.assumptions.push(assumption);
                yes
            }
            _ => return Err(Obstacle::SeveralLoops),
        };
        let to = targets[usize::from(!holds)];
        Ok((to, self.arriving(block, to)?))
    }

    fn both_arms(
        &mut self,
        block: usize,
        condition: Id,
        [yes, no]: [usize; 2],
        end: usize,
    ) -> Attempt<Vec<Id>> {
        self.forks += 1;
        if self.forks > MOST_FORKS {
            return Err(Obstacle::TooLong);
        }
        let before = self.findings.memory.stored.clone();
        let first = (yes, self.arriving(block, yes)?);
        let first = self.travel(first, end)?;
        let stored = std::mem::replace(&mut self.findings.memory.stored, before);
        let second = (no, self.arriving(block, no)?);
        let second = self.travel(second, end)?;
        self.forks -= 1;
        let values = &self.operands.values;
        self.findings.memory.merge(values, condition, stored)?;
        Ok(izip!(first, second).map(|(yes, no)| values.select(condition, yes, no)).collect())
    }

    fn execute(&mut self, (block, phis): Arrival) -> Attempt<()> {
        let scalars = self.scalars;
        self.operands.known.extend(scalars.phis(block).map(|own| own.0).zip(phis));
        for instruction in &scalars.blocks[block] {
            self.findings.steps += match *instruction {
                Instruction::Copy { bytes, .. } | Instruction::Fill { bytes, .. } => {
                    bytes.min(MOST_STEPS)
                }
                _ => 1,
            };
            if self.findings.steps > MOST_STEPS {
                return Err(Obstacle::TooLong);
            }
            if let Some((result, value)) = instruction.result().zip(self.perform(instruction)?) {
                (self.values().depth(value) <= MOST_DEPTH)
                    .then_some(())
                    .ok_or(Obstacle::TooLong)?;
                self.operands.known.insert(result, value);
            }
        }
        Ok(())
    }

    fn perform(&mut self, instruction: &Instruction) -> Attempt<Option<Id>> {
        let (is_certain, memory, operands) =
            (self.forks == 0, &mut self.findings.memory, &mut self.operands);
        let mut address = |local: Local| {
            let id = operands.get(local);
            operands.values.sum(id)
        };
        match *instruction {
            Instruction::Load { result, address: from, alignment } => {
                let from = address(from);
                self.work.accesses += 1;
                return memory
                    .load(
                        &operands.values,
                        from,
                        [self.scalars.all[result].bits, alignment],
                        is_certain,
                    )
                    .map(Some);
            }
            Instruction::Store { value, address: to } => {
                let (to, value) = (address(to), operands.get(value));
                self.work.accesses += 1;
                memory.store(&operands.values, &to, value);
            }
            Instruction::Copy { to, from, bytes } => {
                let (to, from) = (address(to), address(from));
                self.work.accesses += 2 * bytes.div_ceil(4);
                let load = |at| memory.load(&operands.values, from.offset(at), [8, 1], is_certain);
                let loaded: Vec<Id> = (0..bytes as i64).map(load).try_collect()?;
                izip!(0.., loaded)
                    .for_each(|(at, byte)| memory.store(&operands.values, &to.offset(at), byte));
            }
            Instruction::Fill { to, byte, bytes } => {
                let (to, byte) = (address(to), operands.get(byte));
                self.work.accesses += bytes.div_ceil(4);
                (0..bytes as i64)
                    .for_each(|at| memory.store(&operands.values, &to.offset(at), byte));
            }
            Instruction::Foreign(kind) => return Err(Obstacle::Foreign(kind)),
            Instruction::Compute(_, Operation::Binary { .. } | Operation::Select, _)
            | Instruction::Intrinsic(..) => self.work.operations += 1,
            _ => {}
        }
        Ok(self.operands.result(instruction))
    }
}
