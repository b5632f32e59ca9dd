//! The blocks that go round a lifted nest, which stays as it is for the calls that fail a test.
//!
//! ```text
//! tests:   too short? do the arrays overlap? on to skip
//! last:    the last trip as scalar code, if the function must leave it
//! call:    and on to done
//! skip:    the nest
//! done:    each value that is used later is the nest's, or the one that it would have had
//! ```

use std::collections::BTreeMap;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::convention;
use super::nest::Nest;
use super::trace::Stored;
use super::worth::Worth;
use super::writer::Writer;
use crate::readers::ir::{Local, Statement, Token};
use crate::rewrite::edits::Edit;
use crate::shuffle::formula::Operator;
use crate::shuffle::job::{Parameter, ParameterKind};
use crate::text::put;

/// How the label of the block before a lifted nest ends.
pub const SKIP: &str = ".skip";

pub struct Lift<'a, 'b> {
    pub nest: Nest<'a, 'b>,
    pub worth: Worth,
    /// The number of its function.
    pub function: usize,
    /// Of the names that it adds, without the `%`.
    pub prefix: String,
}

/// Edits one function. A nest is edited before those that it leads to, whose edits then stand.
pub struct Editor<'a, 'b, 'c> {
    body: &'c Body<'a, 'b>,
    lifts: &'c [Lift<'a, 'c>],
    renamed: FxHashMap<Local, String>,
    /// By their first bytes.
    replacements: BTreeMap<usize, Edit>,
    insertions: Vec<Edit>,
}

/// A module has typed pointers throughout, or none.
pub fn pointer_type(body: &Body) -> &'static str {
    if body.scalars.all.iter().any(|own| own.kind == "ptr") { "ptr" } else { "i8*" }
}

impl<'a, 'b, 'c> Editor<'a, 'b, 'c> {
    pub fn new(body: &'c Body<'a, 'b>, lifts: &'c [Lift<'a, 'c>]) -> Self {
        Editor {
            body,
            lifts,
            renamed: FxHashMap::default(),
            replacements: BTreeMap::new(),
            insertions: Vec::new(),
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Edit> + use<> {
        self.insertions.into_iter().chain(self.replacements.into_values())
    }

    fn replace(&mut self, token: Token, text: String) {
        self.replacements.insert(token.at, (token.at..token.end(), text));
    }

    fn label(&self, block: usize) -> Token<'a> {
        self.body.graph.blocks[block].label.expect("an edge leads to it")
    }

    /// The words with which the `phi`s of a block name the blocks before it.
    fn sources(&self, block: usize) -> impl Iterator<Item = Token<'a>> + use<'a, 'b, 'c> {
        self.body
            .graph
            .phis(block)
            .flat_map(|phi| phi.incoming().into_iter().flatten())
            .map(|own| own.1)
    }

    /// `callee` has its `@`.
    pub fn add(&mut self, lift: &Lift, callee: &str) {
        let (Lift { nest, prefix, .. }, graph) = (lift, &self.body.graph);
        let text = self.blocks(lift, callee);
        let header = self.label(nest.root.header);
        self.insertions.push((header.at..header.at, text));

        // That edge may be the way out of an earlier nest, whose `done` leads here.
        let entry = nest.entry.target;
        self.replacements
            .entry(entry.at)
            .or_insert((entry.at..entry.end(), format!("%{prefix}.tests")));
        for from in self
            .sources(nest.root.header)
            .filter(|&from| graph.block(from) != Some(nest.exit.latch))
        {
            self.replace(from, format!("%{prefix}{SKIP}"));
        }
        let out = graph.entries[nest.exit.to]
            .iter()
            .find(|edge| edge.from == nest.exit.latch)
            .expect("it is the exit");
        self.replace(out.target, format!("%{prefix}.done"));
        for from in
            self.sources(nest.exit.to).filter(|&from| graph.block(from) == Some(nest.exit.latch))
        {
            self.replace(from, format!("%{prefix}.done"));
        }
        for (number, &(local, _)) in nest.results.iter().enumerate() {
            self.renamed.insert(local, format!("%{prefix}.result{number}"));
            for user in self.body.uses_outside(local, nest.root) {
                self.replace(user, self.renamed[&local].clone());
            }
        }
    }

    fn blocks(&self, Lift { nest, worth, prefix, .. }: &Lift, callee: &str) -> String {
        let (scalars, values, pointer) =
            (&self.body.scalars, &nest.trace.values, pointer_type(self.body));
        let (flags, printed, text) =
            (Vec::new(), FxHashMap::default(), format!("{prefix}.tests:\n"));
        let mut writer = Writer {
            values,
            scalars,
            renamed: &self.renamed,
            prefix,
            pointer,
            text,
            flags,
            names: 0,
            printed,
        };
        // A short row is to be turned away at once. The counts of inner loops may mean nothing unless the conditions hold.
        let (sizes, conditions) = (worth.tests.chunks(1).collect_vec(), vec![&nest.conditions[..]]);
        let stages = if nest.trace.findings.levels.len() == 1 {
            [sizes, conditions]
        } else {
            [conditions, vec![&worth.tests[..]]]
        };
        for tests in stages.concat().into_iter().chain([&nest.guard.tests[..]]) {
            tests.iter().for_each(|&test| writer.test(test));
            writer.branch();
        }
        let argument = |(parameter, &id): (&Parameter, _)| match parameter.kind {
            ParameterKind::Input | ParameterKind::Output | ParameterKind::Table => {
                (pointer, writer.address(&values.sum(id)))
            }
            _ => ("i32", writer.integer(id)),
        };
        let arguments = izip!(&nest.job.parameters, &nest.arguments).map(argument).collect_vec();
        let results = nest
            .results
            .iter()
            .map(|&(local, id)| writer.typed(id, &scalars.all[local]))
            .collect_vec();
        if values.constant(nest.guard.leaves_the_last).is_none() {
            last_trip(&mut writer, nest);
        }
        let call =
            convention::call(callee, &arguments, self.body.only_returns(nest.exit.to), prefix);
        put!(
            &mut writer.text,
            "  br label %{prefix}.call\n\n{prefix}.call:\n  {call}\n  br label %{prefix}.done\n\n{prefix}{SKIP}:\n"
        );
        let (mut text, latch) = (writer.text, self.label(nest.exit.latch).text);
        put!(&mut text, "  br label %{}\n\n{prefix}.done:\n", self.label(nest.root.header).text);
        for (number, (&(local, _), last)) in izip!(&nest.results, results).enumerate() {
            let own = &scalars.all[local];
            put!(
                &mut text,
                "  %{prefix}.result{number} = phi {} [ {}, %{latch} ], [ {last}, %{prefix}.call ]\n",
                own.kind,
                own.spelling
            );
        }
        let next = self.lifts.iter().find(|other| {
            other.nest.root.header == nest.exit.to && other.nest.entry.from == nest.exit.latch
        });
        put!(
            &mut text,
            "  br label %{}\n\n",
            next.map_or(self.label(nest.exit.to).text.into(), |other| format!(
                "{}.tests",
                other.prefix
            ))
        );
        text
    }

    /// Tells LLVM not to vectorise the loop that ends with `branch`, by a new node of metadata with this `number`.
    pub fn keep_scalar(&mut self, branch: &Statement, number: u64) {
        let module = self.body.module;
        let old = branch.rest.iter().skip_while(|token| token.text != "!llvm.loop").nth(1);
        let hints = match &old.map_or(Vec::new(), |name| module.node(name.text))[..] {
            [_, _, itself, .., close] => &module.text[itself.end()..close.at],
            _ => "",
        };
        let end = branch.tokens.last().expect("a statement has a word").end();
        match old {
            Some(&name) => self.replace(name, format!("!{number}")),
            None => self.insertions.push((end..end, format!(", !llvm.loop !{number}"))),
        }
        let node = format!(
            "\n!{number} = distinct !{{!{number}{hints}, !{{!\"llvm.loop.isvectorized\", i32 1}}}}\n"
        );
        self.insertions.push((module.text.len()..module.text.len(), node));
    }
}

/// Makes its stores, if the function leaves it.
fn last_trip(writer: &mut Writer, nest: &Nest) {
    let (values, prefix, stored) =
        (writer.values, writer.prefix, &nest.trace.findings.memory.stored);
    let is_left = writer.integer(nest.guard.leaves_the_last);
    put!(
        &mut writer.text,
        "  br i1 {is_left}, label %{prefix}.last, label %{prefix}.call\n\n{prefix}.last:\n"
    );
    let byte = |own: &Stored| {
        values.resized(values.by(Operator::ShiftDown, own.value, 8 * own.byte as i128), 8, false)
    };
    let all =
        stored.iter().flat_map(|(address, own)| [values.of_sum(address), byte(own)]).collect_vec();
    let all = values.in_trip(
        &all,
        0,
        values.by(Operator::Subtract, nest.trace.findings.levels[0].trips, 1),
    );
    // All loads come first, since it may work in place.
    let stores = all
        .into_iter()
        .tuples()
        .map(|(address, byte)| (writer.address(&values.sum(address)), writer.integer(byte)))
        .collect_vec();
    for (address, byte) in stores {
        put!(&mut writer.text, "  store i8 {byte}, {} {address}, align 1\n", writer.pointer);
    }
}
