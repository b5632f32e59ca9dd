//! A function without loops, for one block: in registers, in memory, or with a vector to a row.

use arrayvec::ArrayVec;

use super::block::{self, Ports};
use crate::codegen::func::{Builder, Func, Role, ValueId};
use crate::machine::{Access, Action, Area, Bank, Convention, Guard, Scalar, base_and_offset};
use crate::sequence::Sequence;
use crate::shuffle::job::ParameterKind;

/// Those of a kernel that works on memory.
pub fn kernel_parameters(
    convention: Convention,
) -> impl Iterator<Item = (&'static str, ParameterKind)> {
    use ParameterKind::{Input, Output, Stride};
    let all = [("in", Input), ("in_stride", Stride), ("out", Output), ("out_stride", Stride)];
    all.into_iter().filter(move |&(_, kind)| kind != Stride || convention == Convention::Strided)
}

pub fn kernel(sequence: &Sequence, convention: Convention) -> Func {
    let mut builder = Builder::new(sequence.len);
    builder.func.keeps_parameters = true;
    if convention == Convention::Registers {
        builder.func.vector_arguments =
            (0..sequence.inputs).map(|_| builder.fresh(Bank::Vector, Role::Data)).collect();
        let mut results = Results(Vec::new());
        block::perform(&mut builder, sequence, &mut results);
        return builder.finish(results.0);
    }
    let values: ArrayVec<ValueId, 4> =
        kernel_parameters(convention).map(|(name, kind)| builder.parameter(name, kind)).collect();
    let sides = values.split_at(values.len() / 2);
    let mut rows =
        [sides.0, sides.1].map(|side| Rows { pointer: side[0], stride: side.get(1).copied() });
    block::perform(&mut builder, sequence, &mut rows);
    builder.finish(Vec::new())
}

struct Results(Vec<ValueId>);

impl Ports for Results {
    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        builder.func.vector_arguments[number]
    }

    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>) {
        if let Some(vector) = vector {
            builder.func.result_registers.push(number);
            self.0.push(vector);
        }
    }
}

/// Aligned vectors, which lie end to end unless there is a stride.
struct Rows {
    pointer: ValueId,
    stride: Option<ValueId>,
}

impl Rows {
    fn address(&self, builder: &mut Builder, row: usize, area: Area) -> (ValueId, Access) {
        let (base, offset) = match self.stride {
            Some(stride) => {
                (builder.scalar(Scalar::PlusTimes(row as u32), &[self.pointer, stride]), 0)
            }
            None => {
                let (base, offset) = base_and_offset(row);
                (builder.plus(self.pointer, (base * builder.func.len) as u32), offset)
            }
        };
        (base, Access::aligned(area, offset))
    }
}

/// The input, and the output.
impl Ports for [Rows; 2] {
    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        let (base, access) = self[0].address(builder, number, Area::Input);
        builder.remakeable(Bank::Vector, Role::Data, Action::Load(access), &[base])
    }

    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>) {
        if let Some(vector) = vector {
            let (base, access) = self[1].address(builder, number, Area::Output);
            builder.emit(Action::Store(access, Guard::Always), &[], &[base, vector]);
        }
    }
}
