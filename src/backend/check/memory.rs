//! The one memory: arrays with rows, the tables and the stack. Addresses are numbers, and bytes are names.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Fault;
use super::prefetches::Log;
use super::vectors::{Held, LaneBits, Vectors};
use crate::machine::Symbol;

/// Each array of a stream, the tables and the stack have a range of so many addresses to themselves.
const RANGE: u32 = 1 << 26;
pub const TABLES: u32 = 60 * RANGE;
/// Rounding down from below the record that `allocframe` pushes here loses the most.
pub const STACK_TOP: u32 = 62 * RANGE;

/// Rows of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub start: u32,
    pub stride: i32,
    pub rows: usize,
    pub row_bytes: usize,
}

/// What one row has of one aligned vector.
pub struct Piece {
    pub row: usize,
    /// The byte of the row that lane 0 would be.
    pub first_byte: isize,
    pub lanes: Range<usize>,
    cell: u32,
}

impl Plane {
    /// An aligned address for the array with this number, with room on either side.
    pub fn home(number: usize) -> u32 {
        number as u32 * RANGE + RANGE / 2
    }

    pub fn pieces(self, len: usize) -> impl Iterator<Item = Piece> {
        (0..if self.row_bytes == 0 { 0 } else { self.rows }).flat_map(move |row| {
            let start = self.start.wrapping_add_signed(self.stride * row as i32) as usize;
            let end = start + self.row_bytes;
            (start / len..end.div_ceil(len)).map(move |cell| Piece {
                row,
                first_byte: (cell * len) as isize - start as isize,
                lanes: start.saturating_sub(cell * len)..len.min(end - cell * len),
                cell: cell as u32,
            })
        })
    }
}

pub fn lane_bits(lanes: &Range<usize>) -> LaneBits {
    LaneBits::MAX >> (LaneBits::BITS as usize - lanes.len()) << lanes.start
}

/// An aligned vector.
#[derive(Clone, Copy)]
struct Cell {
    held: Held,
    is_readable: bool,
    writable: LaneBits,
}

impl Cell {
    const UNUSED: Cell = Cell { held: Held::Garbage, is_readable: false, writable: 0 };
}

#[derive(Default)]
pub struct Memory {
    /// By their addresses, in vectors.
    cells: FxHashMap<u32, Cell>,
    pub words: FxHashMap<u32, Held>,
    pub stack_pointer: u32,
    /// A core has tested the stack's limit down to here. No vector may lie lower.
    pub tested_stack: u32,
    /// The loads from arrays and the prefetches, if those are to be judged.
    pub log: Option<Log>,
    /// For a call that is too long: what each marked loop is cut short to.
    pub most_trips: Option<u32>,
    /// In a dry run of such a call: the vectors of arrays that it touches.
    pub touched: Option<Vec<u32>>,
}

impl Memory {
    /// `tables` lie end to end.
    pub fn new(tables: &[Held], len: usize, cells: usize) -> Memory {
        let mut memory =
            Memory { stack_pointer: STACK_TOP, tested_stack: STACK_TOP, ..Memory::default() };
        memory.cells.reserve(tables.len() + cells);
        let tables = tables.iter().map(|&held| Cell { held, is_readable: true, writable: 0 });
        memory.cells.extend((TABLES / len as u32..).zip(tables));
        memory
    }

    /// Makes `piece` part of an input. The other lanes of `held` stand beside it, unless another row does.
    pub fn give<S: Symbol>(&mut self, piece: &Piece, held: Held, vectors: &mut Vectors<S>) {
        let cell = self.cells.entry(piece.cell).or_insert(Cell::UNUSED);
        cell.held = if cell.is_readable {
            vectors.blend(cell.held, held, lane_bits(&piece.lanes))
        } else {
            held
        };
        cell.is_readable = true;
    }

    /// Makes it part of an output.
    pub fn allow_writing(&mut self, piece: &Piece) {
        self.cells.entry(piece.cell).or_insert(Cell::UNUSED).writable |= lane_bits(&piece.lanes);
    }

    /// Adds the aligned vector at `address`: of an input, unless some of its lanes are `writable`.
    pub fn add(&mut self, address: u32, len: usize, held: Held, writable: LaneBits) {
        self.cells
            .insert(address / len as u32, Cell { held, is_readable: writable == 0, writable });
    }

    pub fn held_at(&self, address: u32, len: usize) -> Held {
        self.cells.get(&(address / len as u32)).map_or(Held::Garbage, |cell| cell.held)
    }

    /// Whether this is a dry run, in which an access to an array does nothing.
    pub fn is_only_noted(&mut self, address: u32, len: usize) -> bool {
        let touched = self.touched.as_mut().filter(|_| address < TABLES);
        touched.map(|touched| touched.push(address / len as u32 * len as u32)).is_some()
    }

    pub fn held(&self, piece: &Piece) -> Held {
        self.cells.get(&piece.cell).map_or(Held::Garbage, |cell| cell.held)
    }

    pub fn is_an_input(&self, address: u32, len: usize) -> bool {
        address < TABLES
            && self.cells.get(&(address / len as u32)).is_some_and(|cell| cell.is_readable)
    }

    fn is_in_the_frame(&self, start: u32, bytes: usize) -> bool {
        start >= self.stack_pointer && start + bytes as u32 <= STACK_TOP
    }

    pub fn load(&mut self, address: u32, len: usize) -> Result<Held, Fault> {
        if self.is_only_noted(address, len) {
            return Ok(Held::Garbage);
        }
        let cell = address / len as u32;
        let is_freed = address > TABLES + RANGE && !self.is_in_the_frame(cell * len as u32, len);
        let found = self.cells.get(&cell).filter(|cell| cell.is_readable && !is_freed);
        self.log.iter_mut().filter(|_| address < TABLES).for_each(|log| log.loads.push(cell));
        found.map(|cell| cell.held).ok_or_else(|| "a load is out of bounds".into())
    }

    /// Even a store of no lanes needs a vector that may be written.
    pub fn store<S: Symbol>(
        &mut self,
        address: u32,
        held: Held,
        lanes: LaneBits,
        vectors: &mut Vectors<S>,
    ) -> Result<(), Fault> {
        if self.is_only_noted(address, vectors.len) {
            return Ok(());
        }
        let (len, all) = (vectors.len as u32, lane_bits(&(0..vectors.len)));
        let (cell, start) = (address / len, address / len * len);
        if self.is_in_the_frame(start, vectors.len)
            && start >= self.tested_stack
            && self.words.keys().all(|word| !(start..start + len).contains(word))
        {
            self.cells.entry(cell).or_insert(Cell { held, is_readable: true, writable: all });
        } else if address >= TABLES {
            return Err("a store is out of bounds".into());
        }
        let cell = self
            .cells
            .get_mut(&cell)
            .filter(|cell| cell.writable != 0)
            .ok_or("a store is out of bounds")?;
        if lanes & all & !cell.writable != 0 {
            return Err("a byte beside an output is written".into());
        }
        cell.held =
            if lanes & all == all { held } else { vectors.blend(cell.held, held, lanes & all) };
        Ok(())
    }

    pub fn store_word(&mut self, address: u32, held: Held, len: usize) -> Result<(), Fault> {
        if !self.is_in_the_frame(address, 4) || self.cells.contains_key(&(address / len as u32)) {
            return Err("a word is stored out of bounds".into());
        }
        self.words.insert(address, held);
        Ok(())
    }
}
