//! Sequences that end in a delta pass. A pass cannot be peeled off the back, since its operand could
//! be almost anything; so instructions are peeled off the front until one pass does the rest.

use itertools::Itertools;

use super::composer::{Allowance, Composer};
use crate::effort::Fuel;
use crate::machine::Op;
use crate::selector::matching::Moves;
use crate::selector::matching::gather::{self, Gathering};
use crate::selector::matching::passes::{self, Routable};
use crate::selector::route::delta;
use crate::selector::stack::OpRef;
use crate::shuffle::bytes::{self, Byte, LaneSet, Vector};

impl Composer<'_> {
    pub fn peel_front(
        &mut self,
        want: &Vector,
        allowance: Allowance,
    ) -> Option<(OpRef, Allowance)> {
        // Fills are as cheap to add at the back.
        (!bytes::has(want, Byte::is_fill)).then_some(())?;
        let (sources, zeros) =
            (bytes::sources_read(want), bytes::lanes_where(want, |byte| byte == Byte::ZERO));
        let has_zeros = !zeros.is_empty();
        let mut allowed =
            self.allowed(allowance.permutes.checked_sub(1).map(|_| allowance.after(Op::Delta))?);
        // A pass can copy zeros, if the one instruction before it makes some. Any others are as
        // cheap to add at the back.
        if has_zeros {
            allowed = allowed.intersection(Moves::of(self.len).making_zeros);
            (sources.len() == 1).then_some(())?;
        }
        if let [source] = sources[..]
            && allowance.permutes > 1
            && !has_zeros
            && let Some(found) = self.two_passes(want, source, allowance)
        {
            return Some(found);
        }
        // Each instruction but the pass removes at most one source.
        let spare = usize::from(allowance.ops).checked_sub(sources.len())?;
        let needed = sources.iter().map(|&source| bytes::lanes_read(want, source)).collect_vec();
        let joins = (0..sources.len())
            .array_combinations()
            .filter(|&[a, b]| needed[a].count() + needed[b].count() <= self.len);
        let alone = (0..sources.len()).map(|at| [at; 2]).filter(|_| {
            spare > 0 && (allowance.reuses > 0 || allowance.permutes == 1 || has_zeros)
        });
        let len = self.len;
        for [a, b] in joins.chain(alone).collect_vec() {
            self.spend(10)?;
            for gathering in
                gather::gatherings([sources[a], sources[b]], [needed[a], needed[b]], len, allowed)
            {
                let done = sources.iter().all(|source| gathering.sources.contains(source));
                if self.follows(allowance)?
                    && let Some(found) = self.after(&gathering, want, zeros, done, allowance)
                {
                    return Some(found);
                }
                self.spend(1)?;
            }
        }
        None
    }

    /// `done` says that the gathering leaves one source.
    fn after(
        &mut self,
        gathering: &Gathering,
        want: &Vector,
        zeros: LaneSet,
        done: bool,
        allowance: Allowance,
    ) -> Option<(OpRef, Allowance)> {
        let left = allowance.after(gathering.instruction.op());
        let completed = |(direction, control): passes::Pass| match zeros.is_empty() {
            true => Some((direction, control)),
            false => Some((
                direction,
                delta::with_zeros(control, direction, self.len, gathering.zeros(), zeros)?,
            )),
        };
        if done
            && let Some(pass) =
                passes::carrying(&gathering.origins(want), self.allowed(left)).find_map(completed)
        {
            let gathered = gathering.push(&mut self.stack, &self.sources);
            return Some((passes::push(&mut self.stack, gathered, &[pass]), left.after(Op::Delta)));
        }
        (left.ops > 1 && zeros.is_empty()).then_some(())?;
        let gathered = gathering.push(&mut self.stack, &self.sources);
        let replaced = std::mem::replace(&mut self.sources[gathering.sources[0]], gathered);
        let found = self.peel_front(&gathering.rewrite(want), left.after_reuse());
        self.sources[gathering.sources[0]] = replaced;
        found
    }

    fn two_passes(
        &mut self,
        want: &Vector,
        source: usize,
        allowance: Allowance,
    ) -> Option<(OpRef, Allowance)> {
        self.spend(40)?;
        let allowed = self.allowed(allowance);
        (allowed.contains(Op::Delta) && allowed.contains(Op::ReverseDelta)).then_some(())?;
        let found = Routable::new(want, self.len).benes(&mut Fuel::new(4))?;
        let value = passes::push(&mut self.stack, self.sources[source], &found);
        Some((value, allowance.after(Op::Delta).after(Op::Delta)))
    }
}
