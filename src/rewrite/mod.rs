//! x
/// x
pub struct Rewritten;
/// x
pub fn rewrite() {}
