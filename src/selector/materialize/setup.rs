//! Gives each constant its cheapest form, and shares constants that agree where they matter.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Arg, Call};
use crate::machine::{Machine, Op};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{Predicate, Table};

/// Which forms of constants to prefer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forms {
    /// vsplat and vsetq, where they can give the constant: no memory is read.
    Computed,
    /// Tables for vectors: a load can share a packet with its user, and a vsplat cannot.
    Loaded,
    /// As `Computed`, for a loop. Predicates that cannot all stay in registers come from tables, since a
    /// vsetq would take the permute unit on every trip.
    Remade,
}

/// The set-up steps and tables of a sequence.
pub struct Setup {
    machine: Machine,
    forms: Forms,
    pub steps: IndexSet<Call, FxBuildHasher>,
    pub tables: Vec<Table>,
    pub args: FxHashMap<OpRef, Arg>,
    /// The table that takes the next predicate, and the bit that it gets.
    next_predicate: Option<(usize, u32)>,
}

impl Setup {
    /// Set-up for `constants`, which are in order of first use.
    pub fn new(stack: &ResultStack, constants: &[OpRef], forms: Forms) -> Setup {
        let (steps, tables, args) = Default::default();
        let mut setup =
            Setup { machine: stack.machine, forms, steps, tables, args, next_predicate: None };
        let (mut tables, mut predicates) = (Vec::new(), Vec::new());
        for &constant in constants {
            match constant {
                OpRef::Zero => {
                    let zeros = Table::from_fn(stack.machine.len, |_| Some(0));
                    let zeros = setup.vector(zeros);
                    setup.args.insert(constant, zeros);
                }
                OpRef::Table(table) | OpRef::Fill(table) => {
                    // Sharing must not cost a splat its form.
                    let merged = |a: &Table, b: &Table| {
                        let splats = |table: &Table| table.repeating(4).is_some();
                        a.merged(b).filter(|both| splats(both) || !splats(a) || !splats(b))
                    };
                    share(&mut tables, constant, *stack.table_of(table), merged);
                }
                OpRef::Predicate(predicate) => {
                    let predicate = stack.predicate_of(predicate);
                    share(&mut predicates, constant, predicate, Predicate::merged);
                }
                _ => {}
            }
        }
        for (table, users) in tables {
            let arg = setup.vector(table);
            setup.args.extend(users.into_iter().map(|user| (user, arg)));
        }
        let needs_table = |predicate: &Predicate| {
            predicate.prefix().is_none() && predicate.as_table(1).repeating(4).is_none()
        };
        let are_remade = forms == Forms::Remade
            && stack.machine.has(Op::ToPredicate)
            && predicates.len() > stack.machine.predicate_registers;
        let table_anyway = predicates.iter().any(|(predicate, _)| needs_table(predicate));
        for (predicate, users) in predicates {
            let computed = (!are_remade).then(|| setup.computed(predicate, table_anyway)).flatten();
            let arg = computed.unwrap_or_else(|| setup.packed(predicate));
            setup.args.extend(users.into_iter().map(|user| (user, arg)));
        }
        setup
    }

    fn step(&mut self, op: Op, args: &[Arg]) -> Arg {
        Arg::Step(self.steps.insert_full(Call { op, args: args.iter().copied().collect() }).0)
    }

    fn vector(&mut self, table: Table) -> Arg {
        let word = table.repeating(4);
        if word == Some(0) && self.machine.has(Op::Zero) {
            return self.step(Op::Zero, &[]);
        }
        match word.filter(|_| self.forms != Forms::Loaded && self.machine.has(Op::SplatW)) {
            // A halfword is a short immediate; a word may need an extender.
            Some(word) => match table.repeating(2).filter(|_| self.machine.has(Op::SplatH)) {
                Some(half) => self.step(Op::SplatH, &[Arg::Scalar(i32::from(half as i16))]),
                None => self.step(Op::SplatW, &[Arg::Scalar(word)]),
            },
            None => {
                self.tables.push(table);
                Arg::Table(self.tables.len() - 1)
            }
        }
    }

    /// A predicate that needs no table.
    fn computed(&mut self, predicate: Predicate, table_anyway: bool) -> Option<Arg> {
        if let Some(count) = predicate.prefix().filter(|_| self.machine.has(Op::Prefix)) {
            return Some(self.step(Op::Prefix, &[Arg::Scalar(count as i32)]));
        }
        let splats = !table_anyway && self.forms != Forms::Loaded && self.machine.has(Op::SplatW);
        let word = predicate.as_table(1).repeating(4).filter(|_| splats)?;
        let pattern = self.step(Op::SplatW, &[Arg::Scalar(word)]);
        Some(self.step(Op::ToPredicate, &[pattern, Arg::Scalar(word)]))
    }

    /// Eight predicates to a table, one in each bit of its bytes.
    fn packed(&mut self, predicate: Predicate) -> Arg {
        let (table, bit) = self.next_predicate.unwrap_or((self.tables.len(), 0));
        if bit == 0 {
            self.tables.push(Table::FREE);
        }
        self.next_predicate = (bit < 7).then_some((table, bit + 1));
        for lane in predicate.on.iter() {
            self.tables[table].bits[lane] |= 1 << bit;
        }
        self.step(Op::ToPredicate, &[Arg::Table(table), Arg::Scalar(0x0101_0101 << bit)])
    }
}

/// Merges `constant` into a recent one of `shared`, or appends it. Looking further back would take
/// quadratic time and keep registers busy for longer.
fn share<T>(
    shared: &mut Vec<(T, Vec<OpRef>)>,
    user: OpRef,
    constant: T,
    merged: impl Fn(&T, &T) -> Option<T>,
) {
    const RECENT: usize = 16;
    for (earlier, users) in shared.iter_mut().rev().take(RECENT) {
        if let Some(both) = merged(earlier, &constant) {
            *earlier = both;
            return users.push(user);
        }
    }
    shared.push((constant, vec![user]));
}
