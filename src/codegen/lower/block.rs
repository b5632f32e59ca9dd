//! The one lowering of a sequence to statements. Inputs and constants are asked for just before
//! their first use, and each output is handed over as soon as it exists.

use arrayvec::ArrayVec;
use itertools::Itertools;

use crate::codegen::func::{Builder, Role, ValueId};
use crate::machine::MOST_READS;
use crate::machine::{Action, Bank, Class, Kind, Numeric, Op};
use crate::sequence::{Arg, Sequence};

/// Where a block's vectors come from, and where they go.
pub trait Ports {
    /// Whether asking for an input loads all those before it.
    const LOADS_IN_ORDER: bool = false;

    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId;
    /// `None` is an output of which no byte matters.
    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>);
}

/// One value, or two for a pair.
type Values = ArrayVec<ValueId, 2>;

struct Lowering<'a, P> {
    builder: &'a mut Builder,
    sequence: &'a Sequence,
    ports: &'a mut P,
    first_table: usize,
    inputs: Vec<Option<ValueId>>,
    steps: Vec<Values>,
    invariant: Vec<bool>,
    /// The latest comparison of data, and its step.
    verdict: Option<(usize, ValueId)>,
}

pub fn perform<P: Ports>(builder: &mut Builder, sequence: &Sequence, ports: &mut P) {
    let mut lowering = Lowering::new(builder, sequence, ports);
    let first_to_read_beyond = |input: usize| {
        let is_beyond = |arg: &Arg| matches!(*arg, Arg::Input(other) if other > input);
        sequence.steps.iter().position(|step| step.args.iter().any(is_beyond))
    };
    let ready_at = |output: &Option<Arg>| match *output {
        Some(Arg::Step(step)) if step >= sequence.setup_steps => step + 1,
        Some(Arg::Input(input)) if P::LOADS_IN_ORDER => {
            first_to_read_beyond(input).unwrap_or(sequence.steps.len())
        }
        _ => 0,
    };
    let mut outputs = sequence.outputs.iter().map(ready_at).zip(0..).sorted_unstable().peekable();
    for next in sequence.setup_steps..=sequence.steps.len() {
        while let Some((_, output)) = outputs.next_if(|output| output.0 <= next) {
            let vector = sequence.outputs[output].map(|arg| lowering.values(arg)[0]);
            lowering.ports.output(lowering.builder, output, vector);
        }
        if next < sequence.steps.len() && !lowering.compares_data(next) {
            lowering.values(Arg::Step(next));
        }
    }
}

/// Makes the constants of `sequence` here, so that all that follows shares them.
pub fn set_up(builder: &mut Builder, sequence: &Sequence) {
    struct NoPorts;
    impl Ports for NoPorts {
        fn input(&mut self, builder: &mut Builder, _: usize) -> ValueId {
            builder.pure(Bank::Vector, Action::Undefined, &[])
        }
        fn output(&mut self, _: &mut Builder, _: usize, _: Option<ValueId>) {}
    }
    let operands =
        sequence.steps.iter().flat_map(|step| &step.args).chain(sequence.outputs.iter().flatten());
    builder.ahead(|builder| {
        let ports = &mut NoPorts;
        let mut lowering = Lowering::new(builder, sequence, ports);
        for &arg in operands {
            if arg.is_invariant(&lowering.invariant) {
                lowering.values(arg);
            }
        }
    });
}

impl<'a, P: Ports> Lowering<'a, P> {
    fn new(builder: &'a mut Builder, sequence: &'a Sequence, ports: &'a mut P) -> Self {
        let (inputs, steps) =
            (vec![None; sequence.inputs], vec![Values::new(); sequence.steps.len()]);
        Lowering {
            first_table: builder.tables(&sequence.tables),
            builder,
            sequence,
            ports,
            inputs,
            steps,
            invariant: sequence.invariant_steps(),
            verdict: None,
        }
    }

    /// A predicate cannot be spilled, so such a step waits for its reader, and is done again for a later one.
    fn compares_data(&self, step: usize) -> bool {
        !self.invariant[step]
            && self.sequence.steps[step].op.numeric().is_some_and(Numeric::compares)
    }

    fn values(&mut self, arg: Arg) -> Values {
        let value = match arg {
            Arg::Input(input) => {
                *self.inputs[input].get_or_insert_with(|| self.ports.input(self.builder, input))
            }
            Arg::Table(table) => self.builder.table(self.first_table, table),
            Arg::Scalar(number) => self.builder.pure(Bank::Scalar, Action::Set(number), &[]),
            Arg::Argument(number) => self.builder.argument_vector(number),
            Arg::Step(step) if self.compares_data(step) => {
                let latest = self.verdict.filter(|own| own.0 == step);
                let verdict = latest.unwrap_or_else(|| (step, self.step(step)[0]));
                self.verdict.insert(verdict).1
            }
            Arg::Step(step) => {
                if self.steps[step].is_empty() {
                    self.steps[step] = self.step(step);
                }
                return self.steps[step].clone();
            }
        };
        [value].into_iter().collect()
    }

    fn step(&mut self, index: usize) -> Values {
        let step = &self.sequence.steps[index];
        let (op, spec) = (step.op, step.op.spec());
        if op == Op::Pair {
            let [high, low] = [0, 1].map(|at| self.values(step.args[at])[0]);
            self.builder.value_mut(low).starts_pair = true;
            return [low, high].into();
        }
        if spec.class == Class::Free {
            return [self.values(step.args[0])[usize::from(op == Op::High)]].into_iter().collect();
        }
        let (mut reads, mut immediate) = (ArrayVec::<ValueId, MOST_READS>::new(), None);
        for (&arg, &kind) in step.args.iter().zip(spec.operands) {
            match (arg, kind) {
                (Arg::Scalar(value), Kind::Immediate) => immediate = Some(value),
                _ => reads.extend(self.values(arg)),
            }
        }
        let action = Action::Hvx { op, immediate };
        let bank = if spec.result == Kind::Predicate { Bank::Predicate } else { Bank::Vector };
        if index < self.sequence.setup_steps
            || bank == Bank::Predicate && !self.compares_data(index)
        {
            return [self.builder.pure(bank, action, &reads)].into_iter().collect();
        }
        let count = 1 + usize::from(spec.result == Kind::Pair);
        if self.invariant[index] {
            return self.builder.invariant(action, &reads, count);
        }
        let writes: Values = (0..count).map(|_| self.builder.fresh(bank, Role::Data)).collect();
        self.builder.emit(action, &writes, &reads);
        writes
    }
}
