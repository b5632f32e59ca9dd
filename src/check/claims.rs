//! Works out whether the shapes that some code computes are the formulas that are wanted.
//!
//! ```text
//! have    vavg:rnd(a, vavg(a, b))       both are run on every a and b
//! want    (3*a + b + 2) >> 2
//! ```
//!
//! With too many inputs for that, they are run on [samples](super::samples).

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Fault;
use super::samples::Sampler;
use crate::machine::terms::{Claim, Function, Shape, Source};
use crate::machine::{Numeric, Terms};
use crate::shuffle::bits::Bit;
use crate::shuffle::formula::{Formula, Node, Range, Table};

/// Inputs times operations, for all the claims of a run: about a tenth of a second.
const MOST_WORK: usize = 1 << 23;
/// However large the formulas, so many inputs are all tried, or drawn.
const FEWEST_INPUTS: usize = 1 << 10;
/// More samples found no fault that these miss, among the damaged functions of the tests.
const MOST_SAMPLES: usize = 1 << 14;
/// Inputs are run in batches. A table that comes at run time is drawn anew for each.
const BATCH: usize = 256;

/// Settles the claims that are new.
pub fn settle(terms: &mut Terms) -> Result<(), Fault> {
    let claims = terms.take_claims();
    let shape_of = |claim: &Claim| Source::of(claim.want).map(|own| own.0);
    let groups = claims.into_iter().sorted_by_key(shape_of).chunk_by(shape_of);
    let trials =
        groups.into_iter().map(|(_, claims)| Trial::new(terms, claims.collect())).collect_vec();
    trials.iter().try_for_each(|trial| trial.run(MOST_WORK / trials.len()))
}

/// Some bits of a record or of the arguments, and the numbers that they may hold.
struct Variable {
    bits: Vec<(Source, usize)>,
    range: Range,
}

/// The claims on one formula.
struct Trial<'a> {
    terms: &'a Terms,
    claims: Vec<Claim>,
    formula: &'a Formula,
    /// Those that the claims depend on, in order.
    shapes: Vec<usize>,
    variables: Vec<Variable>,
}

impl<'a> Trial<'a> {
    fn new(terms: &'a Terms, claims: Vec<Claim>) -> Trial<'a> {
        let Some((Source::Shape(wanted), _)) = Source::of(claims[0].want) else {
            unreachable!("a claim is on a shape")
        };
        let Shape { function: Function::Formula(formula), operands: fields } =
            &terms.shapes[wanted]
        else {
            unreachable!("what is wanted is a formula")
        };
        let (mut shapes, mut record_bits) = (BTreeSet::new(), BTreeSet::new());
        let mut unseen = claims.iter().flat_map(|claim| [claim.have, claim.want]).collect_vec();
        while let Some(bit) = unseen.pop() {
            match Source::of(bit) {
                Some((Source::Shape(shape), _)) if shapes.insert(shape) => {
                    unseen.extend(terms.shapes[shape].operands.iter().flatten())
                }
                Some(place @ (Source::RecordByte(_), _)) => _ = record_bits.insert(place),
                _ => {}
            }
        }
        let variable = |node: &Node| match *node {
            Node::Field { number, bits, is_signed } => Some(Variable {
                bits: fields[number].iter().copied().map(Source::of).collect::<Option<_>>()?,
                range: Range::of_bits(bits, is_signed),
            }),
            Node::Argument { start, range } => Some(Variable {
                bits: (0..32).map(|at| (Source::ArgumentByte(start + at / 8), at % 8)).collect(),
                range,
            }),
            _ => None,
        };
        let mut variables = formula.nodes().filter_map(variable).collect_vec();
        // The code may read bits that the formula does not, and they must make no difference.
        variables.iter().flat_map(|own| &own.bits).for_each(|bit| _ = record_bits.remove(bit));
        variables.extend(
            record_bits.into_iter().map(|bit| Variable { bits: vec![bit], range: Range::TRUTH }),
        );
        Trial { terms, claims, formula, shapes: shapes.into_iter().collect(), variables }
    }

    fn run(&self, work: usize) -> Result<(), Fault> {
        let ranges = self.variables.iter().map(|own| own.range).collect_vec();
        let affordable =
            (work / (self.shapes.len() + self.formula.nodes().len())).max(FEWEST_INPUTS);
        let mut sampler = Sampler::new(ranges, self.formula.constants(), affordable);
        let has_a_table =
            self.formula.nodes().any(|node| matches!(node, Node::Entry(Table::Given { .. }, _)));
        let count = match sampler.exhaustive_count() {
            Some(count) if has_a_table => count.max(FEWEST_INPUTS),
            Some(count) => count,
            None => affordable.min(MOST_SAMPLES),
        };
        let mut random = Rng::with_seed(1);
        for _ in 0..count.div_ceil(BATCH) {
            let inputs = (0..BATCH).map(|_| sampler.next()).collect_vec();
            let mut batch = Batch { columns: FxHashMap::default(), seed: random.u64(..) };
            self.variables
                .iter()
                .enumerate()
                .for_each(|(at, own)| batch.set(own, inputs.iter().map(|input| input[at])));
            for &shape in &self.shapes {
                let values = batch.values(&self.terms.shapes[shape], self.terms);
                batch.columns.insert(Source::Shape(shape), values);
            }
            for claims in self.claims.chunks(64) {
                let have = batch.numbers(&claims.iter().map(|claim| claim.have).collect_vec());
                let want = batch.numbers(&claims.iter().map(|claim| claim.want).collect_vec());
                if let Some(at) = (0..BATCH).find(|&at| have[at] != want[at]) {
                    return Err(format!("a formula has a wrong value for {:?}", inputs[at]));
                }
            }
        }
        Ok(())
    }
}

/// A value for each input of a batch.
type Column = Vec<u64>;

struct Batch {
    columns: FxHashMap<Source, Column>,
    /// For the bytes that no variable has, which are the same throughout.
    seed: u64,
}

impl Batch {
    fn set(&mut self, variable: &Variable, values: impl Iterator<Item = i128> + Clone) {
        for (from, &(source, to)) in variable.bits.iter().enumerate() {
            let column = self.columns.entry(source).or_insert_with(|| vec![0; BATCH]);
            column
                .iter_mut()
                .zip(values.clone())
                .for_each(|(byte, value)| *byte |= ((value >> from & 1) as u64) << to);
        }
    }

    fn at(&self, source: Source, input: usize) -> u64 {
        match (self.columns.get(&source), source) {
            (Some(column), _) => column[input],
            (None, Source::ArgumentByte(byte)) => {
                Rng::with_seed(self.seed ^ byte as u64).u8(..).into()
            }
            (None, _) => unreachable!("a shape comes after its operands"),
        }
    }

    /// Those that have these bits. Garbage, which only an unused entry of a table has, reads as zero.
    fn numbers(&self, bits: &[Bit]) -> Column {
        let is_inverted = |bit: &Bit| *bit == Bit::ONE || *bit != bit.upright();
        let mut numbers =
            vec![bits.iter().positions(is_inverted).map(|place| 1 << place).sum(); BATCH];
        let places = bits.iter().map(|&bit| Source::of(bit)).collect_vec();
        let mut to = 0;
        for run in places.chunk_by(|one, next| {
            one.is_some_and(|(source, place)| *next == Some((source, place + 1)))
        }) {
            if let Some((source, from)) = run[0] {
                let moved = |word: u64| (word >> from & u64::MAX >> (64 - run.len())) << to;
                match self.columns.get(&source) {
                    Some(column) => numbers
                        .iter_mut()
                        .zip(column)
                        .for_each(|(number, &word)| *number ^= moved(word)),
                    None => {
                        let same = moved(self.at(source, 0));
                        numbers.iter_mut().for_each(|number| *number ^= same)
                    }
                }
            }
            to += run.len();
        }
        numbers
    }

    fn values(&self, Shape { function, operands }: &Shape, terms: &Terms) -> Column {
        let operands = operands.iter().map(|bits| self.numbers(bits)).collect_vec();
        match *function {
            Function::Element(op) => {
                let numeric = op.numeric().expect("it has been named as one");
                let (reads, mut numbers) = (numeric.reads(0, 0), Vec::new());
                let value = |at: usize| {
                    numbers.clear();
                    numbers.extend(
                        reads
                            .iter()
                            .zip(&operands)
                            .map(|(read, own)| Numeric::number(read.element, own[at])),
                    );
                    numeric.value(&numbers) as u64
                };
                (0..BATCH).map(value).collect()
            }
            Function::LookUp { table, first } => {
                let entries =
                    terms.tables[table].iter().map(|bits| self.numbers(bits)).collect_vec();
                let entry = |at: usize| {
                    entries
                        .get((operands[0][at] as usize).wrapping_sub(first))
                        .map_or(0, |own| own[at])
                };
                (0..BATCH).map(|at| entry(at) | operands[1][at]).collect()
            }
            Function::Call(number) => (0..BATCH)
                .map(|at| {
                    terms.externals[number].stand_in(operands.iter().map(|own| own[at])) as u64
                })
                .collect(),
            Function::Formula(ref formula) => {
                let room = &mut Vec::new();
                let value = |at: usize| {
                    formula.value(
                        &|field| operands[field][at],
                        &|byte| self.at(Source::ArgumentByte(byte), at) as u8,
                        room,
                    ) as u64
                };
                (0..BATCH).map(value).collect()
            }
        }
    }
}
