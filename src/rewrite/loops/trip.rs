//! Runs one trip of a loop on symbols, from its header to the branch that leads back there.
//!
//! Branches that are known are followed, so an inner loop of a fixed length is part of the trip.
//! Any other branch, and any instruction that is not understood, ends the attempt.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::memory::Memory;
use super::sum::{Sum, Term};
use super::value::{self, Arithmetic, Value};
use crate::readers::ir::{self, Graph, Members, Name, Statement, Token, Typed, Types, scalar_bits};

/// Instructions in one trip.
const MOST_STEPS: usize = 1 << 14;
/// How far to look into the making of a value from before the loop.
const MOST_DEPTH: usize = 8;
const IDLE_INTRINSICS: [&str; 3] = ["dbg.", "assume", "experimental.noalias.scope.decl"];

/// The value of each [`Term::Opaque`], by its type and its spelling.
pub type Opaques<'a, 'b> = IndexMap<[&'a str; 2], Typed<'a, 'b>, FxBuildHasher>;

pub struct Trip<'a, 'b, 'c> {
    graph: &'c Graph<'a, 'b>,
    types: &'c Types<'a, 'c>,
    within: FxHashMap<Name<'a>, Value>,
    before: FxHashMap<Name<'a>, Value>,
    pub opaques: Opaques<'a, 'b>,
    pub arithmetic: Arithmetic,
    pub memory: Memory,
    pub blocks: FxHashSet<usize>,
    pub steps: usize,
}

impl<'a, 'b, 'c> Trip<'a, 'b, 'c> {
    pub fn new(graph: &'c Graph<'a, 'b>, types: &'c Types<'a, 'c>) -> Self {
        Trip {
            graph,
            types,
            within: FxHashMap::default(),
            before: FxHashMap::default(),
            opaques: Opaques::default(),
            arithmetic: Arithmetic { most_trips: u64::MAX },
            memory: Memory::default(),
            blocks: FxHashSet::default(),
            steps: 0,
        }
    }

    /// Returns the last block, and its branch. The header's `phi`s must be defined already.
    pub fn run(&mut self, header: usize) -> Option<(usize, Statement<'a, 'b>)> {
        let mut block = header;
        loop {
            self.blocks.insert(block);
            let statements = &self.graph.blocks[block].statements[self.graph.phis(block).count()..];
            let end = statements.iter().position(|statement| statement.opcode == "br")?;
            self.steps += end + 1;
            (self.steps < MOST_STEPS).then_some(())?;
            statements[..end].iter().try_for_each(|statement| self.execute(statement))?;

            let branch = statements[end];
            let targets: Vec<usize> =
                branch.targets().map(|target| self.graph.block(target)).collect::<Option<_>>()?;
            if targets.contains(&header) {
                return Some((block, branch));
            }
            let next = match (&branch.parts()[..], &targets[..]) {
                ([_], &[only]) => only,
                ([condition, _, _], &[yes, no]) => {
                    if self.typed(condition, 0)?.number()? != 0 {
                        yes
                    } else {
                        no
                    }
                }
                _ => return None,
            };
            self.enter(next, block)?;
            block = next;
        }
    }

    /// All `phi`s take their values at once.
    fn enter(&mut self, block: usize, from: usize) -> Option<()> {
        let graph = self.graph;
        let arriving = |phi: &Statement<'a, 'b>| {
            let (value, _) =
                phi.incoming()?.into_iter().find(|one| graph.block(one.1) == Some(from))?;
            Some((phi.result?, self.operand(value, 0)?))
        };
        let values: Vec<_> = graph.phis(block).map(arriving).collect::<Option<_>>()?;
        values.into_iter().try_for_each(|(name, value)| self.define(name, value))
    }

    /// It fails if the name was taken for one from before the loop.
    pub fn define(&mut self, name: Token<'a>, value: Value) -> Option<()> {
        let name = name.local().filter(|name| !self.before.contains_key(name))?;
        self.within.insert(name, value);
        Some(())
    }

    fn execute(&mut self, statement: &Statement<'a, 'b>) -> Option<()> {
        if ["volatile", "atomic"].iter().any(|word| statement.has(word)) {
            return None;
        }
        let value = match (statement.opcode, &statement.parts()[..]) {
            ("store", [value, address]) => {
                let (value, address) = (self.typed(value, 0)?, self.typed(address, 0)?);
                return self.memory.store(&address, &value);
            }
            ("load", [kind, address]) => {
                let address = self.typed(address, 0)?;
                self.memory.load(&address, scalar_bits(kind)?)?
            }
            ("call", _) if statement.result.is_none() => return self.call(statement),
            _ => self.result(statement, 0)?,
        };
        self.define(statement.result?, value)
    }

    fn call(&mut self, statement: &Statement<'a, 'b>) -> Option<()> {
        let (name, arguments) = statement.call()?;
        let name = name.strip_prefix("@llvm.")?;
        if IDLE_INTRINSICS.iter().any(|idle| name.starts_with(idle)) {
            return Some(());
        }
        let [to, from, bytes, is_volatile] = &self.arguments(arguments, 0)?[..] else {
            return None;
        };
        let bytes = usize::try_from(bytes.number()?).ok().filter(|&bytes| bytes < MOST_STEPS)?;
        (is_volatile.number()? == 0).then_some(())?;
        self.steps += bytes / 2;
        let value = match name.split('.').next()? {
            "memcpy" | "memmove" => self.memory.load(from, 8 * bytes)?,
            "memset" => Value::Bits(from.bits().repeat(bytes)),
            _ => return None,
        };
        self.memory.store(to, &value)
    }

    fn arguments(&mut self, all: Vec<Option<Typed<'a, 'b>>>, depth: usize) -> Option<Vec<Value>> {
        all.into_iter().map(|argument| self.operand(argument?, depth)).collect()
    }

    /// Of an instruction that does nothing else.
    fn result(&mut self, statement: &Statement<'a, 'b>, depth: usize) -> Option<Value> {
        match (statement.opcode, &statement.parts()[..]) {
            ("getelementptr", [kind, base, indices @ ..]) => {
                self.address(kind, base, indices, depth)
            }
            ("icmp", [first, second]) => {
                let [a, b] = self.pair(first.get(1..)?, second, depth)?;
                Some(Value::Bits(vec![value::compared(first[0].text, &a, &b)?]))
            }
            ("select", [condition, a, b]) => {
                let condition = self.typed(condition, depth)?.bits()[0];
                Some(value::selected(condition, &self.typed(a, depth)?, &self.typed(b, depth)?))
            }
            ("call", _) => {
                let (name, arguments) = statement.call()?;
                let intrinsic = name.strip_prefix("@llvm.")?.split('.').next()?;
                value::moved(intrinsic, &self.arguments(arguments, depth)?)
            }
            (cast @ ("trunc" | "zext" | "sext" | "bitcast" | "ptrtoint"), [all]) => {
                let (from, to) = all.split_at(all.iter().rposition(|token| token.text == "to")?);
                let value = self.typed(from, depth)?;
                Some(self.arithmetic.resized(&value, scalar_bits(&to[1..])?, cast == "sext"))
            }
            (opcode, [first, second]) => {
                let [a, b] = self.pair(first, second, depth)?;
                let is_a_sum = statement.has("disjoint") && a.sum().is_some() && b.sum().is_some();
                self.arithmetic.binary(if is_a_sum { "add" } else { opcode }, &a, &b)
            }
            _ => None,
        }
    }

    fn address(
        &mut self,
        kind: &[Token<'a>],
        base: &'b [Token<'a>],
        indices: &[&'b [Token<'a>]],
        depth: usize,
    ) -> Option<Value> {
        let (mut address, mut shape) = (self.typed(base, depth)?, self.types.shape(kind)?);
        for (at, index) in indices.iter().enumerate() {
            let index = self.typed(index, depth)?;
            let index = self.arithmetic.resized(&index, 32, true);
            let field_offset;
            (field_offset, shape) = match &shape.members {
                _ if at == 0 => (None, shape.clone()),
                Members::Elements(element) => (None, element.clone()),
                Members::Fields(fields) => {
                    let (offset, field) = fields.get(usize::try_from(index.number()?).ok()?)?;
                    (Some(Value::known(32, (*offset).into())), field.clone())
                }
                Members::None => return None,
            };
            let scaled =
                || self.arithmetic.binary("mul", &index, &Value::known(32, shape.bytes.into()));
            let offset = field_offset.or_else(scaled)?;
            address = self.arithmetic.binary("add", &address, &offset)?;
        }
        Some(address)
    }

    /// Two operands after one type.
    pub fn pair(
        &mut self,
        first: &'b [Token<'a>],
        second: &'b [Token<'a>],
        depth: usize,
    ) -> Option<[Value; 2]> {
        let first = Typed::of(first)?;
        Some([self.operand(first, depth)?, self.operand(Typed { value: second, ..first }, depth)?])
    }

    fn typed(&mut self, tokens: &'b [Token<'a>], depth: usize) -> Option<Value> {
        self.operand(Typed::of(tokens)?, depth)
    }

    pub fn operand(&mut self, typed: Typed<'a, 'b>, depth: usize) -> Option<Value> {
        let bits = scalar_bits(typed.kind)?;
        let value = match (typed.local(), typed.value) {
            (Some(name), _) => {
                match self.within.get(&name).filter(|_| depth == 0).or(self.before.get(&name)) {
                    Some(value) => value.clone(),
                    None => self.made_before(name, typed, depth)?,
                }
            }
            (_, [word]) if !word.text.starts_with('@') => {
                let float = || ir::bits_of(word.text, typed.kind[0].text).map(i128::from);
                let number = word.text.parse().ok().filter(|_| typed.kind[0].text.starts_with('i'));
                number
                    .or_else(float)
                    .map_or(Value::garbage(bits), |number| Value::known(bits, number))
            }
            // A global, or an expression of constants.
            (_, [_]) => self.opaque(typed)?,
            (_, [first, .., last]) if first.local().is_none() && last.text == ")" => {
                self.opaque(typed)?
            }
            _ => return None,
        };
        (value.bits().len() == bits).then_some(value)
    }

    /// LLVM hoists parts of addresses, so a sum from before the loop is taken apart.
    fn made_before(&mut self, name: Name<'a>, typed: Typed<'a, 'b>, depth: usize) -> Option<Value> {
        (!self.within.contains_key(&name)).then_some(())?;
        let definition = self.graph.definitions.get(&name).filter(|_| depth < MOST_DEPTH);
        let sum = definition.and_then(|definition| self.result(definition, depth + 1)?.sum());
        let value = sum.map(Value::Sum).or_else(|| self.opaque(typed))?;
        self.before.insert(name, value.clone());
        Some(value)
    }

    pub fn opaque(&mut self, typed: Typed<'a, 'b>) -> Option<Value> {
        let bits = scalar_bits(typed.kind)?;
        let is_a_number = typed.is_a_pointer() || typed.kind[0].text.starts_with('i');
        if bits > 64 || !is_a_number {
            return Some(Value::garbage(bits));
        }
        let spelling = typed.spans().map(|span| &self.graph.module[span]);
        let (number, _) = self.opaques.insert_full(spelling, typed);
        Some(Value::Sum(Sum::of(bits, Term::Opaque(number))))
    }

    /// The one pointer that `address` is made from, and the bytes that it adds to that.
    pub fn base(&self, address: &Sum) -> Option<(usize, Sum)> {
        let pointer = |(term, &factor): (&Term, &i64)| match *term {
            Term::Opaque(number) if self.opaques[number].is_a_pointer() && factor == 1 => {
                Some(number)
            }
            _ => None,
        };
        let number = address.factors.iter().filter_map(pointer).exactly_one().ok()?;
        Some((number, address.plus(-1, &Sum::of(32, Term::Opaque(number)))))
    }
}
