//! What each action does, whether its operands come from values or from registers.

use super::Fault;
use super::memory::{Memory, STACK_TOP, TABLES};
use super::vectors::{Held, LaneBits, Vectors};
use crate::machine::{Access, Action, Addressing, Guard, Machine, Symbol};

pub struct Core<'a, S> {
    pub machine: &'a Machine,
    pub vectors: &'a mut Vectors<S>,
    pub memory: Memory,
}

impl<S: Symbol> Core<'_, S> {
    /// Puts the arguments that have no register on the stack.
    pub fn push_arguments(&mut self, arguments: &[u32]) {
        let on_the_stack = arguments.iter().skip(crate::machine::packet::Reg::ARGUMENTS);
        self.memory
            .words
            .extend((STACK_TOP..).step_by(4).zip(on_the_stack.copied().map(Held::Number)));
    }

    /// The results of anything but a jump.
    pub fn execute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        let (len, word) = (self.machine.len, |address| {
            self.memory.words.get(&address).copied().unwrap_or(Held::Garbage)
        });
        let result = match (action, operands) {
            (Action::Hvx { op, .. } | Action::InPlace(op), _) if !self.machine.has(op) => {
                return Err(format!("{} is not allowed", op.spec().name));
            }
            (Action::Hvx { .. } | Action::InPlace(_), _)
            | (Action::AndNot | Action::Above, [_, _]) => {
                return self.vectors.compute(action, operands);
            }
            (Action::Exchange(_) | Action::CopyPair | Action::Combine, &[first, second]) => {
                return Ok([first, second]);
            }
            (Action::AllocateFrame(bytes @ ..16384), &[stack, frame]) => {
                let record = stack.number()? - 8;
                self.memory.words.extend([(record, frame), (record + 4, Held::Garbage)]);
                self.memory.tested_stack = record - bytes;
                return Ok([record - bytes, record].map(Held::Number));
            }
            (Action::Load(access), &[base]) => return self.load(access, base),
            (Action::Store(access, guard), &[base, held, ref more @ ..]) => {
                self.store(access, guard, base, held, more)?
            }
            (Action::Copy(_), &[held]) => held,
            (Action::CopyIf(wanted), &[old, new, condition]) => {
                [old, new][usize::from(condition.number()? == u32::from(wanted))]
            }
            (Action::Undefined, []) => Held::Garbage,
            (Action::Set(number), []) => Held::Number(number as u32),
            (Action::Trips(count), []) => {
                Held::Number((count as u32).min(self.memory.most_trips.unwrap_or(u32::MAX)))
            }
            (Action::Truth(holds), []) => Held::Number(holds.into()),
            (Action::Add(more), &[held]) => Held::Number(held.number()?.wrapping_add_signed(more)),
            (Action::Scalar(scalar), _) => {
                let mut numbers = [0; 3];
                for (place, operand) in numbers.iter_mut().zip(operands) {
                    *place = operand.number()?;
                }
                Held::Number(scalar.execute(numbers))
            }
            (Action::AlignDown, &[address]) => Held::Number(address.number()? & !127),
            (Action::TableAddress(table), []) => Held::Number(TABLES + (table * len) as u32),
            (Action::Argument(place), []) => word(STACK_TOP + 4 * place as u32),
            (Action::LoadWord(offset), &[base]) => word(base.number()?.wrapping_add_signed(offset)),
            (Action::StoreWord(offset), &[base, held]) => self
                .memory
                .store_word(base.number()?.wrapping_add_signed(offset), held, len)
                .map(|()| Held::Garbage)?,
            (Action::Prefetch, &[start, size, stride]) => {
                let (start, size, stride) = (start.number()?, size.number()?, stride.number()?);
                if self.memory.is_only_noted(start, len) {
                    return Ok([Held::Garbage; 2]);
                }
                let starts_inside = self.memory.is_an_input(start, len);
                let log = self.memory.log.as_mut().ok_or("a prefetch was not asked for")?;
                log.fetch(start, [size >> 16, size & 0xffff, stride], starts_inside, len)
                    .map(|()| Held::Garbage)?
            }
            _ => return Err(format!("{action:?} has unfit operands")),
        };
        Ok([result, Held::Garbage])
    }

    /// The address, and the base a vector further on.
    fn address(&self, access: Access, base: Held) -> Result<(u32, Held), Fault> {
        let (base, len) = (base.number()?, self.machine.len as u32);
        if access.is_aligned && base % len != 0 {
            return Err("an address is not aligned".into());
        }
        match access.addressing {
            Addressing::Offset(offset @ -8..=7) => {
                Ok((base.wrapping_add_signed(offset * len as i32), Held::Garbage))
            }
            Addressing::Offset(_) => Err("an offset is out of reach".into()),
            Addressing::PostIncrement => Ok((base, Held::Number(base.wrapping_add(len)))),
        }
    }

    fn load(&mut self, access: Access, base: Held) -> Result<[Held; 2], Fault> {
        let (address, next) = self.address(access, base)?;
        let vector = self.memory.load(address, self.machine.len)?;
        Ok(if access.addressing == Addressing::PostIncrement {
            [next, vector]
        } else {
            [vector, next]
        })
    }

    fn store(
        &mut self,
        access: Access,
        guard: Guard,
        base: Held,
        held: Held,
        more: &[Held],
    ) -> Result<Held, Fault> {
        let (address, next) = self.address(access, base)?;
        let lanes = match (guard, more) {
            (Guard::If, [condition]) if condition.number()? == 0 => return Ok(base),
            (Guard::Always, []) | (Guard::If, [_]) => LaneBits::MAX,
            (Guard::Where(true), &[predicate]) => self.vectors.set_lanes(predicate)?,
            (Guard::Where(false), &[predicate]) => !self.vectors.set_lanes(predicate)?,
            _ => return Err("a store has unfit operands".into()),
        };
        self.memory.store(address, held, lanes, self.vectors).map(|()| next)
    }
}
