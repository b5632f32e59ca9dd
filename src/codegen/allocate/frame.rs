//! Spill slots, and the stack frame that holds them. A function that spills nothing has none, and one
//! that spills only words has only those.
//!
//! ```text
//! arguments 7 and up | r31, r30 | up to 120 bytes | vectors, downwards | saved registers | words, upwards |
//!                           r30 ^             r28 ^                                                   r29 ^
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::codegen::blocks::Blocks;
use crate::codegen::func::ValueId;
use crate::codegen::{Fit, OutOfRegisters};
use crate::machine::Action;
use crate::machine::packet::{Inst, Reg};
use crate::shuffle::bytes::MAX_LANES;

/// The ABI keeps the stack pointer a multiple of this.
const STACK_ALIGNMENT: usize = 8;
/// What `allocframe` pushes, and the most that it can take with that.
const RECORD_BYTES: i32 = 8;
const MOST_AT_ONCE: i32 = 1 << 14;

/// The slots for one kind of value, on the path that is being allocated.
#[derive(Clone, Default)]
pub struct Slots {
    of: FxHashMap<ValueId, usize>,
    is_taken: Vec<bool>,
}

impl Slots {
    pub fn of(&self, value: ValueId) -> Option<usize> {
        self.of.get(&value).copied()
    }

    pub fn values(&self) -> impl Iterator<Item = ValueId> {
        self.of.keys().copied()
    }

    pub fn take(&mut self, value: ValueId) -> usize {
        let slot = self.is_taken.iter().position(|taken| !taken).unwrap_or(self.is_taken.len());
        self.is_taken.resize(self.is_taken.len().max(slot + 1), false);
        self.is_taken[slot] = true;
        self.of.insert(value, slot);
        slot
    }

    /// Takes the first `count` for good, if they are free.
    pub fn reserve(&mut self, count: usize) -> Fit {
        if self.of.values().any(|&slot| slot < count) {
            return Err(OutOfRegisters);
        }
        self.is_taken.resize(self.is_taken.len().max(count), false);
        self.is_taken[..count].fill(true);
        Ok(())
    }

    pub fn release(&mut self, value: ValueId) {
        if !self.of.is_empty()
            && let Some(slot) = self.of.remove(&value)
        {
            self.is_taken[slot] = false;
        }
    }
}

/// The most slots that any path takes.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub vectors: usize,
    pub words: usize,
}

impl Frame {
    fn bytes(self, len: usize) -> i32 {
        let vectors = if self.vectors == 0 { 0 } else { self.vectors * len + MAX_LANES };
        let bytes = (vectors + (4 * self.words).next_multiple_of(STACK_ALIGNMENT)) as i32;
        if bytes > MOST_AT_ONCE { bytes + RECORD_BYTES } else { bytes }
    }

    /// Makes the frame on entry, frees it on each return, and finds the arguments above it. It
    /// returns its bytes.
    pub fn surround(self, blocks: &mut Blocks, len: usize) -> usize {
        let below = self.words.next_multiple_of(2);
        let mut saved = (4 * below as i32..).step_by(8).zip(to_be_saved(blocks)).collect_vec();
        let bytes = Frame { words: below + 2 * saved.len(), ..self }.bytes(len);
        let mut entry = self.entry(bytes);
        for (at, pair) in &saved {
            entry.push(Inst::new(Action::StoreWord(*at), &[], &[Reg::STACK, pair[0], pair[1]]));
        }
        // The return address is still in its register, so this saves the packet of a `deallocframe`.
        saved.extend((self.vectors > 0).then(|| (bytes - RECORD_BYTES, vec![Reg::FRAME])));
        let restore =
            |(at, regs): &(i32, Vec<Reg>)| Inst::new(Action::LoadWord(*at), regs, &[Reg::STACK]);
        for block in &mut blocks.closed {
            for inst in block.section.packets.iter_mut().flatten().chain(&mut block.insts) {
                if let Action::Argument(place) = inst.action {
                    inst.action = Action::LoadWord(bytes + 4 * place as i32);
                    inst.reads.push(Reg::STACK);
                }
            }
            if bytes > 0 && block.exit.as_ref().is_some_and(|exit| exit.action == Action::Return) {
                block.insts.extend(saved.iter().map(restore).chain([move_stack(bytes)]));
            }
        }
        blocks.closed[0].insts.splice(0..0, entry);
        bytes as usize
    }

    /// Only `allocframe` has a core test the stack's limit, which a frame of vectors may well pass.
    fn entry(self, bytes: i32) -> Vec<Inst> {
        if self.vectors == 0 {
            return Vec::from_iter((bytes > 0).then(|| move_stack(-bytes)));
        }
        let pointers = [Reg::STACK, Reg::FRAME];
        let allocate = |bytes: i32| {
            Inst::new(Action::AllocateFrame((bytes - RECORD_BYTES) as u32), &pointers, &pointers)
        };
        let align = Inst::new(Action::AlignDown, &[Reg::VECTOR_SLOTS], &[Reg::FRAME]);
        if bytes <= MOST_AT_ONCE {
            return vec![allocate(bytes), align];
        }
        // The second is there for its test.
        let between = move_stack(2 * RECORD_BYTES - bytes);
        vec![allocate(RECORD_BYTES), align, between, allocate(RECORD_BYTES)]
    }
}

fn move_stack(bytes: i32) -> Inst {
    Inst::new(Action::Add(bytes), &[Reg::STACK], &[Reg::STACK])
}

/// The pairs of the caller's registers of which one is written.
fn to_be_saved(blocks: &Blocks) -> impl Iterator<Item = Vec<Reg>> + use<> {
    let insts = blocks
        .closed
        .iter()
        .flat_map(|block| block.section.packets.iter().flatten().chain(&block.insts));
    let written =
        insts.flat_map(|inst| &inst.writes).fold(0u128, |bits, reg| bits | 1 << reg.index());
    let pairs = Reg::SAVED.step_by(2).map(|low| vec![Reg::R(low), Reg::R(low + 1)]);
    pairs.filter(move |pair| written >> pair[0].index() & 3 != 0)
}
