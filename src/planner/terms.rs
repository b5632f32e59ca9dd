//! A job's parameters, and what follows from them, as values of a [`Func`](crate::codegen::func::Func).

use crate::codegen::func::{ArgumentVector, Builder, Expr, ValueId};
use crate::machine::{Action, Bank, Op};
use crate::shuffle::job::{Fill, Job, Term, Unknown};

pub fn declare(job: &Job) -> Builder {
    let mut builder = Builder::new(job.vector_bytes());
    builder.func.is_compact = !job.is_a_stream;
    builder.func.externals = job.conversion.externals().into();
    for parameter in &job.parameters {
        builder.parameter(parameter.name.clone(), parameter.kind);
    }
    for (parameter, argument) in job.arguments() {
        let (value, len) = (builder.func.parameters[parameter].value, job.vector_bytes());
        let vector = |first: usize| match argument.entries() {
            None => ArgumentVector::Number(value),
            Some(_) => ArgumentVector::Part {
                table: value,
                first,
                last: argument.bytes().min(first + len) - 1,
            },
        };
        builder.argument_vectors.extend((0..argument.bytes()).step_by(len).map(vector));
    }
    builder
}

/// One in which they are the numbers of a call, so that all arithmetic folds.
pub fn called_with(job: &Job, arguments: &[i64]) -> Builder {
    let mut builder = declare(job);
    for (parameter, &argument) in arguments.iter().enumerate() {
        builder.func.parameters[parameter].value = builder.value(Expr::Number(argument as u32));
    }
    builder
}

pub fn term(builder: &Builder, term: &Term) -> Expr {
    let unknown = |&Unknown { parameter, group }: &Unknown| {
        Expr::from(builder.func.parameters[parameter].value).div_ceil(group)
    };
    let magnitude =
        term.unknowns.iter().map(unknown).fold(Expr::from(1), |product, factor| product * factor)
            * term.factor.unsigned_abs();
    if term.is_backwards() { -magnitude } else { magnitude }
}

/// A vector of what the inputs read as, in their padding.
pub fn fill(builder: &mut Builder, job: &Job) -> ValueId {
    let word = match job.fill {
        Fill::ZERO => return builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]),
        Fill::Word(word) => Expr::Number(word),
        Fill::Parameter { number, bytes } => {
            (builder.func.parameters[number].value & Expr::Number(Fill::mask(bytes)))
                * Expr::Number(Fill::repeater(bytes))
        }
    };
    let word = builder.value(word);
    builder.pure(Bank::Vector, Action::hvx(Op::SplatW), &[word])
}

/// What that gives `output`, if its records are a power of two apart. With a conversion, the fill is a constant, and so is what it gives.
pub fn converted_fill(builder: &mut Builder, job: &Job, output: usize) -> ValueId {
    if job.conversion.is_a_copy() {
        return fill(builder, job);
    }
    let given: Vec<u8> =
        job.fill.bytes(0).take(job.conversion.input_sizes().iter().sum()).collect();
    let before =
        job.arrays[..output].iter().filter(|array| !array.is_input).map(|array| array.record_bytes);
    let mut record = job.conversion.applied(&given, &[]).split_off(before.sum());
    record.resize(job.arrays[output].record_bytes.next_power_of_two(), 0);
    let first = builder.tables(&[record.repeat(job.vector_bytes() / record.len())]);
    builder.table(first, 0)
}
