//! Packs allocated instructions into packets: list scheduling, longest path first.

use std::cmp::Reverse;

use arrayvec::ArrayVec;

use crate::machine::Arch;
use crate::machine::packet::{self, Action, Area, Forward, Inst, Packet, Reg};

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
    /// How many instructions read each one's results.
    readers: Vec<usize>,
    packet_of: Vec<usize>,
}

/// Ready instructions beyond these, in order of priority, wait: a bound on the work for a packet.
const WINDOW: usize = 24;

/// Later code reads the first `results` vector registers.
pub fn pack(insts: Vec<Inst>, results: usize) -> Vec<Packet> {
    let count = insts.len();
    let mut scheduler = Scheduler::new(insts, results);
    let priorities = scheduler.priorities();
    let key = |inst: usize| (Reverse(priorities[inst]), inst);
    let mut outgoing: Vec<(usize, usize)> =
        scheduler.edges.iter().map(|edge| (edge.earlier, edge.later)).collect();
    outgoing.sort_unstable();
    let mut waiting: Vec<usize> = (0..count).map(|inst| scheduler.edges_into(inst).len()).collect();
    let mut ready: Vec<usize> = (0..count).filter(|&inst| waiting[inst] == 0).collect();
    ready.sort_unstable_by_key(|&inst| key(inst));

    let mut packets: Vec<Packet> = Vec::new();
    while !ready.is_empty() {
        let now = packets.len();
        let (mut packet, mut members) = (Packet::new(), ArrayVec::<usize, 4>::new());
        let (mut at, mut stalled) = (0, false);
        while at < ready.len().min(WINDOW) && !packet.is_full() {
            let inst = ready[at];
            // A stall holds up the whole packet, which only a critical instruction is worth.
            let stalls = !stalled && scheduler.stalls(inst, now);
            let critical =
                members.first().is_none_or(|&first| priorities[inst] + SLACK >= priorities[first]);
            let joined =
                (!stalls || critical).then(|| scheduler.joined(&packet, &members, inst, now));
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
        packets.push(packet);
    }

    packets
}

/// `packets` with a jump or a return in the last of them, or after it.
pub fn ending_with(mut packets: Vec<Packet>, exit: Inst, arch: Arch) -> Vec<Packet> {
    let has_room = |last: &Packet| {
        let is_awaited =
            last.iter().any(|inst| inst.writes.iter().any(|reg| exit.reads.contains(reg)));
        let joined: Vec<Inst> = last.iter().chain([&exit]).cloned().collect();
        !is_awaited && packet::fits(&joined) && packet::hazard(&joined, arch).is_none()
    };
    match packets.last_mut() {
        Some(last) if has_room(last) => last.push(exit),
        _ => packets.push([exit].into_iter().collect()),
    }
    packets
}

/// How far below the most urgent instruction of a packet another still counts as critical.
const SLACK: u32 = 2;

impl Scheduler {
    fn new(insts: Vec<Inst>, results: usize) -> Self {
        let (mut edges, mut incoming) = (Vec::with_capacity(3 * insts.len()), vec![0]);
        let mut readers = vec![0; insts.len()];
        let mut writer = [None; Reg::COUNT];
        let mut read_since: [Vec<usize>; Reg::COUNT] = std::array::from_fn(|_| Vec::new());
        let (mut last_spill, mut last_input) = (None, None);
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
                    writer[reg.index()].inspect(|&earlier| readers[earlier] += 1);
                    read_since[reg.index()].push(later);
                }
            }
            // Spill traffic keeps its order, inside the two moves of the stack pointer.
            let spills = matches!(
                inst.action,
                Action::Load { area: Area::Spills, .. } | Action::Store { area: Area::Spills, .. }
            );
            if spills || inst.writes.contains(&Reg::STACK) {
                depend(last_spill.replace(later), Link::Follows);
            }
            // An array may be converted in place. Its loads keep their order, and no store passes one.
            match inst.action {
                Action::Load { area: Area::Arrays, .. } => {
                    depend(last_input.replace(later), Link::Follows)
                }
                Action::StoreIf(_) | Action::StoreWhere(_) => depend(last_input, Link::Overwrites),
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
        writer[..results].iter().flatten().for_each(|&last| readers[last] += 1);
        Scheduler { packet_of: vec![usize::MAX; insts.len()], insts, edges, incoming, readers }
    }

    fn edges_into(&self, inst: usize) -> &[Edge] {
        &self.edges[self.incoming[inst]..self.incoming[inst + 1]]
    }

    fn forwards(&self, edge: &Edge) -> bool {
        let (earlier, later) = (&self.insts[edge.earlier], &self.insts[edge.later]);
        matches!(edge.link, Link::Reads(Reg::V(_)))
            && matches!(
                (earlier.action, later.action),
                (Action::Load { .. }, Action::Hvx { .. })
                    | (Action::Hvx { .. }, Action::Store { .. })
            )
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
            let at = members.iter().position(|&member| member == edge.earlier)?;
            if matches!(added.action, Action::Store { .. }) {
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
