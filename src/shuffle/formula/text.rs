//! Formulas as text, for those that were not made from any.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Argument, Formula, Node, Operator, Part, Table};

/// A part with a longer text gets a name.
const MOST_CHARACTERS: usize = 100;

/// How tightly a text holds together. Only sums and products go without brackets.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loose,
    Sum,
    Product,
    Word,
}

impl Formula {
    /// The parts that `roots` depend on, each with how often it is read.
    pub fn reached(&self, roots: &[Part]) -> BTreeMap<Part, usize> {
        let (mut reads, mut unseen) = (BTreeMap::new(), roots.to_vec());
        while let Some(part) = unseen.pop() {
            if *reads.entry(part).and_modify(|count| *count += 1).or_insert(1) == 1 {
                unseen.extend(self.node(part).operands());
            }
        }
        reads
    }

    /// The text of each of the `roots`, and a definition for each part that takes one of the `names`. `field` is given
    /// a field's number, its bits and whether it is signed.
    pub fn spelled(
        &self,
        roots: &[Part],
        field: &dyn Fn(usize, usize, bool) -> String,
        arguments: &[Argument],
        names: &mut dyn Iterator<Item = String>,
    ) -> (Vec<String>, Vec<String>) {
        let argument = |start: usize| {
            arguments.iter().find(|own| own.start == start).expect("it is declared").name()
        };
        let (mut texts, mut definitions) =
            (FxHashMap::<Part, (String, Binding)>::default(), Vec::new());
        for (part, reads) in self.reached(roots) {
            let node = self.node(part);
            let operand = |at: usize, least: Binding| match &texts[&node.operands()[at]] {
                (text, binding) if *binding < least => format!("({text})"),
                (text, _) => text.clone(),
            };
            let list =
                || (0..node.operands().len()).map(|at| operand(at, Binding::Loose)).join(", ");
            let infix = |operator: &Operator, [left, right]: [Binding; 2]| {
                format!("{} {} {}", operand(0, left), operator.spelling(), operand(1, right))
            };
            let mut own = match node {
                Node::Number(value) => {
                    (value.to_string(), if *value < 0 { Binding::Loose } else { Binding::Word })
                }
                Node::Field { number, bits, is_signed } => {
                    (field(*number, *bits, *is_signed), Binding::Word)
                }
                Node::Argument { start, .. } => (argument(*start).into(), Binding::Word),
                Node::Binary(own @ (Operator::Min | Operator::Max), _) => {
                    (format!("{}({})", own.spelling(), list()), Binding::Word)
                }
                Node::Binary(own @ (Operator::Add | Operator::Subtract), _) => {
                    (infix(own, [Binding::Sum, Binding::Product]), Binding::Sum)
                }
                Node::Binary(own @ Operator::Multiply, _) => {
                    (infix(own, [Binding::Product, Binding::Word]), Binding::Product)
                }
                Node::Binary(own, _) => (infix(own, [Binding::Word; 2]), Binding::Loose),
                Node::Magnitude(_) => (format!("abs({})", list()), Binding::Word),
                Node::Length(_) => unreachable!("only floats have it"),
                Node::Choice(_) => {
                    let [condition, yes, no] = [0, 1, 2].map(|at| operand(at, Binding::Sum));
                    (format!("{yes} if {condition} else {no}"), Binding::Loose)
                }
                Node::Entry(Table::Known(entries), _) => {
                    (format!("[{}][{}]", entries.iter().format(", "), list()), Binding::Word)
                }
                Node::Entry(Table::Given { start, .. }, _) => {
                    (format!("{}[{}]", argument(*start), list()), Binding::Word)
                }
                Node::Call(external, _) => {
                    (format!("{}({})", external.name(), list()), Binding::Word)
                }
            };
            if !node.operands().is_empty()
                && (reads > 1 || own.0.len() > MOST_CHARACTERS && !roots.contains(&part))
            {
                let name = names.next().expect("there are enough");
                definitions.push(format!("{name} = {}", own.0));
                own = (name, Binding::Word);
            }
            texts.insert(part, own);
        }
        (roots.iter().map(|root| texts[root].0.clone()).collect(), definitions)
    }
}

impl Argument {
    /// As it is written after the outputs.
    pub(crate) fn definition(&self) -> String {
        let (name, range) = (self.name(), self.range);
        match self.entries() {
            Some(count) => format!(
                "{name} = {}{}[{count}]",
                if range.is_signed() { "i" } else { "u" },
                range.bits()
            ),
            None => format!("{name} = {}..={}", range.low, range.high),
        }
    }
}
