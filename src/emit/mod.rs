//! Programs as text, one file to a language.

mod assembly;
mod c;
mod externals;
mod file;
mod functions;
mod inline;
pub mod llvm;
mod printer;
mod prototypes;
mod scalar_c;
mod scalar_formula;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::api::{Program, Step};
use crate::codegen::func::Func;
use crate::codegen::lower;
use crate::error::Result;
use crate::machine::{Class, Convention};
use crate::names;
use crate::shuffle::job::ParameterKind;
pub use file::File;
pub use inline::{Linkage, special_clobbers};
use itertools::Itertools;
pub use printer::Printer;

/// Named programs that are printed together and share their tables.
///
/// ```
/// use hvx_shuffle::{Layout, Mask, Module, Options, select_all};
///
/// // The same shuffle of the first and of the second input.
/// let masks = [0, 128].map(|start| Mask::new((0..128).map(|i| start + i * 5 % 128), Layout::new()).unwrap());
/// let mut module = Module::new();
/// for (name, program) in ["first", "second"].into_iter().zip(select_all(&masks, &Options::new())) {
///     module.push(name, program?)?;
/// }
/// assert_eq!(module.tables().len(), 1);
/// assert!(module.c_header("")?.contains("second_apply"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Module {
    programs: IndexMap<String, Program, FxBuildHasher>,
}

impl Module {
    /// A module without programs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks `names` as [`push`](Self::push) would, before there is a program for them. Each
    /// comes back as `Ok`, or with what is wrong with it.
    pub fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Result<()>> {
        let mut earlier = IndexSet::<&str, FxBuildHasher>::default();
        let check = |name| {
            let verdict = names::check(name, |other| earlier.contains(other));
            earlier.insert(name);
            verdict
        };
        names.into_iter().map(check).collect()
    }

    /// Adds a program.
    ///
    /// # Errors
    /// If `name` is no identifier, is a register or keyword, or clashes with an earlier one.
    pub fn push(&mut self, name: &str, program: Program) -> Result<()> {
        names::check(name, |other| self.programs.contains_key(other))?;
        self.programs.insert(name.into(), program);
        Ok(())
    }

    /// The programs with their names, in order.
    pub fn programs(&self) -> impl ExactSizeIterator<Item = (&str, &Program)> {
        self.programs.iter().map(|(name, program)| (name.as_str(), program))
    }

    /// The tables of all programs, each once.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let tables: IndexSet<&[u8], FxBuildHasher> =
            self.programs.values().flat_map(Program::tables).collect();
        tables.into_iter()
    }

    fn print(&self, mut printer: Printer) -> Result<String> {
        self.programs().try_for_each(|(name, program)| printer.push(name, program))?;
        Ok(printer.to_string())
    }

    /// Packetised, position-independent assembly: a global function for each program.
    ///
    /// # Errors
    /// If a program did not fit the register convention that was asked for.
    pub fn assembly(&self) -> Result<String> {
        self.print(Printer::assembly())
    }

    /// A C and C++ header. For each program it has a struct `NAME_constants`, a function
    /// `NAME_setup` that fills it and inline functions `NAME_apply` and `NAME_apply_array`; and, if it was selected as a
    /// [kernel](crate::Convention::Kernel), the function `NAME`. `command`, unless it is empty, is
    /// quoted as the way to regenerate the header.
    ///
    /// # Errors
    /// If the programs differ in vector length.
    pub fn c_header(&self, command: &str) -> Result<String> {
        self.print(Printer::c_header(command))
    }

    /// An LLVM module with a function for each program. A kernel takes pointers; any other
    /// takes vectors, and returns a vector or a struct of them.
    pub fn llvm_ir(&self) -> String {
        self.print(Printer::llvm_ir())
            .expect("`push` has checked the names, and IR holds any program")
    }
}

impl Program {
    /// The assembly of a [`Module`] that holds only this program.
    ///
    /// # Errors
    /// As for [`Module::push`] and [`Module::assembly`].
    pub fn assembly(&self, name: &str) -> Result<String> {
        self.print(name, Printer::assembly())
    }

    /// The [C header](Module::c_header) of a module that holds only this program.
    ///
    /// # Errors
    /// As for [`Module::push`].
    pub fn c_header(&self, name: &str) -> Result<String> {
        self.print(name, Printer::c_header(""))
    }

    /// The [LLVM IR](Module::llvm_ir) of a module that holds only this program.
    ///
    /// # Errors
    /// As for [`Module::push`].
    pub fn llvm_ir(&self, name: &str) -> Result<String> {
        self.print(name, Printer::llvm_ir())
    }

    fn print(&self, name: &str, mut printer: Printer) -> Result<String> {
        printer.push(name, self)?;
        Ok(printer.to_string())
    }
}

/// A function's prototype in C, with `qualifier` on its pointers.
fn prototype<'a>(
    name: &str,
    parameters: impl IntoIterator<Item = (&'a str, ParameterKind)>,
    qualifier: &str,
) -> String {
    let declared = parameters.into_iter().map(|(name, kind)| match kind {
        ParameterKind::Input | ParameterKind::Table => format!("const void *{qualifier}{name}"),
        ParameterKind::Output => format!("void *{qualifier}{name}"),
        ParameterKind::Stride => format!("ptrdiff_t {name}"),
        ParameterKind::Size => format!("size_t {name}"),
        ParameterKind::Value | ParameterKind::Argument => format!("int {name}"),
    });
    format!("void {name}({})", declared.format(", "))
}

fn prototype_of(name: &str, func: &Func, qualifier: &str) -> String {
    prototype(
        name,
        func.parameters.iter().map(|parameter| (&*parameter.name, parameter.kind)),
        qualifier,
    )
}

fn kernel_prototype(name: &str, convention: Convention) -> String {
    prototype(name, lower::kernel_parameters(convention), "")
}

/// It declares a function for C and for C++.
fn declaration(prototype: &str) -> String {
    format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{prototype};\n")
}

/// What a program does and how it was found, for a comment.
fn summary(program: &Program) -> String {
    let mask = program.mask();
    let (inputs, outputs, len) = (mask.inputs(), mask.outputs(), mask.vector_bytes());
    format!(
        "{inputs} -> {outputs} vectors of {len} bytes, {}, strategy {}",
        program.arch(),
        program.strategy()
    )
}

/// The summary, with the ops of the steps alone: a compiler chooses registers and packets itself.
fn summary_of_steps(program: &Program) -> String {
    format!("{}, ops {}", summary(program), program.steps().filter(|&step| is_work(step)).count())
}

/// Whether a step is an instruction that handles the input.
fn is_work(step: Step) -> bool {
    !step.is_setup() && step.instruction().0.class() != Class::Free
}

fn words(table: &[u8]) -> impl Iterator<Item = u32> {
    table.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
