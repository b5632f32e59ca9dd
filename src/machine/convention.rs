//! How a straight-line function is called.

/// Where a function finds its inputs and leaves its outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// `void f(const void *in, void *out)`: aligned vectors in memory, which must not overlap.
    /// It works at any size.
    #[default]
    Kernel,
    /// Inputs in v0, v1, ... and outputs in v0, v1, ...
    Registers,
    /// `void f(const void *in, ptrdiff_t in_stride, void *out, ptrdiff_t out_stride)`: a kernel
    /// with a vector to each row of a tile. Strides are in bytes, and keep the rows aligned.
    Strided,
}
