//! Each instruction, in each of its three spellings, does under QEMU what the executors say.

use fastrand::Rng;

use super::tools::{Call, Workshop, random_bytes};
use crate::codegen;
use crate::machine::{Kind, Op, Symbol};
use crate::planner::block::Selection;
use crate::sequence::{self, Arg, Sequence};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::Byte;
use crate::{Arch, Convention, Lane, Layout, Mask, Module, Options, Program};

const INPUTS: usize = 3;

fn push(sequence: &mut Sequence, op: Op, args: &[Arg]) -> Arg {
    sequence.steps.push(sequence::Call { op, args: args.iter().copied().collect() });
    Arg::Step(sequence.steps.len() - 1)
}

fn table(sequence: &mut Sequence, mut byte: impl FnMut(usize) -> u8) -> Arg {
    sequence.tables.push((0..128).map(&mut byte).collect());
    Arg::Table(sequence.tables.len() - 1)
}

/// A scalar control with which `op` moves whole bytes; with `in_bits`, any that an executor knows.
fn scalar(op: Op, kind: Kind, in_bits: bool, random: &mut Rng) -> i32 {
    match op.addend().map_or(op, |(addend, _)| addend) {
        _ if kind == Kind::Immediate => random.i32(0..8),
        _ if in_bits && op.numeric().is_some() => random.i32(..),
        Op::TimesW if in_bits => random.i32(..),
        Op::PickOfTwo | Op::TimesW => {
            [0, 1, 256][random.usize(..3)] | [0, 1, 256][random.usize(..3)] << 16
        }
        Op::PickOfFour => 1 << (8 * random.i32(0..4)),
        Op::PlaceLowH => [1, 256][random.usize(..2)] | random.i32(..) << 16,
        _ if op.class() == crate::machine::Class::Shift && (!in_bits || op == Op::Narrow) => {
            8 * random.i32(-40..40)
        }
        _ => random.i32(..),
    }
}

/// `op` on the inputs and random controls, with every vector of its result as an output.
fn sequence(op: Op, random: &mut Rng) -> Sequence {
    let (spec, in_bits) = (op.spec(), random.bool());
    let mut sequence = Sequence {
        len: 128,
        inputs: INPUTS,
        steps: Vec::new(),
        setup_steps: 0,
        tables: Vec::new(),
        outputs: Vec::new(),
    };
    let (mut args, bits) = (Vec::new(), Arg::Scalar(0x0804_0201));
    for (at, &kind) in spec.operands.iter().enumerate() {
        args.push(match (kind, op, at) {
            (Kind::Vector, ..) if in_bits && op.numeric().is_some() => Arg::Input(at),
            (Kind::Vector, Op::ShiftEachH | Op::ShiftEachW | Op::RotateEachW, 1) => {
                table(&mut sequence, |_| random.u8(..) & !7)
            }
            (Kind::Vector, Op::PickEach, 1) => {
                let picks: Vec<usize> = (0..32).map(|_| random.usize(..5)).collect();
                table(&mut sequence, |lane| (picks[lane / 4] == lane % 4).into())
            }
            (Kind::Vector, Op::TimesEachH | Op::TimesHighH, 1) => {
                let factors: Vec<u16> = (0..64).map(|_| [0, 1, 256][random.usize(..3)]).collect();
                table(&mut sequence, |lane| factors[lane / 2].to_le_bytes()[lane % 2])
            }
            (Kind::Vector, Op::ShiftInto, 2) => table(&mut sequence, |_| 8 * random.u8(..5)),
            (Kind::Vector, ..) => Arg::Input(at),
            (Kind::Pair, ..) => {
                push(&mut sequence, Op::ShuffPair, &[Arg::Input(2), Arg::Input(0), Arg::Scalar(0)])
            }
            (Kind::Predicate, ..) => push(&mut sequence, Op::ToPredicate, &[Arg::Input(0), bits]),
            _ => Arg::Scalar(scalar(op, kind, in_bits, random)),
        });
    }
    // A predicate is set-up to the code generator, even if it is made from an input.
    let is_predicate = |step: &&sequence::Call| step.op.spec().result == Kind::Predicate;
    let result = push(&mut sequence, op, &args);
    sequence.setup_steps = sequence.steps.iter().take_while(is_predicate).count();
    let outputs = match spec.result {
        Kind::Pair => [Op::Low, Op::High].map(|half| push(&mut sequence, half, &[result])).into(),
        Kind::Predicate => {
            vec![push(&mut sequence, Op::Mux, &[result, Arg::Input(1), Arg::Input(2)])]
        }
        _ => vec![result],
    };
    Sequence { outputs: outputs.into_iter().map(Some).collect(), ..sequence }
}

fn program(mut sequence: Sequence, arch: Arch, for_assembly: bool) -> Program {
    let machine = Options::new().arch(arch).machine(128).unwrap();
    let kernel = codegen::kernel(&sequence, Convention::Kernel, &machine).unwrap();
    if !for_assembly {
        sequence.setup_steps = 0;
    }
    let mask =
        Mask::new(vec![Lane::Any; 128 * sequence.outputs.len()], Layout::new().inputs(INPUTS))
            .unwrap();
    let selection = Selection { strategy: "test", sequence, kernel, lower_bound: 0 };
    Program::of_mask(&mask, arch, Convention::Kernel, selection)
}

fn executed<S: Symbol>(sequence: &Sequence, input: &[u8]) -> Vec<Option<u8>> {
    let inputs: Vec<_> = input.chunks(128).map(S::known_vector).collect();
    let trace = sequence.run(&inputs);
    sequence
        .outputs
        .iter()
        .flat_map(|&output| trace.vector(output))
        .map(|byte| byte.value())
        .collect()
}

/// The executor of bits must know every byte, since garbage would agree with anything. That of bytes
/// must agree wherever it knows one.
fn expected(sequence: &Sequence, input: &[u8]) -> Vec<u8> {
    let (by_bits, by_bytes) =
        (executed::<Octet>(sequence, input), executed::<Byte>(sequence, input));
    assert!(by_bytes.iter().zip(&by_bits).all(|(byte, bits)| byte.is_none() || byte == bits));
    by_bits.into_iter().map(Option::unwrap).collect()
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn every_instruction_does_what_the_table_says() {
    let mut random = Rng::with_seed(1);
    for arch in Arch::all().filter(|arch| arch.version() <= 66) {
        let ops =
            Op::ALL.iter().filter(|op| !op.is_external() && op.spec().since == arch.version());
        let sequences: Vec<Sequence> =
            ops.flat_map(|&op| [op; 32]).map(|op| sequence(op, &mut random)).collect();
        let call = |(at, sequence): (usize, &Sequence)| {
            let input = random_bytes(at as u64, 128 * INPUTS);
            Call {
                name: format!("f{at}"),
                input,
                output_bytes: 128 * sequence.outputs.len(),
                in_registers: false,
            }
        };
        let calls: Vec<Call> = sequences.iter().enumerate().map(call).collect();
        for file in ["all.s", "all.c", "all.ll"] {
            let mut module = Module::new();
            for (call, sequence) in calls.iter().zip(&sequences) {
                module.push(&call.name, program(sequence.clone(), arch, file == "all.s")).unwrap();
            }
            let text = match file {
                "all.s" => module.assembly().unwrap(),
                "all.c" => module.c_header("").unwrap(),
                _ => module.llvm_ir(),
            };
            let workshop = Workshop::new(arch.version(), 128);
            let outputs = workshop.call(&[&workshop.build(file, &text)], &calls);
            for ((call, sequence), output) in calls.iter().zip(&sequences).zip(outputs) {
                assert_eq!(output, expected(sequence, &call.input), "{file}: {:?}", sequence.steps);
            }
        }
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn no_instruction_exists_before_its_first_architecture() {
    // On v60 these take another unit than the table's, and so go unused.
    let is_older = |op: &Op| [Op::SaturateHToUb, Op::SaturateWToH].contains(op);
    for &op in Op::ALL.iter().filter(|op| op.spec().since > 60 && !is_older(op)) {
        let text = program(sequence(op, &mut Rng::with_seed(2)), "v66".parse().unwrap(), true)
            .assembly("f")
            .unwrap();
        let before = Arch::all().filter(|arch| arch.version() < op.spec().since).last().unwrap();
        let workshop = Workshop::new(before.version(), 128);
        workshop.write("f.s", text);
        assert!(workshop.try_llvm("llvm-mc-22", &["f.s"]).is_err(), "{op:?} assembles on {before}");
    }
}
