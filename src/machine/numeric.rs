//! What an instruction does to the numbers in its elements. Its assembly says it all:
//!
//! ```text
//! $d.ub = vasr($0.h,$1.h,$2):rnd:sat        signed halfwords, shifted down, rounded, clamped to unsigned bytes
//! ```

use std::sync::LazyLock;

use arrayvec::ArrayVec;

use super::{Kind, Machine, Op};
use crate::shuffle::formula::{Range, extended};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub bytes: usize,
    pub is_signed: bool,
}

impl Element {
    pub const fn signed(bytes: usize) -> Element {
        Element { bytes, is_signed: true }
    }

    pub const fn unsigned(bytes: usize) -> Element {
        Element { bytes, is_signed: false }
    }

    pub fn range(self) -> Range {
        Range::of_bits(8 * self.bytes, self.is_signed)
    }

    /// That of an operand such as `$0.uh`. One without a type is bytes.
    fn of(operand: &str) -> Element {
        let suffix = operand.split_once('.').map_or("ub", |own| own.1);
        let bytes =
            1 << ["b", "h", "w"].iter().position(|own| suffix.ends_with(own)).expect("a type");
        Element { bytes, is_signed: !suffix.starts_with('u') }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Add,
    Subtract,
    Average,
    HalfDifference,
    Min,
    Max,
    Magnitude,
    Distance,
    LeadingZeros,
    Equal,
    Greater,
    ShiftUp,
    /// With the sign, if the operand has one.
    ShiftDown,
    ShiftDownZeros,
    /// By all the bits of a result, with rounding.
    Round,
    /// Only the type changes.
    Convert,
    Multiply,
    /// A sum of the products of neighbours.
    Dot,
    /// These three take halfwords of a word: the even one, the odd one, and the even times the odd.
    MultiplyEven,
    MultiplyOdd,
    MultiplyEvenByOdd,
    /// The top 32 bits of a word times an even halfword.
    MultiplyHigh,
    And,
    Or,
    Xor,
    Choose,
}

const MNEMONICS: [(&str, Verb); 30] = [
    ("vadd", Verb::Add),
    ("vsub", Verb::Subtract),
    ("vavg", Verb::Average),
    ("vnavg", Verb::HalfDifference),
    ("vmin", Verb::Min),
    ("vmax", Verb::Max),
    ("vabs", Verb::Magnitude),
    ("vabsdiff", Verb::Distance),
    ("vcl0", Verb::LeadingZeros),
    ("vcmp.eq", Verb::Equal),
    ("vcmp.gt", Verb::Greater),
    ("vasl", Verb::ShiftUp),
    ("vasr", Verb::ShiftDown),
    ("vlsr", Verb::ShiftDownZeros),
    ("vround", Verb::Round),
    ("vsat", Verb::Convert),
    ("vsxt", Verb::Convert),
    ("vzxt", Verb::Convert),
    ("vmpy", Verb::Multiply),
    ("vmpyi", Verb::Multiply),
    ("vdmpy", Verb::Dot),
    ("vrmpy", Verb::Dot),
    ("vmpyie", Verb::MultiplyEven),
    ("vmpye", Verb::MultiplyEven),
    ("vmpyo", Verb::MultiplyOdd),
    ("vmpyieo", Verb::MultiplyEvenByOdd),
    ("vand", Verb::And),
    ("vor", Verb::Or),
    ("vxor", Verb::Xor),
    ("vmux", Verb::Choose),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numeric {
    pub verb: Verb,
    /// For a comparison, that of its operands.
    pub result: Element,
    /// Without the accumulator. A scalar counts as a vector that has it in every word.
    pub operands: ArrayVec<Element, 3>,
    pub has_a_scalar: bool,
    pub is_a_pair: bool,
    pub accumulates: bool,
    pub rounds: bool,
    pub saturates: bool,
    /// Whether a product is one of fractions, of which only the top is kept.
    pub is_fractional: bool,
}

/// An element of an operand.
#[derive(Clone, Copy)]
pub struct Read {
    pub operand: usize,
    pub element: Element,
    pub index: usize,
}

impl Op {
    /// `None` if it only moves bytes, or looks them up.
    pub fn numeric(self) -> Option<&'static Numeric> {
        static ALL: LazyLock<Vec<Option<Numeric>>> =
            LazyLock::new(|| Op::ALL.iter().map(|&op| Numeric::of(op)).collect());
        ALL[self as usize].as_ref()
    }
}

impl Machine {
    /// The first of its instructions that passes `test`.
    pub fn find(&self, verb: Verb, test: impl Fn(&Numeric) -> bool) -> Option<Op> {
        let suits = |op: &Op| op.numeric().is_some_and(|own| own.verb == verb && test(own));
        Op::ALL.iter().copied().filter(|&op| self.has(op)).find(suits)
    }
}

impl Numeric {
    fn of(op: Op) -> Option<Numeric> {
        let spec = op.spec();
        let (result, call) = spec.assembly.split_once(' ')?;
        let (mnemonic, rest) = call.split_once(' ')?.1.split_once('(')?;
        let (operands, modes) = rest.split_once(')')?;
        let verb = match op {
            Op::FractionLowW => Verb::MultiplyHigh,
            Op::Zero | Op::ToPredicate | Op::KeepWhere | Op::KeepUnless => return None,
            _ => MNEMONICS.iter().find(|own| own.0 == mnemonic)?.1,
        };
        let operands: ArrayVec<Element, 3> = operands.split(',').map(Element::of).collect();
        Some(Numeric {
            verb,
            result: if spec.result == Kind::Predicate { operands[0] } else { Element::of(result) },
            operands,
            has_a_scalar: matches!(spec.operands.last(), Some(Kind::Scalar | Kind::LowScalar)),
            is_a_pair: spec.result == Kind::Pair,
            accumulates: op.accumulates(),
            rounds: modes.contains(":rnd") || verb == Verb::Round,
            saturates: modes.contains(":sat") || mnemonic == "vsat",
            is_fractional: modes.contains(":<<1"),
        })
    }

    pub fn narrows(&self) -> bool {
        self.operands[0].bytes > self.result.bytes
    }

    pub fn compares(&self) -> bool {
        matches!(self.verb, Verb::Equal | Verb::Greater)
    }

    /// Whether it neither widens, narrows, accumulates, rounds nor saturates.
    pub fn is_plain(&self) -> bool {
        !(self.is_a_pair || self.narrows() || self.accumulates || self.rounds || self.saturates)
    }

    /// Whether no bit of its result depends on a higher bit of an operand.
    pub fn is_modular(&self) -> bool {
        use Verb::*;
        let is_a_ring = matches!(
            self.verb,
            Add | Subtract | Multiply | MultiplyEven | Dot | And | Or | Xor | Choose | Convert
        );
        !self.saturates && (is_a_ring || self.verb == ShiftUp && self.has_a_scalar)
    }

    /// What element `index` of one `half` of its result is made from. The accumulator comes last.
    pub fn reads(&self, half: usize, index: usize) -> ArrayVec<Read, 9> {
        let first = usize::from(self.accumulates);
        let read = |at: usize, index: usize| Read {
            operand: first + at,
            element: self.operands[at],
            index,
        };
        let ratio = |at: usize| self.result.bytes / self.operands[at].bytes;
        let is_a_count = |at: usize| {
            self.has_a_scalar
                && at > 0
                && matches!(self.verb, Verb::ShiftUp | Verb::ShiftDown | Verb::ShiftDownZeros)
        };
        let place = |at: usize| match self.verb {
            _ if is_a_count(at) => 0,
            _ if self.is_a_pair => 2 * index + half,
            Verb::MultiplyEven | Verb::MultiplyHigh => ratio(at) * index,
            Verb::MultiplyOdd => ratio(at) * (index + 1) - 1,
            Verb::MultiplyEvenByOdd => 2 * index + at,
            _ => index,
        };
        let mut reads: ArrayVec<Read, 9> = match self.verb {
            _ if self.narrows() => [read(1 - index % 2, index / 2)]
                .into_iter()
                .chain(self.has_a_scalar.then(|| read(2, 0)))
                .collect(),
            Verb::Dot => (ratio(0) * index..ratio(0) * (index + 1))
                .flat_map(|at| [read(0, at), read(1, at)])
                .collect(),
            _ => (0..self.operands.len()).map(|at| read(at, place(at))).collect(),
        };
        reads.extend(self.accumulates.then_some(Read { operand: 0, element: self.result, index }));
        reads
    }

    /// The numbers in the elements that it [reads](Self::reads), given their bits.
    pub fn number(element: Element, bits: u64) -> i64 {
        extended(bits, 8 * element.bytes, element.is_signed) as i64
    }

    /// The result for those numbers, of which only its element's bits count.
    pub fn value(&self, numbers: &[i64]) -> i64 {
        let (numbers, old) = match numbers.split_last().filter(|_| self.accumulates) {
            Some((&old, others)) => (others, old),
            None => (numbers, 0),
        };
        let (a, b) = (numbers[0], numbers.get(1).copied().unwrap_or(0));
        let bits = 8 * self.result.bytes as i64;
        let down = |value: i64, by: i64| match by {
            ..0 => value << -by,
            _ => (value + (i64::from(self.rounds) << by >> 1)) >> by,
        };
        // A count in a vector is signed, and one bit wider than a bit's place in the element.
        let count =
            || if self.has_a_scalar { b & (bits - 1) } else { (b & (bits - 1)) - (b & bits) };
        let value = match self.verb {
            Verb::Add => a + b,
            Verb::Subtract => a - b,
            Verb::Average => down(a + b, 1),
            Verb::HalfDifference => (a - b) >> 1,
            Verb::Min => a.min(b),
            Verb::Max => a.max(b),
            Verb::Magnitude | Verb::Distance => (a - b).abs(),
            Verb::LeadingZeros => i64::from(a.leading_zeros()) - (64 - bits),
            Verb::Equal => (a == b).into(),
            Verb::Greater => (a > b).into(),
            Verb::ShiftUp => old + down(a, -count()),
            Verb::ShiftDown => old.wrapping_add(down(a, count())),
            Verb::ShiftDownZeros => down(a & ((1 << bits) - 1), count()),
            Verb::Round => down(a, bits),
            Verb::Convert => a,
            Verb::Multiply | Verb::MultiplyOdd if self.is_fractional => down(old + a * b, 15),
            Verb::Multiply | Verb::MultiplyEven | Verb::MultiplyOdd | Verb::Dot => {
                old + numbers.chunks(2).map(|factors| factors[0] * factors[1]).sum::<i64>()
            }
            Verb::MultiplyEvenByOdd => (a * b) << 16,
            Verb::MultiplyHigh => (a * b) >> 16,
            Verb::And => a & b,
            Verb::Or => a | b,
            Verb::Xor => a ^ b,
            Verb::Choose => numbers[if a != 0 { 1 } else { 2 }],
        };
        if self.saturates { self.result.range().nearest(value.into()) as i64 } else { value }
    }
}
