//! Writes a schedule out, for any number of trips.
//!
//! ```text
//! enough trips? ─ yes ─ prologue ─ kernel, if there are more ─┬─ epilogue ──────────────────────┬─▶
//!               │                                             └─ a trip more, and its epilogue ─┤
//!               └ no ── straight code for 1 trip, or for 2, ... ────────────────────────────────┘
//! ```
//!
//! A kernel that is unrolled may leave trips over. So no count costs more than a larger one. Code that is
//! not compact has straight code for every count that leaves the kernel out, which saves a branch.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Pipeline;
use super::body::{Place, TaskId};
use crate::codegen::InnerLoop;
use crate::codegen::blocks::Blocks;
use crate::codegen::func::ValueId;
use crate::machine::packet::{self, Inst, Packet, Reg};
use crate::machine::{Action, Label, Scalar, Site};

/// The register that each place has been given.
#[derive(Default)]
pub struct RegisterMap {
    pub invariants: FxHashMap<ValueId, Reg>,
    pub variables: Vec<Reg>,
    /// By bank.
    pub temporaries: [Vec<Reg>; 5],
}

/// The registers that count a loop's trips.
#[derive(Clone, Copy)]
pub struct Control {
    pub site: Site,
    /// It is left as it is.
    pub trips: Reg,
    /// The trips are known to be so many or more.
    pub least: usize,
    pub spare: Reg,
    pub test: Reg,
}

impl Control {
    fn inst(self, action: Action, writes: &[Reg], count: Reg) -> Inst {
        Inst {
            site: (count == self.trips).then_some(self.site),
            ..Inst::new(action, writes, &[count])
        }
    }

    /// Jumps to `label` unless `test` holds of `count`.
    fn skip_unless(self, test: Scalar, count: Reg, label: Label, blocks: &mut Blocks) {
        blocks.open.insts.push(self.inst(Action::Scalar(test), &[self.test], count));
        blocks.leave(Inst::new(Action::Branch(false, label), &[], &[self.test]));
    }

    /// Runs the packets of the case that `count` has the number of, and goes on to `end`. With
    /// `falls_through`, that is what follows.
    fn switch(
        self,
        count: Reg,
        cases: Vec<(usize, Vec<Packet>)>,
        end: Label,
        falls_through: bool,
        blocks: &mut Blocks,
    ) {
        let last = cases.len() - 1;
        for (at, (number, packets)) in cases.into_iter().enumerate() {
            let next = blocks.label();
            if at < last {
                self.skip_unless(Scalar::IsEqual(number as u32), count, next, blocks);
            }
            blocks.scheduled(among(packets, None));
            // With no trips, a jump from the start also comes to the end.
            blocks.open.ends_in = (self.least > 0).then_some(end);
            if at < last || !falls_through {
                blocks.jump(end);
            }
            if at < last {
                blocks.start(next);
            }
        }
    }
}

impl Pipeline {
    fn interval(&self) -> i32 {
        self.pace.cycles as i32
    }

    /// The trips that start before the kernel does.
    fn trips_ahead(&self) -> usize {
        self.schedule.times.iter().map(|time| (time / self.interval()) as usize).max().unwrap_or(0)
    }

    /// With so many trips, the kernel runs twice.
    pub fn trips_to_fill(&self) -> usize {
        self.trips_ahead() + 2 * self.assignment.unrolling
    }

    /// The cycles that a run takes beyond those of its trips.
    pub fn overhead(&self) -> u32 {
        let span = self.schedule.times.iter().max().map_or(0, |last| last + 1);
        (span - self.interval()).max(0) as u32 + self.assignment.unrolling as u32 - 1
    }

    pub fn lay_out(
        &self,
        name: &'static str,
        map: &RegisterMap,
        control: Control,
        blocks: &mut Blocks,
    ) -> InnerLoop {
        let Control { site, trips, least, spare, .. } = control;
        let (ahead, unrolling) = (self.trips_ahead(), self.assignment.unrolling);
        let (with_the_kernel, [kernel, past_it, too_few, end]) =
            (ahead + unrolling, [(); 4].map(|()| blocks.label()));
        let fewest = if self.body.is_compact { ahead.max(1) } else { with_the_kernel };
        let may_skip = least < with_the_kernel && fewest < with_the_kernel;
        let to_spare = |action: Action, from: Reg| control.inst(action, &[spare], from);

        let mut set_up = Vec::new();
        set_up.extend((ahead > 0).then(|| to_spare(Action::Add(-(ahead as i32)), trips)));
        let latest = |set_up: &[Inst]| if set_up.is_empty() { trips } else { spare };
        set_up.extend((unrolling > 1).then(|| {
            to_spare(Action::Scalar(Scalar::ShiftDown(unrolling.ilog2())), latest(&set_up))
        }));
        set_up.push(control.inst(Action::Loop(0, kernel), &[], latest(&set_up)));
        set_up.extend(
            (unrolling > 1)
                .then(|| to_spare(Action::Scalar(Scalar::Modulo(unrolling as u32)), trips)),
        );
        set_up.extend(may_skip.then(|| {
            control.inst(
                Action::Scalar(Scalar::IsAbove(with_the_kernel as u32 - 1)),
                &[control.test],
                trips,
            )
        }));
        blocks.open.insts.push(set_up.remove(0));
        if least < fewest {
            control.skip_unless(Scalar::IsAbove(fewest as u32 - 1), trips, too_few, blocks);
        }
        blocks.scheduled(among(self.packets(map, 0..ahead, with_the_kernel), set_up));
        if may_skip {
            blocks.leave(Inst::new(Action::Branch(false, past_it), &[], &[control.test]));
        }
        blocks.start_loop(kernel, name);
        blocks.scheduled(self.packets(map, ahead..with_the_kernel, with_the_kernel));
        blocks.end_loop(0);
        blocks.start(past_it);

        // No trips need no packets, and come last, where they need no jump either.
        let few = (least.max(1)..fewest).chain((least == 0).then_some(0));
        let few =
            few.map(|count| (count, self.packets(map, 0..count + ahead, count))).collect_vec();
        let endings = (with_the_kernel..with_the_kernel + unrolling).map(|count| {
            (count % unrolling, self.packets(map, with_the_kernel..count + ahead, count))
        });
        control.switch(
            spare,
            endings.collect(),
            end,
            few.iter().all(|(count, _)| *count == 0),
            blocks,
        );
        blocks.start(too_few);
        if !few.is_empty() {
            control.switch(trips, few, end, true, blocks);
        }
        blocks.start(end);
        let counts = least.min(with_the_kernel)..=with_the_kernel + 2 * unrolling - 1;
        InnerLoop { site, name, pace: self.pace, head: kernel, counts }
    }

    /// The packets of these `intervals`, if there are so many `trips`.
    fn packets(&self, map: &RegisterMap, intervals: Range<usize>, trips: usize) -> Vec<Packet> {
        let (interval, start) = (self.interval(), intervals.start as i32 * self.interval());
        let mut packets = vec![Packet::new(); intervals.len() * interval as usize];
        for (task, trip) in self.body.tasks.keys().cartesian_product(0..trips as i32) {
            let time = usize::try_from(self.schedule.times[task] + trip * interval - start);
            if let Some(packet) = time.ok().and_then(|time| packets.get_mut(time)) {
                packet.push(self.inst(map, task, trip));
            }
        }
        // Loads first and stores last, as a reader expects.
        packets.iter_mut().for_each(|packet| {
            packet
                .sort_by_key(|inst| (!inst.action.loads_a_vector(), inst.action.stores_a_vector()))
        });
        packets
    }

    fn inst(&self, map: &RegisterMap, id: TaskId, trip: i32) -> Inst {
        let register = |place: &Place| match *place {
            Place::Invariant(value) => map.invariants[&value],
            Place::Variable(variable) | Place::LowBits(variable) => map.variables[variable],
            Place::Temporary(id) => {
                map.temporaries[self.body.temporaries[id].bank as usize]
                    [self.assignment.number(id, trip)]
            }
        };
        let task = &self.body.tasks[id];
        let mut inst = Inst {
            action: task.action,
            writes: task.writes.iter().map(register).collect(),
            reads: task.reads.iter().map(register).collect(),
            forward: self.schedule.forwards[id],
            on_data: true,
            site: None,
        };
        let tied = task.action.tied();
        inst.reads[..tied].copy_from_slice(&inst.writes[..tied]);
        inst
    }
}

/// `packets` without the empty ones, and with each of `insts` in a later packet than the one before.
fn among(packets: Vec<Packet>, insts: impl IntoIterator<Item = Inst>) -> Vec<Packet> {
    let (mut packets, mut next) = (packets, 0);
    for inst in insts {
        let has_room =
            |packet: &Packet| packet::fits(&packet.iter().chain([&inst]).cloned().collect_vec());
        next += packets[next..].iter().position(has_room).unwrap_or(packets.len() - next);
        packets.resize(packets.len().max(next + 1), Packet::new());
        packets[next].push(inst);
        next += 1;
    }
    packets.retain(|packet| !packet.is_empty());
    packets
}
