//! The checker rejects a loop with any one fault in it.

use super::*;
use crate::shuffle::mask::Layout;

/// A change to an instruction, if it applies to it.
type Damage = fn(&mut Inst) -> Option<()>;

fn with(inst: &mut Inst, action: Action) -> Option<()> {
    inst.action = action;
    Some(())
}

const DAMAGES: [(&str, Damage); 7] = [
    ("an inverted mask", |inst| match inst.action {
        Action::StoreWhere(wanted) => with(inst, Action::StoreWhere(!wanted)),
        _ => None,
    }),
    ("a store one vector late", |inst| match inst.action {
        Action::StoreIf(offset) => with(inst, Action::StoreIf(offset + 1)),
        _ => None,
    }),
    ("no clamp", |inst| match inst.action {
        Action::Scalar(Scalar::Min) => with(inst, Action::Scalar(Scalar::Sum)),
        _ => None,
    }),
    ("a wrong size", |inst| match inst.action {
        Action::Scalar(Scalar::Times(factor)) => {
            with(inst, Action::Scalar(Scalar::Times(2 * factor)))
        }
        _ => None,
    }),
    ("a store of a constant", |inst| {
        (inst.action == Action::StoreNext)
            .then(|| (inst.reads[1], inst.forward) = (Reg::V(31), packet::Forward::No))
    }),
    ("a stale store", |inst| {
        (inst.forward == packet::Forward::New).then(|| inst.forward = packet::Forward::No)
    }),
    ("a register of the caller's", |inst| {
        (inst.action == Action::LoadWord(Frame::DONE)).then(|| inst.writes[0] = Reg::R(16))
    }),
];

#[test]
fn the_checker_rejects_each_damaged_instruction() {
    let conversion = Conversion::parse("r g b -> b g r 255", Layout::new()).unwrap();
    let (_, machine) = Options::new().machine_for_a_stream(128).unwrap();
    let (loops, _) = generate(&conversion, &Options::new(), machine).unwrap();
    let count = loops.sections.iter().flat_map(|section| &section.packets).flatten().count();
    for (name, damage) in DAMAGES {
        let mut tried = 0;
        for at in 0..count {
            let mut damaged = loops.clone();
            let mut insts =
                damaged.sections.iter_mut().flat_map(|section| &mut section.packets).flatten();
            if insts.nth(at).and_then(damage).is_some() {
                assert!(
                    damaged.check(&conversion, machine).is_err(),
                    "{name}, at instruction {at}"
                );
                tried += 1;
            }
        }
        assert!(tried > 0, "{name}");
    }
}
