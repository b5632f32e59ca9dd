//! What the tests and benchmarks share.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod arrays;
#[cfg(feature = "cli")]
pub mod command;
pub mod conversions;
pub mod formulas;
pub mod loops;
pub mod masks;
pub mod models;
pub mod nests;
pub mod patterns;
pub mod tools;

use std::path::Path;

use hvx_shuffle::{Layout, Mask, Options, Program, select};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn parse(text: &str) -> Mask {
    Mask::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Two inputs that between them give every byte a name of its own, and neither of which has zeros.
fn telling_inputs(bytes: usize) -> [Vec<u8>; 2] {
    [1, 255].map(|unit| (0..bytes).map(|at| (at / unit % 255 + 1) as u8).collect())
}

pub fn assert_permutes(mask: &Mask, input: &[u8], output: &[u8], what: &str) {
    let expected = mask.permute(input).unwrap();
    assert_eq!(output.len(), expected.len());
    let wrong = expected
        .iter()
        .zip(output)
        .position(|(expected, got)| expected.is_some_and(|expected| expected != *got));
    assert_eq!(
        wrong,
        None,
        "{what} gives a wrong byte for {}-byte lanes {mask}",
        mask.element_bytes()
    );
}

/// Executes `program`, and compares it with the reference permuter.
pub fn assert_correct(program: &Program) {
    let mask = program.mask();
    for input in telling_inputs(mask.inputs() * mask.vector_bytes()) {
        assert_permutes(mask, &input, &program.run(&input).unwrap(), program.strategy());
    }
    assert!(program.lower_bound() <= program.cost().ops, "the bound is above the cost for {mask}");
}

/// A program for `mask` that has been executed and found right.
pub fn solved(mask: &Mask, options: &Options) -> Program {
    let program =
        select(mask, options).unwrap_or_else(|error| panic!("{error}: {options:?} {mask:?}"));
    assert_correct(&program);
    program
}

pub fn ops(mask: &Mask) -> u32 {
    solved(mask, &Options::new()).cost().ops
}

pub struct Entry {
    pub name: String,
    pub mask: Mask,
    /// What the file expects, if it says.
    pub ops: Option<u32>,
}

/// The lines of a batch file.
pub fn entries(path: &Path) -> Vec<Entry> {
    let entry = |line: &str| {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let size = |key: &str| entry[key].as_u64().map(|size| size as usize);
        let layout = Layout::new()
            .vector_bytes(size("hvx").unwrap_or(128))
            .element_bytes(size("elem").unwrap_or(1));
        let text = entry["mask"].as_str().map_or_else(|| entry["mask"].to_string(), str::to_owned);
        let mask =
            Mask::parse(&text, size("inputs").into_iter().fold(layout, Layout::inputs)).unwrap();
        Entry {
            name: entry["name"].as_str().unwrap().into(),
            mask,
            ops: size("ops").map(|ops| ops as u32),
        }
    };
    std::fs::read_to_string(path).unwrap().lines().map(entry).collect()
}

/// The masks of the catalogue, which leaves out all that is no move of bytes within a block.
pub fn catalogue() -> Vec<Entry> {
    let others = ["fields.jsonl", "formulas.jsonl", "floats.jsonl", "tensors.jsonl"];
    let mut files: Vec<_> = Path::new(ROOT)
        .join("shuffles")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| !others.iter().any(|name| path.ends_with(name)))
        .collect();
    files.sort();
    files.iter().flat_map(|path| entries(path)).collect()
}

/// A number from the environment, for longer or different runs.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// proptest with a fixed seed, which `SEED` changes.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(setting("SEED").unwrap_or(1));
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    }
}
