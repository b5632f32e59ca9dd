//! The registers in which values should end up, so that they need not be copied there.

use rustc_hash::FxHashMap;

use crate::codegen::func::{Func, ValueId};
use crate::machine::Action;
use crate::machine::packet::Reg;

pub type Homes = FxHashMap<ValueId, Reg>;

/// Where the values before a result go, in the register convention.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Into the registers of their operands, on the way to the result's.
    InPlace,
    /// Into spare registers, so that the last step can write the result's.
    Apart,
}

/// Those of the results; and in place, those of the values that the results can overwrite.
pub fn of_results(func: &Func, style: Style) -> Homes {
    let results = func.body.yields.iter().zip(&func.result_registers);
    let mut homes: Homes = results.rev().map(|(&value, &at)| (value, Reg::V(at as u8))).collect();
    if style == Style::Apart || homes.is_empty() {
        return homes;
    }
    for statement in func.statements.iter().rev() {
        let reads = &statement.reads;
        let overwritten = match statement.action {
            Action::Hvx { op, .. } if op.accumulates() => [reads[0], reads[1]],
            Action::Hvx { op, .. } if op.in_place().is_some() && reads[0] != reads[1] => {
                [reads[1], reads[0]]
            }
            _ => continue,
        };
        for (result, old) in statement.writes.iter().zip(overwritten) {
            if let Some(&home) = homes.get(result) {
                homes.entry(old).or_insert(home);
            }
        }
    }
    homes
}
