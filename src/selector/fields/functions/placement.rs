//! Where the arguments are while their functions are applied.
//!
//! ```text
//! y a -> t[y] a      at the outputs     y a y a ..      the last move is a vmux
//!                    in planes          y y y y ..      half as many look-ups, and two shuffles
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::station::{Station, Work};
use crate::machine::Machine;
use crate::shuffle::bits::{Application, Bit, Function, Octet, VECTOR_BITS, bit};
use crate::shuffle::bytes::MAX_LANES;
use crate::shuffle::conversion::Block;

#[derive(Clone, Copy)]
pub enum Placement {
    /// Where the results are wanted, if each starts an element.
    AtOutputs,
    /// Those that are alike fill vectors together. This always applies.
    InPlanes,
}

/// The stations of a round, and for each of its applications: its number, its station and the lane of its argument.
#[derive(Default)]
struct Round {
    stations: Vec<Station>,
    homes: Vec<(usize, usize, usize)>,
}

impl Round {
    fn admit(
        &mut self,
        block: &Block,
        number: usize,
        (station, lane): (usize, usize),
        machine: Machine,
    ) {
        self.stations[station].admit(&block.applications[number], lane, machine);
        self.homes.push((number, station, lane));
    }

    fn open(&mut self, work: Work) -> usize {
        self.stations.push(Station::new(work));
        self.stations.len() - 1
    }

    /// The number of each station's vector of arguments, which its results follow.
    fn numbers(&self, first: usize) -> Vec<usize> {
        let next = |number: &mut usize, station: &Station| {
            Some(std::mem::replace(number, *number + 1 + station.work.results()))
        };
        self.stations.iter().scan(first, next).collect()
    }
}

impl Placement {
    pub const ALL: [Placement; 2] = [Placement::AtOutputs, Placement::InPlanes];

    pub fn name(self) -> &'static str {
        match self {
            Placement::AtOutputs => "functions",
            Placement::InPlanes => "function_planes",
        }
    }

    /// Stations for the applications whose arguments are ready, whose vectors are numbered from `first`.
    /// The block then names those, in place of the results.
    pub fn round(
        self,
        block: &mut Block,
        is_done: &mut [bool],
        first: usize,
        machine: Machine,
    ) -> Option<Vec<Station>> {
        let is_ready = |&number: &usize| {
            !is_done[number] && !block.applications[number].argument.iter().any(is_a_result)
        };
        let ready = (0..is_done.len()).filter(is_ready).collect_vec();
        let round = match self {
            Placement::AtOutputs if ready.len() < is_done.len() => return None,
            Placement::AtOutputs => at_outputs(block, first, machine)?,
            Placement::InPlanes => in_planes(block, &ready, machine),
        };
        let (numbers, mut lowest_bits) = (round.numbers(first), FxHashMap::default());
        for &(number, station, lane) in &round.homes {
            let halves = round.stations[station].work.results();
            let vector = numbers[station] + 1 + lane % halves;
            lowest_bits.insert(number, vector * VECTOR_BITS + 8 * (lane - lane % halves));
            is_done[number] = true;
        }
        let renamed = |bit: usize| {
            let home = |(number, place)| Some(lowest_bits.get(&number)? + place);
            Bit::of(Application::of_result(bit).and_then(home).unwrap_or(bit))
        };
        block.wants.iter_mut().flatten().for_each(|octet| *octet = octet.relocated(renamed));
        block.applications.iter_mut().for_each(|one| *one = one.relocated(renamed));
        Some(round.stations)
    }
}

fn is_a_result(bit: &Bit) -> bool {
    bit.upright().origin().and_then(Application::of_result).is_some()
}

fn in_planes(block: &Block, ready: &[usize], machine: Machine) -> Round {
    let mut kinds = IndexMap::<(&Function, Vec<_>), Vec<usize>, FxBuildHasher>::default();
    for &number in ready.iter().sorted_by_key(|&&number| &block.applications[number].argument) {
        let Application { function, argument } = &block.applications[number];
        let within_bytes = argument.iter().map(|bit| bit.relocated(|at| Bit::of(at % 8)));
        kinds.entry((function, within_bytes.collect())).or_default().push(number);
    }
    let mut round = Round::default();
    for kind in kinds.values() {
        let work = Work::of(&block.applications[kind[0]]);
        let size = work.sizes().0;
        for share in kind.chunks(machine.len / size) {
            let station = round.open(work.clone());
            for (element, &number) in share.iter().enumerate() {
                round.admit(block, number, (station, element * size), machine);
            }
        }
    }
    round
}

fn at_outputs(block: &mut Block, first: usize, machine: Machine) -> Option<Round> {
    let (mut round, mut is_placed) = (Round::default(), vec![false; block.applications.len()]);
    // By the first output that a station serves, and its work.
    let mut stations = IndexMap::<(usize, Work), usize, FxBuildHasher>::default();
    for (output, lane) in (0..block.wants.len()).cartesian_product(0..machine.len) {
        let lowest = bit(&block.wants[output], 8 * lane).origin().and_then(Application::of_result);
        let Some((number, 0)) = lowest.filter(|&(number, _)| !is_placed[number]) else { continue };
        let work = Work::of(&block.applications[number]);
        let half = output % work.results();
        lane.is_multiple_of(work.sizes().1).then_some(())?;
        let station =
            *stations.entry((output - half, work.clone())).or_insert_with(|| round.open(work));
        round.admit(block, number, (station, lane + half), machine);
        is_placed[number] = true;
    }
    (!is_placed.contains(&false)).then_some(())?;

    // The first move brings the other bytes too, beside the arguments if their lanes line up.
    let mut carried = Vec::new();
    for (output, want) in block.wants.iter().enumerate() {
        let is_plain =
            |element: &[Octet]| !element.iter().flat_map(|octet| &octet.0).any(is_a_result);
        let own =
            stations.iter().find(|((first, work), _)| *first == output && work.results() == 1);
        let mut carrier = own.map(|(_, &station)| station);
        let size = own.map_or(1, |((_, work), _)| work.sizes().0);
        for lane in (0..machine.len).filter(|&lane| want[lane] != Octet::ANY) {
            let element = lane - lane % size..lane - lane % size + size;
            if is_plain(&want[element]) {
                let station = *carrier.get_or_insert_with(|| round.open(Work::Nothing));
                round.stations[station].arguments[lane] = want[lane];
                round.stations[station].add_nothing_at(lane);
                carried.push((output, lane, station));
            }
        }
    }
    let numbers = round.numbers(first);
    for (output, lane, station) in carried {
        let is_a_sum = matches!(round.stations[station].work, Work::Add(_));
        block.wants[output][lane] =
            Octet::of((numbers[station] + usize::from(is_a_sum)) * MAX_LANES + lane);
    }
    Some(round)
}
