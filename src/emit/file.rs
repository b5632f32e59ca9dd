//! The function of a job as a whole file, in each language.

use itertools::Itertools;

use super::assembly::table_text;
use super::{Linkage, c, declaration, inline, prototype_of, scalar_c};
use crate::api::Program;
use crate::codegen::print::packets::{self, Symbols};
use crate::error::Result;
use crate::names;
use crate::planner::Function;
use crate::text::put;

// Only `internals` shows it to others.
#[allow(missing_docs)]
pub struct File<'a> {
    pub name: &'a str,
    pub function: &'a Function,
    /// The C has its inline functions too.
    pub block: Option<&'a Program>,
    /// The comment: what the function does; then, after its prototype, what it takes and what it costs.
    pub purpose: String,
    pub lines: Vec<String>,
    /// Unless it is empty, it is quoted as the way to regenerate the file.
    pub command: &'a str,
}

#[allow(missing_docs)]
impl File<'_> {
    pub fn assembly(&self) -> Result<String> {
        let (name, Function { func, code, .. }) = (self.name, self.function);
        let mut text = format!("{}\t.text\n\n{}", self.regeneration("//"), self.comment("//")?);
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

    pub fn c_header(&self) -> Result<String> {
        let guard = format!("HVX_SHUFFLE_{}_PROTOTYPE_H", self.name);
        Ok(format!(
            "{}#ifndef {guard}\n#define {guard}\n\n{}\n#endif\n",
            c::banner(self.command),
            self.c_declaration()?
        ))
    }

    pub fn c_source(&self) -> Result<String> {
        let (name, Function { job, func, machine, .. }) = (self.name, self.function);
        let tables: c::Tables =
            self.block.into_iter().flat_map(Program::tables).map(Box::from).collect();
        let mut for_hvx = c::preamble(name, func.len, machine.arch.version(), &tables);
        if let Some(block) = self.block {
            c::functions(&mut for_hvx, name, block, &c::speller(name, &tables));
            for_hvx += &c::apply_array(name, [block.mask().inputs(), block.mask().outputs()]);
        }
        for_hvx += &inline::c_function(name, self.function);
        let for_a_host =
            format!("{} {{\n{}}}\n", prototype_of(name, func, ""), scalar_c::body(job));
        Ok(format!(
            "{}{}\n#ifdef __HVX__\n{for_hvx}\n#else\n\n{for_a_host}\n#endif\n",
            c::banner(self.command),
            self.c_declaration()?
        ))
    }

    /// The loops as intrinsics, which the compiler schedules.
    #[cfg(feature = "internals")]
    pub fn c_intrinsics(&self) -> String {
        let (name, Function { job, func, machine, .. }) = (self.name, self.function);
        let tables: c::Tables = func.tables.iter().map(|table| Box::from(&**table)).collect();
        let preamble = c::preamble(name, func.len, machine.arch.version(), &tables);
        let prototype =
            prototype_of(name, func, if job.works_in_place() { "" } else { "__restrict " });
        let mut text = format!("#include <stddef.h>\n{preamble}\n{prototype} {{\n");
        crate::codegen::print::c_body::print(&mut text, func, &c::speller(name, &tables));
        text + "}\n"
    }

    pub fn llvm_ir(&self) -> Result<String> {
        let linkage = Linkage { is_private: false, pointer: "ptr", section: "" };
        let function = inline::llvm_function(&format!("@{}", self.name), self.function, linkage);
        Ok(format!(
            "{}{}\n{}{function}",
            self.regeneration(";"),
            super::llvm::OPENING,
            self.comment(";")?
        ))
    }

    /// For an LLVM module that is being rewritten. The name has its `@`.
    pub fn definition(&self, linkage: Linkage) -> String {
        format!(
            "\n; {}\n{}",
            self.purpose,
            inline::llvm_function(self.name, self.function, linkage)
        )
    }

    fn regeneration(&self, mark: &str) -> String {
        let banner = c::banner(self.command);
        let lines = banner.lines().filter(|_| !self.command.is_empty());
        lines.map(|line| format!("{}\n", line.replacen("//", mark, 1))).collect()
    }

    fn c_declaration(&self) -> Result<String> {
        let declaration = declaration(&prototype_of(self.name, &self.function.func, ""));
        Ok(format!("#include <stddef.h>\n\n{}{declaration}", self.comment("//")?))
    }

    /// Lines that start with `mark`. It also checks the name.
    fn comment(&self, mark: &str) -> Result<String> {
        names::check(self.name, |_| false)?;
        let opening = [
            format!("{}: {}", self.name, self.purpose),
            prototype_of(self.name, &self.function.func, ""),
        ];
        Ok(opening.iter().chain(&self.lines).map(|line| format!("{mark} {line}\n")).join(""))
    }
}
