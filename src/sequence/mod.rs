//! A materialized plan: straight-line steps with explicit set-up, before registers are chosen.

mod materialize;
mod order;
mod setup;

use arrayvec::ArrayVec;

use crate::bytes::{self, ANY_VECTOR, Byte, Vector};
use crate::isa::{self, Argument, Kind, Op};
pub use materialize::materialize;
pub use order::Order;
pub use setup::Forms;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Input(usize),
    Step(usize),
    Scalar(i32),
    Table(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub op: Op,
    pub args: ArrayVec<Arg, 4>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// Bytes in a vector.
    pub len: usize,
    pub inputs: usize,
    /// Operands point backwards.
    pub steps: Vec<Call>,
    /// How many of the first steps are set-up. The others depend on the input.
    pub setup_steps: usize,
    pub tables: Vec<Vec<u8>>,
    /// `None` for an output of which no byte matters.
    pub outputs: Vec<Option<Arg>>,
}

/// Every value of a sequence that has run.
pub struct Trace<'a> {
    inputs: &'a [Vector],
    tables: Vec<Vector>,
    pub steps: Vec<[Vector; 2]>,
}

impl Sequence {
    /// Whether `arg` is the same for every input.
    pub fn is_constant(&self, arg: Arg) -> bool {
        match arg {
            Arg::Input(_) => false,
            Arg::Step(step) => step < self.setup_steps,
            Arg::Scalar(_) | Arg::Table(_) => true,
        }
    }

    pub fn run<'a>(&self, inputs: &'a [Vector]) -> Trace<'a> {
        let known = |table: &Vec<u8>| bytes::vector(self.len, |lane| Byte::known(table[lane]));
        let tables = self.tables.iter().map(known).collect();
        let mut trace = Trace { inputs, tables, steps: Vec::with_capacity(self.steps.len()) };
        for step in &self.steps {
            let args = step.args.iter().zip(step.op.spec().operands);
            let operands: ArrayVec<Argument, 4> =
                args.map(|(&arg, &kind)| trace.value(arg, kind)).collect();
            let result = isa::execute(step.op, &operands, self.len);
            drop(operands);
            trace.steps.push(result);
        }
        trace
    }
}

impl Trace<'_> {
    fn value(&self, arg: Arg, kind: Kind) -> Argument<'_> {
        match (arg, kind) {
            (Arg::Scalar(value), _) => Argument::Scalar(value),
            (Arg::Step(step), Kind::Pair) => {
                Argument::Pair(&self.steps[step][0], &self.steps[step][1])
            }
            _ => Argument::Vector(self.vector(Some(arg))),
        }
    }

    pub fn vector(&self, arg: Option<Arg>) -> &Vector {
        match arg {
            Some(Arg::Input(input)) => &self.inputs[input],
            Some(Arg::Step(step)) => &self.steps[step][0],
            Some(Arg::Table(table)) => &self.tables[table],
            Some(Arg::Scalar(_)) | None => &ANY_VECTOR,
        }
    }
}
