//! The selector finds what is known to be reachable.

use crate::common;

use crate::common::masks::{Shape, planted, punched, renumbered};
use crate::common::{models, ops, parse, solved};
use fastrand::Rng;
use hvx_shuffle::{Convention, Effort, Instruction, Lane, Layout, Mask, Options};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

fn random() -> Rng {
    Rng::with_seed(common::setting("SEED").unwrap_or(1))
}

#[test]
fn each_catalogue_entry_takes_the_ops_that_it_states() {
    let catalogue = common::catalogue();
    assert!(catalogue.len() >= 60);
    for entry in catalogue {
        assert_eq!(Some(ops(&entry.mask)), entry.ops, "{}", entry.name);
    }
}

/// The entries of the catalogue that take more ops once they are `weakened`.
fn raised_by(mut weakened: impl FnMut(&Mask) -> Mask) -> Vec<String> {
    let raised = common::catalogue()
        .into_iter()
        .filter(|entry| Some(ops(&weakened(&entry.mask))) > entry.ops);
    raised.map(|entry| entry.name).collect()
}

fn without(mask: &Mask, hole: std::ops::Range<usize>) -> Mask {
    let lanes = mask
        .lanes()
        .enumerate()
        .map(|(at, lane)| if hole.contains(&at) { Lane::Any } else { lane });
    Shape { len: 128, size: mask.element_bytes(), inputs: mask.inputs(), outputs: mask.outputs() }
        .mask(lanes)
}

#[test]
fn holes_or_a_cut_tail_do_not_raise_the_ops() {
    let mut random = random();
    for percent in [1, 5, 15, 30, 50] {
        assert_eq!(
            raised_by(|mask| punched(mask, Lane::Any, percent, &mut random)),
            [""; 0],
            "{percent}%"
        );
    }
    assert_eq!(raised_by(|mask| without(mask, mask.lanes().len() * 5 / 8..usize::MAX)), [""; 0]);
}

/// Too little may be left of a record to tell its fields apart.
#[test]
fn mostly_holes_or_an_empty_vector_seldom_raise_the_ops() {
    let mut random = random();
    let mut raised = [70, 90]
        .map(|percent| raised_by(|mask| punched(mask, Lane::Any, percent, &mut random)))
        .to_vec();
    raised.push(raised_by(|mask| without(mask, random.usize(1..mask.lanes().len())..usize::MAX)));
    raised.push(raised_by(|mask| {
        let (lanes, emptied) = (128 / mask.element_bytes(), random.usize(..mask.outputs()));
        without(mask, emptied * lanes..(emptied + 1) * lanes)
    }));
    println!("{raised:?}");
    assert!(raised.iter().all(|names| names.len() <= 5), "{raised:?}");
}

#[test]
fn renumbering_a_catalogue_mask_changes_no_ops() {
    let mut random = random();
    for (entry, _) in iproduct!(&common::catalogue(), 0..4) {
        assert_eq!(Some(ops(&renumbered(&entry.mask, &mut random))), entry.ops, "{}", entry.name);
    }
}

#[test]
fn known_constructions_are_found() {
    let cases = [
        // A rotation of all the vectors, before or after a transpose.
        ("(8*p + c + 37) % 1024 for c in 0..8 for p in 0..128", 20, 20),
        ("(i + 37) % 1024 % 128 * 8 + (i + 37) % 1024 / 128 for i in 0..1024", 20, 20),
        // Pair shuffles that need no permute unit.
        ("128*c + 4*w + r for r in 0..4 for w in 0..32 for c in 0..4", 4, 2),
        ("[4*w + r, z, z, z] for r in 0..4 for w in 0..32", 3, 2),
        // Accumulating shifts, vasrinto, and a shift on the multipliers.
        ("[i + 3, z, z, 128 + i] for i in range(0, 128, 4)", 2, 2),
        ("[i, i + 1, i + 2, 128 + i] for i in range(0, 128, 4)", 1, 1),
        ("z if i % 4 == 0 else i - 1 for i in 0..256", 2, 1),
        ("fill(16) if i == 0 else i - 1 for i in 0..128", 1, 1),
    ];
    for (formula, most_ops, most_cycles) in cases {
        let cost = solved(&parse(formula), &Options::new()).cost();
        assert!(cost.ops <= most_ops && cost.cycles <= most_cycles, "{formula}: {cost:?}");
    }
    assert!(ops(&Shape::bytes(12, 12).gather(&mut random())) <= 92);
}

#[test]
fn results_are_made_in_their_registers() {
    let in_registers = Options::new().convention(Convention::Registers);
    let formulas = [
        "2*i+1 if i<128 else u for i in 0..256",
        "(p c) -> (c p), p=8, c=8",
        "p -> (p r), p=128, r=4",
        "(p c) -> (c p), p=128, c=4",
        "x -> x:32",
        "u if c == 3 else 3*p + c for p in 0..128 for c in 0..4",
    ];
    for mask in formulas.map(parse) {
        assert_eq!(solved(&mask, &in_registers).cost().ops, ops(&mask), "{mask}");
    }
    let rotated = solved(&parse("(i + 128) % 384 for i in 0..384"), &in_registers);
    assert!(
        rotated
            .assembly("f")
            .unwrap()
            .contains(&format!("// ops {0} (0 + {0} copies)", rotated.cost().ops))
    );
}

/// Of 200 masks that `count` instructions give, those that take more.
fn missed(count: usize, random: &mut Rng) -> Vec<Mask> {
    let masks = (0..200).map(|_| planted(128, count, random)).collect_vec();
    masks.into_par_iter().filter(|mask| ops(mask) > count as u32).collect()
}

#[test]
fn planted_programs_are_found_again() {
    let mut random = random();
    let most = Options::new().effort(Effort::Max);
    assert_eq!(missed(1, &mut random), []);
    for (count, allowed, allowed_at_most_effort) in [(2, 5, 1), (3, 40, 14)] {
        let mut missed = missed(count, &mut random);
        assert!(missed.len() <= allowed, "{} of length {count} are missed", missed.len());
        missed.retain(|mask| solved(mask, &most).cost().ops > count as u32);
        assert!(
            missed.len() <= allowed_at_most_effort,
            "of length {count}, these are missed:\n{}",
            missed.iter().join("\n")
        );
    }
}

#[test]
fn masks_without_structure_take_the_known_counts() {
    let mut random = random();
    for size in [1, 2, 4] {
        let shape = |inputs, outputs| Shape { size, ..Shape::bytes(inputs, outputs) };
        for (inputs, outputs, most) in
            [(1, 1, 2), (2, 1, 4), (2, 2, 5), (3, 3, 9), (4, 4, 13), (8, 8, 33)]
        {
            assert!(
                ops(&shape(inputs, outputs).permutation(&mut random)) <= most,
                "{inputs} -> {outputs}"
            );
        }
        assert!(ops(&shape(1, 1).gather(&mut random)) <= 3);
        assert!(ops(&shape(4, 1).gather(&mut random)) <= 9);
    }
}

#[test]
fn constants_take_their_cheapest_form() {
    let setup = |formula| {
        let cost = solved(&parse(formula), &Options::new()).cost();
        (cost.ops, cost.setup, cost.table_bytes)
    };
    assert_eq!(setup("i + 5 for i in 0..128"), (1, 0, 0), "an immediate");
    assert_eq!(setup("i + 125 for i in 0..128"), (1, 0, 0), "an immediate from the other end");
    assert_eq!(setup("i + 50 for i in 0..128"), (1, 1, 0), "a scalar");
    assert_eq!(setup("127 - i for i in 0..128"), (1, 2, 0), "a splat");
    assert_eq!(setup("i + 128 * (i >= 50) for i in 0..128"), (1, 2, 0), "vsetq");
    assert_eq!(
        setup("i + 128 * (i % 4 == 1) for i in 0..128"),
        (1, 3, 0),
        "a predicate from a splat"
    );
    assert_eq!(
        setup("(p c) -> (c p), p=128, c=3").2,
        4 * 128,
        "three controls, and one table of predicates"
    );
}

#[test]
fn minimal_is_said_only_where_the_bound_is_met() {
    let bound = |formula| {
        let program = solved(&parse(formula), &Options::new());
        (program.lower_bound(), program.cost().ops, program.is_minimal())
    };
    assert_eq!(bound("i for i in 0..128"), (0, 0, true));
    assert_eq!(bound("(r c) -> (c r), r=16, c=8"), (2, 2, true));
    assert_eq!(bound("4 * i for i in 0..128"), (3, 3, true));
    assert_eq!(bound("(p c) -> (c p), p=128, c=3"), (2, 6, false));
}

/// Several instructions can give one result, and the caller may allow any one of them.
#[test]
fn the_bound_holds_when_only_one_spelling_is_allowed() {
    let spellings = [
        ("vdeal", "vdealvdd"),
        ("vshuff", "vshuffvdd"),
        ("valign", "valignb"),
        ("vror", "vror"),
        ("vasr", "vasrwh"),
        ("vrmpy", "vrmpyub"),
        ("vdmpy", "vdmpybus"),
        ("vmpye", "vmpyuhe"),
    ];
    let inputs = [0, 1].map(|number| models::input(number, 128));
    for (model, (_, own)) in iproduct!(&models::controlled(128), spellings)
        .filter(|(model, (name, _))| model.name == *name)
    {
        let allowed = [own, "lo", "hi", "vlutvvb", "vlutvvb.oracc"]
            .map(|name| Instruction::from_name(name).unwrap());
        let lanes = (model.apply)(&inputs[0], &inputs[1]);
        let mask = Shape::bytes(2, lanes.len() / 128).mask(lanes);
        let program = solved(&mask, &Options::new().instructions(allowed).effort(Effort::Fast));
        assert!(program.lower_bound() <= 1, "{own} {}", model.control);
        assert!(program.cost().ops <= 1 || model.name != "vdeal", "{own} {}", model.control);
    }
}

#[test]
fn a_load_through_the_address_of_a_table_stalls_in_the_next_packet() {
    let options = Options::new().convention(Convention::Registers);
    let cost = solved(&parse("i * 5 % 128 for i in 0..128"), &options).cost();
    assert_eq!((cost.ops, cost.packets, cost.stalls), (1, 2, 1));
}

#[test]
fn predicates_beyond_four_are_not_resident() {
    let cost = solved(&parse("(p c) -> (c p), p=128, c=7"), &Options::new()).cost();
    assert!(cost.predicate_registers <= 4 && cost.nonresident_constants > 0);
    assert_eq!(
        solved(&parse("(p c) -> (c p), p=128, c=3"), &Options::new()).cost().nonresident_constants,
        0
    );
}

#[test]
fn a_strided_transpose_takes_within_a_tenth_of_a_kernels_packets() {
    for (rows, size) in [(16, 8), (32, 4), (64, 2), (128, 1)] {
        let text = format!("(r c) -> (c r), r={rows}, c={rows}");
        let mask = Mask::parse(&text, Layout::new().element_bytes(size)).unwrap();
        let [plain, strided] = [Convention::Kernel, Convention::Strided]
            .map(|convention| solved(&mask, &Options::new().convention(convention)).cost().packets);
        assert!(10 * strided <= 11 * plain, "{text}: {strided} against {plain}");
    }
}
