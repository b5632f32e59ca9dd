//! Sets of instructions.

use std::sync::OnceLock;

use super::{Arch, Kind, Op};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpSet([u64; Op::ALL.len().div_ceil(64)]);

impl OpSet {
    pub fn of_arch(arch: Arch) -> OpSet {
        static BY_VERSION: [OnceLock<OpSet>; 256] = [const { OnceLock::new() }; 256];
        let version = arch.version();
        let collect = || Op::ALL.iter().copied().filter(|op| op.spec().since <= version).collect();
        *BY_VERSION[version as usize].get_or_init(collect)
    }

    pub fn contains(self, op: Op) -> bool {
        self.0[op as usize / 64] >> (op as usize % 64) & 1 == 1
    }

    pub fn union(self, other: OpSet) -> OpSet {
        OpSet(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }

    pub fn without(self, other: OpSet) -> OpSet {
        OpSet(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    pub fn intersection(self, other: OpSet) -> OpSet {
        OpSet(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }

    pub fn filter(self, keep: impl Fn(Op) -> bool) -> OpSet {
        Op::ALL.iter().copied().filter(|&op| self.contains(op) && keep(op)).collect()
    }

    /// Without the instructions whose operands could not be built, or results taken apart.
    pub fn usable(self, has_predicate_registers: bool) -> OpSet {
        let predicates = has_predicate_registers && self.contains(Op::ToPredicate);
        let pairs = self.contains(Op::Low) && self.contains(Op::High);
        if predicates && pairs {
            return self;
        }
        self.filter(|op| {
            let spec = op.spec();
            let involves = |kind| spec.result == kind || spec.operands.contains(&kind);
            (predicates || !involves(Kind::Predicate)) && (pairs || !involves(Kind::Pair))
        })
    }
}

impl FromIterator<Op> for OpSet {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Self {
        let mut set = OpSet::default();
        ops.into_iter().for_each(|op| set.0[op as usize / 64] |= 1 << (op as usize % 64));
        set
    }
}
