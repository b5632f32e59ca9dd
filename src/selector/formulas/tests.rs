//! Each rule, in a plan that uses it, whether or not that would win; and the checker, on such plans when damaged.

use super::rules::RULES;
use super::*;
use crate::Layout;
use crate::check::{Fault, Wanted, check_sequence};
use crate::machine::Op;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::selector::search::LOOP_OBJECTIVES;
use crate::sequence::{Arg, Sequence};

/// Each has at most 16 bits of input, so the checker tries every one.
const EXAMPLES: [(&str, &str); RULES.len()] = [
    ("constant", "x -> y, y = 9 if x > 99 else x"),
    ("argument", "x -> y, y = min(x, k), k = u8"),
    ("field", "_:3 x:i5 -> y:i8, y = x + 1"),
    ("saturating sum", "a, b -> y, y = min(a + b, 255)"),
    ("product of fractions", "x:i16 -> y:i16, y = (x*23170 + 16384) >> 15"),
    ("narrowing shift", "x:i16 -> y, y = clamp((x + 8) >> 4, 0, 255)"),
    ("sum", "a b -> y:i16, y = 3*a - 70*b + 9"),
    ("average", "a, b -> y, y = (3*a + b + 2) >> 2"),
    ("shift of a lesser sum", "x:16 -> y:32, y = (x + 100000) >> 3"),
    ("shift that narrows", "a, b -> y, y = a*b >> 8"),
    ("shift", "x:i16 -> y:i16, y = abs(x >> 3)"),
    ("shift by a variable", "x:12 n:4 -> y:16, y = x >> n"),
    ("leading zeros", "x:i16 -> x:f16"),
    ("signed wrap", "a b -> y:i16, y = (3*a + b + 128 & 255) - 128"),
    ("clamp", "x:i16 -> y:i16, y = clamp(x, -100, 900)"),
    ("extreme", "a, b -> y, y = max(a, b)"),
    ("distance", "a, b -> y, y = abs(a - b)"),
    ("magnitude", "x:i16 -> y:16, y = abs(x)"),
    ("logic", "a, b -> y, y = a ^ b"),
    ("choice", "a, b -> y, y = 9 if a > b else b"),
    ("table that is a sum", "x:2 _:6 -> y, y = t[x], t = [7, 8, 9, 10]"),
    ("table", "x:4 _:4 -> y:16, y = t[x], t = [i*i*i for i in 0..16]"),
    ("call", "x -> y, y = f(x >> 1), f = extern u8(u8)"),
    ("in words", "x:i16 -> y:i32, y = x*x*x >> 20"),
];

struct Case {
    conversion: Conversion,
    machine: Machine,
    sequence: Sequence,
}

impl Case {
    /// With the most promising layout in which `rule` has applied.
    fn new(text: &str, rule: &str) -> Case {
        let conversion = Conversion::parse(text, Layout::new()).unwrap();
        let (options, machine) = (Options::new(), Options::new().machine(128).unwrap());
        let mut formulas = Formulas::new(&conversion, &LOOP_OBJECTIVES[..1], &options, machine);
        let uses_it = |own: &(usize, &Entrant)| {
            let Choice { grouping, style, .. } = own.1.choice;
            formulas.slabs[&(grouping, style)].iter().flatten().any(|own| own.rules.contains(&rule))
        };
        let best =
            formulas.entrants.iter().enumerate().filter(uses_it).min_by_key(|own| own.1.guess);
        let number = best.unwrap_or_else(|| panic!("`{rule}` does not apply to {text}")).0;
        let plan = formulas.solve(number, Effort::Fast).remove(0);
        let inputs = conversion.whole_bytes.inputs();
        let sequence =
            materialize(&plan.graph, &formulas.numbering(), inputs, Order::Frugal, Forms::Computed)
                .with_arguments_as_inputs(conversion.argument_vector_count());
        Case { conversion, machine, sequence }
    }

    fn verdict(&self, damage: impl FnOnce(&mut Sequence)) -> Result<(), Fault> {
        let mut sequence = self.sequence.clone();
        damage(&mut sequence);
        check_sequence(&sequence, &Wanted::of(&self.conversion), &self.machine)
    }

    /// With each `old` instruction in turn replaced by `new`.
    fn assert_rejects(&self, old: Op, new: Op) {
        let places = self.sequence.steps.iter().positions(|step| step.op == old).collect_vec();
        assert!(!places.is_empty(), "no {old:?} in {:?}", self.sequence.steps);
        for at in places {
            let fault = self.verdict(|sequence| sequence.steps[at].op = new).unwrap_err();
            assert!(fault.contains("a formula has a wrong value"), "{fault}");
        }
    }
}

#[test]
fn each_rule_applies_to_its_example_and_is_right_on_every_input() {
    for ((rule, _), (name, text)) in RULES.iter().zip(EXAMPLES) {
        assert_eq!(*rule, name);
        assert_eq!(Case::new(text, name).verdict(|_| ()), Ok(()), "{text}");
    }
}

#[test]
fn a_weight_that_is_wrong_by_one_is_rejected() {
    let luma = Case::new("b g r _ -> y, y = (66*r + 129*g + 25*b + 0x1080) >> 8", "sum");
    let weights = Arg::Scalar(i32::from_le_bytes([25, 129, 66, 0]));
    let at = luma.sequence.steps.iter().rposition(|step| step.args.contains(&weights)).unwrap();
    for wrong in [[24, 129, 66, 0], [25, 130, 66, 0], [25, 129, 67, 0], [25, 129, 66, 1]] {
        let damage = |sequence: &mut Sequence| {
            *sequence.steps[at].args.last_mut().unwrap() = Arg::Scalar(i32::from_le_bytes(wrong))
        };
        assert!(luma.verdict(damage).is_err(), "{wrong:?}");
    }
}

#[test]
fn a_lost_rounding_is_rejected() {
    let op = |name| crate::Instruction::from_name(name).unwrap().0;
    Case::new("a, b -> y, y = (a + b + 1) >> 1", "average")
        .assert_rejects(op("vavgubrnd"), op("vavgub"));
    Case::new("x:i32 -> y:i16, y = clamp((x + 512) >> 10, -32768, 32767)", "narrowing shift")
        .assert_rejects(op("vasrwhrndsat"), op("vasrwhsat"));
}

#[test]
fn a_sum_that_wraps_is_rejected() {
    let op = |name| crate::Instruction::from_name(name).unwrap().0;
    Case::new("a, b -> y, y = min(a + b, 255)", "saturating sum")
        .assert_rejects(Op::AddSatUb, op("vaddb"));
    // One pair of inputs in 2**33 wraps.
    Case::new("a:i32, b:1 _:31 -> y:i32, y = min(a + b, 0x7fffffff)", "saturating sum")
        .assert_rejects(Op::AddSatW, op("vaddw"));
}

#[test]
fn two_swapped_lanes_are_rejected() {
    let case = Case::new("a, b -> y, y = max(a, b)", "extreme");
    for swapped in [None, Some(0), Some(126)] {
        // A `vdelta` whose control exchanges at most one lane with its neighbour.
        let damage = |sequence: &mut Sequence| {
            sequence
                .tables
                .push((0..128).map(|lane| (Some(lane & !1) == swapped).into()).collect());
            let args = [sequence.outputs[0].unwrap(), Arg::Table(sequence.tables.len() - 1)];
            sequence
                .steps
                .push(crate::sequence::Call { op: Op::Delta, args: args.into_iter().collect() });
            sequence.outputs[0] = Some(Arg::Step(sequence.steps.len() - 1));
        };
        assert_eq!(case.verdict(damage).is_ok(), swapped.is_none());
    }
}
