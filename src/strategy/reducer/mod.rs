//! Strategies that leave smaller goals, and a recipe that joins their results.

pub mod concats;
pub mod factor;
pub mod packp;
pub mod packs;
pub mod shuffp1;
pub mod shuffp2;
pub mod shuffs2;
pub mod split;
pub mod stagger;
pub mod zeroing;
