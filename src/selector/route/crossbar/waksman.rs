//! Waksman's network gives any pattern on n wires, with about n log n - n switches.
//!
//! ```text
//! 4 wires   switch 0-1 and 2-3;  0-2 (the even network) and 1-3 (the odd one);  0-1
//! ```
//!
//! Two bytes that share a first or a last switch must take different inner networks, which is a
//! 2-colouring of paths and even cycles.

use itertools::Itertools;

use super::{Network, Patterns};

pub fn network(patterns: &Patterns, size: usize) -> Network {
    let mut switches = Vec::new();
    layout(&(0..size).collect_vec(), &mut switches);
    let outputs = patterns.keys().next().map_or(0, Vec::len);
    let mut network = Network::new(size, &switches, (0..outputs).collect());
    let (mut crossed, mut scratch) =
        (Vec::with_capacity(switches.len()), vec![None; 7 * size + 32]);
    for (pattern, &lanes) in patterns {
        crossed.clear();
        let (takes, scratch) = scratch.split_at_mut(size);
        takes.fill(None);
        takes[..pattern.len()].copy_from_slice(pattern);
        settings(takes, scratch, &mut crossed);
        network.record(pattern, lanes, |switch| crossed[switch]);
    }
    network
}

/// A layer of switches, a network on the even wires and
/// one on the rest, and another layer, which needs no switch on the last wire.
fn layout(wires: &[usize], switches: &mut Vec<[usize; 2]>) {
    if wires.len() > 1 {
        let pairs = wires.as_chunks::<2>().0;
        switches.extend(pairs);
        layout(&pairs.iter().map(|pair| pair[0]).collect_vec(), switches);
        let odd = pairs.iter().map(|pair| pair[1]).chain(wires.as_chunks::<2>().1.iter().copied());
        layout(&odd.collect_vec(), switches);
        switches.extend(&pairs[..(wires.len() - 1) / 2]);
    }
}

/// Appends, in the order of the layout, which switches cross so that output `i` gets `takes[i]`.
fn settings(takes: &[Option<u16>], scratch: &mut [Option<u16>], crossed: &mut Vec<bool>) {
    let (size, half) = (takes.len(), takes.len() / 2);
    if size <= 2 {
        crossed.extend((size == 2).then(|| takes[0] == Some(1) || takes[1] == Some(0)));
        return;
    }
    // For each output, 0 or 1 for the even or the odd network; and for each wire, its output.
    let (side, scratch) = scratch.split_at_mut(size);
    let (inner, scratch) = scratch.split_at_mut(size);
    let feeds = &mut scratch[..size];
    side.fill(None);
    feeds.fill(None);
    for (output, wire) in takes.iter().enumerate() {
        wire.inspect(|&wire| feeds[usize::from(wire)] = Some(output as u16));
    }
    let by_output = |output: usize| takes.get(output ^ 1)?.map(|_| output ^ 1);
    let by_wire =
        |output: usize| Some(usize::from((*feeds.get(usize::from(takes[output]?) ^ 1)?)?));
    // The last output has no switch, nor has the last wire of an odd number.
    let last_wire =
        feeds[size - 1].filter(|_| size % 2 == 1).map(|output| (usize::from(output), 1));
    let forced = [Some((size - 1, 1)), (size % 2 == 0).then_some((size - 2, 0)), last_wire];
    let free = takes.iter().enumerate().map(|(output, wire)| (output, wire.unwrap_or(0) % 2));
    for (start, colour) in forced.into_iter().flatten().chain(free) {
        if takes[start].is_none() || side[start].is_some() {
            continue;
        }
        side[start] = Some(colour);
        for mut via_wire in [true, false] {
            let (mut at, mut colour) = (start, colour);
            while let Some(next) = if via_wire { by_wire(at) } else { by_output(at) }
                .filter(|&next| side[next].is_none())
            {
                (at, colour, via_wire) = (next, colour ^ 1, !via_wire);
                side[at] = Some(colour);
            }
        }
    }

    let first = crossed.len();
    crossed.resize(first + half, false);
    inner.fill(None);
    for (output, (&wire, &side)) in takes.iter().zip(side.iter()).enumerate() {
        if let (Some(wire), Some(side)) = (wire, side) {
            inner[usize::from(side) * half + output / 2] = Some(wire / 2);
            if usize::from(wire) < 2 * half {
                crossed[first + usize::from(wire / 2)] = wire % 2 != side;
            }
        }
    }
    settings(&inner[..half], scratch, crossed);
    settings(&inner[half..], scratch, crossed);
    crossed.extend(
        (0..(size - 1) / 2).map(|pair| side[2 * pair] == Some(1) || side[2 * pair + 1] == Some(0)),
    );
}
