//! Random patterns, calls of them, and a reference that shares nothing with the library's.

use fastrand::Rng;
use hvx_shuffle::{Layout, Pattern};
use itertools::{Itertools, izip};

use super::arrays::{ArrayCall, Plane, assert_writes, given};
use super::conversions::Wanted;
use super::tools::Workshop;

const NAMES: [&str; 7] = ["a", "in", "h1", "w", "t", "int", "n"];
const FIXED: [usize; 13] = [2, 2, 3, 3, 4, 4, 5, 8, 16, 24, 32, 64, 130];
/// Of either side of a call.
const MOST_BYTES: usize = 60_000;

#[derive(Clone)]
struct Axis {
    size: Option<usize>,
    likely: Option<usize>,
    is_reversed: bool,
}

pub struct Sample {
    axes: Vec<Axis>,
    sides: [Vec<Vec<usize>>; 2],
    pub element: usize,
    pub is_padded: bool,
    pub is_strided: bool,
    /// The input, and the output.
    pub aligned: [bool; 2],
}

impl Sample {
    pub fn random(random: &mut Rng) -> Sample {
        let (count, mut fixed) = (random.usize(2..6), 1);
        let axis = |_| {
            let size = random.choice(FIXED).filter(|size| random.bool() && fixed * size <= 1200);
            fixed *= size.unwrap_or(1);
            let likely = (size.is_none() && random.u8(..12) == 0).then(|| random.usize(1..5));
            Axis { size, likely, is_reversed: random.u8(..5) == 0 }
        };
        let mut axes = (0..count).map(axis).collect_vec();
        if random.u8(..8) == 0 {
            axes.push(Axis { size: Some(random.usize(2..5)), likely: None, is_reversed: false });
        }
        let mut right = (0..axes.len()).collect_vec();
        random.shuffle(&mut right);
        let sides = [(0..count).collect_vec(), right].map(|order| {
            let mut side =
                order.chunk_by(|_, _| random.u8(..5) < 2).map(<[usize]>::to_vec).collect_vec();
            if random.u8(..10) == 0 {
                side.insert(random.usize(..=side.len()), Vec::new());
            }
            side
        });
        let mut sample = Sample {
            axes,
            sides,
            element: 1 << random.u8(..4),
            is_padded: true,
            is_strided: random.u8(..3) == 0,
            aligned: [(); 2].map(|()| random.u8(..6) == 0),
        };
        let ragged =
            sample.sides.iter().flatten().filter_map(|axes| sample.ragged(axes)).collect_vec();
        sample.is_padded = !ragged.is_empty() && ragged.iter().all_unique() && random.u8(..4) > 0;
        sample
    }

    pub fn text(&self) -> String {
        let [left, right] = [false, true].map(|is_right| {
            let name = |&axis: &usize| {
                format!(
                    "{}{}",
                    if is_right && self.axes[axis].is_reversed { "-" } else { "" },
                    NAMES[axis]
                )
            };
            let dimension = |axes: &Vec<usize>| format!("({})", axes.iter().map(name).join(" "));
            self.sides[usize::from(is_right)].iter().map(dimension).join(" ")
        });
        let size = |(axis, name): (&Axis, &str)| match (axis.size, axis.likely) {
            (Some(size), _) => format!(", {name}={size}"),
            (_, Some(size)) => format!(", {name}={size}|any"),
            _ => String::new(),
        };
        format!("{left} -> {right}{}", self.axes.iter().zip(NAMES).map(size).join(""))
    }

    pub fn pattern(&self, len: usize) -> Pattern {
        let layout = Layout::new().element_bytes(self.element).vector_bytes(len);
        let pattern = Pattern::parse(&self.text(), layout).unwrap();
        if self.is_padded { pattern.padded().unwrap() } else { pattern }
    }

    /// The axis whose argument is the true length of this dimension.
    fn ragged(&self, axes: &[usize]) -> Option<usize> {
        let free = axes.iter().copied().filter(|&axis| self.axes[axis].size.is_none());
        free.exactly_one().ok().filter(|_| self.is_padded && axes.len() > 1)
    }

    /// The size of each axis, and the length of each dimension.
    fn measures(&self, arguments: &[usize]) -> (Vec<usize>, [Vec<usize>; 2]) {
        let mut arguments = arguments.iter().copied();
        let given = self
            .axes
            .iter()
            .map(|axis| axis.size.or_else(|| arguments.next()).unwrap())
            .collect_vec();
        let mut sizes = given.clone();
        for axes in self.sides.iter().flatten() {
            if let Some(free) = self.ragged(axes) {
                sizes[free] = given[free]
                    .div_ceil(axes.iter().filter_map(|&axis| self.axes[axis].size).product());
            }
        }
        let length = |axes: &Vec<usize>| match self.ragged(axes) {
            Some(free) => given[free],
            None => axes.iter().map(|&axis| sizes[axis]).product(),
        };
        let lengths = self.sides.each_ref().map(|side| side.iter().map(length).collect());
        (sizes, lengths)
    }

    /// Without gaps.
    pub fn bytes(&self, side: usize, arguments: &[usize]) -> usize {
        self.measures(arguments).1[side].iter().product::<usize>() * self.element
    }

    pub fn arguments(&self, random: &mut Rng) -> Vec<usize> {
        let lanes = 128 / self.element;
        let size = |axis: &Axis| {
            let sizes = [
                1,
                2,
                3,
                lanes - 1,
                lanes,
                lanes + 1,
                2 * lanes,
                random.usize(1..40),
                random.usize(1..9 * lanes),
            ];
            axis.likely.filter(|_| random.bool()).or(random.choice(sizes)).unwrap()
        };
        let mut arguments =
            self.axes.iter().filter(|axis| axis.size.is_none()).map(size).collect_vec();
        let bytes = |arguments: &[usize]| {
            self.measures(arguments).0.iter().product::<usize>() * self.element
        };
        while bytes(&arguments) > MOST_BYTES {
            let at = random.usize(..arguments.len());
            arguments[at] = arguments[at].div_ceil(2);
        }
        if !arguments.is_empty() && random.u8(..16) == 0 {
            let at = random.usize(..arguments.len());
            arguments[at] = 0;
        }
        arguments
    }

    /// For each byte of the output: its offset, and that of its source unless it is padding.
    pub fn moves(
        &self,
        arguments: &[usize],
        strides: [&[isize]; 2],
    ) -> Vec<(isize, Option<isize>)> {
        let (sizes, lengths) = self.measures(arguments);
        let mut moves = Vec::new();
        for indices in sizes.iter().map(|&size| 0..size).multi_cartesian_product() {
            let [from, to] = [0, 1].map(|side| {
                let index = |axis: usize| match side == 1 && self.axes[axis].is_reversed {
                    true => sizes[axis] - 1 - indices[axis],
                    false => indices[axis],
                };
                izip!(&self.sides[side], &lengths[side], strides[side]).try_fold(
                    0,
                    |sum, (axes, &length, stride)| {
                        let place =
                            axes.iter().fold(0, |place, &axis| place * sizes[axis] + index(axis));
                        (place < length).then(|| sum + place as isize * stride)
                    },
                )
            });
            let bytes = to.into_iter().cartesian_product(0..self.element as isize);
            moves.extend(bytes.map(|(to, byte)| (to + byte, from.map(|from| from + byte))));
        }
        moves
    }

    /// Of every dimension. `widened` is given the least that one could be, unless it is the last.
    pub fn strides(
        &self,
        side: usize,
        arguments: &[usize],
        mut widened: impl FnMut(usize) -> isize,
    ) -> Vec<isize> {
        let mut strides = vec![self.element as isize];
        for &length in self.measures(arguments).1[side][1..].iter().rev() {
            strides.insert(0, widened(strides[0].unsigned_abs() * length));
        }
        strides
    }

    /// `None` if the gaps leave it no room.
    fn call(&self, random: &mut Rng) -> Option<ArrayCall> {
        let sizes = self.arguments(random);
        let (mut arguments, mut planes) = (Vec::new(), Vec::new());
        for (side, lengths) in self.measures(&sizes).1.iter().enumerate() {
            let is_aligned = self.aligned[side] || random.u8(..3) == 0;
            let strides = self.strides(side, &sizes, |least| {
                let gap = if is_aligned {
                    least.next_multiple_of(128) - least
                } else {
                    self.element * random.usize(..9)
                };
                let sign = if random.u8(..4) == 0 { -1 } else { 1 };
                if self.is_strided { sign * (least + gap) as isize } else { least as isize }
            });
            let reaches = izip!(lengths, &strides)
                .map(|(&length, stride)| (length.max(1) - 1) as isize * stride);
            let below = -reaches.clone().filter(|&reach| reach < 0).sum::<isize>();
            let row_bytes = reaches.map(isize::unsigned_abs).sum::<usize>() + self.element;
            let offset =
                if is_aligned { 0 } else { self.element * random.usize(..128 / self.element) };
            let plane = Plane { start: 0, stride: 0, row_bytes, rows: 1 };
            planes.push(
                (row_bytes <= 4 * MOST_BYTES).then(|| plane.placed(side, offset, random.bool()))?,
            );
            arguments.push(planes[side].start as isize + below);
            arguments.extend(strides[..strides.len() - 1].iter().filter(|_| self.is_strided));
        }
        arguments.extend(sizes.iter().map(|&size| size as isize));
        Some(ArrayCall { arguments, outputs: planes.split_off(1), inputs: planes })
    }

    /// Calls `f` of each object under QEMU, between pages that fault.
    pub fn assert_rearranges(&self, workshop: &Workshop, objects: &[String], random: &mut Rng) {
        let calls =
            std::iter::repeat_with(|| self.call(random)).take(200).flatten().take(16).collect_vec();
        let wanted = |call: &ArrayCall| {
            let mut rest = &call.arguments[..];
            let given_strides =
                |side: usize| if self.is_strided { self.sides[side].len() - 1 } else { 0 };
            let [input, output] =
                [0, 1].map(|side| rest.split_off(..1 + given_strides(side)).unwrap());
            let sizes = rest.iter().map(|&size| size as usize).collect_vec();
            let strides = [(0, input), (1, output)].map(|(side, own)| {
                let mut strides = own[1..].iter().rev().copied();
                self.strides(side, &sizes, |least| strides.next().unwrap_or(least as isize))
            });
            let byte = |from: Option<isize>| {
                Wanted::exactly(from.map_or(0, |from| given((input[0] + from) as usize)))
            };
            let moves = self.moves(&sizes, [&strides[0], &strides[1]]).into_iter();
            moves.map(|(to, from)| ((output[0] + to) as usize, byte(from))).collect()
        };
        for object in objects {
            assert_writes(
                workshop,
                object,
                &calls,
                &format!("{object} of {}", self.text()),
                wanted,
            );
        }
    }
}
