//! Starts the code after a loop among the last packets of the loop, which have room.
//!
//! ```text
//! epilogue   deal   store  store                     deal   store  store
//! after it                        min  load  deal    min    load   .      deal
//! ```
//!
//! A loop has several endings. What fits into the first is put into all, and taken from the block
//! where they join.

use itertools::Itertools;

use super::blocks::Block;
use super::list;
use crate::machine::packet::Reg;
use crate::machine::{Action, Area};

pub fn into_endings(blocks: &mut [Block]) {
    for join in 0..blocks.len() {
        let label = blocks[join].section.label;
        let endings = blocks[..join]
            .iter()
            .positions(|block| label.is_some() && block.ends_in == label)
            .collect_vec();
        let Some(&first) = endings.first() else { continue };
        let (insts, packets) =
            (std::mem::take(&mut blocks[join].insts), &blocks[first].section.packets);
        // Only registers are followed across the border, so the stack is left out of it.
        let uses_the_stack = |action: Action| {
            matches!(action, Action::LoadWord(_) | Action::StoreWord(_))
                || action.area() == Some(Area::Spills)
        };
        let room = if packets.iter().flatten().any(|inst| uses_the_stack(inst.action)) {
            0
        } else {
            packets.len()
        };
        let times = list::times_after(packets.clone(), insts.clone(), !blocks[join].dead_vectors);
        let (early, late): (Vec<_>, Vec<_>) =
            insts.into_iter().zip(times).partition(|&(_, time)| time < room);
        let read_later =
            late.iter().flat_map(|(inst, _)| &inst.reads).filter(|reg| matches!(reg, Reg::V(_)));
        let dead_vectors =
            read_later.fold(blocks[join].dead_vectors, |dead, reg| dead & !(1 << reg.index()));
        for &ending in &endings {
            blocks[ending].insts = early.iter().map(|(inst, _)| inst.clone()).collect();
            blocks[ending].dead_vectors = dead_vectors;
        }
        blocks[join].insts = late.into_iter().map(|(inst, _)| inst).collect();
    }
}
