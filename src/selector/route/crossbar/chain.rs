//! Finishes one output at a time, as a selection sort does. The bytes that a switch pushes off the
//! output's wire take the places of those that came, so later outputs may find theirs together.
//!
//! ```text
//! lanes     0 1 2 3
//! output 0  a a a s     switch a-s; the wire of s now holds  s s s a
//! output 1  b b s a     switch b-s;                          s s b b
//! output 2  c s b b     switch c-s;                          s c c c, which is output 3
//! ```

use itertools::Itertools;

use super::{Network, Patterns};

/// A set of wires is one word.
const MOST_WIRES: usize = 64;

/// Where the bytes of one pattern are, and the switches that it has crossed.
struct Lanes<'a> {
    takes: &'a [Option<u16>],
    /// For each wire as it was at the start, the wire that now has its byte.
    now_on: [u8; MOST_WIRES],
    crossed: Vec<bool>,
}

impl Lanes<'_> {
    fn wire_for(&self, output: usize) -> Option<usize> {
        self.takes[output].map(|wire| self.now_on[usize::from(wire)].into())
    }

    /// Which of `wires` is to come to `own`. Where the output does not care, a byte that no `open` output
    /// needs does, so that one that is needed is not left behind.
    fn wire_to_take(&self, output: usize, own: usize, wires: u64, open: &[usize]) -> Option<usize> {
        self.wire_for(output).or_else(|| {
            let needed = open
                .iter()
                .filter_map(|&other| self.wire_for(other))
                .fold(0u64, |set, wire| set | 1 << wire);
            let spare = wires & !needed;
            (needed >> own & 1 == 1 && spare != 0).then(|| spare.trailing_zeros() as usize)
        })
    }

    fn exchange(&mut self, size: usize, a: usize, b: usize) {
        for wire in
            self.now_on[..size].iter_mut().filter(|wire| [a, b].contains(&usize::from(**wire)))
        {
            *wire ^= (a ^ b) as u8;
        }
    }
}

/// `None` if it would be longer than a network for any pattern.
pub fn network(patterns: &Patterns, size: usize) -> Option<Network> {
    (size <= MOST_WIRES).then_some(())?;
    let general: usize = (1..=size).map(|wires| wires.next_power_of_two().ilog2() as usize).sum();
    let start = |takes| Lanes {
        takes,
        now_on: std::array::from_fn(|wire| wire as u8),
        crossed: Vec::new(),
    };
    let mut all = patterns.keys().map(|takes| start(takes)).collect_vec();
    let mut outputs = vec![None; all.first()?.takes.len()];
    let (mut layout, mut finished) = (Vec::new(), 0u64);
    loop {
        let wires_for = |output: usize| {
            all.iter()
                .filter_map(|lanes| lanes.wire_for(output))
                .fold(0u64, |set, wire| set | 1 << wire)
        };
        let open =
            outputs.iter().positions(Option::is_none).map(|output| (output, wires_for(output)));
        let Some((output, wires)) =
            open.min_by_key(|&(_, wires)| (wires.count_ones(), wires & finished))
        else {
            break;
        };
        let own = [wires & !finished, !finished].into_iter().find(|&set| set != 0)?.trailing_zeros()
            as usize;
        let open = outputs.iter().positions(Option::is_none).collect_vec();
        let taken = all
            .iter()
            .map(|lanes| lanes.wire_to_take(output, own, wires & !finished, &open))
            .collect_vec();
        for other in (0..size).filter(|&other| other != own && wires >> other & 1 == 1) {
            layout.push([own, other]);
            for (lanes, &taken) in all.iter_mut().zip(&taken) {
                let crosses = taken == Some(other);
                lanes.crossed.push(crosses);
                if crosses {
                    lanes.exchange(size, own, other);
                }
            }
        }
        (outputs[output], finished) = (Some(own), finished | 1 << own);
        (layout.len() + open.len().saturating_sub(2) <= general).then_some(())?;
    }
    let mut network = Network::new(size, &layout, outputs.into_iter().flatten().collect());
    for ((pattern, &lanes), routed) in patterns.iter().zip(&all) {
        network.record(pattern, lanes, |switch| routed.crossed[switch]);
    }
    Some(network)
}
