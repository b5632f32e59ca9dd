//! Scheduled packets as a naked function of C or of LLVM IR, whose body is one piece of inline assembly.
//!
//! The compiler places the function and its tables, so sections, `-fPIC` and `-flto` work as for any other.

use itertools::Itertools;

use super::{c, llvm, prototype_of, words};
use crate::codegen::Code;
use crate::codegen::func::Parameter;
use crate::codegen::print::packets::{self, Symbols};
use crate::machine::packet::Reg;
use crate::planner::Function;
use crate::shuffle::job::ParameterKind;
use crate::text::put;

/// Where a function stands in an LLVM module.
#[derive(Clone, Copy)]
pub struct Linkage<'a> {
    pub is_private: bool,
    /// `ptr`, or `i8*` in a module with typed pointers.
    pub pointer: &'a str,
    /// What puts it in a section, as LLVM spells that after the attributes; or nothing.
    pub section: &'a str,
    /// What its callers take of the stack, and do not declare.
    pub callers_stack_bytes: u32,
}

/// A compiler that allocates registers across calls trusts this list.
fn clobbers() -> impl Iterator<Item = String> {
    (0..Reg::SAVED.start).map(|number| Reg::R(number).to_string()).chain(special_clobbers())
}

/// All but `r0` to `r15`.
pub fn special_clobbers() -> impl Iterator<Item = String> {
    let registers = [Reg::VECTOR_SLOTS].into_iter().chain((0..32).map(Reg::V));
    registers
        .chain((0..4).flat_map(|at| [Reg::Q(at), Reg::P(at)]))
        .map(|reg| reg.to_string())
        .chain(["lc0", "sa0", "lc1", "sa1", "memory"].map(String::from))
}

/// `unique` is the compiler's number for the piece, which stays its own when modules are linked.
fn body(code: &Code, len: usize, unique: &str, tables: &str) -> String {
    let mut text = String::new();
    let function = &format!("hvx_shuffle{unique}");
    packets::body(&mut text, code, &Symbols { function, tables, first_table: 0, len });
    text.replace('\t', "  ")
}

/// Its string is longer than ISO C promises, which `__extension__` excuses.
pub fn c_function(name: &str, Function { func, code, .. }: &Function) -> String {
    let array = format!("hvx_shuffle_tables_of_{name}");
    let mut text = c::tables(&array, func.len, func.tables.iter().map(Vec::as_slice));
    let prototype = prototype_of(name, func, "__attribute__((unused)) ");
    let out = &mut text;
    put!(
        out,
        "\n__extension__ __attribute__((naked, noinline, no_instrument_function))\n{prototype} {{\n  __asm__ volatile(\n"
    );
    body(code, func.len, "%=", "%0").lines().for_each(|line| put!(out, "    \"{line}\\n\"\n"));
    let operand = if func.tables.is_empty() { String::new() } else { format!(" \"i\"({array})") };
    let clobbers = clobbers().map(|name| format!("\"{name}\"")).collect_vec();
    put!(
        out,
        "    :\n    :{operand}\n    : {});\n}}\n",
        clobbers.chunks(12).map(|line| line.join(", ")).join(",\n      ")
    );
    text
}

/// `name` has its `@`.
pub fn llvm_function(
    name: &str,
    Function { func, code, machine, .. }: &Function,
    linkage: Linkage,
) -> String {
    let Linkage { is_private, pointer, section, callers_stack_bytes } = linkage;
    let mut text = String::new();
    let mut constraints = clobbers().map(|name| format!("~{{{name}}}")).join(",");
    let mut operand = String::new();
    if !func.tables.is_empty() {
        let words = func.tables.iter().flat_map(|table| words(table)).collect_vec();
        let kind = format!("[{} x i32]", words.len());
        let words = words.iter().map(|&word| format!("i32 {}", word as i32)).join(", ");
        put!(
            &mut text,
            "{name}.tables = internal unnamed_addr constant {kind} [{words}], align 128\n"
        );
        constraints.insert_str(0, "i,");
        operand = format!("{} {name}.tables", pointer.replace("i8", &kind));
    }
    let declared = |parameter: &Parameter| match parameter.kind {
        ParameterKind::Input | ParameterKind::Output | ParameterKind::Table => {
            format!("{pointer} %{}", parameter.name)
        }
        ParameterKind::Stride
        | ParameterKind::Size
        | ParameterKind::Value
        | ParameterKind::Argument => {
            format!("i32 %{}", parameter.name)
        }
    };
    // The assembly makes the frame. The `alloca` only tells `-fstack-usage` of it, and `optnone` keeps that.
    put!(
        &mut text,
        "define {}void {name}({}) naked noinline optnone {}{section} {{\n  \
         %.frame = alloca [{} x i8], align 8\n  \
         call void asm sideeffect \"{}\", \"{constraints}\"({operand})\n  unreachable\n}}\n",
        if is_private { "internal " } else { "" },
        func.parameters.iter().map(declared).format(", "),
        llvm::attributes(machine.arch, func.len),
        code.stack_bytes + callers_stack_bytes,
        body(code, func.len, "${:uid}", "$0").replace('\n', "\\0A"),
    );
    text
}
