//! Strategies that take a step, and leave the rest as smaller goals. The bound from the routers
//! keeps those cheap to give up.

mod accumulate;
mod condense;
mod factor;
mod packp;
mod packs;
mod palette;
mod per_source;
mod realign;
mod shuffp1;
mod shuffp2;
mod shuffs2;
mod stagger;
mod undeal;
mod unshuff;

use super::Strategy;

pub const STRATEGIES: &[Strategy] = &[
    Strategy::new("packs", packs::run),
    Strategy::new("factor", factor::run),
    Strategy::new("undeal", undeal::run),
    Strategy::new("unshuff", unshuff::run),
    Strategy::new("realign", realign::run),
    Strategy::new("stagger", stagger::run),
    Strategy::new("accumulate", accumulate::run),
    Strategy::new("palette", palette::run),
    Strategy::new("condense", condense::run),
    Strategy::new("per_source", per_source::run),
    Strategy::new("packp", packp::run),
    Strategy::new("shuffs2", shuffs2::run),
    Strategy::new("shuffp1", shuffp1::run),
    Strategy::new("shuffp2", shuffp2::run),
];
