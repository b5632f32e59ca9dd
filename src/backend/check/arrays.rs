//! The memory of a function that converts whole arrays. Addresses are numbers, and bytes are names.

use rustc_hash::FxHashMap;

use super::Fault;
use super::processor::{Held, Processor, Surroundings};
use crate::machine::packet::{Action, Reg};
use crate::machine::{Label, Lanes, Symbol};

/// Each array, the tables and the stack have a range of so many addresses to themselves.
pub const RANGE: u32 = 1 << 26;
const TABLES: u32 = 20 * RANGE;
/// Aligned only as the ABI promises.
pub const STACK_TOP: u32 = 22 * RANGE - 1000;

pub struct Array<S> {
    pub address: u32,
    pub bytes: usize,
    /// The aligned vectors that hold any of it.
    pub vectors: Vec<Lanes<S>>,
    pub is_input: bool,
    pub is_output: bool,
}

/// Where a packet leads, other than to the next.
#[derive(Clone, Copy)]
pub enum Exit {
    To(Label),
    Return,
}

pub struct Memory<'a, S> {
    pub arrays: Vec<Array<S>>,
    tables: &'a [Vec<u8>],
    pub stack_words: FxHashMap<u32, Held>,
    stack_vectors: FxHashMap<u32, Held>,
    frame: u32,
    pub exit: Option<Exit>,
    /// The hardware loop that is set up, and its count.
    pub pending_loop: Option<(Label, u32)>,
}

impl<'a, S: Symbol> Memory<'a, S> {
    pub fn new(arrays: Vec<Array<S>>, tables: &'a [Vec<u8>]) -> Self {
        let (stack_words, stack_vectors) = Default::default();
        Memory {
            arrays,
            tables,
            stack_words,
            stack_vectors,
            frame: 0,
            exit: None,
            pending_loop: None,
        }
    }

    /// The array that `address` is in or near, and the number of the vector in it.
    fn in_array(&mut self, address: u32, len: u32) -> Option<(&mut Array<S>, usize)> {
        let array = self.arrays.get_mut((address / RANGE) as usize)?;
        let vector = (address / len).checked_sub(array.address / len)? as usize;
        (vector < array.vectors.len()).then_some((array, vector))
    }

    /// The aligned address, if that vector lies in the function's own stack and on none of its words.
    fn in_stack(&self, cpu: &Processor<S>, address: u32) -> Option<u32> {
        let len = cpu.machine.len as u32;
        let (start, bottom) =
            (address & !(len - 1), number(cpu.registers[Reg::STACK.index()]).ok()?);
        let is_clear = || self.stack_words.keys().all(|word| !(start..start + len).contains(word));
        (start >= bottom && start + len <= self.frame && is_clear()).then_some(start)
    }

    fn load(&mut self, cpu: &mut Processor<S>, address: u32) -> Result<Held, Fault> {
        let len = cpu.machine.len;
        if let Some((array, vector)) =
            self.in_array(address, len as u32).filter(|(array, _)| array.is_input)
        {
            return Ok(cpu.hold(array.vectors[vector]));
        }
        if let Some(table) = self.tables.get(address.wrapping_sub(TABLES) as usize / len) {
            return Ok(cpu.hold(S::known_vector(table)));
        }
        let held = self.in_stack(cpu, address).and_then(|start| self.stack_vectors.get(&start));
        held.copied().ok_or_else(|| "a load is out of bounds".into())
    }

    /// Even a store of no lanes needs a vector that may be written.
    fn store(
        &mut self,
        cpu: &Processor<S>,
        address: u32,
        held: Held,
        lanes: impl Fn(usize) -> bool,
    ) -> Result<(), Fault> {
        let len = cpu.machine.len;
        if let Some(start) = self.in_stack(cpu, address) {
            self.stack_vectors
                .insert(start, if (0..len).all(lanes) { held } else { Held::Garbage });
            return Ok(());
        }
        let output = self.in_array(address, len as u32).filter(|(array, _)| array.is_output);
        let (array, vector) = output.ok_or("a store is out of bounds")?;
        let own = array.address as usize % len..array.address as usize % len + array.bytes;
        for (lane, &byte) in
            cpu.vector(held)[..len].iter().enumerate().filter(|&(lane, _)| lanes(lane))
        {
            if !own.contains(&(vector * len + lane)) {
                return Err("a byte beside an output is written".into());
            }
            array.vectors[vector][lane] = byte;
        }
        Ok(())
    }

    /// The instructions that give no result.
    fn perform(
        &mut self,
        cpu: &mut Processor<S>,
        action: Action,
        operands: &[Held],
    ) -> Result<(), Fault> {
        let len = cpu.machine.len as i32;
        match (action, operands) {
            (Action::Store { offset: offset @ -8..=7, .. }, &[base, held]) => {
                self.store(cpu, moved(base, offset * len)?, held, |_| true)?
            }
            (Action::StoreIf(offset @ -8..=7), &[base, held, condition]) => {
                if number(condition)? == 1 {
                    self.store(cpu, moved(base, offset * len)?, held, |_| true)?
                }
            }
            (Action::StoreWhere(wanted), &[address, held, predicate])
                if cpu.vector(predicate) != S::GARBAGE =>
            {
                let predicate = cpu.vector(predicate);
                self.store(cpu, number(address)?, held, |lane| {
                    (predicate[lane].value() != Some(0)) == wanted
                })?
            }
            (Action::StoreWord(offset @ ..0), &[held]) => {
                self.stack_words.insert(self.frame.wrapping_add_signed(offset), held);
            }
            (Action::Enter(bytes), []) => {
                // The return address and the caller's frame pointer go above it.
                self.frame = STACK_TOP - 8;
                cpu.registers[Reg::STACK.index()] = Held::Number(self.frame as i32 - bytes);
            }
            (Action::Leave, []) => self.exit = Some(Exit::Return),
            (Action::Jump(label), []) => self.exit = Some(Exit::To(label)),
            (Action::JumpUnless(label), &[condition]) => {
                self.exit = (number(condition)? == 0).then_some(Exit::To(label))
            }
            (Action::Loop(label), &[count]) => self.pending_loop = Some((label, number(count)?)),
            _ => return Err(format!("{action:?} has unfit operands")),
        }
        Ok(())
    }
}

impl<S: Symbol> Surroundings<S> for Memory<'_, S> {
    fn execute(
        &mut self,
        cpu: &mut Processor<S>,
        action: Action,
        operands: &[Held],
    ) -> Result<[Held; 2], Fault> {
        let (len, held) = (cpu.machine.len as i32, |number: u32| Held::Number(number as i32));
        let result = match (action, operands) {
            (Action::LoadNext, &[pointer]) => {
                return Ok([self.load(cpu, number(pointer)?)?, held(moved(pointer, len)?)]);
            }
            (Action::StoreNext, &[pointer, vector]) => {
                self.store(cpu, number(pointer)?, vector, |_| true)?;
                held(moved(pointer, len)?)
            }
            (Action::Load { offset: offset @ -8..=7, .. }, &[base]) => {
                self.load(cpu, moved(base, offset * len)?)?
            }
            (Action::Scalar(scalar), _) => {
                let mut numbers = [0; 3];
                for (place, &operand) in numbers.iter_mut().zip(operands) {
                    *place = number(operand)?;
                }
                held(scalar.execute(numbers))
            }
            (Action::Add(bytes), &[address]) => held(moved(address, bytes)?),
            (Action::AlignDown, &[address]) => held(number(address)? & !127),
            (Action::TableAddress(table), []) => held(TABLES + table as u32 * len as u32),
            (Action::FrameAddress(offset), []) => held(self.frame.wrapping_add_signed(offset)),
            (Action::LoadWord(offset), []) => {
                let word = self.stack_words.get(&self.frame.wrapping_add_signed(offset));
                word.copied().unwrap_or(Held::Garbage)
            }
            _ => self.perform(cpu, action, operands).map(|()| Held::Garbage)?,
        };
        Ok([result, Held::Garbage])
    }
}

fn number(held: Held) -> Result<u32, Fault> {
    match held {
        Held::Number(number) => Ok(number as u32),
        _ => Err("a scalar register is not set".into()),
    }
}

fn moved(address: Held, bytes: i32) -> Result<u32, Fault> {
    Ok(number(address)?.wrapping_add_signed(bytes))
}
