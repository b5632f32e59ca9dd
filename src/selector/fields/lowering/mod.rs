//! The ways to part a conversion into two byte shuffles and the arithmetic between them.

mod direct;
mod exchanges;
mod operands;
mod planes;

use itertools::{Itertools, iproduct};

use crate::shuffle::bits::{Octets, VECTOR_BITS, bit};
use crate::shuffle::bytes::Vector;
use operands::Window;

/// A block of more gets wide elements only if it has a use for them.
const VECTORS_FOR_ALL_CHOICES: usize = 16;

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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// Where the output has them. This always applies.
    Direct,
    Planes(planes::Style),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Choice {
    window: Window,
    place: Place,
    /// Whether operands first exchange bits.
    exchanges: bool,
}

impl Choice {
    /// Those that are worth the time for `wants`.
    pub fn all(wants: &[Octets]) -> Vec<Choice> {
        let only_bytes = wants.len() > VECTORS_FOR_ALL_CHOICES && !wants.iter().any(crosses_bytes);
        let places = [Place::Direct].into_iter().chain(planes::Style::PLAIN.map(Place::Planes));
        let choice = |(place, window, exchanges)| Choice { window, place, exchanges };
        let all = iproduct!(places, Window::ALL, [false, true]).map(choice);
        all.filter(|choice| choice.window.size == 1 || !(choice.exchanges || only_bytes)).collect()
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

/// Whether a field that is not whole bytes, or its sign, runs over the edge of a byte on either side.
fn crosses_bytes(want: &Octets) -> bool {
    (1..VECTOR_BITS).any(|at| {
        let (Some(below), Some(own)) = (bit(want, at - 1).origin(), bit(want, at).origin()) else {
            return false;
        };
        let is_whole = |at: usize| want[at / 8].as_byte().is_some();
        let is_at_an_edge = at % 8 == 0 || own % 8 == 0;
        (own == below || own == below + 1) && is_at_an_edge && !(is_whole(at - 1) && is_whole(at))
    })
}
