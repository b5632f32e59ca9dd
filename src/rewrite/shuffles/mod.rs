//! Finds, merges and replaces the shuffles of a module.

mod body;
mod chains;
mod choose;
mod estimate;
mod instruction;
mod poison;
mod pressure;
mod replace;
mod trace;

use itertools::Itertools;

use super::edits::{self, Edit, first_free_number, whole_line};
use super::report::{FunctionReport, Reason, Rewritten};
use super::{gathers, target};
use crate::emit::llvm::{Declarations, UNDEFINED};
use crate::error::Result;
use crate::machine::{Arch, Convention};
use crate::options::Options;
use crate::readers::ir::{self, Function, Graph, Module};
use chains::Fate;

/// The second half of [`rewrite`](super::rewrite).
pub fn replace(
    module: &Module,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Result<Rewritten> {
    let widened = gathers::widen(module, vector_bytes, options);
    let widened = widened.as_deref().map(Module::parse).transpose()?;
    let module = widened.as_ref().unwrap_or(module);
    let mut rewriter =
        Rewriter { module: module.text, edits: Vec::new(), declarations: Declarations::new() };
    let mut reports = Vec::new();
    for function in module.functions.iter().filter(|function| function.has_vectors) {
        let outcome = match target::of(function, module, vector_bytes, options) {
            Err(reason) => Err(reason),
            Ok((arch, len)) => {
                let own_options = options.clone().arch(arch).convention(Convention::Kernel);
                let report = rewriter.function(function, len, &own_options)?;
                // The intrinsics compile only for HVX, so a function that named no target is given one.
                let is_known = options.arch.is_some() || module.flags.features.is_some();
                if function.attributes.features.is_none()
                    && is_known
                    && report.as_ref().is_some_and(|report| report.replaced > 0)
                {
                    rewriter.name_target(function, arch, len, module.flags.features);
                }
                report.ok_or(Reason::TooLarge)
            }
        };
        let untouched = |reason| FunctionReport {
            left: vec![reason; function.shuffles],
            ..FunctionReport::of(function)
        };
        reports.extend(
            Some(outcome.unwrap_or_else(untouched))
                .filter(|report| report.replaced + report.left.len() > 0),
        );
    }
    let module = edits::applied(module, rewriter.finish());
    Ok(Rewritten { module, reports, left_loops: Vec::new() })
}

struct Rewriter<'a> {
    module: &'a str,
    edits: Vec<Edit>,
    declarations: Declarations,
}

impl Rewriter<'_> {
    /// `None` if the function is past a limit.
    fn function(
        &mut self,
        function: &Function,
        len: usize,
        options: &Options,
    ) -> Result<Option<FunctionReport>> {
        let Some(tokens) = function.tokens(self.module) else { return Ok(None) };
        let Some(body) = body::read(&Graph::of(self.module, &tokens), function.parameters.clone())
        else {
            return Ok(None);
        };
        let found = chains::find(&body, len);
        let mut report = FunctionReport::of(function);
        let is_shuffle = |&at: &usize| body.definitions[at].opcode == "shufflevector";
        for at in (0..found.fates.len()).filter(is_shuffle) {
            if let Fate::Kept(reason) = found.fates[at] {
                report.left.push(reason);
            }
        }

        let mut numbers = first_free_number(&body.parameters, &tokens)..;
        for (chain, programs) in found.chains.iter().zip(choose::programs(&body, &found, options)?)
        {
            let shuffles = chain.definitions.iter().copied().filter(is_shuffle).count();
            let Some(programs) = programs else {
                report.left.extend(vec![Reason::NoGain; shuffles]);
                continue;
            };
            report.replaced += shuffles.max(1);
            for ((group, program), number) in chain.groups.iter().zip(programs).zip(&mut numbers) {
                report.ops += program.cost().ops;
                let prefix = format!("%hvx{number}.");
                let has_spacer = choose::needs_a_spacer(&body, &found, chain, &program);
                let texts = replace::replacements(
                    &body,
                    &found.tracing,
                    group,
                    &program,
                    has_spacer,
                    prefix,
                    &mut self.declarations,
                );
                let roots = group
                    .roots
                    .iter()
                    .filter_map(|&root| body.definitions[root].instruction.as_ref());
                self.edits.extend(roots.map(|root| root.span.clone()).zip(texts));
            }
            let absorbed =
                chain.definitions.iter().filter(|&&at| found.fates[at] == Fate::Absorbed);
            absorbed.for_each(|&at| self.remove(&body.definitions[at]));
        }
        Ok(Some(report))
    }

    /// `others` are the features that the module's flags give.
    fn name_target(&mut self, function: &Function, arch: Arch, len: usize, others: Option<&str>) {
        let cpu = function
            .attributes
            .cpu
            .map_or(format!(" \"target-cpu\"=\"hexagon{arch}\""), |_| String::new());
        let others = others
            .unwrap_or("")
            .split(',')
            .filter(|feature| !feature.is_empty() && !feature.contains("hvx"));
        let (at, others) =
            (function.attributes_at, others.map(|feature| format!(",{feature}")).join(""));
        self.edits.push((
            at..at,
            format!("{cpu} \"target-features\"=\"+hvx{arch},+hvx-length{len}b{others}\""),
        ));
    }

    fn remove(&mut self, definition: &body::Definition) {
        let Some(instruction) = &definition.instruction else { return };
        let span = instruction.span.start..instruction.end;
        self.edits.push(match definition.is_numbered {
            // LLVM 16 and earlier allow no gap among numbered values, so a dead one keeps the number.
            true => (span, format!("{} = bitcast i8 {UNDEFINED} to i8", definition.spelling)),
            false => (whole_line(self.module, span), String::new()),
        });
        self.edits
            .extend(definition.debug_uses.iter().map(|debug| (debug.clone(), UNDEFINED.into())));
    }

    /// All the edits, with one for the declarations that the module lacks.
    fn finish(mut self) -> Vec<Edit> {
        let module = self.module;
        let mut tokens = ir::tokens(module, 0);
        while !self.declarations.is_empty() && tokens.any(|token| token.text == "declare") {
            let name = tokens.find(|token| token.text.starts_with('@'));
            name.and_then(|name| self.declarations.remove(name.text[1..].trim_matches('"')));
        }
        if !self.declarations.is_empty() {
            self.edits.push((
                module.len()..module.len(),
                format!("\n{}\n", self.declarations.values().join("\n")),
            ));
        }
        self.edits
    }
}
