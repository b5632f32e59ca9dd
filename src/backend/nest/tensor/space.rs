//! A pattern as a nest of axes, each with a stride on every *track*: the input's address, the
//! output's, and the place in each padded dimension.
//!
//! ```text
//! n h w c -> n c h -w, c=3        size   input    output
//!                          n      n      3 h w    3 h w
//!                          c      3      1        h w
//!                          h      h      3 w      w
//!                          w      w      -3       1
//! ```
//!
//! The axes are in the output's order, so a reversed one reads the input backwards. The bytes of an
//! element are the innermost axis. Neighbours whose strides agree on every track are one axis.

use itertools::Itertools;

use super::term::Term;
use crate::backend::nest::Aligned;
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern};

/// Where the parameters of a function are: `in, strides.., out, strides.., sizes..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// How many each side has.
    pub strides: [usize; 2],
    pub promised: Aligned,
}

impl Signature {
    pub fn new(pattern: &Pattern, is_strided: bool, promised: Aligned) -> Signature {
        let strides = |side: usize| if is_strided { pattern.sides[side].len() - 1 } else { 0 };
        Signature { strides: [INPUT, OUTPUT].map(strides), promised }
    }

    pub fn pointer(self, side: usize) -> usize {
        side * (1 + self.strides[INPUT])
    }

    pub fn size(self, argument: usize) -> usize {
        2 + self.strides[INPUT] + self.strides[OUTPUT] + argument
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// Those of the pattern that it stands for.
    pub names: Vec<String>,
    pub size: Term,
    /// On each track.
    pub strides: Vec<Term>,
}

/// A padded dimension. Its track comes after the two sides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Padding {
    pub side: usize,
    pub length: Term,
    /// What the length is a multiple of, if nothing is padded.
    pub group: usize,
    /// In bytes.
    pub stride: Term,
    /// Its outermost axis, if only the last index of that can meet padding.
    pub edge: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Space {
    /// Outermost first. None has the size 1.
    pub axes: Vec<Axis>,
    pub paddings: Vec<Padding>,
    pub signature: Signature,
    /// Bytes in a vector.
    pub len: usize,
}

impl Space {
    /// `known` has a place for each argument.
    pub fn new(pattern: &Pattern, signature: Signature, known: &[Option<usize>]) -> Space {
        let arguments = pattern.argument_axes().collect_vec();
        let groups_of = |axis: usize, group: usize| match arguments.binary_search(&axis) {
            Ok(at) => match known[at] {
                Some(size) => Term::number(size.div_ceil(group)),
                None => Term::unknown(signature.size(at), group),
            },
            Err(_) => Term::number(pattern.axes[axis].size.unwrap_or(1)),
        };
        let ragged = pattern.ragged().collect_vec();
        let may_pad = ragged.iter().filter(|one| !groups_of(one.axis, 1).is_multiple_of(one.group));
        let tracks = 2 + may_pad.clone().count();
        let axis = |number: usize| {
            let group = ragged.iter().find(|one| one.axis == number).map_or(1, |one| one.group);
            let names = vec![pattern.axes[number].name.clone()];
            Axis { names, size: groups_of(number, group), strides: vec![Term::ZERO; tracks] }
        };
        let (mut axes, mut paddings) =
            ((0..pattern.axes.len()).map(axis).collect_vec(), Vec::new());

        for side in [INPUT, OUTPUT] {
            let mut stride = Term::number(pattern.element_bytes);
            for (dimension, members) in pattern.sides[side].iter().enumerate().rev() {
                if dimension < signature.strides[side] {
                    stride = Term::unknown(signature.pointer(side) + 1 + dimension, 1);
                }
                let padded =
                    may_pad.clone().find(|one| (one.side, one.dimension) == (side, dimension));
                let mut length = Term::number(1);
                for &member in members.iter().rev() {
                    let is_backwards = side == INPUT && pattern.axes[member].is_reversed;
                    let weight = if is_backwards { length.negated() } else { length.clone() };
                    axes[member].strides[side] = weight.times(&stride);
                    if padded.is_some() {
                        axes[member].strides[2 + paddings.len()] = weight;
                    }
                    length = length.times(&axes[member].size);
                }
                if let Some(one) = padded {
                    let free = &pattern.axes[one.axis];
                    let has_an_edge = members[0] == one.axis && !free.is_reversed;
                    length = groups_of(one.axis, 1);
                    paddings.push(Padding {
                        side,
                        length: length.clone(),
                        group: one.group,
                        stride: stride.clone(),
                        edge: has_an_edge.then(|| free.name.clone()),
                    });
                }
                stride = stride.times(&length);
            }
        }

        let mut bytes = Axis {
            names: vec!["element".into()],
            size: Term::number(pattern.element_bytes),
            strides: vec![Term::ZERO; tracks],
        };
        bytes.strides[..2].fill(Term::number(1));
        let in_order = pattern.sides[OUTPUT].iter().flatten().map(|&axis| axes[axis].clone());
        let mut axes: Vec<Axis> = Vec::new();
        for inner in in_order.chain([bytes]).filter(|axis| axis.size.known() != Some(1)) {
            let outer = axes.pop_if(|outer| outer.goes_on_from(&inner, &paddings));
            axes.push(match outer {
                Some(outer) => outer.merged(inner),
                None => inner,
            });
        }
        Space { axes, paddings, signature, len: pattern.vector_bytes }
    }

    pub fn tracks(&self) -> usize {
        2 + self.paddings.len()
    }

    /// Each padded dimension, with its track.
    pub fn padded(&self) -> impl Iterator<Item = (usize, &Padding)> {
        (2..).zip(&self.paddings)
    }

    /// The padded dimension of which `axis` is the edge.
    pub fn padding_at(&self, axis: usize) -> Option<&Padding> {
        self.paddings.iter().find(|padding| self.axes[axis].is_edge_of(padding))
    }

    /// The axes that lie end to end on `side`, from the innermost.
    pub fn chain(&self, side: usize) -> Vec<usize> {
        let (mut chain, mut span) = (Vec::<usize>::new(), Term::number(1));
        // A padded dimension ends early, so nothing outside it follows on.
        let may_follow = |axis: &Axis, last: &usize| {
            self.padded().filter(|(_, padding)| padding.side == side).all(|(track, _)| {
                self.axes[*last].strides[track].is_zero() || !axis.strides[track].is_zero()
            })
        };
        while let Some(next) = self.axes.iter().position(|axis| {
            axis.strides[side].magnitude() == span
                && chain.last().is_none_or(|last| may_follow(axis, last))
        }) {
            span = span.times(&self.axes[next].size);
            chain.push(next);
        }
        chain
    }

    /// Whether `bytes` on `side` are whole vectors in every call that keeps the promise.
    pub fn is_promised_aligned(&self, side: usize, bytes: &Term) -> bool {
        let has_a_stride = bytes.unknowns.iter().any(|one| one.parameter < self.signature.size(0));
        self.signature.promised.on(side) && (has_a_stride || bytes.is_multiple_of(self.len))
    }
}

impl Axis {
    pub fn name(&self) -> String {
        match &self.names[..] {
            [only] => only.clone(),
            names => format!("({})", names.join(" ")),
        }
    }

    fn is_edge_of(&self, padding: &Padding) -> bool {
        padding.edge.as_ref().is_some_and(|edge| self.names.contains(edge))
    }

    /// Whether a step of it, on every track, is the whole of `inner`.
    fn goes_on_from(&self, inner: &Axis, paddings: &[Padding]) -> bool {
        let spans = inner.strides.iter().map(|stride| stride.times(&inner.size));
        spans.eq(self.strides.iter().cloned()) && !paddings.iter().any(|one| self.is_edge_of(one))
    }

    fn merged(self, inner: Axis) -> Axis {
        let (names, size) = ([self.names, inner.names].concat(), self.size.times(&inner.size));
        Axis { names, size, strides: inner.strides }
    }
}
