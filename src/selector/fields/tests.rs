//! Every lowering by itself, and every plan: a contest would hide one that is wrong or never applies.

use itertools::Itertools;

use super::lowering::{Choice, Lowering};
use super::*;
use crate::Layout;
use crate::check::{Wanted, check_sequence};
use crate::machine::Symbol;
use crate::selector::conversions::planner;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::selector::search::LOOP_OBJECTIVES;
use crate::shuffle::bytes::Vector;

const CONVERSIONS: [&str; 4] = [
    "b:5 g:6 r:5 -> 0:3 r 0:2 g 0:3 b",
    "lo:4 hi:4 -> lo:s8 hi:s8",
    "a:12 b:12 -> a:16, b:16",
    "(a:1 b:1)*8 -> a*8 b*8",
];

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap()
}

/// `wanted`, with each bit that it names taken from `sources`.
fn taken_from(wanted: &Octets, sources: &[Octets]) -> Octets {
    wanted.map(|octet| octet.relocated(|at| bit(&sources[at / VECTOR_BITS], at % VECTOR_BITS)))
}

/// Its outputs, if its shuffles and jobs each do what they say.
fn outputs_of(lowering: &Lowering) -> Vec<Octets> {
    let as_bits = |vector: &Vector| vector.map(Octet::from);
    let run = |jobs: &[lowering::Job], operands: &[Octets]| {
        let result = |job: &lowering::Job| {
            taken_from(&job.want, &job.operands.iter().map(|&at| operands[at]).collect_vec())
        };
        jobs.iter().map(result).collect_vec()
    };
    let mut operands = lowering.operands.iter().map(as_bits).collect_vec();
    for helper in lowering.helpers.chunks(1) {
        operands.extend(run(helper, &operands));
    }
    let results = run(&lowering.jobs, &operands);
    lowering.outputs.iter().map(|output| taken_from(&as_bits(output), &results)).collect()
}

#[test]
fn every_lowering_is_its_conversion_and_each_kind_applies_to_some() {
    let mut names = Vec::new();
    for text in CONVERSIONS {
        let wants = conversion(text).block_of_bits();
        for choice in Choice::all(&wants) {
            let Some(lowering) = choice.lower(&wants, 128) else { continue };
            let mut pairs = outputs_of(&lowering).into_iter().zip_eq(&wants);
            assert!(
                pairs.all(|(have, want)| Octet::holds(&have, want)),
                "{text}: {}",
                choice.name()
            );
            names.push(choice.name());
        }
    }
    assert_eq!(names.iter().unique().count(), 6, "{names:?}");
}

#[test]
fn every_plan_is_right_though_it_may_lose() {
    let (options, machine) = (Options::new(), Options::new().machine(128).unwrap());
    for conversion in CONVERSIONS.into_iter().chain(["a:4 b:4 -> a+3 ~b"]).map(conversion) {
        let mut planner = planner(&conversion, &LOOP_OBJECTIVES[..1], &options, machine);
        let wanted = Wanted::of(&conversion);
        let plans = planner.plans(Effort::Fast).into_iter().flat_map(|own| own.1).collect_vec();
        assert!(!plans.is_empty());
        for candidate in plans {
            let (graph, inputs) = (&candidate.plan.graph, conversion.whole_bytes.inputs());
            let sequence =
                materialize(graph, &planner.numbering(), inputs, Order::Frugal, Forms::Computed);
            assert_eq!(check_sequence(&sequence, &wanted, &machine), Ok(()), "{conversion}");
        }
    }
}
