//! Seeded random masks of each kind.

use fastrand::Rng;
use hvx_shuffle::{Lane, Layout, Mask};
use itertools::Itertools;

use super::models;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub len: usize,
    pub size: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Shape {
    pub fn bytes(inputs: usize, outputs: usize) -> Shape {
        Shape { len: 128, size: 1, inputs, outputs }
    }

    pub fn mask(self, lanes: impl IntoIterator<Item = impl Into<Lane>>) -> Mask {
        Mask::new(
            lanes,
            Layout::new().vector_bytes(self.len).element_bytes(self.size).inputs(self.inputs),
        )
        .unwrap()
    }

    fn counts(self) -> (usize, usize) {
        (self.inputs * self.len / self.size, self.outputs * self.len / self.size)
    }

    /// No element twice, as far as the inputs last.
    pub fn permutation(self, random: &mut Rng) -> Mask {
        let mut lanes = (0..self.counts().0).collect_vec();
        random.shuffle(&mut lanes);
        self.mask(lanes.into_iter().cycle().take(self.counts().1))
    }

    pub fn gather(self, random: &mut Rng) -> Mask {
        self.mask((0..self.counts().1).map(|_| random.usize(..self.counts().0)))
    }

    /// Index bits reordered, and perhaps inverted, dropped or repeated.
    pub fn bits(self, random: &mut Rng) -> Mask {
        let (inputs, outputs) = self.counts();
        let mut places = (0..inputs.max(outputs).next_power_of_two().ilog2()).collect_vec();
        random.shuffle(&mut places);
        let inverted = if random.u8(..3) == 0 { random.usize(..inputs) } else { 0 };
        self.mask((0..outputs).map(|lane| (moved_bits(lane, &places) ^ inverted) % inputs))
    }

    /// Runs of lanes at a stride.
    pub fn strided(self, random: &mut Rng) -> Mask {
        let (inputs, outputs) = self.counts();
        let (run, stride, offset) = (random.usize(1..5), random.usize(..9), random.usize(..inputs));
        self.mask(
            (0..outputs)
                .map(|lane| lane / run * stride + lane % run + offset)
                .map(|index| (index + index / inputs) % inputs),
        )
    }

    /// Every byte in its own lane.
    pub fn lanewise(self, random: &mut Rng) -> Mask {
        let lanes = self.len / self.size;
        self.mask(
            (0..self.counts().1).map(|lane| lane % lanes + lanes * random.usize(..self.inputs)),
        )
    }

    /// Records with one field split off, merged in or filled, as far as the vectors reach.
    pub fn records(self, random: &mut Rng) -> Mask {
        let (record, way) = (random.usize(2..7), random.choice(Field::ALL).unwrap());
        let whole = one_field(self.len, self.size, record, random.usize(..record), way);
        let within = |lane| {
            if let Lane::Index(index) = lane { Lane::Index(index % self.counts().0) } else { lane }
        };
        self.mask(whole.lanes().map(within).take(self.counts().1))
    }

    /// Index bits reordered, after a rotation of all the inputs or before one of all the outputs.
    pub fn rotated(self, random: &mut Rng) -> Mask {
        let (mut lanes, turn) =
            (self.bits(random).lanes().collect_vec(), random.usize(..self.counts().1));
        if random.bool() {
            lanes.rotate_left(turn);
            return self.mask(lanes);
        }
        let turned =
            |lane| if let Lane::Index(index) = lane { (index + turn) % self.counts().0 } else { 0 };
        self.mask(lanes.into_iter().map(turned))
    }

    /// One of the kinds above, perhaps with don't-cares, zeros and fills, perhaps ending inside a vector.
    pub fn any(self, random: &mut Rng) -> Mask {
        let kinds = [
            Self::permutation,
            Self::gather,
            Self::bits,
            Self::bits,
            Self::strided,
            Self::strided,
            Self::lanewise,
            Self::records,
            Self::rotated,
        ];
        let mut mask = match random.usize(..=kinds.len()) {
            9 => return planted(self.len, random.usize(1..4), random),
            kind => kinds[kind](self, random),
        };
        for lane in [Lane::Any, Lane::Zero] {
            mask = punched(&mask, lane, [0, 0, 0, 3, 30, 90][random.usize(..6)], random);
        }
        let fill = Lane::Fill(
            random.choice([u64::MAX, 0x0102_0304_0506_0708]).unwrap()
                >> (64 - 8 * mask.element_bytes()),
        );
        mask = punched(&mask, fill, [0, 0, 0, 0, 3, 50][random.usize(..6)], random);
        let cut = if random.u8(..4) == 0 { random.usize(..self.len / self.size) } else { 0 };
        self.mask(mask.lanes().take(mask.lanes().len() - cut))
    }
}

/// What happens to one field of each record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    SplitOff,
    MergedIn,
    Filled,
}

impl Field {
    pub const ALL: [Field; 3] = [Field::SplitOff, Field::MergedIn, Field::Filled];
}

/// A vector's worth of records of `record` elements. The field's own vector comes last.
pub fn one_field(len: usize, size: usize, record: usize, field: usize, way: Field) -> Mask {
    let count = len / size;
    let apart = |at: usize| match (at / record, at % record) {
        (number, own) if own == field => (record - 1) * count + number,
        (number, own) => number * (record - 1) + own - usize::from(own > field),
    };
    let (shape, all) = (Shape { len, size, inputs: record, outputs: record }, 0..record * count);
    match way {
        Field::SplitOff => shape.mask(all.sorted_by_key(|&at| apart(at))),
        Field::MergedIn => shape.mask(all.map(apart)),
        Field::Filled => shape.mask(all.map(|at| {
            if at % record == field { Lane::Fill(0x81) } else { Lane::Index(apart(at)) }
        })),
    }
}

/// `mask`, with its input vectors and its output vectors each in a random order.
pub fn renumbered(mask: &Mask, random: &mut Rng) -> Mask {
    let (len, size) = (mask.vector_bytes(), mask.element_bytes());
    let (count, mut numbers) = (len / size, (0..mask.inputs()).collect_vec());
    random.shuffle(&mut numbers);
    let moved = |lane| {
        if let Lane::Index(index) = lane {
            Lane::Index(numbers[index / count] * count + index % count)
        } else {
            lane
        }
    };
    let lanes =
        mask.lanes().map(moved).pad_using(mask.outputs() * count, |_| Lane::Any).collect_vec();
    let mut outputs = lanes.chunks(count).collect_vec();
    random.shuffle(&mut outputs);
    Shape { len, size, inputs: mask.inputs(), outputs: mask.outputs() }.mask(outputs.concat())
}

/// `index`, with bit `n` moved to `places[n]`.
pub fn moved_bits(index: usize, places: &[u32]) -> usize {
    places.iter().enumerate().map(|(bit, place)| (index >> bit & 1) << place).sum()
}

/// `mask`, with `hole` in about `percent` of its lanes.
pub fn punched(mask: &Mask, hole: Lane, percent: u8, random: &mut Rng) -> Mask {
    let shape = Shape {
        len: mask.vector_bytes(),
        size: mask.element_bytes(),
        inputs: mask.inputs(),
        outputs: mask.outputs(),
    };
    shape.mask(mask.lanes().map(|lane| if random.u8(..100) < percent { hole } else { lane }))
}

/// What `count` random instructions do, each of which reads the one before.
pub fn planted(len: usize, count: usize, random: &mut Rng) -> Mask {
    let inputs = random.usize(1..4);
    let mut values = (0..inputs).map(|input| models::input(input, len)).collect_vec();
    let models = [models::controlled(len), models::fixed(len), models::random(len, random)];
    let kinds = models
        .iter()
        .flatten()
        .filter(|model| !model.name.starts_with("vlut"))
        .into_group_map_by(|model| model.name);
    let kinds =
        kinds.into_iter().sorted_by_key(|&(name, _)| name).map(|(_, models)| models).collect_vec();
    let mut newest = 0;
    for _ in 0..count {
        let kind = random.choice(&kinds).unwrap();
        let (chained, other) = (random.usize(newest..values.len()), random.usize(..values.len()));
        let result = (random.choice(kind).unwrap().apply)(&values[chained], &values[other]);
        newest = values.len();
        values.extend(result.chunks(len).map(<[Lane]>::to_vec));
    }
    let mask = Shape { len, size: 1, inputs, outputs: values.len() - newest }
        .mask(values[newest..].concat());
    punched(&mask, Lane::Any, [0, 0, 15][random.usize(..3)], random)
}
