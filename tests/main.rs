//! The integration tests, as one program: each would compile and link `common` again.

mod cheapest;
#[cfg(feature = "cli")]
mod command_line;
mod common;
mod costs;
#[cfg(feature = "cli")]
mod embedding;
mod encoding;
mod exhaustive;
mod externals;
mod fields;
mod floats;
mod formulas;
mod fused;
mod fuzz;
mod image_dsl;
#[cfg(feature = "cli")]
mod launcher;
mod layers;
#[cfg(feature = "cli")]
mod lifting;
#[cfg(feature = "cli")]
mod manual;
mod notation;
#[cfg(feature = "cli")]
mod options;
mod output_files;
mod properties;
mod rewrite;
mod rewrite_chains;
mod rewrite_validity;
mod standards;
mod streams;
mod tensors;
mod toolchain;
