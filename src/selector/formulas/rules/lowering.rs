//! What the rules share: the values so far, and the ways to change their widths.

use arrayvec::ArrayVec;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::RULES;
use crate::machine::{Element, Machine, Numeric, Op, Verb};
use crate::selector::formulas::normal::{Graph, Id, Node, Slots, with_stack};
use crate::selector::search::Shuffler;
use crate::selector::stack::{OpRef, ResultStack, Results};
use crate::shuffle::bits::Bit;
use crate::shuffle::bytes::Table;
use crate::shuffle::formula::Range;

/// A wide division, which grows most, becomes about a thousand nodes.
const MOST_GROWTH: usize = 4096;

/// The choices that no rule can make alone, since they change the shuffles round the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Style {
    /// The bytes of the narrowest element.
    pub narrowest: usize,
    /// How many neighbouring fields one instruction may sum: 1, 2 or 4.
    pub neighbours: usize,
    /// Whether the first shuffle widens the fields.
    pub loads_wide: bool,
    /// Whether an operation takes the width of its reader, where a lesser one would do.
    pub stays_wide: bool,
    /// Whether the last shuffle takes the results at whatever width they have.
    pub stores_as_is: bool,
    /// Whether terms that several sums have are added once.
    pub shares_terms: bool,
}

/// A number in every lane, of which only so many low `bits` are needed. `bytes` is the width that suits its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    pub bytes: usize,
    pub bits: usize,
}

impl Want {
    pub fn whole(bytes: usize) -> Want {
        Want { bytes, bits: 8 * bytes }
    }
}

/// It has the bits that were wanted; or, if it is too narrow for those, the whole number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub bytes: usize,
    pub vectors: ArrayVec<OpRef, 4>,
}

/// A vector that the first shuffle is to give. Each element has these bits of the [`Slots`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operand {
    pub bits: Vec<Bit>,
    /// Which of the vectors of a [`Value`] it is.
    pub part: usize,
}

pub struct Lowering<'a> {
    pub graph: Graph,
    pub slots: &'a Slots,
    pub style: Style,
    pub shuffler: &'a Shuffler,
    /// Its inputs are the `operands`.
    pub stack: ResultStack,
    pub operands: IndexSet<Operand, FxBuildHasher>,
    /// Of the nodes that the formulas came with.
    pub readers: FxHashMap<Id, Vec<Id>>,
    /// The names of the rules that have applied.
    pub applied: IndexSet<&'static str, FxBuildHasher>,
    values: FxHashMap<(Id, Want), Option<Value>>,
    lowered: Vec<Value>,
    /// Rules restate nodes as others. This ends it, should they ever go round.
    most_nodes: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(
        graph: &Graph,
        roots: impl Iterator<Item = Id>,
        slots: &'a Slots,
        style: Style,
        shuffler: &'a Shuffler,
    ) -> Self {
        let (operands, applied, values, lowered) = Default::default();
        let (stack, readers) = (ResultStack::new(shuffler.machine()), graph.readers(roots));
        Lowering {
            graph: graph.clone(),
            slots,
            style,
            shuffler,
            stack,
            operands,
            readers,
            applied,
            values,
            lowered,
            most_nodes: MOST_GROWTH * graph.len().min(256),
        }
    }

    pub fn machine(&self) -> Machine {
        self.stack.machine
    }

    /// At whatever width its rule gives.
    pub fn value(&mut self, id: Id, mut want: Want) -> Option<Value> {
        // One value then serves all its readers.
        if self.readers.get(&id).is_some_and(|readers| readers.len() > 1) && !self.is_wide(id) {
            want = Want::whole(want.bytes);
        }
        if let Some(known) = self.values.get(&(id, want)) {
            return known.clone();
        }
        // A rule that comes back to its own node fails.
        self.values.insert((id, want), None);
        let value = match self.graph.node(id) {
            &Node::Lowered(number) => Some(self.lowered[number].clone()),
            _ if self.graph.len() > self.most_nodes => None,
            _ => RULES.iter().find_map(|(name, rule)| {
                with_stack(|| rule(self, id, want)).inspect(|_| _ = self.applied.insert(name))
            }),
        };
        self.values.insert((id, want), value.clone());
        value
    }

    fn is_wide(&self, id: Id) -> bool {
        self.graph.range(id).bits() > 32
    }

    /// At the width that is wanted.
    pub fn at(&mut self, id: Id, want: Want) -> Option<Value> {
        let mut value = self.value(id, want)?;
        while value.bytes > want.bytes {
            let op = if value.bytes == 2 { Op::ShuffEvenB } else { Op::ShuffEvenH };
            value = self.narrowed(op, &value, None)?;
        }
        while value.bytes < want.bytes {
            let element =
                Element { bytes: value.bytes, is_signed: self.graph.range(id).is_signed() };
            let op = self.find(Verb::Convert, &[element], |own| own.is_a_pair)?;
            value = self.widened(op, None, &[&value], None)?.0;
        }
        Some(value)
    }

    /// Both, whole.
    pub fn both(&mut self, ids: [Id; 2], bytes: usize) -> Option<[Value; 2]> {
        Some([self.at(ids[0], Want::whole(bytes))?, self.at(ids[1], Want::whole(bytes))?])
    }

    /// A node for a `value` that is whole, and that a rule has made for `model`.
    pub fn node_for(&mut self, value: Value, range: Range, model: Id) -> Id {
        self.lowered.push(value);
        self.graph.source(
            Node::Lowered(self.lowered.len() - 1),
            range,
            self.graph.variability(model),
        )
    }

    /// The bytes of an element with so many bits. It may be more than any has.
    pub fn bytes_for(&self, bits: usize) -> usize {
        bits.div_ceil(8).next_power_of_two().max(self.style.narrowest)
    }

    /// The narrowest that serves for `want`, for an operation whose low bits need only those of its operands.
    pub fn least_for(&self, id: Id, want: Want) -> Want {
        let bytes = self.bytes_for(self.graph.range(id).bits().min(want.bits));
        if self.style.stays_wide { want } else { Want { bytes, bits: want.bits.min(8 * bytes) } }
    }

    /// Those that hold `range`, and that the style allows for `want`.
    pub fn elements_for(&self, range: Range, want: Want) -> Vec<Element> {
        self.elements(range)
            .into_iter()
            .filter(|own| !self.style.stays_wide || own.bytes >= want.bytes)
            .collect()
    }

    /// Those that hold `range`, the narrowest first.
    pub fn elements(&self, range: Range) -> Vec<Element> {
        let all = [1, 2, 4]
            .into_iter()
            .flat_map(|bytes| [Element::signed(bytes), Element::unsigned(bytes)]);
        all.filter(|own| own.bytes >= self.style.narrowest && own.range().holds(range)).collect()
    }

    /// Those of so many `bytes` that hold it.
    pub fn elements_of(&self, bytes: usize, range: Range) -> Vec<Element> {
        self.elements(range).into_iter().filter(|own| own.bytes == bytes).collect()
    }

    /// An instruction whose first operands are these.
    pub fn find(
        &self,
        verb: Verb,
        operands: &[Element],
        test: impl Fn(&Numeric) -> bool,
    ) -> Option<Op> {
        self.machine().find(verb, |own| own.operands.starts_with(operands) && test(own))
    }

    /// The first of `elements` for which there is a plain instruction on vectors.
    pub fn plain(&self, verb: Verb, elements: &[Element]) -> Option<(Op, usize)> {
        let of = |&element: &Element| {
            self.find(verb, &[element], |own| own.is_plain() && !own.has_a_scalar)
        };
        elements.iter().find_map(|element| Some((of(element)?, element.bytes)))
    }

    pub fn splat(&mut self, value: i128, bytes: usize) -> Value {
        let table =
            Table::from_fn(self.machine().len, |lane| Some(value.to_le_bytes()[lane % bytes]));
        let vector = self.stack.table(table);
        self.repeated(vector, bytes)
    }

    pub fn repeated(&self, vector: OpRef, bytes: usize) -> Value {
        Value {
            bytes,
            vectors: std::iter::repeat_n(vector, bytes / self.style.narrowest).collect(),
        }
    }

    /// What the first shuffle is to give: these `bits` in each element.
    pub fn operand(&mut self, bits: Vec<Bit>) -> Value {
        let bytes = bits.len() / 8;
        let vector =
            |part| OpRef::input(self.operands.insert_full(Operand { bits: bits.clone(), part }).0);
        Value { bytes, vectors: (0..bytes / self.style.narrowest).map(vector).collect() }
    }

    pub fn push(
        &mut self,
        op: Op,
        vectors: impl Iterator<Item = OpRef>,
        scalar: Option<i32>,
    ) -> Option<Results> {
        let operands = vectors.chain(scalar.map(OpRef::Scalar)).collect_vec();
        self.machine().has(op).then(|| self.stack.push_any(op, &operands))
    }

    /// `op` on each vector of the operands in turn.
    pub fn each(&mut self, op: Op, operands: &[&Value], scalar: Option<i32>) -> Option<Value> {
        let vector = |part: usize| {
            Some(self.push(op, operands.iter().map(|own| own.vectors[part]), scalar)?.whole)
        };
        Some(Value {
            bytes: operands[0].bytes,
            vectors: (0..operands[0].vectors.len()).map(vector).collect::<Option<_>>()?,
        })
    }

    /// For an `op` that gives pairs, and may add to earlier ones. They are returned too.
    pub fn widened(
        &mut self,
        op: Op,
        earlier: Option<&[OpRef]>,
        operands: &[&Value],
        scalar: Option<i32>,
    ) -> Option<(Value, Vec<OpRef>)> {
        let pair = |part: usize| {
            self.push(
                op,
                earlier
                    .map(|pairs| pairs[part])
                    .into_iter()
                    .chain(operands.iter().map(|own| own.vectors[part])),
                scalar,
            )
        };
        let pairs: Vec<_> = (0..operands[0].vectors.len()).map(pair).collect::<Option<_>>()?;
        let vectors =
            (0..2).cartesian_product(&pairs).map(|(half, pair)| pair.halves[half]).collect();
        Some((
            Value { bytes: 2 * operands[0].bytes, vectors },
            pairs.iter().map(|pair| pair.whole).collect(),
        ))
    }

    /// For an `op` that takes the odd lanes, and then the even ones.
    pub fn narrowed(&mut self, op: Op, value: &Value, scalar: Option<i32>) -> Option<Value> {
        let (even, odd) = value.vectors.split_at(value.vectors.len() / 2);
        let vectors = odd
            .iter()
            .zip(even)
            .map(|(&odd, &even)| Some(self.push(op, [odd, even].into_iter(), scalar)?.whole));
        Some(Value { bytes: value.bytes / 2, vectors: vectors.collect::<Option<_>>()? })
    }
}
