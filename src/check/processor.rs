//! Runs packets on real registers. Every instruction sees the registers as they were before its
//! packet, but for `.cur` and `.tmp` loads and for what reads `.new`.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::Fault;
use super::core::Core;
use super::frame::STACK_TOP;
use super::vectors::Held;
use crate::codegen::Code;
use crate::machine::MOST_READS;
use crate::machine::packet::{self, Forward, Inst, Reg, Section};
use crate::machine::{Action, Bank, Kind, Label, Machine};

/// More than a call of 1 GiB runs.
const MOST_SECTIONS: u32 = 1 << 26;

/// For each section, whether it has led to the next, and whether to any other.
pub type Outcomes = FxHashMap<usize, [bool; 2]>;

type Writes = ArrayVec<(Reg, Held), 8>;

/// Where a packet leads, other than to the next.
#[derive(Clone, Copy)]
enum Exit {
    To(Label),
    Return,
}

pub struct Processor<'a, 'b> {
    core: &'a mut Core<'b>,
    pub registers: [Held; Reg::COUNT],
    /// The head and the trips left of each hardware loop.
    loops: [Option<(Label, u32)>; 2],
    exit: Option<Exit>,
}

/// Checks what does not depend on a call: slots, units, hazards and registers.
pub fn check_rules(code: &Code, machine: &Machine) -> Result<(), Fault> {
    for (number, section) in code.sections.iter().enumerate() {
        for (at, packet) in section.packets.iter().enumerate() {
            let ends_loop = section.ends_loop.filter(|_| at + 1 == section.packets.len());
            let is_misplaced = |inst: &Inst| match inst.action {
                Action::Loop(level, _) => ends_loop == Some(level),
                Action::Prefetch { .. } => ends_loop == Some(0),
                action => jumps(action) && (at + 1 < section.packets.len() || ends_loop.is_some()),
            };
            let fault = match packet.iter().find(|inst| !has_legal_registers(inst, machine)) {
                _ if !packet::fits(packet) => Some("too few slots or units".into()),
                _ if packet.iter().any(is_misplaced) => {
                    Some("a jump or a loop is out of place".into())
                }
                Some(inst) => {
                    Some(format!("{:?} has illegal registers, {:?}", inst.action, inst.writes))
                }
                None => packet::hazard(packet, machine.arch).map(String::from),
            };
            fault.map_or(Ok(()), |fault| Err(format!("section {number}, packet {at}: {fault}")))?;
        }
    }
    Ok(())
}

fn jumps(action: Action) -> bool {
    matches!(action, Action::Jump(_) | Action::Branch(..) | Action::Return)
}

/// A section whose branch has not gone both ways.
pub fn one_sided(code: &Code, outcomes: &Outcomes) -> Option<usize> {
    let branches = |section: &Section| {
        let last = section.packets.last().into_iter().flatten();
        section.ends_loop.is_some()
            || last.into_iter().any(|inst| matches!(inst.action, Action::Branch(..)))
    };
    (0..code.sections.len())
        .find(|&at| branches(&code.sections[at]) && outcomes.get(&at) != Some(&[true; 2]))
}

/// Those that a function must leave as it finds them.
fn callers_registers() -> impl Iterator<Item = (Reg, Held)> {
    let saved = Reg::SAVED.map(Reg::R).chain([Reg::FRAME]);
    let saved = saved.map(|reg| (reg, Held::Callers(reg.index() as u8)));
    saved.chain([(Reg::STACK, Held::Number(STACK_TOP))])
}

fn is_a_pair(registers: &[Reg]) -> bool {
    matches!(registers, [low, high] if low.index() % 2 == 0 && high.index() == low.index() + 1)
}

fn has_legal_registers(Inst { action, writes, reads, .. }: &Inst, machine: &Machine) -> bool {
    let may_write = |&reg: &Reg| match reg {
        Reg::V(number) => usize::from(number) < machine.vector_registers,
        Reg::Q(number) => usize::from(number) < machine.predicate_registers,
        Reg::P(number) => number < Reg::CONDITIONS,
        Reg::R(number) => {
            number < machine.scalar_registers
                || [Reg::VECTOR_SLOTS, Reg::STACK, Reg::FRAME].contains(&reg)
        }
    };
    let has_its_pairs = match *action {
        Action::Hvx { op, .. } => is_a_pair(writes) == (op.spec().result == Kind::Pair),
        Action::InPlace(_) => writes[..] == [reads[1], reads[0]],
        Action::CopyPair | Action::Combine => is_a_pair(writes),
        Action::Prefetch { .. } => is_a_pair(&reads[1..]),
        _ => true,
    };
    let has_its_control =
        !action.has_a_low_control() || reads.last().is_some_and(|reg| reg.is_in(Bank::LowScalar));
    writes.iter().all(may_write)
        && has_its_pairs
        && has_its_control
        && reads.starts_with(&writes[..action.tied()])
}

impl<'a, 'b> Processor<'a, 'b> {
    pub fn new(core: &'a mut Core<'b>, arguments: &[u32]) -> Self {
        let mut registers = [Held::Garbage; Reg::COUNT];
        for (number, &argument) in (0..Reg::ARGUMENTS as u8).zip(arguments) {
            registers[Reg::R(number).index()] = core.world.parameter(number.into(), argument);
        }
        callers_registers().for_each(|(reg, held)| registers[reg.index()] = held);
        Processor { core, registers, loops: [None; 2], exit: None }
    }

    /// Runs `code` to its return, and shows `watch` each packet on the way.
    pub fn call<'c>(
        &mut self,
        code: &'c Code,
        outcomes: &mut Outcomes,
        mut watch: impl FnMut(&'c [Inst]),
    ) -> Result<(), Fault> {
        let mut next = 0;
        for _ in 0..MOST_SECTIONS {
            let section = code.sections.get(next).ok_or("it runs past its end")?;
            for (at, packet) in section.packets.iter().enumerate() {
                watch(packet);
                self.run(packet, code.stack_bytes)
                    .map_err(|fault| format!("section {next}, packet {at}: {fault}"))?;
            }
            if let Some(level) = section.ends_loop {
                // A count of 0 runs once.
                let (head, trips) = self.loops[level].take().ok_or("a loop is not set up")?;
                (self.loops[level], self.exit) =
                    (trips > 1).then(|| ((head, trips - 1), Exit::To(head))).unzip();
            }
            if code.sections.len() > 1 {
                outcomes.entry(next).or_default()[usize::from(self.exit.is_some())] = true;
            }
            next = match self.exit.take() {
                Some(Exit::Return) => return self.check_restored(),
                Some(Exit::To(label)) if section.label == Some(label) => next,
                Some(Exit::To(label)) => code
                    .sections
                    .iter()
                    .position(|section| section.label == Some(label))
                    .ok_or("a label is missing")?,
                None => next + 1,
            };
        }
        Err("it does not end".into())
    }

    fn check_restored(&self) -> Result<(), Fault> {
        match callers_registers().find(|&(reg, held)| self.registers[reg.index()] != held) {
            Some((reg, _)) => Err(format!("{reg:?} is not restored")),
            None => Ok(()),
        }
    }

    fn run(&mut self, packet: &[Inst], stack_bytes: u32) -> Result<(), Fault> {
        self.core.frame.stack_pointer = self.registers[Reg::STACK.index()].number()?;
        if self.core.frame.stack_pointer < STACK_TOP - stack_bytes {
            return Err("it takes more stack than it says".into());
        }
        let phase = |inst: &Inst| match (inst.forward, inst.action) {
            (Forward::Cur | Forward::Tmp, _) => 0,
            (
                _,
                Action::Store(..)
                | Action::StoreWord(_)
                | Action::StoreEntry(_)
                | Action::Branch(..),
            ) => 2,
            _ => 1,
        };
        let (mut forwarded, mut writes) = (Writes::new(), Writes::new());
        let written = |writes: &Writes, reg: Reg| {
            writes.iter().find(|write| write.0 == reg).map(|write| write.1)
        };
        for inst in (0..3).flat_map(|now| packet.iter().filter(move |inst| phase(inst) == now)) {
            // Only a store's vector or a branch's condition is new, not an address or a guard.
            let new =
                (inst.forward == Forward::New).then(|| usize::from(inst.action.stores_a_vector()));
            let read = |(at, &reg): (usize, &Reg)| match new == Some(at) {
                true => written(&writes, reg).unwrap_or(Held::Garbage),
                false => written(&forwarded, reg).unwrap_or(self.registers[reg.index()]),
            };
            let mut operands: ArrayVec<Held, MOST_READS> =
                inst.reads.iter().enumerate().map(read).collect();
            if let Some(site) = inst.site {
                operands[0] = Held::Number(self.core.world.decide(site, operands[0].number()?));
            }
            for (&reg, held) in inst.writes.iter().zip(self.execute(inst.action, &operands)?) {
                if written(&writes, reg).is_some() {
                    return Err(format!("{reg:?} is written twice"));
                }
                let is_forwarded = phase(inst) == 0 && reg.bank() == Bank::Vector;
                if is_forwarded {
                    forwarded.push((reg, held));
                }
                if !is_forwarded || inst.forward == Forward::Cur {
                    writes.push((reg, held));
                }
            }
        }
        writes.into_iter().for_each(|(reg, held)| self.registers[reg.index()] = held);
        Ok(())
    }

    fn execute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        match (action, operands) {
            (Action::Return, []) => self.exit = Some(Exit::Return),
            (Action::Jump(label), []) => self.exit = Some(Exit::To(label)),
            (Action::Branch(wanted, label), [condition]) => {
                self.exit = (condition.number()? == u32::from(wanted)).then_some(Exit::To(label));
            }
            (Action::Loop(level, head), [trips]) => {
                self.loops[level] = Some((head, trips.number()?))
            }
            _ => return self.core.execute(action, operands),
        }
        Ok([Held::Garbage; 2])
    }
}
