//! The code for one block: straight-line steps with explicit set-up, before registers are chosen.

use arrayvec::ArrayVec;

use crate::machine::Terms;
use crate::machine::{Argument, Kind, Lanes, Op, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Input(usize),
    /// A vector of a conversion's arguments, which is the same for every block.
    Argument(usize),
    Step(usize),
    Scalar(i32),
    Table(usize),
}

impl Arg {
    /// Given the [invariant steps](Sequence::invariant_steps).
    pub fn is_invariant(self, steps: &[bool]) -> bool {
        match self {
            Arg::Input(_) => false,
            Arg::Step(step) => steps[step],
            Arg::Argument(_) | Arg::Scalar(_) | Arg::Table(_) => true,
        }
    }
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
pub struct Trace<'a, S> {
    inputs: &'a [Lanes<S>],
    tables: Vec<Lanes<S>>,
    pub steps: Vec<[Lanes<S>; 2]>,
    pub terms: Terms,
}

impl Sequence {
    /// With each input at its number among `inputs`, and each output likewise.
    pub fn renumbered(&self, [inputs, outputs]: &[Vec<usize>; 2]) -> Sequence {
        let moved = |arg| if let Arg::Input(input) = arg { Arg::Input(inputs[input]) } else { arg };
        let mut new = self.clone();
        new.steps.iter_mut().flat_map(|step| &mut step.args).for_each(|arg| *arg = moved(*arg));
        for (output, &number) in self.outputs.iter().zip(outputs) {
            new.outputs[number] = output.map(moved);
        }
        new
    }

    /// For a block that stands alone. It has so many vectors of arguments.
    pub fn with_arguments_as_inputs(mut self, count: usize) -> Sequence {
        let operands = self.steps.iter_mut().flat_map(|step| &mut step.args);
        for arg in operands.chain(self.outputs.iter_mut().flatten()) {
            if let Arg::Argument(number) = *arg {
                *arg = Arg::Input(self.inputs + number);
            }
        }
        Sequence { inputs: self.inputs + count, ..self }
    }

    /// For each step, whether it is the same for every block.
    pub fn invariant_steps(&self) -> Vec<bool> {
        let mut steps = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            steps.push(step.args.iter().all(|arg| arg.is_invariant(&steps)));
        }
        steps
    }

    pub fn run<'a, S: Symbol>(&self, inputs: &'a [Lanes<S>]) -> Trace<'a, S> {
        self.run_with(inputs, Terms::default())
    }

    /// Where what it works out is to be named among `terms`.
    pub fn run_with<'a, S: Symbol>(
        &self,
        inputs: &'a [Lanes<S>],
        mut terms: Terms,
    ) -> Trace<'a, S> {
        let tables = self.tables.iter().map(|table| S::known_vector(table)).collect();
        let mut trace = Trace {
            inputs,
            tables,
            steps: Vec::with_capacity(self.steps.len()),
            terms: Terms::default(),
        };
        for step in &self.steps {
            let args = step.args.iter().zip(step.op.spec().operands);
            let operands: ArrayVec<Argument<S>, 4> =
                args.map(|(&arg, &kind)| trace.value(arg, kind)).collect();
            let result = S::execute(step.op, &operands, self.len, &mut terms);
            drop(operands);
            trace.steps.push(result);
        }
        Trace { terms, ..trace }
    }
}

impl<S: Symbol> Trace<'_, S> {
    fn value(&self, arg: Arg, kind: Kind) -> Argument<'_, S> {
        match (arg, kind) {
            (Arg::Scalar(value), _) => Argument::Scalar(value),
            (Arg::Step(step), Kind::Pair) => {
                Argument::Pair(&self.steps[step][0], &self.steps[step][1])
            }
            _ => Argument::Vector(self.vector(Some(arg))),
        }
    }

    pub fn vector(&self, arg: Option<Arg>) -> &Lanes<S> {
        match arg {
            Some(Arg::Input(input)) => &self.inputs[input],
            Some(Arg::Step(step)) => &self.steps[step][0],
            Some(Arg::Table(table)) => &self.tables[table],
            Some(Arg::Argument(_) | Arg::Scalar(_)) | None => S::GARBAGE,
        }
    }
}
