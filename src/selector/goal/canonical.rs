//! Numbers sources and outputs by their structure, so that the caller's numbers cannot matter.
//!
//! From a first output, its sources are numbered in the order in which its lanes take them. Then,
//! source by source, come the outputs that read it, in the order of the lanes that they read; and
//! so on. For a stride or a transpose, that is the order of memory.
//!
//! ```text
//! b1 b3 a1 a3 | b0 b2 a0 a2   becomes   a0 a2 b0 b2 | a1 a3 b1 b3
//! ```
//!
//! Where several outputs could come first, each is tried, and the least description wins.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::shuffle::bytes::{self, Byte, MAX_LANES, Vector};

const UNNUMBERED: usize = usize::MAX;
/// Any odd number with its bits well mixed.
const SCRAMBLER: u64 = 0xbf58_476d_1ce4_e5b9;

/// Wants in canonical form, and the sources that each reads, in order.
pub struct Canonical {
    pub wants: Vec<Vector>,
    pub reads: Vec<Vec<usize>>,
}

/// The caller's number for each source and each output of a canonical form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Numbering {
    pub sources: Vec<usize>,
    pub outputs: Vec<usize>,
}

/// What an output takes from one source.
#[derive(Clone, Copy)]
struct Link {
    source: usize,
    /// The lowest lane that is read, then the first lane to which it goes.
    lowest: u16,
    /// A hash of all the lanes that are read, and where they go.
    pattern: u64,
}

struct Structure {
    /// For each output, in the order of its lanes.
    links: Vec<Vec<Link>>,
    /// For each source: the outputs that read it, in the order in which they are to be numbered.
    readers: Vec<Vec<(Place, usize)>>,
    /// For each output, a hash of its lanes and of its surroundings.
    colours: Vec<u64>,
}

/// How an output reads a source, and its colour.
type Place = (u16, u64, u64);

/// One connected group of outputs and sources, as numbered from some first output.
#[derive(Default)]
struct Walk {
    numbering: Numbering,
    /// Equal for two walks only if they give the same wants.
    description: Vec<(u64, usize)>,
}

impl Canonical {
    pub fn of(wants: &[Vector]) -> (Canonical, Numbering) {
        let (numbering, reads) = match wants {
            [only] => {
                let sources = in_order_of_lanes(only);
                (Numbering { sources: sources.clone(), outputs: vec![0] }, vec![sources])
            }
            _ => {
                let structure = Structure::new(wants);
                let reads = structure
                    .links
                    .iter()
                    .map(|links| links.iter().map(|link| link.source).collect());
                (structure.numbering(), reads.collect())
            }
        };
        let mut new_number = [0u8; Byte::MAX_SOURCES];
        numbering.sources.iter().enumerate().for_each(|(new, &old)| new_number[old] = new as u8);
        let keeps_sources = numbering.sources.iter().enumerate().all(|(new, &old)| new == old);
        let want = |&output: &usize| match keeps_sources {
            true => wants[output],
            false => bytes::relocated(&wants[output], |source, from| {
                Byte::of(new_number[source].into(), from)
            }),
        };
        let reads = |&output: &usize| {
            reads[output]
                .iter()
                .map(|&source| new_number[source].into())
                .sorted_unstable()
                .collect()
        };
        let outputs = numbering.outputs.iter();
        (
            Canonical {
                wants: outputs.clone().map(want).collect(),
                reads: outputs.map(reads).collect(),
            },
            numbering,
        )
    }
}

fn hashed(value: impl std::hash::Hash) -> u64 {
    // Hashes are summed, which the hasher's one multiplication would not survive.
    let hash = FxBuildHasher.hash_one(value);
    (hash ^ hash >> 29).wrapping_mul(SCRAMBLER)
}

fn in_order_of_lanes(want: &Vector) -> Vec<usize> {
    let mut seen = [false; Byte::MAX_SOURCES];
    bytes::demands(want)
        .map(|(_, source, _)| source)
        .filter(|&source| !std::mem::replace(&mut seen[source], true))
        .collect()
}

fn links_of(want: &Vector) -> Vec<Link> {
    let (mut links, mut link_of) = (Vec::<Link>::with_capacity(4), [u8::MAX; Byte::MAX_SOURCES]);
    for (to, source, from) in bytes::demands(want) {
        let journey = (from * MAX_LANES + to) as u16;
        if link_of[source] == u8::MAX {
            link_of[source] = links.len() as u8;
            links.push(Link { source, lowest: journey, pattern: 1 });
        }
        let link = &mut links[usize::from(link_of[source])];
        link.lowest = link.lowest.min(journey);
        link.pattern = (link.pattern.rotate_left(23) ^ u64::from(journey)).wrapping_mul(SCRAMBLER);
    }
    links
}

impl Structure {
    fn new(wants: &[Vector]) -> Structure {
        let links = wants.iter().map(links_of).collect_vec();
        let sources = links.iter().flatten().map(|link| link.source + 1).max().unwrap_or(0);
        let constants = |want: &Vector| match bytes::has(want, Byte::is_constant) {
            true => hashed(bytes::filtered(want, Byte::is_constant)),
            false => 0,
        };
        let mut colours = wants.iter().map(constants).collect_vec();
        // Two rounds tell most outputs apart. The walks settle what is left.
        for _ in 0..2 {
            let mut around = vec![0u64; sources];
            for (links, &colour) in links.iter().zip(&colours) {
                for link in links {
                    around[link.source] =
                        around[link.source].wrapping_add(hashed((link.pattern, colour)));
                }
            }
            for (links, colour) in links.iter().zip(&mut colours) {
                *colour = links
                    .iter()
                    .fold(*colour, |hash, link| hashed((hash, link.pattern, around[link.source])));
            }
        }
        let mut readers = vec![Vec::new(); sources];
        for (output, links) in links.iter().enumerate() {
            links.iter().for_each(|link| {
                readers[link.source].push(((link.lowest, link.pattern, colours[output]), output))
            });
        }
        readers.iter_mut().for_each(|readers| readers.sort_unstable());
        Structure { links, readers, colours }
    }

    fn numbering(&self) -> Numbering {
        let start = |&output: &usize| {
            (self.links[output].iter().map(|link| link.lowest).min(), self.colours[output])
        };
        let by_start = (0..self.links.len())
            .map(|output| (start(&output), output))
            .sorted_unstable()
            .collect_vec();
        let (mut walks, mut done) = (Vec::new(), vec![false; self.links.len()]);
        for &(key, first) in &by_start {
            if done[first] {
                continue;
            }
            let walk = self.walk(first);
            walk.numbering.outputs.iter().for_each(|&output| done[output] = true);
            let rivals = walk.numbering.outputs[1..]
                .iter()
                .filter(|output| start(output) == key)
                .copied()
                .collect_vec();
            let others = rivals.into_iter().map(|rival| self.walk(rival));
            walks.push((
                key,
                others.fold(
                    walk,
                    |best, other| if other.description < best.description { other } else { best },
                ),
            ));
        }
        walks.sort_by(|a, b| (a.0, &a.1.description).cmp(&(b.0, &b.1.description)));
        let mut whole = Numbering::default();
        for (_, Walk { numbering, .. }) in walks {
            whole.sources.extend(numbering.sources);
            whole.outputs.extend(numbering.outputs);
        }
        whole
    }

    fn walk(&self, first: usize) -> Walk {
        let (mut walk, mut numbers) = (Walk::default(), vec![UNNUMBERED; self.readers.len()]);
        let mut taken = vec![false; self.links.len()];
        taken[first] = true;
        self.take(first, &mut walk, &mut numbers);
        let mut next = 0;
        while let Some(&source) = walk.numbering.sources.get(next) {
            for alike in self.readers[source].chunk_by(|a, b| a.0 == b.0) {
                // Outputs that read this source alike may differ in their other sources.
                while let Some(output) =
                    (alike.iter().map(|reader| reader.1).filter(|&output| !taken[output])).min_by(
                        |&a, &b| self.sources_of(a, &numbers).cmp(self.sources_of(b, &numbers)),
                    )
                {
                    taken[output] = true;
                    self.take(output, &mut walk, &mut numbers);
                }
            }
            next += 1;
        }
        walk
    }

    fn sources_of<'a>(
        &'a self,
        output: usize,
        numbers: &'a [usize],
    ) -> impl Iterator<Item = usize> + 'a {
        self.links[output].iter().map(|link| numbers[link.source])
    }

    /// Gives `output` the next number, and its new sources theirs.
    fn take(&self, output: usize, walk: &mut Walk, numbers: &mut [usize]) {
        walk.numbering.outputs.push(output);
        walk.description.push((self.colours[output], UNNUMBERED));
        for link in &self.links[output] {
            if numbers[link.source] == UNNUMBERED {
                numbers[link.source] = walk.numbering.sources.len();
                walk.numbering.sources.push(link.source);
            }
            walk.description.push((link.pattern, numbers[link.source]));
        }
    }
}
