//! Conversions with a plain reference of their own, which goes bit by bit.

use fastrand::Rng;
use itertools::Itertools;

#[derive(Clone, Copy)]
enum Origin {
    /// An input array, and a bit of its record.
    Input(usize, usize),
    /// One of the sample's computed fields, and a bit of its value.
    Computed(usize, usize),
    Constant(bool),
    Any,
}

#[derive(Clone, Copy)]
pub enum Change {
    Invert,
    Offset(i64),
    /// A table whose entries come from this seed.
    LookUp(u64),
}

/// How the fields of a sample are declared.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// On the left, and on the right.
    pub is_big_endian: [bool; 2],
    pub is_signed: bool,
}

struct Computed {
    argument: Vec<Origin>,
    change: Change,
}

fn entry(seed: u64, index: i128) -> u64 {
    Rng::with_seed(seed << 8 | index as u64 & 255).u64(..)
}

/// The bits of a record, from those of its fields.
fn in_order<T: Clone>(fields: Vec<Vec<T>>, is_big_endian: bool) -> Vec<T> {
    if !is_big_endian {
        return fields.concat();
    }
    let from_the_top = fields.into_iter().flat_map(|field| field.into_iter().rev()).collect_vec();
    from_the_top.chunks(8).flat_map(|byte| byte.iter().rev().cloned()).collect()
}

fn record_text(mut words: impl Iterator<Item = String>, is_big_endian: bool) -> String {
    if is_big_endian { format!("be({})", words.join(" ")) } else { words.join(" ") }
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
    /// The number of an input field, and the width.
    Changed(usize, usize, Change),
    Constant(u64, usize),
    Any(usize),
}

pub struct Sample {
    pub text: String,
    /// Bytes in a record.
    pub inputs: Vec<usize>,
    outputs: Vec<Vec<Origin>>,
    computed: Vec<Computed>,
    style: Style,
}

impl Sample {
    /// `left` has the widths of the fields of each input array. Records are padded to whole bytes.
    pub fn new(left: &[Vec<usize>], right: &[Vec<Field>]) -> Sample {
        Sample::styled(left, right, Style::default())
    }

    pub fn styled(left: &[Vec<usize>], right: &[Vec<Field>], style: Style) -> Sample {
        let padding =
            |bits: usize| Some(bits.next_multiple_of(8) - bits).filter(|&spare| spare > 0);
        let (mut fields, mut inputs, mut left_text) = (Vec::new(), Vec::new(), Vec::new());
        for (array, widths) in left.iter().enumerate() {
            let (first, spare) = (fields.len(), padding(widths.iter().sum()));
            let kind = if style.is_signed { "i" } else { "" };
            let words =
                (first..).zip(widths).map(|(number, width)| format!("f{number}:{kind}{width}"));
            let words = words.chain(spare.map(|spare| format!("_:{spare}")));
            left_text.push(record_text(words, style.is_big_endian[0]));
            let places = (first..).zip(widths.iter().chain(&spare));
            let places =
                places.map(|(number, &width)| (0..width).map(|bit| (number, bit)).collect());
            let places = in_order(places.collect(), style.is_big_endian[0]);
            for (number, &width) in (first..).zip(widths) {
                let at = |bit| places.iter().position(|&place| place == (number, bit)).unwrap();
                fields.push((0..width).map(|bit| Origin::Input(array, at(bit))).collect_vec());
            }
            inputs.push(places.len() / 8);
        }
        let (mut computed, mut tables) = (Vec::new(), String::new());
        let mut spelled = |field: Field| match field {
            Field::Any(width) => (format!("_:{width}"), vec![Origin::Any; width]),
            Field::Constant(value, width) => (
                format!("{value}:{width}"),
                (0..width).map(|bit| Origin::Constant(value >> bit & 1 == 1)).collect(),
            ),
            Field::Copy(number, width, is_signed) => {
                let mut bits = fields[number].clone();
                let sign = bits.last().copied().filter(|_| is_signed || style.is_signed);
                bits.resize(width, sign.unwrap_or(Origin::Constant(false)));
                (format!("f{number}:{}{width}", if is_signed { "s" } else { "" }), bits)
            }
            Field::Changed(number, width, change) => {
                let own = computed.len();
                let text = match change {
                    Change::Invert => format!("~f{number}"),
                    Change::Offset(addend) => format!("f{number}{addend:+}"),
                    Change::LookUp(seed) => {
                        let entries =
                            (0..1 << fields[number].len()).map(|index| entry(seed, index));
                        let mut entries = entries.map(|entry| entry & u64::MAX >> (64 - width));
                        tables += &format!(", t{own}=[{}]", entries.join(","));
                        format!("t{own}[f{number}]")
                    }
                };
                computed.push(Computed { argument: fields[number].clone(), change });
                (
                    format!("{text}:{width}"),
                    (0..width).map(|bit| Origin::Computed(own, bit)).collect(),
                )
            }
        };
        let record = |fields: &Vec<Field>| {
            let mut fields = fields.iter().copied().map(&mut spelled).collect_vec();
            let spare = padding(fields.iter().map(|field| field.1.len()).sum());
            fields.extend(spare.map(Field::Any).map(&mut spelled));
            let (words, origins): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
            let is_big_endian = style.is_big_endian[1];
            (record_text(words.into_iter(), is_big_endian), in_order(origins, is_big_endian))
        };
        let (right_text, outputs): (Vec<_>, _) = right.iter().map(record).unzip();
        let text = format!("{} -> {}{tables}", left_text.join(", "), right_text.join(", "));
        Sample { text, inputs, outputs, computed, style }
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

    /// Offsets, inversions and tables, in either byte order.
    pub fn random_functions(random: &mut Rng) -> Sample {
        let is_round = random.bool();
        let width = |random: &mut Rng, most: usize| match is_round {
            true => random
                .choice([4, 8, 8, 16, 32].into_iter().filter(|&one| one <= most).collect_vec())
                .unwrap(),
            false => random.usize(1..=most),
        };
        let widest = [4, 8, 8, 20, 40][random.usize(..5)];
        let widths = (0..random.usize(1..=2)).map(|_| width(random, widest)).collect_vec();
        let count = random.usize(1..=3);
        let field = |_| {
            let number = random.usize(..widths.len());
            let (own, other) = (widths[number], width(random, 16));
            let offset = Change::Offset(random.i64(..) >> random.u32(20..64));
            match random.u8(..8) {
                0 => Field::Copy(number, own.max(other), false),
                1 => Field::Changed(number, own.max(other), Change::Invert),
                2..5 if own <= 8 => {
                    Field::Changed(number, other, Change::LookUp(random.u64(..999)))
                }
                2 => Field::Changed(number, (own + 30).min(64), offset),
                _ => Field::Changed(number, own.max(other), offset),
            }
        };
        let right = (0..count).map(field).collect();
        let is_big_endian = [random.u8(..3) == 0, random.u8(..4) == 0];
        Sample::styled(&[widths], &[right], Style { is_big_endian, is_signed: random.u8(..4) == 0 })
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.inputs.iter().copied().chain(self.outputs.iter().map(|bits| bits.len() / 8)).collect()
    }

    fn bit(&self, origin: Origin, inputs: &[&[u8]], record: usize) -> Option<bool> {
        let (Computed { argument, change }, place) = match origin {
            Origin::Input(array, at) => {
                return Some(
                    inputs[array][record * self.inputs[array] + at / 8] >> (at % 8) & 1 == 1,
                );
            }
            Origin::Constant(value) => return Some(value),
            Origin::Any => return None,
            Origin::Computed(number, place) => (&self.computed[number], place),
        };
        let bits = argument.iter().rev().map(|&bit| self.bit(bit, inputs, record) == Some(true));
        let (unsigned, range) =
            (bits.fold(0, |sum, bit| 2 * sum + i128::from(bit)), 1 << argument.len());
        let read = |value: i128| {
            if self.style.is_signed && 2 * value >= range { value - range } else { value }
        };
        let value = match *change {
            Change::Invert => read(range - 1 - unsigned),
            Change::Offset(addend) => read(unsigned) + i128::from(addend),
            Change::LookUp(seed) => entry(seed, unsigned).into(),
        };
        Some(value >> place & 1 == 1)
    }

    /// The output arrays for these inputs.
    pub fn converted(&self, inputs: &[&[u8]], records: usize) -> Vec<Vec<Wanted>> {
        let byte = |(record, origins): (usize, &[Origin])| {
            let bits = origins.iter().rev().map(|&origin| self.bit(origin, inputs, record));
            bits.fold(Wanted { bits: 0, care: 0 }, |Wanted { bits, care }, bit| Wanted {
                bits: bits << 1 | u8::from(bit == Some(true)),
                care: care << 1 | u8::from(bit.is_some()),
            })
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
