//! What holds for any mask and any options.

use crate::common;

use std::collections::BTreeSet;

use crate::common::masks::{self, Shape};
use crate::common::{assert_correct, parse, solved};
use fastrand::Rng;
use hvx_shuffle::{
    Arch, Convention, Effort, Error, Instruction, Layout, Mask, Objective, Options, Program,
    candidates, select,
};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select as one_of;

const OBJECTIVES: [Objective; 4] =
    [Objective::Loop, Objective::Throughput, Objective::Once, Objective::Size];

prop_compose! {
    fn request()(
        len in one_of(&[128usize, 128, 64][..]),
        size in one_of(&[1usize, 2, 4, 8][..]),
        inputs in prop_oneof![6 => 1..4usize, 3 => 1..10usize, 1 => 1..40usize],
        outputs in prop_oneof![6 => 1..3usize, 3 => 1..10usize, 1 => 1..40usize],
        arch in 0..12usize,
        objective in one_of(&OBJECTIVES[..]),
        effort in one_of(&[Effort::Fast, Effort::Default][..]),
        convention in one_of(&[Convention::Kernel, Convention::Registers, Convention::Strided][..]),
        seed: u64,
    ) -> (Mask, Options) {
        let arch = Arch::all().nth(if len == 64 { arch % 3 } else { arch }).unwrap();
        let options = Options::new().arch(arch).objective(objective).effort(effort).convention(convention);
        (Shape { len, size, inputs, outputs }.any(&mut Rng::with_seed(seed)), options)
    }
}

/// The instructions that came after v60, with their first architectures.
fn assert_within_arch(program: &Program) {
    for name in program.steps().map(|step| step.instruction().name()) {
        let since = match name {
            "vrotr" | "vasr.into" => 66,
            "vmpyuhe" | "vmpyuhe.acc" | "vaslh.acc" => 65,
            "vandvqv" | "vandvnqv" | "lvsplath" => 62,
            _ if name.starts_with("vlut") && name.ends_with('i') => 62,
            _ => 60,
        };
        assert!(since <= program.arch().version(), "{name} on {}", program.arch());
    }
}

fn rank(program: &Program, objective: Objective) -> Vec<u32> {
    objective.criteria(&program.cost()).map(|(_, figure)| figure).collect()
}

proptest! {
    #![proptest_config(common::seeded(common::setting("CASES").unwrap_or(400) as u32))]

    #[test]
    fn every_candidate_is_correct((mask, options) in request()) {
        let programs = candidates(&mask, &options).unwrap();
        prop_assert_eq!(&programs[0], &select(&mask, &options).unwrap());
        for program in &programs {
            assert_correct(program);
            assert_within_arch(program);
        }
    }

    #[test]
    fn the_callers_limits_are_kept((mask, options) in request(), vectors in 6..=32usize, predicates in 0..=4usize, seed: u64) {
        // Look-ups alone reach any mask, so with them there is always an answer.
        let mut random = Rng::with_seed(seed);
        let stays = |op: &Instruction| matches!(op.name(), "vlutvvb" | "vlutvvb.oracc") || random.u8(..4) > 0;
        let allowed = Instruction::all().filter(stays).collect_vec();
        let options = options.instructions(allowed.clone()).vector_registers(vectors).predicate_registers(predicates);
        let program = solved(&mask, &options);
        prop_assert!(program.steps().all(|step| allowed.contains(&step.instruction())));
        prop_assert!(program.cost().vector_registers as usize <= vectors);
        prop_assert!(program.cost().predicate_registers as usize <= predicates);
    }

    #[test]
    fn passes_and_muxes_alone_reach_any_mask((mask, options) in request()) {
        let allowed = ["vdelta", "vrdelta", "vmux", "vandvrt"].map(|name| Instruction::from_name(name).unwrap());
        let program = solved(&mask, &options.instructions(allowed));
        prop_assert!(program.steps().all(|step| allowed.contains(&step.instruction())));
    }

    #[test]
    fn renumbering_the_vectors_of_a_kernel_changes_no_ops((mask, options) in request(), seed: u64) {
        let options = options.convention(Convention::Kernel).objective(Objective::Loop);
        let other = masks::renumbered(&mask, &mut Rng::with_seed(seed));
        prop_assert_eq!(solved(&other, &options).cost().ops, solved(&mask, &options).cost().ops);
    }

    #[test]
    fn more_effort_is_never_dearer((mask, options) in request(), objective in one_of(&OBJECTIVES[..])) {
        let options = options.objective(objective).convention(Convention::Kernel);
        let [fast, default] = [Effort::Fast, Effort::Default].map(|effort| solved(&mask, &options.clone().effort(effort)));
        prop_assert!(rank(&default, objective) <= rank(&fast, objective));
    }
}

proptest! {
    #![proptest_config(common::seeded(12))]

    #[test]
    fn the_most_effort_is_no_dearer_and_threads_change_nothing((mask, options) in request(), objective in one_of(&OBJECTIVES[..])) {
        let options = options.objective(objective).convention(Convention::Kernel);
        let most = options.clone().effort(Effort::Max);
        let serial = solved(&mask, &most.clone().parallel(false));
        prop_assert!(rank(&serial, objective) <= rank(&solved(&mask, &options), objective));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        prop_assert_eq!(serial, pool.install(|| solved(&mask, &most)));
    }
}

#[test]
fn each_strategy_wins_somewhere() {
    let mut random = Rng::with_seed(1);
    // A winner is known by its name, so no two entries may share one.
    assert!(hvx_shuffle::internals::strategies().all_unique());
    let mut idle: BTreeSet<&str> = hvx_shuffle::internals::strategies().collect();
    let catalogue = common::catalogue().into_iter().map(|entry| entry.mask);
    let rare = [
        "[i + 3, z, z, 128 + i] for i in range(0, 128, 4)",
        "128 * v + (49 + i) % 128 if i % 2 == 0 else z for v in 0..4 for i in 0..128",
        "128*(i/64) + (2*(i%64) + v)/4*3 + (2*i + v)%4 if (2*i + v)%4 < 3 else z for v in 0..2 for i in 0..128",
        "(64*[3, 0, 6, 1, 5, 7, 2, 4][i/64] + i%64 + 20) % 512 for i in 0..512",
        "[3, 77, 18, 101, 60][(i * i + v * i / 3) % 5] for v in 0..4 for i in 0..128",
    ];
    let mixed = std::iter::repeat_with(|| {
        Shape::bytes(random.usize(1..7), random.usize(1..5)).any(&mut random)
    });
    for mask in catalogue.chain(rare.map(parse)).chain(mixed).take(4000) {
        idle.remove(solved(&mask, &Options::new()).strategy());
        if idle.is_empty() {
            return;
        }
    }
    panic!("these never won: {idle:?}");
}

#[test]
fn another_objective_does_better_in_its_measure_on_under_one_mask_in_a_hundred() {
    let (mut random, mut beaten) = (Rng::with_seed(common::setting("SEED").unwrap_or(1)), [0; 4]);
    for _ in 0..600 {
        let mask = Shape {
            size: 1 << random.u8(..3),
            ..Shape::bytes(random.usize(1..6), random.usize(1..5))
        }
        .any(&mut random);
        let programs =
            OBJECTIVES.map(|objective| solved(&mask, &Options::new().objective(objective)));
        for ((objective, own), beaten) in OBJECTIVES.into_iter().zip(&programs).zip(&mut beaten) {
            *beaten += u32::from(
                programs.iter().any(|other| rank(other, objective)[0] < rank(own, objective)[0]),
            );
        }
    }
    println!("of 600 masks, {beaten:?} for {OBJECTIVES:?}");
    assert!(beaten.iter().all(|&count| count < 6), "{beaten:?}");
}

#[test]
fn each_objective_is_best_at_its_own_figure() {
    let mask =
        parse("2*p + c/2 if c % 2 == 0 else 256 + 128*(c/2) + p for p in 0..32 for c in 0..4");
    let reversal = parse("127 - i for i in 0..128");
    let halfwords = Mask::parse(
        "z if i%4==3 else i/2+i%2*256 for i in 0..512",
        hvx_shuffle::Layout::new().element_bytes(2),
    )
    .unwrap();
    for mask in [
        mask,
        reversal,
        halfwords,
        parse("(r c) -> (c r), r=16, c=8"),
        parse("3*i for i in 0..171"),
    ] {
        let programs =
            OBJECTIVES.map(|objective| solved(&mask, &Options::new().objective(objective)));
        for (objective, own) in OBJECTIVES.into_iter().zip(&programs) {
            assert!(
                programs.iter().all(|other| rank(own, objective)[0] <= rank(other, objective)[0]),
                "{objective:?} {mask}"
            );
        }
    }
}

#[test]
fn the_largest_masks_are_solved() {
    let mut random = Rng::with_seed(1);
    for (inputs, outputs) in [(256, 256), (256, 1), (1, 256), (33, 33)] {
        let shape = Shape::bytes(inputs, outputs);
        for kind in [Shape::permutation, Shape::gather, Shape::bits, Shape::strided] {
            let program = solved(
                &kind(shape, &mut random),
                &Options::new().convention(Convention::Registers),
            );
            assert_eq!(program.assembly("f"), Err(Error::TooLargeForRegisters("f".into())));
        }
    }
}

#[test]
fn impossible_restrictions_are_errors() {
    let mask = masks::Shape::bytes(1, 1).permutation(&mut Rng::with_seed(1));
    let refusal = |options: Options| select(&mask, &options).unwrap_err();
    assert_eq!(refusal(Options::new().instructions([])), Error::NoSequence);
    assert!(refusal(Options::new().vector_registers(5)).to_string().contains("6 to 32"));
    assert!(refusal(Options::new().predicate_registers(5)).to_string().contains("0 to 4"));
    assert!(solved(&mask, &Options::new()).run(&[0; 127]).is_err());
}

/// A load that feeds a step of its own packet must still reach the register in which it is returned.
#[test]
fn a_table_can_be_both_an_operand_and_an_output() {
    let allowed = ["vmux", "vandvrt"].map(|name| Instruction::from_name(name).unwrap());
    let options = Options::new().instructions(allowed).convention(Convention::Registers);
    solved(&parse("i if i == 130 else z for i in 0..256 if i < 132"), &options);
    solved(&parse("z if i < 130 else i for i in 0..132"), &options);
}

#[test]
fn a_permutation_and_its_inverse_come_to_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for (vectors, size) in itertools::iproduct!(1..5, [1, 2, 4, 8]) {
        let (layout, count) = (Layout::new().element_bytes(size), vectors * 128 / size);
        let mut indices: Vec<i32> = (0..count as i32).collect();
        random.shuffle(&mut indices);
        let mask = Mask::from_indices(indices, layout).unwrap();
        let (inverse, identity) = (mask.inverse().unwrap(), Mask::new(0..count, layout).unwrap());
        assert_eq!(
            [mask.then(&inverse), inverse.then(&mask)],
            [Ok(identity.clone()), Ok(identity)]
        );
    }
}

#[test]
fn a_request_is_a_key_for_a_cache() {
    let mask = Mask::from_indices([1, -1], Layout::new()).unwrap();
    let options = [Options::new(), Options::new().predicate_registers(2), Options::new()];
    let keys: std::collections::HashSet<_> = options.map(|options| (mask.clone(), options)).into();
    assert_eq!(keys.len(), 2);
}
