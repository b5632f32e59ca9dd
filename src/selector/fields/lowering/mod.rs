//! The ways to part a conversion into two byte shuffles and the arithmetic between them.

mod direct;
mod exchanges;
mod operands;
mod planes;

use itertools::{Itertools, iproduct};

use crate::shuffle::bits::Octets;
use crate::shuffle::bytes::Vector;
use operands::Window;

#[derive(PartialEq)]
pub struct Lowering {
    /// The first shuffle: what each operand wants of the inputs.
    pub operands: Vec<Vector>,
    /// Jobs whose results are further operands, numbered after those.
    pub helpers: Vec<Job>,
    pub jobs: Vec<Job>,
    /// The second: what each output wants of the jobs' results.
    pub outputs: Vec<Vector>,
}

/// One vector that is computed from a few operands. No bit leaves its word.
#[derive(PartialEq)]
pub struct Job {
    pub operands: Vec<usize>,
    /// Its bits are named as if those operands were the only inputs.
    pub want: Box<Octets>,
}

/// Where the elements are while their bits are worked on.
#[derive(Clone, Copy)]
enum Place {
    /// Where the output has them. This always applies.
    Direct,
    Planes(planes::Style),
}

#[derive(Clone, Copy)]
pub struct Choice {
    window: Window,
    place: Place,
    /// Whether operands first exchange bits.
    exchanges: bool,
}

impl Choice {
    pub fn all() -> Vec<Choice> {
        let places = [Place::Direct].into_iter().chain(planes::Style::PLAIN.map(Place::Planes));
        let choice = |(place, window, exchanges)| Choice { window, place, exchanges };
        let all = iproduct!(places, Window::ALL, [false, true]).map(choice);
        all.filter(|choice| !choice.exchanges || choice.window.size == 1).collect()
    }

    /// Choices with the same arithmetic and other shuffles.
    pub fn variations(self, array_sizes: &[usize]) -> Vec<Choice> {
        let Place::Planes(style) = self.place else { return Vec::new() };
        let in_elements = array_sizes.iter().map(|size| size.div_ceil(self.window.size));
        let spread =
            |stride| Choice { place: Place::Planes(planes::Style { stride, ..style }), ..self };
        [2, 4].into_iter().chain(in_elements).unique().map(spread).collect()
    }

    pub fn name(self) -> &'static str {
        let names = match self.place {
            Place::Direct => ["bytes", "halfwords", "words"],
            Place::Planes(_) => ["byte_planes", "half_planes", "word_planes"],
        };
        names[self.window.size.ilog2() as usize]
    }

    pub fn lower(self, wants: &[Octets], len: usize) -> Option<Lowering> {
        let lowering = match self.place {
            Place::Direct => direct::lower(wants, self.window, len),
            Place::Planes(style) => planes::lower(wants, self.window, style, len)?,
        };
        if self.exchanges { exchanges::with_exchanges(lowering, len) } else { Some(lowering) }
    }
}
