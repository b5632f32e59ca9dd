//! Packs allocated instructions into packets: list scheduling, longest path first.

use std::cmp::Reverse;

use arrayvec::ArrayVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::machine::packet::{self, Forward, Inst, Packet, Reg};
use crate::machine::{Action, Arch, Area, Bank};

/// How an instruction depends on an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// It overwrites what that one reads, so it may share its packet.
    Overwrites,
    /// It reads this result, and may share its packet only by forwarding.
    Reads(Reg),
    /// It needs a later packet.
    Follows,
}

struct Edge {
    earlier: usize,
    later: usize,
    link: Link,
}

struct Scheduler {
    insts: Vec<Inst>,
    /// In order of `later`; `incoming` holds where each instruction's edges start.
    edges: Vec<Edge>,
    incoming: Vec<usize>,
    /// How many instructions read each one's vectors.
    readers: Vec<usize>,
    packet_of: Vec<usize>,
}

/// Ready instructions beyond these, in order of priority, wait: a bound on the work for a packet.
const WINDOW: usize = 24;

/// Later code may read the vector registers that are set in `live_out`. A packet stalls only if nothing
/// else is ready, which takes more packets and fewer cycles.
pub fn pack_for_cycles(insts: Vec<Inst>, live_out: u32) -> Vec<Packet> {
    schedule(Vec::new(), insts, live_out, true).0
}

/// `packets`, and then `insts`, which start in the room that those leave.
pub fn pack_after(packets: Vec<Packet>, insts: Vec<Inst>, live_out: u32) -> Vec<Packet> {
    schedule(packets, insts, live_out, false).0
}

/// The packet that each of `insts` would then be in.
pub fn times_after(packets: Vec<Packet>, insts: Vec<Inst>, live_out: u32) -> Vec<usize> {
    schedule(packets, insts, live_out, false).1
}

/// The first packet in which `inst` may stand, and not stall, if it is to follow `packets`.
fn earliest(inst: &Inst, packets: &[Packet]) -> usize {
    let delay = |before: &Inst| {
        let touches = |reg: &Reg| before.reads.contains(reg) || before.writes.contains(reg);
        let shares_memory =
            [before, inst].iter().all(|one| one.action.area() == Some(Area::Shared));
        let conflicts = inst.writes.iter().any(touches)
            || inst.reads.iter().any(|reg| before.writes.contains(reg))
            || shares_memory && before.action.loads_a_vector()
            || before.action.uses_scratch() && inst.action.uses_scratch()
            || [before, inst].iter().all(|one| matches!(one.action, Action::Prefetch { .. }))
            || inst.writes.contains(&Reg::STACK)
            || matches!(inst.action, Action::Loop(..));
        conflicts
            .then(|| 1 + usize::from(before.writes.iter().any(|&reg| inst.waits_for(before, reg))))
    };
    let after = |(time, packet): (usize, &Packet)| {
        packet.iter().filter_map(delay).max().map(|delay| time + delay)
    };
    packets.iter().enumerate().filter_map(after).max().map_or(0, |time| time.min(packets.len()))
}

fn schedule(
    mut packets: Vec<Packet>,
    insts: Vec<Inst>,
    live_out: u32,
    avoids_stalls: bool,
) -> (Vec<Packet>, Vec<usize>) {
    let (given, is_after_packets) = (packets.len(), !packets.is_empty());
    let earliest: Vec<usize> =
        insts.iter().filter(|_| is_after_packets).map(|inst| earliest(inst, &packets)).collect();
    let count = insts.len();
    let mut scheduler = Scheduler::new(insts, live_out);
    let priorities = scheduler.priorities();
    let key = |inst: usize| (Reverse(priorities[inst]), inst);
    let mut outgoing: Vec<(usize, usize)> =
        scheduler.edges.iter().map(|edge| (edge.earlier, edge.later)).collect();
    outgoing.sort_unstable();
    let mut waiting: Vec<usize> = (0..count).map(|inst| scheduler.edges_into(inst).len()).collect();
    let mut ready: Vec<usize> = (0..count).filter(|&inst| waiting[inst] == 0).collect();
    ready.sort_unstable_by_key(|&inst| key(inst));

    for now in 0.. {
        if ready.is_empty() {
            break;
        }
        let (mut packet, mut members) =
            (packets.get(now).cloned().unwrap_or_default(), ArrayVec::<usize, 4>::new());
        let (mut at, mut stalled) = (0, false);
        let has_a_choice =
            avoids_stalls && ready.iter().take(WINDOW).any(|&inst| !scheduler.stalls(inst, now));
        while at < ready.len().min(WINDOW) && !packet.is_full() {
            let inst = ready[at];
            // A stall holds up the whole packet, which only a critical instruction is worth.
            let stalls = !stalled && scheduler.stalls(inst, now);
            let critical =
                members.first().is_none_or(|&first| priorities[inst] + SLACK >= priorities[first]);
            let may_go = if now < given {
                !stalls && earliest[inst] <= now
            } else {
                !stalls || critical && !has_a_choice
            };
            let joined = may_go.then(|| scheduler.joined(&packet, &members, inst, now));
            let Some(joined) = joined.flatten() else {
                at += 1;
                continue;
            };
            (packet, stalled) = (joined, stalled || stalls);
            members.push(ready.remove(at));
            scheduler.packet_of[inst] = now;
            let first = outgoing.partition_point(|edge| edge.0 < inst);
            for &(_, later) in outgoing[first..].iter().take_while(|edge| edge.0 == inst) {
                waiting[later] -= 1;
                if waiting[later] == 0 {
                    let place = ready.partition_point(|&other| key(other) < key(later));
                    ready.insert(place, later);
                    at = at.min(place);
                }
            }
        }
        match packets.get_mut(now) {
            Some(place) => *place = packet,
            None => packets.push(packet),
        }
    }
    (packets, scheduler.packet_of)
}

/// Puts a jump or a return in the last of `packets`, or after it.
pub fn end_with(packets: &mut Vec<Packet>, exit: Inst, arch: Arch) {
    if let Some(last) = packets.last_mut().filter(|last| !last.is_full()) {
        let maker = last.iter().find(|inst| inst.writes.iter().any(|reg| exit.reads.contains(reg)));
        let may_join = maker.is_none_or(|maker| matches!(maker.action, Action::Scalar(_)));
        let forward = if maker.is_some() { Forward::New } else { Forward::No };
        last.push(Inst { forward, ..exit.clone() });
        if may_join && packet::fits(last) && packet::hazard(last, arch).is_none() {
            return;
        }
        last.pop();
    }
    packets.push([exit].into_iter().collect());
}

/// How far below the most urgent instruction of a packet another still counts as critical.
const SLACK: u32 = 2;

impl Scheduler {
    fn new(insts: Vec<Inst>, live_out: u32) -> Self {
        let (mut edges, mut incoming) = (Vec::with_capacity(3 * insts.len()), vec![0]);
        let mut readers = vec![0; insts.len()];
        let mut writer = [None; Reg::COUNT];
        let mut read_since: [Vec<usize>; Reg::COUNT] = std::array::from_fn(|_| Vec::new());
        let (mut last_stack_move, mut last_shared_load, mut last_fetch) = (None, None, None);
        let mut last_in_slot = FxHashMap::<usize, usize>::default();
        for (later, inst) in insts.iter().enumerate() {
            let mut depend = |earlier: Option<usize>, link| {
                edges.extend(earlier.filter(|&earlier| earlier != later).map(|earlier| Edge {
                    earlier,
                    later,
                    link,
                }));
            };
            for (at, &reg) in inst.reads.iter().enumerate() {
                if !inst.reads[..at].contains(&reg) {
                    depend(writer[reg.index()], Link::Reads(reg));
                    if let (Reg::V(_), Some(earlier)) = (reg, writer[reg.index()]) {
                        readers[earlier] += 1;
                    }
                    read_since[reg.index()].push(later);
                }
            }
            // The accesses to a slot keep their order, inside the two moves of the stack pointer.
            let buffer = (inst.action.area() == Some(Area::Scratch)).then_some(usize::MAX);
            if let Some(class) = inst.action.slot_class().or(buffer) {
                depend(last_in_slot.insert(class, later).or(last_stack_move), Link::Follows);
            } else if inst.writes.contains(&Reg::STACK) {
                let accesses = last_in_slot.drain().map(|(_, access)| access).sorted_unstable();
                accesses.for_each(|access| depend(Some(access), Link::Follows));
                last_stack_move = Some(later);
            }
            match (inst.action, inst.action.area()) {
                (Action::Load(_), Some(Area::Shared)) => {
                    depend(last_shared_load.replace(later), Link::Follows)
                }
                (Action::Store(..), Some(Area::Shared)) => {
                    depend(last_shared_load, Link::Overwrites)
                }
                // They are served in order.
                (Action::Prefetch { .. }, _) => depend(last_fetch.replace(later), Link::Follows),
                _ => {}
            }
            for reg in &inst.writes {
                depend(writer[reg.index()].replace(later), Link::Follows);
                read_since[reg.index()]
                    .drain(..)
                    .for_each(|reader| depend(Some(reader), Link::Overwrites));
            }
            incoming.push(edges.len());
        }
        let read_later = (0..32).filter(|register| live_out >> register & 1 == 1);
        read_later.filter_map(|register| writer[register]).for_each(|last| readers[last] += 1);
        Scheduler { packet_of: vec![usize::MAX; insts.len()], insts, edges, incoming, readers }
    }

    fn edges_into(&self, inst: usize) -> &[Edge] {
        &self.edges[self.incoming[inst]..self.incoming[inst + 1]]
    }

    fn forwards(&self, edge: &Edge) -> bool {
        let (earlier, later) = (&self.insts[edge.earlier], &self.insts[edge.later]);
        matches!(edge.link, Link::Reads(reg) if reg.bank() == Bank::Vector)
            && earlier.action.forwards_to(later.action)
    }

    /// Whether the later instruction stalls unless a packet lies between the two.
    fn needs_a_gap(&self, edge: &Edge) -> bool {
        matches!(edge.link, Link::Reads(reg) if self.insts[edge.later].waits_for(&self.insts[edge.earlier], reg))
    }

    /// The longest path from each instruction to the end, in half packets. A forwarded vector
    /// counts one, so that a load is placed before the user that may join it.
    fn priorities(&self) -> Vec<u32> {
        let mut priorities = vec![0; self.insts.len()];
        for edge in self.edges.iter().rev() {
            let delay = match edge.link {
                Link::Overwrites => 0,
                Link::Reads(_) if self.forwards(edge) => 1,
                Link::Reads(_) if self.needs_a_gap(edge) => 4,
                Link::Reads(_) | Link::Follows => 2,
            };
            priorities[edge.earlier] = priorities[edge.earlier].max(priorities[edge.later] + delay);
        }
        priorities
    }

    fn stalls(&self, inst: usize, now: usize) -> bool {
        self.edges_into(inst)
            .iter()
            .any(|edge| self.needs_a_gap(edge) && self.packet_of[edge.earlier] + 1 == now)
    }

    /// `packet`, whose instructions are `members`, with `inst` added; if that is legal.
    fn joined(
        &self,
        packet: &Packet,
        members: &[usize],
        inst: usize,
        now: usize,
    ) -> Option<Packet> {
        let inside =
            || self.edges_into(inst).iter().filter(|edge| self.packet_of[edge.earlier] == now);
        if !inside().all(|edge| edge.link == Link::Overwrites || self.forwards(edge)) {
            return None;
        }
        let mut packet = packet.clone();
        let mut added = self.insts[inst].clone();
        for edge in inside() {
            let Link::Reads(reg) = edge.link else { continue };
            let at = packet.len() - members.len()
                + members.iter().position(|&member| member == edge.earlier)?;
            if added.action.stores_a_vector() {
                added.forward = Forward::New;
            } else if packet[..at].iter().any(|other| other.reads.contains(&reg)) {
                // That instruction wants the register's old value, which forwarding would hide.
                return None;
            } else {
                packet[at].forward =
                    if self.readers[edge.earlier] == 1 { Forward::Tmp } else { Forward::Cur };
            }
        }
        packet.push(added);
        packet::fits(&packet).then_some(packet)
    }
}
