//! The function of a job as a whole file, in each language.

use itertools::Itertools;

use super::assembly::table_text;
use super::{Linkage, c, declaration, externals, inline, prototype_of, scalar_c};
use crate::api::Program;
use crate::codegen::print::c_body;
use crate::codegen::print::packets::{self, Symbols};
use crate::error::Result;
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
    /// Refuses to give `what`, if the function calls one of the caller's.
    pub fn check_needs_no_c(&self, what: &str) -> Result<()> {
        self.function.job.conversion.check_has_no_external(what)
    }

    pub fn assembly(&self) -> Result<String> {
        let (name, Function { func, code, .. }) = (self.name, self.function);
        self.check_needs_no_c("assembly")?;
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
        // Only the compiler can put a function of the caller's into the loops, so they go as intrinsics.
        let calls_out = !func.externals.is_empty();
        let of_the_loops = func.tables.iter().map(Vec::as_slice).filter(|_| calls_out);
        let tables: c::Tables = self
            .block
            .into_iter()
            .flat_map(Program::tables)
            .chain(of_the_loops)
            .map(Box::from)
            .collect();
        let mut for_hvx = c::preamble(name, func.len, machine.arch.version(), &tables);
        if let Some(block) = self.block {
            c::functions(&mut for_hvx, name, block, &c::speller(name, &tables));
            for_hvx += &c::apply_array(name, [block.mask().inputs(), block.mask().outputs()]);
        }
        for_hvx += &if calls_out {
            self.c_loops(&tables)
        } else {
            inline::c_function(name, self.function)
        };
        let for_a_host =
            format!("{} {{\n{}}}\n", prototype_of(name, func, ""), scalar_c::body(job));
        Ok(format!(
            "{}{}\n#ifdef __HVX__\n{for_hvx}\n#else\n\n{for_a_host}\n#endif\n",
            c::banner(self.command),
            self.c_declaration()?
        ))
    }

    /// A file with the loops as intrinsics, which the compiler schedules.
    #[cfg(feature = "internals")]
    pub fn c_intrinsics(&self) -> String {
        let Function { func, machine, .. } = self.function;
        let tables: c::Tables = func.tables.iter().map(|table| Box::from(&**table)).collect();
        let preamble = c::preamble(self.name, func.len, machine.arch.version(), &tables);
        format!("#include <stddef.h>\n{preamble}{}", self.c_loops(&tables))
    }

    fn c_loops(&self, tables: &c::Tables) -> String {
        let Function { job, func, .. } = self.function;
        let prototype =
            prototype_of(self.name, func, if job.works_in_place() { "" } else { "__restrict " });
        let mut text = format!("\n{prototype} {{\n");
        c_body::print(&mut text, func, &c::speller(self.name, tables));
        text + "}\n"
    }

    pub fn llvm_ir(&self) -> Result<String> {
        self.check_needs_no_c("LLVM IR")?;
        let linkage =
            Linkage { is_private: false, pointer: "ptr", section: "", callers_stack_bytes: 0 };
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
        externals::check_names(self.name, &self.function.func)?;
        let opening = [
            format!("{}: {}", self.name, self.purpose),
            prototype_of(self.name, &self.function.func, ""),
        ];
        let externals =
            self.function.func.externals.iter().flat_map(externals::prototypes).collect_vec();
        Ok(opening
            .iter()
            .chain(&externals)
            .chain(&self.lines)
            .map(|line| format!("{mark} {line}\n"))
            .join(""))
    }
}
