//! Hexagon assembly.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::printer::Language;
use super::{is_work, kernel_prototype, summary, words};
use crate::api::Program;
use crate::codegen::print::packets::{self, Symbols};
use crate::error::{Error, Result};
use crate::machine::Convention;
use crate::text::put;

/// The tables of a module. A function reaches its own from one address, so they must lie in a row;
/// it shares them if they already do.
#[derive(Default)]
struct Pool {
    /// Each table, with its offset in bytes.
    tables: Vec<(Arc<[u8]>, usize)>,
    latest: FxHashMap<Arc<[u8]>, usize>,
    bytes: usize,
}

impl Pool {
    /// The offset of the first of `tables`.
    fn place(&mut self, tables: &[&[u8]]) -> usize {
        let Some(&first) = tables.first() else { return 0 };
        let in_a_row = |&&start: &&usize| {
            let pooled = self.tables[start..].iter().take(tables.len());
            pooled.map(|(table, _)| &**table).eq(tables.iter().copied())
        };
        if let Some(&start) = self.latest.get(first).filter(in_a_row) {
            return self.tables[start].1;
        }
        let start = self.bytes.next_multiple_of(first.len());
        self.bytes = start;
        for &table in tables {
            let shared = Arc::<[u8]>::from(table);
            self.latest.insert(shared.clone(), self.tables.len());
            self.tables.push((shared, self.bytes));
            self.bytes += table.len();
        }
        start
    }
}

#[derive(Default)]
pub struct Assembly {
    pool: Pool,
    /// Of the tables. It is named after a function, so that the output of several runs can be joined.
    label: Option<String>,
}

impl Language for Assembly {
    fn function(&mut self, name: &str, program: &Program) -> Result<String> {
        program.check_has_no_external("assembly")?;
        if program.is_too_large {
            return Err(Error::TooLargeForRegisters(name.into()));
        }
        let label = &*self.label.get_or_insert_with(|| format!(".L{name}_tables"));
        let start = self.pool.place(&program.tables().collect_vec());
        let mut text = String::with_capacity(1024);
        let out = &mut text;
        header(out, name, program);
        let symbols = Symbols {
            function: name,
            tables: label,
            first_table: start,
            len: program.mask().vector_bytes(),
        };
        packets::function(out, &program.selection.kernel.code, &symbols);
        Ok(text)
    }

    fn opening(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("\t.text\n")
    }

    fn closing(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = self.label.as_ref().filter(|_| !self.pool.tables.is_empty()) {
            write!(out, "\n\t.section .rodata\n\t.p2align 7\n{label}:\n")?;
        }
        self.pool.tables.iter().try_for_each(|(table, _)| out.write_str(&table_text(table)))
    }
}

/// Tables are most of the output, and the formatting machinery is slow at padded hexadecimal.
pub fn table_text(table: &[u8]) -> String {
    let mut text = String::with_capacity(3 * table.len() + 16);
    put!(&mut text, "\t.p2align {}\n", table.len().ilog2());
    for row in table.chunks(32) {
        text.push_str("\t.word ");
        for word in words(row) {
            text.push_str("0x");
            text.extend(
                (0..8).rev().map(|digit| {
                    char::from(b"0123456789abcdef"[(word >> (4 * digit)) as usize % 16])
                }),
            );
            text.push(',');
        }
        text.pop();
        text.push('\n');
    }
    text
}

fn header(out: &mut String, name: &str, program: &Program) {
    let (cost, mask) = (program.cost(), program.mask());
    put!(out, "\n// {name}: {}\n", summary(program));
    if program.convention() != Convention::Registers {
        put!(
            out,
            "// {}: aligned vectors that do not overlap\n",
            kernel_prototype(name, program.convention())
        );
    } else {
        let range = |count| if count == 1 { "v0".into() } else { format!("v0..v{}", count - 1) };
        put!(
            out,
            "// inputs in {}, outputs in {}; uses only caller-saved registers\n",
            range(mask.inputs()),
            range(mask.outputs())
        );
    }
    let bound = if program.is_minimal() {
        "minimal".into()
    } else {
        format!("lower bound {}", program.lower_bound())
    };
    let steps = program.steps().filter(|&step| is_work(step)).count() as u32;
    let remark = match (cost.ops.saturating_sub(steps), program.convention()) {
        (0, _) => format!("({bound})"),
        (1, Convention::Registers) => format!("({steps} + 1 copy), {bound}"),
        (count, Convention::Registers) => format!("({steps} + {count} copies), {bound}"),
        (count, _) => format!("({steps} + {count} for copies and spills), {bound}"),
    };
    put!(
        out,
        "// ops {} {remark}, cycles {}, packets {}, stalls {}, ",
        cost.ops,
        cost.cycles,
        cost.packets,
        cost.stalls
    );
    put!(
        out,
        "set-up {}, table bytes {}, stack bytes {}\n",
        cost.setup,
        cost.table_bytes,
        cost.stack_bytes
    );
    put!(
        out,
        "// vector registers {}, constants that cannot stay in registers {}\n",
        cost.vector_registers,
        cost.nonresident_constants
    );
}
