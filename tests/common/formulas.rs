//! Random conversions with formulas, and a plain evaluator of their own.

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;
use itertools::Itertools;

#[derive(Clone)]
enum Expression {
    Number(i128),
    /// A field, an argument or an earlier definition, by its place among the values.
    Name(usize),
    Prefix(&'static str, Box<Expression>),
    Infix(&'static str, Box<[Expression; 2]>),
    Call(&'static str, Vec<Expression>),
    Choice(Box<[Expression; 3]>),
    Entry(Vec<i128>, Box<Expression>),
}

use Expression::*;

#[derive(Clone, Copy)]
pub struct Type {
    pub bits: usize,
    pub is_signed: bool,
}

/// One input and one output, whose fields all repeat so many times.
pub struct Formulas {
    pub fields: Vec<Type>,
    pub arguments: Vec<RangeInclusive<i128>>,
    definitions: Vec<Expression>,
    /// The last definitions are these.
    pub results: Vec<Type>,
    pub repetitions: usize,
}

impl Type {
    pub fn values(self) -> RangeInclusive<i128> {
        let least = if self.is_signed { -1 << (self.bits - 1) } else { 0 };
        least..=least + (1 << self.bits) - 1
    }

    /// They fill whole bytes.
    fn record(random: &mut Rng) -> Vec<Type> {
        let mut widths = Vec::new();
        for _ in 0..random.usize(1..=3) {
            let choices: [&[usize]; 12] = [
                &[8],
                &[8],
                &[8],
                &[8, 8],
                &[16],
                &[16],
                &[32],
                &[32],
                &[24],
                &[4, 4],
                &[5, 11],
                &[64],
            ];
            widths.extend(choices[random.usize(..choices.len())]);
        }
        widths.into_iter().map(|&bits| Type { bits, is_signed: random.u8(..3) == 0 }).collect()
    }
}

/// Often an end of the range, a tie or a small number.
pub fn drawn(values: &RangeInclusive<i128>, random: &mut Rng) -> i128 {
    let (low, high) = (*values.start(), *values.end());
    let (any, bits) = (random.i128(low..=high), random.u32(..=(high - low).max(1).ilog2()));
    let choices = [
        any,
        any,
        low,
        high,
        low + 1,
        high - 1,
        any >> bits,
        (any >> bits | 1) << bits,
        ((any >> bits | 1) << bits) - 1,
    ];
    choices[random.usize(..choices.len())].clamp(low, high)
}

fn infix(left: Expression, sign: &'static str, right: Expression) -> Expression {
    Infix(sign, Box::new([left, right]))
}

fn constant(random: &mut Rng) -> i128 {
    let most = [2, 4, 8, 8, 9, 15, 16, 31, 33][random.usize(..9)];
    drawn(&(if random.u8(..4) == 0 { -1 << most } else { 0 }..=1 << most), random)
}

impl Expression {
    fn random(names: usize, depth: usize, random: &mut Rng) -> Expression {
        if depth == 0 || random.u8(..8) == 0 {
            return Name(random.usize(..names));
        }
        let [a, b, c] = [(); 3].map(|()| Expression::random(names, depth - 1, random));
        let other = if random.bool() { b.clone() } else { Number(constant(random)) };
        let by = [random.i128(1..=8), 8, 15, 16, 31, random.i128(0..40)][random.usize(..6)];
        let weighted = |term: Expression, random: &mut Rng| {
            infix(
                Number(if random.bool() { random.i128(-3..=5) } else { constant(random) }),
                "*",
                term,
            )
        };
        let comparison = random.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap();
        match random.u8(..17) {
            0..=2 => infix(a, random.choice(["+", "-", "+", "*"]).unwrap(), other),
            3 => infix(
                weighted(a, random),
                "+",
                infix(weighted(b, random), "+", weighted(c, random)),
            ),
            4 => infix(a, random.choice(["&", "|", "^"]).unwrap(), other),
            5 => infix(a, random.choice([">>", ">>", "<<"]).unwrap(), Number(by)),
            6 => infix(
                infix(
                    infix(a, random.choice(["+", "-", "*"]).unwrap(), other),
                    "+",
                    Number(1 << by >> 1),
                ),
                ">>",
                Number(by),
            ),
            7 => infix(
                infix(infix(weighted(a, random), "+", b), "+", Number(random.i128(0..4))),
                ">>",
                Number(random.i128(1..4)),
            ),
            8 => infix(
                a,
                random.choice([">>", "<<"]).unwrap(),
                infix(b, "&", Number([3, 7, 15, 31, 63][random.usize(..5)])),
            ),
            9 => {
                let divisor = [255, 3, 10, 65535, constant(random)][random.usize(..5)];
                infix(
                    a,
                    random.choice(["/", "//", "%"]).unwrap(),
                    Number(if divisor == 0 { 7 } else { divisor }),
                )
            }
            10 => Call(random.choice(["min", "max"]).unwrap(), vec![a, other]),
            11 => {
                let bounds = Type {
                    bits: random.choice([4, 8, 8, 16, 32]).unwrap(),
                    is_signed: random.bool(),
                }
                .values();
                Call("clamp", vec![a, Number(*bounds.start()), Number(*bounds.end())])
            }
            12 => Call("abs", vec![infix(a, "-", other)]),
            13 => Choice(Box::new([
                infix(a.clone(), comparison, other.clone()),
                if random.bool() { a } else { b },
                if random.bool() { other } else { c },
            ])),
            14 => Choice(Box::new([
                infix(
                    infix(a, comparison, other),
                    random.choice(["and", "or"]).unwrap(),
                    b.clone(),
                ),
                b,
                c,
            ])),
            15 => Prefix(random.choice(["-", "~", "not "]).unwrap(), Box::new(a)),
            _ => {
                let (count, most) =
                    (random.choice([4, 16, 64, 512]).unwrap(), constant(random).abs() + 1);
                let entries = (0..count).map(|_| random.i128(-most / 4..=most)).collect();
                Entry(entries, Box::new(infix(a, "&", Number(count - 1))))
            }
        }
    }

    fn value(&self, names: &[i128]) -> i128 {
        let floor = |a: i128, b: i128| if b < 0 { (-a).div_euclid(-b) } else { a.div_euclid(b) };
        match self {
            Number(number) => *number,
            Name(name) => names[*name],
            Prefix("-", operand) => -operand.value(names),
            Prefix("~", operand) => !operand.value(names),
            Prefix(_, operand) => (operand.value(names) == 0).into(),
            Infix(sign, operands) => {
                match (*sign, operands[0].value(names), operands[1].value(names)) {
                    ("+", a, b) => a + b,
                    ("-", a, b) => a - b,
                    ("*", a, b) => a * b,
                    ("/" | "//", a, b) => floor(a, b),
                    ("%", a, b) => a - b * floor(a, b),
                    ("&", a, b) => a & b,
                    ("|", a, b) => a | b,
                    ("^", a, b) => a ^ b,
                    ("<<", a, b) => a << b,
                    (">>", a, b) => a >> b,
                    ("and", a, b) => {
                        if a == 0 {
                            a
                        } else {
                            b
                        }
                    }
                    ("or", a, b) => {
                        if a == 0 {
                            b
                        } else {
                            a
                        }
                    }
                    ("!=", a, b) => (a != b).into(),
                    (sign, a, b) => sign
                        .contains(if a < b {
                            '<'
                        } else if a > b {
                            '>'
                        } else {
                            '='
                        })
                        .into(),
                }
            }
            Call(name, operands) => {
                match (*name, &operands.iter().map(|own| own.value(names)).collect_vec()[..]) {
                    ("min", &[a, b]) => a.min(b),
                    ("max", &[a, b]) => a.max(b),
                    ("clamp", &[a, low, high]) => a.clamp(low, high),
                    (_, values) => values[0].abs(),
                }
            }
            Choice(parts) => parts[if parts[0].value(names) != 0 { 1 } else { 2 }].value(names),
            Entry(entries, index) => entries[index.value(names) as usize],
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number(number) => write!(f, "{number}"),
            Name(name) => write!(f, "v{name}"),
            Prefix(sign, operand) => write!(f, "({sign}{operand})"),
            Infix(sign, operands) => write!(f, "({} {sign} {})", operands[0], operands[1]),
            Call(name, operands) => write!(f, "{name}({})", operands.iter().format(", ")),
            Choice(parts) => write!(f, "({} if {} else {})", parts[1], parts[0], parts[2]),
            Entry(entries, index) => write!(f, "[{}][{index}]", entries.iter().format(", ")),
        }
    }
}

impl Formulas {
    /// Its parts may be too wide.
    pub fn random(random: &mut Rng) -> Formulas {
        let (fields, results) = (Type::record(random), Type::record(random));
        let ranges = [
            0..=255,
            -128..=127,
            1..=256,
            0..=31,
            0..=65535,
            0..=i32::MAX.into(),
            0..=u32::MAX.into(),
            i32::MIN.into()..=i32::MAX.into(),
        ];
        let arguments =
            (0..random.usize(..3)).map(|_| random.choice(&ranges).unwrap().clone()).collect_vec();
        let (names, shared) = (fields.len() + arguments.len(), random.usize(..2));
        let mut definitions =
            (0..shared).map(|_| Expression::random(names, 2, random)).collect_vec();
        for result in &results {
            let value = Expression::random(names + shared, random.usize(1..=3), random);
            let (low, high) = result.values().into_inner();
            definitions.push(match random.bool() {
                true if high < 1 << 63 => Call("clamp", vec![value, Number(low), Number(high)]),
                _ => infix(infix(value, "&", Number(high - low)), "-", Number(-low)),
            });
        }
        Formulas {
            fields,
            arguments,
            definitions,
            results,
            repetitions: random.choice([1, 1, 1, 2, 3]).unwrap(),
        }
    }

    pub fn input_bytes(&self) -> usize {
        self.repetitions * self.fields.iter().map(|own| own.bits).sum::<usize>() / 8
    }

    /// So many records, whose fields are [`drawn`].
    pub fn records(&self, count: usize, random: &mut Rng) -> Vec<u8> {
        let fields = self.fields.iter().cycle().take(count * self.repetitions * self.fields.len());
        packed(fields.map(|own| (drawn(&own.values(), random), own.bits)))
    }

    pub fn converted(&self, input: &[u8], arguments: &[i128]) -> Vec<u8> {
        let mut bits = input
            .iter()
            .flat_map(|byte| (0..8).map(move |at| i128::from(byte >> at & 1)))
            .peekable();
        let mut results = Vec::new();
        while bits.peek().is_some() {
            let field = |own: &Type| {
                let raw: i128 =
                    bits.by_ref().take(own.bits).enumerate().map(|(at, bit)| bit << at).sum();
                if own.values().contains(&raw) { raw } else { raw - (1 << own.bits) }
            };
            let mut names =
                self.fields.iter().map(field).chain(arguments.iter().copied()).collect_vec();
            self.definitions.iter().for_each(|own| names.push(own.value(&names)));
            results.extend(
                names
                    .split_off(names.len() - self.results.len())
                    .into_iter()
                    .zip(self.results.iter().map(|own| own.bits)),
            );
        }
        packed(results.into_iter())
    }
}

/// Values with their widths, from the lowest bit.
fn packed(fields: impl Iterator<Item = (i128, usize)>) -> Vec<u8> {
    let bits = fields
        .flat_map(|(value, bits)| (0..bits).map(move |at| (value >> at & 1) as u8))
        .collect_vec();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |all, bit| all << 1 | bit)).collect()
}

impl fmt::Display for Formulas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |first: usize, types: &[Type]| {
            let field = |(number, own): (usize, &Type)| {
                format!("v{number}:{}{}", if own.is_signed { "i" } else { "u" }, own.bits)
            };
            format!("({})*{}", (first..).zip(types).map(field).join(" "), self.repetitions)
        };
        let first_result =
            self.fields.len() + self.arguments.len() + self.definitions.len() - self.results.len();
        write!(f, "{} -> {}", side(0, &self.fields), side(first_result, &self.results))?;
        let arguments = self.arguments.iter().map(|own| format!("{}..={}", own.start(), own.end()));
        let definitions = arguments.chain(self.definitions.iter().map(Expression::to_string));
        (self.fields.len()..)
            .zip(definitions)
            .try_for_each(|(number, text)| write!(f, ", v{number} = {text}"))
    }
}
