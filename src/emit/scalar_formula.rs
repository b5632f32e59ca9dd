//! A formula as plain C. Each part is an `unsigned long long`, which is cast where its sign counts.

use itertools::Itertools;

use super::externals::{scalar_name, scalar_type};
use crate::shuffle::formula::{External, FieldType, Formula, Node, Operator, Part, Table};
use crate::shuffle::job::Job;
use crate::text::put;

/// Defines each part, and returns the name of the last. `fields` are expressions for their bits.
pub fn statements(out: &mut String, formula: &Formula, fields: &[String], job: &Job) -> String {
    let parameter = |start: usize| {
        let (number, _) =
            job.arguments().find(|(_, own)| own.start == start).expect("an argument of the job");
        &job.parameters[number].name
    };
    for (part, node) in (0..).map(Part::new).zip(formula.nodes()) {
        let value = match *node {
            Node::Number(value) => literal(value),
            Node::Field { number, bits, is_signed } => extended(&fields[number], bits, is_signed),
            Node::Argument { start, range } if range.is_signed() => {
                format!("(unsigned long long){}", parameter(start))
            }
            Node::Argument { start, .. } => format!("(unsigned){}", parameter(start)),
            Node::Binary(operator, operands) => binary(formula, operator, operands),
            Node::Magnitude(operand) if formula.range(operand).is_signed() => {
                format!("(long long){0} < 0 ? 0 - {0} : {0}", name(operand))
            }
            Node::Magnitude(operand) => name(operand),
            Node::Length(operand) => {
                put!(
                    out,
                    "      unsigned {0}n_ = 0;\n      while ({0}n_ < 64 && {1} >> {0}n_) {0}n_++;\n",
                    name(part),
                    name(operand)
                );
                format!("{}n_", name(part))
            }
            Node::Choice([condition, yes, no]) => {
                format!("{} ? {} : {}", name(condition), name(yes), name(no))
            }
            Node::Call(ref external, ref parts) => call(out, part, external, parts),
            Node::Entry(ref table, index) => {
                // An argument outside its range must not lead outside the table.
                let index = format!("{} % {}", name(index), table.count());
                match *table {
                    Table::Known(ref entries) => {
                        let entries = entries.iter().copied().map(literal).format(", ");
                        put!(
                            out,
                            "      static const unsigned long long {}t_[] = {{{entries}}};\n",
                            name(part)
                        );
                        format!("{}t_[{index}]", name(part))
                    }
                    Table::Given { start, range, .. } => {
                        let (table, bytes) = (parameter(start), range.bits() / 8);
                        let byte = |at| {
                            format!(
                                "(unsigned long long)((const unsigned char *){table})[{index} * {bytes} + {at}] << {}",
                                8 * at
                            )
                        };
                        extended(&(0..bytes).map(byte).join(" | "), range.bits(), range.is_signed())
                    }
                }
            }
        };
        put!(out, "      const unsigned long long {} = {value};\n", name(part));
    }
    name(formula.root())
}

/// An `f32` passes as a `float`, through a union.
fn call(out: &mut String, part: Part, external: &External, operands: &[Part]) -> String {
    const UNION: &str = "union { unsigned bits; float real; }";
    let is_a_float = |own: FieldType| scalar_type(own) == "float";
    let operand = |(at, (&operand, &own)): (usize, (&Part, &FieldType))| {
        if !is_a_float(own) {
            return format!("({}){}", scalar_type(own), name(operand));
        }
        put!(out, "      {UNION} {0}{at}_ = {{(unsigned){1}}};\n", name(part), name(operand));
        format!("{}{at}_.real", name(part))
    };
    let call = format!(
        "{}({})",
        scalar_name(external),
        operands.iter().zip(external.parameters()).enumerate().map(operand).join(", ")
    );
    if !is_a_float(external.result()) {
        return format!("(unsigned long long){call}");
    }
    put!(out, "      {UNION} {0}r_;\n      {0}r_.real = {call};\n", name(part));
    format!("{}r_.bits", name(part))
}

fn name(part: Part) -> String {
    format!("p{}_", part.index())
}

fn literal(value: i128) -> String {
    if value < 0 { format!("0 - {}ull", -value) } else { format!("{value}ull") }
}

fn extended(expression: &str, bits: usize, is_signed: bool) -> String {
    if is_signed {
        format!("(({expression}) ^ {0:#x}ull) - {0:#x}ull", 1u64 << (bits - 1))
    } else {
        expression.into()
    }
}

fn binary(formula: &Formula, operator: Operator, operands: [Part; 2]) -> String {
    use Operator::*;
    let ([a, b], [left, right]) = (operands.map(name), operands.map(|part| formula.range(part)));
    let cast = if left.hull(right).is_signed() { "(long long)" } else { "" };
    // All ones, if `a` is negative. Flipping by it before and after makes C round down.
    let sign = if left.is_signed() { format!("(0 - ({a} >> 63))") } else { "0".into() };
    let quotient = || match right.low {
        1.. => format!("((({a} ^ {sign}) / {b}) ^ {sign})"),
        _ => format!(
            "(0 - ((({a} ^ {sign}) / (0 - {b})) ^ {sign}) - ((({a} ^ {sign}) / (0 - {b}) ^ {sign}) * (0 - {b}) != {a}))"
        ),
    };
    match operator {
        Add | Subtract | Multiply | And | Or | Xor | Equal | Unequal => {
            format!("{a} {} {b}", operator.spelling())
        }
        Less | AtMost | Greater | AtLeast => format!("{cast}{a} {} {cast}{b}", operator.spelling()),
        Min => format!("{cast}{a} < {cast}{b} ? {a} : {b}"),
        Max => format!("{cast}{a} > {cast}{b} ? {a} : {b}"),
        ShiftUp => format!("{a} << ({b} & 63)"),
        ShiftDown => format!("({b} < 64 ? ({a} ^ {sign}) >> ({b} & 63) : 0) ^ {sign}"),
        Divide => quotient(),
        Remainder => format!("{a} - {b} * {}", quotient()),
    }
}
