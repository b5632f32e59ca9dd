//! What each action does, whether its operands come from values or from registers.

use super::Fault;
use super::frame::{Frame, STACK_BOTTOM, STACK_TOP, TABLES};
use super::vectors::Held;
use crate::machine::packet::Reg;
use crate::machine::{Access, Action, Addressing, Area, Entry, Guard, Machine, Site};

/// The vectors and the arrays of a run. Addresses are those of aligned vectors.
pub trait World {
    fn compute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault>;
    fn table(&mut self, number: usize) -> Option<Held>;
    fn load(&mut self, address: u32) -> Result<Held, Fault>;
    /// With a `mask`, only the lanes in which that predicate is as given.
    fn store(
        &mut self,
        address: u32,
        vector: Held,
        mask: Option<(Held, bool)>,
    ) -> Result<(), Fault>;
    fn fetch(&mut self, fetch: Fetch) -> Result<(), Fault>;

    /// What the parameter at `place` holds, in a call that gives it `number`.
    fn parameter(&self, _place: usize, number: u32) -> Held {
        Held::Number(number)
    }

    /// The condition or the count that is to be used at `site`, where the function has worked out `own`.
    fn decide(&mut self, _site: Site, own: u32) -> u32 {
        own
    }

    /// Whether it may give others, so that the function's assumptions need not hold.
    fn steers(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub start: u32,
    pub width: u32,
    pub height: u32,
    pub stride: u32,
    pub is_cold: bool,
}

pub struct Core<'a> {
    pub machine: &'a Machine,
    pub world: &'a mut dyn World,
    pub frame: Frame,
    /// Whether stores to arrays are dropped.
    pub is_muted: bool,
}

impl<'a> Core<'a> {
    /// The `arguments` that have no register go on the stack.
    pub fn new(machine: &'a Machine, world: &'a mut dyn World, arguments: &[u32]) -> Core<'a> {
        let mut frame = Frame::new(machine.len);
        let on_the_stack = arguments
            .iter()
            .enumerate()
            .skip(Reg::ARGUMENTS)
            .map(|(place, &number)| world.parameter(place, number));
        frame.words.extend((STACK_TOP..).step_by(4).zip(on_the_stack));
        Core { machine, world, frame, is_muted: false }
    }

    /// The results of anything but a jump.
    pub fn execute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        let result = match (action, operands) {
            (Action::Hvx { op, .. } | Action::InPlace(op), _) if !self.machine.has(op) => {
                return Err(format!("{} is not allowed", op.spec().name));
            }
            (Action::Hvx { .. } | Action::InPlace(_), _)
            | (Action::AndNot | Action::Above { .. }, [_, _]) => {
                return self.world.compute(action, operands);
            }
            (Action::Exchange(_) | Action::CopyPair | Action::Combine, &[first, second]) => {
                return Ok([first, second]);
            }
            (Action::AllocateFrame(bytes @ ..16384), &[stack, frame]) => {
                return Ok(self.frame.allocate(stack.number()?, frame, bytes));
            }
            (Action::Load(access), &[base]) => return self.load(access, base),
            (Action::Store(access, guard), &[base, held, ref more @ ..]) => {
                self.store(access, guard, base, held, more)?
            }
            (Action::Copy(_), &[held]) => held,
            (Action::CopyIf(wanted), &[old, new, condition]) => {
                if condition.number()? == u32::from(wanted) { new } else { old }
            }
            (Action::Undefined, []) => Held::Garbage,
            (Action::Set(number), []) => Held::Number(number as u32),
            (Action::Trips(site), &[count]) => {
                Held::Number(self.world.decide(site, count.number()?))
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
            (Action::TableAddress(table), []) => {
                Held::Number(TABLES + (table * self.machine.len) as u32)
            }
            (Action::Argument(place), []) => self.frame.word(STACK_TOP + 4 * place as u32),
            (Action::Scratch(bytes), _) => self.frame.reserve(bytes, operands.first().copied())?,
            (Action::LoadEntry(entry @ Entry { step: ..8, .. }), &[base]) => {
                let word = match self.frame.scratch.word(base.number()?) {
                    Held::Garbage if self.world.steers() => Held::Number(0),
                    word => word,
                };
                return Ok([after(entry, base)?, word]);
            }
            (Action::StoreEntry(entry @ Entry { step: ..8, .. }), &[base, word]) => {
                let stored = self.frame.scratch.store_word(base.number()?, word);
                stored.or_else(|fault| if self.world.steers() { Ok(()) } else { Err(fault) })?;
                after(entry, base)?
            }
            (Action::LoadWord(offset), &[base]) => {
                let address = base.number()?.wrapping_add_signed(offset);
                return Ok([address, address + 4].map(|at| self.frame.word(at)));
            }
            (Action::StoreWord(offset), &[base, ref words @ ..]) => {
                self.frame.store_words(base.number()?.wrapping_add_signed(offset), words)?;
                Held::Garbage
            }
            (Action::Prefetch { is_cold }, &[start, size, stride]) => {
                let (start, size, stride) = (start.number()?, size.number()?, stride.number()?);
                self.world.fetch(Fetch {
                    start,
                    width: size >> 16,
                    height: size & 0xffff,
                    stride,
                    is_cold,
                })?;
                Held::Garbage
            }
            _ => return Err(format!("{action:?} has unfit operands")),
        };
        Ok([result, Held::Garbage])
    }

    /// The address of the aligned vector, and the base after a post-increment.
    fn address(&self, access: Access, base: Held) -> Result<(u32, Held), Fault> {
        let (base, len) = (base.number()?, self.machine.len as u32);
        if access.is_aligned && base % len != 0 && !self.world.steers() {
            return Err("an address is not aligned".into());
        }
        let moved = |vectors: i32| base.wrapping_add_signed(vectors * len as i32);
        match access.addressing {
            Addressing::Offset(offset @ -8..=7) => Ok((moved(offset) & !(len - 1), Held::Garbage)),
            Addressing::PostIncrement(step @ -4..=3) => {
                Ok((base & !(len - 1), Held::Number(moved(step))))
            }
            _ => Err("an offset is out of reach".into()),
        }
    }

    /// Steering may send an access to an array anywhere, and takes the scratch for one.
    fn is_to_an_array(&self, access: Access, address: u32) -> bool {
        address < TABLES
            || self.world.steers() && !matches!(access.area, Area::Tables | Area::Spills)
    }

    fn load(&mut self, access: Access, base: Held) -> Result<[Held; 2], Fault> {
        let (address, next) = self.address(access, base)?;
        let vector = match address {
            _ if self.is_to_an_array(access, address) => self.world.load(address)?,
            _ if access.area == Area::Scratch => self.frame.scratch.load(address)?,
            ..STACK_BOTTOM => {
                let number = (address - TABLES) as usize / self.machine.len;
                self.world.table(number).ok_or("a load is out of bounds")?
            }
            _ => self.frame.load(address)?,
        };
        Ok(if next == Held::Garbage { [vector, next] } else { [next, vector] })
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
        let mask = match (guard, more) {
            (Guard::If, [condition]) if condition.number()? == 0 => return Ok(base),
            (Guard::Always, []) | (Guard::If, [_]) => None,
            (Guard::Where(wanted), &[predicate]) => Some((predicate, wanted)),
            _ => return Err("a store has unfit operands".into()),
        };
        match self.is_to_an_array(access, address) {
            true if self.is_muted => {}
            true => self.world.store(address, held, mask)?,
            false if mask.is_none() && access.area == Area::Scratch => {
                self.frame.scratch.store(address, held)?
            }
            false if mask.is_none() => self.frame.store(address, held)?,
            false => return Err("a store is out of bounds".into()),
        }
        Ok(next)
    }
}

fn after(entry: Entry, address: Held) -> Result<Held, Fault> {
    Ok(Held::Number(address.number()?.wrapping_add(4 * u32::from(entry.step))))
}
