//! QEMU has no 64-byte mode, so LLVM is the second source there: the instruction that llc picks for
//! a one-instruction mask must perform that mask in our executor.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::tools::Workshop;
use crate::machine::{self, Argument, Instruction, Kind, Op};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, Vector};

const LEN: usize = 64;

/// Masks over two inputs, from the plain meaning of each idiom. Odd lanes of `None` are gaps.
fn idioms() -> Vec<Vec<Option<usize>>> {
    let mut masks = Vec::new();
    let mut add = |count: usize, lane: &dyn Fn(usize) -> usize| {
        masks.push((0..count).map(|at| Some(lane(at))).collect_vec())
    };
    for amount in 1..LEN {
        add(LEN, &|i| i + amount);
        add(LEN, &|i| (i + amount) % LEN);
        add(LEN, &|i| i ^ amount);
        add(LEN, &|i| (i * (amount | 1) + amount) % LEN);
        add(LEN, &|i| i + if (i * amount) % 7 < 3 { LEN } else { 0 });
    }
    for size in [1, 2, 4, 8, 16] {
        let count = LEN / size;
        let mut add = |vectors: usize, element: &dyn Fn(usize) -> usize| {
            add(vectors * LEN, &|i| element(i / size) * size + i % size)
        };
        add(2, &|j| j / 2 + j % 2 * count);
        add(2, &|j| 2 * j % (2 * count) + j / count);
        add(1, &|j| j / 2 + j % 2 * count / 2);
        add(1, &|j| 2 * j % count + 2 * j / count);
        add(1, &|j| j / 3);
        add(1, &|j| (j + j / 3).min(count - 1));
        for odd in 0..2 {
            add(1, &|j| 2 * j + odd);
            add(1, &|j| j / 2 * 2 + odd + j % 2 * count);
        }
    }
    for size in [1, 2] {
        masks.push(
            (0..2 * LEN)
                .map(|i| (i & size == 0).then_some(i / (2 * size) * size + i % size))
                .collect(),
        );
    }
    masks
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a few values in a test")]
enum Held {
    Number(i32),
    Vectors([Vector; 2]),
}

/// Runs a function in LLVM's machine IR. `None` if it uses something that our table lacks.
fn interpret(function: &str, used: &mut BTreeSet<Op>) -> Option<[Vector; 2]> {
    let single = |vector| Held::Vectors([vector, ANY_VECTOR]);
    let mut values: HashMap<&str, Held> = [("$v0", 0), ("$v1", 1)]
        .map(|(name, input)| (name, single(bytes::identity(input, LEN))))
        .into();
    let constants =
        function.lines().filter(|line| line.trim_start().starts_with("value:")).map(|line| {
            let bytes = line.split("i8 ").skip(1).map(|text| {
                text.split([',', '>']).next().unwrap().parse::<i8>().map_or(0, |byte| byte as u8)
            });
            let bytes = bytes.collect_vec();
            single(bytes::vector(bytes.len(), |lane| Byte::known(bytes[lane])))
        });
    let (constants, mut ops) = (constants.collect_vec(), Vec::new());
    for (result, instruction) in function.lines().filter_map(|line| line.trim().split_once(" = ")) {
        let instruction = instruction.split(" ::").next()?.replace("killed ", "");
        let (opcode, operands) = instruction.split_once(' ').unwrap_or((&instruction, ""));
        let operands = operands.split(", ").filter(|operand| !operand.is_empty()).collect_vec();
        let read = |operand: &str| match (operand.parse(), operand.split_once('.')) {
            (Ok(number), _) => Some(Held::Number(number)),
            (_, Some((_, index))) if operand.contains("%const") => {
                constants.get(index.parse::<usize>().ok()?).copied()
            }
            (_, Some((pair, half))) => match values.get(pair)? {
                Held::Vectors(halves) => Some(single(halves[usize::from(half == "vsub_hi")])),
                Held::Number(_) => None,
            },
            _ => values.get(operand).copied(),
        };
        let vector = |operand: &str| {
            if let Held::Vectors([low, _]) = read(operand)? { Some(low) } else { None }
        };
        let held = match opcode {
            "COPY" | "A2_tfrsi" | "V6_vL32b_ai" => read(operands[0])?,
            "IMPLICIT_DEF" => single(ANY_VECTOR),
            "REG_SEQUENCE" => {
                let halves = [vector(operands[0])?, vector(operands[2])?];
                Held::Vectors(if operands[1].ends_with("lo") {
                    halves
                } else {
                    [halves[1], halves[0]]
                })
            }
            "V6_veqb" => {
                let (a, b) = (vector(operands[0])?, vector(operands[1])?);
                single(bytes::vector(LEN, |lane| Byte::known((a[lane] == b[lane]).into())))
            }
            _ => {
                let op = Instruction::from_name(&opcode.strip_prefix("V6_")?.replace('_', "."))?.0;
                let held: Vec<Held> =
                    operands.iter().map(|operand| read(operand)).collect::<Option<_>>()?;
                let operands = held.iter().zip(op.spec().operands).map(|(held, kind)| match held {
                    Held::Number(number) => Argument::Scalar(*number),
                    Held::Vectors([low, high]) if *kind == Kind::Pair => Argument::Pair(low, high),
                    Held::Vectors([low, _]) => Argument::Vector(low),
                });
                ops.push(op);
                Held::Vectors(machine::execute(op, &operands.collect_vec(), LEN))
            }
        };
        let name = result.split(':').next()?;
        values.insert(if name.starts_with('$') { "result" } else { name }, held);
    }
    used.extend(ops);
    if let Held::Vectors(result) = values.get("result")? { Some(*result) } else { None }
}

#[test]
#[ignore = "needs llvm-22"]
fn what_llc_picks_for_an_idiom_performs_it_in_our_executor() {
    let masks = idioms();
    let function = |(at, mask): (usize, &Vec<Option<usize>>)| {
        let lanes = mask
            .iter()
            .map(|lane| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}")))
            .join(", ");
        let count = mask.len();
        format!(
            "define <{count} x i8> @f{at}(<64 x i8> %a, <64 x i8> %b) {{\n\
             %r = shufflevector <64 x i8> %a, <64 x i8> %b, <{count} x i32> <{lanes}>\nret <{count} x i8> %r\n}}\n"
        )
    };
    let workshop = Workshop::new(65, LEN);
    workshop.write("idioms.ll", masks.iter().enumerate().map(function).join(""));
    let listing = workshop
        .llvm("llc-22", &["idioms.ll", "-stop-after=hexagon-isel", "-simplify-mir", "-o", "-"]);

    let (mut used, mut confirmed) = (BTreeSet::new(), 0);
    for (mask, function) in masks.iter().zip_eq(listing.split("\nname:").skip(1)) {
        let Some(result) = interpret(function, &mut used) else { continue };
        for (have, lanes) in result.iter().zip(mask.chunks(LEN)) {
            let want = bytes::vector(LEN, |at| {
                lanes[at].map_or(Byte::ANY, |lane| Byte::of(lane / LEN, lane % LEN))
            });
            assert!(bytes::satisfies(have, &want), "{mask:?}\n{function}");
        }
        confirmed += 1;
    }
    assert!(10 * confirmed >= 9 * masks.len(), "only {confirmed} of {} could be run", masks.len());
    use Op::*;
    let expected = [
        Align,
        AlignImm,
        LeftAlignImm,
        Delta,
        ReverseDelta,
        ShuffPair,
        DealPair,
        ShuffB,
        ShuffH,
        DealB,
        DealH,
        PackEvenB,
        PackEvenH,
        PackOddB,
        PackOddH,
        UnpackB,
        UnpackH,
        ShuffEvenB,
        ShuffEvenH,
        ShuffOddB,
        ShuffOddH,
        Mux,
    ];
    assert_eq!(expected.iter().filter(|op| !used.contains(op)).collect_vec(), [&Mux; 0]);
}
