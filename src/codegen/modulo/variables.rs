//! Gives each carried variable one register for the whole loop, however that is unrolled.
//!
//! The values that a variable goes through share its register, if each is done with before the next
//! is made. Otherwise the last is a temporary, and is copied at the end of the trip.
//!
//! ```text
//! x = load;  a = valign(x, last);  y = load;  b = valign(y, x)     y takes the register of last
//! x = load;  a = valign(x, last)                                   last = x is a copy
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::codegen::func::{Func, Loop, Statement, ValueId};
use crate::machine::{Action, Bank, Op};

pub struct Variables<'a> {
    pub statements: Vec<&'a Statement>,
    pub banks: Vec<Bank>,
    /// The variable that each such value is in.
    pub of: FxHashMap<ValueId, usize>,
    /// A variable, and the value that is copied into it at the end of a trip.
    pub copies: Vec<(usize, ValueId)>,
    /// The pointers that move by whole vectors, and so keep their low bits, by their values at the head.
    same_low_bits: FxHashMap<ValueId, usize>,
    /// The statement that makes each value of the body, and those that read each value.
    makers: FxHashMap<ValueId, usize>,
    readers: FxHashMap<ValueId, Vec<usize>>,
}

/// Whether only the low bits of operand `at` count.
fn is_an_amount(action: Action, at: usize) -> bool {
    at == 2 && matches!(action, Action::Hvx { op: Op::Align | Op::LeftAlign, .. })
}

impl<'a> Variables<'a> {
    pub fn of(func: &'a Func, one: &Loop) -> Option<Variables<'a>> {
        let statements = func.straight(&one.body)?;
        let (mut makers, mut readers) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (at, Statement { action, writes, reads }) in statements.iter().enumerate() {
            makers.extend(writes.iter().map(|&value| (value, at)));
            let unseen = action.tied_and_read()..action.tied();
            for (_, &value) in
                reads.iter().enumerate().filter(|(operand, _)| !unseen.contains(operand))
            {
                readers.entry(value).or_default().push(at);
            }
        }
        one.body
            .yields
            .iter()
            .for_each(|&value| readers.entry(value).or_default().push(statements.len()));
        let any_scalar = |bank| if bank == Bank::LowScalar { Bank::Scalar } else { bank };
        let banks = one
            .carried
            .iter()
            .map(|carried| any_scalar(func.value(carried.current).bank))
            .collect();
        let (of, copies, same_low_bits) = Default::default();
        let mut variables =
            Variables { statements, banks, of, copies, same_low_bits, makers, readers };
        variables.of.extend(one.carried.iter().map(|carried| carried.current).zip(0..));
        for (variable, (carried, &next)) in one.carried.iter().zip(&one.body.yields).enumerate() {
            let keeps_low_bits = |value: &ValueId| match variables.statements
                [variables.makers[value]]
                .action
            {
                Action::Add(bytes) => bytes % func.len as i32 == 0,
                action => action.access().is_some() && variables.banks[variable] == Bank::Scalar,
            };
            let steady = variables
                .chain(carried.current, next, true)
                .filter(|chain| chain.iter().all(keeps_low_bits));
            variables.same_low_bits.extend(steady.as_ref().map(|_| (carried.current, variable)));
            match steady.or_else(|| variables.chain(carried.current, next, false)) {
                Some(chain) => {
                    variables.of.extend(chain.into_iter().map(|value| (value, variable)))
                }
                None => variables.copies.push((variable, next)),
            }
        }
        Some(variables)
    }

    /// The values after `current`, back from `next`, if they can all be in one register.
    fn chain(&self, current: ValueId, next: ValueId, keeps_low_bits: bool) -> Option<Vec<ValueId>> {
        let (mut chain, mut value) = (Vec::new(), next);
        while value != current {
            let maker = *self.makers.get(&value).filter(|_| !self.of.contains_key(&value))?;
            let Statement { action, writes, reads } = self.statements[maker];
            let is_tied = action.tied() == 1 && writes[0] == value;
            let is_plain = chain.is_empty() && writes.len() == 1 + action.tied();
            let before = if is_tied { reads[0] } else { current };
            let is_spared = |reader: &Statement| {
                keeps_low_bits
                    && reader
                        .reads
                        .iter()
                        .positions(|&read| read == before)
                        .all(|at| is_an_amount(reader.action, at))
            };
            let comes_late = |&reader: &usize| {
                reader > maker
                    && !self.statements.get(reader).is_some_and(|reader| is_spared(reader))
            };
            if !(is_tied || is_plain) || self.readers(before).iter().any(comes_late) {
                return None;
            }
            chain.push(std::mem::replace(&mut value, before));
        }
        Some(chain)
    }

    pub fn readers(&self, value: ValueId) -> &[usize] {
        self.readers.get(&value).map_or(&[], Vec::as_slice)
    }

    pub fn is_invariant(&self, value: ValueId) -> bool {
        !self.makers.contains_key(&value) && !self.of.contains_key(&value)
    }

    /// The variable that can stand for operand `at` of `statement`, since only its low bits count.
    pub fn stand_in(&self, statement: &Statement, at: usize) -> Option<usize> {
        self.same_low_bits
            .get(&statement.reads[at])
            .copied()
            .filter(|_| is_an_amount(statement.action, at))
    }
}
