//! Prints programs one by one, so that a long batch holds only its text.

use std::fmt;

use rustc_hash::FxHashSet;

use super::{assembly, c, llvm, prototypes};
use crate::api::Program;
use crate::error::Result;
use crate::names;

/// One output language. It keeps what its functions share, such as their tables.
pub(super) trait Language {
    /// The text of one function.
    fn function(&mut self, name: &str, program: &Program) -> Result<String>;
    /// What stands before all the functions.
    fn opening(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result;
    /// What stands after them.
    fn closing(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result;
}

/// Prints what a [`Module`](crate::Module) does, but keeps only the text and not the programs.
///
/// ```
/// use hvx_shuffle::{Layout, Mask, Options, Printer, select};
///
/// let mut printer = Printer::assembly();
/// for shift in 1..4 {
///     let mask = Mask::new(shift..shift + 128, Layout::new())?;
///     printer.push(&format!("shift_{shift}"), &select(&mask, &Options::new())?)?;
/// }
/// assert!(printer.to_string().contains("shift_3:"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
pub struct Printer {
    language: Box<dyn Language + Send + Sync>,
    names: FxHashSet<String>,
    functions: Vec<Box<str>>,
}

impl Printer {
    fn of(language: impl Language + Send + Sync + 'static) -> Printer {
        Printer { language: Box::new(language), names: FxHashSet::default(), functions: Vec::new() }
    }

    /// For the text of [`Module::assembly`](crate::Module::assembly).
    pub fn assembly() -> Printer {
        Printer::of(assembly::Assembly::default())
    }

    /// For the text of [`Module::c_header`](crate::Module::c_header).
    pub fn c_header(command: &str) -> Printer {
        Printer::of(c::Header::new(command))
    }

    /// For the text of [`Module::llvm_ir`](crate::Module::llvm_ir).
    pub fn llvm_ir() -> Printer {
        Printer::of(llvm::Ir::default())
    }

    /// For a C and C++ header that declares the kernels of the assembly or the IR.
    pub fn c_prototypes() -> Printer {
        Printer::of(prototypes::Prototypes)
    }

    /// Adds a function.
    ///
    /// # Errors
    /// As for [`Module::push`](crate::Module::push), and for printing a module in this language.
    pub fn push(&mut self, name: &str, program: &Program) -> Result<()> {
        names::check(name, |other| self.names.contains(other))?;
        self.functions.push(self.language.function(name, program)?.into());
        self.names.insert(name.into());
        Ok(())
    }
}

impl fmt::Display for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.language.opening(f)?;
        self.functions.iter().try_for_each(|function| f.write_str(function))?;
        self.language.closing(f)
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printer").field("functions", &self.functions.len()).finish_non_exhaustive()
    }
}
