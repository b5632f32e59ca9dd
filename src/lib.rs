//! Finds the cheapest Hexagon HVX instruction sequence for a constant shuffle mask.
//!
//! Describe the shuffle as a [`Mask`], call [`select`], and get a [`Program`] that has been checked
//! against the mask. Walk its [`steps`](Program::steps) to lower it to your own IR, or put it in a
//! [`Module`] to print assembly, C or LLVM IR. [`rewrite`] does all of this for an LLVM module, and
//! [`stream`] and [`rearrange`] make whole functions from a [`Conversion`] and a [`Pattern`].
//!
//! ```
//! use hvx_shuffle::{Layout, Mask, Options, select};
//!
//! // Three vectors of packed RGB to three planes.
//! let mask = Mask::parse("3*i + c for c in 0..3 for i in 0..128", Layout::new())?;
//! let program = select(&mask, &Options::new())?;
//! assert_eq!(program.cost().ops, 6);
//! println!("{}", program.assembly("rgb_split")?);
//! # Ok::<(), hvx_shuffle::Error>(())
//! ```

#![deny(missing_docs)]

// Each part imports only those above it, which `tests/layers.rs` enforces.
mod error;
mod id;
mod text;

mod names;
mod shuffle;

mod machine;

mod effort;
mod sequence;

mod options;

mod codegen;
mod readers;
mod selector;

mod check;

mod planner;

mod api;

mod emit;

mod rewrite;

#[cfg(feature = "internals")]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internals;

/// The examples in the manual run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;

pub use api::{
    CallCost, Operand, Program, Rearrangement, Step, Stream, candidates, decode, decode_bytes,
    rearrange, select, select_all, select_block, stream,
};
pub use effort::Effort;
pub use emit::{Module, Printer};
pub use error::{Error, Warning};
pub use machine::cost::{Cost, Objective};
pub use machine::{Arch, Convention, Instruction, Type};
pub use options::Options;
pub use rewrite::{FunctionReport, LeftLoop, Rewritten, rewrite};
pub use shuffle::conversion::Conversion;
pub use shuffle::formula::{Argument, ConversionBuilder, External, FieldType, LookUp, Number};
pub use shuffle::mask::{Lane, Layout, Mask};
pub use shuffle::pattern::{Fill, Pattern};
