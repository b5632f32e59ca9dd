//! Prints values as LLVM IR, in blocks that leave for one label when a test fails.

use std::fmt::Display;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::call::SKIP;
use super::trace::{Id, Node, Sum, Values};
use crate::readers::ir::{Local, Operation, Scalar, Scalars};
use crate::text::put;

pub struct Writer<'a> {
    pub values: &'a Values,
    pub scalars: &'a Scalars<'a>,
    /// The scalars of nests that have been lifted, as they are called after those.
    pub renamed: &'a FxHashMap<Local, String>,
    /// Of each name, without the `%`.
    pub prefix: &'a str,
    /// `ptr`, or `i8*` before LLVM 15.
    pub pointer: &'static str,
    pub text: String,
    /// The tests that have not been branched on yet.
    pub flags: Vec<String>,
    pub names: usize,
    pub printed: FxHashMap<Id, String>,
}

impl Writer<'_> {
    pub fn value(&mut self, instruction: impl Display) -> String {
        self.names += 1;
        let name = format!("%{}.{}", self.prefix, self.names);
        put!(&mut self.text, "  {name} = {instruction}\n");
        name
    }

    pub fn test(&mut self, id: Id) {
        if self.values.constant(id).is_none_or(|word| word.value == 0) {
            let flag = self.integer(id);
            self.flags.push(flag);
        }
    }

    /// What follows runs only if all tests so far have passed.
    pub fn branch(&mut self) {
        let flags = std::mem::take(&mut self.flags).into_iter().unique().enumerate();
        let all = flags.reduce(|(_, earlier), (at, flag)| {
            let earlier = if at > 1 && at % 2 == 1 { self.hidden(&earlier) } else { earlier };
            // Unlike `and`, this keeps a later flag that is poison from mattering.
            (at, self.value(format_args!("select i1 {earlier}, i1 {flag}, i1 false")))
        });
        if let Some((_, all)) = all {
            self.names += 1;
            let (prefix, next) = (self.prefix, self.names);
            put!(
                &mut self.text,
                "  br i1 {all}, label %{prefix}.{next}, label %{prefix}{SKIP}\n\n{prefix}.{next}:\n"
            );
        }
    }

    /// The same flag, which the optimiser cannot see through. It would make vectors of four tests or more,
    /// and LLVM 22 gets those wrong.
    fn hidden(&mut self, flag: &str) -> String {
        let word = self.value(format_args!("zext i1 {flag} to i32"));
        let same = self.value(format_args!("call i32 asm \"\", \"=r,0\"(i32 {word}) nounwind"));
        self.value(format_args!("icmp ne i32 {same}, 0"))
    }

    pub fn spelling(&self, local: Local) -> String {
        self.renamed.get(&local).cloned().unwrap_or_else(|| self.scalars.all[local].spelling.into())
    }

    fn cast(&mut self, opcode: &str, value: String, [from, to]: [&str; 2]) -> String {
        if from == to { value } else { self.value(format_args!("{opcode} {from} {value} to {to}")) }
    }

    /// The nest does not change it.
    pub fn integer(&mut self, id: Id) -> String {
        if let Some(known) = self.printed.get(&id) {
            return known.clone();
        }
        let kind = &format!("i{}", self.values.bits(id));
        let name = match self.values.node(id) {
            Node::Number(_) => {
                self.values.constant(id).expect("it is one").number(kind != "i1").to_string()
            }
            Node::Outside(local) => {
                let own = &self.scalars.all[local];
                self.cast(
                    if own.is_a_pointer() { "ptrtoint" } else { "bitcast" },
                    self.spelling(local),
                    [own.kind, kind],
                )
            }
            Node::Load { address, alignment } => {
                // The nest would load it only if the tests so far pass.
                self.branch();
                let (address, pointer) =
                    (self.address(&self.values.sum(address)), &self.pointer.replace("i8", kind));
                let address = self.cast("bitcast", address, [self.pointer, pointer]);
                self.value(format_args!("load {kind}, {pointer} {address}, align {alignment}"))
            }
            Node::Compute(operation, ids) => self.computed(operation, &ids, kind),
            Node::Trip(_) | Node::Carried(_) => unreachable!("it is fixed"),
        };
        self.printed.entry(id).or_insert(name).clone()
    }

    fn computed(&mut self, operation: Operation, ids: &[Id], kind: &str) -> String {
        let (operands, bits) =
            (ids.iter().map(|&id| self.integer(id)).collect_vec(), self.values.bits(ids[0]));
        match (operation, &operands[..]) {
            (Operation::Binary { operator, is_signed }, [left, right]) => {
                let word = Operation::word(operator, is_signed);
                if word.ends_with("div") || word.ends_with("rem") {
                    // Likewise, since a division by zero is undefined.
                    self.values.constant(ids[1]).is_none().then(|| self.branch());
                }
                self.value(format_args!(
                    "{}{word} i{bits} {left}, {right}",
                    if operator.compares() { "icmp " } else { "" }
                ))
            }
            (Operation::Select, [condition, yes, no]) => {
                self.value(format_args!("select i1 {condition}, {kind} {yes}, {kind} {no}"))
            }
            (Operation::Resize { is_signed }, [only]) => {
                let widens = if is_signed { "sext" } else { "zext" };
                let opcode = if kind[1..].parse().is_ok_and(|to: usize| to < bits) {
                    "trunc"
                } else {
                    widens
                };
                self.cast(opcode, only.clone(), [&format!("i{bits}"), kind])
            }
            _ => unreachable!("it has its operands"),
        }
    }

    /// As an offset from the pointer that it is made from, if there is one such.
    pub fn address(&mut self, sum: &Sum) -> String {
        let base = |atom: Id| match self.values.node(atom) {
            Node::Outside(local)
                if self.scalars.all[local].is_a_pointer()
                    && sum.factor_of(atom).value() == Some(1) =>
            {
                Some((atom, local))
            }
            _ => None,
        };
        let pointer = self.pointer;
        let Ok((atom, local)) = sum.atoms().filter_map(base).exactly_one() else {
            let number = self.integer(self.values.of_sum(sum));
            return self.cast("inttoptr", number, ["i32", pointer]);
        };
        let offset = self.integer(self.values.of_sum(&(sum - &Sum::of(32, atom))));
        let base =
            self.cast("bitcast", self.spelling(local), [self.scalars.all[local].kind, pointer]);
        self.value(format_args!("getelementptr i8, {pointer} {base}, i32 {offset}"))
    }

    /// With the type of `like`.
    pub fn typed(&mut self, id: Id, like: &Scalar) -> String {
        if like.is_a_pointer() {
            let address = self.address(&self.values.sum(id));
            return self.cast("bitcast", address, [self.pointer, like.kind]);
        }
        let number = self.integer(id);
        self.cast("bitcast", number, [&format!("i{}", like.bits), like.kind])
    }
}
