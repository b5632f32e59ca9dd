//! Register allocation, in one pass over the function.
//!
//! When registers run out, the value that is needed last gives way, as in Belady's algorithm. It is
//! made again if it can be, and spilled otherwise. Where paths meet, one placement is chosen, and
//! each path is made to end in it.

mod frame;
mod homes;
mod innermost;
mod loops;
pub mod moves;
mod regions;
mod registers;
mod spills;
mod statements;

use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use super::{Code, Fit, InnerLoop, Pipeline};
use crate::codegen::func::Func;
use crate::effort::Effort;
use crate::machine::packet::{Inst, Reg};
use crate::machine::{Action, Arch, Bank, Machine, Site};
use frame::{Frame, Slots};
use homes::{Homes, Style};
pub use registers::Peak;
use registers::Registers;

pub struct Allocation {
    blocks: Blocks,
    stack_bytes: u32,
    loops: Vec<InnerLoop>,
    pub peak: Peak,
}

struct Allocator<'a> {
    func: &'a Func,
    machine: &'a Machine,
    effort: Effort,
    registers: Registers<'a>,
    /// For vectors, and for words.
    slots: [Slots; 2],
    frame: Frame,
    /// Scalar registers that still point at a far slot.
    slot_bases: Vec<(Reg, usize)>,
    style: Style,
    homes: Homes,
    blocks: Blocks,
    /// How many regions are round the node in hand.
    depth: usize,
    /// Whether a loop is only being tried, to see which values it keeps in registers.
    is_rehearsing: bool,
    /// Whether the node in hand is in a loop that is allocated before it is scheduled.
    keeps_slack: bool,
    /// The schedule of each innermost loop that has been met.
    pipelines: FxHashMap<Site, Option<std::rc::Rc<Pipeline>>>,
    loops: Vec<InnerLoop>,
}

pub fn allocate(func: &Func, machine: &Machine, effort: Effort) -> Fit<Allocation> {
    let in_place = allocate_with(Style::InPlace, func, machine, effort);
    let has_copies = |allocation: &Allocation| allocation.insts().count() > func.statements.len();
    if func.vector_arguments.is_empty()
        || in_place.as_ref().is_ok_and(|allocation| !has_copies(allocation))
    {
        return in_place;
    }
    let apart = allocate_with(Style::Apart, func, machine, effort);
    let words = |allocation: &Allocation| {
        allocation.insts().filter(|inst| inst.on_data).map(|inst| inst.action.words()).sum::<u32>()
    };
    in_place.into_iter().chain(apart).min_by_key(words).ok_or(super::OutOfRegisters)
}

fn allocate_with(style: Style, func: &Func, machine: &Machine, effort: Effort) -> Fit<Allocation> {
    let kept = kept_parameters(func);
    let mut allocator = Allocator {
        func,
        machine,
        effort,
        registers: Registers::new(func, machine, kept),
        slots: Default::default(),
        frame: Frame::default(),
        slot_bases: Vec::new(),
        style,
        homes: homes::of_results(func, style),
        blocks: Blocks::default(),
        depth: 0,
        is_rehearsing: false,
        keeps_slack: false,
        pipelines: FxHashMap::default(),
        loops: Vec::new(),
    };
    allocator.blocks.open.insts.reserve(func.statements.len() + 1);
    // Strides first, so that a register is left before a pointer moves into it.
    for at in [1, 3, 0, 2, 4, 5].into_iter().filter(|&at| at < func.parameters.len()) {
        let given = Reg::R(at as u8);
        let home = kept.get(at).copied().unwrap_or(given);
        if given != home {
            allocator.emit(Inst::new(Action::Copy(Bank::Scalar), &[home], &[given]));
        }
        allocator.registers.assign(func.parameters[at].value, home);
    }
    for (register, &value) in func.vector_arguments.iter().enumerate() {
        allocator.registers.assign(value, Reg::V(register as u8));
    }
    allocator.whole_function()?;

    let Allocator { mut blocks, frame, registers, loops, .. } = allocator;
    let stack_bytes = frame.surround(&mut blocks, func.len) as u32;
    Ok(Allocation { blocks, stack_bytes, loops, peak: registers.peak })
}

/// Where a kernel's parameters stay. Controls must be in r0 to r7, so strides make way for many.
fn kept_parameters(func: &Func) -> &'static [Reg] {
    let controls = || func.values.iter().filter(|value| value.bank == Bank::LowScalar).count();
    match func.parameters.len() {
        _ if !func.keeps_parameters => &[],
        4 if controls() > 5 => &[Reg::R(0), Reg::R(14), Reg::R(1), Reg::R(15)],
        count => &[Reg::R(0), Reg::R(1), Reg::R(2), Reg::R(3)][..count],
    }
}

impl Allocation {
    fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.closed.iter().flat_map(|block| &block.insts)
    }

    pub fn into_code(self, arch: Arch) -> Code {
        Code {
            sections: self.blocks.into_sections(arch),
            stack_bytes: self.stack_bytes,
            loops: self.loops,
        }
    }
}
