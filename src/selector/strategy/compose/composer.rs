//! The recursion: a few wanted vectors, and how many instructions are left for them.

use arrayvec::ArrayVec;

use crate::effort::Fuel;
use crate::machine::{Machine, Op, OpSet};
use crate::selector::matching::{self, Holder};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{self, Vector};

/// Each peel trades a want for two, and there are at most three of either to begin with.
const MAX_WANTS: usize = 8;

pub type Wants<'a> = ArrayVec<&'a Vector, MAX_WANTS>;

/// A value for each want, and what is left of the allowance.
pub type Found = (ArrayVec<OpRef, MAX_WANTS>, Allowance);

#[derive(Clone, Copy)]
pub struct Allowance {
    pub ops: u8,
    pub permutes: u8,
    pub shifts: u8,
    /// How often wants may still share an instruction.
    pub reuses: u8,
    /// No funnel or pair shuffle may split an element of so many bytes.
    pub element: u8,
}

impl Allowance {
    /// After `op`, which it must allow.
    pub fn after(self, op: Op) -> Allowance {
        let (permutes, shifts) = (
            self.permutes - u8::from(op.class().permutes()),
            self.shifts - u8::from(op.class().shifts()),
        );
        Allowance { ops: self.ops - 1, permutes, shifts, ..self }
    }

    pub fn after_reuse(self) -> Allowance {
        Allowance { reuses: self.reuses.saturating_sub(1), ..self }
    }
}

pub struct Composer<'a> {
    pub stack: ResultStack,
    pub len: usize,
    /// What each source of the wants is. Peeling off the front replaces one.
    pub sources: ArrayVec<OpRef, { super::MAX_SOURCES }>,
    /// The machine's instructions, by whether the permute unit and the shifter may be used.
    allowed: [[OpSet; 2]; 2],
    fuel: &'a mut Fuel,
    /// This search takes every `shard.1`th of the first choices, from number `shard.0`.
    shard: (usize, usize),
    first_choices: usize,
    depth: u8,
}

impl<'a> Composer<'a> {
    pub fn new(
        machine: Machine,
        inputs: &[OpRef],
        fuel: &'a mut Fuel,
        shard: (usize, usize),
        depth: u8,
    ) -> Self {
        let permutes: OpSet = Op::ALL.iter().copied().filter(|op| op.class().permutes()).collect();
        let shifts: OpSet = Op::ALL.iter().copied().filter(|op| op.class().shifts()).collect();
        let without = |ops: OpSet, unit: OpSet| [ops.without(unit), ops];
        Composer {
            stack: ResultStack::new(machine),
            len: machine.len,
            sources: inputs.iter().copied().collect(),
            allowed: without(machine.ops, permutes).map(|ops| without(ops, shifts)),
            fuel,
            shard,
            first_choices: 0,
            depth,
        }
    }

    pub fn allowed(&self, allowance: Allowance) -> OpSet {
        self.allowed[usize::from(allowance.permutes > 0)][usize::from(allowance.shifts > 0)]
    }

    /// `None` once the budget is spent.
    pub fn spend(&mut self, steps: u32) -> Option<()> {
        self.fuel.spend(steps)
    }

    /// Whether this search is to follow the choice in hand, made with `allowance` left; `None` once
    /// the budget is spent.
    pub fn follows(&mut self, allowance: Allowance) -> Option<bool> {
        if allowance.ops == self.depth {
            self.first_choices += 1;
            if self.first_choices % self.shard.1 != self.shard.0 {
                return Some(false);
            }
        }
        self.spend(1).map(|()| true)
    }

    pub fn solve(&mut self, wants: &[&Vector], allowance: Allowance) -> Option<Found> {
        let plain: ArrayVec<Option<Holder>, MAX_WANTS> =
            wants.iter().map(|want| matching::plain(want, self.len)).collect();
        let open: Wants = wants
            .iter()
            .zip(&plain)
            .filter(|(_, plain)| plain.is_none())
            .map(|(want, _)| *want)
            .collect();
        let (values, left) = match open[..] {
            [] => (ArrayVec::new(), allowance),
            _ if allowance.ops == 0 => return None,
            [want] => self.one(want, allowance)?,
            _ => self.several(&open, allowance)?,
        };
        let mut values = values.into_iter();
        let value = |(plain, want): (&Option<Holder>, &&Vector)| match plain {
            Some(holder) => Some(holder.resolve(&mut self.stack, &self.sources, || **want)),
            None => values.next(),
        };
        Some((plain.iter().zip(wants).filter_map(value).collect(), left))
    }

    fn one(&mut self, want: &Vector, allowance: Allowance) -> Option<Found> {
        if let Some(found) = matching::one_op(want, self.len, self.allowed(allowance)) {
            let [value, _] = found.push(&mut self.stack, &self.sources, &[want]);
            return Some(([value].into_iter().collect(), allowance.after(found.op())));
        }
        (allowance.ops > 1).then_some(())?;
        self.peel_back(&[want], &[], allowance).or_else(|| {
            let (value, left) = self.peel_front(want, allowance)?;
            Some(([value].into_iter().collect(), left))
        })
    }

    fn several(&mut self, wants: &[&Vector], allowance: Allowance) -> Option<Found> {
        self.spend(1)?;
        if let Some(found) = self.apart(wants, allowance) {
            return Some(found);
        }
        // With one instruction left, sharing it is the only way, and quick to test.
        if allowance.reuses == 0 && allowance.ops > 1 {
            return None;
        }
        let pairs = (0..wants.len()).flat_map(|a| (0..a).map(move |b| [b, a]));
        for [a, b] in pairs {
            let others: Wants = wants
                .iter()
                .enumerate()
                .filter(|&(at, _)| at != a && at != b)
                .map(|(_, want)| *want)
                .collect();
            if let Some((mut values, left)) =
                self.together([wants[a], wants[b]], &others, allowance.after_reuse())
            {
                let (first, second) = (values.remove(0), values.remove(0));
                values.insert(a, first);
                values.insert(b, second);
                return Some((values, left));
            }
        }
        // One want may be made from another.
        (0..wants.len()).filter(|_| allowance.ops > 1).find_map(|last| {
            let mut others: Wants = wants.iter().copied().collect();
            let want = others.remove(last);
            let (mut values, left) = self.peel_back(&[want], &others, allowance.after_reuse())?;
            values[..=last].rotate_left(1);
            Some((values, left))
        })
    }

    /// The first want with as few instructions as it needs, then the others with the rest.
    fn apart(&mut self, wants: &[&Vector], allowance: Allowance) -> Option<Found> {
        let (mut values, left) = (1..allowance.ops).find_map(|ops| {
            let (values, left) = self.one(wants[0], Allowance { ops, ..allowance })?;
            Some((values, Allowance { ops: allowance.ops - ops + left.ops, ..left }))
        })?;
        let (rest, left) = self.solve(&wants[1..], left)?;
        values.extend(rest);
        Some((values, left))
    }

    /// Two wants as one vector, or as the halves of a pair; and the others.
    fn together(
        &mut self,
        pair: [&Vector; 2],
        others: &[&Vector],
        allowance: Allowance,
    ) -> Option<Found> {
        if let Some(both) = bytes::merged(pair[0], pair[1]) {
            let wants: Wants = [&both].into_iter().chain(others.iter().copied()).collect();
            if let Some((mut values, left)) = self.solve(&wants, allowance) {
                values.insert(0, values[0]);
                return Some((values, left));
            }
        }
        let allowed = self.allowed(allowance);
        if let Some(found) = matching::one_pair_op(pair, self.len, allowed)
            && let Some((rest, left)) = self.solve(others, allowance.after(found.op()))
        {
            let halves = found.push(&mut self.stack, &self.sources, &pair);
            return Some((halves.into_iter().chain(rest).collect(), left));
        }
        (allowance.ops > 1).then(|| self.peel_back(&pair, others, allowance))?
    }
}
