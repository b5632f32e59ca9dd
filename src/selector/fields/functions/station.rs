//! One vector of arguments, and the instructions that apply their function to all of them.
//!
//! ```text
//! x + 5          vsub of -5; each element may have its own
//! t[x], x:4      a vlut32 that heeds only the low five bits, so the others need no mask
//! t[x], x:8      eight vlut32, each ORed into the last
//! t[x]:16        vlut16, which gives the entries for the even lanes and for the odd as two vectors
//! ```

use std::sync::Arc;

use itertools::Itertools;

use crate::machine::{Machine, Op, entry_place};
use crate::selector::stack::{OpRef, ResultStack, Results};
use crate::shuffle::bits::{ANY_OCTETS, Application, Bit, Function, Octets};
use crate::shuffle::bytes::Table;

/// The entries that one vlut32 reaches.
const REACH: usize = 32;

/// What the applications of one station have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Work {
    /// The arguments are only on their way.
    Nothing,
    /// In elements of so many bytes.
    Add(usize),
    LookUp(Arc<[u16]>, usize),
}

impl Work {
    pub fn of(application: &Application) -> Work {
        let size = application.result_bits().div_ceil(8).next_power_of_two();
        match &application.function {
            Function::Offset(_) => Work::Add(size),
            Function::Table { entries, .. } => Work::LookUp(entries.clone(), size),
        }
    }

    /// The bytes of an argument, and of a result.
    pub fn sizes(&self) -> (usize, usize) {
        match *self {
            Work::Nothing => (1, 0),
            Work::Add(size) => (size, size),
            Work::LookUp(_, size) => (1, size),
        }
    }

    /// The vectors that it gives.
    pub fn results(&self) -> usize {
        self.sizes().1 / self.sizes().0
    }

    fn ignores_high_bits(&self, machine: Machine) -> bool {
        match self {
            Work::LookUp(entries, 1) => entries.len() <= REACH && machine.has(Op::Lut32Any),
            Work::LookUp(..) => false,
            _ => true,
        }
    }
}

pub struct Station {
    pub work: Work,
    pub arguments: Box<Octets>,
    subtrahends: Table,
}

impl Station {
    pub fn new(work: Work) -> Station {
        Station { work, arguments: Box::new(ANY_OCTETS), subtrahends: Table::FREE }
    }

    /// Puts an argument in the element that starts at `lane`.
    pub fn admit(&mut self, application: &Application, lane: usize, machine: Machine) {
        let above = if self.work.ignores_high_bits(machine) { Bit::ANY } else { Bit::ZERO };
        for at in 0..8 * self.work.sizes().0 {
            let (lane, place) = (lane + at / 8, at % 8);
            self.arguments[lane].0[place] = application.argument.get(at).copied().unwrap_or(above);
            if let Function::Offset(addend) = application.function {
                let is_set = (addend.wrapping_neg() >> at & 1) as u8;
                let matters = u8::from(at < application.argument.len());
                self.subtrahends.require(lane, is_set << place, matters << place);
            }
        }
    }

    /// Has a sum leave the element with `lane` as it is.
    pub fn add_nothing_at(&mut self, lane: usize) {
        let size = self.work.sizes().0;
        (0..size).for_each(|at| _ = self.subtrahends.require(lane - lane % size + at, 0, 0xff));
    }

    pub fn push(&self, stack: &mut ResultStack, arguments: OpRef) -> Vec<OpRef> {
        match &self.work {
            Work::Nothing => Vec::new(),
            Work::Add(size) => {
                let op = [Op::SubtractB, Op::SubtractH, Op::SubtractW][size.ilog2() as usize];
                vec![stack.push_with_table(op, arguments, self.subtrahends)]
            }
            Work::LookUp(entries, _) if self.work.ignores_high_bits(stack.machine) => {
                let repeated = entries.iter().copied().cycle().take(REACH).collect_vec();
                let table = stack.table(table(&repeated, 1, stack.machine.len));
                vec![stack.push(Op::Lut32Any, &[arguments, table, OpRef::Scalar(0)])]
            }
            Work::LookUp(entries, size) => {
                look_up(stack, arguments, entries, *size).halves[..*size].to_vec()
            }
        }
    }
}

/// As many `entries` of `size` bytes as a vector holds, where the look-ups reach them.
fn table(entries: &[u16], size: usize, len: usize) -> Table {
    let mut table = Table::FREE;
    for ((index, entry), byte) in entries.iter().enumerate().cartesian_product(0..size) {
        table.require(entry_place(index, size, len) * size + byte, entry.to_le_bytes()[byte], 0xff);
    }
    table
}

fn look_up(stack: &mut ResultStack, indices: OpRef, entries: &[u16], size: usize) -> Results {
    const IMMEDIATES: usize = 8;
    let (len, reach, mut sum) = (stack.machine.len, REACH / size, None::<Results>);
    for part in 0..entries.len().div_ceil(reach) {
        let share = entries.chunks(len / size).nth(part * REACH / len).unwrap_or_default();
        let table = stack.table(table(share, size, len));
        let [immediate, register] = match (size, sum) {
            (1, None) => [Op::Lut32Imm, Op::Lut32],
            (1, _) => [Op::Lut32OrImm, Op::Lut32Or],
            (_, None) => [Op::Lut16Imm, Op::Lut16],
            _ => [Op::Lut16OrImm, Op::Lut16Or],
        };
        let op =
            if part < IMMEDIATES && stack.machine.has(immediate) { immediate } else { register };
        let operands = sum.map(|sum| sum.whole).into_iter();
        let operands = operands.chain([indices, table, OpRef::Scalar(part as i32)]).collect_vec();
        sum = Some(stack.push_any(op, &operands));
    }
    sum.unwrap_or(Results::vector(OpRef::Zero))
}
