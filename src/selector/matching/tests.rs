//! Whatever one instruction gives is found again, and what is found gives it.

use fastrand::Rng;

use super::*;
use crate::machine::{self, Argument};
use crate::selector::stack::Graph;
use crate::selector::stack::tests::{A, B, new_stack, run};
use crate::shuffle::bytes;

fn assert_gives(found: Option<Match>, wants: &[&Vector]) {
    let mut stack = new_stack();
    let outputs = found.expect("no instruction is found").push(&mut stack, &[A, B], wants)
        [..wants.len()]
        .to_vec();
    let graph = Graph::new(stack, outputs);
    assert_eq!(graph.live_nodes().filter(|(_, node)| node.op != Op::Pair).count(), 1);
    assert!(run(&graph).iter().zip(wants).all(|(have, want)| bytes::satisfies(have, want)));
}

fn assert_found(want: &Vector) {
    if plain(want, 128).is_none() {
        assert_gives(one_op(want, 128, new_stack().machine.ops), &[want]);
    }
}

#[test]
fn every_move_is_found_with_holes_and_with_a_constant_operand() {
    let mut random = Rng::with_seed(1);
    let second_operands = [
        bytes::identity(1, 128),
        [Byte::ZERO; 128],
        bytes::vector(128, |lane| Byte::known(lane as u8 + 1)),
    ];
    for (one, second) in itertools::iproduct!(&Moves::of(128).all, &second_operands) {
        let mut want_of = |half: &Move| {
            let want = bytes::relocated(&half.result, |operand, from| {
                if operand == 0 { Byte::of(0, from) } else { second[from] }
            });
            want.map(|byte| if random.u8(..4) == 0 { Byte::ANY } else { byte })
        };
        let want = want_of(one);
        assert_found(&want);
        if let Some(other) = one.other_half().map(want_of) {
            assert_gives(
                one_pair_op([&want, &other], 128, new_stack().machine.ops),
                &[&want, &other],
            );
        }
    }
}

#[test]
fn controls_are_derived_for_passes_look_ups_and_shifts() {
    let (mut random, [a, b]) =
        (Rng::with_seed(1), [0, 1].map(|source| bytes::identity(source, 128)));
    for _ in 0..30 {
        let mut table =
            |step: u8, count: u8| [(); 128].map(|()| Byte::known(step * random.u8(..count)));
        let (any, whole_bytes, indices) = (table(1, 128), table(8, 5), table(1, 40));
        let cases: [(Op, &[&Vector]); 7] = [
            (Op::Delta, &[&a, &any]),
            (Op::ReverseDelta, &[&a, &any]),
            (Op::RotateEachW, &[&a, &whole_bytes]),
            (Op::ShiftEachW, &[&a, &whole_bytes]),
            (Op::ShiftInto, &[&a, &b, &whole_bytes]),
            (Op::Lut32, &[&indices, &a]),
            (Op::Lut16, &[&indices, &a]),
        ];
        for (op, operands) in cases {
            let arguments: Vec<_> =
                operands.iter().map(|&operand| Argument::Vector(operand)).collect();
            assert_found(&machine::execute(op, &arguments, 128)[0]);
        }
    }
}

#[test]
fn a_fill_is_not_taken_for_a_zero() {
    let shifted_in = |byte: Byte| {
        bytes::vector(128, |lane| if lane % 4 == 3 { byte } else { Byte::of(0, lane + 1) })
    };
    assert_found(&shifted_in(Byte::ZERO));
    assert!(one_op(&shifted_in(Byte::known(9)), 128, new_stack().machine.ops).is_none());
}

#[test]
fn a_gathering_says_where_each_byte_has_gone() {
    let want = bytes::vector(100, |lane| {
        Byte::of(lane % 2, if lane % 2 == 0 { 127 - lane / 2 } else { lane / 2 })
    });
    let gatherings: Vec<_> =
        gather::gatherings([0, 1], bytes::lanes_read_of_pair(&want), 128, new_stack().machine.ops)
            .collect();
    assert!(gatherings.len() > 10);
    for gathering in gatherings {
        let mut stack = new_stack();
        let output = gathering.push(&mut stack, &[A, B]);
        let gathered = run(&Graph::new(stack, vec![output]))[0];
        assert_eq!(bytes::relocated(&gathering.rewrite(&want), |_, from| gathered[from]), want);
    }
}
