//! The part of the stack that a function uses as it likes. An aligned vector of it holds a vector or words.

use std::ops::Range;

use super::Fault;
use super::vectors::Held;

#[derive(Clone)]
enum Line {
    Unwritten,
    Vector(Held),
    Words(Vec<Held>),
}

pub struct Scratch {
    bytes: Range<u32>,
    len: u32,
    lines: Vec<Line>,
}

impl Scratch {
    pub fn new(bytes: Range<u32>, len: u32) -> Scratch {
        Scratch { lines: vec![Line::Unwritten; bytes.len() / len as usize], bytes, len }
    }

    pub fn holds(&self, address: u32) -> bool {
        self.bytes.contains(&address)
    }

    fn line(&mut self, address: u32) -> Result<&mut Line, Fault> {
        let number = address.wrapping_sub(self.bytes.start) / self.len;
        self.lines.get_mut(number as usize).ok_or_else(|| "an access misses the scratch".into())
    }

    pub fn load(&mut self, address: u32) -> Result<Held, Fault> {
        Ok(if let Line::Vector(held) = *self.line(address)? { held } else { Held::Garbage })
    }

    pub fn store(&mut self, address: u32, held: Held) -> Result<(), Fault> {
        *self.line(address)? = Line::Vector(held);
        Ok(())
    }

    pub fn word(&mut self, address: u32) -> Held {
        let place = (address % self.len / 4) as usize;
        match self.line(address) {
            Ok(Line::Words(words)) if address.is_multiple_of(4) => words[place],
            _ => Held::Garbage,
        }
    }

    pub fn store_word(&mut self, address: u32, word: Held) -> Result<(), Fault> {
        let (place, count) = ((address % self.len / 4) as usize, self.len as usize / 4);
        let line = self.line(address)?;
        let mut words = match std::mem::replace(line, Line::Unwritten) {
            Line::Words(words) => words,
            _ => vec![Held::Garbage; count],
        };
        words[place] = word;
        *line = Line::Words(words);
        address.is_multiple_of(4).then_some(()).ok_or_else(|| "a word is not aligned".into())
    }
}
