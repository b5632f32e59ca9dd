//! The tests under which a call gives what the nest would: no output meets itself, another output or anything that is
//! loaded; and the bytes that only the call would touch lie on pages that the nest touches.

use itertools::{Itertools, iproduct, izip};

use super::record::{Given, Record};
use super::space::{Array, PAGE_BYTES, Space, progression};
use super::trace::{Id, Sum, Trace, Values};
use crate::shuffle::formula::Operator::*;

/// Values in memory that are at most so far apart get one test. They are mostly the members of a struct.
const NEAR_BYTES: i64 = 256;

pub struct Guard {
    pub tests: Vec<Id>,
    /// Whether the last record of a single loop ends on another page. Scalar code then does that one.
    pub leaves_the_last: Id,
}

/// The bytes from the first that is accessed to the last.
#[derive(Clone)]
struct Span {
    start: Sum,
    end: Sum,
}

/// Whether a trip would do the same if `output` were `input`.
pub fn works_in_place(record: &Record, input: &Array, output: &Array) -> bool {
    let is_loaded_first = |&byte: &i64| {
        record.loaded[&input.address.offset(byte)] < record.stored[&output.address.offset(byte)].1
    };
    input.record_bytes == output.record_bytes
        && input.used.intersection(&output.used).all(is_loaded_first)
}

/// `is_one_object` says whether so many bytes from an address are known to exist.
pub fn of(
    trace: &Trace,
    record: &Record,
    space: &Space,
    is_a_stream: bool,
    is_one_object: &dyn Fn(&Sum, i64) -> bool,
) -> Guard {
    let (values, sizes) = (&trace.values, &space.sizes[..]);
    let spans =
        |arrays: &[Array]| arrays.iter().map(|array| span(values, array, sizes)).collect_vec();
    let (inputs, outputs, mut tests) = (spans(&space.inputs), spans(&space.outputs), Vec::new());

    for ((input, from), (output, to)) in
        iproduct!(izip!(&space.inputs, &inputs), izip!(&space.outputs, &outputs))
    {
        let may_be_it = is_a_stream && !space.is_a_copy && works_in_place(record, input, output);
        let differences =
            izip!(&input.strides, &output.strides).chain([(&input.origin, &output.origin)]);
        let is_zero =
            differences.map(|(one, other)| values.by(Equal, values.of_sum(&(one - other)), 0));
        let is_it = is_zero
            .fold(values.number(may_be_it.into(), 1), |all, own| values.binary(And, all, own));
        tests.push(values.binary(Or, are_apart(values, from, to), is_it));
    }
    match as_one_array(space).filter(|_| trace.findings.levels.len() > 1) {
        Some((array, sizes)) => tests.extend(rows_are_apart(values, &array, &sizes)),
        None => {
            tests.extend(
                outputs
                    .iter()
                    .array_combinations()
                    .map(|[one, other]| are_apart(values, one, other)),
            );
            tests.extend(
                space.outputs.iter().flat_map(|array| rows_are_apart(values, array, sizes)),
            );
        }
    }
    let tables = record.arguments.keys().filter_map(|given| match given {
        Given::Table { start, entries, entry_bytes } => {
            Some((start, (entries * entry_bytes) as i64))
        }
        Given::Number(_) => None,
    });
    let others = fixed_loads(trace).into_iter().chain(
        tables
            .clone()
            .map(|(start, bytes)| Span { start: start.clone(), end: start.offset(bytes) }),
    );
    tests.extend(
        iproduct!(others.collect_vec(), &outputs)
            .map(|(other, output)| are_apart(values, &other, output)),
    );
    // The data may never reach the ends of a table.
    tests.extend(
        tables
            .filter(|own| !is_one_object(own.0, own.1))
            .map(|(start, bytes)| is_within_a_page(values, start, bytes)),
    );

    let mut leaves_the_last = values.number(0, 1);
    for (array, Span { start, end }) in space.arrays().zip(inputs.iter().chain(&outputs)) {
        let [before, after] = margins(array);
        let ends = [
            is_within_a_page(values, &start.offset(-before), before + 1),
            is_within_a_page(values, &end.offset(-1), after + 1),
        ];
        let last = array
            .strides
            .iter()
            .exactly_one()
            .ok()
            .and_then(Sum::value)
            .map(|stride| usize::from(stride > 0));
        for (at, is_within) in ends.into_iter().enumerate() {
            match last == Some(at) {
                true => {
                    leaves_the_last =
                        values.binary(Or, leaves_the_last, values.by(Xor, is_within, 1))
                }
                false => tests.push(is_within),
            }
        }
    }
    Guard { tests, leaves_the_last }
}

/// The bytes of a record before the first that is accessed, and after the last.
fn margins(array: &Array) -> [i64; 2] {
    let (first, last) = array.used.first().zip(array.used.last()).expect("a byte is accessed");
    [*first, array.record_bytes - 1 - last]
}

fn span(values: &Values, array: &Array, sizes: &[Sum]) -> Span {
    let ((chain, _), [before, after]) = (array.chain(sizes), margins(array));
    let (mut start, mut end) =
        (array.origin.offset(before), array.origin.offset(array.record_bytes - after));
    for (axis, stride) in array.strides.iter().enumerate() {
        let reach = array.far_end(axis, sizes);
        let is_backwards = match chain.iter().find(|link| link.axis == axis) {
            Some(link) => values.number(link.is_backwards.into(), 1),
            None => is_negative(values, stride),
        };
        let below =
            values.sum(values.select(is_backwards, values.of_sum(&reach), values.number(0, 32)));
        (start, end) = (&start + &below, &(&end + &reach) - &below);
    }
    Span { start, end }
}

fn is_negative(values: &Values, sum: &Sum) -> Id {
    values.with_signs(true, Less, values.of_sum(sum), values.number(0, 32))
}

/// They meet if the last byte of one is past the start of the other by less than their lengths together.
fn are_apart(values: &Values, one: &Span, other: &Span) -> Id {
    let lengths = &(&one.end - &one.start) + &(&other.end - &other.start);
    values.binary(
        AtLeast,
        values.of_sum(&(&one.end - &other.start).offset(-1)),
        values.of_sum(&lengths.offset(-1)),
    )
}

fn is_within_a_page(values: &Values, start: &Sum, bytes: i64) -> Id {
    match bytes {
        ..=1 => values.number(1, 1),
        2..=PAGE_BYTES => values.by(
            AtMost,
            values.by(And, values.of_sum(start), (PAGE_BYTES - 1).into()),
            (PAGE_BYTES - bytes).into(),
        ),
        _ => values.number(0, 1),
    }
}

/// Each stride that is not dense must pass all that the lesser ones span.
fn rows_are_apart(values: &Values, array: &Array, sizes: &[Sum]) -> Vec<Id> {
    let (chain, row_bytes) = array.chain(sizes);
    let of_axis = |axis: usize| {
        let stride = &array.strides[axis];
        let step = values.select(
            is_negative(values, stride),
            values.of_sum(&stride.times(-1)),
            values.of_sum(stride),
        );
        (axis, step, values.of_sum(&sizes[axis].offset(-1)))
    };
    let axes = (0..sizes.len())
        .filter(|&axis| chain.iter().all(|link| link.axis != axis))
        .map(of_axis)
        .collect_vec();
    let passes = |&(axis, step, steps): &(usize, Id, Id)| {
        let lesser = axes.iter().filter(|other| other.0 != axis).map(|&(_, own, steps)| {
            values.select(
                values.binary(AtMost, own, step),
                values.binary(Multiply, own, steps),
                values.number(0, 32),
            )
        });
        let within =
            lesser.fold(values.of_sum(&row_bytes), |all, own| values.binary(Add, all, own));
        values.binary(Or, values.binary(AtLeast, step, within), values.by(Equal, steps, 0))
    };
    axes.iter().map(passes).collect()
}

/// Outputs that are alike and evenly spaced, as one with more axes. Their rows may then lie between each other.
fn as_one_array(space: &Space) -> Option<(Array, Vec<Sum>)> {
    space
        .outputs
        .iter()
        .map(|array| (&array.strides, array.record_bytes))
        .all_equal()
        .then_some(())?;
    let ([origin], axes) =
        progression(space.outputs.iter().map(|array| [array.origin.clone()]).collect())?;
    let (mut array, mut sizes) =
        (Array { origin, ..space.outputs[0].clone() }, space.sizes.clone());
    for axis in axes {
        sizes.push(Sum::number(axis.size as i64));
        array.strides.extend(axis.strides);
    }
    Some((array, sizes))
}

/// Those of values that the nest does not change.
fn fixed_loads(Trace { values, findings, .. }: &Trace) -> Vec<Span> {
    let loads = findings.memory.loads.iter().filter(|own| values.is_fixed(*own.0));
    let spans = loads.map(|(&id, load)| Span {
        start: load.address.clone(),
        end: load.address.offset(values.bits(id) as i64 / 8),
    });
    let mut joined = Vec::<Span>::new();
    for next in spans.sorted_by(|one, other| one.start.cmp(&other.start)) {
        let is_near =
            |last: &Span| matches!((&next.start - &last.end).value(), Some(-8..=NEAR_BYTES));
        match joined.last_mut() {
            Some(last) if is_near(last) => last.end = next.end.max(last.end.clone()),
            _ => joined.push(next),
        }
    }
    joined
}
