//! The selector on each kind of mask, stage by stage, as masks grow, and on one and two threads.

#[path = "../tests/common/mod.rs"]
mod common;

use std::time::Duration;

use common::masks::{Shape, planted};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use fastrand::Rng;
use hvx_shuffle::{Effort, Layout, Mask, Options, internals, select, select_all};

fn real(name: &str) -> Mask {
    common::catalogue().into_iter().find(|entry| entry.name == name).unwrap().mask
}

fn permutation(vectors: usize) -> Mask {
    Shape::bytes(vectors, vectors).permutation(&mut Rng::with_seed(1))
}

fn kinds(criterion: &mut Criterion) {
    let names = [
        "down2",
        "mirror_u8",
        "zigzag",
        "rgb_split",
        "raw10_high",
        "stride6_split",
        "transpose_8x8_u32",
        "transpose_32x32_u32",
    ];
    let random = &mut Rng::with_seed(1);
    let made = [
        ("random_gather", Shape::bytes(1, 1).gather(random)),
        ("random_2_to_1", Shape::bytes(2, 1).permutation(random)),
        ("planted_3", planted(128, 3, random)),
    ];
    let mut group = criterion.benchmark_group("kind");
    for (name, mask) in names.map(|name| (name, real(name))).into_iter().chain(made) {
        for effort in [Effort::Fast, Effort::Default] {
            let options = Options::new().effort(effort).parallel(false);
            group.bench_function(BenchmarkId::new(name, format!("{effort:?}")), |bench| {
                bench.iter(|| select(&mask, &options))
            });
        }
    }
}

/// `select` includes `check` and `codegen`.
fn each_stage(criterion: &mut Criterion) {
    let (mask, options) = (real("rgb_split"), Options::new().parallel(false));
    let (list, program) = (mask.to_string(), select(&mask, &options).unwrap());
    let mut group = criterion.benchmark_group("stage");
    group.bench_function("parse_list", |bench| bench.iter(|| Mask::parse(&list, Layout::new())));
    group.bench_function("parse_formula", |bench| {
        bench.iter(|| Mask::parse("3*i + c for c in 0..3 for i in 0..128", Layout::new()))
    });
    group.bench_function("select", |bench| bench.iter(|| select(&mask, &options)));
    group.bench_function("check", |bench| bench.iter(|| internals::check(&program, &options)));
    group.bench_function("codegen", |bench| bench.iter(|| internals::codegen(&program, &options)));
    group.bench_function("print", |bench| bench.iter(|| program.assembly("f")));
}

fn growth(criterion: &mut Criterion) {
    let (mut group, options) =
        (criterion.benchmark_group("growth"), Options::new().parallel(false));
    for vectors in [2, 8, 32, 80, 256] {
        let mask = permutation(vectors);
        group.bench_function(BenchmarkId::from_parameter(vectors), |bench| {
            bench.iter(|| select(&mask, &options))
        });
    }
}

fn threads(criterion: &mut Criterion) {
    let catalogue = common::catalogue().into_iter().map(|entry| entry.mask).collect();
    let most = Options::new().effort(Effort::Max);
    let jobs = [
        ("batch", catalogue, Options::new()),
        ("hard_mask", vec![Shape::bytes(2, 1).permutation(&mut Rng::with_seed(1))], most.clone()),
        ("easy_mask", vec![real("down2")], most),
    ];
    let mut group = criterion.benchmark_group("threads");
    for (name, masks, options) in jobs {
        for count in [1, 2] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
            let options = options.clone().parallel(count > 1);
            group.bench_function(BenchmarkId::new(name, count), |bench| {
                bench.iter_custom(|times| {
                    pool.install(|| {
                        let start = std::time::Instant::now();
                        (0..times)
                            .for_each(|_| drop(std::hint::black_box(select_all(&masks, &options))));
                        start.elapsed()
                    })
                });
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = kinds, each_stage, growth, threads
}
criterion_main!(benches);
