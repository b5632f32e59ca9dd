//! The checker rejects a stream with any one fault in it.

use itertools::Itertools;

use super::{Fault, Subject, check_stream};
use crate::codegen::Code;
use crate::machine::packet::{Forward, Inst, Reg};
use crate::machine::{Access, Action, Addressing, Area, Guard, Scalar};
use crate::{Conversion, Layout, Options, Stream, stream};

/// A change to an instruction, if it applies to it.
type Damage = fn(&mut Inst) -> Option<()>;

fn with(inst: &mut Inst, action: Action) -> Option<()> {
    inst.action = action;
    Some(())
}

const DAMAGES: [(&str, Damage); 7] = [
    ("an inverted mask", |inst| match inst.action {
        Action::Store(access, Guard::Where(wanted)) => {
            with(inst, Action::Store(access, Guard::Where(!wanted)))
        }
        _ => None,
    }),
    ("a store one vector late", |inst| match inst.action {
        Action::Store(
            access @ Access { addressing: Addressing::Offset(offset), .. },
            Guard::If,
        ) => with(
            inst,
            Action::Store(
                Access { addressing: Addressing::Offset(offset + 1), ..access },
                Guard::If,
            ),
        ),
        _ => None,
    }),
    ("no clamp", |inst| {
        (inst.action == Action::Scalar(Scalar::Min))
            .then(|| inst.action = Action::Scalar(Scalar::Max))
    }),
    ("a wrong size", |inst| match inst.action {
        Action::Scalar(Scalar::Times(factor @ (3 | 4))) => {
            with(inst, Action::Scalar(Scalar::Times(factor - 1)))
        }
        _ => None,
    }),
    ("a stale store", |inst| {
        // A loop's first trip skips its conditional store.
        let is_certain = matches!(inst.action, Action::Store(_, Guard::Always | Guard::Where(_)));
        (inst.forward == Forward::New && is_certain).then(|| inst.forward = Forward::No)
    }),
    ("a branch the wrong way", |inst| match inst.action {
        Action::Branch(wanted, label) => with(inst, Action::Branch(!wanted, label)),
        _ => None,
    }),
    ("a register of the caller's", |inst| {
        matches!(inst.action, Action::Set(_)).then(|| inst.writes[0] = Reg::R(16))
    }),
];

fn streamed(text: &str, options: Options) -> Stream {
    stream(&Conversion::parse(text, Layout::new()).unwrap(), &options).unwrap()
}

fn insts(code: &mut Code) -> impl Iterator<Item = &mut Inst> {
    code.sections.iter_mut().flat_map(|section| &mut section.packets).flatten()
}

/// The checker's verdict on each instruction that `damage` applies to, damaged by itself.
fn verdicts(stream: &Stream, damage: impl Fn(&mut Inst) -> Option<()>) -> Vec<Result<(), Fault>> {
    let (machine, count) = (
        Options::new().machine(128).unwrap().with_saved_scalars(),
        insts(&mut stream.code.clone()).count(),
    );
    let verdict = |at: usize| {
        let mut code = stream.code.clone();
        damage(insts(&mut code).nth(at)?)?;
        Some(check_stream(Subject { code: &code, ..stream.subject(&machine) }))
    };
    let verdicts = (0..count).filter_map(verdict).collect_vec();
    assert!(!verdicts.is_empty());
    verdicts
}

#[test]
fn the_checker_rejects_each_damaged_instruction() {
    let stream = streamed("r g b -> b g r 255", Options::new());
    for (name, damage) in DAMAGES {
        let verdicts = verdicts(&stream, damage);
        assert!(verdicts.iter().all(Result::is_err), "{name}: {verdicts:?}");
    }
}

#[test]
fn a_guard_that_lets_one_too_few_through_is_rejected() {
    let lowered = |inst: &mut Inst| match inst.action {
        Action::Scalar(Scalar::IsAbove(number @ 1..=128)) => {
            with(inst, Action::Scalar(Scalar::IsAbove(number - 1)))
        }
        _ => None,
    };
    // These have guards on their loops' trips and on a head's records, and none that merely tunes.
    for text in ["u v -> u, v", "r g b -> r, g, b", "a b c -> c b a"] {
        let verdicts = verdicts(&streamed(text, Options::new().aligned_outputs(true)), lowered);
        assert!(verdicts.len() >= 3 && verdicts.iter().all(Result::is_err), "{text}: {verdicts:?}");
    }
}

#[test]
fn a_wrong_form_is_rejected_though_its_packets_are_right() {
    let (stream, machine) = (
        streamed("r g b -> b g r 255", Options::new().strided(true)),
        Options::new().machine(128).unwrap().with_saved_scalars(),
    );
    let clamps = stream
        .func
        .statements
        .iter()
        .positions(|statement| statement.action == Action::Scalar(Scalar::Min));
    for at in clamps.step_by(3) {
        let mut func = stream.func.clone();
        func.statements[at].action = Action::Scalar(Scalar::Max);
        let fault = check_stream(Subject { func: &func, ..stream.subject(&machine) }).unwrap_err();
        assert!(fault.contains("before registers"), "{fault}");
    }
}

#[test]
fn a_store_that_passes_its_load_is_rejected_in_place() {
    let (mut stream, machine) = (
        streamed("a:1024 b:1024 -> b a", Options::new().aligned(true)),
        Options::new().machine(128).unwrap().with_saved_scalars(),
    );
    let mut apart = stream.arrays.clone();
    apart
        .all
        .iter_mut()
        .for_each(|array| array.area = if array.is_input { Area::Input } else { Area::Output });
    let sequence = stream.block.selection.sequence.clone();
    let version = crate::planner::nest::Version {
        aligned: apart.promised,
        sequence,
        steps: false,
        cycles: 2,
        blocks_to_fill: 2,
    };
    stream.func = crate::planner::nest::stream(&apart, &[version], None);
    assert!(check_stream(stream.subject(&machine)).unwrap_err().contains("in_place: true"));
}

#[test]
fn prefetches_are_held_to_the_rules() {
    let stream = streamed("u v -> v u", Options::new().aligned(true).strided(true).prefetch(2048));
    let faults =
        |damage: Damage| verdicts(&stream, damage).into_iter().filter_map(Result::err).join("\n");
    let from_the_stack =
        faults(|inst| (inst.action == Action::Prefetch).then(|| inst.reads[0] = Reg::STACK));
    assert_eq!(from_the_stack.matches("starts outside the input").count(), 2);
    let no_width = faults(|inst| {
        (inst.action == Action::Scalar(Scalar::Times(1 << 16)))
            .then(|| inst.action = Action::Scalar(Scalar::Modulo(1)))
    });
    assert!(no_width.contains("has the width, height and stride [0, "), "{no_width}");
}
