//! Masks from other masks.

use super::{Lane, Layout, Mask};
use crate::error::{Result, invalid};

impl Mask {
    /// The mask that does this one, and then `next` on its outputs. Its elements are the smaller of theirs.
    ///
    /// ```
    /// use hvx_shuffle::{Layout, Mask};
    ///
    /// let evens = Mask::new((0..64).map(|i| 2 * i), Layout::new())?;
    /// assert_eq!(evens.then(&Mask::new([3, 100, 1], Layout::new())?)?.to_string(), "6,u,2");
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the vector lengths differ, or `next` has more inputs than this has outputs.
    pub fn then(&self, next: &Mask) -> Result<Mask> {
        if self.vector_bytes != next.vector_bytes {
            invalid!(
                "the masks have vectors of {} and of {} bytes",
                self.vector_bytes,
                next.vector_bytes
            );
        }
        if next.inputs > self.outputs() {
            invalid!(
                "the second mask takes {} vectors, and the first gives {}",
                next.inputs,
                self.outputs()
            );
        }
        let size = self.element_bytes.min(next.element_bytes);
        let given: Vec<Lane> = self.lanes_of_size(size).collect();
        let lane = |lane| {
            if let Lane::Index(index) = lane {
                *given.get(index).unwrap_or(&Lane::Any)
            } else {
                lane
            }
        };
        Mask::new(next.lanes_of_size(size).map(lane), self.layout().element_bytes(size))
    }

    /// The mask that undoes this one. An input element that this one drops is a don't-care in it.
    ///
    /// ```
    /// use hvx_shuffle::{Layout, Mask};
    ///
    /// let split = Mask::parse("(p c) -> (c p), p=128, c=3", Layout::new())?;
    /// assert_eq!(split.inverse()?, Mask::parse("(c p) -> (p c), p=128, c=3", Layout::new())?);
    /// assert_eq!(Mask::parse("3 z 0", Layout::new())?.inverse()?.to_string(), "2,u,u,0");
    /// assert!(Mask::parse("1 1", Layout::new())?.inverse().is_err());
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an element is taken twice, or none is taken.
    pub fn inverse(&self) -> Result<Mask> {
        let mut lanes = Vec::new();
        for (at, lane) in self.lanes().enumerate() {
            let Lane::Index(index) = lane else { continue };
            lanes.resize(lanes.len().max(index + 1), Lane::Any);
            if let Lane::Index(earlier) = std::mem::replace(&mut lanes[index], Lane::Index(at)) {
                invalid!("lanes {earlier} and {at} are both {index}, so the mask has no inverse");
            }
        }
        if lanes.is_empty() {
            invalid!("the mask takes nothing from its inputs, so it has no inverse");
        }
        // Each input vector must come back as an output, so that the two can be chained.
        let last_vector = (self.inputs - 1) * self.layout().lanes_per_vector();
        lanes.resize(lanes.len().max(last_vector + 1), Lane::Any);
        Mask::new(lanes, self.layout().inputs(self.outputs()))
    }

    fn layout(&self) -> Layout {
        Layout::new()
            .vector_bytes(self.vector_bytes)
            .element_bytes(self.element_bytes)
            .inputs(self.inputs)
    }

    /// `size` divides the element size.
    fn lanes_of_size(&self, size: usize) -> impl Iterator<Item = Lane> {
        let (parts, bits) =
            (self.element_bytes / size, Layout::new().element_bytes(size).element_mask());
        self.lanes().flat_map(move |lane| {
            (0..parts).map(move |part| match lane {
                Lane::Index(index) => Lane::Index(index * parts + part),
                Lane::Fill(value) => Lane::Fill(value >> (8 * size * part) & bits),
                other => other,
            })
        })
    }
}
