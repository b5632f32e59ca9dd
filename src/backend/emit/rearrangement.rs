//! A tensor's function as a whole file, in each language.

use itertools::Itertools;

use super::file::{File, alignment};
use super::scalar_c;
use crate::api::Rearrangement;
use crate::backend::nest::Aligned;
use crate::error::Result;

impl Rearrangement {
    /// Packetised, position-independent assembly, with software-pipelined loops.
    ///
    /// # Errors
    /// If `name` is no identifier, or is a register or keyword.
    pub fn assembly(&self, name: &str) -> Result<String> {
        self.file(name).assembly()
    }

    /// A C and C++ header with the function's prototype.
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn c_header(&self, name: &str) -> Result<String> {
        self.file(name).c_header()
    }

    /// A C and C++ source file, as for a [stream](crate::Stream::c_source).
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn c_source(&self, name: &str, command: &str) -> Result<String> {
        let scalar_body = scalar_c::of_pattern(&self.func, &self.pattern, self.plan.signature);
        self.file(name).c_source(command, &scalar_body, None)
    }

    /// An LLVM module, as for a [stream](crate::Stream::llvm_ir).
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn llvm_ir(&self, name: &str) -> Result<String> {
        self.file(name).llvm_ir()
    }

    fn file<'a>(&'a self, name: &'a str) -> File<'a> {
        let (pattern, signature, len) = (&self.pattern, self.plan.signature, self.func.len);
        let what = if signature.strides == [0; 2] { "pointers" } else { "pointers and strides" };
        let alignment = match signature.promised {
            Aligned::NEITHER => format!("{what} aligned to an element"),
            promised => alignment(promised, what, len),
        };
        let prefetch = if self.plan.prefetch.is_some() { "; prefetches its input" } else { "" };
        let padding = pattern.ragged().map(|one| {
            let (axis, past) =
                (&pattern.axes[one.axis].name, ["input reads as zero", "output is not written"]);
            format!("{axis} is the true length of its bracket; past it the {}", past[one.side])
        });
        let tile = self
            .tile()
            .filter(|own| own.1 > 1)
            .map(|(axis, extent)| format!("{extent} of {axis}"))
            .join(", ");
        let terms = [
            format!(
                "bytes an element {}; any sizes; {alignment}; no overlap{prefetch}",
                pattern.element_bytes
            ),
            format!(
                "a tile has {}: vectors of {len} bytes, {}, strategy {}",
                if tile.is_empty() { "one byte" } else { &tile },
                self.arch,
                self.contenders[0].strategy
            ),
        ];
        let others = self.plan.general().versions[1..].iter().map(|version| version.name()).dedup();
        let others = others
            .filter_map(|name| Some(format!("; {name} {}", self.code.pace(name)?.cycles)))
            .join("");
        File {
            name,
            func: &self.func,
            code: &self.code,
            arch: self.arch,
            works_in_place: false,
            purpose: pattern.to_string(),
            terms: padding.chain(terms).collect(),
            figures: vec![
                format!("cycles a tile {}, floor {}{others}", self.cycles(), self.floor()),
                format!("stack bytes {}", self.stack_bytes()),
            ],
        }
    }
}
