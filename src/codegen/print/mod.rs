//! A [`Func`](super::func::Func) and its packets as text.

pub mod c_body;
pub mod func;
pub mod packets;
