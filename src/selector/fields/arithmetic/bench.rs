//! A ResultStack whose values know their bits and their price.

use std::rc::Rc;

use itertools::Itertools;

use crate::machine::Terms;
use crate::machine::{Argument, Class, Machine, Op, Symbol};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bits::{self, Bit, Octet, Octets};
use crate::shuffle::bytes::{LaneSet, Predicate, Table};

/// How instructions are priced.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Taste {
    FewOps,
    /// The shuffles on either side need the permute unit and the shifter.
    IdleUnits,
}

impl Taste {
    pub const ALL: [Taste; 2] = [Taste::FewOps, Taste::IdleUnits];
}

#[derive(Clone)]
pub struct Value {
    pub at: OpRef,
    pub bits: Rc<Octets>,
    /// Of every instruction that leads to it.
    pub price: u32,
}

impl Value {
    pub fn holds(&self, want: &Octets) -> bool {
        Octet::holds(&self.bits, want)
    }
}

/// The last operand of a shift or a multiply.
#[derive(Clone)]
pub enum Control {
    Scalar(i32),
    Vector(Rc<Octets>),
}

pub struct Bench {
    pub stack: ResultStack,
    terms: Terms,
    taste: Taste,
    /// What is wanted repeats after so many bytes, so only those are worked out.
    period: usize,
}

impl Bench {
    /// The price of an instruction that any unit can run.
    pub const OP: u32 = 16;

    pub fn new(machine: Machine, taste: Taste, period: usize) -> Self {
        Bench { stack: ResultStack::new(machine), terms: Terms::default(), taste, period }
    }

    pub fn len(&self) -> usize {
        self.period
    }

    pub fn operand(&self, number: usize) -> Value {
        Value {
            at: OpRef::input(number),
            bits: Rc::new(Octet::identity(number, self.len())),
            price: 0,
        }
    }

    /// A constant that repeats with the period.
    pub fn constant(&mut self, bits: Rc<Octets>) -> Value {
        self.repeated(bits, self.period)
    }

    /// Its free bits count as garbage, since set-up may give them either value.
    pub fn repeated(&mut self, bits: Rc<Octets>, period: usize) -> Value {
        let (mut table, byte) = (Table::FREE, |octet: Octet, test: fn(Bit) -> bool| {
            octet.0.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(test(bit)))
        });
        for (first, &octet) in bits[..period].iter().enumerate() {
            let (ones, care) =
                (byte(octet, |bit| bit == Bit::ONE), byte(octet, |bit| bit != Bit::ANY));
            for lane in (first..self.stack.machine.len).step_by(period) {
                table.require(lane, ones, care);
            }
        }
        Value { at: self.stack.table(table), bits, price: 0 }
    }

    fn price(&self, op: Op) -> u32 {
        let (tie_break, strain) = match op.class() {
            Class::Permute => (3, 24),
            Class::DoubleMultiply => (2, 12),
            Class::Shift => (1, 8),
            // A vmux takes one of the four predicates.
            _ => (u32::from(op == Op::Mux), 0),
        };
        Bench::OP + tie_break + if self.taste == Taste::IdleUnits { strain } else { 0 }
    }

    /// `None` if the machine lacks `op`.
    pub fn apply(
        &mut self,
        op: Op,
        vectors: &[&Value],
        control: Option<&Control>,
    ) -> Option<Value> {
        self.stack.machine.has(op).then_some(())?;
        let mut operands =
            vectors.iter().map(|value| (value.at, Argument::Vector(&value.bits))).collect_vec();
        operands.extend(control.map(|control| match control {
            Control::Scalar(value) => (OpRef::Scalar(*value), Argument::Scalar(*value)),
            Control::Vector(bits) => (self.constant(bits.clone()).at, Argument::Vector(bits)),
        }));
        let (operands, arguments): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        // Others may read an operand, so an instruction that overwrites one needs a copy.
        let copy = if op.accumulates() && vectors[0].at.node().is_none() { Bench::OP } else { 0 };
        // A look-up reaches beyond the period.
        let len = if op.class().permutes() { self.stack.machine.len } else { self.period };
        Some(Value {
            at: self.stack.push(op, &operands),
            bits: Rc::new(Octet::execute(op, &arguments, len, &mut self.terms)[0]),
            price: vectors.iter().map(|value| value.price).sum::<u32>() + self.price(op) + copy,
        })
    }

    /// `value` with zeros but for the bits to `keep`. Words that `want` has no use for stay free, so
    /// that the mask can be a splat.
    pub fn masked(
        &mut self,
        value: &Value,
        want: &Octets,
        keep: impl Fn(usize) -> bool,
    ) -> Option<Value> {
        let is_idle =
            want[..self.period].chunks(4).map(|word| word == [Octet::ANY; 4]).collect_vec();
        let mask = bits::octets(self.len(), |at| {
            if is_idle[at / 32] { Bit::ANY } else { Bit::known(keep(at)) }
        });
        self.apply(Op::And, &[value], Some(&Control::Vector(Rc::new(mask))))
    }

    pub fn mux(&mut self, select: Predicate, on: &Value, off: &Value) -> Option<Value> {
        self.stack.machine.has(Op::Mux).then_some(())?;
        let lane = |lane: usize| match (select.on.contains(lane), select.off.contains(lane)) {
            (true, _) => on.bits[lane],
            (_, true) => off.bits[lane],
            _ => Octet::ANY,
        };
        let whole = |set: LaneSet| {
            LaneSet::from_fn(|lane| {
                lane < self.stack.machine.len && set.contains(lane % self.period)
            })
        };
        let everywhere = Predicate { on: whole(select.on), off: whole(select.off) };
        Some(Value {
            at: self.stack.mux(everywhere, on.at, off.at),
            bits: Rc::new(std::array::from_fn(lane)),
            price: on.price + off.price + self.price(Op::Mux),
        })
    }
}

/// A control with a number for each element of `width` bits. Of each, only the lowest `used` bits matter.
pub fn each(numbers: &[Option<i32>], width: usize, used: usize) -> Control {
    let bit_at = |at: usize| match numbers[at / width] {
        Some(number) if at % width < used => Bit::known(number >> (at % width) & 1 == 1),
        _ => Bit::ANY,
    };
    Control::Vector(Rc::new(bits::octets(numbers.len() * width / 8, bit_at)))
}
