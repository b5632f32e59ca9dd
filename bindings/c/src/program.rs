//! Selecting, and what a program tells.

use std::ffi::{CString, c_char};
use std::ptr::null;

use hvx_shuffle::{Mask, Program, select};

use crate::boundary::{Outcome, array, free, guarded, new_handle, new_text, required, text};
use crate::options::{HvxShuffleOptions, settings};
use crate::steps::{HvxShuffleOperand, HvxShuffleStep, Steps};

/// A checked sequence of HVX instructions.
pub struct HvxShuffleProgram {
    program: Program,
    cost: HvxShuffleCost,
    steps: Steps,
    warnings: CString,
}

/// The figures of docs/cost-model.md. Cycles and stalls are a model's.
#[repr(C)]
pub struct HvxShuffleCost {
    pub ops: u32,
    /// No sequence has fewer ops.
    pub lower_bound: u32,
    pub cycles: u32,
    pub packets: u32,
    pub stalls: u32,
    pub setup: u32,
    pub code_bytes: u32,
    pub table_bytes: u32,
    pub vector_registers: u32,
    pub predicate_registers: u32,
    pub nonresident_constants: u32,
}

impl HvxShuffleProgram {
    pub fn new(program: Program, warnings: &[String]) -> Outcome<Self> {
        let figures = program.cost();
        let cost = HvxShuffleCost {
            ops: figures.ops,
            lower_bound: program.lower_bound(),
            cycles: figures.cycles,
            packets: figures.packets,
            stalls: figures.stalls,
            setup: figures.setup,
            code_bytes: figures.code_bytes,
            table_bytes: figures.table_bytes,
            vector_registers: figures.vector_registers,
            predicate_registers: figures.predicate_registers,
            nonresident_constants: figures.nonresident_constants,
        };
        let warnings: String = warnings.iter().map(|warning| format!("{warning}\n")).collect();
        Ok(HvxShuffleProgram {
            cost,
            steps: Steps::of(&program)?,
            warnings: CString::new(warnings)?,
            program,
        })
    }
}

/// The cheapest sequence for `count` indices, of which -1 is a don't-care.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_select(
    indices: *const i32,
    count: usize,
    options: *const HvxShuffleOptions,
    error: *mut *mut c_char,
) -> *mut HvxShuffleProgram {
    unsafe {
        new_handle(error, || {
            let (settings, indices) = (settings(options), array(indices, count, "indices")?);
            let mask = Mask::from_indices(indices.iter().copied(), settings.layout)?;
            HvxShuffleProgram::new(select(&mask, &settings.options)?, &[])
        })
    }
}

/// The same for a list, a formula, a reshape, a block of a conversion, or an @name of the catalogue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_select_text(
    mask: *const c_char,
    options: *const HvxShuffleOptions,
    error: *mut *mut c_char,
) -> *mut HvxShuffleProgram {
    unsafe {
        new_handle(error, || {
            let settings = settings(options);
            let (shuffle, warnings) = settings.read(text(mask, "mask")?)?;
            let warnings: Vec<String> = warnings.iter().map(ToString::to_string).collect();
            HvxShuffleProgram::new(settings.select(&shuffle)?, &warnings)
        })
    }
}

/// A line for each thing in the mask's text that is legal, but probably a slip.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_warnings(
    program: *const HvxShuffleProgram,
) -> *const c_char {
    unsafe { program.as_ref() }.map_or(null(), |program| program.warnings.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_cost(
    program: *const HvxShuffleProgram,
) -> *const HvxShuffleCost {
    unsafe { program.as_ref() }.map_or(null(), |program| &program.cost)
}

/// How many vectors it takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_inputs(program: *const HvxShuffleProgram) -> usize {
    unsafe { program.as_ref() }.map_or(0, |program| program.program.mask().inputs())
}

/// A step, or null after the last. Set-up comes first, and operands before their users.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_step(
    program: *const HvxShuffleProgram,
    index: usize,
) -> *const HvxShuffleStep {
    unsafe { program.as_ref() }
        .and_then(|program| program.steps.steps.get(index))
        .map_or(null(), |step| step)
}

/// Where an output vector is, or null after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_output(
    program: *const HvxShuffleProgram,
    index: usize,
) -> *const HvxShuffleOperand {
    unsafe { program.as_ref() }
        .and_then(|program| program.steps.outputs.get(index))
        .map_or(null(), |output| output)
}

/// The function `name`, in the language "asm", "c" or "llvm".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_print(
    program: *const HvxShuffleProgram,
    language: *const c_char,
    name: *const c_char,
    error: *mut *mut c_char,
) -> *mut c_char {
    unsafe {
        new_text(error, || {
            let (program, name) = (&required(program, "program")?.program, text(name, "name")?);
            Ok(match text(language, "language")? {
                "asm" => program.assembly(name)?,
                "c" => program.c_header(name)?,
                "llvm" => program.llvm_ir(name)?,
                _ => return Err("the language is not known; allowed are asm, c and llvm".into()),
            })
        })
    }
}

/// Executes the steps on this machine. Each size must be that of all the vectors, and the two
/// arrays may be one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_run(
    program: *const HvxShuffleProgram,
    input: *const u8,
    input_bytes: usize,
    output: *mut u8,
    output_bytes: usize,
    error: *mut *mut c_char,
) -> bool {
    unsafe {
        guarded(error, || {
            let bytes =
                required(program, "program")?.program.run(array(input, input_bytes, "input")?)?;
            if output.is_null() || output_bytes != bytes.len() {
                return Err(format!("the output must have {} bytes", bytes.len()).into());
            }
            output.copy_from(bytes.as_ptr(), bytes.len());
            Ok(())
        })
        .is_some()
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_program_free(program: *mut HvxShuffleProgram) {
    unsafe { free(program) }
}
