//! Register allocation, in one pass over straight-line code.
//!
//! A value that loses its register is made again if it can be, and spilled otherwise.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::lower::{Bank, Code, VirtualId, VirtualInst, base_and_offset};
use super::moves::{self, Move};
use super::registers::{Peak, Registers};
use crate::machine::packet::{Action, Area, Inst, Reg};
use crate::machine::{Convention, Machine, Op};

pub struct Allocation {
    pub insts: Vec<Inst>,
    pub peak: Peak,
}

/// Where the values before a result go, in the register convention.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Into the registers of their operands, on the way to the result's.
    InPlace,
    /// Into spare registers, so that the last step can write the result's.
    Apart,
}

/// The register in which a value should end up.
type Homes = FxHashMap<VirtualId, Reg>;

struct Allocator<'a> {
    code: &'a Code,
    len: usize,
    in_registers: bool,
    registers: Registers<'a>,
    insts: Vec<Inst>,
    style: Style,
    homes: Homes,
    spill_slots: usize,
    slot_of: Vec<Option<usize>>,
    free_slots: Vec<usize>,
    /// Scalar registers that still point at a far slot.
    slot_bases: Vec<(Reg, usize)>,
}

/// `None` if the registers do not suffice.
pub fn allocate(code: &Code, convention: Convention, machine: &Machine) -> Option<Allocation> {
    let in_place = allocate_with(Style::InPlace, code, convention, machine);
    let has_copies = |allocation: &Allocation| allocation.insts.len() > code.insts.len();
    if convention != Convention::Registers || !in_place.as_ref().is_none_or(has_copies) {
        return in_place;
    }
    let apart = allocate_with(Style::Apart, code, convention, machine);
    let words = |allocation: &Allocation| {
        allocation.insts.iter().filter(|inst| inst.on_data).map(Inst::words).sum::<u32>()
    };
    in_place.into_iter().chain(apart).min_by_key(words)
}

fn allocate_with(
    style: Style,
    code: &Code,
    convention: Convention,
    machine: &Machine,
) -> Option<Allocation> {
    let in_registers = convention == Convention::Registers;
    let kept = kept_arguments(code, convention);
    let mut allocator = Allocator {
        code,
        len: machine.len,
        in_registers,
        registers: Registers::new(code, machine, kept),
        insts: Vec::with_capacity(code.insts.len() + 1),
        style,
        homes: if style == Style::InPlace { homes_with_chains(code) } else { homes(code) },
        spill_slots: 0,
        slot_of: vec![None; code.values.len()],
        free_slots: Vec::new(),
        slot_bases: Vec::new(),
    };
    // Backwards, so that a register is left before another argument moves into it.
    let arguments = code.scalar_arguments.iter().zip(convention.scalar_arguments()).zip(kept);
    for ((&value, &given), &kept) in arguments.rev() {
        if given != kept {
            allocator.emit(Inst::new(Action::Add(0), &[kept], &[given], false));
        }
        allocator.registers.assign(value, kept);
    }
    for &(register, value) in &code.arguments {
        allocator.registers.assign(value, Reg::V(register as u8));
    }
    allocator.registers.measure(0);
    for inst in &code.insts {
        allocator.issue(inst, true)?;
    }
    allocator.return_results()?;

    let Allocator { mut insts, spill_slots, registers, .. } = allocator;
    if spill_slots > 0 {
        // Room for the slots, and for rounding down to 128 bytes.
        let frame = (spill_slots * machine.len + 128) as i32;
        let move_stack = |bytes| Inst::new(Action::Add(bytes), &[Reg::STACK], &[Reg::STACK], false);
        let align = Inst::new(Action::AlignDown, &[Reg::FRAME], &[Reg::STACK], false);
        insts.splice(0..0, [align, move_stack(-frame)]);
        insts.push(move_stack(frame));
    }
    Some(Allocation { insts, peak: registers.peak })
}

/// Where the scalar arguments stay. Controls must be in r0 to r7, so strides make way for many.
fn kept_arguments(code: &Code, convention: Convention) -> &'static [Reg] {
    let controls = || code.values.iter().filter(|value| value.bank == Bank::LowScalar).count();
    match convention {
        Convention::Strided if controls() > 5 => &[Reg::R(0), Reg::R(1), Reg::R(14), Reg::R(15)],
        _ => convention.scalar_arguments(),
    }
}

/// Those of the results.
fn homes(code: &Code) -> Homes {
    code.results.iter().rev().map(|&(at, value)| (value, Reg::V(at as u8))).collect()
}

/// Also those of the values that the results can overwrite in place.
fn homes_with_chains(code: &Code) -> Homes {
    let mut homes = homes(code);
    for inst in code.insts.iter().rev().filter(|_| !code.results.is_empty()) {
        let overwritten = match inst.action {
            Action::Hvx { op, .. } if op.accumulates() => [inst.reads[0], inst.reads[1]],
            Action::Hvx { op, .. } if op.in_place().is_some() && inst.reads[0] != inst.reads[1] => {
                [inst.reads[1], inst.reads[0]]
            }
            _ => continue,
        };
        for (result, old) in inst.writes.iter().zip(overwritten) {
            if let Some(&home) = homes.get(result) {
                homes.entry(old).or_insert(home);
            }
        }
    }
    homes
}

impl Allocator<'_> {
    fn emit(&mut self, inst: Inst) {
        inst.reads.iter().chain(&inst.writes).for_each(|&reg| self.registers.touch(reg));
        self.slot_bases.retain(|(reg, _)| !inst.writes.contains(reg));
        self.insts.push(inst);
    }

    fn copy(&mut self, value: VirtualId, from: Reg, to: Reg) {
        self.emit(Inst::new(Action::Copy, &[to], &[from], self.code.values[value.index()].on_data));
    }

    /// Emits `inst`, in its own `turn` or to make its result again.
    fn issue(&mut self, inst: &VirtualInst, turn: bool) -> Option<()> {
        let (outer, emitted) = (self.registers.pinned, self.insts.len());
        for &value in &inst.reads {
            if let Some(reg) = self.registers.place(value) {
                self.registers.pin(reg);
            }
        }
        let mut reads = ArrayVec::<Reg, 5>::new();
        for &value in &inst.reads {
            reads.push(self.fetch(value)?);
        }
        // Only a value that was just fetched again can have raised the peak since the last write.
        if self.insts.len() > emitted {
            self.registers.measure(0);
        }
        inst.reads.iter().filter(|_| turn).for_each(|&value| self.registers.consume_use(value));
        // A destination may be any of the sources, so they are up for eviction like other values.
        let sources = std::mem::replace(&mut self.registers.pinned, outer);

        let mut action = inst.action;
        let writes = match (action, &inst.writes[..]) {
            (_, []) => ArrayVec::new(),
            _ if action.accumulates() => self.accumulator(inst, &mut reads, sources)?,
            (Action::Hvx { op, .. }, _)
                if op.in_place().is_some() && self.suits_in_place(inst, &reads) =>
            {
                action = Action::InPlace(op);
                [reads[1], reads[0]].into()
            }
            (_, values) => self.destination(values, sources)?,
        };
        for (&value, &reg) in inst.writes.iter().zip(&writes) {
            self.registers.assign(value, reg);
        }
        let unread = writes
            .iter()
            .filter(|&&reg| matches!(reg, Reg::V(_)) && self.registers.live(reg).is_none());
        if writes.iter().any(|reg| !matches!(reg, Reg::R(_))) {
            self.registers.measure(unread.count());
        }
        for &value in &inst.reads {
            if self.registers.next_use(value).is_none() {
                self.free_slots.extend(self.slot_of[value.index()].take());
            }
        }
        let on_data = inst
            .reads
            .iter()
            .chain(&inst.writes)
            .any(|&value| self.code.values[value.index()].on_data);
        self.emit(Inst::new(action, &writes, &reads, on_data));
        Some(())
    }

    /// Brings `value` into a register, and pins it.
    fn fetch(&mut self, value: VirtualId) -> Option<Reg> {
        if self.registers.place(value).is_none() {
            if let Some(inst) = self.code.values[value.index()].remake {
                self.issue(&self.code.insts[inst], false)?;
            } else {
                let reg = self.destination(&[value], self.registers.pinned)?[0];
                let (base, offset) = self.slot_address(self.slot_of[value.index()]?)?;
                self.registers.assign(value, reg);
                self.emit(Inst::new(
                    Action::Load { area: Area::Spills, offset },
                    &[reg],
                    &[base],
                    true,
                ));
            }
        }
        let reg = self.registers.place(value)?;
        self.registers.pin(reg);
        Some(reg)
    }

    fn free_home(&self, values: &[VirtualId]) -> Option<ArrayVec<Reg, 2>> {
        let home = values.iter().enumerate().find_map(|(half, value)| {
            match *self.homes.get(value)? {
                Reg::V(number) if values.len() == 1 => Some(number),
                Reg::V(number) if usize::from(number) % 2 == half => Some(number & !1),
                _ => None,
            }
        })?;
        let regs: ArrayVec<Reg, 2> = (home..).take(values.len()).map(Reg::V).collect();
        regs.iter().all(|&reg| self.registers.is_free(reg)).then_some(regs)
    }

    /// A register, or an aligned pair, for `values`. The instruction still reads the `sources`.
    fn destination(&mut self, values: &[VirtualId], sources: u128) -> Option<ArrayVec<Reg, 2>> {
        let regs: ArrayVec<Reg, 2> = match (self.free_home(values), values) {
            (Some(home), _) => home,
            (None, &[value]) if self.code.values[value.index()].starts_pair => {
                let [low, high] = self.registers.cheapest_pair()?;
                self.registers.touch(high);
                [low].into_iter().collect()
            }
            (None, &[value]) => [self.registers.cheapest(self.code.values[value.index()].bank)?]
                .into_iter()
                .collect(),
            (None, _) => self.registers.cheapest_pair()?.into(),
        };
        let outer = self.registers.pinned;
        self.registers.pinned |= sources;
        regs.iter().for_each(|&reg| self.registers.pin(reg));
        for &reg in &regs {
            self.evict(reg)?;
        }
        self.registers.pinned = outer;
        Some(regs)
    }

    /// Keeps the value in `reg` available, if it is needed, when `reg` is overwritten.
    fn evict(&mut self, reg: Reg) -> Option<()> {
        let needs_saving = |&value: &VirtualId| {
            self.code.values[value.index()].on_data && self.slot_of[value.index()].is_none()
        };
        if let Some(value) = self.registers.live(reg).filter(needs_saving) {
            let spare = self
                .registers
                .cheapest(Bank::Vector)
                .filter(|&spare| self.registers.loss(spare).0 < 2);
            if let Some(spare) = spare {
                self.copy(value, reg, spare);
                self.registers.assign(value, spare);
            } else if self.in_registers {
                return None;
            } else if self.code.values[value.index()].remake.is_none() {
                let slot = self.free_slots.pop().unwrap_or_else(|| {
                    self.spill_slots += 1;
                    self.spill_slots - 1
                });
                self.slot_of[value.index()] = Some(slot);
                let (base, offset) = self.slot_address(slot)?;
                self.emit(Inst::new(
                    Action::Store { area: Area::Spills, offset },
                    &[],
                    &[base, reg],
                    true,
                ));
            }
        }
        self.registers.vacate(reg);
        Some(())
    }

    fn slot_address(&mut self, slot: usize) -> Option<(Reg, i32)> {
        let (base, offset) = base_and_offset(slot);
        if base == 0 {
            return Some((Reg::FRAME, -1 - offset));
        }
        if let Some(&(reg, _)) = self.slot_bases.iter().find(|known| known.1 == base) {
            return Some((reg, -1 - offset));
        }
        let reg = self.registers.cheapest(Bank::Scalar)?;
        self.registers.vacate(reg);
        self.emit(Inst::new(
            Action::Add(-((base * self.len) as i32)),
            &[reg],
            &[Reg::FRAME],
            false,
        ));
        self.slot_bases.push((reg, base));
        Some((reg, -1 - offset))
    }

    /// In place needs no pair, but cannot take a load from its own packet, nor feed a store in it.
    fn suits_in_place(&self, inst: &VirtualInst, reads: &[Reg]) -> bool {
        let possible =
            reads[0] != reads[1] && reads[..2].iter().all(|&reg| self.registers.is_free(reg));
        let pair_is_free = |pair: [Reg; 2]| pair.iter().all(|&reg| self.registers.is_free(reg));
        let has_a_pair = self.registers.cheapest_pair().is_some_and(pair_is_free);
        let lands_at_home = self.homes.get(&inst.writes[0]) == Some(&reads[1]);
        let is_wanted = self.in_registers && (self.style == Style::InPlace || lands_at_home);
        possible && self.free_home(&inst.writes).is_none() && (is_wanted || !has_a_pair)
    }

    /// The registers of an accumulator: its own if it dies here, and otherwise a copy's.
    fn accumulator(
        &mut self,
        inst: &VirtualInst,
        reads: &mut [Reg],
        sources: u128,
    ) -> Option<ArrayVec<Reg, 2>> {
        let own = &mut reads[..inst.writes.len()];
        // vasrinto overwrites the high half without reading it.
        let halves_read = if matches!(inst.action, Action::Hvx { op: Op::ShiftInto, .. }) {
            1
        } else {
            own.len()
        };
        if halves_read < own.len() {
            own[1] = Reg::V(own[0].index() as u8 | 1);
        }
        let aligned = own.len() == 1
            || own[0].index().is_multiple_of(2) && own[1].index() == own[0].index() + 1;
        if !aligned || !own.iter().all(|&reg| self.registers.is_free(reg)) {
            let outer = std::mem::replace(&mut self.registers.pinned, sources);
            let copies = self.destination(&inst.writes, sources)?;
            self.registers.pinned = outer;
            for half in 0..halves_read {
                self.copy(inst.reads[half], own[half], copies[half]);
            }
            own.copy_from_slice(&copies);
        }
        Some(own.iter().copied().collect())
    }

    /// Moves each result to its register, as one parallel assignment.
    fn return_results(&mut self) -> Option<()> {
        let mut moves = Vec::new();
        for &(register, value) in &self.code.results {
            let (to, on_data) = (Reg::V(register as u8), self.code.values[value.index()].on_data);
            moves.push(Move { from: self.fetch(value)?, to, on_data });
        }
        self.insts.extend(moves::sequenced(moves));
        Some(())
    }
}
