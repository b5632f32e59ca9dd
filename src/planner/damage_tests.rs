//! The checker rejects a function with any one fault in it.

use itertools::Itertools;

use super::{Function, calls, nest};
use crate::check::{Call, Fault, JobChecker};
use crate::codegen::Code;
use crate::codegen::func::{Func, Scheduling};
use crate::machine::packet::{Forward, Inst, Reg};
use crate::machine::{Access, Action, Addressing, Area, Guard, Scalar};
use crate::{Conversion, Layout, Objective, Options, Pattern, rearrange, stream};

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

pub fn streamed(text: &str, options: Options) -> Function {
    stream(&Conversion::parse(text, Layout::new()).unwrap(), &options).unwrap().function
}

pub fn rearranged(text: &str, element_bytes: usize, options: Options) -> Function {
    let pattern = Pattern::parse(text, Layout::new().element_bytes(element_bytes)).unwrap();
    rearrange(&pattern, &options).unwrap().function
}

fn insts(code: &mut Code) -> impl Iterator<Item = &mut Inst> {
    code.sections.iter_mut().flat_map(|section| &mut section.packets).flatten()
}

fn checker(function: &Function) -> (JobChecker<'_>, Vec<Call>) {
    let Function { job, machine, plan, func, .. } = function;
    (JobChecker::new(job, machine, plan.prefetch.is_some()), calls::all(job, plan, func, machine))
}

fn verdict_on_the_form(function: &Function, func: &Func) -> Result<(), Fault> {
    let (mut checker, calls) = checker(function);
    checker.check_func(func, &calls).map(drop)
}

/// The checker's verdict on each instruction that `damage` applies to, damaged by itself.
fn verdicts(
    function: &Function,
    damage: impl Fn(&mut Inst) -> Option<()>,
) -> Vec<Result<(), Fault>> {
    let (mut checker, calls) = checker(function);
    let coverage = checker.check_func(&function.func, &calls).unwrap();
    let verdict = |at: usize| {
        let mut code = function.code.clone();
        damage(insts(&mut code).nth(at)?)?;
        Some(checker.check_code(&function.func, &code, &calls, &coverage))
    };
    let verdicts = (0..insts(&mut function.code.clone()).count()).filter_map(verdict).collect_vec();
    assert!(!verdicts.is_empty());
    verdicts
}

fn assert_all_rejected(function: &Function, damages: &[(&str, Damage)]) {
    for (name, damage) in damages {
        let verdicts = verdicts(function, damage);
        assert!(verdicts.iter().all(Result::is_err), "{name}: {verdicts:?}");
    }
}

#[test]
fn each_damaged_instruction_of_a_stream_is_rejected() {
    assert_all_rejected(&streamed("r g b -> b g r 255", Options::new()), &DAMAGES);
}

const LATE_STORE: (&str, Damage) = ("any store one vector late", |inst| match inst.action {
    Action::Store(access @ Access { addressing: Addressing::Offset(offset), .. }, guard) => {
        let addressing = Addressing::Offset(offset + 1);
        with(inst, Action::Store(Access { addressing, ..access }, guard))
    }
    _ => None,
});

#[test]
fn each_damaged_instruction_of_a_tensor_is_rejected() {
    let [mask, _, _, _, _, _, register] = DAMAGES;
    let transpose = rearranged("h w -> w h", 32, Options::new().aligned_inputs(true));
    // It saves the caller's registers, so the way to lose one is not to restore it.
    let unrestored: Damage = |inst| match inst.action {
        Action::LoadWord(offset) if inst.writes.len() == 2 => {
            with(inst, Action::LoadWord(offset - 8))
        }
        _ => None,
    };
    assert_all_rejected(&transpose, &[mask, LATE_STORE, ("a register not restored", unrestored)]);
    let one_tile = Options::new().aligned_inputs(true).objective(Objective::Size);
    assert_all_rejected(&rearranged("h w -> w h", 32, one_tile), &[register]);
}

#[test]
fn each_damaged_store_of_the_dynamic_tile_is_rejected() {
    let small = rearranged("a b c -> c b a", 1, Options::new().objective(Objective::Size));
    assert!(small.plan.variants.is_empty());
    let lost = |inst: &mut Inst| {
        matches!(inst.action, Action::StoreEntry(..)).then(|| inst.reads[1] = inst.reads[0])
    };
    assert_all_rejected(&small, &[LATE_STORE]);
    // Each side notes five words for the rows along its own innermost axis, and here has only one such row.
    let harmless = verdicts(&small, lost).into_iter().flatten().count();
    assert!(harmless <= 2 * 5, "{harmless}");
}

/// A pipelined loop comes to its kernel only after several trips.
#[test]
fn a_store_that_is_missing_from_any_kernel_is_rejected() {
    let merge = rearranged("c p -> p c, c=16", 1, Options::new());
    let (mut checker, calls) = checker(&merge);
    let coverage = checker.check_func(&merge.func, &calls).unwrap();
    let is_a_store = |inst: &Inst| inst.action.stores_a_vector();
    for one in &merge.code.loops {
        let mut code = merge.code.clone();
        let kernel = code.sections.iter_mut().find(|own| own.label == Some(one.head)).unwrap();
        let Some(packet) = kernel.packets.iter_mut().rfind(|own| own.iter().any(is_a_store)) else {
            assert!(["listing", "routing"].contains(&one.name), "{}", one.name);
            continue;
        };
        packet.retain(|inst| !is_a_store(inst));
        assert!(checker.check_code(&merge.func, &code, &calls, &coverage).is_err(), "{}", one.name);
    }
}

#[test]
fn a_long_call_that_writes_nothing_is_rejected() {
    let image = rearranged("p c -> c p, p=1048576, c=2", 1, Options::new().aligned(true));
    assert!(checker(&image).1.iter().all(|call| call.leaps));
    let mut func = image.func.clone();
    func.body.nodes.clear();
    assert!(verdict_on_the_form(&image, &func).unwrap_err().contains("is not written"));
}

#[test]
fn code_that_no_call_reaches_is_rejected() {
    let split = streamed("u v -> u, v", Options::new());
    let (mut checker, calls) = checker(&split);
    assert_eq!(checker.check_func(&split.func, &calls).unwrap().unreached(&split.func), Ok(vec![]));
    let few = checker.check_func(&split.func, &[Call::aligned(vec![128])]).unwrap();
    assert!(few.unreached(&split.func).is_err());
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
    let stream = streamed("r g b -> b g r 255", Options::new().strided(true).aligned_outputs(true));
    let statements = stream.func.statements.iter_enumerated();
    let clamps = statements.filter(|own| own.1.action == Action::Scalar(Scalar::Min));
    for (id, _) in clamps.step_by(3) {
        let mut func = stream.func.clone();
        func.statements[id].action = Action::Scalar(Scalar::Max);
        let fault = verdict_on_the_form(&stream, &func).unwrap_err();
        assert!(fault.contains("before registers"), "{fault}");
    }
}

#[test]
fn a_store_that_passes_its_load_is_rejected_in_place() {
    let stream = streamed("a:1024 b:1024 -> b a", Options::new().aligned(true));
    let mut plan = stream.plan.clone();
    for strand in &mut plan.variants[0].strands.as_mut().unwrap().all {
        strand.area = if strand.is_input { Area::Input } else { Area::Output };
    }
    plan.variants[0].versions[0].body.scheduling = Scheduling::AllocateFirst;
    let apart = nest::function(&stream.job, &plan, &stream.machine);
    assert!(verdict_on_the_form(&stream, &apart).unwrap_err().contains("in_place: true"));
}

#[test]
fn prefetches_are_held_to_the_rules() {
    let stream = streamed("u v -> v u", Options::new().aligned(true).strided(true).prefetch(2048));
    let faults =
        |damage: Damage| verdicts(&stream, damage).into_iter().filter_map(Result::err).join("\n");
    let from_the_stack = faults(|inst| {
        matches!(inst.action, Action::Prefetch { .. }).then(|| inst.reads[0] = Reg::STACK)
    });
    assert!(from_the_stack.lines().all(|fault| fault.contains("starts outside the input")));
    assert!(from_the_stack.lines().count() >= 2);
    let no_width = faults(|inst| {
        (inst.action == Action::Scalar(Scalar::Times(1 << 16)))
            .then(|| inst.action = Action::Scalar(Scalar::Modulo(1)))
    });
    let one_row = faults(|inst| {
        (inst.action == Action::Scalar(Scalar::IsAbove(0xffff)))
            .then(|| inst.action = Action::Scalar(Scalar::IsAbove(1 << 30)))
    });
    assert!(one_row.contains("most of the input is not prefetched"), "{one_row}");
    assert!(no_width.contains("has the width, height and stride [0, "), "{no_width}");
}
