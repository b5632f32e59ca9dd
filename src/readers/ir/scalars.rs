//! A function's statements as typed instructions on scalars. Any other is only named.

use arrayvec::ArrayVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use typed_index_collections::TiVec;

use super::operation::{Intrinsic, Operation, Word};
use super::{Graph, Members, Name, Statement, Token, Typed, Types, bits_of, scalar_bits};
use crate::id::id;
use crate::shuffle::formula::Operator;

const IDLE_INTRINSICS: [&str; 3] = ["dbg.", "assume", "experimental.noalias.scope.decl"];
const FLOAT_OPCODES: [&str; 13] = [
    "fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "sitofp", "uitofp", "fptosi", "fptoui",
    "fpext", "fptrunc",
];

id! {
    /// A [`Scalar`] of one function.
    Local
}

/// An integer, a float or a pointer, of at most 64 bits.
pub struct Scalar<'a> {
    /// Its type, as it is spelled. That of an address is empty until some statement says it.
    pub kind: &'a str,
    pub spelling: &'a str,
    pub bits: usize,
    pub constant: Option<Word>,
    /// A block, and the place of an instruction in it.
    pub definition: Option<(usize, usize)>,
}

impl Scalar<'_> {
    pub fn is_a_pointer(&self) -> bool {
        matches!(self.kind, "ptr" | "") || self.kind.ends_with('*')
    }
}

pub enum Instruction {
    Compute(Local, Operation, ArrayVec<Local, 3>),
    Intrinsic(Local, Intrinsic, ArrayVec<Local, 3>),
    /// `base + offset`, plus each index, which is signed, times its bytes.
    Address {
        result: Local,
        base: Local,
        offset: i64,
        indices: Vec<(Local, u32)>,
    },
    Load {
        result: Local,
        address: Local,
        alignment: usize,
    },
    Store {
        value: Local,
        address: Local,
    },
    Copy {
        to: Local,
        from: Local,
        bytes: usize,
    },
    Fill {
        to: Local,
        byte: Local,
        bytes: usize,
    },
    /// Each value with the block that it comes from.
    Phi(Local, Vec<(Local, usize)>),
    Jump(usize),
    /// The first block is for a condition that holds.
    Branch(Local, [usize; 2]),
    Idle,
    Foreign(Foreign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    Volatile,
    Vectors,
    Floats,
    Call,
    Other,
}

impl Instruction {
    pub fn result(&self) -> Option<Local> {
        match *self {
            Instruction::Compute(result, ..)
            | Instruction::Intrinsic(result, ..)
            | Instruction::Address { result, .. }
            | Instruction::Load { result, .. }
            | Instruction::Phi(result, _) => Some(result),
            _ => None,
        }
    }

    pub fn stores(&self) -> bool {
        matches!(
            self,
            Instruction::Store { .. } | Instruction::Copy { .. } | Instruction::Fill { .. }
        )
    }
}

#[derive(Default)]
pub struct Scalars<'a> {
    pub all: TiVec<Local, Scalar<'a>>,
    /// An instruction for each statement of each block of the [`Graph`].
    pub blocks: Vec<Vec<Instruction>>,
    pub names: FxHashMap<Name<'a>, Local>,
    /// Constants and globals, by their types and their spellings.
    others: FxHashMap<[&'a str; 2], Local>,
}

impl<'a> Scalars<'a> {
    pub fn of(graph: &Graph<'a, '_>, types: &Types<'a, '_>) -> Scalars<'a> {
        let mut reader = Reader { scalars: Scalars::default(), graph, types };
        for (block, own) in graph.blocks.iter().enumerate() {
            let read = |(at, statement)| {
                let instruction = reader
                    .instruction(statement)
                    .unwrap_or_else(|| Instruction::Foreign(foreign(statement)));
                if let Some(result) = instruction.result() {
                    reader.scalars.all[result].definition = Some((block, at));
                }
                instruction
            };
            let instructions = own.statements.iter().enumerate().map(read).collect();
            reader.scalars.blocks.push(instructions);
        }
        reader.scalars
    }

    pub fn definition(&self, local: Local) -> Option<&Instruction> {
        self.all[local].definition.map(|(block, at)| &self.blocks[block][at])
    }

    /// Each with its values.
    pub fn phis(&self, block: usize) -> impl Iterator<Item = (Local, &[(Local, usize)])> {
        self.blocks[block].iter().map_while(|own| match own {
            Instruction::Phi(result, incoming) => Some((*result, &incoming[..])),
            _ => None,
        })
    }

    /// What each of those takes on an edge; `None` if one lacks it.
    pub fn arriving(&self, from: usize, to: usize) -> Option<Vec<Local>> {
        self.phis(to)
            .map(|(_, incoming)| Some(incoming.iter().find(|own| own.1 == from)?.0))
            .collect()
    }
}

fn foreign(statement: &Statement) -> Foreign {
    let is_intrinsic = statement.rest.iter().any(|word| word.text.starts_with("@llvm."));
    match statement.opcode {
        _ if statement.has("volatile") || statement.has("atomic") => Foreign::Volatile,
        "call" | "invoke" if !is_intrinsic => Foreign::Call,
        _ if statement.has("<") => Foreign::Vectors,
        "call" if ["half", "float", "double"].iter().any(|kind| statement.has(kind)) => {
            Foreign::Floats
        }
        opcode if FLOAT_OPCODES.contains(&opcode) => Foreign::Floats,
        "call" => Foreign::Call,
        _ => Foreign::Other,
    }
}

struct Reader<'a, 'b, 'c> {
    scalars: Scalars<'a>,
    graph: &'c Graph<'a, 'b>,
    types: &'c Types<'a, 'c>,
}

impl<'a, 'b> Reader<'a, 'b, '_> {
    fn spelling(&self, tokens: &[Token]) -> Option<&'a str> {
        Some(&self.graph.module[tokens.first()?.at..tokens.last()?.end()])
    }

    /// `None` if the name has had another width.
    fn named(&mut self, name: Token<'a>, kind: &'a str, bits: usize) -> Option<Local> {
        let Scalars { all, names, .. } = &mut self.scalars;
        let new = Scalar { kind, spelling: name.text, bits, constant: None, definition: None };
        let local = *names.entry(name.local()?).or_insert_with(|| all.push_and_get_key(new));
        if all[local].kind.is_empty() {
            all[local].kind = kind;
        }
        (all[local].bits == bits).then_some(local)
    }

    fn result(&mut self, statement: &Statement<'a, 'b>, kind: &[Token<'a>]) -> Option<Local> {
        self.named(statement.result?, self.spelling(kind)?, width(kind)?)
    }

    fn operand(&mut self, typed: Typed<'a, 'b>) -> Option<Local> {
        let (kind, spelling, bits) =
            (self.spelling(typed.kind)?, self.spelling(typed.value)?, width(typed.kind)?);
        let constant = match typed.value {
            [name] if name.local().is_some() => return self.named(*name, kind, bits),
            [word] if matches!(word.text, "undef" | "poison" | "null") => Some(0),
            [word] if !word.text.starts_with('@') => {
                Some(bits_of(word.text, kind).or(word.text.parse().ok())?)
            }
            // A global, or an expression of constants.
            [_] => None,
            [first, .., last] if first.local().is_none() && last.text == ")" => None,
            _ => return None,
        };
        let constant = constant.map(|value| Word::new(value.into(), bits));
        let Scalars { all, others, .. } = &mut self.scalars;
        let new = Scalar { kind, spelling, bits, constant, definition: None };
        Some(*others.entry([kind, spelling]).or_insert_with(|| all.push_and_get_key(new)))
    }

    fn typed(&mut self, tokens: &'b [Token<'a>]) -> Option<Local> {
        self.operand(Typed::of(tokens)?)
    }

    /// Two operands after one type.
    fn pair(
        &mut self,
        first: &'b [Token<'a>],
        second: &'b [Token<'a>],
    ) -> Option<ArrayVec<Local, 3>> {
        let first = Typed::of(first)?;
        [first, Typed { value: second, ..first }].into_iter().map(|own| self.operand(own)).collect()
    }

    fn has_bits(&self, local: Local, bits: usize) -> Option<Local> {
        (self.scalars.all[local].bits == bits).then_some(local)
    }

    fn pointer(&mut self, tokens: &'b [Token<'a>]) -> Option<Local> {
        self.typed(tokens).and_then(|own| self.has_bits(own, 32))
    }

    fn instruction(&mut self, statement: &Statement<'a, 'b>) -> Option<Instruction> {
        (!statement.has("volatile") && !statement.has("atomic")).then_some(())?;
        let graph = self.graph;
        let targets =
            || statement.targets().map(|target| graph.block(target)).collect::<Option<Vec<_>>>();
        Some(match (statement.opcode, &statement.parts()[..]) {
            ("br", [_]) => Instruction::Jump(*targets()?.first()?),
            ("br", [condition, _, _]) => {
                let condition = self.typed(condition)?;
                Instruction::Branch(self.has_bits(condition, 1)?, targets()?.try_into().ok()?)
            }
            ("phi", _) => {
                let incoming = statement.incoming()?;
                let result = self.result(statement, incoming[0].0.kind)?;
                // Only the first block may have no label.
                let edge =
                    |(value, from)| Some((self.operand(value)?, graph.block(from).unwrap_or(0)));
                Instruction::Phi(result, incoming.into_iter().map(edge).collect::<Option<_>>()?)
            }
            ("store", [value, address]) => {
                width(Typed::of(value)?.kind).filter(|bits| bits % 8 == 0)?;
                Instruction::Store { value: self.typed(value)?, address: self.pointer(address)? }
            }
            ("load", [kind, address]) => {
                width(kind).filter(|bits| bits % 8 == 0)?;
                let alignment =
                    statement.after("align").and_then(|bytes| bytes.parse().ok()).unwrap_or(1);
                Instruction::Load {
                    result: self.result(statement, kind)?,
                    address: self.pointer(address)?,
                    alignment,
                }
            }
            ("getelementptr", [kind, base, indices @ ..]) => {
                self.address(statement, kind, base, indices)?
            }
            ("call", _) => self.call(statement)?,
            ("icmp", [[predicate, first @ ..], second]) => {
                let operation = Operation::binary(predicate.text).filter(|&own| compares(own))?;
                Instruction::Compute(
                    self.named(statement.result?, "i1", 1)?,
                    operation,
                    self.pair(first, second)?,
                )
            }
            ("select", parts @ [_, yes, _]) => {
                let result = self.result(statement, Typed::of(yes)?.kind)?;
                let widths = [1, self.scalars.all[result].bits, self.scalars.all[result].bits];
                let operand = |(part, bits): (&&'b [Token<'a>], usize)| {
                    self.typed(part).and_then(|own| self.has_bits(own, bits))
                };
                Instruction::Compute(
                    result,
                    Operation::Select,
                    parts.iter().zip(widths).map(operand).collect::<Option<_>>()?,
                )
            }
            ("freeze", [value]) => {
                let result = self.result(statement, Typed::of(value)?.kind)?;
                Instruction::Compute(
                    result,
                    Operation::Resize { is_signed: false },
                    ArrayVec::from_iter([self.typed(value)?]),
                )
            }
            (cast @ ("trunc" | "zext" | "sext" | "bitcast" | "ptrtoint" | "inttoptr"), [all]) => {
                let (from, to) = all.split_at(all.iter().rposition(|token| token.text == "to")?);
                let operands = ArrayVec::from_iter([self.typed(from)?]);
                Instruction::Compute(
                    self.result(statement, &to[1..])?,
                    Operation::Resize { is_signed: cast == "sext" },
                    operands,
                )
            }
            (opcode, [first, second]) => {
                let opcode = if statement.has("disjoint") { "add" } else { opcode };
                let operation = Operation::binary(opcode).filter(|&own| !compares(own))?;
                Instruction::Compute(
                    self.result(statement, Typed::of(first)?.kind)?,
                    operation,
                    self.pair(first, second)?,
                )
            }
            _ => return None,
        })
    }

    fn address(
        &mut self,
        statement: &Statement<'a, 'b>,
        kind: &[Token<'a>],
        base: &'b [Token<'a>],
        given: &[&'b [Token<'a>]],
    ) -> Option<Instruction> {
        let (base, mut shape) = (self.pointer(base)?, self.types.shape(kind)?);
        let (mut offset, mut indices) = (0, Vec::new());
        for (at, index) in given.iter().enumerate() {
            let index = self.typed(index)?;
            shape = match &shape.members {
                _ if at == 0 => shape.clone(),
                Members::Elements(element) => element.clone(),
                Members::Fields(fields) => {
                    let (start, field) = fields
                        .get(usize::try_from(self.scalars.all[index].constant?.value).ok()?)?;
                    (offset, shape) = (offset + i64::from(*start), field.clone());
                    continue;
                }
                Members::None => return None,
            };
            indices.push((index, shape.bytes));
        }
        let kind =
            Some(self.scalars.all[base].kind).filter(|&own| own == "ptr" || given.len() == 1);
        Some(Instruction::Address {
            result: self.named(statement.result?, kind.unwrap_or(""), 32)?,
            base,
            offset,
            indices,
        })
    }

    fn call(&mut self, statement: &Statement<'a, 'b>) -> Option<Instruction> {
        let (name, arguments) = statement.call()?;
        let name = name.strip_prefix("@llvm.")?;
        if IDLE_INTRINSICS.iter().any(|idle| name.starts_with(idle)) {
            return Some(Instruction::Idle);
        }
        let operands: Vec<Local> =
            arguments.iter().map(|&own| self.operand(own?)).collect::<Option<_>>()?;
        if let Some(intrinsic) = Intrinsic::named(name) {
            let (result, operands) = (
                self.result(statement, (*arguments.first()?)?.kind)?,
                operands.get(..intrinsic.operands())?,
            );
            let bits =
                operands.iter().map(|&own| self.scalars.all[own].bits).all_equal_value().ok()?;
            let is_known = match intrinsic {
                Intrinsic::Bounded { operator: Operator::Add | Operator::Subtract, .. } => {
                    bits <= 32
                }
                Intrinsic::Reverse(group) => bits % group == 0,
                _ => true,
            };
            return is_known.then(|| {
                Instruction::Intrinsic(result, intrinsic, operands.iter().copied().collect())
            });
        }
        let [to, from, bytes, is_volatile] = operands[..] else { return None };
        let [bytes, is_volatile] = [bytes, is_volatile].map(|own| self.scalars.all[own].constant);
        let (to, bytes) = (self.has_bits(to, 32)?, usize::try_from(bytes?.value).ok()?);
        match (name.split('.').next()?, is_volatile?.value) {
            ("memcpy" | "memmove", 0) => {
                Some(Instruction::Copy { to, from: self.has_bits(from, 32)?, bytes })
            }
            ("memset", 0) => Some(Instruction::Fill { to, byte: self.has_bits(from, 8)?, bytes }),
            _ => None,
        }
    }
}

fn width(kind: &[Token]) -> Option<usize> {
    scalar_bits(kind).filter(|&bits| bits <= 64)
}

fn compares(operation: Operation) -> bool {
    matches!(operation, Operation::Binary { operator, .. } if operator.compares())
}
