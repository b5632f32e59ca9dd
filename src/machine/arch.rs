//! Hexagon architecture versions.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::error::{Error, Result, invalid, quoted};

/// A Hexagon version with HVX, from v60 to v81. It parses from, and displays as, `v66`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(u32);

impl Arch {
    const VERSIONS: [u32; 12] = [60, 62, 65, 66, 67, 68, 69, 71, 73, 75, 79, 81];
    pub(crate) const FIRST: Arch = Arch(60);
    pub(crate) const LAST_WITH_64_BYTES: Arch = Arch(65);
    const FIRST_WITH_EVERY_PERMUTE: Arch = Arch(66);

    /// Every known architecture, oldest first.
    pub fn all() -> impl Iterator<Item = Arch> {
        Self::VERSIONS.into_iter().map(Arch)
    }

    /// The number in its name: 66 for v66.
    pub fn version(self) -> u32 {
        self.0
    }

    /// The architecture to compile for: the `chosen` one, or the default for the vector length.
    pub(crate) fn resolve(chosen: Option<Arch>, vector_bytes: usize) -> Result<Arch> {
        match (chosen, vector_bytes) {
            (None, 64) => Ok(Self::LAST_WITH_64_BYTES),
            (None, _) => Ok(Self::FIRST_WITH_EVERY_PERMUTE),
            (Some(arch), 64) if arch > Self::LAST_WITH_64_BYTES => {
                invalid!("{arch} has no 64-byte vectors; they are allowed on v60, v62 and v65")
            }
            (Some(arch), _) => Ok(arch),
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Arch> {
        let name = text.trim().to_ascii_lowercase();
        let version = name.trim_start_matches("hexagon").trim_start_matches('v').parse().ok();
        match Arch::all().find(|arch| Some(arch.0) == version) {
            Some(arch) => Ok(arch),
            None => {
                invalid!(
                    "{} is no architecture; allowed are {}",
                    quoted(text),
                    Arch::all().join(", ")
                )
            }
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}
