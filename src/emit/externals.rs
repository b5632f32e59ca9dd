//! What the caller must define, for a conversion that calls functions of theirs.

use itertools::Itertools;

use crate::codegen::func::Func;
use crate::error::{Result, invalid};
use crate::names;
use crate::shuffle::formula::floats::Format;
use crate::shuffle::formula::{External, FieldType};

/// The twin that a host calls.
pub fn scalar_name(external: &External) -> String {
    format!("{}_scalar", external.name())
}

/// A float of 16 bits goes as those.
pub fn scalar_type(own: FieldType) -> &'static str {
    match (own.bits(), own.is_signed()) {
        _ if own.format == Some(Format::F32) => "float",
        (8, false) => "unsigned char",
        (8, true) => "signed char",
        (16, false) => "unsigned short",
        (16, true) => "short",
        (_, false) => "unsigned",
        (_, true) => "int",
    }
}

/// Lines of a comment.
pub fn prototypes(external: &External) -> [String; 3] {
    let vector =
        |own: FieldType| if external.is_a_pair(own) { "HVX_VectorPair" } else { "HVX_Vector" };
    let prototype = |name: &str, spell: &dyn Fn(FieldType) -> &'static str| {
        format!(
            "static inline {} {name}({})",
            spell(external.result()),
            external.parameters().iter().map(|&own| spell(own)).format(", ")
        )
    };
    [
        format!("define before this file: {}", prototype(external.name(), &vector)),
        format!("  or without HVX: {}", prototype(&scalar_name(external), &scalar_type)),
        "  the cycles below count it as one instruction, in our schedule; your compiler makes its own".into(),
    ]
}

/// Checks the `name` of `func` too. A variable or a parameter of it would hide a function.
pub fn check_names(name: &str, func: &Func) -> Result<()> {
    names::check(name, |other| func.externals.iter().any(|own| own.name() == other))?;
    for own in func.externals.iter().map(External::name) {
        names::check(own, |_| false)?;
        let is_a_variable = names::parameter_names([own].into_iter())[0] != own || own == "k";
        if is_a_variable || func.parameters.iter().any(|parameter| parameter.name == own) {
            invalid!(
                "the function `{own}` has the name of a variable in the C that calls it; choose another"
            );
        }
    }
    Ok(())
}
