//! Random patterns, calls of them, and a reference that shares nothing with the library's.

use fastrand::Rng;
use hvx_shuffle::{Fill, Layout, Pattern};
use itertools::{Itertools, izip};

use super::arrays::{ArrayCall, Plane, assert_writes, given};
use super::conversions::{self, Wanted};
use super::tools::Workshop;

const NAMES: [&str; 7] = ["a", "in", "h1", "c", "t", "int", "n"];
const FIXED: [usize; 13] = [2, 2, 3, 3, 4, 4, 5, 8, 16, 24, 32, 64, 130];
/// Of either side of a call.
const MOST_BYTES: usize = 60_000;
/// An element of padding has its low bytes, unless it is zero.
const FILL: u32 = 0x5ac3_817e;

#[derive(Clone)]
struct Axis {
    size: Option<usize>,
    likely: Option<usize>,
    /// The true length of its bracket, if that is fixed.
    length: Option<usize>,
    is_reversed: bool,
}

pub struct Sample {
    axes: Vec<Axis>,
    sides: [Vec<Vec<usize>>; 2],
    pub element: usize,
    pub is_padded: bool,
    fill: Fill,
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
            Axis { size, likely, length: None, is_reversed: random.u8(..5) == 0 }
        };
        let mut axes = (0..count).map(axis).collect_vec();
        if random.u8(..8) == 0 {
            let size = Some(random.usize(2..5));
            axes.push(Axis { size, likely: None, length: None, is_reversed: false });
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
        let sample = Sample {
            axes,
            sides,
            element: 1 << random.u8(..4),
            is_padded: true,
            fill: Fill::Constant(0),
            is_strided: random.u8(..3) == 0,
            aligned: [(); 2].map(|()| random.u8(..6) == 0),
        };
        sample.padded_if_it_can_be(random)
    }

    /// All the sizes of its left side are arguments.
    pub fn open(random: &mut Rng) -> Sample {
        let mut sample = Sample::random(random);
        sample.sides[0].iter().flatten().for_each(|&axis| sample.axes[axis].size = None);
        sample.padded_if_it_can_be(random)
    }

    /// Its input is padded, with a value other than zero.
    pub fn filled(random: &mut Rng) -> Sample {
        let mut samples = std::iter::repeat_with(|| Sample::random(random));
        samples.find(|sample| sample.fill != Fill::Constant(0)).unwrap()
    }

    /// With sizes that images and networks have, most of them fixed. It is too large to call.
    pub fn large(random: &mut Rng) -> Sample {
        const REAL: [usize; 16] =
            [2, 3, 3, 4, 7, 12, 32, 56, 64, 80, 128, 197, 224, 768, 1080, 1920];
        let (mut sample, mut bytes) = (Sample::random(random), 8);
        for axis in &mut sample.axes {
            let size =
                random.choice(REAL).filter(|size| random.u8(..4) > 0 && bytes * size < 1 << 29);
            (axis.size, axis.likely) = (size.or(axis.size.map(|_| 2)), None);
            bytes *= axis.size.unwrap_or(1);
        }
        sample.padded_if_it_can_be(random)
    }

    fn padded_if_it_can_be(mut self, random: &mut Rng) -> Sample {
        self.is_padded = true;
        let ragged = self.sides.iter().flatten().filter_map(|axes| self.ragged(axes)).collect_vec();
        self.is_padded = !ragged.is_empty() && ragged.iter().all_unique() && random.u8(..4) > 0;
        for (number, axis) in self.axes.iter_mut().enumerate() {
            let can_be_fixed = self.is_padded && ragged.contains(&number) && axis.likely.is_none();
            axis.length = (can_be_fixed && random.u8(..3) == 0).then(|| random.usize(1..20));
        }
        let pads_an_input = self.sides[0].iter().any(|axes| self.ragged(axes).is_some());
        let constant = Fill::Constant((u64::from(FILL) % (1 << (8 * self.element.min(4)))) as i64);
        self.fill = random
            .choice([Fill::Constant(0), constant, Fill::Argument])
            .filter(|_| pads_an_input && self.element <= 4)
            .unwrap_or(Fill::Constant(0));
        self
    }

    /// The same for a conversion, with lengths and strides that count records.
    pub fn of_records(self) -> Sample {
        Sample { element: 1, aligned: [false; 2], fill: Fill::Constant(0), ..self }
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
        let length = |axes: &Vec<usize>| {
            let length = self.axes[self.ragged(axes)?].length?;
            Some(format!(", ({})={length}", axes.iter().map(|&axis| NAMES[axis]).join(" ")))
        };
        let sizes = self.axes.iter().zip(NAMES).map(size);
        let lengths = self.sides.iter().flatten().filter_map(length);
        format!("{left} -> {right}{}", sizes.chain(lengths).join(""))
    }

    pub fn pattern(&self, len: usize) -> Pattern {
        let layout = Layout::new().element_bytes(self.element).vector_bytes(len);
        let pattern = Pattern::parse(&self.text(), layout).unwrap();
        if self.is_padded { pattern.padded_with(self.fill).unwrap() } else { pattern }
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
            .map(|axis| axis.size.or(axis.length).or_else(|| arguments.next()).unwrap())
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
        let open = self.axes.iter().filter(|axis| axis.size.or(axis.length).is_none());
        let mut arguments = open.map(size).collect_vec();
        let bytes = |arguments: &[usize]| {
            self.measures(arguments).0.iter().product::<usize>() * self.element
        };
        while bytes(&arguments) > MOST_BYTES && arguments.iter().any(|&size| size > 1) {
            let at = random.usize(..arguments.len());
            arguments[at] = arguments[at].div_ceil(2);
        }
        if !arguments.is_empty() && random.u8(..16) == 0 {
            let at = random.usize(..arguments.len());
            arguments[at] = 0;
        }
        arguments.extend((self.fill == Fill::Argument).then_some(FILL as usize));
        arguments
    }

    /// What padding reads as, at this `byte` of a dense array.
    pub fn padding(&self, byte: usize) -> u8 {
        if self.fill == Fill::Constant(0) { 0 } else { FILL.to_le_bytes()[byte % self.element] }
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

    /// A call, and the strides of each side. Each array has a scale by which those are multiplied.
    /// `None` if the gaps leave it no room.
    fn call(
        &self,
        scales: [&[usize]; 2],
        random: &mut Rng,
    ) -> Option<(ArrayCall, [Vec<isize>; 2])> {
        let sizes = self.arguments(random);
        let (mut arguments, mut planes, mut all_strides) =
            (Vec::new(), Vec::new(), [vec![], vec![]]);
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
            let span = reaches.map(isize::unsigned_abs).sum::<usize>() + self.element;
            for &scale in scales[side] {
                let offset =
                    if is_aligned { 0 } else { scale * self.element * random.usize(..128) % 128 };
                let plane = Plane { start: 0, stride: 0, row_bytes: scale * span, rows: 1 };
                (plane.row_bytes <= 4 * MOST_BYTES).then_some(())?;
                planes.push(plane.placed(planes.len(), offset, random.bool()));
                arguments.push(planes[planes.len() - 1].start as isize + scale as isize * below);
                let given = strides[..strides.len() - 1].iter().filter(|_| self.is_strided);
                arguments.extend(given.map(|stride| scale as isize * stride));
            }
            all_strides[side] = strides;
        }
        arguments.extend(sizes.iter().map(|&size| size as isize));
        let outputs = planes.split_off(scales[0].len());
        Some((ArrayCall { arguments, outputs, inputs: planes }, all_strides))
    }

    /// Calls `f` of each object under QEMU, between pages that fault.
    pub fn assert_rearranges(&self, workshop: &Workshop, objects: &[String], random: &mut Rng) {
        let copy =
            conversions::Sample::new(&[vec![8]], &[vec![conversions::Field::Copy(0, 8, false)]]);
        objects.iter().for_each(|object| self.assert_converts(&copy, workshop, object, random));
    }

    /// The same, where each `element` is converted.
    pub fn assert_converts(
        &self,
        element: &conversions::Sample,
        workshop: &Workshop,
        object: &str,
        random: &mut Rng,
    ) {
        let record_sizes = element.sizes();
        let scales = <[_; 2]>::from(record_sizes.split_at(element.inputs.len()));
        let calls = std::iter::repeat_with(|| self.call(scales, random)).take(200).flatten();
        let (calls, strides): (Vec<_>, Vec<_>) = calls.take(16).unzip();
        let wanted = |call: &ArrayCall| {
            let [from, to] =
                &strides[calls.iter().position(|one| std::ptr::eq(one, call)).unwrap()];
            let mut rest = &call.arguments[..];
            let [inputs, outputs] = [0, 1].map(|side| {
                let each = if self.is_strided { self.sides[side].len() } else { 1 };
                let pointers =
                    rest.split_off(..each * scales[side].len()).unwrap().iter().step_by(each);
                pointers.copied().zip(scales[side].iter().map(|&size| size as isize)).collect_vec()
            });
            let moves =
                self.moves(&rest.iter().map(|&size| size as usize).collect_vec(), [from, to]);
            let gathered = |&(pointer, size): &(isize, isize)| {
                let bytes = moves.iter().cartesian_product(0..size);
                let read = |(at, (one, byte)): (usize, (&(isize, Option<isize>), isize))| {
                    let address = one.1.map(|from| (pointer + from * size + byte) as usize);
                    address.map_or(self.padding(at), given)
                };
                bytes.enumerate().map(read).collect_vec()
            };
            let inputs = inputs.iter().map(gathered).collect_vec();
            let converted =
                element.converted(&inputs.iter().map(Vec::as_slice).collect_vec(), moves.len());
            let placed = |((pointer, size), bytes): ((isize, isize), Vec<Wanted>)| {
                let places = moves.iter().cartesian_product(0..size);
                places.map(move |(one, byte)| (pointer + one.0 * size + byte) as usize).zip(bytes)
            };
            outputs.into_iter().zip(converted).flat_map(placed).collect()
        };
        assert_writes(
            workshop,
            object,
            &calls,
            &format!("{}, {}", self.text(), element.text),
            wanted,
        );
    }
}
