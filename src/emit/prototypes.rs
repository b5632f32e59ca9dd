//! A C and C++ header that declares kernels.

use std::fmt;

use super::printer::Language;
use super::{c, declaration, kernel_prototype, summary};
use crate::api::Program;
use crate::error::{Result, invalid};
use crate::machine::Convention;

/// A prototype may be repeated, so it needs no guard.
pub struct Prototypes;

impl Language for Prototypes {
    fn function(&mut self, name: &str, program: &Program) -> Result<String> {
        if program.requested == Convention::Registers {
            invalid!("`{name}` takes its vectors in registers, and only a kernel has a prototype");
        }
        let (stack, declaration) =
            (program.cost().stack_bytes, declaration(&kernel_prototype(name, program.requested)));
        Ok(format!(
            "\n// {name}: {}\n// aligned vectors that do not overlap; stack bytes {stack}\n{declaration}",
            summary(program)
        ))
    }

    fn opening(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}#include <stddef.h>", c::banner(""))
    }

    fn closing(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}
