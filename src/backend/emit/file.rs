//! One function that takes pointers as a whole file, in each language.

use itertools::Itertools;

use super::assembly::table_text;
use super::llvm::Declarations;
use super::packets::{self, Symbols};
use super::{c, c_body, declaration, llvm_body, names, prototype_of, put};
use crate::api::Program;
use crate::backend::codegen::Code;
use crate::backend::func::{Func, Parameter, ParameterKind};
use crate::backend::nest::Aligned;
use crate::error::Result;
use crate::machine::Arch;

pub struct File<'a> {
    pub name: &'a str,
    pub func: &'a Func,
    pub code: &'a Code,
    pub arch: Arch,
    pub works_in_place: bool,
    /// What the function does; then, after its prototype, what it takes.
    pub purpose: String,
    pub terms: Vec<String>,
    /// What the assembly costs.
    pub figures: Vec<String>,
}

fn commented<'a>(mark: &str, lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().map(|line| format!("{mark} {line}\n")).collect()
}

impl File<'_> {
    pub fn assembly(&self) -> Result<String> {
        let File { name, func, code, .. } = *self;
        let mut text =
            format!("\t.text\n\n{}{}", self.comment("//")?, commented("//", &self.figures));
        let (out, tables) = (&mut text, &format!(".L{name}_tables"));
        packets::function(
            out,
            code,
            &Symbols { function: name, tables, first_table: 0, len: func.len },
        );
        if !func.tables.is_empty() {
            put!(out, "\n\t.section .rodata\n\t.p2align 7\n{tables}:\n");
        }
        out.extend(func.tables.iter().map(|table| table_text(table)));
        Ok(text)
    }

    /// The assembly as a function that only one LLVM module sees. `pointer` is the type of its pointers.
    pub fn private_definition(&self, pointer: &str) -> String {
        let File { name, func, code, .. } = *self;
        // LLVM gives each piece of inline assembly a number, which stays its own when modules are linked.
        let (function, tables) = ("stream${:uid}", ".Lstream${:uid}_tables");
        let mut text = String::new();
        packets::body(
            &mut text,
            code,
            &Symbols { function, tables, first_table: 0, len: func.len },
        );
        if !func.tables.is_empty() {
            let contents = func.tables.iter().map(|table| table_text(table)).join("");
            put!(
                &mut text,
                "\t.pushsection .rodata\n\t.p2align 7\n{tables}:\n{contents}\t.popsection\n"
            );
        }
        let kind = |parameter: &Parameter| match parameter.kind {
            ParameterKind::Input | ParameterKind::Output => pointer,
            ParameterKind::Stride | ParameterKind::Size => "i32",
        };
        format!(
            "\n; {}\ndefine internal void {name}({}) naked noinline {} {{\n  \
             call void asm sideeffect \"{}\", \"~{{memory}}\"()\n  unreachable\n}}\n",
            self.purpose,
            func.parameters.iter().map(kind).format(", "),
            super::llvm::attributes(self.arch, func.len),
            text.replace('\t', " ").replace('\n', "\\0A"),
        )
    }

    pub fn c_header(&self) -> Result<String> {
        let (banner, comment) =
            (c::banner(""), self.comment("//")? + &commented("//", &self.figures));
        let guard = format!("HVX_SHUFFLE_{}_PROTOTYPE_H", self.name);
        let declaration = declaration(&prototype_of(self.name, self.func, ""));
        Ok(format!(
            "{banner}#ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n\n{comment}{declaration}\n#endif\n"
        ))
    }

    /// `scalar_body` is for a machine without HVX. A `block` gets its inline functions too.
    pub fn c_source(
        &self,
        command: &str,
        scalar_body: &str,
        block: Option<&Program>,
    ) -> Result<String> {
        let File { name, func, .. } = *self;
        let (comment, plain) = (self.comment("//")?, prototype_of(name, func, ""));
        let tables = func
            .tables
            .iter()
            .map(Vec::as_slice)
            .chain(block.into_iter().flat_map(Program::tables));
        let tables: c::Tables = tables.map(Box::from).collect();
        let table = c::speller(name, &tables);
        let mut preamble = c::preamble(name, func.len, self.arch.version(), &tables);
        if let Some(block) = block {
            c::functions(&mut preamble, name, block, &table);
            preamble += &c::apply_array(name, [block.mask().inputs(), block.mask().outputs()]);
        }
        let mut text = format!(
            "{}#include <stddef.h>\n\n{comment}{}",
            c::banner(command),
            declaration(&plain)
        );
        let (out, qualifier) = (&mut text, if self.works_in_place { "" } else { "__restrict " });
        put!(out, "\n#ifdef __HVX__\n{preamble}\n{} {{\n", prototype_of(name, func, qualifier));
        c_body::print(out, func, &table);
        put!(out, "}}\n\n#else\n\n{plain} {{\n{scalar_body}}}\n\n#endif\n");
        Ok(text)
    }

    pub fn llvm_ir(&self) -> Result<String> {
        let mut text = format!("{}\n{}", super::llvm::OPENING, self.comment(";")?);
        let mut declarations = Declarations::new();
        let aliasing = if self.works_in_place { "" } else { "noalias " };
        llvm_body::print(&mut text, self.name, self.func, self.arch, aliasing, &mut declarations);
        Ok(format!("{text}\n{}\n\n{}\n", declarations.values().format("\n"), llvm_body::LOOP_HINT))
    }

    /// Lines that start with `mark`. It also checks the name.
    fn comment(&self, mark: &str) -> Result<String> {
        names::check(self.name, |_| false)?;
        let opening =
            [format!("{}: {}", self.name, self.purpose), prototype_of(self.name, self.func, "")];
        Ok(commented(mark, opening.iter().chain(&self.terms)))
    }
}

/// What is promised of `what`, such as `pointers`.
pub fn alignment(promised: Aligned, what: &str, len: usize) -> String {
    match promised {
        Aligned::NEITHER => "any alignment".into(),
        Aligned::BOTH => format!("{what} aligned to {len} bytes"),
        Aligned::INPUTS => format!("input {what} aligned to {len} bytes"),
        Aligned::OUTPUTS => format!("output {what} aligned to {len} bytes"),
    }
}
