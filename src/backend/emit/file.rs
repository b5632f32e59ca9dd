//! One function that takes pointers as a whole file, in each language.

use super::assembly::table_text;
use super::packets::{self, Symbols};
use super::{Linkage, c, declaration, inline, names, prototype_of, put};
use crate::api::Program;
use crate::backend::codegen::Code;
use crate::backend::func::Func;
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
        let mut text = format!("\t.text\n\n{}", self.comment("//")?);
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

    /// The assembly as a function of an LLVM module that is being rewritten.
    pub fn definition(&self, linkage: Linkage) -> String {
        let function = inline::llvm_function(self.name, self.func, self.code, self.arch, linkage);
        format!("\n; {}\n{function}", self.purpose)
    }

    pub fn c_header(&self) -> Result<String> {
        let (banner, comment) = (c::banner(""), self.comment("//")?);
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
        let File { name, func, code, .. } = *self;
        let comment = self.comment("//")?;
        let plain = prototype_of(name, func, "");
        let tables: c::Tables =
            block.into_iter().flat_map(Program::tables).map(Box::from).collect();
        let mut for_hvx = c::preamble(name, func.len, self.arch.version(), &tables);
        if let Some(block) = block {
            c::functions(&mut for_hvx, name, block, &c::speller(name, &tables));
            for_hvx += &c::apply_array(name, [block.mask().inputs(), block.mask().outputs()]);
        }
        for_hvx += &inline::c_function(name, func, code);
        Ok(format!(
            "{}#include <stddef.h>\n\n{comment}{}\n#ifdef __HVX__\n{for_hvx}\n#else\n\n{plain} {{\n{scalar_body}}}\n\n#endif\n",
            c::banner(command),
            declaration(&plain)
        ))
    }

    /// The loops as intrinsics, which the compiler schedules.
    #[cfg(feature = "internals")]
    pub fn c_intrinsics(&self) -> String {
        let File { name, func, .. } = *self;
        let tables: c::Tables = func.tables.iter().map(|table| Box::from(&**table)).collect();
        let preamble = c::preamble(name, func.len, self.arch.version(), &tables);
        let prototype =
            prototype_of(name, func, if self.works_in_place { "" } else { "__restrict " });
        let mut text = format!("#include <stddef.h>\n{preamble}\n{prototype} {{\n");
        super::c_body::print(&mut text, func, &c::speller(name, &tables));
        text + "}\n"
    }

    pub fn llvm_ir(&self) -> Result<String> {
        let linkage = Linkage { is_private: false, pointer: "ptr", section: "" };
        let function = inline::llvm_function(
            &format!("@{}", self.name),
            self.func,
            self.code,
            self.arch,
            linkage,
        );
        Ok(format!("{}\n{}{function}", super::llvm::OPENING, self.comment(";")?))
    }

    /// Lines that start with `mark`. It also checks the name.
    fn comment(&self, mark: &str) -> Result<String> {
        names::check(self.name, |_| false)?;
        let opening =
            [format!("{}: {}", self.name, self.purpose), prototype_of(self.name, self.func, "")];
        Ok(commented(mark, opening.iter().chain(&self.terms).chain(&self.figures)))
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
