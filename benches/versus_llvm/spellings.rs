//! A mask as LLVM IR. How it is written changes what LLVM makes of it, so LLVM gets several tries:
//! in elements and in bytes; as one shuffle, a pair or a vector at a time; or in native widths only.

use hvx_shuffle::{Lane, Mask};
use itertools::Itertools;

/// Bodies for `void f(ptr %in, ptr %out)`. Volatile accesses keep the shuffle out of memory.
pub fn bodies(mask: &Mask) -> Vec<String> {
    let mut bodies = Vec::new();
    for size in [mask.element_bytes(), 1].into_iter().filter(|&size| size < 8).unique() {
        let parts = mask.element_bytes() / size;
        let part = |lane, part| {
            if let Lane::Index(index) = lane { Lane::Index(index * parts + part) } else { lane }
        };
        let mut lanes =
            mask.lanes().flat_map(|lane| (0..parts).map(move |at| part(lane, at))).collect_vec();
        let writer = Writer { mask, size, per_vector: mask.vector_bytes() / size };
        lanes.resize(mask.outputs() * writer.per_vector, Lane::Any);
        for vectors in [mask.outputs(), 2, 1]
            .into_iter()
            .unique()
            .filter(|&vectors| mask.outputs().is_multiple_of(vectors))
        {
            bodies.push(writer.with_one_source(&lanes, vectors));
        }
        if mask.inputs() > 1 || lanes.contains(&Lane::Zero) {
            bodies.push(writer.native(&lanes));
        }
    }
    bodies
}

pub fn function(name: &str, body: &str) -> String {
    format!(
        "define void @{name}(ptr noalias %in, ptr noalias %out) nounwind {{\n{body}ret void\n}}\n"
    )
}

struct Writer<'a> {
    mask: &'a Mask,
    size: usize,
    per_vector: usize,
}

impl Writer<'_> {
    fn kind(&self, vectors: usize) -> String {
        format!("<{} x i{}>", vectors * self.per_vector, 8 * self.size)
    }

    fn load(&self, first: usize, vectors: usize) -> String {
        let len = self.mask.vector_bytes();
        format!(
            "%p{first} = getelementptr i8, ptr %in, i32 {}\n%in{first} = load volatile {}, ptr %p{first}, align {len}\n",
            first * len,
            self.kind(vectors)
        )
    }

    fn store(&self, value: &str, first: usize, vectors: usize) -> String {
        let len = self.mask.vector_bytes();
        format!(
            "%q{first} = getelementptr i8, ptr %out, i32 {}\nstore volatile {} {value}, ptr %q{first}, align {len}\n",
            first * len,
            self.kind(vectors)
        )
    }

    fn shuffle(
        &self,
        result: &str,
        vectors: usize,
        [a, b]: [&str; 2],
        picks: &[Option<usize>],
    ) -> String {
        let (kind, lanes) = (
            self.kind(vectors),
            picks.iter().map(|pick| pick.map_or("i32 poison".into(), |pick| format!("i32 {pick}"))),
        );
        format!(
            "{result} = shufflevector {kind} {a}, {kind} {b}, <{} x i32> <{}>\n",
            picks.len(),
            lanes.format(", ")
        )
    }

    /// All inputs as one vector, from which each shuffle takes `vectors` outputs.
    fn with_one_source(&self, lanes: &[Lane], vectors: usize) -> String {
        let (inputs, mut body) = (self.mask.inputs(), self.load(0, self.mask.inputs()));
        let (width, second) = (
            inputs * self.per_vector,
            if lanes.contains(&Lane::Zero) { "zeroinitializer" } else { "poison" },
        );
        let pick = |(at, lane): (usize, &Lane)| match *lane {
            Lane::Index(index) => Some(index),
            Lane::Zero => Some(width + at % width),
            _ => None,
        };
        for (part, picks) in lanes
            .iter()
            .enumerate()
            .map(pick)
            .collect_vec()
            .chunks(vectors * self.per_vector)
            .enumerate()
        {
            let result = format!("%r{part}");
            body += &(self.shuffle(&result, inputs, ["%in0", second], picks)
                + &self.store(&result, part * vectors, vectors));
        }
        body
    }

    /// Each output takes in its sources one at a time.
    fn native(&self, lanes: &[Lane]) -> String {
        let mut body = (0..self.mask.inputs()).map(|input| self.load(input, 1)).join("");
        for (output, lanes) in lanes.chunks(self.per_vector).enumerate() {
            let origin = |(at, lane): (usize, &Lane)| match *lane {
                Lane::Index(index) => {
                    Some((format!("%in{}", index / self.per_vector), index % self.per_vector))
                }
                Lane::Zero => Some(("zeroinitializer".to_owned(), at)),
                _ => None,
            };
            let mut origins = lanes.iter().enumerate().map(origin).collect_vec();
            let mut sources = origins
                .iter()
                .flatten()
                .map(|(source, _)| source.clone())
                .sorted()
                .dedup()
                .collect_vec();
            sources.resize(sources.len().max(2), "poison".into());
            let merge = |so_far: String, (round, next): (usize, &String)| {
                let (result, mut picks) =
                    (format!("%r{output}.{round}"), vec![None; self.per_vector]);
                for (at, origin) in origins.iter_mut().enumerate() {
                    if let Some((source, lane)) =
                        origin.take_if(|(source, _)| [&so_far, next].contains(&&*source))
                    {
                        picks[at] =
                            Some(if source == so_far { lane } else { self.per_vector + lane });
                        *origin = Some((result.clone(), at));
                    }
                }
                body += &self.shuffle(&result, 1, [&so_far, next], &picks);
                result
            };
            let result = sources[1..].iter().enumerate().fold(sources[0].clone(), merge);
            body += &self.store(&result, output, 1);
        }
        body
    }
}
