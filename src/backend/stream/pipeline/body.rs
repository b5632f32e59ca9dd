//! The instructions of one block, as tasks on values that have no registers yet.

use arrayvec::ArrayVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Access;
use super::residents::{Constant, Residents};
use crate::backend::codegen::{Bank, base_and_offset};
use crate::id::id;
use crate::machine::packet::{Action, Area, Forward, Inst, Reg};
use crate::machine::{Class, Kind, Op, Usage};
use crate::selector::sequence::{Arg, Sequence};
use crate::shuffle::conversion::Conversion;

id! {
    /// A place in [`Body::values`].
    ValueId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Fixed(Reg),
    Value(ValueId),
    /// The value that the block before made.
    Carried(ValueId),
}

impl Place {
    /// The value, and how many blocks ago it was made.
    pub fn value(self) -> Option<(ValueId, i32)> {
        match self {
            Place::Fixed(_) => None,
            Place::Value(value) => Some((value, 0)),
            Place::Carried(value) => Some((value, 1)),
        }
    }
}

pub struct Task {
    pub action: Action,
    pub writes: ArrayVec<Place, 2>,
    pub reads: ArrayVec<Place, 5>,
    /// If it makes a constant again: the task that it serves, and by how many packets it comes first.
    pub serves: Option<(usize, i32)>,
}

impl Task {
    pub fn usage(&self, forward: Forward) -> Usage {
        Usage::of(&Inst { forward, ..Inst::new(self.action, &[], &[], true) })
    }

    /// Whether operand `at` is the accumulator.
    pub fn accumulates_on(&self, at: usize) -> bool {
        self.action.accumulates() && at < self.writes.len()
    }

    /// The packets by which a vector for operand `at` must come first, if it is not to stall.
    pub fn latency(&self, at: usize) -> i32 {
        let class = Inst::new(self.action, &[], &[], true).class();
        1 + i32::from(class.reads_early() && !self.accumulates_on(at))
    }
}

pub struct Value {
    pub bank: Bank,
    pub maker: usize,
    /// Tasks, each with the number of its operand.
    pub readers: Vec<(usize, usize)>,
}

#[derive(Default)]
pub struct Body {
    pub tasks: Vec<Task>,
    pub values: Vec<Value>,
    /// For each array, its loads or stores, in order. An input that is not read has none.
    pub accesses: Vec<Vec<usize>>,
    pub inputs: usize,
    /// If the output may be the input: how many vectors its loads are ahead of its stores.
    pub lead_in_place: Option<usize>,
}

/// An operand, before it is known whether a constant has a register.
#[derive(Clone, Copy)]
enum Source {
    Data(Place),
    Constant(Constant, Kind),
}

struct Builder<'a> {
    body: Body,
    sequence: &'a Sequence,
    residents: &'a Residents,
    access: Access,
    /// The array and the number in it of each input, and the value that is loaded for it.
    inputs: Vec<(usize, usize)>,
    loaded: Vec<Vec<ValueId>>,
    made: FxHashMap<Arg, ArrayVec<Source, 2>>,
}

impl Body {
    pub fn new(
        sequence: &Sequence,
        conversion: &Conversion,
        access: Access,
        residents: &Residents,
    ) -> Body {
        let (vectors, inputs) = (conversion.vectors(), conversion.input_sizes().len());
        let lead_in_place = (conversion.works_in_place() && conversion.reads(0))
            .then_some(usize::from(access == Access::Unaligned));
        let body = Body { inputs, lead_in_place, ..Body::default() };
        let mut builder = Builder {
            body,
            sequence,
            residents,
            access,
            inputs: Vec::new(),
            loaded: Vec::new(),
            made: FxHashMap::default(),
        };
        for (array, &count) in vectors[..inputs].iter().enumerate() {
            builder.load(array, if conversion.reads(array) { count } else { 0 });
            builder.inputs.extend((0..count).map(|at| (array, at)));
        }
        (sequence.setup_steps..sequence.steps.len()).for_each(|step| builder.step(step));
        let mut outputs = &sequence.outputs[..];
        for (array, &count) in vectors.iter().enumerate().skip(inputs) {
            builder.store(array, outputs.split_off(..count).unwrap_or_default());
        }
        builder.body
    }

    /// What a block takes if every load and store is forwarded.
    pub fn least_usage(&self) -> Usage {
        let usage = |task: &Task| {
            task.usage(if task.action.loads_a_vector() || task.action.stores_a_vector() {
                Forward::Tmp
            } else {
                Forward::No
            })
        };
        self.tasks.iter().map(usage).fold(Usage::default(), |sum, usage| sum + usage)
    }

    pub fn value(&self, value: ValueId) -> &Value {
        &self.values[value.index()]
    }
}

impl Builder<'_> {
    /// Adds a task with `results` new values, and before it those that make its constants again.
    fn push(
        &mut self,
        action: Action,
        bank: Bank,
        results: usize,
        sources: &[Source],
    ) -> (usize, ArrayVec<ValueId, 2>) {
        let task = self.body.tasks.len();
        let values: ArrayVec<ValueId, 2> =
            (0..results).map(|at| ValueId::new(self.body.values.len() + at)).collect();
        self.body.values.extend(values.iter().map(|_| Value {
            bank,
            maker: task,
            readers: Vec::new(),
        }));
        let writes = values.iter().copied().map(Place::Value).collect();
        self.body.tasks.push(Task { action, writes, reads: ArrayVec::new(), serves: None });
        // A packet has one load, which neither an accumulator nor a store may take as `.tmp`.
        let mut load_lead = 0;
        for (at, &source) in sources.iter().enumerate() {
            let place = match source {
                Source::Data(place) => place,
                Source::Constant(constant, kind) => {
                    if kind == Kind::Vector && (action.stores_a_vector() || action == Action::Copy)
                    {
                        load_lead = 1;
                    }
                    self.constant(constant, kind, task, &mut load_lead)
                }
            };
            place
                .value()
                .inspect(|(value, _)| self.body.values[value.index()].readers.push((task, at)));
            self.body.tasks[task].reads.push(place);
        }
        (task, values)
    }

    /// `load_lead` is by how many packets the next table is loaded before its `user`.
    fn constant(
        &mut self,
        constant: Constant,
        kind: Kind,
        user: usize,
        load_lead: &mut i32,
    ) -> Place {
        let resident = self.residents.registers.get(&constant).copied();
        if let Some(reg) =
            resident.filter(|reg| kind != Kind::LowScalar || matches!(reg, Reg::R(0..8)))
        {
            return Place::Fixed(reg);
        }
        let (action, bank, sources, lead) = match constant {
            Constant::Arg(Arg::Table(table)) => {
                let (base, offset) = base_and_offset(table);
                let lead = std::mem::replace(load_lead, *load_lead + 2);
                let base = Source::Constant(Constant::Tables(base), Kind::Scalar);
                (Action::Load { area: Area::Tables, offset }, Bank::Vector, vec![base], lead)
            }
            Constant::Arg(Arg::Step(step)) => {
                let (action, sources) = self.call(step);
                (action, Bank::Predicate, sources, 1)
            }
            Constant::Arg(Arg::Scalar(number)) => {
                (Action::Set(number), Bank::LowScalar, Vec::new(), 1)
            }
            Constant::Tables(base) => (Action::TableAddress(base), Bank::LowScalar, Vec::new(), 2),
            Constant::Pointer(_) | Constant::Arg(Arg::Input(_)) => {
                let pointer = resident.map(|reg| Source::Data(Place::Fixed(reg)));
                (Action::Add(0), Bank::LowScalar, pointer.into_iter().collect(), 1)
            }
        };
        let (task, values) = self.push(action, bank, 1, &sources);
        self.body.tasks[task].serves = Some((user, lead));
        Place::Value(values[0])
    }

    fn vector(&mut self, action: Action, sources: &[Source]) -> Source {
        Source::Data(Place::Value(self.push(action, Bank::Vector, 1, sources).1[0]))
    }

    fn load(&mut self, array: usize, count: usize) {
        let pointer = Place::Fixed(self.residents.pointer(array));
        let load = |_| {
            let (task, values) =
                self.push(Action::LoadNext, Bank::Vector, 1, &[Source::Data(pointer)]);
            self.body.tasks[task].writes.push(pointer);
            (task, values[0])
        };
        let (tasks, values) = (0..count).map(load).unzip();
        self.body.accesses.push(tasks);
        self.loaded.push(values);
    }

    /// An unaligned input is the end of the vector before and the start of the one that is loaded.
    fn input(&mut self, input: usize) -> Source {
        let (array, at) = self.inputs[input];
        let loaded =
            self.loaded[array].iter().map(|&value| Source::Data(Place::Value(value))).collect_vec();
        match self.access {
            Access::Aligned => loaded[at],
            Access::Unaligned => {
                self.joined(Action::Hvx { op: Op::Align, immediate: None }, array, &loaded, at)
            }
        }
    }

    /// A valign or a vlalign of vector `at` of an array and the one before it.
    fn joined(&mut self, action: Action, array: usize, vectors: &[Source], at: usize) -> Source {
        let before = match (at, vectors[(at + vectors.len() - 1) % vectors.len()]) {
            (0, Source::Data(Place::Value(value))) => Source::Data(Place::Carried(value)),
            (_, before) => before,
        };
        self.vector(
            action,
            &[vectors[at], before, Source::Constant(Constant::Pointer(array), Kind::LowScalar)],
        )
    }

    fn store(&mut self, array: usize, outputs: &[Option<Arg>]) {
        let pointer = Place::Fixed(self.residents.pointer(array));
        let anything = Source::Data(Place::Fixed(Reg::V(31)));
        let vectors = outputs
            .iter()
            .map(|output| output.map_or(anything, |arg| self.sources(arg, Kind::Vector)[0]))
            .collect_vec();
        let store = |at: usize| {
            let vector = match self.access {
                Access::Aligned => vectors[at],
                Access::Unaligned => self.joined(
                    Action::Hvx { op: Op::LeftAlign, immediate: None },
                    array,
                    &vectors,
                    at,
                ),
            };
            let (task, _) =
                self.push(Action::StoreNext, Bank::Vector, 0, &[Source::Data(pointer), vector]);
            self.body.tasks[task].writes.push(pointer);
            task
        };
        let tasks = (0..vectors.len()).map(store).collect();
        self.body.accesses.push(tasks);
    }

    /// Two for a pair.
    fn sources(&mut self, arg: Arg, kind: Kind) -> ArrayVec<Source, 2> {
        match (self.made.get(&arg), arg) {
            (Some(made), _) => made.clone(),
            (None, Arg::Input(input)) => {
                let vector = [self.input(input)].into_iter().collect();
                self.made.entry(arg).or_insert(vector).clone()
            }
            _ => [Source::Constant(Constant::Arg(arg), kind)].into_iter().collect(),
        }
    }

    fn call(&mut self, step: usize) -> (Action, Vec<Source>) {
        let step = &self.sequence.steps[step];
        let (mut sources, mut immediate) = (Vec::new(), None);
        for (&arg, &kind) in step.args.iter().zip(step.op.spec().operands) {
            match (arg, kind) {
                (Arg::Scalar(value), Kind::Immediate) => immediate = Some(value),
                _ => sources.extend(self.sources(arg, kind)),
            }
        }
        (Action::Hvx { op: step.op, immediate }, sources)
    }

    fn step(&mut self, index: usize) {
        let ((action, mut sources), step) = (self.call(index), &self.sequence.steps[index]);
        let count = 1 + usize::from(step.op.spec().result == Kind::Pair);
        let as_sources = |values: &[ValueId]| {
            values.iter().map(|&value| Source::Data(Place::Value(value))).collect_vec()
        };
        let results = if step.op.class() == Class::Free {
            vec![sources[usize::from(step.op == Op::High)]]
        } else {
            if action.accumulates() && !self.may_overwrite(step.args[0]) {
                let copy = if count == 2 { Action::CopyPair } else { Action::Copy };
                let copies = self.push(copy, Bank::Vector, count, &sources[..count]).1;
                sources.splice(..count, as_sources(&copies));
            }
            as_sources(&self.push(action, Bank::Vector, count, &sources).1)
        };
        self.made.insert(Arg::Step(index), results.into_iter().collect());
    }

    /// Whether only one step reads `arg`.
    fn may_overwrite(&self, arg: Arg) -> bool {
        let Sequence { steps, outputs, .. } = self.sequence;
        let readers = |arg: Arg| steps.iter().filter(move |step| step.args.contains(&arg));
        let reads = steps.iter().flat_map(|step| &step.args).chain(outputs.iter().flatten());
        let is_only_half = match arg {
            Arg::Step(step) if steps[step].op.class() == Class::Free => {
                readers(steps[step].args[0]).all(|reader| reader.op.class() == Class::Free)
            }
            _ => true,
        };
        !self.sequence.is_constant(arg)
            && is_only_half
            && reads.filter(|&&read| read == arg).count() == 1
    }
}
