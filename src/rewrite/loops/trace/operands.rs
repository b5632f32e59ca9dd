//! The value of each scalar of a function. LLVM hoists parts of addresses and casts of arguments, so
//! one that has no value yet is taken apart, as far as that is cheap to work out again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Id, Node, Values};
use crate::readers::ir::{Instruction, Local, Operation, Scalars};
use crate::shuffle::formula::Operator;

/// How far to look into the making of a value.
const MOST_DEPTH: usize = 8;

pub struct Operands<'a> {
    pub scalars: &'a Scalars<'a>,
    /// Whether the definitions in a block may be taken apart.
    pub is_open: &'a dyn Fn(usize) -> bool,
    pub values: Values,
    pub known: FxHashMap<Local, Id>,
}

impl Operands<'_> {
    pub fn get(&mut self, local: Local) -> Id {
        self.at_depth(local, 0)
    }

    fn at_depth(&mut self, local: Local, depth: usize) -> Id {
        if let Some(&known) = self.known.get(&local) {
            return known;
        }
        let (scalars, own) = (self.scalars, &self.scalars.all[local]);
        let is_cheap = |instruction: &&Instruction| {
            !matches!(
                instruction,
                Instruction::Compute(
                    _,
                    Operation::Binary { operator: Operator::Divide | Operator::Remainder, .. },
                    _
                )
            )
        };
        let is_open =
            depth < MOST_DEPTH && own.definition.is_some_and(|(block, _)| (self.is_open)(block));
        let definition = scalars.definition(local).filter(|_| is_open).filter(is_cheap);
        let value = match own.constant {
            Some(word) => self.values.number(word.number(false), own.bits),
            None => definition
                .and_then(|own| self.computed(own, depth + 1))
                .unwrap_or_else(|| self.values.insert(Node::Outside(local), own.bits)),
        };
        *self.known.entry(local).or_insert(value)
    }

    /// `None` unless `instruction` does nothing but give a value.
    pub fn result(&mut self, instruction: &Instruction) -> Option<Id> {
        self.computed(instruction, 0)
    }

    fn computed(&mut self, instruction: &Instruction, depth: usize) -> Option<Id> {
        let mut all = |operands: &[Local]| {
            operands.iter().map(|&own| self.at_depth(own, depth)).collect_vec()
        };
        Some(match instruction {
            Instruction::Compute(result, operation, operands) => {
                let operands = all(operands);
                self.values.compute(*operation, &operands, self.scalars.all[*result].bits)
            }
            Instruction::Intrinsic(_, intrinsic, operands) => {
                let operands = all(operands);
                self.values.intrinsic(*intrinsic, &operands)
            }
            Instruction::Address { base, offset, indices, .. } => {
                let base = self.at_depth(*base, depth);
                indices.iter().fold(
                    self.values.by(Operator::Add, base, (*offset).into()),
                    |address, &(index, bytes)| {
                        let index = self.at_depth(index, depth);
                        let index = self.values.resized(index, 32, true);
                        self.values.binary(
                            Operator::Add,
                            address,
                            self.values.by(Operator::Multiply, index, bytes.into()),
                        )
                    },
                )
            }
            _ => return None,
        })
    }
}
