//! Spells a sequence as machine instructions on virtual registers. Loads, scalars and set-up come
//! just before their first use, and each output is stored as soon as it exists.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use crate::id::id;
use crate::machine::packet::{Action, Area};
use crate::machine::{Class, Convention, Kind, Op, Scalar};
use crate::selector::sequence::{Arg, Sequence};

id! {
    /// A virtual register: a place in [`Code::values`].
    VirtualId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Vector,
    Predicate,
    Scalar,
    /// r0 to r7.
    LowScalar,
    Condition,
}

pub struct Virtual {
    pub bank: Bank,
    pub on_data: bool,
    /// The instruction that can make it again, which is cheaper than a spill.
    pub remake: Option<usize>,
    /// Whether it is to become the low half of an accumulator.
    pub starts_pair: bool,
}

#[derive(Clone)]
pub struct VirtualInst {
    pub action: Action,
    pub writes: ArrayVec<VirtualId, 2>,
    pub reads: ArrayVec<VirtualId, 5>,
}

#[derive(Default)]
pub struct Code {
    pub values: Vec<Virtual>,
    pub insts: Vec<VirtualInst>,
    /// The values that are in the convention's scalar arguments on entry.
    pub scalar_arguments: Vec<VirtualId>,
    /// In the register convention: `(register, value)` on entry, and on return.
    pub arguments: Vec<(usize, VirtualId)>,
    pub results: Vec<(usize, VirtualId)>,
}

pub struct Lowering<'a> {
    sequence: &'a Sequence,
    pub code: Code,
    values: FxHashMap<Arg, ArrayVec<VirtualId, 2>>,
    bases: FxHashMap<(Area, usize), VirtualId>,
    strides: FxHashMap<Area, VirtualId>,
}

pub fn lower(sequence: &Sequence, convention: Convention) -> Code {
    let mut lowering = Lowering::new(sequence);
    if convention == Convention::Strided {
        for area in [Area::Input, Area::Output] {
            let stride = lowering.scalar_argument();
            lowering.strides.insert(area, stride);
        }
    }
    if convention == Convention::Registers {
        for input in 0..sequence.inputs {
            let value = lowering.fresh(Bank::Vector, true, None);
            lowering.define_input(input, value);
            lowering.code.arguments.push((input, value));
        }
    }
    let body = sequence.setup_steps..sequence.steps.len();
    let mut outputs: Vec<(usize, usize, Arg)> = Vec::new();
    for (output, arg) in sequence.outputs.iter().enumerate() {
        match *arg {
            Some(arg @ Arg::Step(step)) if body.contains(&step) => {
                outputs.push((step + 1, output, arg))
            }
            Some(arg) => outputs.push((0, output, arg)),
            None => {}
        }
    }
    outputs.sort_by_key(|&(after, output, _)| (after, output));
    let mut outputs = outputs.into_iter().peekable();
    for next in body.start..=body.end {
        while let Some((_, output, arg)) = outputs.next_if(|output| output.0 <= next) {
            let value = lowering.value(arg)[0];
            if convention == Convention::Registers {
                lowering.code.results.push((output, value));
            } else {
                let (base, offset) = lowering.address(Area::Output, output);
                lowering.emit(Action::Store { area: Area::Output, offset }, &[], &[base, value]);
            }
        }
        if next < body.end {
            lowering.value(Arg::Step(next));
        }
    }
    lowering.code
}

/// Splits a vector's number into a multiple of 16 and the offset that a load or store can add.
pub fn base_and_offset(index: usize) -> (usize, i32) {
    let base = (index + 8) & !15;
    (base, index as i32 - base as i32)
}

impl<'a> Lowering<'a> {
    pub fn new(sequence: &'a Sequence) -> Self {
        let (code, values, bases, strides) = Default::default();
        let mut lowering = Lowering { sequence, code, values, bases, strides };
        for area in [Area::Input, Area::Output] {
            let pointer = lowering.scalar_argument();
            lowering.bases.insert((area, 0), pointer);
        }
        lowering
    }

    fn scalar_argument(&mut self) -> VirtualId {
        let value = self.fresh(Bank::Scalar, false, None);
        self.code.scalar_arguments.push(value);
        value
    }

    /// An input that is not defined by its first use is loaded as a kernel's is.
    pub fn define_input(&mut self, input: usize, value: VirtualId) {
        self.values.insert(Arg::Input(input), [value].into_iter().collect());
    }

    pub fn has_value(&self, arg: Arg) -> bool {
        self.values.contains_key(&arg)
    }

    pub fn fresh(&mut self, bank: Bank, on_data: bool, remake: Option<usize>) -> VirtualId {
        self.code.values.push(Virtual { bank, on_data, remake, starts_pair: false });
        VirtualId::new(self.code.values.len() - 1)
    }

    pub fn emit(&mut self, action: Action, writes: &[VirtualId], reads: &[VirtualId]) {
        let (writes, reads) = (writes.iter().copied().collect(), reads.iter().copied().collect());
        self.code.insts.push(VirtualInst { action, writes, reads });
    }

    /// Emits an instruction whose one result can be made again at any time.
    pub fn remakeable(
        &mut self,
        bank: Bank,
        on_data: bool,
        action: Action,
        reads: &[VirtualId],
    ) -> VirtualId {
        let value = self.fresh(bank, on_data, Some(self.code.insts.len()));
        self.emit(action, &[value], reads);
        value
    }

    fn address(&mut self, area: Area, index: usize) -> (VirtualId, i32) {
        let stride = self.strides.get(&area).copied();
        let (base, offset) = if stride.is_some() { (index, 0) } else { base_and_offset(index) };
        if let Some(&value) = self.bases.get(&(area, base)) {
            return (value, offset);
        }
        let (action, reads) = match stride {
            _ if area == Area::Tables => (Action::TableAddress(base), vec![]),
            None => (Action::Add((base * self.sequence.len) as i32), vec![self.bases[&(area, 0)]]),
            Some(stride) => {
                let row = if base == 1 { Scalar::Sum } else { Scalar::PlusTimes(base as u32) };
                (Action::Scalar(row), vec![self.bases[&(area, 0)], stride])
            }
        };
        let value = self.remakeable(Bank::Scalar, false, action, &reads);
        self.bases.insert((area, base), value);
        (value, offset)
    }

    fn load(&mut self, area: Area, index: usize) -> VirtualId {
        let (base, offset) = self.address(area, index);
        self.remakeable(Bank::Vector, area == Area::Input, Action::Load { area, offset }, &[base])
    }

    /// The virtual registers of `arg`, two for a pair; its instructions are emitted on first use.
    pub fn value(&mut self, arg: Arg) -> ArrayVec<VirtualId, 2> {
        if let Some(known) = self.values.get(&arg) {
            return known.clone();
        }
        let mut ids = ArrayVec::new();
        match arg {
            Arg::Input(input) => ids.push(self.load(Area::Input, input)),
            Arg::Table(table) => ids.push(self.load(Area::Tables, table)),
            Arg::Scalar(value) => {
                ids.push(self.remakeable(Bank::Scalar, false, Action::Set(value), &[]))
            }
            Arg::Step(step) => ids = self.step(step),
        }
        self.values.insert(arg, ids.clone());
        ids
    }

    fn step(&mut self, index: usize) -> ArrayVec<VirtualId, 2> {
        let step = &self.sequence.steps[index];
        let (op, spec) = (step.op, step.op.spec());
        if op == Op::Pair {
            let [high, low] = [0, 1].map(|at| self.value(step.args[at])[0]);
            self.code.values[low.index()].starts_pair = true;
            return [low, high].into();
        }
        if spec.class == Class::Free {
            return [self.value(step.args[0])[usize::from(op == Op::High)]].into_iter().collect();
        }
        let (mut reads, mut immediate) = (ArrayVec::<VirtualId, 5>::new(), None);
        for (&arg, &kind) in step.args.iter().zip(spec.operands) {
            match (arg, kind) {
                (Arg::Scalar(value), Kind::Immediate) => immediate = Some(value),
                _ => reads.extend(self.value(arg)),
            }
            if let (Kind::LowScalar, Some(&scalar)) = (kind, reads.last()) {
                self.code.values[scalar.index()].bank = Bank::LowScalar;
            }
        }
        let action = Action::Hvx { op, immediate };
        if index < self.sequence.setup_steps {
            let bank = if spec.result == Kind::Predicate { Bank::Predicate } else { Bank::Vector };
            return [self.remakeable(bank, false, action, &reads)].into_iter().collect();
        }
        let count = 1 + usize::from(spec.result == Kind::Pair);
        let writes: ArrayVec<VirtualId, 2> =
            (0..count).map(|_| self.fresh(Bank::Vector, true, None)).collect();
        self.emit(action, &writes, &reads);
        writes
    }
}
