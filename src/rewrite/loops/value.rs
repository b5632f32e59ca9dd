//! What is known of a scalar in one trip of a loop, and the arithmetic on that.
//!
//! An address is a sum, and data is bits. Whatever is neither has garbage for bits.

use itertools::{Itertools, izip};

use super::sum::{Sum, Term};
use crate::shuffle::bits::Bit;

#[derive(Clone)]
pub enum Value {
    Sum(Sum),
    /// Lowest first.
    Bits(Vec<Bit>),
}

impl Value {
    pub fn known(bits: usize, number: i128) -> Value {
        Value::Bits((0..bits).map(|place| Bit::known(number >> place & 1 == 1)).collect())
    }

    pub fn garbage(bits: usize) -> Value {
        Value::Bits(vec![Bit::ANY; bits])
    }

    pub fn bits(&self) -> Vec<Bit> {
        match self {
            Value::Bits(bits) => bits.clone(),
            Value::Sum(sum) => {
                let mut bits = Value::known(sum.known_bits(), sum.constant.into()).bits();
                bits.resize(sum.bits, Bit::ANY);
                bits
            }
        }
    }

    pub fn sum(&self) -> Option<Sum> {
        match self {
            Value::Sum(sum) => Some(sum.clone()),
            Value::Bits(bits) => {
                let append = |number: i64, bit: &Bit| Some(number << 1 | i64::from(bit.value()?));
                (bits.len() <= 64).then_some(())?;
                Some(Sum::known(bits.len(), bits.iter().rev().try_fold(0, append)?))
            }
        }
    }

    pub fn number(&self) -> Option<i64> {
        self.sum()?.value()
    }
}

/// Works out instructions, and keeps track of the trips for which its answers hold.
pub struct Arithmetic {
    pub most_trips: u64,
}

impl Arithmetic {
    /// `None` for an opcode that is not known. Both operands have one width.
    pub fn binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Option<Value> {
        let of_sums = a.sum().zip(b.sum()).and_then(|(a, b)| self.of_sums(opcode, &a, &b));
        of_sums.map(Value::Sum).or_else(|| of_bits(opcode, a.bits(), b).map(Value::Bits))
    }

    fn of_sums(&mut self, opcode: &str, a: &Sum, b: &Sum) -> Option<Sum> {
        let power =
            || b.value().filter(|&by| (0..a.bits.min(63) as i64).contains(&by)).map(|by| 1 << by);
        // As in `2 * i | 1`: only bits change that are known.
        let within_known_bits =
            |mask: i64| (mask >= 0 && mask >> a.known_bits().min(63) == 0).then_some(mask);
        match opcode {
            "add" => Some(a.plus(1, b)),
            "sub" => Some(a.plus(-1, b)),
            "mul" => b.value().map(|by| a.times(by)).or_else(|| a.value().map(|by| b.times(by))),
            "shl" => Some(a.times(power()?)),
            "xor" if b.value() == Some(-1) => Some(b.plus(-1, a)),
            "or" => Some(a.offset(within_known_bits(b.value()?)? & !a.constant)),
            "xor" => Some(a.offset((within_known_bits(b.value()?)? ^ a.constant) - a.constant)),
            "and" => self.masked(a, b.value()?),
            "lshr" | "ashr" => self.quotient(a, power()?),
            "udiv" | "sdiv" => self.quotient(a, b.value()?),
            _ => None,
        }
    }

    /// LLVM clears bits that no count reaches, as in `i & 0x3fffffff`.
    fn masked(&mut self, counter: &Sum, mask: i64) -> Option<Sum> {
        let width = mask.trailing_ones() as usize;
        (mask > 0xffff && mask >> width == 0 && width < counter.bits).then_some(())?;
        counter.start().value().filter(|start| (0..=mask).contains(start))?;
        (1..=mask).contains(&counter.step()).then_some(())?;
        self.without_wrapping(&counter.clone().narrowed(width + 1))?;
        Some(counter.clone())
    }

    /// As in `i / 2`, where `i` goes up by twos.
    fn quotient(&mut self, dividend: &Sum, divisor: i64) -> Option<Sum> {
        (divisor > 0 && dividend.step() % divisor == 0).then_some(())?;
        if dividend.value().is_none_or(|known| known < 0) {
            self.without_wrapping(dividend)?;
        }
        let start = Sum::known(dividend.bits, dividend.constant / divisor);
        Some(start.plus(dividend.step() / divisor, &Sum::of(dividend.bits, Term::Trip)))
    }

    fn without_wrapping(&mut self, counter: &Sum) -> Option<()> {
        self.most_trips = self.most_trips.min(counter.trips_without_wrapping()?);
        Some(())
    }

    pub fn resized(&mut self, value: &Value, width: usize, is_signed: bool) -> Value {
        if let Value::Sum(sum) = value {
            if width <= sum.bits {
                return Value::Sum(sum.clone().narrowed(width));
            }
            if width <= 64 && self.without_wrapping(sum).is_some() {
                return Value::Sum(Sum { bits: width, ..sum.clone() });
            }
        }
        let mut bits = value.bits();
        bits.resize(width, if is_signed { bits[bits.len() - 1] } else { Bit::ZERO });
        Value::Bits(bits)
    }
}

fn of_bits(opcode: &str, a: Vec<Bit>, b: &Value) -> Option<Vec<Bit>> {
    let width = a.len();
    let each = |op: fn(Bit, Bit) -> Bit| izip!(&a, b.bits()).map(|(&a, b)| op(a, b)).collect();
    let distance = b.number().and_then(|by| usize::try_from(by).ok()).filter(|&by| by < width);
    let raised = |by: usize| [&vec![Bit::ZERO; by], &a[..width - by]].concat();
    let lowered = |by: usize, fill: Bit| [&a[by..], &vec![fill; by]].concat();
    Some(match (opcode, distance) {
        ("and", _) => each(|a, b| a & b),
        ("or", _) => each(|a, b| a | b),
        ("xor", _) => each(|a, b| a ^ b),
        ("add", _) => added(&a, &b.bits(), Bit::ZERO).0,
        ("sub", _) => added(&a, &inverted(&b.bits()), Bit::ONE).0,
        ("mul", _) => {
            let add_row = |sum: Vec<Bit>, (by, bit): (usize, Bit)| {
                added(&sum, &raised(by).into_iter().map(|own| own & bit).collect_vec(), Bit::ZERO).0
            };
            b.bits().into_iter().enumerate().fold(vec![Bit::ZERO; width], add_row)
        }
        ("shl", Some(by)) => raised(by),
        ("lshr", Some(by)) => lowered(by, Bit::ZERO),
        ("ashr", Some(by)) => lowered(by, a[width - 1]),
        ("shl" | "lshr" | "ashr" | "udiv" | "sdiv", _) => vec![Bit::ANY; width],
        _ => return None,
    })
}

fn inverted(bits: &[Bit]) -> Vec<Bit> {
    bits.iter().map(|&bit| !bit).collect()
}

/// The sum, and the carry out of it.
fn added(a: &[Bit], b: &[Bit], mut carry: Bit) -> (Vec<Bit>, Bit) {
    let add = |(&a, &b): (&Bit, &Bit)| {
        let sum;
        (sum, carry) = a.carrying_add(b, carry);
        sum
    };
    (izip!(a, b).map(add).collect(), carry)
}

/// The result of an `icmp`.
pub fn compared(predicate: &str, a: &Value, b: &Value) -> Option<Bit> {
    let equal = || match a.sum().zip(b.sum()).and_then(|(a, b)| a.plus(-1, &b).value()) {
        Some(difference) => Bit::known(difference == 0),
        None => izip!(a.bits(), b.bits()).fold(Bit::ONE, |all, (a, b)| all & !(a ^ b)),
    };
    let at_least = |a: &Value, b: &Value| {
        let [a, b] = [a, b].map(|value| {
            let mut bits = value.bits();
            let top = bits.len() - 1;
            bits[top] = bits[top] ^ Bit::known(predicate.starts_with('s'));
            bits
        });
        added(&a, &inverted(&b), Bit::ONE).1
    };
    Some(match predicate {
        "eq" => equal(),
        "ne" => !equal(),
        "uge" | "sge" => at_least(a, b),
        "ule" | "sle" => at_least(b, a),
        "ult" | "slt" => !at_least(a, b),
        "ugt" | "sgt" => !at_least(b, a),
        _ => return None,
    })
}

pub fn selected(condition: Bit, a: &Value, b: &Value) -> Value {
    let one = |(a, b): (Bit, Bit)| if a == b { a } else { condition & a | !condition & b };
    match condition.value() {
        Some(holds) => if holds { a } else { b }.clone(),
        None => Value::Bits(izip!(a.bits(), b.bits()).map(one).collect()),
    }
}

/// The result of an intrinsic that only moves bits, such as `bswap`.
pub fn moved(intrinsic: &str, arguments: &[Value]) -> Option<Value> {
    Some(Value::Bits(match (intrinsic, arguments) {
        ("bswap", [value]) => value.bits().rchunks(8).flatten().copied().collect(),
        ("bitreverse", [value]) => value.bits().into_iter().rev().collect(),
        ("fshl" | "fshr", [high, low, by]) => {
            let width = low.bits().len();
            let by = usize::try_from(by.number()?).ok()? % width;
            let start = if intrinsic == "fshl" { width - by } else { by };
            [low.bits(), high.bits()].concat().get(start..start + width)?.to_vec()
        }
        _ => return None,
    }))
}
