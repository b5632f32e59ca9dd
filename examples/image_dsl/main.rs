//! A small compiler for an image language, which hands the work on each pixel to hvx-shuffle.
//!
//! ```sh
//! cargo run --example image_dsl -- examples/image_dsl/sample.img
//! ```
//!
//! It prints LLVM IR for `void filter(const void *in, void *out, int blocks)`, a loop over blocks
//! of 128 pixels. `syntax` parses, `lower` builds the compiler's own IR, and `ir` prints it.

mod ir;
mod lower;
mod syntax;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: image_dsl FILE")?;
    let filter = syntax::parse(&std::fs::read_to_string(path)?)?;
    print!("{}", lower::lower(&filter)?.llvm());
    Ok(())
}
