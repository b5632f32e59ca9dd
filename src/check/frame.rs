//! The stack. Addresses are numbers.

use rustc_hash::FxHashMap;

use super::Fault;
use super::scratch::Scratch;
use super::vectors::Held;

/// Arrays lie below the tables, and the stack above them.
pub const TABLES: u32 = 0xf000_0000;
pub const STACK_BOTTOM: u32 = 0xf400_0000;
/// Rounding down from below the record that `allocframe` pushes here loses the most.
pub const STACK_TOP: u32 = 0xf800_0000;

const VECTORS_TOP: u32 = STACK_TOP - 128;

pub struct Frame {
    pub words: FxHashMap<u32, Held>,
    vectors: FxHashMap<u32, Held>,
    pub scratch: Scratch,
    pub stack_pointer: u32,
    /// A core has tested the stack's limit down to here. No vector may lie lower.
    tested: u32,
    len: u32,
}

impl Frame {
    pub fn new(len: usize) -> Frame {
        let (words, vectors) = Default::default();
        let (scratch, len) = (Scratch::new(0..0, len as u32), len as u32);
        Frame { words, vectors, scratch, stack_pointer: STACK_TOP, tested: STACK_TOP, len }
    }

    fn holds(&self, start: u32, bytes: u32) -> bool {
        start >= self.stack_pointer && start <= STACK_TOP - bytes
    }

    /// It returns the new stack pointer and frame pointer.
    pub fn allocate(&mut self, stack_pointer: u32, frame_pointer: Held, bytes: u32) -> [Held; 2] {
        let record = stack_pointer - 8;
        self.words.extend([(record, frame_pointer), (record + 4, Held::Garbage)]);
        self.tested = record - bytes;
        [self.tested, record].map(Held::Number)
    }

    /// The address of the scratch. Packets name its `end`, and must have made room for it.
    pub fn reserve(&mut self, bytes: u32, end: Option<Held>) -> Result<Held, Fault> {
        let range = VECTORS_TOP - bytes..VECTORS_TOP;
        let has_room =
            range.start >= self.tested && !self.words.keys().any(|at| range.contains(at));
        if end.is_some_and(|end| end != Held::Number(VECTORS_TOP) || !has_room) {
            return Err("the scratch is outside the frame".into());
        }
        self.vectors.retain(|at, _| !range.contains(at));
        self.scratch = Scratch::new(range, self.len);
        Ok(Held::Number(VECTORS_TOP - bytes))
    }

    pub fn load(&self, address: u32) -> Result<Held, Fault> {
        let found = self.vectors.get(&address).filter(|_| self.holds(address, self.len));
        found.copied().ok_or_else(|| "a load is out of bounds".into())
    }

    pub fn store(&mut self, address: u32, held: Held) -> Result<(), Fault> {
        let has_a_word = || self.words.keys().any(|word| word / self.len == address / self.len);
        let is_new = self.vectors.insert(address, held).is_none();
        let is_taken = self.scratch.holds(address) || is_new && has_a_word();
        match self.holds(address, self.len) && address >= self.tested && !is_taken {
            true => Ok(()),
            false => Err("a store is out of bounds".into()),
        }
    }

    pub fn word(&self, address: u32) -> Held {
        self.words.get(&address).copied().unwrap_or(Held::Garbage)
    }

    pub fn store_words(&mut self, address: u32, words: &[Held]) -> Result<(), Fault> {
        let bytes = 4 * words.len() as u32;
        let is_taken = self.vectors.contains_key(&(address / self.len * self.len))
            || self.scratch.holds(address);
        if !self.holds(address, bytes) || !address.is_multiple_of(bytes) || is_taken {
            return Err("a word is stored out of bounds".into());
        }
        self.words.extend((address..).step_by(4).zip(words.iter().copied()));
        Ok(())
    }
}
