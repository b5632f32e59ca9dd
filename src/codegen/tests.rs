//! Random graphs, which no strategy has shaped, through allocation and scheduling.

use fastrand::Rng;
use itertools::Itertools;

use super::allocate::moves::{Move, sequenced};
use super::*;
use crate::check::{Wanted, check_kernel_code, symbolic_inputs};
use crate::machine::packet::Reg;
use crate::machine::{Action, Op, Terms};
use crate::selector::stack::tests::{INPUTS, new_stack, predicate, run, sequence};
use crate::selector::stack::{Graph, OpRef};
use crate::shuffle::bytes::Table;

fn random_graph(nodes: usize, outputs: usize, random: &mut Rng) -> Graph {
    let (mut stack, mut values) = (new_stack(), (0..INPUTS).map(OpRef::input).collect_vec());
    for _ in 0..nodes {
        let ([u, v], number) =
            ([(); 2].map(|()| *random.choice(&values).unwrap()), random.usize(3..128));
        match random.u8(..6) {
            0 => values.push(stack.align(u, v, number)),
            1 => {
                values.extend(stack.push_pair(Op::ShuffPair, &[u, v, OpRef::Scalar(number as i32)]))
            }
            2 => values.extend(stack.swap(predicate(|lane| lane % number == 1), u, v)),
            3 => values.push(stack.push_with_table(
                Op::Delta,
                u,
                Table::from_fn(128, |lane| Some((lane * number) as u8)),
            )),
            4 => {
                let low_bytes = stack.push(Op::ShiftDownW, &[u, OpRef::Scalar(24)]);
                values.extend([
                    low_bytes,
                    stack.push(Op::AddShiftUpW, &[low_bytes, v, OpRef::Scalar(8)]),
                ]);
            }
            _ => {
                let (pair, counts) =
                    (stack.push(Op::Pair, &[u, u]), stack.table(Table::from_fn(128, |_| Some(8))));
                values.push(stack.push_pair(Op::ShiftInto, &[pair, v, counts])[0]);
            }
        }
    }
    Graph::new(stack, (0..outputs).map(|_| *random.choice(&values).unwrap()).collect())
}

#[test]
fn packets_give_the_bytes_of_their_sequence_with_few_registers_too() {
    let (mut random, mut spilled, mut in_registers) = (Rng::with_seed(1), 0, 0);
    for _ in 0..400 {
        let graph = random_graph(random.usize(..60), random.usize(1..12), &mut random);
        let (vector_registers, predicate_registers) = (random.usize(8..=32), random.usize(1..=4));
        let (machine, sequence) = (
            Machine { vector_registers, predicate_registers, ..graph.stack.machine },
            sequence(&graph),
        );
        let [plain, strided] = [Convention::Kernel, Convention::Strided]
            .map(|convention| kernel(&sequence, convention, &machine).unwrap());
        spilled += usize::from(
            plain.code.sections[0]
                .packets
                .iter()
                .flatten()
                .any(|inst| inst.action == Action::AlignDown),
        );
        let small =
            kernel(&sequence, Convention::Registers, &machine).inspect(|_| in_registers += 1);
        let inputs = symbolic_inputs(INPUTS, 128);
        let wanted = Wanted { inputs, arguments: 0, vectors: run(&graph), terms: Terms::default() };
        for kernel in small.into_iter().chain([plain, strided]) {
            assert_eq!(check_kernel_code(&kernel, &sequence, &wanted, &machine), Ok(()));
        }
    }
    assert!(spilled > 3 && in_registers > 200, "{spilled} {in_registers}");
}

#[test]
fn every_parallel_assignment_of_four_registers_is_made() {
    for sources in std::iter::repeat_n(0..5u8, 4).multi_cartesian_product() {
        let moves = (0..).zip(&sources).map(|(to, &from)| Move {
            from: Reg::V(from),
            to: Reg::V(to),
            on_data: true,
        });
        let (insts, mut holds) = (sequenced(moves.collect()), [0, 1, 2, 3, 4]);
        for inst in &insts {
            let before = holds;
            inst.writes
                .iter()
                .zip(&inst.reads)
                .for_each(|(to, from)| holds[to.index()] = before[from.index()]);
        }
        assert_eq!(holds[..4], sources);
        assert!(sources != [1, 0, 4, 4] || insts.len() == 2);
    }
}
