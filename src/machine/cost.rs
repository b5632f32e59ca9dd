//! What a sequence costs, and how an objective orders costs.

/// What to minimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Objective {
    /// For a loop body: ops, then constants that cannot stay in registers, then cycles, then set-up.
    #[default]
    Loop,
    /// For a loop that the HVX units limit: cycles, then as [`Loop`](Self::Loop).
    Throughput,
    /// For code that runs once: packets and stalls, set-up included.
    Once,
    /// Bytes of code and tables.
    Size,
}

/// The cost of a [`Program`](crate::Program), as a function in its calling convention.
///
/// Cycles and stalls come from a model of the pipeline, not from hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Instructions that depend on the input, copies and spills included, less one load for each
    /// input and one store for each output.
    pub ops: u32,
    /// The packets that the ops need at the least, from the units that they use.
    pub cycles: u32,
    /// Packets of the whole function, set-up included.
    pub packets: u32,
    /// Packets that wait for an operand.
    pub stalls: u32,
    /// Instructions that do not depend on the input, which a loop can hoist.
    pub setup: u32,
    /// Bytes of instructions.
    pub code_bytes: u32,
    /// Bytes of constant tables.
    pub table_bytes: u32,
    /// Bytes of stack.
    pub stack_bytes: u32,
    /// The most vector registers that are live at once.
    pub vector_registers: u32,
    /// The most predicate registers that are live at once.
    pub predicate_registers: u32,
    /// Constants that cannot stay in registers from one iteration of a loop to the next.
    pub nonresident_constants: u32,
}

/// A cost as an objective sees it; less is better.
pub type Rank = [u32; 5];

impl Objective {
    /// The figures of `cost` that it compares, each with its name, the weightiest first.
    pub fn criteria(self, cost: &Cost) -> impl Iterator<Item = (&'static str, u32)> + use<> {
        self.figures(cost).into_iter()
    }

    pub(crate) fn rank(self, cost: &Cost) -> Rank {
        self.figures(cost).map(|(_, figure)| figure)
    }

    fn figures(self, cost: &Cost) -> [(&'static str, u32); 5] {
        let (ops, cycles, setup) =
            (("ops", cost.ops), ("cycles", cost.cycles), ("set-up instructions", cost.setup));
        let evicted = ("constants that cannot stay in registers", cost.nonresident_constants);
        let tables = ("table bytes", cost.table_bytes);
        let time = ("packets and stalls", cost.packets + cost.stalls);
        let bytes = ("bytes of code and tables", cost.code_bytes + cost.table_bytes);
        match self {
            Objective::Loop => [ops, evicted, cycles, setup, tables],
            Objective::Throughput => [cycles, ops, evicted, setup, tables],
            Objective::Once => [time, ("packets", cost.packets), ops, cycles, bytes],
            Objective::Size => [bytes, ops, cycles, setup, time],
        }
    }
}
