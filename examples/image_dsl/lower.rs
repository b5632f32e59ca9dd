//! From a filter to a loop. The channels and their arithmetic go to hvx-shuffle as one conversion, and its steps come back.

use std::collections::HashMap;

use hvx_shuffle::{
    ConversionBuilder, Error, FieldType, Layout, Number, Operand, Options, Program, select_block,
};

use super::ir::{Call, Loop, Value};
use super::syntax::{Expression, Filter, Operator};

const PIXELS: usize = 128;
const BYTE: FieldType = FieldType::unsigned(8);

pub fn lower(filter: &Filter) -> Result<Loop, Error> {
    let builder = ConversionBuilder::new(Layout::new());
    let (channels, mut known) = (builder.input(vec![BYTE; filter.channels]), HashMap::new());
    builder
        .output(filter.outputs.iter().map(|output| (number(output, &channels, &mut known), BYTE)));
    let conversion = builder.finish()?;
    let program = select_block(&conversion, &Options::new())?;

    // A block may have fewer pixels than a trip of the loop.
    let mut code = Loop::default();
    code.loads = filter.channels;
    let loaded: Vec<Value> = (0..filter.channels).map(Value::Loaded).collect();
    for inputs in loaded.chunks(filter.channels * conversion.block_records() / PIXELS) {
        let outputs = walk(&mut code, &program, inputs);
        code.stores.extend(outputs);
    }
    Ok(code)
}

/// An expression that has a name is translated once.
fn number<'a>(
    expression: &Expression,
    channels: &[Number<'a>],
    known: &mut HashMap<*const Expression, Number<'a>>,
) -> Number<'a> {
    let (operator, sides) = match (expression, known.get(&std::ptr::from_ref(expression))) {
        (_, Some(&number)) => return number,
        (Expression::Channel(channel), _) => return channels[*channel],
        (Expression::Number(number), _) => return i64::from(*number).into(),
        (Expression::Binary(operator, left, right), _) => (operator, [left, right]),
    };
    let [left, right] = sides.map(|side| number(side, channels, known));
    let value = match operator {
        Operator::Add => (left + right).min(255),
        Operator::Subtract => (left - right).max(0),
        Operator::Average => (left + right) >> 1,
        Operator::Min => left.min(right),
        Operator::Max => left.max(right),
    };
    *known.entry(expression).or_insert(value)
}

/// All that a back end needs. It names no opcode.
fn walk(code: &mut Loop, program: &Program, inputs: &[Value]) -> Vec<Value> {
    let value = |operand: Operand, steps: &[Value]| match operand {
        Operand::Input(input) => inputs[input].clone(),
        Operand::Step(step) => steps[step].clone(),
        Operand::Scalar(number) => Value::Integer(number),
        Operand::Table(bytes) => Value::Bytes(bytes.into()),
    };
    let mut steps = Vec::new();
    for step in program.steps() {
        let arguments = step
            .operands()
            .map(|(kind, operand)| (kind.llvm(PIXELS), value(operand, &steps)))
            .collect();
        let (intrinsic, result_type) = (step.llvm_intrinsic(), step.result_type().llvm(PIXELS));
        steps.push(code.call(Call { intrinsic, result_type, arguments, hoisted: step.is_setup() }));
    }
    program.outputs().flatten().map(|output| value(output, &steps)).collect()
}
