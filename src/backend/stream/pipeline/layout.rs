//! Writes a schedule out as a prologue, a hardware loop and an epilogue.
//!
//! The unaligned loop has two more half blocks. Block -1 loads the first vector of each input. The
//! first vector of each output, and that of the block after the last, are only partly the loop's to
//! write; they are held in the frame, and stored under masks at the end.

use std::ops::Range;

use itertools::Itertools;

use super::setup::{End, HELD};
use super::{Access, Pipeline};
use crate::backend::stream::frame::Frame;
use crate::machine::Label;
use crate::machine::packet::{Action, Forward, Inst, Packet, Section};
use crate::shuffle::conversion::Conversion;

struct Writer<'a> {
    pipeline: &'a Pipeline,
    first_table: usize,
    /// The blocks, if the loop runs once.
    blocks: i32,
    /// The tasks in each row.
    rows: Vec<Vec<usize>>,
    /// The vectors that are held, in order.
    held: Vec<(usize, End)>,
}

impl Pipeline {
    fn interval(&self) -> i32 {
        self.pace.cycles as i32
    }

    /// The first store of each output that has its ends held, with its array.
    fn first_stores(&self) -> impl Iterator<Item = (usize, usize)> {
        let outputs = self.body.accesses.iter().enumerate().skip(self.body.inputs);
        outputs
            .filter(|_| self.access == Access::Unaligned)
            .map(|(array, stores)| (stores[0], array))
    }

    /// The blocks that start before the loop does.
    pub(super) fn blocks_ahead(&self) -> i32 {
        let stage = |time: i32| time / self.interval();
        let after_first_stores = self.first_stores().map(|(store, _)| stage(self.times[store]) + 1);
        self.times.iter().map(|&time| stage(time)).chain(after_first_stores).fold(0, i32::max)
    }

    /// The blocks that are converted if the loop runs so often.
    pub fn blocks_for(&self, passes: usize) -> usize {
        self.blocks_ahead() as usize + passes * self.assignment.unrolling
    }

    /// All of it, from the test of the count. The tables of its sequence start at `first_table`.
    pub fn sections(
        &self,
        conversion: &Conversion,
        frame: Frame,
        first_table: usize,
    ) -> Vec<Section> {
        let (interval, ahead, blocks) =
            (self.interval(), self.blocks_ahead(), self.blocks_for(1) as i32);
        let mut rows = vec![Vec::new(); interval as usize];
        self.times
            .iter()
            .enumerate()
            .for_each(|(task, time)| rows[(time % interval) as usize].push(task));
        let mut writer = Writer { pipeline: self, first_table, blocks, rows, held: Vec::new() };
        let label =
            if self.access == Access::Aligned { Label::AlignedLoop } else { Label::UnalignedLoop };
        let mut section = |intervals: Range<i32>, label: Option<Label>| {
            let packets = (intervals.start * interval..intervals.end * interval)
                .map(|time| writer.packet(time));
            let packets = packets.filter(|packet| label.is_some() || !packet.is_empty()).collect();
            Section { label, packets, repeats: label.is_some() }
        };
        vec![
            self.test(conversion, frame),
            self.setup(conversion, frame, label, first_table),
            section(-1..ahead, None),
            section(ahead..blocks, Some(label)),
            section(blocks..blocks + ahead + 1, None),
            self.store_ends(conversion, frame, &writer.held),
        ]
    }

    /// Whether `task` is `store`, its vlalign, or makes a constant for them.
    fn is_needed_to_end(&self, task: usize, store: usize) -> bool {
        let tasks = &self.body.tasks;
        let joiner = tasks[store].reads[1].value().map(|(value, _)| self.body.value(value).maker);
        std::iter::successors(Some(task), |&task| Some(tasks[task].serves?.0))
            .any(|task| task == store || Some(task) == joiner)
    }
}

impl Writer<'_> {
    fn packet(&mut self, time: i32) -> Packet {
        let interval = self.pipeline.interval();
        let tasks = self.rows[time.rem_euclid(interval) as usize].clone();
        let blocks =
            tasks.into_iter().map(|task| (task, (time - self.pipeline.times[task]) / interval));
        // Loads first and stores last, as a reader expects.
        let insts = blocks.filter_map(|(task, block)| self.inst(task, block)).collect_vec();
        insts
            .into_iter()
            .sorted_by_key(|inst| (!inst.action.loads_a_vector(), inst.action.stores_a_vector()))
            .collect()
    }

    fn inst(&mut self, number: usize, block: i32) -> Option<Inst> {
        let pipeline @ Pipeline { body, assignment, .. } = self.pipeline;
        let (task, mut forward) = (&body.tasks[number], pipeline.forwards[number]);
        if block == -1 {
            let is_last_load =
                body.accesses[..body.inputs].iter().any(|loads| loads.last() == Some(&number));
            (pipeline.access == Access::Unaligned && is_last_load).then_some(())?;
            forward = Forward::No;
        } else if block == self.blocks {
            pipeline.first_stores().find(|&(store, _)| pipeline.is_needed_to_end(number, store))?;
        } else if !(0..self.blocks).contains(&block) {
            return None;
        }
        let register = |&place| assignment.register(place, block);
        let mut inst = Inst {
            action: match task.action {
                Action::TableAddress(table) => Action::TableAddress(self.first_table + table),
                action => action,
            },
            writes: task.writes.iter().map(register).collect(),
            reads: task.reads.iter().map(register).collect(),
            forward,
            on_data: true,
        };
        if let Some((_, array)) = pipeline.first_stores().find(|&(store, _)| store == number)
            && (block == 0 || block == self.blocks)
        {
            self.held.push((array, if block == 0 { End::First } else { End::Last }));
            (inst.reads[0], inst.writes[0]) = (HELD, HELD);
        }
        Some(inst)
    }
}
