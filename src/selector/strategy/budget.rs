//! Every limit on the search, for each effort. Limits count steps, never time.

use crate::effort::Effort;

impl Effort {
    pub(crate) fn budget(self) -> &'static Budget {
        match self {
            Effort::Fast => &FAST,
            Effort::Default => &DEFAULT,
            Effort::Max => &MAX,
        }
    }
}

/// One search of `compose`.
#[derive(Clone, Copy, PartialEq)]
pub struct Composition {
    pub ops: u8,
    /// How often a value may be used twice.
    pub reuses: u8,
    /// About one for each instruction that is peeled off.
    pub steps: u32,
}

pub struct Budget {
    /// Up to this many ops, a plan that ties is worth a look: it may take fewer cycles or constants.
    pub tying_ops: u32,
    /// From this many links between sources and outputs, a round's strategies run side by side.
    pub links_to_fork: usize,
    /// Whether the tries of one strategy do too.
    pub forks_tries: bool,
    /// The smaller goals of a goal with more links are many, and so get only the least effort.
    pub links_for_patient_reduction: usize,
    /// More independent parts than this get no more than the default effort.
    pub parts_at_full_effort: usize,
    /// Whether like parts are also tried two at a time.
    pub couples_parts: bool,

    /// `perfect`: steps for each number of layers. Each reduction above the goal quarters them.
    pub layer_steps: u32,
    /// `window`: offsets that are tried at each end.
    pub window_offsets: usize,
    /// `mux_first`: vectors that an output may still read after sorting.
    pub sorted_sources: usize,
    /// `benes`: recolourings, for every 128 elements.
    pub network_retries: u32,
    /// `sorting`: retries for the pass that makes copies.
    pub copy_retries: u32,
    /// `butterfly`: recolourings for two opposite passes.
    pub pass_retries: u32,
    /// `butterfly`: shortest-path searches for two passes of one direction, over bytes and over wider
    /// elements. For bytes they take far longer to find.
    pub byte_paths: u32,
    pub element_paths: u32,
    /// `butterfly`: the same for each order of three passes.
    pub three_pass_paths: u32,
    /// `packs`: ways to squeeze two sources that are tried.
    pub gatherings: usize,
    /// `stagger`: motions of a source that are tried.
    pub motions: usize,
    /// Whether `factor` also takes index-bit permutations, on which `perfect` is far quicker.
    pub factors_beside_perfect: bool,

    /// `compose`: its searches on the caller's mask; on one that `perfect` has searched already; and
    /// on a goal one reduction below.
    pub compositions: &'static [Composition],
    pub compositions_after_perfect: &'static [Composition],
    pub nested_compositions: &'static [Composition],
    /// Shares into which a search of three or more instructions is cut, whatever the number of threads.
    pub composition_shards: usize,
    /// Whether every search, and not only the shortest, may look for a sequence that saves only a cycle.
    pub composes_for_a_cycle: bool,
    /// Whether it tries funnels and pair shuffles that split the goal's elements.
    pub composes_within_elements: bool,

    /// Lowerings of bit fields that are varied and searched in full, for ops and for cycles each.
    pub leading_lowerings: usize,
    /// After the first, lowerings are searched only while their shuffles have so many links in all.
    pub links_of_lowerings: usize,
    /// The same two for the layouts of formulas.
    pub leading_layouts: usize,
    pub links_of_layouts: usize,
}

const FAST: Budget = Budget {
    tying_ops: 6,
    links_to_fork: 256,
    forks_tries: false,
    links_for_patient_reduction: 0,
    parts_at_full_effort: 8,
    couples_parts: false,
    layer_steps: 2_500,
    window_offsets: 2,
    sorted_sources: 2,
    network_retries: 8,
    copy_retries: 200,
    pass_retries: 8,
    byte_paths: 0,
    element_paths: 0,
    three_pass_paths: 0,
    gatherings: 12,
    motions: 4,
    factors_beside_perfect: false,
    compositions: &[],
    compositions_after_perfect: &[],
    nested_compositions: &[],
    composition_shards: 1,
    composes_for_a_cycle: false,
    composes_within_elements: false,
    leading_lowerings: 1,
    links_of_lowerings: 400,
    leading_layouts: 2,
    links_of_layouts: 600,
};

const DEFAULT: Budget = Budget {
    links_for_patient_reduction: 10,
    couples_parts: true,
    layer_steps: 20_000,
    network_retries: 300,
    pass_retries: 600,
    byte_paths: 2_000,
    element_paths: 60_000,
    three_pass_paths: 20_000,
    gatherings: 96,
    motions: 32,
    leading_lowerings: 2,
    links_of_lowerings: 800,
    leading_layouts: 3,
    links_of_layouts: 1200,
    compositions: &[
        Composition { ops: 2, reuses: 0, steps: 2_000 },
        Composition { ops: 2, reuses: 1, steps: 600 },
        Composition { ops: 3, reuses: 0, steps: 3_000 },
    ],
    // The first steps try the instructions that leave the permute unit free, which is all that
    // `perfect` overlooks.
    compositions_after_perfect: &[
        Composition { ops: 2, reuses: 0, steps: 60 },
        Composition { ops: 3, reuses: 0, steps: 120 },
    ],
    nested_compositions: &[Composition { ops: 2, reuses: 0, steps: 100 }],
    ..FAST
};

const LONG_COMPOSITIONS: &[Composition] = &[
    Composition { ops: 2, reuses: 1, steps: 50_000 },
    Composition { ops: 3, reuses: 0, steps: 200_000 },
    Composition { ops: 3, reuses: 1, steps: 1_600_000 },
    Composition { ops: 3, reuses: 2, steps: 800_000 },
    Composition { ops: 4, reuses: 0, steps: 400_000 },
];

const MAX: Budget = Budget {
    tying_ops: u32::MAX,
    links_to_fork: 0,
    forks_tries: true,
    links_for_patient_reduction: 64,
    layer_steps: 300_000,
    window_offsets: 8,
    sorted_sources: 4,
    network_retries: 3_000,
    pass_retries: 20_000,
    byte_paths: 400_000,
    element_paths: 400_000,
    gatherings: 1_300,
    motions: 512,
    factors_beside_perfect: true,
    compositions: LONG_COMPOSITIONS,
    compositions_after_perfect: LONG_COMPOSITIONS,
    composition_shards: 16,
    composes_for_a_cycle: true,
    composes_within_elements: true,
    leading_lowerings: 4,
    links_of_lowerings: 4000,
    leading_layouts: 6,
    links_of_layouts: 6000,
    ..DEFAULT
};
