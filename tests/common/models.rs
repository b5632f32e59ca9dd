//! What instructions do to lanes, written apart from the library's own table.

use hvx_shuffle::Lane;

pub type Vector = Vec<Lane>;
type Apply = Box<dyn Fn(&[Lane], &[Lane]) -> Vector + Send + Sync>;

/// An instruction under one control. It takes the low operand, then the high one, and gives the
/// lanes of one vector or a pair.
pub struct Model {
    pub name: &'static str,
    pub control: usize,
    pub apply: Apply,
}

/// A model whose byte `i` is byte `source(i)` of the two operands together, or zero.
fn gather(
    name: &'static str,
    control: usize,
    count: usize,
    source: impl Fn(usize) -> Option<usize>,
) -> Model {
    let sources: Vec<Option<usize>> = (0..count).map(source).collect();
    let apply = move |low: &[Lane], high: &[Lane]| {
        let both = [low, high].concat();
        sources.iter().map(|source| source.map_or(Lane::Zero, |source| both[source])).collect()
    };
    Model { name, control, apply: Box::new(apply) }
}

/// Every instruction with a scalar control, under each control that moves whole bytes.
pub fn controlled(len: usize) -> Vec<Model> {
    let mut models = Vec::new();
    for control in 0..len {
        models.push(gather("valign", control, len, |i| Some(i + control)));
        models.push(gather("vlalign", control, len, |i| Some(i + len - control)));
        models.push(gather("vror", control, len, |i| Some((i + control) % len)));
        // Each stage exchanges one bit of the index with the top one. Trace them backwards.
        let exchange =
            |i: usize, bit: usize| if (i & bit == 0) != (i & len == 0) { i ^ bit ^ len } else { i };
        let stages = || (0..len.ilog2()).map(|bit| 1 << bit).filter(|bit| control & bit != 0);
        models.push(gather("vshuff", control, 2 * len, |i| Some(stages().rev().fold(i, exchange))));
        models.push(gather("vdeal", control, 2 * len, |i| Some(stages().fold(i, exchange))));
    }
    for (size, bytes) in [(2, 1), (4, 1), (4, 2), (4, 3)] {
        models.push(gather("vasl", 8 * bytes, len, |i| (i % size >= bytes).then(|| i - bytes)));
        models.push(gather("vlsr", 8 * bytes, len, |i| {
            (i % size + bytes < size).then_some(i + bytes)
        }));
    }
    for bytes in 0..2 {
        models.push(gather("vasr", 8 * bytes, len, |i| {
            Some(i / 2 % 2 * len + i / 4 * 4 + i % 2 + bytes)
        }));
        models.push(gather("vmpye", 1 << (8 * bytes), len, |i| {
            (bytes..bytes + 2).contains(&(i % 4)).then(|| i - bytes)
        }));
    }
    for pick in 0..4 {
        models.push(gather("vrmpy", pick, len, |i| (i % 4 == 0).then_some(i + pick)));
    }
    for picks in 1..9 {
        let pick = |i: usize| usize::checked_sub([picks % 3, picks / 3][i / 2 % 2], 1);
        models.push(gather("vdmpy", picks, len, |i| {
            pick(i).filter(|_| i % 2 == 0).map(|pick| i + pick)
        }));
    }
    // Look-ups, with indices that run backwards through what the control reaches.
    for control in 0..len / 32 {
        let odd = control / (len / 64);
        let element = |k: usize, reach: usize| {
            2 * (control % (len / 64) * reach + reach - 1 - k * 7 % reach) + odd
        };
        models.push(gather("vlut32", control, len, |i| (i % 5 != 0).then(|| element(i, 32))));
        models.push(gather("vlut16", control, 2 * len, |i| {
            (i / 2 % 5 != 0).then(|| 2 * element(i / 2, 16) + i % 2)
        }));
    }
    models
}

/// Every instruction without a control.
pub fn fixed(len: usize) -> Vec<Model> {
    let mut models = vec![gather("vdeale", 0, len, |i| {
        Some(i / (len / 2) * len + 4 * (i % (len / 4)) + i / (len / 4) % 2 * 2)
    })];
    for size in [1, 2] {
        let count = len / size;
        let mut add = |name, vectors: usize, element: &dyn Fn(usize) -> Option<usize>| {
            models.push(gather(name, size, vectors * len, |i| {
                element(i / size).map(|element| element * size + i % size)
            }));
        };
        add("vshuff single", 1, &|j| Some(j / 2 + j % 2 * count / 2));
        add("vdeal single", 1, &|j| Some(2 * j % count + 2 * j / count));
        add("vunpack", 2, &|j| (j % 2 == 0).then_some(j / 2));
        add("vzxt", 2, &|j| (j % 2 == 0).then_some(j % count + j / count));
        add("vshuffoe", 2, &|j| Some(j % 2 * count + j % count / 2 * 2 + j / count));
        for odd in 0..2 {
            add("vpack", 1, &|j| Some(2 * j + odd));
            add("vshuffe or vshuffo", 1, &|j| Some(j % 2 * count + j / 2 * 2 + odd));
        }
    }
    models
}

/// The instructions with a vector or predicate control, under a random one.
pub fn random(len: usize, random: &mut fastrand::Rng) -> Vec<Model> {
    let coins: Vec<bool> = (0..len).map(|_| random.bool()).collect();
    let mut pass = |name, strides: Vec<usize>| {
        let mut lanes: Vec<usize> = (0..len).collect();
        for stride in strides {
            (0..len)
                .filter(|lane| lane & stride == 0 && random.bool())
                .for_each(|lane| lanes.swap(lane, lane ^ stride));
        }
        gather(name, 0, len, |i| Some(lanes[i]))
    };
    let strides = (0..len.ilog2()).map(|bit| 1 << bit);
    vec![
        pass("vdelta", strides.clone().rev().collect()),
        pass("vrdelta", strides.collect()),
        gather("vmux", 0, len, |i| Some(i + usize::from(coins[i]) * len)),
        gather("vswap", 0, 2 * len, |i| Some(i ^ (usize::from(coins[i % len]) * len))),
        gather("vand", 0, len, |i| coins[i].then_some(i)),
        gather("vrotr", 0, len, |i| {
            Some(
                i / 4 * 4 + (i + usize::from(coins[i / 4]) + 2 * usize::from(coins[i / 4 + 1])) % 4,
            )
        }),
    ]
}

pub fn input(number: usize, len: usize) -> Vector {
    (number * len..(number + 1) * len).map(Lane::Index).collect()
}
