//! From a filter to a loop: split the channels that are used, compute on planes, and interleave.

use std::collections::{BTreeSet, HashMap};

use hvx_shuffle::{Error, Layout, Mask, Operand, Options, select};

use super::ir::{Call, Loop, VECTOR, Value};
use super::syntax::{Expression, Filter, Operator};

const PIXELS: usize = 128;

pub fn lower(filter: &Filter) -> Result<Loop, Error> {
    let mut code = Loop::default();
    code.loads = filter.channels;
    let mut used = BTreeSet::new();
    filter.outputs.iter().for_each(|output| channels(output, &mut used));

    let mut planes = HashMap::new();
    if !used.is_empty() {
        let lanes = used
            .iter()
            .flat_map(|channel| (0..PIXELS).map(move |pixel| pixel * filter.channels + channel));
        let loaded: Vec<Value> = (0..filter.channels).map(Value::Loaded).collect();
        planes.extend(used.iter().copied().zip(shuffle(&mut code, lanes, &loaded)?));
    }
    let results: Vec<Value> =
        filter.outputs.iter().map(|output| compute(&mut code, output, &planes)).collect();
    let lanes = (0..PIXELS)
        .flat_map(|pixel| (0..results.len()).map(move |channel| channel * PIXELS + pixel));
    code.stores = shuffle(&mut code, lanes, &results)?;
    Ok(code)
}

/// All that a compiler needs of hvx-shuffle. It names no opcode.
fn shuffle(
    code: &mut Loop,
    lanes: impl Iterator<Item = usize>,
    inputs: &[Value],
) -> Result<Vec<Value>, Error> {
    let program = select(&Mask::new(lanes, Layout::new().inputs(inputs.len()))?, &Options::new())?;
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
    Ok(program.outputs().flatten().map(|output| value(output, &steps)).collect())
}

fn channels(expression: &Expression, used: &mut BTreeSet<usize>) {
    match expression {
        Expression::Channel(channel) => used.extend([channel]),
        Expression::Number(_) => {}
        Expression::Binary(_, left, right) => {
            [left, right].into_iter().for_each(|side| channels(side, used))
        }
    }
}

fn compute(code: &mut Loop, expression: &Expression, planes: &HashMap<usize, Value>) -> Value {
    let (operator, left, right) = match expression {
        Expression::Channel(channel) => return planes[channel].clone(),
        Expression::Number(number) => return Value::Bytes(vec![*number; PIXELS]),
        Expression::Binary(operator, left, right) => (operator, left, right),
    };
    let name = match operator {
        Operator::Add => "vaddubsat",
        Operator::Subtract => "vsububsat",
        Operator::Average => "vavgub",
        Operator::Min => "vminub",
        Operator::Max => "vmaxub",
    };
    let arguments = [left, right].map(|side| (VECTOR.into(), compute(code, side, planes))).into();
    code.call(Call {
        intrinsic: format!("llvm.hexagon.V6.{name}.128B"),
        result_type: VECTOR.into(),
        arguments,
        hoisted: false,
    })
}
