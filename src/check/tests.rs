//! The checker must reject damaged programs.

use super::*;
use crate::machine::packet::{Forward, Inst, Packet, Reg};
use crate::machine::{Action, Op};
use crate::planner::block::{Selection, verify};
use crate::sequence::Arg;
use crate::shuffle::bytes::Byte;
use crate::{Layout, Mask, Options, select};

struct Case {
    selection: Selection,
    wanted: Wanted<Byte>,
    machine: Machine,
}

impl Case {
    fn of(formula: &str) -> Case {
        let mask = Mask::parse(formula, Layout::new()).unwrap();
        let selection = select(&mask, &Options::new()).unwrap().selection;
        let case = Case {
            selection,
            wanted: Wanted::of_mask(&mask),
            machine: Options::new().machine(128).unwrap(),
        };
        assert_eq!(verify(&case.selection, &case.wanted, &case.machine), Ok(()));
        case
    }

    fn rgb_split() -> Case {
        Case::of("(p c) -> (c p), p=128, c=3")
    }

    fn sequence_fault(&self, damage: impl FnOnce(&mut Sequence)) -> Fault {
        let mut sequence = self.selection.sequence.clone();
        damage(&mut sequence);
        check_sequence(&sequence, &self.wanted, &self.machine).unwrap_err()
    }

    fn packet_fault(&self, damage: impl FnOnce(&mut Vec<Packet>)) -> Fault {
        let mut kernel = self.selection.kernel.clone();
        damage(&mut kernel.code.sections[0].packets);
        check_kernel_code(&kernel, &self.selection.sequence, &self.wanted, &self.machine)
            .unwrap_err()
    }
}

fn find(packets: &mut [Packet], test: impl Fn(&Inst) -> bool) -> &mut Inst {
    packets.iter_mut().flatten().find(|inst| test(inst)).unwrap()
}

fn alone(inst: Inst) -> Packet {
    [inst].into_iter().collect()
}

#[test]
fn every_flipped_bit_of_a_delta_control_is_rejected() {
    let case = Case::of("i * 5 % 128 for i in 0..128");
    for (lane, bit) in (0..128).cartesian_product(0..7) {
        let fault = case.sequence_fault(|sequence| sequence.tables[0][lane] ^= 1 << bit);
        assert_eq!(fault, "output 0 has a wrong byte");
    }
}

#[test]
fn swapped_operands_are_rejected() {
    let case = Case::rgb_split();
    let fault = case.sequence_fault(|sequence| {
        sequence.steps.iter_mut().find(|step| step.op == Op::Swap).unwrap().args.swap(1, 2);
    });
    assert!(fault.contains("wrong byte"), "{fault}");
    let is_swap = |inst: &Inst| matches!(inst.action, Action::Hvx { op: Op::Swap, .. });
    assert!(
        case.packet_fault(|packets| find(packets, is_swap).reads.swap(1, 2)).contains("wrong byte")
    );
}

#[test]
fn a_wrong_or_missing_output_is_rejected() {
    let case = Case::rgb_split();
    assert!(
        case.sequence_fault(|sequence| sequence.outputs[1] = Some(Arg::Input(1)))
            .contains("output 1")
    );
    assert!(case.sequence_fault(|sequence| sequence.outputs[2] = None).contains("output 2"));
    assert!(case.sequence_fault(|sequence| sequence.outputs.truncate(2)).contains("2 outputs"));
}

#[test]
fn an_instruction_that_the_machine_lacks_is_rejected() {
    let mut case = Case::rgb_split();
    case.machine.ops = case.machine.ops.filter(|op| op != Op::Swap);
    assert_eq!(case.sequence_fault(|_| ()), "vswap is not allowed");
}

#[test]
fn a_clobbered_register_is_rejected() {
    let fault = Case::rgb_split().packet_fault(|packets| {
        let at = packets
            .iter()
            .position(|packet| packet.iter().any(|inst| inst.writes.len() == 2))
            .unwrap();
        let live = find(&mut packets[at..=at], |inst| inst.writes.len() == 2).writes[0];
        let clear = Inst::new(Action::Hvx { op: Op::Zero, immediate: None }, &[live], &[]);
        packets.insert(at + 1, alone(clear));
    });
    assert!(fault.contains("wrong byte"), "{fault}");
    let callee_saved = Inst::new(Action::Set(0), &[Reg::R(16)], &[]);
    assert!(
        Case::rgb_split()
            .packet_fault(|packets| packets.insert(0, alone(callee_saved)))
            .contains("R(16)")
    );
}

#[test]
fn a_register_that_may_be_borrowed_must_be_restored() {
    let mut case = Case::rgb_split();
    case.machine.scalar_registers = Reg::SAVED.end;
    let clobber = Inst::new(Action::Set(0), &[Reg::R(27)], &[]);
    let fault = case.packet_fault(|packets| packets.insert(0, alone(clobber)));
    assert!(fault.contains("R(27) is not restored"), "{fault}");
}

#[test]
fn a_read_from_the_same_packet_sees_the_old_value() {
    let case = Case::of("i + 20 for i in 0..128");
    for forward in [Forward::Tmp, Forward::New] {
        let fault = case.packet_fault(|packets| {
            find(packets, |inst| inst.forward == forward).forward = Forward::No
        });
        assert!(fault.contains("wrong byte"), "{fault}");
    }
    let fault = case.packet_fault(|packets| {
        let at = packets[0].iter().position(|inst| inst.action == Action::Set(20)).unwrap();
        let (set, exit) = (packets[0].remove(at), packets[1].pop().unwrap());
        packets[1].push(set);
        packets.push(alone(exit));
    });
    assert!(fault.contains("a control is not set"), "{fault}");
}

#[test]
fn illegal_packets_and_registers_are_rejected() {
    let case = Case::rgb_split();
    let odd_pair = case.packet_fault(|packets| {
        find(packets, |inst| inst.writes.len() == 2).writes = [Reg::V(29), Reg::V(30)].into()
    });
    assert!(odd_pair.contains("illegal registers"), "{odd_pair}");
    let two_loads = case.packet_fault(|packets| {
        let load = find(packets, |inst| inst.action.loads_a_vector()).clone();
        packets.insert(1, [load.clone(), load].into_iter().collect());
    });
    assert!(two_loads.contains("too few slots"), "{two_loads}");
}

#[test]
fn a_register_that_is_loaded_as_tmp_and_stored_as_new_is_rejected() {
    let fault = Case::of("i + 20 for i in 0..128").packet_fault(|packets| {
        let loaded = find(packets, |inst| inst.forward == Forward::Tmp).writes[0];
        find(packets, |inst| matches!(inst.action, Action::Hvx { .. })).writes[0] = loaded;
        find(packets, |inst| inst.forward == Forward::New).reads[1] = loaded;
    });
    assert!(fault.contains("loaded as .tmp and stored as .new"), "{fault}");
}

#[test]
fn on_v60_a_return_beside_a_vector_access_is_rejected() {
    let mut case = Case::of("i + 20 for i in 0..128");
    case.machine.arch = "v60".parse().unwrap();
    assert!(case.packet_fault(|_| ()).contains("on v60"));
}

/// A `.new` store takes only its vector from its own packet, not its address.
#[test]
fn a_base_register_may_be_reused_beside_its_last_store() {
    Case::of("i + 5 for i in 0..32000");
}
