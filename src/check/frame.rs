//! The stack. Addresses are numbers.

use rustc_hash::FxHashMap;

use super::Fault;
use super::vectors::Held;

/// Arrays lie below the tables, and the stack above them.
pub const TABLES: u32 = 0xf000_0000;
pub const STACK_BOTTOM: u32 = 0xf400_0000;
/// Rounding down from below the record that `allocframe` pushes here loses the most.
pub const STACK_TOP: u32 = 0xf800_0000;

pub struct Frame {
    pub words: FxHashMap<u32, Held>,
    vectors: FxHashMap<u32, Held>,
    pub stack_pointer: u32,
    /// A core has tested the stack's limit down to here. No vector may lie lower.
    tested: u32,
    len: u32,
}

impl Frame {
    pub fn new(len: usize) -> Frame {
        let (words, vectors) = Default::default();
        Frame { words, vectors, stack_pointer: STACK_TOP, tested: STACK_TOP, len: len as u32 }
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

    pub fn load(&self, address: u32) -> Result<Held, Fault> {
        let found = self.vectors.get(&address).filter(|_| self.holds(address, self.len));
        found.copied().ok_or_else(|| "a load is out of bounds".into())
    }

    pub fn store(&mut self, address: u32, held: Held) -> Result<(), Fault> {
        let has_a_word = || self.words.keys().any(|word| word / self.len == address / self.len);
        let is_new = self.vectors.insert(address, held).is_none();
        match self.holds(address, self.len) && address >= self.tested && !(is_new && has_a_word()) {
            true => Ok(()),
            false => Err("a store is out of bounds".into()),
        }
    }

    pub fn word(&self, address: u32) -> Held {
        self.words.get(&address).copied().unwrap_or(Held::Garbage)
    }

    pub fn store_words(&mut self, address: u32, words: &[Held]) -> Result<(), Fault> {
        let bytes = 4 * words.len() as u32;
        let is_taken = self.vectors.contains_key(&(address / self.len * self.len));
        if !self.holds(address, bytes) || !address.is_multiple_of(bytes) || is_taken {
            return Err("a word is stored out of bounds".into());
        }
        self.words.extend((address..).step_by(4).zip(words.iter().copied()));
        Ok(())
    }
}
