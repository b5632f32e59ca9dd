//! Spill slots, and the stack frame that holds them. A function that spills nothing has none.
//!
//! ```text
//! arguments 7 and up | up to 127 bytes | vectors, downwards | saved registers | words, upwards |
//!                                  r28 ^                                                   r29 ^
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::backend::codegen::blocks::Blocks;
use crate::backend::func::ValueId;
use crate::machine::Action;
use crate::machine::packet::{Inst, Reg};
use crate::shuffle::bytes::MAX_LANES;

/// The ABI keeps the stack pointer a multiple of this.
const STACK_ALIGNMENT: usize = 8;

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
    fn bytes(self, len: usize) -> usize {
        let vectors = if self.vectors == 0 { 0 } else { self.vectors * len + MAX_LANES };
        vectors + (4 * self.words).next_multiple_of(STACK_ALIGNMENT)
    }

    /// Makes the frame on entry, frees it on each return, and finds the arguments above it. It
    /// returns its bytes.
    pub fn surround(self, blocks: &mut Blocks, len: usize) -> usize {
        let saved = (4 * self.words as i32..).step_by(4).zip(to_be_saved(blocks)).collect_vec();
        let bytes = Frame { words: self.words + saved.len(), ..self }.bytes(len) as i32;
        let save =
            |&(at, reg): &(i32, Reg)| Inst::new(Action::StoreWord(at), &[], &[Reg::STACK, reg]);
        let restore =
            |&(at, reg): &(i32, Reg)| Inst::new(Action::LoadWord(at), &[reg], &[Reg::STACK]);
        let move_stack = |bytes| Inst::new(Action::Add(bytes), &[Reg::STACK], &[Reg::STACK]);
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
        let align =
            (self.vectors > 0).then(|| Inst::new(Action::AlignDown, &[Reg::FRAME], &[Reg::STACK]));
        let entry = align.into_iter().chain((bytes > 0).then(|| move_stack(-bytes)));
        blocks.closed[0].insts.splice(0..0, entry.chain(saved.iter().map(save)));
        bytes as usize
    }
}

/// The caller's registers that are written.
fn to_be_saved(blocks: &Blocks) -> impl Iterator<Item = Reg> + use<> {
    let insts = blocks
        .closed
        .iter()
        .flat_map(|block| block.section.packets.iter().flatten().chain(&block.insts));
    let written =
        insts.flat_map(|inst| &inst.writes).fold(0u128, |bits, reg| bits | 1 << reg.index());
    Reg::SAVED.map(Reg::R).filter(move |reg| written >> reg.index() & 1 == 1)
}
