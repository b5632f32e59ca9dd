//! Peepholes keep the bytes, and lower the cost.

use super::*;
use crate::machine::Op;
use crate::selector::stack::tests::{A, B, new_stack, predicate, run};

/// The plan's ops and cycles, once its bytes are seen to be those of the graph as it was built.
fn improved(build: impl FnOnce(&mut ResultStack) -> Vec<OpRef>) -> (Plan, (u32, u32)) {
    let mut stack = new_stack();
    let outputs = build(&mut stack);
    let before = run(&Graph::new(stack.clone(), outputs.clone()));
    let plan = Plan::new(stack, outputs).unwrap();
    assert_eq!(run(&plan.graph), before);
    let figures = (plan.estimate.ops, plan.estimate.cycles);
    (plan, figures)
}

#[test]
fn two_halves_become_their_pair() {
    let (_, packs) =
        improved(|stack| [Op::PackOddB, Op::PackEvenB].map(|op| stack.push(op, &[B, A])).into());
    let select = predicate(|lane| lane % 5 == 0);
    let (_, muxes) = improved(|stack| vec![stack.mux(select, A, B), stack.mux(select, B, A)]);
    assert_eq!((packs.0, muxes.0), (1, 1));
}

#[test]
fn an_idle_half_frees_its_unit() {
    let (plan, _) =
        improved(|stack| vec![stack.push_pair(Op::DealPair, &[B, A, OpRef::Scalar(-1)])[1]]);
    assert_eq!((plan.units.permute, plan.units.shift), (1, 0));
}

#[test]
fn every_shift_that_a_multiplier_can_do_moves_there() {
    let shifts = [
        (Op::ShiftDownH, 8),
        (Op::ShiftDownW, 24),
        (Op::ShiftUpH, 8),
        (Op::ShiftUpW, 8),
        (Op::ShiftUpW, 16),
        (Op::ShiftUpW, 24),
    ];
    for (op, bits) in shifts {
        let (_, figures) = improved(|stack| {
            [A, B].map(|source| stack.push(op, &[source, OpRef::Scalar(bits)])).into()
        });
        assert_eq!(figures, (2, 1), "{op:?} {bits}");
    }
}

#[test]
fn variants_give_the_same_bytes() {
    let (plan, figures) = improved(|stack| {
        let [low, high] = stack.push_pair(Op::ShuffPair, &[B, A, OpRef::Scalar(2)]);
        stack.swap(predicate(|lane| lane % 3 == 0), low, high).into()
    });
    assert_eq!(figures, (2, 1));
    let (in_place, turned) = (plan.in_place().unwrap(), plan.with_swaps_turned(&[1, 0]).unwrap());
    assert_eq!((in_place.units.permute, plan.units.permute), (1, 0));
    assert!(matches!(turned.graph.outputs[..], [OpRef::High(_), OpRef::Low(_)]));
    assert!(run(&in_place.graph) == run(&plan.graph) && run(&turned.graph) == run(&plan.graph));
}
