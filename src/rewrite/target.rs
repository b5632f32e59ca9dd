//! What a function is compiled for, as LLVM reads its attributes.

use super::report::Reason;
use crate::machine::Arch;
use crate::options::Options;
use crate::readers::ir::{Attributes, Function, Module};

/// The HVX features that are on. Each version implies those before it, and everything implies `hvx`.
#[derive(Default)]
struct Features {
    hvx: bool,
    version: Option<Arch>,
    short: bool,
    long: bool,
}

impl Features {
    /// A later feature overrides an earlier one.
    fn of(list: &str) -> Features {
        let mut features = Features::default();
        for feature in list.split(',') {
            let Some((sign, name)) = feature.split_once("hvx") else { continue };
            let on = sign == "+";
            match (name, name.parse::<Arch>()) {
                ("", _) if !on => features = Features::default(),
                ("-length64b", _) => features.short = on,
                ("-length128b", _) => features.long = on,
                (_, Ok(version)) if on => features.version = features.version.max(Some(version)),
                (_, Ok(version)) => {
                    features.version =
                        features.version.min(Arch::all().filter(|&older| older < version).last());
                }
                _ => {}
            }
            features.hvx |= on;
        }
        features
    }

    /// Given both lengths, LLVM takes the short one.
    fn len(&self) -> Option<usize> {
        if self.short { Some(64) } else { self.long.then_some(128) }
    }
}

/// The architecture and vector length of a function, after the caller's choices.
pub fn of(
    function: &Function,
    module: &Module,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Result<(Arch, usize), Reason> {
    if module.is_for_another_target {
        return Err(Reason::AnotherTarget);
    }
    if options.skips(function.name[1..].trim_matches('"')) {
        return Err(Reason::Skipped);
    }
    let own = function.attributes;
    let stated = if own.features.is_some() { own } else { own.or(module.flags) };
    of_attributes(stated, options.arch, vector_bytes).ok_or(Reason::NoHvx)
}

fn of_attributes(
    function: Attributes,
    chosen_arch: Option<Arch>,
    chosen_len: Option<usize>,
) -> Option<(Arch, usize)> {
    let Some(list) = function.features else {
        // A function that says nothing of its features gets those that the caller names.
        let len = chosen_len.or(chosen_arch.map(|_| 128))?;
        return Some((
            within(chosen_arch.or(cpu(function)).or(Arch::resolve(None, len).ok())?, len),
            len,
        ));
    };
    let features = Features::of(list);
    if !features.hvx && list.split(',').any(|feature| feature == "-hvx") {
        return None;
    }
    let len = chosen_len.or(features.len()).or(chosen_arch.and(features.version).map(|_| 128))?;
    // With HVX and no version of it, LLVM may accept only the instructions of the first.
    let unnamed = if features.hvx {
        Some(Arch::FIRST)
    } else {
        cpu(function).or(Arch::resolve(None, len).ok())
    };
    Some((within(chosen_arch.or(features.version).or(unnamed)?, len), len))
}

fn cpu(function: Attributes) -> Option<Arch> {
    function.cpu?.trim_end_matches('t').parse().ok()
}

/// LLVM accepts 64 bytes on any version, and later ones have every instruction of v65.
fn within(arch: Arch, len: usize) -> Arch {
    if len == 64 { arch.min(Arch::LAST_WITH_64_BYTES) } else { arch }
}
