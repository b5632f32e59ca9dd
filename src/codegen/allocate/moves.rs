//! A parallel assignment of the registers of one bank, as few instructions in a row.
//!
//! ```text
//! v0, v1, v2 = v1, v5, v0   is   v2 = v0;  v1:0 = vcombine(v5, v1)
//! ```

use crate::machine::packet::{Inst, Reg};
use crate::machine::{Action, Bank};

#[derive(Clone, Copy, PartialEq)]
pub struct Move {
    pub from: Reg,
    pub to: Reg,
    pub on_data: bool,
}

pub fn sequenced(mut moves: Vec<Move>) -> Vec<Inst> {
    let mut insts = Vec::new();
    loop {
        moves.retain(|one| one.from != one.to);
        let Some(&first) = moves.first() else { return insts };
        let bank = first.to.bank();
        // Moves may go together if no other still reads what they write.
        let may_go = |group: &[Move]| {
            moves
                .iter()
                .all(|other| group.contains(other) || group.iter().all(|own| own.to != other.from))
        };
        let partner = |one: Move| {
            let beside = |other: &Move| {
                bank == Bank::Vector
                    && other.to.index() == one.to.index() ^ 1
                    && other.on_data == one.on_data
            };
            moves.iter().copied().find(beside)
        };
        let mut pairs = moves
            .iter()
            .filter(|low| low.to.index() % 2 == 0)
            .filter_map(|&low| Some([low, partner(low)?]));
        let singles = moves.iter().copied().filter(|&one| may_go(&[one]));
        if let Some([low, high]) = pairs.find(|pair| may_go(pair)) {
            insts.push(
                Inst::new(Action::CopyPair, &[low.to, high.to], &[low.from, high.from])
                    .on_data(low.on_data),
            );
            moves.retain(|one| ![low, high].contains(one));
        } else if let Some(one) = singles.min_by_key(|&one| partner(one).is_some()) {
            insts.push(Inst::new(Action::Copy(bank), &[one.to], &[one.from]).on_data(one.on_data));
            moves.retain(|&other| other != one);
        } else {
            // Only cycles are left.
            let Move { from, to, .. } = first;
            insts.push(
                Inst::new(Action::Exchange(bank), &[to, from], &[from, to])
                    .on_data(bank == Bank::Vector),
            );
            for other in moves.iter_mut().filter(|other| [from, to].contains(&other.from)) {
                other.from = if other.from == from { to } else { from };
            }
        }
    }
}
