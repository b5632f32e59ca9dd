//! What a finished function costs: its bytes, its loops, and a call.

use itertools::Itertools;

use super::Function;
use super::plan::Variant;
use crate::check::{self, Call, Fault, Strides};
use crate::codegen::{InnerLoop, Pace};
use crate::shuffle::job::Aligned;

/// One call, in the model.
pub struct Timing<'a> {
    pub cycles: u32,
    /// `None` for the dynamic tile.
    pub variant: Option<&'a Variant>,
    /// The innermost that run.
    pub loops: Vec<&'a InnerLoop>,
}

impl Function {
    /// Of code and tables. An assembler may shorten some instructions, and pads the heads of loops.
    pub fn bytes(&self) -> u32 {
        self.code.bytes() + self.func.tables.iter().map(Vec::len).sum::<usize>() as u32
    }

    /// Those of the variant with this number. The dynamic tile's is the last.
    pub fn loops_of(&self, variant: usize) -> impl Iterator<Item = &InnerLoop> {
        let sites = self
            .func
            .parts
            .iter()
            .find(|part| part.0 == variant)
            .map_or(0..0, |part| part.1.clone());
        self.code.loops.iter().filter(move |one| sites.contains(&one.site.index()))
    }

    /// The name of each version of a variant, and the pace of its loop if it has one.
    pub fn paces(&self, variant: usize) -> impl Iterator<Item = (&'static str, Option<Pace>)> {
        let names =
            self.plan.variants[variant].versions.iter().map(|version| version.scope.name()).dedup();
        names.map(move |name| {
            (name, self.loops_of(variant).find(|one| one.name == name).map(|one| one.pace))
        })
    }

    /// The pace of a stream's loop for this alignment, or of that which stands in for it.
    pub fn pace_when(&self, aligned: Aligned) -> Option<Pace> {
        let version = self.plan.variants[0]
            .versions
            .iter()
            .find(|own| aligned.includes(own.scope.aligned))?;
        self.code.pace(version.scope.name())
    }

    /// The packets and stalls of a call with these `sizes`, whose rows have gaps if they can.
    pub fn cycles_of_a_call(&self, sizes: &[usize]) -> Result<u32, Fault> {
        Ok(self.timing(sizes, Strides::Loose)?.cycles)
    }

    /// The same, if no array is aligned.
    pub fn cycles_unaligned(&self, sizes: &[usize]) -> Result<u32, Fault> {
        Ok(self.time(Call { aligned: Aligned::NEITHER, ..Call::aligned(sizes.into()) })?.cycles)
    }

    pub fn timing(&self, sizes: &[usize], strides: Strides) -> Result<Timing<'_>, Fault> {
        self.time(Call { strides, ..Call::aligned(sizes.into()) })
    }

    fn time(&self, call: Call) -> Result<Timing<'_>, Fault> {
        let arguments = call.arguments(&self.job).ok_or("no memory holds its arrays")?;
        let arguments = arguments.into_iter().map(|argument| argument as u32).collect_vec();
        let (cycles, sites) = check::time_a_call(&self.code, &self.machine, &arguments)?;
        let part = self
            .func
            .parts
            .iter()
            .find(|part| sites.iter().any(|site| part.1.contains(&site.index())));
        let variant =
            part.map_or(self.plan.variants.first(), |part| self.plan.variants.get(part.0));
        Ok(Timing {
            cycles,
            variant,
            loops: self.code.loops.iter().filter(|one| sites.contains(&one.site)).collect(),
        })
    }
}
