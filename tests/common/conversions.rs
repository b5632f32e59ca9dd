//! Conversions with a plain reference of their own, which goes bit by bit.

use fastrand::Rng;
use itertools::Itertools;

#[derive(Clone, Copy)]
enum Origin {
    /// An input array, and a bit of its record.
    Input(usize, usize),
    Constant(bool),
    Any,
}

/// A byte of an output, and which of its bits matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wanted {
    pub bits: u8,
    pub care: u8,
}

impl Wanted {
    pub fn exactly(bits: u8) -> Wanted {
        Wanted { bits, care: 0xff }
    }

    pub fn admits(self, byte: u8) -> bool {
        byte & self.care == self.bits
    }
}

/// A field of an output record.
#[derive(Clone, Copy)]
pub enum Field {
    /// The number of an input field, the width, and whether it is extended with its sign.
    Copy(usize, usize, bool),
    Constant(u64, usize),
    Any(usize),
}

pub struct Sample {
    pub text: String,
    /// Bytes in a record.
    pub inputs: Vec<usize>,
    outputs: Vec<Vec<Origin>>,
}

impl Sample {
    /// `left` has the widths of the fields of each input array. Records are padded to whole bytes.
    pub fn new(left: &[Vec<usize>], right: &[Vec<Field>]) -> Sample {
        let padding =
            |bits: usize| (!bits.is_multiple_of(8)).then(|| format!("_:{}", 8 - bits % 8));
        let (mut fields, mut inputs, mut left_text) = (Vec::new(), Vec::new(), Vec::new());
        for (array, widths) in left.iter().enumerate() {
            let (mut start, mut words) = (0, Vec::new());
            for width in widths {
                words.push(format!("f{}:{width}", fields.len()));
                fields.push(
                    (start..start + width).map(|bit| Origin::Input(array, bit)).collect_vec(),
                );
                start += width;
            }
            left_text.push(words.into_iter().chain(padding(start)).join(" "));
            inputs.push(start.div_ceil(8));
        }
        let spelled = |&field: &Field| match field {
            Field::Any(width) => (format!("_:{width}"), vec![Origin::Any; width]),
            Field::Constant(value, width) => (
                format!("{value}:{width}"),
                (0..width).map(|bit| Origin::Constant(value >> bit & 1 == 1)).collect(),
            ),
            Field::Copy(number, width, is_signed) => {
                let mut bits = fields[number].clone();
                bits.resize(
                    width,
                    if is_signed { bits[bits.len() - 1] } else { Origin::Constant(false) },
                );
                (format!("f{number}:{}{width}", if is_signed { "s" } else { "" }), bits)
            }
        };
        let record = |fields: &Vec<Field>| {
            let (words, origins): (Vec<_>, Vec<_>) = fields.iter().map(spelled).unzip();
            let mut origins = origins.concat();
            let text = words.into_iter().chain(padding(origins.len())).join(" ");
            origins.resize(origins.len().next_multiple_of(8), Origin::Any);
            (text, origins)
        };
        let (right_text, outputs): (Vec<_>, _) = right.iter().map(record).unzip();
        Sample {
            text: format!("{} -> {}", left_text.join(", "), right_text.join(", ")),
            inputs,
            outputs,
        }
    }

    /// Fields of whole bytes.
    pub fn random(random: &mut Rng) -> Sample {
        // One in four can work in place, and one in eight has many arrays.
        let (input_arrays, output_arrays, most_fields) = match random.u8(..8) {
            0 | 1 => (1, 1, 5),
            2 => (random.usize(4..=6), random.usize(4..=6), 1),
            _ => (random.usize(1..=3), random.usize(1..=3), 3),
        };
        let bits = 8 << random.u8(..3);
        let left =
            (0..input_arrays).map(|_| vec![bits; random.usize(1..=most_fields)]).collect_vec();
        let fields = left.concat().len();
        let record = |_| {
            let count = if most_fields == 5 { fields } else { random.usize(1..=most_fields) };
            let field = |_| match random.u8(..12) {
                0 => Field::Any(bits),
                1 => Field::Constant(random.u64(..256), bits),
                2 if most_fields < 5 => Field::Copy(random.usize(..fields), 2 * bits, false),
                _ => Field::Copy(random.usize(..fields), bits, false),
            };
            (0..count).map(field).collect()
        };
        Sample::new(&left, &(0..output_arrays).map(record).collect_vec())
    }

    /// Fields of any width, at any bit.
    pub fn random_bits(random: &mut Rng) -> Sample {
        let widest = [3, 8, 13, 34][random.usize(..4)];
        let widths = |_| (0..random.usize(1..=3)).map(|_| random.usize(1..=widest)).collect_vec();
        let left = (0..1 + usize::from(widest < 13)).map(widths).collect_vec();
        let widths = left.concat();
        let arrays = random.usize(1..=2);
        let record = |_| {
            let count = random.usize(1..=4);
            let field = |_| {
                let (number, short) = (random.usize(..widths.len()), random.usize(1..=9));
                match random.u8(..10) {
                    0 => Field::Any(short),
                    1 => Field::Constant(random.u64(..1 << short), short),
                    2 => Field::Copy(number, widths[number] + short, random.bool()),
                    3..6 => Field::Copy(number, widths[number].next_multiple_of(8), random.bool()),
                    _ => Field::Copy(number, widths[number], false),
                }
            };
            (0..count).map(field).collect()
        };
        Sample::new(&left, &(0..arrays).map(record).collect_vec())
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.inputs.iter().copied().chain(self.outputs.iter().map(|bits| bits.len() / 8)).collect()
    }

    /// The output arrays for these inputs.
    pub fn converted(&self, inputs: &[&[u8]], records: usize) -> Vec<Vec<Wanted>> {
        let byte = |(record, origins): (usize, &[Origin])| {
            origins.iter().rev().fold(
                Wanted { bits: 0, care: 0 },
                |Wanted { bits, care }, origin| {
                    let bit = match *origin {
                        Origin::Input(array, at) => {
                            inputs[array][record * self.inputs[array] + at / 8] >> (at % 8) & 1
                        }
                        Origin::Constant(value) => value.into(),
                        Origin::Any => 0,
                    };
                    Wanted {
                        bits: bits << 1 | bit,
                        care: care << 1 | u8::from(!matches!(origin, Origin::Any)),
                    }
                },
            )
        };
        let array = |origins: &Vec<Origin>| {
            (0..records).cartesian_product(origins.chunks(8)).map(byte).collect()
        };
        self.outputs.iter().map(array).collect()
    }

    /// The same for one block, whose arrays lie end to end.
    pub fn block(&self, mut input: &[u8], records: usize) -> Vec<Wanted> {
        let inputs =
            self.inputs.iter().map(|size| input.split_off(..size * records).unwrap()).collect_vec();
        self.converted(&inputs, records).concat()
    }
}
