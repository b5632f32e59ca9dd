//! The instructions of one trip, as tasks on places that have no registers yet.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use typed_index_collections::{TiVec, ti_vec};

use super::RegisterMap;
use super::invariants::{Invariants, remake};
use super::variables::Variables;
use crate::codegen::func::{Func, Statement, ValueId};
use crate::id::id;
use crate::machine::MOST_READS;
use crate::machine::packet::{Forward, Inst, Reg};
use crate::machine::{Action, Bank, Usage};

id! {
    /// A place in [`Body::tasks`].
    TaskId
}

id! {
    /// A place in [`Body::temporaries`].
    TemporaryId
}

pub type PerTask<T> = TiVec<TaskId, T>;
/// The packet of each task, counted from the first of its trip.
pub type Times = PerTask<i32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Invariant(ValueId),
    Variable(usize),
    /// A variable of which only the low bits count, which never change.
    LowBits(usize),
    Temporary(TemporaryId),
}

impl Place {
    pub fn temporary(self) -> Option<TemporaryId> {
        if let Place::Temporary(temporary) = self { Some(temporary) } else { None }
    }
}

#[derive(Clone)]
pub struct Task {
    pub action: Action,
    pub writes: ArrayVec<Place, 2>,
    pub reads: ArrayVec<Place, MOST_READS>,
    /// If it makes an invariant again: the task that it serves, and by how many packets it comes first.
    pub serves: Option<(TaskId, i32)>,
}

impl Task {
    /// What it takes, if it is forwarded where it is a load or a store.
    pub fn least_usage(&self) -> Usage {
        let is_access = self.action.access().is_some();
        Usage::of(self.action, if is_access { Forward::Tmp } else { Forward::No })
    }
}

/// A value that is made and used within a trip.
#[derive(Clone)]
pub struct Temporary {
    pub bank: Bank,
    pub maker: TaskId,
    /// Each with the number of its operand.
    pub readers: Vec<(TaskId, usize)>,
    /// Whether it lies in a pair.
    is_half: bool,
}

#[derive(Clone, Default)]
pub struct Body {
    /// In the order of the program, but that one which serves another comes after it.
    pub tasks: PerTask<Task>,
    pub temporaries: TiVec<TemporaryId, Temporary>,
    pub variable_banks: Vec<Bank>,
    pub is_compact: bool,
}

/// An operand, before it is known whether it must be made again.
#[derive(Clone, Copy)]
enum Source {
    At(Place),
    Invariant(ValueId),
}

struct Builder<'a> {
    body: Body,
    func: &'a Func,
    variables: &'a Variables<'a>,
    invariants: &'a Invariants,
    made: FxHashMap<ValueId, Place>,
}

impl Body {
    /// `None` if an invariant has no register and cannot be made again.
    pub fn new(func: &Func, variables: &Variables, invariants: &Invariants) -> Option<Body> {
        let body = Body {
            variable_banks: invariants.variable_banks.clone(),
            is_compact: func.is_compact,
            ..Body::default()
        };
        let made = variables
            .of
            .iter()
            .map(|(&value, &variable)| (value, Place::Variable(variable)))
            .collect();
        let mut builder = Builder { body, func, variables, invariants, made };
        variables.statements.iter().try_for_each(|statement| builder.statement(statement))?;
        for &(variable, value) in &variables.copies {
            let (action, source) = (Action::Copy(variables.banks[variable]), builder.source(value));
            builder.push(action, &[Place::Variable(variable)], &[source])?;
        }
        Some(builder.body)
    }

    /// Each register is a variable.
    pub fn allocated(insts: &[Inst], is_compact: bool) -> (Body, RegisterMap) {
        let mut variables = vec![Reg::STACK; Reg::COUNT];
        let mut place = |&reg: &Reg| {
            variables[reg.index()] = reg;
            Place::Variable(reg.index())
        };
        let task = |inst: &Inst| Task {
            action: inst.action,
            writes: inst.writes.iter().map(&mut place).collect(),
            reads: inst.reads.iter().map(&mut place).collect(),
            serves: None,
        };
        let tasks = insts.iter().map(task).collect();
        let body = Body {
            tasks,
            temporaries: TiVec::new(),
            is_compact,
            variable_banks: variables.iter().map(|reg| reg.bank()).collect(),
        };
        (body, RegisterMap { variables, ..RegisterMap::default() })
    }

    /// A temporary may live for so many intervals. The kernel must be unrolled as often.
    pub fn longest_life(&self) -> i32 {
        /// A longer loop gains under 5% by it, on the catalogue's tensors, and takes twice the code.
        const MOST_TASKS_UNROLLED: usize = 20;
        match self.tasks.len() {
            _ if !self.is_compact => i32::MAX,
            ..=MOST_TASKS_UNROLLED => 2,
            _ => 1,
        }
    }

    /// What a trip takes if every load and store is forwarded.
    pub fn least_usage(&self) -> Usage {
        self.tasks.iter().map(Task::least_usage).sum()
    }

    /// The most vector temporaries that are live at once, if the tasks run in order.
    pub fn most_live_vectors(&self) -> usize {
        let mut changes: PerTask<i32> = ti_vec![0; self.tasks.len()];
        let made = self.temporaries.iter().filter(|one| self.tasks[one.maker].serves.is_none());
        for one in made.filter(|one| one.bank == Bank::Vector) {
            changes[one.maker] += 1;
            changes[one.readers.last().map_or(one.maker, |read| read.0)] -= 1;
        }
        let totals = changes.into_iter().scan(0, |live, change| {
            *live += change;
            Some(*live)
        });
        totals.fold(0, i32::max) as usize
    }
}

impl Builder<'_> {
    fn source(&self, value: ValueId) -> Source {
        self.made.get(&value).map_or(Source::Invariant(value), |&place| Source::At(place))
    }

    fn sources(&self, statement: &Statement) -> ArrayVec<Source, MOST_READS> {
        let source = |(at, &value): (usize, &ValueId)| match self.variables.stand_in(statement, at)
        {
            Some(variable) => Source::At(Place::LowBits(variable)),
            None => self.source(value),
        };
        statement.reads.iter().enumerate().map(source).collect()
    }

    /// For the next task to make.
    fn temporary(&mut self, bank: Bank, is_half: bool) -> Place {
        let one =
            Temporary { bank, maker: self.body.tasks.next_key(), readers: Vec::new(), is_half };
        Place::Temporary(self.body.temporaries.push_and_get_key(one))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        let (action, mut sources) = (statement.action, self.sources(statement));
        let is_variable =
            statement.writes.first().is_some_and(|value| self.variables.of.contains_key(value));
        let read = action.tied_and_read();
        if read > 0 && !is_variable && !self.may_overwrite(statement) {
            let bank = self.func.value(statement.writes[0]).bank;
            let copies: ArrayVec<Place, 2> =
                (0..read).map(|_| self.temporary(bank, read == 2)).collect();
            self.push(
                if read == 2 { Action::CopyPair } else { Action::Copy(bank) },
                &copies,
                &sources[..read],
            )?;
            sources.iter_mut().zip(copies).for_each(|(source, copy)| *source = Source::At(copy));
        }
        if read < action.tied() {
            sources[1] = sources[0];
        }
        let is_half = statement.writes.len() == 2 && matches!(action, Action::Hvx { .. })
            || read > 0 && self.is_half(sources[0]);
        let mut writes = ArrayVec::<Place, 2>::new();
        for &value in &statement.writes {
            let place = self.made.get(&value).copied();
            writes.push(
                place.unwrap_or_else(|| self.temporary(self.func.value(value).bank, is_half)),
            );
        }
        self.made.extend(statement.writes.iter().copied().zip(writes.clone()));
        self.push(action, &writes, &sources).map(drop)
    }

    fn is_half(&self, source: Source) -> bool {
        matches!(source, Source::At(Place::Temporary(temporary)) if self.body.temporaries[temporary].is_half)
    }

    /// Whether its accumulator is a temporary that nothing else reads, in a register or a pair that suits.
    fn may_overwrite(&self, Statement { action, reads, .. }: &Statement) -> bool {
        let own = |at: usize| {
            self.made
                .get(&reads[at])?
                .temporary()
                .filter(|_| self.variables.readers(reads[at]).len() == 1)
        };
        match (action.tied_and_read(), action.tied(), own(0)) {
            (_, _, None) => false,
            (1, 1, _) => true,
            (1, _, Some(low)) => !self.body.temporaries[low].is_half,
            (_, _, Some(low)) => own(1).is_some_and(|high| {
                high.index() == low.index() + 1
                    && self.body.temporaries[high].maker == self.body.temporaries[low].maker
            }),
        }
    }

    /// Adds a task, and after it those that make its invariants again.
    fn push(&mut self, action: Action, writes: &[Place], sources: &[Source]) -> Option<TaskId> {
        let task = self.body.tasks.push_and_get_key(Task {
            action,
            writes: writes.iter().copied().collect(),
            reads: ArrayVec::new(),
            serves: None,
        });
        let mut tables = 0;
        for (at, &source) in sources.iter().enumerate() {
            let needs_low = action.has_a_low_control() && at + 1 == sources.len();
            let place = self.operand(source, (task, at), needs_low, &mut tables)?;
            if let Some(temporary) = place.temporary() {
                self.body.temporaries[temporary].readers.push((task, at));
            }
            self.body.tasks[task].reads.push(place);
        }
        Some(task)
    }

    /// `tables` counts those that are loaded for this `user`.
    fn operand(
        &mut self,
        source: Source,
        (user, at): (TaskId, usize),
        needs_low: bool,
        tables: &mut i32,
    ) -> Option<Place> {
        let (place, bank) = match source {
            Source::At(place @ Place::Temporary(_)) => return Some(place),
            Source::At(place @ (Place::Variable(variable) | Place::LowBits(variable))) => {
                (place, Some(self.body.variable_banks[variable]))
            }
            Source::Invariant(value) | Source::At(Place::Invariant(value)) => {
                (Place::Invariant(value), self.invariants.residents.get(&value).copied())
            }
        };
        let (action, sources, bank) = match (place, bank) {
            (_, Some(bank)) if !needs_low || bank == Bank::LowScalar => return Some(place),
            (Place::Invariant(value), None) => {
                let (statement, bank) = (remake(self.func, value)?, self.func.value(value).bank);
                (
                    statement.action,
                    self.sources(statement),
                    if bank == Bank::Scalar { Bank::LowScalar } else { bank },
                )
            }
            (Place::Variable(_), _) => return None,
            _ => (
                Action::Copy(Bank::Scalar),
                [Source::At(place)].into_iter().collect(),
                Bank::LowScalar,
            ),
        };
        let reader = self.body.tasks[user].action;
        let mut lead = reader.latency(at, bank, action) as i32;
        if action.loads_a_vector() {
            // A packet has one load, and only its first table can be `.tmp`.
            lead = if action.forwards_to(reader) { 0 } else { lead } + 2 * *tables;
            *tables += 1;
        }
        let made = self.temporary(bank, false);
        let task = self.push(action, &[made], &sources)?;
        self.body.tasks[task].serves = Some((user, lead));
        Some(made)
    }
}
