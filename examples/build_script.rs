//! A build script that generates a C header of shuffles.
//!
//! Copy it to `build.rs`, add `hvx-shuffle` without default features to `[build-dependencies]`, and
//! put `OUT_DIR` on the C compiler's include path. To try it here:
//!
//! ```sh
//! OUT_DIR=target cargo run --example build_script
//! ```

use std::path::PathBuf;

use hvx_shuffle::{Convention, Layout, Mask, Module, Options, select};

const SHUFFLES: [(&str, &str); 2] =
    [("rgb_split", "(p c) -> (c p), p=128, c=3"), ("rgb_merge", "(c p) -> (p c), p=128, c=3")];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Without a kernel the header is all inline, so any number of files can include it.
    let options = Options::new().arch("v68".parse()?).convention(Convention::Registers);
    let mut module = Module::new();
    for (name, formula) in SHUFFLES {
        module.push(name, select(&Mask::parse(formula, Layout::new())?, &options)?)?;
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    std::fs::write(folder.join("shuffles.h"), module.c_header("cargo build")?)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
