//! A sequence as statements: within any loop, or as a whole function for one block.

mod block;
mod kernel;

pub use block::{Ports, perform, set_up};
pub use kernel::{kernel, kernel_parameters};
